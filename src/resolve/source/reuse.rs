//! Finding an earlier build in the store.
//!
//! A key names a few entries, which differ in what their builds have read outside the workspace. An
//! entry is used only if all of that is the same here.

use super::product::Product;
use super::sharing;
use crate::error::{Error, ErrorKind, Result};
use crate::fields::Fields;
use crate::host::events::{self, Maker};
use crate::host::{directives, locked};
use crate::installed::Installed;
use crate::key::{EntryId, KeyId};
use crate::reads::{BuiltAgainst, Difference, Reach, Verdict};
use crate::record::{Miss, Unshared};
use crate::store::trust::PublicKeys;
use crate::store::{self, entry::EntryDir};
use crate::text::put_first;
use std::fmt;
use std::sync::Mutex;

/// The result of looking for an earlier build.
pub(super) enum Earlier {
    Found(Box<Installed>),
    /// One may fit, but that shows only once the library's dependencies have been built.
    Undecided,
    Missing,
}

/// Whether an entry can be used on this machine.
pub(super) enum Suitability {
    Suits,
    /// It suits, unless a dependency that has yet to be built comes out differently.
    Undecided,
    Rejected(Rejection),
}

/// Why an entry that has the right key is not used.
pub(super) enum Rejection {
    /// Something that its build has read is different here.
    Differs(Difference),
    /// It may serve only the target directory that has made it.
    Unshared(Unshared),
    /// None of the user's public keys answers for it.
    Untrusted(&'static str),
    Damaged(Error),
    /// It fails the recipe's checks.
    Unusable(Error),
}

impl fmt::Display for Rejection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Differs(difference) => difference.fmt(f),
            Self::Unshared(unshared) => f.write_str(&unshared.reason),
            Self::Untrusted(objection) => f.write_str(objection),
            Self::Damaged(damage) => write!(f, "it is damaged, as {damage}"),
            Self::Unusable(error) => write!(f, "it will not do: {error}"),
        }
    }
}

/// The search for earlier builds of one key.
pub(super) struct Reuse {
    /// `None` if no earlier build is wanted, or there is no key.
    pub(super) key_id: Option<KeyId>,
    /// Set if the user accepts only signed builds from elsewhere.
    pub(super) public_keys: Option<PublicKeys>,
    /// Why each stored build of the key was not used.
    pub(super) misses: Mutex<Vec<Miss>>,
}

impl Reuse {
    /// A stored build that is whole, and that has read nothing which is different now.
    pub(super) fn stored(
        &self,
        product: &Product<'_>,
        libraries: &BuiltAgainst,
    ) -> Result<Earlier> {
        let Some(key_id) = &self.key_id else {
            return Ok(Earlier::Missing);
        };
        product.surroundings.refresh();
        let mut entries = Vec::new();
        for entry in product.store.variants(key_id) {
            // An unreadable read set matches everything. The damage shows when the entry is
            // checked.
            entries.push((entry.read_set().unwrap_or_default(), entry));
        }
        put_first(&mut entries, &|(read, _)| was_watched(read));
        let mut outcome = Earlier::Missing;
        for (read, entry) in entries {
            let id = &entry.id;
            let manifest = entry.manifest().unwrap_or_default();
            match suitability(product, &read, libraries, product.store.is_private(&entry))? {
                Suitability::Rejected(rejection) => self.reject(product, id, &rejection),
                _ if !self.trusts(product, id, manifest.content().unwrap_or("")) => {}
                Suitability::Undecided => outcome = Earlier::Undecided,
                Suitability::Suits => {
                    // Trust is checked again, since another process may have replaced the entry.
                    if let Some(installed) = self.take(product, &entry)?
                        && let Some(copied) = &installed.entry
                        && self.trusts(product, id, &copied.content)
                    {
                        return Ok(Earlier::Found(Box::new(installed)));
                    }
                }
            }
        }
        Ok(outcome)
    }

    /// Whether the user's public keys allow the stored entry whose files have the hash `content`.
    fn trusts(&self, product: &Product<'_>, id: &EntryId, content: &str) -> bool {
        if let Some(keys) = &self.public_keys
            && let Some(objection) = keys.objection_to(product.store.voucher(id, content))
        {
            self.reject(product, id, &Rejection::Untrusted(objection));
            return false;
        }
        true
    }

    /// Lays out a stored entry. The result is `None` if a new build would do better.
    fn take(&self, product: &Product<'_>, entry: &EntryDir) -> Result<Option<Installed>> {
        store::touch(&entry.path);
        let error = match product.lay_out(entry, Maker::Store) {
            Ok(installed) => return Ok(Some(installed)),
            Err(error) => error,
        };
        let rejection = match entry.verify() {
            // It was evicted while it was being copied.
            Err(_) if !entry.path.exists() => return Ok(None),
            Err(damage) => Rejection::Damaged(damage),
            // The recipe may want a part that was optional, and that a new build finds.
            Ok(_) if error.kind() == ErrorKind::NotFound => Rejection::Unusable(error),
            // The entry is whole, so it was replaced while it was being copied, or the fault lies
            // elsewhere, as with a full disk. A second try tells which.
            Ok(_) => return product.lay_out(entry, Maker::Store).map(Some),
        };
        self.reject(product, &entry.id, &rejection);
        Ok(None)
    }

    /// Notes why an entry is not used. The store is searched more than once, and the user is told
    /// once.
    fn reject(&self, product: &Product<'_>, id: &EntryId, rejection: &Rejection) {
        let miss = Miss {
            id: id.clone(),
            reason: rejection.to_string(),
        };
        let mut misses = locked(&self.misses);
        if misses.contains(&miss) {
            return;
        }
        misses.push(miss);
        let name = &product.recipe.name;
        events::step(name, &format!("passing over a stored build: {rejection}"));
        let problem = match rejection {
            Rejection::Damaged(damage) => format!("is damaged, as {damage}"),
            Rejection::Unusable(error) => format!("will not do: {error}"),
            _ => return,
        };
        directives::warn(format!(
            "not using the stored build of {name}, which {problem}"
        ));
    }
}

/// Where several builds suit, one that was watched comes first, since it is known to be right.
pub(super) fn was_watched(read: &Fields) -> bool {
    Reach::of(read) == Reach::Everyone
}

/// Judges an entry by its read set. `is_own` says that this target directory has made it.
pub(super) fn suitability(
    product: &Product<'_>,
    read: &Fields,
    libraries: &BuiltAgainst,
    is_own: bool,
) -> Result<Suitability> {
    if let Some(unshared) = sharing::objection_to(Reach::of(read))?
        && !is_own
    {
        return Ok(Suitability::Rejected(Rejection::Unshared(unshared)));
    }
    Ok(match product.surroundings.compare(read, libraries) {
        Verdict::Matches => Suitability::Suits,
        Verdict::Undecided => Suitability::Undecided,
        Verdict::Differs(difference) => Suitability::Rejected(Rejection::Differs(difference)),
    })
}
