//! Carries `static` to the libraries that only an installation's `.pc` files name.

use super::listed::RUNTIME_LIBS;
use super::lookup::{default_lib_dirs, push_new, search};
use crate::error::{Result, bail};
use crate::host::{env, fs, settings};
use crate::installed::Installed;
use crate::platform::Platform;
use crate::recipe::{Lib, Library};
use crate::text::contains;

/// Links an archive for each such library, or fails and names the one that has none. The recipe's
/// own `system_libs`, the runtimes and Windows's and Apple's own libraries stay as they are.
pub(crate) fn take_archives(
    platform: &Platform,
    recipe: &Library,
    installed: &mut Installed,
) -> Result<()> {
    let target = &platform.target;
    if target.is_windows() || target.is_apple() || !installed.is_static() {
        return Ok(());
    }
    let mut shared = Vec::new();
    for file in &installed.files {
        let file_name = fs::file_name(&file.path);
        let is_named = recipe
            .libs
            .iter()
            .any(|lib| lib.verbatim && lib.name.ends_with(&file_name));
        if !file.is_static && !is_named {
            shared.push(target.link_name(&file_name, false).name);
        }
    }
    for name in std::mem::take(&mut installed.system_libs) {
        if may_be_shared(recipe, &name)? {
            installed.system_libs.push(name);
            continue;
        }
        match search(target, &default_lib_dirs(platform)?, &Lib::new(&name), true).pop() {
            Some(archive) => drop(push_new(&mut installed.files, archive)),
            None => shared.push(name),
        }
    }
    for name in &shared {
        if !may_be_shared(recipe, name)? {
            bail!(
                NotFound,
                "it uses the library {name}, of which there is no archive for a static link; \
                 install one, or set {}_STATIC=0 to link {name} dynamically",
                env::upper_name(name)
            );
        }
    }
    Ok(())
}

fn may_be_shared(recipe: &Library, name: &str) -> Result<bool> {
    if RUNTIME_LIBS.contains(&name) || name == "omp" || contains(&recipe.system_libs, name) {
        return Ok(true);
    }
    match settings::var(&format!("{}_STATIC", env::upper_name(name)))? {
        Some(value) => Ok(!value.to_bool()?),
        None => Ok(false),
    }
}
