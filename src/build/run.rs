//! The state of one build while it runs: its directories, tools and watcher.

use super::workspace::Workspace;
use crate::error::{Result, bail};
use crate::host::command::Runner;
use crate::host::jobs::Slot;
use crate::host::{env, fs, inherit, locked, paths, program};
use crate::installed::Installed;
use crate::plan::{Plan, Tools};
use crate::platform::Target;
use crate::recipe::Requirement;
use crate::watch::{Question, Watcher};
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock};

/// What the workspace is called in debug info and in installed text, on every machine.
pub(super) const NEUTRAL_WORKSPACE: &str = "/sysforge-build";

/// How a build tool names the target, according to the crate for that tool.
#[derive(Clone, Default)]
pub(crate) struct PlatformNames {
    /// CMake's variables, such as `CMAKE_SYSTEM_NAME`, each with its value.
    pub(super) cmake: Vec<(String, String)>,
    /// The value for `configure --host`.
    pub(super) configure_host: Option<String>,
}

pub(super) struct Run<'a> {
    pub(super) plan: &'a Plan<'a>,
    pub(super) names: &'a PlatformNames,
    pub(super) workspace: &'a Workspace,
    /// Every dependency, users before providers.
    pub(super) dependencies: &'a [Installed],
    /// The plan's tools, with this run's paths added to their flags.
    pub(super) tools: Option<Tools>,
    /// The directory of the source in which the build system's files are.
    pub(super) project: PathBuf,
    /// `None` if nothing is run, or nothing can watch on this machine.
    pub(super) watcher: Option<Arc<Watcher>>,
    /// What sysforge itself has looked up for the build, which the watcher does not see.
    pub(super) own_questions: Mutex<BTreeSet<(Question, String)>>,
    /// Whether other libraries are being built at the same time.
    pub(super) has_siblings: bool,
    /// CMake's generator, once it has been chosen.
    pub(super) generator: OnceLock<Result<String>>,
    /// The job slots that were taken for the current step, if its command knows no jobserver.
    pub(super) held_slots: Mutex<Option<Vec<Slot<'static>>>>,
}

impl<'a> Run<'a> {
    pub(super) fn new(
        plan: &'a Plan<'a>,
        names: &'a PlatformNames,
        workspace: &'a Workspace,
        dependencies: &'a [Installed],
        has_siblings: bool,
    ) -> Result<Self> {
        let mut project = workspace.source();
        if let Some(subdir) = &plan.common.subdir {
            if project.join(subdir).is_dir() && fs::below(Path::new(subdir)).is_some() {
                project.push(subdir);
            } else if !plan.common.subdir_is_optional {
                bail!(
                    Build,
                    "the source has no directory `{subdir}`; is it the right project?"
                );
            }
        }
        Ok(Self {
            plan,
            names,
            workspace,
            dependencies,
            tools: plan.tools.clone(),
            project,
            watcher: None,
            own_questions: Mutex::default(),
            has_siblings,
            generator: OnceLock::new(),
            held_slots: Mutex::default(),
        })
    }

    pub(super) fn target(&self) -> &Target {
        &self.plan.platform.target
    }

    pub(super) fn tools(&self) -> Result<&Tools> {
        let Some(tools) = &self.tools else {
            bail!(
                Config,
                "a toolchain placeholder is used, but nothing is compiled"
            );
        };
        Ok(tools)
    }

    pub(super) fn build_dir(&self) -> PathBuf {
        if self.plan.procedure.builds_in_source {
            self.project.clone()
        } else {
            self.workspace.root().join("build")
        }
    }

    /// What runs the build's commands, if that is not the standard library.
    pub(super) fn runner(&self) -> Option<Arc<dyn Runner>> {
        Some(self.watcher.clone()?)
    }

    /// Makes the build depend on the answer to a question about `path`, if that is outside the
    /// workspace.
    pub(super) fn depend_on(&self, question: Question, path: &Path) {
        let outside = match path.strip_prefix(self.workspace.root()) {
            Ok(relative) if fs::below(relative).is_some() => return,
            // The path leaves the workspace again through `..`.
            Ok(_) => paths::resolved(path),
            Err(_) => path.to_owned(),
        };
        locked(&self.own_questions).insert((question, paths::text(&outside)));
    }

    pub(super) fn dependency(&self, name: &str) -> Option<&Installed> {
        self.dependencies.iter().find(|found| found.name == name)
    }

    pub(super) fn dependency_roots(&self) -> Vec<PathBuf> {
        let mut roots = Vec::new();
        for dependency in self.dependencies {
            roots.extend(dependency.root.clone());
        }
        roots
    }

    /// The programs that have met the build's needs.
    pub(super) fn checked_tools(&self) -> Vec<PathBuf> {
        let mut tools = Vec::new();
        for need in self.plan.needs() {
            if let Requirement::Tool(name) = &need.requirement {
                tools.extend(program::which_among(name, &need.dirs));
            }
        }
        tools
    }

    /// A value for `variable`, such as `PATH`: first `dirs`, and then the inherited list.
    pub(super) fn search_path(&self, variable: &str, mut dirs: Vec<PathBuf>) -> Result<String> {
        dirs.retain(|dir| dir.is_dir() && !paths::is_default_dir(dir));
        // For Microsoft's compiler, cc has added Visual Studio's directories to the inherited PATH.
        let from_cc = self
            .tools()?
            .c
            .env
            .iter()
            .find(|(name, _)| name == variable);
        let inherited = if let Some((_, list)) = from_cc {
            Some(list.clone())
        } else if variable == "PATH" || variable.ends_with("LD_LIBRARY_PATH") {
            env::unwatched(variable)
        } else {
            inherit::keyed()?.remove(variable)
        };
        if let Some(list) = inherited {
            dirs.push(list.into());
        }
        Ok(paths::list(&dirs))
    }

    pub(super) fn pkg_config_path(&self) -> Result<String> {
        let mut dirs = Vec::new();
        for dependency in self.dependencies {
            for dir in &dependency.lib_dirs {
                dirs.push(dir.join("pkgconfig"));
            }
            if let Some(root) = &dependency.root {
                dirs.push(root.join("share").join("pkgconfig"));
            }
        }
        self.search_path("PKG_CONFIG_PATH", dirs)
    }
}
