//! This module writes an incoming file to disk, within the size limit, and reports the progress.

use crate::error::At;
use crate::fetch::{Failure, FailureKind, Fetcher};
use crate::host::events::{self, Event};
use crate::host::hash;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

const MIB: u64 = 1 << 20;

impl Fetcher {
    /// Streams `body` into `file`, and returns its SHA-256. `length` is what the sender announced.
    pub(in crate::fetch) fn receive(
        &self,
        body: &mut dyn Read,
        length: Option<u64>,
        file: &Path,
    ) -> Result<String, Failure> {
        let limit = self.limits.download;
        if length.unwrap_or(0) > limit {
            return Err(too_large(limit));
        }
        let mut output = File::create(file).at("create", file)?;
        let mut input = CountingReader {
            body: &mut body.take(limit.saturating_add(1)),
            library: &self.library,
            length,
            bytes: 0,
            has_failed: false,
        };
        let hash = hash::copy(&mut input, &mut output);
        let bytes = input.bytes;
        if bytes > limit {
            return Err(too_large(limit));
        }
        if input.has_failed
            && let Err(cause) = &hash
        {
            let reason = format!("the transfer stopped after {bytes} bytes: {cause}");
            return Err(Failure::new(FailureKind::Transient, reason));
        }
        Ok(hash.at("write", file)?)
    }
}

fn too_large(limit: u64) -> Failure {
    Failure::permanent(format!(
        "it is larger than {limit} bytes; SYSFORGE_MAX_DOWNLOAD raises the limit"
    ))
}

/// Counts the bytes that are read, and reports each whole MiB.
struct CountingReader<'a> {
    body: &'a mut dyn Read,
    library: &'a str,
    length: Option<u64>,
    bytes: u64,
    /// Whether reading has failed. That is worth a retry, which a failure to write is not.
    has_failed: bool,
}

impl CountingReader<'_> {
    fn report(&self) {
        let done = self.bytes / MIB;
        let text = match self.length {
            Some(length) => format!("downloading: {done} of {} MiB", length.div_ceil(MIB)),
            None => format!("downloading: {done} MiB"),
        };
        let library = self.library.to_owned();
        events::emit(&Event::Downloading { library, text });
    }
}

impl Read for CountingReader<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let outcome = self.body.read(buffer);
        self.has_failed |= outcome.is_err();
        let count = outcome?;
        let before = self.bytes;
        self.bytes += count as u64;
        if self.bytes / MIB != before / MIB {
            self.report();
        }
        Ok(count)
    }
}
