//! Where a remote cache is, as people type it.

use super::{Bucket, Presign};
use crate::error::{Result, bail};
use crate::fetch::is_http;
use crate::host::{settings, typed};
use crate::text::redact;
use std::path::PathBuf;

/// Where builds are shared between machines.
#[derive(Clone)]
pub struct Remote {
    /// It may hold a password.
    pub(super) typed: String,
    pub(super) place: RemoteKind,
    pub(super) presign: Option<Presign>,
}

#[derive(Clone)]
pub(super) enum RemoteKind {
    Directory(PathBuf),
    Server(String),
    Bucket(Bucket),
}

impl Remote {
    /// The items of `SYSFORGE_REMOTE_CACHE`.
    pub fn listed() -> Result<Vec<String>> {
        Ok(settings::setting("SYSFORGE_REMOTE_CACHE")?
            .map_or(Vec::new(), |value| split(value.as_str())))
    }

    /// Without `presign`, a bucket is read through `cargo sysforge` if that has started the build, and else as a public one.
    pub fn parse(typed: &str, presign: Option<Presign>) -> Result<Self> {
        const FORMS: &str =
            "use an absolute path, or a URL that starts with https://, http:// or s3://";
        let place = match typed.split_once("://") {
            _ if is_http(typed) => RemoteKind::Server(typed.to_owned()),
            Some((scheme, rest)) if scheme.eq_ignore_ascii_case("s3") => {
                RemoteKind::Bucket(Bucket::parse(rest)?)
            }
            Some((scheme, _)) if scheme != "file" => {
                bail!(Config, "`{scheme}` is not supported; {FORMS}")
            }
            _ => {
                let dir = typed::typed_path(typed);
                // Most likely it is a host without a scheme.
                if !typed::relative_hint(typed).is_empty()
                    && !typed.starts_with('.')
                    && !dir.is_dir()
                {
                    bail!(Config, "there is no such directory; {FORMS}");
                }
                RemoteKind::Directory(dir)
            }
        };
        Ok(Self {
            typed: typed.to_owned(),
            place,
            presign,
        })
    }

    /// A location as messages show it.
    pub fn label_of(typed: &str) -> String {
        if typed.contains("://") {
            // A query may be a signature.
            return redact(typed).split('?').next().unwrap_or("").to_owned();
        }
        let has_password = typed
            .split('/')
            .next()
            .is_some_and(|start| start.contains(':') && start.contains('@'));
        if has_password {
            redact(&format!("://{typed}")).split_off(3)
        } else {
            typed.to_owned()
        }
    }

    /// Its location, without secrets.
    pub fn label(&self) -> String {
        Self::label_of(&self.typed)
    }

    pub(super) fn is_directory(&self) -> bool {
        matches!(self.place, RemoteKind::Directory(_))
    }
}

/// A path, a password or a query may hold a separator, so one counts only before another location, or with a space after it.
fn split(list: &str) -> Vec<String> {
    let is_separator = |c: char| c == ',' || c == ';' || c.is_whitespace();
    let starts_location = |text: &str| {
        let scheme = text.split_once("://").map_or("-", |(scheme, _)| scheme);
        let has_drive = text
            .get(1..3)
            .is_some_and(|after| after == ":\\" || after == ":/");
        text.starts_with(['/', '~', '\\'])
            || has_drive
            || scheme.chars().all(|c| c.is_ascii_alphanumeric())
    };
    let (mut items, mut start) = (Vec::new(), 0);
    for (at, c) in list.char_indices() {
        let rest = &list[at + c.len_utf8()..];
        let ends_item = c == '\n' || (!c.is_whitespace() && rest.starts_with(' '));
        if rest.is_empty() || (is_separator(c) && (ends_item || starts_location(rest))) {
            let item = list[start..at + c.len_utf8()].trim_matches(is_separator);
            if !item.is_empty() {
                items.push(item.to_owned());
            }
            start = at;
        }
    }
    items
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
