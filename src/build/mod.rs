//! Building a source tree.
//!
//! Each build system in `crate::systems` only turns its description into [`Step`]s, which hold placeholders instead of
//! paths. The key is made from the steps' text, so no option can reach a command and miss the key.

pub(crate) mod advice;
#[cfg(feature = "source")]
pub(crate) mod adviser;
#[cfg(feature = "source")]
mod before_main;
mod confinement;
mod context;
mod finish;
mod job_slots;
mod placeholders;
pub(crate) mod programs;
mod run;
mod step;
mod tools;
mod workspace;

pub(crate) use context::Run;
pub(crate) use finish::licence_files;
pub(crate) use placeholders::{Placeholder, Value};
pub(crate) use run::Outcome;
pub(crate) use step::{Parallel, Step};
pub(crate) use tools::{Tools, options};
pub(crate) use workspace::{Workspace, is_safe};

use crate::error::{Result, bail};
use crate::fields::Fields;
use crate::host::{env, inherit};
use crate::platform::Platform;
use crate::recipe::{Flags, Library, Need, Toolchain};
use crate::systems::{Common, System};
use crate::text::strings;
use crate::watch::{self, Blindness};
use confinement::Permissions;
use placeholders::Placeholders;
use std::sync::Arc;

/// The flags whose meaning depends on the processor that the compiler runs on.
const CPU_FLAGS: [&str; 2] = ["-march=native", "-mcpu=native"];

/// What a build system needs to know, besides its own description.
pub(crate) struct Request<'a> {
    pub(crate) platform: &'a Platform,
    pub(crate) recipe: &'a Library,
    pub(crate) placeholders: Placeholders,
    /// The neutral prefix.
    pub(crate) prefix: String,
    pub(crate) is_static: bool,
    /// The end user's arguments for the configure step, with placeholders escaped.
    pub(crate) extra_args: Vec<String>,
}

impl Request<'_> {
    /// For a build that has no configure step.
    pub(crate) fn refuse_extra_args(&self) -> Result<()> {
        if !self.extra_args.is_empty() {
            let name = &self.recipe.name;
            bail!(
                Config,
                "the recipe of {name} has no configure step to pass CONFIGURE_ARGS to; unset the variable"
            );
        }
        Ok(())
    }
}

/// A build system's answer.
pub(crate) struct Procedure {
    pub(crate) steps: Vec<Step>,
    pub(crate) needs: Vec<Need>,
    pub(crate) builds_in_source: bool,
    /// Whether paths pass through a shell unquoted, and so may hold no space.
    pub(crate) uses_shell: bool,
    /// Whether the compiler may be several words. A user's own script may well run `"$CC"`.
    pub(crate) splits_compiler: bool,
}

/// Everything that will be done to the source.
pub(crate) struct Plan<'a> {
    platform: &'a Platform,
    name: String,
    common: Common,
    system: Option<Arc<dyn System>>,
    placeholders: Placeholders,
    steps: Vec<Step>,
    builds_in_source: bool,
    uses_shell: bool,
    splits_compiler: bool,
    /// `None` if nothing is compiled.
    pub(crate) tools: Option<Tools>,
    /// The flags of this library alone, which may hold placeholders.
    flags: Flags,
    permissions: Permissions,
    /// The end user's arguments, as the steps have them.
    pub(crate) users_arguments: Vec<String>,
    pub(crate) needs: Vec<Need>,
}

impl<'a> Plan<'a> {
    pub(crate) fn new(
        platform: &'a Platform,
        recipe: &Library,
        options: &Toolchain,
        is_static: bool,
        extra_args: &[String],
    ) -> Result<Self> {
        let placeholders = Placeholders(
            recipe
                .build
                .as_ref()
                .map_or(&[], |build| build.system.placeholders()),
        );
        let request = Request {
            platform,
            recipe,
            placeholders,
            prefix: format!(
                "{}/{}",
                platform.host.neutral_prefix(&platform.target),
                recipe.name
            ),
            is_static,
            extra_args: extra_args
                .iter()
                .map(|argument| placeholders.escape(argument))
                .collect(),
        };
        let Procedure {
            mut steps,
            mut needs,
            builds_in_source,
            uses_shell,
            splits_compiler,
        } = match &recipe.build {
            Some(build) => build.system.plan(&request)?,
            None => {
                request.refuse_extra_args()?;
                Procedure {
                    steps: vec![Step::InstallAsIs],
                    needs: Vec::new(),
                    builds_in_source: true,
                    uses_shell: false,
                    splits_compiler: false,
                }
            }
        };
        let common = recipe
            .build
            .as_ref()
            .map(|build| build.common.clone())
            .unwrap_or_default();
        steps.extend(
            common
                .after
                .iter()
                .map(|command| Step::run("{build}", command)),
        );
        let is_compiled = steps.iter().any(Step::uses_toolchain);
        let tools = if is_compiled {
            Some(Tools::find(platform, options, recipe.cxx)?)
        } else {
            None
        };
        for (pattern, into) in &common.collect {
            steps.push(Step::Collect {
                pattern: pattern.clone(),
                into: into.clone(),
            });
        }
        needs.extend(
            tools
                .iter()
                .flat_map(Tools::needs)
                .chain(recipe.needs.iter().cloned()),
        );
        let (name, flags) = (
            recipe.name.clone(),
            tools::library_flags(recipe, placeholders)?,
        );
        let system = recipe.build.as_ref().map(|build| Arc::clone(&build.system));
        Ok(Self {
            platform,
            name,
            common,
            system,
            placeholders,
            steps,
            builds_in_source,
            uses_shell,
            splits_compiler,
            tools,
            flags,
            permissions: Permissions::of(recipe)?,
            users_arguments: request.extra_args,
            needs,
        })
    }

