//! CMake.

use super::context::Run;
use super::step::{Parallel, Step};
use super::{Request, adviser, merged, placeholders, programs, targets_and_install};
use crate::error::Result;
use crate::host::command::which;
use crate::host::env;
use crate::host::target::target;
use crate::recipe::{CMake, Need};

pub(super) const NINJA: &str = "Ninja";
pub(super) const MAKEFILES: &str = "Unix Makefiles";

pub(super) fn plan(build: &CMake, request: &Request<'_>) -> Result<(Vec<Step>, Vec<Need>)> {
    let mut defaults = vec![
        ("CMAKE_INSTALL_PREFIX", request.prefix.as_str()),
        ("CMAKE_INSTALL_LIBDIR", "lib"),
        ("BUILD_SHARED_LIBS", if request.is_static { "OFF" } else { "ON" }),
        ("CMAKE_POSITION_INDEPENDENT_CODE", "ON"),
        // CFLAGS has the optimisation level, which Release would override.
        ("CMAKE_BUILD_TYPE", "Release"),
        ("CMAKE_C_FLAGS_RELEASE", "-DNDEBUG"),
        ("CMAKE_CXX_FLAGS_RELEASE", "-DNDEBUG"),
        // CMake 4 refuses projects that ask for less.
        ("CMAKE_POLICY_VERSION_MINIMUM", "3.5"),
        // The registry is in the user's home.
        ("CMAKE_EXPORT_NO_PACKAGE_REGISTRY", "ON"),
        ("CMAKE_FIND_USE_PACKAGE_REGISTRY", "OFF"),
    ];
    let has_toolchain_file = env::tool_var("CMAKE_TOOLCHAIN_FILE")?.is_some();
    if has_toolchain_file {
        defaults.push(("CMAKE_TOOLCHAIN_FILE", "{cmake-toolchain}"));
    } else {
        defaults.extend([("CMAKE_C_COMPILER", "{cc-program}"), ("CMAKE_C_COMPILER_LAUNCHER", "{launcher}")]);
        defaults.extend([("CMAKE_CXX_COMPILER", "{cxx-program}"), ("CMAKE_CXX_COMPILER_LAUNCHER", "{launcher}")]);
        defaults.extend([("CMAKE_AR", "{ar-path}"), ("CMAKE_RANLIB", "{ranlib-path}")]);
    }
    if request.is_cross && !has_toolchain_file {
        defaults.extend([("CMAKE_FIND_ROOT_PATH", "{cmake-roots}"), ("CMAKE_FIND_ROOT_PATH_MODE_PROGRAM", "NEVER")]);
        let only = [
            "CMAKE_FIND_ROOT_PATH_MODE_LIBRARY",
            "CMAKE_FIND_ROOT_PATH_MODE_INCLUDE",
            "CMAKE_FIND_ROOT_PATH_MODE_PACKAGE",
        ];
        defaults.extend(only.map(|name| (name, "ONLY")));
    }
    let defines = merged(defaults.into_iter().map(|(name, value)| (name, value.to_owned())).collect(), &build.defines);
    // The two usual generators give the same library, so the user's choice of them stays out of the key.
    let from_user = users_generator()?;
    let unusual = from_user.as_deref().filter(|name| ![NINJA, MAKEFILES].contains(name)).map(placeholders::escape);
    let fixed = build.generator.clone().or(unusual);
    let generator = fixed.as_deref().unwrap_or("{generator}");
    let configure = Step::run("{build}", ["cmake", "--no-warn-unused-cli", "-G", generator, "{project}"])
        .args(defines.iter().map(|(name, value)| keeping_flags(&format!("-D{name}={value}"))))
        .args(build.args.iter().chain(&request.extra_args).map(|argument| keeping_flags(argument)))
        .for_platform(for_platform);

    // A generator with several configurations would otherwise build Debug, and install Release.
    let build_type = defines.iter().rfind(|(name, _)| name.split(':').next() == Some("CMAKE_BUILD_TYPE"));
    let configuration = build_type.filter(|_| fixed.is_some()).map_or(Vec::new(), |(_, value)| vec!["--config", value]);
    let jobs = match fixed.as_deref() {
        None => Parallel::CMake,
        Some(MAKEFILES) => Parallel::Make,
        Some(_) => Parallel::Count,
    };
    let (targets, install) = targets_and_install(&build.targets);
    let mut compile = Step::run("{build}", ["cmake", "--build", "."]).args(configuration.clone()).parallel(jobs);
    if !targets.is_empty() {
        compile = compile.args(["--target"]).args(targets);
    }
    let mut steps = vec![configure, compile];
    if install {
        steps.push(Step::run("{build}", ["cmake", "--install", "."]).args(configuration).with_destdir());
    }

    let mut needs = vec![programs::need("cmake")?.at_least("3.15")];
    match fixed.or(from_user).as_deref() {
        Some(name) if name.contains(NINJA) => needs.push(Need::tool("ninja").package("ninja-build", "ninja-build")),
        Some(MAKEFILES) => needs.push(programs::need("make")?),
        None if which("ninja").is_none() => needs.push(programs::need("make")?),
        _ => {}
    }
    Ok((steps, needs))
}

