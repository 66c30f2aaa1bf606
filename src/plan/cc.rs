//! The steps for a list of source files.

use super::placeholders;
use super::procedure::{Procedure, Request};
use super::step::{CcJob, Step};
use crate::error::{Result, bail};
use crate::host::binary::Format;
use crate::platform::compile;
use crate::probe::pc::split_module;
use crate::recipe::Cc;
use crate::text::is_name;

pub(super) fn plan(build: &Cc, request: &Request<'_>) -> Result<Procedure> {
    let recipe = request.recipe;
    let target = &request.platform.target;
    let lib = match recipe.libs.first() {
        Some(lib) if is_name(&lib.name) && !build.files.is_empty() => lib,
        _ => bail!(
            Config,
            "the `Cc` build of {} needs `files`, and a name in `Library::libs` for the result",
            recipe.name
        ),
    };
    let file = if lib.verbatim {
        lib.name.clone()
    } else {
        target.library_files(&lib.name, request.is_static).remove(0)
    };
    // A file's name says which kind it is, except with MSVC, where both kinds end in `.lib`.
    let is_static = if file.ends_with(".lib") {
        request.is_static
    } else {
        file.ends_with(".a") && !file.ends_with(".dll.a")
    };
    let link_name = target.link_name(&file, is_static).name;

    let supported = compile::supported(request.platform, &build.optional_flags, &build.files)?;
    let mut job = CcJob {
        description: build.clone(),
        flags: [&build.flags[..], &supported, &request.users_arguments].concat(),
        file,
        is_static,
        system_libs: Vec::new(),
        frameworks: Vec::new(),
    };
    // Only ELF lets a shared library leave symbols for the program to provide.
    if !is_static && target.object_format() != Format::Elf {
        job.system_libs = recipe.system_libs.clone();
        job.frameworks = recipe.frameworks.clone();
    }
    let mut steps = vec![Step::Compile(Box::new(job))];
    if let Some(module) = &build.pc_module {
        steps.push(write_pc(request, module, &link_name)?);
    }
    Ok(Procedure::in_source(steps))
}

/// The step that installs `MODULE.pc` for the library `lib`.
fn write_pc(request: &Request<'_>, module: &str, lib: &str) -> Result<Step> {
    if !is_name(module) {
        bail!(
            Config,
            "{module:?} cannot name a pkg-config module; use letters, digits, `-`, `_`, `.` and `+`"
        );
    }
    let recipe = request.recipe;
    let mut required = Vec::new();
    for dependency in &recipe.dependencies {
        for module in &dependency.modules {
            required.push(split_module(module).0);
        }
    }
    let mut private = Vec::new();
    for name in &recipe.system_libs {
        private.push(format!("-l{name}"));
    }
    if recipe.cxx
        && let Some(runtime) = request.platform.target.cxx_library(false)
    {
        private.push(format!("-l{runtime}"));
    }
    let lines = [
        format!("prefix={}", request.prefix),
        format!("Name: {module}"),
        format!("Description: {}", recipe.name),
        format!("Version: {}", recipe.version),
        format!("Requires.private: {}", required.join(", ")),
        "Cflags: -I${prefix}/include".to_owned(),
        format!("Libs: -L${{prefix}}/lib -l{lib}"),
        format!("Libs.private: {}\n", private.join(" ")),
    ];
    Ok(Step::WriteFile {
        path: format!("{{prefix}}/lib/pkgconfig/{module}.pc"),
        text: placeholders::escape(&lines.join("\n")),
    })
}
