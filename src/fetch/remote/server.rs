//! This module reaches a remote cache over HTTP, on a plain server or in a bucket.

use super::bucket::{Method, Presign};
use super::location::{Remote, RemoteKind};
use crate::error::Result;
use crate::fetch::http::{Client, Protocol, could_own_token};
use crate::fetch::origins::join_url;
use crate::fetch::{Failure, Fetcher};
use crate::host::settings;
use std::path::Path;

/// Whether [`get`] can succeed with the features that are on.
pub(super) const HAS_CLIENT: bool = true;

/// Copies the remote's file `name` to `file`.
pub(super) fn get(
    remote: &Remote,
    name: &str,
    file: &Path,
    fetcher: &Fetcher,
) -> Result<(), Failure> {
    let mut reply = client(remote, fetcher)?.get(&url(remote, Method::Get, name)?)?;
    fetcher.receive(&mut reply.body, reply.length, file)?;
    Ok(())
}

/// A client that has the user's token for remote caches.
pub(super) fn client(remote: &Remote, fetcher: &Fetcher) -> Result<Client> {
    let token = settings::setting("SYSFORGE_REMOTE_CACHE_TOKEN")?;
    let is_token_in_doubt = Remote::listed()?
        .iter()
        .any(|other| could_own_token(other, &remote.typed));
    let protocol = if remote.is_bucket() {
        let is_signed = presign(remote).is_some();
        Protocol::S3 { is_signed }
    } else {
        Protocol::Http
    };
    Ok(Client {
        is_token_in_doubt,
        limits: fetcher.limits,
        token: token.map(|token| token.as_str().trim_start_matches("Bearer ").to_owned()),
        allow_plain: settings::switch("SYSFORGE_REMOTE_CACHE_ALLOW_HTTP")?,
        protocol,
    })
}

/// The address of the remote's file `name`. For a bucket, it is signed if that is possible.
pub(super) fn url(remote: &Remote, method: Method, name: &str) -> Result<String, Failure> {
    let bucket = match &remote.kind {
        RemoteKind::Directory(_) => return Err(Failure::permanent("a directory has no URL")),
        RemoteKind::Server(base) => return Ok(join_url(base, name)),
        RemoteKind::Bucket(bucket) => bucket,
    };
    match presign(remote) {
        Some(presign) => presign(bucket, method, &bucket.object(name)).map_err(Failure::permanent),
        None => Ok(bucket.public_url(name)),
    }
}

fn presign(remote: &Remote) -> Option<&Presign> {
    remote.access.as_ref()?.presign.as_ref()
}
