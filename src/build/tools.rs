//! The compilers and flags of one build: the target's, with the toolchain options applied.

use super::placeholders::Placeholders;
use crate::error::{Result, bail};
use crate::fields::Fields;
use crate::host::binary::Format;
use crate::host::command::which;
use crate::host::variable::Variable;
use crate::host::{cargo, env, fs, hash, paths};
use crate::platform::compiler::{Family, user_words};
use crate::platform::{Archivers, Compiler, Language, Platform};
use crate::recipe::{Flags, Library, Need, Toolchain};
use crate::text::strings;
use crate::watch::tools::{self, Class, Known};
use std::path::Path;

const OPT_LEVELS: &[&str] = &["0", "1", "2", "3", "s", "z", "g", "fast"];
const SANITIZERS: &[&str] = &["address", "undefined", "thread", "leak"];

/// The recipe's options, overridden by `SYSFORGE_NAME_OPTION` or else `SYSFORGE_OPTION`.
pub(crate) fn options(recipe: &Library) -> Result<Toolchain> {
    let names = |option: &str| {
        [
            format!("SYSFORGE_{}_{option}", env::upper_name(&recipe.name)),
            format!("SYSFORGE_{option}"),
        ]
    };
    let read = |option: &str| env::first(&names(option));
    let switch = |option: &str| read(option)?.map(|value| value.to_bool()).transpose();
    let is_off =
        |value: &Variable| matches!(value.to_bool(), Ok(false)) || value.as_str() == "none";
    let mut options = recipe.toolchain.clone();
    if let Some(value) = read("OPT_LEVEL")?.or(options
        .opt_level
        .as_ref()
        .map(|level| Variable::new("Toolchain::opt_level", level)))
    {
        options.opt_level = Some(
            value
                .one_of(value.as_str().trim_start_matches(['-', 'O']), OPT_LEVELS)?
                .to_owned(),
        );
    }
    let sanitize = read("SANITIZE")?.unwrap_or(Variable::new(
        "Toolchain::sanitize",
        &options.sanitizers.join(","),
    ));
    options.sanitizers = if is_off(&sanitize) {
        Vec::new()
    } else {
        strings(sanitize.to_list_of(SANITIZERS)?)
    };
    options.debug = switch("DEBUG")?.or(options.debug);
    options.lto = switch("LTO")?.unwrap_or(options.lto);
    options.strip = switch("STRIP")?.unwrap_or(options.strip);
    options.hidden_visibility = switch("HIDDEN_VISIBILITY")?.unwrap_or(options.hidden_visibility);
    options.static_runtime = switch("STATIC_RUNTIME")?.unwrap_or(options.static_runtime);
    let [own, general] = names("LAUNCHER");
    if let Some(value) = env::setting(&own)?.or(env::setting(&general)?) {
        options.launcher = (!is_off(&value)).then(|| value.as_str().to_owned());
    }
    // SYSFORGE_JOBS caps the whole process instead.
    if let Some(value) = env::setting(&names("JOBS")[0])? {
        options.jobs =
            Some((value.to_count()? as usize).clamp(1, options.jobs.unwrap_or(usize::MAX)));
    }
    Ok(options)
}

/// The recipe's flags, followed by those of `SYSFORGE_NAME_CFLAGS` and its like.
pub(super) fn library_flags(recipe: &Library, placeholders: Placeholders) -> Result<Flags> {
    let mut flags = recipe.flags.clone();
    for (suffix, list) in [
        ("CFLAGS", &mut flags.c),
        ("CXXFLAGS", &mut flags.cxx),
        ("LDFLAGS", &mut flags.link),
    ] {
        if let Some(value) = env::var(&format!(
            "SYSFORGE_{}_{suffix}",
            env::upper_name(&recipe.name)
        ))? {
            list.extend(
                value
                    .to_words()?
                    .iter()
                    .map(|word| placeholders.escape(word)),
            );
        }
    }
    Ok(flags)
}

