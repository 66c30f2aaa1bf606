//! Files on Windows, where only an administrator may make a symbolic link, and no file has a mode.

use std::os::windows::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;
use std::{fs, io};

pub(crate) const HAS_LINKS: bool = false;

/// Copies what the link would lead to.
pub(super) fn symlink(target: &Path, link: &Path) -> io::Result<()> {
    let original = link.parent().unwrap_or(link).join(target);
    if !original.is_dir() {
        return fs::copy(&original, link).and_then(|_| set_mode(link, 0o644));
    }
    if dunce::canonicalize(link.parent().unwrap_or(link))?
        .starts_with(dunce::canonicalize(&original)?)
    {
        return Err(io::Error::other(
            "it leads to a directory that holds it, which no copy can stand for",
        ));
    }
    fs::create_dir(link)?;
    for entry in fs::read_dir(&original)? {
        let entry = entry?;
        symlink(&entry.path(), &link.join(entry.file_name()))?;
    }
    Ok(())
}

pub(super) fn may_run(path: &Path, _metadata: &fs::Metadata) -> bool {
    path.extension().is_some_and(|found| {
        ["exe", "bat", "cmd"]
            .iter()
            .any(|known| found.eq_ignore_ascii_case(known))
    })
}

/// Every mode that sysforge sets lets the owner write, and that is all that Windows keeps of it.
#[allow(clippy::permissions_set_readonly_false)]
pub(super) fn set_mode(path: &Path, _mode: u32) -> io::Result<()> {
    let mut permissions = fs::metadata(path)?.permissions();
    if !permissions.readonly() {
        return Ok(());
    }
    permissions.set_readonly(false);
    fs::set_permissions(path, permissions)
}

pub(super) fn open_for_times(path: &Path) -> io::Result<fs::File> {
    const FILE_WRITE_ATTRIBUTES: u32 = 0x100;
    // Without it, a directory cannot be opened.
    const FILE_FLAG_BACKUP_SEMANTICS: u32 = 0x0200_0000;
    fs::File::options()
        .access_mode(FILE_WRITE_ATTRIBUTES)
        .custom_flags(FILE_FLAG_BACKUP_SEMANTICS)
        .open(path)
}

#[cfg(feature = "bundled")]
pub(crate) fn touch(path: &Path) -> io::Result<()> {
    open_for_times(path)?.set_modified(SystemTime::now())
}

/// A file inherits its directory's permissions here.
#[cfg(feature = "bundled")]
pub(crate) fn share_like(_path: &Path, _model: &Path) {}

pub(crate) fn path_from_bytes(bytes: &[u8]) -> PathBuf {
    String::from_utf8_lossy(bytes).replace('/', "\\").into()
}

/// When the file last changed. A copy keeps the modification time, and gets a new time of creation.
pub(crate) fn changed_at(metadata: &fs::Metadata) -> SystemTime {
    metadata
        .modified()
        .ok()
        .max(metadata.created().ok())
        .unwrap_or(SystemTime::UNIX_EPOCH)
}

/// Rust does not give a file's number here.
pub(super) fn inode(_metadata: &fs::Metadata) -> u64 {
    0
}
