//! This file examines what a build has installed, and writes the findings into the draft.

use super::api::{CApi, Headers};
use super::archives::{self, StaticLib};
use super::dependency::{PUBLISHED, Provider, is_same_library};
use super::draft::{Draft, SharedTypes};
use super::failure::{Attempt, FailedAttempt};
use super::needs::Needs;
use super::tools::{module_of, module_version, pc_dirs, pkg_config};
use super::tree;
use super::workbench::{Selection, Workbench};
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

/// What a build has installed.
pub struct Installation {
    /// The archives that the API needs, in link order.
    pub archives: Vec<StaticLib>,
    pub headers: Headers,
    /// This is empty for a library that has only a C++ API.
    pub api: CApi,
    pub(super) needs: Needs,
    /// The pkg-config modules of `archives`.
    modules: Vec<String>,
    /// Where those are, and then where the dependencies' are.
    pc_dirs: Vec<PathBuf>,
    prefix: PathBuf,
}

impl Installation {
    /// Builds the draft, with other optional `parts` than its default ones if those are given.
    pub(super) fn build(
        bench: &Workbench,
        draft: &Draft,
        parts: Option<&[String]>,
    ) -> Attempt<Self> {
        let selection = Selection::vendored().with_parts(parts);
        match bench.build(draft, &selection)? {
            Ok(prefix) => Self::examine(&prefix, draft, bench),
            Err(failure) => Ok(Err(failure)),
        }
    }

    /// The attempt fails if no crate could use what is in `prefix`.
    fn examine(prefix: &Path, draft: &Draft, bench: &Workbench) -> Attempt<Self> {
        let name = draft.name.as_str();
        let mut all = archives::installed(prefix, name);
        if all.is_empty() && archives::has_shared_library(prefix) {
            return Ok(Err(FailedAttempt::new(
                "it installs only a shared library, and no option for a static one was found",
            )));
        }
        let is_wanted = |archive: &StaticLib| {
            draft
                .only_lib
                .as_ref()
                .is_some_and(|lib| is_same_library(lib, &archive.name))
        };
        let is_one_of_several = all.iter().any(is_wanted);
        if is_one_of_several {
            all = archives::in_link_order(&all, is_wanted);
        }

        // The helper puts a copy of each dependency that a crate has built beside the prefix.
        let mut dependencies = Vec::new();
        let mut provided = Vec::new();
        let own_pc_dirs = pc_dirs(prefix);
        let mut search_path = own_pc_dirs.clone();
        for dependency in &draft.dependencies {
            let dir = prefix.with_file_name(dependency.library_name());
            provided.append(&mut archives::installed(&dir, ""));
            search_path.append(&mut pc_dirs(&dir));
            dependencies.push(dir);
        }
        let modules_of = |archives: &[StaticLib]| {
            let mut modules = Vec::new();
            for archive in archives {
                if let Some(module) = module_of(&own_pc_dirs, &search_path, &archive.name)
                    && !modules.contains(&module)
                {
                    modules.push(module);
                }
            }
            modules
        };
        let mut flags = Vec::new();
        for module in modules_of(&all) {
            flags.extend(pkg_config(&search_path, &["--cflags", &module]));
        }
        flags.extend(
            dependencies
                .iter()
                .map(|dir| format!("-I{}", dir.join("include").display())),
        );
        let mut names = vec![name];
        names.extend(all.first().map(|first| first.name.as_str()));
        let headers = Headers::installed(prefix, &names, flags, bench.scratch());
        if headers.all.is_empty() {
            return Ok(Err(FailedAttempt::new("it installs no header")));
        }
        if all.is_empty() && !may_be_header_only(&bench.source()) {
            return Ok(Err(FailedAttempt::new("it installs no library")));
        }

        let mut api = headers.c_api(&all);
        if !is_one_of_several {
            headers.add_the_rest(&mut api);
        }
        // Without a C API, nothing says which archives are needed.
        let archives = archives::in_link_order(&all, |archive| {
            api.symbols.is_empty() || !archive.symbols.defined.is_disjoint(&api.symbols)
        });
        Ok(Ok(Self {
            modules: modules_of(&archives),
            needs: Needs::of(&archives, &provided),
            archives,
            headers,
            api,
            pc_dirs: search_path,
            prefix: prefix.to_owned(),
        }))
    }

    /// The headers of the crates beside this one that the API includes. Their types are taken from
    /// those crates, so that a value can pass from one library to the other.
    pub(super) fn shared_types(&self, draft: &Draft) -> Vec<SharedTypes> {
        let reached = self.headers.files_reached(&self.api.includes);
        let own_dirs = BTreeSet::from_iter(
            self.headers
                .all
                .iter()
                .map(|header| tree::directory(&header.name)),
        );
        let mut all = Vec::new();
        for dependency in &draft.dependencies {
            let Provider::Sibling(sibling) = &dependency.provider else {
                continue;
            };
            let include = self.prefix.with_file_name(&sibling.links).join("include");
            let mut patterns = BTreeSet::new();
            for name in tree::files(&include) {
                let is_published = PUBLISHED
                    .iter()
                    .any(|published| name.starts_with(published.header));
                if reached.contains(&include.join(&name)) && !is_published {
                    patterns.insert(match tree::directory(&name) {
                        dir if dir.is_empty() || own_dirs.contains(dir) => regex::escape(&name),
                        dir => format!("{}/.*", regex::escape(dir)),
                    });
                }
            }
            if !patterns.is_empty() && draft.features_needing(dependency).is_empty() {
                all.push(SharedTypes {
                    package: sibling.package.clone(),
                    files: format!(".*/({})", Vec::from_iter(patterns).join("|")),
                });
            }
        }
        all
    }

    /// Writes into `draft` how the library is found and linked.
    pub(super) fn complete_draft(&self, draft: &mut Draft, notes: &mut Vec<String>) {
        draft.libs = self.archives.iter().map(|lib| lib.name.clone()).collect();
        draft.is_cxx = self.needs.cxx;
        let mut listed_flags = Vec::new();
        for module in &self.modules {
            let version = module_version(&self.pc_dirs, module);
            draft.modules.push(requirement(module, &version));
            if draft.version.is_empty() {
                draft.version = version;
            }
            let question = ["--static", "--libs-only-l", module];
            listed_flags.extend(pkg_config(&self.pc_dirs, &question));
        }
        for lib in &self.needs.runtime_libs {
            if !listed_flags.contains(&format!("-l{lib}")) {
                draft.system_libs.push(lib.clone());
            }
        }
        if let [first, rest @ ..] = &self.needs.undefined[..] {
            let mut symbols = format!("`{first}`");
            if !rest.is_empty() {
                symbols += &format!(" and {} more", rest.len());
            }
            notes.push(format!(
                "no library on this machine defines {symbols}, which the library uses"
            ));
        }
    }
}

/// Asks for `module` in at least the major and minor version of `version`.
fn requirement(module: &str, version: &str) -> String {
    let mut series = Vec::from_iter(version.split('.').take(2));
    series.retain(|part| part.parse::<u32>().is_ok());
    if series.is_empty() {
        return module.to_owned();
    }
    format!("{module} >= {}", series.join("."))
}

/// Whether the places where projects keep their code hold at most one file to compile.
fn may_be_header_only(source: &Path) -> bool {
    let mut files = tree::library_files(source);
    files.retain(|file| tree::is_source(file));
    files
        .retain(|file| file.starts_with("src/") || file.starts_with("lib/") || !file.contains('/'));
    files.len() <= 1
}
