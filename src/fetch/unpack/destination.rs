//! A [`Destination`] writes an archive's entries to disk. It refuses any entry that would land
//! outside its directory, or that would exceed the limits.

use crate::error::{At, Error, Result, bail, error};
use crate::fetch::compression::damaged;
use crate::fetch::limits::Limits;
use crate::host::{fs, paths, tree};
use std::fs::File;
use std::io::{self, BufReader, Read};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

pub(super) struct Destination {
    /// The real path of the directory.
    root: PathBuf,
    limits: Limits,
    entries: u64,
    bytes: u64,
    /// The last directory that was found to exist inside the tree. Most entries share theirs with
    /// the entry before, and need no check of their own.
    checked_dir: PathBuf,
    /// On a host without symbolic links, the links that are still to be made as copies.
    pending_links: Vec<PendingLink>,
}

struct PendingLink {
    path: PathBuf,
    target: PathBuf,
}

/// What an archive says about a regular file.
pub(super) struct FileHeader {
    pub(super) size: u64,
    pub(super) mode: u32,
    /// Seconds since 1970, if the archive has a usable time.
    pub(super) modified: Option<u64>,
}

impl Destination {
    /// Creates the directory `root`.
    pub(super) fn new(root: &Path, limits: Limits) -> Result<Self> {
        fs::create_dir(root)?;
        Ok(Self {
            root: paths::real(root).at("read", root)?,
            limits,
            entries: 0,
            bytes: 0,
            checked_dir: PathBuf::new(),
            pending_links: Vec::new(),
        })
    }

    /// Counts one entry of `size` bytes against the limits.
    pub(super) fn count_entry(&mut self, size: u64) -> Result<()> {
        self.entries += 1;
        self.bytes = self.bytes.saturating_add(size);
        if self.entries > self.limits.entries {
            bail!(
                Fetch,
                "it has more than {} entries; SYSFORGE_MAX_ENTRIES raises the limit",
                self.limits.entries
            );
        }
        if self.bytes > self.limits.unpacked {
            bail!(
                Fetch,
                "it unpacks to more than {} bytes; SYSFORGE_MAX_UNPACKED raises the limit",
                self.limits.unpacked
            );
        }
        Ok(())
    }

    pub(super) fn add_dir(&mut self, name: &Path) -> Result<()> {
        self.count_entry(0)?;
        let is_root = fs::below(name).is_some_and(|name| name.as_os_str().is_empty());
        if is_root {
            return Ok(());
        }
        let path = self.prepare_path(name)?;
        if path.is_symlink() || path.is_file() {
            self.clear(&path)?;
        }
        fs::create_dir(&path)
    }

    pub(super) fn add_file(
        &mut self,
        name: &Path,
        header: &FileHeader,
        content: &mut dyn Read,
    ) -> Result<()> {
        let size = header.size;
        self.count_entry(size)?;
        let path = self.prepare_path(name)?;
        // `create_new` never writes through a link that an earlier entry has left at the path.
        let mut file = match File::create_new(&path) {
            Ok(file) => file,
            Err(_) => {
                self.clear(&path)?;
                File::create_new(&path).at("create", &path)?
            }
        };
        let buffer_size = size.min(1 << 16) as usize + 1;
        let mut content = BufReader::with_capacity(buffer_size, content.take(size));
        match io::copy(&mut content, &mut file) {
            Ok(written) if written == size => {}
            Ok(_) => return Err(damaged(format!("it ends inside {name:?}"))),
            Err(cause) if cause.raw_os_error().is_some() => return Err(cause).at("write", &path),
            Err(cause) => return Err(damaged(cause)),
        }
        let time = header.time_for_make();
        file.set_modified(time).at("set the time of", &path)?;
        if header.mode & 0o100 != 0 {
            fs::set_executable(&path, true)?;
        }
        Ok(())
    }

