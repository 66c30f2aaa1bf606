//! What one run's commands are given: placeholder values, flags and variables.

use super::placeholders::{DEPENDENCY_PLACEHOLDER, PRESENCE_PLACEHOLDER};
use super::{Plan, Tools, Value, Workspace};
use crate::error::{Result, bail, error};
use crate::host::command::{Runner, response_file, which, which_among};
use crate::host::jobs::Slot;
use crate::host::{env, fs, inherit, locked, paths};
use crate::installed::Installed;
use crate::platform::Platform;
use crate::recipe::{PATH_PLACEHOLDER, Requirement, decode_path};
use crate::text::{is_plain_word, quoted};
use crate::watch::{Question, Watcher, tools};
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

/// What the workspace is called in debug info and in installed text.
pub(super) const NEUTRAL_WORKSPACE: &str = "/sysforge-build";

pub(crate) struct Run<'a> {
    pub(crate) platform: &'a Platform,
    pub(super) plan: &'a Plan<'a>,
    pub(crate) workspace: &'a Workspace,
    /// Every dependency, users before providers.
    pub(crate) dependencies: &'a [Installed],
    /// The plan's tools, with this run's paths added to their flags.
    pub(super) tools: Option<Tools>,
    pub(crate) project: PathBuf,
    /// `None` if nothing is run, or nothing can watch on this machine.
    pub(crate) watcher: Option<Arc<Watcher>>,
    /// What sysforge itself has looked up for the build.
    pub(super) own_questions: Mutex<BTreeSet<(Question, String)>>,
    /// Whether other libraries are being built at the same time.
    pub(crate) has_siblings: bool,
    /// For a command that knows no jobserver.
    pub(super) held_slots: Mutex<Option<Vec<Slot<'static>>>>,
}

