//! A library in vcpkg's installed tree.

use super::Linkage;
use crate::error::{Result, bail};
use crate::installed::Installed;
use crate::platform::Platform;
use crate::recipe::Library;

#[cfg(any(windows, feature = "vcpkg"))]
pub(crate) fn probe(
    platform: &Platform,
    recipe: &Library,
    port: &str,
    linkage: Linkage,
) -> Result<Installed> {
    use super::prefix::{self, InstallDirs};
    use crate::error::error;
    use crate::host::{env, fs, watches};
    use crate::installed::Obtained;
    use crate::recipe::Lib;

    for name in [
        "VCPKG_ROOT",
        "VCPKGRS_TRIPLET",
        "VCPKGRS_DYNAMIC",
        "VCPKGRS_DISABLE",
    ] {
        watches::watch_variable(name);
    }
    watches::watch_variable(&format!("VCPKGRS_NO_{}", env::upper_name(port)));
    let found = vcpkg::Config::new()
        .cargo_metadata(false)
        .copy_dlls(false)
        .find_package(port);
    let found = found.map_err(|cause| error!(NotFound, "{cause}"))?;
    if linkage
        == if found.is_static {
            Linkage::Dynamic
        } else {
            Linkage::Static
        }
    {
        let (wanted, advice) = if found.is_static {
            ("dynamic", "set")
        } else {
            ("static", "unset")
        };
        bail!(
            NotFound,
            "a {wanted} link was asked for, and the triplet is {}; {advice} VCPKGRS_DYNAMIC",
            found.vcpkg_triplet
        );
    }
    // A port names its files as it likes, and vcpkg also lists those of the ports that it needs.
    let mut recipe = recipe.clone();
    let is_whole = |file: &str| {
        let named = |lib: &&Lib| {
            platform
                .target
                .library_files(&lib.name, true)
                .iter()
                .any(|name| crate::text::wildcard(name, file))
        };
        recipe
            .libs
            .iter()
            .filter(named)
            .any(|lib| lib.whole_archive)
    };
    let names = found.found_libs.iter().map(|file| fs::file_name(file));
    recipe.libs = names
        .map(|name| Lib {
            whole_archive: is_whole(&name),
            ..Lib::verbatim(name)
        })
        .collect();
    let directories = InstallDirs {
        root: found
            .include_paths
            .first()
            .and_then(|dir| dir.parent())
            .map(ToOwned::to_owned),
        lib: found.link_paths.first().cloned(),
        include: None,
    };
    let linkage = if found.is_static {
        Linkage::Static
    } else {
        Linkage::Dynamic
    };
    prefix::probe(
        platform,
        &recipe,
        &directories,
        Obtained::System,
        linkage,
        None,
    )
}

#[cfg(not(any(windows, feature = "vcpkg")))]
pub(crate) fn probe(_: &Platform, _: &Library, _: &str, _: Linkage) -> Result<Installed> {
    bail!(
        NotFound,
        "on this host, it needs the `vcpkg` feature of sysforge"
    )
}
