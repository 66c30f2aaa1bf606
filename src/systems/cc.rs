//! A list of source files.

use super::Common;
use crate::error::Result;
use crate::platform::{Language, compile};
use crate::recipe::path_placeholder;
use crate::text::strings;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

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
    excluded: Vec<String>,
    /// Patterns of files, and their flags.
    file_flags: Vec<(String, Vec<String>)>,
    pc_module: Option<String>,
}

/// The files that a description names in a tree.
pub(crate) struct Selection {
    pub(crate) sources: Vec<PathBuf>,
    pub(crate) file_flags: BTreeMap<PathBuf, Vec<String>>,
}

super::build_system!(Cc);

impl Cc {
    /// Source files. `*` stands for any text in a name, and `**` for any number of folders.
    /// The extension chooses the compiler, and C++ files make the library [C++](crate::Library::cxx).
    pub fn files(mut self, patterns: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.files.extend(strings(patterns));
        self.common.has_cxx = self
            .files
            .iter()
            .any(|file| Language::of(Path::new(file)) == Language::Cxx);
        self
    }

    /// Leaves out the files that fit `patterns`, and all in the folders that do.
    pub fn exclude(mut self, patterns: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.excluded.extend(strings(patterns));
        self
    }

    /// Flags for the files that fit `pattern` alone, such as `-mavx2`. They come after the others.
    pub fn flags_for(
        mut self,
        pattern: impl Into<String>,
        flags: impl IntoIterator<Item = impl Into<String>>,
    ) -> Self {
        self.file_flags.push((pattern.into(), strings(flags)));
        self
    }

