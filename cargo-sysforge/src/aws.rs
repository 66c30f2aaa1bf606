//! This module finds the user's AWS credentials, in the variables or else in a profile in `~/.aws`.
//!
//! No service is asked for any, so a profile with single sign-on or a role has to be exported first.

use anyhow::{Context, Result, bail, ensure};
use ini::{Ini, ParseOption};
use rusty_s3::Credentials;
use std::collections::BTreeMap;
use std::{fs, io};
use sysforge::internal::{AwsFile, setting};

/// The settings of the profile that `AWS_PROFILE` names, or of the default one.
pub struct Profile {
    /// It is `None` unless the user has named the profile.
    name: Option<String>,
    settings: BTreeMap<String, String>,
}

impl Profile {
    pub fn read() -> Result<Self> {
        let mut profile = Self {
            name: setting("AWS_PROFILE")?.or(setting("AWS_DEFAULT_PROFILE")?),
            settings: BTreeMap::new(),
        };
        let name = profile.name.clone().unwrap_or("default".to_owned());
        let mut is_known = false;
        // What the second file says counts for more.
        for file in [
            read_file(AwsFile::Config)?,
            read_file(AwsFile::Credentials)?,
        ] {
            for (heading, section) in &file {
                let words = Vec::from_iter(heading.unwrap_or_default().split_whitespace());
                if words.strip_prefix(&["profile"]).unwrap_or(&words).join(" ") != name {
                    continue;
                }
                is_known = true;
                for (key, value) in section {
                    profile
                        .settings
                        .insert(key.to_lowercase(), value.to_owned());
                }
            }
        }
        ensure!(
            is_known || profile.name.is_none() || setting("AWS_ACCESS_KEY_ID")?.is_some(),
            "AWS_PROFILE names `{name}`, which is in neither ~/.aws/config nor ~/.aws/credentials"
        );
        Ok(profile)
    }

    pub fn get(&self, key: &str) -> Option<String> {
        // None of the values that are read here has a space, but a comment may follow one.
        let value = self.settings.get(key)?.split_whitespace().next()?;
        Some(value.to_owned())
    }

    /// The result is `None` if the user has none.
    pub fn credentials(&self) -> Result<Option<Credentials>> {
        let mut id = setting("AWS_ACCESS_KEY_ID")?;
        let mut secret = setting("AWS_SECRET_ACCESS_KEY")?;
        let mut token = setting("AWS_SESSION_TOKEN")?;
        if id.is_none() && secret.is_none() {
            id = self.get("aws_access_key_id");
            secret = self.get("aws_secret_access_key");
            token = self.get("aws_session_token");
        }
        match (id, secret, token) {
            (Some(id), Some(secret), None) => Ok(Some(Credentials::new(id, secret))),
            (Some(id), Some(secret), Some(token)) => {
                Ok(Some(Credentials::new_with_token(id, secret, token)))
            }
            (None, None, _) => self.check_needs_no_service().map(|()| None),
            _ => bail!(
                "set both AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or neither, and likewise in a profile"
            ),
        }
    }

    /// A default profile that needs a service is passed over, as the bucket may well be public.
    fn check_needs_no_service(&self) -> Result<()> {
        let signs = [
            "sso_session",
            "sso_start_url",
            "role_arn",
            "credential_process",
            "login_session",
        ];
        if let Some(name) = &self.name
            && let Some(key) = signs.iter().find(|key| self.settings.contains_key(**key))
        {
            bail!(
                "the AWS profile `{name}` has `{key}` and no keys; put those in variables with \
                 `eval \"$(aws configure export-credentials --format env)\"`"
            );
        }
        Ok(())
    }
}

/// A missing file is empty.
fn read_file(file: AwsFile) -> Result<Ini> {
    let path = file.path()?;
    let context = || format!("cannot read {}", path.display());
    let text = match fs::read_to_string(&path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => String::new(),
        outcome => outcome.with_context(context)?,
    };
    let options = ParseOption {
        enabled_escape: false,
        ..ParseOption::default()
    };
    Ini::load_from_str_opt(text.trim_start_matches('\u{feff}'), options).with_context(context)
}
