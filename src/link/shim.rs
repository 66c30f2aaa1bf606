//! A crate's own C or C++ files, compiled against a library.

use crate::error::{Result, bail};
use crate::host::{cargo, fs};
use crate::installed::{Installed, LibFile, Obtained};
use crate::platform::compile::{self, Compilation};
use crate::platform::{Language, Platform};
use crate::recipe::expand_paths;
use crate::systems::Cc;
use crate::text::is_name;
use std::path::Path;

impl Installed {
    /// Compiles C or C++ files of the crate's own against the library, and links them as `name`.
    /// It does nothing where there are only declarations.
    pub fn link_shim(&self, name: &str, shim: Cc) -> Result<()> {
        if self.obtained == Obtained::None {
            return Ok(());
        }
        if !is_name(name) {
            bail!(
                Config,
                "{name:?} cannot name a shim; use letters, digits, `_` and `-`"
            );
        }
        let platform = Platform::current()?;
        let base = cargo::in_crate(Path::new(shim.common.subdir.as_deref().unwrap_or("")));
        let with_paths = |texts: &[String]| {
            texts
                .iter()
                .map(|text| expand_paths(text))
                .collect::<Result<Vec<String>>>()
        };
        let selection = shim.select(&base, &with_paths)?;
        let (sources, file_flags) = (selection.sources, selection.file_flags);
        let dir = cargo::own_dir("shims")?.join(name);
        fs::empty_dir(&dir)?;
        let mut flags = self.compile_flags();
        flags.extend(with_paths(&shim.flags)?);
        flags.extend(compile::supported(
            platform,
            &shim.optional_flags,
            &with_paths(&shim.files)?,
        )?);
        let compiler = |language: Language| {
            let mut compiler = platform.compiler(language)?;
            compiler.flags.splice(0..0, compiler.default_flags());
            Ok(compiler)
        };
        let has_cxx = sources
            .iter()
            .any(|source| Language::of(source) == Language::Cxx);
        let mut env = Vec::new();
        for (name, value) in &shim.common.env {
            env.push((name.clone(), expand_paths(value)?));
        }
        let compiled = Compilation {
            sources,
            compiler: &compiler,
            flags,
            file_flags,
            dir: &base,
            env,
            object_dir: &dir,
            runner: None,
            permit: &|_| None,
        }
        .run()
        .map_err(|error| error.context(format!("cannot compile the shim `{name}`: ")))?;
        compiled
            .inputs
            .iter()
            .for_each(|input| cargo::watch_installed(input));
        let path = dir.join(platform.target.library_files(name, true).remove(0));
        compile::archive(platform, &compiled.objects, &path, None)?;
        // Linking the shim as a user of the library repeats the library after it, as GNU ld needs.
        let mut user = Self::new(&format!("shim-{name}"), "", Obtained::Built);
        user.files.push(LibFile::new(path, &platform.target));
        user.runtime.cxx = has_cxx;
        let libraries = super::proven(platform, &[self])?;
        super::emit(
            platform,
            &[&user]
                .into_iter()
                .chain(&libraries)
                .collect::<Vec<&Self>>(),
        )
    }
}
