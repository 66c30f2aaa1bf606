//! This module describes a file to obtain, and lists the places where the origins may have it.

use crate::fetch::fetcher::{Fetcher, Origin};
use crate::recipe::Git;
use crate::text::is_remote;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use std::path::PathBuf;

/// A file to obtain.
pub(super) struct Wanted {
    /// The file's name in the store. It is empty while the file's hash is unknown.
    pub(super) id: String,
    /// The file's name at an origin.
    pub(super) file_name: String,
    /// The hash or the commit that identifies the file, in words.
    pub(super) pin: String,
    /// The places that the recipe names.
    pub(super) upstream: Vec<OriginPlace>,
    /// The place where the `apt` origin has the file.
    pub(super) debian: Option<OriginPlace>,
    /// The user named the upstream places, so they are asked whatever the origins are.
    pub(super) from_user: bool,
}

/// One place where a file may be.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum OriginPlace {
    File(PathBuf),
    Url(String),
    Apt { package: String, suite: String },
    Git(Git),
}

impl Wanted {
    /// The places to ask, in order and without repeats.
    pub(super) fn places(&self, fetcher: &Fetcher) -> Vec<OriginPlace> {
        let mut places = Vec::new();
        let mut add = |place: &OriginPlace| {
            if (place.is_local() || !fetcher.limits.offline) && !places.contains(place) {
                places.push(place.clone());
            }
        };
        // A file on this machine needs no origin.
        for place in &self.upstream {
            if place.is_local() {
                add(place);
            }
        }
        for origin in &fetcher.origins {
            for place in &self.places_at(origin, &fetcher.library) {
                add(place);
            }
        }
        if self.from_user {
            for place in &self.upstream {
                add(place);
            }
        }
        places
    }

    fn places_at(&self, origin: &Origin, library: &str) -> Vec<OriginPlace> {
        let mut places = Vec::new();
        match origin {
            Origin::Directory { path, .. } => {
                for name in &self.relative_paths(library) {
                    places.push(OriginPlace::File(path.join(name)));
                }
            }
            Origin::Server(base) => {
                for name in &self.relative_paths(library) {
                    places.push(OriginPlace::Url(join_url(base, name)));
                }
            }
            Origin::Apt => places.extend_from_slice(self.debian.as_slice()),
            Origin::Upstream => places.extend_from_slice(&self.upstream),
        }
        places
    }

    /// The paths under which a directory or a server may keep the file.
    fn relative_paths(&self, library: &str) -> Vec<String> {
        let file = &self.file_name;
        let mut paths = vec![
            file.clone(),
            format!("{library}/{file}"),
            format!("pkg/{file}"),
        ];
        if !self.id.is_empty() {
            // `cargo sysforge vendor` uses this path when another file already has the name.
            paths.push(format!("{library}/{}", self.id));
        }
        paths
    }
}

impl OriginPlace {
    fn is_local(&self) -> bool {
        match self {
            Self::File(_) => true,
            Self::Git(source) => !is_remote(&source.url),
            Self::Url(_) | Self::Apt { .. } => false,
        }
    }

    /// The place as messages name it.
    pub(super) fn label(&self) -> String {
        match self {
            Self::File(path) => path.display().to_string(),
            Self::Url(url) => url.clone(),
            Self::Apt { package, suite } => format!("apt ({package}/{suite})"),
            Self::Git(source) => source.url.clone(),
        }
    }

    /// The base URL of the server among the origins that this place is on.
    pub(super) fn server<'a>(&self, fetcher: &'a Fetcher) -> Option<&'a str> {
        let label = self.label();
        for origin in &fetcher.origins {
            if let Origin::Server(base) = origin
                && label.starts_with(&join_url(base, ""))
            {
                return Some(base);
            }
        }
        None
    }
}

/// Appends a path to a base URL, ahead of any query.
pub(in crate::fetch) fn join_url(base: &str, path: &str) -> String {
    // Even `+` is escaped, because S3 would take it for a space.
    const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC
        .remove(b'-')
        .remove(b'.')
        .remove(b'_')
        .remove(b'~')
        .remove(b'/');
    let path = utf8_percent_encode(path, ESCAPED);
    let (base, query) = base.split_at(base.find('?').unwrap_or(base.len()));
    format!("{}/{path}{query}", base.trim_end_matches('/'))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::store::Store;
    use std::path::Path;

    fn fetcher(origins: &[Origin]) -> Fetcher {
        let mut fetcher =
            Fetcher::new(&Store::for_script().unwrap(), "foo", Path::new("")).unwrap();
        fetcher.origins = origins.to_vec();
        fetcher.online()
    }

    fn wanted() -> Wanted {
        Wanted {
            id: "ID".into(),
            file_name: "f.tgz".into(),
            pin: String::new(),
            upstream: vec![
                OriginPlace::Url("https://site/f.tgz".into()),
                OriginPlace::Url("https://mirror/f.tgz".into()),
            ],
            debian: Some(OriginPlace::Apt {
                package: "foo".into(),
                suite: "sid".into(),
            }),
            from_user: false,
        }
    }

    fn named_by_user() -> Wanted {
        Wanted {
            from_user: true,
            ..wanted()
        }
    }

    fn labels(wanted: &Wanted, fetcher: &Fetcher) -> Vec<String> {
        let places = wanted.places(fetcher);
        places.iter().map(OriginPlace::label).collect()
    }

    #[test]
    fn upstream_is_asked_only_where_it_is_listed_or_the_user_named_the_url() {
        let all = [
            "apt (foo/sid)",
            "https://site/f.tgz",
            "https://mirror/f.tgz",
        ];
        let both = fetcher(&[Origin::Apt, Origin::Upstream]);
        let only_apt = fetcher(&[Origin::Apt]);
        assert_eq!(labels(&wanted(), &both), all);
        assert_eq!(labels(&named_by_user(), &only_apt), all);
        assert_eq!(labels(&wanted(), &only_apt), ["apt (foo/sid)"]);
    }

    #[test]
    fn offline_leaves_only_directories() {
        let mut fetcher = fetcher(&[
            Origin::Upstream,
            Origin::Apt,
            Origin::Server("http://b".into()),
            Origin::Directory {
                path: "/d".into(),
                hint: "",
            },
        ]);
        fetcher.limits.offline = true;
        assert_eq!(
            labels(&named_by_user(), &fetcher),
            ["/d/f.tgz", "/d/foo/f.tgz", "/d/pkg/f.tgz", "/d/foo/ID"]
        );
    }
}
