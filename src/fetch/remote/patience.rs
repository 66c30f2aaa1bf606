//! How long a remote may keep everyone waiting. It is only worth that while it beats building.
//!
//! All the scripts of one run of Cargo share one allowance for each remote, through the store. Time
//! in which bytes arrive at a useful rate is free, so a large entry is not cut off.

use super::Remote;
use crate::fetch::{Failure, FailureKind, Fetcher};
use crate::host::{cargo, hash, locked};
use crate::store::Store;
use std::path::Path;
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::{Duration, Instant};

const LONGEST_WAIT: Duration = Duration::from_secs(10);

/// What a byte earns, at 50 kB/s.
const MICROSECONDS_PER_BYTE: u64 = 20;

/// What any request may take without being charged, so that a distant server can serve many libraries.
const ROUND_TRIP: Duration = Duration::from_millis(500);

/// How many times `SYSFORGE_TIMEOUT` an archive's bytes can earn. An endless one must end too.
const TIMEOUTS_PER_ARCHIVE: u32 = 20;

type Transfer = Box<dyn FnOnce() -> Result<(), Failure> + Send>;

pub(super) struct Patience {
    wait: Duration,
    /// The most that a transfer can earn by its bytes.
    most_earned: Duration,
    /// Where what is used up is counted. Outside a build script, each transfer has its own allowance.
    account: Option<Account>,
}

struct Account {
    store: Store,
    name: String,
}

impl Patience {
    pub(super) fn for_download(remote: &Remote, fetcher: &Fetcher, is_archive: bool) -> Self {
        let wait = fetcher.limits.silence.min(LONGEST_WAIT);
        let name = format!(
            "wait-{}",
            &hash::of_bytes(format!("{} {}", cargo::run_id(), remote.typed))[..32]
        );
        Self {
            wait,
            most_earned: if is_archive {
                fetcher.limits.silence * TIMEOUTS_PER_ARCHIVE
            } else {
                wait
            },
            account: cargo::is_build_script().then(|| Account {
                store: fetcher.store.clone(),
                name,
            }),
        }
    }

    #[cfg(feature = "internal")]
    pub(super) fn for_upload(fetcher: &Fetcher) -> Self {
        Self {
            wait: fetcher.limits.silence,
            most_earned: Duration::MAX,
            account: None,
        }
    }

    /// Runs a transfer of `file`. It has a thread of its own, as nothing else ends a read from a dead mount.
    pub(super) fn run(&self, file: &Path, transfer: Transfer) -> Result<(), Failure> {
        let used = self
            .account
            .as_ref()
            .map_or(0, |account| account.store.tally(&account.name));
        let left = self.wait.saturating_sub(Duration::from_millis(used));
        if left.is_zero() {
            return Err(Failure::permanent(
                "it has already kept this build waiting, and is not asked again",
            ));
        }
        let (started, outcome, waiter) = (
            Instant::now(),
            Arc::new(Mutex::new(None)),
            thread::current(),
        );
        let shared = Arc::clone(&outcome);
        thread::spawn(move || {
            let result = transfer();
            *locked(&shared) = Some(result);
            waiter.unpark();
        });
        loop {
            thread::park_timeout(Duration::from_millis(50));
            let result = locked(&outcome).take();
            let bytes = file.metadata().map_or(0, |metadata| metadata.len());
            let earned = Duration::from_micros(bytes.saturating_mul(MICROSECONDS_PER_BYTE));
            let overdue = started
                .elapsed()
                .saturating_sub(earned.min(self.most_earned));
            if let Some(result) = result {
                // What has failed in passing would most likely do so again, and as slowly.
                let is_broken = result
                    .as_ref()
                    .is_err_and(|failure| failure.kind == FailureKind::Transient);
                self.charge(if is_broken && overdue > ROUND_TRIP {
                    left
                } else {
                    overdue.saturating_sub(ROUND_TRIP)
                });
                return result;
            }
            if overdue > left {
                self.charge(self.wait);
                return Err(match bytes {
                    0 => Failure::silence(self.wait),
                    _ if earned > self.most_earned => {
                        Failure::permanent("it takes too long; SYSFORGE_TIMEOUT sets the wait")
                    }
                    _ => Failure::permanent("it is slower than 50 kB/s"),
                });
            }
        }
    }

    fn charge(&self, time: Duration) {
        if let Some(account) = self.account.as_ref().filter(|_| !time.is_zero()) {
            account
                .store
                .add_to_tally(&account.name, time.as_millis() as u64);
        }
    }
}
