//! The other inline functions. Wherever the library takes a struct's size, it gets the Rust
//! struct's.

use super::exported::{self, *};
use crate::dispatch::Unsupported;
use core::ffi::{c_char, c_int, c_uint, c_void};
use core::ptr::null;

extended! {
    fn ibv_create_cq_ex(context: *mut ibv_context, attr: *mut ibv_cq_init_attr_ex) -> *mut ibv_cq_ex = context => create_cq_ex;
    fn ibv_modify_cq(cq: *mut ibv_cq, attr: *mut ibv_modify_cq_attr) -> c_int = (*cq).context => modify_cq;
    fn ibv_open_qp(context: *mut ibv_context, attr: *mut ibv_qp_open_attr) -> *mut ibv_qp = context => open_qp;
    fn ibv_modify_qp_rate_limit(qp: *mut ibv_qp, attr: *mut ibv_qp_rate_limit_attr) -> c_int = (*qp).context => modify_qp_rate_limit;
    fn ibv_get_srq_num(srq: *mut ibv_srq, srq_num: *mut u32) -> c_int = (*srq).context => get_srq_num;
    fn ibv_open_xrcd(context: *mut ibv_context, attr: *mut ibv_xrcd_init_attr) -> *mut ibv_xrcd = context => open_xrcd;
    fn ibv_close_xrcd(xrcd: *mut ibv_xrcd) -> c_int = (*xrcd).context => close_xrcd;
    fn ibv_query_rt_values_ex(context: *mut ibv_context, values: *mut ibv_values_ex) -> c_int = context => query_rt_values;

    fn ibv_alloc_td(context: *mut ibv_context, attr: *mut ibv_td_init_attr) -> *mut ibv_td = context => alloc_td;
    fn ibv_dealloc_td(td: *mut ibv_td) -> c_int = (*td).context => dealloc_td;
    fn ibv_alloc_parent_domain(context: *mut ibv_context, attr: *mut ibv_parent_domain_init_attr) -> *mut ibv_pd = context => alloc_parent_domain;

    fn ibv_advise_mr(pd: *mut ibv_pd, advice: ib_uverbs_advise_mr_advice::Type, flags: u32, sg_list: *mut ibv_sge, num_sge: u32) -> c_int = (*pd).context => advise_mr;
    fn ibv_alloc_null_mr(pd: *mut ibv_pd) -> *mut ibv_mr = (*pd).context => alloc_null_mr;
    fn ibv_alloc_dm(context: *mut ibv_context, attr: *mut ibv_alloc_dm_attr) -> *mut ibv_dm = context => alloc_dm;
    fn ibv_free_dm(dm: *mut ibv_dm) -> c_int = (*dm).context => free_dm;
    fn ibv_reg_dm_mr(pd: *mut ibv_pd, dm: *mut ibv_dm, dm_offset: u64, length: usize, access: c_uint) -> *mut ibv_mr = (*pd).context => reg_dm_mr;

    fn ibv_create_flow(qp: *mut ibv_qp, flow: *mut ibv_flow_attr) -> *mut ibv_flow = (*qp).context => ibv_create_flow;
    fn ibv_destroy_flow(flow: *mut ibv_flow) -> c_int = (*flow).context => ibv_destroy_flow;
    fn ibv_create_flow_action_esp(context: *mut ibv_context, esp: *mut ibv_flow_action_esp_attr) -> *mut ibv_flow_action = context => create_flow_action_esp;
    fn ibv_modify_flow_action_esp(action: *mut ibv_flow_action, esp: *mut ibv_flow_action_esp_attr) -> c_int = (*action).context => modify_flow_action_esp;
    fn ibv_destroy_flow_action(action: *mut ibv_flow_action) -> c_int = (*action).context => destroy_flow_action;

    fn ibv_modify_wq(wq: *mut ibv_wq, attr: *mut ibv_wq_attr) -> c_int = (*wq).context => modify_wq;
    fn ibv_destroy_wq(wq: *mut ibv_wq) -> c_int = (*wq).context => destroy_wq;
    fn ibv_create_rwq_ind_table(context: *mut ibv_context, attr: *mut ibv_rwq_ind_table_init_attr) -> *mut ibv_rwq_ind_table = context => create_rwq_ind_table;
    fn ibv_destroy_rwq_ind_table(table: *mut ibv_rwq_ind_table) -> c_int = (*table).context => destroy_rwq_ind_table;

    fn ibv_create_counters(context: *mut ibv_context, attr: *mut ibv_counters_init_attr) -> *mut ibv_counters = context => create_counters;
    fn ibv_destroy_counters(counters: *mut ibv_counters) -> c_int = (*counters).context => destroy_counters;
    fn ibv_attach_counters_point_flow(counters: *mut ibv_counters, attr: *mut ibv_counter_attach_attr, flow: *mut ibv_flow) -> c_int = (*counters).context => attach_counters_point_flow;
    fn ibv_read_counters(counters: *mut ibv_counters, values: *mut u64, ncounters: u32, flags: u32) -> c_int = (*counters).context => read_counters;
}

