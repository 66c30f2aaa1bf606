//! Reading a tree of files.

use anyhow::Result;
use std::fs;
use std::path::Path;

/// A file's text, which is empty if it cannot be read.
pub fn text(file: &Path) -> String {
    String::from_utf8_lossy(&fs::read(file).unwrap_or_default())
        .trim_start_matches('\u{feff}')
        .replace("\r\n", "\n")
}

/// Every file below `root`, sorted, with `/` between names. Hidden directories and links to directories are left out.
pub fn files(root: &Path) -> Vec<String> {
    let entries = walkdir::WalkDir::new(root)
        .min_depth(1)
        .sort_by_file_name()
        .into_iter();
    let visible = entries
        .filter_entry(|entry| !entry.file_name().to_string_lossy().starts_with('.'))
        .flatten();
    let mut found = Vec::new();
    for entry in visible.filter(|entry| entry.path().is_file()) {
        let relative = entry.path().strip_prefix(root).unwrap_or(entry.path());
        found.extend(
            relative
                .to_str()
                .map(|path| path.replace(std::path::MAIN_SEPARATOR, "/")),
        );
    }
    found
}

/// The directory of a path from [`files`], which is empty at the top.
pub fn directory(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(directory, _)| directory)
}

pub fn name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

pub fn stem(path: &str) -> &str {
    name(path)
        .rsplit_once('.')
        .map_or(name(path), |(stem, _)| stem)
}

pub fn extension(path: &str) -> &str {
    name(path)
        .rsplit_once('.')
        .map_or("", |(_, extension)| extension)
}

pub fn is_cxx_source(path: &str) -> bool {
    matches!(extension(path), "cc" | "cpp" | "cxx")
}

pub fn is_source(path: &str) -> bool {
    path.ends_with(".c") || is_cxx_source(path)
}

pub fn is_header(path: &str) -> bool {
    matches!(extension(path), "h" | "hh" | "hpp" | "hxx")
}

/// Whether a path lies in a directory that holds no part of the library itself.
pub fn is_aside(path: &str) -> bool {
    let aside = super::pattern!(
        r"(?i)(^|/)([a-z]*[-_]?(tests?|testing|testsuite|examples?|samples?|demos?|bench(marks?)?|fuzz(ers?|ing)?)|docs?|tools?|debian|third[-_]?party|external|deps|vendor|win(32|dows)|bindings|python|java)/"
    );
    aside.is_match(path)
}

pub fn write(file: &Path, text: &str) -> Result<()> {
    crate::files::replace(file, text.as_bytes())
}
