//! rdma-core's source, and how CMake builds the two things that the crate takes from it.

use sysforge::{Archive, CMake, Library, Need, Patch};

const URL: &str =
    "https://github.com/linux-rdma/rdma-core/releases/download/v56.1/rdma-core-56.1.tar.gz";
const SHA256: &str = "63ce7f2baa7242c2dbc76375dac957c420187dd27f8c5e148efc07971ee522a8";

/// The default terms, then those of ocrdma, hfi1verbs and ipathverbs, then those of the helpers in
/// `ccan`.
pub const LICENSE: &str = "(GPL-2.0-only OR Linux-OpenIB) AND (GPL-2.0-only OR BSD-2-Clause) \
    AND (GPL-2.0-only OR BSD-3-Clause) AND (GPL-2.0-only OR LicenseRef-PathScale-BSD-Patent) \
    AND MIT AND CC0-1.0";

/// These only shorten the build, so a source that they do not fit can do without.
const PATCHES: [&str; 4] = [
    "patches/no-python-probes.patch",
    "patches/static-only.patch",
    "patches/every-provider.patch",
    "patches/faster-merge.patch",
];

/// CMake would run the compiler once for each of these, only to choose warnings.
#[rustfmt::skip]
const WARNING_PROBES: [&str; 14] = [
    "C_WARNINGS", "C_WMISSING_PROTOTYPES", "C_WMISSING_DECLARATIONS", "C_WWRITE_STRINGS",
    "C_WFORMAT_2", "C_WCAST_FUNCTION", "C_WFORMAT_NONLITERAL", "C_WDATE_TIME", "C_WNESTED_EXTERNS",
    "C_WORKING_SHADOW", "C_WSTRICT_PROTOTYPES", "C_WOLD_STYLE_DEFINITION", "C_WREDUNDANT_DECLS",
    "WCAST_ALIGN_STRICT",
];

const RDMACM_HEADERS: [&str; 4] = ["rdma_cma.h", "rdma_cma_abi.h", "rdma_verbs.h", "rsocket.h"];

/// The start of a recipe.
pub fn pinned(name: &str) -> Library {
    Library::new(name, "56.1")
        .source(Archive::new(URL, SHA256).debian("rdma-core", "trixie"))
        .patches(PATCHES.map(|path| Patch::new(path).for_any_source()))
        .needs(Need::target(["*-linux-*"]).because("rdma-core-sys is for Linux only"))
        .needs(Need::tool("python3"))
        .needs(Need::tool("pkg-config").package("pkgconf", "pkgconf-pkg-config"))
}

/// The files are collected, because `cmake --install` fails unless everything was built.
pub fn static_libraries(providers: &str) -> CMake {
    let rdmacm_headers = RDMACM_HEADERS.map(|name| format!("include/rdma/{name}"));
    cmake("{has:libnl}")
        .define("ENABLE_STATIC", "1")
        .define("STATIC_PROVIDERS", providers)
        .build_target("make_static")
        .collect_all(["lib/*.a", "lib/pkgconfig"], "lib")
        .collect("include/infiniband", "include")
        .collect_all(rdmacm_headers, "include/rdma")
}

pub fn kernel_headers() -> CMake {
    cmake("0")
        .build_target("kern-abi")
        .collect("include/kernel-abi", "include")
        .collect("{source}/kernel-headers/rdma", "include")
        .collect("{source}/kernel-headers/linux", "include")
}

fn cmake(has_libnl: &str) -> CMake {
    CMake::new()
        .defines(WARNING_PROBES.map(|probe| (format!("HAVE_{probe}"), "0")))
        .define("NO_MAN_PAGES", "1")
        .define("NO_PYVERBS", "1")
        .define("ENABLE_RESOLVE_NEIGH", has_libnl)
        .define("ENABLE_VALGRIND", "0")
        // Only programs that are not built need these. A search would tie the build to machines
        // with the same packages.
        .define("CMAKE_DISABLE_FIND_PACKAGE_UDev", "ON")
        .define("CMAKE_DISABLE_FIND_PACKAGE_Systemd", "ON")
        .define("DRM_INCLUDE_DIRS", "{source}")
        .define("SYSTEMCTL_BIN", "/bin/systemctl")
        .define("CMAKE_SKIP_RPATH", "ON")
        // The libraries read these at run time.
        .define("CMAKE_INSTALL_SYSCONFDIR", "/etc")
        .define("CMAKE_INSTALL_LOCALSTATEDIR", "/var")
        .define("CMAKE_INSTALL_RUNDIR", "/run")
}
