//! A Meson project.

use super::Common;
use crate::recipe::path_placeholder;
use crate::text::strings;
use std::path::Path;

/// A Meson project. Wraps are never downloaded: use [`depends_on`](crate::Library::depends_on).
///
/// ```
/// let build = sysforge::Meson::new().define("tests", "false");
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[must_use]
pub struct Meson {
    common: Common,
    defines: Vec<(String, String)>,
    targets: Vec<String>,
}

super::build_system!(Meson);

impl Meson {
    /// Passes `-Dname=value`, in place of any value that sysforge would give.
    pub fn define(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.defines.push((name.into(), value.into()));
        self
    }

    /// Builds only the named Ninja targets, and installs only if one is `install`.
    pub fn build_target(mut self, target: impl Into<String>) -> Self {
        self.targets.push(target.into());
        self
    }

    /// Calls [`define`](Self::define) for each of `defines`.
    pub fn defines(
        mut self,
        defines: impl IntoIterator<Item = (impl Into<String>, impl Into<String>)>,
    ) -> Self {
        for (name, value) in defines {
            self = self.define(name, value);
        }
        self
    }

    /// Like [`define`](Self::define), with a [path](super::Build#paths) as the value.
    pub fn define_path(self, name: impl Into<String>, path: impl AsRef<Path>) -> Self {
        self.define(name, path_placeholder(path.as_ref()))
    }

    /// Calls [`build_target`](Self::build_target) for each of `targets`.
    pub fn build_targets(mut self, targets: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.targets.extend(strings(targets));
        self
    }
}

#[cfg(all(test, feature = "source"))]
pub(super) use plan::machine_file;

#[cfg(feature = "source")]
mod plan {
    use super::Meson;
    use crate::build::{
        Parallel, Placeholder, Procedure, Request, Step, Targets, Tools, Value, merged,
    };
    use crate::error::Result;
    use crate::fields::Fields;
    use crate::host::command::which;
    use crate::host::paths::LIST_SEPARATOR;
    use crate::host::{env, fs};
    use crate::platform::Target;
    use crate::recipe::Need;
    use crate::systems::System;

    impl System for Meson {
        fn plan(&self, request: &Request<'_>) -> Result<Procedure> {
            let target = &request.platform.target;
            let mut defaults = vec![
                ("prefix", request.prefix.as_str()),
                ("libdir", "lib"),
                ("buildtype", "plain"),
                (
                    "default_library",
                    if request.is_static {
                        "static"
                    } else {
                        "shared"
                    },
                ),
                ("wrap_mode", "nodownload"),
                ("pkg_config_path", "{pkg-config-path}"),
            ];
            if target.is_msvc() {
                defaults.push((
                    "b_vscrt",
                    if target.has_static_runtime() {
                        "mt"
                    } else {
                        "md"
                    },
                ));
            }
            let mut machine = Fields::default();
            machine.add(
                "meson machine",
                if target.is_cross() {
                    target.processor()
                } else {
                    "native"
                },
            );
            let kind = if target.is_cross() {
                "--cross-file"
            } else {
                "--native-file"
            };
            let targets = Targets::of(&self.targets);
            let mut steps = vec![
                Step::action(machine, |run| {
                    let tools = run.tools()?;
                    let compilers = [&tools.c, &tools.cxx].map(|compiler| compiler.launched());
                    let text = machine_file(tools, &compilers, &run.platform.target)?;
                    fs::write(&run.workspace.root().join("machine.ini"), text)
                }),
                Step::run(
                    "{build}",
                    [
                        "meson",
                        "setup",
                        kind,
                        "{work}/machine.ini",
                        ".",
                        "{project}",
                    ],
                )
                .args(
                    merged(&defaults, &self.defines)
                        .iter()
                        .map(|(name, value)| format!("-D{name}={value}")),
                )
                .args(&request.extra_args),
                Step::run("{build}", ["ninja"])
                    .args(targets.built)
                    .parallel(Parallel::Ninja),
            ];
            if targets.installs {
                steps.push(
                    Step::run("{build}", ["meson", "install", "--no-rebuild"]).with_destdir(),
                );
            }
            let needs = vec![
                Need::tool("meson").at_least("0.56"),
                Need::tool("ninja").package("ninja-build", "ninja-build"),
            ];
            Ok(Procedure {
                steps,
                needs,
                builds_in_source: false,
                uses_shell: false,
                splits_compiler: true,
            })
        }

        fn project_files(&self) -> &'static [&'static str] {
            &["meson.build"]
        }

        fn placeholders(&self) -> &'static [Placeholder] {
            &[Placeholder {
                name: "pkg-config-path",
                value: |run| {
                    Ok(Value::Text(
                        run.pkg_config_path()?.replace(LIST_SEPARATOR, ","),
                    ))
                },
            }]
        }
    }

    /// The toolchain and the target in Meson's terms. `compilers` are the words that run C's and C++'s.
    pub(in crate::systems) fn machine_file(
        tools: &Tools,
        compilers: &[Vec<String>; 2],
        target: &Target,
    ) -> Result<String> {
        let array = |words: &[String]| {
            let quoted: Vec<String> = words
                .iter()
                .map(|word| format!("'{}'", word.replace('\\', "\\\\").replace('\'', "\\'")))
                .collect();
            format!("[{}]", quoted.join(", "))
        };
        let pkg_config =
            array(&[env::tool_var("PKG_CONFIG")?
                .map_or("pkg-config".into(), |value| value.as_str().into())]);
        let mut lines = vec![
            "[binaries]".to_owned(),
            format!("c = {}", array(&compilers[0])),
            format!("cpp = {}", array(&compilers[1])),
            format!("ar = {}", array(&tools.ar)),
            // Meson 1.3 renamed the entry.
            format!("pkgconfig = {pkg_config}"),
            format!("pkg-config = {pkg_config}"),
        ];
        let windres = tools.binutil("windres");
        if target.is_windows() && !target.is_msvc() && which(&windres).is_some() {
            lines.push(format!("windres = {}", array(&[windres])));
        }
        lines.extend([
            "[built-in options]".to_owned(),
            format!("c_args = {}", array(&tools.c.flags)),
            format!("cpp_args = {}", array(&tools.cxx.flags)),
            format!("c_link_args = {}", array(&tools.ldflags)),
            format!("cpp_link_args = {}", array(&tools.ldflags)),
        ]);
        if target.is_cross() {
            lines.extend([
                "[host_machine]".to_owned(),
                format!(
                    "system = '{}'",
                    if target.is_apple() {
                        "darwin"
                    } else {
                        target.os()
                    }
                ),
                format!("cpu_family = '{}'", target.arch().replace("powerpc", "ppc")),
                format!("cpu = '{}'", target.processor()),
                format!(
                    "endian = '{}'",
                    if target.is_big_endian() {
                        "big"
                    } else {
                        "little"
                    }
                ),
            ]);
        }
        Ok(lines.join("\n") + "\n")
    }
}
