//! One pin of one library, from its key to a finished entry in the store.
//!
//! [`FromSource::new`] plans the build and makes its key, which needs no download.
//! [`FromSource::earlier`] looks for a stored build with that key whose read set matches this
//! machine. If there is none, [`FromSource::build`] runs the plan under the watcher, and stores the
//! result together with what the build has read.

use super::dependency::{self, Dependencies};
use super::key::{Ingredients, KeyWithSecrets};
use super::product::Product;
use super::reuse::{Earlier, Reuse, Suitability, suitability};
use super::sharing;
use crate::build::{self, Outcome, PlatformNames, Workspace};
use crate::error::{Error, Result, bail};
use crate::fetch::{Fetcher, SourceTree};
use crate::fields::Fields;
use crate::host::events::{self, Event, Maker};
use crate::host::jobs::Jobs;
use crate::host::survey::RemoteUse;
use crate::host::{cargo, directives, env, fs, locked, settings, watches};
use crate::installed::Installed;
use crate::key::Key;
use crate::plan::{self, Plan};
use crate::probe::{Linkage, needs};
use crate::reads::{self, BuiltAgainst, Surroundings};
use crate::recipe::{Library, Need};
use crate::record::{Record, RemoteReport};
use crate::resolve::call::FETCH_DIR;
use crate::resolve::candidate::Candidate;
use crate::resolve::purpose::Purpose;
use crate::resolve::search::Search;
use crate::store::Store;
use crate::store::entry::{self, EntryDir};
use crate::store::trust::{PublicKeys, Voucher};
use crate::watch::Accident;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Instant;

/// A build that has been planned, and has not been run.
pub(in crate::resolve) struct FromSource<'a> {
    tree: SourceTree,
    pub(super) fetcher: Fetcher,
    plan: Plan<'a>,
    /// `None` if a compiler or a dependency is missing.
    key: Option<KeyWithSecrets>,
    /// The key without the dependencies, which only a survey needs. See [`Record::own_key`].
    own_key: Option<String>,
    /// What the build is expected to give, and where that goes.
    product: Product<'a>,
    reuse: Reuse,
    remotes: Mutex<RemoteReport>,
    /// Set by `select` where an earlier build can be compared with this machine only after the
    /// dependencies have been built. [`build`](Self::build) then looks for it again.
    pub(super) is_undecided: bool,
    /// Set by `select` where it has already tried in vain to fetch every pin.
    pub(super) failed_fetch: Option<Error>,
}

impl<'a> FromSource<'a> {
    pub(super) fn new(
        search: &Search<'a>,
        candidate: &Candidate,
        dependencies: &Dependencies,
    ) -> Result<Self> {
        let call = search.call;
        let location = candidate.location(&call.platform.target)?;
        let recipe = recipe_for(search, candidate, dependencies)?;
        let store = match call.purpose {
            Purpose::Step { is_shared: false } => Store::in_out_dir()?,
            _ => Store::for_script()?,
        };
        let fetch_dir = cargo::own_dir(FETCH_DIR)?;
        let fetcher = Fetcher::new(&store, recipe.source_name(), &fetch_dir)?;
        let options = plan::options(&recipe)?;
        let linkage = search.choice.linkage(Linkage::StaticFirst);
        let is_static = linkage.tries_static_first();
        let arguments = &search.choice.configure_args;
        let mut plan = Plan::new(call.platform, &recipe, &options, is_static, arguments)?;
        let tree = SourceTree::read(location, &candidate.patches, &fetcher)?;
        if tree.is_git() {
            plan.add_need(Need::tool("git"));
        }
        // In a survey, another crate's library may just not have been built yet.
        if call.survey.is_none() {
            for name in dependencies.with_only_declarations() {
                plan.add_need(Need::unmet(format!(
                    "its dependency {name} has only declarations"
                )));
            }
        }

        let version = (!candidate.is_replaced).then(|| recipe.version.clone());
        let ingredients = Ingredients {
            recipe: &recipe,
            version: version.as_deref(),
            tree: &tree,
            plan: &plan,
            dependencies,
        };
        let mut places = dependencies.places();
        let key = ingredients.key(&mut places)?;
        let own_key = match call.survey {
            Some(_) => ingredients.own_key(&mut places)?,
            None => None,
        };
        let mut reuse = Reuse {
            key_id: key.as_ref().map(|made| made.key.id.clone()),
            public_keys: PublicKeys::from_variable()?,
            misses: Mutex::default(),
        };
        if plan::is_named_in("SYSFORGE_REBUILD", &recipe)? {
            // With no key to look for, no earlier build is found.
            reuse.key_id = None;
        }
        let product = Product {
            surroundings: Surroundings::new(places, plan.tools.as_ref(), &store),
            call,
            recipe,
            version,
            linkage,
            is_static_throughout: search.choice.is_static_throughout,
            options,
            store,
        };
        Ok(Self {
            tree,
            fetcher,
            plan,
            key,
            own_key,
            product,
            reuse,
            remotes: Mutex::default(),
            is_undecided: false,
            failed_fetch: None,
        })
    }

