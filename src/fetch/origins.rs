//! Finding one verified file: in the store, then at each origin.

use super::fallback::FetchScope;
use super::limits::Limits;
use super::{FELL_SILENT, Failure, FailureKind, git, is_http};
use crate::error::{At, Error, Result, error};
use crate::host::events::Event;
use crate::host::fs::{self, Scratch};
use crate::host::{events, hash, settings, typed, watches};
use crate::recipe::{Archive, Git};
use crate::store::{self, Store};
use crate::text::{indent_rest, unique};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use std::fs::File;
use std::io::{self, Read, Seek};
use std::path::{Path, PathBuf};
use std::time::Duration;

#[derive(Clone, Debug, PartialEq)]
enum Origin {
    Directory(PathBuf, &'static str),
    Base(String),
    Apt,
    Upstream,
}

/// One place where the file may be.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum OriginPlace {
    File(PathBuf),
    Url(String),
    Apt { package: String, suite: String },
    Git(Git),
}

/// A file to obtain.
pub(super) struct Wanted<'a> {
    /// Its name in the store, which is empty while its hash is unknown.
    pub(super) id: String,
    /// Its name at an origin.
    pub(super) file_name: String,
    /// What identifies it, for messages.
    pub(super) pin: String,
    pub(super) upstream: Vec<OriginPlace>,
    pub(super) debian: Option<(String, String)>,
    pub(super) from_user: bool,
    /// Judges a file and its SHA-256.
    pub(super) accept: &'a dyn Fn(&File, &str) -> Result<()>,
}

impl<'a> Wanted<'a> {
    fn archive(
        archive: &Archive,
        sha256: &str,
        accept: &'a dyn Fn(&File, &str) -> Result<()>,
    ) -> Self {
        let place = |url: &String| {
            if url.contains("://") && !url.starts_with("file://") {
                OriginPlace::Url(url.clone())
            } else {
                OriginPlace::File(typed::typed_path(url))
            }
        };
        Self {
            id: sha256.to_owned(),
            file_name: archive.file_name(),
            pin: if sha256.is_empty() {
                "which has no SHA-256 yet".to_owned()
            } else {
                format!("SHA-256 {sha256}")
            },
            upstream: [&archive.url]
                .into_iter()
                .chain(&archive.mirrors)
                .map(place)
                .collect(),
            debian: archive.debian.clone(),
            from_user: archive.from_user,
            accept,
        }
    }
}

/// Fetches for one library.
#[derive(Clone)]
pub(crate) struct Fetcher {
    pub(super) store: Store,
    pub(super) library: String,
    /// Where temporary files go.
    pub(super) state_dir: PathBuf,
    pub(super) limits: Limits,
    origins: Vec<Origin>,
}

impl Fetcher {
    pub(crate) fn new(store: &Store, library: &str, state_dir: &Path) -> Result<Self> {
        let listed = settings::setting("SYSFORGE_ORIGINS")?
            .map(|value| value.to_locations(&["apt", "upstream"]));
        let parse = |item: &String| match item.to_ascii_lowercase().as_str() {
            "apt" => Origin::Apt,
            "upstream" => Origin::Upstream,
            _ if is_http(item) => Origin::Base(item.trim_end_matches('/').to_owned()),
            _ => Origin::Directory(typed::typed_path(item), typed::relative_hint(item)),
        };
        Ok(Self {
            store: store.clone(),
            library: library.to_owned(),
            state_dir: state_dir.to_owned(),
            limits: Limits::read()?,
            origins: listed.map_or(vec![Origin::Upstream, Origin::Apt], |items| {
                items.iter().map(parse).collect()
            }),
        })
    }

    pub(crate) fn within(mut self, reach: FetchScope) -> Self {
        self.limits.offline |= reach == FetchScope::ThisMachine;
        self
    }

