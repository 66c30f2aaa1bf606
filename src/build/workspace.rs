//! The fresh folder in which one build runs.

use super::Plan;
use crate::error::{At, Result, bail};
use crate::host::{cargo, env, fs, paths};
use std::path::{Path, PathBuf};

/// A file with this extension stands for a workspace that is elsewhere, and holds its path.
const POINTER: &str = "elsewhere";

/// It stays after a failure, for a look, until the library is built again.
pub(crate) struct Workspace {
    root: PathBuf,
    /// Where `OUT_DIR` lists it.
    parent: PathBuf,
    /// The prefix that the library is configured for, without its root.
    neutral_prefix: PathBuf,
}

/// Whether configure, make and libtool can work under `dir`.
pub(crate) fn is_safe(dir: &Path) -> bool {
    let punctuation: &[u8] = if cfg!(windows) { b"/_-.:~" } else { b"/_-." };
    is_short(dir)
        && paths::text(dir)
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || punctuation.contains(&byte))
}

/// Many tools for Windows stop at 260 characters, and CMake's own paths take up to half of that.
fn is_short(dir: &Path) -> bool {
    dir.as_os_str().len() <= if cfg!(windows) { 120 } else { 160 }
}

impl Workspace {
    /// Under `OUT_DIR`, or in the temporary folder if that path is too long or has odd characters.
    /// The name is new each time, since a killed build's children may still be writing to the last.
    /// A compiler cache only hits on the same paths, so with one the name stays after a clean finish.
    pub(crate) fn new(plan: &Plan<'_>) -> Result<Self> {
        let host = &plan.platform.host;
        let parent = cargo::own_dir("work")?.join(&plan.name);
        let is_steady = plan.has_launcher() && fs::children(&parent).is_empty();
        Self::clear(&parent);
        fs::create_dir(&parent)?;
        let unique = fs::random_name();
        let mut root = paths::real(&parent)
            .at("read", &parent)?
            .join(if is_steady { "cached" } else { &unique });
        // On Windows, a user's name often puts a space in every folder that they can write to.
        let will_do = |dir: &Path| {
            if host.is_windows() && !plan.uses_shell {
                is_short(dir)
            } else {
                is_safe(dir)
            }
        };
        if !will_do(&root) {
            let mut candidates: Vec<PathBuf> = env::unwatched("TMPDIR")
                .into_iter()
                .map(PathBuf::from)
                .collect();
            candidates.extend(if host.is_windows() {
                vec![std::env::temp_dir()]
            } else {
                vec!["/tmp".into(), "/var/tmp".into()]
            });
            let real = candidates.iter().filter_map(|dir| paths::real(dir).ok());
            let Some(temporary) = real
                .map(|dir| dir.join(format!("sysforge-{unique}")))
                .find(|dir| will_do(dir))
            else {
                bail!(
                    Config,
                    "native builds need a short path without spaces; set TMPDIR to such a folder"
                );
            };
            fs::write(&root.with_extension(POINTER), paths::text(&temporary))?;
            root = temporary;
        }
        fs::create_private_dir(&root)?;
        let neutral = host
            .neutral_prefix(&plan.platform.target)
            .trim_start_matches("C:")
            .trim_start_matches('/');
        Ok(Self {
            root,
            parent,
            neutral_prefix: Path::new(neutral).join(&plan.name),
        })
    }

    fn clear(parent: &Path) {
        for earlier in fs::children(parent) {
            if earlier
                .extension()
                .is_some_and(|extension| extension == POINTER)
            {
                let elsewhere = PathBuf::from(fs::read_text(&earlier).unwrap_or_default());
                // A pointer that was cut short must not take a folder above the workspace along.
                if fs::file_name(&elsewhere).starts_with("sysforge-") {
                    let _ = fs::remove(&elsewhere);
                }
            }
            let _ = fs::remove(&earlier);
        }
    }

    pub(crate) fn remove(self) {
        Self::clear(&self.parent);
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

    /// Where the files land.
    pub(crate) fn prefix(&self) -> PathBuf {
        self.destdir().join(&self.neutral_prefix)
    }

    pub(crate) fn log(&self) -> PathBuf {
        self.root.join("build.log")
    }
}