direct! {
    fn ibv_dealloc_mw(mw: *mut ibv_mw) -> c_int = (*(*mw).context).ops.dealloc_mw;
}

/// Fills in all of `attr`, as C's macro does. The exported function stops at the fields of version
/// 1.1.
#[doc = manual!(ibv_query_port)]
#[inline]
pub unsafe fn ibv_query_port(
    context: *mut ibv_context,
    port_num: u8,
    attr: *mut ibv_port_attr,
) -> c_int {
    // SAFETY: the caller passes a live context and room for one struct, whose size bounds the
    // write.
    unsafe {
        if let Some(query) = extension!(context, query_port) {
            return query(context, port_num, attr, size_of::<ibv_port_attr>());
        }
        attr.write_bytes(0, 1);
        exported::ibv_query_port(context, port_num, attr.cast())
    }
}

/// Queries a device. A provider without the extended query fills in `orig_attr`, and the rest is
/// zero.
#[doc = manual!(ibv_query_device_ex)]
#[inline]
pub unsafe fn ibv_query_device_ex(
    context: *mut ibv_context,
    input: *const ibv_query_device_ex_input,
    attr: *mut ibv_device_attr_ex,
) -> c_int {
    // SAFETY: the caller passes a live context and room for one struct, whose size bounds the
    // write.
    unsafe {
        if input.as_ref().is_some_and(|input| input.comp_mask != 0) {
            return libc::EINVAL;
        }
        match extension!(context, query_device_ex)
            .map(|query| query(context, input, attr, size_of::<ibv_device_attr_ex>()))
        {
            None | Some(libc::EOPNOTSUPP | libc::ENOSYS) => {
                attr.write_bytes(0, 1);
                ibv_query_device(context, &raw mut (*attr).orig_attr)
            }
            Some(status) => status,
        }
    }
}

/// Reads one entry of a port's GID table.
#[doc = manual!(ibv_query_gid_ex)]
#[inline]
pub unsafe fn ibv_query_gid_ex(
    context: *mut ibv_context,
    port_num: u32,
    gid_index: u32,
    entry: *mut ibv_gid_entry,
    flags: u32,
) -> c_int {
    // SAFETY: the caller passes a live context and room for one entry, whose size bounds the write.
    unsafe {
        _ibv_query_gid_ex(
            context,
            port_num,
            gid_index,
            entry,
            flags,
            size_of::<ibv_gid_entry>(),
        )
    }
}

/// Reads the GID tables of all ports, and returns the number of entries or a negated error.
#[doc = manual!(ibv_query_gid_table)]
#[inline]
pub unsafe fn ibv_query_gid_table(
    context: *mut ibv_context,
    entries: *mut ibv_gid_entry,
    max_entries: usize,
    flags: u32,
) -> isize {
    // SAFETY: the caller passes a live context and room for `max_entries` entries of this size.
    unsafe {
        _ibv_query_gid_table(
            context,
            entries,
            max_entries,
            flags,
            size_of::<ibv_gid_entry>(),
        )
    }
}

