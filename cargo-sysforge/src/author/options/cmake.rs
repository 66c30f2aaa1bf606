//! This file learns a CMake project's options from its cache, and its targets from the file API.

use super::switches::{self, Subject, Switch};
use super::{Packages, ProjectOption, ProjectOptions, leave_out};
use crate::author::build_draft::Setter;
use crate::author::tools::tool;
use crate::author::{pattern, systems, tree};
use serde_json::Value;
use std::path::{Path, PathBuf};
use tempfile::TempDir;

/// What sysforge itself defines for a static build, as far as that may affect a project's options.
const STANDARD_DEFINES: [&str; 4] = [
    "-DBUILD_SHARED_LIBS=OFF",
    "-DBUILD_TESTING=OFF",
    "-DCMAKE_POLICY_VERSION_MINIMUM=3.5",
    "-DFETCHCONTENT_FULLY_DISCONNECTED=ON",
];

/// Has CMake end by writing its two lists of what `find_package` was asked for, each into a file of
/// its name.
const LIST_PACKAGES: &str = r#"
function(sysforge_list_packages)
  foreach(list PACKAGES_FOUND PACKAGES_NOT_FOUND)
    get_property(packages GLOBAL PROPERTY ${list})
    file(WRITE "${CMAKE_BINARY_DIR}/${list}" "${packages}")
  endforeach()
endfunction()
if(NOT CMAKE_VERSION VERSION_LESS 3.19)
  cmake_language(DEFER DIRECTORY "${CMAKE_SOURCE_DIR}" CALL sysforge_list_packages)
endif()
"#;

/// Setting one option may bring others into being, so CMake is run up to this many times.
const MOST_ROUNDS: usize = 4;

/// Configures the `project` of the library `name`, which lies in `subdir` of its source.
pub fn ask(
    project: &Path,
    subdir: &str,
    name: &str,
    scratch: &Path,
    prefixes: &[PathBuf],
) -> Option<ProjectOptions> {
    let mut options = ProjectOptions::default();
    let mut build_dir = CMakeBuildDir::new(project, scratch, prefixes)?;
    // This run may well fail, for want of a test framework. CMake writes its cache all the same, and
    // the option that asks for the framework has been declared by then.
    let mut cache = build_dir.configure();
    for option in options_in(&cache) {
        if option.subject() == Some(Subject::Tests)
            && let Some(setter) = option.leave_out()
        {
            build_dir.define(&option.name, switches::is_negated(&option.name));
            options.essential.push(setter);
        }
    }
    if !options.essential.is_empty() {
        // A bundled test framework's options must not be taken for the project's.
        build_dir.forget_options(&cache);
        cache = build_dir.configure();
    }

    for round in 0..MOST_ROUNDS {
        if round > 0 {
            cache = build_dir.configure();
        }
        options.all = options_in(&cache);
        let known = options.lean.len();
        for option in &options.all {
            if let Some(switch) = Switch::named(&option.name)
                && let Some(setter) = lean_setter(option, switch)
                && !options.lean.contains(&setter)
                && !options.essential.contains(&setter)
            {
                build_dir.define(&option.name, switch.lean_value());
                options.lean.push(setter);
            }
        }
        if options.lean.len() == known {
            break;
        }
    }
    options.lean.extend(leave_out(&options.all, |option| {
        switches::is_about_this_processor(&option.name)
    }));

    options.packages = build_dir.packages();
    options.failure = build_dir.failure.take();
    let targets = CMakeTargets::read(&build_dir.file_api().join("reply"));
    if !targets.installs_archive() {
        options
            .essential
            .extend(targets.collect(project, subdir, name));
    } else if targets.is_archives_only_worthwhile() {
        options.lean.push(Setter::ArchivesOnly);
    }
    Some(options)
}

/// The packages that the `project` looks for once these `setters` have changed its options.
pub fn packages_with(
    project: &Path,
    setters: &[Setter],
    scratch: &Path,
    prefixes: &[PathBuf],
) -> Option<Packages> {
    let mut build_dir = CMakeBuildDir::new(project, scratch, prefixes)?;
    for setter in setters {
        match setter {
            Setter::TurnOn(name) => build_dir.define(name, true),
            Setter::TurnOff(name) => build_dir.define(name, false),
            _ => {}
        }
    }
    build_dir.configure();
    Some(build_dir.packages())
}

/// The setter that gives `option` its value for a lean static build, unless it has that value.
fn lean_setter(option: &ProjectOption, switch: Switch) -> Option<Setter> {
    let wanted = switch.lean_value();
    if option.is_on == Some(wanted) || option.name == "BUILD_SHARED_LIBS" {
        return None;
    }
    match switch.subject {
        Subject::Tests | Subject::Extras => option.leave_out(),
        _ if wanted => Some(Setter::call("static_switch", &[&option.name])),
        _ => Some(Setter::call("shared_switch", &[&option.name])),
    }
}

/// A temporary directory in which a project is configured, and never built.
struct CMakeBuildDir<'a> {
    project: &'a Path,
    dir: TempDir,
    defines: Vec<String>,
    /// What the last run has printed, if it has failed.
    failure: Option<String>,
}

