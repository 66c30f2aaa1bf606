//! The sets of bindings that a crate ships: `SERIES/STEM.rs`, `STEM.checks.c` and `STEM.inline.c`.
//! A set for one target is in `SERIES/TARGET`.

use super::{Bindings, Prover, versions};
use crate::error::{Error, Result, error};
use crate::host::{cargo, env, fs};
use crate::installed::Obtained;
use crate::recipe::Library;
use crate::resolve::{installed_version, retry};
use crate::text::{put_first, sort_by, unique};
use crate::version;
use std::path::{Path, PathBuf};

/// Bindings with their proof. The C parts have one item on each line and include nothing.
#[derive(Debug, Default)]
pub(super) struct Set {
    pub(super) rust: String,
    pub(super) checks: String,
    pub(super) wrappers: String,
}

const PARTS: [&str; 3] = ["rs", "checks.c", "inline.c"];

fn read(dir: &Path, stem: &str) -> Result<Set> {
    let [rust, checks, wrappers] = PARTS.map(|part| dir.join(format!("{stem}.{part}")));
    let wrappers = if wrappers.exists() {
        fs::read_text(&wrappers)?
    } else {
        String::new()
    };
    Ok(Set {
        rust: fs::read_text(&rust)?,
        checks: fs::read_text(&checks)?,
        wrappers,
    })
}

/// The sets' folders: that of `version` first, then the newest. In each, those that fit the pattern
/// `target` come before the one for all targets.
fn candidates(bindings: &Bindings, stem: &str, version: &str, target: &str) -> Vec<PathBuf> {
    let root = cargo::in_crate(&bindings.shipped);
    cargo::watch_path(&root);
    let mut series = fs::children(&root);
    sort_by(&mut series, &|a, b| {
        version::compare(&fs::file_name(a), &fs::file_name(b)).is_gt()
    });
    put_first(&mut series, &|dir| {
        version::in_series(version, &fs::file_name(dir))
    });
    let mut dirs = Vec::new();
    for dir in series {
        dirs.extend(fs::glob(&dir, Path::new(target)));
        dirs.push(dir);
    }
    dirs.retain(|dir| dir.join(format!("{stem}.rs")).is_file());
    dirs
}

fn none_shipped(bindings: &Bindings, stem: &str, target: &str) -> Error {
    error!(
        Bindings,
        "the crate ships no {}/*/{stem}.rs for {}{}.\nTurn on its `bindgen` feature, which needs libclang. \
         With SYSFORGE_SHIP_BINDINGS set to that folder's absolute path, the build also writes the set to ship.",
        bindings.shipped.display(),
        bindings.library.name,
        if bindings.by_target {
            format!(" on {target}")
        } else {
            String::new()
        }
    )
}

/// The set for the pinned version, unproven, as there is no header.
pub(super) fn for_pin(bindings: &Bindings, stem: &str, target: &str) -> Result<Set> {
    for pattern in [target, "*"] {
        if let Some(dir) = candidates(bindings, stem, &bindings.library.pin, pattern).first() {
            return read(dir, stem);
        }
    }
    Err(none_shipped(bindings, stem, target))
}

/// The set for a library that is loaded when the program runs. Where the crate ships several, the user or
/// the installation on this machine chooses.
pub(super) fn for_dlopen(bindings: &Bindings, recipe: &Library, stem: &str) -> Result<Set> {
    let target = cargo::required("TARGET")?;
    let all = |version: &str| candidates(bindings, stem, version, &target);
    let root = cargo::in_crate(&bindings.shipped);
    let series_of = |dir: &PathBuf| {
        Some(
            dir.strip_prefix(&root)
                .ok()?
                .iter()
                .next()?
                .to_string_lossy()
                .into_owned(),
        )
    };
    let shipped = unique(all(&recipe.version).iter().filter_map(series_of));
    let is_shipped = |version: &String| {
        shipped
            .iter()
            .any(|series| version::in_series(version, series))
    };
    let version = match env::var(&format!(
        "SYSFORGE_{}_SERIES",
        env::upper_name(&recipe.name)
    ))? {
        Some(value) => version::find(value.as_str())
            .map(str::to_owned)
            .filter(is_shipped)
            .ok_or_else(|| {
                value.invalid(&format!(
                    "the crate has bindings only for {}; name one of those",
                    shipped.join(", ")
                ))
            })?,
        None if shipped.len() > 1 => installed_version(recipe)
            .filter(is_shipped)
            .unwrap_or(recipe.version.clone()),
        None => recipe.version.clone(),
    };
    read(
        all(&version)
            .first()
            .ok_or_else(|| none_shipped(bindings, stem, &target))?,
        stem,
    )
}

/// The first set that agrees with the header in use.
pub(super) fn proven(bindings: &Bindings, prover: &Prover<'_>, stem: &str) -> Result<Set> {
    let (library, target) = (&bindings.library, prover.platform.target.triple());
    let (mut reasons, root) = (String::new(), cargo::in_crate(&bindings.shipped));
    for dir in candidates(
        bindings,
        stem,
        library.version().unwrap_or(&library.pin),
        target,
    ) {
        let mut set = read(&dir, stem)?;
        let mut problems = prover.disagreements(&set, bindings.compatible)?;
        let version_macros = versions::set_aside(prover, &mut problems)?;
        let Some(first) = problems.first() else {
            set.rust = versions::correct(prover, &set.rust, &version_macros)?;
            return Ok(set);
        };
        let more = if problems.len() > 1 {
            format!(", and {} more", problems.len() - 1)
        } else {
            String::new()
        };
        reasons += &format!(
            "  - set {}: {first}{more}\n",
            dir.strip_prefix(&root).unwrap_or(&dir).display()
        );
    }
    if reasons.is_empty() {
        return Err(none_shipped(bindings, stem, target));
    }
    let misfit = error!(
        Bindings,
        "no shipped bindings fit the headers of {} {} ({}):\n{reasons}\
         Turn on the crate's `bindgen` feature, which generates them with libclang.",
        library.name,
        library.version().unwrap_or("of unknown version"),
        library
            .find(Path::new(&bindings.headers[0]))
            .map_or(bindings.headers[0].clone(), |path| path
                .display()
                .to_string())
    );
    if library.obtained == Obtained::System {
        retry::report_misfit(&library.name, &misfit);
    }
    Err(misfit)
}

/// Writes a generated set where `SYSFORGE_SHIP_BINDINGS` says, under its version's first two numbers.
#[cfg(feature = "bindgen")]
pub(super) fn export(
    bindings: &Bindings,
    prover: &Prover<'_>,
    set: &Set,
    stem: &str,
) -> Result<()> {
    let Some(root) = env::var("SYSFORGE_SHIP_BINDINGS")? else {
        return Ok(());
    };
    let version = bindings.library.version().unwrap_or(&bindings.library.pin);
    let series: Vec<&str> = version::find(version)
        .unwrap_or("0")
        .split('.')
        .take(2)
        .collect();
    let mut dir = crate::host::paths::typed_path(root.as_str()).join(series.join("."));
    if bindings.by_target {
        dir.push(prover.platform.target.triple());
    } else {
        super::libc_types::warn_of_any(&set.rust, &prover.preprocessed()?, stem);
    }
    for (part, text) in PARTS.iter().zip([&set.rust, &set.checks, &set.wrappers]) {
        let path = dir.join(format!("{stem}.{part}"));
        // The folder may be watched, so a file that is right keeps its time.
        if fs::read_text(&path).unwrap_or_default() != *text {
            if text.is_empty() {
                fs::remove(&path)
            } else {
                fs::write(&path, text)
            }?;
        }
    }
    Ok(())
}
