//! `rdma/rdma_cma.h`, `rdma/rsocket.h` and the inline functions of `rdma/rdma_verbs.h`.

mod addresses;

use crate::dispatch::set_errno;
use crate::verbs::*;
use core::ffi::{c_int, c_uint, c_void};
use core::ptr::null_mut;

generated! { mod declared = "rdmacm.rs"; use crate::verbs::exported::*; }

pub use addresses::*;
pub use declared::*;

/// Turns a verbs status into librdmacm's form: 0, or -1 with `errno` set.
#[doc = manual!(rdma_seterrno)]
#[inline]
pub fn rdma_seterrno(status: c_int) -> c_int {
    if status != 0 {
        set_errno(status);
    }
    -c_int::from(status != 0)
}

macro_rules! registrations {
    ($($(#[$doc:meta])* $name:ident: $remote:expr;)*) => {$(
        $(#[$doc])*
        #[doc = manual!($name)]
        #[inline]
        pub unsafe fn $name(id: *mut rdma_cm_id, addr: *mut c_void, length: usize) -> *mut ibv_mr {
            let access = ibv_access_flags::IBV_ACCESS_LOCAL_WRITE | $remote;
            // SAFETY: the caller passes a live identifier and memory that it may register.
            unsafe { ibv_reg_mr((*id).pd, addr, length, access.0 as c_int) }
        }
    )*};
}

registrations! {
    /// Registers memory for sending and receiving.
    rdma_reg_msgs: ibv_access_flags(0);
    /// Registers memory that the peer may read.
    rdma_reg_read: ibv_access_flags::IBV_ACCESS_REMOTE_READ;
    /// Registers memory that the peer may write.
    rdma_reg_write: ibv_access_flags::IBV_ACCESS_REMOTE_WRITE;
}

/// Deregisters memory.
#[doc = manual!(rdma_dereg_mr)]
#[inline]
pub unsafe fn rdma_dereg_mr(mr: *mut ibv_mr) -> c_int {
    // SAFETY: the caller passes a live region.
    rdma_seterrno(unsafe { ibv_dereg_mr(mr) })
}

/// One buffer. Inline data needs no region.
#[inline]
unsafe fn segment(addr: *mut c_void, length: usize, mr: *mut ibv_mr) -> ibv_sge {
    // SAFETY: the caller passes null or a live region.
    let lkey = unsafe { mr.as_ref() }.map_or(0, |region| region.lkey);
    ibv_sge {
        addr: addr.expose_provenance() as u64,
        length: length as u32,
        lkey,
    }
}

/// Posts a receive into several buffers, on the identifier's shared queue if it has one.
#[doc = manual!(rdma_post_recvv)]
#[inline]
pub unsafe fn rdma_post_recvv(
    id: *mut rdma_cm_id,
    context: *mut c_void,
    sgl: *mut ibv_sge,
    nsge: c_int,
) -> c_int {
    let mut wr = ibv_recv_wr {
        wr_id: context.expose_provenance() as u64,
        next: null_mut(),
        sg_list: sgl,
        num_sge: nsge,
    };
    // SAFETY: the caller passes an identifier that has a queue, and the provider copies the
    // request.
    rdma_seterrno(unsafe {
        match (*id).srq {
            srq if srq.is_null() => ibv_post_recv((*id).qp, &mut wr, &mut null_mut()),
            srq => ibv_post_srq_recv(srq, &mut wr, &mut null_mut()),
        }
    })
}

/// Posts a receive into one buffer.
#[doc = manual!(rdma_post_recv)]
#[inline]
pub unsafe fn rdma_post_recv(
    id: *mut rdma_cm_id,
    context: *mut c_void,
    addr: *mut c_void,
    length: usize,
    mr: *mut ibv_mr,
) -> c_int {
    // SAFETY: the caller's promises are those of the functions called.
    unsafe { rdma_post_recvv(id, context, &mut segment(addr, length, mr), 1) }
}

/// Defines a pair of functions that post one send request, from a list and from one buffer.
macro_rules! sends {
    ($($what:literal: $vectored:ident, $single:ident($($extra:ident: $type:ty),*) = $opcode:ident $(, |$wr:ident| $fill:expr)?;)*) => {$(
        #[doc = concat!("Posts ", $what, " of several buffers.")]
        #[inline]
        pub unsafe fn $vectored(id: *mut rdma_cm_id, context: *mut c_void, sgl: *mut ibv_sge, nsge: c_int, flags: c_int $(, $extra: $type)*) -> c_int {
            let mut request = request(context, sgl, nsge, ibv_wr_opcode::$opcode, flags);
            $(let $wr = &mut request.wr; $fill;)?
            // SAFETY: the caller passes an identifier that has a queue pair, and the provider
            // copies the request.
            rdma_seterrno(unsafe { ibv_post_send((*id).qp, &mut request, &mut null_mut()) })
        }

        #[doc = concat!("Posts ", $what, " of one buffer.")]
        #[inline]
        pub unsafe fn $single(id: *mut rdma_cm_id, context: *mut c_void, addr: *mut c_void, length: usize, mr: *mut ibv_mr, flags: c_int $(, $extra: $type)*) -> c_int {
            // SAFETY: the caller's promises are those of the functions called.
            unsafe { $vectored(id, context, &mut segment(addr, length, mr), 1, flags $(, $extra)*) }
        }
    )*};
}

sends! {
    "a send": rdma_post_sendv, rdma_post_send() = IBV_WR_SEND;
    "an RDMA read": rdma_post_readv, rdma_post_read(remote_addr: u64, rkey: u32) = IBV_WR_RDMA_READ, |wr| (wr.rdma.remote_addr, wr.rdma.rkey) = (remote_addr, rkey);
    "an RDMA write": rdma_post_writev, rdma_post_write(remote_addr: u64, rkey: u32) = IBV_WR_RDMA_WRITE, |wr| (wr.rdma.remote_addr, wr.rdma.rkey) = (remote_addr, rkey);
}

#[inline]
fn request(
    context: *mut c_void,
    sg_list: *mut ibv_sge,
    num_sge: c_int,
    opcode: ibv_wr_opcode::Type,
    flags: c_int,
) -> ibv_send_wr {
    ibv_send_wr {
        wr_id: context.expose_provenance() as u64,
        sg_list,
        num_sge,
        opcode,
        send_flags: flags as c_uint,
        ..Default::default()
    }
}

/// Posts a datagram.
#[doc = manual!(rdma_post_ud_send)]
#[inline]
pub unsafe fn rdma_post_ud_send(
    id: *mut rdma_cm_id,
    context: *mut c_void,
    addr: *mut c_void,
    length: usize,
    mr: *mut ibv_mr,
    flags: c_int,
    ah: *mut ibv_ah,
    remote_qpn: u32,
) -> c_int {
    // SAFETY: the caller passes live objects, and the provider copies the request.
    unsafe {
        let mut buffer = segment(addr, length, mr);
        let mut request = request(context, &mut buffer, 1, ibv_wr_opcode::IBV_WR_SEND, flags);
        (
            request.wr.ud.ah,
            request.wr.ud.remote_qpn,
            request.wr.ud.remote_qkey,
        ) = (ah, remote_qpn, RDMA_UDP_QKEY as u32);
        rdma_seterrno(ibv_post_send((*id).qp, &mut request, &mut null_mut()))
    }
}

/// Waits for a completion of the send queue. It returns 1, or -1 with `errno` set.
#[doc = manual!(rdma_get_send_comp)]
#[inline]
pub unsafe fn rdma_get_send_comp(id: *mut rdma_cm_id, wc: *mut ibv_wc) -> c_int {
    // SAFETY: the caller passes an identifier whose queues librdmacm made.
    unsafe { next_completion((*id).send_cq, (*id).send_cq_channel, wc) }
}

/// Waits for a completion of the receive queue. It returns 1, or -1 with `errno` set.
#[doc = manual!(rdma_get_recv_comp)]
#[inline]
pub unsafe fn rdma_get_recv_comp(id: *mut rdma_cm_id, wc: *mut ibv_wc) -> c_int {
    // SAFETY: the caller passes an identifier whose queues librdmacm made.
    unsafe { next_completion((*id).recv_cq, (*id).recv_cq_channel, wc) }
}

unsafe fn next_completion(
    cq: *mut ibv_cq,
    channel: *mut ibv_comp_channel,
    wc: *mut ibv_wc,
) -> c_int {
    // A completion that arrives before the queue is armed raises no event, so each arming and each
    // event is followed by a poll.
    let mut is_armed = false;
    loop {
        // SAFETY: the caller passes a live queue, its channel, and room for one completion.
        unsafe {
            match ibv_poll_cq(cq, 1, wc) {
                0 if is_armed => {
                    let mut woken = null_mut();
                    match ibv_get_cq_event(channel, &mut woken, &mut null_mut()) {
                        0 => ibv_ack_cq_events(woken, 1),
                        failure => return failure,
                    }
                }
                0 if rdma_seterrno(ibv_req_notify_cq(cq, 0)) != 0 => return -1,
                0 => {}
                count => {
                    return if count < 0 {
                        rdma_seterrno(count)
                    } else {
                        count
                    };
                }
            }
        }
        is_armed = !is_armed;
    }
}
