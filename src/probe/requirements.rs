//! What a recipe requires of an installation: headers, options, symbols and a version.

use super::pc;
use crate::error::{Result, bail};
use crate::host::{binary, paths};
use crate::installed::Installed;
use crate::platform::{Language, Platform};
use crate::recipe::Library;
use crate::text::{unique, wildcard};
use crate::version;
use std::path::{Path, PathBuf};

const SYSTEM_HEADERS: &str = "/usr/include";

/// Applies the recipe's requirements.
pub(super) fn checked(
    platform: &Platform,
    recipe: &Library,
    mut installed: Installed,
) -> Result<Installed> {
    check_symbol_patterns(recipe, &installed)?;
    check_contents(platform, recipe, &installed)?;
    if installed.version.is_none() {
        installed.version = version_from_macros(recipe, &installed);
    }
    check_version(recipe, &installed)?;
    Ok(installed)
}

/// These come first, as a library that is too old also lacks much else.
fn check_symbol_patterns(recipe: &Library, installed: &Installed) -> Result<()> {
    if recipe.symbol_patterns.is_empty() {
        return Ok(());
    }
    let defined = installed.symbols()?;
    for wanted in &recipe.symbol_patterns {
        if !defined
            .iter()
            .any(|symbol| wildcard(&wanted.pattern, symbol))
        {
            bail!(
                NotFound,
                "{} ({} defines no `{}`)",
                wanted.problem,
                shown(&installed.lib_files()),
                wanted.pattern
            );
        }
    }
    Ok(())
}

fn check_contents(platform: &Platform, recipe: &Library, installed: &Installed) -> Result<()> {
    let defining = recipe.defines.iter().map(|(header, _)| header);
    for header in recipe.headers.iter().chain(defining) {
        let Some(dir) = installed
            .include_dirs
            .iter()
            .find(|dir| dir.join(header).is_file())
        else {
            bail!(
                NotFound,
                "no {header} in {}",
                shown(&installed.include_dirs)
            );
        };
        if dir == Path::new(SYSTEM_HEADERS) {
            check_compiler_takes(platform, recipe, header)?;
        }
        installed.find(Path::new(header));
    }
    for (header, name) in &recipe.defines {
        if installed
            .define(header, name)?
            .is_none_or(|value| value == "0")
        {
            bail!(
                NotFound,
                "its {header} does not define {name}, so it was built without that option"
            );
        }
    }
    // A build from source was given the options, and searching for them would slow down every reuse.
    for option in recipe
        .options
        .iter()
        .filter(|_| !installed.obtained.is_from_source())
    {
        let mut is_there = false;
        for file in installed.lib_files() {
            is_there = is_there || binary::holds(&file, &option.marker)?;
        }
        if !is_there {
            bail!(
                NotFound,
                "it was built without {}, which {} asks for",
                option.name,
                option.setting
            );
        }
    }
    if !recipe.symbols.is_empty() {
        let defined = installed.symbols()?;
        if let Some(symbol) = recipe.symbols.iter().find(|symbol| {
            !defined.contains(symbol) && !defined.contains(&platform.target.symbol(symbol))
        }) {
            bail!(
                NotFound,
                "{} does not define `{symbol}`",
                shown(&installed.lib_files())
            );
        }
    }
    Ok(())
}

/// The system's headers cannot be moved forward with -I, so the compiler must find this one by itself.
fn check_compiler_takes(platform: &Platform, recipe: &Library, header: &str) -> Result<()> {
    // Without a compiler, nothing reads the header.
    let Ok(compiler) = platform
        .compiler(Language::C)
        .and_then(|compiler| compiler.identity())
    else {
        return Ok(());
    };
    let real = |dir: &Path| paths::real(&dir.join(header)).ok();
    match compiler
        .include_dirs
        .iter()
        .find(|dir| dir.join(header).is_file())
    {
        // A loaded module's header wins over the system's.
        Some(other) if real(other) != real(Path::new(SYSTEM_HEADERS)) => {
            bail!(
                NotFound,
                "the compiler takes {header} from {}, which belongs to another installation",
                other.display()
            )
        }
        // conda's compiler has a C library of its own. A recipe with no source has nothing better to try.
        None if !compiler.include_dirs.is_empty() && !recipe.sources.is_empty() => bail!(
            NotFound,
            "its {header} is in {SYSTEM_HEADERS}, which the compiler does not search; set CC to the system's compiler to use it"
        ),
        _ => Ok(()),
    }
}

fn version_from_macros(recipe: &Library, installed: &Installed) -> Option<String> {
    let (header, names) = recipe.version_macros.as_ref()?;
    let part =
        |name: &String| Some(version::find(&installed.define(header, name).ok()??)?.to_owned());
    Some(
        names
            .iter()
            .map(part)
            .collect::<Option<Vec<String>>>()?
            .join("."),
    )
}

fn version_ranges<'a>(recipe: &'a Library, installed: &Installed) -> impl Iterator<Item = &'a str> {
    // A module's range is in the module's own numbering, which a pin need not follow.
    let module_range = recipe
        .modules
        .first()
        .map(|module| pc::split_module(module).1);
    let module_range =
        module_range.filter(|range| !range.is_empty() && !installed.obtained.is_from_source());
    recipe
        .version_range
        .as_deref()
        .into_iter()
        .chain(module_range)
}

fn check_version(recipe: &Library, installed: &Installed) -> Result<()> {
    let Some(found) = &installed.version else {
        return Ok(());
    };
    for range in version_ranges(recipe, installed) {
        if !version::satisfies(found, range)? {
            bail!(NotFound, "it is version {found}, and {range} is needed");
        }
    }
    Ok(())
}

/// The versions that the recipe needs, if the installation does not say which it is.
pub(crate) fn unchecked_range<'a>(recipe: &'a Library, installed: &Installed) -> Option<&'a str> {
    version_ranges(recipe, installed)
        .next()
        .filter(|_| installed.version.is_none())
}

/// The compiler's own header directories that hold any of the recipe's headers.
pub(super) fn default_include_dirs(platform: &Platform, recipe: &Library) -> Result<Vec<PathBuf>> {
    let headers: Vec<&String> = recipe
        .headers
        .iter()
        .chain(recipe.version_macros.iter().map(|(header, _)| header))
        .collect();
    if headers.is_empty() {
        return Ok(Vec::new());
    }
    let dirs = platform.compiler(Language::C)?.identity()?.include_dirs;
    let holding = |header: &&String| dirs.iter().find(|dir| dir.join(header).is_file()).cloned();
    Ok(unique(headers.iter().filter_map(holding)))
}

/// A short list for a message.
pub(super) fn shown(dirs: &[PathBuf]) -> String {
    let mut names: Vec<String> = dirs
        .iter()
        .take(4)
        .map(|dir| dir.display().to_string())
        .collect();
    names.extend((dirs.len() > 4).then(|| "...".to_owned()));
    if names.is_empty() {
        "any directory".to_owned()
    } else {
        names.join(", ")
    }
}
