//! The steps of a CMake build.

use super::procedure::{Definitions, Procedure, Request, Targets};
use super::step::{Invocation, Parallel, Step};
use super::{placeholders, programs};
use crate::error::Result;
use crate::host::{paths, program, settings};
use crate::platform::compiler::Family;
use crate::platform::{Language, Platform};
use crate::recipe::{CMake, Need};

pub(crate) const NINJA: &str = "Ninja";
pub(crate) const MAKEFILES: &str = "Unix Makefiles";

pub(super) fn plan(build: &CMake, request: &Request<'_>) -> Result<Procedure> {
    let mut defines = default_defines(request)?;
    for name in &build.static_switches {
        defines.add(name, on_or_off(request.is_static));
    }
    for name in &build.shared_switches {
        defines.add(name, on_or_off(!request.is_static));
    }
    defines.override_with(&build.defines);
    let generator = keyed_generator(build)?;

    // A generator with several configurations, such as Visual Studio's, would otherwise build Debug
    // and install Release.
    let mut configuration = Vec::new();
    if (generator.is_some() || request.platform.host.is_windows())
        && let Some(build_type) = defines.get("CMAKE_BUILD_TYPE")
    {
        configuration = vec!["--config".to_owned(), build_type.to_owned()];
    }
    let targets = Targets::of(&build.targets);
    let mut compile = Invocation::new("{build}", &["cmake", "--build", "."]);
    compile.jobs = Parallel::AsGenerated;
    compile.add_all(&configuration);
    if !targets.built.is_empty() {
        compile.add("--target");
        compile.add_all(&targets.built);
    }

    let mut steps = Vec::new();
    let configure = Step::Run(configure(build, request, generator.as_deref(), &defines));
    if build.archives_only && request.is_static {
        // An empty file is a query to CMake's file API. The configure step answers with the
        // targets.
        steps.push(Step::WriteFile {
            path: "{build}/.cmake/api/v1/query/codemodel-v2".to_owned(),
            text: String::new(),
        });
        steps.push(configure);
        steps.push(Step::MakeInstallsOptional);
        compile.add("{cmake-archives}");
    } else {
        steps.push(configure);
    }
    steps.push(Step::Run(compile));
    if targets.installs {
        let mut install = Invocation::new("{build}", &["cmake", "--install", "."]);
        install.add_all(&configuration);
        install.has_destdir = true;
        steps.push(Step::Run(install));
    }
    Ok(Procedure {
        steps,
        needs: needs(request.platform, generator.or(users_generator()?))?,
        builds_in_source: false,
        uses_shell: false,
    })
}

fn configure(
    build: &CMake,
    request: &Request<'_>,
    generator: Option<&str>,
    defines: &Definitions,
) -> Invocation {
    let mut configure = Invocation::new("{build}", &["cmake", "--no-warn-unused-cli", "-G"]);
    configure.add(generator.unwrap_or("{cmake-generator}"));
    configure.add("{project}");
    // The last definition of a name wins, so the recipe and the user can replace any of these.
    configure.add("{cmake-platform}");
    configure.add("{cmake-tools}");
    let defines = defines.to_arguments("-D");
    for arguments in [&defines, &build.args, &request.users_arguments] {
        for argument in arguments {
            configure.add(&keeping_flags(argument));
        }
    }
    configure.add("{cmake-trace}");
    configure
}

