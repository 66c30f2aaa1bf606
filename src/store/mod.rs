//! The store keeps downloads by hash and builds by key.
//!
//! Nothing here is trusted for being present. Everything arrives by rename and is checked on use,
//! so locks only save work.
//!
//! # Format 3
//!
//! ```text
//! v1/downloads/SHA256               an archive or a patch
//! v1/downloads/git-COMMIT.pack      one commit's objects, as a git pack
//! v1/locks/KEY
//! v1/tmp/                           what is being written or removed, and apt's indexes
//! v3/builds/ID/inputs.txt           the key's inputs
//! v3/builds/ID/read.txt             the read set, as `crate::reads` describes it
//! v3/builds/ID/manifest.txt         format, id, the hash of files.txt, bytes, seconds
//! v3/builds/ID/files.txt            each entry's kind, hash and name
//! v3/builds/ID/build.log            only on the machine that made the build
//! v3/builds/ID/advice.txt           the project's switch for a static library, if one was found
//! v3/builds/ID/prefix/              the installed files
//! v3/trust/ID                       the hash of files.txt, and a public key or "a local build"
//! v3/hashes/                        the hashes of large files, by path, inode, size and times
//! v3/proofs/HASH                    empty: a trial link or a check of bindings has passed
//! v1/CACHEDIR.TAG, v3/CACHEDIR.TAG  so that backups skip these, and nothing beside them
//! ```
//!
//! `KEY` is the library's name and the first 128 bits of the SHA-256 of `inputs.txt`. `ID` is
//! `KEY.VARIANT`, where the variant is as many bits of the hash of `read.txt`. The text files are
//! `name: value` lines, with `\\` and `\n` escaped. An item's modification time is its last use. A
//! build with no note in `v3/trust` is not used while signatures are required.
//!
//! A library is configured for the prefix `/proc/sysforge/NAME` and installed through `DESTDIR`.
//! That prefix is short and fixed, which avoids the failures of long paths and spaces, and nobody
//! can create it. Where Windows is the host or the target, `/Windows/sysforge/NAME` serves for
//! that, and the entry still says `/proc/sysforge`. In the copy in `OUT_DIR/sysforge/prefix/NAME`,
//! the prefix is replaced in text files and links.
//!
//! # Formats 1 and 2
//!
//! Format 1 has its builds in `v1/builds/KEY`, without a `read.txt`. Format 2 has the layout above
//! in `v2`, with 64 bits in a variant, and read sets of only what compilers have read. Nothing
//! shows whether such a build is still right, so the library is built once more, from the download
//! that the store has. The old builds are still listed, verified and evicted.
//!
//! Releases of any format can share a store or a remote cache. They share downloads and locks, and
//! an older one never looks in a newer one's directory.

pub(crate) mod entry;
mod hashes;
pub(crate) mod inventory;
mod proofs;
pub(crate) mod relocate;
mod sweep;
pub(crate) mod trust;

pub(crate) use proofs::StoredProof;

use crate::error::{At, Result, bail};
use crate::host::fs::{self, Scratch};
use crate::host::jobs::Jobs;
use crate::host::survey::Survey;
use crate::host::tree::{self, Scope};
use crate::host::{cargo, directives, events, paths, settings, typed};
use crate::key::{EntryFormat, EntryId, KeyId};
use entry::EntryDir;
use std::fs::{File, TryLockError};
use std::path::{Path, PathBuf};
use std::time::Duration;
use trust::Voucher;

// These directories are shared by every release.
const COMMON_DIR: &str = "v1";
const DOWNLOADS_DIR: &str = "downloads";
const LOCKS_DIR: &str = "locks";
const TEMPORARY_DIR: &str = "tmp";

// Each entry format has its own of these directories.
const BUILDS_DIR: &str = "builds";
const HASHES_DIR: &str = "hashes";
const PROOFS_DIR: &str = "proofs";
const TRUST_DIR: &str = "trust";

/// The name of the private store among sysforge's directories in `OUT_DIR`.
const PRIVATE_STORE: &str = "store";

const CACHEDIR_TAG: &str =
    "Signature: 8a477f597d28d172789f06886806bc55\n# sysforge can rebuild everything here.\n";

/// The user's store, and inside a build script also a private one in `OUT_DIR`.
///
/// The private store takes the builds that may not be shared. It takes everything if the user's
/// store cannot be written.
#[derive(Clone, Debug)]
pub struct Store {
    /// The directories of all stores, in the order in which they are tried. There is at least one.
    roots: Vec<PathBuf>,
    /// The roots that belong to one target directory.
    private_roots: Vec<PathBuf>,
}

impl Store {
    /// Opens the store that the user's variables name, for the command.
    #[cfg(feature = "internal")]
    pub fn open() -> Result<Self> {
        Self::with_private(Vec::new())
    }