impl Run<'_> {
    pub(crate) fn library_name(&self) -> &str {
        &self.plan.name
    }

    #[cfg(feature = "hip")]
    pub(crate) fn uses_placeholder(&self, placeholder: &str) -> bool {
        let mut steps = crate::fields::Fields::default();
        self.plan.describe_steps(&mut steps);
        let variables = self.plan.common.env.iter().map(|(_, value)| value.as_str());
        steps
            .iter()
            .map(|(_, value)| value)
            .chain(variables)
            .any(|value| value.contains(placeholder))
    }

    /// What runs the build's commands.
    pub(crate) fn runner(&self) -> Option<Arc<dyn Runner>> {
        Some(self.watcher.clone()?)
    }

    /// Makes the answer to a question about `path` count, unless that is in the workspace.
    pub(crate) fn depend_on(&self, question: Question, path: &Path) {
        let root = self.workspace.root();
        let is_inside =
            path.starts_with(root) && fs::below(path.strip_prefix(root).unwrap_or(path)).is_some();
        if !is_inside {
            let path = if path.starts_with(root) {
                paths::resolved(path)
            } else {
                path.to_owned()
            };
            locked(&self.own_questions).insert((question, paths::text(&path)));
        }
    }

    pub(crate) fn tools(&self) -> Result<&Tools> {
        self.tools.as_ref().ok_or_else(|| {
            error!(
                Config,
                "a toolchain placeholder is used, but nothing is compiled"
            )
        })
    }

    /// The plan's tools, with the library's own flags and those that name this run's folders.
    pub(super) fn completed_tools(&self) -> Result<Tools> {
        let mut tools = self.tools()?.clone();
        let mut path_flags = Vec::new();
        if !tools.c.is_like_msvc() {
            path_flags.push(format!(
                "-ffile-prefix-map={}={NEUTRAL_WORKSPACE}",
                paths::text(self.workspace.root())
            ));
        }
        path_flags.extend(self.dependencies.iter().flat_map(Installed::compile_flags));
        for (compiler, own) in [
            (&mut tools.c, &self.plan.flags.c),
            (&mut tools.cxx, &self.plan.flags.cxx),
        ] {
            let own: Vec<String> = self
                .expand_arguments(own)?
                .iter()
                .filter_map(|flag| compiler.adapt(flag))
                .collect();
            compiler.flags.extend(own);
            compiler.keep_machine_code();
            compiler.flags.extend_from_slice(&path_flags);
            // gcc would resolve each part of each system header's path, which is two thirds of a build's lookups. The option
            // stays with the program, because a project may give the flags to another compiler, which would refuse it.
            let is_plain_gcc = compiler.subcommand.is_empty() && tools::is_gcc(&compiler.program);
            if self.watcher.is_some() && self.plan.splits_compiler && is_plain_gcc {
                compiler
                    .subcommand
                    .push("-fno-canonical-system-headers".to_owned());
            }
        }
        let search = if tools.c.is_like_msvc() {
            "-libpath:"
        } else {
            "-L"
        };
        let lib_dirs = self
            .dependencies
            .iter()
            .flat_map(|dependency| &dependency.lib_dirs);
        let lib_dirs = lib_dirs.filter(|dir| !paths::is_default_lib_dir(dir));
        tools.ldflags.splice(
            0..0,
            lib_dirs.map(|dir| format!("{search}{}", paths::text(dir))),
        );
        tools
            .ldflags
            .extend(self.expand_arguments(&self.plan.flags.link)?);
        self.move_odd_flags_to_files(&mut tools)?;

        for program in [
            &mut tools.c.program,
            &mut tools.cxx.program,
            &mut tools.ar[0],
            &mut tools.ranlib[0],
        ] {
            *program = paths::text(Path::new(program));
        }
        let words = [tools.c.launched(), tools.cxx.invocation(), tools.ar.clone()].concat();
        if let Some(program) = words
            .iter()
            .find(|word| self.plan.uses_shell && !is_plain_word(word))
        {
            bail!(
                Config,
                "build systems cannot run `{program}`; link it from a path without spaces or shell characters"
            );
        }
        Ok(tools)
    }

    /// No quoting survives make, configure, CMake and libtool alike, so a flag that a shell would
    /// act on reaches the compiler in a file.
    fn move_odd_flags_to_files(&self, tools: &mut Tools) -> Result<()> {
        let is_for_microsoft = tools.c.is_like_msvc();
        // In Microsoft's files, a backslash is special only before a quote.
        let backslash = if is_for_microsoft { "\\" } else { "\\\\" };
        let all = tools
            .c
            .flags
            .iter_mut()
            .chain(&mut tools.cxx.flags)
            .chain(&mut tools.ldflags);
        for (number, flag) in all.filter(|flag| !is_plain_word(flag)).enumerate() {
            let file = self.workspace.root().join(format!("flag-{number}"));
            let text = format!("\"{}\"", flag.replace('\\', backslash).replace('"', "\\\""));
            *flag = response_file(&file, &text, is_for_microsoft)?;
        }
        Ok(())
    }

    pub(crate) fn build_dir(&self) -> PathBuf {
        if self.plan.builds_in_source {
            self.project.clone()
        } else {
            self.workspace.root().join("build")
        }
    }

    pub(crate) fn dependency_roots(&self) -> Vec<PathBuf> {
        self.dependencies
            .iter()
            .filter_map(|dependency| dependency.root.clone())
            .collect()
    }

    /// The programs that met the build's needs.
    pub(crate) fn checked_tools(&self) -> Vec<PathBuf> {
        let mut tools = Vec::new();
        for need in &self.plan.needs {
            if let Requirement::Tool(program) = &need.requirement {
                tools.extend(which_among(program, &need.dirs));
            }
        }
        tools
    }

    /// `dirs`, then the inherited list.
    fn search_path(
        &self,
        variable: &str,
        dirs: impl IntoIterator<Item = PathBuf>,
    ) -> Result<String> {
        let mut all: Vec<PathBuf> = dirs
            .into_iter()
            .filter(|dir| dir.is_dir() && !paths::is_default_dir(dir))
            .collect();
        // cc's PATH for Microsoft's compiler is the inherited one, with Visual Studio's folders added.
        let compilers = self
            .tools()?
            .c
            .env
            .iter()
            .find(|(name, _)| name == variable)
            .map(|(_, list)| list.clone());
        let is_kept = variable == "PATH" || variable.ends_with("LD_LIBRARY_PATH");
        let inherited = if is_kept {
            env::unwatched(variable)
        } else {
            inherit::keyed()?.remove(variable)
        };
        all.extend(compilers.or(inherited).map(PathBuf::from));
        Ok(paths::list(&all))
    }

    pub(crate) fn pkg_config_path(&self) -> Result<String> {
        let mut parents = Vec::new();
        for dependency in self.dependencies {
            parents.extend_from_slice(&dependency.lib_dirs);
            parents.extend(dependency.root.as_ref().map(|root| root.join("share")));
        }
        self.search_path(
            "PKG_CONFIG_PATH",
            parents.iter().map(|dir| dir.join("pkgconfig")),
        )
    }

    /// A path that runs `words`, for a build system that takes a tool without arguments.
    pub(crate) fn one_program(&self, name: &str, words: &[String]) -> Result<PathBuf> {
        if let [program] = words {
            return Ok(which(program).unwrap_or(program.into()));
        }
        let mut script = self.workspace.root().join("tools").join(name);
        if self.platform.host.is_windows() {
            script.set_extension("bat");
            fs::write(
                &script,
                format!("@{} %*\r\n", Value::Words(words.to_vec()).into_text()),
            )?;
        } else {
            let words: Vec<String> = words.iter().map(|word| quoted(word)).collect();
            fs::write(
                &script,
                format!("#!/bin/sh\nexec {} \"$@\"\n", words.join(" ")),
            )?;
        }
        fs::set_executable(&script, true)?;
        Ok(script)
    }

    fn lookup(&self, name: &str) -> Result<Value> {
        if let Some(placeholder) = self.plan.placeholders.find(name) {
            return (placeholder.value)(self);
        }
        if let Some(encoded) = name.strip_prefix(PATH_PLACEHOLDER) {
            return Ok(Value::path(Path::new(&decode_path(encoded)?)));
        }
        if let Some(wanted) = name.strip_prefix(PRESENCE_PLACEHOLDER) {
            let is_there = self
                .dependencies
                .iter()
                .any(|dependency| dependency.name == wanted);
            return Ok(Value::Text(u8::from(is_there).to_string()));
        }
        let wanted = name.trim_start_matches(DEPENDENCY_PLACEHOLDER);
        let Some(dependency) = self
            .dependencies
            .iter()
            .find(|dependency| dependency.name == wanted)
        else {
            bail!(
                Config,
                "{{{name}}} names no dependency of {}; add it with `depends_on`",
                self.plan.name
            );
        };
        Ok(Value::path(
            dependency.root.as_deref().unwrap_or(Path::new("/usr")),
        ))
    }

    pub(crate) fn expand(&self, text: &str) -> Result<String> {
        self.plan
            .placeholders
            .expand(text, &|name| self.lookup(name))
    }

    pub(crate) fn expand_arguments(&self, arguments: &[String]) -> Result<Vec<String>> {
        self.plan
            .placeholders
            .expand_arguments(arguments, &|name| self.lookup(name))
    }

    pub(crate) fn environment(&self) -> Result<Vec<(String, String)>> {
        let target = &self.platform.target;
        let mut variables = self.tools()?.c.env.clone();
        for name in ["cc", "cxx", "ar", "ranlib", "cflags", "cxxflags", "ldflags"] {
            variables.push((name.to_uppercase(), self.lookup(name)?.into_text()));
        }
        let mut set = |name: &str, value: String| {
            if !value.is_empty() {
                variables.push((name.to_owned(), value));
            }
        };
        set(
            "SOURCE_DATE_EPOCH",
            env::unwatched("SOURCE_DATE_EPOCH").unwrap_or("315532800".to_owned()),
        );
        // A project that runs `git describe` must not find the user's repository.
        set(
            "GIT_CEILING_DIRECTORIES",
            paths::text(self.workspace.root()),
        );
        set("CCACHE_BASEDIR", paths::text(self.workspace.root()));
        set(
            "CMAKE_PREFIX_PATH",
            self.search_path("CMAKE_PREFIX_PATH", self.dependency_roots())?,
        );
        set("PKG_CONFIG_PATH", self.pkg_config_path()?);
        if self.watcher.is_some() {
            // ccache's direct modes start no compiler on a hit, and do not know where a header was sought in vain.
            set("CCACHE_NODIRECT", "1".to_owned());
            set("CCACHE_NODEPEND", "1".to_owned());
            set("PYTHONDONTWRITEBYTECODE", "1".to_owned());
            // The leak checker needs ptrace for itself, and would fail every program that a sanitized build runs.
            set("LSAN_OPTIONS", "detect_leaks=0".to_owned());
        }
        if !target.is_cross() {
            let shared = self
                .dependencies
                .iter()
                .filter(|dependency| !dependency.is_static());
            let name = if target.is_apple() {
                "DYLD_LIBRARY_PATH"
            } else {
                "LD_LIBRARY_PATH"
            };
            set(
                name,
                self.search_path(
                    name,
                    shared.flat_map(|dependency| dependency.lib_dirs.clone()),
                )?,
            );
        } else if !inherit::keyed()?
            .keys()
            .any(|name| matches!(name.as_str(), "PKG_CONFIG" | "PKG_CONFIG_LIBDIR"))
        {
            let sysroot = inherit::keyed()?
                .remove("PKG_CONFIG_SYSROOT_DIR")
                .unwrap_or_default();
            let mut dirs = vec![format!(
                "{sysroot}/usr/lib/{}/pkgconfig",
                self.tools()?.c.multiarch(target)?
            )];
            if sysroot.len() > 1 {
                dirs.extend(
                    ["lib", "lib64", "share"].map(|dir| format!("{sysroot}/usr/{dir}/pkgconfig")),
                );
            }
            set("PKG_CONFIG_LIBDIR", dirs.join(paths::LIST_SEPARATOR));
        }
        variables.extend(self.network_variables());
        for (name, value) in self
            .plan
            .common
            .env
            .iter()
            .filter(|(name, _)| name != "PATH")
        {
            variables.push((name.clone(), self.expand(value)?));
        }
        variables.push(("PATH".to_owned(), self.program_path()?));
        Ok(variables)
    }

    /// The folders in which the build finds its programs.
    pub(super) fn program_path(&self) -> Result<String> {
        if let Some((_, own)) = self
            .plan
            .common
            .env
            .iter()
            .rfind(|(name, _)| name == "PATH")
        {
            return self.expand(own);
        }
        let mut dirs = Vec::new();
        if !self.platform.target.is_cross() {
            dirs.extend(self.dependency_roots().iter().map(|root| root.join("bin")));
        }
        // A tool that was found through `Need::also_in` must be found by the build too.
        let is_named = |dir: &&Path| {
            self.plan
                .needs
                .iter()
                .any(|need| need.dirs.iter().any(|named| named == dir))
        };
        for tool in self
            .checked_tools()
            .iter()
            .filter(|tool| which(&fs::file_name(tool)).as_ref() != Some(tool))
        {
            dirs.extend(tool.parent().filter(is_named).map(Path::to_owned));
        }
        self.search_path("PATH", dirs)
    }
}
