//! The steps of a CMake build.

use super::{CMake, file_api};
use crate::build::{
    Parallel, Placeholder, Procedure, Request, Run, Step, Targets, Value, adviser, merged, programs,
};
use crate::error::Result;
use crate::fields::Fields;
use crate::host::command::{Command, which};
use crate::host::{env, fs, paths};
use crate::platform::compiler::Family;
use crate::platform::{Compiler, Language, Target};
use crate::recipe::Need;
use crate::systems::System;
use crate::systems::switches::{Subject, Switch, cmake_switches};
use crate::text::strings;
use crate::version;
use std::path::Path;

const NINJA: &str = "Ninja";
const MAKEFILES: &str = "Unix Makefiles";

/// How the lines of CMake's trace start.
const TRACE_LINES: &[&str] = &["{\"args\":", "{\"version\":", "Put cmake in trace mode"];

const PLACEHOLDERS: &[Placeholder] = &[
    Placeholder {
        name: "generator",
        value: |run| generator(run).map(Value::Text),
    },
    Placeholder {
        name: "cc-program",
        value: |run| Ok(compiler_list(&run.tools()?.c)),
    },
    Placeholder {
        name: "cxx-program",
        value: |run| Ok(compiler_list(&run.tools()?.cxx)),
    },
    Placeholder {
        name: "ar-path",
        value: |run| Ok(Value::path(&run.one_program("ar", &run.tools()?.ar)?)),
    },
    Placeholder {
        name: "ranlib-path",
        value: |run| {
            Ok(Value::path(
                &run.one_program("ranlib", &run.tools()?.ranlib)?,
            ))
        },
    },
    Placeholder {
        name: "cmake-toolchain",
        value: |_| Ok(Value::Text(toolchain_file()?.unwrap_or_default())),
    },
    Placeholder {
        name: "launcher",
        value: launcher_list,
    },
    Placeholder {
        name: "cmake-roots",
        value: find_roots,
    },
];

impl System for CMake {
    fn plan(&self, request: &Request<'_>) -> Result<Procedure> {
        let mut defaults = default_defines(request)?;
        defaults.extend(
            self.static_switches
                .iter()
                .map(|name| (name.as_str(), on_or_off(request.is_static))),
        );
        defaults.extend(
            self.shared_switches
                .iter()
                .map(|name| (name.as_str(), on_or_off(!request.is_static))),
        );
        let may_need_tests = self.may_need_tests(request);
        if !may_need_tests {
            defaults.push(("BUILD_TESTING", "OFF"));
        }
        let defines = merged(&defaults, &self.defines);
        // The two usual generators give the same library, so the user's choice of them stays out of the key.
        let from_user = users_generator()?;
        let unusual = from_user
            .as_deref()
            .filter(|name| ![NINJA, MAKEFILES].contains(name));
        let fixed = self
            .generator
            .clone()
            .or(unusual.map(|name| request.placeholders.escape(name)));
        let generator = fixed.as_deref().unwrap_or("{generator}");
        let configure = Step::run(
            "{build}",
            [
                "cmake",
                "--no-warn-unused-cli",
                "-G",
                generator,
                "{project}",
            ],
        )
        .args(
            defines
                .iter()
                .map(|(name, value)| keeping_flags(&format!("-D{name}={value}"))),
        )
        .args(
            self.args
                .iter()
                .chain(&request.extra_args)
                .map(|argument| keeping_flags(argument)),
        )
        .with_noise(TRACE_LINES)
        .for_platform(if may_need_tests {
            for_platform
        } else {
            without_tests
        });

        // A generator with several configurations, as Visual Studio's, would build Debug and install Release.
        let is_windows_host = request.platform.host.is_windows();
        let mut configuration = Vec::new();
        if fixed.is_some() || is_windows_host {
            let build_type = defines
                .iter()
                .rfind(|(name, _)| name.split(':').next() == Some("CMAKE_BUILD_TYPE"));
            configuration = build_type.map_or(Vec::new(), |(_, value)| vec!["--config", value]);
        }
        let targets = Targets::of(&self.targets);
        let mut compile =
            Step::run("{build}", ["cmake", "--build", "."]).args(configuration.clone());
        if !targets.built.is_empty() {
            compile = compile.args(["--target"]).args(targets.built);
        }
        let mut steps = vec![configure];
        if self.archives_only && request.is_static {
            let mut inputs = Fields::default();
            inputs.add("targets", "archives only");
            steps.insert(0, Step::action(inputs, file_api::ask_for_targets));
            compile = compile.for_platform(only_archives);
        }
        steps.push(compile.parallel(Parallel::Observed(as_generated)));
        if targets.installs {
            steps.push(
                Step::run("{build}", ["cmake", "--install", "."])
                    .args(configuration)
                    .with_destdir(),
            );
        }

        let mut needs = vec![programs::need("cmake")?.at_least("3.15")];
        let mut generator = fixed.or(from_user);
        // Visual Studio's generator would use `cl` in place of any other compiler.
        if is_windows_host
            && request.platform.target.is_msvc()
            && request.platform.compiler(Language::C)?.family != Family::Msvc
        {
            generator.get_or_insert(NINJA.to_owned());
        }
        match generator.as_deref() {
            Some(name) if name.contains(NINJA) => {
                needs.push(Need::tool("ninja").package("ninja-build", "ninja-build"))
            }
            Some(MAKEFILES) => needs.push(programs::need("make")?),
            None if which("ninja").is_none() && !is_windows_host => {
                needs.push(programs::need("make")?)
            }
            _ => {}
        }
        Ok(Procedure {
            steps,
            needs,
            builds_in_source: false,
            uses_shell: false,
            splits_compiler: true,
        })
    }

