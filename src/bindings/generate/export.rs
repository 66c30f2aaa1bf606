//! Writing a generated set into the directory from which its crate ships it.

use super::libc_types;
use crate::bindings::Bindings;
use crate::error::Result;
use crate::host::typed::typed_path;
use crate::host::{cargo, fs, paths, settings};
use crate::shipped::label::{Label, checksum};
use crate::shipped::prove::Prover;
use crate::shipped::{PARTS, Set};
use crate::version;
use std::path::Path;

/// Writes the set where `SYSFORGE_SHIP_BINDINGS` says, if that variable is set.
pub(super) fn export(
    bindings: &Bindings,
    prover: &Prover<'_>,
    preprocessed: &str,
    set: &Set,
    stem: &str,
) -> Result<()> {
    let Some(root) = settings::var("SYSFORGE_SHIP_BINDINGS")? else {
        return Ok(());
    };
    let version = bindings.library.version().unwrap_or(&bindings.library.pin);
    let mut dir = typed_path(root.as_str()).join(series_of(version));
    if bindings.by_target {
        dir.push(prover.platform.target.triple());
    } else {
        libc_types::warn_of_any(&set.rust, preprocessed, stem);
    }
    let checks = label(bindings, set).to_comments() + &set.checks;
    for (part, text) in PARTS.iter().zip([&set.rust, &checks, &set.wrappers]) {
        let path = dir.join(format!("{stem}.{part}"));
        // Cargo may be watching the directory, so a file that is right keeps its time.
        if fs::read_text(&path).unwrap_or_default() == *text {
            continue;
        }
        if text.is_empty() {
            fs::remove(&path)?;
        } else {
            fs::write(&path, text)?;
        }
    }
    Ok(())
}

/// The first two numbers of a version.
fn series_of(version: &str) -> String {
    let numbers = version::find(version).unwrap_or("0");
    let series: Vec<&str> = numbers.split('.').take(2).collect();
    series.join(".")
}

/// The label for a new set. It names no path of this machine: one in the crate becomes relative,
/// and any other is left out.
fn label(bindings: &Bindings, set: &Set) -> Label {
    let mut inclusion = bindings.inclusion();
    for header in &mut inclusion.headers {
        let path = Path::new(header);
        if path.is_absolute() {
            *header = relative_to_crate(path).unwrap_or(fs::file_name(path));
        }
    }
    for flag in std::mem::take(&mut inclusion.flags) {
        match flag.strip_prefix("-I").map(Path::new) {
            Some(dir) if dir.is_absolute() => {
                if let Some(dir) = relative_to_crate(dir) {
                    inclusion.flags.push(format!("-I{dir}"));
                }
            }
            _ => inclusion.flags.push(flag),
        }
    }
    Label {
        library: bindings.library.name.clone(),
        is_for_one_target: bindings.by_target,
        features: bindings.features.clone(),
        inclusion,
        checksum: Some(checksum(&set.rust)),
    }
}

/// An absolute path as `./PATH`, if it is among the crate's files. `OUT_DIR` is often below the
/// crate's directory, but does not ship with the crate.
fn relative_to_crate(path: &Path) -> Option<String> {
    if path.starts_with(cargo::out_dir().unwrap_or_default()) {
        return None;
    }
    let relative = path.strip_prefix(cargo::in_crate(Path::new(""))).ok()?;
    Some(paths::text(&Path::new(".").join(relative)))
}
