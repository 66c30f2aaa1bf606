//! Compiles a crate's own C or C++ files against a library.

use crate::error::{Result, bail};
use crate::host::{cargo, fs, watches};
use crate::installed::{Installed, LibFile, Obtained};
use crate::platform::compile::{self, Compilation};
use crate::platform::sources::Sources;
use crate::platform::{Compiler, Language, Platform};
use crate::recipe::{Cc, expand_paths};
use crate::text::{is_cxx_source, is_name};
use std::path::Path;

/// Compiles `shim` against `library` into an archive, and returns that as a library to link.
pub(super) fn compile(
    platform: &Platform,
    library: &Installed,
    name: &str,
    shim: &Cc,
) -> Result<Installed> {
    if !is_name(name) {
        bail!(
            Config,
            "{name:?} cannot name a shim; use letters, digits, `_` and `-`"
        );
    }
    let base = cargo::in_crate(Path::new(shim.common.subdir.as_deref().unwrap_or("")));
    let sources = Sources::find(shim, &base, &with_paths)?;
    let dir = cargo::own_dir("shims")?.join(name);
    fs::empty_dir(&dir)?;
    let supported = compile::supported(platform, &shim.optional_flags, &with_paths(&shim.files)?)?;
    let mut env = Vec::new();
    for (name, value) in &shim.common.env {
        env.push((name.clone(), expand_paths(value)?));
    }

    let mut result = Installed::new(&format!("shim-{name}"), "", Obtained::Built);
    result.runtime.cxx = sources.files.iter().any(|file| is_cxx_source(file));
    let compilation = Compilation {
        sources: sources.files,
        compiler: &|language| with_default_flags(platform, language),
        flags: [library.compile_flags(), with_paths(&shim.flags)?, supported].concat(),
        file_flags: sources.file_flags,
        dir: &base,
        env,
        object_dir: &dir,
        runner: None,
        permit: &|_| None,
    };
    let compiled = compilation
        .run()
        .map_err(|error| error.context(format!("cannot compile the shim `{name}`: ")))?;
    for input in &compiled.inputs {
        watches::watch_installed(input);
    }
    let archive = dir.join(platform.target.library_files(name, true).remove(0));
    compile::archive(platform, &compiled.objects, &archive, None)?;
    result.files.push(LibFile::new(archive, &platform.target));
    Ok(result)
}

/// Replaces the placeholders of paths, which are the only ones that a shim knows.
fn with_paths(texts: &[String]) -> Result<Vec<String>> {
    let mut expanded = Vec::new();
    for text in texts {
        expanded.push(expand_paths(text)?);
    }
    Ok(expanded)
}

fn with_default_flags(platform: &Platform, language: Language) -> Result<Compiler> {
    let mut compiler = platform.compiler(language)?;
    compiler.flags = [compiler.default_flags(), compiler.flags].concat();
    compiler.follow_rustflags()?;
    Ok(compiler)
}
