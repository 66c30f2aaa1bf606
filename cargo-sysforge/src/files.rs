//! Writing the user's files.

use anyhow::{Context, Result};
use std::fs;
use std::io::{self, Read};
use std::path::Path;

/// Replaces `file` whole. If that fails, what was there stays.
pub fn replace(file: &Path, mut content: impl Read) -> Result<()> {
    let mut write = || -> io::Result<()> {
        // A link stays one.
        let file = dunce::canonicalize(file).or_else(|_| std::path::absolute(file))?;
        let dir = file.parent().unwrap_or(&file);
        fs::create_dir_all(dir)?;
        // Unlike a usual temporary file, it gets the mode that the user's umask gives.
        let mut new = tempfile::Builder::new().make_in(dir, |path| fs::File::create_new(path))?;
        if let Ok(old) = file.metadata() {
            new.as_file().set_permissions(old.permissions())?;
        }
        io::copy(&mut content, new.as_file_mut())?;
        new.as_file().sync_all()?;
        new.persist(&file)
            .map(drop)
            .map_err(|failure| failure.error)
    };
    write().with_context(|| format!("cannot write {}", file.display()))
}

/// Removes a file or a directory that this command has made, on the way to an error.
pub fn take_back(path: &Path) {
    let _ = fs::remove_dir_all(path).or_else(|_| fs::remove_file(path));
}
