//! Finds the target's compilers as the cc crate chooses them, and asks them about themselves.

use super::identity::{Identity, IdentityCache, MSVC_MACROS};
use super::{Target, android, rustflags};
use crate::error::{Result, bail};
use crate::host::command::Command;
use crate::host::program::words_of;
use crate::host::{cargo, env, fs, paths, settings, watches};
use crate::text::unique;
use std::path::{Path, PathBuf};

/// An optimisation level that no user passes, so that cc's own flag can be told from the user's.
const MARKED_LEVEL: &str = "sysforge";

const BROKEN_FLAGS: &str = "the compiler does not work with these flags: ";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Language {
    C,
    Cxx,
}

impl Language {
    pub(crate) fn of(source: &Path) -> Self {
        if crate::text::is_cxx_source(source) {
            Self::Cxx
        } else {
            Self::C
        }
    }

    /// The one of two spellings that is for this language.
    pub(super) fn pick(self, c: &'static str, cxx: &'static str) -> &'static str {
        if self == Self::C { c } else { cxx }
    }
}

/// Which options a compiler takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Family {
    Gcc,
    Clang,
    Msvc,
    /// clang with Microsoft's options.
    ClangCl,
}

impl Family {
    fn of(tool: &cc::Tool) -> Self {
        let is_clang = tool.is_like_clang_cl() || tool.is_like_clang();
        match (tool.is_like_msvc(), is_clang) {
            (true, true) => Self::ClangCl,
            (true, false) => Self::Msvc,
            (false, true) => Self::Clang,
            (false, false) => Self::Gcc,
        }
    }
}

/// A compiler for the target, with all that is needed to run it.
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
    /// The variables that tell Microsoft's compiler where its headers, libraries and tools are.
    pub(crate) env: Vec<(String, String)>,
    pub(crate) family: Family,
    /// Whether the target has the headers of C++'s standard library.
    pub(super) has_cxx_library: bool,
    pub(super) identities: IdentityCache,
}

/// A `cc::Build` that prints nothing, and takes nothing from Cargo's profile.
pub(super) fn cc_build(target: &Target) -> cc::Build {
    let mut build = cc::Build::new();
    build
        .opt_level_str(MARKED_LEVEL)
        .debug(false)
        .inherit_rustflags(false);
    // All code for Windows is position-independent, and clang refuses the flag there. In
    // WebAssembly the flag means a dynamically linked module, which rustc does not make.
    build.pic(!target.is_windows() && !target.is_wasm());
    build
        .cargo_metadata(false)
        .cargo_warnings(false)
        .emit_rerun_if_env_changed(false);
    build
}

impl Compiler {
    /// The compiler that cc picks for the target, or else `program` with cc's flags.
    pub(super) fn from_cc(
        target: &Target,
        language: Language,
        program: Option<&str>,
    ) -> Result<Self> {
        settings::watch_tool_variable(language.pick("CC", "CXX"));
        settings::watch_tool_variable(language.pick("CFLAGS", "CXXFLAGS"));
        watches::watch_variable("CROSS_COMPILE");
        watches::watch_variable("CRATE_CC_NO_DEFAULTS");
        watches::watch_variable("CC_SHELL_ESCAPED_FLAGS");
        let mut build = cc_build(target);
        build.cpp(language == Language::Cxx);
        if let Some(program) = program {
            build.compiler(program);
        } else if target.os() == "android"
            && settings::tool_var(language.pick("CC", "CXX"))?.is_none()
            && let Some(program) = android::tool(language.pick("clang", "clang++"))?
        {
            build.compiler(program);
            build.flag(android::target_flag(target.triple())?);
        }
        let tool = match build.try_get_compiler() {
            Ok(tool) => tool,
            Err(cause) => bail!(MissingTool, "no compiler for this target: {cause}"),
        };

        // cc's command is the launcher, the program, the other words of `CC`, and cc's own flags.
        let mut words = words_of(&tool.to_command());
        let program = tool.path().to_string_lossy().into_owned();
        let mut launcher = None;
        if words[0] != program {
            launcher = Some(words.remove(0));
        }
        let from_variable = &words[1..words.len().saturating_sub(tool.args().len()).max(1)];
        let mut subcommand = Vec::new();
        if from_variable.iter().any(|word| !word.starts_with('-')) {
            subcommand = from_variable.to_vec();
        }
        let flags = without_cc_defaults(&words[1 + subcommand.len()..], language)?;

        let mut compiler = Self {
            language,
            launcher,
            program,
            subcommand,
            flags,
            env: msvc_variables(target, &tool),
            family: Family::of(&tool),
            has_cxx_library: !target.is_bare_wasm(),
            identities: IdentityCache::default(),
        };
        compiler.flags.append(&mut user_words("CPPFLAGS")?);
        if let Some(dir) = rustflags::sysroot()
            && compiler.flag_values(&["--sysroot"]).next().is_none()
        {
            compiler.flags.push(format!("--sysroot={dir}"));
        }
        compiler.keep_machine_code();
        Ok(compiler)
    }

