//! What the planner of each build system is given, and what it answers.

use super::placeholders;
use super::step::Step;
use crate::error::{Result, bail};
use crate::platform::Platform;
use crate::recipe::{Library, Need};

/// What a build system needs to know, besides its own description.
pub(super) struct Request<'a> {
    pub(super) platform: &'a Platform,
    pub(super) recipe: &'a Library,
    /// The prefix that the library is configured for. It is the same on every machine, and nothing
    /// is ever installed there.
    pub(super) prefix: String,
    pub(super) is_static: bool,
    /// The end user's arguments for the configure step, escaped so that none is a placeholder.
    pub(super) users_arguments: Vec<String>,
}

impl<'a> Request<'a> {
    pub(super) fn new(
        platform: &'a Platform,
        recipe: &'a Library,
        is_static: bool,
        configure_args: &[String],
    ) -> Self {
        let mut users_arguments = Vec::new();
        for argument in configure_args {
            users_arguments.push(placeholders::escape(argument));
        }
        let neutral = platform.host.neutral_prefix(&platform.target);
        Self {
            platform,
            recipe,
            prefix: format!("{neutral}/{}", recipe.name),
            is_static,
            users_arguments,
        }
    }

    /// Fails if the user has given arguments to a build that has no configure step.
    pub(super) fn refuse_users_arguments(&self) -> Result<()> {
        if !self.users_arguments.is_empty() {
            bail!(
                Config,
                "the recipe of {} has no configure step to pass CONFIGURE_ARGS to; unset the \
                 variable",
                self.recipe.name
            );
        }
        Ok(())
    }
}

/// A build system's answer.
pub(crate) struct Procedure {
    pub(crate) steps: Vec<Step>,
    pub(super) needs: Vec<Need>,
    /// Whether `{build}` is the project's own directory.
    pub(crate) builds_in_source: bool,
    /// Whether paths pass through a shell unquoted, and so may hold no space.
    pub(crate) uses_shell: bool,
}

impl Procedure {
    /// Steps that need no tool and no shell, and that run in the project's directory.
    pub(super) fn in_source(steps: Vec<Step>) -> Self {
        Self {
            steps,
            needs: Vec::new(),
            builds_in_source: true,
            uses_shell: false,
        }
    }
}

/// Names and values, such as CMake's defines or make's variables.
#[derive(Default)]
pub(super) struct Definitions(pub(super) Vec<(String, String)>);

impl Definitions {
    pub(super) fn add(&mut self, name: &str, value: &str) {
        self.0.push((name.to_owned(), value.to_owned()));
    }

    /// Appends the recipe's definitions, and drops those of sysforge's that they replace.
    pub(super) fn override_with(&mut self, recipes: &[(String, String)]) {
        for (name, _) in recipes {
            self.0.retain(|(default, _)| default != without_type(name));
        }
        self.0.extend_from_slice(recipes);
    }

    /// The last value of `name`.
    pub(super) fn get(&self, name: &str) -> Option<&str> {
        let (_, value) = self.0.iter().rfind(|(own, _)| without_type(own) == name)?;
        Some(value)
    }

    /// Each as `NAME=VALUE`, with `start` in front.
    pub(super) fn to_arguments(&self, start: &str) -> Vec<String> {
        let mut arguments = Vec::new();
        for (name, value) in &self.0 {
            arguments.push(format!("{start}{name}={value}"));
        }
        arguments
    }
}

/// A name for CMake may be followed by a type, as in `FOO:BOOL`.
fn without_type(name: &str) -> &str {
    name.split(':').next().unwrap_or(name)
}

/// What a description's named targets ask for. Without any, everything is built and installed.
pub(super) struct Targets {
    /// The names other than `install`.
    pub(super) built: Vec<String>,
    pub(super) installs: bool,
}

impl Targets {
    pub(super) fn of(names: &[String]) -> Self {
        let mut built = names.to_vec();
        built.retain(|name| name != "install");
        Self {
            installs: names.is_empty() || built.len() < names.len(),
            built,
        }
    }
}