fn users_generator() -> Result<Option<String>> {
    let Some(value) = env::tool_var("CMAKE_GENERATOR")? else { return Ok(None) };
    Ok(Some(value.one_of(value.as_str(), &[NINJA, MAKEFILES]).unwrap_or(value.as_str()).to_owned()))
}

/// Ninja cannot share Cargo's jobserver, so make is the generator when several builds run.
pub(super) fn uses_ninja(run: &Run<'_>) -> Result<bool> {
    if let Some(name) = users_generator()? {
        return Ok(name == NINJA);
    }
    Ok(which("ninja").is_some() && !(run.has_company && which(&programs::chosen("make")?[0]).is_some()))
}

/// The name of the variable that `-DNAME=VALUE` or `-DNAME:TYPE=VALUE` defines.
fn defined_name(argument: &str) -> Option<&str> {
    argument.strip_prefix("-D")?.split([':', '=']).next()
}

/// Adds what the `cmake` crate advises, where the command does not say otherwise.
fn for_platform(run: &Run<'_>, command: &mut Vec<String>) -> Result<()> {
    let tools = run.tools()?;
    let generator = command.iter().skip_while(|word| *word != "-G").nth(1).cloned().unwrap_or_default();
    let toolchain_file = env::tool_var("CMAKE_TOOLCHAIN_FILE")?;
    let mut advice = Vec::new();
    for argument in adviser::cmake(&generator, toolchain_file.as_ref().map(|file| file.as_str()), tools)? {
        match defined_name(&argument) {
            // The crate drops -O and -g from the flags, and all but the first word from a compiler.
            // C's and C++'s flags travel in the environment, and the assembler gets the same.
            Some("CMAKE_C_FLAGS" | "CMAKE_CXX_FLAGS") => {}
            Some("CMAKE_ASM_FLAGS") => advice.push(run.expand("-DCMAKE_ASM_FLAGS={cflags}")?),
            Some("CMAKE_ASM_COMPILER") => advice.push(run.expand("-DCMAKE_ASM_COMPILER={cc-program}")?),
            // The crate looks at the architecture alone, which Rust names alike for both byte orders.
            Some(_) if argument == "-DCMAKE_SYSTEM_PROCESSOR=ppc64" && !target()?.is_big_endian() => {
                advice.push(format!("{argument}le"));
            }
            Some(_) => advice.push(argument),
            // Visual Studio's platform and toolset. The rest are the stand-in's own folders.
            None if argument.starts_with("-A") || argument.starts_with("-T") => advice.push(argument),
            None => {}
        }
    }
    let make = programs::chosen("make")?.remove(0);
    if generator == MAKEFILES && make != "make" {
        advice.push(format!("-DCMAKE_MAKE_PROGRAM={}", which(&make).unwrap_or(make.into()).display()));
    }
    advice.retain(|advised| {
        let option = defined_name(advised);
        !command.iter().any(|given| {
            if option.is_some() { defined_name(given) == option } else { given.starts_with(&advised[..2]) }
        })
    });
    // Before the rest, so that a define which is given as two words wins too.
    command.splice(1..1, advice);
    Ok(())
}

/// CMake ignores `CFLAGS` once `CMAKE_C_FLAGS` is defined, so such a define gets ours in front.
fn keeping_flags(argument: &str) -> String {
    let Some((define, value)) = argument.split_once('=') else { return argument.to_owned() };
    match define.split(':').next() {
        Some("-DCMAKE_C_FLAGS") => format!("{define}={{cflags}} {value}"),
        Some("-DCMAKE_CXX_FLAGS") => format!("{define}={{cxxflags}} {value}"),
        _ => argument.to_owned(),
    }
}