#[derive(Clone, Debug)]
pub(crate) struct Tools {
    pub(crate) c: Compiler,
    pub(crate) cxx: Compiler,
    pub(crate) ar: Vec<String>,
    pub(crate) ranlib: Vec<String>,
    pub(super) strip: Option<String>,
    pub(crate) ldflags: Vec<String>,
    pub(super) jobs: Option<usize>,
    uses_cxx: bool,
}

impl Tools {
    pub(super) fn find(platform: &Platform, options: &Toolchain, uses_cxx: bool) -> Result<Self> {
        let target = &platform.target;
        if !options.sanitizers.is_empty() && target.object_format() != Format::Elf {
            bail!(
                Unsupported,
                "sysforge cannot link a sanitizer's runtime for {}; set SYSFORGE_SANITIZE=off",
                target.triple()
            );
        }
        let (c, cxx) = (
            compiler(platform, Language::C, options)?,
            compiler(platform, Language::Cxx, options)?,
        );
        let mut ldflags = user_words("LDFLAGS")?;
        ldflags.extend(
            c.flags
                .iter()
                .filter(|flag| flag.starts_with("-fsanitize=") || flag.starts_with("-flto"))
                .cloned(),
        );
        if target.is_apple() {
            // Without this room, a longer install name would overwrite the library's code.
            ldflags.push("-Wl,-headerpad_max_install_names".to_owned());
        }
        // Apple has no static runtime, and Microsoft's is chosen by `crt-static`.
        if options.static_runtime && !target.is_apple() && !target.is_msvc() {
            ldflags.push("-static-libgcc".to_owned());
            if uses_cxx {
                ldflags.push("-static-libstdc++".to_owned());
            }
        }
        if options.lto && c.family != Family::Gcc {
            cargo::warn(
                "building without LTO: only gcc's LTO objects hold code that rustc can link; use CC=gcc",
            );
        }
        let Archivers { ar, ranlib } = platform.archivers()?.clone();
        let mut tools = Self {
            c,
            cxx,
            ar,
            ranlib,
            strip: None,
            ldflags,
            jobs: options.jobs,
            uses_cxx,
        };
        // Microsoft's tools keep symbols in files of their own.
        if options.strip && !target.is_msvc() {
            tools.strip = Some(tools.binutil("strip"));
        }
        Ok(tools)
    }

    /// The program `name` from the same set as the archiver.
    pub(crate) fn binutil(&self, name: &str) -> String {
        let family = self.ar[0]
            .trim_end_matches(".exe")
            .strip_suffix("ar")
            .unwrap_or("");
        format!("{}{name}", family.trim_end_matches("gcc-"))
    }

    pub(crate) fn in_use(&self) -> impl Iterator<Item = &Compiler> {
        [&self.c]
            .into_iter()
            .chain(self.uses_cxx.then_some(&self.cxx))
    }

    pub(super) fn are_installed(&self) -> bool {
        self.in_use()
            .all(|compiler| which(&compiler.program).is_some())
    }

    pub(super) fn needs(&self) -> Vec<Need> {
        let compilers = self.in_use().map(|compiler| Need {
            package: Some(compiler.package()),
            ..Need::tool(&compiler.program)
        });
        let binutils = [&self.ar[0]]
            .into_iter()
            .chain(&self.strip)
            .map(|tool| Need::tool(tool).package("binutils", "binutils"));
        compilers
            .chain(binutils)
            .chain(self.c.launcher.iter().map(Need::tool))
            .collect()
    }

