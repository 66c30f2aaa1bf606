//! Choosing among the sets that a crate ships.

use super::Bindings;
use crate::error::{Error, Result, error};
use crate::host::variable::Variable;
use crate::host::{cargo, env, fs, settings};
use crate::installed::{Installed, Obtained};
use crate::recipe::Library;
use crate::script;
use crate::shipped::prove::Prover;
use crate::shipped::{Fit, Set, Shelf};
use crate::version;
use std::path::Path;

fn shelf(bindings: &Bindings, stem: &str) -> Shelf {
    Shelf {
        root: cargo::in_crate(&bindings.shipped),
        stem: stem.to_owned(),
    }
}

fn none_shipped(bindings: &Bindings, stem: &str, target: &str) -> Error {
    let mut library = bindings.library.name.clone();
    if bindings.by_target {
        library += &format!(" on {target}");
    }
    error!(
        Bindings,
        "the crate ships no {}/*/{stem}.rs for {library}.\nTurn on its `bindgen` feature, which \
         needs libclang. With SYSFORGE_SHIP_BINDINGS set to that directory's absolute path, the \
         build also writes the set to ship.",
        bindings.shipped.display()
    )
}

/// The set for the pinned version. It is not proven, as there is no header.
pub(super) fn for_pin(bindings: &Bindings, stem: &str, target: &str) -> Result<Set> {
    let shelf = shelf(bindings, stem);
    for pattern in [target, "*"] {
        if let Some(dir) = shelf.dirs(&bindings.library.pin, pattern).first() {
            return shelf.read(dir);
        }
    }
    Err(none_shipped(bindings, stem, target))
}

/// The set for a library that is loaded when the program runs. Where the crate ships several, the
/// user or the installation on this machine chooses.
pub(super) fn for_dlopen(bindings: &Bindings, recipe: &Library, stem: &str) -> Result<Set> {
    let target = cargo::required("TARGET")?;
    let shelf = shelf(bindings, stem);
    let mut all_series: Vec<String> = Vec::new();
    for mut dir in shelf.dirs(&recipe.version, &target) {
        // A set for one target is one level further down.
        if dir.parent() != Some(&shelf.root) {
            dir.pop();
        }
        let series = fs::file_name(&dir);
        if !all_series.contains(&series) {
            all_series.push(series);
        }
    }
    let is_shipped = |found: &str| {
        all_series
            .iter()
            .any(|series| version::in_series(found, series))
    };

    let mut chosen = recipe.version.clone();
    if let Some(value) = named_series(&recipe.name)? {
        match version::find(value.as_str()) {
            Some(named) if is_shipped(named) => chosen = named.to_owned(),
            _ => {
                let known = all_series.join(", ");
                let advice = format!("the crate has bindings only for {known}; name one of those");
                return Err(value.invalid(&advice));
            }
        }
    } else if all_series.len() > 1
        && let Some(installed) = script::installed_version(recipe)
        && is_shipped(&installed)
    {
        chosen = installed;
    }
    match shelf.dirs(&chosen, &target).first() {
        Some(dir) => shelf.read(dir),
        None => Err(none_shipped(bindings, stem, &target)),
    }
}

fn named_series(library: &str) -> Result<Option<Variable>> {
    settings::var(&format!("SYSFORGE_{}_SERIES", env::upper_name(library)))
}

/// Fails if the user has named both an installation to load, and another series than it has.
pub(super) fn check_series(named: &Installed) -> Result<()> {
    if let Some(value) = named_series(&named.name)?
        && let Some(found) = named.version()
        && !version::find(value.as_str()).is_some_and(|series| version::in_series(found, series))
    {
        let variable = env::upper_name(&named.name);
        return Err(value.invalid(&format!(
            "the installation that {variable}_DIR or its like names is version {found}; \
             drop one of them"
        )));
    }
    Ok(())
}

/// The first set that agrees with the header in use.
pub(super) fn proven(bindings: &Bindings, prover: &Prover<'_>, stem: &str) -> Result<Set> {
    let shelf = shelf(bindings, stem);
    let target = prover.platform.target.triple();
    let differences = match shelf.fit(prover)? {
        Fit::Found { mut set, proof } => {
            set.correct_constants(prover, &proof)?;
            return Ok(*set);
        }
        Fit::Lacking { differences } => differences,
    };
    let library = &bindings.library;
    let Some(dir) = shelf.dirs(&library.pin, target).into_iter().next() else {
        return Err(none_shipped(bindings, stem, target));
    };
    let header = Path::new(&bindings.headers[0]);
    let misfit = error!(
        Bindings,
        "no shipped bindings fit the headers of {} {} ({}):\n{differences}\
         Turn on the crate's `bindgen` feature, which generates them with libclang.",
        library.name,
        library.version().unwrap_or("of unknown version"),
        library.find(header).unwrap_or(header.to_owned()).display()
    );
    if library.obtained != Obtained::System || shelf.read(&dir)?.label.is_some() {
        return Err(misfit);
    }
    let source = format!("SYSFORGE_{}_USE=source", env::upper_name(&library.name));
    Err(misfit.followed_by(format!(
        "Or set {source}. That would be the default here, if the set said which headers it is for. \
         The crate's author can write it again with:\n  \
         {source} SYSFORGE_SHIP_BINDINGS={} cargo build --features bindgen",
        crate::text::quoted(&shelf.root.display().to_string())
    )))
}
