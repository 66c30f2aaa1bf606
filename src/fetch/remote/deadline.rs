//! This module gives up on a remote cache that is silent or slow. A download is only worth the wait
//! while it is quicker than a build.

use crate::fetch::{Failure, FailureKind};
use std::path::Path;
use std::sync::mpsc;
use std::time::{Duration, Instant};

/// The least rate is 50 kB/s: each byte that arrives moves the deadline by this much.
const TIME_PER_BYTE: Duration = Duration::from_micros(20);

/// How long one transfer may take.
pub(super) struct Deadline {
    /// How long a transfer may take, besides the time for its bytes.
    pub(super) timeout: Duration,
    /// The most time that the bytes can add, so that an endless answer ends too.
    pub(super) most_for_bytes: Duration,
}

impl Deadline {
    /// Runs a transfer from or to `file`. The transfer gets a thread of its own, which is left
    /// behind if it takes too long, because nothing can interrupt a read from a dead network mount.
    pub(super) fn run(
        &self,
        file: &Path,
        transfer: Box<dyn FnOnce() -> Result<(), Failure> + Send>,
    ) -> Result<(), Failure> {
        let started = Instant::now();
        let (sender, outcome) = mpsc::channel();
        std::thread::spawn(move || sender.send(transfer()));
        loop {
            if let Ok(result) = outcome.recv_timeout(Duration::from_millis(50)) {
                return result;
            }
            let bytes = file.metadata().map_or(0, |metadata| metadata.len());
            let for_bytes = TIME_PER_BYTE.mul_f64(bytes as f64);
            if started.elapsed() <= self.timeout + for_bytes.min(self.most_for_bytes) {
                continue;
            }
            return Err(if bytes == 0 {
                Failure::silence(self.timeout)
            } else if for_bytes > self.most_for_bytes {
                let reason = "it takes too long; SYSFORGE_TIMEOUT sets the wait";
                Failure::new(FailureKind::Transient, reason)
            } else {
                Failure::new(FailureKind::Transient, "it is slower than 50 kB/s")
            });
        }
    }
}