    /// The version of the pin, also where the user has replaced its source.
    pub(in crate::resolve) fn pin(&self) -> &str {
        &self.product.recipe.version
    }

    pub(in crate::resolve) fn key(&self) -> Option<&Key> {
        Some(&self.key.as_ref()?.key)
    }

    /// What must be on the machine before anything starts. A build that may not be needed after all
    /// checks its needs later.
    pub(in crate::resolve) fn needs(&self) -> &[Need] {
        if self.is_undecided {
            &[]
        } else {
            self.plan.needs()
        }
    }

    /// An earlier build, from the store or else from where `remotes` allows.
    pub(super) fn earlier(&self, libraries: &BuiltAgainst, remotes: RemoteUse) -> Result<Earlier> {
        let stored = self.reuse.stored(&self.product, libraries)?;
        if matches!(stored, Earlier::Found(_)) || remotes == RemoteUse::Leave {
            return Ok(stored);
        }
        let report = &mut *locked(&self.remotes);
        #[cfg(feature = "archive")]
        {
            let mut search = super::remotes::RemoteSearch {
                product: &self.product,
                reuse: &self.reuse,
                fetcher: &self.fetcher,
                libraries,
                only_looks: remotes == RemoteUse::Look,
                report,
            };
            match search.run()? {
                Earlier::Missing => {}
                remote => return Ok(remote),
            }
        }
        #[cfg(not(feature = "archive"))]
        if settings::setting("SYSFORGE_REMOTE_CACHE")?.is_some() {
            let problem = "SYSFORGE_REMOTE_CACHE is ignored without sysforge's `archive` feature";
            directives::warn(problem);
            report.misses = vec![problem.to_owned()];
        }
        Ok(stored)
    }

    /// Brings the source into the store, unless another process has finished the build meanwhile.
    pub(super) fn fetch(&self, libraries: &BuiltAgainst) -> Result<Earlier> {
        let _lock = match self.key() {
            Some(key) => self.product.store.lock(&self.plan.name, key.id.as_str())?,
            None => None,
        };
        let earlier = self.earlier(libraries, RemoteUse::Leave)?;
        if let Earlier::Missing = earlier {
            self.tree.fetch(&self.fetcher)?;
        }
        Ok(earlier)
    }

    /// How many archives, commits and patches the build has to fetch, or take from the store.
    pub(in crate::resolve) fn download_count(&self) -> usize {
        self.tree.download_count()
    }

    /// Brings the source into the store before any build starts. A build that may not be needed
    /// after all fetches it later.
    pub(in crate::resolve) fn fetch_ahead(&self) -> Result<()> {
        match &self.failed_fetch {
            Some(error) => Err(error.clone()),
            None if self.is_undecided => Ok(()),
            None => self.tree.fetch(&self.fetcher),
        }
    }