    /// For a command whose whole purpose is to reach a server.
    #[cfg(feature = "internal")]
    pub(crate) fn online(&self) -> Self {
        Self {
            limits: Limits {
                offline: false,
                ..self.limits
            },
            ..self.clone()
        }
    }

    /// For an address that the user has just typed.
    pub(crate) fn only_upstream(&self) -> Self {
        Self {
            origins: vec![Origin::Upstream],
            ..self.clone()
        }
    }

    /// Has Cargo run the script again when `cargo sysforge vendor` adds to the library's directories.
    pub(crate) fn watch_dirs(&self) {
        for origin in &self.origins {
            if let Origin::Directory(dir, _) = origin {
                watches::watch_path(&dir.join(&self.library));
                // The library may have no directory yet, and this file is written each time.
                watches::watch_path(&dir.join("sysforge-vendor.txt"));
            }
        }
    }

    pub(crate) fn stays_on_this_machine(&self) -> bool {
        self.limits.offline
            || self
                .origins
                .iter()
                .all(|origin| matches!(origin, Origin::Directory(..)))
    }

    /// Whether the addresses in a recipe may be contacted.
    pub(super) fn may_reach_upstream(&self) -> bool {
        !self.limits.offline && self.origins.contains(&Origin::Upstream)
    }

    /// The file, open at its start. Nothing can change or remove it behind the handle.
    pub(crate) fn archive(&self, archive: &Archive) -> Result<File> {
        let expected = crate::digest::parse_sha256(&archive.sha256)?;
        let accept = |_: &File, actual: &str| {
            if actual == expected {
                Ok(())
            } else {
                Err(error!(Fetch, "wrong content: its SHA-256 is {actual}"))
            }
        };
        self.obtain(&Wanted::archive(archive, &expected, &accept))
    }

    /// The hash of the first file that an origin has for an archive without one. The store keeps the file.
    pub(crate) fn hash_of_unpinned(&self, archive: &Archive) -> Result<String> {
        let found = std::cell::RefCell::new(String::new());
        let accept = |_: &File, actual: &str| {
            actual.clone_into(&mut found.borrow_mut());
            Ok(())
        };
        let scratch = Scratch::new(&self.state_dir)?;
        let file = scratch.path().join("file");
        self.ask_origins(&Wanted::archive(archive, "", &accept), &file)?;
        self.store.add_download(&found.borrow(), &file);
        Ok(found.take())
    }

    pub(super) fn obtain(&self, wanted: &Wanted<'_>) -> Result<File> {
        for path in self.store.downloads(&wanted.id) {
            let checked = fs::open(&path).and_then(|mut file| {
                let hash = hash::copy(&mut file, &mut io::sink()).at("read", &path)?;
                accepted(wanted, file, &hash, &path)
            });
            if let Ok(file) = checked {
                store::touch(&path);
                return Ok(file);
            }
        }
        let scratch = Scratch::new(&self.state_dir)?;
        let file = scratch.path().join("file");
        let verified = self.ask_origins(wanted, &file)?;
        self.store.add_download(&wanted.id, &file);
        Ok(verified)
    }

    fn ask_origins(&self, wanted: &Wanted<'_>, file: &Path) -> Result<File> {
        let mut outcomes: Vec<(OriginPlace, Option<Failure>)> = self
            .places(wanted)
            .into_iter()
            .map(|place| (place, None))
            .collect();
        for round in 0..=self.limits.retries {
            let is_open = |failure: &Option<Failure>| {
                failure
                    .as_ref()
                    .is_none_or(|failure| failure.kind == FailureKind::Transient)
            };
            let open: Vec<&mut (OriginPlace, Option<Failure>)> = outcomes
                .iter_mut()
                .filter(|(_, failure)| is_open(failure))
                .collect();
            if round > 0 && !open.is_empty() {
                let asked_for = open
                    .iter()
                    .filter_map(|(_, failure)| Some(failure.as_ref()?.retry_after))
                    .max();
                std::thread::sleep(
                    asked_for
                        .unwrap_or_default()
                        .max(Duration::from_millis(500 << (round - 1).min(5))),
                );
            }
            // A server that is in trouble is not asked for the same file under its other names.
            let mut troubled = Vec::new();
            for (place, failure) in open {
                let base = self.base_of(place);
                if base.is_some() && troubled.contains(&base) {
                    continue;
                }
                match self.try_place(wanted, place, file) {
                    Ok(verified) => return Ok(verified),
                    Err(cause) => {
                        troubled.extend((cause.kind == FailureKind::Transient).then_some(base));
                        *failure = Some(cause);
                    }
                }
            }
        }
        Err(self.not_found(wanted, &outcomes))
    }

