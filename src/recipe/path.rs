//! A path inside the text of a build.
//!
//! A path travels as a placeholder of its own, percent-encoded. So nothing in it is taken for
//! another placeholder. And a path that is not UTF-8 can be refused later, when it is used, since
//! setters cannot fail.

use crate::error::{Result, bail};
use crate::host::cargo;
use crate::text::percent_decode;
use std::fmt::Write;
use std::path::{Path, PathBuf};

/// What the name of such a placeholder starts with.
pub(crate) const PATH_PLACEHOLDER: &str = "sysforge-path:";

pub(crate) fn path_placeholder(path: &Path) -> String {
    let mut text = format!("{{{PATH_PLACEHOLDER}");
    for byte in cargo::in_crate(path).as_os_str().as_encoded_bytes() {
        if byte.is_ascii() && !b"%{}".contains(byte) {
            text.push(char::from(*byte));
        } else {
            let _ = write!(text, "%{byte:02X}");
        }
    }
    text + "}"
}

/// The path that follows [`PATH_PLACEHOLDER`] in a placeholder's name.
pub(crate) fn decode_path(encoded: &str) -> Result<String> {
    let path = percent_decode(encoded);
    if path.contains(char::REPLACEMENT_CHARACTER) {
        bail!(
            Config,
            "the path {path} is not UTF-8; rename it, or link to it from a path that is"
        );
    }
    Ok(path)
}

/// The paths that `text` holds as placeholders.
pub(crate) fn named_paths(text: &str) -> Vec<PathBuf> {
    let start = format!("{{{PATH_PLACEHOLDER}");
    let mut paths = Vec::new();
    for rest in text.split(&start).skip(1) {
        if let Some((encoded, _)) = rest.split_once('}')
            && let Ok(path) = decode_path(encoded)
        {
            paths.push(PathBuf::from(path));
        }
    }
    paths
}

/// Replaces the paths in `text`, for a shim, which knows no other placeholder.
pub(crate) fn expand_paths(text: &str) -> Result<String> {
    let start = format!("{{{PATH_PLACEHOLDER}");
    let mut done = String::new();
    let mut rest = text;
    while let Some((before, inside)) = rest.split_once(&start) {
        let Some((encoded, after)) = inside.split_once('}') else {
            break;
        };
        done += before;
        done += &decode_path(encoded)?;
        rest = after;
    }
    Ok(done + rest)
}
