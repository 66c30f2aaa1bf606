//! What safe wrappers need beyond the C declarations.
#![cfg(feature = "rdmacm")]

use crate::{PIN, everything, from_source};
use rdma_core_sys::*;
use std::collections::BTreeSet;
use testkit::{checkout, require, shared_store};

#[test]
fn completions_and_requests_have_named_accessors() {
    let mut wc = ibv_wc {
        wr_id: 7,
        byte_len: 9,
        vendor_err: 3,
        ..Default::default()
    };
    wc.__bindgen_anon_1 = ibv_wc_imm { imm_data: 5 };
    assert_eq!(
        (
            wc.wr_id(),
            wc.len(),
            wc.is_valid(),
            wc.error(),
            wc.imm_data()
        ),
        (7, 9, true, None, None)
    );
    wc.wc_flags = ibv_wc_flags::IBV_WC_WITH_IMM.into();
    assert_eq!((wc.imm_data(), wc.invalidated_rkey()), (Some(5), None));
    wc.status = ibv_wc_status::IBV_WC_WR_FLUSH_ERR;
    assert_eq!((wc.error(), wc.imm_data()), (Some((5, 3)), None));

    let mut request = ibv_send_wr::default();
    request.set_imm_data(11);
    request.wr.rdma = ibv_send_wr_wr_rdma {
        remote_addr: 1,
        rkey: 2,
    };
    assert_eq!(request.invalidate_rkey(), 11);
}

#[test]
fn flags_constants_and_attributes_need_no_casts() {
    const ACCESS: ibv_access_flags =
        ibv_access_flags::IBV_ACCESS_LOCAL_WRITE.union(ibv_access_flags::IBV_ACCESS_REMOTE_READ);
    assert_eq!(
        i32::from(ACCESS & !ibv_access_flags::IBV_ACCESS_LOCAL_WRITE),
        4
    );
    assert_eq!(
        ibv_port_attr {
            link_layer: 2,
            ..Default::default()
        }
        .link_layer(),
        IBV_LINK_LAYER_ETHERNET
    );
    assert_eq!(
        ibv_gid_entry {
            gid_type: 2,
            ..Default::default()
        }
        .gid_type,
        IBV_GID_TYPE_ROCE_V2
    );
    assert_eq!(
        (IBV_OPCODE_UD_SEND_ONLY, size_of::<sockaddr_ib>()),
        (0x64, 48)
    );

    let mut attr = ibv_qp_attr::default();
    attr.ah_attr.grh.dgid.raw = 0xffff_c000_0201_u128.to_be_bytes();
    assert!(format!("{attr:?}").contains("dgid: ::ffff:192.0.2.1"));
}

#[test]
fn every_link_to_a_manual_page_names_one_that_rdma_core_has() {
    require!("cmake");
    let sandbox = from_source();
    sandbox.run(&everything()).ok();
    let archive = shared_store().join("v1/downloads").join(PIN);
    let listing = sandbox.sh(&format!(
        "tar -tf {} | sed -n 's|.*/man/||p' | sed -E 's/\\.(md|in|rst)//g'",
        archive.display()
    ));
    let pages: BTreeSet<&str> = listing.lines().collect();
    let crate_dir = checkout().join("rdma-core-sys");
    let table = std::fs::read_to_string(crate_dir.join("src/manual.rs")).unwrap();
    let table = table.split_once("pages! {").unwrap().1;
    let listed: BTreeSet<&str> = table.split([' ', '\n', ':', ';']).collect();
    let functions = sandbox.sh(&format!(
        "grep -rhoE '(fn |manual!\\()_?(ibv|rdma|mlx5dv|efadv|umad)_\\w+' out/*.rs {}/src | sed -E 's/^(fn |manual!.)//' | sort -u",
        crate_dir.display()
    ));
    assert!(functions.lines().count() > 350);
    let own = functions
        .lines()
        .filter(|name| !listed.contains(name))
        .map(|name| format!("{name}.3"));
    let shared = table.split('"').skip(1).step_by(2).map(str::to_owned);
    let missing: Vec<String> = own
        .chain(shared)
        .filter(|page| !pages.contains(page.as_str()))
        .collect();
    assert_eq!(missing, [""; 0]);
}
