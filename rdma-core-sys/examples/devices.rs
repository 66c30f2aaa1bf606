//! Lists the RDMA devices, with their ports and addresses.

mod common;

use common::{object, status};
use rdma_core_sys::*;
use std::ffi::CStr;

fn main() -> std::io::Result<()> {
    for &device in common::devices() {
        let (mut attr, mut port) = (ibv_device_attr_ex::default(), ibv_port_attr::default());
        let mut gids = [ibv_gid_entry::default(); 256];
        // SAFETY: the context is open until the last call, and each query has room for its answer.
        unsafe {
            let context = object("open", ibv_open_device(device))?;
            status(
                "query the device",
                ibv_query_device_ex(context, std::ptr::null(), &mut attr),
            )?;
            println!(
                "{}: up to {} queue pairs",
                common::name(device),
                attr.orig_attr.max_qp
            );
            let is_fork_safe = ibv_is_fork_initialized() != ibv_fork_status::IBV_FORK_DISABLED;
            println!(
                "  index {}, safe to fork: {is_fork_safe}",
                ibv_get_device_index(device)
            );
            let count =
                ibv_query_gid_table(context, gids.as_mut_ptr(), gids.len(), 0).max(0) as usize;
            for number in 1..=attr.orig_attr.phys_port_cnt {
                status("query the port", ibv_query_port(context, number, &mut port))?;
                let state = CStr::from_ptr(ibv_port_state_str(port.state)).to_string_lossy();
                println!("  port {number}: {state}, MTU {}", 128 << port.active_mtu);
                for entry in gids[..count]
                    .iter()
                    .filter(|entry| entry.port_num == u32::from(number))
                {
                    println!("    GID {}: {:?}", entry.gid_index, entry.gid);
                }
            }
            ibv_close_device(context);
        }
    }
    Ok(())
}
