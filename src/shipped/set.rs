//! Reading a crate's sets, and finding the one that fits.

use super::label::{self, Label};
use super::prove::Prover;
use super::{literals, versions};
use crate::error::{Result, bail};
use crate::host::{fs, watches};
use crate::installed::ProvenSet;
use crate::text::put_first;
use crate::version;
use std::path::{Path, PathBuf};

/// Bindings with their proof. The C parts have one item on each line and include nothing.
#[derive(Debug, Default)]
pub(crate) struct Set {
    pub(crate) rust: String,
    pub(crate) checks: String,
    pub(crate) wrappers: String,
    pub(crate) label: Option<Label>,
}

/// The endings of a set's files.
pub(crate) const PARTS: [&str; 3] = ["rs", "checks.c", "inline.c"];

/// All the sets of one name that a crate ships, each for another series or target.
#[derive(PartialEq)]
pub(crate) struct Shelf {
    /// The directory that has a subdirectory for each series.
    pub(crate) root: PathBuf,
    /// The name of the sets' files, without any ending.
    pub(crate) stem: String,
}

/// What has come of trying a shelf's sets on some headers.
pub(crate) enum Fit {
    /// The first set that agrees with the headers.
    Found { set: Box<Set>, proof: ProvenSet },
    /// Each line says where one set differs. There are no lines if the crate ships no set.
    Lacking { differences: String },
}

impl Shelf {
    /// The sets' directories: first the series of `version`, and then the others from the newest.
    /// In each series, the sets that fit the pattern `target` come before the one for all targets.
    pub(crate) fn dirs(&self, version: &str, target: &str) -> Vec<PathBuf> {
        watches::watch_path(&self.root);
        let mut all_series: Vec<String> = Vec::new();
        for dir in fs::children(&self.root) {
            let name = fs::file_name(&dir);
            let place = all_series.partition_point(|other| version::compare(other, &name).is_ge());
            all_series.insert(place, name);
        }
        put_first(&mut all_series, &|series| {
            version::in_series(version, series)
        });
        let mut dirs = Vec::new();
        for series in all_series {
            let dir = self.root.join(series);
            dirs.append(&mut fs::glob(&dir, Path::new(target)));
            dirs.push(dir);
        }
        dirs.retain(|dir| dir.join(format!("{}.rs", self.stem)).is_file());
        dirs
    }

    pub(crate) fn read(&self, dir: &Path) -> Result<Set> {
        let [rust, checks, wrappers] = PARTS.map(|part| dir.join(format!("{}.{part}", self.stem)));
        let text = fs::read_text(&checks)?;
        let (label, checks) = Label::split(&text);
        let mut set = Set {
            rust: fs::read_text(&rust)?,
            checks: checks.to_owned(),
            wrappers: String::new(),
            label,
        };
        if let Some(label) = &set.label
            && let Some(expected) = &label.checksum
            && label::checksum(&set.rust) != *expected
        {
            bail!(
                Config,
                "{} was edited, so nothing proves that it agrees with the headers of {}.\n\
                 Restore it, or write it again with SYSFORGE_SHIP_BINDINGS and the `bindgen` \
                 feature. To change a declaration, `block` it and write your own beside the set.",
                rust.display(),
                label.library
            );
        }
        if wrappers.exists() {
            set.wrappers = fs::read_text(&wrappers)?;
        }
        Ok(set)
    }

    /// Tries each set for the prover's target on the prover's headers.
    pub(crate) fn fit(&self, prover: &Prover<'_>) -> Result<Fit> {
        let library = prover.library;
        let version = library.version().unwrap_or(&library.pin);
        let mut differences = String::new();
        for dir in self.dirs(version, prover.platform.target.triple()) {
            let set = Box::new(self.read(&dir)?);
            let mut proof = ProvenSet {
                file: dir.join(&self.stem),
                compiled_with: format!("{:?} {:?}", prover.inclusion, prover.flags()),
                version_macros: Vec::new(),
            };
            if let Some(earlier) = library.proven_sets.iter().find(|old| old.is_like(&proof)) {
                proof = earlier.clone();
                return Ok(Fit::Found { set, proof });
            }
            let mut problems =
                prover.disagreements(&set.checks, prover.inclusion.has_stable_abi)?;
            proof.version_macros = versions::set_aside(prover, &mut problems)?;
            let Some(first) = problems.first() else {
                return Ok(Fit::Found { set, proof });
            };
            let name = dir.strip_prefix(&self.root).unwrap_or(&dir);
            differences += &format!("  - set {}: {first}", name.display());
            if problems.len() > 1 {
                differences += &format!(", and {} more", problems.len() - 1);
            }
            differences.push('\n');
        }
        Ok(Fit::Lacking { differences })
    }
}

impl Set {
    /// Gives the constants in which a set may differ the values of the header in use. Those are the
    /// version macros, the strings and the floats.
    pub(crate) fn correct_constants(
        &mut self,
        prover: &Prover<'_>,
        proof: &ProvenSet,
    ) -> Result<()> {
        let rust = versions::correct(prover, &self.rust, &proof.version_macros)?;
        self.rust = literals::correct(prover, rust)?;
        Ok(())
    }
}
