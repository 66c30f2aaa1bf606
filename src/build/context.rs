//! What one run's commands are given: placeholder values, variables and job counts.

use super::tools::Tools;
use super::{Plan, Workspace, cmake, placeholders};
use crate::error::{Result, bail, error};
use crate::host::command::{quoted, which};
use crate::host::jobs::{Jobs, Slot};
use crate::host::{cargo, env, fs, inherit, toolchain};
use crate::installed::Installed;
use crate::text::is_plain_word;
use std::path::{Path, PathBuf};

/// What the workspace is called in debug info and in installed text.
pub(super) const NEUTRAL_WORKSPACE: &str = "/sysforge-build";

pub(super) struct Run<'a> {
    pub(super) plan: &'a Plan,
    pub(super) workspace: &'a Workspace,
    /// Every dependency, users before providers.
    pub(super) dependencies: &'a [Installed],
    /// The plan's tools, with this run's paths added to their flags.
    pub(super) tools: Option<Tools>,
    pub(super) project: PathBuf,
    /// Whether other libraries are being built at the same time.
    pub(super) has_company: bool,
}

/// Adds the flags that name this run's folders.
pub(super) fn with_paths(mut tools: Tools, workspace: &Workspace, dependencies: &[Installed]) -> Result<Tools> {
    let mut flags = vec![format!("-ffile-prefix-map={}={NEUTRAL_WORKSPACE}", workspace.root().display())];
    flags.extend(dependencies.iter().flat_map(Installed::compile_flags));
    let lib_dirs = dependencies
        .iter()
        .flat_map(|dependency| &dependency.lib_dirs)
        .filter(|dir| !toolchain::is_default_lib_dir(dir));
    tools.ldflags.splice(0..0, lib_dirs.map(|dir| format!("-L{}", dir.display())));
    tools.c.flags.extend(flags.iter().cloned());
    tools.cxx.flags.extend(flags);
    // No quoting survives make, configure, CMake and libtool alike, so a flag that a shell would
    // act on reaches the compiler in a file.
    let all = tools.c.flags.iter_mut().chain(&mut tools.cxx.flags).chain(&mut tools.ldflags);
    for (number, flag) in all.filter(|flag| !is_plain_word(flag)).enumerate() {
        let file = workspace.root().join(format!("flag-{number}"));
        fs::write(&file, format!("\"{}\"", flag.replace('\\', "\\\\").replace('"', "\\\"")))?;
        *flag = format!("@{}", file.display());
    }
    let words = [tools.c.launched(), tools.cxx.invocation(), tools.ar.clone()].concat();
    if let Some(program) = words.iter().find(|word| !is_plain_word(word)) {
        bail!(Config, "build systems cannot run `{program}`; link it from a path without spaces or shell characters");
    }
    Ok(tools)
}

