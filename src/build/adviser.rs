//! Asking the `cmake` and `autotools` crates which arguments a platform needs.
//!
//! They cannot run a build for us: they read this process's environment, pass a tool's output on to
//! Cargo, and panic. So they run in a second copy of the build script, on a stand-in for the tool
//! that only writes down its arguments.

use super::Tools;
use crate::error::{Result, bail, error};
use crate::fields::Fields;
use crate::host::command::{Command, own_program};
use crate::host::{cargo, env, fs, locked};
use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Mutex;

/// Set in the second copy: the folder that holds the question, and gets the answer.
const FOLDER_VARIABLE: &str = "SYSFORGE_INTERNAL_QUESTION";

/// Keeps the arguments of the first call that is not about the version, which is the configure step.
const STAND_IN: &str = r#"#!/bin/sh
answer=${0%/*}/answer
[ "$1" = --version ] || [ -e "$answer" ] || printf '%s\0' "$@" >"$answer"
"#;

/// What the `cmake` crate would pass for this toolchain file and generator. Without one, it may choose one.
pub(crate) fn cmake(
    generator: Option<&str>,
    toolchain_file: Option<&str>,
    tools: &Tools,
) -> Result<Vec<String>> {
    let mut question = Fields::default();
    question.add("crate", "cmake");
    question.add_all("generator", generator);
    question.add_all("toolchain file", toolchain_file);
    ask(question, tools)
}

/// What the `autotools` crate would pass to `configure`, apart from the prefix and the kind of library.
pub(crate) fn autotools(tools: &Tools) -> Result<Vec<String>> {
    let mut question = Fields::default();
    question.add("crate", "autotools");
    ask(question, tools)
}

fn ask(mut question: Fields, tools: &Tools) -> Result<Vec<String>> {
    static ANSWERS: Mutex<BTreeMap<String, Vec<String>>> = Mutex::new(BTreeMap::new());
    if env::unwatched(FOLDER_VARIABLE).is_some() {
        bail!(
            Unsupported,
            "this host did not run sysforge's constructor; please report it"
        );
    }
    let compilers = [
        ("CC", tools.c.invocation().join(" ")),
        ("CXX", tools.cxx.invocation().join(" ")),
    ];
    question.add_all("compiler", compilers.iter().map(|(_, words)| words));
    let mut answers = locked(&ANSWERS);
    if let Some(answer) = answers.get(&question.to_string()) {
        return Ok(answer.clone());
    }

    let scratch = fs::Scratch::new(&cargo::own_dir("questions")?)?;
    let dir = scratch.path();
    fs::write(&dir.join("question"), question.to_string())?;
    let script = own_program();
    let mut copy = Command::tool(&script)?
        .envs(&tools.c.env)
        .env(FOLDER_VARIABLE, dir)
        .env("OUT_DIR", dir);
    for (name, value) in env::all() {
        if name.starts_with("CARGO_CFG_") || name == "TARGET" || name == "HOST" {
            copy = copy.env(&name, value);
        }
    }
    for (name, words) in compilers {
        copy = copy.env(name, words);
    }
    if cfg!(windows) {
        // Windows runs no shell script, so a third copy is the stand-in.
        copy = copy.env("CMAKE", script);
    } else {
        // The autotools crate looks for `sh` by name.
        copy = copy
            .env(
                "PATH",
                format!("{}:/bin", env::unwatched("PATH").unwrap_or_default()),
            )
            .env("CMAKE", dir.join("cmake"));
    }
    copy = copy.env("OPT_LEVEL", "0").env("DEBUG", "false");
    let asked = question.get("crate").unwrap_or_default();
    copy.read().map_err(|error| {
        error.context(format!(
            "the {asked} crate cannot configure for this target: "
        ))
    })?;

    let written = fs::read_text(&dir.join("answer"))?;
    let answer: Vec<String> = written
        .split('\0')
        .filter(|word| !word.is_empty())
        .map(str::to_owned)
        .collect();
    answers.insert(question.to_string(), answer.clone());
    Ok(answer)
}

/// The exit status, if this process is the second copy.
pub(super) fn answer_if_asked() -> Option<Result<i32>> {
    Some(answer(Path::new(&env::unwatched(FOLDER_VARIABLE)?)).map(|()| 0))
}

fn answer(dir: &Path) -> Result<()> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    if let Some(first) = arguments.first() {
        let is_configure_step = first != "--version" && !dir.join("answer").exists();
        return if is_configure_step {
            fs::write(&dir.join("answer"), arguments.join("\0"))
        } else {
            Ok(())
        };
    }
    let question = Fields::parse(&fs::read_text(&dir.join("question"))?);
    for tool in ["cmake", "configure"] {
        fs::write(&dir.join(tool), STAND_IN)?;
        fs::set_executable(&dir.join(tool), true)?;
    }
    if question.get("crate") == Some("autotools") {
        let mut config =
            autotools::Config::try_new(dir).map_err(|cause| error!(Build, "{cause}"))?;
        config
            .forbid("--prefix")
            .forbid("--srcdir")
            .forbid("--enable-static")
            .forbid("--disable-shared");
        return config
            .try_configure()
            .map(drop)
            .map_err(|cause| error!(Build, "{cause}"));
    }
    let mut config = cmake::Config::new(dir);
    config.profile("Release");
    if let Some(generator) = question.get("generator") {
        config.generator(generator);
    }
    if let Some(file) = question.get("toolchain file") {
        config.define("CMAKE_TOOLCHAIN_FILE", file);
    }
    config.build();
    Ok(())
}
