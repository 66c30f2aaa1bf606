//! The store: downloads by hash and builds by key. `docs/store.md` describes the format.
//!
//! Nothing here is trusted for being present. Everything arrives by rename and is checked on use,
//! so locks only save work.

pub(crate) mod entry;
mod hashes;
mod inventory;
mod proofs;
pub(crate) mod relocate;
mod sweep;
pub(crate) mod trust;

pub use inventory::{Item, ItemKind};
pub(crate) use proofs::StoredProof;

use crate::error::{At, Result, error};
use crate::host::fs::{self, Scratch};
use crate::host::jobs::Jobs;
use crate::host::survey::Survey;
use crate::host::tree::{self, Scope};
use crate::host::{cargo, directives, events, paths, settings, typed};
use entry::EntryFormat;
use std::fs::{File, TryLockError};
use std::path::{Path, PathBuf};

/// The directory of downloads, locks and unfinished files, which every release shares.
const COMMON_DIR: &str = "v1";

/// The name of the private store among sysforge's directories in `OUT_DIR`.
const PRIVATE_STORE: &str = "store";

const CACHEDIR_TAG: &str =
    "Signature: 8a477f597d28d172789f06886806bc55\n# sysforge can rebuild everything here.\n";

/// The user's store, and inside a build script a private one in `OUT_DIR`. That takes the builds which may not be
/// shared, and everything when the first fails.
#[derive(Clone, Debug)]
pub struct Store {
    roots: Vec<PathBuf>,
    /// Those of them that belong to one target directory.
    private_roots: Vec<PathBuf>,
}

impl Store {
    /// The store that the variables name.
    pub fn open() -> Result<Self> {
        let shared = match settings::setting("SYSFORGE_CACHE_DIR")? {
            Some(value) if matches!(value.to_bool(), Ok(false)) => None,
            Some(value) if !typed::relative_hint(value.as_str()).is_empty() => {
                let hint = typed::relative_hint(value.as_str());
                return Err(value.invalid(&format!("use an absolute path or `off`{hint}")));
            }
            Some(value) => Some(typed::typed_path(value.as_str())),
            None => paths::cache_dir().map(|dir| dir.join("sysforge")),
        };
        let mut private_roots: Vec<PathBuf> = cargo::own_dir(PRIVATE_STORE).into_iter().collect();
        // The command runs scripts in a target directory of its own, to learn about the project's.
        if let Some(mut survey) = Survey::current() {
            private_roots.append(&mut survey.private_stores);
        }
        let roots: Vec<PathBuf> = shared.into_iter().chain(private_roots.clone()).collect();
        if roots.is_empty() {
            return Err(error!(
                Config,
                "there is no store: set SYSFORGE_CACHE_DIR to a directory"
            ));
        }
        Ok(Self {
            roots,
            private_roots,
        })
    }

    /// A store for when nothing may be written elsewhere.
    pub(crate) fn in_out_dir() -> Result<Self> {
        let roots = vec![cargo::own_dir(PRIVATE_STORE)?];
        Ok(Self {
            private_roots: roots.clone(),
            roots,
        })
    }

    /// The store's directory.
    pub fn root(&self) -> &Path {
        &self.roots[0]
    }

    /// The directories of the entry `id`, if it is stored. They have not been checked.
    pub fn builds(&self, id: &str) -> Vec<PathBuf> {
        self.existing(&build_path(id))
    }

    /// The directories of every entry that has this key, in any format, most recently used first.
    pub(crate) fn variants(&self, key_id: &str) -> Vec<PathBuf> {
        let mut all = Vec::new();
        for format in [EntryFormat::Current, EntryFormat::Second] {
            for dir in self.existing(&Path::new(&format.dir()).join("builds")) {
                all.extend(fs::glob(&dir, Path::new(&format!("{key_id}.*"))));
            }
        }
        all.sort_by_cached_key(|dir| inventory::idle_time(dir));
        all.extend(self.builds(key_id));
        all
    }

    /// The files of the download `id`, if it is stored. They have not been checked.
    pub(crate) fn downloads(&self, id: &str) -> Vec<PathBuf> {
        self.existing(&download_path(id))
    }

    fn existing(&self, relative: &Path) -> Vec<PathBuf> {
        self.roots
            .iter()
            .map(|root| root.join(relative))
            .filter(|path| path.exists())
            .collect()
    }

    pub(crate) fn add_download(&self, id: &str, verified: &Path) {
        let _ = self
            .roots
            .iter()
            .find(|root| publish(root, &download_path(id), &|to| fs::copy(verified, to)).is_ok());
    }

