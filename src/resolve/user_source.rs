//! A source or a patch as a user writes it in a variable.

use crate::error::Result;
use crate::host::paths;
use crate::host::variable::Variable;
use crate::recipe::{Archive, Directory, Git, Location, Patch, PatchFile};

pub(super) fn user_source(value: &Variable) -> Result<Location> {
    const FORMS: &str = "use a folder, PATH-OR-URL#sha256=HEX, or git+URL#COMMIT";
    let text = value.as_str();
    if let Some(rest) = text.strip_prefix("git+") {
        let (url, commit) = rest.rsplit_once('#').ok_or_else(|| value.invalid(FORMS))?;
        let commit =
            crate::text::parse_commit(commit).map_err(|error| value.invalid(&error.to_string()))?;
        return Ok(Location::Git(Git {
            from_user: true,
            ..Git::new(url, commit)
        }));
    }
    if let Some(archive) = hashed(value, text)? {
        return Ok(Location::Archive(archive));
    }
    if is_url(text) || paths::typed_path(text).is_file() {
        return Err(value.invalid(&format!(
            "an archive needs its hash, which `sha256sum` prints; {FORMS}"
        )));
    }
    Ok(Location::Directory(Directory::new(value.to_dir()?)))
}

pub(super) fn user_patch(value: &Variable, item: &str) -> Result<Patch> {
    match hashed(value, item)? {
        Some(archive) => Ok(Patch::from_file(PatchFile::Download(archive))),
        None if is_url(item) => {
            Err(value.invalid("a patch from a URL needs its hash: URL#sha256=HEX"))
        }
        None => Ok(Patch::new(value.existing(item)?)),
    }
}

fn is_url(text: &str) -> bool {
    text.contains("://") && !text.starts_with("file://")
}

/// Reads `PATH-OR-URL#sha256=HEX`.
fn hashed(value: &Variable, item: &str) -> Result<Option<Archive>> {
    let Some((location, fragment)) = item
        .rsplit_once('#')
        .filter(|_| !paths::typed_path(item).exists())
    else {
        return Ok(None);
    };
    let sha256 =
        crate::text::parse_sha256(fragment).map_err(|error| value.invalid(&error.to_string()))?;
    let location = if is_url(location) {
        location.to_owned()
    } else {
        value.existing(location)?.display().to_string()
    };
    Ok(Some(Archive {
        from_user: true,
        ..Archive::new(location, sha256)
    }))
}
