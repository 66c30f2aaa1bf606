//! `infiniband/mlx5dv.h`.

mod segments;

use crate::verbs::*;
use core::ffi::{c_int, c_void};

generated! { mod declared = "mlx5dv.rs"; use crate::verbs::exported::*; }

pub use declared::*;
pub use segments::*;

aliases! {
    mlx5dv_sig_block_domain_sig = mlx5dv_sig_block_domain__bindgen_ty_1, "`mlx5dv_sig_block_domain.sig`";
    mlx5dv_mkey_err_err = mlx5dv_mkey_err__bindgen_ty_1, "`mlx5dv_mkey_err.err`";
    mlx5_wqe_av_key = mlx5_wqe_av__bindgen_ty_1, "`mlx5_wqe_av.key`";
    mlx5_wqe_av_key_qkey = mlx5_wqe_av__bindgen_ty_1__bindgen_ty_1, "`mlx5_wqe_av.key.qkey`";
    mlx5_cqe64_fields = mlx5_cqe64__bindgen_ty_1__bindgen_ty_1, "the anonymous struct at the start of `mlx5_cqe64`";
}

integer_members! { mlx5_wqe_umr_ctrl_seg.__bindgen_anon_1 {
    translation_offset set_translation_offset: __be16;
    bsf_octowords set_bsf_octowords: __be16;
} }
members! { mlx5dv_dc_init_attr.__bindgen_anon_1 {
    dct_access_key set_dct_access_key: u64;
    dci_streams set_dci_streams: mlx5dv_dci_streams;
} }
members! { mlx5dv_flow_action_attr.__bindgen_anon_1 {
    qp set_qp: *mut ibv_qp;
    counter set_counter: *mut ibv_counters;
    action set_action: *mut ibv_flow_action;
    tag_value set_tag_value: u32;
    obj set_obj: *mut mlx5dv_devx_obj;
} }
members! { mlx5dv_dr_action_dest_attr.__bindgen_anon_1 {
    dest set_dest: *mut mlx5dv_dr_action;
    dest_reformat set_dest_reformat: *mut mlx5dv_dr_action_dest_reformat;
} }
members! { mlx5_cqe64.__bindgen_anon_1 {
    tm_cqe set_tm_cqe: mlx5_tm_cqe;
    tmh set_tmh: ibv_tmh;
} }

impl mlx5_cqe64 {
    /// `wqe_id`, `slid`, `flags_rqpn` and the other fields of a completion without tag matching.
    #[inline]
    pub const unsafe fn fields(&self) -> &mlx5_cqe64_fields {
        // SAFETY: the caller passes a completion whose bytes have all been written.
        unsafe { &self.__bindgen_anon_1.__bindgen_anon_1 }
    }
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
#[doc = manual!(mlx5dv_mkey_check)]
#[inline]
pub unsafe fn mlx5dv_mkey_check(mkey: *mut mlx5dv_mkey, err_info: *mut mlx5dv_mkey_err) -> c_int {
    // SAFETY: the caller passes a live key and room for one struct, whose size bounds the write.
    unsafe { _mlx5dv_mkey_check(mkey, err_info, size_of::<mlx5dv_mkey_err>()) }
}

/// Queries a port's mlx5 attributes.
#[doc = manual!(mlx5dv_query_port)]
#[inline]
pub unsafe fn mlx5dv_query_port(
    context: *mut ibv_context,
    port_num: u32,
    info: *mut mlx5dv_port,
) -> c_int {
    // SAFETY: the caller passes a live context and room for one struct, whose size bounds the
    // write.
    unsafe { _mlx5dv_query_port(context, port_num, info, size_of::<mlx5dv_port>()) }
}

// In C these names are macros.
pub use declared::{
    mlx5_ib_uapi_devx_async_cmd_hdr as mlx5dv_devx_async_cmd_hdr,
    mlx5_ib_uapi_devx_async_event_hdr as mlx5dv_devx_async_event_hdr,
    mlx5_ib_uapi_devx_create_event_channel_flags as mlx5dv_devx_create_event_channel_flags,
    mlx5_ib_uapi_dm_type as mlx5dv_alloc_dm_type,
    mlx5_ib_uapi_flow_action_flags as mlx5dv_flow_action_flags,
    mlx5_ib_uapi_flow_action_packet_reformat_type as mlx5dv_flow_action_packet_reformat_type,
    mlx5_ib_uapi_flow_table_type as mlx5dv_flow_table_type, mlx5_ib_uapi_query_port as mlx5dv_port,
    mlx5_ib_uapi_reg as mlx5dv_reg,
};
