//! Posts and polls through a function table that does nothing. calls.c is the same in C.

use rdma_core_sys::*;
use std::hint::black_box;
use std::ptr::null_mut;

extern "C" fn post<W>(_: *mut ibv_qp, _: *mut W, _: *mut *mut W) -> i32 {
    0
}

extern "C" fn poll(_: *mut ibv_cq, _: i32, _: *mut ibv_wc) -> i32 {
    0
}

fn main() {
    let mut context = ibv_context::default();
    context.ops.post_send = Some(post);
    context.ops.post_recv = Some(post);
    context.ops.poll_cq = Some(poll);
    let context = &raw mut context;
    let (mut qp, mut cq) = (ibv_qp { context, ..Default::default() }, ibv_cq { context, ..Default::default() });
    let (qp, cq) = black_box((&raw mut qp, &raw mut cq));
    let rounds: u64 = std::env::args().nth(1).and_then(|text| text.parse().ok()).unwrap_or(0);
    for _ in 0..rounds {
        // SAFETY: the objects are live, and these slots are filled with functions that read
        // nothing.
        unsafe {
            ibv_post_send(qp, null_mut(), null_mut());
            ibv_post_recv(qp, null_mut(), null_mut());
            ibv_poll_cq(cq, 1, null_mut());
        }
    }
}