    fn places(&self, wanted: &Wanted<'_>) -> Vec<OriginPlace> {
        let (name, file) = (&self.library, &wanted.file_name);
        // The last serves two files that have one name.
        let mut layouts = vec![
            file.clone(),
            format!("{name}/{file}"),
            format!("pkg/{file}"),
        ];
        layouts.extend((!wanted.id.is_empty()).then(|| format!("{name}/{}", wanted.id)));
        // A file on this machine needs no origin.
        let mut places: Vec<OriginPlace> = wanted
            .upstream
            .iter()
            .filter(|place| place.is_local())
            .cloned()
            .collect();
        for origin in self
            .origins
            .iter()
            .chain(wanted.from_user.then_some(&Origin::Upstream))
        {
            match origin {
                Origin::Directory(dir, _) => {
                    places.extend(layouts.iter().map(|path| OriginPlace::File(dir.join(path))))
                }
                Origin::Base(base) => places.extend(
                    layouts
                        .iter()
                        .map(|path| OriginPlace::Url(join_url(base, path))),
                ),
                Origin::Apt => places.extend(
                    wanted
                        .debian
                        .clone()
                        .map(|(package, suite)| OriginPlace::Apt { package, suite }),
                ),
                Origin::Upstream => places.extend(wanted.upstream.iter().cloned()),
            }
        }
        unique(
            places
                .into_iter()
                .filter(|place| place.is_local() || !self.limits.offline),
        )
    }

    fn base_of(&self, place: &OriginPlace) -> Option<&Origin> {
        let label = place.label();
        self.origins.iter().find(
            |origin| matches!(origin, Origin::Base(base) if label.starts_with(&join_url(base, ""))),
        )
    }

    fn try_place(
        &self,
        wanted: &Wanted<'_>,
        place: &OriginPlace,
        file: &Path,
    ) -> Result<File, Failure> {
        events::step(&self.library, &format!("fetching {}", wanted.file_name));
        let hash = match place {
            OriginPlace::File(path) if !path.is_file() => {
                return Err(Failure::new(FailureKind::Absent, "not there"));
            }
            OriginPlace::File(path) => self.receive(
                &mut fs::open(path)?,
                Some(path.metadata().at("read", path)?.len()),
                file,
            )?,
            OriginPlace::Url(url) => self.download(url, file)?,
            OriginPlace::Apt { package, suite } => {
                self.through_apt(package, suite, &wanted.id, file)?
            }
            OriginPlace::Git(source) => {
                git::fetch_pack(self, source, file)?;
                hash::of_file(file)?
            }
        };
        Ok(accepted(wanted, fs::open(file)?, &hash, file)?)
    }

    #[cfg(any(feature = "download", feature = "curl"))]
    pub(super) fn download(&self, url: &str, file: &Path) -> Result<String, Failure> {
        let mut response = super::http::Client::new(self.limits).get(url)?;
        self.receive(&mut response.body, response.length, file)
    }

    #[cfg(not(any(feature = "download", feature = "curl")))]
    pub(super) fn download(&self, _url: &str, _file: &Path) -> Result<String, Failure> {
        Err(super::no_http_client())
    }

