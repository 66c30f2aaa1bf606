//! Steps 3 and 4 for one library: the store, the remote cache, and a build.

use super::candidate::Candidate;
use super::choice::Choice;
use super::dependency;
use crate::build::{self, Plan, Workspace};
use crate::error::{Error, ErrorKind, Result, bail};
use crate::fetch::fallback::Reach;
use crate::fetch::{Fetcher, SourceTree};
use crate::fields::Fields;
use crate::host::jobs::Jobs;
use crate::host::tree::{self, Node as TreeNode, Scope};
use crate::host::{cargo, env, fs, progress};
use crate::installed::{Installed, Obtained};
use crate::probe::{self, Linkage, prefix::Folders};
use crate::recipe::{Library, Need, Patch, Toolchain};
use crate::store::{self, Store, entry};
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

/// A library that the build is made against.
pub(super) struct Dependency {
    pub(super) name: String,
    /// What stands for it in the key. `None` if it cannot be had.
    pub(super) identity: Option<String>,
    pub(super) is_resolved: bool,
}

pub(super) struct SourceBuild {
    recipe: Library,
    source: SourceTree,
    plan: Plan,
    options: Toolchain,
    linkage: Linkage,
    /// The pin's version, unless the source was replaced.
    version: Option<String>,
    /// `None` if a compiler or a dependency is missing, so that there can be no key.
    inputs: Option<Fields>,
    rebuild: bool,
    store: Store,
    fetcher: Fetcher,
}

impl SourceBuild {
    pub(super) fn new(
        recipe: &Library,
        choice: &Choice,
        candidate: &Candidate,
        dependencies: &[Dependency],
        reach: Reach,
    ) -> Result<Self> {
        let (recipe, location) = (recipe.at(&candidate.pin), candidate.location()?);
        if let (Some(reason), Some(false)) = (&recipe.static_reason, choice.is_static) {
            bail!(Unsupported, "{}_STATIC asks for a dynamic link, but {reason}", env::shout(&recipe.name));
        }
        if candidate.is_replaced && !recipe.patches.is_empty() {
            let names: Vec<String> = recipe.patches.iter().map(Patch::label).collect();
            cargo::warn(format!(
                "the source of {} was replaced, so these patches are left out: {}",
                recipe.name,
                names.join(", ")
            ));
        }
        let store = if recipe.own_step_is_shared == Some(false) { Store::in_out_dir() } else { Store::open() }?;
        let fetcher = Fetcher::new(&store, recipe.source_name(), &cargo::own_dir("fetch")?)?.within(reach);
        let options = build::options(&recipe)?;
        let linkage = choice.linkage(Linkage::StaticFirst);
        let mut plan = Plan::new(&recipe, &options, linkage.tries_static_first(), &choice.configure_args)?;
        let source = SourceTree::read(location, &candidate.patches, &fetcher)?;
        plan.needs.extend(source.is_git().then(|| Need::tool("git")));
        let rebuilt = env::var("SYSFORGE_REBUILD")?.map(|value| value.to_list()).unwrap_or_default();
        let names = [&recipe.name, recipe.source_name(), "all", "1", "true", "yes", "on"].map(env::shout);
        let rebuild = rebuilt.iter().any(|name| names.contains(&env::shout(name)));
        let version = (!candidate.is_replaced).then(|| recipe.version.clone());
        let mut build = Self { recipe, source, plan, options, linkage, version, inputs: None, rebuild, store, fetcher };
        for dependency in dependencies {
            // While recipes are only recorded, another crate's library may just not be built yet.
            if dependency.identity.is_none() && dependency.is_resolved && progress::record_dir().is_none() {
                build.plan.needs.push(Need::unmet(format!("its dependency {} has only declarations", dependency.name)));
            }
        }
        let identities: Option<Vec<String>> =
            dependencies.iter().map(|dependency| dependency.identity.clone()).collect();
        if let Some(identities) = identities.filter(|_| build.plan.can_describe()) {
            build.inputs = Some(build.describe(&identities)?);
        }
        Ok(build)
    }

