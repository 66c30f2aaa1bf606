//! A `configure` script.

use super::{Common, Make, MakeTarget};
use crate::recipe::path::path_placeholder;
use crate::text::strings;
use std::path::Path;

/// A `configure` script followed by make.
///
/// The script is given `--prefix`, the kind of library (`--enable-static --disable-shared`, or the
/// opposite) and, in a cross build, `--host` and `--build`. A script that is not Autoconf's, and
/// that rejects one of the last four by name, is run again without it. For a script that only
/// prints its usage, there is [`without_args`](Self::without_args).
///
/// Where the Makefile ignores `DESTDIR`, `make install` is run again with the project's own
/// variable for that, or with `prefix`.
///
/// ```
/// let build = sysforge::Autotools::new().autoreconf().arg("--disable-docs");
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[must_use]
pub struct Autotools {
    pub(crate) common: Common,
    pub(crate) args: Vec<String>,
    pub(crate) in_source: bool,
    pub(crate) autoreconf: bool,
    pub(crate) make: Make,
    /// Targets that need nothing from `configure`.
    pub(crate) beside_configure: Vec<MakeTarget>,
    pub(crate) omitted: Vec<String>,
}

super::build_system!(Autotools);

impl Autotools {
    /// An argument for `configure`.
    pub fn arg(self, argument: impl Into<String>) -> Self {
        self.args([argument])
    }

    /// Several arguments for `configure`.
    pub fn args(mut self, arguments: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.args.extend(strings(arguments));
        self
    }

    /// Leaves out those of sysforge's own arguments that have these names, such as `--host`. A name
    /// is the part before any `=`.
    pub fn without_args(mut self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.omitted.extend(strings(names));
        self
    }

    /// Configures in the source directory, for projects that cannot build elsewhere.
    pub fn in_source(mut self) -> Self {
        self.in_source = true;
        self
    }

    /// Generates `configure` first.
    pub fn autoreconf(mut self) -> Self {
        self.autoreconf = true;
        self
    }

    /// As [`Make::var`].
    pub fn var(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.make = self.make.var(name, value);
        self
    }

    /// As [`Make::build_target`].
    pub fn build_target(self, target: impl Into<String>) -> Self {
        self.build_target_in(".", target)
    }

    /// As [`Make::build_target_in`].
    pub fn build_target_in(mut self, dir: impl Into<String>, target: impl Into<String>) -> Self {
        self.make = self.make.build_target_in(dir, target);
        self
    }

    /// Makes `target` in the project's directory `dir` while `configure` runs, which uses only one
    /// core. It must need nothing from `configure`, like a bundled library with a Makefile of its
    /// own.
    pub fn build_target_beside_configure(
        mut self,
        dir: impl Into<String>,
        target: impl Into<String>,
    ) -> Self {
        self.beside_configure.push(MakeTarget {
            dir: dir.into(),
            name: target.into(),
        });
        self
    }

    /// An argument that ends in a [path](super::Build#paths): `arg_path("--with-cuda=", dir)`.
    pub fn arg_path(self, start: impl Into<String>, path: impl AsRef<Path>) -> Self {
        self.arg(start.into() + &path_placeholder(path.as_ref()))
    }

    /// Calls [`var`](Self::var) for each of `vars`.
    pub fn vars(
        mut self,
        vars: impl IntoIterator<Item = (impl Into<String>, impl Into<String>)>,
    ) -> Self {
        self.make = self.make.vars(vars);
        self
    }

    /// As [`Make::var_path`].
    pub fn var_path(mut self, name: impl Into<String>, path: impl AsRef<Path>) -> Self {
        self.make = self.make.var_path(name, path);
        self
    }

    /// Calls [`build_target`](Self::build_target) for each of `targets`.
    pub fn build_targets(mut self, targets: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.make = self.make.build_targets(targets);
        self
    }
}
