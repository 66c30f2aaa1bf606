//! This module stands in for `server.rs` where no feature brings an HTTP client.

use super::location::Remote;
use crate::fetch::{Failure, Fetcher, no_http_client};
use std::path::Path;

pub(super) const HAS_CLIENT: bool = false;

pub(super) fn get(_: &Remote, _name: &str, _file: &Path, _: &Fetcher) -> Result<(), Failure> {
    Err(no_http_client())
}