    fn describe(&self, dependencies: &[String]) -> Result<Fields> {
        let mut inputs = Fields::default();
        inputs.add("format", entry::FORMAT);
        inputs.add("name", &self.recipe.name);
        inputs.add("version", self.version.as_deref().unwrap_or("unknown"));
        inputs.add("target", cargo::target()?);
        self.source.describe(&mut inputs)?;
        self.plan.describe(&mut inputs)?;
        inputs.add_all("dependency", dependencies);
        inputs.add_all("recipe input", self.recipe.key_inputs.iter().map(|(name, value)| format!("{name}={value}")));
        Ok(inputs)
    }

    pub(super) fn id(&self) -> Option<String> {
        self.inputs.as_ref().map(entry::id)
    }

    /// The version of the pin, also where the source was replaced.
    pub(super) fn pin(&self) -> &str {
        &self.recipe.version
    }

    pub(super) fn watch_origins(&self) {
        self.fetcher.watch_folders();
    }

    /// Brings the source into the store, unless another process builds it meanwhile.
    pub(super) fn fetch(&self) -> Result<Option<Installed>> {
        let _lock = self.id().map(|id| self.store.lock(&self.recipe.name, &id)).transpose()?;
        if let Some(installed) = self.stored() {
            return Ok(Some(installed));
        }
        self.source.fetch(&self.fetcher).map(|()| None)
    }

    pub(super) fn needs(&self) -> &[Need] {
        &self.plan.needs
    }

    fn check(&self, prefix: &Path, obtained: Obtained) -> Result<Installed> {
        let mut installed =
            probe::prefix::probe(&self.recipe, &Folders::at(prefix), obtained, self.linkage, self.version.as_deref())?;
        if self.recipe.build.is_some() {
            installed.runtime.sanitizers.clone_from(&self.options.sanitizers);
        }
        installed.runtime.static_cxx = self.options.static_runtime;
        Ok(installed)
    }

    /// Copies an entry under `OUT_DIR`, which is all that Cargo is told about.
    fn lay_out(&self, dir: &Path, id: &str, obtained: Obtained) -> Result<Installed> {
        let prefix = dependency::home(&self.recipe.name)?;
        entry::lay_out(dir, id, &prefix)?;
        let installed = self.check(&prefix, obtained)?;
        let seconds = entry::manifest(dir)?.get("seconds").unwrap_or("0").to_owned();
        progress::report(&self.recipe.name, &obtained.to_string(), format!("{seconds}\t{id}"));
        Ok(installed)
    }

    /// An earlier build: this machine's, or else another's.
    pub(super) fn reused(&self) -> Result<Option<Installed>> {
        self.stored().map_or_else(|| self.shared(), |installed| Ok(Some(installed)))
    }

    /// The stored build, unless there is none, it is damaged, or a fresh one is wanted.
    pub(super) fn stored(&self) -> Option<Installed> {
        let id = self.id().filter(|_| !self.rebuild)?;
        self.store.builds(&id).iter().find_map(|dir| {
            store::touch(dir);
            self.lay_out(dir, &id, Obtained::Store).ok()
        })
    }

    /// Another machine's build. Whatever goes wrong costs a warning.
    #[cfg(feature = "archive")]
    fn shared(&self) -> Result<Option<Installed>> {
        let (Some(id), Some(remote)) =
            (self.id().filter(|_| !self.rebuild), crate::fetch::remote::Remote::from_variable()?)
        else {
            return Ok(None);
        };
        let scratch = fs::Scratch::new(&cargo::own_dir("fetch")?)?;
        let dir = scratch.path().join("entry");
        let fetched = remote
            .get(&id, &dir, &self.fetcher)
            .and_then(|found| found.then(|| self.lay_out(&dir, &id, Obtained::RemoteCache)).transpose());
        match &fetched {
            Ok(Some(_)) => self.keep(&id, &dir)?,
            Ok(None) => {}
            Err(error) => cargo::warn(format!(
                "building {} here, since the remote cache {} failed: {error}",
                self.recipe.name,
                remote.label()
            )),
        }
        Ok(fetched.unwrap_or(None))
    }

    #[cfg(not(feature = "archive"))]
    fn shared(&self) -> Result<Option<Installed>> {
        if env::setting("SYSFORGE_REMOTE_CACHE")?.is_some() {
            cargo::warn("SYSFORGE_REMOTE_CACHE is ignored without sysforge's `archive` feature");
        }
        Ok(None)
    }

