//! Step 3: an earlier build, from the store or a remote cache.

use super::prepare::SourceBuild;
use super::{dependency, sharing};
use crate::error::{ErrorKind, Result};
use crate::fields::Fields;
use crate::host::{cargo, fs, journal, locked, progress};
use crate::installed::{Installed, Obtained, StoredEntry};
use crate::reads::{BuiltAgainst, Reach, Verdict};
use crate::record::{Miss, Unshared};
use crate::store;
use crate::store::entry::{self, Format};
use crate::text::sort_by;
use std::path::Path;

pub(in crate::resolve) enum Lookup {
    Found(Box<Installed>),
    /// A build may fit, which shows once the dependencies have been built.
    Undecided,
    Missing,
}

impl Lookup {
    pub(super) fn or_else(self, next: impl FnOnce() -> Result<Self>) -> Result<Self> {
        if let Self::Found(_) = self {
            return Ok(self);
        }
        Ok(match next()? {
            Self::Missing => self,
            other => other,
        })
    }
}

/// Where several builds match, one that was watched is known to be right.
pub(super) fn is_better_known(read: &Fields, other: &Fields) -> bool {
    Reach::of(read) == Reach::Everyone && Reach::of(other) != Reach::Everyone
}

impl SourceBuild<'_> {
    /// The key to look for, unless a fresh build is wanted.
    pub(super) fn wanted_key(&self) -> Option<&str> {
        self.key
            .as_ref()
            .filter(|_| !self.rebuild)
            .map(|key| key.id.as_str())
    }

    /// Copies an entry under `OUT_DIR`, which is all that Cargo is told about.
    pub(super) fn lay_out(&self, dir: &Path, id: &str, obtained: Obtained) -> Result<Installed> {
        let (prefix, manifest) = (dependency::home(&self.recipe.name)?, entry::manifest(dir)?);
        let read = entry::read_set(dir)?;
        let content = entry::lay_out(dir, id, &prefix)?;
        let mut installed = self.check(&prefix, obtained)?;
        let unshared = sharing::objection_to(Reach::of(&read))?;
        if let Some(Unshared { reason, .. }) = unshared
            .as_ref()
            .filter(|_| progress::record_dir().is_none())
        {
            journal::add_remark(&format!(
                "the build of {} serves only this target directory: {reason}",
                self.recipe.name
            ));
        }
        let private_dir = self.store.is_private(dir).then(|| dir.to_owned());
        installed.entry = Some(StoredEntry {
            id: id.to_owned(),
            content,
            private_dir,
            unshared,
        });
        self.prove_link(&mut installed)?;
        self.warn_author(&installed, &prefix, dir);
        self.surroundings.watch(&read);
        let seconds = manifest.get("seconds").unwrap_or("0");
        progress::report(
            &self.recipe.name,
            &obtained.to_string(),
            format!("{seconds}\t{id}"),
        );
        Ok(installed)
    }

    /// An earlier build: this machine's, or else another's.
    pub(super) fn reused(&self, libraries: &BuiltAgainst) -> Result<Lookup> {
        self.stored(libraries)?.or_else(|| self.shared(libraries))
    }

    /// A stored build that is whole, and has read nothing that is different now.
    pub(super) fn stored(&self, libraries: &BuiltAgainst) -> Result<Lookup> {
        let Some(key_id) = self.wanted_key() else {
            return Ok(Lookup::Missing);
        };
        self.surroundings.refresh();
        let mut variants = Vec::new();
        for dir in self.store.variants(key_id) {
            // One that cannot be read matches here, and is found to be damaged when it is checked.
            variants.push((entry::read_set(&dir).unwrap_or_default(), dir));
        }
        sort_by(&mut variants, &|(a, _), (b, _)| is_better_known(a, b));
        let mut outcome = Lookup::Missing;
        for (read, dir) in variants {
            let id = fs::file_name(&dir);
            let manifest = entry::manifest(&dir).unwrap_or_default();
            match self.verdict(&id, &read, libraries, self.store.is_private(&dir))? {
                Verdict::Differs(reason) => drop(self.add_miss(&id, reason)),
                _ if !self.trusts(&id, manifest.get("files").unwrap_or("")) => {}
                Verdict::Undecided => outcome = Lookup::Undecided,
                Verdict::Matches => {
                    // Another process may have replaced the entry since.
                    if let Some(installed) = self.take_stored(&dir, &id)?
                        && installed
                            .entry
                            .as_ref()
                            .is_some_and(|entry| self.trusts(&id, &entry.content))
                    {
                        return Ok(Lookup::Found(Box::new(installed)));
                    }
                }
            }
        }
        Ok(outcome)
    }

    /// Whether the entry `id` serves here. `is_own` says that this target directory has made it.
    pub(super) fn verdict(
        &self,
        id: &str,
        read: &Fields,
        libraries: &BuiltAgainst,
        is_own: bool,
    ) -> Result<Verdict> {
        if Format::of(id) != Format::Current {
            return Ok(Verdict::Differs(
                "an earlier release made it, and did not record all that it read".to_owned(),
            ));
        }
        Ok(match sharing::objection_to(Reach::of(read))? {
            Some(Unshared { reason, .. }) if !is_own => Verdict::Differs(reason),
            _ => self.surroundings.compare(read, libraries),
        })
    }

    /// Whether the user's keys allow the stored entry whose files have the hash `content`.
    fn trusts(&self, id: &str, content: &str) -> bool {
        let Some(keys) = &self.keys else { return true };
        let Some(objection) = keys.objection_to(self.store.voucher(id, content).as_deref()) else {
            return true;
        };
        self.add_miss(id, objection.to_owned());
        false
    }

    fn take_stored(&self, dir: &Path, id: &str) -> Result<Option<Installed>> {
        store::touch(dir);
        let error = match self.lay_out(dir, id, Obtained::Store) {
            Ok(installed) => return Ok(Some(installed)),
            Err(error) => error,
        };
        let problem = match entry::check(dir, id, &dir.join("prefix")) {
            // It was evicted or replaced meanwhile.
            Err(_) if !dir.exists() => return Ok(None),
            Err(damage) => format!("is damaged, as {damage}"),
            // The recipe may want a part that was optional, and that a new build finds.
            Ok(_) if error.kind() == ErrorKind::NotFound => format!("will not do: {error}"),
            Ok(_) => return self.lay_out(dir, id, Obtained::Store).map(Some),
        };
        if self.add_miss(id, format!("it {problem}")) {
            cargo::warn(format!(
                "not using the stored build of {}, which {problem}",
                self.recipe.name
            ));
        }
        Ok(None)
    }

    /// Notes why an entry does not serve, and returns whether that is news.
    fn add_miss(&self, id: &str, reason: String) -> bool {
        let (miss, mut misses) = (
            Miss {
                id: id.to_owned(),
                reason,
            },
            locked(&self.misses),
        );
        let is_new = !misses.contains(&miss);
        if is_new {
            progress::report(
                &self.recipe.name,
                "step",
                format!("passing over a stored build: {}", miss.reason),
            );
            misses.push(miss);
        }
        is_new
    }
}
