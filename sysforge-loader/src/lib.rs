//! Loads a native library when the program runs, for the bindings that sysforge's
//! `Bindings::dlopen` writes.
//!
//! A -sys crate names its library in a static, and offers its users [`Library::load`] and
//! [`last_error`]:
//!
//! ```
//! static LIBFOO: sysforge_loader::Library = sysforge_loader::Library::new("libfoo.so.1");
//!
//! let error = LIBFOO.load().unwrap_err();
//! assert!(error.to_string().starts_with("cannot load libfoo.so.1: "));
//! ```

use std::cell::Cell;
use std::ffi::{CStr, CString, c_int, c_void};
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicPtr, Ordering};

/// A shared library. It is looked for once, and is never unloaded. If the user named an installation
/// when the program was built, that comes first, and then the places where the system's loader looks.
#[derive(Debug)]
pub struct Library {
    file: &'static str,
    other_versions: &'static [&'static str],
    preferred: OnceLock<&'static [&'static str]>,
    loaded: OnceLock<Result<libloading::Library, Error>>,
}

impl Library {
    /// The library with this file name, such as `libfoo.so.1`.
    pub const fn new(file: &'static str) -> Self {
        Self::among(file, &[])
    }

    /// Like [`new`](Self::new). If the file is missing, the error names the first of
    /// `other_versions` that the machine has.
    pub const fn among(file: &'static str, other_versions: &'static [&'static str]) -> Self {
        Self {
            file,
            other_versions,
            preferred: OnceLock::new(),
            loaded: OnceLock::new(),
        }
    }

    /// Has it taken from the installation that has these shared libraries, users before providers.
    /// The generated bindings call this.
    #[doc(hidden)]
    pub fn prefer(&self, files: &'static [&'static str]) {
        let _ = self.preferred.set(files);
    }

    /// Loads it now, and not at the first call.
    pub fn load(&self) -> Result<(), Error> {
        self.handle().map(drop)
    }

    fn handle(&self) -> Result<&libloading::Library, Error> {
        self.loaded
            .get_or_init(|| self.open())
            .as_ref()
            .map_err(|error| *error)
    }

    fn open(&self) -> Result<libloading::Library, Error> {
        let preferred = self.preferred.get().copied().unwrap_or_default();
        let mut path = PathBuf::from(self.file);
        if let Some(found) = beside_any(preferred, self.file) {
            path = found;
            // The installation's libraries use each other by name. Those that are loaded already
            // are not looked for, and so not taken from another installation.
            for file in preferred.iter().rev() {
                keep_loaded(file);
            }
        }
        // SAFETY: loading runs the library's constructors, as linking it would.
        let cause = match unsafe { libloading::Library::new(path) } {
            Ok(library) => return Ok(library),
            Err(cause) => cause,
        };
        let mut message = format!("cannot load {}: {cause}", self.file);
        for other in self.other_versions {
            if *other != self.file && keep_loaded(other) {
                message +=
                    &format!("; this machine has {other}, which the program was not compiled for");
                break;
            }
        }
        Err(Error::new(message, libc::ENOSYS))
    }
}

/// The file called `name` in the directory of one of `files`.
fn beside_any(files: &[&str], name: &str) -> Option<PathBuf> {
    for file in files {
        let path = Path::new(file).with_file_name(name);
        if path.exists() {
            return Some(path);
        }
    }
    None
}

/// Loads a library for good, since not every library survives being unloaded. Returns whether that
/// worked.
fn keep_loaded(file: &str) -> bool {
    // SAFETY: loading runs the library's constructors, as linking it would.
    let library = unsafe { libloading::Library::new(file) };
    library.map(std::mem::forget).is_ok()
}

/// A function or a variable in a library, in its default version.
#[derive(Debug)]
pub struct Symbol {
    library: &'static Library,
    name: &'static str,
    address: AtomicPtr<c_void>,
    absence: OnceLock<Error>,
}

impl Symbol {
    /// The symbol `name`, which is looked up when it is first used.
    pub const fn new(library: &'static Library, name: &'static str) -> Self {
        Self {
            library,
            name,
            address: AtomicPtr::new(std::ptr::null_mut()),
            absence: OnceLock::new(),
        }
    }

    /// Its address. A failure also sets `errno` and [`last_error`].
    #[inline]
    pub fn address(&self) -> Result<*mut c_void, Error> {
        let known = self.address.load(Ordering::Acquire);
        if known.is_null() {
            self.look_up()
        } else {
            Ok(known)
        }
    }

    #[cold]
    fn look_up(&self) -> Result<*mut c_void, Error> {
        // A caller may have cleared errno in order to read it after the call, and the loader's
        // search sets it.
        let before = errno::errno();
        let found = self.library.handle().and_then(|library| {
            // SAFETY: any symbol can be read as an address.
            let symbol = unsafe { library.get::<*mut c_void>(self.name.as_bytes()) };
            symbol
                .map(|address| *address)
                .map_err(|_| *self.absence.get_or_init(|| self.absent()))
        });
        match found {
            Ok(address) => self.address.store(address, Ordering::Release),
            Err(error) => LAST_ERROR.set(Some(error)),
        }
        errno::set_errno(found.map_or_else(|error| errno::Errno(error.errno), |_| before));
        found
    }

    fn absent(&self) -> Error {
        let (file, name) = (self.library.file, self.name);
        Error::new(
            format!("this machine's {file} has no {name}; a newer version may have it"),
            libc::EOPNOTSUPP,
        )
    }
}

thread_local! {
    static LAST_ERROR: Cell<Option<Error>> = const { Cell::new(None) };
}

/// Why this thread's latest call that could not be made failed. As with `errno`, a call that
/// succeeds does not clear it.
pub fn last_error() -> Option<Error> {
    LAST_ERROR.get()
}

/// Why a library, or one of its symbols, cannot be loaded.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Error {
    message: &'static CStr,
    errno: c_int,
}

impl Error {
    /// The text is kept for ever, as C callers hold on to it. There is at most one for each library
    /// and symbol.
    fn new(message: String, errno: c_int) -> Self {
        Self {
            message: Box::leak(CString::new(message).unwrap_or_default().into_boxed_c_str()),
            errno,
        }
    }

    /// `ENOSYS` if the library is missing, and `EOPNOTSUPP` if it lacks the symbol.
    pub fn errno(self) -> c_int {
        self.errno
    }

    /// The message, for C.
    pub fn as_c_str(self) -> &'static CStr {
        self.message
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message.to_string_lossy())
    }
}

impl std::error::Error for Error {}
