//! Checks the headers, options, symbols and version that a recipe requires of an installation.

use super::lookup::{self, dir_holding, shown};
use super::pc;
use crate::error::{Result, bail};
use crate::host::{fs, paths};
use crate::installed::Installed;
use crate::platform::{Platform, symbols};
use crate::recipe::Library;
use crate::version;
use std::path::Path;

const SYSTEM_HEADERS: &str = "/usr/include";

/// Returns `installed` if it meets the recipe's requirements, with the recipe's names for it, and
/// with the version from its headers if it had none.
pub(super) fn checked(
    platform: &Platform,
    recipe: &Library,
    mut installed: Installed,
) -> Result<Installed> {
    for module in &recipe.modules {
        let name = pc::split_module(module).0;
        installed.modules.push(name.to_owned());
    }
    for lib in &recipe.libs {
        installed.lib_names.push(lib.name.clone());
    }
    // Patterns come first, because their messages say that a library is too old. Such a library
    // also fails the other checks, with less helpful messages.
    check_symbol_patterns(recipe, &installed)?;
    for header in &recipe.headers {
        check_header(platform, recipe, &installed, header)?;
    }
    for (header, _) in &recipe.defines {
        check_header(platform, recipe, &installed, header)?;
    }
    check_defines(recipe, &installed)?;
    check_options(recipe, &installed)?;
    check_symbols(platform, recipe, &installed)?;
    if installed.version.is_none() {
        installed.version = version_from_macros(recipe, &installed);
    }
    check_version(&installed, module_range(recipe, &installed))?;
    if recipe.abi_numbers > 0 && !installed.obtained.is_from_source() {
        installed.version = release(&installed, recipe.abi_numbers);
    }
    check_version(&installed, recipe.version_range.as_deref())?;
    Ok(installed)
}

fn check_symbol_patterns(recipe: &Library, installed: &Installed) -> Result<()> {
    if recipe.symbol_patterns.is_empty() {
        return Ok(());
    }
    let defined = installed.symbols()?;
    for wanted in &recipe.symbol_patterns {
        if symbols::first_match(&wanted.pattern, &defined).is_none() {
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

fn check_header(
    platform: &Platform,
    recipe: &Library,
    installed: &Installed,
    header: &str,
) -> Result<()> {
    let dirs = &installed.include_dirs;
    let Some(dir) = dir_holding(dirs, header) else {
        bail!(NotFound, "no {header} in {}", shown(dirs));
    };
    if dir == Path::new(SYSTEM_HEADERS) {
        check_compiler_takes(platform, recipe, header)?;
    }
    // Finding the header has Cargo watch it.
    installed.find(Path::new(header));
    Ok(())
}

/// `-I` cannot move the system's headers forward in the search, so the compiler must arrive at the
/// system's `header` by itself.
fn check_compiler_takes(platform: &Platform, recipe: &Library, header: &str) -> Result<()> {
    // Without a compiler, nothing reads the header.
    let Ok(searched) = lookup::compiler_include_dirs(platform) else {
        return Ok(());
    };
    let real = |dir: &Path| paths::real(&dir.join(header)).ok();
    match dir_holding(&searched, header) {
        // This happens when an environment module has put its directory in CPATH.
        Some(other) if real(other) != real(Path::new(SYSTEM_HEADERS)) => bail!(
            NotFound,
            "the compiler takes {header} from {}, which belongs to another installation",
            other.display()
        ),
        // This happens with conda's compiler, which has a C library of its own. The installation is
        // refused only if the recipe has a source to build instead.
        None if !searched.is_empty() && !recipe.sources.is_empty() => bail!(
            NotFound,
            "its {header} is in {SYSTEM_HEADERS}, which the compiler does not search; \
             set CC to the system's compiler to use it"
        ),
        _ => Ok(()),
    }
}

fn check_defines(recipe: &Library, installed: &Installed) -> Result<()> {
    for (header, name) in &recipe.defines {
        if let None | Some("0") = installed.define(header, name)?.as_deref() {
            bail!(
                NotFound,
                "its {header} does not define {name}, so it was built without that option"
            );
        }
    }
    Ok(())
}

fn check_options(recipe: &Library, installed: &Installed) -> Result<()> {
    // A build from source was given the options, and a search for them would slow down every reuse.
    if installed.obtained.is_from_source() {
        return Ok(());
    }
    for option in &recipe.options {
        if !lookup::any_holds(&installed.files, &option.marker)? {
            bail!(
                NotFound,
                "it was built without {}, which {} asks for",
                option.name,
                option.setting
            );
        }
    }
    Ok(())
}

fn check_symbols(platform: &Platform, recipe: &Library, installed: &Installed) -> Result<()> {
    if recipe.symbols.is_empty() {
        return Ok(());
    }
    let defined = installed.symbols()?;
    for symbol in &recipe.symbols {
        if !defined.contains(symbol) && !defined.contains(&platform.target.symbol(symbol)) {
            let files = shown(&installed.lib_files());
            bail!(NotFound, "{files} does not define `{symbol}`");
        }
    }
    Ok(())
}

fn version_from_macros(recipe: &Library, installed: &Installed) -> Option<String> {
    let (header, names) = recipe.version_macros.as_ref()?;
    let mut parts = Vec::new();
    for name in names {
        let value = installed.define(header, name).ok()??;
        // A macro such as `MAKE_VERSION(7, 2, 0)` has one argument for each number.
        let arguments = match value.split_once('(') {
            Some((_, arguments)) if arguments.contains(',') => arguments,
            _ => {
                parts.push(version::find(&value)?.to_owned());
                continue;
            }
        };
        for argument in arguments.split(',') {
            parts.push(version::find(argument)?.to_owned());
        }
    }
    Some(parts.join("."))
}

/// The release of an installation whose `.pc` file and shared libraries have `abi_numbers` numbers
/// in front of it.
fn release(installed: &Installed, abi_numbers: usize) -> Option<String> {
    let long = match &installed.version {
        Some(version) => version.clone(),
        None => {
            let file = paths::real(&installed.files.last()?.path).ok()?;
            fs::file_name(&file).split_once(".so.")?.1.to_owned()
        }
    };
    let release = long.splitn(abi_numbers + 1, '.').nth(abi_numbers)?;
    Some(release.to_owned())
}

/// The range that the recipe's first module must be in. It is in the module's own numbering, which
/// a source's version need not follow.
fn module_range<'a>(recipe: &'a Library, installed: &Installed) -> Option<&'a str> {
    let range = pc::split_module(recipe.modules.first()?).1;
    (!range.is_empty() && !installed.obtained.is_from_source()).then_some(range)
}

fn check_version(installed: &Installed, range: Option<&str>) -> Result<()> {
    if let (Some(found), Some(range)) = (&installed.version, range)
        && !version::satisfies(found, range)?
    {
        bail!(NotFound, "it is version {found}, and {range} is needed");
    }
    Ok(())
}

/// The versions that the recipe needs, if the installation does not say which it is.
pub(crate) fn unchecked_range<'a>(recipe: &'a Library, installed: &Installed) -> Option<&'a str> {
    if installed.version.is_some() {
        return None;
    }
    let required = recipe.version_range.as_deref();
    required.or(module_range(recipe, installed))
}
