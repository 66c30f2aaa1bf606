//! Running git, apt and curl.

use super::Command;
use crate::error::{ErrorKind, Result};
use crate::host::{inherit, locked};
use std::fs::File;
use std::io::{BufRead, BufReader};
use std::process::Stdio;
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::{Duration, Instant};

/// What a running command has last written to standard error, and when.
struct LastReport {
    text: Vec<u8>,
    time: Instant,
}

impl Command {
    /// git, apt or curl. These keep the user's environment, as their results are verified by hash.
    pub(crate) fn fetcher(program: &str) -> Self {
        Self::new(program.as_ref(), inherit::for_fetchers(), ErrorKind::Fetch)
    }

    pub(crate) fn stdin(mut self, file: File) -> Self {
        self.inner.stdin(file);
        self
    }

    /// Starts the command with a pipe for each of its streams.
    #[cfg(all(feature = "curl", not(feature = "download")))]
    pub(crate) fn converse(mut self) -> Result<std::process::Child> {
        self.inner
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        self.spawn()
    }

    /// Runs a command that reports its progress on standard error. If it reports nothing for as
    /// long as `patience`, it is killed, and the result is `None`.
    pub(crate) fn run_unless_silent(mut self, patience: Duration) -> Option<Result<()>> {
        self.inner.stdout(Stdio::null()).stderr(Stdio::piped());
        let mut child = match self.spawn() {
            Ok(child) => child,
            Err(error) => return Some(Err(error)),
        };
        let last = Arc::new(Mutex::new(LastReport {
            text: Vec::new(),
            time: Instant::now(),
        }));
        let reports = BufReader::new(child.stderr.take()?);
        let shared = Arc::clone(&last);
        let reader = thread::spawn(move || {
            // A progress meter ends each line with a carriage return.
            for text in reports.split(b'\r') {
                let Ok(text) = text else { break };
                let time = Instant::now();
                *locked(&shared) = LastReport { text, time };
            }
        });

        const TICK: Duration = Duration::from_millis(5);
        let status = loop {
            if let Some(status) = child.try_wait().ok()? {
                break status;
            }
            if locked(&last).time.elapsed() > patience {
                let _ = child.kill();
                let _ = child.wait();
                return None;
            }
            thread::sleep(TICK);
        };
        if status.success() {
            return Some(Ok(()));
        }
        // The last report says why it has failed, and is complete when the pipe closes. That wait
        // has a limit, because a helper such as ssh's master process may keep the pipe open.
        let ended = Instant::now();
        while !reader.is_finished() && ended.elapsed() < Duration::from_secs(1) {
            thread::sleep(TICK);
        }
        let report = std::mem::take(&mut locked(&last).text);
        Some(Err(self.failed(status, &mut report.as_slice())))
    }
}
