//! Step 4: a new build.

use super::dependency;
use super::prepare::SourceBuild;
use crate::build::Workspace;
use crate::error::{Error, ErrorKind, Result, bail};
use crate::host::jobs::Jobs;
use crate::host::tree::{self, EntryKind, Scope};
use crate::host::{cargo, fs};
use crate::installed::{Installed, Obtained};
use crate::key::Key;
use crate::store::entry;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

impl SourceBuild<'_> {
    /// Brings the source into the store, unless another process builds it meanwhile.
    pub(super) fn fetch(&self) -> Result<Option<Installed>> {
        let _lock = self.key.as_ref().map(|key| self.store.lock(&self.recipe.name, &key.id)).transpose()?;
        if let Some(installed) = self.stored() {
            return Ok(Some(installed));
        }
        self.source.fetch(&self.fetcher).map(|()| None)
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
        let _lock = self.store.lock(&self.recipe.name, &key.id)?;
        if let Some(installed) = self.stored() {
            return Ok(Some(installed));
        }
        let _slot = Jobs::get()?.acquire()?;
        if failed.load(Ordering::Relaxed) {
            return Ok(None);
        }
        let built = self.build_afresh(key, dependencies, has_siblings);
        failed.fetch_or(built.is_err(), Ordering::Relaxed);
        built.map(Some)
    }

    fn build_afresh(
        &self,
        Key { id, inputs }: &Key,
        dependencies: &[Arc<Installed>],
        has_siblings: bool,
    ) -> Result<Installed> {
        if !self.rebuild && !self.store.builds(id).is_empty() {
            cargo::warn(format!(
                "the stored build of {} is damaged or incomplete, and is being replaced",
                self.recipe.name
            ));
        }
        let started = Instant::now();
        let workspace = Workspace::new(&self.plan)?;
        if let Err(error) = self.source.copy_to(&workspace.source(), &self.fetcher) {
            workspace.remove();
            return Err(error);
        }
        let staged = dependency::stage(dependencies, &workspace)?;
        self.plan
            .run(&workspace, &staged, has_siblings)
            .and_then(|()| self.check_result(&workspace.prefix()))
            .map_err(|error| {
                Error::new(
                    error.kind(),
                    format!("{error}\nThe log and the build's files: {}", workspace.log().display()),
                )
            })?;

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
            if !matches!(node, EntryKind::Dir) && !name.starts_with("share/licenses") {
                files.push(crate::host::paths::text(name));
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
}