/// Registers memory, as C's macro does. Libraries older than optional access flags reject them in
/// the exported function of this name.
#[doc = manual!(ibv_reg_mr)]
#[inline]
pub unsafe fn ibv_reg_mr(
    pd: *mut ibv_pd,
    addr: *mut c_void,
    length: usize,
    access: c_int,
) -> *mut ibv_mr {
    // SAFETY: the caller's promises are those of the function called.
    unsafe { ibv_reg_mr_iova(pd, addr, length, addr.addr() as u64, access) }
}

/// Like [`ibv_reg_mr`], with the address by which peers name the memory.
#[doc = manual!(ibv_reg_mr_iova)]
#[inline]
pub unsafe fn ibv_reg_mr_iova(
    pd: *mut ibv_pd,
    addr: *mut c_void,
    length: usize,
    iova: u64,
    access: c_int,
) -> *mut ibv_mr {
    // SAFETY: the caller passes a live domain and memory that it may register.
    unsafe { ibv_reg_mr_iova2(pd, addr, length, iova, access as c_uint) }
}

/// Allocates a memory window. It reports `EOPNOTSUPP` where the provider has none.
#[doc = manual!(ibv_alloc_mw)]
#[inline]
pub unsafe fn ibv_alloc_mw(pd: *mut ibv_pd, kind: ibv_mw_type::Type) -> *mut ibv_mw {
    // SAFETY: the caller passes a live domain, and the slot is called only if it is filled.
    unsafe {
        (*(*pd).context)
            .ops
            .alloc_mw
            .map_or_else(Unsupported::unsupported, |allocate| allocate(pd, kind))
    }
}

/// Binds a type 1 memory window to a region of the same domain, or to nothing.
#[doc = manual!(ibv_bind_mw)]
#[inline]
pub unsafe fn ibv_bind_mw(qp: *mut ibv_qp, mw: *mut ibv_mw, bind: *mut ibv_mw_bind) -> c_int {
    // SAFETY: the caller passes live objects, and a provider that made a window can bind it.
    unsafe {
        let range = (*bind).bind_info;
        match range.mr.as_ref() {
            _ if (*mw).type_ != ibv_mw_type::IBV_MW_TYPE_1 => libc::EINVAL,
            None if (range.addr, range.length) != (0, 0) => libc::EINVAL,
            Some(region) if region.pd != (*mw).pd => libc::EPERM,
            _ => (*(*mw).context).ops.bind_mw.unwrap_unchecked()(qp, mw, bind),
        }
    }
}

/// Creates a queue pair. One that names only its domain works with any provider.
#[doc = manual!(ibv_create_qp_ex)]
#[inline]
pub unsafe fn ibv_create_qp_ex(
    context: *mut ibv_context,
    attr: *mut ibv_qp_init_attr_ex,
) -> *mut ibv_qp {
    // SAFETY: the caller passes live objects, and the extended attributes start with the plain
    // ones.
    unsafe {
        if (*attr).comp_mask == ibv_qp_init_attr_mask::IBV_QP_INIT_ATTR_PD.0 {
            return ibv_create_qp((*attr).pd, attr.cast());
        }
        extension!(context, create_qp_ex)
            .map_or_else(Unsupported::unsupported, |create| create(context, attr))
    }
}

/// Creates a shared receive queue. A basic one that names only its domain works with any provider.
#[doc = manual!(ibv_create_srq_ex)]
#[inline]
pub unsafe fn ibv_create_srq_ex(
    context: *mut ibv_context,
    attr: *mut ibv_srq_init_attr_ex,
) -> *mut ibv_srq {
    const DOMAIN: u32 = ibv_srq_init_attr_mask::IBV_SRQ_INIT_ATTR_PD.0;
    const DOMAIN_AND_TYPE: u32 = DOMAIN | ibv_srq_init_attr_mask::IBV_SRQ_INIT_ATTR_TYPE.0;
    // SAFETY: the caller passes live objects, and the extended attributes start with the plain
    // ones.
    unsafe {
        match ((*attr).comp_mask, (*attr).srq_type) {
            (DOMAIN, _) | (DOMAIN_AND_TYPE, ibv_srq_type::IBV_SRQT_BASIC) => {
                ibv_create_srq((*attr).pd, attr.cast())
            }
            _ => extension!(context, create_srq_ex)
                .map_or_else(Unsupported::unsupported, |create| create(context, attr)),
        }
    }
}

