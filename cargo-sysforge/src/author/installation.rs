//! This file examines what a build has installed, and writes the findings into the draft.

use super::api::{CApi, Headers};
use super::archives::{self, StaticLib};
use super::draft::{Draft, SystemDependency};
use super::failure::{Attempt, FailedAttempt};
use super::needs::Needs;
use super::tools::{module_of, pc_dirs, pkg_config};
use super::tree;
use super::workbench::Workbench;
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
    pc_dirs: Vec<PathBuf>,
}

impl Installation {
    /// Looks at the library `name` in `prefix`. The attempt fails if no crate could use it.
    pub(super) fn examine(prefix: &Path, name: &str, bench: &Workbench) -> Attempt<Self> {
        let all = archives::installed(prefix, name)?;
        if all.is_empty() && archives::has_shared_library(prefix) {
            return Ok(Err(FailedAttempt::new(
                "it installs only a shared library, and no option for a static one was found",
            )));
        }
        let pc_dirs = pc_dirs(prefix);
        let mut names = vec![name];
        if let Some(first) = all.first() {
            names.push(&first.name);
        }
        let all_modules = modules_of(&all, &pc_dirs);
        let headers = Headers::installed(prefix, &names, &all_modules, bench.scratch());
        if headers.all.is_empty() {
            return Ok(Err(FailedAttempt::new("it installs no header")));
        }
        if all.is_empty() && !may_be_header_only(&bench.source()) {
            return Ok(Err(FailedAttempt::new("it installs no library")));
        }

        let api = headers.c_api(&all);
        // Without a C API, nothing says which archives are needed.
        let archives = archives::in_link_order(&all, |archive| {
            api.includes.is_empty() || !archive.symbols.defined.is_disjoint(&api.symbols)
        });
        Ok(Ok(Self {
            modules: modules_of(&archives, &pc_dirs),
            needs: Needs::of(&archives)?,
            archives,
            headers,
            api,
            pc_dirs,
        }))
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
        self.describe_dependencies(draft, notes);
    }

    fn describe_dependencies(&self, draft: &mut Draft, notes: &mut Vec<String>) {
        for found in &self.needs.others {
            notes.push(format!(
                "it needs lib{} from the system, as no option turns that off",
                found.lib
            ));
            let Some(module) = &found.module else {
                draft.system_libs.push(found.lib.clone());
                continue;
            };
            if !draft.dependencies.iter().any(|old| old.module == *module) {
                draft.dependencies.push(SystemDependency {
                    module: module.clone(),
                    version: module_version(&[], module),
                });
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

fn modules_of(archives: &[StaticLib], pc_dirs: &[PathBuf]) -> Vec<String> {
    let mut modules = Vec::new();
    for archive in archives {
        if let Some(module) = module_of(pc_dirs, &archive.name)
            && !modules.contains(&module)
        {
            modules.push(module);
        }
    }
    modules
}

fn module_version(pc_dirs: &[PathBuf], module: &str) -> String {
    pkg_config(pc_dirs, &["--modversion", module]).concat()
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
