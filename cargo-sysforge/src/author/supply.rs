//! This file settles which other libraries a build gets, and which of its optional parts are on.
//!
//! The aim is the library's own defaults, without anything that only this machine happens to have.
//! A part that the project turns on by itself stays on, and its library is provided. A part that
//! the project takes only where it finds the library is on if that is at hand as a crate.

use super::build_draft::{BuildDraft, Part, Setter};
use super::dependency::{Dependency, PUBLISHED, Provider, Published, is_related, is_same_library};
use super::draft::Draft;
use super::installation::Installation;
use super::needs::{self, FoundLibrary};
use super::options::{ProjectOptions, part_about};
use super::sought::{self, NotFound, Sought};
use super::source::DebianPackage;
use super::{tools, tree};
use anyhow::Result;
use std::fmt;
use std::path::Path;

/// A source that needs more libraries than this, as systemd does, is not built for an optional part.
const MOST_DEPENDENCIES: usize = 6;

/// Where dependencies come from. That may mean to write another crate.
pub trait Supplier {
    /// Whether the user has said where the library `name` comes from.
    fn has_source_for(&self, name: &str) -> bool;
    /// Whether the user wants to go without it.
    fn is_declined(&self, name: &str) -> bool;
    /// The names that the user has given.
    fn names(&self) -> Vec<String>;
    /// Provides the library `name` for one that comes from `debian`, if that is set.
    fn provide(&mut self, name: &str, debian: Option<&DebianPackage>) -> Result<Provider>;
}

/// The error for a library that nothing provides.
#[derive(Debug)]
pub struct Missing {
    pub name: String,
    /// The library that needs it.
    pub user: String,
    /// Whether that has an option to go without.
    pub is_optional: bool,
    /// What shows that it is needed.
    pub evidence: String,
}

impl fmt::Display for Missing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self {
            name,
            user,
            evidence,
            ..
        } = self;
        write!(f, "{user} needs {name}, which nothing provides: {evidence}")
    }
}

impl std::error::Error for Missing {}

/// The choice of dependencies for one way to build a draft.
pub struct Supply<'a> {
    pub supplier: &'a mut dyn Supplier,
    pub draft: &'a mut Draft,
    /// What the author should know.
    pub notes: &'a mut Vec<String>,
}

