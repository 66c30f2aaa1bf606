//! This file tries builds until one installs a static library that a crate can use.

use super::build_draft::{BuildDraft, BuildSystem, Setter};
use super::draft::Draft;
use super::failure::{Attempt, FailedAttempt};
use super::installation::Installation;
use super::needs::FoundLibrary;
use super::options::{ConfigureScript, ProjectOptions};
use super::workbench::Workbench;
use super::{systems, tree};
use crate::output::status;
use anyhow::{Error, Result, anyhow};

/// How often a failed build is tried again with what its errors suggest.
const MOST_REPAIRS: usize = 4;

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
    draft: &'a mut Draft,
    /// What the author should know.
    notes: &'a mut Vec<String>,
    /// The builds that were given up. The likeliest system is tried first, so it comes first here.
    dead_ends: Vec<DeadEnd>,
}

struct DeadEnd {
    build: BuildDraft,
    failure: FailedAttempt,
}

impl<'a> BuildSearch<'a> {
    pub fn new(bench: &'a Workbench, draft: &'a mut Draft, notes: &'a mut Vec<String>) -> Self {
        Self {
            bench,
            draft,
            notes,
            dead_ends: Vec::new(),
        }
    }

    /// Fills in how the draft is built and linked. After a failure, the draft has the likeliest
    /// build.
    pub fn run(mut self) -> Result<Installation> {
        let root = self.bench.source();
        let mut sources = tree::library_files(&root);
        sources.retain(|file| tree::is_source(file));
        // The C++ compiler is a part of a build's key, so a right guess here saves a second build.
        let cxx_sources = sources.iter().filter(|file| tree::is_cxx_source(file));
        self.draft.is_cxx = cxx_sources.count() * 2 > sources.len();

        for candidate in systems::candidates(&root, &self.draft.name) {
            if let Some(build) = candidate.into_build(&root, &self.draft.name)
                && let Some(installation) = self.try_system(&build)?
            {
                return Ok(installation);
            }
        }
        self.draft.build = None;
        self.draft.libs.clear();
        if sources.is_empty() {
            status("Building", "nothing: the source has no C or C++ file");
            if let Ok(installation) = self.build_draft()? {
                installation.complete_draft(self.draft, self.notes);
                return Ok(installation);
            }
        }
        Err(self.give_up())
    }