    #[cfg(not(feature = "archive"))]
    fn through_apt(
        &self,
        _package: &str,
        _suite: &str,
        _hash: &str,
        _file: &Path,
    ) -> Result<String, Failure> {
        Err(Failure::unavailable(super::feature_off("apt", "archive")))
    }

    /// Streams `body` into `file`, within the size limit, and returns its hash.
    pub(super) fn receive(
        &self,
        body: &mut dyn Read,
        length: Option<u64>,
        file: &Path,
    ) -> Result<String, Failure> {
        let limit = self.limits.download;
        let too_large = || {
            Failure::permanent(format!(
                "it is larger than {limit} bytes; SYSFORGE_MAX_DOWNLOAD raises the limit"
            ))
        };
        if length.is_some_and(|length| length > limit) {
            return Err(too_large());
        }
        let mut counted = Counted {
            body,
            library: &self.library,
            bytes: 0,
            length,
            failed: false,
        };
        let hash = hash::copy(
            &mut (&mut counted).take(limit.saturating_add(1)),
            &mut File::create(file).at("create", file)?,
        );
        match hash {
            _ if counted.bytes > limit => Err(too_large()),
            Err(cause) if counted.failed => Err(Failure::new(
                FailureKind::Transient,
                format!(
                    "the transfer stopped after {} bytes: {cause}",
                    counted.bytes
                )
                .replace("timeout: per read", FELL_SILENT),
            )),
            other => Ok(other.at("write", file)?),
        }
    }

    fn not_found(&self, wanted: &Wanted<'_>, outcomes: &[(OriginPlace, Option<Failure>)]) -> Error {
        let mut lines = vec![format!(
            "cannot obtain {} ({})",
            wanted.file_name, wanted.pin
        )];
        let mut told = Vec::new();
        for (place, failure) in outcomes {
            // Each origin is asked for several names. One line says that it has none, or what is wrong with it.
            let Some(failure) = failure else { continue };
            let fault = (self.base_of(place), &failure.reason);
            let is_repeat = fault.0.is_some() && told.contains(&fault);
            if !is_repeat
                && (failure.kind != FailureKind::Absent || wanted.upstream.contains(place))
            {
                lines.push(format!(
                    "  {}: {}",
                    place.label(),
                    indent_rest(&failure.reason)
                ));
                told.push(fault);
            }
        }
        let is_absent = |base: &str| {
            let mut asked = outcomes
                .iter()
                .filter(|(place, _)| place.label().starts_with(base))
                .peekable();
            asked.peek().is_some()
                && asked.all(|(_, failure)| {
                    failure
                        .as_ref()
                        .is_some_and(|failure| failure.kind == FailureKind::Absent)
                })
        };
        for origin in &self.origins {
            match origin {
                Origin::Directory(dir, hint) if !dir.is_dir() => {
                    lines.push(format!("  {}: no such directory{hint}", dir.display()))
                }
                Origin::Directory(dir, _) if is_absent(&dir.display().to_string()) => {
                    lines.push(format!("  {}: not there", dir.display()))
                }
                Origin::Base(base) if is_absent(base) => {
                    lines.push(format!("  {base}: not there (HTTP 404)"))
                }
                _ => {}
            }
        }
        if self.limits.offline {
            lines.push(
                "  the network was not used: SYSFORGE_OFFLINE or CARGO_NET_OFFLINE is set"
                    .to_owned(),
            );
        } else if !wanted.from_user && !self.may_reach_upstream() {
            lines.push("  `upstream` is not in SYSFORGE_ORIGINS".to_owned());
        }
        lines.push(match wanted.upstream.first() {
            Some(OriginPlace::Url(url)) => {
                format!("To supply it by hand, save {url}\nas DIR/{} and set SYSFORGE_ORIGINS=DIR.", wanted.file_name)
            }
            Some(OriginPlace::Git(source)) => {
                format!(
                    "Where {} can be reached, run `cargo sysforge vendor DIR`; then set SYSFORGE_ORIGINS=DIR.",
                    source.url
                )
            }
            _ => "Correct the path or the hash.".to_owned(),
        });
        let is_lacking = outcomes
            .iter()
            .all(|(_, failure)| failure.as_ref().is_some_and(Failure::is_lacking));
        error!(Fetch, "{}", lines.join("\n")).lacking(is_lacking)
    }
}

