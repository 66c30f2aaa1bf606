//! The flags and variables that one run's commands are given.

use super::run::{NEUTRAL_WORKSPACE, Run};
use super::{configure, values};
use crate::error::{Result, bail};
use crate::host::command::response_file;
use crate::host::{env, fs, inherit, paths, program};
use crate::plan::Tools;
use crate::platform::Compiler;
use crate::recipe::System;
use crate::text::is_plain_word;
use crate::watch::tools;
use std::path::Path;

/// The first second of 1980, which is the earliest time that a zip file can hold.
const SOURCE_DATE_EPOCH: &str = "315532800";

/// A proxy of a kind that no program knows, so each fails before it connects to anything. The
/// impossible port makes it an error that CMake does not retry.
pub(super) const NO_WAY_OUT: &str = "sysforge-offline://sysforge-offline:99999";

/// The plan's tools, with the library's own flags and those that name this run's directories.
pub(super) fn completed_tools(run: &Run<'_>) -> Result<Tools> {
    let mut tools = run.tools()?.clone();
    complete_compiler(run, &mut tools.c, &run.plan.flags.c)?;
    complete_compiler(run, &mut tools.cxx, &run.plan.flags.cxx)?;

    let option = if tools.c.is_like_msvc() {
        "-libpath:"
    } else {
        "-L"
    };
    let mut ldflags = Vec::new();
    for dependency in run.dependencies {
        for dir in &dependency.lib_dirs {
            if !paths::is_default_lib_dir(dir) {
                ldflags.push(format!("{option}{}", paths::text(dir)));
            }
        }
    }
    ldflags.append(&mut tools.ldflags);
    ldflags.append(&mut values::expand_arguments(run, &run.plan.flags.link)?);
    tools.ldflags = ldflags;
    move_odd_flags_to_files(run, &mut tools)?;

    for program in [
        &mut tools.c.program,
        &mut tools.cxx.program,
        &mut tools.ar[0],
        &mut tools.ranlib[0],
    ] {
        *program = paths::text(Path::new(program));
    }
    if run.plan.procedure.uses_shell {
        for word in [tools.c.launched(), tools.cxx.invocation(), tools.ar.clone()].concat() {
            if !is_plain_word(&word) {
                bail!(
                    Config,
                    "build systems cannot run `{word}`; link it from a path without spaces or \
                     shell characters"
                );
            }
        }
    }
    Ok(tools)
}

fn complete_compiler(run: &Run<'_>, compiler: &mut Compiler, own_flags: &[String]) -> Result<()> {
    for flag in values::expand_arguments(run, own_flags)? {
        compiler.flags.extend(compiler.adapt(&flag));
    }
    compiler.keep_machine_code();
    if !compiler.is_like_msvc() {
        let workspace = paths::text(run.workspace.root());
        let flag = format!("-ffile-prefix-map={workspace}={NEUTRAL_WORKSPACE}");
        compiler.flags.push(flag);
    }
    // The user's flags may name a directory with another copy of a dependency that was built.
    let mut first = Vec::new();
    for dependency in run.dependencies {
        let flags = if dependency.is_built() {
            &mut first
        } else {
            &mut compiler.flags
        };
        flags.append(&mut dependency.compile_flags());
    }
    first.append(&mut compiler.flags);
    compiler.flags = first;
    // gcc would resolve each part of each system header's path, which makes two thirds of the
    // lookups that the watcher has to handle. The option against that goes with the program and not
    // with the flags, because a project may give the flags to another compiler, which would refuse
    // it. A script that is written by hand goes without, since it may take "$CC" for one word.
    let is_plain_gcc = compiler.subcommand.is_empty() && tools::is_gcc(&compiler.program);
    let is_script = match run.plan.system {
        Some(System::Script(_)) => true,
        Some(System::Autotools(_)) => configure::is_written_by_hand(&run.project),
        _ => false,
    };
    if run.watcher.is_some() && is_plain_gcc && !is_script {
        let option = "-fno-canonical-system-headers";
        compiler.subcommand.push(option.to_owned());
    }
    Ok(())
}

/// No quoting survives make, configure, CMake and libtool alike, so a flag that a shell would act
/// on reaches the compiler in a response file.
fn move_odd_flags_to_files(run: &Run<'_>, tools: &mut Tools) -> Result<()> {
    let is_for_microsoft = tools.c.is_like_msvc();
    // In Microsoft's files, a backslash is special only before a quote.
    let backslash = if is_for_microsoft { "\\" } else { "\\\\" };
    let mut count = 0;
    for flags in [&mut tools.c.flags, &mut tools.cxx.flags, &mut tools.ldflags] {
        for flag in flags {
            if is_plain_word(flag) {
                continue;
            }
            let file = run.workspace.root().join(format!("flag-{count}"));
            let escaped = flag.replace('\\', backslash).replace('"', "\\\"");
            *flag = response_file(&file, &format!("\"{escaped}\""), is_for_microsoft)?;
            count += 1;
        }
    }
    Ok(())
}

