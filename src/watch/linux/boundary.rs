//! Telling the paths inside the workspace from those outside it.
//!
//! A path that starts in the workspace can still leave it, through `..` or through a link. The
//! check runs for every system call while a process waits, in code that Cargo does not optimise. So
//! paths are kept as text, and the usual ones are decided without asking the file system.

use crate::host::paths;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

/// The kernel gives up on a path after following this many links.
pub(super) const MOST_LINKS: usize = 40;

pub(super) struct Boundary {
    /// The workspace, with a slash at its end.
    root: String,
    /// Whether a link in the workspace may lead out of it. Few builds have such a link, and without
    /// one, the text of a path shows whether it stays inside.
    has_way_out: bool,
    /// Whether the workspace has any link. After one, `..` may climb further than the text shows.
    has_links: bool,
}

impl Boundary {
    pub(super) fn new(workspace: &Path) -> Self {
        let mut boundary = Self {
            root: format!("{}/", paths::text(workspace)),
            has_way_out: false,
            has_links: false,
        };
        boundary.look_for_links();
        boundary
    }

    /// Notes every link that is in the workspace at present.
    pub(super) fn look_for_links(&mut self) {
        let mut unread = vec![PathBuf::from(&self.root)];
        while let Some(dir) = unread.pop() {
            let Ok(entries) = dir.read_dir() else {
                continue;
            };
            for entry in entries.flatten() {
                let Ok(kind) = entry.file_type() else {
                    continue;
                };
                if kind.is_dir() {
                    unread.push(entry.path());
                } else if kind.is_symlink() {
                    let target = entry.path().read_link().unwrap_or_default();
                    self.add_link(&paths::text(&entry.path()), &paths::text(&target));
                }
            }
        }
    }

    /// Notes a link, in case it leads out of the workspace.
    pub(super) fn add_link(&mut self, link: &str, target: &str) {
        self.has_links = true;
        // The link's own directory may be reached through other links.
        let dir = paths::resolved(Path::new(link).parent().unwrap_or(Path::new("/")));
        if !self.is_inside_as_written(&paths::text(&dir.join(target))) {
            self.has_way_out = true;
        }
    }

    /// Notes that what is at `path` is about to get another name. A relative link then leads
    /// somewhere else, and so does each one below a directory.
    pub(super) fn add_move(&mut self, path: &str) {
        if let Ok(metadata) = Path::new(path).symlink_metadata()
            && (metadata.is_symlink() || (metadata.is_dir() && self.has_links))
        {
            self.has_way_out = true;
        }
    }

    /// Returns the path outside the workspace that the absolute `path` stands for, or `None` if it
    /// stays inside. Links outside the workspace are not resolved.
    ///
    /// `follows_last_link` is false for a call such as `lstat`, which is about a link itself.
    pub(super) fn outside(&self, path: String, follows_last_link: bool) -> Option<String> {
        if !path.starts_with(self.root.as_str()) {
            let is_workspace = path == self.root[..self.root.len() - 1];
            return if is_workspace { None } else { Some(path) };
        }
        let may_mislead = self.has_way_out || (self.has_links && has_two_dots(&path));
        if !may_mislead && self.is_inside_as_written(&path) {
            return None;
        }
        self.walk(path, follows_last_link)
    }

    /// Whether `real`, which must have no links and no `..`, is the workspace or lies in it.
    fn holds(&self, real: &Path) -> bool {
        real.starts_with(&self.root)
    }

    /// Whether `path` stays in the workspace, provided that none of its components is a link.
    fn is_inside_as_written(&self, path: &str) -> bool {
        let Some(below) = path.strip_prefix(self.root.as_str()) else {
            return self.holds(Path::new(path));
        };
        if !has_two_dots(below) {
            return true;
        }
        let mut depth = 0;
        for part in below.split('/') {
            match part {
                "" | "." => {}
                ".." if depth == 0 => return false,
                ".." => depth -= 1,
                _ => depth += 1,
            }
        }
        true
    }

