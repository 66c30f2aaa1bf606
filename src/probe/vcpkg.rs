//! Finds a library in vcpkg's installed tree.

#[cfg(any(windows, feature = "vcpkg"))]
pub(crate) use supported::probe;

#[cfg(not(any(windows, feature = "vcpkg")))]
pub(crate) fn probe(
    _: &crate::platform::Platform,
    _: &crate::recipe::Library,
    _: &str,
    _: super::Linkage,
) -> crate::error::Result<crate::installed::Installed> {
    crate::error::bail!(
        NotFound,
        "on this host, it needs the `vcpkg` feature of sysforge"
    )
}

#[cfg(any(windows, feature = "vcpkg"))]
mod supported {
    use crate::error::{Result, bail};
    use crate::host::{env, fs, watches};
    use crate::installed::{Installed, Obtained};
    use crate::platform::{Platform, Target};
    use crate::probe::Linkage;
    use crate::probe::prefix::{self, InstallDirs};
    use crate::recipe::{Lib, Library};
    use crate::text::wildcard;

    pub(crate) fn probe(
        platform: &Platform,
        recipe: &Library,
        port: &str,
        linkage: Linkage,
    ) -> Result<Installed> {
        let found = find_port(port)?;
        let linkage = linkage_of(&found, linkage)?;
        // A port names its files as it likes, and vcpkg also lists those of the ports that it
        // needs. So vcpkg's list replaces the recipe's.
        let mut libs = Vec::new();
        for file in &found.found_libs {
            let name = fs::file_name(file);
            libs.push(Lib {
                whole_archive: is_whole_archive(&platform.target, recipe, &name),
                ..Lib::verbatim(name)
            });
        }
        let mut recipe = recipe.clone();
        recipe.libs = libs;
        let mut dirs = InstallDirs {
            lib: found.link_paths.first().cloned(),
            ..InstallDirs::default()
        };
        if let Some(include) = found.include_paths.first()
            && let Some(root) = include.parent()
        {
            dirs.root = Some(root.to_owned());
        }
        prefix::probe(platform, &recipe, &dirs, Obtained::System, linkage, None)
    }

    fn find_port(port: &str) -> Result<vcpkg::Library> {
        watches::watch_variable("VCPKG_ROOT");
        watches::watch_variable("VCPKGRS_TRIPLET");
        watches::watch_variable("VCPKGRS_DYNAMIC");
        watches::watch_variable("VCPKGRS_DISABLE");
        watches::watch_variable(&format!("VCPKGRS_NO_{}", env::upper_name(port)));
        let mut config = vcpkg::Config::new();
        config.cargo_metadata(false).copy_dlls(false);
        match config.find_package(port) {
            Ok(found) => Ok(found),
            Err(cause) => bail!(NotFound, "{cause}"),
        }
    }

    /// A triplet has only one kind of library. It is an error if `asked` rules that kind out.
    fn linkage_of(found: &vcpkg::Library, asked: Linkage) -> Result<Linkage> {
        let (wanted, advice) = match (found.is_static, asked) {
            (true, Linkage::Dynamic) => ("dynamic", "set"),
            (false, Linkage::Static) => ("static", "unset"),
            (true, _) => return Ok(Linkage::Static),
            (false, _) => return Ok(Linkage::Dynamic),
        };
        bail!(
            NotFound,
            "a {wanted} link was asked for, and the triplet is {}; {advice} VCPKGRS_DYNAMIC",
            found.vcpkg_triplet
        )
    }

    /// Whether the recipe wants every member of the archive with this name.
    fn is_whole_archive(target: &Target, recipe: &Library, file_name: &str) -> bool {
        for lib in &recipe.libs {
            for pattern in &target.library_files(&lib.name, true) {
                if lib.whole_archive && wildcard(pattern, file_name) {
                    return true;
                }
            }
        }
        false
    }
}