    /// Opens the user's store, and this build script's private one.
    pub(crate) fn for_script() -> Result<Self> {
        let mut private_roots = Vec::new();
        if let Ok(dir) = cargo::own_dir(PRIVATE_STORE) {
            private_roots.push(dir);
        }
        // A survey runs in the command's target directory, but must find the project's builds.
        if let Some(mut survey) = Survey::current() {
            private_roots.append(&mut survey.private_stores);
        }
        Self::with_private(private_roots)
    }

    fn with_private(private_roots: Vec<PathBuf>) -> Result<Self> {
        let mut roots = Vec::new();
        roots.extend(shared_root()?);
        roots.extend_from_slice(&private_roots);
        if roots.is_empty() {
            bail!(
                Config,
                "there is no store: set SYSFORGE_CACHE_DIR to a directory"
            );
        }
        Ok(Self {
            roots,
            private_roots,
        })
    }

    /// Opens only the private store, for when nothing may be written outside `OUT_DIR`.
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

    /// The stored copies of the entry `id`, at most one from each root. They have not been checked.
    pub fn builds(&self, id: &EntryId) -> Vec<EntryDir> {
        let mut copies = Vec::new();
        for path in self.existing(&build_path(id)) {
            let id = id.clone();
            copies.push(EntryDir { id, path });
        }
        copies
    }

    /// The entries of this key that could be reused, most recently used first.
    pub(crate) fn variants(&self, key: &KeyId) -> Vec<EntryDir> {
        let mut entries = self.entries_in(EntryFormat::Current);
        entries.retain(|entry| entry.id.key() == key);
        entries.sort_by_cached_key(|entry| idle_time(&entry.path));
        entries
    }

    /// The keys that have an entry in any format. Releases of all formats share a key's lock.
    fn stored_keys(&self) -> Vec<KeyId> {
        let mut keys = Vec::new();
        for format in EntryFormat::ALL {
            for entry in self.entries_in(format) {
                keys.push(entry.id.key().clone());
            }
        }
        keys
    }

    fn entries_in(&self, format: EntryFormat) -> Vec<EntryDir> {
        let mut entries = Vec::new();
        for root in &self.roots {
            for path in fs::children(&root.join(format_dir(format, BUILDS_DIR))) {
                entries.push(EntryDir::at(path));
            }
        }
        entries
    }

    /// The stored copies of the download `id`. They have not been checked.
    pub(crate) fn downloads(&self, id: &str) -> Vec<PathBuf> {
        self.existing(&common_dir(DOWNLOADS_DIR).join(id))
    }

    /// The path `relative` in each root that has it.
    fn existing(&self, relative: &Path) -> Vec<PathBuf> {
        let mut paths = Vec::new();
        for root in &self.roots {
            let path = root.join(relative);
            if path.exists() {
                paths.push(path);
            }
        }
        paths
    }

    /// Keeps a copy of a download whose content has been verified, if any root can be written.
    pub(crate) fn add_download(&self, id: &str, verified: &Path) {
        let relative = common_dir(DOWNLOADS_DIR).join(id);
        self.publish_anywhere(&relative, &|to| fs::copy(verified, to));
    }

    /// Calls [`publish`] for one root after another, until it succeeds.
    fn publish_anywhere(&self, relative: &Path, fill: &dyn Fn(&Path) -> Result<()>) {
        for root in &self.roots {
            if publish(root, relative, fill).is_ok() {
                return;
            }
        }
    }

    /// Keeps a copy of a finished build. The caller still has the original, so a store that cannot
    /// be written costs only a warning.
    pub(crate) fn add_build(&self, entry: &EntryDir, voucher: Option<&Voucher>) {
        for root in &self.roots {
            let Err(error) = add_build_to(root, entry, voucher) else {
                return;
            };
            directives::warn(format!(
                "{error}; other projects cannot reuse this build (see SYSFORGE_CACHE_DIR)"
            ));
        }
    }

    /// Keeps a build for this target directory alone, in place of the library's earlier builds.
    pub(crate) fn add_private_build(entry: &EntryDir) -> Result<()> {
        let store = Self::in_out_dir()?;
        for format in EntryFormat::ALL {
            for earlier in store.entries_in(format) {
                if earlier.id.key().library() == entry.id.key().library() {
                    store.discard(&earlier.path)?;
                }
            }
        }
        store.add_build(entry, Some(&Voucher::BuiltHere));
        Ok(())
    }

    /// Whether the entry belongs to this target directory.
    pub(crate) fn is_private(&self, entry: &EntryDir) -> bool {
        self.private_roots
            .iter()
            .any(|root| entry.path.starts_with(root))
    }

