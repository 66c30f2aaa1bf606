//! Another machine's build. Whatever goes wrong with a remote cache costs a warning, and the next one is asked.

use super::lookup::{Lookup, is_better_known};
use super::prepare::SourceBuild;
use crate::error::{Result, bail};
use crate::fetch::remote::{Offer, Remote, Session};
use crate::host::{cargo, journal, locked, progress};
use crate::installed::Obtained;
use crate::reads::{BuiltAgainst, Verdict};
use crate::store::entry;
use crate::text::sort_by;

#[derive(Clone, Copy, PartialEq)]
enum Aim {
    /// The build is laid out, and enters the store.
    Take,
    /// It is only verified, for a report.
    Look,
}

impl SourceBuild<'_> {
    pub(super) fn shared(&self, libraries: &BuiltAgainst) -> Result<Lookup> {
        let lookup = self.ask_remotes(libraries, Aim::Take)?;
        if let Lookup::Found(_) = lookup {
            self.store.trim()?;
        }
        Ok(lookup)
    }

    /// Finds out what a build would take.
    pub(super) fn look_at_remotes(&self, libraries: &BuiltAgainst) -> Result<()> {
        self.ask_remotes(libraries, Aim::Look).map(drop)
    }

    fn ask_remotes(&self, libraries: &BuiltAgainst, aim: Aim) -> Result<Lookup> {
        let mut outcome = Lookup::Missing;
        let Some(key_id) = self.wanted_key() else {
            return Ok(outcome);
        };
        for typed in Remote::listed()? {
            let asked = Remote::parse(&typed, None)
                .and_then(|remote| self.ask(&remote, key_id, libraries, aim));
            let lookup = asked.unwrap_or_else(|error| {
                let failure = format!(
                    "the remote cache {}, which failed: {error}",
                    Remote::label_of(&typed)
                );
                self.report(&mut locked(&self.remotes).failures, failure, true);
                Lookup::Missing
            });
            outcome = outcome.or_else(|| Ok(lookup))?;
            if matches!(outcome, Lookup::Found(_)) || locked(&self.remotes).provider.is_some() {
                break;
            }
        }
        Ok(outcome)
    }

    fn ask(
        &self,
        remote: &Remote,
        key_id: &str,
        libraries: &BuiltAgainst,
        aim: Aim,
    ) -> Result<Lookup> {
        let session = Session::new(remote, &self.fetcher)?;
        let mut index = session.index(key_id)?;
        sort_by(&mut index, &is_better_known);
        let mut outcome = Lookup::Missing;
        for read in index {
            let id = entry::id(key_id, &read);
            match self.verdict(&id, &read, libraries, false)? {
                Verdict::Differs(reason) => {
                    // A remote is expected to have other machines' builds, so only a report names them.
                    if aim == Aim::Look {
                        let miss = format!("a build in {}, as {reason}", remote.label());
                        self.report(&mut locked(&self.remotes).misses, miss, false);
                    }
                    continue;
                }
                Verdict::Undecided if aim == Aim::Take => {
                    outcome = Lookup::Undecided;
                    continue;
                }
                Verdict::Undecided | Verdict::Matches => {}
            }
            match session.offer(&id, self.keys.as_ref())? {
                Offer::Nothing => {}
                Offer::Refused(fault) => {
                    let miss = format!("the build in {}, which {fault}", remote.label());
                    self.report(&mut locked(&self.remotes).misses, miss, true);
                }
                Offer::Archive { .. } if aim == Aim::Look => {
                    locked(&self.remotes).provider = Some(remote.label());
                    return Ok(Lookup::Missing);
                }
                Offer::Archive { file, signer } => {
                    let dir = session.unpack(&file)?;
                    // The index is not signed.
                    if entry::read_set(&dir)? != read {
                        bail!(Fetch, "it was built from other inputs than the index says");
                    }
                    let installed = self.lay_out(&dir, &id, Obtained::RemoteCache)?;
                    self.store.add_build(&id, &dir, signer.as_deref());
                    return Ok(Lookup::Found(Box::new(installed)));
                }
            }
        }
        if session.was_forbidden() {
            let needs_pull = remote.needs_pull();
            let meaning = if needs_pull {
                "a private bucket is read by `cargo sysforge pull` and `cargo sysforge build`"
            } else {
                "either it has no such build, or it wants other credentials"
            };
            let miss = format!("{}, which answered HTTP 403: {meaning}", remote.label());
            self.report(&mut locked(&self.remotes).misses, miss, needs_pull);
        }
        Ok(outcome)
    }

    /// Adds `text` to one of the report's lists, and tells the user of a build once.
    fn report(&self, list: &mut Vec<String>, text: String, is_warning: bool) {
        if list.contains(&text) {
            return;
        }
        // The command shows the report itself.
        if progress::record_dir().is_none() {
            let message = format!("for {}, passing over {text}", self.recipe.name);
            if is_warning {
                cargo::warn(message)
            } else {
                journal::add_remark(&message)
            }
        }
        list.push(text);
    }
}
