//! This module asks a build system for a project's own options, and chooses among them by name.

mod cmake;
mod configure;
mod meson;
mod parts;
mod switches;

pub use parts::about as part_about;

use super::build_draft::{BuildDraft, BuildSystem, Part, Setter};
use super::dependency::{is_related, is_same_library};
use super::identity::essence;
use super::pattern;
use super::sought::Sought;
use super::workbench::Workbench;
use std::path::PathBuf;
use switches::{Subject, Switch};

/// Words that occur in many errors, so they do not point to an option that ends in one.
const COMMON_WORDS: &[&str] = &[
    "", "static", "shared", "install", "error", "errors", "config", "build", "file", "package",
    "source",
];

/// An option that is on or off.
struct ProjectOption {
    name: String,
    description: String,
    /// `None` where the build decides by what it finds, or does not say.
    is_on: Option<bool>,
    /// Whether `is_on` is the project's own word. The help of a `configure` often only hints at it.
    is_certain: bool,
    /// Whether CMake hides it from most users.
    is_advanced: bool,
    turn_on: Setter,
    turn_off: Setter,
}

impl ProjectOption {
    fn as_part(&self, feature: String) -> Part {
        let is_negated = switches::is_negated(&self.name);
        let mut setters = [self.turn_on.clone(), self.turn_off.clone()];
        if is_negated {
            setters.reverse();
        }
        let [include, exclude] = setters;
        let by_default = self.is_on.map(|is_on| is_on != is_negated);
        // An option that can only turn a part off leaves the rest to what is found.
        let is_stated = self.is_certain && !is_negated && by_default == Some(true);
        Part {
            feature,
            option: self.name.clone(),
            description: self.description.clone(),
            by_default,
            is_stated,
            include,
            exclude,
            needs: None,
        }
    }

    fn subject(&self) -> Option<Subject> {
        Some(Switch::named(&self.name)?.subject)
    }

    /// The setter that leaves out what the option is about, unless that is left out already.
    fn leave_out(&self) -> Option<Setter> {
        let wanted = switches::is_negated(&self.name);
        if self.is_on == Some(wanted) {
            None
        } else if wanted {
            Some(self.turn_on.clone())
        } else {
            Some(self.turn_off.clone())
        }
    }

    /// Whether the option adds tests, extras, or code that runs only on this processor.
    fn is_unwanted(&self) -> bool {
        matches!(self.subject(), Some(Subject::Tests | Subject::Extras))
            || switches::is_about_this_processor(&self.name)
    }
}

/// The setters that leave out what the chosen ones of `options` are about.
fn leave_out(options: &[ProjectOption], is_chosen: impl Fn(&ProjectOption) -> bool) -> Vec<Setter> {
    let mut setters = Vec::new();
    for option in options {
        if is_chosen(option)
            && let Some(setter) = option.leave_out()
        {
            setters.push(setter);
        }
    }
    setters
}

/// Where a project's `configure` comes from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ConfigureScript {
    Autoconf,
    HandWritten,
}

/// What a build system says about a project.
#[derive(Default)]
pub struct ProjectOptions {
    all: Vec<ProjectOption>,
    /// The setters that every attempt gets. They turn off a CMake project's tests, and collect a
    /// library that the project does not install.
    pub essential: Vec<Setter>,
    /// The setters for a static library without examples, tools, documents and the like. They are
    /// given up if the build fails with them.
    pub lean: Vec<Setter>,
    /// `None` for other build systems, and if `autoreconf` fails.
    pub configure: Option<ConfigureScript>,
    /// What `configure --help` prints.
    pub help: String,
    /// What CMake has printed, if it has stopped, and so may not have declared all options.
    pub failure: Option<String>,
    packages: Packages,
}

/// What a CMake project has looked for with `find_package`.
#[derive(Default)]
struct Packages {
    found: Vec<String>,
    missed: Vec<String>,
}

