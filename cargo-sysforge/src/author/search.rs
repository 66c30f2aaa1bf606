//! This file tries builds until one installs a static library that a crate can use.

use super::build_draft::{BuildDraft, BuildSystem, Setter};
use super::dependency::{Dependency, Published, is_same_library};
use super::failure::{Attempt, FailedAttempt};
use super::installation::Installation;
use super::needs::FoundLibrary;
use super::options::{ConfigureScript, ProjectOptions};
use super::sought::{self, NotFound, Sought};
use super::supply::Supply;
use super::workbench::Workbench;
use super::{systems, tree};
use crate::output::status;
use anyhow::{Error, Result, anyhow, bail};
use std::path::PathBuf;

/// How often the dependencies are changed after a build has worked.
const MOST_ROUNDS: usize = 8;

/// How often a failed build is tried again with what its errors suggest.
pub(super) const MOST_REPAIRS: usize = 4;

/// If a build works only with more options than this turned off, they are not tried one by one.
const MOST_RESTORED: usize = 8;

/// What today's compilers and linkers say about old code, and the flag that lets it build.
const CURES: [(&str, &str); 3] = [
    (
        "can be overwritten at link time",
        "-fno-semantic-interposition",
    ),
    ("multiple definition of", "-fcommon"),
    ("[-Werror", "-w"),
];

/// The search for a build that works.
pub struct BuildSearch<'a> {
    bench: &'a Workbench,
    supply: Supply<'a>,
    /// What the files of the build system in hand look for.
    sought: Vec<Sought>,
    /// The builds that were given up. The likeliest system is tried first, so it comes first here.
    dead_ends: Vec<DeadEnd>,
}

struct DeadEnd {
    build: BuildDraft,
    dependencies: Vec<Dependency>,
    failure: FailedAttempt,
}

impl<'a> BuildSearch<'a> {
    pub fn new(bench: &'a Workbench, supply: Supply<'a>) -> Self {
        Self {
            bench,
            supply,
            sought: Vec::new(),
            dead_ends: Vec::new(),
        }
    }

    /// Fills in how the draft is built and linked. After a failure, the draft has the likeliest
    /// build.
    pub fn run(mut self) -> Result<(Installation, ProjectOptions)> {
        let root = self.bench.source();
        let mut sources = tree::library_files(&root);
        sources.retain(|file| tree::is_source(file));
        // The C++ compiler is a part of a build's key, so a right guess here saves a second build.
        let cxx_sources = sources.iter().filter(|file| tree::is_cxx_source(file));
        self.supply.draft.is_cxx = cxx_sources.count() * 2 > sources.len();

        for candidate in systems::candidates(&root, &self.supply.draft.name) {
            if let Some(build) = candidate.into_build(&root, &self.supply.draft.name)
                && let Some(found) = self.try_system(&build)?
            {
                return Ok(found);
            }
        }
        self.supply.draft.build = None;
        self.supply.draft.dependencies.clear();
        self.supply.draft.libs.clear();
        if sources.is_empty() {
            status("Building", "nothing: the source has no C or C++ file");
            if let Ok(installation) = Installation::build(self.bench, self.supply.draft, None)? {
                installation.complete_draft(self.supply.draft, self.supply.notes);
                return Ok((installation, ProjectOptions::default()));
            }
        }
        Err(self.give_up())
    }

    /// Tries one build system, with whatever options make it work.
    fn try_system(
        &mut self,
        system: &BuildDraft,
    ) -> Result<Option<(Installation, ProjectOptions)>> {
        self.name_library_for(system);
        self.supply.draft.dependencies.clear();
        let mut detail = format!("with {:?}", system.system);
        if !system.subdir.is_empty() {
            detail += &format!(" in {}", system.subdir);
        }
        status("Configuring", detail);
        self.sought = sought::in_build_files(&self.bench.source(), system.system);
        let (build, options) = self.first_draft(system)?;

        let installation = match self.try_with_repairs(&build, &options)? {
            Ok(installation) => installation,
            Err(dead_end) => {
                let failed = dead_end.build.clone();
                self.dead_ends.push(dead_end);
                match self.try_without_optional_parts(&failed, &options)? {
                    Some(installation) => installation,
                    None => return Ok(None),
                }
            }
        };
        let installation = self.settle_dependencies(installation, &options)?;
        installation.complete_draft(self.supply.draft, self.supply.notes);
        Ok(Some((installation, options)))
    }

