//! The files and folders that a build's commands, flags and variables name. Any tool may read those.

use crate::fields::Fields;
use crate::host::binary::{self, Signature};
use crate::host::{cargo, fs, paths};
use crate::recipe::{expand_paths, named_paths};
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

/// The absolute paths in `text`, wherever they may start and end.
pub(super) fn paths_in(text: &str) -> Vec<&str> {
    let is_separator = |c: char| " =,;@\"'".contains(c) || (c == ':' && !cfg!(windows));
    let mut found = Vec::new();
    // A path may hold a space, and then it is the whole value.
    for piece in text.split(is_separator).chain([text.split_once('=').map_or(text, |(_, value)| value)]) {
        let start = if piece.starts_with('-') && !cfg!(windows) { piece.find(['/', '<']) } else { Some(0) };
        let path = start.map_or("", |start| &piece[start..]);
        if path.starts_with('<') || Path::new(path).is_absolute() {
            found.push(path.trim_end_matches('/'));
        }
    }
    found
}

/// `inputs` are those of the key, with this machine's paths.
pub(super) fn in_inputs(inputs: &Fields) -> BTreeSet<PathBuf> {
    let (own, out_dir) = (cargo::in_crate(Path::new("")), cargo::out_dir().unwrap_or_default());
    let mut found = BTreeSet::new();
    for (name, value) in inputs.iter().filter(|(name, _)| !name.starts_with("dependency") && *name != "recipe input") {
        let (given, text) = (named_paths(value), expand_paths(value).unwrap_or_default());
        // Of a folder of headers, only those count that a compiler reads.
        let is_option = |word: &str| word.starts_with("-I") || word.starts_with("-L");
        let is_searched = ["compiler includes", "inherited"].contains(&name)
            || value.split([' ', '=', ',', '"', '\'']).any(is_option);
        for path in paths_in(&text).into_iter().map(PathBuf::from).chain(given.iter().cloned()) {
            let has_pattern = path.to_string_lossy().contains('*');
            let path = path.ancestors().find(|above| !above.to_string_lossy().contains('*')).unwrap_or(&path);
            let is_recipes = has_pattern || path.starts_with(&own) || given.iter().any(|known| known == path);
            let is_wanted = if path.is_dir() {
                let holds_own =
                    [&own, &out_dir].iter().any(|dir| paths::resolved(dir).starts_with(paths::resolved(path)));
                is_recipes && !is_searched && !holds_own && !paths::is_default_dir(path) && fs::is_small(path)
            } else {
                // A library is told where its settings will be when it runs.
                path.is_file() && !path.starts_with("/etc") && (is_recipes || !is_machine_program(path))
            };
            if is_wanted {
                found.insert(path.to_owned());
            }
        }
    }
    found
}

fn is_machine_program(file: &Path) -> bool {
    let is_library = [".so", ".dylib"].iter().any(|end| fs::file_name(file).contains(end));
    let start = binary::start_of(file, 64).unwrap_or_default();
    fs::is_executable(file) && !is_library && (Signature::of(&start).is_some() || start.starts_with(b"MZ"))
}

/// Whether the file is a build tool or belongs to one. A machine without those can still use a build.
pub(super) fn is_build_tools(file: &Path) -> bool {
    const TOOLS: &[&str] = &[
        "cmake",
        "make",
        "gmake",
        "ninja",
        "meson",
        "python",
        "perl",
        "pkg-config",
        "pkgconf",
        "sh",
        "bash",
        "env",
        "nice",
    ];
    let name = fs::file_name(file);
    let plain_name = name.trim_end_matches(".exe").trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
    let is_tools_folder =
        |dir: &Path| dir.ends_with("mesonbuild") || dir.join("Modules/CMakeCInformation.cmake").is_file();
    (TOOLS.contains(&plain_name) && fs::is_executable(file)) || file.ancestors().skip(1).any(is_tools_folder)
}
