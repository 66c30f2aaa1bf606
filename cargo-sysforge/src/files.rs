//! This module has the file operations that several subcommands share.

use anyhow::{Context, Result};
use std::fs;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

/// Replaces `file` whole. If that fails, what was there stays.
pub fn replace(file: &Path, mut content: impl Read) -> Result<()> {
    write_and_rename(file, &mut content).with_context(|| format!("cannot write {}", file.display()))
}

fn write_and_rename(file: &Path, content: &mut dyn Read) -> io::Result<()> {
    // If the file is a link, it is the link's target that is replaced.
    let file = dunce::canonicalize(file).or_else(|_| std::path::absolute(file))?;
    let dir = file.parent().unwrap_or(&file);
    fs::create_dir_all(dir)?;
    // Unlike a usual temporary file, this gets the mode that the user's umask gives.
    let mut new = tempfile::Builder::new().make_in(dir, |path| fs::File::create_new(path))?;
    if let Ok(old) = file.metadata() {
        new.as_file().set_permissions(old.permissions())?;
    }
    io::copy(content, new.as_file_mut())?;
    new.as_file().sync_all()?;
    new.persist(&file)?;
    Ok(())
}

/// What `dir` holds. A directory that cannot be read counts as empty.
pub fn children(dir: &Path) -> Vec<PathBuf> {
    let mut paths = Vec::new();
    if let Ok(entries) = fs::read_dir(dir) {
        for entry in entries.flatten() {
            paths.push(entry.path());
        }
    }
    paths
}

/// Removes a file or a directory that this command has made, on the way to an error.
pub fn take_back(path: &Path) {
    let _ = fs::remove_dir_all(path).or_else(|_| fs::remove_file(path));
}