/// What the build's commands are given, besides the few variables that every tool inherits.
pub(super) fn variables(run: &Run<'_>) -> Result<Vec<(String, String)>> {
    let mut variables = run.tools()?.c.env.clone();
    for name in ["cc", "cxx", "ar", "ranlib", "cflags", "cxxflags", "ldflags"] {
        let value = values::expand(run, &format!("{{{name}}}"))?;
        variables.push((name.to_uppercase(), value));
    }
    let mut set = |name: &str, value: &str| {
        if !value.is_empty() {
            variables.push((name.to_owned(), value.to_owned()));
        }
    };
    let workspace = paths::text(run.workspace.root());
    let epoch = env::unwatched("SOURCE_DATE_EPOCH");
    set(
        "SOURCE_DATE_EPOCH",
        epoch.as_deref().unwrap_or(SOURCE_DATE_EPOCH),
    );
    // A project that runs `git describe` must not find the user's repository.
    set("GIT_CEILING_DIRECTORIES", &workspace);
    set("CCACHE_BASEDIR", &workspace);
    let prefixes = run.search_path("CMAKE_PREFIX_PATH", run.dependency_roots())?;
    set("CMAKE_PREFIX_PATH", &prefixes);
    set("PKG_CONFIG_PATH", &run.pkg_config_path()?);
    if run.target().is_cross() {
        set("PKG_CONFIG_LIBDIR", &targets_pkg_config_dirs(run)?);
    } else {
        // The build may run programs that it has linked with a shared dependency.
        let name = if run.target().is_apple() {
            "DYLD_LIBRARY_PATH"
        } else {
            "LD_LIBRARY_PATH"
        };
        let mut dirs = Vec::new();
        for dependency in run.dependencies {
            if !dependency.is_static() {
                dirs.extend_from_slice(&dependency.lib_dirs);
            }
        }
        set(name, &run.search_path(name, dirs)?);
    }
    if run.watcher.is_some() {
        // In its direct modes, ccache starts no compiler on a hit, so the watcher would not learn
        // where a header was sought in vain.
        set("CCACHE_NODIRECT", "1");
        set("CCACHE_NODEPEND", "1");
        set("PYTHONDONTWRITEBYTECODE", "1");
        // The leak checker needs ptrace for itself, and would fail each program that the build
        // runs.
        set("LSAN_OPTIONS", "detect_leaks=0");
    } else if run.plan.permissions.is_offline {
        // No watcher can refuse the network here, so the usual programs are kept from it.
        set("GIT_ALLOW_PROTOCOL", "file");
        for name in ["http_proxy", "https_proxy", "ftp_proxy", "all_proxy"] {
            set(name, NO_WAY_OUT);
        }
    }
    if run.plan.permissions.may_use_network() {
        variables.append(&mut inherit::for_network());
    }
    for (name, value) in &run.plan.common.env {
        variables.push((name.clone(), values::expand(run, value)?));
    }
    variables.push(("PATH".to_owned(), program_path(run)?));
    Ok(variables)
}

/// Where pkg-config must search in a cross build, so that it does not answer for the host. The list
/// is empty if the user has already seen to that.
fn targets_pkg_config_dirs(run: &Run<'_>) -> Result<String> {
    let mut inherited = inherit::keyed()?;
    if inherited.contains_key("PKG_CONFIG") || inherited.contains_key("PKG_CONFIG_LIBDIR") {
        return Ok(String::new());
    }
    let sysroot = inherited
        .remove("PKG_CONFIG_SYSROOT_DIR")
        .unwrap_or_default();
    let multiarch = run.tools()?.c.multiarch(run.target())?;
    let mut dirs = vec![format!("{sysroot}/usr/lib/{multiarch}/pkgconfig")];
    // Without a sysroot, these directories are the host's.
    if sysroot.len() > 1 {
        for dir in ["lib", "lib64", "share"] {
            dirs.push(format!("{sysroot}/usr/{dir}/pkgconfig"));
        }
    }
    Ok(dirs.join(paths::LIST_SEPARATOR))
}

/// The directories in which the build finds its programs.
pub(super) fn program_path(run: &Run<'_>) -> Result<String> {
    let recipes_own = run.plan.common.env.iter().rfind(|(name, _)| name == "PATH");
    if let Some((_, path)) = recipes_own {
        return values::expand(run, path);
    }
    let mut dirs = Vec::new();
    if !run.target().is_cross() {
        for root in run.dependency_roots() {
            dirs.push(root.join("bin"));
        }
    }
    // A tool that was found through `Need::also_in` must be found by the build too.
    for tool in run.checked_tools() {
        let dir = tool.parent().unwrap_or(&tool).to_owned();
        let is_named = run.plan.needs().iter().any(|need| need.dirs.contains(&dir));
        if is_named && program::which(&fs::file_name(&tool)) != Some(tool) {
            dirs.push(dir);
        }
    }
    run.search_path("PATH", dirs)
}
