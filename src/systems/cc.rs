//! A list of source files.

use super::Common;
use crate::recipe::path_placeholder;
use crate::text::strings;
use std::path::Path;

/// A list of C, C++ or assembly files, compiled into the recipe's first library.
///
/// Paths start at the source folder, or at the crate's for [`Installed::link_shim`](crate::Installed::link_shim).
///
/// ```
/// let build = sysforge::Cc::new().files(["src/*.c"]).define("NO_STDIO", "1").collect("src/foo.h", "include");
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[must_use]
pub struct Cc {
    pub(crate) common: Common,
    pub(crate) files: Vec<String>,
    pub(crate) flags: Vec<String>,
    pub(crate) optional_flags: Vec<String>,
}

super::build_system!(Cc);

impl Cc {
    /// Source files, which may hold `*`. The extension chooses the compiler.
    pub fn files(mut self, patterns: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.files.extend(strings(patterns));
        self
    }

    /// A folder to search for headers.
    pub fn include(self, dir: impl Into<String>) -> Self {
        self.flag(format!("-I{}", dir.into()))
    }

    /// A macro.
    pub fn define(self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.flag(format!("-D{}={}", name.into(), value.into()))
    }

    /// A flag that is left out unless the compiler of each of the files' languages knows it.
    pub fn flag_if_supported(mut self, flag: impl Into<String>) -> Self {
        self.optional_flags.push(flag.into());
        self
    }

    /// Any other compiler flag.
    pub fn flag(mut self, flag: impl Into<String>) -> Self {
        self.flags.push(flag.into());
        self
    }

    /// One source file, by its [path](super::Build#paths).
    pub fn file_path(self, path: impl AsRef<Path>) -> Self {
        self.files([path_placeholder(path.as_ref())])
    }

    /// A folder to search for headers, by its [path](super::Build#paths).
    pub fn include_path(self, dir: impl AsRef<Path>) -> Self {
        self.include(path_placeholder(dir.as_ref()))
    }

    /// Calls [`include`](Self::include) for each of `dirs`.
    pub fn includes(mut self, dirs: impl IntoIterator<Item = impl Into<String>>) -> Self {
        for dir in dirs {
            self = self.include(dir);
        }
        self
    }

    /// Calls [`define`](Self::define) for each of `defines`.
    pub fn defines(mut self, defines: impl IntoIterator<Item = (impl Into<String>, impl Into<String>)>) -> Self {
        for (name, value) in defines {
            self = self.define(name, value);
        }
        self
    }

    /// Calls [`flag`](Self::flag) for each of `flags`.
    pub fn flags(mut self, flags: impl IntoIterator<Item = impl Into<String>>) -> Self {
        for flag in flags {
            self = self.flag(flag);
        }
        self
    }
}

#[cfg(all(test, feature = "source"))]
pub(super) use plan::shared_library_arguments;

#[cfg(feature = "source")]
mod plan {
    use super::Cc;
    use crate::build::{Procedure, Request, Run, Step};
    use crate::error::{Result, bail};
    use crate::fields::Fields;
    use crate::host::binary::Format;
    use crate::host::{fs, paths, progress};
    use crate::installed::Installed;
    use crate::platform::compile::{self, Compilation};
    use crate::platform::{Compiler, Language, Target};
    use crate::systems::System;
    use crate::text::{is_name, strings};
    use std::path::{Path, PathBuf};

    impl System for Cc {
        fn plan(&self, request: &Request<'_>) -> Result<Procedure> {
            let (recipe, target) = (request.recipe, &request.platform.target);
            let Some(lib) = recipe.libs.first().filter(|lib| is_name(&lib.name) && !self.files.is_empty()) else {
                bail!(
                    Config,
                    "the `Cc` build of {} needs `files`, and a name in `Library::libs` for the result",
                    recipe.name
                );
            };
            let file = if lib.verbatim {
                lib.name.clone()
            } else {
                target.library_files(&lib.name, request.is_static).remove(0)
            };
            let optional = compile::supported(request.platform, &self.optional_flags, &self.files)?;
            let mut job = Job {
                files: self.files.clone(),
                flags: [self.flags.clone(), optional, request.extra_args.clone()].concat(),
                is_static: if file.ends_with(".lib") {
                    request.is_static
                } else {
                    file.ends_with(".a") && !file.ends_with(".dll.a")
                },
                file,
                system_libs: Vec::new(),
                frameworks: Vec::new(),
            };
            let mut inputs = Fields::default();
            inputs.add("compile", &job.file);
            inputs.add_all("  file", &job.files);
            inputs.add_all("  argument", &job.flags);
            // Only ELF lets a shared library leave symbols for the program to provide.
            if !job.is_static && target.object_format() != Format::Elf {
                (job.system_libs, job.frameworks) = (recipe.system_libs.clone(), recipe.frameworks.clone());
                inputs.add("  shared, with", [&job.system_libs[..], &job.frameworks].concat().join(" "));
            }
            let steps = vec![Step::action(inputs, move |run| job.run(run))];
            Ok(Procedure { steps, needs: Vec::new(), builds_in_source: true, uses_shell: false })
        }
    }

