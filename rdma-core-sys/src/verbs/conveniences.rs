//! What C's syntax gives for nothing, and what wrappers would each write again.

use super::exported::*;
use core::ffi::{c_uint, c_void};
use core::fmt;
use core::net::Ipv6Addr;

// The field that holds one of these is a plain integer.
pub use ibv_gid_type::{IBV_GID_TYPE_IB, IBV_GID_TYPE_ROCE_V1, IBV_GID_TYPE_ROCE_V2};

aliases! {
    ibv_async_event_element = ibv_async_event__bindgen_ty_1, "`ibv_async_event.element`";
    ibv_gid_global = ibv_gid__bindgen_ty_1, "`ibv_gid.global`";
    ibv_odp_caps_per_transport_caps = ibv_odp_caps__bindgen_ty_1, "`ibv_odp_caps.per_transport_caps`";
    ibv_ops_wr_tm = ibv_ops_wr__bindgen_ty_1, "`ibv_ops_wr.tm`";
    ibv_ops_wr_tm_add = ibv_ops_wr__bindgen_ty_1__bindgen_ty_1, "`ibv_ops_wr.tm.add`";
    ibv_wc_imm = ibv_wc__bindgen_ty_1, "the union of `imm_data` and `invalidated_rkey` in `ibv_wc`";
    ibv_send_wr_imm = ibv_send_wr__bindgen_ty_1, "the union of `imm_data` and `invalidate_rkey` in `ibv_send_wr`";
    ibv_send_wr_wr = ibv_send_wr__bindgen_ty_2, "`ibv_send_wr.wr`";
    ibv_send_wr_wr_rdma = ibv_send_wr__bindgen_ty_2__bindgen_ty_1, "`ibv_send_wr.wr.rdma`";
    ibv_send_wr_wr_atomic = ibv_send_wr__bindgen_ty_2__bindgen_ty_2, "`ibv_send_wr.wr.atomic`";
    ibv_send_wr_wr_ud = ibv_send_wr__bindgen_ty_2__bindgen_ty_3, "`ibv_send_wr.wr.ud`";
    ibv_send_wr_qp_type = ibv_send_wr__bindgen_ty_3, "`ibv_send_wr.qp_type`";
    ibv_send_wr_qp_type_xrc = ibv_send_wr__bindgen_ty_3__bindgen_ty_1, "`ibv_send_wr.qp_type.xrc`";
    ibv_send_wr_operands = ibv_send_wr__bindgen_ty_4, "the union of `bind_mw` and `tso` in `ibv_send_wr`";
    ibv_send_wr_bind_mw = ibv_send_wr__bindgen_ty_4__bindgen_ty_1, "`ibv_send_wr.bind_mw`";
    ibv_send_wr_tso = ibv_send_wr__bindgen_ty_4__bindgen_ty_2, "`ibv_send_wr.tso`";
    ibv_flow_spec_any = ibv_flow_spec__bindgen_ty_1, "the union in `ibv_flow_spec`";
    ibv_flow_spec_hdr = ibv_flow_spec__bindgen_ty_1__bindgen_ty_1, "`ibv_flow_spec.hdr`";
}

integer_members! { ibv_send_wr.__bindgen_anon_1 {
    imm_data set_imm_data: __be32;
    invalidate_rkey set_invalidate_rkey: u32;
} }
members! { ibv_send_wr.__bindgen_anon_2 {
    bind_mw set_bind_mw: ibv_send_wr_bind_mw;
    tso set_tso: ibv_send_wr_tso;
} }
members! { ibv_flow_spec.__bindgen_anon_1 {
    hdr set_hdr: ibv_flow_spec_hdr;
    eth set_eth: ibv_flow_spec_eth;
    ipv4 set_ipv4: ibv_flow_spec_ipv4;
    tcp_udp set_tcp_udp: ibv_flow_spec_tcp_udp;
    ipv4_ext set_ipv4_ext: ibv_flow_spec_ipv4_ext;
    ipv6 set_ipv6: ibv_flow_spec_ipv6;
    esp set_esp: ibv_flow_spec_esp;
    tunnel set_tunnel: ibv_flow_spec_tunnel;
    gre set_gre: ibv_flow_spec_gre;
    mpls set_mpls: ibv_flow_spec_mpls;
    flow_tag set_flow_tag: ibv_flow_spec_action_tag;
    drop set_drop: ibv_flow_spec_action_drop;
    handle set_handle: ibv_flow_spec_action_handle;
    flow_count set_flow_count: ibv_flow_spec_counter_action;
} }
members! { ib_uverbs_flow_action_esp_encap.__bindgen_anon_1 {
    val_ptr set_val_ptr: *mut c_void;
} }
members! { ib_uverbs_flow_action_esp_encap.__bindgen_anon_2 {
    next_ptr set_next_ptr: *mut ib_uverbs_flow_action_esp_encap;
} }

#[allow(clippy::len_without_is_empty)] // A completion is no collection.
impl ibv_wc {
    /// The identifier that the work request was posted with.
    #[inline]
    pub const fn wr_id(&self) -> u64 {
        self.wr_id
    }

    /// How many bytes were received or read.
    #[inline]
    pub const fn len(&self) -> usize {
        self.byte_len as usize
    }

    /// Whether the work succeeded. If not, only `wr_id`, `status`, `qp_num` and `vendor_err` mean
    /// anything.
    #[inline]
    pub const fn is_valid(&self) -> bool {
        self.status == ibv_wc_status::IBV_WC_SUCCESS
    }

    /// The status and the vendor's code, if the work failed.
    #[inline]
    pub const fn error(&self) -> Option<(ibv_wc_status::Type, u32)> {
        if self.is_valid() {
            None
        } else {
            Some((self.status, self.vendor_err))
        }
    }

    /// The kind of work that was completed.
    #[inline]
    pub const fn opcode(&self) -> ibv_wc_opcode::Type {
        self.opcode
    }

    /// The immediate data in network byte order, if the message had any.
    #[inline]
    pub const fn imm_data(&self) -> Option<u32> {
        self.word_if(ibv_wc_flags::IBV_WC_WITH_IMM)
    }

    /// The key that the message invalidated, if it did.
    #[inline]
    pub const fn invalidated_rkey(&self) -> Option<u32> {
        self.word_if(ibv_wc_flags::IBV_WC_WITH_INV)
    }

    const fn word_if(&self, flag: ibv_wc_flags) -> Option<u32> {
        // SAFETY: both members of the union are integers that fill it.
        let word = unsafe { self.__bindgen_anon_1.imm_data };
        if self.is_valid() && ibv_wc_flags(self.wc_flags).contains(flag) {
            Some(word)
        } else {
            None
        }
    }
}

impl ibv_port_attr {
    /// The field `link_layer`, in the type of [`IBV_LINK_LAYER_ETHERNET`] and its like.
    #[inline]
    pub const fn link_layer(&self) -> c_uint {
        self.link_layer as c_uint
    }
}

/// A GID prints as the IPv6 address that it is on RoCE.
impl fmt::Debug for ibv_gid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // SAFETY: both members of the union are integers that fill it.
        Ipv6Addr::from(unsafe { self.raw }).fmt(f)
    }
}