    fn placeholders(&self) -> &'static [Placeholder] {
        PLACEHOLDERS
    }

    fn project_files(&self) -> &'static [&'static str] {
        &["CMakeLists.txt"]
    }

    fn static_advice(&self, project: &Path) -> Option<String> {
        let mut calls = Vec::new();
        for subject in [Subject::Static, Subject::Shared] {
            for (name, switch) in cmake_switches(project, subject) {
                let setter = if (subject == Subject::Static) != switch.is_negated {
                    "static"
                } else {
                    "shared"
                };
                calls.extend(
                    (name != "BUILD_SHARED_LIBS").then(|| format!(".{setter}_switch({name:?})")),
                );
            }
        }
        (!calls.is_empty()).then(|| {
            format!(
                "The project has its own switch: add `{}` to `CMake`.",
                calls.concat()
            )
        })
    }
}

impl CMake {
    fn may_need_tests(&self, request: &Request<'_>) -> bool {
        let mentions_tests = |text: &String| text.to_lowercase().contains("test");
        let asks_for_tests = |(name, value): &(String, String)| {
            let is_off = ["OFF", "NO", "FALSE", "0"].contains(&value.to_uppercase().as_str());
            let switch = Switch::named(name.split(':').next().unwrap_or(name));
            switch.is_some_and(|switch| {
                switch.subject == Subject::Tests && switch.is_negated == is_off
            })
        };
        let common = request.recipe.build.as_ref().map(|build| &build.common);
        self.defines.iter().any(asks_for_tests)
            || self.targets.iter().any(|target| target != "install")
            || self
                .args
                .iter()
                .chain(&request.extra_args)
                .any(|word| word.contains("TEST"))
            || request
                .recipe
                .libs
                .iter()
                .any(|lib| mentions_tests(&lib.name))
            || common.is_some_and(|common| {
                !common.after.is_empty()
                    || common
                        .collect
                        .iter()
                        .any(|(pattern, _)| mentions_tests(pattern))
            })
    }
}

fn on_or_off(is_on: bool) -> &'static str {
    if is_on { "ON" } else { "OFF" }
}

/// The project's own options follow from its source, which the key holds.
fn without_tests(run: &Run<'_>, command: &mut Vec<String>) -> Result<()> {
    for (name, switch) in cmake_switches(&run.project, Subject::Tests) {
        if !command
            .iter()
            .any(|given| defined_name(given) == Some(&name))
        {
            command.insert(1, format!("-D{name}={}", on_or_off(switch.is_negated)));
        }
    }
    for_platform(run, command)
}

