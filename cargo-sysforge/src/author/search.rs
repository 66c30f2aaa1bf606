//! Trying builds until one installs a static library that can be used.

use super::api::{CApi, Headers};
use super::draft::{Build, Call, Dependency, Draft, System};
use super::libraries::{self, Archive, Needs};
use super::options::Options;
use super::tools::{module_of, pkg_config};
use super::workbench::{Attempt, Workbench};
use super::{pattern, systems, tree};
use crate::output;
use anyhow::{Result, bail};
use std::path::{Path, PathBuf};

const LOG_LINE: &str = "The log and the build's files: ";

/// How often one build system is tried with other options.
const MOST_REPAIRS: usize = 5;

/// With more options than this turned off as a last resort, they are not tried again one by one.
const MOST_RESTORED: usize = 8;

/// Words of the compiler's about code that is older than it, and the flag that lets that compile.
const CURES: [(&str, &str); 3] = [
    (
        "can be overwritten at link time",
        "-fno-semantic-interposition",
    ),
    ("multiple definition of", "-fcommon"),
    ("[-Werror", "-w"),
];

/// What a build has installed.
pub struct Installation {
    prefix: PathBuf,
    /// Those that its API needs, in link order.
    pub archives: Vec<Archive>,
    pub headers: Headers,
    /// It is empty for a library that is only C++.
    pub api: CApi,
    modules: Vec<String>,
    needs: Needs,
}

pub struct Search<'a> {
    pub bench: &'a Workbench,
    pub draft: &'a mut Draft,
    /// What the author should know.
    pub notes: &'a mut Vec<String>,
}

