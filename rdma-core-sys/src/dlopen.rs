//! Loading the libraries when the program runs.
//!
//! Nothing here has to be called: each library is loaded at the first call into it. A call that
//! cannot be made fails as that function does, with `ENOSYS` if the library is missing, and
//! `EOPNOTSUPP` if it is too old to have the function.

use sysforge_loader::Library;
pub use sysforge_loader::{Error, last_error};

pub(crate) static IBVERBS: Library = Library::new("libibverbs.so.1");
pub(crate) static RDMACM: Library = Library::new("librdmacm.so.1");
pub(crate) static MLX5: Library = Library::new("libmlx5.so.1");
pub(crate) static EFA: Library = Library::new("libefa.so.1");
pub(crate) static UMAD: Library = Library::new("libibumad.so.3");

/// Whether the libraries are loaded when the program runs. They are linked instead in a static
/// build or one from source.
pub const IS_ACTIVE: bool = matches!(env!("RDMA_CORE_SYS_IS_LOADED").as_bytes(), b"true");

fn load_if_active(library: &Library) -> Result<(), Error> {
    if IS_ACTIVE { library.load() } else { Ok(()) }
}

/// Loads libibverbs now, or says why that fails.
pub fn load() -> Result<(), Error> {
    load_if_active(&IBVERBS)
}

/// The same for librdmacm.
pub fn load_rdmacm() -> Result<(), Error> {
    load_if_active(&RDMACM)
}

/// The same for libmlx5.
pub fn load_mlx5() -> Result<(), Error> {
    load_if_active(&MLX5)
}

/// The same for libefa.
pub fn load_efa() -> Result<(), Error> {
    load_if_active(&EFA)
}

/// The same for libibumad.
pub fn load_umad() -> Result<(), Error> {
    load_if_active(&UMAD)
}