impl Run<'_> {
    pub(super) fn tools(&self) -> Result<&Tools> {
        self.tools.as_ref().ok_or_else(|| error!(Config, "a toolchain placeholder is used, but nothing is compiled"))
    }

    pub(super) fn with_library_flags(&self, mut tools: Tools) -> Result<Tools> {
        let expand = |flags: &[String]| placeholders::expand_arguments(flags, &|name| self.lookup(name));
        tools.c.flags.extend(expand(&self.plan.flags.c)?);
        tools.cxx.flags.extend(expand(&self.plan.flags.cxx)?);
        tools.ldflags.extend(expand(&self.plan.flags.link)?);
        tools.c.keep_machine_code();
        tools.cxx.keep_machine_code();
        Ok(tools)
    }

    pub(super) fn build_dir(&self) -> PathBuf {
        if self.plan.builds_in_source { self.project.clone() } else { self.workspace.root().join("build") }
    }

    fn roots(&self) -> Vec<PathBuf> {
        self.dependencies.iter().filter_map(|dependency| dependency.root.clone()).collect()
    }

    /// The dependencies' folders, then the inherited list.
    fn search_path(&self, variable: &str, dirs: impl IntoIterator<Item = PathBuf>) -> Result<String> {
        let own = dirs.into_iter().filter(|dir| dir.is_dir() && !toolchain::is_default_dir(dir));
        let inherited = inherit::keyed()?.remove(variable).or_else(|| env::unwatched(variable));
        Ok(own.map(|dir| dir.display().to_string()).chain(inherited).collect::<Vec<String>>().join(":"))
    }

    fn pkg_config_path(&self) -> Result<String> {
        let parents = self
            .dependencies
            .iter()
            .flat_map(|found| found.lib_dirs.iter().cloned().chain(found.root.iter().map(|root| root.join("share"))));
        self.search_path("PKG_CONFIG_PATH", parents.map(|dir| dir.join("pkgconfig")))
    }

    /// A path that runs `words`, for a build system that takes a tool without arguments.
    fn one_program(&self, name: &str, words: &[String]) -> Result<PathBuf> {
        if let [program] = words {
            return Ok(which(program).unwrap_or(program.into()));
        }
        let script = self.workspace.root().join("tools").join(name);
        let words: Vec<String> = words.iter().map(|word| quoted(word)).collect();
        fs::write(&script, format!("#!/bin/sh\nexec {} \"$@\"\n", words.join(" ")))?;
        fs::set_executable(&script, true)?;
        Ok(script)
    }

    pub(super) fn lookup(&self, name: &str) -> Result<Vec<String>> {
        let path = |path: &Path| path.display().to_string();
        Ok(vec![match name {
            "cc" => return Ok(self.tools()?.c.launched()),
            "cxx" => return Ok(self.tools()?.cxx.launched()),
            "cflags" => return Ok(self.tools()?.c.flags.clone()),
            "cxxflags" => return Ok(self.tools()?.cxx.flags.clone()),
            "ldflags" => return Ok(self.tools()?.ldflags.clone()),
            "source" => path(&self.workspace.source()),
            "project" => path(&self.project),
            "build" => path(&self.build_dir()),
            "work" => path(self.workspace.root()),
            "prefix" => path(&self.workspace.prefix()),
            "destdir" => path(&self.workspace.destdir()),
            "jobs" => self.job_limit()?.to_string(),
            "ar" => return Ok(self.tools()?.ar.clone()),
            "ranlib" => return Ok(self.tools()?.ranlib.clone()),
            "ar-path" => path(&self.one_program("ar", &self.tools()?.ar)?),
            "ranlib-path" => path(&self.one_program("ranlib", &self.tools()?.ranlib)?),
            // CMake takes a compiler's further words as a list.
            "cc-program" => self.tools()?.c.invocation().join(";"),
            "cxx-program" => self.tools()?.cxx.invocation().join(";"),
            "launcher" => self.tools()?.c.launcher.clone().unwrap_or_default(),
            "triplet" => self.tools()?.c.triplet()?,
            "generator" => if cmake::uses_ninja(self)? { cmake::NINJA } else { cmake::MAKEFILES }.to_owned(),
            "pkg-config-path" => self.pkg_config_path()?.replace(':', ","),
            "cmake-toolchain" => inherit::keyed()?.remove("CMAKE_TOOLCHAIN_FILE").unwrap_or_default(),
            "cmake-roots" => {
                let compiler = &self.tools()?.c;
                let sysroot = compiler.command()?.arg("-print-sysroot").read().unwrap_or_default();
                let sysroot = Some(sysroot.trim().to_owned()).filter(|dir| dir.len() > 1);
                let own = [sysroot.unwrap_or(format!("/usr/{}", compiler.triplet()?))];
                self.roots().iter().map(|root| path(root)).chain(own).collect::<Vec<String>>().join(";")
            }
            _ => {
                let wanted = name.trim_start_matches("prefix:");
                let Some(dependency) = self.dependencies.iter().find(|dependency| dependency.name == wanted) else {
                    bail!(Config, "{{{name}}} names no dependency of {}; add it with `depends_on`", self.plan.name);
                };
                path(dependency.root.as_deref().unwrap_or(Path::new("/usr")))
            }
        }])
    }

    pub(super) fn expand(&self, text: &str) -> Result<String> {
        placeholders::expand(text, &|name| self.lookup(name))
    }

    pub(super) fn environment(&self) -> Result<Vec<(String, String)>> {
        let conventional = ["cc", "cxx", "ar", "ranlib", "cflags", "cxxflags", "ldflags"];
        let value = |name: &str| Ok((name.to_uppercase(), self.lookup(name)?.join(" ")));
        let mut variables = conventional.into_iter().map(value).collect::<Result<Vec<(String, String)>>>()?;
        let mut set =
            |name: &str, value: String| variables.extend((!value.is_empty()).then(|| (name.to_owned(), value)));
        set("SOURCE_DATE_EPOCH", env::unwatched("SOURCE_DATE_EPOCH").unwrap_or("315532800".to_owned()));
        // A project that runs `git describe` must not find the user's repository.
        set("GIT_CEILING_DIRECTORIES", self.workspace.root().display().to_string());
        set("CCACHE_BASEDIR", self.workspace.root().display().to_string());
        set("CMAKE_PREFIX_PATH", self.search_path("CMAKE_PREFIX_PATH", self.roots())?);
        set("PKG_CONFIG_PATH", self.pkg_config_path()?);
        if !cargo::is_cross()? {
            set("PATH", self.search_path("PATH", self.roots().iter().map(|root| root.join("bin")))?);
            let shared = self.dependencies.iter().filter(|dependency| !dependency.is_static());
            set(
                "LD_LIBRARY_PATH",
                self.search_path("LD_LIBRARY_PATH", shared.flat_map(|dependency| dependency.lib_dirs.clone()))?,
            );
        } else if !inherit::keyed()?.keys().any(|name| matches!(name.as_str(), "PKG_CONFIG" | "PKG_CONFIG_LIBDIR")) {
            set("PKG_CONFIG_LIBDIR", format!("/usr/lib/{}/pkgconfig", self.tools()?.c.multiarch()?));
        }
        for (name, value) in &self.plan.common.env {
            variables.push((name.clone(), self.expand(value)?));
        }
        Ok(variables)
    }

    pub(super) fn job_limit(&self) -> Result<usize> {
        Ok(Jobs::get()?.limit().min(self.tools.as_ref().and_then(|tools| tools.jobs).unwrap_or(usize::MAX)))
    }

    /// How many jobs a tool that knows no jobserver may run, and the further slots held for them.
    pub(super) fn fixed_jobs(&self) -> Result<(usize, Vec<Slot<'static>>)> {
        let slots = Jobs::get()?.spare(self.job_limit()? - 1);
        Ok((if self.has_company { 1 + slots.len() } else { self.job_limit()? }, slots))
    }
}
