//! The remote cache: store entries as archives, in a folder or on an HTTP server. As a server lists
//! nothing, each key has an index of its entries' read sets.

use super::{Failure, FailureKind, Fetcher, is_http, unpack};
use crate::error::{At, Result, error};
use crate::fields::Fields;
use crate::host::fs::{self, Scratch};
use crate::host::{env, paths};
use crate::store::entry::{self, Format};
use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

/// How many entries an index names. Older ones drop out.
const MOST_VARIANTS: usize = 32;

/// Where builds are shared between machines.
pub(crate) enum Remote {
    Folder(PathBuf),
    Server(String),
}

impl Remote {
    pub(crate) fn from_variable() -> Result<Option<Self>> {
        Ok(env::setting("SYSFORGE_REMOTE_CACHE")?.map(|value| match value.as_str() {
            url if is_http(url) => Self::Server(url.to_owned()),
            path => Self::Folder(paths::typed_path(path)),
        }))
    }

    pub(crate) fn label(&self) -> String {
        match self {
            Self::Folder(dir) => dir.display().to_string(),
            Self::Server(url) => crate::text::redact(url),
        }
    }

    /// The read sets of the key's entries, the latest first.
    pub(crate) fn index(&self, key_id: &str, fetcher: &Fetcher) -> Result<Vec<Fields>> {
        self.read_index(key_id, fetcher).map_err(|failure| error!(Fetch, "{}", failure.reason))
    }

    fn read_index(&self, key_id: &str, fetcher: &Fetcher) -> Result<Vec<Fields>, Failure> {
        let scratch = Scratch::new(&fetcher.state_dir)?;
        let Some(file) = self.download(&index_name(key_id), &scratch, fetcher)? else { return Ok(Vec::new()) };
        let index = Fields::parse(&fs::read_text(&file)?);
        if index.get("key") != Some(key_id) {
            return Err(Failure::unavailable(format!("{} is damaged", index_name(key_id))));
        }
        Ok(index.all("read set").map(Fields::parse).collect())
    }

    /// Unpacks the entry `id` into the new folder `to`, unchecked. `false` if there is none.
    pub(crate) fn get(&self, id: &str, to: &Path, fetcher: &Fetcher) -> Result<bool> {
        let scratch = Scratch::new(&fetcher.state_dir)?;
        let file = self.download(&archive_name(id), &scratch, fetcher);
        let Some(file) = file.map_err(|failure| error!(Fetch, "{}", failure.reason))? else { return Ok(false) };
        unpack::unpack(fs::open(&file)?, to, fetcher.limits).map(|()| true)
    }

    fn download(&self, name: &str, scratch: &Scratch, fetcher: &Fetcher) -> Result<Option<PathBuf>, Failure> {
        match self {
            Self::Folder(dir) if !dir.is_dir() => Err(Failure::permanent("there is no such folder")),
            Self::Folder(dir) => Ok(Some(dir.join(name)).filter(|file| file.exists())),
            Self::Server(_) if fetcher.limits.offline => Ok(None),
            Self::Server(url) => {
                let file = scratch.path().join("download");
                match server::get(url, name, &file, fetcher) {
                    Err(failure) if failure.kind == FailureKind::Absent => Ok(None),
                    outcome => outcome.map(|()| Some(file)),
                }
            }
        }
    }

