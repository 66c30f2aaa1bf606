//! A plain Makefile.

use super::Common;
use crate::recipe::path_placeholder;
use std::path::Path;

/// A plain Makefile, run in the source folder.
///
/// make gets `CC`, `CXX`, `AR`, `RANLIB`, `PREFIX` and `prefix` as arguments, and `CFLAGS`,
/// `CXXFLAGS` and `LDFLAGS` in its environment. `CC` and `CXX` include the flags, since many
/// Makefiles overwrite `CFLAGS`. Where the Makefile's own `AR` holds the operation, as `ar rcu` does, ours gets it too.
///
/// ```
/// let build = sysforge::Make::new().build_target("libfoo.a").collect("libfoo.a", "lib").collect("*.h", "include");
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[must_use]
pub struct Make {
    common: Common,
    pub(super) vars: Vec<(String, String)>,
    /// Folders and targets.
    pub(super) targets: Vec<(String, String)>,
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
        self.targets.push((dir.into(), target.into()));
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

    /// Like [`var`](Self::var), with a [path](super::Build#paths) as the value, in which make expands nothing.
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

#[cfg(feature = "source")]
pub(super) use plan::steps;

#[cfg(feature = "source")]
mod plan {
    use super::Make;
    use crate::build::{Parallel, Procedure, Request, Step, merged, programs};
    use crate::error::Result;
    use crate::systems::{System, makefile};
    use std::path::Path;

    impl System for Make {
        fn plan(&self, request: &Request<'_>) -> Result<Procedure> {
            // Many hand-written Makefiles ignore DESTDIR, so the prefix is the real staging folder.
            let defaults = [
                ("CC", "{cc} {cflags}"),
                ("CXX", "{cxx} {cxxflags}"),
                ("AR", "{ar}"),
                ("RANLIB", "{ranlib}"),
                ("PREFIX", "{prefix}"),
                ("prefix", "{prefix}"),
            ];

            let vars = merged(&defaults, &self.vars);
            let steps = steps("{project}", &self.targets, &vars, &request.extra_args);
            let steps = steps
                .into_iter()
                .map(|step| step.for_platform(makefile::keep_ar_operation))
                .collect();
            Ok(Procedure {
                steps,
                needs: vec![programs::need("make")?],
                builds_in_source: true,
                uses_shell: true,
                splits_compiler: true,
            })
        }

        fn project_files(&self) -> &'static [&'static str] {
            makefile::NAMES
        }

        fn install_advice(&self, project: &Path, outside: &Path) -> Option<String> {
            makefile::install_advice(project, outside)
        }
    }

    /// One run of make for each target, or for the default and then `install`.
    pub(in crate::systems) fn steps(
        dir: &str,
        targets: &[(String, String)],
        vars: &[(String, String)],
        extra: &[String],
    ) -> Vec<Step> {
        let make = || {
            let vars = vars.iter().map(|(name, value)| format!("{name}={value}"));
            Step::run(dir, ["make"])
                .args(vars)
                .args(extra)
                .parallel(Parallel::Make)
        };
        if targets.is_empty() {
            // Install rules are seldom tested in parallel.
            return vec![make(), make().args(["install"]).parallel(Parallel::No)];
        }
        targets
            .iter()
            .map(|(dir, target)| make().args(["-C", dir, target]))
            .collect()
    }
}
