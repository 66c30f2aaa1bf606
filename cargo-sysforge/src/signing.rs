//! This module reads minisign's secret keys, and signs archives with them.

use anyhow::{Context, Result, anyhow, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use minisign::{PublicKey, SecretKey};
use std::fs::{self, File};
use std::io::{self, IsTerminal};
use std::path::Path;
use sysforge::internal::{Signer, setting};

pub const KEY_VARIABLE: &str = "SYSFORGE_SIGNING_KEY";
pub const PASSWORD_VARIABLE: &str = "SYSFORGE_SIGNING_PASSWORD";

/// A secret key that has been decrypted, and shown to work.
pub struct SigningKey {
    secret: SecretKey,
    public: PublicKey,
}

impl SigningKey {
    /// The key in `file`, or else the one in the variable, if there is one.
    pub fn chosen(file: Option<&Path>) -> Result<Option<Self>> {
        let key = match (file, setting(KEY_VARIABLE)?) {
            (Some(file), _) => Self::in_file(file),
            // GitLab's variables of the type "file" hold a path.
            (None, Some(path)) if Path::new(&path).is_file() => Self::in_file(Path::new(&path)),
            (None, Some(text)) => Self::parse(&text).context(KEY_VARIABLE),
            (None, None) => return Ok(None),
        };
        key.map(Some)
    }

    fn in_file(file: &Path) -> Result<Self> {
        let name = file.to_string_lossy();
        // This comes first because the next error would print the key.
        ensure!(
            encoded_key(&name).is_none(),
            "`--sign` takes a file; the key itself goes in {KEY_VARIABLE}"
        );
        let bytes = fs::read(file).with_context(|| format!("cannot read {name}"))?;
        // PowerShell writes UTF-16, in which ASCII text has a zero byte beside each character.
        Self::parse(&String::from_utf8_lossy(&bytes).replace('\0', "")).context(name.into_owned())
    }

    fn parse(text: &str) -> Result<Self> {
        const ADVICE: &str = "that is not a secret key of minisign's; `minisign -G` makes one, \
                              beside its public key";
        let encoded = encoded_key(text).context(ADVICE)?;
        // The crate's reader of whole files wants a checksum, which minisign leaves out where
        // there is no password.
        let mut secret = SecretKey::from_bytes(&BASE64_STANDARD.decode(encoded).context(ADVICE)?)
            .context(ADVICE)?;
        if secret.is_encrypted() {
            secret = SecretKey::from_box(format!("\n{encoded}").into(), Some(password()?))
                .map_err(|cause| {
                    anyhow!("{cause}; it is typed in, or comes from {PASSWORD_VARIABLE}")
                })?;
        }
        let key = Self {
            public: PublicKey::from_secret_key(&secret)?,
            secret,
        };
        minisign::sign(Some(&key.public), &key.secret, io::empty(), None, None)
            .context("the key is damaged")?;
        Ok(key)
    }
}

/// Finds the base64 of a secret key in `text`. It does not go by lines, because the settings pages
/// of CI services join those, or write `\n` for their ends.
fn encoded_key(text: &str) -> Option<&str> {
    crate::author::pattern!(r"RW[A-Za-z0-9+/]{209}=")
        .find(text)
        .map(|found| found.as_str())
}

/// The key's password, from its variable, a prompt or standard input.
fn password() -> Result<String> {
    if let Ok(password) = std::env::var(PASSWORD_VARIABLE) {
        return Ok(password.trim_end_matches(['\r', '\n']).to_owned());
    }
    if io::stdin().is_terminal() {
        return Ok(rpassword::prompt_password("The signing key's password: ")?);
    }
    io::stdin()
        .lines()
        .next()
        .transpose()?
        .with_context(|| format!("the key has a password; set {PASSWORD_VARIABLE}"))
}

impl Signer for SigningKey {
    fn public_key(&self) -> String {
        self.public.to_base64()
    }

    fn sign(&self, archive: File, trusted_comment: &str) -> Result<String, String> {
        let signed = minisign::sign(
            Some(&self.public),
            &self.secret,
            archive,
            Some(trusted_comment),
            Some("signature from cargo sysforge"),
        );
        signed
            .map(|signature| signature.into_string())
            .map_err(|cause| cause.to_string())
    }
}
