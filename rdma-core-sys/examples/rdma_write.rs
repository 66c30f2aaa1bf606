//! Connects to itself through librdmacm, writes into the server's memory, and reads it back.
//!
//! The argument is an IP address of an RDMA port. The default is the first RoCE port's.

mod common;

use common::{completed, ensure, object, pattern, status};
use rdma_core_sys::*;
use std::ffi::{CStr, CString, c_int};
use std::io::{Error, Result};
use std::net::Ipv6Addr;
use std::ptr::null_mut;
use std::sync::mpsc;

const SIZE: usize = 1 << 16;
const SERVICE: &CStr = c"18515";

fn main() -> Result<()> {
    let Some(&device) = common::devices().first() else {
        return Ok(());
    };
    let address = std::env::args().nth(1).or_else(|| own_address(device));
    let address = CString::new(address.ok_or(Error::other(
        "give an IP address of an RDMA port as the argument",
    ))?)?;
    let (listening, ready) = mpsc::channel();
    let served = address.clone();
    let server = std::thread::spawn(move || serve(&served, &listening));
    let read_back = ready
        .recv()
        .is_ok()
        .then(|| write_and_read(&address))
        .transpose()?;
    let arrived = server
        .join()
        .map_err(|_| Error::other("the server panicked"))??;
    ensure(
        arrived == pattern(SIZE, 1),
        "the server's memory does not hold what was written",
    )?;
    ensure(read_back == Some(arrived), "the read gave other bytes")?;
    println!(
        "{}: connected through rdmacm, {SIZE} bytes written, read back and checked",
        address.to_string_lossy()
    );
    Ok(())
}

/// An IPv4 address of the device, or else an IPv6 one. The kernel cannot route RoCE to a loopback
/// address.
fn own_address(device: *mut ibv_device) -> Option<String> {
    let mut gids = [ibv_gid_entry::default(); 256];
    // SAFETY: the context is checked, and the query has room for its answer.
    let count = unsafe {
        ibv_query_gid_table(
            object("open", ibv_open_device(device)).ok()?,
            gids.as_mut_ptr(),
            gids.len(),
            0,
        )
    };
    let ethernet = gids[..count.max(0) as usize]
        .iter()
        .filter(|entry| entry.ndev_ifindex != 0);
    let addresses = ethernet.map(|entry| {
        // SAFETY: any GID is 16 bytes.
        let bytes = unsafe { entry.gid.raw };
        (Ipv6Addr::from(bytes).to_canonical(), entry.ndev_ifindex)
    });
    let (address, interface) = addresses
        .filter(|(address, _)| !address.is_loopback())
        .min()?;
    Some(if address.is_ipv4() {
        address.to_string()
    } else {
        format!("{address}%{interface}")
    })
}

fn endpoint(address: &CStr, ai_flags: c_int) -> Result<*mut rdma_cm_id> {
    let hints = rdma_addrinfo {
        ai_flags,
        ai_port_space: rdma_port_space::RDMA_PS_TCP as c_int,
        ..Default::default()
    };
    let cap = ibv_qp_cap {
        max_send_wr: 2,
        max_recv_wr: 2,
        max_send_sge: 1,
        max_recv_sge: 1,
        max_inline_data: 0,
    };
    let mut attr = ibv_qp_init_attr {
        cap,
        sq_sig_all: 1,
        ..Default::default()
    };
    let (mut found, mut id) = (null_mut(), null_mut());
    // SAFETY: every pointer is to a local value, and `found` is used only after success.
    unsafe {
        status(
            "resolve the address",
            rdma_getaddrinfo(address.as_ptr(), SERVICE.as_ptr(), &hints, &mut found),
        )?;
        status(
            "create an endpoint",
            rdma_create_ep(&mut id, found, null_mut(), &mut attr),
        )?;
        rdma_freeaddrinfo(found);
    }
    Ok(id)
}