impl Search<'_> {
    /// Completes the draft's build. After a failure, the draft has the likeliest one.
    pub fn run(&mut self) -> Result<Installation> {
        let root = self.bench.source();
        let files = tree::files(&root);
        let count = |is_wanted: fn(&str) -> bool| {
            files
                .iter()
                .filter(|file| is_wanted(file) && !tree::is_aside(file))
                .count()
        };
        // A right guess saves building once more, as the C++ compiler is a part of the key.
        self.draft.is_cxx = count(tree::is_cxx_source) > count(|file| file.ends_with(".c"));

        let mut failures: Vec<(Build, String)> = Vec::new();
        for mut build in systems::candidates(&root, &self.draft.name) {
            if !systems::complete(&mut build, &root, &self.draft.name) {
                continue;
            }
            if build.system == System::Cc {
                build
                    .calls
                    .extend(systems::collect_headers(&root, &self.draft.name, ""));
                self.draft.libs = vec![self.draft.name.trim_start_matches("lib").to_owned()];
            }
            output::status(
                "Configuring",
                format!(
                    "with {:?}{}",
                    build.system,
                    if build.subdir.is_empty() {
                        String::new()
                    } else {
                        format!(" in {}", build.subdir)
                    }
                ),
            );
            let options = Options::of(&build, &root, &self.draft.name, self.bench.scratch());
            match self.with_repairs(build, &options)? {
                Ok(installation) => return self.settle(installation, &options),
                Err(error) => failures.extend(self.draft.build.take().map(|build| (build, error))),
            }
            let Some((failed, _)) = failures.last() else {
                continue;
            };
            match self.with_least(failed.clone(), &options)? {
                Some(Ok(installation)) => return self.settle(installation, &options),
                Some(Err(error)) => {
                    failures.extend(self.draft.build.take().map(|build| (build, error)))
                }
                None => {}
            }
        }
        self.draft.build = None;
        self.draft.libs.clear();
        if count(tree::is_source) == 0
            && let Ok(installation) = self.attempt()?
        {
            return self.settle(installation, &Options::default());
        }
        let Some((likeliest, error)) = failures.first() else {
            bail!(
                "the source has no CMakeLists.txt, configure, meson.build, Makefile, C file or header; is it a C or C++ library?"
            );
        };
        self.draft.build = Some(likeliest.clone());
        let others: String = failures[1..]
            .iter()
            .map(|(build, error)| format!("\n  - {build}: {}", gist(error)))
            .collect();
        let others = if others.is_empty() {
            others
        } else {
            format!("\nThese failed too:{others}")
        };
        // The directory that it names goes with the workbench.
        let error: Vec<&str> = error
            .lines()
            .filter(|line| !line.contains(LOG_LINE))
            .collect();
        bail!(
            "no build of the source worked. {likeliest} gave:\n{}{others}",
            error.join("\n")
        )
    }

    /// Tries the lean build, then without what its errors name, and then as the project's defaults have it.
    fn with_repairs(&mut self, mut plain: Build, options: &Options) -> Attempt<Installation> {
        plain.calls.extend(options.collecting.clone());
        let mut build = Build {
            calls: [plain.calls.clone(), options.lean.clone()].concat(),
            ..plain.clone()
        };
        let mut first_error = None;
        for _ in 0..MOST_REPAIRS {
            self.draft.build = Some(build.clone());
            let error = match self.attempt()? {
                Ok(installation) => return Ok(Ok(installation)),
                Err(error) => error,
            };
            output::status("Failed", gist(&error));
            let mut repairs = options.against(&error);
            // A file that is not found may be one that the build seeks in the wrong directory.
            let misses_file = error.contains("No such file") || error.contains("No rule to make");
            if build.system == System::Autotools
                && misses_file
                && !error.contains("`autoreconf` failed")
            {
                repairs.push(Call::InSource);
            }
            if repairs.iter().all(|call| build.calls.contains(call)) {
                let log = whole_log(&error);
                repairs.extend(
                    CURES
                        .iter()
                        .filter(|(sign, _)| log.contains(sign))
                        .map(|(_, flag)| Call::Flag(flag)),
                );
            }
            repairs.retain(|call| !build.calls.contains(call));
            first_error.get_or_insert((build.clone(), error));
            if !repairs.is_empty() {
                build.calls.extend(repairs);
            } else if build.calls.contains(&Call::ArchivesOnly) {
                build.calls.retain(|call| *call != Call::ArchivesOnly);
            } else if options.lean.iter().any(|call| build.calls.contains(call)) {
                build = plain.clone();
            } else {
                break;
            }
        }
        let (build, error) = first_error.unwrap_or((build, String::new()));
        self.draft.build = Some(build);
        Ok(Err(error))
    }

    /// Turns off all that is optional, and then gives back each option that does no harm. It is `None` where nothing is optional.
    fn with_least(
        &mut self,
        mut build: Build,
        options: &Options,
    ) -> Result<Option<Result<Installation, String>>> {
        let mut spared = options.optional_parts();
        spared.retain(|call| !build.calls.contains(call));
        if spared.is_empty() {
            return Ok(None);
        }
        build.calls.extend(spared.clone());
        self.draft.build = Some(build.clone());
        if let Err(error) = self.attempt()? {
            output::status("Failed", gist(&error));
            return Ok(Some(Err(error)));
        }
        for call in spared.iter().filter(|_| spared.len() <= MOST_RESTORED) {
            let mut fuller = build.clone();
            fuller.calls.retain(|other| other != call);
            self.draft.build = Some(fuller.clone());
            if self.attempt()?.is_ok() {
                build = fuller;
            }
        }
        self.notes.push(
            "the project's defaults do not build here, so the recipe turns off some of its features; check that you do not need them"
                .to_owned(),
        );
        self.draft.build = Some(build);
        self.attempt().map(Some)
    }

    /// Builds the draft as it is, and looks at the result.
    fn attempt(&mut self) -> Attempt<Installation> {
        output::status(
            "Building",
            match &self.draft.build {
                Some(build) => format!("{build}{}", build.flags_call(self.draft.is_cxx)),
                None => "nothing: the source has only headers".to_owned(),
            },
        );
        let prefix = match self.bench.build(self.draft)? {
            Ok(prefix) => prefix,
            Err(error) => return Ok(Err(error)),
        };
        let all = libraries::installed(&prefix, &self.draft.name)?;
        if all.is_empty() && libraries::has_shared(&prefix) {
            return Ok(Err(
                "it installs only a shared library, and no option for a static one was found"
                    .to_owned(),
            ));
        }
        let pc_dirs = libraries::pc_dirs(&prefix);
        let modules_of = |archives: &[Archive]| {
            let mut modules: Vec<String> = Vec::new();
            for module in archives
                .iter()
                .filter_map(|archive| module_of(&pc_dirs, &archive.name))
            {
                modules.extend((!modules.contains(&module)).then_some(module));
            }
            modules
        };
        let names: Vec<&str> = [self.draft.name.as_str()]
            .into_iter()
            .chain(all.first().map(|first| first.name.as_str()))
            .collect();
        let headers = Headers::installed(&prefix, &names, &modules_of(&all), self.bench.scratch());
        if headers.all.is_empty() {
            return Ok(Err("it installs no header".to_owned()));
        }
        let is_compiled = |file: &String| {
            tree::is_source(file)
                && (file.starts_with("src/") || file.starts_with("lib/") || !file.contains('/'))
                && !tree::is_aside(file)
        };
        if all.is_empty()
            && tree::files(&self.bench.source())
                .iter()
                .filter(|file| is_compiled(file))
                .count()
                > 1
        {
            return Ok(Err("it installs no library".to_owned()));
        }
        let api = headers.c_api(&all);
        let archives = libraries::in_link_order(&all, |archive| {
            api.includes.is_empty() || !archive.symbols.defined.is_disjoint(&api.symbols)
        });
        let (modules, needs) = (modules_of(&archives), Needs::of(&archives)?);
        Ok(Ok(Installation {
            prefix,
            archives,
            headers,
            api,
            modules,
            needs,
        }))
    }

    /// Turns off the dependencies that the build has found here, and writes all that is left into the draft.
    fn settle(
        &mut self,
        mut installation: Installation,
        options: &Options,
    ) -> Result<Installation> {
        let mut is_stale = false;
        let mut tried: Vec<String> = Vec::new();
        while let Some(found) = installation
            .needs
            .others
            .iter()
            .find(|found| !tried.contains(&found.lib))
        {
            let (lib, before) = (found.lib.clone(), self.draft.build.clone());
            tried.push(lib.clone());
            let mut names = vec![lib.clone()];
            names.extend(found.module.clone());
            if ["ssl", "crypto"].contains(&lib.as_str()) {
                names.push("openssl".to_owned());
            }
            let Some(build) = &mut self.draft.build else {
                break;
            };
            let calls: Vec<Call> = options
                .without(&names)
                .into_iter()
                .filter(|call| !build.calls.contains(call))
                .collect();
            if calls.is_empty() {
                continue;
            }
            build.calls.extend(calls);
            match self.attempt()? {
                Ok(leaner) if leaner.needs.others.iter().all(|found| found.lib != lib) => {
                    self.notes.push(format!(
                        "the build found lib{lib} on this machine, and the recipe turns its use off"
                    ));
                    (installation, is_stale) = (leaner, false);
                }
                _ => {
                    output::status(
                        "Keeping",
                        format!("lib{lib}, as the build does not go without it"),
                    );
                    (self.draft.build, is_stale) = (before, true);
                }
            }
        }
        if is_stale {
            // Each attempt lays its files out in the same place.
            installation = self.attempt()?.map_err(anyhow::Error::msg)?;
        }
        self.describe(&installation);
        Ok(installation)
    }

    fn describe(&mut self, installation: &Installation) {
        let Installation {
            prefix,
            archives,
            modules,
            needs,
            ..
        } = installation;
        let (draft, pc_dirs) = (&mut *self.draft, libraries::pc_dirs(prefix));
        let version = |dirs: &[PathBuf], module: &str| {
            pkg_config(dirs, &["--modversion", module])
                .unwrap_or_default()
                .concat()
        };
        draft.libs = archives
            .iter()
            .map(|archive| archive.name.clone())
            .collect();
        draft.is_cxx = needs.cxx;
        let mut listed = Vec::new();
        for module in modules {
            let version = version(&pc_dirs, module);
            let series: Vec<&str> = version
                .split('.')
                .take(2)
                .filter(|part| part.parse::<u32>().is_ok())
                .collect();
            draft.modules.push(if series.is_empty() {
                module.clone()
            } else {
                format!("{module} >= {}", series.join("."))
            });
            listed.extend(
                pkg_config(&pc_dirs, &["--static", "--libs-only-l", module]).unwrap_or_default(),
            );
            if draft.version.is_empty() {
                draft.version = version;
            }
        }
        draft.system_libs.extend(
            needs
                .runtime_libs
                .iter()
                .filter(|lib| !listed.contains(&format!("-l{lib}")))
                .cloned(),
        );
        for found in &needs.others {
            self.notes.push(format!(
                "it needs lib{} from the system, as no option turns that off",
                found.lib
            ));
            match &found.module {
                Some(module)
                    if draft
                        .dependencies
                        .iter()
                        .any(|known| known.module == *module) => {}
                Some(module) => draft.dependencies.push(Dependency {
                    module: module.clone(),
                    version: version(&[], module),
                }),
                None => draft.system_libs.push(found.lib.clone()),
            }
        }
        if let [first, rest @ ..] = &needs.undefined[..] {
            let more = if rest.is_empty() {
                String::new()
            } else {
                format!(" and {} more", rest.len())
            };
            self.notes.push(format!(
                "no library on this machine defines `{first}`{more}, which the library uses"
            ));
        }
    }
}

