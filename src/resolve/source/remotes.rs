//! Finding another machine's build in the remote caches. Whatever goes wrong with one of them costs
//! a warning, and the next one is asked.

use super::product::Product;
use super::reuse::{Earlier, Reuse, Suitability, suitability, was_watched};
use crate::error::{Result, bail};
use crate::fetch::Fetcher;
use crate::fetch::remote::{Offer, Remote, RemoteSession};
use crate::host::events::{self, Maker};
use crate::host::{directives, locked};
use crate::key::KeyId;
use crate::reads::BuiltAgainst;
use crate::record::RemoteReport;
use crate::store::entry;
use crate::text::put_first;

/// One round through the remote caches, for one library.
pub(super) struct RemoteSearch<'a> {
    pub(super) product: &'a Product<'a>,
    pub(super) reuse: &'a Reuse,
    pub(super) fetcher: &'a Fetcher,
    pub(super) libraries: &'a BuiltAgainst,
    /// Whether a build is only verified, for the report. Otherwise it is used, and enters the
    /// store.
    pub(super) only_looks: bool,
    pub(super) report: &'a mut RemoteReport,
}

impl RemoteSearch<'_> {
    pub(super) fn run(&mut self) -> Result<Earlier> {
        let mut outcome = Earlier::Missing;
        let Some(key_id) = &self.reuse.key_id else {
            return Ok(outcome);
        };
        for typed in Remote::listed()? {
            match self.ask(&typed, key_id) {
                Ok(Earlier::Missing) => {}
                Ok(Earlier::Undecided) => outcome = Earlier::Undecided,
                Ok(found) => {
                    self.product.store.trim()?;
                    return Ok(found);
                }
                Err(error) => {
                    let label = Remote::label_of(&typed);
                    let failure = format!("the remote cache {label}, which failed: {error}");
                    if !self.report.failures.contains(&failure) {
                        self.tell_user(&failure, true);
                        self.report.failures.push(failure);
                    }
                }
            }
            if self.report.provider.is_some() {
                break;
            }
        }
        Ok(outcome)
    }

    /// Asks the remote cache that the user has written as `typed`.
    fn ask(&mut self, typed: &String, key_id: &KeyId) -> Result<Earlier> {
        let stalled = self.product.call.stalled_remotes;
        if locked(stalled).contains(typed) {
            bail!(
                Fetch,
                "it has already kept this build waiting, and is not asked again"
            );
        }
        let remote = Remote::parse(typed, None)?;
        let session = RemoteSession::new(&remote, self.fetcher)?;
        let outcome = self.search(&remote, &session, key_id);
        if session.has_stalled() {
            locked(stalled).push(typed.clone());
        }
        if session.was_forbidden() && matches!(outcome, Ok(Earlier::Missing | Earlier::Undecided)) {
            let meaning = if remote.needs_pull() {
                "a private bucket is read by `cargo sysforge pull` and `cargo sysforge build`"
            } else {
                "either it has no such build, or it wants other credentials"
            };
            let miss = format!("{}, which answered HTTP 403: {meaning}", remote.label());
            self.add_miss(miss, remote.needs_pull());
        }
        outcome
    }

    fn search(
        &mut self,
        remote: &Remote,
        session: &RemoteSession<'_>,
        key_id: &KeyId,
    ) -> Result<Earlier> {
        let mut read_sets = session.index(key_id)?;
        put_first(&mut read_sets, &was_watched);
        let mut outcome = Earlier::Missing;
        for read in read_sets {
            match suitability(self.product, &read, self.libraries, false)? {
                Suitability::Rejected(rejection) => {
                    // A remote is expected to have other machines' builds, so only a report names
                    // them.
                    if self.only_looks {
                        let miss = format!("a build in {}, as {rejection}", remote.label());
                        self.add_miss(miss, false);
                    }
                    continue;
                }
                Suitability::Undecided if !self.only_looks => {
                    outcome = Earlier::Undecided;
                    continue;
                }
                Suitability::Undecided | Suitability::Suits => {}
            }
            let id = entry::id(key_id, &read);
            match session.offer(&id, self.reuse.public_keys.as_ref())? {
                Offer::Nothing => {}
                Offer::Refused(fault) => {
                    self.add_miss(
                        format!("the build in {}, which {fault}", remote.label()),
                        true,
                    );
                }
                Offer::Archive { .. } if self.only_looks => {
                    self.report.provider = Some(remote.label());
                    return Ok(Earlier::Missing);
                }
                Offer::Archive { file, voucher } => {
                    let entry = session.unpack(&id, &file)?;
                    // The index is not signed, so it may have promised another read set.
                    if entry.read_set()? != read {
                        bail!(Fetch, "it was built from other inputs than the index says");
                    }
                    let installed = self.product.lay_out(&entry, Maker::RemoteCache)?;
                    self.product.store.add_build(&entry, voucher.as_ref());
                    return Ok(Earlier::Found(Box::new(installed)));
                }
            }
        }
        Ok(outcome)
    }

    fn add_miss(&mut self, miss: String, is_warning: bool) {
        if !self.report.misses.contains(&miss) {
            self.tell_user(&miss, is_warning);
            self.report.misses.push(miss);
        }
    }

    fn tell_user(&self, passed_over: &str, is_warning: bool) {
        // In a survey, the command shows the report itself.
        if self.product.call.survey.is_some() {
            return;
        }
        let message = format!(
            "for {}, passing over {passed_over}",
            self.product.recipe.name
        );
        if is_warning {
            directives::warn(message);
        } else {
            events::remark(&message);
        }
    }
}
