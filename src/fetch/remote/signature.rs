//! Checking an entry's signature, which is in minisign's format.

use crate::store::trust::PublicKeys;
use minisign_verify::{PublicKey, Signature};
use std::fs::File;
use std::io::Read;
use std::path::Path;

/// The field of the trusted comment that ties a signature to its entry. minisign writes it by itself.
pub(super) fn name_field(id: &str) -> String {
    format!("file:{id}.tar.gz")
}

/// The one of `keys` that has signed `archive` as the entry `id`, or else what is wrong with the entry.
pub(super) fn signer<'a>(
    archive: &Path,
    text: &str,
    id: &str,
    keys: &'a PublicKeys,
) -> Result<&'a str, &'static str> {
    let signature = Signature::decode(text).map_err(|_| "has a damaged signature")?;
    for typed in keys.iter() {
        let Ok(key) = PublicKey::from_base64(typed) else {
            continue;
        };
        let mut verifier = match key.verify_stream(&signature) {
            Ok(verifier) => verifier,
            Err(minisign_verify::Error::UnexpectedKeyId) => continue,
            Err(_) => return Err("is signed in minisign's legacy format"),
        };
        let (mut file, mut buffer) = (
            File::open(archive).map_err(|_| "cannot be read")?,
            vec![0; 1 << 16],
        );
        while let count @ 1.. = file.read(&mut buffer).map_err(|_| "cannot be read")? {
            verifier.update(&buffer[..count]);
        }
        verifier
            .finalize()
            .map_err(|_| "does not match its signature")?;
        if !signature
            .trusted_comment()
            .split('\t')
            .any(|field| field == name_field(id))
        {
            return Err("was signed as another entry");
        }
        return Ok(typed);
    }
    Err("is signed by a key that is not in SYSFORGE_REMOTE_CACHE_KEYS")
}
