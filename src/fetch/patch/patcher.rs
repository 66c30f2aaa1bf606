//! A [`Patcher`] reads and writes the files that a patch names. It stays inside its tree, and can
//! undo all that it has done.

use crate::error::{At, Result, bail};
use crate::host::{fs, paths};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

pub(super) struct Patcher {
    /// The real path of the tree.
    root: PathBuf,
    /// How many leading directories are dropped from each name, as by `patch -p`.
    strip: usize,
    /// All patched files get this one time, so that make takes none for older than another.
    now: SystemTime,
    /// One backup for each write and each removal, in order.
    backups: Vec<Backup>,
}

struct Backup {
    path: PathBuf,
    /// `None` if there was no file.
    content: Option<FileContent>,
}

/// All that a patch can change about a file.
#[derive(Clone, Default, PartialEq)]
pub(super) struct FileContent {
    /// For a link, its target.
    pub(super) bytes: Vec<u8>,
    pub(super) is_link: bool,
    pub(super) is_executable: bool,
}

impl FileContent {
    /// `None` if there is neither a file nor a link at `path`.
    pub(super) fn read(path: &Path) -> Result<Option<Self>> {
        if let Ok(target) = path.read_link() {
            return Ok(Some(Self {
                bytes: target.into_os_string().into_encoded_bytes(),
                is_link: true,
                is_executable: false,
            }));
        }
        if !path.is_file() {
            return Ok(None);
        }
        Ok(Some(Self {
            bytes: fs::read(path)?,
            is_link: false,
            is_executable: fs::is_executable(path),
        }))
    }
}

impl Patcher {
    pub(super) fn new(root: &Path, strip: usize) -> Result<Self> {
        Ok(Self {
            root: paths::real(root).at("read", root)?,
            strip,
            now: SystemTime::now(),
            backups: Vec::new(),
        })
    }

    /// The path for a name after `---` or `+++`.
    pub(super) fn path(&self, name: &[u8]) -> Result<PathBuf> {
        self.stripped_path(name, self.strip)
    }

    /// The path for a name after `rename from` and the like, which git writes without its `a/`.
    pub(super) fn unprefixed_path(&self, name: &[u8]) -> Result<PathBuf> {
        self.stripped_path(name, self.strip.saturating_sub(1))
    }

    fn stripped_path(&self, name: &[u8], strip: usize) -> Result<PathBuf> {
        let shown = String::from_utf8_lossy(name);
        let mut rest = name;
        for _ in 0..strip {
            let Some(slash) = rest.iter().position(|byte| *byte == b'/') else {
                bail!(
                    Patch,
                    "{shown} has no directory to strip; use `Patch::strip(0)`, or make the patch \
                     with `git diff`"
                );
            };
            rest = &rest[slash..];
            while let [b'/', after @ ..] = rest {
                rest = after;
            }
        }
        if let Some(relative) = fs::below(&fs::path_from_bytes(rest))
            && relative.file_name().is_some()
        {
            let path = self.root.join(relative);
            if fs::lands_inside(&self.root, &path) {
                return Ok(path);
            }
        }
        bail!(Patch, "{shown} is outside the source tree")
    }

    /// A path as messages name it.
    pub(super) fn shown(&self, path: &Path) -> String {
        let relative = path.strip_prefix(&self.root).unwrap_or(path);
        relative.display().to_string()
    }

    pub(super) fn read_existing(&self, path: &Path) -> Result<FileContent> {
        match FileContent::read(path)? {
            Some(content) => Ok(content),
            None => bail!(
                Patch,
                "there is no {} to change; check the version and the strip level ({})",
                self.shown(path),
                self.strip
            ),
        }
    }

    pub(super) fn write(&mut self, path: &Path, content: &FileContent) -> Result<()> {
        self.back_up(path)?;
        if content.is_link {
            // On a host without links, a link is made as a copy. One that may leave the tree then
            // becomes a file that names its target, as it does in git.
            let target = fs::path_from_bytes(&content.bytes);
            if fs::HAS_LINKS || fs::below(&target).is_some() {
                return fs::symlink(&target, path);
            }
        }
        fs::remove(path)?;
        fs::write(path, &content.bytes)?;
        fs::set_executable(path, content.is_executable)?;
        fs::set_modified(path, self.now)
    }

    /// Removes a file, and the directories that this leaves empty.
    pub(super) fn remove(&mut self, path: &Path) -> Result<()> {
        self.back_up(path)?;
        fs::remove(path)?;
        for dir in path.ancestors().skip(1) {
            if dir == self.root || std::fs::remove_dir(dir).is_err() {
                break;
            }
        }
        Ok(())
    }

    fn back_up(&mut self, path: &Path) -> Result<()> {
        self.backups.push(Backup {
            path: path.to_owned(),
            content: FileContent::read(path)?,
        });
        Ok(())
    }

    /// Restores every file that has been written or removed.
    pub(super) fn undo(mut self) -> Result<()> {
        let mut backups = std::mem::take(&mut self.backups);
        while let Some(backup) = backups.pop() {
            match &backup.content {
                Some(content) => self.write(&backup.path, content)?,
                None => self.remove(&backup.path)?,
            }
        }
        Ok(())
    }
}
