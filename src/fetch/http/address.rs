//! A URL, taken apart.

use crate::fetch::{Failure, is_http};
use crate::text::percent_decode;
use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};

/// What people leave in a path, and a request cannot carry.
const ESCAPED: &AsciiSet = &CONTROLS.add(b' ').add(b'<').add(b'>').add(b'`').add(b'"');

#[derive(Clone)]
pub(super) struct Address {
    pub(super) scheme: String,
    /// The host, with any port.
    pub(super) authority: String,
    /// With any query.
    pub(super) path: String,
    /// `user:password`
    pub(super) login: Option<String>,
}

impl Address {
    pub(super) fn parse(url: &str) -> Result<Self, Failure> {
        let invalid = || {
            Failure::permanent(
                "that is not an http or https URL; a `/` or `#` in a password must be %-encoded",
            )
        };
        let (scheme, rest) = url
            .split_once("://")
            .filter(|_| is_http(url))
            .ok_or_else(invalid)?;
        let (authority, path) = rest.split_at(rest.find(['/', '?']).unwrap_or(rest.len()));
        let (user, host) = authority
            .rsplit_once('@')
            .map_or((None, authority), |(user, host)| (Some(user), host));
        let path = utf8_percent_encode(path.split('#').next().unwrap_or(""), ESCAPED).to_string();
        let address = Self {
            scheme: scheme.to_ascii_lowercase(),
            authority: host.to_owned(),
            path: if path.starts_with('/') {
                path
            } else {
                format!("/{path}")
            },
            login: user
                .map(|user| percent_decode(user) + if user.contains(':') { "" } else { ":" }),
        };
        let (name, port) = host.split_at(address.host().len());
        let is_name = !name.is_empty()
            && name
                .bytes()
                .all(|b| b.is_ascii_alphanumeric() || b"-._~%[:]".contains(&b));
        let is_port = port.is_empty()
            || port
                .strip_prefix(':')
                .is_some_and(|number| number.parse::<u16>().is_ok());
        if is_name && is_port {
            Ok(address)
        } else {
            Err(invalid())
        }
    }

    /// An IPv6 address keeps its brackets.
    pub(super) fn host(&self) -> &str {
        let end = self
            .authority
            .find(']')
            .map(|at| at + 1)
            .or(self.authority.find(':'));
        &self.authority[..end.unwrap_or(self.authority.len())]
    }

    pub(super) fn origin(&self) -> String {
        format!("{}://{}", self.scheme, self.authority)
    }

    /// Without its login.
    pub(super) fn url(&self) -> String {
        self.origin() + &self.path
    }

    pub(super) fn is_plain(&self) -> bool {
        self.scheme == "http"
    }

    pub(super) fn is_loopback(&self) -> bool {
        let address = self
            .host()
            .trim_matches(['[', ']'])
            .parse::<std::net::IpAddr>();
        self.host() == "localhost" || address.is_ok_and(|address| address.is_loopback())
    }

    pub(super) fn follow(&self, location: &str) -> Result<Self, Failure> {
        let path = self.path.split('?').next().unwrap_or("");
        let directory = path.rsplit_once('/').map_or("", |(directory, _)| directory);
        Self::parse(&without_dot_segments(&match location {
            _ if is_http(location) => location.to_owned(),
            _ if location.starts_with("//") => format!("{}:{location}", self.scheme),
            _ if location.starts_with('/') => format!("{}{location}", self.origin()),
            _ if location.starts_with('?') => format!("{}{path}{location}", self.origin()),
            _ => format!("{}{directory}/{location}", self.origin()),
        }))
    }
}

/// Resolves `.` and `..` in a URL's path, which many servers do not.
fn without_dot_segments(url: &str) -> String {
    // The scheme, an empty part and the host.
    const BEFORE_PATH: usize = 3;
    let (start, query) = url.split_at(url.find(['?', '#']).unwrap_or(url.len()));
    let mut kept = Vec::new();
    for segment in start.split('/') {
        match segment {
            ".." if kept.len() > BEFORE_PATH => drop(kept.pop()),
            "." | ".." => {}
            _ => kept.push(segment),
        }
    }
    let is_directory = start.ends_with("/.") || start.ends_with("/..");
    format!(
        "{}{}{query}",
        kept.join("/"),
        if is_directory { "/" } else { "" }
    )
}
