//! Remembers in the store which trial links have passed, so that a warm build runs no linker.

use super::report::Report;
use crate::error::Result;
use crate::host::{cargo, env, paths};
use crate::installed::Installed;
use crate::platform::Target;
use crate::store::StoredProof;

/// The proof for a link with the linker's arguments `words`, if that link goes the same way each
/// time. It does if it has nothing but stored builds and parts of the C library.
pub(super) fn proof_of(
    target: &Target,
    libraries: &[&Installed],
    words: &[String],
    searched: &[String],
) -> Option<StoredProof> {
    let out_dir = cargo::out_dir().ok()?;
    let mut inputs = Vec::new();
    for library in libraries {
        let entry = library.entry.as_ref()?;
        if !library.link.flags.is_empty() {
            return None;
        }
        // A file outside OUT_DIR is no part of the stored build.
        for file in &library.files {
            if !file.is_static || !file.path.starts_with(&out_dir) {
                return None;
            }
        }
        inputs.push(entry.id.to_string());
        inputs.push(entry.content.clone());
    }
    for name in searched {
        if !matches!(name.as_str(), "m" | "dl" | "pthread" | "rt") {
            return None;
        }
    }
    // Without OUT_DIR in it, the proof also serves other profiles and projects.
    let out_dir = paths::text(&out_dir);
    for word in words {
        inputs.push(word.replace(&out_dir, ""));
    }
    inputs.append(&mut cargo::rustflags());
    inputs.extend(env::unwatched("RUSTC"));
    inputs.extend(env::unwatched("RUSTC_LINKER"));
    inputs.push(target.triple().to_owned());
    Some(StoredProof::on(&inputs))
}

/// Calls `link` unless `proof` has passed before, and records a pass.
pub(super) fn link_unless_passed(
    proof: &StoredProof,
    link: &dyn Fn() -> Result<Report>,
) -> Result<Report> {
    if proof.has_passed() {
        return Ok(Report::linked());
    }
    let report = link()?;
    if report.is_linked {
        proof.record_pass();
    }
    Ok(report)
}
