//! The system's installation: through pkg-config, or in the compiler's own directories.

use super::flags::PcFlags;
use super::locate::{self, Linkage};
use super::pc::{self, PcFile};
use super::requirements::default_include_dirs;
use crate::error::{Result, bail, error};
use crate::host::command::Command;
use crate::host::paths::is_default_lib_dir;
use crate::host::program::which;
use crate::host::{env, paths, settings, watches};
use crate::installed::{Installed, Obtained};
use crate::platform::{Language, Platform};
use crate::recipe::Library;
use crate::text::put_first;
use crate::version;
use std::path::{Path, PathBuf};

pub(super) fn default_lib_dirs(platform: &Platform) -> Result<Vec<PathBuf>> {
    platform
        .compiler(Language::C)?
        .library_dirs(&platform.target)
}

/// Adds a module's flags, and returns its version.
pub(super) fn add_module(module: &str, is_static: bool, flags: &mut PcFlags) -> Result<String> {
    [
        "PKG_CONFIG",
        "PKG_CONFIG_PATH",
        "PKG_CONFIG_LIBDIR",
        "PKG_CONFIG_SYSROOT_DIR",
        "PKG_CONFIG_ALLOW_CROSS",
    ]
    .into_iter()
    .for_each(settings::watch_tool_variable);
    let (name, range) = pc::split_module(module);
    watches::watch_variable(&format!("{}_NO_PKG_CONFIG", env::upper_name(name)));
    let mut config = pkg_config::Config::new();
    config
        .cargo_metadata(false)
        .env_metadata(false)
        .statik(is_static);
    let found = config.probe(name).inspect_err(|_| note_absence(name));
    let mut found = found.map_err(|cause| error!(NotFound, "{}", explain(name, &cause)))?;
    // That crate also searches the exported directories.
    if env::unwatched(env::EXPORTED_VARIABLE).is_some() {
        let version = pkg_config_command()?.args(["--modversion", name]).read();
        found.version = version
            .map_err(|_| error!(NotFound, "{}", not_in_path(name)))?
            .trim()
            .to_owned();
    }
    if !version::satisfies(&found.version, range)? {
        bail!(
            NotFound,
            "{name} is version {}, and {range} is needed",
            found.version
        );
    }
    flags.add(words_of(name, is_static)?);
    let pc_dir = pkg_config_command()?
        .args(["--variable=pcfiledir", name])
        .read()
        .unwrap_or_default();
    watches::watch_installed(
        &Path::new(&pc_dir.trim().replace("\\ ", " ")).join(format!("{name}.pc")),
    );
    Ok(found.version)
}

/// Lets `cargo sysforge build` notice when the module is installed. Cargo cannot watch a file that does not exist.
fn note_absence(module: &str) {
    let built_in = pkg_config_command()
        .and_then(|command| command.args(["--variable=pc_path", "pkg-config"]).read());
    let mut lists = vec![built_in.unwrap_or_default()];
    for name in ["PKG_CONFIG_PATH", "PKG_CONFIG_LIBDIR"] {
        lists.extend(
            settings::tool_var(name)
                .ok()
                .flatten()
                .map(|value| value.as_str().to_owned()),
        );
    }
    let dirs = lists
        .iter()
        .flat_map(|list| std::env::split_paths(list.trim()));
    for dir in dirs {
        watches::note_entry(&dir.join(format!("{module}.pc")));
    }
}

/// A module's flags in their order, which the pkg-config crate does not keep.
fn words_of(module: &str, is_static: bool) -> Result<Vec<String>> {
    let options = ["--cflags", "--libs"]
        .into_iter()
        .chain(is_static.then_some("--static"));
    // pkgconf escapes each byte of a character by itself, so the text is whole only once it is split.
    let output = pkg_config_command()?
        .args(options)
        .arg(module)
        .output()?
        .stdout;
    let words = shlex::bytes::split(&output)
        .ok_or_else(|| error!(NotFound, "{module}.pc leaves a quote open"))?;
    Ok(words
        .iter()
        .map(|word| String::from_utf8_lossy(word).into_owned())
        .collect())
}

/// pkg-config, as the crate of that name runs it.
fn pkg_config_command() -> Result<Command> {
    let usual = if which("pkg-config").is_some() {
        "pkg-config"
    } else {
        "pkgconf"
    };
    let chosen = settings::tool_var("PKG_CONFIG")?;
    let mut command =
        Command::with_whole_environment(chosen.as_ref().map_or(usual, |value| value.as_str()));
    command = command.env("PKG_CONFIG_PATH", "");
    for name in [
        "PKG_CONFIG_PATH",
        "PKG_CONFIG_LIBDIR",
        "PKG_CONFIG_SYSROOT_DIR",
    ] {
        if let Some(value) = settings::tool_var(name)? {
            command = command.env(name, value.as_str());
        }
    }
    Ok(command
        .env("PKG_CONFIG_ALLOW_SYSTEM_LIBS", "1")
        .env("PKG_CONFIG_ALLOW_SYSTEM_CFLAGS", "1"))
}

fn not_in_path(module: &str) -> String {
    format!("no {module}.pc in pkg-config's search path; PKG_CONFIG_PATH adds to it")
}

