//! Keeping a project's own downloads, such as CMake's FetchContent, off the network.

use crate::error::Error;

/// No program knows this kind of proxy, so each fails before it connects to anything. The impossible
/// port makes it an error that CMake does not retry.
const NO_WAY_OUT: &str = "sysforge-offline://sysforge-offline:99999";

pub(super) fn variables() -> Vec<(String, String)> {
    let mut variables = vec![("GIT_ALLOW_PROTOCOL".to_owned(), "file".to_owned())];
    for name in ["http_proxy", "https_proxy", "ftp_proxy", "all_proxy"] {
        variables.push((name.to_owned(), NO_WAY_OUT.to_owned()));
    }
    variables
}

/// Says what to do, if the build's `log` shows that a download was stopped.
pub(super) fn explain(error: Error, log: &str) -> Error {
    let was_stopped =
        log.contains("sysforge-offline") || (log.contains("transport '") && log.contains("' not allowed"));
    if !was_stopped {
        return error;
    }
    error.followed_by(
        "The project downloads a part of itself, which SYSFORGE_OFFLINE or CARGO_NET_OFFLINE forbids.\n\
         Pin that part as a `Library` with a source and no build, add it with `depends_on`, and give the project its \
         folder. For FetchContent, that is `.define(\"FETCHCONTENT_SOURCE_DIR_NAME\", \"{prefix:name}\")`.",
    )
}
