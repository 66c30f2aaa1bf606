//! What a run of a build script leaves in `OUT_DIR` for `cargo sysforge`: its warnings, which Cargo
//! hides for most crates, and the state of what it read, in more detail than Cargo keeps.

use super::command::which;
use super::{cargo, env, fs, locked, paths};
use crate::fields::Fields;
use std::fmt::Display;
use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

/// Where it is, below `OUT_DIR`.
pub const JOURNAL: &str = "sysforge/journal.txt";

fn add(name: &str, value: impl Display) {
    add_all(name, &[value.to_string()]);
}

fn add_all(name: &str, values: &[String]) {
    static FILE: Mutex<Option<File>> = Mutex::new(None);
    let (true, Ok(out_dir)) = (cargo::is_build_script(), cargo::out_dir()) else {
        return;
    };
    let (mut file, mut lines) = (locked(&FILE), Fields::default());
    if file.is_none() {
        let path = out_dir.join(JOURNAL);
        // No build depends on the journal, so one that cannot be written is left out.
        *file = fs::write(&path, "")
            .ok()
            .and_then(|()| File::options().append(true).open(&path).ok());
        lines.add(
            "crate",
            env::unwatched("CARGO_PKG_NAME").unwrap_or_default(),
        );
        lines.add(
            "crate version",
            env::unwatched("CARGO_PKG_VERSION").unwrap_or_default(),
        );
        lines.add(
            "out dir",
            paths::real(&out_dir).unwrap_or(out_dir).display(),
        );
    }
    lines.add_all(name, values);
    if let Some(file) = file.as_mut() {
        let _ = file.write_all(lines.to_string().as_bytes());
    }
}

pub(super) fn add_warning(text: &str) {
    add("warning", text);
}

/// Records what is worth knowing, and too common for a warning of Cargo's.
pub(crate) fn add_remark(text: &str) {
    add("remark", text);
}

/// Records the state of a file, or of all the files in a folder.
pub(super) fn add_path(path: &Path) {
    add("path", format!("{} {}", stamp(path), path.display()));
}

/// Records whether there is something at each path, and its version. For a directory, that follows its list of names.
pub(crate) fn add_entries(paths: &[String]) {
    let lines: Vec<String> = paths
        .iter()
        .map(|path| format!("{} {path}", shallow_stamp(Path::new(path))))
        .collect();
    add_all("entry", &lines);
}

fn shallow_stamp(path: &Path) -> String {
    path.symlink_metadata()
        .map_or("absent".to_owned(), |metadata| {
            format!("{:x}", fs::version(&metadata))
        })
}

/// Records where `PATH` leads for a program.
pub(crate) fn add_program(name: &str, found: &Path) {
    add("program", format!("{name}\t{}", found.display()));
}

/// Differs after any change to the files at `path`, also to their modes or their number.
fn stamp(path: &Path) -> String {
    let (mut count, mut sum, mut unread) = (0, 0_u64, vec![path.to_owned()]);
    while let Some(next) = unread.pop() {
        let Ok(metadata) = next.metadata() else {
            continue;
        };
        if !metadata.is_dir() {
            (count, sum) = (count + 1, sum.wrapping_add(fs::version(&metadata)));
        } else if next == path || !next.is_symlink() {
            unread.extend(
                fs::children(&next)
                    .into_iter()
                    .filter(|child| !fs::is_not_source(child)),
            );
        }
    }
    format!("{count}-{sum:x}")
}

/// The journal of a build script's last run.
pub struct Journal {
    out_dir: PathBuf,
    lines: Fields,
}

impl Journal {
    /// `None` if the script does not use sysforge, or uses a release that keeps no journal.
    pub fn read(out_dir: &Path) -> Option<Self> {
        let lines = Fields::parse(&fs::read_text(&out_dir.join(JOURNAL)).ok()?);
        Some(Self {
            out_dir: paths::real(out_dir).ok()?,
            lines,
        })
    }

    /// The package that the script belongs to.
    pub fn crate_name(&self) -> &str {
        self.lines.get("crate").unwrap_or("")
    }

    /// That package's version.
    pub fn crate_version(&self) -> &str {
        self.lines.get("crate version").unwrap_or("")
    }

    /// The store in which the script keeps the builds that may not be shared, if it has one.
    pub fn private_store(&self) -> Option<PathBuf> {
        Some(self.out_dir.join(JOURNAL).with_file_name("store")).filter(|dir| dir.is_dir())
    }

    /// Each warning, once.
    pub fn warnings(&self) -> Vec<&str> {
        crate::text::unique(self.lines.all("warning"))
    }

    /// What was recorded without a warning of Cargo's.
    pub fn remarks(&self) -> Vec<&str> {
        crate::text::unique(self.lines.all("remark"))
    }

    /// The first thing that is no longer as the script saw it.
    pub fn first_change(&self) -> Option<String> {
        if let Some(earlier) = self
            .lines
            .get("out dir")
            .filter(|earlier| Path::new(earlier) != self.out_dir)
        {
            return Some(format!("its folder has moved from {earlier}"));
        }
        for (name, earlier) in self
            .lines
            .all("program")
            .filter_map(|line| line.split_once('\t'))
        {
            if let Some(now) = which(name)
                .filter(|now| paths::resolved(now) != paths::resolved(Path::new(earlier)))
            {
                return Some(format!(
                    "`{name}` is now {}, and was {earlier}",
                    now.display()
                ));
            }
        }
        for (earlier, path) in self
            .lines
            .all("entry")
            .filter_map(|line| line.split_once(' '))
        {
            if shallow_stamp(Path::new(path)) != earlier {
                return Some(format!("{path} has changed"));
            }
        }
        let mut paths = self
            .lines
            .all("path")
            .filter_map(|line| line.split_once(' '));
        paths
            .find(|(earlier, path)| stamp(Path::new(path)) != *earlier)
            .map(|(_, path)| format!("{path} has changed"))
    }
}
