//! File operations whose errors name the path.

use crate::error::{At, Result};
use crate::text::wildcard;
use std::ffi::OsStr;
use std::fs::{self, File};
use std::hash::{BuildHasher, RandomState};
use std::path::{Component, Path, PathBuf};
use std::time::{Duration, SystemTime};

#[cfg(unix)]
#[path = "fs_unix.rs"]
mod system;
#[cfg(windows)]
#[path = "fs_windows.rs"]
mod system;

pub(crate) use system::{HAS_LINKS, changed_at, path_from_bytes};
#[cfg(feature = "bundled")]
pub(crate) use system::{share_like, touch};

pub(crate) fn read(path: &Path) -> Result<Vec<u8>> {
    fs::read(path).at("read", path)
}

/// Reads text in any ASCII-compatible encoding, without a byte order mark.
pub(crate) fn read_text(path: &Path) -> Result<String> {
    Ok(String::from_utf8_lossy(&read(path)?)
        .trim_start_matches('\u{feff}')
        .to_owned())
}

pub(crate) fn open(path: &Path) -> Result<File> {
    File::open(path).at("open", path)
}

pub(crate) fn create_dir(path: &Path) -> Result<()> {
    fs::create_dir_all(path).at("create", path)
}

fn create_parent(path: &Path) -> Result<()> {
    path.parent().map_or(Ok(()), create_dir)
}

/// Writes a file, making its directory first.
pub(crate) fn write(path: &Path, contents: impl AsRef<[u8]>) -> Result<()> {
    create_parent(path)?;
    fs::write(path, contents).at("write", path)
}

/// Copies what `from` leads to as a new, writable file.
pub(crate) fn copy(from: &Path, to: &Path) -> Result<()> {
    create_parent(to)?;
    remove(to)?;
    fs::copy(from, to).at(&format!("copy {} to", from.display()), to)?;
    set_executable(to, is_executable(from))
}

pub(crate) fn rename(from: &Path, to: &Path) -> Result<()> {
    create_parent(to)?;
    fs::rename(from, to).at(&format!("move {} to", from.display()), to)
}

/// Makes or replaces a symbolic link. Where the host has none, `target` must exist, and is copied.
pub(crate) fn symlink(target: &Path, link: &Path) -> Result<()> {
    create_parent(link)?;
    remove(link)?;
    system::symlink(target, link).at("create the link", link)
}

/// Removes a file, link or tree, if it is there.
pub(crate) fn remove(path: &Path) -> Result<()> {
    match fs::symlink_metadata(path) {
        Err(_) => Ok(()),
        Ok(metadata) if metadata.is_dir() => fs::remove_dir_all(path).or_else(|_| {
            make_writable(path);
            fs::remove_dir_all(path).at("remove", path)
        }),
        Ok(_) => fs::remove_file(path).at("remove", path),
    }
}

/// Builds sometimes install read-only directories.
fn make_writable(root: &Path) {
    let mut unread = vec![root.to_owned()];
    while let Some(dir) = unread.pop() {
        if !dir.is_symlink() && dir.is_dir() && system::set_mode(&dir, 0o755).is_ok() {
            unread.extend(children(&dir));
        }
    }
}

/// Makes `dir` an empty directory.
pub(crate) fn empty_dir(dir: &Path) -> Result<()> {
    remove(dir)?;
    create_dir(dir)
}

/// Makes a new directory that other users cannot enter.
pub(crate) fn create_private_dir(dir: &Path) -> Result<()> {
    fs::create_dir(dir)
        .and_then(|()| system::set_mode(dir, 0o700))
        .at("create", dir)
}

pub(crate) fn is_executable(path: &Path) -> bool {
    fs::metadata(path).is_ok_and(|metadata| metadata.is_file() && system::may_run(path, &metadata))
}

pub(crate) fn set_executable(path: &Path, executable: bool) -> Result<()> {
    system::set_mode(path, if executable { 0o755 } else { 0o644 }).at("set the mode of", path)
}

pub(crate) fn set_modified(path: &Path, time: SystemTime) -> Result<()> {
    system::open_for_times(path)
        .and_then(|file| file.set_modified(time))
        .at("set the time of", path)
}

