//! Where source code comes from.

use crate::text::percent_decode;
use std::path::PathBuf;

/// Any source. [`Archive`], [`Git`] and [`Directory`] convert into one.
///
/// ```
/// use sysforge::{Directory, Git, Source};
///
/// # let commit = "";
/// let source: Source = if cfg!(feature = "nightly") {
///     Git::new("https://example.org/foo.git", commit).into()
/// } else {
///     Directory::new("vendor/foo").into()
/// };
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Source(pub(crate) Location);

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Location {
    Archive(Archive),
    Git(Git),
    Directory(Directory),
}

/// A file that is pinned by its SHA-256, and normally unpacked.
///
/// The format is read from the content. tar and gzip come with the `archive` feature; `xz`,
/// `bzip2`, `zstd` and `zip` are features of their own. A single top directory is dropped.
///
/// ```
/// use sysforge::Archive;
///
/// let source = Archive::new(
///     "https://github.com/Cyan4973/xxHash/archive/refs/tags/v0.8.1.tar.gz",
///     "3bb6b7d6f30c591dd65aaaff1c8b7a5b94d81687998ca9400082c739a690436c",
/// )
/// .debian("xxhash", "bookworm");
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub struct Archive {
    pub(crate) url: String,
    pub(crate) sha256: String,
    pub(crate) mirrors: Vec<String>,
    /// The Debian source package and its suite.
    pub(crate) debian: Option<(String, String)>,
    pub(crate) unpack: bool,
    pub(crate) keep_top_dir: bool,
    /// The user named the URL, so it is used whatever the origins are.
    pub(crate) from_user: bool,
}

impl Archive {
    /// `url` may also be a path in the crate. With an empty `sha256`, the build fails and prints
    /// the file's.
    pub fn new(url: impl Into<String>, sha256: impl Into<String>) -> Self {
        Self {
            url: url.into().trim().to_owned(),
            sha256: sha256.into(),
            mirrors: Vec::new(),
            debian: None,
            unpack: true,
            keep_top_dir: false,
            from_user: false,
        }
    }

    /// Another URL of the same file. It belongs to the `upstream` origin.
    pub fn mirror(mut self, url: impl Into<String>) -> Self {
        self.mirrors.push(url.into());
        self
    }

    /// The Debian source package that holds the same bytes, for the `apt` origin.
    pub fn debian(mut self, package: impl Into<String>, suite: impl Into<String>) -> Self {
        self.debian = Some((package.into(), suite.into()));
        self
    }

    /// Keeps the file as it is, under the name that it has in the URL.
    pub fn no_unpack(mut self) -> Self {
        self.unpack = false;
        self
    }

    /// Keeps a single top directory, for an archive that holds only `include`, say.
    pub fn keep_top_dir(mut self) -> Self {
        self.keep_top_dir = true;
        self
    }

    /// The name under which origins hold the file.
    pub(crate) fn file_name(&self) -> String {
        let without_query = self.url.split(['?', '#']).next().unwrap_or("");
        let path = without_query.trim_end_matches('/');
        let last = percent_decode(path.rsplit(std::path::is_separator).next().unwrap_or(""));
        let is_host = path
            .split_once("://")
            .is_some_and(|(_, rest)| !rest.contains('/'));
        if is_host || last.contains(std::path::is_separator) || last.trim_matches('.').is_empty() {
            "download".to_owned()
        } else {
            last
        }
    }
}

/// One commit of a git repository, with its submodules.
///
/// ```
/// use sysforge::Git;
///
/// let commit = "0e2998b11f99e8302c72f1ac2ce9f2b8c1816587";
/// let source = Git::new("https://example.org/foo.git", commit).tag("v1.0");
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub struct Git {
    pub(crate) url: String,
    pub(crate) commit: String,
    pub(crate) tag: Option<String>,
    pub(crate) submodules: bool,
    /// The user named the URL, so it is used whatever the origins are.
    pub(crate) from_user: bool,
}

impl Git {
    /// `commit` is the whole hash: a branch, tag or short hash could come to mean other code.
    pub fn new(url: impl Into<String>, commit: impl Into<String>) -> Self {
        Self {
            url: url.into().trim().to_owned(),
            commit: commit.into(),
            tag: None,
            submodules: true,
            from_user: false,
        }
    }

    /// A tag that names the commit. Every server can send a tag without its history.
    pub fn tag(mut self, tag: impl Into<String>) -> Self {
        self.tag = Some(tag.into());
        self
    }

    /// Leaves submodules empty.
    pub fn no_submodules(mut self) -> Self {
        self.submodules = false;
        self
    }
}

/// A source tree on disk, usually shipped in the crate. It is copied, and never written to.
///
/// ```
/// use sysforge::Directory;
///
/// let source = Directory::submodule("jemalloc").overlay("generated/configure", "configure");
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub struct Directory {
    pub(crate) path: PathBuf,
    pub(crate) is_submodule: bool,
    pub(crate) overlays: Vec<(PathBuf, PathBuf)>,
}

impl Directory {
    /// The tree at `path`. Its content, without `.git` and target directories, is part of the key.
    pub fn new(path: impl Into<PathBuf>) -> Self {
        Self {
            path: path.into(),
            is_submodule: false,
            overlays: Vec::new(),
        }
    }

    /// A git submodule of the crate's repository. It is initialised if it is empty.
    pub fn submodule(path: impl Into<PathBuf>) -> Self {
        Self {
            is_submodule: true,
            ..Self::new(path)
        }
    }

    /// Lays the crate's file or directory `from` over `to` in the copy, before patches are applied.
    pub fn overlay(mut self, from: impl Into<PathBuf>, to: impl Into<PathBuf>) -> Self {
        self.overlays.push((from.into(), to.into()));
        self
    }
}

macro_rules! source_from {
    ($($kind:ident),*) => {$(
        impl From<$kind> for Source {
            fn from(source: $kind) -> Self {
                Self(Location::$kind(source))
            }
        }
    )*};
}

source_from!(Archive, Git, Directory);
