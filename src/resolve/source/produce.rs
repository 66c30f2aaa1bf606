//! Step 4: a new build.

use super::lookup::Lookup;
use super::prepare::SourceBuild;
use super::{dependency, sharing};
use crate::build::{Outcome, Workspace, advice};
use crate::error::{Error, ErrorKind, Result, bail};
use crate::fetch::fallback::Reach;
use crate::fields::Fields;
use crate::host::jobs::Jobs;
use crate::host::tree::{self, EntryKind, Scope};
use crate::host::{cargo, env, fs, journal};
use crate::installed::{Installed, Obtained};
use crate::key::Key;
use crate::probe::needs;
use crate::reads::{self, BuiltAgainst, Verdict};
use crate::store::entry;
use crate::store::{Store, trust};
use crate::watch::Accident;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

impl SourceBuild<'_> {
    /// Brings the source into the store, unless another process builds it meanwhile.
    pub(super) fn fetch(&self, libraries: &BuiltAgainst) -> Result<Lookup> {
        let _lock = self
            .key
            .as_ref()
            .map(|key| self.store.lock(&self.recipe.name, &key.id))
            .transpose()?;
        let lookup = self.stored(libraries)?;
        if let Lookup::Missing = lookup {
            self.source.fetch(&self.fetcher)?;
        }
        Ok(lookup)
    }

    /// Brings the source into the store. If that fails, Cargo is told to watch where it may appear.
    pub(in crate::resolve) fn fetch_source(&self) -> Result<()> {
        self.source
            .fetch(&self.fetcher)
            .inspect_err(|_| self.fetcher.watch_folders())
    }

    /// Whether the source is in the store or in a local folder.
    pub(in crate::resolve) fn is_on_this_machine(&self) -> bool {
        self.source
            .fetch(&self.fetcher.clone().within(Reach::ThisMachine))
            .is_ok()
    }

    /// Why the source cannot be had, where that is certain without asking the network.
    pub(in crate::resolve) fn lack_of_source(&self) -> Option<Error> {
        let may_be_reused = self.is_undecided
            || env::setting("SYSFORGE_REMOTE_CACHE").is_ok_and(|list| list.is_some());
        if may_be_reused || !self.fetcher.stays_on_this_machine() {
            return None;
        }
        self.source.fetch(&self.fetcher).err()
    }

    /// Builds, unless another process does meanwhile. Nothing starts once `failed` is set, which a
    /// failure does before it frees its job slot.
    pub(in crate::resolve) fn build(
        &self,
        dependencies: &[Arc<Installed>],
        has_siblings: bool,
        failed: &AtomicBool,
    ) -> Result<Option<Installed>> {
        let Some(key) = &self.key else {
            bail!(MissingTool, "a compiler or a dependency is missing");
        };
        let libraries = dependency::built_against(dependencies);
        let _lock = self.store.lock(&self.recipe.name, &key.id)?;
        let lookup = if self.is_undecided {
            self.reused(&libraries)
        } else {
            self.stored(&libraries)
        };
        if let Lookup::Found(installed) = lookup? {
            return Ok(Some(*installed));
        }
        if self.is_undecided {
            needs::check_all(&self.plan.needs)?;
        }
        let _slot = Jobs::get()?.acquire()?;
        if failed.load(Ordering::Relaxed) {
            return Ok(None);
        }
        let built = self.build_afresh(key, dependencies, &libraries, has_siblings);
        failed.fetch_or(built.is_err(), Ordering::Relaxed);
        built.map(Some)
    }

    fn build_afresh(
        &self,
        key: &Key,
        dependencies: &[Arc<Installed>],
        libraries: &BuiltAgainst,
        has_siblings: bool,
    ) -> Result<Installed> {
        let started = Instant::now();
        let workspace = Workspace::new(&self.plan)?;
        let copied = self.source.copy_to(&workspace.source(), &self.fetcher);
        let pointers = match copied.and_then(|()| self.source.lfs_pointers(&workspace.source())) {
            Ok(pointers) => pointers,
            Err(error) => {
                workspace.remove();
                return Err(error);
            }
        };
        let staged = if self.plan.only_copies() {
            Vec::new()
        } else {
            dependency::stage(dependencies, &workspace)?
        };
        let built = self
            .plan
            .run(&workspace, &staged, has_siblings)
            .and_then(|outcome| {
                self.check_result(&workspace, &outcome)?;
                Ok(outcome)
            });
        // A source that is installed whole may hold pictures and test data beside what the recipe names.
        let has_spare_files = self.plan.only_copies()
            && !(self.recipe.libs.is_empty() && self.recipe.headers.is_empty());
        let outcome = pointers
            .judge(built, (!has_spare_files).then(|| workspace.prefix()))
            .map_err(|error| {
                error.followed_by(format!(
                    "The log and the build's files: {}",
                    workspace.log().display()
                ))
            })?;
        let read = if self.plan.only_copies() {
            Fields::default()
        } else {
            self.surroundings.record(
                &self.plain_inputs,
                &outcome.observed,
                libraries,
                &workspace,
            )?
        };

        let dir = workspace.root().join("entry");
        fs::rename(&workspace.prefix(), &dir.join("prefix"))?;
        fs::rename(&workspace.log(), &dir.join(entry::LOG))?;
        if let Some(advice) = &outcome.static_advice {
            fs::write(&dir.join(entry::ADVICE), advice)?;
        }
        let id = entry::seal(&dir, &key.inputs, &read, started.elapsed().as_secs_f64())?;
        match &outcome.observed.accident {
            Some(accident) => self.leave_unstored(accident),
            None if sharing::objection_to(reads::Reach::of(&read))?.is_some() => {
                Store::add_private_build(&id, &dir)?
            }
            None => {
                self.store.add_build(&id, &dir, Some(trust::BUILT_HERE));
                self.discard_rivals(&id, libraries)?;
                self.store.trim()?;
            }
        }
        if let Some(refusals) = &outcome.refusals {
            journal::add_remark(&format!(
                "{} was built all the same. {refusals}",
                self.recipe.name
            ));
        }
        let installed = self.lay_out(&dir, &id, Obtained::Built);
        workspace.remove();
        installed
    }

    fn leave_unstored(&self, accident: &Accident) {
        cargo::warn(format!(
            "the build of {} is not stored, as {accident}",
            self.recipe.name
        ));
        // Cargo watches a file that has changed, but would keep the result of a passing failure.
        if !matches!(accident, Accident::Changed { .. }) {
            cargo::rerun_next_time();
        }
    }

    /// Removes the key's other entries that match here. They were damaged or unwanted, and would be found again.
    fn discard_rivals(&self, id: &str, libraries: &BuiltAgainst) -> Result<()> {
        for dir in self.store.variants(entry::key_of(id)) {
            let (other, read) = (
                fs::file_name(&dir),
                entry::read_set(&dir).unwrap_or_default(),
            );
            if other != id
                && self.verdict(&other, &read, libraries, self.store.is_private(&dir))?
                    == Verdict::Matches
            {
                let _ = self.store.discard(&dir);
            }
        }
        Ok(())
    }

    /// Install rules can succeed without installing the library.
    fn check_result(&self, workspace: &Workspace, outcome: &Outcome) -> Result<()> {
        let (prefix, mut files) = (&workspace.prefix(), Vec::new());
        tree::walk(prefix, Scope::All, &mut |_, name, node| {
            if !matches!(node, EntryKind::Dir) && !name.starts_with("share/licenses") {
                files.push(crate::host::paths::text(name));
            }
            Ok(())
        })?;
        let problem = match self.check(prefix, Obtained::Built) {
            Ok(_) if !files.is_empty() => return Ok(()),
            Ok(_) => "the prefix is empty".to_owned(),
            Err(error) => error
                .to_string()
                .replace(&prefix.display().to_string(), "PREFIX"),
        };
        let (mut files, others): (Vec<String>, Vec<String>) =
            files.into_iter().partition(|file| file.starts_with("lib"));
        files.extend(others);
        let more = if files.len() > 12 {
            format!(", and {} more", files.len() - 12)
        } else {
            String::new()
        };
        let list = if files.is_empty() {
            "nothing".to_owned()
        } else {
            files[..files.len().min(12)].join(", ")
        };
        let mut message = format!(
            "the build ended, but its result is unusable: {problem}\nIt installed: {list}{more}"
        );
        if problem.contains("a static link was asked for") {
            message += &format!(
                "\n{}",
                outcome
                    .static_advice
                    .as_deref()
                    .unwrap_or(advice::GENERAL_STATIC_ADVICE)
            );
        } else if let Some(call) = self
            .libs_call(prefix)
            .filter(|_| problem.starts_with("no "))
        {
            message += &format!("\nIts libraries are {call}.");
        }
        if let Some(refusals) = &outcome.refusals {
            message += &format!("\n{refusals}");
        }
        Err(Error::new(ErrorKind::Build, message))
    }
}
