//! `infiniband/umad.h` and the layouts of management datagrams (MADs).

use core::ffi::{c_int, c_void};

generated! { mod declared = "umad.rs"; use crate::verbs::exported::*; }

pub use declared::*;

members! { ib_mad_addr.__bindgen_anon_1 {
    gid set_gid: [u8; 16];
    ib_gid set_ib_gid: umad_gid;
} }

/// Allocates `num` zeroed buffers of `size` bytes, or returns null.
#[doc = manual!(umad_alloc)]
#[inline]
pub unsafe fn umad_alloc(num: c_int, size: usize) -> *mut c_void {
    // SAFETY: calloc takes any numbers.
    unsafe { libc::calloc(num as usize, size) }
}

/// Frees what [`umad_alloc`] returned.
#[doc = manual!(umad_free)]
#[inline]
pub unsafe fn umad_free(umad: *mut c_void) {
    // SAFETY: the caller passes null, or a buffer from calloc that it no longer uses.
    unsafe { libc::free(umad) }
}

/// The `CapabilityMask2` of a class, which is the upper 27 bits of a word.
#[doc = manual!(umad_class_cap_mask2)]
#[inline]
pub unsafe fn umad_class_cap_mask2(cpi: *mut umad_class_port_info) -> u32 {
    // SAFETY: the caller passes a whole record.
    u32::from_be(unsafe { (*cpi).cap_mask2_resp_time }) >> 5
}

/// The `RespTimeValue` of a class, which is the lower 5 bits of that word.
#[doc = manual!(umad_class_resp_time)]
#[inline]
pub unsafe fn umad_class_resp_time(cpi: *mut umad_class_port_info) -> u8 {
    // SAFETY: the caller passes a whole record.
    u32::from_be(unsafe { (*cpi).cap_mask2_resp_time }) as u8 & 0x1f
}

/// A rate, an MTU or a packet's lifetime, without the selector in its two upper bits.
#[doc = manual!(umad_sa_get_rate_mtu_or_life)]
#[inline]
pub const fn umad_sa_get_rate_mtu_or_life(rate_mtu_or_life: u8) -> u8 {
    rate_mtu_or_life & 0x3f
}

/// Packs a selector with a rate, an MTU or a packet's lifetime.
#[doc = manual!(umad_sa_set_rate_mtu_or_life)]
#[inline]
pub const fn umad_sa_set_rate_mtu_or_life(selector: u8, rate_mtu_or_life: u8) -> u8 {
    selector << 6 | rate_mtu_or_life & 0x3f
}

/// Writes `value` to `place`, unless that is null.
unsafe fn give<T>(place: *mut T, value: T) {
    if !place.is_null() {
        // SAFETY: the caller passes null, or memory that it may write.
        unsafe { place.write(value) }
    }
}

/// Unpacks a multicast member's service level, flow label and hop limit. Any pointer may be null.
#[doc = manual!(umad_sa_mcm_get_sl_flow_hop)]
#[inline]
pub unsafe fn umad_sa_mcm_get_sl_flow_hop(
    sl_flow_hop: u32,
    p_sl: *mut u8,
    p_flow_lbl: *mut u32,
    p_hop: *mut u8,
) {
    let word = u32::from_be(sl_flow_hop);
    // SAFETY: the caller passes null, or memory that it may write.
    unsafe {
        give(p_hop, word as u8);
        give(p_flow_lbl, word >> 8 & 0xf_ffff);
        give(p_sl, (word >> 28) as u8);
    }
}

/// Packs a multicast member's service level, flow label and hop limit, in network order.
#[doc = manual!(umad_sa_mcm_set_sl_flow_hop)]
#[inline]
pub const fn umad_sa_mcm_set_sl_flow_hop(sl: u8, flow_label: u32, hop_limit: u8) -> u32 {
    ((sl as u32) << 28 | (flow_label & 0xf_ffff) << 8 | hop_limit as u32).to_be()
}

/// Unpacks a multicast member's scope and join state. Either pointer may be null.
#[doc = manual!(umad_sa_mcm_get_scope_state)]
#[inline]
pub unsafe fn umad_sa_mcm_get_scope_state(scope_state: u8, p_scope: *mut u8, p_state: *mut u8) {
    // SAFETY: the caller passes null, or memory that it may write.
    unsafe {
        give(p_state, scope_state & 0xf);
        give(p_scope, scope_state >> 4);
    }
}

/// Packs a multicast member's scope and join state.
#[doc = manual!(umad_sa_mcm_set_scope_state)]
#[inline]
pub const fn umad_sa_mcm_set_scope_state(scope: u8, state: u8) -> u8 {
    scope << 4 | state
}

/// Changes a multicast member's join state, and keeps its scope.
#[doc = manual!(umad_sa_mcm_set_join_state)]
#[inline]
pub unsafe fn umad_sa_mcm_set_join_state(p_mc_rec: *mut umad_sa_mcmember_record, state: u8) {
    // SAFETY: the caller passes a whole record that it may write.
    let packed = unsafe { &mut (*p_mc_rec).scope_state };
    *packed = *packed & 0xf0 | state & 0xf;
}

/// 1 if a proxy has joined the group for the member, and otherwise 0.
#[doc = manual!(umad_sa_mcm_get_proxy_join)]
#[inline]
pub unsafe fn umad_sa_mcm_get_proxy_join(p_mc_rec: *mut umad_sa_mcmember_record) -> c_int {
    // SAFETY: the caller passes a whole record.
    c_int::from(unsafe { (*p_mc_rec).proxy_join } >> 7)
}