    /// Asks the project for its options, and gives it the dependencies that are at hand. A project
    /// that has missed any is asked again once it has more.
    fn first_draft(&mut self, system: &BuildDraft) -> Result<(BuildDraft, ProjectOptions)> {
        let mut prefixes = Vec::new();
        loop {
            let name = self.supply.draft.name.clone();
            let mut options = ProjectOptions::of(system, &name, self.bench, &prefixes);
            if let Some(lib) = &self.supply.draft.only_lib
                && system.system == BuildSystem::Autotools
            {
                let project = self.bench.source().join(&system.subdir);
                options.lean.append(&mut systems::stop_after(&project, lib));
            }
            let mut build = system.with(&options.essential);
            build.parts = options.parts(&name, &self.sought);
            let missed = options.parts_for_missed_packages(&build.parts, &self.sought);
            let has_missed_any = options.failure.is_some() || !missed.is_empty();
            build.parts.extend(missed);
            if options.configure.is_some() {
                for (other_name, library) in sought::by_other_names(&self.bench.source()) {
                    let mut parts = build.parts.iter_mut();
                    if let Some(part) =
                        parts.find(|part| is_same_library(&part.feature, &other_name))
                    {
                        part.needs.get_or_insert(library);
                    }
                }
            }
            // If this stops for a dependency, the draft that is left has the build so far.
            self.supply.draft.build = Some(build.with(&options.lean));
            let known = self.supply.draft.dependencies.len();
            let code = self.code_dir();
            self.supply.offer(&mut build, &self.sought, &code)?;
            // The project was asked with its defaults, so it may miss what is off by now.
            if let Some(log) = &options.failure
                && let Some(missing) = self.missing_in(log)
                && !build.goes_without(&missing.name)
            {
                self.supply.provide_missing(&mut build, missing)?;
            }
            if has_missed_any && self.supply.draft.dependencies.len() > known {
                self.supply.draft.build = Some(build);
                prefixes = self.bench.dependency_prefixes(self.supply.draft)?;
                continue;
            }
            // CMake lists the packages at the project's end, which the defaults did not reach.
            if options.failure.is_some() {
                options.list_packages(&build, self.bench, &prefixes);
                for part in options.parts_for_missed_packages(&build.parts, &self.sought) {
                    build.turn(&part, self.supply.draft.dependency_of(&part).is_some());
                    build.parts.push(part);
                }
            }
            return Ok((build, options));
        }
    }

    /// The directory with the code of the library that is wanted.
    fn code_dir(&self) -> PathBuf {
        let root = self.bench.source();
        let mut dirs = crate::files::children(&root).into_iter();
        let own = self.supply.draft.only_lib.as_ref().and_then(|lib| {
            dirs.find(|dir| {
                dir.is_dir()
                    && is_same_library(&dir.file_name().unwrap_or_default().to_string_lossy(), lib)
            })
        });
        own.unwrap_or(root)
    }

    /// A `Cc` build must be told what to call its library. Other systems know that themselves.
    fn name_library_for(&mut self, build: &BuildDraft) {
        self.supply.draft.libs.clear();
        if build.system == BuildSystem::Cc {
            self.supply
                .draft
                .libs
                .push(self.supply.draft.name_without_lib());
        }
    }

