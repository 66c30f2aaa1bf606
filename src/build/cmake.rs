//! What is particular to running CMake: the values of its placeholders, and `archives_only`.

use super::job_slots;
use super::run::Run;
use crate::error::{Result, bail};
use crate::host::command::Command;
use crate::host::{fs, paths, program};
use crate::plan::placeholders::{CMakeValue, Value};
use crate::plan::{MAKEFILES, NINJA, programs, toolchain_file, users_generator};
use crate::platform::{Compiler, Target, android};
use crate::recipe::System;
use crate::text::{json_string, quoted, strings};
use crate::version;
use std::path::Path;

/// How the lines of CMake's trace start. They are for the watcher, and are taken out of the log.
pub(super) const TRACE_LINES: &[&str] = &["{\"args\":", "{\"version\":", "Put cmake in trace mode"];

pub(super) fn value(run: &Run<'_>, which: CMakeValue) -> Result<Value> {
    let tools = run.tools()?;
    Ok(match which {
        CMakeValue::Generator => Value::Text(generator(run)?),
        CMakeValue::Cc => Value::Text(compiler_list(&tools.c)),
        CMakeValue::Cxx => Value::Text(compiler_list(&tools.cxx)),
        CMakeValue::Launcher => Value::Text(launcher_list(run)?),
        CMakeValue::Ar => Value::Text(one_program(run, "ar", &tools.ar)?),
        CMakeValue::Ranlib => Value::Text(one_program(run, "ranlib", &tools.ranlib)?),
        CMakeValue::Toolchain => Value::Text(toolchain_file()?.unwrap_or_default()),
        CMakeValue::Roots => Value::Text(find_roots(run)?),
        CMakeValue::Platform => Value::Words(platform_arguments(run)?),
        CMakeValue::Tools => Value::Words(tool_defines(run)?),
        CMakeValue::Trace => Value::Words(trace_options(run)?),
        CMakeValue::Archives => Value::Words(archive_targets(run)),
    })
}

/// The generator that the recipe or the user has chosen, if either has.
pub(super) fn chosen_generator(system: Option<&System>) -> Result<Option<String>> {
    match system {
        Some(System::CMake(build)) if build.generator.is_some() => Ok(build.generator.clone()),
        _ => users_generator(),
    }
}

/// The choice depends on how busy the machine is, so it is made once for the whole run.
fn generator(run: &Run<'_>) -> Result<String> {
    run.generator.get_or_init(|| choose_generator(run)).clone()
}

fn choose_generator(run: &Run<'_>) -> Result<String> {
    if let Some(name) = chosen_generator(run.plan.system.as_ref())? {
        return Ok(name);
    }
    if run.plan.platform.host.is_windows() {
        let advised = run
            .names
            .cmake
            .iter()
            .find(|(name, _)| name == "CMAKE_GENERATOR");
        return Ok(advised.map_or(NINJA, |(_, value)| value).to_owned());
    }
    if program::which("ninja").is_none() {
        return Ok(MAKEFILES.to_owned());
    }
    // Ninja is quicker. But without a jobserver it keeps the number of jobs that it starts with,
    // and cannot take up those that other builds leave later on.
    let ninja_suits = program::which(&programs::chosen("make")?[0]).is_none()
        || job_slots::ninja_jobserver(run)?.is_some()
        || (!run.has_siblings && job_slots::are_all_free(run)?);
    Ok(if ninja_suits { NINJA } else { MAKEFILES }.to_owned())
}

/// Where `PATH` leads for a program, or else its name.
fn whole_path(name: &str) -> String {
    paths::text(&program::which(name).unwrap_or(name.into()))
}

/// CMake takes a compiler's further words as a list.
fn compiler_list(compiler: &Compiler) -> String {
    let mut words = compiler.invocation();
    // CMake looks for other tools beside the compiler, so it gets the whole path.
    words[0] = whole_path(&words[0]);
    words.join(";")
}

fn launcher_list(run: &Run<'_>) -> Result<String> {
    let mut words = Vec::new();
    #[cfg(feature = "hip")]
    if run.plan.mentions("{rocm}") {
        words = crate::rocm::reproducing_launcher(run.workspace.root())?;
    }
    words.extend(run.tools()?.c.launcher.clone());
    Ok(words.join(";"))
}

/// A path that runs `words`. CMake takes some tools without arguments, so `zig ar` needs a script.
fn one_program(run: &Run<'_>, name: &str, words: &[String]) -> Result<String> {
    if let [only] = words {
        return Ok(whole_path(only));
    }
    let mut script = run.workspace.root().join("tools").join(name);
    if run.plan.platform.host.is_windows() {
        script.set_extension("bat");
        let command = Value::Words(words.to_vec()).into_text();
        fs::write(&script, format!("@{command} %*\r\n"))?;
    } else {
        let mut text = "#!/bin/sh\nexec ".to_owned();
        for word in words {
            text += &format!("{} ", quoted(word));
        }
        fs::write(&script, text + "\"$@\"\n")?;
    }
    fs::set_executable(&script, true)?;
    Ok(paths::text(&script))
}

