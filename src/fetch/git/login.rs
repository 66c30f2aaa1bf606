//! This module hands git the user and the password from an HTTP URL. Every user of a machine can
//! read a process's arguments, so git gets them through its environment.

use super::with_config;
use crate::fetch::is_http;
use crate::host::command::Command;
use crate::text::{percent_decode, redact};

/// A credential helper that answers from the environment.
const HELPER: &str = concat!(
    r"!f() { printf 'username=%s\npassword=%s\n' ",
    r#""$SYSFORGE_GIT_USER" "$SYSFORGE_GIT_PASSWORD"; }; f"#
);

pub(super) struct GitLogin {
    /// The URL's scheme, host and port.
    origin: String,
    user: String,
    password: String,
}

impl GitLogin {
    pub(super) fn in_url(url: &str) -> Option<Self> {
        if !is_http(url) {
            return None;
        }
        // The login is exactly what messages leave out of the URL.
        let redacted = redact(url);
        let (scheme, after_login) = redacted.split_once("://")?;
        let (_, after_scheme) = url.split_once("://")?;
        let login = after_scheme.strip_suffix(after_login)?.strip_suffix('@')?;
        // Some hosts take a token in place of the user, and no password.
        let (user, password) = login.split_once(':').unwrap_or((login, ""));
        Some(Self {
            origin: format!("{scheme}://{}", after_login.split('/').next()?),
            user: percent_decode(user),
            password: percent_decode(password),
        })
    }

    pub(super) fn give_to(&self, mut git: Command) -> Command {
        let setting = format!("credential.{}.helper", self.origin);
        // An empty value turns off the user's own helpers. They are needed only if the URL leaves
        // the password to them.
        if !self.password.is_empty() {
            git = with_config(git, &[&format!("{setting}=")]);
        }
        with_config(git, &[&format!("{setting}={HELPER}")])
            .env("SYSFORGE_GIT_USER", &self.user)
            .env("SYSFORGE_GIT_PASSWORD", &self.password)
    }
}
