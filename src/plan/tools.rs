//! The compilers and flags of one build: the target's, with the toolchain options applied.

use crate::error::{Result, bail};
use crate::fields::Fields;
use crate::host::binary::Format;
use crate::host::{cargo, directives, env, fs, hash, paths, program};
use crate::platform::compiler::{Family, user_words};
use crate::platform::{Compiler, Language, Platform, rustflags};
use crate::recipe::{Need, Toolchain};
use crate::watch::tools::{self, Class, Known};
use std::path::Path;

#[derive(Clone, Debug)]
pub(crate) struct Tools {
    pub(crate) c: Compiler,
    pub(crate) cxx: Compiler,
    pub(crate) ar: Vec<String>,
    pub(crate) ranlib: Vec<String>,
    /// Set if the installed files are to be stripped.
    pub(crate) strip: Option<String>,
    pub(crate) ldflags: Vec<String>,
    /// The library's own limit, below Cargo's.
    pub(crate) jobs: Option<usize>,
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
        let c = compiler(platform, Language::C, options)?;
        let cxx = compiler(platform, Language::Cxx, options)?;
        if rustflags::links_bitcode() && !c.is_clang() {
            directives::warn(
                "building without LTO across languages, which needs clang; \
                 set CC=clang and CXX=clang++",
            );
        } else if options.lto && c.family != Family::Gcc && !c.shares_lto_with_rust() {
            directives::warn(
                "building without LTO: rustc does not link clang's LTO objects by default; \
                 use CC=gcc, or add -Clinker-plugin-lto to RUSTFLAGS",
            );
        }

        let mut ldflags = user_words("LDFLAGS")?;
        for flag in &c.flags {
            // The link must know of these too.
            if flag.starts_with("-fsanitize=") || flag.starts_with("-flto") {
                ldflags.push(flag.clone());
            }
        }
        if c.shares_lto_with_rust() {
            // The project's own programs and tests need a linker that reads bitcode too.
            for flag in cargo::codegen_options("link-arg") {
                if flag.starts_with("-fuse-ld=") || flag.starts_with("--ld-path=") {
                    ldflags.push(flag);
                }
            }
        }
        if c.family == Family::Gcc && rustflags::rustc_sanitizers() == ["address"] {
            // A shared library then uses the runtime in the program, and brings no second one.
            ldflags.push("-static-libasan".to_owned());
        }
        if target.is_bare_wasm() {
            // A project's checks can then link, and fail for a function that nothing defines.
            for flag in ["-nostdlib", "-Wl,--no-entry", "-Wl,--export-all"] {
                ldflags.push(flag.to_owned());
            }
        }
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