impl<'a> CMakeBuildDir<'a> {
    fn new(project: &'a Path, scratch: &Path, prefixes: &[PathBuf]) -> Option<Self> {
        let mut build_dir = Self {
            project,
            dir: TempDir::new_in(scratch).ok()?,
            defines: STANDARD_DEFINES.map(String::from).to_vec(),
            failure: None,
        };
        let prefixes = Vec::from_iter(prefixes.iter().map(|dir| dir.to_string_lossy()));
        build_dir
            .defines
            .push(format!("-DCMAKE_PREFIX_PATH={}", prefixes.join(";")));
        let script = build_dir.dir.path().join("list-packages.cmake");
        tree::write(&script, LIST_PACKAGES).ok()?;
        let include = format!("-DCMAKE_PROJECT_INCLUDE={}", script.display());
        build_dir.defines.push(include);
        // An empty file is a query, which CMake answers with the project's targets.
        tree::write(&build_dir.file_api().join("query/codemodel-v2"), "").ok()?;
        Some(build_dir)
    }

    fn file_api(&self) -> PathBuf {
        self.dir.path().join(".cmake/api/v1")
    }

    /// The lists of [`LIST_PACKAGES`], as of the last run that has got to the project's end.
    fn packages(&self) -> Packages {
        let read = |list: &str| {
            let text = tree::text(&self.dir.path().join(list));
            text.split_terminator(';').map(str::to_owned).collect()
        };
        Packages {
            found: read("PACKAGES_FOUND"),
            missed: read("PACKAGES_NOT_FOUND"),
        }
    }

    fn define(&mut self, name: &str, is_on: bool) {
        let value = if is_on { "ON" } else { "OFF" };
        self.defines.push(format!("-D{name}={value}"));
    }

    /// Has the next run declare its options anew. The results of its slow checks stay.
    fn forget_options(&mut self, cache: &str) {
        for option in options_in(cache) {
            self.defines.insert(0, format!("-U{}", option.name));
        }
    }

    /// Runs CMake, and returns the text of its cache, which even a failed run leaves.
    fn configure(&mut self) -> String {
        let mut cmake = tool("CMAKE", "cmake");
        cmake.arg(self.project).args(&self.defines);
        self.failure = match cmake.current_dir(&self.dir).output() {
            Ok(output) if !output.status.success() => {
                Some(String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned())
            }
            _ => None,
        };
        self.defines.retain(|argument| !argument.starts_with("-U"));
        tree::text(&self.dir.path().join("CMakeCache.txt"))
    }
}

/// The project's own options in a cache.
fn options_in(cache: &str) -> Vec<ProjectOption> {
    let entry = pattern!(r"(?m)((?:^//.*\n)*)^(\w+):(?:BOOL=(.*)|STRING=(?i:(ON|OFF|AUTO)))$");
    let mut options = Vec::new();
    for found in entry.captures_iter(cache) {
        let (_, [comment, name, value]) = found.extract();
        if name.starts_with("CMAKE_")
            || name.starts_with("CPACK_")
            || name.starts_with("FETCHCONTENT_")
        {
            continue;
        }
        let is_on = match value.to_uppercase().as_str() {
            "AUTO" => None,
            "ON" | "TRUE" | "YES" | "Y" | "1" => Some(true),
            _ => Some(false),
        };
        options.push(ProjectOption {
            name: name.to_owned(),
            description: comment.to_owned(),
            is_on,
            is_certain: true,
            is_advanced: cache.contains(&format!("\n{name}-ADVANCED:INTERNAL=1")),
            turn_on: Setter::TurnOn(name.to_owned()),
            turn_off: Setter::TurnOff(name.to_owned()),
        });
    }
    options
}

/// A project's targets, as CMake's file API describes them.
#[derive(Default)]
struct CMakeTargets {
    archives: Vec<Value>,
    others: Vec<Value>,
    /// Whether the project installs a CMake package that lists its targets.
    exports_package: bool,
}

impl CMakeTargets {
    fn read(reply: &Path) -> Self {
        let mut targets = Self::default();
        for file in tree::files(reply) {
            let text = tree::text(&reply.join(&file));
            targets.exports_package |= text.contains("\"exportName\"");
            if file.starts_with("target-")
                && let Ok(target) = serde_json::from_str::<Value>(&text)
            {
                if target["type"] == "STATIC_LIBRARY" {
                    targets.archives.push(target);
                } else {
                    targets.others.push(target);
                }
            }
        }
        targets
    }

    fn installs_archive(&self) -> bool {
        self.archives
            .iter()
            .any(|target| target.get("install").is_some())
    }

    /// Whether `archives_only` saves a third of the compiling, and breaks no exported package.
    fn is_archives_only_worthwhile(&self) -> bool {
        !self.exports_package
            && compiled_files(&self.others) * 2 >= compiled_files(&self.archives).max(10)
    }

    /// The setters that take the archives from the build's directory, and the headers from the
    /// source.
    fn collect(&self, project: &Path, subdir: &str, name: &str) -> Vec<Setter> {
        let mut setters = Vec::new();
        for target in &self.archives {
            if let Some(target_name) = target["name"].as_str()
                && let Some(file) = target["artifacts"][0]["path"].as_str()
                && !tree::is_aside(file)
            {
                setters.extend(Setter::collect_archive(target_name, file));
            }
        }
        if !setters.is_empty() {
            let start = match subdir {
                "" => "{source}/".to_owned(),
                _ => format!("{{source}}/{subdir}/"),
            };
            setters.extend(systems::collect_headers(project, name, &start));
        }
        setters
    }
}

/// How many files CMake compiles for these targets. An object library does not count, as its files
/// may well go into an archive.
fn compiled_files(targets: &[Value]) -> usize {
    let mut count = 0;
    for target in targets {
        if target["type"] != "OBJECT_LIBRARY"
            && let Some(sources) = target["sources"].as_array()
        {
            let is_compiled = |source: &&Value| source.get("compileGroupIndex").is_some();
            count += sources.iter().filter(is_compiled).count();
        }
    }
    count
}