/// A number that changes whenever the file is written, replaced or given another mode.
pub(crate) fn version(metadata: &fs::Metadata) -> u64 {
    let nanoseconds = |time: SystemTime| {
        time.duration_since(SystemTime::UNIX_EPOCH)
            .unwrap_or_default()
            .as_nanos()
    };
    let modified = metadata.modified().map_or(0, nanoseconds);
    let parts = [
        nanoseconds(changed_at(metadata)) as u64,
        modified as u64,
        metadata.len(),
        system::inode(metadata),
    ];
    let mut number = 0_u64;
    for part in parts {
        number = number
            .wrapping_mul(0x9e37_79b9_7f4a_7c15)
            .wrapping_add(part);
    }
    number
}

/// A text that differs after any change to the files at or under `path`, also to their modes or
/// their number.
pub fn tree_stamp(path: &Path) -> String {
    let mut count = 0;
    let mut sum = 0_u64;
    let mut unread = vec![path.to_owned()];
    while let Some(next) = unread.pop() {
        let Ok(metadata) = next.metadata() else {
            continue;
        };
        if !metadata.is_dir() {
            count += 1;
            sum = sum.wrapping_add(version(&metadata));
        } else if next == path || !next.is_symlink() {
            for child in children(&next) {
                if !is_not_source(&child) {
                    unread.push(child);
                }
            }
        }
    }
    format!("{count}-{sum:x}")
}

/// A text that differs once something appears at `path`, or is replaced there. For a directory, it
/// follows the list of names.
pub fn entry_stamp(path: &Path) -> String {
    match path.symlink_metadata() {
        Ok(metadata) => format!("{:x}", version(&metadata)),
        Err(_) => "absent".to_owned(),
    }
}

/// Whether an entry of a source directory is no part of the source: `.git`, a target directory or a store.
pub(crate) fn is_not_source(path: &Path) -> bool {
    // Cargo tags only a target directory that it created itself.
    let marks = ["CACHEDIR.TAG", ".rustc_info.json", ".cargo-lock"];
    let is_tagged = |dir: &PathBuf| dir.join("CACHEDIR.TAG").exists();
    let is_store = || is_tagged(&path.join("v1")) && children(path).iter().all(is_tagged);
    path.ends_with(".git")
        || (path.is_dir() && (marks.iter().any(|mark| path.join(mark).exists()) || is_store()))
}

/// Whether all of a directory, with what its links lead to, can be read in a moment.
pub(crate) fn is_small(root: &Path) -> bool {
    const MOST_ENTRIES: usize = 5000;
    let (mut count, mut unread) = (0, vec![root.to_owned()]);
    while let Some(dir) = unread.pop() {
        for entry in fs::read_dir(dir).into_iter().flatten().flatten() {
            count += 1;
            if count > MOST_ENTRIES {
                return false;
            }
            if entry.file_type().is_ok_and(|kind| !kind.is_file()) {
                unread.push(entry.path());
            }
        }
    }
    true
}

/// What `dir` holds, sorted.
pub(crate) fn list(dir: &Path) -> Result<Vec<PathBuf>> {
    let entries = fs::read_dir(dir).at("list", dir)?;
    let mut paths = entries
        .map(|entry| Ok(entry.at("list", dir)?.path()))
        .collect::<Result<Vec<PathBuf>>>()?;
    paths.sort_by(|a, b| a.as_os_str().cmp(b.as_os_str()));
    Ok(paths)
}

/// Like [`list`], but a directory that cannot be read is empty.
pub(crate) fn children(dir: &Path) -> Vec<PathBuf> {
    list(dir).unwrap_or_default()
}

/// The existing paths that fit `pattern`, which starts at `base` and may hold `*` in any component,
/// and `**` in place of any number of directories.
pub(crate) fn glob(base: &Path, pattern: &Path) -> Vec<PathBuf> {
    let mut found = vec![base.to_owned()];
    let mut components = pattern
        .strip_prefix(base)
        .unwrap_or(pattern)
        .components()
        .peekable();
    while let Some(component) = components.next() {
        let text = component.as_os_str().to_string_lossy();
        found = if text == "**" && components.peek().is_some() {
            found.iter().flat_map(|dir| with_dirs_below(dir)).collect()
        } else if text.contains('*') {
            let all = found.iter().flat_map(|dir| children(dir));
            all.filter(|path| wildcard(&text, &file_name(path)))
                .collect()
        } else {
            found.iter().map(|dir| dir.join(component)).collect()
        };
    }
    found.retain(|path| path.exists());
    found
}

