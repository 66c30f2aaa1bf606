//! CMake.

use super::step::{Parallel, Step};
use super::{Request, merged, processor, targets_and_install};
use crate::error::Result;
use crate::host::command::which;
use crate::host::env;
use crate::recipe::{CMake, Need};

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
    let processor = processor()?;
    let has_toolchain_file = env::var("CMAKE_TOOLCHAIN_FILE")?.is_some();
    if has_toolchain_file {
        defaults.push(("CMAKE_TOOLCHAIN_FILE", "{cmake-toolchain}"));
    } else {
        defaults.extend([("CMAKE_C_COMPILER", "{cc-program}"), ("CMAKE_C_COMPILER_LAUNCHER", "{launcher}")]);
        defaults.extend([("CMAKE_CXX_COMPILER", "{cxx-program}"), ("CMAKE_CXX_COMPILER_LAUNCHER", "{launcher}")]);
        defaults.extend([("CMAKE_AR", "{ar-path}"), ("CMAKE_RANLIB", "{ranlib-path}")]);
    }
    if request.is_cross && !has_toolchain_file {
        defaults.extend([("CMAKE_SYSTEM_NAME", "Linux"), ("CMAKE_SYSTEM_PROCESSOR", &processor)]);
        defaults.extend([("CMAKE_FIND_ROOT_PATH", "{cmake-roots}"), ("CMAKE_FIND_ROOT_PATH_MODE_PROGRAM", "NEVER")]);
        let only = [
            "CMAKE_FIND_ROOT_PATH_MODE_LIBRARY",
            "CMAKE_FIND_ROOT_PATH_MODE_INCLUDE",
            "CMAKE_FIND_ROOT_PATH_MODE_PACKAGE",
        ];
        defaults.extend(only.map(|name| (name, "ONLY")));
    }
    let defines = merged(defaults.into_iter().map(|(name, value)| (name, value.to_owned())).collect(), &build.defines);
    let configure = Step::run("{build}", ["cmake", "--no-warn-unused-cli", "-G", "{generator}", "{project}"])
        .args(defines.iter().map(|(name, value)| keeping_flags(&format!("-D{name}={value}"))))
        .args(request.extra_args.iter().map(|argument| keeping_flags(argument)));

    let (targets, install) = targets_and_install(&build.targets);
    let compile = Step::run("{build}", ["cmake", "--build", "."]).parallel(Parallel::CMake);
    let mut steps =
        vec![configure, if targets.is_empty() { compile } else { compile.args(["--target"]).args(targets) }];
    steps.extend(install.then(|| Step::run("{build}", ["cmake", "--install", "."]).with_destdir()));
    let make = which("ninja").is_none().then(|| Need::tool("make"));
    Ok((steps, [Need::tool("cmake").at_least("3.15")].into_iter().chain(make).collect()))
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
