//! All that is known about a build before anything is fetched: its source, its plan and its key.

use super::dependency::Dependency;
use super::{secrets, sharing};
use crate::build::{self, Plan, advice};
use crate::error::{Result, bail};
use crate::fetch::fallback::Reach;
use crate::fetch::{Fetcher, SourceTree};
use crate::fields::Fields;
use crate::host::{cargo, env, fs, hash, locked, progress};
use crate::installed::{Installed, Obtained};
use crate::key::Key;
use crate::link;
use crate::platform::Platform;
use crate::probe::{self, Linkage, prefix::Folders};
use crate::reads::{self, Places, Surroundings};
use crate::recipe::{Library, Need, Patch, Toolchain};
use crate::record::{Miss, RemoteReport, Unshared};
use crate::resolve::candidate::Candidate;
use crate::resolve::choice::Purpose;
use crate::resolve::search::Search;
use crate::store::trust::PublicKeys;
use crate::store::{Store, entry};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, Once};

pub(in crate::resolve) struct SourceBuild<'a> {
    platform: &'a Platform,
    pub(super) recipe: Library,
    pub(super) source: SourceTree,
    pub(super) plan: Plan<'a>,
    options: Toolchain,
    linkage: Linkage,
    /// The pin's version, unless the source was replaced.
    version: Option<String>,
    /// `None` if a compiler or a dependency is missing.
    pub(in crate::resolve) key: Option<Key>,
    /// See [`Record::own_key`](crate::record::Record::own_key).
    pub(in crate::resolve) own_key: Option<String>,
    /// The key's inputs before their secrets were hidden.
    pub(super) plain_inputs: Fields,
    pub(super) surroundings: Surroundings,
    /// Why each stored build of the key does not serve.
    pub(super) misses: Mutex<Vec<Miss>>,
    pub(super) remotes: Mutex<RemoteReport>,
    /// Set if the user accepts only signed builds from elsewhere.
    pub(super) keys: Option<PublicKeys>,
    /// Whether an earlier build may yet serve, once the dependencies have been built.
    pub(super) is_undecided: bool,
    /// The recipes of the call that links it.
    linked: &'a [Library],
    /// Whether the user wants no earlier build.
    pub(super) rebuild: bool,
    pub(super) store: Store,
    pub(super) fetcher: Fetcher,
}

impl<'a> SourceBuild<'a> {
    pub(super) fn new(
        search: &Search<'a>,
        candidate: &Candidate,
        dependencies: &[Dependency],
        reach: Reach,
    ) -> Result<Self> {
        let Search {
            platform,
            recipe,
            choice,
            ..
        } = search;
        let (mut recipe, location) = (
            recipe.at(&candidate.pin),
            candidate.location(&platform.target)?,
        );
        recipe.dependencies.extend_from_slice(&search.taken);
        recipe.cxx |= recipe
            .build
            .as_ref()
            .is_some_and(|build| build.common.has_cxx);
        if let (Some(reason), Some(false)) = (&recipe.static_reason, choice.is_static) {
            bail!(
                Unsupported,
                "{}_STATIC asks for a dynamic link, but {reason}",
                env::upper_name(&recipe.name)
            );
        }
        let names: Vec<String> = recipe
            .patches
            .iter()
            .filter(|patch| !patch.is_for_any_source)
            .map(Patch::label)
            .collect();
        if candidate.is_replaced && !names.is_empty() {
            cargo::warn(format!(
                "the source of {} was replaced, so these patches are left out: {}",
                recipe.name,
                names.join(", ")
            ));
        }
        let store = if choice.purpose == (Purpose::Step { is_shared: false }) {
            Store::in_out_dir()
        } else {
            Store::open()
        }?;
        let fetcher = Fetcher::new(&store, recipe.source_name(), &fetch_dir()?)?.within(reach);
        let options = build::options(&recipe)?;
        let linkage = choice.linkage(Linkage::StaticFirst);
        let mut plan = Plan::new(
            platform,
            &recipe,
            &options,
            linkage.tries_static_first(),
            &choice.configure_args,
        )?;
        let source = SourceTree::read(location, &candidate.patches, &fetcher)?;
        plan.needs
            .extend(source.is_git().then(|| Need::tool("git")));
        let rebuild = build::is_named_in("SYSFORGE_REBUILD", &recipe)?;
        let version = (!candidate.is_replaced).then(|| recipe.version.clone());
        let mut places = Places::of_this_machine();
        for dependency in dependencies {
            // While recipes are only recorded, another crate's library may just not be built yet.
            if dependency.identity.is_none()
                && dependency.is_resolved
                && progress::record_dir().is_none()
            {
                plan.needs.push(Need::unmet(format!(
                    "its dependency {} has only declarations",
                    dependency.name
                )));
            }
            for (at, dir) in dependency.dirs.iter().enumerate() {
                places.add(&format!("{} {at}", dependency.name), dir);
            }
        }
        let describe = |is_counted: &dyn Fn(&Dependency) -> bool| -> Result<Fields> {
            let mut inputs = Fields::default();
            inputs.add("format", entry::KEY_FORMAT);
            inputs.add("name", &recipe.name);
            inputs.add("version", version.as_deref().unwrap_or("unknown"));
            inputs.add("target", platform.target.triple());
            source.describe(&mut inputs)?;
            plan.describe(&mut inputs)?;
            for dependency in dependencies {
                if let Some(identity) = dependency
                    .identity
                    .as_ref()
                    .filter(|_| is_counted(dependency))
                {
                    inputs.append(identity);
                }
            }
            for (name, value) in &recipe.key_inputs {
                inputs.add("recipe input", format!("{name}={value}"));
            }
            Ok(inputs)
        };
        let (mut plain_inputs, mut key, mut own_key) = (Fields::default(), None, None);
        if plan.can_describe()
            && dependencies
                .iter()
                .all(|dependency| dependency.identity.is_some())
        {
            let local_inputs = describe(&|_| true)?;
            plain_inputs = places.apply_to(&local_inputs);
            let inputs = secrets::hidden(&plain_inputs, &local_inputs, &plan.users_arguments);
            key = Some(Key {
                id: entry::key_id(&inputs),
                inputs,
            });
        }
        if plan.can_describe() && progress::record_dir().is_some() {
            own_key = Some(hash::of_bytes(
                places
                    .apply_to(&describe(&|dependency| dependency.is_installed)?)
                    .to_string(),
            ));
        }
        Ok(Self {
            surroundings: Surroundings::new(places, plan.tools.as_ref(), &store),
            misses: Mutex::default(),
            remotes: Mutex::default(),
            keys: PublicKeys::from_variable()?,
            own_key,
            is_undecided: false,
            linked: search.linked,
            platform,
            recipe,
            source,
            plan,
            options,
            linkage,
            version,
            key,
            plain_inputs,
            rebuild,
            store,
            fetcher,
        })
    }