impl ProjectOptions {
    /// Asks the build system about the library `name`, in the workbench's copy of the source.
    /// `prefixes` hold its dependencies.
    pub fn of(build: &BuildDraft, name: &str, bench: &Workbench, prefixes: &[PathBuf]) -> Self {
        let project = bench.source().join(&build.subdir);
        let options = match build.system {
            BuildSystem::CMake => {
                cmake::ask(&project, &build.subdir, name, bench.scratch(), prefixes)
            }
            BuildSystem::Meson => meson::ask(&project),
            BuildSystem::Autotools => configure::ask(&project, build),
            BuildSystem::Make | BuildSystem::Cc => None,
        };
        options.unwrap_or_default()
    }

    /// Asks a CMake project for its packages again, with the options that `build` has by now.
    pub fn list_packages(&mut self, build: &BuildDraft, bench: &Workbench, prefixes: &[PathBuf]) {
        let project = bench.source().join(&build.subdir);
        let setters = build.with(&self.lean).setters;
        let packages = cmake::packages_with(&project, &setters, bench.scratch(), prefixes);
        self.packages = packages.unwrap_or_default();
    }

    /// The optional parts of the library `name`, whose build files look for `sought`.
    pub fn parts(&self, name: &str, sought: &[Sought]) -> Vec<Part> {
        parts::among(&self.all, name, sought)
    }

    /// A part for a package that CMake has found, and for which the project has no option.
    pub fn part_for_package(&self, name: &str) -> Option<Part> {
        let mut found = self.packages.found.iter();
        Some(package_part(
            found.find(|package| is_related(package, name))?,
        ))
    }

    /// Parts for the libraries that CMake has missed, and that none of `parts` is about. Without
    /// them, the project would take such a library on a machine that has it.
    pub fn parts_for_missed_packages(&self, parts: &[Part], sought: &[Sought]) -> Vec<Part> {
        let mut added = Vec::new();
        for package in &self.packages.missed {
            // A tool is a package too, and is not among `sought`.
            let library = sought
                .iter()
                .find(|library| is_same_library(&library.name, package));
            if library.is_some() && part_about(parts, package).is_none() {
                let mut part = package_part(package);
                part.needs = library.cloned();
                added.push(part);
            }
        }
        added
    }

    /// The setters that would leave out the parts that the `output` of a failed build names.
    pub fn without_parts_named_in(&self, output: &str) -> Vec<Setter> {
        // Many projects say which option avoids the error.
        let advised = leave_out(&self.all, |option| {
            ["-D", "--disable-", "--without-"]
                .iter()
                .any(|start| output.contains(&format!("{start}{}", option.name)))
        });
        if !advised.is_empty() {
            return advised;
        }
        let complaints = words_in_complaints(output);
        leave_out(&self.all, |option| {
            let last_word = switches::words(&option.name).pop().unwrap_or_default();
            complaints.contains(&essence(&last_word)) && !parts::is_about_the_build(&option.name)
        })
    }

    /// The setters that leave out every part of the project that has an option. The options about
    /// the build itself keep their values.
    pub fn without_optional_parts(&self) -> Vec<Setter> {
        leave_out(&self.all, |option| !parts::is_about_the_build(&option.name))
    }
}

/// The part that consists in letting CMake look for `package`.
fn package_part(package: &str) -> Part {
    let option = format!("CMAKE_DISABLE_FIND_PACKAGE_{package}");
    let option = ProjectOption {
        description: String::new(),
        is_on: Some(false),
        is_certain: true,
        is_advanced: false,
        turn_on: Setter::TurnOn(option.clone()),
        turn_off: Setter::TurnOff(option.clone()),
        name: option,
    };
    option.as_part(package.to_lowercase())
}

/// The [`essence`] of each uncommon word in the lines of `output` that complain.
fn words_in_complaints(output: &str) -> Vec<String> {
    let complaint = pattern!(r"(?i)error|not find|not found|missing|required|no package");
    let mut words = Vec::new();
    for line in output.lines() {
        if !complaint.is_match(line) {
            continue;
        }
        for word in line.split(|c: char| !c.is_alphanumeric()) {
            if word.len() > 2 {
                words.push(essence(word));
            }
        }
    }
    words.retain(|word| !COMMON_WORDS.contains(&word.as_str()));
    words
}