    /// Installs `MODULE.pc`, through which the builds of other libraries find this one.
    pub fn write_pc(mut self, module: impl Into<String>) -> Self {
        self.pc_module = Some(module.into());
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

    /// A macro without a value, as `-DNAME` gives.
    pub fn defined(self, name: impl Into<String>) -> Self {
        self.flag(format!("-D{}", name.into()))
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
    pub fn defines(
        mut self,
        defines: impl IntoIterator<Item = (impl Into<String>, impl Into<String>)>,
    ) -> Self {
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

    /// Finds the files under `base`. `expand` replaces placeholders.
    pub(crate) fn select(
        &self,
        base: &Path,
        expand: &dyn Fn(&[String]) -> Result<Vec<String>>,
    ) -> Result<Selection> {
        let excluded = compile::expand(base, &expand(&self.excluded)?)?;
        let mut sources = compile::expand(base, &expand(&self.files)?)?;
        sources.retain(|source| !excluded.iter().any(|path| source.starts_with(path)));
        let mut file_flags: BTreeMap<PathBuf, Vec<String>> = BTreeMap::new();
        for (pattern, flags) in &self.file_flags {
            let named = compile::expand(base, &expand(std::slice::from_ref(pattern))?)?;
            for source in sources
                .iter()
                .filter(|source| named.iter().any(|path| source.starts_with(path)))
            {
                file_flags
                    .entry(source.clone())
                    .or_default()
                    .extend(expand(flags)?);
            }
        }
        Ok(Selection {
            sources,
            file_flags,
        })
    }
}

#[cfg(all(test, feature = "bundled"))]
pub(super) use plan::shared_library_arguments;

#[cfg(feature = "bundled")]
mod plan {
    use super::{Cc, Selection};
    use crate::build::{Procedure, Request, Run, Step};
    use crate::error::{Result, bail};
    use crate::fields::Fields;
    use crate::host::binary::Format;
    use crate::host::{fs, paths, progress};
    use crate::installed::Installed;
    use crate::platform::compile::{self, Compilation};
    use crate::platform::{Compiler, Language, Target};
    use crate::probe::pc::split_module;
    use crate::systems::System;
    use crate::text::{is_name, strings};
    use crate::watch::Question;
    use std::path::{Path, PathBuf};

    impl System for Cc {
        fn plan(&self, request: &Request<'_>) -> Result<Procedure> {
            let (recipe, target) = (request.recipe, &request.platform.target);
            let Some(lib) = recipe
                .libs
                .first()
                .filter(|lib| is_name(&lib.name) && !self.files.is_empty())
            else {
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
                description: self.clone(),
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
            inputs.add_all("  file", &self.files);
            inputs.add_all("  without", &self.excluded);
            inputs.add_all("  argument", &job.flags);
            for (pattern, flags) in &self.file_flags {
                inputs.add("  for", pattern);
                inputs.add_all("    argument", flags);
            }
            // Only ELF lets a shared library leave symbols for the program to provide.
            if !job.is_static && target.object_format() != Format::Elf {
                (job.system_libs, job.frameworks) =
                    (recipe.system_libs.clone(), recipe.frameworks.clone());
                inputs.add(
                    "  shared, with",
                    [&job.system_libs[..], &job.frameworks].concat().join(" "),
                );
            }
            let name = target.link_name(&job.file, job.is_static).name;
            let mut steps = vec![Step::action(inputs, move |run| job.run(run))];
            if let Some(module) = &self.pc_module {
                steps.push(pc_step(request, module, &name)?);
            }
            Ok(Procedure {
                steps,
                needs: Vec::new(),
                builds_in_source: true,
                uses_shell: false,
                splits_compiler: true,
            })
        }
    }

    fn pc_step(request: &Request<'_>, module: &str, lib: &str) -> Result<Step> {
        let recipe = request.recipe;
        if !is_name(module) {
            bail!(
                Config,
                "{module:?} cannot name a pkg-config module; use letters, digits, `-`, `_`, `.` and `+`"
            );
        }
        let modules = recipe
            .dependencies
            .iter()
            .flat_map(|dependency| &dependency.modules);
        let required: Vec<&str> = modules.map(|module| split_module(module).0).collect();
        let runtime = request
            .platform
            .target
            .cxx_library(false)
            .filter(|_| recipe.cxx);
        let private = recipe.system_libs.iter().map(String::as_str).chain(runtime);
        let private: Vec<String> = private.map(|name| format!("-l{name}")).collect();
        let lines = [
            format!("prefix={}", request.prefix),
            format!("Name: {module}"),
            format!("Description: {}", recipe.name),
            format!("Version: {}", recipe.version),
            format!("Requires.private: {}", required.join(", ")),
            "Cflags: -I${prefix}/include".to_owned(),
            format!("Libs: -L${{prefix}}/lib -l{lib}"),
            format!("Libs.private: {}", private.join(" ")),
        ];
        let (file, mut inputs) = (format!("lib/pkgconfig/{module}.pc"), Fields::default());
        inputs.add("write", &file);
        inputs.add_all("  line", &lines);
        Ok(Step::action(inputs, move |run| {
            fs::write(&run.workspace.prefix().join(&file), lines.join("\n") + "\n")
        }))
    }

    struct Job {
        description: Cc,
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
            let Selection {
                sources,
                file_flags,
            } = self
                .description
                .select(&run.project, &|texts| run.expand_arguments(texts))?;
            for pattern in run
                .expand_arguments(&self.description.files)?
                .iter()
                .filter(|text| text.contains('*'))
            {
                run.depend_on(Question::Glob, &run.project.join(pattern));
            }
            let has_cxx = sources
                .iter()
                .any(|source| Language::of(source) == Language::Cxx);
            let compiled = Compilation {
                sources,
                file_flags,
                compiler: &|language| {
                    Ok(if language == Language::C {
                        &tools.c
                    } else {
                        &tools.cxx
                    }
                    .clone())
                },
                flags: run.expand_arguments(&self.flags)?,
                dir: &run.project,
                env: run.environment()?,
                object_dir: &run.workspace.root().join("objects"),
                runner: run.runner(),
                permit: &|running| run.permit(running),
            }
            .run()
            .inspect_err(|error| drop(fs::write(&run.workspace.log(), error.to_string())))?;
            for file in &compiled.inputs {
                run.depend_on(Question::Content, file);
            }
            if self.is_static {
                return compile::archive(
                    run.platform,
                    &compiled.objects,
                    &run.workspace.prefix().join("lib").join(&self.file),
                    run.runner(),
                );
            }
            self.link(
                run,
                if has_cxx { &tools.cxx } else { &tools.c },
                &compiled.objects,
            )
        }

        fn link(&self, run: &Run<'_>, compiler: &Compiler, objects: &[PathBuf]) -> Result<()> {
            let (target, prefix) = (&run.platform.target, run.workspace.prefix());
            fs::create_dir(&prefix.join("lib"))?;
            if target.is_windows() {
                fs::create_dir(&prefix.join("bin"))?;
            }
            // Names that start at the workspace cannot be taken for options of clang-cl.
            let short = |file: &PathBuf| {
                file.strip_prefix(run.workspace.root())
                    .unwrap_or(file)
                    .to_owned()
            };
            let providers: Vec<PathBuf> = run
                .dependencies
                .iter()
                .flat_map(Installed::lib_files)
                .collect();
            let inputs: Vec<PathBuf> = objects.iter().chain(&providers).map(short).collect();
            let mut command = compiler.command()?.files(
                &inputs,
                &run.workspace.root().join("link-inputs"),
                compiler.is_like_msvc(),
            )?;
            command = command
                .args(shared_library_arguments(
                    target, compiler, &prefix, &self.file,
                ))
                .args(&run.tools()?.ldflags);
            let (mut system_libs, mut frameworks) =
                (self.system_libs.clone(), self.frameworks.clone());
            if target.object_format() != Format::Elf {
                for dependency in run.dependencies {
                    system_libs.extend_from_slice(&dependency.system_libs);
                    frameworks.extend_from_slice(&dependency.frameworks);
                }
            }
            for name in system_libs
                .iter()
                .filter(|name| !target.c_library_includes(name))
            {
                command = command.arg(if compiler.is_like_msvc() {
                    format!("{name}.lib")
                } else {
                    format!("-l{name}")
                });
            }
            for name in frameworks.iter().filter(|_| target.is_apple()) {
                command = command.args(["-framework", name]);
            }
            command
                .through(run.runner())
                .dir(run.workspace.root())
                .run_logged(&run.workspace.log())
        }
    }

    /// What makes a shared library in `prefix` that users link through `lib/FILE`. It follows the inputs.
    pub(in crate::systems) fn shared_library_arguments(
        target: &Target,
        compiler: &Compiler,
        prefix: &Path,
        file: &str,
    ) -> Vec<String> {
        let linked = paths::text(&prefix.join("lib").join(file));
        let dll = paths::text(
            &prefix
                .join("bin")
                .join(format!("{}.dll", target.link_name(file, false).name)),
        );
        match target.object_format() {
            Format::Elf => strings(["-shared", &format!("-Wl,-soname,{file}"), "-o", &linked]),
            Format::MachO => strings([
                "-dynamiclib",
                &format!("-Wl,-install_name,@rpath/{file}"),
                "-o",
                &linked,
            ]),
            Format::Coff if compiler.is_like_msvc() => strings([
                "-LD",
                &format!("-Fe{dll}"),
                "-link",
                &format!("-implib:{linked}"),
            ]),
            Format::Coff if target.is_msvc() => {
                strings(["-shared", "-o", &dll, &format!("-Wl,-implib:{linked}")])
            }
            Format::Coff => strings(["-shared", "-o", &dll, &format!("-Wl,--out-implib,{linked}")]),
        }
    }
}
