//! The fresh folder in which one build runs.

use crate::error::{At, Result, bail};
use crate::host::{cargo, env, fs};
use crate::store::relocate::NEUTRAL;
use std::path::{Path, PathBuf};

/// It stays after a failure, for a look, until the library is built again.
pub(crate) struct Workspace {
    root: PathBuf,
    /// Where `OUT_DIR` lists it.
    parent: PathBuf,
    name: String,
}

/// Whether configure, make and libtool can work under `dir`.
pub(crate) fn is_safe(dir: &Path) -> bool {
    let is_safe_byte = |byte: u8| byte.is_ascii_alphanumeric() || b"/_-.".contains(&byte);
    dir.to_str().is_some_and(|text| text.len() <= 160 && text.bytes().all(is_safe_byte))
}

impl Workspace {
    /// Under `OUT_DIR`, or in the temporary folder if that path is too long or has odd characters.
    /// The name is new each time, since a killed build's children may still be writing to the last.
    /// A compiler cache only hits on the same paths, so with one the name stays after a clean finish.
    pub(crate) fn new(name: &str, has_compiler_cache: bool) -> Result<Self> {
        let parent = cargo::own_dir("work")?.join(name);
        let is_steady = has_compiler_cache && fs::children(&parent).is_empty();
        Self::clear(&parent);
        fs::create_dir(&parent)?;
        let unique = fs::random_name();
        let mut root = parent.canonicalize().at("read", &parent)?.join(if is_steady { "cached" } else { &unique });
        if !is_safe(&root) {
            let candidates = env::unwatched("TMPDIR").into_iter().chain(["/tmp", "/var/tmp"].map(str::to_owned));
            let real = candidates.filter_map(|dir| Path::new(&dir).canonicalize().ok());
            let Some(temporary) = real.map(|dir| dir.join(format!("sysforge-{unique}"))).find(|dir| is_safe(dir))
            else {
                bail!(Config, "native builds need a short path without spaces; set TMPDIR to such a folder");
            };
            fs::symlink(&temporary, &root)?;
            root = temporary;
        }
        fs::create_private_dir(&root)?;
        Ok(Self { root, parent, name: name.to_owned() })
    }

    fn clear(parent: &Path) {
        for earlier in fs::children(parent) {
            for dir in earlier.read_link().into_iter().chain([earlier]) {
                let _ = fs::remove(&dir);
            }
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

    pub(super) fn destdir(&self) -> PathBuf {
        self.root.join("stage")
    }

    /// Where the files land.
    pub(crate) fn prefix(&self) -> PathBuf {
        self.destdir().join(NEUTRAL.trim_start_matches('/')).join(&self.name)
    }

    pub(crate) fn log(&self) -> PathBuf {
        self.root.join("build.log")
    }
}
