//! `infiniband/mlx5dv.h`.

use crate::verbs::*;
use core::ffi::{c_int, c_void};

generated! { mod declared = "mlx5dv.rs"; use {super::mlx5_wqe_ctrl_seg, crate::verbs::exported::*}; }

pub use declared::*;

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

direct! {
    fn mlx5dv_wr_set_dc_addr(qp: *mut mlx5dv_qp_ex, ah: *mut ibv_ah, remote_dctn: u32, remote_dc_key: u64) = (*qp).wr_set_dc_addr;
    fn mlx5dv_wr_set_dc_addr_stream(qp: *mut mlx5dv_qp_ex, ah: *mut ibv_ah, remote_dctn: u32, remote_dc_key: u64, stream_id: u16) = (*qp).wr_set_dc_addr_stream;
    fn mlx5dv_wr_mr_interleaved(qp: *mut mlx5dv_qp_ex, mkey: *mut mlx5dv_mkey, access_flags: u32, repeat_count: u32, num_interleaved: u16, data: *mut mlx5dv_mr_interleaved) = (*qp).wr_mr_interleaved;
    fn mlx5dv_wr_mr_list(qp: *mut mlx5dv_qp_ex, mkey: *mut mlx5dv_mkey, access_flags: u32, num_sges: u16, sge: *mut ibv_sge) = (*qp).wr_mr_list;
    fn mlx5dv_wr_mkey_configure(qp: *mut mlx5dv_qp_ex, mkey: *mut mlx5dv_mkey, num_setters: u8, attr: *mut mlx5dv_mkey_conf_attr) = (*qp).wr_mkey_configure;
    fn mlx5dv_wr_set_mkey_access_flags(qp: *mut mlx5dv_qp_ex, access_flags: u32) = (*qp).wr_set_mkey_access_flags;
    fn mlx5dv_wr_set_mkey_layout_list(qp: *mut mlx5dv_qp_ex, num_sges: u16, sge: *const ibv_sge) = (*qp).wr_set_mkey_layout_list;
    fn mlx5dv_wr_set_mkey_layout_interleaved(qp: *mut mlx5dv_qp_ex, repeat_count: u32, num_interleaved: u16, data: *const mlx5dv_mr_interleaved) = (*qp).wr_set_mkey_layout_interleaved;
    fn mlx5dv_wr_set_mkey_sig_block(qp: *mut mlx5dv_qp_ex, attr: *const mlx5dv_sig_block_attr) = (*qp).wr_set_mkey_sig_block;
    fn mlx5dv_wr_set_mkey_crypto(qp: *mut mlx5dv_qp_ex, attr: *const mlx5dv_crypto_attr) = (*qp).wr_set_mkey_crypto;
    fn mlx5dv_wr_memcpy(qp: *mut mlx5dv_qp_ex, dest_lkey: u32, dest_addr: u64, src_lkey: u32, src_addr: u64, length: usize) = (*qp).wr_memcpy;
    fn mlx5dv_wr_raw_wqe(qp: *mut mlx5dv_qp_ex, wqe: *const c_void) = (*qp).wr_raw_wqe;
}

/// Reads and clears a key's signature error.
#[inline]
pub unsafe fn mlx5dv_mkey_check(mkey: *mut mlx5dv_mkey, err_info: *mut mlx5dv_mkey_err) -> c_int {
    // SAFETY: the caller passes a live key and room for one struct, whose size bounds the write.
    unsafe { _mlx5dv_mkey_check(mkey, err_info, size_of::<mlx5dv_mkey_err>()) }
}

/// Queries a port's mlx5 attributes.
#[inline]
pub unsafe fn mlx5dv_query_port(context: *mut ibv_context, port_num: u32, info: *mut mlx5dv_port) -> c_int {
    // SAFETY: the caller passes a live context and room for one struct, whose size bounds the write.
    unsafe { _mlx5dv_query_port(context, port_num, info, size_of::<mlx5dv_port>()) }
}

// In C these names are macros.
pub use declared::{
    mlx5_ib_uapi_devx_async_cmd_hdr as mlx5dv_devx_async_cmd_hdr,
    mlx5_ib_uapi_devx_async_event_hdr as mlx5dv_devx_async_event_hdr,
    mlx5_ib_uapi_devx_create_event_channel_flags as mlx5dv_devx_create_event_channel_flags,
    mlx5_ib_uapi_dm_type as mlx5dv_alloc_dm_type, mlx5_ib_uapi_flow_action_flags as mlx5dv_flow_action_flags,
    mlx5_ib_uapi_flow_action_packet_reformat_type as mlx5dv_flow_action_packet_reformat_type,
    mlx5_ib_uapi_flow_table_type as mlx5dv_flow_table_type, mlx5_ib_uapi_query_port as mlx5dv_port,
    mlx5_ib_uapi_reg as mlx5dv_reg,
};
