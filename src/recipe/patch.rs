//! Patches.

use super::Archive;
use std::path::{Path, PathBuf};

/// A unified or git diff, applied with exact context. A path converts into one.
///
/// ```
/// use sysforge::{Library, Patch};
///
/// # let sha256 = "";
/// let recipe = Library::new("foo", "1.0")
///     .patch("patches/musl.patch")
///     .patch(Patch::download("https://example.org/fix.diff", sha256).strip(0));
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub struct Patch {
    pub(crate) file: PatchFile,
    pub(crate) strip: usize,
    pub(crate) is_for_any_source: bool,
    /// Whether it is skipped if it does not apply.
    pub(crate) may_not_fit: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum PatchFile {
    Local(PathBuf),
    Download(Archive),
}

impl Patch {
    /// A patch in the crate.
    pub fn new(path: impl Into<PathBuf>) -> Self {
        Self::from_file(PatchFile::Local(path.into()))
    }

    /// A patch that is fetched from the same origins as the source.
    pub fn download(url: impl Into<String>, sha256: impl Into<String>) -> Self {
        Self::from_file(PatchFile::Download(Archive::new(url, sha256)))
    }

    /// How many leading directories to drop from each name, like `patch -p`. The default is 1.
    pub fn strip(mut self, count: usize) -> Self {
        self.strip = count;
        self
    }

    /// Also tries the patch on a source that the user names in `SYSFORGE_NAME_SOURCE`, after the
    /// user's own patches, and skips it there if it does not apply. It suits a patch that a right
    /// build can do without.
    pub fn for_any_source(mut self) -> Self {
        self.is_for_any_source = true;
        self
    }

    pub(crate) fn from_file(file: PatchFile) -> Self {
        Self {
            file,
            strip: 1,
            is_for_any_source: false,
            may_not_fit: false,
        }
    }

    /// The patch, for messages.
    pub(crate) fn label(&self) -> String {
        match &self.file {
            PatchFile::Local(path) => path.display().to_string(),
            PatchFile::Download(archive) => crate::text::redact(&archive.url),
        }
    }
}

macro_rules! patch_from_path {
    ($($path:ty),*) => {$(
        impl From<$path> for Patch {
            fn from(path: $path) -> Self {
                Self::new(path)
            }
        }
    )*};
}

patch_from_path!(&str, String, &Path, PathBuf);
