//! The addresses of an identifier, and the inline functions of `infiniband/ib.h`.

use super::declared::*;
use crate::verbs::__be32;
use core::ffi::c_int;
use libc::{sockaddr, sockaddr_in, sockaddr_in6, sockaddr_storage};

aliases! {
    rdma_addr_src = rdma_addr__bindgen_ty_1, "the union of `src_addr` and its like in `rdma_addr`";
    rdma_addr_dst = rdma_addr__bindgen_ty_2, "the union of `dst_addr` and its like in `rdma_addr`";
    rdma_addr_addr = rdma_addr__bindgen_ty_3, "`rdma_addr.addr`";
    rdma_cm_event_param = rdma_cm_event__bindgen_ty_1, "`rdma_cm_event.param`";
    ib_addr_ib_u = ib_addr__bindgen_ty_1, "`ib_addr.ib_u`";
}

members! { rdma_addr.__bindgen_anon_1 {
    src_addr set_src_addr: sockaddr;
    src_sin set_src_sin: sockaddr_in;
    src_sin6 set_src_sin6: sockaddr_in6;
    src_storage set_src_storage: sockaddr_storage;
} }
members! { rdma_addr.__bindgen_anon_2 {
    dst_addr set_dst_addr: sockaddr;
    dst_sin set_dst_sin: sockaddr_in;
    dst_sin6 set_dst_sin6: sockaddr_in6;
    dst_storage set_dst_storage: sockaddr_storage;
} }

/// The local address of an identifier.
#[doc = manual!(rdma_get_local_addr)]
#[inline]
pub unsafe fn rdma_get_local_addr(id: *mut rdma_cm_id) -> *mut sockaddr {
    // SAFETY: the caller passes a live identifier.
    unsafe { &raw mut (*id).route.addr.__bindgen_anon_1.src_addr }
}

/// The peer's address.
#[doc = manual!(rdma_get_peer_addr)]
#[inline]
pub unsafe fn rdma_get_peer_addr(id: *mut rdma_cm_id) -> *mut sockaddr {
    // SAFETY: the caller passes a live identifier.
    unsafe { &raw mut (*id).route.addr.__bindgen_anon_2.dst_addr }
}

/// 1 if the address is all zeroes, and 0 if not.
#[doc = manual!(ib_addr_any)]
#[inline]
pub unsafe fn ib_addr_any(address: *const ib_addr) -> c_int {
    // SAFETY: the caller passes an address, and every member of its union fills it.
    c_int::from(unsafe { (*address).ib_u.uib_addr8 } == [0; 16])
}

/// 1 if it is the loopback address, `::1`, and 0 if not.
#[doc = manual!(ib_addr_loopback)]
#[inline]
pub unsafe fn ib_addr_loopback(address: *const ib_addr) -> c_int {
    // SAFETY: the caller passes an address, and every member of its union fills it.
    c_int::from(u128::from_be_bytes(unsafe { (*address).ib_u.uib_addr8 }) == 1)
}

/// Fills in an address from four words in network byte order.
#[doc = manual!(ib_addr_set)]
#[inline]
pub unsafe fn ib_addr_set(address: *mut ib_addr, w1: __be32, w2: __be32, w3: __be32, w4: __be32) {
    // SAFETY: the caller passes room for an address.
    unsafe { (*address).ib_u.uib_addr32 = [w1, w2, w3, w4] }
}

/// Orders two addresses by their bytes, as `memcmp` does.
#[doc = manual!(ib_addr_cmp)]
#[inline]
pub unsafe fn ib_addr_cmp(first: *const ib_addr, second: *const ib_addr) -> c_int {
    // SAFETY: the caller passes two addresses, and every member of their union fills it.
    unsafe { (*first).ib_u.uib_addr8.cmp(&(*second).ib_u.uib_addr8) as c_int }
}