    /// The caller has its own copy, so a store that cannot be written costs only a warning.
    /// `voucher` is the key that has signed it, or [`trust::BUILT_HERE`].
    pub(crate) fn add_build(&self, id: &str, sealed: &Path, voucher: Option<&str>) {
        for root in &self.roots {
            let added = publish(root, &build_path(id), &|to| {
                tree::copy(sealed, to, Scope::All)
            });
            let vouched = added.and_then(|()| {
                voucher.map_or(Ok(()), |voucher| trust::vouch(root, id, sealed, voucher))
            });
            let Err(error) = vouched else { return };
            directives::warn(format!(
                "{error}; other projects cannot reuse this build (see SYSFORGE_CACHE_DIR)"
            ));
        }
    }

    /// Keeps a build for this target directory alone, in place of the earlier ones of that library.
    pub(crate) fn add_private_build(id: &str, sealed: &Path) -> Result<()> {
        let store = Self::in_out_dir()?;
        let name = |dir: &Path| Some(entry::inputs(dir).ok()?.get("name")?.to_owned());
        for earlier in store
            .items()?
            .iter()
            .filter(|item| item.kind == ItemKind::Build)
        {
            if name(&earlier.path) == name(sealed) {
                store.discard(&earlier.path)?;
            }
        }
        store.add_build(id, sealed, Some(trust::BUILT_HERE));
        Ok(())
    }

    /// Whether the entry at `dir` is this target directory's own.
    pub(crate) fn is_private(&self, dir: &Path) -> bool {
        self.private_roots.iter().any(|root| dir.starts_with(root))
    }

    /// Waits until no other process is building `id`. `None` where files cannot be locked.
    pub(crate) fn lock(&self, library: &str, id: &str) -> Result<Option<File>> {
        let Ok(file) = self.lock_file(id) else {
            return Ok(None);
        };
        Ok(match file.try_lock() {
            Ok(()) => Some(file),
            Err(TryLockError::WouldBlock) => {
                events::step(library, "waiting for another build of it");
                Jobs::get()?
                    .while_idle(|| file.lock())
                    .is_ok()
                    .then_some(file)
            }
            Err(TryLockError::Error(_)) => None,
        })
    }

    /// A directory for files that several processes use for a while. They [hold](fs::hold) it, or it is swept.
    pub(crate) fn temporary_dir(&self, name: &str) -> Option<PathBuf> {
        let mut dirs = self
            .roots
            .iter()
            .filter_map(|root| Some(tagged_dir(root, COMMON_DIR).ok()?.join("tmp").join(name)));
        dirs.find(|dir| Scratch::new(dir).is_ok())
    }

    fn lock_file(&self, id: &str) -> Result<File> {
        fs::create_dir(&tagged_dir(self.root(), COMMON_DIR)?.join("locks"))?;
        let path = self.lock_path(id);
        // Windows does not lock a file that is open only for appending.
        File::options()
            .read(true)
            .append(true)
            .create(true)
            .open(&path)
            .at("open", &path)
    }

    fn lock_path(&self, id: &str) -> PathBuf {
        self.root()
            .join(COMMON_DIR)
            .join("locks")
            .join(entry::key_of(id))
    }
}

fn build_path(id: &str) -> PathBuf {
    [&EntryFormat::of(id).dir(), "builds", id].iter().collect()
}

fn download_path(id: &str) -> PathBuf {
    [COMMON_DIR, "downloads", id].iter().collect()
}

/// Makes one of the store's own directories, which backups may skip. The root may hold the user's files too.
fn tagged_dir(root: &Path, name: impl AsRef<Path>) -> Result<PathBuf> {
    let dir = root.join(name);
    if !dir.join("CACHEDIR.TAG").exists() {
        fs::write(&dir.join("CACHEDIR.TAG"), CACHEDIR_TAG)?;
    }
    // Earlier releases tag the root.
    if fs::read_text(&root.join("CACHEDIR.TAG")).is_ok_and(|tag| tag == CACHEDIR_TAG) {
        let _ = fs::remove(&root.join("CACHEDIR.TAG"));
    }
    Ok(dir)
}

fn publish(root: &Path, relative: &Path, fill: &dyn Fn(&Path) -> Result<()>) -> Result<()> {
    let scratch = Scratch::new(&tagged_dir(root, COMMON_DIR)?.join("tmp"))?;
    tagged_dir(root, relative.iter().next().unwrap_or_default())?;
    let place = &root.join(relative);
    let new = scratch.path().join("new");
    fill(&new)?;
    // A group's other members must be able to record their use of it.
    fs::share_like(&new, scratch.path());
    // Whatever is there is damaged, outdated, or an equal build that won a race without locks.
    let _ = std::fs::rename(place, scratch.path().join("old"));
    fs::rename(&new, place).or_else(|error| if place.exists() { Ok(()) } else { Err(error) })
}

/// Records a use, for eviction. A read-only store goes without.
pub(crate) fn touch(path: &Path) {
    let _ = fs::touch(path);
}