    /// Adds what a survey wants to know. Returns the error for what a pending build lacks, if
    /// anything.
    pub(in crate::resolve) fn add_to_record(
        &self,
        is_pending: bool,
        record: &mut Record,
    ) -> Result<Option<Error>> {
        record.own_key = self.own_key.clone();
        record.remotes = locked(&self.remotes).clone();
        if !is_pending {
            return Ok(None);
        }
        record.misses = locked(&self.reuse.misses).clone();
        let reach = reads::Reach::with(self.plan.foreseen_blindness().as_ref());
        record.unshared = sharing::objection_to(reach)?;

        let survey = self.product.call.survey.as_ref();
        let wants_report = survey.is_some_and(|survey| survey.remotes == RemoteUse::Look);
        let may_be_reused =
            self.is_undecided || settings::setting("SYSFORGE_REMOTE_CACHE")?.is_some();
        // The network is not asked only to report a missing source.
        if let Some(error) = &self.failed_fetch {
            record.lack_of_source = Some(error.to_string());
        } else if wants_report
            && !may_be_reused
            && self.fetcher.stays_on_this_machine()
            && let Err(error) = self.tree.fetch(&self.fetcher)
        {
            record.lack_of_source = Some(error.to_string());
        }
        for missing in needs::all_missing(self.needs())? {
            record.missing.push(missing.problem);
            record.missing_packages.extend(missing.package);
        }
        if record.missing.is_empty() {
            return Ok(None);
        }
        Ok(needs::check_all(self.needs()).err())
    }

    /// What [`build`](Self::build) needs from the thread that has called sysforge.
    pub(in crate::resolve) fn platform_names(&self) -> Result<PlatformNames> {
        build::platform_names(&self.plan)
    }

    /// Builds the library, unless another process has done so meanwhile. An error in `names` counts
    /// only if it comes to a build. `has_siblings` says that other builds of this call may run at
    /// the same time, and share the job slots.
    ///
    /// The result is `None` if `has_failed` shows that another build of this call has failed. A
    /// build sets that before it frees its job slot, so that none starts after a failure.
    pub(in crate::resolve) fn build(
        &self,
        names: Result<PlatformNames>,
        dependencies: &[Arc<Installed>],
        has_siblings: bool,
        has_failed: &AtomicBool,
    ) -> Result<Option<Installed>> {
        let Some(key) = &self.key else {
            bail!(MissingTool, "a compiler or a dependency is missing");
        };
        if let Some(error) = &self.failed_fetch {
            return Err(error.clone());
        }
        let libraries = dependency::built_against(dependencies);
        let _lock = self
            .product
            .store
            .lock(&self.plan.name, key.key.id.as_str())?;
        let remotes = if self.is_undecided {
            RemoteUse::Pull
        } else {
            RemoteUse::Leave
        };
        if let Earlier::Found(installed) = self.earlier(&libraries, remotes)? {
            return Ok(Some(*installed));
        }
        if self.is_undecided {
            needs::check_all(self.plan.needs())?;
        }
        let names = names?;
        let _slot = Jobs::get()?.acquire()?;
        if has_failed.load(Ordering::Relaxed) {
            return Ok(None);
        }
        let built = self.build_afresh(key, &names, dependencies, &libraries, has_siblings);
        has_failed.fetch_or(built.is_err(), Ordering::Relaxed);
        built.map(Some)
    }

    fn build_afresh(
        &self,
        key: &KeyWithSecrets,
        names: &PlatformNames,
        dependencies: &[Arc<Installed>],
        libraries: &BuiltAgainst,
        has_siblings: bool,
    ) -> Result<Installed> {
        let started = Instant::now();
        let workspace = Workspace::new(&self.plan)?;
        let copied = self.tree.copy_to(&workspace.source(), &self.fetcher);
        let lfs_pointers = match copied.and_then(|()| self.tree.lfs_pointers(&workspace.source())) {
            Ok(pointers) => pointers,
            Err(error) => {
                // No build has started, so there is nothing for the user to look at.
                workspace.remove();
                return Err(error);
            }
        };
        let recipe = &self.product.recipe;
        let mut staged = Vec::new();
        if !self.plan.only_copies() {
            staged = dependency::stage(dependencies, &workspace)?;
        }
        // It is an error to install one of git LFS's pointers in place of its file. But a source
        // that is installed as it is may hold pictures and test data beside what the recipe names.
        let names_its_files = !recipe.libs.is_empty() || !recipe.headers.is_empty();
        let checked_for_lfs = if self.plan.only_copies() && names_its_files {
            None
        } else {
            Some(workspace.prefix())
        };
        let built = self.run_plan(names, &workspace, &staged, has_siblings);
        let outcome = match lfs_pointers.amend(built, checked_for_lfs) {
            Ok(outcome) => outcome,
            Err(error) => {
                let log = workspace.log();
                let hint = format!("The log and the build's files: {}", log.display());
                let library = recipe.name.clone();
                events::emit(&Event::BuildFailed { library, log });
                return Err(error.followed_by(hint));
            }
        };

        let mut read_set = Fields::default();
        if !self.plan.only_copies() {
            let surroundings = &self.product.surroundings;
            read_set =
                surroundings.record(&key.plain_inputs, &outcome.observed, libraries, &workspace)?;
        }
        let dir = workspace.root().join("entry");
        fs::rename(&workspace.prefix(), &dir.join(entry::PREFIX))?;
        fs::rename(&workspace.log(), &dir.join(entry::LOG))?;
        if let Some(advice) = &outcome.static_advice {
            fs::write(&dir.join(entry::ADVICE), advice)?;
        }
        let entry = EntryDir::seal(dir, &key.key, &read_set, started.elapsed().as_secs_f64())?;
        // A build that was disturbed from outside, as by a killed compiler, is used only this once.
        match &outcome.observed.accident {
            Some(accident) => self.leave_unstored(accident),
            None => self.store(&entry, &read_set, libraries)?,
        }
        // The watcher refused writes or connections, and the build went on without them.
        if let Some(refusals) = &outcome.refusals {
            events::remark(&format!(
                "{} was built all the same. {refusals}",
                recipe.name
            ));
        }
        let installed = self.product.lay_out(&entry, Maker::ThisRun);
        workspace.remove();
        installed
    }

