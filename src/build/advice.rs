//! What a recipe's author can change, where a build has not given what the recipe says. These are
//! guesses, so they only go into messages.

use super::run::Run;
use super::{configure, makefile};
use crate::host::packages::{Package, install_command};
use crate::host::{fs, paths};
use crate::recipe::System;
use std::path::Path;

/// How to get an archive, where no switch of the project's was found.
pub(crate) const GENERAL_STATIC_ADVICE: &str =
    "Look in the project's options for one that makes a static library.";

/// Names the directories that hold the build system's file, if the project's directory lacks it.
pub(super) fn about_subdir(run: &Run<'_>) -> Option<String> {
    let names: &[&str] = match run.plan.system.as_ref()? {
        System::Autotools(_) => &["configure", "configure.ac", "configure.in"],
        System::CMake(_) => &["CMakeLists.txt"],
        System::Make(_) => makefile::NAMES,
        System::Meson(_) => &["meson.build"],
        System::Cc(_) | System::Script(_) => return None,
    };
    if names.iter().any(|name| run.project.join(name).exists()) {
        return None;
    }
    let source = run.workspace.source();
    for depth in ["", "*/", "*/*/", "*/*/*/"] {
        let mut calls = Vec::new();
        for name in names {
            for file in fs::glob(&source, Path::new(&format!("{depth}{name}"))) {
                let dir = paths::text(file.strip_prefix(&source).ok()?.parent()?);
                let call = format!("`.subdir({dir:?})`");
                if calls.len() < 5 && !calls.contains(&call) {
                    calls.push(call);
                }
            }
        }
        if calls.is_empty() {
            continue;
        }
        let fix = match depth {
            "" => "drop `subdir`".to_owned(),
            _ => format!("use {}", calls.join(" or ")),
        };
        return Some(format!(
            "The project is in another directory of the source: {fix}."
        ));
    }
    None
}

/// Names the package of a program that `autoreconf` needs only for some projects.
pub(super) fn about_missing_tool(log: &str) -> Option<String> {
    for (program, deb, rpm) in [
        ("autopoint", "autopoint gettext", "gettext-devel"),
        ("gtkdocize", "gtk-doc-tools", "gtk-doc"),
        ("intltoolize", "intltool", "intltool"),
    ] {
        if log.contains(&format!("Can't exec \"{program}\"")) {
            let command = install_command(&[Package::new(deb, rpm)]);
            return Some(format!("It needs {program}: run `{command}`."));
        }
    }
    None
}

/// Says how to leave out sysforge's arguments, if a hand-written `configure` has shown its usage.
pub(super) fn about_standard_arguments(run: &Run<'_>, log: &str) -> Option<String> {
    let is_hand_written = matches!(run.plan.system, Some(System::Autotools(_)))
        && !configure::is_autoconfs(&run.project);
    if !is_hand_written || !log.to_lowercase().contains("usage") {
        return None;
    }
    Some(
        "This configure script is not Autoconf's. If it does not know one of sysforge's arguments, \
         leave that out with `.without_args([\"--enable-static\", \"--disable-shared\"])` or the \
         like."
            .to_owned(),
    )
}

/// Names the project's own switch for a static library, if it seems to have one.
pub(super) fn about_static_switch(run: &Run<'_>) -> Option<String> {
    let (calls, system) = match run.plan.system.as_ref()? {
        System::CMake(_) => (cmake_switches(&run.build_dir())?, "CMake"),
        System::Autotools(_) => (configure_switch(&run.project)?, "Autotools"),
        _ => return None,
    };
    Some(format!(
        "The project has its own switch: add `{calls}` to `{system}`."
    ))
}

/// The setters for those of the project's options, in CMake's cache, that are named after a kind of
/// library.
fn cmake_switches(build_dir: &Path) -> Option<String> {
    let mut calls = String::new();
    for line in fs::read_text(&build_dir.join("CMakeCache.txt"))
        .ok()?
        .lines()
    {
        let Some((name, _)) = line.split_once(":BOOL=") else {
            continue;
        };
        let upper = name.to_uppercase();
        let has = |wanted: &[&str]| upper.split(['_', '-']).any(|word| wanted.contains(&word));
        // With one of these words, the option is about what the project links, and not what it
        // makes.
        let is_about_others = has(&["CMAKE", "USE", "LINK", "PREFER", "MSVC", "CRT", "RUNTIME"]);
        if is_about_others || name == "BUILD_SHARED_LIBS" || !has(&["STATIC", "SHARED", "DYNAMIC"])
        {
            continue;
        }
        if has(&["STATIC"]) == has(&["WITHOUT", "DISABLE", "NO", "SKIP"]) {
            calls += &format!(".shared_switch({name:?})");
        } else {
            calls = format!(".static_switch({name:?}){calls}");
        }
    }
    if calls.is_empty() { None } else { Some(calls) }
}

/// The setter for an argument such as `--static` in a hand-written `configure`.
fn configure_switch(project: &Path) -> Option<String> {
    if configure::is_autoconfs(project) {
        return None;
    }
    let script = fs::read_text(&project.join("configure")).ok()?;
    for word in script.split(|c: char| !c.is_ascii_alphanumeric() && c != '-') {
        if word.starts_with("--") && word.ends_with("-static") && !word.contains("able-") {
            return Some(format!(".arg({word:?})"));
        }
    }
    None
}
