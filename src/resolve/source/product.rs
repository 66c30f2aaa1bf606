//! Turning the files of a build, new or stored, into a library that Cargo can be told about.

use super::{dependency, sharing};
use crate::build::{GENERAL_STATIC_ADVICE, Outcome};
use crate::error::{Error, ErrorKind, Result};
use crate::host::events::{self, Event, Maker};
use crate::host::tree::{self, EntryKind, Scope};
use crate::host::{directives, fs, paths};
use crate::installed::{Installed, Obtained};
use crate::probe::prefix::InstallDirs;
use crate::probe::{self, Linkage};
use crate::reads::{Reach, Surroundings};
use crate::recipe::{Library, Toolchain};
use crate::record::StoredEntry;
use crate::resolve::call::PublicCall;
use crate::store::Store;
use crate::store::entry::{self, EntryDir};
use crate::text::put_first;
use std::path::Path;

/// How many of a build's files an error lists.
const MOST_FILES_SHOWN: usize = 12;

/// What a build is expected to give.
pub(super) struct Product<'a> {
    pub(super) call: &'a PublicCall<'a>,
    /// The recipe with only the chosen pin, and with the optional dependencies that were taken.
    pub(super) recipe: Library,
    /// The pin's version, unless the user has replaced the source.
    pub(super) version: Option<String>,
    pub(super) linkage: Linkage,
    pub(super) is_static_throughout: bool,
    pub(super) options: Toolchain,
    pub(super) store: Store,
    pub(super) surroundings: Surroundings,
}

impl Product<'_> {
    /// Copies the entry under `OUT_DIR`, and checks that copy. Cargo is told only about the copy,
    /// so evicting the entry cannot break a target directory.
    pub(super) fn lay_out(&self, entry: &EntryDir, maker: Maker) -> Result<Installed> {
        let name = &self.recipe.name;
        let prefix = dependency::prefix_in_out_dir(name)?;
        let manifest = entry.manifest()?;
        let read = entry.read_set()?;
        let content = entry.lay_out(&prefix)?;
        let obtained = match maker {
            Maker::ThisRun => Obtained::Built,
            Maker::Store => Obtained::Store,
            Maker::RemoteCache => Obtained::RemoteCache,
        };
        let mut installed = self.probe(&prefix, obtained, self.linkage)?;
        if self.is_static_throughout {
            probe::all_static::take_archives(self.call.platform, &self.recipe, &mut installed)?;
        }
        let unshared = sharing::objection_to(Reach::of(&read))?;
        // A survey has this in the library's record.
        if let (Some(unshared), None) = (&unshared, &self.call.survey) {
            events::remark(&format!(
                "the build of {name} serves only this target directory: {}",
                unshared.reason
            ));
        }
        installed.entry = Some(StoredEntry {
            id: entry.id.clone(),
            content,
            private_dir: self.store.is_private(entry).then(|| entry.path.clone()),
        });
        installed.unshared = unshared;
        self.call.prove_link(&self.recipe, &mut installed)?;
        if self.call.will_link() && self.recipe.build.is_some() {
            self.warn_author(&installed, &prefix, &entry.path);
        }
        self.surroundings.watch(&read);
        events::emit(&Event::Ready {
            library: name.clone(),
            maker,
            seconds: manifest.seconds().unwrap_or(0.0),
        });
        Ok(installed)
    }

    /// Applies the recipe's checks to a build's files.
    fn probe(&self, prefix: &Path, obtained: Obtained, linkage: Linkage) -> Result<Installed> {
        let mut installed = probe::prefix::probe(
            self.call.platform,
            &self.recipe,
            &InstallDirs::at(prefix),
            obtained,
            linkage,
            self.version.as_deref(),
        )?;
        if self.recipe.build.is_some() {
            installed
                .runtime
                .sanitizers
                .extend_from_slice(&self.options.sanitizers);
        }
        installed.runtime.static_cxx = self.options.static_runtime;
        Ok(installed)
    }

    /// Warns where a build has succeeded, and yet is unlikely to be what the recipe's author meant.
    fn warn_author(&self, installed: &Installed, prefix: &Path, entry_dir: &Path) {
        let name = &self.recipe.name;
        let Some(first_lib) = self.recipe.libs.first() else {
            let names = self.installed_libs(prefix);
            if !names.is_empty() {
                directives::warn(format!(
                    "nothing of {name} is linked, as its recipe names no libraries. It installed \
                     what `.libs({names:?})` links."
                ));
            }
            return;
        };
        if let Some(file) = installed.files.first()
            && !file.is_static
            && !first_lib.verbatim
            && self.linkage == Linkage::StaticFirst
        {
            let file = fs::file_name(&file.path);
            let advice = fs::read_text(&entry_dir.join(entry::ADVICE));
            directives::warn(format!(
                "the build of {name} made only the shared library {file}, which a program needs at \
                 run time, and does not find outside `cargo run`.\n{} If shared is what you want, \
                 name it as `Lib::verbatim({file:?})`.",
                advice.as_deref().unwrap_or(GENERAL_STATIC_ADVICE)
            ));
        }
    }

    fn installed_libs(&self, prefix: &Path) -> Vec<String> {
        probe::prefix::installed_libs(&self.call.platform.target, prefix)
    }

    /// Checks what a new build has put in `prefix`. An install can succeed without the library.
    pub(super) fn check_new(&self, prefix: &Path, outcome: &Outcome) -> Result<()> {
        let mut files = installed_files(prefix)?;
        let problem = match self.probe(prefix, Obtained::Built, self.linkage) {
            Ok(_) if !files.is_empty() => return Ok(()),
            Ok(_) => "the prefix is empty".to_owned(),
            Err(error) => error
                .to_string()
                .replace(&prefix.display().to_string(), "PREFIX"),
        };
        put_first(&mut files, &|file| file.starts_with("lib"));
        let mut list = files[..files.len().min(MOST_FILES_SHOWN)].join(", ");
        if files.is_empty() {
            list += "nothing";
        } else if files.len() > MOST_FILES_SHOWN {
            list += &format!(", and {} more", files.len() - MOST_FILES_SHOWN);
        }
        let mut message =
            format!("the build ended, but its result is unusable: {problem}\nIt installed: {list}");

        let names = self.installed_libs(prefix);
        let lacks_a_name = self
            .recipe
            .libs
            .iter()
            .any(|lib| !lib.optional && !names.contains(&lib.name));
        if self.linkage == Linkage::Static
            && self
                .probe(prefix, Obtained::Built, Linkage::Dynamic)
                .is_ok()
            && !files.is_empty()
        {
            message.push('\n');
            message += outcome
                .static_advice
                .as_deref()
                .unwrap_or(GENERAL_STATIC_ADVICE);
        } else if lacks_a_name && !names.is_empty() {
            message += &format!("\nIts libraries are what `.libs({names:?})` links.");
        }
        if let Some(refusals) = &outcome.refusals {
            message += &format!("\n{refusals}");
        }
        Err(Error::new(ErrorKind::Build, message))
    }
}

/// The files in `prefix`, apart from the licences that sysforge itself has put there.
fn installed_files(prefix: &Path) -> Result<Vec<String>> {
    let mut files = Vec::new();
    tree::walk(prefix, Scope::All, &mut |_, name, kind| {
        if !matches!(kind, EntryKind::Dir) && !name.starts_with("share/licenses") {
            files.push(paths::text(name));
        }
        Ok(())
    })?;
    Ok(files)
}
