//! This file moves a crate from the workbench to its directory, and keeps what its author has
//! edited there since an earlier run.
//!
//! A hidden directory in the crate holds the files as the last run wrote them. That tells the
//! author's edits from ours, so that both can be merged.

use super::targets::CrossTarget;
use super::{pattern, tree};
use crate::files::{replace, take_back};
use anyhow::{Result, ensure};
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use sysforge::internal::copy_tree;

const RECORD: &str = ".sysforge-new";

/// In the record: which source the crate is for, which other targets it has been tried for,
/// whether our recipe has worked, and whether the crate has passed its test with the author's edits.
const SOURCE: &str = "source.txt";
const TARGETS: &str = "targets.txt";
const WORKING: &str = "working.txt";
const UNFINISHED: &str = "unfinished.txt";

/// The files that a crate cannot do without, and that may not be somebody else's.
#[rustfmt::skip]
const OWN_FILES: &[&str] = &[
    "Cargo.toml", "Cargo.lock", "README.md", "build.rs", "wrapper.h", "bindings", "src/lib.rs", "src/shim.h",
    "src/shim.cc", "tests/link.rs",
];

/// The directory of a crate.
pub struct Destination {
    pub dir: PathBuf,
}

/// What has come of merging with the author's edits.
#[derive(Default)]
pub struct Merged {
    /// Whether the author has changed anything that the build depends on.
    pub has_edits: bool,
    /// The files that are left as the author has them, each with ours beside it as `FILE.new`.
    pub conflicts: Vec<PathBuf>,
}

impl Destination {
    fn record(&self, name: &str) -> PathBuf {
        self.dir.join(RECORD).join(name)
    }

    /// Whether an earlier run has left a crate here that did not pass its test.
    pub fn is_unfinished(&self) -> bool {
        self.record(UNFINISHED).exists()
    }

    /// Whether an earlier run has written a recipe here that worked without the author's help.
    pub fn has_working_recipe(&self) -> bool {
        self.record(WORKING).exists()
    }

    pub fn set_has_working_recipe(&self) -> Result<()> {
        tree::write(
            &self.record(WORKING),
            "The recipe has worked as it was written.\n",
        )
    }

    pub fn has_tried(&self, target: &CrossTarget) -> bool {
        let triples = tree::text(&self.record(TARGETS));
        triples.lines().any(|triple| triple == target.triple)
    }

    pub fn is_from_earlier_run(&self) -> bool {
        self.record(SOURCE).exists()
    }

    /// Fails if a crate for `source` would overwrite anything but what a run for that source wrote.
    /// Without a source, any run's will do.
    pub fn check_free(&self, source: Option<&str>) -> Result<()> {
        ensure!(
            !self.dir.is_file(),
            "{} is a file; name a directory with `--path`",
            self.dir.display()
        );
        if self.is_from_earlier_run()
            && source.is_none_or(|own| own == tree::text(&self.record(SOURCE)))
        {
            return Ok(());
        }
        for file in OWN_FILES {
            let path = self.dir.join(file);
            ensure!(
                path.symlink_metadata().is_err(),
                "{} exists, and is not overwritten. Name another directory with `--path`, or move \
                 that crate to a new version with `cargo sysforge update`",
                path.display()
            );
        }
        Ok(())
    }

    /// Notes that the crate has passed its test, and has been tried for `targets`.
    pub fn set_finished(&self, targets: &[CrossTarget]) -> Result<()> {
        let triples = Vec::from_iter(targets.iter().map(|target| target.triple.as_str()));
        tree::write(&self.record(TARGETS), &triples.join("\n"))?;
        take_back(&self.record(UNFINISHED));
        Ok(())
    }

    /// Brings the files of the crate in `from` here. If a first run fails to, it leaves none of them.
    pub fn receive(&self, from: &Path, source: &str) -> Result<Merged> {
        // Files may have appeared here while the library was built.
        self.check_free(Some(source))?;
        let is_first = !self.is_from_earlier_run();
        let mut created = Vec::new();
        let outcome = self.merge_all(from, source, &mut created);
        if outcome.is_err() && is_first {
            created.push(self.dir.join(RECORD));
            for path in created {
                take_back(&path);
            }
        }
        outcome
    }