    #[cfg(test)]
    pub(super) fn example(target: &Target, language: Language) -> Self {
        let (family, program) = match target.os() {
            _ if target.is_msvc() => (Family::Msvc, "cl.exe"),
            "linux" | "windows" => (Family::Gcc, language.pick("gcc", "g++")),
            _ => (Family::Clang, language.pick("clang", "clang++")),
        };
        Self {
            language,
            launcher: None,
            program: program.to_owned(),
            subcommand: Vec::new(),
            flags: Vec::new(),
            env: Vec::new(),
            family,
            has_cxx_library: true,
            identities: IdentityCache::default(),
        }
    }

    /// Whether it is clang with gcc's options.
    pub(crate) fn is_clang(&self) -> bool {
        self.family == Family::Clang
    }

    /// Whether it takes the options of Microsoft's `cl`.
    pub(crate) fn is_like_msvc(&self) -> bool {
        matches!(self.family, Family::Msvc | Family::ClangCl)
    }

    pub(crate) fn has_flag(&self, flag: &str) -> bool {
        crate::text::contains(&self.flags, flag)
    }

    /// Whether its objects may be LLVM's bitcode, because Rust's linker asks for that.
    pub(crate) fn shares_lto_with_rust(&self) -> bool {
        self.family == Family::Clang && rustflags::links_bitcode()
    }

    /// Adds the sanitizers and the link-time optimisation that `RUSTFLAGS` turn on. That is for
    /// code which becomes a part of the program, and not for questions to the compiler.
    pub(crate) fn follow_rustflags(&mut self) -> Result<()> {
        let mut sanitizers = rustflags::linker_sanitizers();
        for name in rustflags::rustc_sanitizers() {
            if rustflags::COMMON_SANITIZERS.contains(&name.as_str()) {
                sanitizers.push(name);
            }
        }
        if crate::text::contains(&sanitizers, "memory") && !self.is_clang() {
            bail!(
                Config,
                "RUSTFLAGS name the memory sanitizer, which must also see all C code, and {} does \
                 not have it; set CC=clang and CXX=clang++",
                self.program
            );
        }
        if !sanitizers.is_empty() {
            // In front of the user's flags, so that `-fno-sanitize` there still counts.
            let flag = format!("-fsanitize={}", sanitizers.join(","));
            self.flags.insert(0, flag);
        }
        if self.shares_lto_with_rust() && !self.names_lto() {
            self.flags.insert(0, "-flto=thin".to_owned());
        }
        Ok(())
    }

    fn names_lto(&self) -> bool {
        self.flags.iter().any(|flag| flag.starts_with("-flto"))
    }

    /// Distributions build with `-flto`, whose objects rustc cannot link unless they also hold
    /// machine code, or its linker reads bitcode.
    pub(crate) fn keep_machine_code(&mut self) {
        if self.names_lto() && !self.shares_lto_with_rust() {
            let flag = if self.family == Family::Gcc {
                "-ffat-lto-objects"
            } else {
                "-fno-lto"
            };
            self.flags.retain(|existing| existing != flag);
            self.flags.push(flag.to_owned());
        }
    }

    /// The compiler with its flags, for asking it questions.
    pub(crate) fn command(&self) -> Result<Command> {
        Ok(self.bare_command()?.args(&self.flags))
    }

    /// The compiler without its launcher and its flags.
    pub(crate) fn bare_command(&self) -> Result<Command> {
        Ok(Command::of_words(&self.invocation())?.envs(&self.env))
    }

