//! A plain Makefile.

use super::Common;
use crate::recipe::path::path_placeholder;
use std::path::Path;

/// A plain Makefile, run in the source directory.
///
/// make gets `CC`, `CXX`, `AR`, `RANLIB`, `PREFIX` and `prefix` as arguments, and `CFLAGS`,
/// `CXXFLAGS` and `LDFLAGS` in its environment. `CC` and `CXX` include the flags, since many
/// Makefiles overwrite `CFLAGS`. Where the Makefile's own `AR` holds the operation, as `ar rcu`
/// does, ours gets it too.
///
/// ```
/// let build = sysforge::Make::new()
///     .build_target("libfoo.a")
///     .collect("libfoo.a", "lib")
///     .collect("*.h", "include");
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[must_use]
pub struct Make {
    pub(crate) common: Common,
    pub(crate) vars: Vec<(String, String)>,
    pub(crate) targets: Vec<MakeTarget>,
}

/// What `make -C DIR NAME` makes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct MakeTarget {
    pub(crate) dir: String,
    pub(crate) name: String,
}

super::build_system!(Make);

impl Make {
    /// Passes `NAME=VALUE` to make, which expands any `$` in it.
    pub fn var(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.vars.push((name.into(), value.into()));
        self
    }

    /// Makes only the named targets, one after another, in place of the default and `install`.
    pub fn build_target(self, target: impl Into<String>) -> Self {
        self.build_target_in(".", target)
    }

    /// Like [`build_target`](Self::build_target), with `make -C dir`.
    pub fn build_target_in(mut self, dir: impl Into<String>, target: impl Into<String>) -> Self {
        self.targets.push(MakeTarget {
            dir: dir.into(),
            name: target.into(),
        });
        self
    }

    /// Calls [`var`](Self::var) for each of `vars`.
    pub fn vars(
        mut self,
        vars: impl IntoIterator<Item = (impl Into<String>, impl Into<String>)>,
    ) -> Self {
        for (name, value) in vars {
            self = self.var(name, value);
        }
        self
    }

    /// Like [`var`](Self::var), with a [path](super::Build#paths) as the value, in which make
    /// expands nothing.
    pub fn var_path(self, name: impl Into<String>, path: impl AsRef<Path>) -> Self {
        self.var(name, path_placeholder(path.as_ref()).replace('$', "$$"))
    }

    /// Calls [`build_target`](Self::build_target) for each of `targets`.
    pub fn build_targets(mut self, targets: impl IntoIterator<Item = impl Into<String>>) -> Self {
        for target in targets {
            self = self.build_target(target);
        }
        self
    }
}