    /// Whether the result is the source itself, so that nothing else is read.
    pub(crate) fn only_copies(&self) -> bool {
        self.system.is_none()
    }

    /// What will keep the build's inputs from being known, as far as that is clear before it runs.
    pub(crate) fn foreseen_blindness(&self) -> Option<Blindness> {
        self.tools.as_ref()?;
        if self.permissions.may_use_network() {
            return Some(Blindness::NetworkAllowed);
        }
        watch::obstacle().map(Blindness::Unwatched)
    }

    fn has_launcher(&self) -> bool {
        self.tools
            .as_ref()
            .is_some_and(|tools| tools.c.launcher.is_some())
    }

    /// Whether the compilers are there to be asked who they are.
    pub(crate) fn can_describe(&self) -> bool {
        self.tools.as_ref().is_none_or(Tools::are_installed)
    }

    pub(crate) fn describe_steps(&self, inputs: &mut Fields) {
        self.steps.iter().for_each(|step| step.describe(inputs));
    }

    /// Adds everything about the build that can change its result to a key's inputs.
    pub(crate) fn describe(&self, inputs: &mut Fields) -> Result<()> {
        let optional = if self.common.subdir_is_optional {
            " if present"
        } else {
            ""
        };
        inputs.add_all(
            "subdir",
            self.common
                .subdir
                .iter()
                .map(|dir| format!("{dir}{optional}")),
        );
        inputs.add_all(
            "build env",
            self.common
                .env
                .iter()
                .map(|(name, value)| format!("{name}={value}")),
        );
        self.describe_steps(inputs);
        self.permissions.describe(inputs);
        if let Some(tools) = &self.tools {
            inputs.add_all("library cflag", &self.flags.c);
            inputs.add_all("library cxxflag", &self.flags.cxx);
            inputs.add_all("library ldflag", &self.flags.link);
            let so_far = inputs.to_string();
            let cpu_flags = CPU_FLAGS.into_iter().filter(|flag| so_far.contains(flag));
            tools.describe(inputs, &strings(cpu_flags))?;
            inputs.add_all(
                "inherited",
                inherit::keyed()?
                    .iter()
                    .map(|(name, value)| format!("{name}={value}")),
            );
        }
        Ok(())
    }
}

/// Whether the user's `variable`, which lists libraries or says `all`, is about this one.
pub(crate) fn is_named_in(variable: &str, recipe: &Library) -> Result<bool> {
    let listed = env::var(variable)?
        .map(|value| value.to_list())
        .unwrap_or_default();
    let names = [
        &recipe.name,
        recipe.source_name(),
        "all",
        "1",
        "true",
        "yes",
        "on",
    ]
    .map(env::upper_name);
    Ok(listed
        .iter()
        .any(|name| names.contains(&env::upper_name(name))))
}

/// `defaults` without those that `overrides` names, followed by `overrides`.
pub(crate) fn merged(
    defaults: &[(&str, &str)],
    overrides: &[(String, String)],
) -> Vec<(String, String)> {
    let is_overridden = |name: &str| {
        overrides
            .iter()
            .any(|(other, _)| other.split(':').next() == Some(name))
    };
    let kept = defaults.iter().filter(|(name, _)| !is_overridden(name));
    kept.map(|(name, value)| (name.to_string(), value.to_string()))
        .chain(overrides.iter().cloned())
        .collect()
}

/// A description's named targets. No name means that all is built and installed.
pub(crate) struct Targets {
    pub(crate) built: Vec<String>,
    pub(crate) installs: bool,
}

impl Targets {
    pub(crate) fn of(names: &[String]) -> Self {
        let built: Vec<String> = names
            .iter()
            .filter(|name| *name != "install")
            .cloned()
            .collect();
        Self {
            installs: names.is_empty() || built.len() < names.len(),
            built,
        }
    }
}