impl Supply<'_> {
    /// Before the first build, gives it the libraries that are at hand and that it would take. It
    /// turns off the parts of which it is already clear that they go without.
    pub fn offer(&mut self, build: &mut BuildDraft, sought: &[Sought], code: &Path) -> Result<()> {
        let headers = sought::included_headers(code);
        let is_included = |published: &Published| {
            headers
                .iter()
                .any(|header| header.starts_with(published.header))
        };
        for part in build.parts.clone() {
            let Some(needed) = &part.needs else {
                continue;
            };
            let name = needed.name.as_str();
            let published = Published::named(name);
            let is_wanted = part.by_default != Some(false) && !self.supplier.is_declined(name);
            if self.supplier.has_source_for(name) || is_wanted && published.is_some_and(is_included)
            {
                let evidence = format!("its part `{}` takes it", part.feature);
                self.add_provided(build, name, &evidence)?;
            } else if !is_wanted
                || published.is_some()
                || !part.is_stated
                || self.is_given_up(&part)
            {
                build.turn(&part, false);
            } else if self.debian().is_some() && !is_on_this_machine(needed) {
                // With this machine's copy, the first build shows whether the library uses it at all.
                self.provide_or_go_without(build, &part, name, "it is on by default")?;
            }
        }

        let mut names = Vec::new();
        for published in PUBLISHED {
            let is_sought = sought
                .iter()
                .any(|library| is_same_library(&library.name, published.name));
            if is_sought && is_included(published) {
                names.push(published.name.to_owned());
            }
        }
        for name in self.supplier.names() {
            let is_in_code =
                |header: &String| is_same_library(sought::library_of_header(header), &name);
            if sought
                .iter()
                .any(|library| is_related(&library.name, &name))
                || headers.iter().any(is_in_code)
            {
                names.push(name);
            }
        }
        for name in names {
            let is_settled =
                part_about(&build.parts, &name).is_some() || self.supplier.is_declined(&name);
            if !is_settled && !is_same_library(&name, &self.draft.name) {
                self.add_provided(build, &name, "its source names it")?;
            }
        }
        Ok(())
    }

    /// The library that a build with this `log` has not found, unless the draft has it already.
    pub fn missing_in(&self, log: &str, sought: &[Sought], source: &Path) -> Option<NotFound> {
        let mut known = self.supplier.names();
        known.extend(sought.iter().map(|library| library.name.clone()));
        known.extend(PUBLISHED.iter().map(|published| published.name.to_owned()));
        if let Some(debian) = self.debian() {
            known.extend(debian.libraries());
        }
        known.retain(|name| !is_same_library(name, &self.draft.name));
        let missing = sought::missing_in_log(log, &known, &tree::files(source))?;
        let is_known = self.draft.dependency(&missing.name).is_some()
            || is_same_library(&missing.name, &self.draft.name);
        (!is_known).then_some(missing)
    }

    /// Provides a library that `build` has not found, or has it go without.
    pub fn provide_missing(&mut self, build: &mut BuildDraft, missing: NotFound) -> Result<()> {
        let NotFound { name, error } = missing;
        match part_about(&build.parts, &name).map(|index| build.parts[index].clone()) {
            Some(part) if build.state_of(&part) == Some(false) => {
                self.provide_despite(build, &part, &name, &error)?
            }
            Some(part) if self.supplier.is_declined(&name) => build.turn(&part, false),
            Some(part) => self.provide_or_go_without(build, &part, &name, &error)?,
            None => self.provide(build, &name, &error)?,
        }
        for dependency in &mut self.draft.dependencies {
            dependency.is_needed_to_build |= dependency.names.contains(&name);
        }
        Ok(())
    }

    /// After a build, turns off the parts whose libraries it did without, so that no other machine
    /// turns them on. It also drops the crates that were offered in vain.
    pub fn pin_unused(&mut self, build: &mut BuildDraft, installation: &Installation) {
        let needs = &installation.needs;
        self.draft
            .dependencies
            .retain(|dependency| match &dependency.provider {
                _ if dependency.is_needed_to_build => true,
                Provider::Published(published) => needs.uses(published),
                Provider::Sibling(sibling) => {
                    self.supplier.has_source_for(&dependency.names[0])
                        || !needs.goes_without(&sibling.links)
                }
                Provider::System { .. } => true,
            });
        for part in build.parts.clone() {
            let Some(needed) = &part.needs else {
                continue;
            };
            let is_about = |found: &FoundLibrary| {
                found
                    .part_in(&build.parts)
                    .is_some_and(|own| own.feature == part.feature)
            };
            if self.draft.dependency(&needed.name).is_none()
                && !installation.needs.others.iter().any(is_about)
            {
                build.turn(&part, false);
            }
        }
    }

    /// Turns off the use of a library that the build has found on this machine, if the project can
    /// do without it and does not ask for it outright. Says whether it has.
    pub fn turn_off(
        &mut self,
        build: &mut BuildDraft,
        found: &FoundLibrary,
        options: &ProjectOptions,
    ) -> bool {
        let name = found.name();
        if Published::named(name).is_some() || self.supplier.has_source_for(name) {
            return false;
        }
        if found.part_in(&build.parts).is_none() {
            build.parts.extend(options.part_for_package(name));
        }
        let Some(mut part) = found.part_in(&build.parts).cloned() else {
            return false;
        };
        part.needs.get_or_insert(found.as_sought());
        let is_asked_for =
            part.is_stated && !self.is_given_up(&part) && !self.supplier.is_declined(name);
        if is_asked_for || build.state_of(&part) == Some(false) {
            return false;
        }
        for own in &mut build.parts {
            if own.feature == part.feature {
                own.needs = Some(found.as_sought());
            }
        }
        build.turn(&part, false);
        true
    }

    /// Provides a library that the build has taken from this machine.
    pub fn provide_found(
        &mut self,
        build: &mut BuildDraft,
        found: &FoundLibrary,
        may_go_without: bool,
    ) -> Result<()> {
        let evidence = format!(
            "its build has taken lib{} from this machine, which others may lack",
            found.lib
        );
        match found.part_in(&build.parts).cloned() {
            Some(part) if build.state_of(&part) == Some(false) => {
                self.provide_despite(build, &part, found.name(), &evidence)
            }
            Some(part) if may_go_without => {
                self.provide_or_go_without(build, &part, found.name(), &evidence)
            }
            _ => self.provide(build, found.name(), &evidence),
        }
    }

    /// Provides a library that is needed although the `part` that seemed to be about it is off. That
    /// option means something else, and goes back to the project.
    fn provide_despite(
        &mut self,
        build: &mut BuildDraft,
        part: &Part,
        name: &str,
        evidence: &str,
    ) -> Result<()> {
        build.parts.retain(|other| other.feature != part.feature);
        build.setters.retain(|setter| *setter != part.exclude);
        self.provide(build, name, evidence)
    }

    /// Gives the parts that are off the libraries that they need once a user turns them on.
    pub fn complete_parts(&mut self, build: &BuildDraft) {
        let mut turned_off = Vec::new();
        for part in &build.parts {
            let Some(needed) = &part.needs else {
                continue;
            };
            if self.draft.dependency(&needed.name).is_some() {
                continue;
            }
            if part.by_default != Some(false)
                && !self.supplier.is_declined(&needed.name)
                && Published::named(&needed.name).is_none()
            {
                turned_off.push(needed.name.to_lowercase());
            }
            let provider = match Published::named(&needed.name) {
                Some(published) => Provider::Published(published),
                None if needed.is_module || is_on_this_machine(needed) => of_the_system(needed),
                // A name that this machine cannot confirm is left to the project and its `.pc` file.
                None => continue,
            };
            self.add(Dependency::new(&needed.name, provider));
        }
        if !turned_off.is_empty() {
            self.notes.push(format!(
                "the library can do without {}, so the features for those are off. `--with \
                 NAME=SOURCE` gives one a crate, and turns it on",
                turned_off.join(", ")
            ));
        }
    }

    /// Those of `setters` that turn off no part whose library has been provided. To do so might
    /// trade that library for another.
    pub fn permitted(&self, build: &BuildDraft, mut setters: Vec<Setter>) -> Vec<Setter> {
        for part in &build.parts {
            if self.draft.dependency_of(part).is_some() {
                setters.retain(|setter| *setter != part.exclude);
            }
        }
        build.lacking(setters)
    }

    fn debian(&self) -> Option<&DebianPackage> {
        self.draft.source.debian()
    }

    /// Whether the source is Debian's, and the part's library is not to be had from there: Debian
    /// builds without it, or it is a large project.
    fn is_given_up(&self, part: &Part) -> bool {
        let (Some(debian), Some(needed)) = (self.debian(), &part.needs) else {
            return false;
        };
        let source = debian
            .package_with(&needed.name)
            .and_then(|_| debian.source_of(&needed.name));
        source.is_none_or(|source| source.dependency_count > MOST_DEPENDENCIES)
    }

    /// For a source of Debian's, a part is also given up if no crate can be made of its library.
    fn provide_or_go_without(
        &mut self,
        build: &mut BuildDraft,
        part: &Part,
        name: &str,
        evidence: &str,
    ) -> Result<()> {
        match self.provide(build, name, evidence) {
            Err(error) if self.debian().is_some() && !self.supplier.has_source_for(name) => {
                let cause = error.to_string();
                let cause = cause.lines().next().unwrap_or_default();
                self.notes
                    .push(format!("there is no crate for {name}: {cause}"));
                build.turn(part, false);
                Ok(())
            }
            outcome => outcome,
        }
    }

    /// Fails if the library `name` may be what the project falls back on for want of another. That is
    /// so if a part has been given up unasked, and Debian does not build the source with `name`.
    fn check_no_trade(&self, build: &BuildDraft, name: &str) -> Result<()> {
        let Some(debian) = self.debian() else {
            return Ok(());
        };
        if debian.package_with(name).is_some() || self.supplier.has_source_for(name) {
            return Ok(());
        }
        for part in &build.parts {
            if let Some(lost) = &part.needs
                && part.is_stated
                && build.state_of(part) == Some(false)
                && !self.supplier.is_declined(&lost.name)
                && debian.package_with(&lost.name).is_some()
            {
                return Err(Missing {
                    name: lost.name.to_lowercase(),
                    user: self.draft.name.clone(),
                    is_optional: true,
                    evidence: format!("without it, the build would take {name} in its place"),
                }
                .into());
            }
        }
        Ok(())
    }

    /// Adds a dependency, or only its name if the draft has it under another.
    fn add(&mut self, mut dependency: Dependency) {
        let mut known = self.draft.dependencies.iter_mut();
        match known.find(|known| known.library_name() == dependency.library_name()) {
            Some(known) => known.names.append(&mut dependency.names),
            None => self.draft.dependencies.push(dependency),
        }
    }

    /// Provides a library that the build has asked for, as `evidence` says.
    fn provide(&mut self, build: &mut BuildDraft, name: &str, evidence: &str) -> Result<()> {
        if self.draft.dependency(name).is_none() {
            self.check_no_trade(build, name)?;
        }
        self.add_provided(build, name, evidence)
    }

    /// Adds a dependency, and turns on the part that needs it. `evidence` is for the error if it
    /// cannot be had.
    fn add_provided(&mut self, build: &mut BuildDraft, name: &str, evidence: &str) -> Result<()> {
        let index = part_about(&build.parts, name);
        if self.draft.dependency(name).is_none() {
            let provider = match self.supplier.provide(name, self.draft.source.debian()) {
                Ok(provider) => provider,
                Err(mut error) => {
                    // An error from a dependency's own dependency has been completed there.
                    if let Some(missing) = error.downcast_mut::<Missing>()
                        && missing.user.is_empty()
                    {
                        missing.user = self.draft.name.clone();
                        missing.is_optional = index.is_some();
                        missing.evidence = evidence.to_owned();
                    }
                    return Err(error);
                }
            };
            let dependency = Dependency::new(name, provider);
            self.add(dependency);
        }
        if let Some(index) = index {
            build.parts[index].needs.get_or_insert(Sought {
                name: name.to_owned(),
                is_module: false,
            });
            let part = build.parts[index].clone();
            build.turn(&part, true);
        }
        Ok(())
    }
}

