//! A project's own options, as its build system lists them.

use super::draft::{Build, Call, System};
use super::identity::essence;
use super::switches::{Subject, Switch, cmake_switches};
use super::tools::{read, tool};
use super::{pattern, systems, tree};
use serde_json::Value;
use std::path::Path;

/// An option that is on or off.
pub struct ProjectOption {
    name: String,
    /// `None` where the build decides by what it finds.
    is_on: Option<bool>,
    on: Call,
    off: Call,
}

impl ProjectOption {
    fn words(&self) -> Vec<String> {
        self.name
            .to_lowercase()
            .split(['_', '-'])
            .map(str::to_owned)
            .collect()
    }

    /// The call that leaves out what the option is about, unless that is left out already.
    fn leave_out(&self) -> Option<Call> {
        let is_negated = self
            .words()
            .iter()
            .any(|word| ["without", "disable", "no", "skip"].contains(&word.as_str()));
        (self.is_on != Some(is_negated)).then(|| {
            if is_negated {
                self.on.clone()
            } else {
                self.off.clone()
            }
        })
    }
}

#[derive(Default)]
pub struct Options {
    all: Vec<ProjectOption>,
    /// The calls for a static library, without tests, examples, tools or documents.
    pub lean: Vec<Call>,
    /// The calls that take a library from the build's directory, where nothing installs it.
    pub collecting: Vec<Call>,
    /// The packages that CMake has looked for.
    packages: Vec<String>,
}

impl Options {
    /// Asks the build system, in a copy of the source that it may write to.
    pub fn of(build: &Build, root: &Path, name: &str, scratch: &Path) -> Self {
        let project = root.join(&build.subdir);
        let mut options = Self::default();
        match build.system {
            System::CMake => options.ask_cmake(&project, &build.subdir, name, scratch),
            System::Meson => options.ask_meson(&project),
            System::Autotools => options.ask_configure(&project, build),
            System::Make | System::Cc => {}
        }
        options
    }

    /// The calls that would leave out the dependency that has one of these names.
    pub fn without(&self, names: &[String]) -> Vec<Call> {
        let names: Vec<String> = names
            .iter()
            .map(|name| essence(name))
            .filter(|name| !name.is_empty())
            .collect();
        let is_about = |option: &&ProjectOption| {
            option
                .words()
                .iter()
                .any(|word| names.contains(&essence(word)))
        };
        let mut calls: Vec<Call> = self
            .all
            .iter()
            .filter(is_about)
            .filter_map(ProjectOption::leave_out)
            .collect();
        if calls.is_empty() {
            for package in self
                .packages
                .iter()
                .filter(|package| names.contains(&essence(package)))
            {
                calls.push(Call::Other(format!(
                    ".switch(\"CMAKE_DISABLE_FIND_PACKAGE_{package}\", true)"
                )));
            }
        }
        calls
    }

    /// The calls that would leave out what a failed build's `error` names.
    pub fn against(&self, error: &str) -> Vec<Call> {
        let quoted: String = error
            .lines()
            .filter(|line| line.trim_start().starts_with('|'))
            .flat_map(|line| [line, "\n"])
            .collect();
        let advised = self.all.iter().filter(|option| {
            ["-D", "--disable-", "--without-"]
                .iter()
                .any(|start| quoted.contains(&format!("{start}{}", option.name)))
        });
        let calls: Vec<Call> = advised.filter_map(ProjectOption::leave_out).collect();
        if !calls.is_empty() {
            return calls;
        }
        let complaint = pattern!(r"(?i)error|not find|not found|missing|required|no package");
        let mut words = Vec::new();
        for line in quoted.lines().filter(|line| complaint.is_match(line)) {
            words.extend(
                line.split(|c: char| !c.is_alphanumeric())
                    .filter(|word| word.len() > 2)
                    .map(essence),
            );
        }
        let is_named = |option: &&ProjectOption| {
            let subject = option
                .words()
                .pop()
                .map(|word| essence(&word))
                .unwrap_or_default();
            let is_common = [
                "", "static", "shared", "install", "error", "errors", "config", "build", "file",
                "package", "source",
            ];
            words.contains(&subject) && !is_common.contains(&subject.as_str())
        };
        self.all
            .iter()
            .filter(is_named)
            .filter_map(ProjectOption::leave_out)
            .collect()
    }

    /// The calls that leave out every part of the project that has an option. Those about the build itself stay.
    pub fn optional_parts(&self) -> Vec<Call> {
        let about_build = pattern!(
            r"(?i)install|static|shared|library|pic$|position|feature$|package$|option.checking|silent|tracking|libtool|gnu.ld|sysroot|soname|maintainer|largefile|year2038|rpath|prefix|(dir|executable|found|inc|lib)$"
        );
        self.all
            .iter()
            .filter(|option| !about_build.is_match(&option.name))
            .filter_map(ProjectOption::leave_out)
            .collect()
    }