        let archivers = platform.archivers()?;
        let mut tools = Self {
            c,
            cxx,
            ar: archivers.ar.clone(),
            ranlib: archivers.ranlib.clone(),
            strip: None,
            ldflags,
            jobs: options.jobs,
            uses_cxx,
        };
        // Microsoft's tools keep symbols in files of their own, so there is nothing to strip.
        if options.strip && !target.is_msvc() {
            tools.strip = Some(tools.binutil("strip"));
        }
        Ok(tools)
    }

    /// The program `name` from the same set as the archiver, such as `aarch64-linux-gnu-strip`.
    pub(crate) fn binutil(&self, name: &str) -> String {
        let archiver = self.ar[0].trim_end_matches(".exe");
        let start = archiver.strip_suffix("ar").unwrap_or("");
        format!("{}{name}", start.trim_end_matches("gcc-"))
    }

    /// The compilers that the library needs. A C library builds without a C++ compiler.
    fn in_use(&self) -> Vec<&Compiler> {
        if self.uses_cxx {
            vec![&self.c, &self.cxx]
        } else {
            vec![&self.c]
        }
    }

    pub(super) fn are_installed(&self) -> bool {
        let is_installed = |compiler: &&Compiler| program::which(&compiler.program).is_some();
        self.in_use().iter().all(is_installed)
    }

    pub(super) fn needs(&self) -> Vec<Need> {
        let mut needs = Vec::new();
        for compiler in self.in_use() {
            let mut need = Need::tool(&compiler.program);
            need.package = Some(compiler.package());
            needs.push(need);
        }
        needs.push(Need::tool(&self.ar[0]).package("binutils", "binutils"));
        if let Some(strip) = &self.strip {
            needs.push(Need::tool(strip).package("binutils", "binutils"));
        }
        if let Some(launcher) = &self.c.launcher {
            needs.push(Need::tool(launcher));
        }
        needs
    }

    /// Adds the flags and the compilers' identities to a key's inputs. The launcher is left out,
    /// and so are the directories that tools lie in, since neither changes the result.
    ///
    /// `cpu_flags` are those of the build's own flags whose meaning depends on this machine.
    pub(super) fn describe(&self, inputs: &mut Fields, cpu_flags: &[String]) -> Result<()> {
        inputs.add_all("cflag", &self.c.flags);
        inputs.add_all("cxxflag", &self.cxx.flags);
        inputs.add_all("ldflag", &self.ldflags);
        if self.strip.is_some() {
            inputs.add("strip", "yes");
        }
        // The names count because a wrapper such as mpicc reports the version of the compiler
        // behind it, and yet adds flags of its own.
        let mut cxx_name = self.cxx.program.clone();
        if self.uses_cxx {
            cxx_name = own_name(&cxx_name);
        }
        let mut names = [vec![own_name(&self.c.program), cxx_name], self.ar.clone()].concat();
        for name in &mut names {
            *name = fs::file_name(Path::new(name));
        }
        inputs.add("tools", names.join(" "));
        // The words after the program, as in `zig cc -target ...`, may name a target or a sysroot.
        inputs.add_all("compiler word", &self.c.subcommand);
        inputs.add_all("compiler word", &self.cxx.subcommand);
        for (name, value) in &self.c.env {
            if name != "PATH" {
                inputs.add("compiler variable", format!("{name}={value}"));
            }
        }
        for compiler in self.in_use() {
            describe_compiler(compiler, cpu_flags, inputs)?;
        }
        Ok(())
    }
}

/// Adds what the compiler says about itself. With `cpu_flags`, its macros show this processor.
fn describe_compiler(compiler: &Compiler, cpu_flags: &[String], inputs: &mut Fields) -> Result<()> {
    let mut compiler = compiler.clone();
    compiler.flags.extend_from_slice(cpu_flags);
    let identity = compiler.identity()?;
    inputs.add("compiler", &identity.version);
    // Two MPI wrappers over one compiler differ only in their header directories.
    for dir in &identity.include_dirs {
        inputs.add("compiler includes", dir.display());
    }
    inputs.add(
        "compiler macros",
        hash::of_bytes(identity.macros.join("\n")),
    );
    // The hash covers this already. It has a line of its own so that `explain` can name it.
    if let Some(major) = identity.macro_value("__GLIBC__")
        && let Some(minor) = identity.macro_value("__GLIBC_MINOR__")
    {
        inputs.add("c library", format!("glibc {major}.{minor}"));
    }
    Ok(())
}

/// What a compiler's file is really called, so that `cc` and `gcc` share their builds. An unknown
/// program keeps the name that it is run by, since a wrapper may do something else under each name.
fn own_name(program: &str) -> String {
    let path = env::unwatched("PATH").unwrap_or_default();
    let Some(file) = tools::behind_launchers(program, &path) else {
        return program.to_owned();
    };
    let name = fs::file_name(&paths::resolved(&file));
    if Known::named(&name).is_none_or(|known| known.class() != Class::Compiler) {
        return program.to_owned();
    }
    // clang is one file, which links the C++ library only when it is called clang++.
    if program.contains("++") && !name.contains("++") {
        return name + "++";
    }
    name
}

fn compiler(platform: &Platform, language: Language, options: &Toolchain) -> Result<Compiler> {
    let mut compiler = if options.prefer_gcc {
        platform.gcc(language)?
    } else {
        platform.compiler(language)?
    };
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
    if let Some(level) = &options.opt_level {
        flags.push(compiler.optimisation_flag(level));
    }
    if let Some(is_on) = options.debug {
        flags.extend(compiler.debug_flag(is_on));
    }
    if !options.sanitizers.is_empty() {
        flags.push(format!("-fsanitize={}", options.sanitizers.join(",")));
        flags.push("-fno-omit-frame-pointer".to_owned());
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
    compiler.follow_rustflags()?;
    Ok(compiler)
}
