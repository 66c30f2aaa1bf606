//! Gathering a device link's inputs into one directory, so that the link can be keyed and stored as
//! a build of that directory, wherever the project lies.

use crate::error::{At, Result};
use crate::host::command::Command;
use crate::host::{cargo, fs, hash, watches};
use crate::platform::dialect::read_depfile;
use crate::text::unique;
use std::path::{Path, PathBuf};

/// The directory that gets a copy of each input.
pub(super) struct Stage {
    pub(super) dir: PathBuf,
    /// A file is staged under the first of these that holds it.
    mirrors: Vec<MirroredDir>,
    /// The hashes of the headers that stay where they are, such as ROCm's.
    pub(super) unstaged_hashes: String,
}

/// A real directory whose files are copied into the stage.
struct MirroredDir {
    real: PathBuf,
    /// Its path below the stage.
    staged: PathBuf,
}

impl Stage {
    pub(super) fn new(dir: PathBuf, include_dirs: &[PathBuf]) -> Result<Self> {
        fs::empty_dir(&dir)?;
        let mut stage = Self {
            dir,
            mirrors: Vec::new(),
            unstaged_hashes: String::new(),
        };
        for (number, dir) in include_dirs.iter().enumerate() {
            stage.mirror(dir, &format!("include/{number}"))?;
        }
        stage.mirror(&cargo::out_dir()?, "out")?;
        stage.mirror(&cargo::in_crate(Path::new("")), "crate")?;
        Ok(stage)
    }

    fn mirror(&mut self, real: &Path, staged: &str) -> Result<()> {
        self.mirrors.push(MirroredDir {
            real: real.canonicalize().at("read", real)?,
            staged: staged.into(),
        });
        fs::create_dir(&self.dir.join(staged))
    }

    /// How the build names `path`. A staged file gets a relative name, because the build runs in
    /// the stage and clang writes these names into its output.
    pub(super) fn name(&self, path: &Path) -> String {
        match self.staged(path) {
            Some(staged) => format!("./{}", staged.display()),
            None => path.display().to_string(),
        }
    }

    /// Where `path` belongs below the stage, if it is in a mirrored directory.
    fn staged(&self, path: &Path) -> Option<PathBuf> {
        let real = cargo::in_crate(path).canonicalize().ok()?;
        for mirror in &self.mirrors {
            if let Ok(below) = real.strip_prefix(&mirror.real) {
                return Some(mirror.staged.join(below));
            }
        }
        None
    }

    /// Takes in `source` and every header that `compiler` reads for it.
    pub(super) fn add_source(&mut self, compiler: Command, source: &Path) -> Result<()> {
        let rules = compiler
            .args(["-M", "-x", "hip"])
            .arg(source)
            .dir(&cargo::in_crate(Path::new("")))
            .read()?;
        for input in unique(read_depfile(&rules)) {
            let input = cargo::in_crate(&input);
            watches::watch_installed(&input);
            match self.staged(&input) {
                Some(name) => fs::copy(&input, &self.dir.join(name))?,
                None => self.unstaged_hashes += &hash::of_file(&input)?,
            }
        }
        Ok(())
    }

    /// Takes in objects and returns their names. They are numbered, because an archive's members
    /// can share a name.
    pub(super) fn add_objects(&self, objects: &[&[u8]]) -> Result<Vec<String>> {
        let mut names = Vec::new();
        for (number, object) in objects.iter().enumerate() {
            let name = format!("objects/{number}.o");
            fs::write(&self.dir.join(&name), object)?;
            names.push(name);
        }
        Ok(names)
    }
}
