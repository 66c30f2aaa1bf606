//! Finds or builds rdma-core.

#[path = "recipe/bindings.rs"]
mod bindings;
#[path = "recipe/libnl.rs"]
mod libnl;

use sysforge::{Archive, CMake, Installed, Lib, Library, Need, Patch, Result, Variable};

const URL: &str =
    "https://github.com/linux-rdma/rdma-core/releases/download/v56.1/rdma-core-56.1.tar.gz";
const SHA256: &str = "63ce7f2baa7242c2dbc76375dac957c420187dd27f8c5e148efc07971ee522a8";

/// The default terms, then those of ocrdma, hfi1verbs and ipathverbs, then those of the helpers in
/// `ccan`.
const LICENSE: &str = "(GPL-2.0-only OR Linux-OpenIB) AND (GPL-2.0-only OR BSD-2-Clause) AND (GPL-2.0-only OR BSD-3-Clause) \
                       AND (GPL-2.0-only OR LicenseRef-PathScale-BSD-Patent) AND MIT AND CC0-1.0";

/// These only shorten the build, so a source that they do not fit can do without.
const PATCHES: [&str; 4] = [
    "patches/no-python-probes.patch",
    "patches/static-only.patch",
    "patches/every-provider.patch",
    "patches/faster-merge.patch",
];

/// The pin's.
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
        let build = cmake("0")
            .build_target("kern-abi")
            .collect("include/kernel-abi", "include");
        let headers = pinned("rdma-core-kern-abi")
            .license("GPL-2.0-only OR Linux-OpenIB")
            .shares_source_with("rdma-core")
            .require_source("the `kern-abi` feature")
            .build_with(
                build
                    .collect("{source}/kernel-headers/rdma", "include")
                    .collect("{source}/kernel-headers/linux", "include"),
            )
            .require_header("rdma/rdma_user_cm.h")
            .resolve()?;
        headers
            .include_dirs()
            .iter()
            .try_for_each(|dir| sysforge::metadata("kern_abi", dir))?;
        bindings::kernel(&headers)?;
    }
    if cfg!(feature = "verbs") {
        let library = libraries()?.link()?;
        if library.obtained().is_from_source() {
            publish_build(&library)?;
        }
        sysforge::rustc_env("RDMA_CORE_SYS_IS_LOADED", library.is_dlopened().to_string())?;
        bindings::libraries(&library)?;
    }
    Ok(())
}

/// Dependent crates take `include` and `lib` for one directory each, so libnl's get a key of their
/// own.
fn publish_build(library: &Installed) -> Result<()> {
    let libnl = library.dependency("libnl");
    sysforge::metadata("netlink", if libnl.is_some() { "1" } else { "0" })?;
    libnl
        .and_then(Installed::root)
        .into_iter()
        .try_for_each(|root| sysforge::metadata("libnl_root", root))?;
    for (key, dirs) in [
        ("include", library.include_dirs()),
        ("lib", library.lib_dirs()),
    ] {
        dirs.first()
            .into_iter()
            .try_for_each(|own| sysforge::metadata(key, own))?;
    }
    Ok(())
}

fn pinned(name: &str) -> Library {
    Library::new(name, "56.1")
        .source(Archive::new(URL, SHA256).debian("rdma-core", "trixie"))
        .patches(PATCHES.map(|path| Patch::new(path).for_any_source()))
        .needs(Need::target(["*-linux-*"]).because("rdma-core-sys is for Linux only"))
        .needs(Need::tool("python3"))
        .needs(Need::tool("pkg-config").package("pkgconf", "pkgconf-pkg-config"))
}

fn cmake(has_libnl: &str) -> CMake {
    CMake::new()
        .defines(
            WARNING_PROBES
                .iter()
                .map(|probe| (format!("HAVE_{probe}"), "0")),
        )
        .define("NO_MAN_PAGES", "1")
        .define("NO_PYVERBS", "1")
        .define("ENABLE_RESOLVE_NEIGH", has_libnl)
        .define("ENABLE_VALGRIND", "0")
        // Only programs that are not built need these. A search would tie the build to machines
        // with the same packages.
        .defines(
            ["UDev", "Systemd"].map(|name| (format!("CMAKE_DISABLE_FIND_PACKAGE_{name}"), "ON")),
        )
        .define("DRM_INCLUDE_DIRS", "{source}")
        .define("SYSTEMCTL_BIN", "/bin/systemctl")
        .define("CMAKE_SKIP_RPATH", "ON")
        // The libraries read these at run time.
        .define("CMAKE_INSTALL_SYSCONFDIR", "/etc")
        .define("CMAKE_INSTALL_LOCALSTATEDIR", "/var")
        .define("CMAKE_INSTALL_RUNDIR", "/run")
}