    /// The version of the pin, also where the source was replaced.
    pub(in crate::resolve) fn pin(&self) -> &str {
        &self.recipe.version
    }

    /// What must be there before anything starts. A build that may not be needed checks its own later.
    pub(in crate::resolve) fn needs(&self) -> &[Need] {
        if self.is_undecided {
            &[]
        } else {
            &self.plan.needs
        }
    }

    /// Why a new build would serve only its own target directory.
    pub(in crate::resolve) fn foreseen_objection(&self) -> Result<Option<Unshared>> {
        sharing::objection_to(reads::Reach::with(self.plan.foreseen_blindness().as_ref()))
    }

    pub(in crate::resolve) fn misses(&self) -> Vec<Miss> {
        locked(&self.misses).clone()
    }

    pub(in crate::resolve) fn remotes(&self) -> RemoteReport {
        locked(&self.remotes).clone()
    }

    pub(super) fn prove_link(&self, installed: &mut Installed) -> Result<()> {
        if self.linked.is_empty() {
            Ok(())
        } else {
            link::prove_alone(self.platform, &self.recipe, self.linked, installed)
        }
    }

    /// Says where a build has succeeded, and yet is unlikely to be what the recipe's author meant.
    pub(super) fn warn_author(&self, installed: &Installed, prefix: &Path, entry_dir: &Path) {
        if self.linked.is_empty() || self.recipe.build.is_none() {
            return;
        }
        let name = &self.recipe.name;
        let Some(first) = self.recipe.libs.first() else {
            if let Some(call) = self.libs_call(prefix) {
                cargo::warn(format!(
                    "nothing of {name} is linked, as its recipe names no libraries. It installed {call}."
                ));
            }
            return;
        };
        let shared = installed
            .files
            .first()
            .filter(|file| !file.is_static && !first.verbatim);
        if let Some(file) = shared.filter(|_| self.linkage == Linkage::StaticFirst) {
            let file = fs::file_name(&file.path);
            cargo::warn(format!(
                "the build of {name} made only the shared library {file}, which a program needs at run time, \
                 and does not find outside `cargo run`.\n{} If shared is what you want, name it as `Lib::verbatim({file:?})`.",
                fs::read_text(&entry_dir.join(entry::ADVICE))
                    .unwrap_or(advice::GENERAL_STATIC_ADVICE.to_owned())
            ));
        }
    }

    /// What would link all that is installed in `prefix`.
    pub(super) fn libs_call(&self, prefix: &Path) -> Option<String> {
        let names = crate::probe::prefix::installed_libs(&self.platform.target, prefix);
        (!names.is_empty()).then(|| format!("what `.libs({names:?})` links"))
    }

    /// Applies the recipe's checks to a build's files.
    pub(super) fn check(&self, prefix: &Path, obtained: Obtained) -> Result<Installed> {
        let mut installed = probe::prefix::probe(
            self.platform,
            &self.recipe,
            &Folders::at(prefix),
            obtained,
            self.linkage,
            self.version.as_deref(),
        )?;
        if self.recipe.build.is_some() {
            installed
                .runtime
                .sanitizers
                .extend_from_slice(&self.options.sanitizers);
        }
        installed.runtime.static_cxx = self.options.static_runtime;
        Ok(installed)
    }
}

/// The folder for downloads in progress. Only this script uses it, so what is there at first is a killed run's.
fn fetch_dir() -> Result<PathBuf> {
    static CLEARED: Once = Once::new();
    let dir = cargo::own_dir("fetch")?;
    CLEARED.call_once(|| drop(fs::remove(&dir)));
    Ok(dir)
}
