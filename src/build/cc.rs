//! Compiling a list of source files into a library.

use super::run::Run;
use super::{environment, job_slots, values};
use crate::error::Result;
use crate::host::binary::Format;
use crate::host::{events, fs, paths};
use crate::plan::CcJob;
use crate::platform::compile::{self, Compilation};
use crate::platform::sources::Sources;
use crate::platform::{Compiler, Language, Target};
use crate::text::{is_cxx_source, strings};
use crate::watch::Question;
use std::path::{Path, PathBuf};

pub(super) fn compile(run: &Run<'_>, job: &CcJob) -> Result<()> {
    events::step(&run.plan.name, "compiling");
    let tools = run.tools()?;
    let expand = |texts: &[String]| values::expand_arguments(run, texts);
    let sources = Sources::find(&job.description, &run.project, &expand)?;
    for pattern in expand(&job.description.files)? {
        if pattern.contains('*') {
            run.depend_on(Question::Glob, &run.project.join(pattern));
        }
    }
    let has_cxx = sources.files.iter().any(|file| is_cxx_source(file));
    let compilation = Compilation {
        sources: sources.files,
        file_flags: sources.file_flags,
        compiler: &|language| match language {
            Language::C => Ok(tools.c.clone()),
            Language::Cxx => Ok(tools.cxx.clone()),
        },
        flags: expand(&job.flags)?,
        dir: &run.project,
        env: environment::variables(run)?,
        object_dir: &run.workspace.root().join("objects"),
        runner: run.runner(),
        permit: &|running| job_slots::permit(run, running),
    };
    let compiled = match compilation.run() {
        Ok(compiled) => compiled,
        Err(error) => {
            // The error will name the log, as after any other build.
            let _ = fs::write(&run.workspace.log(), error.to_string());
            return Err(error);
        }
    };
    for file in &compiled.inputs {
        run.depend_on(Question::Content, file);
    }
    if job.is_static {
        let archive = run.workspace.prefix().join("lib").join(&job.file);
        return compile::archive(run.plan.platform, &compiled.objects, &archive, run.runner());
    }
    let linker = if has_cxx { &tools.cxx } else { &tools.c };
    link_shared(run, job, linker, compiled.objects)
}

fn link_shared(
    run: &Run<'_>,
    job: &CcJob,
    linker: &Compiler,
    mut inputs: Vec<PathBuf>,
) -> Result<()> {
    let target = run.target();
    let root = run.workspace.root();
    let prefix = run.workspace.prefix();
    fs::create_dir(&prefix.join("lib"))?;
    if target.is_windows() {
        fs::create_dir(&prefix.join("bin"))?;
    }
    let mut system_libs = job.system_libs.clone();
    let mut frameworks = job.frameworks.clone();
    for dependency in run.dependencies {
        inputs.append(&mut dependency.lib_files());
        if target.object_format() != Format::Elf {
            system_libs.extend_from_slice(&dependency.system_libs);
            frameworks.extend_from_slice(&dependency.frameworks);
        }
    }
    // clang-cl could take an absolute path for an option, so the names start at the workspace.
    for file in &mut inputs {
        *file = file.strip_prefix(root).unwrap_or(file).to_owned();
    }

    let mut arguments = shared_library_arguments(target, linker, &prefix, &job.file);
    arguments.extend_from_slice(&run.tools()?.ldflags);
    for name in &system_libs {
        if target.c_library_includes(name) {
            continue;
        }
        if linker.is_like_msvc() {
            arguments.push(format!("{name}.lib"));
        } else {
            arguments.push(format!("-l{name}"));
        }
    }
    if target.is_apple() {
        for name in frameworks {
            arguments.extend_from_slice(&["-framework".to_owned(), name]);
        }
    }
    linker
        .command()?
        .files(&inputs, &root.join("link-inputs"), linker.is_like_msvc())?
        .args(&arguments)
        .through(run.runner())
        .dir(root)
        .run_logged(&run.workspace.log())
}

/// The arguments, after the inputs, that make a shared library which users link as
/// `PREFIX/lib/FILE`.
pub(super) fn shared_library_arguments(
    target: &Target,
    compiler: &Compiler,
    prefix: &Path,
    file: &str,
) -> Vec<String> {
    let linked = paths::text(&prefix.join("lib").join(file));
    let dll_name = format!("{}.dll", target.link_name(file, false).name);
    let dll = paths::text(&prefix.join("bin").join(dll_name));
    match target.object_format() {
        Format::Elf | Format::Wasm => {
            strings(["-shared", &format!("-Wl,-soname,{file}"), "-o", &linked])
        }
        Format::MachO => {
            let install_name = format!("-Wl,-install_name,@rpath/{file}");
            strings(["-dynamiclib", &install_name, "-o", &linked])
        }
        Format::Coff if compiler.is_like_msvc() => {
            let import_library = format!("-implib:{linked}");
            strings(["-LD", &format!("-Fe{dll}"), "-link", &import_library])
        }
        Format::Coff if target.is_msvc() => {
            strings(["-shared", "-o", &dll, &format!("-Wl,-implib:{linked}")])
        }
        Format::Coff => strings(["-shared", "-o", &dll, &format!("-Wl,--out-implib,{linked}")]),
    }
}
