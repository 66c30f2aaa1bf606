//! The target's compilers, as the cc crate chooses them.

use super::Target;
use crate::error::{Result, error};
use crate::host::command::Command;
use crate::host::packages::{Package, VISUAL_STUDIO};
use crate::host::program::words_of;
use crate::host::{cargo, env, fs, locked, paths, settings, watches};
use crate::text::unique;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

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

    pub(super) fn pick<T>(self, c: T, cxx: T) -> T {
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
    /// What it needs in its environment: for Microsoft's, where the headers, libraries and tools are.
    pub(crate) env: Vec<(String, String)>,
    pub(crate) family: Family,
}

/// What a compiler says about itself.
#[derive(Clone, Debug)]
pub(crate) struct Identity {
    pub(crate) version: String,
    /// The predefined macros and the C library's, sorted.
    pub(crate) macros: Vec<String>,
    pub(crate) include_dirs: Vec<PathBuf>,
}

pub(super) fn cc_build(target: &Target) -> cc::Build {
    let mut build = cc::Build::new();
    // A level that no user passes, so that cc's own flag can be told from theirs and dropped.
    build
        .opt_level_str("sysforge")
        .debug(false)
        .inherit_rustflags(false);
    // All code for Windows can be moved, and clang refuses the flag there.
    build.pic(!target.is_windows());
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
        language
            .pick(["CC", "CFLAGS"], ["CXX", "CXXFLAGS"])
            .into_iter()
            .for_each(settings::watch_tool_variable);
        [
            "CROSS_COMPILE",
            "CRATE_CC_NO_DEFAULTS",
            "CC_SHELL_ESCAPED_FLAGS",
        ]
        .into_iter()
        .for_each(watches::watch_variable);
        let mut build = cc_build(target);
        build.cpp(language == Language::Cxx);
        if let Some(program) = program {
            build.compiler(program);
        }
        let tool = build
            .try_get_compiler()
            .map_err(|cause| error!(MissingTool, "no compiler for this target: {cause}"))?;
        let mut words = words_of(&tool.to_command());
        let program = tool.path().to_string_lossy().into_owned();
        let launcher = (words[0] != program).then(|| words.remove(0));
        // cc puts the other words of `CC` between the program and its own flags.
        let from_variable = &words[1..words.len().saturating_sub(tool.args().len()).max(1)];
        let are_flags = from_variable.iter().all(|word| word.starts_with('-'));
        let subcommand = if are_flags {
            Vec::new()
        } else {
            from_variable.to_vec()
        };
        let mut flags = words.split_off(1 + subcommand.len());
        // cc adds these only when the user gave no flags; a foreign project chooses its own warnings.
        let user_flags = settings::tool_var(language.pick("CFLAGS", "CXXFLAGS"))?;
        flags.retain(|flag| {
            flag != "-Osysforge"
                && (user_flags.is_some() || !["-Wall", "-Wextra", "-W4"].contains(&flag.as_str()))
        });
        // cc adds this for a static runtime. It does nothing to an object, and breaks a project that also links a shared library.
        if !user_flags.is_some_and(|flags| flags.to_list().contains(&"-static".to_owned())) {
            flags.retain(|flag| flag != "-static");
        }
        let family = match (
            tool.is_like_msvc(),
            tool.is_like_clang_cl() || tool.is_like_clang(),
        ) {
            (true, true) => Family::ClangCl,
            (true, false) => Family::Msvc,
            (false, true) => Family::Clang,
            (false, false) => Family::Gcc,
        };
        let mut compiler = Self {
            language,
            launcher,
            program,
            subcommand,
            flags,
            env: variables(target, &tool),
            family,
        };
        compiler.flags.extend(user_words("CPPFLAGS")?);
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
        let (subcommand, flags, env) = Default::default();
        Self {
            language,
            launcher: None,
            program: program.to_owned(),
            subcommand,
            flags,
            env,
            family,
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

    /// Distributions build with `-flto`, whose objects rustc cannot link unless they also hold
    /// machine code.
    pub(crate) fn keep_machine_code(&mut self) {
        if self.flags.iter().any(|flag| flag.starts_with("-flto")) {
            let flag = if self.family == Family::Gcc {
                "-ffat-lto-objects"
            } else {
                "-fno-lto"
            };
            self.flags.retain(|existing| existing != flag);
            self.flags.push(flag.to_owned());
        }
    }

    /// The package that provides the default compiler.
    pub(crate) fn package(&self) -> Package {
        let (deb, rpm) = self.language.pick(("gcc", "gcc"), ("g++", "gcc-c++"));
        let name = fs::file_name(Path::new(&self.program));
        match name.strip_suffix(&format!("-{deb}")) {
            _ if self.family == Family::Msvc && cfg!(windows) => {
                Package::new(VISUAL_STUDIO, VISUAL_STUDIO)
            }
            _ if self.is_like_msvc() => Package::new("clang", "clang"),
            Some("x86_64-w64-mingw32") => Package::new(
                &format!("{deb}-mingw-w64-x86-64"),
                &format!("mingw64-{rpm}"),
            ),
            Some(triplet) if triplet.ends_with("musl") => Package::new("musl-tools", "musl-gcc"),
            Some(triplet) => Package::new(
                &format!("{deb}-{}", triplet.replace('_', "-")),
                &format!("{rpm}-{triplet}"),
            ),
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
        Ok(Command::of_words(&self.invocation())?.envs(&self.env))
    }

    /// The words that run the compiler, without its launcher.
    pub(crate) fn invocation(&self) -> Vec<String> {
        [std::slice::from_ref(&self.program), &self.subcommand].concat()
    }

    /// The words that run the compiler through its launcher.
    pub(crate) fn launched(&self) -> Vec<String> {
        self.launcher
            .iter()
            .cloned()
            .chain(self.invocation())
            .collect()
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
        Ok(Some(PathBuf::from(answer.trim())).filter(|path| path.is_absolute()))
    }

    pub(crate) fn identity(&self) -> Result<Identity> {
        static KNOWN: Mutex<Vec<(Vec<String>, Identity)>> = Mutex::new(Vec::new());
        let question = [
            self.invocation(),
            self.flags.clone(),
            vec![format!("{:?}", self.language)],
        ]
        .concat();
        let mut known = locked(&KNOWN);
        if let Some((_, identity)) = known.iter().find(|(asked, _)| *asked == question) {
            return Ok(identity.clone());
        }
        let identity = if self.is_like_msvc() {
            self.msvc_identity()
        } else {
            self.gcc_identity()
        }?;
        known.push((question, identity.clone()));
        Ok(identity)
    }

    fn gcc_identity(&self) -> Result<Identity> {
        // These headers define the versions of the C and C++ libraries.
        let (language, header) = self.language.pick(("c", "limits.h"), ("c++", "climits"));
        let probe = || {
            Ok(self
                .command()?
                .args(["-E", "-dM", "-include", header, "-x", language, "-"]))
        };
        let output = probe().and_then(|command: Command| command.arg("-v").output())?;
        if !output.status.success() {
            probe()?
                .read()
                .map_err(|error| error.context("the compiler does not work with these flags: "))?;
        }
        let report = String::from_utf8_lossy(&output.stderr);
        let mut macros: Vec<String> = String::from_utf8_lossy(&output.stdout)
            .lines()
            .map(str::to_owned)
            .collect();
        macros.sort_unstable();
        let searched = report
            .lines()
            .skip_while(|line| !line.starts_with("#include <"))
            .skip(1);
        Ok(Identity {
            version: report
                .lines()
                .find(|line| line.contains(" version "))
                .unwrap_or("unknown")
                .trim()
                .to_owned(),
            macros,
            include_dirs: searched
                .take_while(|line| line.starts_with(' '))
                .map(|line| line.trim().into())
                .collect(),
        })
    }

    /// `cl` cannot list its macros, so it expands those that tell its version, processor and runtime.
    fn msvc_identity(&self) -> Result<Identity> {
        let scratch = fs::Scratch::new(&cargo::own_dir("identity")?)?;
        let source = scratch
            .path()
            .join(self.language.pick("identity.c", "identity.cpp"));
        fs::write(
            &source,
            "_MSC_FULL_VER __clang_version__\n_MSC_BUILD _M_IX86 _M_X64 _M_ARM64 _DLL _DEBUG __AVX2__\n",
        )?;
        let expanded = self
            .command()?
            .arg("-EP")
            .args(self.source_arguments(&source))
            .read();
        let expanded = expanded
            .map_err(|error| error.context("the compiler does not work with these flags: "))?;
        let macros: Vec<String> = expanded
            .lines()
            .map(str::trim)
            .filter(|line| !line.is_empty())
            .map(str::to_owned)
            .collect();
        let version = macros.first().map_or("unknown", |line| {
            line.trim_end_matches(" __clang_version__")
        });
        let mut include_dirs = self.listed_dirs("INCLUDE");
        include_dirs.extend(self.flag_values(&["-imsvc", "/imsvc"]).map(PathBuf::from));
        Ok(Identity {
            version: format!("MSVC {version}"),
            include_dirs,
            macros,
        })
    }

    /// The directories in one of Microsoft's variables.
    fn listed_dirs(&self, variable: &str) -> Vec<PathBuf> {
        let lists = self.env.iter().filter(|(name, _)| name == variable);
        lists
            .flat_map(|(_, list)| list.split(';'))
            .filter(|dir| !dir.is_empty())
            .map(PathBuf::from)
            .collect()
    }

    /// The values of the flags that start with one of `names`, whether joined to it or in the next word.
    pub(crate) fn flag_values<'a>(&'a self, names: &'a [&str]) -> impl Iterator<Item = &'a str> {
        self.flags.iter().enumerate().filter_map(|(at, flag)| {
            match names
                .iter()
                .find_map(|name| flag.strip_prefix(name))?
                .trim_start_matches('=')
            {
                "" => self.flags.get(at + 1).map(String::as_str),
                joined => Some(joined),
            }
        })
    }

    /// The directory that stands for `/` on the target, where the compiler has one.
    pub(crate) fn sysroot(&self, target: &Target) -> Result<Option<String>> {
        if let Some(dir) = self.flag_values(&["--sysroot", "-isysroot"]).last() {
            return Ok(Some(dir.to_owned()));
        }
        if target.is_apple() {
            // Apple's clang finds the SDK by itself, and shows it only through its headers.
            let headers = self
                .identity()?
                .include_dirs
                .into_iter()
                .find(|dir| dir.ends_with("usr/include"));
            return Ok(headers.and_then(|dir| dir.ancestors().nth(2).map(paths::text)));
        }
        let answer = self
            .command()?
            .arg("-print-sysroot")
            .read()
            .unwrap_or_default();
        Ok(Some(answer.trim().to_owned()).filter(|dir| dir.len() > 1))
    }

    /// Where the linker looks without being told.
    pub(crate) fn library_dirs(&self, target: &Target) -> Result<Vec<PathBuf>> {
        if self.is_like_msvc() {
            return Ok(self.listed_dirs("LIB"));
        }
        let report = self.command()?.arg("-print-search-dirs").read()?;
        let list = report
            .lines()
            .find_map(|line| line.strip_prefix("libraries: "))
            .unwrap_or("");
        let mut dirs: Vec<PathBuf> = std::env::split_paths(list.trim_start_matches('=')).collect();
        if target.is_apple() {
            // Apple's libraries are `.tbd` files in the SDK.
            dirs.extend(
                self.sysroot(target)?
                    .map(|sdk| Path::new(&sdk).join("usr/lib")),
            );
        }
        if !target.is_cross() {
            dirs.extend(
                env::unwatched("LIBRARY_PATH")
                    .iter()
                    .flat_map(std::env::split_paths),
            );
            dirs.extend(["/usr/local/lib64", "/usr/local/lib"].map(PathBuf::from));
        }
        Ok(unique(dirs.iter().filter_map(|dir| paths::real(dir).ok())))
    }

    /// The GNU name of the target, such as `aarch64-linux-gnu`.
    pub(crate) fn triplet(&self, target: &Target) -> Result<String> {
        if let Some(triplet) = target.gnu_triplet() {
            return Ok(triplet);
        }
        let answer = self.command()?.arg("-dumpmachine").read()?;
        // gcc names the machine that it was made for, whatever -m32 says.
        match answer.trim().strip_prefix("x86_64-") {
            Some(rest) if self.flags.iter().any(|flag| flag == "-m32") => {
                Ok(format!("i686-{rest}"))
            }
            _ => Ok(answer.trim().to_owned()),
        }
    }

    /// Debian's name for the target's library directory, which has no vendor and one name for all of 32-bit x86.
    pub(crate) fn multiarch(&self, target: &Target) -> Result<String> {
        Ok(self
            .triplet(target)?
            .replace("-unknown-", "-")
            .replace("-pc-", "-")
            .replace("i686-", "i386-"))
    }
}

/// The words of a flags variable that cc does not read, split as cc splits `CFLAGS`.
pub(crate) fn user_words(name: &str) -> Result<Vec<String>> {
    Ok(settings::var(name)?
        .iter()
        .flat_map(|value| value.as_str().split_whitespace())
        .map(str::to_owned)
        .collect())
}

/// What cc found about Visual Studio, or else what a developer's prompt has set.
fn variables(target: &Target, tool: &cc::Tool) -> Vec<(String, String)> {
    let mut variables = Vec::new();
    if target.is_msvc() {
        let command = tool.to_command();
        for (name, value) in command
            .get_envs()
            .filter(|(name, _)| ["INCLUDE", "LIB", "PATH"].iter().any(|own| name == own))
        {
            variables.extend(value.map(|value| {
                (
                    name.to_string_lossy().into_owned(),
                    value.to_string_lossy().into_owned(),
                )
            }));
        }
        for name in ["INCLUDE", "LIB", "LIBPATH", "CL", "_CL_", "LINK"] {
            watches::watch_variable(name);
            if let Some(value) =
                env::unwatched(name).filter(|_| variables.iter().all(|(set, _)| set != name))
            {
                variables.push((name.to_owned(), value));
            }
        }
        // Errors and included files are recognised by their English words.
        variables.push(("VSLANG".to_owned(), "1033".to_owned()));
    }
    variables
}
