//! A source or a patch as a user writes it in a variable.

use crate::digest::{parse_commit, parse_sha256};
use crate::error::Result;
use crate::host::typed::typed_path;
use crate::host::variable::Variable;
use crate::recipe::{Archive, Directory, Git, Location, Patch, PatchFile};

pub(super) fn user_source(value: &Variable) -> Result<Location> {
    const FORMS: &str = "use a directory, PATH-OR-URL#sha256=HEX, or git+URL#COMMIT";
    let text = value.as_str();
    if let Some(rest) = text.strip_prefix("git+") {
        let (url, commit) = rest.rsplit_once('#').ok_or_else(|| value.invalid(FORMS))?;
        let commit = parse_commit(commit).map_err(|error| value.invalid(&error.to_string()))?;
        let mut git = Git::new(url, commit);
        git.from_user = true;
        return Ok(Location::Git(git));
    }
    if let Some(archive) = with_hash(value, text)? {
        return Ok(Location::Archive(archive));
    }
    if is_url(text) || typed_path(text).is_file() {
        return Err(value.invalid(&format!(
            "an archive needs its hash, which `sha256sum` prints; {FORMS}"
        )));
    }
    Ok(Location::Directory(Directory::new(value.to_dir()?)))
}

/// Reads `item`, which is one of the patches that `value` lists.
pub(super) fn user_patch(value: &Variable, item: &str) -> Result<Patch> {
    if let Some(archive) = with_hash(value, item)? {
        return Ok(Patch::from_file(PatchFile::Download(archive)));
    }
    if is_url(item) {
        return Err(value.invalid("a patch from a URL needs its hash: URL#sha256=HEX"));
    }
    Ok(Patch::new(value.existing(item)?))
}

fn is_url(text: &str) -> bool {
    text.contains("://") && !text.starts_with("file://")
}

/// Reads `PATH-OR-URL#sha256=HEX`. The result is `None` if `item` does not have that form.
fn with_hash(value: &Variable, item: &str) -> Result<Option<Archive>> {
    let Some((location, fragment)) = item.rsplit_once('#') else {
        return Ok(None);
    };
    // The `#` may be part of a file's name.
    if typed_path(item).exists() {
        return Ok(None);
    }
    let sha256 = parse_sha256(fragment).map_err(|error| value.invalid(&error.to_string()))?;
    let mut archive = Archive::new(location, sha256);
    if !is_url(location) {
        archive.url = value.existing(location)?.display().to_string();
    }
    archive.from_user = true;
    Ok(Some(archive))
}