/// pkg-config's errors run to a page, and suggest variables that do not apply here.
fn explain(name: &str, cause: &pkg_config::Error) -> String {
    match cause {
        pkg_config::Error::CrossCompilation => {
            "pkg-config would answer for the host; set PKG_CONFIG_SYSROOT_DIR or PKG_CONFIG for the target".to_owned()
        }
        pkg_config::Error::Command { .. } => "pkg-config is not installed".to_owned(),
        pkg_config::Error::Failure { output, .. } | pkg_config::Error::ProbeFailure { output, .. } => {
            let report = String::from_utf8_lossy(&output.stderr);
            match report.lines().find(|line| line.contains("required by") && !line.contains("virtual:world")) {
                Some(line) => line.to_owned(),
                None => not_in_path(name),
            }
        }
        other => other.to_string().trim().to_owned(),
    }
}

pub(crate) fn through_pkg_config(
    platform: &Platform,
    recipe: &Library,
    linkage: Linkage,
) -> Result<Installed> {
    let ask = |is_static: bool| {
        let mut flags = PcFlags::default();
        let versions: Result<Vec<String>> = recipe
            .modules
            .iter()
            .map(|module| add_module(module, is_static, &mut flags))
            .collect();
        Ok((flags, versions?.into_iter().next()))
    };
    let first_kind = linkage.tries_static_first();
    let (first, version) = ask(first_kind)?;

    let mut installed = Installed::new(&recipe.name, &recipe.version, Obtained::System);
    installed.version = version;
    installed.lib_dirs = first.all_lib_dirs();
    // One module's default directory may hold an older copy of another module's library.
    put_first(&mut installed.lib_dirs, &|dir| !is_default_lib_dir(dir));
    installed.include_dirs.clone_from(&first.include_dirs);
    let flags = |is_static: bool| {
        if is_static == first_kind {
            Ok(first.clone())
        } else {
            ask(is_static).map(|(flags, _)| flags)
        }
    };
    // Some `.pc` files leave out the directories that the compiler searches anyway. A file that does
    // name its directory is believed, or its headers could be paired with another installation's library.
    if installed.lib_dirs.is_empty() && !(recipe.libs.is_empty() && first.libs.is_empty()) {
        installed.lib_dirs = default_lib_dirs(platform)?;
    }
    // macOS keeps its own libraries in a cache, and what is linked is in the SDK.
    if platform.target.is_apple()
        && installed
            .lib_dirs
            .iter()
            .any(|dir| dir == Path::new("/usr/lib"))
    {
        installed.lib_dirs.extend(default_lib_dirs(platform)?);
    }
    if !recipe.headers.iter().all(|header| {
        installed
            .include_dirs
            .iter()
            .any(|dir| dir.join(header).is_file())
    }) {
        installed
            .include_dirs
            .extend(default_include_dirs(platform, recipe)?);
    }
    locate::locate(platform, recipe, installed, linkage, &flags).map(with_root)
}

pub(crate) fn in_default_dirs(
    platform: &Platform,
    recipe: &Library,
    linkage: Linkage,
) -> Result<Installed> {
    let mut installed = Installed::new(&recipe.name, &recipe.version, Obtained::System);
    installed.include_dirs = default_include_dirs(platform, recipe)?;
    if !recipe.libs.is_empty() {
        installed.lib_dirs = default_lib_dirs(platform)?;
    }
    // A library that pkg-config has called too old must not come back as one of unknown version.
    let pc_dirs: Vec<PathBuf> = installed
        .lib_dirs
        .iter()
        .map(|dir| dir.join("pkgconfig"))
        .collect();
    let module = recipe
        .modules
        .first()
        .filter(|_| recipe.version_macros.is_none());
    installed.version = module
        .and_then(|module| PcFile::find(&pc_dirs, pc::split_module(module).0, None)?.version());
    // One that is installed later shows in these.
    let mut sought = Vec::new();
    for lib in &recipe.libs {
        for name in [true, false]
            .into_iter()
            .flat_map(|is_static| platform.target.library_files(&lib.name, is_static))
        {
            sought.extend(
                installed
                    .lib_dirs
                    .iter()
                    .map(|dir| paths::text(&dir.join(&name))),
            );
        }
    }
    for header in &recipe.headers {
        sought.extend(
            installed
                .include_dirs
                .iter()
                .map(|dir| paths::text(&dir.join(header))),
        );
    }
    for path in sought {
        watches::note_entry(Path::new(&path));
    }
    locate::locate(platform, recipe, installed, linkage, &|_| {
        Ok(PcFlags::default())
    })
    .map(with_root)
}

/// The prefix is the directory above `lib`, or else above `include`.
fn with_root(mut installed: Installed) -> Installed {
    let above = |dirs: &[PathBuf], names: &[&str]| {
        let named = dirs
            .first()?
            .ancestors()
            .find(|dir| names.iter().any(|name| dir.ends_with(name)))?;
        named.parent().map(Path::to_owned)
    };
    installed.root = above(&installed.lib_dirs, &["lib", "lib64"])
        .or_else(|| above(&installed.include_dirs, &["include"]));
    installed
}
