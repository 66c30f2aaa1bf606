//! Loading PAPI when the program runs.
//!
//! Nothing here has to be called: PAPI is loaded at the first call into it. Without it, calls
//! return [`PAPI_ENOSUPP`](crate::PAPI_ENOSUPP) or null, and
//! [`PAPI_strerror`](crate::PAPI_strerror) gives the reason.

use crate::{PAPI_VER_CURRENT, PAPI_VERSION_MINOR};
use sysforge_loader::Library;
pub use sysforge_loader::{Error, last_error};

/// By their second number, and then what may be a later PAPI.
const FILES: [&str; 5] = [
    "libpapi.so.7.0",
    "libpapi.so.7.1",
    "libpapi.so.7.2",
    "libpapi.so.7.3",
    "libpapi.so",
];

/// PAPI's structs change between series, so only that of the declarations will do.
pub(crate) static PAPI: Library = Library::among(
    FILES[PAPI_VERSION_MINOR(PAPI_VER_CURRENT) as usize % FILES.len()],
    &FILES,
);

/// Whether PAPI is loaded when the program runs. It is linked instead in a static build or one from
/// source.
pub const IS_ACTIVE: bool = matches!(env!("PAPI_SYS_IS_LOADED").as_bytes(), b"true");

/// Loads PAPI now, or says why that fails.
pub fn load() -> Result<(), Error> {
    if IS_ACTIVE { PAPI.load() } else { Ok(()) }
}
