//! Proving a crate's sets on the system's library while that is probed, so that a library which
//! they do not fit can still be passed over for the pinned source.

use super::label::{self, Label};
use super::prove::Prover;
use super::set::{Fit, Shelf};
use crate::error::{Result, bail};
use crate::host::{cargo, fs};
use crate::installed::Installed;
use crate::platform::Platform;
use crate::recipe::Library;
use crate::text::contains;
use std::path::{Path, PathBuf};

/// How many directories below the crate's own a set may be.
const DEEPEST: usize = 5;

/// Fails if the crate ships bindings that the recipe requires, and that do not fit `installed`.
pub(crate) fn check_required(
    platform: &Platform,
    recipe: &Library,
    installed: &mut Installed,
) -> Result<()> {
    // With this feature, the bindings are generated from whatever headers are found.
    if cargo::feature("bindgen") {
        return Ok(());
    }
    let mut done = Vec::new();
    for file in check_files() {
        let text = fs::read_text(&file)?;
        let (Some(label), _) = Label::split(&text) else {
            continue;
        };
        let shelf = shelf_of(&file, &label);
        let names = recipe.required_bindings.as_ref();
        let mut name = shelf.stem.as_str();
        if !label.features.is_empty() {
            name = name.split('+').next().unwrap_or(name);
        }
        let is_required = shelf.stem == name.to_owned() + &label::feature_suffix(&label.features)
            && names.is_none_or(|names| contains(names, name));
        if label.library == recipe.name && is_required && !done.contains(&shelf) {
            check(platform, &shelf, label, installed)?;
            done.push(shelf);
        }
    }
    Ok(())
}

fn check(
    platform: &Platform,
    shelf: &Shelf,
    label: Label,
    installed: &mut Installed,
) -> Result<()> {
    // The set that is tried first is the likeliest to name the headers that this version has.
    let version = installed.version().unwrap_or(&installed.pin);
    let label = match shelf.dirs(version, platform.target.triple()).first() {
        Some(dir) => shelf.read(dir)?.label.unwrap_or(label),
        None => return Ok(()),
    };
    let prover = Prover::new(platform, installed, label.inclusion, &shelf.stem)?;
    match shelf.fit(&prover) {
        Ok(Fit::Found { proof, .. }) => installed.proven_sets.push(proof),
        Ok(Fit::Lacking { differences }) => bail!(
            Bindings,
            "no shipped bindings fit the headers of {} {}:\n{differences}",
            installed.name,
            installed.version().unwrap_or("of unknown version")
        ),
        // Headers that do not compile prove nothing yet. The script may still generate one of them,
        // or never use this set. If they stay broken, writing the bindings reports that.
        Err(_) => {}
    }
    Ok(())
}

fn shelf_of(check_file: &Path, label: &Label) -> Shelf {
    let depth = if label.is_for_one_target { 3 } else { 2 };
    Shelf {
        root: check_file
            .ancestors()
            .nth(depth)
            .unwrap_or(check_file)
            .to_owned(),
        stem: fs::file_name(check_file)
            .trim_end_matches(".checks.c")
            .to_owned(),
    }
}

/// The `checks.c` files of the crate. They are mostly in `bindings`, but the script may choose
/// another directory, which it has not done yet.
fn check_files() -> Vec<PathBuf> {
    let mut files = Vec::new();
    let mut dirs = vec![cargo::in_crate(Path::new(""))];
    for _ in 0..DEEPEST {
        for dir in std::mem::take(&mut dirs) {
            for path in fs::children(&dir) {
                if fs::file_name(&path).ends_with(".checks.c") && path.is_file() {
                    files.push(path);
                } else if belongs_to_crate(&path) {
                    dirs.push(path);
                }
            }
        }
    }
    files
}

fn belongs_to_crate(dir: &Path) -> bool {
    dir.is_dir() && !dir.is_symlink() && !fs::is_not_source(dir) && !dir.join("Cargo.toml").exists()
}