    struct Job {
        files: Vec<String>,
        flags: Vec<String>,
        /// The name of the file that users link.
        file: String,
        is_static: bool,
        system_libs: Vec<String>,
        frameworks: Vec<String>,
    }

    impl Job {
        fn run(&self, run: &Run<'_>) -> Result<()> {
            progress::report(run.library_name(), "step", "compiling");
            let tools = run.tools()?;
            let sources = compile::expand(&run.project, &run.expand_arguments(&self.files)?)?;
            let has_cxx = sources.iter().any(|source| Language::of(source) == Language::Cxx);
            let compiled = Compilation {
                sources,
                compiler: &|language| Ok(observed(run, if language == Language::C { &tools.c } else { &tools.cxx })),
                flags: run.expand_arguments(&self.flags)?,
                dir: &run.project,
                env: run.environment()?,
                object_dir: &run.workspace.root().join("objects"),
                permit: &|running| run.permit(running),
            }
            .run()
            .inspect_err(|error| drop(fs::write(&run.workspace.log(), error.to_string())))?;
            if self.is_static {
                return compile::archive(
                    run.platform,
                    &compiled.objects,
                    &run.workspace.prefix().join("lib").join(&self.file),
                );
            }
            self.link(run, if has_cxx { &tools.cxx } else { &tools.c }, &compiled.objects)
        }

        fn link(&self, run: &Run<'_>, compiler: &Compiler, objects: &[PathBuf]) -> Result<()> {
            let (target, prefix) = (&run.platform.target, run.workspace.prefix());
            fs::create_dir(&prefix.join("lib"))?;
            if target.is_windows() {
                fs::create_dir(&prefix.join("bin"))?;
            }
            // Names that start at the workspace cannot be taken for options of clang-cl.
            let short = |file: &PathBuf| file.strip_prefix(run.workspace.root()).unwrap_or(file).to_owned();
            let providers: Vec<PathBuf> = run.dependencies.iter().flat_map(Installed::lib_files).collect();
            let inputs: Vec<PathBuf> = objects.iter().chain(&providers).map(short).collect();
            let mut command = compiler.command()?.files(
                &inputs,
                &run.workspace.root().join("link-inputs"),
                compiler.is_like_msvc(),
            )?;
            command = command
                .args(shared_library_arguments(target, compiler, &prefix, &self.file))
                .args(&run.tools()?.ldflags);
            let (mut system_libs, mut frameworks) = (self.system_libs.clone(), self.frameworks.clone());
            if target.object_format() != Format::Elf {
                for dependency in run.dependencies {
                    system_libs.extend_from_slice(&dependency.system_libs);
                    frameworks.extend_from_slice(&dependency.frameworks);
                }
            }
            for name in system_libs.iter().filter(|name| !target.c_library_includes(name)) {
                command =
                    command.arg(if compiler.is_like_msvc() { format!("{name}.lib") } else { format!("-l{name}") });
            }
            for name in frameworks.iter().filter(|_| target.is_apple()) {
                command = command.args(["-framework", name]);
            }
            run.observer.add_command(&command.words(), run.workspace.root(), &[])?;
            command.dir(run.workspace.root()).run_logged(&run.workspace.log())
        }
    }

    /// The compiler, behind the observer.
    fn observed(run: &Run<'_>, compiler: &Compiler) -> Compiler {
        let (program, subcommand) = (run.observer.launcher(), compiler.launched());
        Compiler { launcher: None, program, subcommand, ..compiler.clone() }
    }

    /// What makes a shared library in `prefix` that users link through `lib/FILE`. It follows the inputs.
    pub(in crate::systems) fn shared_library_arguments(
        target: &Target,
        compiler: &Compiler,
        prefix: &Path,
        file: &str,
    ) -> Vec<String> {
        let linked = paths::text(&prefix.join("lib").join(file));
        let dll = paths::text(&prefix.join("bin").join(format!("{}.dll", target.link_name(file, false).name)));
        match target.object_format() {
            Format::Elf => strings(["-shared", &format!("-Wl,-soname,{file}"), "-o", &linked]),
            Format::MachO => strings(["-dynamiclib", &format!("-Wl,-install_name,@rpath/{file}"), "-o", &linked]),
            Format::Coff if compiler.is_like_msvc() => {
                strings(["-LD", &format!("-Fe{dll}"), "-link", &format!("-implib:{linked}")])
            }
            Format::Coff if target.is_msvc() => strings(["-shared", "-o", &dll, &format!("-Wl,-implib:{linked}")]),
            Format::Coff => strings(["-shared", "-o", &dll, &format!("-Wl,--out-implib,{linked}")]),
        }
    }
}
