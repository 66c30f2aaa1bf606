//! Sends an unreliable datagram with immediate data to itself, on every device.

mod common;

use common::{completed, ensure, object, pattern, status};
use rdma_core_sys::*;
use std::io::Result;
use std::ptr::null_mut;

const PORT: u8 = 1;
const QKEY: u32 = 0x1111;
const SIZE: usize = 256;
/// A received datagram starts with its routing header.
const HEADER: usize = size_of::<ibv_grh>();

fn main() -> Result<()> {
    for &device in common::devices() {
        // SAFETY: the device is from the list, and the context is never closed.
        let context = object("open", unsafe { ibv_open_device(device) })?;
        let immediate = send_to(context, own_address(context)?)?;
        println!(
            "{}: a datagram of {SIZE} bytes arrived, with the immediate data {immediate}",
            common::name(device)
        );
    }
    Ok(())
}

fn own_address(context: *mut ibv_context) -> Result<ibv_ah_attr> {
    let (mut port, mut dgid) = (ibv_port_attr::default(), ibv_gid::default());
    // SAFETY: the context is open, and each query has room for its answer.
    unsafe {
        status("query the port", ibv_query_port(context, PORT, &mut port))?;
        let is_ethernet = port.link_layer() == IBV_LINK_LAYER_ETHERNET;
        status(
            "query the GID",
            ibv_query_gid(context, PORT, is_ethernet.into(), &mut dgid),
        )?;
        let grh = ibv_global_route {
            dgid,
            sgid_index: is_ethernet.into(),
            hop_limit: 1,
            ..Default::default()
        };
        let mut address = ibv_ah_attr {
            grh,
            dlid: port.lid,
            is_global: 1,
            port_num: PORT,
            ..Default::default()
        };
        if is_ethernet {
            // Several providers do this inside `ibv_create_ah`.
            let (mut mac, mut vlan) = ([0; 6], 0);
            status(
                "find the MAC address",
                ibv_resolve_eth_l2_from_gid(context, &mut address, mac.as_mut_ptr(), &mut vlan),
            )?;
        }
        Ok(address)
    }
}

/// A queue pair that is ready to send.
unsafe fn queue_pair(pd: *mut ibv_pd, cq: *mut ibv_cq) -> Result<*mut ibv_qp> {
    use ibv_qp_attr_mask as Mask;
    let cap = ibv_qp_cap {
        max_send_wr: 1,
        max_recv_wr: 1,
        max_send_sge: 1,
        max_recv_sge: 1,
        max_inline_data: 0,
    };
    let mut init = ibv_qp_init_attr {
        send_cq: cq,
        recv_cq: cq,
        cap,
        qp_type: ibv_qp_type::IBV_QPT_UD,
        ..Default::default()
    };
    // SAFETY: the caller passes a live domain and queue.
    let qp = object("create a queue pair", unsafe {
        ibv_create_qp(pd, &mut init)
    })?;
    let states = [
        (
            ibv_qp_state::IBV_QPS_INIT,
            Mask::IBV_QP_PKEY_INDEX | Mask::IBV_QP_PORT | Mask::IBV_QP_QKEY,
        ),
        (ibv_qp_state::IBV_QPS_RTR, Mask::default()),
        (ibv_qp_state::IBV_QPS_RTS, Mask::IBV_QP_SQ_PSN),
    ];
    for (qp_state, mask) in states {
        let mut attr = ibv_qp_attr {
            qp_state,
            port_num: PORT,
            qkey: QKEY,
            ..Default::default()
        };
        // SAFETY: the queue pair is live, and the library only reads the attributes.
        status("start the queue pair", unsafe {
            ibv_modify_qp(qp, &mut attr, (mask | Mask::IBV_QP_STATE).into())
        })?;
    }
    Ok(qp)
}

/// Returns the immediate data that arrived.
fn send_to(context: *mut ibv_context, mut address: ibv_ah_attr) -> Result<u32> {
    let memory = [pattern(SIZE, 3), vec![0; HEADER + SIZE]]
        .concat()
        .leak()
        .as_mut_ptr();
    let mut wc = ibv_wc::default();
    // SAFETY: each object is checked before use. The memory is never freed, and is read after the
    // completion.
    unsafe {
        let pd = object("allocate a domain", ibv_alloc_pd(context))?;
        let cq = object(
            "create a queue",
            ibv_create_cq(context, 2, null_mut(), null_mut(), 0),
        )?;
        let access = ibv_access_flags::IBV_ACCESS_LOCAL_WRITE.into();
        let lkey = (*object(
            "register memory",
            ibv_reg_mr(pd, memory.cast(), HEADER + 2 * SIZE, access),
        )?)
        .lkey;
        let (qp, ah) = (
            queue_pair(pd, cq)?,
            object("create an address", ibv_create_ah(pd, &mut address))?,
        );

        let mut to = ibv_sge {
            addr: memory.add(SIZE) as u64,
            length: (HEADER + SIZE) as u32,
            lkey,
        };
        let mut receive = ibv_recv_wr {
            sg_list: &mut to,
            num_sge: 1,
            ..Default::default()
        };
        status(
            "post a receive",
            ibv_post_recv(qp, &mut receive, &mut null_mut()),
        )?;
        let mut from = ibv_sge {
            addr: memory as u64,
            length: SIZE as u32,
            lkey,
        };
        let opcode = ibv_wr_opcode::IBV_WR_SEND_WITH_IMM;
        let mut send = ibv_send_wr {
            sg_list: &mut from,
            num_sge: 1,
            opcode,
            ..Default::default()
        };
        send.wr.ud = ibv_send_wr_wr_ud {
            ah,
            remote_qpn: (*qp).qp_num,
            remote_qkey: QKEY,
        };
        send.set_imm_data(42_u32.to_be());
        status("post a send", ibv_post_send(qp, &mut send, &mut null_mut()))?;

        while ibv_poll_cq(cq, 1, &mut wc) == 0 {
            std::thread::yield_now();
        }
        completed(&wc)?;
        let received = std::slice::from_raw_parts(memory.add(SIZE + HEADER), wc.len() - HEADER);
        ensure(
            received == pattern(SIZE, 3),
            "the message was changed on its way",
        )?;
    }
    Ok(wc.imm_data().map_or(0, u32::from_be))
}
