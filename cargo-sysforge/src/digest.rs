//! This module computes SHA-256 hashes, in lower-case hex.

use anyhow::{Context, Result};
use sha2::{Digest, Sha256};
use std::fs::File;
use std::io;
use std::path::Path;

pub fn of_text(text: &str) -> String {
    format!("{:x}", Sha256::digest(text))
}

pub fn of_file(path: &Path) -> Result<String> {
    let context = || format!("cannot read {}", path.display());
    let mut hasher = Sha256::new();
    io::copy(&mut File::open(path).with_context(context)?, &mut hasher).with_context(context)?;
    Ok(format!("{:x}", hasher.finalize()))
}
