//! Moving one file from or to a remote.

use super::Method;
use super::location::{Remote, RemoteKind};
use crate::error::Result;
use crate::fetch::origins::join_url;
use crate::fetch::{Failure, FailureKind, Fetcher};
use crate::host::command::Command;
use crate::host::{env, fs, settings};
use std::fs::File;
use std::io;
use std::path::Path;

/// Names the program of `cargo sysforge`, which downloads what a build script cannot.
pub const HELPER_VARIABLE: &str = "SYSFORGE_INTERNAL_HELPER";

/// Tells that program the remote cache. It is no argument, since the address may hold a password.
pub const HELPER_LOCATION_VARIABLE: &str = "SYSFORGE_INTERNAL_LOCATION";

/// The helper's exit status for these two outcomes.
const ABSENT: u8 = 3;
const FORBIDDEN: u8 = 4;

impl Remote {
    pub(super) fn download(
        &self,
        name: &str,
        file: &Path,
        fetcher: &Fetcher,
    ) -> Result<(), Failure> {
        let needs_help = matches!(self.place, RemoteKind::Bucket(_))
            || cfg!(not(any(feature = "download", feature = "curl")));
        match (&self.place, env::unwatched(HELPER_VARIABLE)) {
            (RemoteKind::Directory(dir), _) if !dir.is_dir() => {
                Err(Failure::permanent("there is no such directory"))
            }
            (RemoteKind::Directory(dir), _) => match File::open(dir.join(name)) {
                Ok(mut original) => fetcher.receive(&mut original, None, file).map(drop),
                Err(cause) if cause.kind() == io::ErrorKind::NotFound => {
                    Err(Failure::new(FailureKind::Absent, cause))
                }
                Err(cause) => Err(Failure::permanent(format!("cannot read {name}: {cause}"))),
            },
            (_, Some(helper)) if needs_help && self.presign.is_none() => {
                self.through_helper(&helper, name, file)
            }
            _ => self.get(name, file, fetcher),
        }
    }

    /// Has `cargo sysforge` do it, which can sign a request and has an HTTP client.
    fn through_helper(&self, helper: &str, name: &str, file: &Path) -> Result<(), Failure> {
        let command = Command::fetcher(helper)
            .args(["internal-download", name])
            .arg(file);
        let output = command
            .env(HELPER_LOCATION_VARIABLE, &self.typed)
            .output()?;
        let kind = match output.status.code().map(|status| status as u8) {
            Some(0) => return Ok(()),
            Some(ABSENT) => FailureKind::Absent,
            Some(FORBIDDEN) => FailureKind::Forbidden,
            _ => FailureKind::Permanent,
        };
        Err(Failure::new(
            kind,
            String::from_utf8_lossy(&output.stderr)
                .trim()
                .trim_start_matches("error: "),
        ))
    }

    /// The other side of [`through_helper`](Self::through_helper). Returns the exit status.
    #[cfg(feature = "internal")]
    pub(crate) fn help(&self, name: &str, file: &Path, fetcher: &Fetcher) -> Result<u8> {
        match self.download(name, file, fetcher) {
            Ok(()) => Ok(0),
            Err(failure) if failure.kind == FailureKind::Absent => Ok(ABSENT),
            Err(failure) if failure.kind == FailureKind::Forbidden => Ok(FORBIDDEN),
            Err(failure) => Err(super::as_error(failure)),
        }
    }

    #[cfg(any(feature = "download", feature = "curl"))]
    fn get(&self, name: &str, file: &Path, fetcher: &Fetcher) -> Result<(), Failure> {
        let mut reply = self.client(fetcher)?.get(&self.url(Method::Get, name)?)?;
        fetcher
            .receive(&mut reply.body, reply.length, file)
            .map(drop)
    }

    #[cfg(not(any(feature = "download", feature = "curl")))]
    fn get(&self, _name: &str, _file: &Path, _fetcher: &Fetcher) -> Result<(), Failure> {
        Err(crate::fetch::no_http_client())
    }

    /// Replaces the remote's file whole, or not at all.
    #[cfg(feature = "internal")]
    pub(super) fn upload(&self, name: &str, file: &Path, fetcher: &Fetcher) -> Result<(), Failure> {
        use crate::error::At;
        let RemoteKind::Directory(dir) = &self.place else {
            return self
                .client(fetcher)?
                .put(&self.url(Method::Put, name)?, &fs::open(file)?);
        };
        let scratch = fs::Scratch::among_users_files(dir)?;
        let new = scratch.path().join("upload");
        let mut copy = File::create(&new).at("create", &new)?;
        // A network file system may report a full disk only when asked to finish.
        io::copy(&mut fs::open(file)?, &mut copy)
            .and_then(|_| copy.sync_all())
            .at("write", &dir.join(name))?;
        drop(copy);
        Ok(fs::rename(&new, &dir.join(name))?)
    }

    #[cfg(any(feature = "download", feature = "curl"))]
    fn client(&self, fetcher: &Fetcher) -> Result<crate::fetch::http::Client> {
        let token = settings::setting("SYSFORGE_REMOTE_CACHE_TOKEN")?;
        let could_own_token =
            |other: &String| crate::fetch::http::could_own_token(other, &self.typed);
        Ok(crate::fetch::http::Client {
            is_token_in_doubt: Self::listed()?.iter().any(could_own_token),
            limits: fetcher.limits,
            token: token.map(|token| token.as_str().trim_start_matches("Bearer ").to_owned()),
            allow_plain: settings::switch("SYSFORGE_REMOTE_CACHE_ALLOW_HTTP")?,
            is_s3: matches!(self.place, RemoteKind::Bucket(_)),
        })
    }

    fn url(&self, method: Method, name: &str) -> Result<String, Failure> {
        match &self.place {
            RemoteKind::Directory(_) => Err(Failure::permanent("a directory has no URL")),
            RemoteKind::Server(base) => Ok(join_url(base, name)),
            RemoteKind::Bucket(bucket) => {
                let signed = self.presign.map_or(Ok(None), |presign| {
                    presign(bucket, method, &bucket.object(name))
                });
                Ok(signed
                    .map_err(Failure::permanent)?
                    .unwrap_or_else(|| bucket.public_url(name)))
            }
        }
    }

    /// Whether the user has credentials for it, which this build script cannot use.
    pub(crate) fn needs_pull(&self) -> bool {
        let has_credentials = env::unwatched("AWS_ACCESS_KEY_ID").is_some();
        matches!(self.place, RemoteKind::Bucket(_))
            && has_credentials
            && env::unwatched(HELPER_VARIABLE).is_none()
    }
}