    fn run_plan(
        &self,
        names: &PlatformNames,
        workspace: &Workspace,
        dependencies: &[Installed],
        has_siblings: bool,
    ) -> Result<Outcome> {
        let outcome = build::build(&self.plan, names, workspace, dependencies, has_siblings)?;
        self.product.check_new(&workspace.prefix(), &outcome)?;
        Ok(outcome)
    }

    /// Puts a new entry into the store that may have it.
    fn store(&self, entry: &EntryDir, read_set: &Fields, libraries: &BuiltAgainst) -> Result<()> {
        if sharing::objection_to(reads::Reach::of(read_set))?.is_some() {
            return Store::add_private_build(entry);
        }
        let store = &self.product.store;
        // A store that cannot be written costs a warning, since the build itself is usable.
        store.add_build(entry, Some(&Voucher::BuiltHere));
        // Any other entry of this key that suits this machine was damaged or unwanted, or the
        // library would not have been built. It goes, so that it is not found again.
        for other in store.variants(entry.id.key()) {
            let read_set = other.read_set().unwrap_or_default();
            let is_own = store.is_private(&other);
            if other.id != entry.id
                && let Suitability::Suits =
                    suitability(&self.product, &read_set, libraries, is_own)?
            {
                let _ = store.discard(&other.path);
            }
        }
        store.trim()
    }

    fn leave_unstored(&self, accident: &Accident) {
        let name = &self.plan.name;
        directives::warn(format!("the build of {name} is not stored, as {accident}"));
        // After a change to an input, Cargo runs the script again by itself. After any other
        // accident, it would keep this result.
        if !matches!(accident, Accident::Changed { .. }) {
            watches::rerun_next_time();
        }
    }
}

/// The recipe as it is for this candidate.
fn recipe_for(
    search: &Search<'_>,
    candidate: &Candidate,
    dependencies: &Dependencies,
) -> Result<Library> {
    let mut recipe = search.recipe.at(&candidate.pin);
    recipe
        .dependencies
        .extend_from_slice(&dependencies.optional);
    recipe.cxx |= recipe
        .build
        .as_ref()
        .is_some_and(|build| build.common.has_cxx);
    if let (Some(reason), Some(false)) = (&recipe.static_reason, search.choice.is_static) {
        let name = env::upper_name(&recipe.name);
        bail!(
            Unsupported,
            "{name}_STATIC asks for a dynamic link, but {reason}"
        );
    }
    // The candidate has left these out already.
    let mut left_out = Vec::new();
    for patch in &recipe.patches {
        if candidate.is_replaced && !patch.is_for_any_source {
            left_out.push(patch.label());
        }
    }
    if !left_out.is_empty() {
        directives::warn(format!(
            "the source of {} was replaced, so these patches are left out: {}",
            recipe.name,
            left_out.join(", ")
        ));
    }
    Ok(recipe)
}