fn with_dirs_below(dir: &Path) -> Vec<PathBuf> {
    let directories = children(dir)
        .into_iter()
        .filter(|child| child.is_dir() && !child.is_symlink());
    [dir.to_owned()]
        .into_iter()
        .chain(directories.flat_map(|directory| with_dirs_below(&directory)))
        .collect()
}

pub(crate) fn file_name(path: &Path) -> String {
    path.file_name()
        .unwrap_or_default()
        .to_string_lossy()
        .into_owned()
}

/// `path` without `.` components, if it stays below the directory that it is joined to.
pub(crate) fn below(path: &Path) -> Option<PathBuf> {
    let parts = path.components().filter(|part| *part != Component::CurDir);
    // On Windows, a colon in a name would lead to another drive or into a file's streams.
    let is_plain = |name: &OsStr| !(cfg!(windows) && name.as_encoded_bytes().contains(&b':'));
    parts
        .map(|part| matches!(part, Component::Normal(name) if is_plain(name)).then_some(part))
        .collect()
}

/// Whether writing to `path` stays under `root`, a real path, after following its directories' links.
pub(crate) fn lands_inside(root: &Path, path: &Path) -> bool {
    let existing = path
        .ancestors()
        .skip(1)
        .find(|dir| dir.symlink_metadata().is_ok());
    existing
        .and_then(|dir| super::paths::real(dir).ok())
        .is_some_and(|real| real.starts_with(root))
}

/// A name that no other process, on any machine that shares the directory, will pick.
pub(crate) fn random_name() -> String {
    format!(
        "{:012x}",
        RandomState::new().hash_one((std::process::id(), SystemTime::now())) >> 16
    )
}

/// Marks a directory as in use for as long as the result lives. Not every file system can.
pub(crate) fn hold(dir: &Path) -> Option<File> {
    File::open(dir)
        .ok()
        .filter(|handle| handle.try_lock_shared().is_ok())
}

/// Whether no process holds or locks `path`. Where that cannot be told, it takes a day without a change.
pub(crate) fn is_abandoned(path: &Path) -> bool {
    const DAY: Duration = Duration::from_secs(24 * 60 * 60);
    match File::open(path).map(|handle| handle.try_lock()) {
        Ok(Ok(())) => true,
        Ok(Err(fs::TryLockError::WouldBlock)) => false,
        _ => is_older(path, DAY),
    }
}

fn is_older(path: &Path, age: Duration) -> bool {
    let modified = path
        .symlink_metadata()
        .and_then(|metadata| metadata.modified());
    modified.is_ok_and(|time| time.elapsed().is_ok_and(|idle| idle > age))
}

/// A fresh directory that is removed when dropped.
pub(crate) struct Scratch {
    dir: PathBuf,
    _held: Option<File>,
}

impl Scratch {
    pub(crate) fn new(parent: &Path) -> Result<Self> {
        Self::at(parent.join(random_name()))
    }

    /// For a directory that nothing else sweeps: what killed processes have left there is removed first.
    pub(crate) fn among_users_files(parent: &Path) -> Result<Self> {
        const START: &str = ".sysforge-unfinished-";
        // Another machine's lock may not show on a shared directory.
        const GRACE: Duration = Duration::from_secs(60 * 60);
        for other in children(parent) {
            if file_name(&other).starts_with(START)
                && is_older(&other, GRACE)
                && is_abandoned(&other)
            {
                let _ = remove(&other);
            }
        }
        Self::at(parent.join(format!("{START}{}", random_name())))
    }

    fn at(dir: PathBuf) -> Result<Self> {
        create_dir(&dir)?;
        Ok(Self {
            _held: hold(&dir),
            dir,
        })
    }

    pub(crate) fn path(&self) -> &Path {
        &self.dir
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        let _ = remove(&self.dir);
    }
}
