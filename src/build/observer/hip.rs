//! Making a HIP compile independent of the workspace's path, which `-ffile-prefix-map` does not.

use super::command_line::CommandLine;
use crate::host::{fs, hash, paths};
use std::ffi::OsString;
use std::path::{Path, PathBuf};

/// clang names a unit's symbols after a hash of its path, and writes that path into the GPU's bitcode.
pub(super) fn make_reproducible(command: &mut Vec<OsString>, line: &CommandLine<'_>, dir: &Path, workspace: &Path) {
    let has_start = |start: &str| line.words.iter().any(|word| word.starts_with(start));
    let is_hip = line.values("-x").contains(&"hip") || has_start("--offload-arch=gfx");
    let [source] = line.sources()[..] else { return };
    let Ok(below) = dir.strip_prefix(workspace) else { return };
    if !is_hip || !line.has(&["-c"]) || has_start("-fopenmp-targets") {
        return;
    }
    if let Ok(in_workspace) = Path::new(source).strip_prefix(workspace) {
        let up: PathBuf = below.iter().map(|_| "..").collect();
        for word in command.iter_mut().filter(|word| *word == source) {
            *word = up.join(in_workspace).into();
        }
    }
    if !has_start("-cuid=") && !has_start("-fuse-cuid=") {
        // No two units of a program may have the same, and one file may be compiled twice.
        let object = dir.join(line.values("-o").last().unwrap_or(&""));
        let names = [dir.join(source), object].map(|file| paths::text(file.strip_prefix(workspace).unwrap_or(&file)));
        let text = fs::read_text(&dir.join(source)).unwrap_or_default();
        let identity = hash::of_bytes(format!(
            "{}\0{}\0{text}",
            names.join("\0"),
            line.values("-D").join("\0").replace(&paths::text(workspace), "")
        ));
        command.push(format!("-cuid={}", &identity[..16]).into());
    }
}
