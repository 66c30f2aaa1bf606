//! What the watcher enforces for a build, and what the user is told when the build wanted more.

use super::run::Run;
use super::{environment, makefile};
use crate::error::Result;
use crate::host::settings::OFFLINE_SETTINGS;
use crate::host::{cargo, inherit, paths, program};
use crate::plan::{NETWORK_VARIABLE, WRITE_VARIABLE};
use crate::recipe::System;
use crate::store::Store;
use crate::watch::{Refusal, Rules};
use std::path::Path;

const HOW_TO_PIN_A_PART: &str = "If the project downloads a part of itself, pin that part as a \
    `Library` with a source and no build, add it with `depends_on`, and give the project its \
    directory. For FetchContent, that is \
    `.define(\"FETCHCONTENT_SOURCE_DIR_NAME\", \"{prefix:name}\")`.";

pub(super) fn rules(run: &Run<'_>) -> Result<Rules> {
    let tools = run.tools()?;
    let path = environment::program_path(run)?;
    let mut words = [tools.c.invocation(), tools.cxx.invocation()].concat();
    let mut inherited = inherit::keyed()?;
    words.extend(inherited.remove("FC"));
    words.extend(inherited.remove("F77"));
    words.extend(tools.c.launcher.clone());
    let mut compilers = Vec::new();
    for word in &words {
        compilers.extend(program::which_in(word, &path));
    }

    let mut protected = vec![
        cargo::in_crate(Path::new("")),
        cargo::out_dir()?,
        Store::for_script()?.root().to_owned(),
    ];
    protected.extend(paths::home_dir());
    let mut compiler_caches = paths::listed_in("ZIG_GLOBAL_CACHE_DIR");
    compiler_caches.append(&mut paths::listed_in("ZIG_LOCAL_CACHE_DIR"));
    Ok(Rules {
        protected,
        workspace: run.workspace.root().to_owned(),
        writable: run.plan.permissions.writable.clone(),
        may_use_network: run.plan.permissions.may_use_network(),
        compilers,
        has_licence_server: inherit::names_licence_server(),
        compiler_caches,
        program_dirs: std::env::split_paths(&path).collect(),
        library_dirs: paths::listed_in("LD_LIBRARY_PATH"),
    })
}

/// What the build was refused so far, and how to allow it. `None` if there was nothing.
pub(super) fn refusal_advice(run: &Run<'_>) -> Option<String> {
    let mut paths = Vec::new();
    let mut addresses = Vec::new();
    for refusal in run.watcher.as_ref()?.refusals() {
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
        if let Some(System::Make(_) | System::Autotools(_)) = run.plan.system {
            advice.push(makefile::install_advice(&run.project, Path::new(first)));
        }
        advice.push(format!(
            "If it should write there, add `.allow_write({first:?})` to the recipe's build, or set \
             {WRITE_VARIABLE}={first}."
        ));
    }
    if !addresses.is_empty() {
        advice.push(format!(
            "The build was not allowed to connect to {}.",
            addresses.join(", ")
        ));
        advice.push(network_advice(run));
    }
    if advice.is_empty() {
        return None;
    }
    Some(advice.join("\n"))
}

/// Like [`refusal_advice`], but an offline build without a watcher is judged by its `log`.
pub(super) fn advice_after_failure(run: &Run<'_>, log: &str) -> Option<String> {
    if let Some(advice) = refusal_advice(run) {
        return Some(advice);
    }
    let (proxy_scheme, _) = environment::NO_WAY_OUT.split_once(':')?;
    let git_was_refused = log.contains("transport '") && log.contains("' not allowed");
    if log.contains(proxy_scheme) || git_was_refused {
        return Some(network_advice(run));
    }
    None
}

fn network_advice(run: &Run<'_>) -> String {
    if run.plan.permissions.is_offline {
        return format!(
            "{HOW_TO_PIN_A_PART}\n{OFFLINE_SETTINGS} forbids the network, \
             whatever the recipe allows."
        );
    }
    format!(
        "{HOW_TO_PIN_A_PART}\nOr add `.allow_network()` to the recipe's build, or set \
         {NETWORK_VARIABLE}={}. Such a build serves only its own target directory.",
        run.plan.name
    )
}
