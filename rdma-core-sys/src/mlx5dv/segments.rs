//! The inline functions that write a work request's segments and read a completion. The device
//! wants big-endian numbers.

use super::declared::*;
use crate::verbs::__be32;
use core::ptr::copy_nonoverlapping;

/// The first segment of a work request. C makes it both packed and aligned, which Rust cannot say
/// and bindgen gets wrong, so its one misaligned field is two big-endian bytes here.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
#[allow(missing_docs)]
pub struct mlx5_wqe_ctrl_seg {
    pub opmod_idx_opcode: __be32,
    pub qpn_ds: __be32,
    pub signature: u8,
    pub dci_stream_channel_id: [u8; 2],
    pub fm_ce_se: u8,
    pub imm: __be32,
}

/// Defines functions that read some bits of a completion's last byte.
macro_rules! completion_bits {
    ($($(#[$doc:meta])* $name:ident: $count:literal from $lowest:literal;)*) => {$(
        $(#[$doc])*
        #[doc = manual!($name)]
        #[inline(always)]
        pub unsafe extern "C" fn $name(cqe: *mut mlx5_cqe64) -> u8 {
            // SAFETY: the caller passes a completion.
            (unsafe { (*cqe).op_own } >> $lowest) % (1 << $count)
        }
    )*};
}

completion_bits! {
    /// The bit that flips each time that the device goes round the queue.
    mlx5dv_get_cqe_owner: 1 from 0;
    /// Whether the event was solicited.
    mlx5dv_get_cqe_se: 1 from 1;
    /// The completion's format.
    mlx5dv_get_cqe_format: 2 from 2;
    /// The completion's opcode.
    mlx5dv_get_cqe_opcode: 4 from 4;
}

/// Sets a completion's owner bit to the lowest of `val`.
#[doc = manual!(mlx5dv_set_cqe_owner)]
#[inline(always)]
pub unsafe extern "C" fn mlx5dv_set_cqe_owner(cqe: *mut mlx5_cqe64, val: u8) {
    // SAFETY: the caller passes a completion.
    unsafe { (*cqe).op_own ^= mlx5dv_get_cqe_owner(cqe) ^ (val % 2) }
}

/// Fills in a control segment. `imm` is stored as it is given.
#[doc = manual!(mlx5dv_set_ctrl_seg)]
#[inline(always)]
pub unsafe extern "C" fn mlx5dv_set_ctrl_seg(
    seg: *mut mlx5_wqe_ctrl_seg,
    pi: u16,
    opcode: u8,
    opmod: u8,
    qp_num: u32,
    fm_ce_se: u8,
    ds: u8,
    signature: u8,
    imm: u32,
) {
    let ([index_high, index_low], [_, qp_high, qp_middle, qp_low]) =
        (pi.to_be_bytes(), qp_num.to_be_bytes());
    // SAFETY: the caller passes room for the segment.
    unsafe {
        (*seg).opmod_idx_opcode = u32::from_ne_bytes([opmod, index_high, index_low, opcode]);
        (*seg).qpn_ds = u32::from_ne_bytes([qp_high, qp_middle, qp_low, ds]);
        ((*seg).signature, (*seg).fm_ce_se, (*seg).imm) = (signature, fm_ce_se, imm);
    }
}

/// Fills in a datagram segment. `rmac` has 6 bytes, and `rgid` 16.
#[doc = manual!(mlx5dv_set_dgram_seg)]
#[inline(always)]
pub unsafe extern "C" fn mlx5dv_set_dgram_seg(
    seg: *mut mlx5_wqe_datagram_seg,
    key: u64,
    dqp_dct: u32,
    ext: u8,
    stat_rate_sl: u8,
    fl_mlid: u8,
    rlid: u16,
    rmac: *mut u8,
    tclass: u8,
    hop_limit: u8,
    grh_gid_fi: u32,
    rgid: *mut u8,
) {
    // SAFETY: the caller passes room for the segment, and both addresses.
    unsafe {
        (*seg).av = mlx5_wqe_av {
            key: super::mlx5_wqe_av_key {
                dc_key: key.to_be(),
            },
            dqp_dct: (dqp_dct | u32::from(ext) << 31).to_be(),
            stat_rate_sl,
            fl_mlid,
            rlid: rlid.to_be(),
            reserved0: (*seg).av.reserved0,
            rmac: *rmac.cast(),
            tclass,
            hop_limit,
            grh_gid_fl: grh_gid_fi.to_be(),
            rgid: *rgid.cast(),
        };
    }
}

/// Fills in a data segment.
#[doc = manual!(mlx5dv_set_data_seg)]
#[inline(always)]
pub unsafe extern "C" fn mlx5dv_set_data_seg(
    seg: *mut mlx5_wqe_data_seg,
    length: u32,
    lkey: u32,
    address: usize,
) {
    // SAFETY: the caller passes room for the segment.
    unsafe {
        *seg = mlx5_wqe_data_seg {
            byte_count: length.to_be(),
            lkey: lkey.to_be(),
            addr: (address as u64).to_be(),
        }
    }
}

/// Fills in an Ethernet segment. A header of more than 18 bytes runs on behind it.
#[doc = manual!(mlx5dv_set_eth_seg)]
#[inline(always)]
pub unsafe extern "C" fn mlx5dv_set_eth_seg(
    seg: *mut mlx5_wqe_eth_seg,
    cs_flags: u8,
    mss: u16,
    inline_hdr_sz: u16,
    inline_hdr_start: *mut u8,
) {
    // SAFETY: the caller passes a header of that size, and room for the segment with it.
    unsafe {
        ((*seg).cs_flags, (*seg).mss, (*seg).inline_hdr_sz) =
            (cs_flags, mss.to_be(), inline_hdr_sz.to_be());
        if inline_hdr_sz > 0 {
            copy_nonoverlapping(
                inline_hdr_start,
                (&raw mut (*seg).inline_hdr_start).cast(),
                inline_hdr_sz.into(),
            );
        }
    }
}

/// A completion's timestamp in nanoseconds. The counter wraps, so it is taken as the time nearest
/// to the clock's last reading.
#[doc = manual!(mlx5dv_ts_to_ns)]
#[inline]
pub unsafe extern "C" fn mlx5dv_ts_to_ns(
    clock_info: *mut mlx5dv_clock_info,
    device_timestamp: u64,
) -> u64 {
    // SAFETY: the caller passes what `mlx5dv_get_clock_info` has filled in.
    let clock = unsafe { *clock_info };
    let ahead = device_timestamp.wrapping_sub(clock.last_cycles) & clock.mask;
    let scaled = |cycles: u64| cycles.wrapping_mul(clock.mult.into());
    if ahead <= clock.mask / 2 {
        return clock.nsec.wrapping_add(
            scaled(ahead)
                .wrapping_add(clock.frac)
                .wrapping_shr(clock.shift),
        );
    }
    let behind = clock.last_cycles.wrapping_sub(device_timestamp) & clock.mask;
    clock.nsec.wrapping_sub(
        scaled(behind)
            .wrapping_sub(clock.frac)
            .wrapping_shr(clock.shift),
    )
}
