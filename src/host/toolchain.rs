//! The target's compilers, as the cc crate chooses them.

use super::command::{Command, which};
use super::distribution::Package;
use super::{cargo, env, fs, locked};
use crate::error::{Result, error};
use crate::text::unique;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

/// The libraries that rustc itself links, or replaces, when the C runtime is static.
pub(crate) const IN_STATIC_RUNTIME: &[&str] = &["c", "m", "dl", "rt", "pthread", "util", "gcc", "gcc_s"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Language {
    C,
    Cxx,
}

impl Language {
    pub(crate) fn of(source: &Path) -> Self {
        let extension = source.extension().and_then(|extension| extension.to_str());
        if matches!(extension, Some("cc" | "cpp" | "cxx" | "c++" | "C")) { Self::Cxx } else { Self::C }
    }

    fn pick<T>(self, c: T, cxx: T) -> T {
        if self == Self::C { c } else { cxx }
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Compiler {
    pub(crate) language: Language,
    /// ccache or the like.
    pub(crate) launcher: Option<String>,
    pub(crate) program: String,
    /// The words that must follow the program directly, as in `zig cc` or `nice gcc`.
    pub(crate) subcommand: Vec<String>,
    /// What the target needs, and the user's `CFLAGS`. No optimisation or debug level of Cargo's.
    pub(crate) flags: Vec<String>,
    pub(crate) is_clang: bool,
}

/// What a compiler says about itself.
#[derive(Clone, Debug)]
pub(crate) struct Identity {
    pub(crate) version: String,
    /// The predefined macros and the C library's, sorted.
    pub(crate) macros: Vec<String>,
    pub(crate) include_dirs: Vec<PathBuf>,
}

fn base() -> cc::Build {
    let mut build = cc::Build::new();
    // A level that no user passes, so that cc's own flag can be told from theirs and dropped.
    build.opt_level_str("sysforge").debug(false).pic(true).inherit_rustflags(false);
    build.cargo_metadata(false).cargo_warnings(false).emit_rerun_if_env_changed(false);
    build
}

impl Compiler {
    /// The compiler that cc picks for the target. It need not be installed.
    pub(crate) fn find(language: Language) -> Result<Self> {
        static FOUND: Mutex<Vec<Compiler>> = Mutex::new(Vec::new());
        let mut found = locked(&FOUND);
        if let Some(compiler) = found.iter().find(|compiler| compiler.language == language) {
            return Ok(compiler.clone());
        }
        let compiler = Self::ask_cc(language, None)?;
        found.push(compiler.clone());
        Ok(compiler)
    }

    /// Like [`Self::find`], but gcc where the default is clang and the user chose nothing.
    pub(crate) fn find_gcc(language: Language) -> Result<Self> {
        let default = Self::find(language)?;
        let (variable, gcc) = language.pick(("CC", "gcc"), ("CXX", "g++"));
        let chosen = env::setting(variable)?.is_some() || env::unwatched(&format!("HOST_{variable}")).is_some();
        if !default.is_clang || chosen || cargo::is_cross()? || which(gcc).is_none() {
            return Ok(default);
        }
        Ok(Self { launcher: default.launcher, ..Self::ask_cc(language, Some(gcc))? })
    }

    fn ask_cc(language: Language, program: Option<&str>) -> Result<Self> {
        language.pick(["CC", "CFLAGS"], ["CXX", "CXXFLAGS"]).into_iter().for_each(env::watch_tool_variable);
        ["CROSS_COMPILE", "CRATE_CC_NO_DEFAULTS", "CC_SHELL_ESCAPED_FLAGS"].into_iter().for_each(cargo::watch_variable);
        let mut build = base();
        build.cpp(language == Language::Cxx);
        if let Some(program) = program {
            build.compiler(program);
        }
        let tool =
            build.try_get_compiler().map_err(|cause| error!(MissingTool, "no compiler for this target: {cause}"))?;
        let mut words = words_of(&tool.to_command());
        let program = tool.path().to_string_lossy().into_owned();
        let launcher = (words[0] != program).then(|| words.remove(0));
        // cc puts the other words of `CC` between the program and its own flags.
        let from_variable = &words[1..words.len().saturating_sub(tool.args().len()).max(1)];
        let are_flags = from_variable.iter().all(|word| word.starts_with('-'));
        let subcommand = if are_flags { Vec::new() } else { from_variable.to_vec() };
        let mut flags = words.split_off(1 + subcommand.len());
        // cc adds these only when the user gave no flags; a foreign project chooses its own warnings.
        let user_flags = env::tool_var(language.pick("CFLAGS", "CXXFLAGS"))?;
        flags.retain(|flag| {
            flag != "-Osysforge" && (user_flags.is_some() || !["-Wall", "-Wextra"].contains(&flag.as_str()))
        });
        // cc adds this for a static runtime. It does nothing to an object, and breaks a project that also links a shared library.
        if !user_flags.is_some_and(|flags| flags.to_list().contains(&"-static".to_owned())) {
            flags.retain(|flag| flag != "-static");
        }
        let mut compiler = Self { language, launcher, program, subcommand, flags, is_clang: tool.is_like_clang() };
        compiler.flags.extend(user_words("CPPFLAGS")?);
        compiler.keep_machine_code();
        Ok(compiler)
    }

    /// Distributions build with `-flto`, whose objects rustc cannot link unless they also hold
    /// machine code.
    pub(crate) fn keep_machine_code(&mut self) {
        if self.flags.iter().any(|flag| flag.starts_with("-flto")) {
            let flag = if self.is_clang { "-fno-lto" } else { "-ffat-lto-objects" };
            self.flags.retain(|existing| existing != flag);
            self.flags.push(flag.to_owned());
        }
    }

    /// The package that provides the default compiler.
    pub(crate) fn package(&self) -> Package {
        let (deb, rpm) = self.language.pick(("gcc", "gcc"), ("g++", "gcc-c++"));
        let name = fs::file_name(Path::new(&self.program));
        match name.strip_suffix(&format!("-{deb}")) {
            Some(triplet) => Package::new(&format!("{deb}-{}", triplet.replace('_', "-")), &format!("{rpm}-{triplet}")),
            None if name.contains("clang") => Package::new("clang", "clang"),
            None => Package::new(deb, rpm),
        }
    }

    /// The compiler with its flags, for asking it questions.
    pub(crate) fn command(&self) -> Result<Command> {
        Ok(self.bare_command()?.args(&self.flags))
    }

    /// The compiler without its launcher and its flags.
    pub(crate) fn bare_command(&self) -> Result<Command> {
        Command::of_words(&self.invocation())
    }

    /// The words that run the compiler, without its launcher.
    pub(crate) fn invocation(&self) -> Vec<String> {
        [std::slice::from_ref(&self.program), &self.subcommand].concat()
    }

    /// The words that run the compiler through its launcher.
    pub(crate) fn launched(&self) -> Vec<String> {
        self.launcher.iter().cloned().chain(self.invocation()).collect()
    }

    /// A file that the compiler would give the linker, such as `libstdc++.a`.
    pub(crate) fn own_file(&self, name: &str) -> Result<Option<PathBuf>> {
        let answer = self.command()?.arg(format!("-print-file-name={name}")).read()?;
        Ok(Some(PathBuf::from(answer.trim())).filter(|path| path.is_absolute()))
    }

    pub(crate) fn identity(&self) -> Result<Identity> {
        static KNOWN: Mutex<Vec<(Vec<String>, Identity)>> = Mutex::new(Vec::new());
        let question = [self.invocation(), self.flags.clone(), vec![format!("{:?}", self.language)]].concat();
        let mut known = locked(&KNOWN);
        if let Some((_, identity)) = known.iter().find(|(asked, _)| *asked == question) {
            return Ok(identity.clone());
        }
        // These headers define the versions of the C and C++ libraries.
        let (language, header) = self.language.pick(("c", "limits.h"), ("c++", "climits"));
        let probe = || Ok(self.command()?.args(["-E", "-dM", "-include", header, "-x", language, "-"]));
        let output = probe().and_then(|command: Command| command.arg("-v").output())?;
        if !output.status.success() {
            probe()?.read().map_err(|error| error.context("the compiler does not work with these flags: "))?;
        }
        let report = String::from_utf8_lossy(&output.stderr);
        let mut macros: Vec<String> = String::from_utf8_lossy(&output.stdout).lines().map(str::to_owned).collect();
        macros.sort_unstable();
        let searched = report.lines().skip_while(|line| !line.starts_with("#include <")).skip(1);
        let identity = Identity {
            version: report.lines().find(|line| line.contains(" version ")).unwrap_or("unknown").trim().to_owned(),
            macros,
            include_dirs: searched.take_while(|line| line.starts_with(' ')).map(|line| line.trim().into()).collect(),
        };
        known.push((question, identity.clone()));
        Ok(identity)
    }

    /// Where the linker looks without being told.
    pub(crate) fn library_dirs(&self) -> Result<Vec<PathBuf>> {
        let report = self.command()?.arg("-print-search-dirs").read()?;
        let list = report.lines().find_map(|line| line.strip_prefix("libraries: ")).unwrap_or("");
        let mut dirs: Vec<PathBuf> = std::env::split_paths(list.trim_start_matches('=')).collect();
        if !cargo::is_cross()? {
            dirs.extend(env::unwatched("LIBRARY_PATH").iter().flat_map(std::env::split_paths));
            dirs.extend(["/usr/local/lib64", "/usr/local/lib"].map(PathBuf::from));
        }
        Ok(unique(dirs.iter().filter_map(|dir| dir.canonicalize().ok())))
    }

    /// The GNU name of the target, such as `aarch64-linux-gnu`.
    pub(crate) fn triplet(&self) -> Result<String> {
        let answer = self.command()?.arg("-dumpmachine").read()?;
        // gcc names the machine that it was made for, whatever -m32 says.
        match answer.trim().strip_prefix("x86_64-") {
            Some(rest) if self.flags.iter().any(|flag| flag == "-m32") => Ok(format!("i686-{rest}")),
            _ => Ok(answer.trim().to_owned()),
        }
    }

    /// Debian's name for the target's library folder, which has no vendor and one name for all of 32-bit x86.
    pub(crate) fn multiarch(&self) -> Result<String> {
        Ok(self.triplet()?.replace("-unknown-", "-").replace("-pc-", "-").replace("i686-", "i386-"))
    }
}

/// The words of a flags variable that cc does not read, split as cc splits `CFLAGS`.
pub(crate) fn user_words(name: &str) -> Result<Vec<String>> {
    Ok(env::var(name)?.iter().flat_map(|value| value.as_str().split_whitespace()).map(str::to_owned).collect())
}

fn words_of(command: &std::process::Command) -> Vec<String> {
    let words = [command.get_program()].into_iter().chain(command.get_args());
    words.map(|word| word.to_string_lossy().into_owned()).collect()
}

/// The words that run the target's `ar` and `ranlib`, such as `zig ar`.
#[derive(Clone, Debug)]
pub(crate) struct Archivers {
    pub(crate) ar: Vec<String>,
    pub(crate) ranlib: Vec<String>,
}

pub(crate) fn archivers() -> Result<Archivers> {
    ["AR", "RANLIB"].into_iter().for_each(env::watch_tool_variable);
    let build = base();
    let words = |found: Result<std::process::Command, cc::Error>, flags_variable: &str| {
        let mut words = words_of(&found.map_err(|cause| error!(MissingTool, "no archiver for this target: {cause}"))?);
        // cc appends these, and each build system has flags of its own for that place.
        let flags = env::tool_var(flags_variable)?.map_or(0, |flags| flags.as_str().split_whitespace().count());
        words.truncate(words.len().saturating_sub(flags).max(1));
        Ok(words)
    };
    Ok(Archivers {
        ar: words(build.try_get_archiver(), "ARFLAGS")?,
        ranlib: words(build.try_get_ranlib(), "RANLIBFLAGS")?,
    })
}

/// Whether the linker and the loader both search `dir` by themselves.
pub(crate) fn is_default_lib_dir(dir: &Path) -> bool {
    let real = dir.canonicalize().unwrap_or_else(|_| dir.to_owned());
    let multiarch = fs::file_name(&real).contains("-linux-");
    let base = if multiarch { real.parent().unwrap_or(&real) } else { &real };
    ["/lib", "/lib64", "/usr/lib", "/usr/lib64"].iter().any(|default| base == Path::new(default))
}

/// Whether `dir` is one of the system's own, which tools search without being told.
pub(crate) fn is_default_dir(dir: &Path) -> bool {
    let dir = if dir.ends_with("pkgconfig") { dir.parent().unwrap_or(dir) } else { dir };
    is_default_lib_dir(dir)
        || ["/", "/usr", "/usr/bin", "/usr/include", "/usr/share"].iter().any(|default| dir == Path::new(default))
}
