//! The remote cache: store entries as `v1/ID.tar.gz`, in a folder or on an HTTP server.

use super::{Failure, FailureKind, Fetcher, is_http, unpack};
use crate::error::{At, Result, error};
use crate::host::fs::{self, Scratch};
use crate::host::{env, paths};
use crate::store::{FORMAT_DIR, entry};
use std::fs::File;
use std::path::{Path, PathBuf};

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

    /// Unpacks the entry `id` into the new folder `to`, unchecked. `false` if there is none.
    pub(crate) fn get(&self, id: &str, to: &Path, fetcher: &Fetcher) -> Result<bool> {
        let scratch = Scratch::new(&fetcher.state_dir)?;
        let file = match self {
            Self::Folder(dir) if !dir.is_dir() => return Err(error!(Fetch, "there is no such folder")),
            Self::Folder(dir) => dir.join(file_name(id)),
            Self::Server(_) if fetcher.limits.offline => return Ok(false),
            Self::Server(url) => {
                let file = scratch.path().join("entry");
                match server::get(url, id, &file, fetcher) {
                    Err(failure) if failure.kind != FailureKind::Absent => {
                        return Err(error!(Fetch, "{}", failure.reason));
                    }
                    _ => file,
                }
            }
        };
        if !file.exists() {
            return Ok(false);
        }
        unpack::unpack(fs::open(&file)?, to, fetcher.limits).map(|()| true)
    }

    /// Uploads the stored entry at `dir`, after checking it.
    pub(crate) fn put(&self, id: &str, dir: &Path, fetcher: &Fetcher) -> Result<()> {
        entry::check(dir, id, &dir.join("prefix")).map_err(|error| error.context("the stored build is damaged: "))?;
        let scratch = Scratch::new(match self {
            Self::Folder(folder) => folder,
            Self::Server(_) => &fetcher.state_dir,
        })?;
        let file = scratch.path().join("entry");
        let pack = || {
            let mut archive =
                tar::Builder::new(flate2::write::GzEncoder::new(File::create(&file)?, flate2::Compression::default()));
            archive.follow_symlinks(false);
            archive.mode(tar::HeaderMode::Deterministic);
            archive.append_dir_all(".", dir)?;
            archive.into_inner()?.finish().map(drop)
        };
        pack().at("write", &file)?;
        match self {
            Self::Folder(folder) => fs::rename(&file, &folder.join(file_name(id))),
            Self::Server(url) => {
                server::put(url, id, &file, fetcher).map_err(|failure| error!(Fetch, "{}", failure.reason))
            }
        }
    }
}

fn file_name(id: &str) -> String {
    format!("{FORMAT_DIR}/{id}.tar.gz")
}

#[cfg(feature = "download")]
mod server {
    use super::super::http::Client;
    use super::super::limits::Limits;
    use super::super::origins::join_url;
    use super::{Failure, Fetcher, Path, Result, env, file_name, fs};
    use std::io::{self, Read};
    use std::time::{Duration, Instant};

    fn client(limits: Limits) -> Result<Client> {
        let token = env::setting("SYSFORGE_REMOTE_CACHE_TOKEN")?;
        let token = token.as_ref().map(|token| token.as_str().trim_start_matches("Bearer "));
        Ok(Client::trusting(limits, token, env::switch("SYSFORGE_REMOTE_CACHE_ALLOW_HTTP")?))
    }

    pub(super) fn get(base: &str, id: &str, file: &Path, fetcher: &Fetcher) -> Result<(), Failure> {
        // A cache is only worth waiting for while it beats building.
        let limits = Limits { silence: fetcher.limits.silence.min(Duration::from_secs(10)), ..fetcher.limits };
        let response = client(limits)?.get(&join_url(base, &file_name(id)))?;
        let mut body = Paced { body: response.body, deadline: Instant::now() + limits.silence };
        fetcher.receive(&mut body, response.length, file).map(drop)
    }

    pub(super) fn put(base: &str, id: &str, file: &Path, fetcher: &Fetcher) -> Result<(), Failure> {
        client(fetcher.limits)?.put(&join_url(base, &file_name(id)), &fs::open(file)?)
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

#[cfg(not(feature = "download"))]
mod server {
    use super::{Failure, Fetcher, Path, Result};

    pub(super) fn get(_base: &str, _id: &str, _file: &Path, _fetcher: &Fetcher) -> Result<(), Failure> {
        Err(super::super::feature_off("a URL", "download").into())
    }

    pub(super) use get as put;
}