/// Waits with `next`, which is `rdma_get_send_comp` or `rdma_get_recv_comp`.
unsafe fn wait(
    id: *mut rdma_cm_id,
    next: unsafe fn(*mut rdma_cm_id, *mut ibv_wc) -> c_int,
) -> Result<()> {
    let mut wc = ibv_wc::default();
    // SAFETY: the caller passes a connected identifier.
    status("wait", unsafe { next(id, &mut wc) }.min(0))?;
    completed(&wc)
}

/// Tells one client where its memory is, and returns that memory when the client is done.
fn serve(address: &CStr, listening: &mpsc::Sender<()>) -> Result<Vec<u8>> {
    let (listener, mut id) = (endpoint(address, RAI_PASSIVE)?, null_mut());
    let memory = vec![0_u8; SIZE].leak().as_mut_ptr();
    let message = Box::into_raw(Box::new([0_u64; 2]));
    // SAFETY: each object is checked before use. Neither buffer is freed, or touched while the peer
    // may use it.
    unsafe {
        status("listen", rdma_listen(listener, 1))?;
        listening.send(()).map_err(Error::other)?;
        status("get a request", rdma_get_request(listener, &mut id))?;
        let access = ibv_access_flags::IBV_ACCESS_LOCAL_WRITE
            | ibv_access_flags::IBV_ACCESS_REMOTE_WRITE
            | ibv_access_flags::IBV_ACCESS_REMOTE_READ;
        let shared = object(
            "register memory",
            ibv_reg_mr((*id).pd, memory.cast(), SIZE, access.into()),
        )?;
        let mr = object("register a message", rdma_reg_msgs(id, message.cast(), 16))?;
        *message = [memory as u64, (*shared).rkey.into()];
        status(
            "post a receive",
            rdma_post_recv(id, null_mut(), message.cast(), 16, mr),
        )?;
        status("accept", rdma_accept(id, null_mut()))?;
        status(
            "post a send",
            rdma_post_send(id, null_mut(), message.cast(), 16, mr, 0),
        )?;
        wait(id, rdma_get_send_comp)?;
        wait(id, rdma_get_recv_comp)?;
        Ok(std::slice::from_raw_parts(memory, SIZE).to_vec())
    }
}

/// Writes a pattern into the server's memory, and returns what a read then finds there.
fn write_and_read(address: &CStr) -> Result<Vec<u8>> {
    let id = endpoint(address, 0)?;
    let memory = pattern(SIZE, 1).leak().as_mut_ptr();
    let message = Box::into_raw(Box::new([0_u64; 2]));
    // SAFETY: each object is checked before use. Neither buffer is freed, or touched while a
    // request uses it.
    unsafe {
        let data = object("register memory", rdma_reg_msgs(id, memory.cast(), SIZE))?;
        let mr = object("register a message", rdma_reg_msgs(id, message.cast(), 16))?;
        status(
            "post a receive",
            rdma_post_recv(id, null_mut(), message.cast(), 16, mr),
        )?;
        status("connect", rdma_connect(id, null_mut()))?;
        wait(id, rdma_get_recv_comp)?;
        let [remote, rkey] = *message;
        status(
            "post a write",
            rdma_post_write(
                id,
                null_mut(),
                memory.cast(),
                SIZE,
                data,
                0,
                remote,
                rkey as u32,
            ),
        )?;
        wait(id, rdma_get_send_comp)?;
        memory.write_bytes(0, SIZE);
        status(
            "post a read",
            rdma_post_read(
                id,
                null_mut(),
                memory.cast(),
                SIZE,
                data,
                0,
                remote,
                rkey as u32,
            ),
        )?;
        wait(id, rdma_get_send_comp)?;
        status(
            "post a send",
            rdma_post_send(id, null_mut(), message.cast(), 16, mr, 0),
        )?;
        wait(id, rdma_get_send_comp)?;
        Ok(std::slice::from_raw_parts(memory, SIZE).to_vec())
    }
}
