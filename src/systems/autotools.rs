//! A `configure` script.

use super::{Common, Make};
use crate::recipe::path_placeholder;
use crate::text::strings;
use std::path::Path;

/// A `configure` script followed by make.
///
/// The script is told the prefix, the kind of library and, in a cross build, the host. One that is not Autoconf's
/// and rejects such a flag is run again without it.
///
/// ```
/// let build = sysforge::Autotools::new().autoreconf().arg("--disable-docs");
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[must_use]
pub struct Autotools {
    common: Common,
    args: Vec<String>,
    in_source: bool,
    autoreconf: bool,
    make: Make,
    /// Folders and targets that need nothing from `configure`.
    beside_configure: Vec<(String, String)>,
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

    /// Configures in the source folder, for projects that cannot build elsewhere.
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

    /// Makes `target` in the project's folder `dir` while `configure` runs, which uses only one core.
    /// It must need nothing from `configure`, like a bundled library with a Makefile of its own.
    pub fn build_target_beside_configure(
        mut self,
        dir: impl Into<String>,
        target: impl Into<String>,
    ) -> Self {
        self.beside_configure.push((dir.into(), target.into()));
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

#[cfg(feature = "source")]
mod plan {
    use super::Autotools;
    use crate::build::{Procedure, Request, Run, Step, adviser, programs};
    use crate::error::Result;
    use crate::host::{binary, fs};
    use crate::recipe::Need;
    use crate::systems::{System, make, makefile};
    use std::path::Path;

    impl System for Autotools {
        fn plan(&self, request: &Request<'_>) -> Result<Procedure> {
            let (host, target) = (&request.platform.host, &request.platform.target);
            let (mut steps, mut needs) = (Vec::new(), vec![programs::need("make")?]);
            if host.is_windows() {
                needs.push(Need::tool("sh").because("configure is a shell script"));
            }
            if self.autoreconf {
                steps.push(Step::run(
                    "{project}",
                    ["autoreconf", "--force", "--install"],
                ));
            }
            // On Windows these are scripts, which only the shell can find.
            if self.autoreconf && !host.is_windows() {
                // Homebrew renames GNU's, as macOS has another libtool.
                let libtoolize = if host.is_macos() {
                    "glibtoolize"
                } else {
                    "libtoolize"
                };
                needs.push(Need::tool("autoreconf").package("autoconf", "autoconf"));
                needs.extend([
                    Need::tool("automake"),
                    Need::tool(libtoolize).package("libtool", "libtool"),
                ]);
            }
            let (dir, script) = if self.in_source {
                ("{project}", "./configure")
            } else {
                ("{build}", "{project}/configure")
            };
            // make puts DESTDIR in front of the prefix, so a drive cannot be part of it.
            let mut configure = Step::run(
                dir,
                [
                    script,
                    &format!("--prefix={}", request.prefix.trim_start_matches("C:")),
                ],
            );
            configure = configure.args(if request.is_static {
                ["--enable-static", "--disable-shared"]
            } else {
                ["--enable-shared", "--disable-static"]
            });
            if target.is_cross() {
                // With --host alone, configure decides by trying to run a program, which an emulator lets it do.
                configure = configure.args([
                    "--host={triplet}".to_owned(),
                    format!("--build={}", host.gnu_triplet()),
                ]);
            }
            let given: Vec<String> = self
                .args
                .iter()
                .chain(&request.extra_args)
                .cloned()
                .collect();
            configure = configure.args(&given).for_platform(for_platform);
            configure = configure
                .amended(move |run, output, command| drop_rejected(run, output, command, &given));
            let mut vars = self.make.vars.clone();
            vars.push(("DESTDIR".into(), "{destdir}".into()));
            if self.beside_configure.is_empty() {
                steps.push(configure);
            } else {
                let others = make::steps("{project}", &self.beside_configure, &vars, &[]);
                steps.push(Step::SideBySide {
                    serial: Box::new(configure),
                    others,
                });
            }
            let targets = make::steps(dir, &self.make.targets, &vars, &[]);
            steps.extend(
                targets
                    .into_iter()
                    .map(|step| step.amended(makefile::stage_otherwise)),
            );
            Ok(Procedure {
                steps,
                needs,
                builds_in_source: self.in_source,
                uses_shell: true,
                splits_compiler: true,
            })
        }

        fn project_files(&self) -> &'static [&'static str] {
            &["configure", "configure.ac", "configure.in"]
        }

        fn install_advice(&self, project: &Path, outside: &Path) -> Option<String> {
            makefile::install_advice(project, outside)
        }

        fn static_advice(&self, project: &Path) -> Option<String> {
            let script = fs::read_text(&project.join("configure"))
                .ok()
                .filter(|_| !is_autoconfs(project))?;
            let mut words = script.split(|c: char| !c.is_ascii_alphanumeric() && c != '-');
            let flag = words.find(|word| {
                word.starts_with("--") && word.ends_with("-static") && !word.contains("able-")
            })?;
            Some(format!(
                "The project has its own switch: add `.arg({flag:?})` to `Autotools`."
            ))
        }
    }

    fn is_autoconfs(project: &Path) -> bool {
        binary::holds(&project.join("configure"), b"Generated by GNU Autoconf").unwrap_or(false)
    }

    /// Takes those of our own flags out of `command` that a failed script's `output` blames. `given` are the recipe's.
    fn drop_rejected(run: &Run<'_>, output: &str, command: &mut Vec<String>, given: &[String]) {
        const REFUSALS: &[&str] = &[
            "unknown",
            "unrecogni",
            "unsupported",
            "invalid",
            "illegal",
            "bad ",
            "usage",
        ];
        let output = output.to_lowercase();
        let refusal = output
            .lines()
            .find(|line| REFUSALS.iter().any(|sign| line.contains(sign)));
        let Some(refusal) = refusal.filter(|_| !is_autoconfs(&run.project)) else {
            return;
        };
        let is_ours = |word: &String| {
            word.starts_with("--") && !word.starts_with("--prefix=") && !given.contains(word)
        };
        let is_named = |word: &String| {
            is_ours(word) && refusal.contains(word.split('=').next().unwrap_or(word))
        };
        let names_one = command.iter().any(is_named);
        command.retain(|word| {
            if names_one {
                !is_named(word)
            } else {
                !is_ours(word)
            }
        });
    }

    /// Adds what the `autotools` crate advises.
    fn for_platform(run: &Run<'_>, command: &mut Vec<String>) -> Result<()> {
        for argument in adviser::autotools(run.tools()?)? {
            let Some(host) = argument.strip_prefix("--host=") else {
                command.insert(1, argument);
                continue;
            };
            // The crate takes the host from the compiler's file name, folder and all, and gives one in a
            // native build too. Where that name is no triplet, the compiler's own answer stays.
            let (named, own) = (
                host.rsplit(['/', '\\']).next().unwrap_or(host),
                run.tools()?.c.triplet(&run.platform.target)?,
            );
            let is_triplet =
                named.contains('-') && named.split('-').next() == own.split('-').next();
            let ours = command
                .iter_mut()
                .find(|word| **word == format!("--host={own}"));
            if let Some(word) = ours.filter(|_| is_triplet) {
                *word = format!("--host={named}");
            }
        }
        Ok(())
    }
}
