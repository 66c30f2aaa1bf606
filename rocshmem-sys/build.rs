//! Finds or builds rocSHMEM, and device-links it with a C shim.

#[path = "recipe/api.rs"]
mod api;
#[path = "recipe/companions.rs"]
mod companions;
#[path = "recipe/function.rs"]
mod function;
#[path = "recipe/options.rs"]
mod options;
#[path = "recipe/shim.rs"]
mod shim;

use options::CONFIG;
use sysforge::hip::{Kernels, Rocm};
use sysforge::{Archive, CMake, Library, Need, Result, Setting};

const URL: &str = "https://github.com/ROCm/rocSHMEM/archive/refs/tags/rocm-7.2.1.tar.gz";
const SHA256: &str = "03484b56547b8a5905cec34707e59105d23e4576f0b87c3bb6abb052f58bd0ae";

fn main() -> Result<()> {
    let named = sysforge::first_var(["ROCSHMEM_GPU_TARGETS", "GPU_TARGETS"])?;
    let mut gpus = named.map(|value| value.to_list()).unwrap_or_default();
    let rocshmem = recipe(&gpus)?.resolve()?;
    if gpus.is_empty() && !rocshmem.is_static() {
        // A shared library's GPU code is already linked, and the shim has none, so any GPU will do.
        gpus.push("gfx90a".to_owned());
    }
    let kernels = Kernels::new("rocshmem-sys")
        .files([shim::write(&rocshmem)?])
        .flag("-std=c++20")
        .targets(gpus)
        .against(&rocshmem);
    companions::link_with(kernels, &rocshmem)?.link()
}

fn recipe(gpus: &[String]) -> Result<Library> {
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
    recipe = companions::add_to(recipe)?;
    if !recipe.source_is_replaced()? {
        recipe = recipe.when_some(options::unsupported_gpu(gpus), Library::needs);
    }

    let mut build = CMake::new()
        .subdir_if_present("projects/rocshmem")
        .switch("USE_EXTERNAL_MPI", cfg!(feature = "mpi"))
        .switches(options::OFF.map(|option| (option, false)))
        .switches(options::BACKENDS);
    for (option, is_on) in options::BACKENDS {
        // Newer releases turn a backend off with only a warning, so a fresh build is checked too.
        recipe = recipe.when(is_on, |recipe| recipe.require_define(CONFIG, option));
    }
    if !gpus.is_empty() {
        build = build.define("GPU_TARGETS", gpus.join(";"));
    }

    let rocm = match Rocm::find().and_then(|rocm| rocm.at_least("6.4")) {
        Ok(rocm) => rocm,
        Err(problem) => return Ok(recipe.needs(Need::unmet(problem)).build_with(build)),
    };
    // The project reads ROCM_PATH only as a CMake variable, and hipcc only from its environment.
    let build = build
        .define("ROCM_PATH", "{rocm}")
        .env("ROCM_PATH", "{rocm}")
        .define_path("CMAKE_PREFIX_PATH", rocm.root())
        .define_path("CMAKE_CXX_COMPILER", rocm.hipcc());
    Ok(recipe
        .search_prefix(rocm.root())
        .key_input("rocm", rocm.identity()?)
        .build_with(build))
}
