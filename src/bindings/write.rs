//! Getting the set that a [`Bindings`] describes, and writing it to `OUT_DIR`.

#[cfg(feature = "bindgen")]
use super::generate::generated_set;
use super::{Bindings, dlopen, externs, rename, shipped};
use crate::error::{Result, bail};
use crate::host::survey::Survey;
use crate::host::{cargo, fs};
use crate::installed::{Loaded, Obtained};
use crate::platform::Platform;
use crate::recipe::Cc;
use crate::shipped::prove::Prover;
use crate::shipped::{Set, label};
use crate::text::is_name;
use std::path::Path;

pub(super) fn write(bindings: &Bindings, file: &Path) -> Result<()> {
    let stem = file.file_stem().unwrap_or_default().to_string_lossy();
    if fs::below(file).is_none() || !is_name(&stem) || bindings.headers.is_empty() {
        bail!(
            Config,
            "bindings need a `header`, and a plain file name to write under OUT_DIR, not {file:?}"
        );
    }
    let stem = stem.into_owned() + &label::feature_suffix(&bindings.features);
    let output = cargo::out_dir()?.join(file);
    let library = &bindings.library;
    if let Some(loaded) = &library.loaded {
        let set = set_to_load(bindings, loaded, &stem)?;
        let rust = rename::apply(&bindings.renames, &set.rust)?;
        return fs::write(&output, dlopen::rewrite(bindings, loaded, &rust, &stem)?);
    }
    if library.obtained == Obtained::None {
        return write_set(bindings, &unproven_set(bindings, &stem)?, &output);
    }
    let prover = Prover::new(Platform::current()?, library, bindings.inclusion(), &stem)?;
    let set = set_for_headers(bindings, &prover, &stem)?;
    write_set(bindings, &set, &output)?;
    if let Some(wrappers) = prover.wrappers(&set.wrappers)? {
        let shim = Cc::new()
            .file_path(wrappers)
            .flag("-w")
            .flags(prover.flags());
        library.link_shim(&format!("{}-{stem}-inline", library.name), shim)?;
    }
    Ok(())
}

fn set_for_headers(bindings: &Bindings, prover: &Prover<'_>, stem: &str) -> Result<Set> {
    if bindings.generate {
        generated_set(bindings, prover, stem)
    } else {
        shipped::proven(bindings, prover, stem)
    }
}

/// The set for a library that is loaded at run time. Only a named installation has headers that
/// count, since the program may run where another is installed.
fn set_to_load(bindings: &Bindings, loaded: &Loaded, stem: &str) -> Result<Set> {
    let Some(named) = &loaded.named else {
        return shipped::for_dlopen(bindings, &loaded.recipe, stem);
    };
    shipped::check_series(named)?;
    let mut for_named = bindings.clone();
    for_named.library = named.clone();
    let prover = Prover::new(Platform::current()?, named, bindings.inclusion(), stem)?;
    set_for_headers(&for_named, &prover, stem)
}

#[cfg(not(feature = "bindgen"))]
fn generated_set(_bindings: &Bindings, _prover: &Prover<'_>, _stem: &str) -> Result<Set> {
    bail!(
        Unsupported,
        "generating bindings needs sysforge's `bindgen` feature"
    )
}

/// The set for a library that has only declarations, and so no headers to prove a set on.
fn unproven_set(bindings: &Bindings, stem: &str) -> Result<Set> {
    let target = cargo::required("TARGET").unwrap_or_default();
    match shipped::for_pin(bindings, stem, &target) {
        // `cargo sysforge` needs the script to go on, but does not need the crate to compile.
        Err(_) if Survey::current().is_some() => Ok(Set::default()),
        result => result,
    }
}

/// Writes the set's Rust with the attributes and the names that the recipe asks for.
fn write_set(bindings: &Bindings, set: &Set, output: &Path) -> Result<()> {
    let rust = externs::with_attributes(bindings, &set.rust);
    fs::write(output, rename::apply(&bindings.renames, &rust)?)
}
