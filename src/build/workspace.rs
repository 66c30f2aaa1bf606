//! The fresh directory in which one build runs.
//!
//! It is in `OUT_DIR/sysforge/work`, or in the temporary directory if that path is long or has odd
//! characters. A failed build's directory stays until the next attempt.

use crate::error::{At, Result, bail};
use crate::host::{cargo, env, fs, paths};
use crate::plan::Plan;
use std::path::{Path, PathBuf};

/// A file with this extension stands for a workspace that is outside `OUT_DIR`, and holds its path.
const POINTER: &str = "elsewhere";

/// How the name of such a workspace starts.
const OUTSIDE_NAME: &str = "sysforge-";

/// After a failure it stays, so that the user can look at it, until the library is built again.
pub(crate) struct Workspace {
    root: PathBuf,
    /// The directory under `OUT_DIR` that holds the workspace, or the pointer to it.
    parent: PathBuf,
    /// The prefix that the library is configured for, as a relative path.
    neutral_prefix: PathBuf,
}

/// Whether configure, make and libtool can work under `dir`.
pub(crate) fn is_safe(dir: &Path) -> bool {
    let punctuation: &[u8] = if cfg!(windows) { b"/_-.:~" } else { b"/_-." };
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || punctuation.contains(&byte);
    is_short(dir) && paths::text(dir).bytes().all(is_plain)
}

/// Many tools for Windows stop at 260 characters, and CMake's own paths take up to half of that.
fn is_short(dir: &Path) -> bool {
    dir.as_os_str().len() <= if cfg!(windows) { 120 } else { 160 }
}

impl Workspace {
    /// Makes a workspace under `OUT_DIR`, or in the temporary directory if the build's tools cannot
    /// work with that path.
    pub(crate) fn new(plan: &Plan<'_>) -> Result<Self> {
        let parent = cargo::own_dir("work")?.join(&plan.name);
        // The name is normally new each time, since a killed build's children may still be writing
        // to the last workspace. But a compiler cache hits only on the same paths, so with one, the
        // name stays the same for as long as builds end cleanly.
        let has_launcher = plan
            .tools
            .as_ref()
            .is_some_and(|tools| tools.c.launcher.is_some());
        let name = if has_launcher && fs::children(&parent).is_empty() {
            "cached".to_owned()
        } else {
            fs::random_name()
        };
        clear(&parent);
        fs::create_dir(&parent)?;
        let mut root = paths::real(&parent).at("read", &parent)?.join(name);
        if !suits(plan, &root) {
            let elsewhere = in_temporary_dir(plan)?;
            fs::write(&root.with_extension(POINTER), paths::text(&elsewhere))?;
            root = elsewhere;
        }
        fs::create_private_dir(&root)?;
        let neutral = plan.platform.host.neutral_prefix(&plan.platform.target);
        let relative = neutral.trim_start_matches("C:").trim_start_matches('/');
        Ok(Self {
            root,
            parent,
            neutral_prefix: Path::new(relative).join(&plan.name),
        })
    }

    pub(crate) fn remove(self) {
        clear(&self.parent);
    }

    pub(crate) fn root(&self) -> &Path {
        &self.root
    }

    pub(crate) fn source(&self) -> PathBuf {
        self.root.join("source")
    }

    /// Holds each dependency's prefix, under its name.
    pub(crate) fn dependencies(&self) -> PathBuf {
        self.root.join("deps")
    }

    pub(crate) fn destdir(&self) -> PathBuf {
        self.root.join("stage")
    }

    /// Where the installed files land.
    pub(crate) fn prefix(&self) -> PathBuf {
        self.destdir().join(&self.neutral_prefix)
    }

    pub(crate) fn log(&self) -> PathBuf {
        self.root.join("build.log")
    }
}

/// Whether the plan's tools can work under `dir`.
fn suits(plan: &Plan<'_>, dir: &Path) -> bool {
    // On Windows, a user's name often puts a space in every directory that they can write to. Tools
    // that use no shell cope with that.
    if plan.platform.host.is_windows() && !plan.procedure.uses_shell {
        is_short(dir)
    } else {
        is_safe(dir)
    }
}

fn in_temporary_dir(plan: &Plan<'_>) -> Result<PathBuf> {
    let mut candidates = Vec::new();
    if let Some(dir) = env::unwatched("TMPDIR") {
        candidates.push(PathBuf::from(dir));
    }
    if plan.platform.host.is_windows() {
        candidates.push(std::env::temp_dir());
    } else {
        candidates.push("/tmp".into());
        candidates.push("/var/tmp".into());
    }
    for dir in candidates {
        if let Ok(real) = paths::real(&dir) {
            let root = real.join(format!("{OUTSIDE_NAME}{}", fs::random_name()));
            if suits(plan, &root) {
                return Ok(root);
            }
        }
    }
    bail!(
        Config,
        "native builds need a short path without spaces; set TMPDIR to such a directory"
    )
}

/// Removes the workspaces in `parent`, and those that it points to.
fn clear(parent: &Path) {
    for earlier in fs::children(parent) {
        if earlier.extension() == Some(POINTER.as_ref()) {
            let elsewhere = PathBuf::from(fs::read_text(&earlier).unwrap_or_default());
            // A pointer that was cut short could name a directory above the workspace.
            if fs::file_name(&elsewhere).starts_with(OUTSIDE_NAME) {
                let _ = fs::remove(&elsewhere);
            }
        }
        let _ = fs::remove(&earlier);
    }
}