    /// The calls that leave out tests, extras and code that runs only on this processor.
    fn spare_parts(&self) -> Vec<Call> {
        let is_spare = |option: &&ProjectOption| {
            Switch::named(&option.name)
                .is_some_and(|switch| matches!(switch.subject, Subject::Tests | Subject::Extras))
                || is_about_this_processor(&option.name)
        };
        self.all
            .iter()
            .filter(is_spare)
            .filter_map(ProjectOption::leave_out)
            .collect()
    }

    /// One option may bring others into being, so CMake is run until nothing new is to be set.
    fn ask_cmake(&mut self, project: &Path, subdir: &str, name: &str, scratch: &Path) {
        let Ok(dir) = tempfile::tempdir_in(scratch) else {
            return;
        };
        let api = dir.path().join(".cmake/api/v1");
        let _ = tree::write(&api.join("query/codemodel-v2"), "");
        // What sysforge itself would set need not be said.
        let mut defines = [
            "BUILD_SHARED_LIBS=OFF",
            "BUILD_TESTING=OFF",
            "CMAKE_POLICY_VERSION_MINIMUM=3.5",
        ]
        .map(str::to_owned)
        .to_vec();
        for (option, switch) in cmake_switches(project, Subject::Tests) {
            defines.push(format!(
                "{option}={}",
                if switch.is_negated { "ON" } else { "OFF" }
            ));
        }
        for _ in 0..4 {
            let mut cmake = tool("CMAKE", "cmake");
            read(
                cmake
                    .arg(project)
                    .args(defines.iter().map(|define| format!("-D{define}")))
                    .current_dir(dir.path()),
            );
            self.read_cache(&tree::text(&dir.path().join("CMakeCache.txt")));
            let (count, spare) = (self.lean.len(), self.spare_parts());
            for option in &self.all {
                let switch =
                    Switch::named(&option.name).filter(|_| option.name != "BUILD_SHARED_LIBS");
                let Some(switch) = switch else { continue };
                let wanted = (switch.subject == Subject::Static) != switch.is_negated;
                let call = match switch.subject {
                    Subject::Static | Subject::Shared if option.is_on != Some(wanted) => {
                        Some(Call::to(
                            if wanted {
                                "static_switch"
                            } else {
                                "shared_switch"
                            },
                            &[&option.name],
                        ))
                    }
                    _ => option.leave_out().filter(|call| spare.contains(call)),
                };
                if let Some(call) = call.filter(|call| !self.lean.contains(call)) {
                    defines.push(format!(
                        "{}={}",
                        option.name,
                        if wanted { "ON" } else { "OFF" }
                    ));
                    self.lean.push(call);
                }
            }
            if self.lean.len() == count {
                break;
            }
        }
        let tuning = self
            .all
            .iter()
            .filter(|option| is_about_this_processor(&option.name));
        self.lean
            .extend(tuning.filter_map(ProjectOption::leave_out));
        self.read_targets(&api.join("reply"));
        if !self.collecting.is_empty() {
            let start = Path::new("{source}")
                .join(subdir)
                .join("")
                .to_string_lossy()
                .replace('\\', "/");
            self.collecting
                .extend(systems::collect_headers(project, name, &start));
        }
    }

    fn read_cache(&mut self, cache: &str) {
        self.all.clear();
        for found in
            pattern!(r"(?m)^(\w+):(?:BOOL=(.*)|STRING=(?i:(ON|OFF|AUTO)))$").captures_iter(cache)
        {
            let (name, value) = (
                &found[1],
                found
                    .get(2)
                    .or(found.get(3))
                    .map_or("", |value| value.as_str())
                    .to_uppercase(),
            );
            if !name.starts_with("CMAKE_") && !name.starts_with("CPACK_") {
                let is_on = (value != "AUTO")
                    .then(|| ["ON", "TRUE", "YES", "Y", "1"].contains(&value.as_str()));
                let on = Call::Other(format!(".switch({name:?}, true)"));
                self.all.push(ProjectOption {
                    name: name.to_owned(),
                    is_on,
                    on,
                    off: Call::TurnOff(name.to_owned()),
                });
            }
        }
        let packages = pattern!(r"(?m)^(?:FIND_PACKAGE_MESSAGE_DETAILS_(\w+):|(\w+)_DIR:PATH=/)")
            .captures_iter(cache);
        self.packages = packages
            .filter_map(|found| Some(found.get(1).or(found.get(2))?.as_str().to_owned()))
            .collect();
    }

