//! This module downloads one file of a remote cache, in the way that suits the kind of remote.

use super::location::{Remote, RemoteKind};
use super::{helper, server};
use crate::fetch::{Failure, FailureKind, Fetcher};
use std::fs::File;
use std::io;
use std::path::Path;

/// Copies the remote's file `name` to `file`.
pub(super) fn download(
    remote: &Remote,
    name: &str,
    file: &Path,
    fetcher: &Fetcher,
) -> Result<(), Failure> {
    if let RemoteKind::Directory(dir) = &remote.kind {
        return copy_from_dir(dir, name, file, fetcher);
    }
    // The command must not call itself.
    let is_script = remote.access.is_none();
    if (remote.is_bucket() || !server::HAS_CLIENT)
        && is_script
        && let Some(program) = helper::program()
    {
        return helper::download(&program, remote, name, file);
    }
    if let RemoteKind::Bucket(bucket) = &remote.kind
        && is_script
        && bucket.may_be_elsewhere()
    {
        return Err(Failure::permanent(
            "your AWS configuration names a server, and only the command reads that; run `cargo \
             sysforge pull`, or set AWS_ENDPOINT_URL",
        ));
    }
    server::get(remote, name, file, fetcher)
}

fn copy_from_dir(dir: &Path, name: &str, file: &Path, fetcher: &Fetcher) -> Result<(), Failure> {
    if !dir.is_dir() {
        return Err(Failure::permanent("there is no such directory"));
    }
    match File::open(dir.join(name)) {
        Ok(mut original) => {
            fetcher.receive(&mut original, None, file)?;
            Ok(())
        }
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => {
            Err(Failure::new(FailureKind::Absent, cause))
        }
        Err(cause) => Err(Failure::permanent(format!("cannot read {name}: {cause}"))),
    }
}
