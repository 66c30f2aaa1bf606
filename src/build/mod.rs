//! Building a source tree.
//!
//! Each build system only turns its description into [`Step`]s, which hold placeholders instead of
//! paths. The key is made from the steps' text, so no option can reach a command and miss the key.

mod adviser;
mod autotools;
mod cc;
mod cmake;
mod context;
mod make;
mod meson;
mod placeholders;
mod programs;
mod run;
mod script;
mod step;
mod tools;
mod workspace;

pub(crate) use run::licence_files;
pub(crate) use tools::options;
pub(crate) use workspace::{Workspace, is_safe};

use crate::error::{Result, bail};
use crate::fields::Fields;
use crate::host::{cargo, inherit};
use crate::recipe::{Common, Flags, Library, Need, System, Toolchain};
use crate::store::relocate::NEUTRAL;
use crate::text::{redact, strings};
use step::Step;
use tools::Tools;

/// What a build system needs to know, besides its own description.
struct Request<'a> {
    recipe: &'a Library,
    /// The neutral prefix.
    prefix: String,
    is_static: bool,
    is_cross: bool,
    /// The end user's arguments for the configure step, with placeholders escaped.
    extra_args: Vec<String>,
}

/// Everything that will be done to the source.
pub(crate) struct Plan {
    name: String,
    common: Common,
    steps: Vec<Step>,
    builds_in_source: bool,
    /// `None` if nothing is compiled.
    tools: Option<Tools>,
    /// The flags of this library alone, which may hold placeholders.
    flags: Flags,
    pub(crate) needs: Vec<Need>,
}

impl Plan {
    pub(crate) fn new(recipe: &Library, options: &Toolchain, is_static: bool, extra_args: &[String]) -> Result<Self> {
        let request = Request {
            recipe,
            prefix: format!("{NEUTRAL}/{}", recipe.name),
            is_static,
            is_cross: cargo::is_cross()?,
            extra_args: extra_args.iter().map(|argument| placeholders::escape(argument)).collect(),
        };
        let system = recipe.build.as_ref().map(|build| &build.system);
        if !extra_args.is_empty() && matches!(system, None | Some(System::Script(_))) {
            bail!(
                Config,
                "the recipe of {} has no configure step to pass CONFIGURE_ARGS to; unset the variable",
                recipe.name
            );
        }
        let (mut steps, mut needs) = match system {
            None => (vec![Step::InstallAsIs], Vec::new()),
            Some(System::CMake(build)) => cmake::plan(build, &request)?,
            Some(System::Autotools(build)) => autotools::plan(build, &request)?,
            Some(System::Make(build)) => make::plan(build, &request)?,
            Some(System::Meson(build)) => meson::plan(build, &request)?,
            Some(System::Cc(build)) => cc::plan(build, &request)?,
            Some(System::Script(build)) => script::plan(build, &request)?,
        };
        let common = recipe.build.as_ref().map(|build| build.common.clone()).unwrap_or_default();
        steps.extend(common.after.iter().map(|command| Step::run("{build}", command)));
        let tools = steps.iter().any(Step::uses_toolchain).then(|| Tools::find(options, recipe.cxx)).transpose()?;
        let builds_in_source = match system {
            Some(System::Autotools(build)) => build.in_source,
            Some(System::Script(build)) => build.commands.iter().all(|(dir, _)| !dir.starts_with("{build}")),
            other => !matches!(other, Some(System::CMake(_) | System::Meson(_))),
        };
        steps.extend(
            common.collect.iter().map(|(pattern, into)| Step::Collect { pattern: pattern.clone(), into: into.clone() }),
        );
        needs.extend(tools.iter().flat_map(Tools::needs).chain(recipe.needs.iter().cloned()));
        let flags = tools::library_flags(recipe)?;
        Ok(Self { name: recipe.name.clone(), common, steps, builds_in_source, tools, flags, needs })
    }

    pub(crate) fn has_launcher(&self) -> bool {
        self.tools.as_ref().is_some_and(|tools| tools.c.launcher.is_some())
    }

    /// Whether the compilers are there to be asked who they are.
    pub(crate) fn can_describe(&self) -> bool {
        self.tools.as_ref().is_none_or(Tools::are_installed)
    }

    /// Adds everything about the build that can change its result to a key's inputs.
    pub(crate) fn describe(&self, inputs: &mut Fields) -> Result<()> {
        let optional = if self.common.subdir_is_optional { " if present" } else { "" };
        inputs.add_all("subdir", self.common.subdir.iter().map(|dir| format!("{dir}{optional}")));
        inputs.add_all("build env", self.common.env.iter().map(|(name, value)| format!("{name}={value}")));
        self.steps.iter().for_each(|step| step.describe(inputs));
        if let Some(tools) = &self.tools {
            inputs.add_all("library cflag", &self.flags.c);
            inputs.add_all("library cxxflag", &self.flags.cxx);
            inputs.add_all("library ldflag", &self.flags.link);
            let so_far = inputs.to_string();
            let cpu_flags = ["-march=native", "-mcpu=native"].into_iter().filter(|flag| so_far.contains(flag));
            tools.describe(inputs, &strings(cpu_flags))?;
            inputs
                .add_all("inherited", inherit::keyed()?.iter().map(|(name, value)| redact(&format!("{name}={value}"))));
        }
        Ok(())
    }
}

/// `defaults` without those that `overrides` names, followed by `overrides`.
fn merged(defaults: Vec<(&str, String)>, overrides: &[(String, String)]) -> Vec<(String, String)> {
    let is_overridden = |name: &str| overrides.iter().any(|(other, _)| other.split(':').next() == Some(name));
    let kept = defaults.into_iter().filter(|(name, _)| !is_overridden(name));
    kept.map(|(name, value)| (name.to_owned(), value)).chain(overrides.iter().cloned()).collect()
}

/// Splits named targets into those to build and whether to install. No name means both, for all.
fn targets_and_install(targets: &[String]) -> (Vec<String>, bool) {
    let built: Vec<String> = targets.iter().filter(|target| *target != "install").cloned().collect();
    let install = targets.is_empty() || built.len() < targets.len();
    (built, install)
}
