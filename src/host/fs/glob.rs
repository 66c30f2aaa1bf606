//! Finding the files that fit a pattern.

use super::{children, file_name};
use crate::text::wildcard;
use std::path::{Path, PathBuf};

/// The existing paths that fit `pattern`, which starts at `base`. It may hold `*` in any component,
/// and `**` in place of any number of directories.
pub(crate) fn glob(base: &Path, pattern: &Path) -> Vec<PathBuf> {
    let mut found = vec![base.to_owned()];
    // A `*` in the base's own path is no wildcard.
    let mut components = pattern.strip_prefix(base).unwrap_or(pattern).components();
    while let Some(component) = components.next() {
        let text = component.as_os_str().to_string_lossy();
        let is_last = components.clone().next().is_none();
        for dir in std::mem::take(&mut found) {
            if text == "**" && !is_last {
                add_with_dirs_below(dir, &mut found);
            } else if text.contains('*') {
                let mut fitting = children(&dir);
                fitting.retain(|path| wildcard(&text, &file_name(path)));
                found.append(&mut fitting);
            } else {
                found.push(dir.join(component));
            }
        }
    }
    found.retain(|path| path.exists());
    found
}

fn add_with_dirs_below(dir: PathBuf, all: &mut Vec<PathBuf>) {
    let children = children(&dir);
    all.push(dir);
    for child in children {
        if child.is_dir() && !child.is_symlink() {
            add_with_dirs_below(child, all);
        }
    }
}
