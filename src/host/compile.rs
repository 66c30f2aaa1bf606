//! Compiling a list of files into an archive.

use super::command::Command;
use super::toolchain::{Compiler, Language, archivers};
use super::{fs, locked};
use crate::error::Result;
use crate::text::unique;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

/// One list of sources and how to compile them.
pub(crate) struct Compilation<'a> {
    pub(crate) sources: Vec<PathBuf>,
    pub(crate) compiler: &'a (dyn Fn(Language) -> Result<Compiler> + Sync),
    pub(crate) flags: Vec<String>,
    /// Where relative paths in flags start.
    pub(crate) dir: &'a Path,
    pub(crate) env: Vec<(String, String)>,
    pub(crate) object_dir: &'a Path,
    pub(crate) jobs: usize,
}

impl Compilation<'_> {
    /// Compiles everything, and returns the objects in the order of the sources.
    pub(crate) fn run(&self) -> Result<Vec<PathBuf>> {
        fs::create_dir(self.object_dir)?;
        let object =
            |(index, source): (usize, &PathBuf)| self.object_dir.join(format!("{index}-{}.o", fs::file_name(source)));
        let objects: Vec<PathBuf> = self.sources.iter().enumerate().map(object).collect();
        let queue = Mutex::new(self.sources.iter().zip(&objects));
        let failure = Mutex::new(None);
        let next = || locked(&queue).next().filter(|_| locked(&failure).is_none());
        std::thread::scope(|scope| {
            for _ in 0..self.jobs.max(1) {
                scope.spawn(|| {
                    while let Some((source, object)) = next() {
                        if let Err(error) = self.compile(source, object) {
                            locked(&failure).get_or_insert(error);
                        }
                    }
                });
            }
        });
        locked(&failure).take().map_or(Ok(objects.clone()), Err)
    }

    fn compile(&self, source: &Path, object: &Path) -> Result<()> {
        let language = Language::of(source);
        let compiler = (self.compiler)(language)?;
        let command = Command::of_words(&compiler.launched())?.args(&compiler.flags);
        let command = self.env.iter().fold(command, |command, (name, value)| command.env(name, value));
        command
            .args(self.flags.iter().filter(|flag| applies(flag, language)))
            .arg("-c")
            .arg(source)
            .arg("-o")
            .arg(object)
            .dir(self.dir)
            .read()?;
        Ok(())
    }
}

/// A list may mix the languages, and each compiler rejects the other's standard.
fn applies(flag: &str, language: Language) -> bool {
    !flag.starts_with("-std=") || flag.contains("++") == (language == Language::Cxx)
}

/// Those of `flags` that the compilers of `files` take without a warning.
pub(crate) fn supported(flags: &[String], files: &[String]) -> Result<Vec<String>> {
    let languages = unique(files.iter().map(|file| Language::of(Path::new(file))));
    let mut kept = Vec::new();
    for flag in flags {
        let asked: Vec<Language> = languages.iter().copied().filter(|language| applies(flag, *language)).collect();
        let mut is_supported = !asked.is_empty();
        for language in asked {
            let name = if language == Language::C { "c" } else { "c++" };
            let probe = Compiler::find(language)?.command()?.args([flag, "-Werror", "-E", "-x", name, "-"]);
            is_supported &= probe.read().is_ok();
        }
        if is_supported {
            kept.push(flag.clone());
        }
    }
    Ok(kept)
}

/// Makes a new archive of `objects`.
pub(crate) fn archive(objects: &[PathBuf], library: &Path) -> Result<()> {
    fs::remove(library)?;
    library.parent().map_or(Ok(()), fs::create_dir)?;
    Command::of_words(&archivers()?.ar)?.arg("qcsD").arg(library).args(objects).read().map(drop)
}

/// The files that `patterns` name under `base`. A pattern that names none is an error.
pub(crate) fn expand(base: &Path, patterns: &[String]) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for pattern in patterns {
        let found = fs::glob(base, Path::new(pattern));
        if found.is_empty() {
            crate::error::bail!(
                Build,
                "no file fits `{pattern}` in {}; correct the path in the recipe",
                base.display()
            );
        }
        files.extend(found);
    }
    Ok(files)
}

/// The inputs that a compiler listed for `-M`.
pub(crate) fn read_depfile(text: &str) -> Vec<PathBuf> {
    let joined = text.replace("\\\n", " ").replace("\\ ", "\0").replace("\\#", "#").replace("$$", "$");
    let inputs =
        joined.lines().filter_map(|rule| rule.split_once(": ")).flat_map(|(_, inputs)| inputs.split_whitespace());
    inputs.map(|input| input.replace('\0', " ").into()).collect()
}
