//! Going on to the pinned source when no shipped bindings fit the system's library.
//!
//! That shows only in `Bindings::write`, when the script has already told Cargo about the library, and
//! Cargo takes nothing back. So from the moment that such a library is found, a copy of the script does
//! the rest. Its output is passed on if it succeeds. After a misfit it runs again, without that library.

use crate::error::{Error, Result};
use crate::fields::Fields;
use crate::host::command::Command;
use crate::host::{cargo, env, fs};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};

/// Set in the copy.
const VARIABLE: &str = "SYSFORGE_INTERNAL_COPY";

/// The copy prints this and a number after each search. The original has printed all that came before.
const MARK: &str = "sysforge has ended search ";

/// The file that says, by each library's name, why no bindings fit it.
fn misfits_file() -> Option<PathBuf> {
    env::unwatched(VARIABLE).map(PathBuf::from)
}

fn misfits(file: &Path) -> Fields {
    Fields::parse(&fs::read_text(file).unwrap_or_default())
}

/// Why the system's library of this name is passed over.
pub(super) fn misfit_of(name: &str) -> Option<String> {
    static AT_START: std::sync::OnceLock<Fields> = std::sync::OnceLock::new();
    AT_START
        .get_or_init(|| {
            misfits_file()
                .map(|file| misfits(&file))
                .unwrap_or_default()
        })
        .get(name)
        .map(str::to_owned)
}

/// Tells the original that the script is about to fail because of the system's library.
pub(crate) fn report_misfit(name: &str, error: &Error) {
    let Some(file) = misfits_file() else { return };
    let mut all = misfits(&file);
    if all.get(name).is_none() {
        all.add(name, error);
        let _ = fs::write(&file, all.to_string());
    }
}

/// Called after each search. If it has found a library of the system's that `may_be_replaced`, and the
/// crate ships bindings, this does not return, unless no copy of the script gets as far.
pub(super) fn hand_over(may_be_replaced: bool) -> Result<()> {
    static SEARCHES: AtomicUsize = AtomicUsize::new(0);
    let mark = format!("{MARK}{}\n", SEARCHES.fetch_add(1, Ordering::Relaxed));
    if misfits_file().is_some() {
        print!("{mark}");
        return Ok(());
    }
    if !may_be_replaced || !cargo::is_build_script() || !ships_bindings() {
        return Ok(());
    }
    let file = cargo::own_dir("misfits")?;
    fs::write(&file, "")?;
    loop {
        let known = misfits(&file);
        let mut copy = Command::own_script()
            .env(VARIABLE, &file)
            .env(cargo::RUN_VARIABLE, cargo::run_id());
        let Ok(copy) = copy.output() else {
            return Ok(());
        };
        if !copy.status.success() && misfits(&file) != known {
            continue;
        }
        let printed = String::from_utf8_lossy(&copy.stdout);
        let rest = match printed.split_once(&mark) {
            Some((_, rest)) => rest,
            // The source could not be had, and the copy's error says so.
            None if known != Fields::default() => "",
            None => return Ok(()),
        };
        for line in rest.lines().filter(|line| !line.starts_with(MARK)) {
            println!("{line}");
        }
        let _ = std::io::stderr().write_all(&copy.stderr);
        std::process::exit(copy.status.code().unwrap_or(1));
    }
}

/// Whether the crate has a set of bindings, in `bindings` or in a folder of another name.
fn ships_bindings() -> bool {
    let mut level = vec![cargo::in_crate(Path::new(""))];
    for _ in 0..5 {
        level = level.iter().flat_map(|dir| fs::children(dir)).collect();
        if level
            .iter()
            .any(|path| path.as_os_str().as_encoded_bytes().ends_with(b".checks.c"))
        {
            return true;
        }
        level.retain(|path| path.is_dir() && !path.is_symlink() && !fs::is_not_source(path));
    }
    false
}