    /// Follows `path` as the kernel would, until it leaves the workspace. Returns `None` if it
    /// never does.
    fn walk(&self, mut path: String, follows_last_link: bool) -> Option<String> {
        for _ in 0..MOST_LINKS {
            let Some(below) = path.strip_prefix(self.root.as_str()) else {
                if self.holds(Path::new(&path)) {
                    return None;
                }
                return Some(path);
            };
            path = self.first_detour(below, follows_last_link)?;
        }
        None
    }

    /// Follows `below` from the workspace, until it meets a link or climbs out through `..`.
    /// Returns the absolute path with which the kernel would go on, or `None` if neither happens.
    fn first_detour(&self, below: &str, follows_last_link: bool) -> Option<String> {
        let mut here = PathBuf::from(&self.root);
        let mut rest = below;
        while !rest.is_empty() {
            let (part, after) = rest.split_once('/').unwrap_or((rest, ""));
            // A link is always followed if a slash comes after it.
            let is_followed = follows_last_link || part.len() < rest.len();
            rest = after;
            if part == ".." {
                here.pop();
                if !self.holds(&here) {
                    return Some(joined(&here, rest));
                }
            } else if !part.is_empty() && part != "." {
                match here.join(part).read_link() {
                    Ok(target) if is_followed => return Some(joined(&here.join(target), rest)),
                    // `InvalidInput` only says that this is no link. After any other error, the
                    // kernel's lookup ends here too, inside the workspace.
                    Err(error) if error.kind() != ErrorKind::InvalidInput => return None,
                    _ => here.push(part),
                }
            }
        }
        None
    }
}

/// Removes `.`, doubled slashes and a last slash. What `..` means depends on links, so it stays.
pub(super) fn tidy(path: &str) -> String {
    paths::text(&Path::new(path).components().collect::<PathBuf>())
}

/// Like `Path::join`, but an empty `rest` adds no slash.
fn joined(start: &Path, rest: &str) -> String {
    if rest.is_empty() {
        paths::text(start)
    } else {
        paths::text(&start.join(rest))
    }
}

/// The same as `text.contains("..")`, which is slow without optimisation.
fn has_two_dots(text: &str) -> bool {
    // SAFETY: both pointers come with their lengths.
    let found = unsafe { libc::memmem(text.as_ptr().cast(), text.len(), c"..".as_ptr().cast(), 2) };
    !found.is_null()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::host::fs::{self, Scratch};

    #[test]
    fn links_and_climbing_lead_out() {
        let scratch = Scratch::new(&std::env::temp_dir()).unwrap();
        let top = paths::text(&paths::resolved(scratch.path()));
        let at = |below: &str| format!("{top}/{below}");
        fs::create_dir(at("work/a/b").as_ref()).unwrap();
        fs::symlink("a/b".as_ref(), at("work/inner").as_ref()).unwrap();
        let mut boundary = Boundary::new(at("work").as_ref());
        assert!(!boundary.has_way_out);
        assert_eq!(boundary.outside(at("work/a/../x"), true), None);
        assert_eq!(boundary.outside(at("work"), true), None);
        assert_eq!(boundary.outside(at("workshop"), true), Some(at("workshop")));
        assert_eq!(boundary.outside(at("work/a/../../x"), true), Some(at("x")));
        assert_eq!(boundary.outside(at("work/../work/a"), true), None);

        fs::symlink("..".as_ref(), at("work/a/up").as_ref()).unwrap();
        boundary.look_for_links();
        assert_eq!(boundary.outside(at("work/a/up/../x"), true), Some(at("x")));
        boundary.add_move(&at("work/a/up"));
        fs::rename(at("work/a/up").as_ref(), at("work/up").as_ref()).unwrap();
        assert_eq!(boundary.outside(at("work/up/x"), true), Some(at("x")));

        fs::symlink("/opt/sdk".as_ref(), at("work/a/b/sdk").as_ref()).unwrap();
        boundary.look_for_links();
        assert_eq!(
            boundary.outside(at("work/inner/sdk/x.h"), false),
            Some("/opt/sdk/x.h".to_owned())
        );
        assert_eq!(
            boundary.outside(at("work/inner/sdk"), true),
            Some("/opt/sdk".to_owned())
        );
        assert_eq!(boundary.outside(at("work/inner/sdk"), false), None);
    }
}
