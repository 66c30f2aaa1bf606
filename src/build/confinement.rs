//! What a recipe and its user allow a build, and what they are told when it wanted more.

use super::Run;
use crate::error::{Error, Result};
use crate::fields::Fields;
use crate::host::command::which_in;
use crate::host::{cargo, env, inherit, paths};
use crate::recipe::{Library, expand_paths};
use crate::store::Store;
use crate::watch::{Refusal, Rules};
use std::path::{Path, PathBuf};

const NETWORK_VARIABLE: &str = "SYSFORGE_ALLOW_NETWORK";
const WRITE_VARIABLE: &str = "SYSFORGE_ALLOW_WRITE";

const HOW_TO_PIN_A_PART: &str = "If the project downloads a part of itself, pin that part as a `Library` with a source \
     and no build, add it with `depends_on`, and give the project its directory. For FetchContent, that is \
     `.define(\"FETCHCONTENT_SOURCE_DIR_NAME\", \"{prefix:name}\")`.";

/// No program knows this kind of proxy, so each fails before it connects to anything. The impossible port makes it an
/// error that CMake does not retry.
const NO_WAY_OUT: &str = "sysforge-offline://sysforge-offline:99999";

/// What one build may do beyond its own directories.
#[derive(Clone, Debug, Default)]
pub(super) struct Permissions {
    writable: Vec<PathBuf>,
    /// Whether the recipe or the user allows the network. Being offline overrules that.
    asks_for_network: bool,
    is_offline: bool,
}

impl Permissions {
    pub(super) fn of(recipe: &Library) -> Result<Self> {
        let mut permissions = Self {
            is_offline: env::is_offline()?,
            ..Self::default()
        };
        if let Some(build) = &recipe.build {
            permissions.asks_for_network = build.common.allows_network;
            for path in &build.common.writable {
                permissions.writable.push(expand_paths(path)?.into());
            }
        }
        permissions.asks_for_network |= super::is_named_in(NETWORK_VARIABLE, recipe)?;
        if let Some(value) = env::var(WRITE_VARIABLE)? {
            for typed in value.to_locations(&[]) {
                if !paths::relative_hint(&typed).is_empty() {
                    return Err(value.invalid(&format!(
                        "`{typed}` is no absolute path{}",
                        paths::relative_hint(&typed)
                    )));
                }
                permissions.writable.push(paths::typed_path(&typed));
            }
        }
        Ok(permissions)
    }

    pub(super) fn may_use_network(&self) -> bool {
        self.asks_for_network && !self.is_offline
    }

    /// A project may go on after a refusal, and then give another library.
    pub(super) fn describe(&self, inputs: &mut Fields) {
        inputs.add_all(
            "may write",
            self.writable.iter().map(|path| paths::text(path)),
        );
        inputs.add_all("network", self.asks_for_network.then_some("allowed"));
    }
}

impl Run<'_> {
    /// What the watcher is to enforce.
    pub(super) fn rules(&self) -> Result<Rules> {
        let (tools, path) = (self.tools()?, self.program_path()?);
        let mut words = [tools.c.invocation(), tools.cxx.invocation()].concat();
        let mut inherited = inherit::keyed()?;
        words.extend(
            ["FC", "F77"]
                .into_iter()
                .filter_map(|name| inherited.remove(name)),
        );
        words.extend(tools.c.launcher.clone());
        let mut protected = vec![
            cargo::in_crate(Path::new("")),
            cargo::out_dir()?,
            Store::open()?.root().to_owned(),
        ];
        protected.extend(paths::home_dir());
        Ok(Rules {
            protected,
            workspace: self.workspace.root().to_owned(),
            writable: self.plan.permissions.writable.clone(),
            may_use_network: self.plan.permissions.may_use_network(),
            compilers: words
                .iter()
                .filter_map(|word| which_in(word, &path))
                .collect(),
            has_licence_server: inherit::names_licence_server(),
            compiler_caches: ["ZIG_GLOBAL_CACHE_DIR", "ZIG_LOCAL_CACHE_DIR"]
                .map(paths::listed_in)
                .concat(),
            program_dirs: std::env::split_paths(&path).collect(),
            library_dirs: paths::listed_in("LD_LIBRARY_PATH"),
        })
    }

    /// The variables that let a build reach the network, or that keep it away where no watcher does.
    pub(super) fn network_variables(&self) -> Vec<(String, String)> {
        if self.plan.permissions.may_use_network() {
            return inherit::for_network();
        }
        let mut variables = Vec::new();
        if self.plan.permissions.is_offline && self.watcher.is_none() {
            variables.push(("GIT_ALLOW_PROTOCOL".to_owned(), "file".to_owned()));
            for name in ["http_proxy", "https_proxy", "ftp_proxy", "all_proxy"] {
                variables.push((name.to_owned(), NO_WAY_OUT.to_owned()));
            }
        }
        variables
    }

    /// What the build was refused so far, and how to allow it. `None` if there was nothing.
    pub(super) fn refusal_advice(&self) -> Option<String> {
        let (mut paths, mut addresses) = (Vec::new(), Vec::new());
        for refusal in self.watcher.as_ref()?.refusals() {
            match refusal {
                Refusal::Write { path } => paths.push(path),
                Refusal::Connection { address } => addresses.push(address),
            }
        }
        let mut advice = Vec::new();
        if let Some(first) = paths.first() {
            advice.push(format!(
                "The build was not allowed to write outside its own directories: {}.",
                paths.join(", ")
            ));
            advice.extend(
                self.plan
                    .system
                    .as_ref()
                    .and_then(|system| system.install_advice(&self.project, first.as_ref())),
            );
            advice.push(format!("If it should write there, add `.allow_write({first:?})` to the recipe's build, or set {WRITE_VARIABLE}={first}."));
        }
        if !addresses.is_empty() {
            advice.push(format!(
                "The build was not allowed to connect to {}.",
                addresses.join(", ")
            ));
            advice.push(HOW_TO_PIN_A_PART.to_owned());
            advice.push(self.how_to_allow_network());
        }
        (!advice.is_empty()).then(|| advice.join("\n"))
    }

    fn how_to_allow_network(&self) -> String {
        if self.plan.permissions.is_offline {
            return "SYSFORGE_OFFLINE or CARGO_NET_OFFLINE forbids the network, whatever the recipe allows.".to_owned();
        }
        format!(
            "Or add `.allow_network()` to the recipe's build, or set {NETWORK_VARIABLE}={}. Such a build serves only its own \
             target directory.",
            self.plan.name
        )
    }

    /// Adds to a failure what the build was refused. `log` is its output.
    pub(super) fn with_refusals(&self, error: Error, log: &str) -> Error {
        let met_the_proxy = log.contains("sysforge-offline")
            || (log.contains("transport '") && log.contains("' not allowed"));
        match self.refusal_advice() {
            Some(advice) => error.followed_by(advice),
            None if met_the_proxy => error.followed_by(format!(
                "{HOW_TO_PIN_A_PART}\n{}",
                self.how_to_allow_network()
            )),
            None => error,
        }
    }
}