    /// The launcher and the folders that tools are in do not count; what the compilers are does.
    /// `cpu_flags` are those of the build's own flags whose meaning depends on this machine.
    pub(super) fn describe(&self, inputs: &mut Fields, cpu_flags: &[String]) -> Result<()> {
        inputs.add_all("cflag", &self.c.flags);
        inputs.add_all("cxxflag", &self.cxx.flags);
        inputs.add_all("ldflag", &self.ldflags);
        inputs.add_all("strip", self.strip.as_ref().map(|_| "yes"));
        // Wrappers such as mpicc answer for the compiler behind them, but add flags of their own.
        let mut words = [self.c.invocation(), self.cxx.invocation(), self.ar.clone()].concat();
        words[0] = own_name(&self.c.program);
        if self.uses_cxx {
            words[self.c.invocation().len()] = own_name(&self.cxx.program);
        }
        let names: Vec<String> = words
            .iter()
            .map(|word| fs::file_name(Path::new(word)))
            .collect();
        inputs.add("tools", names.join(" "));
        // A sysroot or a target among these words changes the result, whatever its last part is called.
        inputs.add_all(
            "compiler word",
            self.c.subcommand.iter().chain(&self.cxx.subcommand),
        );
        let variables = self.c.env.iter().filter(|(name, _)| name != "PATH");
        inputs.add_all(
            "compiler variable",
            variables.map(|(name, value)| format!("{name}={value}")),
        );
        for compiler in self.in_use() {
            let identity = Compiler {
                flags: [&compiler.flags, cpu_flags].concat(),
                ..compiler.clone()
            }
            .identity()?;
            let value = |name: &str| {
                identity
                    .macros
                    .iter()
                    .find_map(|line| line.strip_prefix(&format!("#define {name} ")))
            };
            inputs.add("compiler", &identity.version);
            // Two MPI wrappers over one compiler differ only in these.
            inputs.add_all(
                "compiler includes",
                identity.include_dirs.iter().map(|dir| dir.display()),
            );
            inputs.add(
                "compiler macros",
                hash::of_bytes(identity.macros.join("\n")),
            );
            inputs.add_all(
                "c library",
                value("__GLIBC__")
                    .zip(value("__GLIBC_MINOR__"))
                    .map(|(major, minor)| format!("glibc {major}.{minor}")),
            );
        }
        Ok(())
    }
}

/// What a compiler's file is called, so that `cc` and `gcc` are one. A wrapper may do something else under each name.
fn own_name(program: &str) -> String {
    let file = tools::behind_launchers(program, &env::unwatched("PATH").unwrap_or_default());
    let name = file.map_or(String::new(), |file| fs::file_name(&paths::resolved(&file)));
    match Known::named(&name) {
        // clang is one file, which links the C++ library only when it is called clang++.
        Some(known)
            if known.class() == Class::Compiler
                && program.contains("++")
                && !name.contains("++") =>
        {
            name + "++"
        }
        Some(known) if known.class() == Class::Compiler => name,
        _ => program.to_owned(),
    }
}

fn compiler(platform: &Platform, language: Language, options: &Toolchain) -> Result<Compiler> {
    let mut compiler = if options.prefer_gcc {
        platform.gcc(language)
    } else {
        platform.compiler(language)
    }?;
    if let Some(launcher) = &options.launcher {
        if launcher.contains(char::is_whitespace) {
            bail!(
                Config,
                "the launcher `{launcher}` must be one program, without arguments or spaces"
            );
        }
        compiler.launcher = Some(launcher.clone());
    }
    // The defaults go before the user's CFLAGS, and explicit options after them.
    let mut flags = compiler.default_flags();
    flags.append(&mut compiler.flags);
    flags.extend(
        options
            .opt_level
            .as_ref()
            .map(|level| compiler.optimisation_flag(level)),
    );
    flags.extend(options.debug.and_then(|on| compiler.debug_flag(on)));
    if !options.sanitizers.is_empty() {
        flags.extend([
            format!("-fsanitize={}", options.sanitizers.join(",")),
            "-fno-omit-frame-pointer".to_owned(),
        ]);
    }
    if options.lto && compiler.family == Family::Gcc {
        flags.push("-flto".to_owned());
    }
    // A DLL exports only what is marked anyway.
    if options.hidden_visibility && !platform.target.is_windows() {
        flags.push("-fvisibility=hidden".to_owned());
    }
    compiler.flags = flags;
    compiler.keep_machine_code();
    Ok(compiler)
}