/// Another source than the pin may have other providers.
fn named_providers(value: &Variable, is_other_source: bool) -> Result<Vec<String>> {
    if is_other_source {
        return Ok(value
            .to_list()
            .iter()
            .map(|name| name.to_lowercase())
            .collect());
    }
    Ok(value
        .to_list_of(PROVIDERS)?
        .into_iter()
        .map(str::to_owned)
        .collect())
}

fn libraries() -> Result<Library> {
    let mut recipe = pinned("rdma-core")
        .license(LICENSE)
        .optional_dependency(libnl::recipe(), "netlink")
        .pkg_config("libibverbs >= 1.8")
        .package("libibverbs-dev librdmacm-dev ibverbs-providers", "rdma-core-devel")
        .require_header("infiniband/verbs.h")
        .builds_static_only(
            "a shared libibverbs would load the system's providers, which fit only the system's version",
        )
        .prefer_source(cfg!(feature = "vendored"))
        .require_static(cfg!(feature = "static"))
        .prefer_dlopen(cfg!(feature = "dlopen"))
        .require_bindings(bindings::in_use())
        .prelink();
    // Providers register themselves in constructors, which nothing else would pull out of an
    // archive.
    let whole = |name: &str| Lib::new(name).whole_archive();
    if cfg!(feature = "rdmacm") {
        recipe = recipe
            .pkg_config("librdmacm")
            .require_header("rdma/rdma_cma.h")
            .libs([whole("rdmacm")]);
    }
    let direct = [
        ("mlx5", cfg!(feature = "mlx5dv")),
        ("efa", cfg!(feature = "efadv")),
    ];
    let direct: Vec<&str> = direct
        .into_iter()
        .filter(|(_, wanted)| *wanted)
        .map(|(name, _)| name)
        .collect();
    recipe = recipe.libs(direct.iter().map(|name| whole(name)));

    let mut providers = vec!["all".to_owned()];
    let mut archives = ["*-rdmav*", "efa", "hns", "ionic", "mana", "mlx4", "mlx5"]
        .map(str::to_owned)
        .to_vec();
    if let Some(value) = sysforge::var("RDMA_CORE_PROVIDERS")? {
        providers = named_providers(&value, recipe.source_is_replaced()?)?;
        // A source that lacks one, and that our patches do not fit, would not say so.
        recipe = recipe.require_symbols(
            providers
                .iter()
                .map(|name| format!("verbs_provider_{name}")),
        );
        providers.extend(direct.iter().map(|name| name.to_string()));
        providers.sort();
        providers.dedup();
        recipe = recipe.require_source(value.name());
        // A source without static-only.patch builds them all, and still only these are linked.
        archives = providers
            .iter()
            .flat_map(|name| [format!("{name}-rdmav*"), name.clone()])
            .collect();
    }
    recipe = recipe.libs(
        archives
            .iter()
            .map(|name| whole(name).if_static().optional()),
    );
    recipe = recipe
        .libs([whole("ibverbs")])
        .system_libs(["pthread", "dl"]);

    // `cmake --install` fails unless everything was built.
    let rdmacm_headers = ["rdma_cma.h", "rdma_cma_abi.h", "rdma_verbs.h", "rsocket.h"];
    let build = cmake("{has:libnl}")
        .define("ENABLE_STATIC", "1")
        .define("STATIC_PROVIDERS", providers.join(";"))
        .build_target("make_static")
        .collect_all(["lib/*.a", "lib/pkgconfig"], "lib")
        .collect("include/infiniband", "include")
        .collect_all(
            rdmacm_headers.map(|name| format!("include/rdma/{name}")),
            "include/rdma",
        );
    Ok(recipe.build_with(build))
}
