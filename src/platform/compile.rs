//! Compiling a list of files into an archive.

use super::compiler::Family;
use super::{Compiler, Language, Platform};
use crate::error::{Error, Result, bail};
use crate::host::command::{Command, Runner};
use crate::host::{fs, locked, paths};
use crate::text::unique;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

/// Permission to run one more compiler, which is given back by dropping it.
pub(crate) type Permit = Box<dyn Send>;

/// One list of sources and how to compile them.
pub(crate) struct Compilation<'a> {
    pub(crate) sources: Vec<PathBuf>,
    pub(crate) compiler: &'a (dyn Fn(Language) -> Result<Compiler> + Sync),
    pub(crate) flags: Vec<String>,
    /// Further flags for some of the sources.
    pub(crate) file_flags: BTreeMap<PathBuf, Vec<String>>,
    /// Where relative paths in flags start.
    pub(crate) dir: &'a Path,
    pub(crate) env: Vec<(String, String)>,
    pub(crate) object_dir: &'a Path,
    /// The watcher of a library's build. Without one, the compiler is asked which headers it has read.
    pub(crate) runner: Option<Arc<dyn Runner>>,
    /// Given the number of compilers that are running, a permit for one more, if there is one just now.
    pub(crate) permit: &'a (dyn Fn(usize) -> Option<Permit> + Sync),
}

pub(crate) struct Compiled {
    /// In the order of the sources.
    pub(crate) objects: Vec<PathBuf>,
    /// The sources and their headers.
    pub(crate) inputs: Vec<PathBuf>,
}

impl Compilation<'_> {
    pub(crate) fn run(&self) -> Result<Compiled> {
        fs::create_dir(self.object_dir)?;
        let object = |(index, source): (usize, &PathBuf)| {
            self.object_dir
                .join(format!("{index}-{}.o", fs::file_name(source)))
        };
        let objects: Vec<PathBuf> = self.sources.iter().enumerate().map(object).collect();
        let queue = Mutex::new(self.sources.iter().zip(&objects));
        let (failure, inputs) = (Mutex::new(None::<Error>), Mutex::new(self.sources.clone()));
        let compile_next = || {
            let Some((source, object)) =
                locked(&queue).next().filter(|_| locked(&failure).is_none())
            else {
                return false;
            };
            match self.compile(source, object) {
                Ok(headers) => locked(&inputs).extend(headers),
                Err(error) => drop(locked(&failure).get_or_insert(error)),
            }
            true
        };
        std::thread::scope(|scope| {
            let mut running = 1;
            loop {
                // Other crates' jobs end while this one runs, so permits are asked for before each file.
                while locked(&queue).len() > 1 && running < self.sources.len() {
                    let Some(permit) = (self.permit)(running) else {
                        break;
                    };
                    running += 1;
                    scope.spawn(|| {
                        while compile_next() {}
                        drop(permit);
                    });
                }
                if !compile_next() {
                    break;
                }
            }
        });
        let inputs = std::mem::take(&mut *locked(&inputs));
        locked(&failure).take().map_or(
            Ok(Compiled {
                objects: objects.clone(),
                inputs,
            }),
            Err,
        )
    }

    /// Returns the headers that were read.
    fn compile(&self, source: &Path, object: &Path) -> Result<Vec<PathBuf>> {
        let compiler = (self.compiler)(Language::of(source))?;
        let is_assembly = source
            .extension()
            .is_some_and(|found| found == "asm" || found.eq_ignore_ascii_case("s"));
        if is_assembly && compiler.family == Family::Msvc {
            bail!(
                Unsupported,
                "cl cannot assemble {}; leave it out for this target, or use CC=clang-cl",
                source.display()
            );
        }
        let depfile = object.with_extension("d");
        let is_preprocessed = source.extension().is_none_or(|extension| extension != "s");
        let flags = self
            .flags
            .iter()
            .chain(self.file_flags.get(source).into_iter().flatten());
        let output = Command::of_words(&compiler.launched())?
            .through(self.runner.clone())
            .args(&compiler.flags)
            .args(flags.filter_map(|flag| compiler.adapt(flag)))
            .args(if is_preprocessed && self.runner.is_none() {
                compiler.header_list_flags(&depfile)
            } else {
                Vec::new()
            })
            .args(compiler.object_arguments(source, object))
            .envs(&compiler.env)
            .envs(&self.env)
            .dir(self.dir)
            .read()?;
        Ok(compiler
            .headers_read(&depfile, &output)
            .iter()
            .map(|header| self.dir.join(header))
            .collect())
    }
}

/// Those of `flags` that the compilers of `files` take without a warning.
pub(crate) fn supported(
    platform: &Platform,
    flags: &[String],
    files: &[String],
) -> Result<Vec<String>> {
    let languages = unique(files.iter().map(|file| Language::of(Path::new(file))));
    let mut kept = Vec::new();
    for flag in flags {
        let mut answers = Vec::new();
        for language in &languages {
            let compiler = platform.compiler(*language)?;
            if let Some(adapted) = compiler.adapt(flag) {
                answers.push(compiler.supports(&adapted)?);
            }
        }
        if !answers.is_empty() && !answers.contains(&false) {
            kept.push(flag.clone());
        }
    }
    Ok(kept)
}

/// Makes a new archive of `objects`.
pub(crate) fn archive(
    platform: &Platform,
    objects: &[PathBuf],
    library: &Path,
    runner: Option<Arc<dyn Runner>>,
) -> Result<()> {
    fs::remove(library)?;
    library.parent().map_or(Ok(()), fs::create_dir)?;
    let list = objects
        .first()
        .map_or(library, PathBuf::as_path)
        .with_extension("members");
    archiver(platform, library)?
        .through(runner)
        .files(objects, &list, uses_lib(platform)?)?
        .read()
        .map(drop)
}

/// The command that makes `library`, without the objects. No form of it records times.
pub(crate) fn archiver(platform: &Platform, library: &Path) -> Result<Command> {
    let command = Command::of_words(&platform.archivers()?.ar)?;
    if uses_lib(platform)? {
        let variables = platform.compiler(Language::C)?.env;
        return Ok(command
            .envs(&variables)
            .args(["-nologo", &format!("-out:{}", paths::text(library))]));
    }
    if platform.host.is_macos() {
        return Ok(command.env("ZERO_AR_DATE", "1").arg("qcs").arg(library));
    }
    Ok(command.arg("qcsD").arg(library))
}

/// Whether the archiver takes the options of Microsoft's `lib`, and not those of `ar`.
fn uses_lib(platform: &Platform) -> Result<bool> {
    let is_ar = |word: &String| {
        fs::file_name(Path::new(word))
            .trim_end_matches(".exe")
            .split('-')
            .any(|part| part == "ar")
    };
    Ok(platform.target.is_msvc() && !platform.archivers()?.ar.iter().any(is_ar))
}

/// The files that `patterns` name under `base`. A pattern that names none is an error.
pub(crate) fn expand(base: &Path, patterns: &[String]) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for pattern in patterns {
        let found = fs::glob(base, Path::new(pattern));
        if found.is_empty() {
            bail!(
                Build,
                "no file fits `{pattern}` in {}; correct the path in the recipe",
                base.display()
            );
        }
        files.extend(found);
    }
    Ok(files)
}
