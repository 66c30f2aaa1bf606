//! SHA-256. Every hash is given as lower-case hex.

use crate::error::{At, Result};
use sha2::{Digest, Sha256};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::Mutex;

fn finish(hasher: Sha256) -> String {
    format!("{:x}", hasher.finalize())
}

pub(crate) fn of_bytes(bytes: impl AsRef<[u8]>) -> String {
    finish(Sha256::new_with_prefix(bytes.as_ref()))
}

/// The SHA-256 of a file, in lower-case hex.
pub fn of_file(path: &Path) -> Result<String> {
    copy(&mut super::fs::open(path)?, &mut io::sink()).at("read", path)
}

/// The hash of each file. Two threads share the work, since a build script is not optimised, and
/// hashing a library's archives is then the longest step of a warm build.
pub(crate) fn of_files(paths: &[PathBuf]) -> Result<Vec<String>> {
    let mut hashes = vec![String::new(); paths.len()];
    let waiting = Mutex::new(paths.iter().zip(&mut hashes));
    let work = || loop {
        let Some((path, hash)) = super::locked(&waiting).next() else {
            return Ok(());
        };
        *hash = of_file(path)?;
    };
    std::thread::scope(|scope| {
        // If no thread can be started, this one does it all.
        let other = std::thread::Builder::new().spawn_scoped(scope, work);
        work()?;
        match other {
            Ok(other) => other.join().expect("hashing does not panic"),
            Err(_) => Ok(()),
        }
    })?;
    Ok(hashes)
}

/// Copies `from` to `to`, and returns the hash of what passed.
pub(crate) fn copy(from: &mut dyn Read, to: &mut dyn Write) -> io::Result<String> {
    let mut hasher = Sha256::new();
    let mut buffer = vec![0; 1 << 16];
    loop {
        match from.read(&mut buffer) {
            Ok(0) => return Ok(finish(hasher)),
            Ok(count) => {
                hasher.update(&buffer[..count]);
                to.write_all(&buffer[..count])?;
            }
            Err(cause) if cause.kind() == io::ErrorKind::Interrupted => {}
            Err(cause) => return Err(cause),
        }
    }
}