    /// The words that run the compiler, without its launcher.
    pub(crate) fn invocation(&self) -> Vec<String> {
        let mut words = vec![self.program.clone()];
        words.extend_from_slice(&self.subcommand);
        words
    }

    /// The words that run the compiler through its launcher.
    pub(crate) fn launched(&self) -> Vec<String> {
        let mut words = self.invocation();
        if let Some(launcher) = &self.launcher {
            words.insert(0, launcher.clone());
        }
        words
    }

    /// A file that the compiler would give the linker, such as `libstdc++.a`.
    pub(crate) fn own_file(&self, name: &str) -> Result<Option<PathBuf>> {
        if self.is_like_msvc() {
            return Ok(None);
        }
        let answer = self
            .command()?
            .arg(format!("-print-file-name={name}"))
            .read()?;
        // The compiler repeats the bare name of a file that it does not have.
        let path = PathBuf::from(answer.trim());
        Ok(if path.is_absolute() { Some(path) } else { None })
    }

    /// What the compiler says about itself with its present flags.
    pub(crate) fn identity(&self) -> Result<Identity> {
        let mut words = self.invocation();
        words.extend_from_slice(&self.flags);
        words.push(self.language.pick("c", "c++").to_owned());
        self.identities.get_or_ask(words, &|| {
            if self.is_like_msvc() {
                self.msvc_identity()
            } else {
                self.gcc_identity()
            }
        })
    }

    fn gcc_identity(&self) -> Result<Identity> {
        let language = self.language.pick("c", "c++");
        // These headers define the versions of the C and C++ libraries.
        let header = if self.has_cxx_library {
            self.language.pick("limits.h", "climits")
        } else {
            "limits.h"
        };
        let arguments = ["-E", "-dM", "-include", header, "-x", language, "-"];
        let output = self.command()?.args(arguments).arg("-v").output()?;
        // A second run without `-v` gives an error that is not buried in the report.
        if !output.status.success()
            && let Err(error) = self.command()?.args(arguments).read()
        {
            return Err(error.context(BROKEN_FLAGS));
        }
        Ok(Identity::of_gcc(
            &String::from_utf8_lossy(&output.stdout),
            &String::from_utf8_lossy(&output.stderr),
        ))
    }

    fn msvc_identity(&self) -> Result<Identity> {
        let scratch = fs::Scratch::new(&cargo::own_dir("identity")?)?;
        let file_name = self.language.pick("identity.c", "identity.cpp");
        let source = scratch.path().join(file_name);
        fs::write(&source, MSVC_MACROS)?;
        let command = self.command()?.arg("-EP");
        let expanded = match command.args(self.source_arguments(&source)).read() {
            Ok(expanded) => expanded,
            Err(error) => return Err(error.context(BROKEN_FLAGS)),
        };
        let mut include_dirs = self.listed_dirs("INCLUDE");
        for dir in self.flag_values(&["-imsvc", "/imsvc"]) {
            include_dirs.push(PathBuf::from(dir));
        }
        Ok(Identity::of_msvc(&expanded, include_dirs))
    }

    /// The directories in one of Microsoft's variables.
    fn listed_dirs(&self, variable: &str) -> Vec<PathBuf> {
        let mut dirs = Vec::new();
        for (name, list) in &self.env {
            if name != variable {
                continue;
            }
            for dir in list.split(';') {
                if !dir.is_empty() {
                    dirs.push(PathBuf::from(dir));
                }
            }
        }
        dirs
    }

    /// The values of the flags that start with one of `names`. A value is either joined to its
    /// flag or the next word.
    pub(crate) fn flag_values(&self, names: &[&str]) -> impl Iterator<Item = &str> {
        let mut values = Vec::new();
        for (index, flag) in self.flags.iter().enumerate() {
            let Some(rest) = names.iter().find_map(|name| flag.strip_prefix(name)) else {
                continue;
            };
            let joined = rest.trim_start_matches('=');
            if !joined.is_empty() {
                values.push(joined);
            } else if let Some(next) = self.flags.get(index + 1) {
                values.push(next);
            }
        }
        values.into_iter()
    }

