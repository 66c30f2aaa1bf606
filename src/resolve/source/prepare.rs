//! All that is known about a build before anything is fetched: its source, its plan and its key.

use super::dependency::Dependency;
use crate::build::{self, Plan};
use crate::error::{Result, bail};
use crate::fetch::fallback::Reach;
use crate::fetch::{Fetcher, SourceTree};
use crate::fields::Fields;
use crate::host::{cargo, env, progress};
use crate::installed::{Installed, Obtained};
use crate::key::Key;
use crate::platform::Platform;
use crate::probe::{self, Linkage, prefix::Folders};
use crate::recipe::{Library, Need, Patch, Toolchain};
use crate::resolve::candidate::Candidate;
use crate::resolve::choice::Purpose;
use crate::resolve::search::Search;
use crate::store::{Store, entry};
use std::path::Path;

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
        let Search { platform, recipe, choice, .. } = search;
        let (recipe, location) = (recipe.at(&candidate.pin), candidate.location(&platform.target)?);
        if let (Some(reason), Some(false)) = (&recipe.static_reason, choice.is_static) {
            bail!(Unsupported, "{}_STATIC asks for a dynamic link, but {reason}", env::upper_name(&recipe.name));
        }
        if candidate.is_replaced && !recipe.patches.is_empty() {
            let names: Vec<String> = recipe.patches.iter().map(Patch::label).collect();
            cargo::warn(format!(
                "the source of {} was replaced, so these patches are left out: {}",
                recipe.name,
                names.join(", ")
            ));
        }
        let store =
            if choice.purpose == (Purpose::Step { is_shared: false }) { Store::in_out_dir() } else { Store::open() }?;
        let fetcher = Fetcher::new(&store, recipe.source_name(), &cargo::own_dir("fetch")?)?.within(reach);
        let options = build::options(&recipe)?;
        let linkage = choice.linkage(Linkage::StaticFirst);
        let mut plan = Plan::new(platform, &recipe, &options, linkage.tries_static_first(), &choice.configure_args)?;
        let source = SourceTree::read(location, &candidate.patches, &fetcher)?;
        plan.needs.extend(source.is_git().then(|| Need::tool("git")));
        let rebuilt = env::var("SYSFORGE_REBUILD")?.map(|value| value.to_list()).unwrap_or_default();
        let names = [&recipe.name, recipe.source_name(), "all", "1", "true", "yes", "on"].map(env::upper_name);
        let rebuild = rebuilt.iter().any(|name| names.contains(&env::upper_name(name)));
        let version = (!candidate.is_replaced).then(|| recipe.version.clone());
        let mut build =
            Self { platform, recipe, source, plan, options, linkage, version, key: None, rebuild, store, fetcher };
        for dependency in dependencies {
            // While recipes are only recorded, another crate's library may just not be built yet.
            if dependency.identity.is_none() && dependency.is_resolved && progress::record_dir().is_none() {
                build.plan.needs.push(Need::unmet(format!("its dependency {} has only declarations", dependency.name)));
            }
        }
        let identities: Option<Vec<String>> =
            dependencies.iter().map(|dependency| dependency.identity.clone()).collect();
        if let Some(identities) = identities.filter(|_| build.plan.can_describe()) {
            let inputs = build.describe(&identities)?;
            build.key = Some(Key { id: entry::id(&inputs), inputs });
        }
        Ok(build)
    }

    fn describe(&self, dependencies: &[String]) -> Result<Fields> {
        let mut inputs = Fields::default();
        inputs.add("format", entry::FORMAT);
        inputs.add("name", &self.recipe.name);
        inputs.add("version", self.version.as_deref().unwrap_or("unknown"));
        inputs.add("target", self.platform.target.triple());
        self.source.describe(&mut inputs)?;
        self.plan.describe(&mut inputs)?;
        inputs.add_all("dependency", dependencies);
        inputs.add_all("recipe input", self.recipe.key_inputs.iter().map(|(name, value)| format!("{name}={value}")));
        Ok(inputs)
    }

    /// The version of the pin, also where the source was replaced.
    pub(in crate::resolve) fn pin(&self) -> &str {
        &self.recipe.version
    }

    pub(in crate::resolve) fn needs(&self) -> &[Need] {
        &self.plan.needs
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
            installed.runtime.sanitizers.clone_from(&self.options.sanitizers);
        }
        installed.runtime.static_cxx = self.options.static_runtime;
        Ok(installed)
    }
}