    /// Tries the lean build, which leaves out examples, tools and the like. It then repairs what
    /// the errors name, and last falls back on the project's defaults. If nothing works, the lean
    /// build's failure is returned.
    fn try_with_repairs(
        &mut self,
        system: &BuildDraft,
        options: &ProjectOptions,
    ) -> Result<Result<Installation, DeadEnd>> {
        let mut build = system.with(&options.lean);
        let mut failure = match self.attempt(&mut build)? {
            Ok(installation) => return Ok(Ok(installation)),
            Err(failure) => failure,
        };

        // A hand-written script may answer sysforge's arguments with nothing but its usage. This
        // repair comes first, as the options in that usage would be mistaken for advice.
        if options.configure == Some(ConfigureScript::HandWritten) && failure.is_in_build() {
            let mut repaired = build.with(&[Setter::WithoutLinkageArgs]);
            match self.attempt(&mut repaired)? {
                Ok(installation) => return Ok(Ok(installation)),
                // The arguments were not the cause.
                Err(next) if next.is_at_same_step(&failure) => {}
                Err(next) => {
                    build = repaired;
                    failure = next;
                }
            }
        }

        let first = self.dead_end(build.clone(), failure.clone());
        let mut repairs_left = MOST_REPAIRS;
        let mut is_lean = true;
        loop {
            let project = self.bench.source().join(&build.subdir);
            let mut repairs = self
                .supply
                .permitted(&build, repairs(&build, options, &failure));
            let avoidance = build.lacking(systems::avoid_asides(&project, &failure.whole_log()));
            if !avoidance.is_empty() {
                repairs = avoidance;
            }
            if !repairs.is_empty() && repairs_left > 0 {
                repairs_left -= 1;
                build.setters.extend(repairs);
            } else if build.has(&Setter::ArchivesOnly) {
                // The lean build makes only the static libraries, which may need other targets.
                build = build.without(&Setter::ArchivesOnly);
            } else if is_lean && options.lean.iter().any(|setter| build.has(setter)) {
                is_lean = false;
                build
                    .setters
                    .retain(|setter| !options.lean.contains(setter));
            } else {
                break;
            }
            failure = match self.attempt(&mut build)? {
                Ok(installation) => return Ok(Ok(installation)),
                Err(failure) => failure,
            };
        }
        Ok(Err(first))
    }

    /// Turns off all that is optional, and then turns each part on again if that does no harm.
    fn try_without_optional_parts(
        &mut self,
        failed: &BuildDraft,
        options: &ProjectOptions,
    ) -> Result<Option<Installation>> {
        // Each omission is a setter that turns one part off.
        let omissions = self
            .supply
            .permitted(failed, options.without_optional_parts());
        if omissions.is_empty() {
            return Ok(None);
        }
        let mut build = failed.with(&omissions);
        let mut outcome = self.attempt(&mut build)?;
        if outcome.is_ok() && omissions.len() <= MOST_RESTORED {
            for omission in &omissions {
                let mut fuller = build.without(omission);
                if self.attempt(&mut fuller)?.is_ok() {
                    build = fuller;
                }
            }
            // Each attempt has replaced the files of the one before it.
            outcome = self.attempt(&mut build)?;
        }
        match outcome {
            Ok(installation) => {
                let note = "the project's defaults do not build here, so the recipe turns off \
                            some of its features; check that you do not need them";
                self.supply.notes.push(note.to_owned());
                Ok(Some(installation))
            }
            Err(failure) => {
                self.dead_ends.push(self.dead_end(build, failure));
                Ok(None)
            }
        }
    }

    /// Goes on until the build takes nothing from this machine that the recipe does not name, and
    /// would take nothing more from another.
    fn settle_dependencies(
        &mut self,
        mut installation: Installation,
        options: &ProjectOptions,
    ) -> Result<Installation> {
        // The libraries that the build cannot go without, at least not without taking another.
        let mut kept: Vec<String> = Vec::new();
        let mut may_pin = true;
        for _ in 0..MOST_ROUNDS {
            let Some(working) = self.supply.draft.build.clone() else {
                return Ok(installation);
            };
            let dependencies = self.supply.draft.dependencies.clone();
            let script = self.supply.draft.trial_script("");
            let mut build = working.clone();
            let found = self.unnamed_libraries(&installation);
            let mut turned_off = found.clone();
            turned_off.retain(|library| {
                !kept.contains(&library.lib) && self.supply.turn_off(&mut build, library, options)
            });
            // A library without an option may go with one that has.
            if turned_off.is_empty() {
                for library in &found {
                    self.supply
                        .provide_found(&mut build, library, !kept.contains(&library.lib))?;
                }
            }
            if may_pin && (found.is_empty() || !turned_off.is_empty()) {
                self.supply.pin_unused(&mut build, &installation);
            }
            self.supply.draft.build = Some(build.clone());
            if self.supply.draft.trial_script("") == script {
                self.supply.complete_parts(&build);
                return Ok(installation);
            }

            let is_new = |library: &FoundLibrary| !installation.needs.has_other(&library.lib);
            match self.attempt(&mut build)? {
                Ok(result)
                    if turned_off.is_empty()
                        || !self.unnamed_libraries(&result).iter().any(is_new) =>
                {
                    installation = result;
                    continue;
                }
                Ok(_) => status(
                    "Keeping",
                    format!(
                        "{}, as the build would take another library in its place",
                        turned_off[0].name()
                    ),
                ),
                Err(failure) if turned_off.is_empty() && !found.is_empty() => {
                    bail!(
                        "the library builds with this machine's dependencies, but not with those from source: {failure}"
                    )
                }
                Err(_) => {}
            }
            match turned_off.first() {
                Some(library) => kept.push(library.lib.clone()),
                None => may_pin = false,
            }
            self.supply.draft.dependencies = dependencies;
            // Each attempt has replaced the files of the one before it.
            installation = self.attempt(&mut working.clone())??;
        }
        bail!(
            "the build goes on taking other libraries from this machine; name them with `--with` or `--without`"
        )
    }