    /// The directory that stands for `/` on the target, where the compiler has one.
    pub(crate) fn sysroot(&self, target: &Target) -> Result<Option<String>> {
        if let Some(dir) = self.flag_values(&["--sysroot", "-isysroot"]).last() {
            return Ok(Some(dir.to_owned()));
        }
        if target.is_apple() {
            // Apple's clang finds the SDK by itself, and shows it only through its headers.
            for dir in &self.identity()?.include_dirs {
                if dir.ends_with("usr/include") {
                    return Ok(dir.parent().and_then(Path::parent).map(paths::text));
                }
            }
            return Ok(None);
        }
        // A compiler without a sysroot prints nothing or `/`, or does not know the option.
        match self.command()?.arg("-print-sysroot").read() {
            Ok(answer) if answer.trim().len() > 1 => Ok(Some(answer.trim().to_owned())),
            _ => Ok(None),
        }
    }

    /// Where the linker looks without being told.
    pub(crate) fn library_dirs(&self, target: &Target) -> Result<Vec<PathBuf>> {
        if self.is_like_msvc() {
            return Ok(self.listed_dirs("LIB"));
        }
        let report = self.command()?.arg("-print-search-dirs").read()?;
        let mut dirs = Vec::new();
        for line in report.lines() {
            if let Some(list) = line.strip_prefix("libraries: ") {
                dirs.extend(std::env::split_paths(list.trim_start_matches('=')));
                break;
            }
        }
        // Apple's libraries are `.tbd` files in the SDK.
        if target.is_apple()
            && let Some(sdk) = self.sysroot(target)?
        {
            dirs.push(Path::new(&sdk).join("usr/lib"));
        }
        if !target.is_cross() {
            if let Some(list) = env::unwatched("LIBRARY_PATH") {
                dirs.extend(std::env::split_paths(&list));
            }
            dirs.push(PathBuf::from("/usr/local/lib64"));
            dirs.push(PathBuf::from("/usr/local/lib"));
        }
        let mut existing = Vec::new();
        for dir in &dirs {
            if let Ok(real) = paths::real(dir) {
                existing.push(real);
            }
        }
        Ok(unique(existing))
    }
}

/// The `flags` from cc, without the ones that suit a crate's own files but not another project.
fn without_cc_defaults(flags: &[String], language: Language) -> Result<Vec<String>> {
    let user_flags = settings::tool_var(language.pick("CFLAGS", "CXXFLAGS"))?;
    let mut kept = Vec::new();
    for flag in flags {
        let is_wanted = match flag.as_str() {
            // cc adds these only when the user gave no flags. A project chooses its own warnings.
            "-Wall" | "-Wextra" | "-W4" => user_flags.is_some(),
            // cc adds this for a static runtime. It does nothing to an object, and breaks a project
            // that also links a shared library.
            "-static" => matches!(&user_flags, Some(given) if given.to_list().contains(flag)),
            other => other.strip_prefix("-O") != Some(MARKED_LEVEL),
        };
        if is_wanted {
            kept.push(flag.clone());
        }
    }
    Ok(kept)
}

/// The words of a flags variable that cc does not read, split as cc splits `CFLAGS`.
pub(crate) fn user_words(name: &str) -> Result<Vec<String>> {
    let mut words = Vec::new();
    if let Some(value) = settings::var(name)? {
        for word in value.as_str().split_whitespace() {
            words.push(word.to_owned());
        }
    }
    Ok(words)
}

/// What cc found about Visual Studio, or else what a developer's prompt has set.
fn msvc_variables(target: &Target, tool: &cc::Tool) -> Vec<(String, String)> {
    let mut variables = Vec::new();
    if !target.is_msvc() {
        return variables;
    }
    for (name, value) in tool.to_command().get_envs() {
        if let Some(name @ ("INCLUDE" | "LIB" | "PATH")) = name.to_str()
            && let Some(value) = value
        {
            variables.push((name.to_owned(), value.to_string_lossy().into_owned()));
        }
    }
    for name in ["INCLUDE", "LIB", "LIBPATH", "CL", "_CL_", "LINK"] {
        watches::watch_variable(name);
        if let Some(value) = env::unwatched(name)
            && variables.iter().all(|(set, _)| set != name)
        {
            variables.push((name.to_owned(), value));
        }
    }
    // Errors and included files are recognised by their English words.
    variables.push(("VSLANG".to_owned(), "1033".to_owned()));
    variables
}
