//! Gathering a device link's inputs into one directory, so that it can be keyed and stored as a build
//! of that directory, wherever the project lies.

use crate::error::{At, Result};
use crate::host::command::Command;
use crate::host::{cargo, fs, hash, watches};
use crate::platform::dialect::read_depfile;
use std::path::{Path, PathBuf};

pub(super) struct Stage {
    pub(super) dir: PathBuf,
    /// Real directories, and their names in the stage. The first that holds a file takes it.
    homes: Vec<(PathBuf, String)>,
    /// The hashes of the headers that stay where they are, such as ROCm's.
    pub(super) outside: String,
}

impl Stage {
    pub(super) fn new(dir: PathBuf, include_dirs: &[PathBuf]) -> Result<Self> {
        fs::empty_dir(&dir)?;
        let includes = include_dirs
            .iter()
            .enumerate()
            .map(|(number, dir)| (dir.clone(), format!("include/{number}")));
        let own = [
            (cargo::out_dir()?, "out".to_owned()),
            (cargo::in_crate(Path::new("")), "crate".to_owned()),
        ];
        let real =
            |(dir, name): (PathBuf, String)| Ok((dir.canonicalize().at("read", &dir)?, name));
        let homes = includes
            .chain(own)
            .map(real)
            .collect::<Result<Vec<(PathBuf, String)>>>()?;
        homes
            .iter()
            .try_for_each(|(_, name)| fs::create_dir(&dir.join(name)))?;
        Ok(Self {
            dir,
            homes,
            outside: String::new(),
        })
    }

    /// A path as the build names it: in the stage if it belongs there, or else as it is. The build runs in the
    /// stage, and clang writes these names into its output.
    pub(super) fn name(&self, path: &Path) -> String {
        self.staged(path)
            .map_or(path.display().to_string(), |name| {
                format!("./{}", name.display())
            })
    }

    fn staged(&self, path: &Path) -> Option<PathBuf> {
        let real = cargo::in_crate(path).canonicalize().ok()?;
        self.homes
            .iter()
            .find_map(|(dir, name)| Some(Path::new(name).join(real.strip_prefix(dir).ok()?)))
    }

    /// Takes in `source` and every header that `compiler` reads for it.
    pub(super) fn add_source(&mut self, compiler: Command, source: &Path) -> Result<()> {
        let rules = compiler
            .args(["-M", "-x", "hip"])
            .arg(source)
            .dir(&cargo::in_crate(Path::new("")))
            .read()?;
        for input in crate::text::unique(read_depfile(&rules)) {
            let input = cargo::in_crate(&input);
            watches::watch_installed(&input);
            match self.staged(&input) {
                Some(name) => fs::copy(&input, &self.dir.join(name))?,
                None => self.outside += &hash::of_file(&input)?,
            }
        }
        Ok(())
    }

    /// Takes in objects under numbers, since an archive's members can share a name.
    pub(super) fn add_objects(&self, objects: &[&[u8]]) -> Result<Vec<String>> {
        let add = |(number, object): (usize, &&[u8])| {
            fs::write(&self.dir.join(format!("objects/{number}.o")), object)?;
            Ok(format!("objects/{number}.o"))
        };
        objects.iter().enumerate().map(add).collect()
    }
}
