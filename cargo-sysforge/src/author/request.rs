//! This file carries out what the user has asked `new` for: one crate, and beside it a crate for
//! each library that has no published one.

use super::dependency::{Provider, Published, Sibling, is_related, is_same_library};
use super::draft::Draft;
use super::files::HelperLocation;
use super::handover::Destination;
use super::identity::{self, NameAndVersion};
use super::maker::CrateMaker;
use super::sought::Sought;
use super::source::{DebianPackage, PinnedSource};
use super::supply::{Missing, Supplier, of_the_system};
use super::targets::CrossTarget;
use super::workbench::Workbench;
use crate::output::{note, status};
use anyhow::{Context, Result, bail, ensure};
use std::path::PathBuf;
use sysforge::internal::redact;

/// The source in `--with NAME=system`.
const SYSTEM: &str = "system";

/// One `--with NAME=SOURCE`.
#[derive(Clone)]
pub struct NamedSource {
    pub name: String,
    pub source: String,
}

impl NamedSource {
    pub fn parse(typed: &str) -> Result<Self> {
        let Some((name, source)) = typed.split_once('=') else {
            bail!("write it as NAME=SOURCE, such as `ogg=debian:libogg`, or as NAME={SYSTEM}");
        };
        let name = name.trim();
        let name = name.strip_suffix("-sys").unwrap_or(name).to_owned();
        let source = source.trim().to_owned();
        ensure!(!source.is_empty(), "the source after `=` is empty");
        ensure!(
            name.starts_with(|c: char| c.is_ascii_alphabetic())
                && name
                    .chars()
                    .all(|c| c.is_ascii_alphanumeric() || "_-.+".contains(c)),
            "{name:?} is no library's name"
        );
        Ok(Self { name, source })
    }
}

/// What all the crates of one run have in common.
pub struct Request {
    pub helper: HelperLocation,
    pub with: Vec<NamedSource>,
    pub without: Vec<String>,
    pub targets: Vec<CrossTarget>,
    /// The directories of the crates that are being written, each a dependency of the one before.
    pub in_progress: Vec<PathBuf>,
    /// The crates that this run has finished.
    pub finished: Vec<PathBuf>,
    /// The names in `with` that a library has used.
    pub used: Vec<String>,
    /// Each crate and target that has failed, with the cause.
    pub failed_targets: Vec<String>,
}

/// One crate to write.
#[derive(Default)]
pub struct Order<'a> {
    pub source: &'a str,
    /// The library's name and the crate's directory, unless they follow from the source.
    pub name: Option<String>,
    pub dir: Option<PathBuf>,
    /// The name by which another library asks for it, if it is a dependency.
    pub wanted_as: Option<&'a str>,
}

impl Request {
    /// Writes a crate, and returns its directory.
    pub fn make(&mut self, order: Order<'_>) -> Result<PathBuf> {
        let bench = Workbench::new()?;
        status("Fetching", redact(order.source.trim()));
        let mut source = PinnedSource::pin(order.source)?;
        source.unpack(&bench.source())?;
        let stated = NameAndVersion::of(&source, &bench.source());
        // One project may make several libraries, of which only one is wanted.
        let only_lib = order.wanted_as.filter(|wanted| {
            stated
                .name
                .as_ref()
                .is_some_and(|project| !identity::is_named_after(project, wanted))
        });
        let name = order
            .name
            .or(only_lib.map(identity::normalized))
            .or(stated.name);
        let name = name.context("nothing says what the library is called; give `--name`")?;
        let destination = Destination {
            dir: std::path::absolute(order.dir.unwrap_or_else(|| self.beside(&name)))?,
        };
        ensure!(
            !self.in_progress.contains(&destination.dir),
            "{name} and its dependencies need each other; go without one of them, with `--without`"
        );
        if order.wanted_as.is_some() && self.is_usable(&destination) {
            return Ok(destination.dir);
        }
        let version = stated.version.unwrap_or_default();
        destination.check_free(Some(&Draft::identity_of(&name, &version, &source)))?;
        status(
            "Found",
            format!(
                "{name} {}",
                if version.is_empty() {
                    "of unknown version"
                } else {
                    &version
                }
            ),
        );
        // The author may have mended the crate's own copy of the source.
        let copy = destination.dir.join("vendor").join(&name);
        if matches!(source, PinnedSource::Directory(_)) && copy.is_dir() {
            note(format!(
                "the crate's own copy of the source is used, {}",
                copy.display()
            ));
            source = PinnedSource::Directory(copy.to_string_lossy().into_owned());
            std::fs::remove_dir_all(bench.source())?;
            source.unpack(&bench.source())?;
        }

        let mut draft = Draft::new(name, version, source);
        draft.only_lib = only_lib.map(str::to_owned);
        let maker = CrateMaker::new(bench, draft, self.helper.clone())?;
        let targets = self.targets.clone();
        self.in_progress.push(destination.dir.clone());
        let outcome = maker.make(&destination, self, &targets);
        self.in_progress.pop();
        self.failed_targets.append(&mut outcome?);
        self.finished.push(destination.dir.clone());
        Ok(destination.dir)
    }

