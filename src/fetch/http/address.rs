//! An [`Address`] is an HTTP URL, taken apart.
//!
//! The `url` crate would add its Unicode tables to every user's first build. `http::Uri` comes only
//! with ureq, and cannot resolve the target of a redirect.

use crate::fetch::{Failure, is_http};
use crate::text::percent_decode;
use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};
use std::net::IpAddr;

/// The characters that people leave in a path, but that a request cannot carry.
const ESCAPED: &AsciiSet = &CONTROLS.add(b' ').add(b'<').add(b'>').add(b'`').add(b'"');

#[derive(Clone)]
pub(super) struct Address {
    /// `http` or `https`
    pub(super) scheme: String,
    /// The host, with any port.
    pub(super) authority: String,
    /// The path, with any query. It starts with a slash.
    pub(super) path: String,
    /// `user:password`, without escapes.
    pub(super) login: Option<String>,
}

impl Address {
    pub(super) fn parse(url: &str) -> Result<Self, Failure> {
        match Self::split(url) {
            Some(address) if address.has_valid_authority() => Ok(address),
            _ => Err(Failure::permanent(
                "that is not an http or https URL; a `/` or `#` in a password must be %-encoded",
            )),
        }
    }

    fn split(url: &str) -> Option<Self> {
        if !is_http(url) {
            return None;
        }
        let (scheme, rest) = url.split_once("://")?;
        let (mut authority, rest) = rest.split_at(rest.find(['/', '?']).unwrap_or(rest.len()));
        let mut login = None;
        if let Some((user, host)) = authority.rsplit_once('@') {
            let empty_password = if user.contains(':') { "" } else { ":" };
            login = Some(percent_decode(user) + empty_password);
            authority = host;
        }
        let without_fragment = rest.split('#').next()?;
        let mut path = utf8_percent_encode(without_fragment, ESCAPED).to_string();
        if !path.starts_with('/') {
            path.insert(0, '/');
        }
        Some(Self {
            scheme: scheme.to_ascii_lowercase(),
            authority: authority.to_owned(),
            path,
            login,
        })
    }

    fn has_valid_authority(&self) -> bool {
        let (host, rest) = self.authority.split_at(self.host().len());
        let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"-._~%[:]".contains(&byte);
        if host.is_empty() || !host.bytes().all(is_allowed) {
            return false;
        }
        match rest.strip_prefix(':') {
            Some(port) => port.parse::<u16>().is_ok(),
            None => rest.is_empty(),
        }
    }

    /// The host without the port. An IPv6 address keeps its brackets.
    pub(super) fn host(&self) -> &str {
        let end = match self.authority.find(']') {
            Some(bracket) => bracket + 1,
            None => self.authority.find(':').unwrap_or(self.authority.len()),
        };
        &self.authority[..end]
    }

    /// `scheme://host:port`
    pub(super) fn origin(&self) -> String {
        format!("{}://{}", self.scheme, self.authority)
    }

    /// The URL without its login.
    pub(super) fn url(&self) -> String {
        self.origin() + &self.path
    }

    /// Whether the connection is not encrypted.
    pub(super) fn is_plain(&self) -> bool {
        self.scheme == "http"
    }

    pub(super) fn is_loopback(&self) -> bool {
        match self.host().trim_matches(['[', ']']).parse::<IpAddr>() {
            Ok(address) => address.is_loopback(),
            Err(_) => self.host() == "localhost",
        }
    }

    /// The address that a redirect's `Location` header leads to from here.
    pub(super) fn follow(&self, location: &str) -> Result<Self, Failure> {
        let origin = self.origin();
        let path = self.path.split('?').next().unwrap_or("");
        let url = if is_http(location) {
            location.to_owned()
        } else if location.starts_with("//") {
            format!("{}:{location}", self.scheme)
        } else if location.starts_with('/') {
            format!("{origin}{location}")
        } else if location.starts_with('?') {
            format!("{origin}{path}{location}")
        } else {
            let (directory, _) = path.rsplit_once('/').unwrap_or_default();
            format!("{origin}{directory}/{location}")
        };
        Self::parse(&without_dot_segments(&url))
    }
}

/// Resolves `.` and `..` in a URL's path, which many servers do not.
fn without_dot_segments(url: &str) -> String {
    // Split at its slashes, a URL starts with the scheme, an empty part and the host.
    const PARTS_BEFORE_PATH: usize = 3;
    let (start, query) = url.split_at(url.find(['?', '#']).unwrap_or(url.len()));
    let mut kept = Vec::new();
    for segment in start.split('/') {
        if segment != "." && segment != ".." {
            kept.push(segment);
        } else if segment == ".." && kept.len() > PARTS_BEFORE_PATH {
            kept.pop();
        }
    }
    if start.ends_with("/.") || start.ends_with("/..") {
        // The path names a directory, so it ends with a slash.
        kept.push("");
    }
    kept.join("/") + query
}

#[cfg(test)]
mod tests {
    use super::*;

    fn random_text(rng: &mut testkit::Rng) -> String {
        const PIECES: &[&str] = &[
            "a", "80", "/", "..", ".", "?", "#", "@", ":", "[", "]", "%41", " ", "\r\n", "é",
        ];
        (0..rng.below(8)).map(|_| rng.pick(PIECES)).collect()
    }

    #[test]
    fn an_accepted_url_is_fit_to_send_and_reads_back_the_same() {
        let mut rng = testkit::Rng(2);
        let mut accepted = 0;
        for _ in 0..5000 {
            if let Ok(address) = Address::parse(&format!("HTTP://{}", random_text(&mut rng))) {
                let url = address.url();
                assert!(url.bytes().all(|byte| byte.is_ascii_graphic()), "{url}");
                let again = Address::parse(&url).unwrap();
                assert_eq!((again.url(), again.login), (url, None));
                accepted += 1;
            }
        }
        assert!(accepted > 100);
    }

    #[test]
    fn a_relative_redirect_stays_on_its_server() {
        let base = Address::parse("https://me:pw@[::1]:8/a/b?q").unwrap();
        let mut rng = testkit::Rng(3);
        for _ in 0..5000 {
            let location = random_text(&mut rng);
            if !location.starts_with("//") {
                let next = base.follow(&location).unwrap();
                assert_eq!(next.origin(), base.origin(), "{location}");
                let path = next.path.split('?').next().unwrap();
                assert!(path.split('/').all(|part| part != ".."), "{location}");
            }
        }
        assert_eq!(base.follow("../c/./d/..?x").unwrap().path, "/c/?x");
    }
}
