//! Asking CMake about a build. A query is an empty file, and its answer appears when CMake configures.

use crate::build::Run;
use crate::error::Result;
use crate::host::fs;
use crate::text::json_string;
use std::path::Path;

const DIR: &str = ".cmake/api/v1";

pub(super) fn ask_for_targets(run: &Run<'_>) -> Result<()> {
    fs::write(&run.build_dir().join(DIR).join("query/codemodel-v2"), "")
}

/// The targets that make static libraries, and that are installed if any is.
pub(super) fn static_libraries(run: &Run<'_>) -> Vec<String> {
    // The target's own members are indented once.
    let own = |reply: &str, name: &str| {
        reply
            .lines()
            .find_map(|line| member(line.strip_prefix('\t')?, name))
    };
    let is_installed = |reply: &String| reply.contains("\n\t\"install\" :");
    let mut archives = replies(run, "target");
    archives.retain(|reply| own(reply, "type").as_deref() == Some("STATIC_LIBRARY"));
    if archives.iter().any(is_installed) {
        archives.retain(is_installed);
    }
    archives
        .iter()
        .filter_map(|reply| own(reply, "name"))
        .collect()
}

fn replies(run: &Run<'_>, kind: &str) -> Vec<String> {
    let files = fs::glob(
        &run.build_dir().join(DIR),
        Path::new(&format!("reply/{kind}-*.json")),
    );
    files
        .iter()
        .filter_map(|file| fs::read_text(file).ok())
        .collect()
}

/// CMake writes each member on a line of its own.
fn member(line: &str, name: &str) -> Option<String> {
    json_string(
        line.strip_prefix('"')?
            .strip_prefix(name)?
            .strip_prefix("\" : ")?,
    )
}