    /// Takes the lock `name`, and waits for it if another process has it. A build's lock is named
    /// after its key. The result is `None` where files cannot be locked.
    pub(crate) fn lock(&self, library: &str, name: &str) -> Result<Option<File>> {
        let Ok(file) = self.lock_file(name) else {
            return Ok(None);
        };
        let is_locked = match file.try_lock() {
            Ok(()) => true,
            Err(TryLockError::WouldBlock) => {
                events::step(library, "waiting for another build of it");
                Jobs::get()?.while_idle(|| file.lock()).is_ok()
            }
            Err(TryLockError::Error(_)) => false,
        };
        Ok(if is_locked { Some(file) } else { None })
    }

    fn lock_file(&self, name: &str) -> Result<File> {
        fs::create_dir(&tagged_dir(self.root(), COMMON_DIR.as_ref())?.join(LOCKS_DIR))?;
        let path = self.lock_path(name);
        // Windows does not lock a file that is open only for appending.
        File::options()
            .read(true)
            .append(true)
            .create(true)
            .open(&path)
            .at("open", &path)
    }

    fn lock_path(&self, name: &str) -> PathBuf {
        self.root().join(common_dir(LOCKS_DIR)).join(name)
    }

    /// A writable directory for files that several processes use for a while. It may be swept
    /// unless one of those processes [holds](fs::hold) it.
    pub(crate) fn temporary_dir(&self, name: &str) -> Option<PathBuf> {
        for root in &self.roots {
            if let Ok(common) = tagged_dir(root, COMMON_DIR.as_ref()) {
                let dir = common.join(TEMPORARY_DIR).join(name);
                if Scratch::new(&dir).is_ok() {
                    return Some(dir);
                }
            }
        }
        None
    }
}

/// The directory of the user's store. It is `None` if the user has turned that store off.
fn shared_root() -> Result<Option<PathBuf>> {
    let Some(value) = settings::setting("SYSFORGE_CACHE_DIR")? else {
        return Ok(paths::cache_dir().map(|dir| dir.join("sysforge")));
    };
    if let Ok(false) = value.to_bool() {
        return Ok(None);
    }
    let hint = typed::relative_hint(value.as_str());
    if !hint.is_empty() {
        return Err(value.invalid(&format!("use an absolute path or `off`{hint}")));
    }
    Ok(Some(typed::typed_path(value.as_str())))
}

/// The path from a root to a directory that every release shares.
fn common_dir(name: &str) -> PathBuf {
    Path::new(COMMON_DIR).join(name)
}

/// The path from a root to one of a format's directories.
fn format_dir(format: EntryFormat, name: &str) -> PathBuf {
    Path::new(&format.dir()).join(name)
}

fn build_path(id: &EntryId) -> PathBuf {
    format_dir(id.format(), BUILDS_DIR).join(id.as_str())
}

fn add_build_to(root: &Path, entry: &EntryDir, voucher: Option<&Voucher>) -> Result<()> {
    publish(root, &build_path(&entry.id), &|to| {
        tree::copy(&entry.path, to, Scope::All)
    })?;
    match voucher {
        Some(voucher) => trust::vouch(root, entry, voucher),
        None => Ok(()),
    }
}

/// Makes a directory at the top of the store, with a tag that lets backups skip it. The root itself
/// is not tagged, as it may hold the user's own files too.
fn tagged_dir(root: &Path, name: &Path) -> Result<PathBuf> {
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

/// Has `fill` make a file or directory in a temporary place, and renames that to `root/relative`.
fn publish(root: &Path, relative: &Path, fill: &dyn Fn(&Path) -> Result<()>) -> Result<()> {
    let scratch = Scratch::new(&tagged_dir(root, COMMON_DIR.as_ref())?.join(TEMPORARY_DIR))?;
    tagged_dir(root, relative.iter().next().unwrap_or_default().as_ref())?;
    let place = root.join(relative);
    let new = scratch.path().join("new");
    fill(&new)?;
    // In a store that a group shares, the other members must be able to record their use of it.
    fs::share_like(&new, scratch.path());
    // Whatever is there is damaged, outdated, or an equal build that won a race without locks.
    let _ = std::fs::rename(&place, scratch.path().join("old"));
    match fs::rename(&new, &place) {
        // Another process has been quicker.
        Err(_) if place.exists() => Ok(()),
        outcome => outcome,
    }
}

/// Records that an item was used, which delays its eviction. A read-only store records nothing.
pub(crate) fn touch(path: &Path) {
    let _ = fs::touch(path);
}

/// How long ago an item was made or last [touched](touch).
fn idle_time(path: &Path) -> Duration {
    if let Ok(metadata) = path.symlink_metadata()
        && let Ok(modified) = metadata.modified()
    {
        return modified.elapsed().unwrap_or_default();
    }
    Duration::ZERO
}
