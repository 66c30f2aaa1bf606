//! This module reads the locations of remote caches, as people type them.

use super::bucket::{AwsAccess, Bucket};
use crate::error::{Result, bail};
use crate::fetch::is_http;
use crate::host::{settings, typed};
use crate::text::redact;
use std::path::PathBuf;

const FORMS: &str = "use an absolute path, or a URL that starts with https://, http:// or s3://";

/// One remote cache.
#[derive(Clone)]
pub struct Remote {
    /// The location as the user has written it, which may hold a password.
    pub(super) typed: String,
    pub(super) kind: RemoteKind,
    /// Only the command has this.
    pub(super) access: Option<AwsAccess>,
}

#[derive(Clone)]
pub(super) enum RemoteKind {
    Directory(PathBuf),
    Server(String),
    Bucket(Bucket),
}

impl RemoteKind {
    fn parse(typed: &str, access: Option<&AwsAccess>) -> Result<Self> {
        if is_http(typed) {
            return Ok(Self::Server(typed.to_owned()));
        }
        if let Some((scheme, rest)) = typed.split_once("://") {
            if scheme.eq_ignore_ascii_case("s3") {
                return Ok(Self::Bucket(Bucket::parse(rest, access)?));
            }
            if scheme != "file" {
                bail!(Config, "`{scheme}` is not supported; {FORMS}");
            }
        }
        let dir = typed::typed_path(typed);
        let is_relative = !typed::relative_hint(typed).is_empty();
        // Such a location is most likely a server whose scheme was left out.
        if is_relative && !typed.starts_with('.') && !dir.is_dir() {
            bail!(Config, "there is no such directory; {FORMS}");
        }
        Ok(Self::Directory(dir))
    }
}

impl Remote {
    /// The locations in `SYSFORGE_REMOTE_CACHE`.
    pub fn listed() -> Result<Vec<String>> {
        match settings::setting("SYSFORGE_REMOTE_CACHE")? {
            Some(value) => Ok(split(value.as_str())),
            None => Ok(Vec::new()),
        }
    }

    /// Reads one location. Without `access`, a bucket is read through `cargo sysforge` if that has
    /// started the build, and is otherwise taken to be public.
    pub fn parse(typed: &str, access: Option<&AwsAccess>) -> Result<Self> {
        Ok(Self {
            typed: typed.to_owned(),
            kind: RemoteKind::parse(typed, access)?,
            access: access.cloned(),
        })
    }

    /// A location without its secrets, for messages. The location need not be valid.
    pub fn label_of(typed: &str) -> String {
        if typed.contains("://") {
            // A query may be a signature.
            return redact(typed).split('?').next().unwrap_or("").to_owned();
        }
        let start = typed.split('/').next().unwrap_or("");
        if start.contains(':') && start.contains('@') {
            // `redact` finds a password only after a scheme.
            redact(&format!("://{typed}")).split_off(3)
        } else {
            typed.to_owned()
        }
    }

    /// The location without its secrets, for messages.
    pub fn label(&self) -> String {
        Self::label_of(&self.typed)
    }

    pub(super) fn is_directory(&self) -> bool {
        matches!(self.kind, RemoteKind::Directory(_))
    }

    pub(super) fn is_bucket(&self) -> bool {
        matches!(self.kind, RemoteKind::Bucket(_))
    }
}

/// Splits a list of locations. A path, a password or a query may itself hold a separator, so a
/// separator counts only before another location, or with a space after it.
fn split(list: &str) -> Vec<String> {
    let mut items = Vec::new();
    let mut start = 0;
    for (at, c) in list.char_indices() {
        let end = at + c.len_utf8();
        let rest = &list[end..];
        let ends_item = c == '\n' || (!c.is_whitespace() && rest.starts_with(' '));
        if rest.is_empty() || (is_separator(c) && (ends_item || starts_with_location(rest))) {
            let item = list[start..end].trim_matches(is_separator);
            if !item.is_empty() {
                items.push(item.to_owned());
            }
            start = at;
        }
    }
    items
}

fn is_separator(c: char) -> bool {
    c == ',' || c == ';' || c.is_whitespace()
}

/// Whether `text` starts like a URL or an absolute path.
fn starts_with_location(text: &str) -> bool {
    let has_drive = matches!(text.get(1..3), Some(":\\" | ":/"));
    let has_scheme = match text.split_once("://") {
        Some((scheme, _)) => scheme.chars().all(|c| c.is_ascii_alphanumeric()),
        None => false,
    };
    text.starts_with(['/', '~', '\\']) || has_drive || has_scheme
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_list_is_split_only_between_locations() {
        for list in [
            "/a b/c,s3://d/e",
            " /a b/c ; s3://d/e,",
            "/a b/c\r\ns3://d/e\r\n",
            "/a b/c s3://d/e",
        ] {
            assert_eq!(split(list), ["/a b/c", "s3://d/e"], "{list}");
        }
        for one in [
            "/a,b",
            "https://me:a,b;c@host/x?sig=1,2",
            "C:\\Program Files\\é",
        ] {
            assert_eq!(split(one), [one]);
        }
        assert_eq!(split("/a, host/b"), ["/a", "host/b"]);
    }

    #[test]
    fn a_label_has_no_secret() {
        assert_eq!(
            Remote::label_of("https://me:pw@host/x?sig=1"),
            "https://host/x"
        );
        assert_eq!(Remote::label_of("me:pw@host/x"), "host/x");
    }
}
