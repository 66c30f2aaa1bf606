//! What makes a build script run again.
//!
//! Cargo is told each variable and file once. Cargo cannot watch everything, such as a file that
//! does not exist yet, so the journal gets more, and `cargo sysforge build` compares that.

use super::events::{self, Event};
use super::{cargo, directives, env, fs, locked, paths, typed};
use crate::text::has_password;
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

/// This is a static because an exit handler prints it.
static WATCHED: Mutex<Watched> = Mutex::new(Watched {
    directives: BTreeSet::new(),
    installed_dirs: BTreeSet::new(),
    with_password: BTreeSet::new(),
    prints_at_exit: false,
});

struct Watched {
    directives: BTreeSet<String>,
    /// The directories whose surroundings [`watch_installed`] has already examined.
    installed_dirs: BTreeSet<String>,
    /// The variables about whose password the user has been warned.
    with_password: BTreeSet<String>,
    prints_at_exit: bool,
}

/// Cargo writes a watched variable's value to the target directory, which is often cached or shared.
/// So one with a password is not watched, and the script runs each time instead.
pub(crate) fn watch_variable(name: &str) {
    if !env::unwatched(name).is_some_and(|value| has_password(&value)) {
        watch(format!("rerun-if-env-changed={name}"));
    } else if cargo::is_build_script() && locked(&WATCHED).with_password.insert(name.to_owned()) {
        rerun_next_time();
        directives::warn(format!(
            "{name} has a login in a URL, which Cargo must not record, so this crate is compiled \
             in every build. To avoid that, move the login from the URL to ~/.netrc."
        ));
    }
}

/// Watches a file or a whole directory. A path that is missing or in `OUT_DIR` is left out, because
/// Cargo would then run the script at every build.
pub(crate) fn watch_path(path: &Path) {
    if path.exists() && !is_in_out_dir(path) && watch_for_cargo(path) {
        note_tree(path);
    }
}

/// Has Cargo run the script again at the next build, by naming a file that does not exist.
pub(crate) fn rerun_next_time() {
    watch_for_cargo(&cargo::own_dir("absent").unwrap_or_default());
}

/// Watches a source directory. If the target directory lies inside it, Cargo would see its own
/// output as a change. So Cargo then gets the other entries, and only the journal notices a new
/// one.
pub(crate) fn watch_tree(path: &Path) {
    if !holds(path, cargo::out_dir().ok()) {
        return watch_path(path);
    }
    note_tree(path);
    for child in fs::children(path) {
        if !fs::is_not_source(&child) {
            watch_tree(&child);
        }
    }
}

/// Watches a file that a package manager may replace.
///
/// Cargo only notices a time that is later than the last build, and an upgrade gives a file the
/// older time of its package. So something that does get a new time is watched too: the package
/// manager's database, or the file's directory.
pub(crate) fn watch_installed(file: &Path) {
    watch_path(file);
    let Some(dir) = file.parent() else {
        return;
    };
    if !locked(&WATCHED).installed_dirs.insert(paths::text(dir)) {
        return;
    }
    if paths::is_packaged(dir) {
        return watch_packages();
    }
    watch_if_quiet(dir);
    for above in dir.ancestors() {
        // A link such as `current` may be moved to another version. Cargo sees that through the
        // link's own time, which it reads only where the link leads to a directory.
        if above.is_symlink() {
            watch_if_quiet(above);
        }
        let conda_history = above.join("conda-meta/history");
        if conda_history.exists() {
            watch_for_cargo(&conda_history);
        }
    }
}

/// Watches a compiler. Its directory is left out, since a wrapper may lie among any other files.
pub(crate) fn watch_program(program: &Path) {
    watch_path(program);
    if paths::is_packaged(program) {
        watch_packages();
    }
}

fn watch_packages() {
    for database in PACKAGE_DATABASES {
        if Path::new(database).exists() {
            watch_for_cargo(Path::new(database));
        }
    }
}

/// Watches a directory for new and replaced files, unless everyday work changes it or it is large.
/// Cargo reads all of a watched directory before every build.
pub(crate) fn watch_if_quiet(dir: &Path) {
    let store = env::unwatched("SYSFORGE_CACHE_DIR").map(|text| typed::typed_path(&text));
    let busy_dirs = [
        cargo::out_dir().ok(),
        Some(cargo::in_crate(Path::new("src"))),
        paths::home_dir(),
        store,
        Some(std::env::temp_dir()),
    ];
    for busy in busy_dirs {
        if holds(dir, busy) {
            return;
        }
    }
    if dir.is_dir() && !paths::is_packaged(dir) && !is_in_out_dir(dir) && fs::is_small(dir) {
        watch_for_cargo(dir);
    }
}

/// Records in the journal whether anything is at `path`, so that its appearance is noticed.
pub(crate) fn note_entry(path: &Path) {
    events::emit(&Event::LookedAt {
        path: path.to_owned(),
        stamp: fs::entry_stamp(path),
    });
}

/// Records in the journal where `PATH` leads for a program.
pub(crate) fn note_program(name: &str, path: &Path) {
    events::emit(&Event::FoundProgram {
        name: name.to_owned(),
        path: path.to_owned(),
    });
}

fn note_tree(path: &Path) {
    events::emit(&Event::ReadTree {
        path: path.to_owned(),
        stamp: fs::tree_stamp(path),
    });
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
    let mut watched = locked(&WATCHED);
    if directive.contains(['\n', '\r'])
        || watched.directives.contains(&directive)
        || !cargo::is_build_script()
    {
        return false;
    }
    if watched.directives.is_empty() {
        watched.prints_at_exit = print_at_exit();
    }
    if !watched.prints_at_exit {
        println!("cargo::{directive}");
    }
    watched.directives.insert(directive)
}

/// Has the directives printed once the script has ended well, and returns whether that works.
///
/// Cargo shows all that a failed script has printed, and reruns that script regardless. A hundred
/// `rerun-if` lines would only bury the error.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
fn print_at_exit() -> bool {
    use std::ffi::{c_int, c_void};
    use std::io::Write;

    unsafe extern "C" {
        fn on_exit(callback: extern "C" fn(c_int, *mut c_void), argument: *mut c_void) -> c_int;
    }

    extern "C" fn print(status: c_int, _: *mut c_void) {
        if status != 0 {
            return;
        }
        // The script's own output may end in the middle of a line.
        let mut lines = String::from("\n");
        for directive in &locked(&WATCHED).directives {
            lines += &format!("cargo::{directive}\n");
        }
        let mut stdout = std::io::stdout();
        let _ = stdout.write_all(lines.as_bytes());
        let _ = stdout.flush();
    }

    // SAFETY: this is glibc's signature, and the callback neither unwinds nor reads its argument.
    unsafe { on_exit(print, std::ptr::null_mut()) == 0 }
}

/// Only glibc tells an exit handler the status. To guess it would lose the watches of a script that
/// handles an error and goes on, so other hosts get each line at once, as they do from cc.
#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
fn print_at_exit() -> bool {
    false
}
