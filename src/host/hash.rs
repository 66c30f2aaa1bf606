//! SHA-256.

use crate::error::{At, Result};
use std::io::{self, Read, Write};
use std::path::Path;

/// Build scripts are compiled without optimisation, where ring's assembly takes a third off a warm build
/// (`second-hasher` in the benchmark). It is used where TLS has brought it in anyway.
#[cfg(feature = "download")]
struct Hasher(ring::digest::Context);

#[cfg(feature = "download")]
impl Hasher {
    fn new() -> Self {
        Self(ring::digest::Context::new(&ring::digest::SHA256))
    }

    fn update(&mut self, bytes: &[u8]) {
        self.0.update(bytes);
    }

    fn finish(self) -> String {
        hex(self.0.finish().as_ref())
    }
}

#[cfg(not(feature = "download"))]
struct Hasher(sha2::Sha256);

#[cfg(not(feature = "download"))]
impl Hasher {
    fn new() -> Self {
        Self(sha2::Digest::new())
    }

    fn update(&mut self, bytes: &[u8]) {
        sha2::Digest::update(&mut self.0, bytes);
    }

    fn finish(self) -> String {
        hex(&sha2::Digest::finalize(self.0))
    }
}

fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

pub(crate) fn of_bytes(bytes: impl AsRef<[u8]>) -> String {
    let mut hasher = Hasher::new();
    hasher.update(bytes.as_ref());
    hasher.finish()
}

/// The SHA-256 of a file, in lower-case hex.
pub fn of_file(path: &Path) -> Result<String> {
    copy(&mut super::fs::open(path)?, &mut io::sink()).at("read", path)
}

/// Copies `from` to `to`, and returns the hash of what passed.
pub(crate) fn copy(from: &mut dyn Read, to: &mut dyn Write) -> io::Result<String> {
    let mut hasher = Hasher::new();
    let mut buffer = vec![0; 1 << 16];
    loop {
        match from.read(&mut buffer) {
            Ok(0) => return Ok(hasher.finish()),
            Ok(count) => {
                hasher.update(&buffer[..count]);
                to.write_all(&buffer[..count])?;
            }
            Err(cause) if cause.kind() == io::ErrorKind::Interrupted => {}
            Err(cause) => return Err(cause),
        }
    }
}
