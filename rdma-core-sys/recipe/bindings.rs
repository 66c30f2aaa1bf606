//! The crate's sets of bindings.
//!
//! They are always the pin's, so the crate is like a C program compiled against that version, which
//! rdma-core's stable ABI lets run with older and newer libraries. For that, no code that knows a
//! struct's size may come from the header in use, so `src` has those inline functions in Rust.

use sysforge::{Bindings, EnumStyle, Installed, LoadFailure, Result};

const VERBS_HEADERS: &str =
    ".*/(infiniband/(verbs|verbs_api|ib_user_ioctl_verbs|tm_types|opcode|sa)|recipe/marshall)\\.h";

const FLAGS: &str = "(ibv|ib_uverbs|rdma|mlx5dv)_\\w*(_flags\\d?|_mask|_caps|_bits|_fields|_offloads)|ibv_pci_atomic_op_size|ibv_placement_type";

#[rustfmt::skip]
const LIBC_TYPES: &[&str] = &[
    "pthread_mutex_t", "pthread_cond_t", "timespec", "timeval", "sockaddr", "sockaddr_in", "sockaddr_in6",
    "sockaddr_storage", "socklen_t", "off_t", "iovec", "msghdr", "pollfd", "nfds_t", "fd_set", "FILE",
];

/// How the functions report a failure, for when one cannot be loaded. The last match counts.
#[rustfmt::skip]
const ON_LOAD_FAILURE: &[(LoadFailure, &[&str])] = &[
    (LoadFailure::NegatedErrno, &["umad_*"]),
    (LoadFailure::Errno, &["*ibv_*", "*mlx5dv_*", "efadv_*", "umad_register2", "umad_sort_*", "umad_status"]),
    (LoadFailure::Number(-1), &[
        "ibv_close_device", "ibv_get_async_event", "ibv_get_cq_event", "ibv_get_device_index",
        "ibv_get_pkey_index", "ibv_init_ah_from_wc", "ibv_query_gid", "ibv_query_pkey",
        "ibv_rate_to_*", "ibv_rereg_mr", "mlx5dv_devx_get_event", "mlx5dv_vfio_get_events_fd",
        "riowrite", "umad_init", "umad_done", "umad_get_cas_names",
    ]),
    (LoadFailure::NegatedErrno, &["_ibv_query_gid_table", "mlx5dv_qp_cancel_posted_send_wrs"]),
    // These have no way to fail, and zero promises nothing.
    (LoadFailure::Number(0), &["ibv_query_qp_data_in_order", "ibv_get_device_guid", "umad_size"]),
    (LoadFailure::Reason, &["*_str"]),
];

const UMAD_HEADERS: [&str; 6] = ["types", "cm", "sa", "sa_mcm", "sm", "str"];

#[rustfmt::skip]
const KERNEL_HEADERS: [&str; 23] = [
    "ib_user_verbs", "ib_user_ioctl_cmds", "ib_user_ioctl_verbs", "ib_user_mad", "ib_user_sa",
    "rdma_user_cm", "rdma_user_ioctl_cmds", "rdma_user_rxe", "rdma_netlink", "bnxt_re-abi",
    "cxgb4-abi", "efa-abi", "erdma-abi", "hns-abi", "irdma-abi", "mana-abi", "mlx4-abi", "mlx5-abi",
    "mthca-abi", "ocrdma-abi", "qedr-abi", "siw-abi", "vmw_pvrdma-abi",
];

/// `loader` names the set's library in `src/dlopen.rs`.
fn set(library: &Installed, header: &str, loader: &str) -> Bindings {
    let mut set = Bindings::new(library)
        .header(header)
        .stable_abi()
        .libc_types(LIBC_TYPES.iter().copied())
        .default_enum_style(EnumStyle::Module)
        .enum_style(FLAGS, EnumStyle::FlagSet)
        .always_debug()
        .function_attribute("#[doc = manual!({name})]")
        .wrap_inline(false)
        .generate(cfg!(feature = "bindgen"))
        .dlopen(format!("crate::dlopen::{loader}"));
    for (result, patterns) in ON_LOAD_FAILURE {
        for pattern in *patterns {
            set = set.on_load_failure(*pattern, *result);
        }
    }
    set
}

/// The sets that [`libraries`] writes. Each has a feature of its name.
pub fn in_use() -> Vec<&'static str> {
    let mut names = vec!["verbs", "rdmacm", "mlx5dv", "efadv", "umad"];
    names.retain(|name| sysforge::feature(name));
    names
}

pub fn libraries(library: &Installed) -> Result<()> {
    set(library, "infiniband/verbs.h", "IBVERBS")
        .headers([
            "infiniband/tm_types.h",
            "infiniband/opcode.h",
            "recipe/marshall.h",
        ])
        .allow_file(VERBS_HEADERS)
        // Upstream keeps its symbol private, so it is written in Rust.
        .block("ibv_wr_opcode_str")
        .own_debug("ibv_gid")
        .grows_at_front("verbs_context")
        .write("verbs.rs")?;
    let on_verbs = |header: &str, loader: &str| {
        set(library, header, loader)
            .block_file(VERBS_HEADERS)
            .block("__u8|__(u|be)(16|32|64)")
    };
    if cfg!(feature = "rdmacm") {
        on_verbs("rdma/rdma_verbs.h", "RDMACM")
            .headers(["rdma/rsocket.h", "infiniband/ib.h"])
            .allow_file(".*/(rdma/rdma_cma|rdma/rdma_verbs|rdma/rsocket|infiniband/ib)\\.h")
            .write("rdmacm.rs")?;
    }
    if cfg!(feature = "mlx5dv") {
        on_verbs("infiniband/mlx5dv.h", "MLX5")
            .allow_file(".*/infiniband/mlx5[^/]*\\.h")
            .block("mlx5_wqe_ctrl_seg|_devx_.*")
            .write("mlx5dv.rs")?;
    }
    if cfg!(feature = "efadv") {
        on_verbs("infiniband/efadv.h", "EFA")
            .allow_file(".*/infiniband/efadv\\.h")
            .write("efadv.rs")?;
    }
    if cfg!(feature = "umad") {
        on_verbs("infiniband/umad.h", "UMAD")
            .headers(UMAD_HEADERS.map(|name| format!("infiniband/umad_{name}.h")))
            .allow_file(".*/infiniband/umad[^/]*\\.h")
            // The library does not export the function, and ioctl numbers differ between
            // architectures.
            .block("umad_set_grh_net|IB_USER_MAD_(REGISTER|UNREGISTER|ENABLE)_.*")
            // These limits grow from one release to another.
            .block("UMAD_MAX_(DEVICES|PORTS)")
            .write("umad.rs")?;
    }
    Ok(())
}

/// These are proven exactly: a vendor's patch that changes a struct must change the Rust one.
pub fn kernel(headers: &Installed) -> Result<()> {
    if !cfg!(feature = "kern-abi-bindings") {
        return Ok(());
    }
    Bindings::new(headers)
        .header("netinet/in.h")
        .headers(KERNEL_HEADERS.map(|name| format!("rdma/{name}.h")))
        .allow_file(".*/rdma/[^/]*\\.h")
        .libc_types(LIBC_TYPES.iter().copied())
        .wrap_inline(false)
        // ioctl numbers differ between architectures.
        .block("RDMA_VERBS_IOCTL|IB_USER_MAD_(REGISTER|UNREGISTER|ENABLE)_.*|HFI1_.*|hfi1_.*")
        .generate(cfg!(feature = "bindgen"))
        .write("kern_abi.rs")
}
