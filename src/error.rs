//! The one error type.

use crate::text::redact;
use std::path::Path;
use std::{fmt, io};

/// The result of everything in sysforge that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What went wrong and how to fix it, as text for the person who ran Cargo.
///
/// `Debug` prints like `Display`, so `?` out of `main` reads well.
///
/// ```
/// use sysforge::{Error, ErrorKind};
///
/// let error = Error::new(ErrorKind::Config, "FOO_BACKEND must be `a` or `b`");
/// assert_eq!(format!("{error:?}"), error.to_string());
/// ```
#[derive(Clone)]
pub struct Error {
    kind: ErrorKind,
    message: String,
}

/// The broad cause of an [`Error`].
///
/// ```no_run
/// use sysforge::{ErrorKind, Library};
///
/// match Library::new("numa", "2.0").pkg_config("numa").link() {
///     Err(error) if error.kind() == ErrorKind::NotFound => sysforge::warn("going without NUMA"),
///     other => drop(other?),
/// }
/// # Ok::<(), sysforge::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// A variable or the recipe holds a value that cannot be used.
    Config,
    /// No usable installation exists, and none can be built.
    NotFound,
    /// The target, the linkage or the enabled features rule the request out.
    Unsupported,
    /// A tool or header that the build needs is missing or too old.
    MissingTool,
    /// A source could not be obtained, verified or unpacked.
    Fetch,
    /// A patch does not apply.
    Patch,
    /// A build step failed, or did not produce the library.
    Build,
    /// The bindings do not match the header, or could not be generated.
    Bindings,
    /// A file operation failed.
    Io,
}

impl Error {
    /// An error of a recipe's own. Passwords in URLs are removed from the message.
    pub fn new(kind: ErrorKind, message: impl AsRef<str>) -> Self {
        Self::from_text(kind, message.as_ref())
    }

    fn from_text(kind: ErrorKind, message: &str) -> Self {
        Self {
            kind,
            message: redact(message),
        }
    }

    /// The broad cause.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// Puts `text` in front of the message.
    pub(crate) fn context(self, text: impl fmt::Display) -> Self {
        Self::new(self.kind, format!("{text}{}", self.message))
    }

    /// Puts `text` on a line after the message.
    pub(crate) fn followed_by(self, text: impl fmt::Display) -> Self {
        Self::new(self.kind, format!("{}\n{text}", self.message))
    }

    /// Whether it says that a library is not to be had here, as opposed to a broken build.
    pub(crate) fn means_absent(&self) -> bool {
        matches!(
            self.kind,
            ErrorKind::NotFound | ErrorKind::Unsupported | ErrorKind::MissingTool
        )
    }

    /// One error that has the messages of all `errors`, and the kind of the first.
    #[cfg(feature = "bundled")]
    pub(crate) fn combine(errors: Vec<Self>) -> Result<()> {
        let mut errors = errors.into_iter();
        let Some(mut all) = errors.next() else {
            return Ok(());
        };
        for error in errors {
            all = all.followed_by(error);
        }
        Err(all)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {}

/// Builds an [`Error`] from a kind and a format string.
macro_rules! error {
    ($kind:ident, $($format:tt)*) => {
        $crate::error::Error::new($crate::error::ErrorKind::$kind, format!($($format)*))
    };
}

/// Returns early with an [`Error`].
macro_rules! bail {
    ($($arguments:tt)*) => {
        return Err($crate::error::error!($($arguments)*))
    };
}

pub(crate) use {bail, error};

/// Names the operation and the path in an I/O error.
pub(crate) trait At<T> {
    fn at(self, operation: &str, path: &Path) -> Result<T>;
}

impl<T> At<T> for io::Result<T> {
    fn at(self, operation: &str, path: &Path) -> Result<T> {
        match self {
            Ok(value) => Ok(value),
            Err(cause) => Err(io_error(operation, path, &cause)),
        }
    }
}

pub(crate) fn io_error(operation: &str, path: &Path, cause: &io::Error) -> Error {
    let fix = match cause.kind() {
        io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => {
            "; free some space there and build again"
        }
        _ => "",
    };
    error!(Io, "cannot {operation} {}: {cause}{fix}", path.display())
}

/// The error for `what`, which only that Cargo feature can do.
pub(crate) fn feature_off(what: &str, feature: &str) -> Error {
    let message = format!(
        "{what} needs the `{feature}` feature of sysforge, or of the -sys crate that uses it"
    );
    Error::new(ErrorKind::Unsupported, message)
}
