//! One library file to link.

use crate::host::packages::Package;

/// What projects append to an archive's name, so that it differs from the import library's on
/// Windows.
const STATIC_SUFFIXES: &[&str] = &["_a", "-static", "_static", "static"];

/// The name by which [`Lib::new`] finds the archive `name`.
#[cfg(feature = "bundled")]
pub fn without_static_suffix(name: &str) -> &str {
    for suffix in STATIC_SUFFIXES {
        match name.strip_suffix(suffix) {
            Some("") => break,
            Some(plain) => return plain,
            None => {}
        }
    }
    name
}

/// An entry in [`Library::libs`](crate::Library::libs) that needs more than a name.
///
/// ```
/// use sysforge::{Lib, Library};
///
/// let recipe = Library::new("foo", "1.0").libs([
///     Lib::new("foo"),
///     Lib::new("foo-plugin-*").if_static().whole_archive().optional(),
/// ]);
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub struct Lib {
    pub(crate) name: String,
    pub(crate) other_names: Vec<String>,
    pub(crate) verbatim: bool,
    pub(crate) whole_archive: bool,
    pub(crate) if_static: bool,
    pub(crate) optional: bool,
    pub(crate) provides: Option<String>,
    pub(crate) package: Option<Package>,
}

impl Lib {
    /// `libNAME.a` or `libNAME.so`, or the target's equals. A `*` stands for any text, and links
    /// every file that fits.
    ///
    /// In the recipe's own build, and where the link must be static, the archive may also be
    /// `libNAME_a.a`, `libNAME-static.a`, `libNAME_static.a` or `libNAMEstatic.a`.
    pub fn new(name: impl Into<String>) -> Self {
        Self {
            name: name.into(),
            other_names: Vec::new(),
            verbatim: false,
            whole_archive: false,
            if_static: false,
            optional: false,
            provides: None,
            package: None,
        }
    }

    /// A file by its whole name, such as `libfoo.so.3`.
    pub fn verbatim(file_name: impl Into<String>) -> Self {
        Self {
            verbatim: true,
            ..Self::new(file_name)
        }
    }

    /// Another name that it has in some installations, as Debian's `lua5.4` is the source's `lua`.
    pub fn also_named(mut self, name: impl Into<String>) -> Self {
        self.other_names.push(name.into());
        self
    }

    /// Links every member of the archive, for members that only register themselves.
    pub fn whole_archive(mut self) -> Self {
        self.whole_archive = true;
        self
    }

    /// Links it only in a static link, since the shared library loads it by itself.
    pub fn if_static(mut self) -> Self {
        self.if_static = true;
        self
    }

    /// Goes without it where it does not exist.
    pub fn optional(mut self) -> Self {
        self.optional = true;
        self
    }

    /// Links it only where the archives before it use symbols that fit `pattern`, such as `pfm_*`,
    /// and define none. This suits a library that some installations merge into another.
    ///
    /// Where it is needed, it may also come from the system, and an installation without it is
    /// unusable.
    pub fn provides(mut self, pattern: impl Into<String>) -> Self {
        self.provides = Some(pattern.into());
        self
    }

    /// The package that has it in Debian and in Fedora, named when it is missing.
    pub fn package(mut self, deb: &str, rpm: &str) -> Self {
        self.package = Some(Package::new(deb, rpm));
        self
    }

    pub(crate) fn names(&self) -> impl Iterator<Item = &String> {
        [&self.name].into_iter().chain(&self.other_names)
    }

    /// The same, also under the names that only its archive may have.
    pub(crate) fn with_static_names(mut self) -> Self {
        if self.verbatim {
            return self;
        }
        let mut suffixed = Vec::new();
        for name in self.names() {
            for suffix in STATIC_SUFFIXES {
                suffixed.push(format!("{name}{suffix}"));
            }
        }
        self.other_names.append(&mut suffixed);
        self
    }
}

impl From<&str> for Lib {
    fn from(name: &str) -> Self {
        Self::new(name)
    }
}

impl From<String> for Lib {
    fn from(name: String) -> Self {
        Self::new(name)
    }
}