    fn merge_all(&self, from: &Path, source: &str, created: &mut Vec<PathBuf>) -> Result<Merged> {
        tree::write(&self.record(SOURCE), source)?;
        tree::write(
            &self.record(UNFINISHED),
            "This crate has not passed its test yet.\n",
        )?;
        for copy in crate::files::children(&from.join("vendor")) {
            let to = self
                .dir
                .join("vendor")
                .join(copy.file_name().unwrap_or_default());
            if !to.exists() {
                created.push(to.clone());
                copy_tree(&copy, &to).inspect_err(|_| take_back(&to))?;
            } else if copy.is_file() {
                ensure!(
                    fs::read(&to).ok() == fs::read(&copy).ok(),
                    "{} is another file than the source, and is not overwritten; move it away",
                    to.display()
                );
            }
        }
        let mut names = tree::files(from);
        names.retain(|name| !name.starts_with("vendor/"));
        names.extend([".gitignore", ".github/workflows/ci.yml"].map(String::from));
        let written = self.record("written");
        for name in tree::files(&written) {
            let file = self.dir.join(&name);
            if !names.contains(&name) && fs::read(&file).ok() == fs::read(written.join(&name)).ok()
            {
                take_back(&file);
                take_back(&written.join(name));
            }
        }
        let mut merged = Merged::default();
        for name in names {
            let (ours, file) = (from.join(&name), self.dir.join(&name));
            if !file.exists() {
                created.push(file.clone());
            }
            merge(&ours, &file, &written.join(&name), &mut merged)?;
            replace(&written.join(&name), File::open(ours)?)?;
        }
        Ok(merged)
    }
}

/// Updates `file` to `ours`, where `base` is what the last run wrote.
fn merge(ours: &Path, file: &Path, base: &Path, merged: &mut Merged) -> Result<()> {
    let name = file.to_string_lossy();
    let [new, present, old] = [ours, file, base].map(tree::text);
    if !file.exists()
        && base.exists()
        && !OWN_FILES.iter().any(|own| file.ends_with(own))
        && !name.contains("bindings")
    {
        // The author has removed a file that the crate can do without.
        return Ok(());
    }
    if !file.exists() || base.exists() && present == old {
        return replace(file, File::open(ours)?);
    }
    // Cargo brings a lock file up to date by itself.
    if present == new || file.ends_with("Cargo.lock") {
        return Ok(());
    }
    merged.has_edits |= tree::extension(&name) != "md";
    // A file that no run wrote is the author's own.
    if !base.exists() {
        return Ok(());
    }
    match merge_texts(&old, &present, &new) {
        Some(text) if text == present => Ok(()),
        Some(text) => tree::write(file, &text),
        None => {
            merged.conflicts.push(file.to_owned());
            replace(Path::new(&format!("{name}.new")), File::open(ours)?)
        }
    }
}

/// Merges the author's changes to `base` with ours. Unlike in git, it is no conflict if the author
/// has only added lines next to those that we have changed.
fn merge_texts(base: &str, authors: &str, ours: &str) -> Option<String> {
    let mut text = match diffy::merge(base, authors, ours) {
        Ok(text) => return Some(text),
        Err(with_markers) => with_markers,
    };
    let conflict =
        pattern!(r"(?ms)^<{7} ours\n(.*?)^\|{7} original\n(.*?)^={7}\n(.*?)^>{7} theirs\n");
    while let Some(found) = conflict.captures(&text) {
        let (_, [authors, base, ours]) = found.extract();
        let start = authors.rfind(base)?;
        let (before, after) = (&authors[..start], &authors[start + base.len()..]);
        if !before.is_empty() && !before.ends_with('\n') {
            return None;
        }
        let resolved = format!("{before}{ours}{after}");
        text.replace_range(found.get(0)?.range(), &resolved);
    }
    (!text.contains("<<<<<<< ours")).then_some(text)
}

#[cfg(test)]
mod tests {
    use super::merge_texts;

    #[test]
    fn no_line_that_the_author_has_written_is_lost() {
        let mut rng = testkit::Rng(1);
        for _ in 0..500 {
            let base = Vec::from_iter((0..6).map(|number| format!("line {number}\n")));
            let (mut authors, mut ours) = (base.clone(), base.clone());
            let (edited, changed) = (rng.below(6), rng.below(6));
            ours[changed] = "ours\n".to_owned();
            let is_added = rng.below(2) == 0;
            if is_added {
                authors.insert(edited + rng.below(2), "mine\n".to_owned());
            } else {
                authors[edited] = "mine\n".to_owned();
            }
            match merge_texts(&base.concat(), &authors.concat(), &ours.concat()) {
                Some(text) => {
                    assert!(text.contains("mine\n") && text.contains("ours\n"), "{text}");
                    assert_eq!(text.lines().count(), authors.len(), "{text}");
                }
                None => assert!(!is_added && edited.abs_diff(changed) <= 1),
            }
        }
    }
}
