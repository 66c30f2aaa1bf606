//! Writing the read set of a build that has just ended.

use super::places::HOME;
use super::{BuiltAgainst, Surroundings, is_compiler_cache, named};
use crate::build::{Observed, Workspace};
use crate::error::Result;
use crate::fields::Fields;
use crate::host::command::which;
use crate::host::tree::{self, EntryKind, Scope};
use crate::host::{binary, fs, paths};
use std::collections::BTreeSet;
use std::path::{Component, Path, PathBuf};

/// In place of a hash, for a file that may not be what the build has read. It matches nothing.
pub(super) const UNSETTLED: &str = "changed-during-the-build";

/// In place of a folder's outline, where the build is right only with that very folder.
pub(super) const FIXED: &str = "fixed";

impl Surroundings {
    /// `inputs` are the key's, with this machine's paths.
    pub(crate) fn record(
        &self,
        inputs: &Fields,
        observed: &Observed,
        libraries: &BuiltAgainst,
        workspace: &Workspace,
    ) -> Result<Fields> {
        self.refresh();
        let mut read = Fields::default();
        for (name, content) in libraries {
            read.add("library", format!("{} {name}", content.as_deref().unwrap_or(UNSETTLED)));
        }
        for flag in &observed.cpu_flags {
            read.add("processor", format!("{} {flag}", self.processor(flag)));
        }
        let is_unsettled = workspace.changes_meanwhile()?;
        let mut add = |kind: &str, name: &str, path: &Path| {
            let content = self.content(path).map(|content| if is_unsettled(path) { UNSETTLED.into() } else { content });
            read.add_all(kind, content.map(|content| format!("{content} {name}")));
        };
        for name in self.program_names(observed, workspace) {
            if let Some(program) = self.program(&name).filter(|program| !named::is_build_tools(program)) {
                add("program", &name, &program);
            }
        }
        let mut include_dirs = BTreeSet::new();
        for dir in &observed.include_dirs {
            // A header may yet be put in a folder that does not exist.
            let is_to_come = !dir.exists() && !dir.starts_with(workspace.root());
            include_dirs.extend(if is_to_come { Some(dir.components().collect()) } else { outside(workspace, dir) });
        }
        include_dirs.extend(inputs.all("compiler includes").map(PathBuf::from));
        include_dirs.retain(|dir| !named::is_build_tools(&dir.join("header")));

        let mut files = as_searched(&observed.files, &include_dirs, workspace);
        files.extend(named::in_inputs(inputs));
        let is_program = |file: &PathBuf| observed.programs.contains(file) && self.program_name(file).is_some();
        files.retain(|file| !is_program(file) && !is_compiler_cache(file) && !named::is_build_tools(file));
        for file in &files {
            add("file", &self.places.name_of(file), file);
        }

        read.add_all("include dir", include_dirs.iter().map(|dir| self.places.name_of(dir)));
        let namesakes = super::compare::namesakes(&files, &include_dirs);
        read.add_all("namesake", namesakes.iter().map(|file| self.places.name_of(file)));
        self.add_places(&mut read, inputs, &files, &workspace.prefix())?;
        Ok(read)
    }

    /// The compilers that ran, by the names under which another machine would look for them.
    fn program_names(&self, observed: &Observed, workspace: &Workspace) -> BTreeSet<String> {
        let mut names: BTreeSet<String> = self.compilers.iter().take(1).map(|(role, _)| role.to_string()).collect();
        for program in observed.programs.iter().filter(|program| !program.starts_with(workspace.root())) {
            names.insert(self.program_name(program).unwrap_or(paths::text(program)));
        }
        names
    }

    fn program_name(&self, program: &Path) -> Option<String> {
        let leads_there = |name: &str| which(name).is_some_and(|found| found == program);
        let role = self.compilers.iter().find(|(_, own)| leads_there(own)).map(|(role, _)| role.to_string());
        role.or_else(|| Some(fs::file_name(program)).filter(|name| leads_there(name)))
    }

    fn add_places(&self, read: &mut Fields, inputs: &Fields, files: &BTreeSet<PathBuf>, prefix: &Path) -> Result<()> {
        let portable = self.places.clone().apply_to(inputs);
        let mentioned: Vec<&str> = portable.iter().flat_map(|(_, value)| named::paths_in(value)).collect();
        // A tool that resolves `..` or a link reaches a file from a place without showing it.
        let is_accounted_for = |file: &PathBuf| {
            let name = self.places.name_of(file);
            let is_mentioned = mentioned.iter().any(|path| path.len() > 1 && Path::new(&name).starts_with(path));
            is_mentioned || paths::is_packaged(file) || (name.starts_with('<') && !name.starts_with(HOME))
        };
        let are_all_fixed = !files.iter().all(is_accounted_for);
        for place in &self.places.0 {
            let is_fixed = are_all_fixed || mentions(prefix, &place.dir)?;
            let outline = if is_fixed { FIXED.to_owned() } else { place.outline() };
            read.add("place", format!("{outline} {}={}", place.symbol, place.dir));
        }
        Ok(())
    }
}

/// The files outside the workspace. gcc resolves the links in a system header's path, which would hide
/// that one was moved, so such a header is also named through the folder that was searched.
fn as_searched(
    files: &BTreeSet<PathBuf>,
    include_dirs: &BTreeSet<PathBuf>,
    workspace: &Workspace,
) -> BTreeSet<PathBuf> {
    let mut found: BTreeSet<PathBuf> = files.iter().filter_map(|file| outside(workspace, file)).collect();
    for dir in include_dirs {
        let real = paths::resolved(dir);
        if real != *dir {
            let below = found.iter().filter_map(|file| file.strip_prefix(&real).ok());
            let aliases: Vec<PathBuf> = below.filter_map(|name| outside(workspace, &dir.join(name))).collect();
            found.extend(aliases);
        }
    }
    found
}

/// The path under which something outside the workspace was read. Links stay, as they may be moved.
fn outside(workspace: &Workspace, path: &Path) -> Option<PathBuf> {
    let is_inside = |path: &Path| path.starts_with(workspace.root());
    let real = paths::real(path).ok().filter(|real| !is_inside(real))?;
    if ["/dev", "/proc", "/sys"].iter().any(|dir| real.starts_with(dir)) {
        return None;
    }
    let climbs_in_system = paths::is_packaged(path) && path.components().any(|part| part == Component::ParentDir);
    Some(if is_inside(path) || climbs_in_system { real } else { path.components().collect() })
}

/// Whether any file under `prefix` holds the text.
fn mentions(prefix: &Path, text: &str) -> Result<bool> {
    let mut is_found = false;
    tree::walk(prefix, Scope::All, &mut |path, _, kind| {
        is_found = is_found
            || match kind {
                EntryKind::File => binary::contains(&fs::read(path)?, text.as_bytes()),
                EntryKind::Link(target) => target.starts_with(text),
                EntryKind::Dir => false,
            };
        Ok(())
    })?;
    Ok(is_found)
}