    /// Uploads the stored entry at `dir`, after checking it.
    pub(crate) fn put(&self, id: &str, dir: &Path, fetcher: &Fetcher) -> Result<()> {
        entry::check(dir, id, &dir.join("prefix")).map_err(|error| error.context("the stored build is damaged: "))?;
        self.upload(&archive_name(id), fetcher, &|file| {
            let mut archive = tar::Builder::new(flate2::write::GzEncoder::new(file, flate2::Compression::default()));
            archive.follow_symlinks(false);
            archive.mode(tar::HeaderMode::Deterministic);
            archive.append_dir_all(".", dir)?;
            archive.into_inner()?.finish().map(drop)
        })?;
        if Format::of(id) == Format::Unrecorded {
            return Ok(());
        }
        let (key_id, own) = (entry::key_of(id), entry::read_set(dir)?);
        let mut others = match self.read_index(key_id, fetcher) {
            Err(failure) if !failure.is_lacking() => return Err(error!(Fetch, "{}", failure.reason)),
            listed => listed.unwrap_or_default(),
        };
        others.retain(|other| *other != own);
        let mut index = Fields::default();
        index.add("key", key_id);
        index.add_all("read set", [own].into_iter().chain(others).take(MOST_VARIANTS));
        self.upload(&index_name(key_id), fetcher, &|mut file| file.write_all(index.to_string().as_bytes()))
    }

    fn upload(&self, name: &str, fetcher: &Fetcher, fill: &dyn Fn(File) -> io::Result<()>) -> Result<()> {
        let scratch = Scratch::new(match self {
            Self::Folder(folder) => folder,
            Self::Server(_) => &fetcher.state_dir,
        })?;
        let file = scratch.path().join("upload");
        File::create(&file).and_then(fill).at("write", &file)?;
        match self {
            Self::Folder(folder) => fs::rename(&file, &folder.join(name)),
            Self::Server(url) => {
                server::put(url, name, &file, fetcher).map_err(|failure| error!(Fetch, "{}", failure.reason))
            }
        }
    }
}

fn archive_name(id: &str) -> String {
    format!("{}/{id}.tar.gz", Format::of(id).dir())
}

fn index_name(key_id: &str) -> String {
    format!("{}/{key_id}.txt", Format::Recorded.dir())
}

#[cfg(feature = "internal")]
mod server {
    use super::super::http::Client;
    use super::super::limits::Limits;
    use super::super::origins::join_url;
    use super::{Failure, Fetcher, Path, Result, env, fs};
    use std::io::{self, Read};
    use std::time::{Duration, Instant};

    fn client(limits: Limits) -> Result<Client> {
        let token = env::setting("SYSFORGE_REMOTE_CACHE_TOKEN")?;
        let token = token.as_ref().map(|token| token.as_str().trim_start_matches("Bearer "));
        Ok(Client {
            limits,
            token: token.map(str::to_owned),
            allow_plain: env::switch("SYSFORGE_REMOTE_CACHE_ALLOW_HTTP")?,
            is_s3: false,
        })
    }

    pub(super) fn get(base: &str, name: &str, file: &Path, fetcher: &Fetcher) -> Result<(), Failure> {
        // A cache is only worth waiting for while it beats building.
        let limits = Limits { silence: fetcher.limits.silence.min(Duration::from_secs(10)), ..fetcher.limits };
        let response = client(limits)?.get(&join_url(base, name))?;
        let mut body = Paced { body: response.body, deadline: Instant::now() + limits.silence };
        fetcher.receive(&mut body, response.length, file).map(drop)
    }

    pub(super) fn put(base: &str, name: &str, file: &Path, fetcher: &Fetcher) -> Result<(), Failure> {
        client(fetcher.limits)?.put(&join_url(base, name), &fs::open(file)?)
    }

    /// Gives up on a transfer that averages less than 50 kB/s.
    struct Paced {
        body: Box<dyn Read>,
        deadline: Instant,
    }

    impl Read for Paced {
        fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
            let count = self.body.read(buffer)?;
            self.deadline += Duration::from_micros(20 * count as u64);
            if count > 0 && Instant::now() > self.deadline {
                Err(io::Error::other("it is slower than 50 kB/s"))
            } else {
                Ok(count)
            }
        }
    }
}

#[cfg(not(feature = "internal"))]
mod server {
    use super::{Failure, Fetcher, Path, Result};

    pub(super) fn get(_base: &str, _name: &str, _file: &Path, _fetcher: &Fetcher) -> Result<(), Failure> {
        Err(super::super::no_http_client())
    }

    pub(super) use get as put;
}
