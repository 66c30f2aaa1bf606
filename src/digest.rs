//! Hashes and commits as people type them.

use crate::error::{Result, bail};

/// A hash as typed, in its one canonical form.
pub(crate) fn parse_sha256(typed: &str) -> Result<String> {
    let lower = typed.trim().to_ascii_lowercase();
    let digits = lower
        .strip_prefix("sha256:")
        .or(lower.strip_prefix("sha256="))
        .unwrap_or(&lower)
        .trim();
    if digits.len() != 64 || !digits.bytes().all(|b| b.is_ascii_hexdigit()) {
        bail!(
            Config,
            "`{}` is not a SHA-256: that is 64 hex digits, as `sha256sum FILE` prints",
            typed.trim()
        );
    }
    Ok(digits.to_owned())
}

/// The commit in its one canonical form.
pub(crate) fn parse_commit(typed: &str) -> Result<String> {
    let commit = typed.trim().to_ascii_lowercase();
    if !matches!(commit.len(), 40 | 64) || !commit.bytes().all(|b| b.is_ascii_hexdigit()) {
        bail!(
            Config,
            "`{}` is not a whole commit hash (40 or 64 hex digits); \
             `git ls-remote URL NAME` prints one",
            typed.trim()
        );
    }
    Ok(commit)
}
