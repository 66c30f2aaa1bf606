//! Finds or builds rocSHMEM, and device-links it with a C shim.

#[path = "recipe/api.rs"]
mod api;
#[path = "recipe/shim.rs"]
mod shim;

use sysforge::hip::{Kernels, Rocm};
use sysforge::{Archive, CMake, Installed, Library, Need, Obtained, Result, Setting};

const URL: &str = "https://github.com/ROCm/rocSHMEM/archive/refs/tags/rocm-7.2.1.tar.gz";
const SHA256: &str = "03484b56547b8a5905cec34707e59105d23e4576f0b87c3bb6abb052f58bd0ae";
const CONFIG: &str = "rocshmem/rocshmem_config.h";

const BNXT: bool = cfg!(feature = "gda-bnxt");
const MLX5: bool = cfg!(feature = "gda-mlx5");
const IONIC: bool = cfg!(feature = "gda-ionic");
const GDA: bool = BNXT || MLX5 || IONIC;

/// Each is a CMake option, and a macro in the configured header.
const BACKENDS: [(&str, bool); 6] = [
    ("USE_IPC", true),
    ("USE_GDA", GDA),
    ("GDA_BNXT", BNXT),
    ("GDA_MLX5", MLX5),
    ("GDA_IONIC", IONIC),
    ("USE_RO", cfg!(feature = "ro")),
];

#[rustfmt::skip]
const OFF: [&str; 10] = [
    "USE_THREADS", "USE_WF_COAL", "USE_HDP_FLUSH", "USE_HDP_FLUSH_HOST_SIDE", "DEBUG", "PROFILE", "BUILD_EXAMPLES",
    "BUILD_FUNCTIONAL_TESTS", "BUILD_UNIT_TESTS", "BUILD_TOOLS",
];

fn main() -> Result<()> {
    let named = sysforge::var("ROCSHMEM_GPU_TARGETS")?.or(sysforge::var("GPU_TARGETS")?);
    let mut targets = named.map(|value| value.to_list()).unwrap_or_default();
    let rocshmem = recipe(&targets)?.resolve()?;
    let is_absent = rocshmem.obtained() == Obtained::None;
    let symbols = (!is_absent).then(|| rocshmem.symbols()).transpose()?;
    let source = shim::write(symbols.as_deref())?;

    if targets.is_empty() && !rocshmem.is_static() {
        // A shared library's GPU code is already linked, and the shim has none, so any GPU will do.
        targets.push("gfx90a".to_owned());
    }
    let mut kernels = Kernels::new("rocshmem-sys")
        .files([source])
        .flag("-std=c++20")
        .targets(targets)
        .against(&rocshmem);
    // The headers then include mpi.h, whoever built the library.
    if is_on(&rocshmem, "HAVE_EXTERNAL_MPI")? {
        kernels = kernels.against(&mpi().resolve()?);
    }
    if rocshmem.is_static() && is_on(&rocshmem, "USE_SDMA")? {
        kernels = kernels.against(&hsakmt()?.resolve()?);
    }
    // Some commits have only the symbol to show for it.
    let is_traced = is_on(&rocshmem, "ROCSHMEM_ROCPROFILER_REGISTER")?
        || symbols
            .iter()
            .flatten()
            .any(|symbol| symbol == "rocprofiler_register_import_rocshmem");
    kernels
        .rocm_libs(["hsa-runtime64"])
        .rocm_libs((is_traced && rocshmem.is_static()).then_some("rocprofiler-register"))
        .link()
}

fn is_on(rocshmem: &Installed, option: &str) -> Result<bool> {
    Ok(rocshmem
        .define(CONFIG, option)?
        .is_some_and(|value| value != "0"))
}

fn hsakmt() -> Result<Library> {
    let mut library = Library::new("hsakmt", "1")
        .search_prefix(Rocm::find()?.root())
        .package("libhsakmt-dev", "hsakmt-devel")
        .libs(["hsakmt"]);
    // AMD ships only an archive, and names nothing that it needs.
    if Rocm::find()?.root().join("lib/libhsakmt.a").exists() {
        library = library.system_libs(["drm_amdgpu", "drm", "numa"]);
    }
    Ok(library)
}

fn mpi() -> Library {
    Library::new("mpi", "3")
        .pkg_config("mpi")
        .search_system()
        .package("mpi-default-dev", "openmpi-devel")
        .require_header("mpi.h")
        .libs(["mpi"])
}

fn recipe(targets: &[String]) -> Result<Library> {
    let mut recipe = Library::new("rocshmem", "7.2.1")
        .license("MIT")
        .needs(Need::target(["*-linux-*"]).because("rocshmem-sys is for Linux only"))
        .alias(Setting::Dir, "ROCSHMEM_INSTALL_DIR")
        .require_header("rocshmem/rocshmem.hpp")
        .require_symbol_like(
            "*rocshmem_init_attr*",
            "it is too old for these bindings, which follow ROCm 7.2's rocSHMEM",
        )
        .version_macros(CONFIG, ["ROCSHMEM_VERSION"])
        .source(Archive::new(URL, SHA256))
        .libs(["rocshmem"])
        .system_libs(["dl", "pthread"])
        .cxx()
        .prefer_source(cfg!(feature = "vendored"))
        .require_static(cfg!(feature = "static"))
        // Users' kernels can only be linked with the archive.
        .static_first();
    let mut build = CMake::new()
        .subdir_if_present("projects/rocshmem")
        .switch("USE_EXTERNAL_MPI", cfg!(feature = "mpi"));
    build = build.switches(OFF.map(|option| (option, false)));
    for (option, on) in BACKENDS {
        build = build.switch(option, on);
        // Newer releases turn a backend off with only a warning, so a fresh build is checked too.
        recipe = recipe.when(on, |recipe| recipe.require_define(CONFIG, option));
    }
    if cfg!(feature = "mpi") {
        recipe = recipe
            .require_define(CONFIG, "HAVE_EXTERNAL_MPI")
            .depends_on(mpi());
    }
    // CMake does not check for these. Some releases link the libraries, and others load them.
    for (header, lib, deb, rpm) in [
        (
            "infiniband/verbs.h",
            "ibverbs",
            "libibverbs-dev",
            "rdma-core-devel",
        ),
        ("numa.h", "numa", "libnuma-dev", "numactl-devel"),
    ] {
        let need = Need::header(header).package(deb, rpm);
        recipe = recipe
            .system_libs(need.is_met()?.then_some(lib))
            .needs(need);
    }
    if !targets.is_empty() {
        build = build.define("GPU_TARGETS", targets.join(";"));
    }
    Ok(match Rocm::find().and_then(|rocm| rocm.at_least("6.4")) {
        Err(problem) => recipe.needs(Need::unmet(problem)).build_with(build),
        Ok(rocm) => {
            // The project reads ROCM_PATH only as a CMake variable, and hipcc only from its
            // environment.
            build = build
                .define("ROCM_PATH", "{rocm}")
                .env("ROCM_PATH", "{rocm}");
            build = build.define_path("CMAKE_PREFIX_PATH", rocm.root());
            build = build.define_path("CMAKE_CXX_COMPILER", rocm.hipcc());
            recipe
                .search_prefix(rocm.root())
                .key_input("rocm", rocm.identity()?)
                .build_with(build)
        }
    })
}