    pub(super) fn add_symlink(&mut self, name: &Path, target: &Path) -> Result<()> {
        self.count_entry(0)?;
        let path = self.prepare_path(name)?;
        self.clear(&path)?;
        if fs::HAS_LINKS {
            return fs::symlink(target, &path);
        }
        let target = target.to_owned();
        self.pending_links.push(PendingLink { path, target });
        Ok(())
    }

    /// A hard link becomes a copy, so that a patch to one name does not change the other.
    pub(super) fn add_hard_link(&mut self, name: &Path, target: &Path) -> Result<()> {
        let original = self.prepare_path(target)?;
        if let Ok(target) = original.read_link() {
            return self.add_symlink(name, &target);
        }
        let Ok(metadata) = original.metadata() else {
            return Err(damaged(format!("{name:?} links to a missing entry")));
        };
        self.count_entry(metadata.len())?;
        let path = self.prepare_path(name)?;
        if path == original {
            return Ok(());
        }
        self.clear(&path)?;
        fs::copy(&original, &path)?;
        fs::set_modified(&path, metadata.modified().at("read", &original)?)
    }

    /// Makes copies in place of the pending links. All entries must have been added, since a link
    /// may lead to any of them.
    pub(super) fn copy_links(&mut self) -> Result<()> {
        while let Some(link) = self.take_ready_link() {
            self.count_entry(tree::size(&link.target))?;
            // On such a host, this copies the target.
            fs::symlink(&link.target, &link.path)?;
        }
        Ok(())
    }

    /// Takes out a pending link whose target exists, and makes that target a real path. Links to
    /// files come first, so that a directory is whole when it is copied.
    fn take_ready_link(&mut self) -> Option<PendingLink> {
        let mut chosen = None;
        for index in 0..self.pending_links.len() {
            let Some(target) = self.real_target(&self.pending_links[index]) else {
                continue;
            };
            if !target.is_dir() {
                chosen = Some((index, target));
                break;
            }
            chosen.get_or_insert((index, target));
        }
        let (index, target) = chosen?;
        let path = self.pending_links.swap_remove(index).path;
        Some(PendingLink { path, target })
    }

    /// `None` for a link that leads nowhere, out of the tree, or to a directory that holds it.
    fn real_target(&self, link: &PendingLink) -> Option<PathBuf> {
        let real = paths::real(&link.path.parent()?.join(&link.target)).ok()?;
        if !real.starts_with(&self.root) || link.path.starts_with(&real) {
            return None;
        }
        Some(real)
    }

    /// Returns the path for the entry `name`, and creates the directory that holds it.
    fn prepare_path(&mut self, name: &Path) -> Result<PathBuf> {
        let path = match fs::below(name) {
            Some(relative) if relative.file_name().is_some() => self.root.join(relative),
            _ => return Err(outside_the_tree(name)),
        };
        let dir = path.parent().unwrap_or(&self.root);
        if dir.as_os_str() != self.checked_dir.as_os_str() {
            if !fs::lands_inside(&self.root, &path) {
                return Err(outside_the_tree(name));
            }
            fs::create_dir(dir)?;
            self.checked_dir = dir.to_owned();
        }
        Ok(path)
    }

    /// Removes what an earlier entry has put at `path`.
    fn clear(&mut self, path: &Path) -> Result<()> {
        // A link may take the place of the checked directory, or of one above it.
        self.checked_dir.clear();
        fs::remove(path)
    }
}

impl FileHeader {
    /// The file's own time, or a fixed one if that is missing or in the future. make would rebuild
    /// for ever from a file of the future.
    fn time_for_make(&self) -> SystemTime {
        if let Some(seconds) = self.modified
            && let Some(time) = SystemTime::UNIX_EPOCH.checked_add(Duration::from_secs(seconds))
            && time < SystemTime::now()
        {
            return time;
        }
        SystemTime::UNIX_EPOCH + Duration::from_secs(1_600_000_000)
    }
}

fn outside_the_tree(name: &Path) -> Error {
    error!(
        Fetch,
        "the entry {name:?} would land outside the tree, so the archive is refused"
    )
}
