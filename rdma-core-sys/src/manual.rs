//! The manual page of each function.

macro_rules! link {
    ($($page:expr),*) => {
        concat!("\n\nSee the manual page [`", $($page,)* "`](https://manpages.debian.org/", $($page,)* ").")
    };
}

/// Defines `manual!(FUNCTION)`, a paragraph for that function's documentation. `$dollar` is a `$`
/// for the inner macro.
macro_rules! pages {
    ($dollar:tt none: $($bare:ident)*; $($page:literal: $($name:ident)*;)*) => {
        macro_rules! manual {
            $(($bare) => { "\n\nrdma-core has no manual page for it." };)*
            $($(($name) => { link!($page) };)*)*
            ($dollar other:ident) => { link!(stringify!($dollar other), ".3") };
        }
    };
}

// Every other function has a page of its own name.
pages! {
    $
    none: ib_addr_any ib_addr_cmp ib_addr_loopback ib_addr_set ibv_copy_ah_attr_from_kern ibv_copy_path_rec_from_kern
        ibv_copy_path_rec_to_kern ibv_copy_qp_attr_from_kern ibv_cq_ex_to_cq ibv_flow_label_to_udp_sport
        ibv_is_qpt_supported ibv_post_wq_recv ibv_resolve_eth_l2_from_gid ibv_wc_status_str
        ibv_wr_opcode_str mlx5dv_create_wq mlx5dv_get_cqe_format mlx5dv_get_cqe_opcode
        mlx5dv_get_cqe_owner mlx5dv_get_cqe_se mlx5dv_set_context_attr mlx5dv_set_cqe_owner mlx5dv_set_ctrl_seg
        mlx5dv_set_data_seg mlx5dv_set_dgram_seg mlx5dv_set_eth_seg rdma_seterrno verbs_get_ctx
        umad_class_cap_mask2 umad_class_resp_time umad_sa_get_rate_mtu_or_life umad_sa_set_rate_mtu_or_life
        umad_sa_mcm_get_proxy_join umad_sa_mcm_get_scope_state umad_sa_mcm_get_sl_flow_hop
        umad_sa_mcm_set_join_state umad_sa_mcm_set_scope_state umad_sa_mcm_set_sl_flow_hop;
    "efadv_create_cq.3": efadv_cq_from_ibv_cq_ex efadv_wc_is_unsolicited efadv_wc_read_sgid;
    "ibv_alloc_dm.3": ibv_free_dm ibv_memcpy_from_dm ibv_memcpy_to_dm ibv_reg_dm_mr;
    "ibv_alloc_mw.3": ibv_dealloc_mw;
    "ibv_alloc_pd.3": ibv_dealloc_pd;
    "ibv_alloc_td.3": ibv_dealloc_td;
    "ibv_attach_mcast.3": ibv_detach_mcast;
    "ibv_create_ah.3": ibv_destroy_ah;
    "ibv_create_ah_from_wc.3": ibv_init_ah_from_wc;
    "ibv_create_comp_channel.3": ibv_destroy_comp_channel;
    "ibv_create_counters.3": ibv_destroy_counters;
    "ibv_create_cq.3": ibv_destroy_cq;
    "ibv_create_cq_ex.3": ibv_end_poll ibv_next_poll ibv_start_poll ibv_wc_read_byte_len ibv_wc_read_completion_ts
        ibv_wc_read_completion_wallclock_ns ibv_wc_read_cvlan ibv_wc_read_dlid_path_bits ibv_wc_read_flow_tag
        ibv_wc_read_imm_data ibv_wc_read_invalidated_rkey ibv_wc_read_opcode ibv_wc_read_qp_num ibv_wc_read_sl
        ibv_wc_read_slid ibv_wc_read_src_qp ibv_wc_read_tm_info ibv_wc_read_vendor_err ibv_wc_read_wc_flags;
    "ibv_create_flow.3": ibv_destroy_flow;
    "ibv_create_flow_action.3": ibv_create_flow_action_esp ibv_destroy_flow_action ibv_modify_flow_action_esp;
    "ibv_create_qp.3": ibv_destroy_qp;
    "ibv_create_rwq_ind_table.3": ibv_destroy_rwq_ind_table;
    "ibv_create_srq.3": ibv_destroy_srq;
    "ibv_create_wq.3": ibv_destroy_wq;
    "ibv_event_type_str.3": ibv_node_type_str ibv_port_state_str;
    "ibv_get_async_event.3": ibv_ack_async_event;
    "ibv_get_cq_event.3": ibv_ack_cq_events;
    "ibv_get_device_list.3": ibv_free_device_list;
    "ibv_import_dm.3": ibv_unimport_dm;
    "ibv_import_mr.3": ibv_unimport_mr;
    "ibv_import_pd.3": ibv_unimport_pd;
    "ibv_open_device.3": ibv_close_device;
    "ibv_open_xrcd.3": ibv_close_xrcd;
    "ibv_query_gid_ex.3": _ibv_query_gid_ex;
    "ibv_query_gid_table.3": _ibv_query_gid_table;
    "ibv_rate_to_mbps.3": mbps_to_ibv_rate;
    "ibv_rate_to_mult.3": mult_to_ibv_rate;
    "ibv_reg_mr.3": ibv_dereg_mr ibv_reg_dmabuf_mr ibv_reg_mr_iova ibv_reg_mr_iova2;
    "ibv_wr_post.3": ibv_wr_abort ibv_wr_atomic_cmp_swp ibv_wr_atomic_fetch_add ibv_wr_bind_mw ibv_wr_complete
        ibv_wr_flush ibv_wr_local_inv ibv_wr_rdma_read ibv_wr_rdma_write ibv_wr_rdma_write_imm ibv_wr_send
        ibv_wr_send_imm ibv_wr_send_inv ibv_wr_send_tso ibv_wr_set_inline_data ibv_wr_set_inline_data_list
        ibv_wr_set_sge ibv_wr_set_sge_list ibv_wr_set_ud_addr ibv_wr_set_xrc_srqn ibv_wr_start
        ibv_qp_to_qp_ex ibv_wr_atomic_write;
    "mlx5dv_alloc_var.3": mlx5dv_free_var;
    "mlx5dv_create_flow_matcher.3": mlx5dv_destroy_flow_matcher;
    "mlx5dv_create_mkey.3": mlx5dv_destroy_mkey;
    "mlx5dv_create_qp.3": mlx5dv_qp_ex_from_ibv_qp_ex;
    "mlx5dv_create_steering_anchor.3": mlx5dv_destroy_steering_anchor;
    "mlx5dv_crypto_login.3": mlx5dv_crypto_login_query_state mlx5dv_crypto_logout;
    "mlx5dv_crypto_login_create.3": mlx5dv_crypto_login_destroy mlx5dv_crypto_login_query;
    "mlx5dv_dek_create.3": mlx5dv_dek_destroy mlx5dv_dek_query;
    "mlx5dv_devx_alloc_msi_vector.3": mlx5dv_devx_free_msi_vector;
    "mlx5dv_devx_alloc_uar.3": mlx5dv_devx_free_uar;
    "mlx5dv_devx_create_cmd_comp.3": mlx5dv_devx_destroy_cmd_comp mlx5dv_devx_get_async_cmd_comp;
    "mlx5dv_devx_create_eq.3": mlx5dv_devx_destroy_eq;
    "mlx5dv_devx_create_event_channel.3": mlx5dv_devx_destroy_event_channel;
    "mlx5dv_devx_obj_create.3": mlx5dv_devx_general_cmd mlx5dv_devx_obj_destroy mlx5dv_devx_obj_modify
        mlx5dv_devx_obj_query mlx5dv_devx_obj_query_async;
    "mlx5dv_devx_qp_modify.3": mlx5dv_devx_cq_modify mlx5dv_devx_cq_query mlx5dv_devx_ind_tbl_modify
        mlx5dv_devx_ind_tbl_query mlx5dv_devx_qp_query mlx5dv_devx_srq_modify mlx5dv_devx_srq_query
        mlx5dv_devx_wq_modify mlx5dv_devx_wq_query;
    "mlx5dv_devx_subscribe_devx_event.3": mlx5dv_devx_subscribe_devx_event_fd;
    "mlx5dv_devx_umem_reg.3": mlx5dv_devx_umem_dereg mlx5dv_devx_umem_reg_ex;
    "mlx5dv_dr_flow.3": mlx5dv_dr_action_create_aso mlx5dv_dr_action_create_default_miss
        mlx5dv_dr_action_create_dest_array mlx5dv_dr_action_create_dest_devx_tir mlx5dv_dr_action_create_dest_ib_port
        mlx5dv_dr_action_create_dest_ibv_qp mlx5dv_dr_action_create_dest_root_table mlx5dv_dr_action_create_dest_table
        mlx5dv_dr_action_create_dest_vport mlx5dv_dr_action_create_drop mlx5dv_dr_action_create_flow_counter
        mlx5dv_dr_action_create_flow_meter mlx5dv_dr_action_create_flow_sampler mlx5dv_dr_action_create_modify_header
        mlx5dv_dr_action_create_packet_reformat mlx5dv_dr_action_create_pop_vlan mlx5dv_dr_action_create_push_vlan
        mlx5dv_dr_action_create_tag mlx5dv_dr_action_destroy mlx5dv_dr_action_modify_aso
        mlx5dv_dr_action_modify_flow_meter mlx5dv_dr_aso_other_domain_link mlx5dv_dr_aso_other_domain_unlink
        mlx5dv_dr_domain_allow_duplicate_rules mlx5dv_dr_domain_create mlx5dv_dr_domain_destroy
        mlx5dv_dr_domain_set_reclaim_device_memory mlx5dv_dr_domain_sync mlx5dv_dr_matcher_create
        mlx5dv_dr_matcher_destroy mlx5dv_dr_matcher_set_layout mlx5dv_dr_rule_create mlx5dv_dr_rule_destroy
        mlx5dv_dr_table_create mlx5dv_dr_table_destroy;
    "mlx5dv_dump.3": mlx5dv_dump_dr_domain mlx5dv_dump_dr_matcher mlx5dv_dump_dr_rule mlx5dv_dump_dr_table;
    "mlx5dv_flow_action_esp.3": mlx5dv_create_flow_action_esp;
    "mlx5dv_mkey_check.3": _mlx5dv_mkey_check;
    "mlx5dv_pp_alloc.3": mlx5dv_pp_free;
    "mlx5dv_query_port.3": _mlx5dv_query_port;
    "mlx5dv_reserved_qpn_alloc.3": mlx5dv_reserved_qpn_dealloc;
    "mlx5dv_sched_node_create.3": mlx5dv_sched_leaf_create mlx5dv_sched_leaf_destroy mlx5dv_sched_leaf_modify
        mlx5dv_sched_node_destroy mlx5dv_sched_node_modify;
    "mlx5dv_wr_mkey_configure.3": mlx5dv_wr_set_mkey_access_flags mlx5dv_wr_set_mkey_layout_interleaved
        mlx5dv_wr_set_mkey_layout_list;
    "mlx5dv_wr_post.3": mlx5dv_wr_memcpy mlx5dv_wr_mr_interleaved mlx5dv_wr_mr_list mlx5dv_wr_raw_wqe
        mlx5dv_wr_set_dc_addr mlx5dv_wr_set_dc_addr_stream;
    "rdma_create_qp.3": rdma_create_qp_ex;
    "rdma_create_srq.3": rdma_create_srq_ex;
    "rdma_reject.3": rdma_reject_ece;
    "rsocket.7": raccept rbind rclose rconnect rfcntl rgetpeername rgetsockname rgetsockopt riomap riounmap riowrite
        rlisten rpoll rread rreadv rrecv rrecvfrom rrecvmsg rselect rsend rsendmsg rsendto rsetsockopt rshutdown
        rsocket rwrite rwritev;
    "umad_class_str.3": umad_attribute_str umad_common_mad_status_str umad_method_str umad_sa_mad_status_str;
    "umad_get_ca.3": umad_release_ca;
    "umad_get_port.3": umad_release_port;
    "umad_init.3": umad_done;
}
