//! SHA-256. Every hash is given as lower-case hex.

use crate::error::{At, Result};
use sha2::{Digest, Sha256};
use std::io::{self, Read, Write};
use std::path::Path;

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