fn accepted(wanted: &Wanted<'_>, mut file: File, hash: &str, path: &Path) -> Result<File> {
    file.rewind().at("read", path)?;
    (wanted.accept)(&file, hash)?;
    file.rewind().at("read", path)?;
    Ok(file)
}

/// Appends a path to a base URL, ahead of any query.
pub(super) fn join_url(base: &str, path: &str) -> String {
    // S3 would take a `+` for a space.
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

impl OriginPlace {
    fn is_local(&self) -> bool {
        match self {
            Self::File(_) => true,
            Self::Git(source) => !crate::text::is_remote(&source.url),
            Self::Url(_) | Self::Apt { .. } => false,
        }
    }

    fn label(&self) -> String {
        match self {
            Self::File(path) => path.display().to_string(),
            Self::Url(url) => url.clone(),
            Self::Apt { package, suite } => format!("apt ({package}/{suite})"),
            Self::Git(source) => source.url.clone(),
        }
    }
}

/// Counts and reports the bytes read, and remembers whether reading is what failed.
struct Counted<'a> {
    body: &'a mut dyn Read,
    library: &'a str,
    bytes: u64,
    length: Option<u64>,
    failed: bool,
}

impl Read for Counted<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.body.read(buffer).inspect_err(|_| self.failed = true)?;
        let before = self.bytes;
        self.bytes += count as u64;
        if self.bytes >> 20 != before >> 20 {
            let total = self.length.map_or(String::new(), |length| {
                format!(" of {}", length.div_ceil(1 << 20))
            });
            events::emit(&Event::Downloading {
                library: self.library.to_owned(),
                text: format!("downloading: {}{total} MiB", self.bytes >> 20),
            });
        }
        Ok(count)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn places(origins: Vec<Origin>, offline: bool, from_user: bool) -> Vec<String> {
        let fetcher = Fetcher {
            store: Store::open().unwrap(),
            library: "foo".into(),
            state_dir: PathBuf::new(),
            limits: Limits {
                offline,
                ..Limits::read().unwrap()
            },
            origins,
        };
        let wanted = Wanted {
            id: "ID".into(),
            file_name: "f.tgz".into(),
            pin: String::new(),
            upstream: vec![
                OriginPlace::Url("https://site/f.tgz".into()),
                OriginPlace::Url("https://mirror/f.tgz".into()),
            ],
            debian: Some(("foo".into(), "sid".into())),
            from_user,
            accept: &|_, _| Ok(()),
        };
        fetcher
            .places(&wanted)
            .iter()
            .map(OriginPlace::label)
            .collect()
    }

    #[test]
    fn upstream_is_asked_only_where_it_is_listed_or_the_user_named_the_url() {
        let all = [
            "apt (foo/sid)",
            "https://site/f.tgz",
            "https://mirror/f.tgz",
        ];
        assert_eq!(
            places(vec![Origin::Apt, Origin::Upstream], false, false),
            all
        );
        assert_eq!(places(vec![Origin::Apt], false, true), all);
        assert_eq!(places(vec![Origin::Apt], false, false), ["apt (foo/sid)"]);
    }

    #[test]
    fn offline_leaves_only_directories() {
        let origins = vec![
            Origin::Upstream,
            Origin::Apt,
            Origin::Base("http://b".into()),
            Origin::Directory("/d".into(), ""),
        ];
        assert_eq!(
            places(origins, true, true),
            ["/d/f.tgz", "/d/foo/f.tgz", "/d/pkg/f.tgz", "/d/foo/ID"]
        );
    }
}
