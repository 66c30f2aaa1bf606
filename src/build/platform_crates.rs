//! Learning from the `cmake` and `autotools` crates how their tools name the target.
//!
//! Those crates are not used to run a library's own build. They start its processes themselves, so
//! sysforge could not see what those read and write, capture their output or remove a variable. So
//! each crate configures a tiny project instead, which writes down what it was told, and the
//! library's build is then told the same.

use super::cmake::chosen_generator;
use super::run::PlatformNames;
use crate::error::{Result, bail, error};
use crate::host::{capture, cargo, fs, program};
use crate::plan::{MAKEFILES, NINJA, Plan, toolchain_file};
use crate::recipe::System;
use std::path::Path;

/// This project writes down the variables that name the target. It then forgets the target and the
/// toolchain file, so that it can be configured without the target's SDK.
const CMAKE_PROJECT: &str = r#"cmake_minimum_required(VERSION 3.15)
foreach(name CMAKE_SYSTEM_NAME CMAKE_SYSTEM_PROCESSOR CMAKE_RC_COMPILER CMAKE_OSX_ARCHITECTURES
             CMAKE_GENERATOR CMAKE_GENERATOR_PLATFORM CMAKE_GENERATOR_TOOLSET)
  if(${name})
    file(APPEND "${CMAKE_CURRENT_LIST_DIR}/answer" "${name}=${${name}}\n")
  endif()
endforeach()
unset(CMAKE_SYSTEM_NAME CACHE)
unset(CMAKE_TOOLCHAIN_FILE CACHE)
project(question NONE)
"#;

const CONFIGURE_SCRIPT: &str = r#"#!/bin/sh
printf '%s\n' "$@" >"${0%configure}answer"
"#;

/// How the plan's build system names the target, if it is CMake or Autotools and must be told.
///
/// Asking takes over standard output for a moment, so it must happen on the thread that has called
/// sysforge. See [`capture::output_of`].
pub(crate) fn platform_names(plan: &Plan<'_>) -> Result<PlatformNames> {
    let target = &plan.platform.target;
    // In a native build the tools know the target by themselves. But on Windows, CMake needs a
    // generator, and on macOS it may be running as another architecture under Rosetta.
    let is_plain_for_cmake = !target.is_cross() && !target.is_windows() && !target.is_apple();
    let mut names = PlatformNames::default();
    match &plan.system {
        Some(System::CMake(_)) if !is_plain_for_cmake => names.cmake = ask_cmake(plan)?,
        Some(System::Autotools(_)) if target.is_cross() => names.configure_host = ask_autotools()?,
        _ => {}
    }
    Ok(names)
}

fn ask_cmake(plan: &Plan<'_>) -> Result<Vec<(String, String)>> {
    let scratch = fs::Scratch::new(&cargo::own_dir("questions")?)?;
    let dir = scratch.path();
    fs::write(&dir.join("CMakeLists.txt"), CMAKE_PROJECT)?;
    let mut config = cmake::Config::new(dir);
    config.out_dir(dir).profile("Release").no_build_target(true);
    // On Windows without Ninja, no generator is named here. The crate then looks for Visual Studio
    // or for MinGW's make.
    if let Some(generator) = chosen_generator(plan.system.as_ref())? {
        config.generator(generator);
    } else if program::which("ninja").is_some() {
        config.generator(NINJA);
    } else if !plan.platform.host.is_windows() {
        config.generator(MAKEFILES);
    }
    // Given a toolchain file, the crate leaves it to that file to name the target.
    if let Some(file) = toolchain_file()? {
        config.define("CMAKE_TOOLCHAIN_FILE", file);
    }
    let mut variables = Vec::new();
    for line in answer("cmake", dir, &mut || drop(config.build()))?.lines() {
        if let Some((name, value)) = line.split_once('=') {
            variables.push((name.to_owned(), value.to_owned()));
        }
    }
    Ok(variables)
}

fn ask_autotools() -> Result<Option<String>> {
    let scratch = fs::Scratch::new(&cargo::own_dir("questions")?)?;
    let dir = scratch.path();
    fs::write(&dir.join("configure"), CONFIGURE_SCRIPT)?;
    fs::set_executable(&dir.join("configure"), true)?;
    let mut config = autotools::Config::try_new(dir).map_err(|why| error!(MissingTool, "{why}"))?;
    config.out_dir(dir);
    for argument in answer("autotools", dir, &mut || drop(config.configure()))?.lines() {
        // The crate makes this from the compiler's path, as in `/opt/bin/aarch64-linux-gnu`.
        if let Some(host) = argument.strip_prefix("--host=") {
            return Ok(Some(fs::file_name(Path::new(host))));
        }
    }
    Ok(None)
}

/// Calls `configure`, and returns what the project in `dir` has written down. Both crates report a
/// failure by panicking, which ends only that call.
fn answer(crate_name: &str, dir: &Path, configure: &mut dyn FnMut()) -> Result<String> {
    let output = dir.join("output");
    capture::output_of(configure, &output)?;
    // Once the answer is there, any later failure of the tiny project is of no interest.
    if let Ok(answer) = fs::read_text(&dir.join("answer")) {
        return Ok(answer);
    }
    bail!(
        Build,
        "the {crate_name} crate cannot configure for this target:\n{}",
        capture::cause_in(&output)?
    )
}
