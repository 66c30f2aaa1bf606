//! What Cargo is told to watch, each thing once.

use super::cargo::{self, is_build_script};
use super::{env, fs, journal, locked, paths};
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

/// Files that dpkg, rpm, apk and pacman write whenever they install something.
const PACKAGE_DATABASES: &[&str] = &[
    "/var/lib/dpkg/status",
    "/var/lib/rpm/rpmdb.sqlite",
    "/var/lib/rpm/Packages",
    "/var/lib/rpm/Packages.db",
    "/lib/apk/db/installed",
    "/var/log/pacman.log",
];

pub(crate) fn watch_variable(name: &str) {
    watch(format!("rerun-if-env-changed={name}"));
}

/// Watches a file or a whole folder, unless that would make the crate dirty for ever: it is missing, or ours.
pub(crate) fn watch_path(path: &Path) {
    if path.exists() && !is_in_out_dir(path) && watch_for_cargo(path) {
        journal::add_path(path);
    }
}

/// Has Cargo run the script again at the next build, by naming a file that does not exist.
pub(crate) fn rerun_next_time() {
    watch_for_cargo(&cargo::out_dir().unwrap_or_default().join("sysforge/absent"));
}

/// Watches a source folder. Cargo would find its own output in one that holds `target`, so there it
/// gets the other entries, and only the journal sees a new one.
pub(crate) fn watch_tree(path: &Path) {
    if !holds(path, cargo::out_dir().ok()) {
        return watch_path(path);
    }
    journal::add_path(path);
    for child in fs::children(path)
        .iter()
        .filter(|child| !fs::is_not_source(child))
    {
        watch_tree(child);
    }
}

/// Watches a file that a package manager may replace. Cargo only sees a time later than the last
/// build, and an upgrade keeps its package's older one, so what does get a new time is watched too.
pub(crate) fn watch_installed(file: &Path) {
    static SEEN: Mutex<BTreeSet<PathBuf>> = Mutex::new(BTreeSet::new());
    watch_path(file);
    let Some(dir) = file
        .parent()
        .filter(|dir| locked(&SEEN).insert(dir.to_path_buf()))
    else {
        return;
    };
    if paths::is_packaged(dir) {
        return watch_packages();
    }
    watch_if_quiet(dir);
    for above in dir.ancestors() {
        // Cargo reads a link's own time only where it leads to a folder.
        if above.is_symlink() {
            watch_if_quiet(above);
        }
        let conda_history = above.join("conda-meta/history");
        if conda_history.exists() {
            watch_for_cargo(&conda_history);
        }
    }
}

/// Watches a compiler. A wrapper's folder is left out, as it may hold anything.
pub(crate) fn watch_program(program: &Path) {
    watch_path(program);
    if paths::is_packaged(program) {
        watch_packages();
    }
}

fn watch_packages() {
    for database in PACKAGE_DATABASES
        .iter()
        .map(Path::new)
        .filter(|database| database.exists())
    {
        watch_for_cargo(database);
    }
}

/// Watches a folder for new and replaced files, unless everyday work changes it or it is large:
/// Cargo reads all of it before every build.
pub(crate) fn watch_if_quiet(dir: &Path) {
    let own = cargo::in_crate(Path::new(""));
    let store = env::unwatched("SYSFORGE_CACHE_DIR").map(|typed| paths::typed_path(&typed));
    let is_busy = [
        cargo::out_dir().ok(),
        Some(own.join("src")),
        paths::home_dir(),
        store,
    ]
    .into_iter()
    .chain([Some(std::env::temp_dir())])
    .any(|busy| holds(dir, busy));
    if dir.is_dir()
        && !is_busy
        && !paths::is_packaged(dir)
        && !is_in_out_dir(dir)
        && fs::is_small(dir)
    {
        watch_for_cargo(dir);
    }
}

/// Whether `path` is `dir` or lies in it, whatever links lead there.
fn holds(dir: &Path, path: Option<PathBuf>) -> bool {
    let Some(path) = path else { return false };
    path.starts_with(dir) || paths::resolved(&path).starts_with(paths::resolved(dir))
}

fn is_in_out_dir(path: &Path) -> bool {
    cargo::out_dir().is_ok_and(|out_dir| holds(&out_dir, Some(path.to_owned())))
}

fn watch_for_cargo(path: &Path) -> bool {
    watch(format!("rerun-if-changed={}", path.display()))
}

/// Returns whether the directive is new.
fn watch(directive: String) -> bool {
    let mut watches = locked(&WATCHES);
    if directive.contains(['\n', '\r']) || watches.contains(&directive) || !is_build_script() {
        return false;
    }
    if !prints_at_exit() {
        println!("cargo::{directive}");
    }
    watches.insert(directive)
}

static WATCHES: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());

/// Cargo shows all that a failed script printed, and reruns it regardless, so a hundred `rerun-if`
/// lines would only bury the error. They are printed when the script has ended well.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
fn prints_at_exit() -> bool {
    use std::ffi::{c_int, c_void};
    use std::io::Write;

    unsafe extern "C" {
        fn on_exit(callback: extern "C" fn(c_int, *mut c_void), argument: *mut c_void) -> c_int;
    }

    extern "C" fn print(status: c_int, _: *mut c_void) {
        if status == 0 {
            let lines: String = locked(&WATCHES)
                .iter()
                .map(|directive| format!("\ncargo::{directive}"))
                .collect();
            let mut stdout = std::io::stdout();
            let _ = writeln!(stdout, "{lines}").and_then(|()| stdout.flush());
        }
    }

    static REGISTERED: std::sync::OnceLock<bool> = std::sync::OnceLock::new();
    // SAFETY: this is glibc's signature, and the callback neither unwinds nor reads its argument.
    *REGISTERED.get_or_init(|| unsafe { on_exit(print, std::ptr::null_mut()) } == 0)
}

/// Only glibc tells an exit handler the status. To guess it would lose the watches of a script that
/// handles an error and goes on, so other hosts get each line at once, as from cc.
#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
fn prints_at_exit() -> bool {
    false
}