/// Names the static libraries as the targets, and lets the install do without the others, as `install(OPTIONAL)` would.
fn only_archives(run: &Run<'_>, command: &mut Vec<String>) -> Result<()> {
    for target in file_api::static_libraries(run) {
        command.extend(["--target".to_owned(), target]);
    }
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

fn default_defines<'a>(request: &'a Request<'_>) -> Result<Vec<(&'a str, &'a str)>> {
    let target = &request.platform.target;
    let mut defaults = vec![
        ("CMAKE_INSTALL_PREFIX", request.prefix.as_str()),
        ("CMAKE_INSTALL_LIBDIR", "lib"),
        ("BUILD_SHARED_LIBS", on_or_off(!request.is_static)),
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

    if target.is_msvc() {
        // Otherwise CMake adds /MD after the compiler's flags.
        let runtime = if target.has_static_runtime() {
            "MultiThreaded"
        } else {
            "MultiThreadedDLL"
        };
        defaults.extend([
            ("CMAKE_POLICY_DEFAULT_CMP0091", "NEW"),
            ("CMAKE_MSVC_RUNTIME_LIBRARY", runtime),
        ]);
    }
    if target.is_apple() {
        defaults.push(("CMAKE_INSTALL_NAME_DIR", "@rpath"));
    }
    if toolchain_file()?.is_some() {
        defaults.push(("CMAKE_TOOLCHAIN_FILE", "{cmake-toolchain}"));
        return Ok(defaults);
    }
    defaults.extend([
        ("CMAKE_C_COMPILER", "{cc-program}"),
        ("CMAKE_C_COMPILER_LAUNCHER", "{launcher}"),
    ]);
    defaults.extend([
        ("CMAKE_CXX_COMPILER", "{cxx-program}"),
        ("CMAKE_CXX_COMPILER_LAUNCHER", "{launcher}"),
    ]);
    defaults.push(("CMAKE_AR", "{ar-path}"));
    if !target.is_msvc() {
        defaults.push(("CMAKE_RANLIB", "{ranlib-path}"));
    }
    if target.is_cross() {
        defaults.extend([
            ("CMAKE_FIND_ROOT_PATH", "{cmake-roots}"),
            ("CMAKE_FIND_ROOT_PATH_MODE_PROGRAM", "NEVER"),
        ]);
    }
    // Microsoft's SDK is in no one root: CMake finds it through INCLUDE and LIB.
    if target.is_cross() && !target.is_msvc() {
        let only = [
            "CMAKE_FIND_ROOT_PATH_MODE_LIBRARY",
            "CMAKE_FIND_ROOT_PATH_MODE_INCLUDE",
            "CMAKE_FIND_ROOT_PATH_MODE_PACKAGE",
        ];
        defaults.extend(only.map(|name| (name, "ONLY")));
    }
    Ok(defaults)
}

fn toolchain_file() -> Result<Option<String>> {
    Ok(env::tool_var("CMAKE_TOOLCHAIN_FILE")?.map(|file| paths::text(file.as_str().as_ref())))
}

fn users_generator() -> Result<Option<String>> {
    let Some(value) = env::tool_var("CMAKE_GENERATOR")? else {
        return Ok(None);
    };
    Ok(Some(
        value
            .one_of(value.as_str(), &[NINJA, MAKEFILES])
            .unwrap_or(value.as_str())
            .to_owned(),
    ))
}

fn generator(run: &Run<'_>) -> Result<String> {
    if let Some(name) = users_generator()? {
        return Ok(name);
    }
    let has_ninja = which("ninja").is_some();
    if run.platform.host.is_windows() {
        let advice = if has_ninja {
            Vec::new()
        } else {
            adviser::cmake(None, None, run.tools()?)?
        };
        return Ok(generator_in(&advice).unwrap_or(NINJA).to_owned());
    }
    // Ninja is quicker, but an older one cannot take up the jobs that others leave later on.
    let has_make = which(&programs::chosen("make")?[0]).is_some();
    let suits =
        || Ok(run.ninja_jobserver()?.is_some() || (!run.has_siblings && run.has_every_job()?));
    Ok(if has_ninja && (!has_make || suits()?) {
        NINJA
    } else {
        MAKEFILES
    }
    .to_owned())
}

fn generator_in(arguments: &[String]) -> Option<&str> {
    arguments
        .iter()
        .skip_while(|word| *word != "-G")
        .nth(1)
        .map(String::as_str)
}

fn as_generated(run: &Run<'_>) -> Parallel {
    if run.build_dir().join("build.ninja").exists() {
        return Parallel::Ninja;
    }
    // On macOS, CMake closes the jobserver's descriptors before it runs make.
    let is_make = run.build_dir().join("Makefile").exists() && !run.platform.host.is_macos();
    if is_make {
        Parallel::Make
    } else {
        Parallel::Count
    }
}

/// CMake takes a compiler's further words as a list.
fn compiler_list(compiler: &Compiler) -> Value {
    let mut words = compiler.invocation();
    // CMake looks for other tools beside the compiler, so it gets the whole path.
    words[0] = paths::text(&which(&words[0]).unwrap_or(words[0].clone().into()));
    Value::Text(words.join(";"))
}

fn launcher_list(run: &Run<'_>) -> Result<Value> {
    let mut words = Vec::new();
    #[cfg(feature = "hip")]
    if run.uses_placeholder("{rocm}") {
        words.extend(crate::hip::reproducing_launcher(run.workspace.root())?);
    }
    words.extend(run.tools()?.c.launcher.clone());
    Ok(Value::Text(words.join(";")))
}

fn find_roots(run: &Run<'_>) -> Result<Value> {
    let mut roots: Vec<String> = run
        .dependency_roots()
        .iter()
        .map(|root| paths::text(root))
        .collect();
    let compiler = &run.tools()?.c;
    roots.push(
        compiler
            .sysroot(&run.platform.target)?
            .unwrap_or(format!("/usr/{}", compiler.triplet(&run.platform.target)?)),
    );
    Ok(Value::Text(roots.join(";")))
}

/// The name of the variable that `-DNAME=VALUE` or `-DNAME:TYPE=VALUE` defines.
fn defined_name(argument: &str) -> Option<&str> {
    argument.strip_prefix("-D")?.split([':', '=']).next()
}

/// Adds what the `cmake` crate advises and what follows from this machine, where the command does not say otherwise.
fn for_platform(run: &Run<'_>, command: &mut Vec<String>) -> Result<()> {
    let (tools, target) = (run.tools()?, &run.platform.target);
    let generator = generator_in(command).unwrap_or_default().to_owned();
    let mut advice = sdk_defines(target, &tools.c);
    for argument in adviser::cmake(Some(&generator), toolchain_file()?.as_deref(), tools)? {
        match defined_name(&argument) {
            // The crate drops -O and -g from the flags, and all but the first word from a compiler.
            // C's and C++'s flags travel in the environment, and the assembler gets the same.
            Some("CMAKE_C_FLAGS" | "CMAKE_CXX_FLAGS") => {}
            Some("CMAKE_ASM_FLAGS") => advice.push(run.expand("-DCMAKE_ASM_FLAGS={cflags}")?),
            Some("CMAKE_ASM_COMPILER") => {
                advice.push(run.expand("-DCMAKE_ASM_COMPILER={cc-program}")?)
            }
            // The crate looks at the architecture alone, which Rust names alike for both byte orders.
            Some(name) if argument == "-DCMAKE_SYSTEM_PROCESSOR=ppc64" => {
                advice.push(format!("-D{name}={}", target.processor()));
            }
            Some(_) => advice.push(argument),
            // Visual Studio's platform and toolset. The rest are the adviser's own directories.
            None if argument.starts_with("-A") || argument.starts_with("-T") => {
                advice.push(argument)
            }
            None => {}
        }
    }

    advice.extend(tool_defines(run, &generator)?);
    if toolchain_file()?.is_some() && !run.dependencies.is_empty() {
        // A toolchain file confines searches to its SDK, which the dependencies are outside of.
        let roots: Vec<String> = run
            .dependency_roots()
            .iter()
            .map(|root| format!("[==[{}]==]", paths::text(root)))
            .collect();
        let script = run.workspace.root().join("dependencies.cmake");
        fs::write(
            &script,
            format!("list(PREPEND CMAKE_FIND_ROOT_PATH {})\n", roots.join(" ")),
        )?;
        advice.push(format!("-DCMAKE_PROJECT_INCLUDE={}", paths::text(&script)));
    }
    advice.retain(|advised| {
        let option = defined_name(advised);
        !command.iter().any(|given| {
            if option.is_some() {
                defined_name(given) == option
            } else {
                given.starts_with(&advised[..2])
            }
        })
    });
    // Before the rest, so that a define which is given as two words wins too.
    command.splice(1..1, advice);
    command.extend(trace_options(run)?);
    Ok(())
}

/// Has CMake tell the watcher what it is searching for. Before version 3.17, the directories that it lists count whole.
fn trace_options(run: &Run<'_>) -> Result<Vec<String>> {
    let Some(watcher) = &run.watcher else {
        return Ok(Vec::new());
    };
    let report = Command::of_words(&programs::chosen("cmake")?)?
        .arg("--version")
        .read()
        .unwrap_or_default();
    let found = report.split_whitespace().nth(2).unwrap_or("0");
    if version::compare(found, "3.17").is_lt() {
        return Ok(Vec::new());
    }
    // With `--trace-redirect`, CMake would hold lines back.
    watcher.follow_cmake_trace(&run.workspace.log());
    Ok(strings(["--trace-expand", "--trace-format=json-v1"]))
}

/// What the `cmake` crate leaves to CMake's defaults, which differ from cc's choice or from the target.
pub(in crate::systems) fn sdk_defines(target: &Target, compiler: &Compiler) -> Vec<String> {
    let mut defines = Vec::new();
    if target.is_apple() {
        if let Some((_, version)) = compiler
            .flags
            .iter()
            .rev()
            .find_map(|flag| flag.split_once("-version-min="))
        {
            defines.push(format!("-DCMAKE_OSX_DEPLOYMENT_TARGET={version}"));
        }
        if let Some(sdk) = compiler.flag_values(&["-isysroot"]).last() {
            defines.push(format!("-DCMAKE_OSX_SYSROOT={sdk}"));
        }
    }
    if target.is_apple() && target.os() != "macos" {
        defines.push(format!(
            "-DCMAKE_OSX_ARCHITECTURES={}",
            target.arch().replace("aarch64", "arm64")
        ));
    }
    if target.os() == "android" {
        // The NDK's toolchain file builds for 32-bit Arm unless it is told.
        let abi = match target.arch() {
            "aarch64" => "arm64-v8a",
            "arm" => "armeabi-v7a",
            arch => arch,
        };
        defines.push(format!("-DANDROID_ABI={abi}"));
    }
    defines
}

/// CMake searches for these itself, and may prefer another to the one that was chosen or checked.
fn tool_defines(run: &Run<'_>, generator: &str) -> Result<Vec<String>> {
    let mut defines = Vec::new();
    let make = programs::chosen("make")?.remove(0);
    if generator == MAKEFILES && make != "make" {
        defines.push(format!(
            "-DCMAKE_MAKE_PROGRAM={}",
            paths::text(&which(&make).unwrap_or(make.into()))
        ));
    }
    for tool in run.checked_tools() {
        let name = fs::file_name(&tool);
        let version = name.trim_end_matches(".exe").strip_prefix("python");
        let Some(version) =
            version.filter(|rest| rest.chars().all(|c| c.is_ascii_digit() || c == '.'))
        else {
            continue;
        };
        for module in [
            "PYTHON",
            "Python",
            if version.starts_with('2') {
                "Python2"
            } else {
                "Python3"
            },
        ] {
            defines.push(format!("-D{module}_EXECUTABLE={}", paths::text(&tool)));
        }
    }
    Ok(defines)
}

/// CMake ignores `CFLAGS` once `CMAKE_C_FLAGS` is defined, so such a define gets ours in front.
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
