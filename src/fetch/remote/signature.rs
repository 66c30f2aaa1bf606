//! This module checks the signature of an entry's archive, which is in minisign's format.

use crate::store::trust::PublicKeys;
use minisign_verify::{PublicKey, Signature, StreamVerifier};
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

/// The field of the trusted comment that ties a signature to its entry. The minisign program writes
/// the same field, so users can sign archives with that too.
pub(super) fn name_field(archive_name: &str) -> String {
    format!("file:{archive_name}")
}

/// Finds which of `keys` has signed `archive` under this `name`. `text` is the signature's file.
/// An error says what is wrong with the entry, as the rest of a sentence about it.
pub(super) fn signer<'a>(
    archive: &Path,
    text: &str,
    name: &str,
    keys: &'a PublicKeys,
) -> Result<&'a str, &'static str> {
    let Ok(signature) = Signature::decode(text) else {
        return Err("has a damaged signature");
    };
    for encoded in &keys.0 {
        let Ok(key) = PublicKey::from_base64(encoded) else {
            continue;
        };
        let mut verifier = match key.verify_stream(&signature) {
            Ok(verifier) => verifier,
            Err(minisign_verify::Error::UnexpectedKeyId) => continue,
            Err(_) => return Err("is signed in minisign's legacy format"),
        };
        if feed(archive, &mut verifier).is_err() {
            return Err("cannot be read");
        }
        if verifier.finalize().is_err() {
            return Err("does not match its signature");
        }
        let mut fields = signature.trusted_comment().split('\t');
        if !fields.any(|field| field == name_field(name)) {
            return Err("was signed as another entry");
        }
        return Ok(encoded);
    }
    Err("is signed by a key that is not in SYSFORGE_REMOTE_CACHE_KEYS")
}

fn feed(archive: &Path, verifier: &mut StreamVerifier<'_>) -> io::Result<()> {
    let mut file = File::open(archive)?;
    let mut buffer = vec![0; 1 << 16];
    loop {
        match file.read(&mut buffer)? {
            0 => return Ok(()),
            count => verifier.update(&buffer[..count]),
        }
    }
}
