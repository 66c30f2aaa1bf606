//! Compiles a list of files, and makes an archive of the objects.

use super::compiler::Family;
use super::{Compiler, Language, Platform};
use crate::error::{Error, Result, bail};
use crate::host::command::{Command, Runner};
use crate::host::{fs, locked, paths};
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
    /// The watcher of a library's build. Without one, the compiler is asked which headers it read.
    pub(crate) runner: Option<Arc<dyn Runner>>,
    /// Takes the number of running compilers, and gives a permit for one more if a job is free.
    pub(crate) permit: &'a (dyn Fn(usize) -> Option<Permit> + Sync),
}

/// What a [`Compilation`] made, and from what.
pub(crate) struct Compiled {
    /// In the order of the sources.
    pub(crate) objects: Vec<PathBuf>,
    /// The sources and their headers.
    pub(crate) inputs: Vec<PathBuf>,
}

/// How far a [`Compilation`] has come. Its threads share this.
struct CompileQueue {
    /// The index of the first source that no thread has taken.
    next: usize,
    inputs: Vec<PathBuf>,
    /// The first error, after which no further source is taken.
    failure: Option<Error>,
}

impl Compilation<'_> {
    pub(crate) fn run(&self) -> Result<Compiled> {
        fs::create_dir(self.object_dir)?;
        let queue = Mutex::new(CompileQueue {
            next: 0,
            inputs: self.sources.clone(),
            failure: None,
        });
        self.compile_all(&queue);
        let mut queue = locked(&queue);
        if let Some(error) = queue.failure.take() {
            return Err(error);
        }
        let mut objects = Vec::new();
        for index in 0..self.sources.len() {
            objects.push(self.object(index));
        }
        Ok(Compiled {
            objects,
            inputs: std::mem::take(&mut queue.inputs),
        })
    }

    /// Compiles on this thread, and on one more thread for each permit.
    #[cfg(feature = "bundled")]
    fn compile_all(&self, queue: &Mutex<CompileQueue>) {
        let count = self.sources.len();
        std::thread::scope(|scope| {
            let mut running = 1;
            loop {
                // Other crates' jobs end meanwhile, so permits are asked for before each file.
                while locked(queue).next + 1 < count
                    && running < count
                    && let Some(permit) = (self.permit)(running)
                {
                    running += 1;
                    scope.spawn(|| {
                        while self.compile_next(queue) {}
                        drop(permit);
                    });
                }
                if !self.compile_next(queue) {
                    break;
                }
            }
        });
    }

    /// Only a build from source has permits to give, and code for threads is slow to compile.
    #[cfg(not(feature = "bundled"))]
    fn compile_all(&self, queue: &Mutex<CompileQueue>) {
        while self.compile_next(queue) {}
    }

    /// Compiles one more source. Returns false if there is nothing left to do.
    fn compile_next(&self, queue: &Mutex<CompileQueue>) -> bool {
        let index = {
            let mut queue = locked(queue);
            if queue.failure.is_some() || queue.next == self.sources.len() {
                return false;
            }
            queue.next += 1;
            queue.next - 1
        };
        let result = self.compile(&self.sources[index], &self.object(index));
        let mut queue = locked(queue);
        match result {
            Ok(mut headers) => queue.inputs.append(&mut headers),
            Err(error) if queue.failure.is_none() => queue.failure = Some(error),
            Err(_) => {}
        }
        true
    }

    /// The object's name has the index in it, because two sources may have the same file name.
    fn object(&self, index: usize) -> PathBuf {
        let name = fs::file_name(&self.sources[index]);
        self.object_dir.join(format!("{index}-{name}.o"))
    }

    /// Returns the headers that were read.
    fn compile(&self, source: &Path, object: &Path) -> Result<Vec<PathBuf>> {
        let compiler = (self.compiler)(Language::of(source))?;
        let extension = source.extension().unwrap_or_default();
        let is_assembly = extension == "asm" || extension == "s" || extension == "S";
        if is_assembly && compiler.family == Family::Msvc {
            bail!(
                Unsupported,
                "cl cannot assemble {}; leave it out for this target, or use CC=clang-cl",
                source.display()
            );
        }
        let mut arguments = compiler.flags.clone();
        arguments.append(&mut compiler.adapt_all(&self.flags));
        if let Some(flags) = self.file_flags.get(source) {
            arguments.append(&mut compiler.adapt_all(flags));
        }
        let depfile = object.with_extension("d");
        // A `.s` file is not preprocessed, so it has no headers.
        if extension != "s" && self.runner.is_none() {
            arguments.append(&mut compiler.header_list_flags(&depfile));
        }
        arguments.append(&mut compiler.object_arguments(source, object));
        let output = Command::of_words(&compiler.launched())?
            .through(self.runner.clone())
            .args(arguments)
            .envs(&compiler.env)
            .envs(&self.env)
            .dir(self.dir)
            .read()?;
        let mut headers = compiler.headers_read(&depfile, &output);
        for header in &mut headers {
            *header = self.dir.join(&header);
        }
        Ok(headers)
    }
}

/// The `flags` that the compilers of `files` take without a warning.
pub(crate) fn supported(
    platform: &Platform,
    flags: &[String],
    files: &[String],
) -> Result<Vec<String>> {
    let mut languages = Vec::new();
    for file in files {
        let language = Language::of(Path::new(file));
        if !languages.contains(&language) {
            languages.push(language);
        }
    }
    let mut kept = Vec::new();
    for flag in flags {
        let mut is_used = false;
        let mut is_supported = true;
        for language in &languages {
            let compiler = platform.compiler(*language)?;
            if let Some(adapted) = compiler.adapt(flag) {
                is_used = true;
                is_supported &= compiler.supports(&adapted)?;
            }
        }
        if is_used && is_supported {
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
    if let Some(dir) = library.parent() {
        fs::create_dir(dir)?;
    }
    let list = match objects.first() {
        Some(object) => object.with_extension("members"),
        None => library.with_extension("members"),
    };
    archiver(platform, library)?
        .through(runner)
        .files(objects, &list, uses_lib(platform)?)?
        .read()?;
    Ok(())
}

/// The command that makes `library`, without the objects. It is told to record no times, so
/// that the same objects give the same archive.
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
    if !platform.target.is_msvc() {
        return Ok(false);
    }
    for word in &platform.archivers()?.ar {
        let name = fs::file_name(Path::new(word));
        for part in name.trim_end_matches(".exe").split('-') {
            if part == "ar" {
                return Ok(false);
            }
        }
    }
    Ok(true)
}

/// The files that `patterns` name under `base`. A pattern that names none is an error.
pub(crate) fn expand(base: &Path, patterns: &[String]) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for pattern in patterns {
        let mut found = fs::glob(base, Path::new(pattern));
        if found.is_empty() {
            bail!(
                Build,
                "no file fits `{pattern}` in {}; correct the path in the recipe",
                base.display()
            );
        }
        files.append(&mut found);
    }
    Ok(files)
}
