//! Planning a build: from a recipe's description to a list of steps. Nothing is run here.
//!
//! Each build system has a file with one function from its description to a [`Procedure`]. The
//! steps are plain data, with placeholders in place of paths. The key is made from their text, so
//! no option can reach a command and miss the key.

mod autotools;
mod cc;
mod cmake;
mod make;
mod meson;
mod permissions;
pub(crate) mod placeholders;
mod procedure;
pub(crate) mod programs;
mod script;
mod step;
#[cfg(all(test, feature = "source"))]
mod tests;
mod toolchain;
mod tools;

pub(crate) use cmake::{MAKEFILES, NINJA, toolchain_file, users_generator};
pub(crate) use permissions::{NETWORK_VARIABLE, WRITE_VARIABLE, is_named_in};
pub(crate) use step::{CcJob, Invocation, Parallel, Retry, Step};
pub(crate) use toolchain::options;
pub(crate) use tools::Tools;

use crate::error::{Result, feature_off};
use crate::fields::Fields;
use crate::host::inherit;
use crate::platform::Platform;
use crate::recipe::{Common, Flags, Library, Need, System, Toolchain};
use crate::watch::{self, Blindness};
use permissions::Permissions;
use procedure::{Procedure, Request};

/// The version of sysforge's own rules, which is part of every key.
///
/// The steps' text does not show what a placeholder expands to, which variables a command gets, or
/// how the installed files are finished. Raise this number with any change to `crate::build` that
/// can give other files for the same steps, so that builds under the old rules are not used.
const RULES: u32 = 1;

/// The flags whose meaning depends on the processor that the compiler runs on.
const CPU_FLAGS: [&str; 2] = ["-march=native", "-mcpu=native"];

/// Everything that will be done to a library's source.
pub(crate) struct Plan<'a> {
    pub(crate) platform: &'a Platform,
    /// The library's name.
    pub(crate) name: String,
    /// `None` if the source is installed as it is.
    pub(crate) system: Option<System>,
    pub(crate) common: Common,
    pub(crate) procedure: Procedure,
    /// `None` if nothing is compiled.
    pub(crate) tools: Option<Tools>,
    /// The flags of this library alone, which may hold placeholders.
    pub(crate) flags: Flags,
    pub(crate) permissions: Permissions,
    /// The end user's arguments for the configure step, as the steps have them.
    pub(crate) users_arguments: Vec<String>,
}

impl<'a> Plan<'a> {
    pub(crate) fn new(
        platform: &'a Platform,
        recipe: &Library,
        options: &Toolchain,
        is_static: bool,
        configure_args: &[String],
    ) -> Result<Self> {
        let request = Request::new(platform, recipe, is_static, configure_args);
        let mut common = Common::default();
        let mut system = None;
        if let Some(build) = &recipe.build {
            common = build.common.clone();
            system = Some(build.system.clone());
        }
        let mut procedure = procedure_for(system.as_ref(), &request)?;
        for command in &common.after {
            let mut invocation = Invocation::new("{build}", &[]);
            invocation.add_all(command);
            procedure.steps.push(Step::Run(invocation));
        }
        let mut tools = None;
        if system.is_some() && !procedure.steps.is_empty() {
            let found = Tools::find(platform, options, recipe.cxx)?;
            procedure.needs.append(&mut found.needs());
            tools = Some(found);
        }
        for files in &common.collect {
            procedure.steps.push(Step::Collect(files.clone()));
        }
        procedure.needs.extend_from_slice(&recipe.needs);
        Ok(Self {
            platform,
            name: recipe.name.clone(),
            system,
            common,
            procedure,
            tools,
            flags: toolchain::library_flags(recipe)?,
            permissions: Permissions::of(recipe)?,
            users_arguments: request.users_arguments,
        })
    }

    /// The tools and headers that must be there before the build starts.
    pub(crate) fn needs(&self) -> &[Need] {
        &self.procedure.needs
    }

    pub(crate) fn add_need(&mut self, need: Need) {
        self.procedure.needs.push(need);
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

    /// Whether [`describe`](Self::describe) can work. It asks the compilers for their versions.
    pub(crate) fn can_describe(&self) -> bool {
        self.tools.as_ref().is_none_or(Tools::are_installed)
    }

    /// Whether `text` occurs in a step, or in one of the recipe's variables for the build.
    #[cfg(feature = "hip")]
    pub(crate) fn mentions(&self, text: &str) -> bool {
        let mut all = Fields::default();
        self.describe_steps(&mut all);
        all.iter().any(|(_, value)| value.contains(text))
    }

    /// Adds what the recipe and the user have asked for to a key's inputs.
    fn describe_steps(&self, inputs: &mut Fields) {
        match &self.common.subdir {
            Some(dir) if self.common.subdir_is_optional => {
                inputs.add("subdir", format!("{dir} if present"));
            }
            Some(dir) => inputs.add("subdir", dir),
            None => {}
        }
        for (name, value) in &self.common.env {
            inputs.add("build env", format!("{name}={value}"));
        }
        for step in &self.procedure.steps {
            step.describe(inputs);
        }
    }

    /// Adds everything about the build that can change its result to a key's inputs.
    pub(crate) fn describe(&self, inputs: &mut Fields) -> Result<()> {
        inputs.add("rules", RULES);
        self.describe_steps(inputs);
        self.permissions.describe(inputs);
        let Some(tools) = &self.tools else {
            return Ok(());
        };
        inputs.add_all("library cflag", &self.flags.c);
        inputs.add_all("library cxxflag", &self.flags.cxx);
        inputs.add_all("library ldflag", &self.flags.link);
        let mut cpu_flags = Vec::new();
        for flag in CPU_FLAGS {
            if inputs.iter().any(|(_, value)| value.contains(flag)) {
                cpu_flags.push(flag.to_owned());
            }
        }
        tools.describe(inputs, &cpu_flags)?;
        for (name, value) in inherit::keyed()? {
            inputs.add("inherited", format!("{name}={value}"));
        }
        Ok(())
    }
}

fn procedure_for(system: Option<&System>, request: &Request<'_>) -> Result<Procedure> {
    match system {
        None => {
            request.refuse_users_arguments()?;
            Ok(Procedure::in_source(vec![Step::InstallAsIs]))
        }
        Some(System::Cc(build)) => cc::plan(build, request),
        Some(_) if cfg!(not(feature = "source")) => {
            Err(feature_off("a build system other than `Cc`", "source"))
        }
        Some(System::Autotools(build)) => autotools::plan(build, request),
        Some(System::CMake(build)) => cmake::plan(build, request),
        Some(System::Make(build)) => make::plan(build, request),
        Some(System::Meson(build)) => Ok(meson::plan(build, request)),
        Some(System::Script(build)) => script::plan(build, request),
    }
}
