//! The other libraries that rocSHMEM is built and linked with.

use crate::options::CONFIG;
use sysforge::hip::{Kernels, Rocm};
use sysforge::{Installed, Library, Need, Result};

/// Adds what a build needs.
pub fn add_to(mut recipe: Library) -> Result<Library> {
    if cfg!(feature = "mpi") {
        recipe = recipe
            .require_define(CONFIG, "HAVE_EXTERNAL_MPI")
            .depends_on(mpi());
    }
    // CMake does not check for these. Some releases link the libraries, and others load them.
    let verbs = Need::header("infiniband/verbs.h").package("libibverbs-dev", "rdma-core-devel");
    let numa = Need::header("numa.h").package("libnuma-dev", "numactl-devel");
    for (lib, header) in [("ibverbs", verbs), ("numa", numa)] {
        if header.is_met()? {
            recipe = recipe.system_libs([lib]);
        }
        recipe = recipe.needs(header);
    }
    Ok(recipe)
}

/// Adds what the options of `rocshmem` need, whoever built it.
pub fn link_with(mut kernels: Kernels, rocshmem: &Installed) -> Result<Kernels> {
    // The headers then include mpi.h.
    if is_on(rocshmem, "HAVE_EXTERNAL_MPI")? {
        kernels = kernels.against(&mpi().resolve()?);
    }
    kernels = kernels.rocm_libs(["hsa-runtime64"]);
    if !rocshmem.is_static() {
        return Ok(kernels);
    }
    if is_on(rocshmem, "USE_SDMA")? {
        kernels = kernels.against(&hsakmt()?.resolve()?);
    }
    // Some commits have only the symbol to show for it.
    let symbol = "rocprofiler_register_import_rocshmem".to_owned();
    if is_on(rocshmem, "ROCSHMEM_ROCPROFILER_REGISTER")? || rocshmem.symbols()?.contains(&symbol) {
        kernels = kernels.rocm_libs(["rocprofiler-register"]);
    }
    Ok(kernels)
}

fn is_on(rocshmem: &Installed, option: &str) -> Result<bool> {
    let value = rocshmem.define(CONFIG, option)?;
    Ok(value.is_some_and(|value| value != "0"))
}

fn hsakmt() -> Result<Library> {
    let rocm = Rocm::find()?;
    let mut library = Library::new("hsakmt", "1")
        .search_prefix(rocm.root())
        .package("libhsakmt-dev", "hsakmt-devel")
        .libs(["hsakmt"]);
    // AMD ships only an archive, and names nothing that it needs.
    if rocm.root().join("lib/libhsakmt.a").exists() {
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
        .allow_shared()
}