    /// The directory for the crate of the library `name`.
    fn beside(&self, name: &str) -> PathBuf {
        let dir_name = format!("{name}-sys");
        match self.in_progress.first() {
            Some(first) => first.with_file_name(dir_name),
            None => dir_name.into(),
        }
    }

    /// Whether a dependency's crate is there already, and has nothing more to be tried.
    fn is_usable(&self, crate_dir: &Destination) -> bool {
        let has_targets = self
            .targets
            .iter()
            .all(|target| crate_dir.has_tried(target));
        self.finished.contains(&crate_dir.dir)
            || Sibling::read(&crate_dir.dir).is_some()
                && !crate_dir.is_unfinished()
                && (has_targets || !crate_dir.is_from_earlier_run())
    }

    fn source_for(&self, name: &str) -> Option<&NamedSource> {
        let exact = self
            .with
            .iter()
            .find(|given| is_same_library(&given.name, name));
        exact.or(self.with.iter().find(|given| is_related(&given.name, name)))
    }

    /// The crate for `name` that lies beside the first, from this run or from anywhere else.
    fn existing(&self, name: &str) -> Option<Sibling> {
        let first = self.in_progress.first()?;
        let mut dirs = crate::files::children(first.parent()?);
        dirs.sort();
        dirs.retain(|dir| {
            !self.in_progress.contains(dir) && self.is_usable(&Destination { dir: dir.clone() })
        });
        let mut siblings = dirs.iter().filter_map(|dir| Sibling::read(dir));
        siblings.find(|sibling| is_same_library(&sibling.links, name))
    }

    fn make_sibling(&mut self, order: Order<'_>) -> Result<Provider> {
        let dir = self.make(order)?;
        let sibling = Sibling::read(&dir)
            .with_context(|| format!("the crate in {} has no `links` key", dir.display()))?;
        Ok(Provider::Sibling(sibling))
    }
}

impl Supplier for Request {
    fn has_source_for(&self, name: &str) -> bool {
        self.source_for(name).is_some()
    }

    fn is_declined(&self, name: &str) -> bool {
        self.without
            .iter()
            .any(|declined| is_related(declined, name))
    }

    fn names(&self) -> Vec<String> {
        self.with.iter().map(|given| given.name.clone()).collect()
    }

    fn provide(&mut self, name: &str, debian: Option<&DebianPackage>) -> Result<Provider> {
        ensure!(
            !self.is_declined(name),
            "the library cannot go without {name}; drop `--without`"
        );
        if let Some(given) = self.source_for(name).cloned() {
            self.used.push(given.name.clone());
            if given.source == SYSTEM {
                return Ok(of_the_system(&Sought {
                    name: name.to_owned(),
                    is_module: false,
                }));
            }
            return self.make_sibling(Order {
                source: &given.source,
                name: Some(identity::normalized(&given.name)),
                dir: None,
                wanted_as: Some(&given.name),
            });
        }
        if let Some(published) = Published::named(name) {
            return Ok(Provider::Published(published));
        }
        if let Some(sibling) = self.existing(name) {
            return Ok(Provider::Sibling(sibling));
        }
        let missing = Missing {
            name: name.to_lowercase(),
            user: String::new(),
            is_optional: false,
            evidence: String::new(),
        };
        let Some(library) = debian.and_then(|debian| debian.source_of(name)) else {
            return Err(missing.into());
        };
        self.make_sibling(Order {
            source: &library.source,
            wanted_as: Some(&library.name),
            ..Order::default()
        })
    }
}