    /// Reads the answer of CMake's file API.
    fn read_targets(&mut self, reply: &Path) {
        let files = tree::files(reply)
            .into_iter()
            .filter(|file| file.starts_with("target-"));
        let targets = files
            .filter_map(|file| serde_json::from_str::<Value>(&tree::text(&reply.join(file))).ok());
        let (archives, others): (Vec<Value>, Vec<Value>) =
            targets.partition(|target| target["type"] == "STATIC_LIBRARY");
        if archives
            .iter()
            .any(|target| target.get("install").is_some())
        {
            // It is worth a call where it saves a third, and leaves no exported package broken.
            let exports = tree::files(reply)
                .iter()
                .any(|file| tree::text(&reply.join(file)).contains("\"exportName\""));
            if !exports && compiled_files(&others) * 2 >= compiled_files(&archives).max(10) {
                self.lean.push(Call::ArchivesOnly);
            }
            return;
        }
        for target in &archives {
            if let (Some(name), Some(file)) = (
                target["name"].as_str(),
                target["artifacts"][0]["path"].as_str(),
            ) && !tree::is_aside(file)
            {
                self.collecting.extend([
                    Call::to("build_target", &[name]),
                    Call::to("collect", &[file, "lib"]),
                ]);
            }
        }
    }

    fn ask_meson(&mut self, project: &Path) {
        let listed = read(
            tool("MESON", "meson")
                .args(["introspect", "--buildoptions", "meson.build"])
                .current_dir(project),
        );
        // It may print its progress first.
        let json = listed
            .as_deref()
            .and_then(|text| text.lines().find(|line| line.starts_with("[{")));
        let listed: Vec<Value> = serde_json::from_str(json.unwrap_or("[]")).unwrap_or_default();
        for option in listed.iter().filter(|option| option["section"] == "user") {
            let Some(name) = option["name"].as_str().filter(|name| !name.contains(':')) else {
                continue;
            };
            let choices = option["choices"].as_array().cloned().unwrap_or_default();
            let mut pairs = [["true", "false"], ["enabled", "disabled"], ["yes", "no"]].into_iter();
            let Some([on, off]) = pairs.find(|[_, off]| {
                option["type"] == "boolean" || choices.contains(&Value::from(*off))
            }) else {
                continue;
            };
            let value = option["value"]
                .as_str()
                .map_or(option["value"].to_string(), str::to_owned);
            self.all.push(ProjectOption {
                name: name.to_owned(),
                is_on: (value != "auto").then(|| value != off),
                on: Call::to("define", &[name, on]),
                off: Call::to("define", &[name, off]),
            });
        }
        self.lean = self.spare_parts();
    }

    fn ask_configure(&mut self, project: &Path, build: &Build) {
        if build.calls.contains(&Call::Autoreconf) {
            systems::generate_configure(project);
        }
        // Some scripts end with a failure after their help, and some lack the permission to run.
        let mut outputs = [
            tool("", &project.join("configure").to_string_lossy()),
            tool("", "sh"),
        ];
        outputs[1].arg("configure");
        let output = outputs
            .iter_mut()
            .find_map(|command| command.arg("--help").current_dir(project).output().ok());
        let help = output
            .map(|output| [output.stdout, output.stderr].concat())
            .unwrap_or_default();
        let help = String::from_utf8_lossy(&help);
        for entry in pattern!(r"\n\s+--").split(&help).skip(1) {
            let Some(found) =
                pattern!(r"^(enable|disable|with|without)-([a-z0-9][\w-]*)(=[A-Z<])?")
                    .captures(entry)
            else {
                continue;
            };
            let (verb, name) = (&found[1], &found[2]);
            if ["static", "shared"].contains(&name)
                || found.get(3).is_some() && !entry.contains("auto")
            {
                continue;
            }
            let default = pattern!(
                r"(?i)default\W{0,4}(?:is\W+)?(yes|enabled?|on|no|disabled?|off|auto|check|test)\b"
            )
            .captures(entry);
            let is_on = match default.map(|default| default[1].to_lowercase()).as_deref() {
                _ if verb == "disable" || verb == "without" => Some(true),
                Some("no" | "disable" | "disabled" | "off") => Some(false),
                // Without a word on its default, an extra is off, and a dependency may be found.
                None if Switch::named(name).is_some() => Some(false),
                _ => None,
            };
            let [on, off] = if verb.ends_with("able") {
                ["enable", "disable"]
            } else {
                ["with", "without"]
            };
            let [on, off] = [on, off].map(|verb| Call::Arg(format!("--{verb}-{name}")));
            if self.all.iter().all(|known| known.off != off) {
                self.all.push(ProjectOption {
                    name: name.to_owned(),
                    is_on,
                    on,
                    off,
                });
            }
        }
        self.lean = self.spare_parts();
        if pattern!(r"[\s\[]--static[\s\]]").is_match(&help) {
            self.lean.push(Call::Arg("--static".to_owned()));
        }
    }
}

fn is_about_this_processor(option: &str) -> bool {
    pattern!(r"(?i)(^|[_-])native([_-](m?arch|cpu|opt[a-z]*|instructions))?$").is_match(option)
}

/// How many files CMake compiles for these targets. An object library's may well be for an archive.
fn compiled_files(targets: &[Value]) -> usize {
    let linked = targets
        .iter()
        .filter(|target| target["type"] != "OBJECT_LIBRARY");
    let sources = linked
        .filter_map(|target| target["sources"].as_array())
        .flatten();
    sources
        .filter(|source| source.get("compileGroupIndex").is_some())
        .count()
}
