//! Finding another machine's build in the remote caches. Whatever goes wrong with one of them costs
//! a warning, and the next one is asked.

use super::product::Product;
use super::reuse::{Earlier, Reuse, Suitability, suitability, was_watched};
use crate::error::{Error, Result, bail};
use crate::fetch::Fetcher;
use crate::fetch::remote::{IndexWalk, Offer, Remote, RemoteSession, Upload};
use crate::host::events::{self, Maker};
use crate::host::{directives, locked};
use crate::key::KeyId;
use crate::reads::BuiltAgainst;
use crate::record::RemoteReport;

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

/// What is wrong with the uploads that would have suited. It matters only if no other serves.
#[derive(Default)]
struct Faults {
    of_signatures: Vec<&'static str>,
    damage: Option<Error>,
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
        if let Some(refusal) = session.refusal()
            && matches!(outcome, Ok(Earlier::Missing | Earlier::Undecided))
            && self.report.provider.is_none()
        {
            let meaning = if remote.needs_pull() {
                "a private bucket is read by `cargo sysforge pull` and `cargo sysforge build`"
            } else {
                "either it has no such build, or it wants other credentials"
            };
            let miss = format!("{}, which answered {refusal}: {meaning}", remote.label());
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
        let mut outcome = Earlier::Missing;
        let mut unwatched = Vec::new();
        let mut faults = Faults::default();
        let mut walk = IndexWalk::new();
        while let Some(upload) = session.next_upload(key_id, &mut walk) {
            match suitability(self.product, &upload.read_set, self.libraries, false)? {
                // A remote is expected to have other machines' builds, so only a report names them.
                Suitability::Rejected(rejection) if self.only_looks => {
                    let miss = format!("a build in {}, as {rejection}", remote.label());
                    self.add_miss(miss, false);
                }
                Suitability::Rejected(_) => {}
                Suitability::Undecided if !self.only_looks => outcome = Earlier::Undecided,
                // A build that is only taken on trust is the last choice.
                _ if !was_watched(&upload.read_set) => unwatched.push(upload),
                _ => {
                    if let Some(taken) = self.take(remote, session, &upload, &mut faults)? {
                        return Ok(taken);
                    }
                }
            }
        }
        for upload in &unwatched {
            if let Some(taken) = self.take(remote, session, upload, &mut faults)? {
                return Ok(taken);
            }
        }
        for fault in faults.of_signatures {
            let miss = format!("the build in {}, which {fault}", remote.label());
            self.add_miss(miss, true);
        }
        match faults.damage.or(session.index_failure().cloned()) {
            Some(error) => Err(error),
            None => Ok(outcome),
        }
    }

    /// Downloads an upload that suits this machine. The result is `None` if the search has to go on.
    fn take(
        &mut self,
        remote: &Remote,
        session: &RemoteSession<'_>,
        upload: &Upload,
        faults: &mut Faults,
    ) -> Result<Option<Earlier>> {
        match session.offer(upload, self.reuse.public_keys.as_ref())? {
            Offer::Nothing => {}
            Offer::Refused(fault) => faults.of_signatures.push(fault),
            Offer::Archive { .. } if self.only_looks => {
                self.report.provider = Some(remote.label());
                return Ok(Some(Earlier::Missing));
            }
            Offer::Archive { file, voucher } => {
                let laid_out = session.unpack(upload, &file).and_then(|entry| {
                    let installed = self.product.lay_out(&entry, Maker::RemoteCache)?;
                    self.product.store.add_build(&entry, voucher.as_ref());
                    Ok(installed)
                });
                match laid_out {
                    Ok(installed) => return Ok(Some(Earlier::Found(Box::new(installed)))),
                    Err(error) => faults.damage = Some(error),
                }
            }
        }
        Ok(None)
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