fn default_defines(request: &Request<'_>) -> Result<Definitions> {
    let target = &request.platform.target;
    let mut defines = Definitions::default();
    defines.add("CMAKE_INSTALL_PREFIX", &request.prefix);
    // Without a type, a project that declares it as a path would have CMake make it absolute.
    defines.add("CMAKE_INSTALL_LIBDIR:PATH", "lib");
    defines.add("BUILD_SHARED_LIBS", on_or_off(!request.is_static));
    defines.add("BUILD_TESTING", "OFF");
    defines.add(
        "CMAKE_POSITION_INDEPENDENT_CODE",
        on_or_off(!target.is_wasm()),
    );
    // CFLAGS has the optimisation level, which Release's own flags would override.
    defines.add("CMAKE_BUILD_TYPE", "Release");
    defines.add("CMAKE_C_FLAGS_RELEASE", "-DNDEBUG");
    defines.add("CMAKE_CXX_FLAGS_RELEASE", "-DNDEBUG");
    // The flags for C and C++ travel in the environment. The assembler gets those of C.
    defines.add("CMAKE_ASM_FLAGS", "{cflags}");
    // CMake 4 refuses projects that ask for less.
    defines.add("CMAKE_POLICY_VERSION_MINIMUM", "3.5");
    // The package registry is in the user's home directory.
    defines.add("CMAKE_EXPORT_NO_PACKAGE_REGISTRY", "ON");
    defines.add("CMAKE_FIND_USE_PACKAGE_REGISTRY", "OFF");
    if target.is_msvc() {
        // Otherwise CMake adds /MD after the compiler's flags.
        let runtime = if target.has_static_runtime() {
            "MultiThreaded"
        } else {
            "MultiThreadedDLL"
        };
        defines.add("CMAKE_POLICY_DEFAULT_CMP0091", "NEW");
        defines.add("CMAKE_MSVC_RUNTIME_LIBRARY", runtime);
    }
    if target.is_apple() {
        defines.add("CMAKE_INSTALL_NAME_DIR", "@rpath");
    }
    // A toolchain file chooses the tools and the search paths itself.
    if toolchain_file()?.is_some() {
        defines.add("CMAKE_TOOLCHAIN_FILE", "{cmake-toolchain}");
        return Ok(defines);
    }

    defines.add("CMAKE_C_COMPILER", "{cmake-cc}");
    defines.add("CMAKE_C_COMPILER_LAUNCHER", "{cmake-launcher}");
    defines.add("CMAKE_CXX_COMPILER", "{cmake-cxx}");
    defines.add("CMAKE_CXX_COMPILER_LAUNCHER", "{cmake-launcher}");
    defines.add("CMAKE_ASM_COMPILER", "{cmake-cc}");
    defines.add("CMAKE_AR", "{cmake-ar}");
    if !target.is_msvc() {
        defines.add("CMAKE_RANLIB", "{cmake-ranlib}");
    }
    if target.is_cross() {
        defines.add("CMAKE_FIND_ROOT_PATH", "{cmake-roots}");
        defines.add("CMAKE_FIND_ROOT_PATH_MODE_PROGRAM", "NEVER");
        // Microsoft's SDK is in no one root: CMake finds it through INCLUDE and LIB.
        if !target.is_msvc() {
            defines.add("CMAKE_FIND_ROOT_PATH_MODE_LIBRARY", "ONLY");
            defines.add("CMAKE_FIND_ROOT_PATH_MODE_INCLUDE", "ONLY");
            defines.add("CMAKE_FIND_ROOT_PATH_MODE_PACKAGE", "ONLY");
        }
    }
    Ok(defines)
}

fn on_or_off(is_on: bool) -> &'static str {
    if is_on { "ON" } else { "OFF" }
}

/// CMake ignores `CFLAGS` once `CMAKE_C_FLAGS` is defined, so such a define gets our flags in
/// front.
fn keeping_flags(argument: &str) -> String {
    let Some((define, value)) = argument.split_once('=') else {
        return argument.to_owned();
    };
    match define.split(':').next() {
        Some("-DCMAKE_C_FLAGS") => format!("{define}={{cflags}} {value}"),
        Some("-DCMAKE_CXX_FLAGS") => format!("{define}={{cxxflags}} {value}"),
        _ => argument.to_owned(),
    }
}

/// The user's `CMAKE_TOOLCHAIN_FILE`.
pub(crate) fn toolchain_file() -> Result<Option<String>> {
    let file = settings::tool_var("CMAKE_TOOLCHAIN_FILE")?;
    Ok(file.map(|file| paths::text(file.as_str().as_ref())))
}

/// The user's `CMAKE_GENERATOR`. The two usual ones may be typed in any case of letters.
pub(crate) fn users_generator() -> Result<Option<String>> {
    let Some(value) = settings::tool_var("CMAKE_GENERATOR")? else {
        return Ok(None);
    };
    let usual = value.one_of(value.as_str(), &[NINJA, MAKEFILES]);
    Ok(Some(usual.unwrap_or(value.as_str()).to_owned()))
}

/// The generator, if it is part of the key. Ninja and make give the same library, so a user who
/// prefers one of them still shares builds with everyone else.
fn keyed_generator(build: &CMake) -> Result<Option<String>> {
    if build.generator.is_some() {
        return Ok(build.generator.clone());
    }
    Ok(match users_generator()?.as_deref() {
        None | Some(NINJA | MAKEFILES) => None,
        Some(unusual) => Some(placeholders::escape(unusual)),
    })
}

/// CMake, and the program that builds for `generator`, which is `None` if sysforge may choose.
fn needs(platform: &Platform, mut generator: Option<String>) -> Result<Vec<Need>> {
    let is_windows_host = platform.host.is_windows();
    // Visual Studio's generator would use `cl` in place of any other compiler.
    if is_windows_host
        && platform.target.is_msvc()
        && platform.compiler(Language::C)?.family != Family::Msvc
    {
        generator.get_or_insert(NINJA.to_owned());
    }
    let mut needs = vec![programs::need("cmake")?.at_least("3.15")];
    match generator.as_deref() {
        Some(name) if name.contains(NINJA) => needs.push(programs::need_ninja()),
        Some(MAKEFILES) => needs.push(programs::need("make")?),
        None if program::which("ninja").is_none() && !is_windows_host => {
            needs.push(programs::need("make")?);
        }
        _ => {}
    }
    Ok(needs)
}