    /// The libraries that the build has used, and that the draft does not name.
    fn unnamed_libraries(&self, installation: &Installation) -> Vec<FoundLibrary> {
        let mut found = installation.needs.others.clone();
        // A dependency's own dependency is not always there, as an installed one may be shared.
        for lib in &installation.needs.provided {
            if Published::named(lib).is_some() {
                found.push(FoundLibrary {
                    lib: lib.clone(),
                    module: None,
                });
            }
        }
        found.retain(|library| self.supply.draft.dependency(library.name()).is_none());
        found
    }

    /// Puts `build` into the draft and builds it, with a line of progress. What it turns out to need
    /// is provided, which may change `build`.
    fn attempt(&mut self, build: &mut BuildDraft) -> Attempt<Installation> {
        loop {
            let flags = build.flags_call(self.supply.draft.is_cxx);
            status("Building", format!("{build}{flags}"));
            self.supply.draft.build = Some(build.clone());
            let failure = match Installation::build(self.bench, self.supply.draft, None)? {
                Ok(installation) => return Ok(Ok(installation)),
                Err(failure) if failure.is_of_dependency => {
                    bail!("a dependency does not build: {failure}")
                }
                Err(failure) => failure,
            };
            status("Failed", failure.gist());
            match self.missing_in(&failure.whole_log()) {
                Some(missing) => self.supply.provide_missing(build, missing)?,
                None => return Ok(Err(failure)),
            }
        }
    }

    fn missing_in(&self, log: &str) -> Option<NotFound> {
        self.supply
            .missing_in(log, &self.sought, &self.bench.source())
    }

    fn dead_end(&self, build: BuildDraft, failure: FailedAttempt) -> DeadEnd {
        DeadEnd {
            build,
            dependencies: self.supply.draft.dependencies.clone(),
            failure,
        }
    }

    /// Leaves the likeliest build in the draft, and says why each build failed.
    fn give_up(mut self) -> Error {
        let dead_ends = std::mem::take(&mut self.dead_ends);
        let Some((likeliest, others)) = dead_ends.split_first() else {
            return anyhow!(
                "the source has no CMakeLists.txt, configure, meson.build, Makefile, C file or \
                 header; is it a C or C++ library?"
            );
        };
        self.supply.draft.build = Some(likeliest.build.clone());
        self.supply.draft.dependencies = likeliest.dependencies.clone();
        self.supply.complete_parts(&likeliest.build);
        self.name_library_for(&likeliest.build);
        // The log is removed together with the workbench.
        let mut message = format!(
            "no build of the source worked. {} gave:\n{}",
            likeliest.build,
            likeliest.failure.without_log_path()
        );
        if !others.is_empty() {
            message += "\nThese failed too:";
        }
        for DeadEnd { build, failure, .. } in others {
            message += &format!("\n  - {build}: {}", failure.gist());
        }
        anyhow!(message)
    }
}

/// The setters that `build` lacks, and that might avoid its `failure`.
pub(super) fn repairs(
    build: &BuildDraft,
    options: &ProjectOptions,
    failure: &FailedAttempt,
) -> Vec<Setter> {
    let excerpt = failure.excerpt().join("\n");
    let mut repairs = options.without_parts_named_in(&excerpt);
    // A build that misses a file may be looking for it in the wrong directory.
    let misses_file = excerpt.contains("No such file") || excerpt.contains("No rule to make");
    if misses_file && options.configure.is_some() {
        repairs.push(Setter::InSource);
    }
    let mut repairs = build.lacking(repairs);
    if repairs.is_empty() {
        let log = failure.whole_log();
        for (complaint, flag) in CURES {
            if log.contains(complaint) {
                repairs.push(Setter::CompilerFlag(flag));
            }
        }
    }
    build.lacking(repairs)
}
