//! These functions list a tree of files, and tell from a file's path what it is.

use super::pattern;
use anyhow::Result;
use std::fs;
use std::path::{MAIN_SEPARATOR, Path};
use walkdir::{DirEntry, WalkDir};

/// A file's text, which is empty if the file cannot be read.
pub fn text(file: &Path) -> String {
    String::from_utf8_lossy(&fs::read(file).unwrap_or_default())
        .trim_start_matches('\u{feff}')
        .replace("\r\n", "\n")
}

/// Replaces a file, and makes its directory if necessary.
pub fn write(file: &Path, text: &str) -> Result<()> {
    crate::files::replace(file, text.as_bytes())
}

/// The relative path of every file below `root`, sorted, with `/` between names. Hidden entries
/// and links to directories are left out.
pub fn files(root: &Path) -> Vec<String> {
    let walk = WalkDir::new(root).min_depth(1).sort_by_file_name();
    let mut found = Vec::new();
    for entry in walk.into_iter().filter_entry(is_visible).flatten() {
        if entry.path().is_file()
            && let Ok(relative) = entry.path().strip_prefix(root)
            && let Some(relative) = relative.to_str()
        {
            found.push(relative.replace(MAIN_SEPARATOR, "/"));
        }
    }
    found
}

fn is_visible(entry: &DirEntry) -> bool {
    !entry.file_name().to_string_lossy().starts_with('.')
}

/// Like [`files`], but without the files that are [aside](is_aside).
pub fn library_files(root: &Path) -> Vec<String> {
    let mut found = files(root);
    found.retain(|file| !is_aside(file));
    found
}

/// Whether a path lies in a directory that holds no part of the library itself, such as `tests`.
pub fn is_aside(path: &str) -> bool {
    let aside = pattern!(
        r"(?ix) (^|/) (
            [a-z]* [-_]? (
                tests? | testing | testsuite | examples? | samples? | demos?
                | bench(marks?)? | fuzz(ers?|ing)?
            )
            | docs? | tools? | debian | third[-_]?party | external | deps | vendor
            | win(32|dows) | bindings | python | java
        ) /"
    );
    aside.is_match(path)
}

/// The directory of a path from [`files`], which is empty at the top.
pub fn directory(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(directory, _)| directory)
}

/// How many directories lead to a path from [`files`].
pub fn depth(path: &str) -> usize {
    path.matches('/').count()
}

pub fn name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

pub fn stem(path: &str) -> &str {
    let name = name(path);
    name.rsplit_once('.').map_or(name, |(stem, _)| stem)
}

pub fn extension(path: &str) -> &str {
    match name(path).rsplit_once('.') {
        Some((_, extension)) => extension,
        None => "",
    }
}

pub fn is_c_source(path: &str) -> bool {
    extension(path) == "c"
}

pub fn is_cxx_source(path: &str) -> bool {
    matches!(extension(path), "cc" | "cpp" | "cxx")
}

pub fn is_source(path: &str) -> bool {
    is_c_source(path) || is_cxx_source(path)
}

pub fn is_header(path: &str) -> bool {
    matches!(extension(path), "h" | "hh" | "hpp" | "hxx")
}
