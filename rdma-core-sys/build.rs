//! Finds or builds rdma-core.

#[path = "recipe/bindings.rs"]
mod bindings;

use sysforge::{Archive, CMake, Lib, Library, Need, Result};

const URL: &str = "https://github.com/linux-rdma/rdma-core/releases/download/v56.1/rdma-core-56.1.tar.gz";
const SHA256: &str = "63ce7f2baa7242c2dbc76375dac957c420187dd27f8c5e148efc07971ee522a8";

#[rustfmt::skip]
const PROVIDERS: &[&str] = &[
    "bnxt_re", "cxgb4", "efa", "erdma", "hfi1verbs", "hns", "ipathverbs", "irdma", "mana", "mlx4", "mlx5", "mthca",
    "ocrdma", "qedr", "rxe", "siw", "vmw_pvrdma",
];

/// CMake would run the compiler once for each of these, only to choose warnings.
#[rustfmt::skip]
const WARNING_PROBES: &[&str] = &[
    "C_WARNINGS", "C_WMISSING_PROTOTYPES", "C_WMISSING_DECLARATIONS", "C_WWRITE_STRINGS", "C_WFORMAT_2",
    "C_WCAST_FUNCTION", "C_WFORMAT_NONLITERAL", "C_WDATE_TIME", "C_WNESTED_EXTERNS", "C_WORKING_SHADOW",
    "C_WSTRICT_PROTOTYPES", "C_WOLD_STYLE_DEFINITION", "C_WREDUNDANT_DECLS", "WCAST_ALIGN_STRICT",
];

fn main() -> Result<()> {
    if cfg!(feature = "kern-abi") {
        let build = cmake().build_target("kern-abi").collect("include/kernel-abi", "include");
        let headers = pinned("rdma-core-kern-abi")
            .shares_source_with("rdma-core")
            .require_source("the `kern-abi` feature")
            .build_with(
                build
                    .collect("{source}/kernel-headers/rdma", "include")
                    .collect("{source}/kernel-headers/linux", "include"),
            )
            .require_header("rdma/rdma_user_cm.h")
            .resolve()?;
        headers.include_dirs().iter().try_for_each(|dir| sysforge::metadata("kern_abi", dir))?;
        bindings::kernel(&headers)?;
    }
    if cfg!(feature = "verbs") {
        bindings::libraries(&libraries()?.link()?)?;
    }
    Ok(())
}

fn pinned(name: &str) -> Library {
    Library::new(name, "56.1")
        .license("GPL-2.0-only OR Linux-OpenIB")
        .source(Archive::new(URL, SHA256).debian("rdma-core", "trixie"))
        .patches(["patches/static-only.patch", "patches/faster-merge.patch"])
        .needs(Need::target(["*-linux-*"]).because("rdma-core-sys is for Linux only"))
        .needs(Need::tool("python3"))
        .needs(Need::tool("pkg-config").package("pkgconf", "pkgconf"))
}

fn cmake() -> CMake {
    CMake::new()
        .defines(WARNING_PROBES.iter().map(|probe| (format!("HAVE_{probe}"), "0")))
        .define("NO_MAN_PAGES", "1")
        .define("NO_PYVERBS", "1")
        .define("ENABLE_RESOLVE_NEIGH", "0")
        .define("ENABLE_VALGRIND", "0")
        .define("CMAKE_SKIP_RPATH", "ON")
        // The libraries read these at run time.
        .define("CMAKE_INSTALL_SYSCONFDIR", "/etc")
        .define("CMAKE_INSTALL_LOCALSTATEDIR", "/var")
        .define("CMAKE_INSTALL_RUNDIR", "/run")
}

fn libraries() -> Result<Library> {
    let mut recipe = pinned("rdma-core")
        .pkg_config("libibverbs >= 1.8")
        .package("libibverbs-dev librdmacm-dev ibverbs-providers", "rdma-core-devel")
        .require_header("infiniband/verbs.h")
        .builds_static_only(
            "a shared libibverbs would load the system's providers, which fit only the system's version",
        )
        .prefer_source(cfg!(feature = "vendored"))
        .prefer_static(cfg!(feature = "static"));
    // Providers register themselves in constructors, which nothing else would pull out of an archive.
    let whole = |name: &str| Lib::new(name).whole_archive();
    if cfg!(feature = "rdmacm") {
        recipe = recipe.pkg_config("librdmacm").require_header("rdma/rdma_cma.h").libs([whole("rdmacm")]);
    }
    let direct = [("mlx5", cfg!(feature = "mlx5dv")), ("efa", cfg!(feature = "efadv"))];
    let direct: Vec<&str> = direct.into_iter().filter(|(_, wanted)| *wanted).map(|(name, _)| name).collect();
    recipe = recipe.libs(direct.iter().map(|name| whole(name)));

    let mut providers = PROVIDERS.to_vec();
    let mut archives = ["*-rdmav*", "efa", "hns", "ionic", "mana", "mlx4", "mlx5"].map(str::to_owned).to_vec();
    if let Some(value) = sysforge::var("RDMA_CORE_PROVIDERS")? {
        let named = value.to_list_of(PROVIDERS)?;
        providers.retain(|name| named.contains(name) || direct.contains(name));
        recipe = recipe.require_source(value.name());
        // A source without static-only.patch builds them all, and still only these are linked.
        archives = providers.iter().flat_map(|name| [format!("{name}-rdmav*"), name.to_string()]).collect();
    }
    recipe = recipe.libs(archives.iter().map(|name| whole(name).if_static().optional()));
    recipe = recipe.libs([whole("ibverbs")]).system_libs(["pthread", "dl"]);

    // `cmake --install` fails unless everything was built.
    let rdmacm_headers = ["rdma_cma.h", "rdma_cma_abi.h", "rdma_verbs.h", "rsocket.h"];
    let build = cmake()
        .define("ENABLE_STATIC", "1")
        .define("STATIC_PROVIDERS", providers.join(";"))
        .build_target("make_static")
        .collect_all(["lib/*.a", "lib/pkgconfig"], "lib")
        .collect("include/infiniband", "include")
        .collect_all(rdmacm_headers.map(|name| format!("include/rdma/{name}")), "include/rdma");
    Ok(recipe.build_with(build))
}