/// The machine's own library, by the module that this machine has for it if the project names none.
pub fn of_the_system(library: &Sought) -> Provider {
    let name = library.name.to_lowercase();
    let lib = name.strip_prefix("lib").unwrap_or(&name).to_owned();
    let mut module = library.is_module.then(|| library.name.clone());
    if module.is_none() {
        let names = [library.name.clone(), lib.clone(), format!("lib{lib}")];
        module = names.into_iter().find(|name| tools::is_installed(name));
    }
    Provider::System { module, lib }
}

fn is_on_this_machine(library: &Sought) -> bool {
    match of_the_system(library) {
        Provider::System {
            module: Some(module),
            ..
        } => tools::is_installed(&module),
        Provider::System { lib, .. } => needs::compiler_file(&format!("lib{lib}.so")).is_absolute(),
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::author::build_draft::BuildSystem;
    use crate::author::source::PinnedSource;

    /// Has every library, and has been told to go without those in the list.
    struct Willing(&'static [&'static str]);

    impl Supplier for Willing {
        fn has_source_for(&self, _: &str) -> bool {
            false
        }

        fn is_declined(&self, name: &str) -> bool {
            self.0.contains(&name)
        }

        fn names(&self) -> Vec<String> {
            Vec::new()
        }

        fn provide(&mut self, name: &str, _: Option<&DebianPackage>) -> Result<Provider> {
            Ok(Provider::System {
                module: None,
                lib: name.to_owned(),
            })
        }
    }

    #[test]
    fn no_library_takes_the_place_of_one_that_was_given_up_unasked() {
        let part = Part {
            feature: "strong".into(),
            option: "STRONG".into(),
            description: String::new(),
            by_default: Some(true),
            is_stated: true,
            include: Setter::TurnOn("STRONG".into()),
            exclude: Setter::TurnOff("STRONG".into()),
            needs: Some(Sought {
                name: "strong".into(),
                is_module: false,
            }),
        };
        for (needed, declined, missing) in [
            ("weak", &[][..], Some("strong")),
            ("weak", &["strong"], None),
            ("usual", &[], None),
        ] {
            let debian = DebianPackage {
                package: "top".into(),
                suite: "stable".into(),
                homepage: None,
                build_depends: vec!["libstrong-dev".into(), "libusual-dev".into()],
            };
            let source = PinnedSource::Archive {
                location: String::new(),
                sha256: String::new(),
                debian: Some(debian),
            };
            let mut build = BuildDraft::new(BuildSystem::CMake, "");
            build.parts.push(part.clone());
            build.turn(&part, false);
            let mut supply = Supply {
                supplier: &mut Willing(declined),
                draft: &mut Draft::new("top".into(), "1".into(), source),
                notes: &mut Vec::new(),
            };
            let error = supply.provide(&mut build, needed, "it was not found").err();
            let named = error.map(|error| error.downcast::<Missing>().unwrap().name);
            assert_eq!(named.as_deref(), missing, "{needed}");
        }
    }
}