/// Creates a work queue. It reports `EOPNOTSUPP` where the provider has none.
#[doc = manual!(ibv_create_wq)]
#[inline]
pub unsafe fn ibv_create_wq(context: *mut ibv_context, attr: *mut ibv_wq_init_attr) -> *mut ibv_wq {
    // SAFETY: the caller passes live objects. The provider leaves these fields of a new queue,
    // which no other thread has yet, to its caller.
    unsafe {
        let wq: *mut ibv_wq = extension!(context, create_wq)
            .map_or_else(Unsupported::unsupported, |create| create(context, attr));
        if !wq.is_null() {
            ((*wq).wq_context, (*wq).events_completed) = ((*attr).wq_context, 0);
            libc::pthread_mutex_init(&raw mut (*wq).mutex, null());
            libc::pthread_cond_init(&raw mut (*wq).cond, null());
        }
        wq
    }
}

/// The next key of a memory window: its low byte counts, and wraps.
#[doc = manual!(ibv_inc_rkey)]
pub const fn ibv_inc_rkey(rkey: u32) -> u32 {
    let [tag, b, c, d] = rkey.to_le_bytes();
    u32::from_le_bytes([tag.wrapping_add(1), b, c, d])
}

/// 1 if the mask of queue pair types has this one, and 0 if not.
#[doc = manual!(ibv_is_qpt_supported)]
pub const fn ibv_is_qpt_supported(caps: u32, qpt: ibv_qp_type::Type) -> c_int {
    (qpt < 32 && caps >> qpt & 1 == 1) as c_int
}

/// The UDP source port for a RoCE v2 flow label: its 20 bits folded into the port range's 14.
#[doc = manual!(ibv_flow_label_to_udp_sport)]
pub const fn ibv_flow_label_to_udp_sport(flow_label: u32) -> u16 {
    ((flow_label & 0x3fff) ^ (flow_label >> 14 & 0x3f)) as u16
        | IB_ROCE_UDP_ENCAP_VALID_PORT_MIN as u16
}

/// The name of a work request's opcode, as a static C string. libibverbs keeps its own function of
/// this name private.
#[doc = manual!(ibv_wr_opcode_str)]
pub unsafe extern "C" fn ibv_wr_opcode_str(opcode: ibv_wr_opcode::Type) -> *const c_char {
    let name = match opcode {
        ibv_wr_opcode::IBV_WR_RDMA_WRITE => c"rdma-write",
        ibv_wr_opcode::IBV_WR_RDMA_WRITE_WITH_IMM => c"rdma-write-with-imm",
        ibv_wr_opcode::IBV_WR_SEND => c"send",
        ibv_wr_opcode::IBV_WR_SEND_WITH_IMM => c"send-with-imm",
        ibv_wr_opcode::IBV_WR_RDMA_READ => c"rdma-read",
        ibv_wr_opcode::IBV_WR_ATOMIC_CMP_AND_SWP => c"atomic-cmp-and-swp",
        ibv_wr_opcode::IBV_WR_ATOMIC_FETCH_AND_ADD => c"atomic-fetch-and-add",
        ibv_wr_opcode::IBV_WR_LOCAL_INV => c"local-inv",
        ibv_wr_opcode::IBV_WR_BIND_MW => c"bind-mw",
        ibv_wr_opcode::IBV_WR_SEND_WITH_INV => c"send-with-inv",
        ibv_wr_opcode::IBV_WR_TSO => c"tso",
        ibv_wr_opcode::IBV_WR_DRIVER1 => c"driver1",
        ibv_wr_opcode::IBV_WR_FLUSH => c"flush",
        ibv_wr_opcode::IBV_WR_ATOMIC_WRITE => c"atomic-write",
        _ => c"unknown",
    };
    name.as_ptr()
}