/// An error quotes only some lines of its log, and cuts long ones.
fn whole_log(error: &str) -> String {
    let named = error
        .lines()
        .find_map(|line| line.trim_start().strip_prefix(LOG_LINE));
    named.map_or(error.to_owned(), |path| tree::text(Path::new(path)))
}

/// The one line of a build's error that says most.
pub fn gist(error: &str) -> String {
    let is_telling = |line: &&str| {
        line.contains('|')
            && ["error", "Error", "ERROR", "***"]
                .iter()
                .any(|sign| line.contains(sign))
    };
    // The first line only names the library, where there are more.
    let line = error
        .lines()
        .find(is_telling)
        .or(error.lines().find(|line| line.starts_with("  - ")))
        .or(error.lines().next());
    let line = line
        .unwrap_or("")
        .trim_start_matches([' ', '|'])
        .trim_start_matches("- source: ");
    // CMake gives the cause in the next line.
    let next = error
        .lines()
        .skip_while(|other| !other.ends_with(line))
        .nth(1)
        .filter(|_| line.ends_with(':'));
    let line = format!(
        "{line} {}",
        next.unwrap_or("").trim_start_matches([' ', '|'])
    );
    pattern!(r"\S*/sysforge/work/[^/]+/[^/]+/(source/)?")
        .replace_all(line.trim_end(), "")
        .chars()
        .take(200)
        .collect()
}