    fn keep(&self, id: &str, dir: &Path) -> Result<()> {
        self.store.add_build(id, dir);
        self.store.trim()
    }

    /// Builds, unless another process does meanwhile. Nothing starts once `failed` is set, which a
    /// failure does before it frees its job slot.
    pub(super) fn build(
        &self,
        dependencies: &[&Installed],
        has_company: bool,
        failed: &AtomicBool,
    ) -> Result<Option<Installed>> {
        let Some((inputs, id)) = self.inputs.as_ref().zip(self.id()) else {
            bail!(MissingTool, "a compiler or a dependency is missing");
        };
        let _lock = self.store.lock(&self.recipe.name, &id)?;
        if let Some(installed) = self.stored() {
            return Ok(Some(installed));
        }
        let _slot = Jobs::get()?.acquire()?;
        if failed.load(Ordering::Relaxed) {
            return Ok(None);
        }
        let built = self.build_afresh(inputs, &id, dependencies, has_company);
        failed.fetch_or(built.is_err(), Ordering::Relaxed);
        built.map(Some)
    }

    fn build_afresh(
        &self,
        inputs: &Fields,
        id: &str,
        dependencies: &[&Installed],
        has_company: bool,
    ) -> Result<Installed> {
        if !self.rebuild && !self.store.builds(id).is_empty() {
            cargo::warn(format!(
                "the stored build of {} is damaged or incomplete, and is being replaced",
                self.recipe.name
            ));
        }
        let started = Instant::now();
        let workspace = Workspace::new(&self.recipe.name, self.plan.has_launcher())?;
        if let Err(error) = self.source.copy_to(&workspace.source(), &self.fetcher) {
            workspace.remove();
            return Err(error);
        }
        let staged = dependency::stage(dependencies, &workspace)?;
        self.plan.run(&workspace, &staged, has_company).and_then(|()| self.check_result(&workspace.prefix())).map_err(
            |error| {
                Error::new(
                    error.kind(),
                    format!("{error}\nThe log and the build's files: {}", workspace.log().display()),
                )
            },
        )?;

        let dir = workspace.root().join("entry");
        fs::rename(&workspace.prefix(), &dir.join("prefix"))?;
        fs::rename(&workspace.log(), &dir.join("build.log"))?;
        entry::seal(&dir, inputs, started.elapsed().as_secs_f64())?;
        self.keep(id, &dir)?;
        let installed = self.lay_out(&dir, id, Obtained::Built);
        workspace.remove();
        installed
    }

    /// Install rules can succeed without installing the library.
    fn check_result(&self, prefix: &Path) -> Result<()> {
        let mut files = Vec::new();
        tree::walk(prefix, Scope::All, &mut |_, name, node| {
            if !matches!(node, TreeNode::Dir) && !name.starts_with("share/licenses") {
                files.push(name.display().to_string());
            }
            Ok(())
        })?;
        let problem = match self.check(prefix, Obtained::Built) {
            Ok(_) if !files.is_empty() => return Ok(()),
            Ok(_) => "the prefix is empty".to_owned(),
            Err(error) => error.to_string().replace(&prefix.display().to_string(), "PREFIX"),
        };
        files.sort_by_key(|file| !file.starts_with("lib"));
        let more = if files.len() > 12 { format!(", and {} more", files.len() - 12) } else { String::new() };
        let list = if files.is_empty() { "nothing".to_owned() } else { files[..files.len().min(12)].join(", ") };
        Err(Error::new(
            ErrorKind::Build,
            format!("the build ended, but its result is unusable: {problem}\nIt installed: {list}{more}"),
        ))
    }

    /// Adds what `cargo sysforge` wants to know.
    pub(super) fn record(&self, record: &mut Fields, is_stored: bool) -> Result<()> {
        record.add("store", self.store.root().display());
        record.add_all("id", self.id());
        record.add_all("inputs", &self.inputs);
        for missing in probe::needs::all_missing(self.needs().iter().filter(|_| !is_stored))? {
            record.add("missing", missing.problem);
            record
                .add_all("missing package", missing.package.map(|package| format!("{}\t{}", package.deb, package.rpm)));
        }
        Ok(())
    }
}