/// The dependencies' prefixes, and then the target's own root.
fn find_roots(run: &Run<'_>) -> Result<String> {
    let mut roots = Vec::new();
    for root in run.dependency_roots() {
        roots.push(paths::text(&root));
    }
    let compiler = &run.tools()?.c;
    roots.push(match compiler.sysroot(run.target())? {
        Some(sysroot) => sysroot,
        None => format!("/usr/{}", compiler.triplet(run.target())?),
    });
    Ok(roots.join(";"))
}

/// The arguments that name the target and its SDK, mostly as the `cmake` crate has given them.
fn platform_arguments(run: &Run<'_>) -> Result<Vec<String>> {
    let mut given = run.plan.users_arguments.clone();
    if let Some(System::CMake(build)) = &run.plan.system {
        given.extend_from_slice(&build.args);
    }
    let mut arguments = as_arguments(&run.names.cmake, run.target(), &given);
    let compiler = &run.tools()?.c;
    arguments.append(&mut sdk_defines(run.target(), compiler));
    if run.target().os() == "android" && toolchain_file()?.is_none() {
        arguments.append(&mut ndk_defines(compiler)?);
    }
    Ok(arguments)
}

/// The arguments that set the `cmake` crate's `variables`. `given` are the recipe's and the user's.
pub(super) fn as_arguments(
    variables: &[(String, String)],
    target: &Target,
    given: &[String],
) -> Vec<String> {
    let mut arguments = Vec::new();
    for (name, value) in variables {
        // Visual Studio's platform and toolset have options, which CMake refuses to be given twice.
        let option = match name.as_str() {
            "CMAKE_GENERATOR" => continue,
            "CMAKE_GENERATOR_PLATFORM" => "-A",
            "CMAKE_GENERATOR_TOOLSET" => "-T",
            // CMake knows no system by the names that Rust has for these.
            "CMAKE_SYSTEM_NAME" if target.is_wasm() && target.os() != "emscripten" => {
                arguments.push(format!("-D{name}=Generic"));
                continue;
            }
            // The crate goes by the architecture alone, which Rust names alike for both byte
            // orders.
            "CMAKE_SYSTEM_PROCESSOR" if value == "ppc64" => {
                arguments.push(format!("-D{name}={}", target.processor()));
                continue;
            }
            _ => {
                arguments.push(format!("-D{name}={value}"));
                continue;
            }
        };
        if !given.iter().any(|word| word.starts_with(option)) {
            arguments.push(format!("{option}{value}"));
        }
    }
    arguments
}

/// What the `cmake` crate leaves to CMake's defaults, which differ from cc's choice or the target.
pub(super) fn sdk_defines(target: &Target, compiler: &Compiler) -> Vec<String> {
    let mut defines = Vec::new();
    if target.is_apple() {
        let mut flags = compiler.flags.iter().rev();
        if let Some((_, version)) = flags.find_map(|flag| flag.split_once("-version-min=")) {
            defines.push(format!("-DCMAKE_OSX_DEPLOYMENT_TARGET={version}"));
        }
        if let Some(sdk) = compiler.flag_values(&["-isysroot"]).last() {
            defines.push(format!("-DCMAKE_OSX_SYSROOT={sdk}"));
        }
        if target.os() != "macos" {
            let arch = target.arch().replace("aarch64", "arm64");
            defines.push(format!("-DCMAKE_OSX_ARCHITECTURES={arch}"));
        }
    }
    if target.os() == "android" {
        // The NDK's toolchain file builds for 32-bit Arm unless it is told otherwise.
        let abi = match target.arch() {
            "aarch64" => "arm64-v8a",
            "arm" => "armeabi-v7a",
            arch => arch,
        };
        defines.push(format!("-DANDROID_ABI={abi}"));
        defines.push(format!("-DCMAKE_ANDROID_ARCH_ABI={abi}"));
    }
    defines
}

/// Gives CMake's own support for Android the compiler's NDK and API level.
fn ndk_defines(compiler: &Compiler) -> Result<Vec<String>> {
    let own_ndk = android::ndk_of(Path::new(&whole_path(&compiler.program)));
    let Some(ndk) = own_ndk.or(android::named_ndk()?) else {
        bail!(
            MissingTool,
            "CMake needs Android's NDK, and {} is in none; set ANDROID_NDK_ROOT",
            compiler.program
        );
    };
    let mut defines = vec![format!("-DCMAKE_ANDROID_NDK={}", paths::text(&ndk))];
    let identity = compiler.identity()?;
    // Before version 12, clang has only the second.
    let level = identity.macro_value("__ANDROID_MIN_SDK_VERSION__");
    if let Some(level) = level.or(identity.macro_value("__ANDROID_API__")) {
        defines.push(format!("-DCMAKE_SYSTEM_VERSION={level}"));
    }
    Ok(defines)
}