    /// Tries one build system, with whatever options make it work.
    fn try_system(&mut self, build: &BuildDraft) -> Result<Option<Installation>> {
        self.name_library_for(build);
        let mut detail = format!("with {:?}", build.system);
        if !build.subdir.is_empty() {
            detail += &format!(" in {}", build.subdir);
        }
        status("Configuring", detail);
        let options = ProjectOptions::of(build, &self.draft.name, self.bench);

        let installation = match self.try_with_repairs(build, &options)? {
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
        let installation = self.turn_off_dependencies(installation, &options)?;
        installation.complete_draft(self.draft, self.notes);
        Ok(Some(installation))
    }

    /// A `Cc` build must be told what to call its library. Other systems know that themselves.
    fn name_library_for(&mut self, build: &BuildDraft) {
        self.draft.libs.clear();
        if build.system == BuildSystem::Cc {
            self.draft.libs.push(self.draft.name_without_lib());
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
        let mut defaults = system.with(&options.essential);
        let mut build = defaults.with(&options.lean);
        let mut failure = match self.attempt(&build)? {
            Ok(installation) => return Ok(Ok(installation)),
            Err(failure) => failure,
        };

        // A hand-written script may answer sysforge's arguments with nothing but its usage. This
        // repair comes first, as the options in that usage would be mistaken for advice.
        if options.configure == Some(ConfigureScript::HandWritten) && failure.is_in_build() {
            let repaired = build.with(&[Setter::WithoutLinkageArgs]);
            match self.attempt(&repaired)? {
                Ok(installation) => return Ok(Ok(installation)),
                // The arguments were not the cause.
                Err(next) if next.is_at_same_step(&failure) => {}
                Err(next) => {
                    defaults.setters.push(Setter::WithoutLinkageArgs);
                    build = repaired;
                    failure = next;
                }
            }
        }

        let first = DeadEnd {
            build: build.clone(),
            failure: failure.clone(),
        };
        let mut repairs_left = MOST_REPAIRS;
        let mut is_lean = true;
        loop {
            let repairs = repairs(&build, options, &failure);
            if !repairs.is_empty() && repairs_left > 0 {
                repairs_left -= 1;
                build.setters.extend(repairs);
            } else if build.has(&Setter::ArchivesOnly) {
                // The lean build makes only the static libraries, which may need other targets.
                build = build.without(&Setter::ArchivesOnly);
            } else if is_lean && options.lean.iter().any(|setter| build.has(setter)) {
                is_lean = false;
                build = defaults.clone();
            } else {
                break;
            }
            failure = match self.attempt(&build)? {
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
        let omissions = failed.lacking(options.without_optional_parts());
        if omissions.is_empty() {
            return Ok(None);
        }
        let mut build = failed.with(&omissions);
        let mut outcome = self.attempt(&build)?;
        if outcome.is_ok() && omissions.len() <= MOST_RESTORED {
            for omission in &omissions {
                let fuller = build.without(omission);
                if self.attempt(&fuller)?.is_ok() {
                    build = fuller;
                }
            }
            // Each attempt has replaced the files of the one before it.
            outcome = self.attempt(&build)?;
        }
        match outcome {
            Ok(installation) => {
                let note = "the project's defaults do not build here, so the recipe turns off \
                            some of its features; check that you do not need them";
                self.notes.push(note.to_owned());
                Ok(Some(installation))
            }
            Err(failure) => {
                self.dead_ends.push(DeadEnd { build, failure });
                Ok(None)
            }
        }
    }

    /// Turns off the libraries that the build has found on this machine, as other machines may lack
    /// them.
    fn turn_off_dependencies(
        &mut self,
        mut installation: Installation,
        options: &ProjectOptions,
    ) -> Result<Installation> {
        let Some(mut build) = self.draft.build.clone() else {
            return Ok(installation);
        };
        let mut tried = Vec::new();
        // Each attempt replaces the files of the one before it, even if it is then rejected.
        let mut are_files_replaced = false;
        while let Some(found) = first_untried(&installation.needs.others, &tried) {
            let lib = &found.lib;
            tried.push(lib.clone());
            let setters = build.lacking(options.without_dependency(&names_of(&found)));
            if setters.is_empty() {
                continue;
            }
            let leaner = build.with(&setters);
            match self.attempt(&leaner)? {
                Ok(result) if !result.needs.has_other(lib) => {
                    self.notes.push(format!(
                        "the build found lib{lib} on this machine, and the recipe turns its use off"
                    ));
                    build = leaner;
                    installation = result;
                    are_files_replaced = false;
                }
                _ => {
                    let detail = format!("lib{lib}, as the build does not go without it");
                    status("Keeping", detail);
                    are_files_replaced = true;
                }
            }
        }
        if are_files_replaced {
            installation = self.attempt(&build)??;
        }
        Ok(installation)
    }

    /// Puts `build` into the draft and builds it, with a line of progress.
    fn attempt(&mut self, build: &BuildDraft) -> Attempt<Installation> {
        let flags = build.flags_call(self.draft.is_cxx);
        status("Building", format!("{build}{flags}"));
        self.draft.build = Some(build.clone());
        let outcome = self.build_draft()?;
        if let Err(failure) = &outcome {
            status("Failed", failure.gist());
        }
        Ok(outcome)
    }

    fn build_draft(&self) -> Attempt<Installation> {
        match self.bench.build(self.draft)? {
            Ok(prefix) => Installation::examine(&prefix, &self.draft.name, self.bench),
            Err(failure) => Ok(Err(failure)),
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
        self.draft.build = Some(likeliest.build.clone());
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
        for DeadEnd { build, failure } in others {
            message += &format!("\n  - {build}: {}", failure.gist());
        }
        anyhow!(message)
    }
}

/// The setters that `build` lacks, and that might avoid its `failure`.
fn repairs(build: &BuildDraft, options: &ProjectOptions, failure: &FailedAttempt) -> Vec<Setter> {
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

fn first_untried(libraries: &[FoundLibrary], tried: &[String]) -> Option<FoundLibrary> {
    let untried = libraries.iter().find(|found| !tried.contains(&found.lib));
    untried.cloned()
}

/// The names by which a project's options may call a library.
fn names_of(library: &FoundLibrary) -> Vec<&str> {
    let mut names = vec![library.lib.as_str()];
    if let Some(module) = &library.module {
        names.push(module);
    }
    if library.lib == "ssl" || library.lib == "crypto" {
        names.push("openssl");
    }
    names
}
