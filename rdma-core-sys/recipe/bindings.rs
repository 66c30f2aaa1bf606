//! The crate's sets of bindings.
//!
//! They are always the pin's, so the crate is like a C program compiled against that version, which
//! rdma-core's stable ABI lets run with older and newer libraries. For that, no code that knows a
//! struct's size may come from the header in use, so `src` has those inline functions in Rust.

use sysforge::{Bindings, EnumStyle, Installed, Result};

const VERBS_HEADERS: &str = ".*/infiniband/(verbs|verbs_api|ib_user_ioctl_verbs|tm_types)\\.h";

const FLAGS: &str = "(ibv|ib_uverbs|rdma|mlx5dv)_\\w*(_flags\\d?|_mask|_caps|_bits|_fields|_offloads)|ibv_pci_atomic_op_size|ibv_placement_type";

#[rustfmt::skip]
const LIBC_TYPES: &[&str] = &[
    "pthread_mutex_t", "pthread_cond_t", "timespec", "timeval", "sockaddr", "sockaddr_in", "sockaddr_in6",
    "sockaddr_storage", "socklen_t", "off_t", "iovec", "msghdr", "pollfd", "nfds_t", "fd_set", "FILE",
];

fn set(library: &Installed, header: &str) -> Bindings {
    Bindings::new(library)
        .header(header)
        .stable_abi()
        .libc_types(LIBC_TYPES.iter().copied())
        .default_enum_style(EnumStyle::Module)
        .enum_style(FLAGS, EnumStyle::Flags)
        .wrap_inline(false)
        .generate(cfg!(feature = "bindgen"))
}

pub fn libraries(library: &Installed) -> Result<()> {
    set(library, "infiniband/verbs.h")
        .header("infiniband/tm_types.h")
        .allow_file(VERBS_HEADERS)
        .grows_at_front("verbs_context")
        .write("verbs.rs")?;
    let on_verbs = |header: &str| set(library, header).block_file(VERBS_HEADERS).block("__(u|be)(16|32|64)");
    if cfg!(feature = "rdmacm") {
        on_verbs("rdma/rdma_verbs.h")
            .header("rdma/rsocket.h")
            .allow_file(".*/(rdma/rdma_cma|rdma/rdma_verbs|rdma/rsocket|infiniband/sa)\\.h")
            .write("rdmacm.rs")?;
    }
    if cfg!(feature = "mlx5dv") {
        // The wrappers that remain fill in segments whose layout the hardware fixes.
        let in_rust = "mlx5dv_(wr_.*|mkey_check|query_port)|mlx5_wqe_ctrl_seg";
        let mlx5 = on_verbs("infiniband/mlx5dv.h").allow_file(".*/infiniband/mlx5[^/]*\\.h").wrap_inline(true);
        mlx5.block(in_rust).block("mlx5dv_x86_.*|_devx_.*").write("mlx5dv.rs")?;
    }
    if cfg!(feature = "efadv") {
        on_verbs("infiniband/efadv.h").allow_file(".*/infiniband/efadv\\.h").write("efadv.rs")?;
    }
    Ok(())
}

/// These are proven exactly: a vendor's patch that changes a struct must change the Rust one.
pub fn kernel(headers: &Installed) -> Result<()> {
    if !cfg!(feature = "kern-abi-bindings") {
        return Ok(());
    }
    let names = [
        "ib_user_verbs",
        "ib_user_ioctl_cmds",
        "ib_user_ioctl_verbs",
        "ib_user_mad",
        "ib_user_sa",
        "rdma_user_cm",
        "rdma_user_ioctl_cmds",
        "rdma_user_rxe",
        "rdma_netlink",
        "bnxt_re-abi",
        "cxgb4-abi",
        "efa-abi",
        "erdma-abi",
        "hns-abi",
        "irdma-abi",
        "mana-abi",
        "mlx4-abi",
        "mlx5-abi",
        "mthca-abi",
        "ocrdma-abi",
        "qedr-abi",
        "siw-abi",
        "vmw_pvrdma-abi",
    ];
    names
        .iter()
        .fold(Bindings::new(headers).header("netinet/in.h"), |bindings, name| bindings.header(format!("rdma/{name}.h")))
        .allow_file(".*/rdma/[^/]*\\.h")
        .libc_types(LIBC_TYPES.iter().copied())
        .wrap_inline(false)
        // ioctl numbers differ between architectures.
        .block("RDMA_VERBS_IOCTL|IB_USER_MAD_(REGISTER|UNREGISTER|ENABLE)_.*|HFI1_.*|hfi1_.*")
        .generate(cfg!(feature = "bindgen"))
        .write("kern_abi.rs")
}