/// CMake searches for these by itself, and may prefer others to those that were chosen or checked.
fn tool_defines(run: &Run<'_>) -> Result<Vec<String>> {
    let mut defines = Vec::new();
    let make = programs::chosen("make")?.remove(0);
    if make != "make" && generator(run)? == MAKEFILES {
        defines.push(format!("-DCMAKE_MAKE_PROGRAM={}", whole_path(&make)));
    }
    for tool in run.checked_tools() {
        let name = fs::file_name(&tool);
        let Some(version) = name.trim_end_matches(".exe").strip_prefix("python") else {
            continue;
        };
        if version.chars().all(|c| c.is_ascii_digit() || c == '.') {
            let versioned = if version.starts_with('2') {
                "Python2"
            } else {
                "Python3"
            };
            for module in ["PYTHON", "Python", versioned] {
                defines.push(format!("-D{module}_EXECUTABLE={}", paths::text(&tool)));
            }
        }
    }
    // A toolchain file confines searches to its SDK, which the dependencies are outside of.
    if toolchain_file()?.is_some() && !run.dependencies.is_empty() {
        let mut text = String::from("list(PREPEND CMAKE_FIND_ROOT_PATH");
        for root in run.dependency_roots() {
            text += &format!(" [==[{}]==]", paths::text(&root));
        }
        let script = run.workspace.root().join("dependencies.cmake");
        fs::write(&script, text + ")\n")?;
        defines.push(format!("-DCMAKE_PROJECT_INCLUDE={}", paths::text(&script)));
    }
    Ok(defines)
}

/// Has CMake tell the watcher what it searches for. Before version 3.17 it cannot, and the build
/// then depends on every entry of the directories that CMake lists.
fn trace_options(run: &Run<'_>) -> Result<Vec<String>> {
    let Some(watcher) = &run.watcher else {
        return Ok(Vec::new());
    };
    let cmake = Command::of_words(&programs::chosen("cmake")?)?;
    let report = cmake.arg("--version").read().unwrap_or_default();
    if version::compare(&report, "3.17").is_lt() {
        return Ok(Vec::new());
    }
    // The trace goes into the log, because with `--trace-redirect` CMake would hold lines back.
    watcher.follow_cmake_trace(&run.workspace.log());
    Ok(strings(["--trace-expand", "--trace-format=json-v1"]))
}

/// `--target` for each static library in the reply of CMake's file API. If any of them is
/// installed, the others are taken for helpers, and are left out.
fn archive_targets(run: &Run<'_>) -> Vec<String> {
    let mut all = Vec::new();
    let mut installed = Vec::new();
    let replies = Path::new(".cmake/api/v1/reply/target-*.json");
    for file in fs::glob(&run.build_dir(), replies) {
        let reply = fs::read_text(&file).unwrap_or_default();
        if string_member(&reply, "type").as_deref() == Some("STATIC_LIBRARY")
            // Since CMake 4.2, the reply also has targets that other projects have built.
            && member(&reply, "imported").is_none()
            && let Some(name) = string_member(&reply, "name")
        {
            let arguments = ["--target".to_owned(), name];
            if member(&reply, "install").is_some() {
                installed.extend_from_slice(&arguments);
            }
            all.extend_from_slice(&arguments);
        }
    }
    if installed.is_empty() { all } else { installed }
}

/// What follows the name of one of the reply's own members. CMake writes each on a line of its own,
/// indented by one tab.
fn member<'a>(reply: &'a str, name: &str) -> Option<&'a str> {
    let (_, rest) = reply.split_once(&format!("\n\t\"{name}\" :"))?;
    Some(rest.trim_start())
}

fn string_member(reply: &str, name: &str) -> Option<String> {
    json_string(member(reply, name)?)
}

/// Lets the install go on without shared libraries and programs, as `install(OPTIONAL)` would.
pub(super) fn make_installs_optional(run: &Run<'_>) -> Result<()> {
    for script in fs::glob(&run.build_dir(), Path::new("**/cmake_install.cmake")) {
        let mut text = fs::read_text(&script)?;
        for kind in ["SHARED_LIBRARY", "MODULE", "EXECUTABLE"] {
            text = text.replace(
                &format!(" TYPE {kind} "),
                &format!(" TYPE {kind} OPTIONAL "),
            );
        }
        fs::write(&script, text)?;
    }
    Ok(())
}
