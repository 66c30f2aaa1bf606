//! A library's dependencies as its build sees them: in the key, and at paths that build systems can
//! handle.

use crate::build::{Workspace, is_safe};
use crate::error::Result;
use crate::fields::Fields;
use crate::host::paths::{self, is_default_dir};
use crate::host::tree::{self, Scope};
use crate::host::{cargo, fs, hash, settings, watches};
use crate::installed::{Installed, Obtained, built_first, link_order};
use crate::key::Key;
use crate::platform::NEUTRAL;
use crate::reads::{BuiltAgainst, Places};
use crate::recipe::Library;
use crate::store::relocate;
use crate::text::unique;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// The libraries that one build is made against.
#[derive(Default)]
pub(in crate::resolve) struct Dependencies {
    /// The recipes of the optional dependencies that were taken.
    pub(in crate::resolve) optional: Vec<Arc<Library>>,
    /// Those from source, direct or not, for comparing with a stored build's read set.
    pub(super) built: BuiltAgainst,
    in_key: Vec<KeyedDependency>,
}

struct KeyedDependency {
    name: String,
    /// The lines that stand for it in the key. `None` if it cannot be had.
    identity: Option<Fields>,
    /// `None` if it has yet to be built.
    obtained: Option<Obtained>,
    /// The directories of an installation that the build uses where it is.
    dirs: Vec<PathBuf>,
}

impl Dependencies {
    /// `installed` is `None` if the library has yet to be built. `key` is set if it is from source.
    pub(in crate::resolve) fn add_to_key(
        &mut self,
        recipe: &Library,
        installed: Option<&Installed>,
        key: Option<&Key>,
    ) -> Result<()> {
        let mut dependency = KeyedDependency {
            name: recipe.name.clone(),
            identity: None,
            obtained: installed.map(Installed::obtained),
            dirs: Vec::new(),
        };
        if let Some(key) = key {
            let identity = dependency.identity.insert(Fields::default());
            identity.add("dependency", &key.id);
        } else if let Some(found) = installed
            && found.obtained != Obtained::None
        {
            dependency.identity = Some(describe(recipe, found)?);
            if !is_gathered(found) {
                dependency.dirs = all_dirs(found);
            }
        }
        self.in_key.push(dependency);
        Ok(())
    }

    /// Notes a dependency from source, which is `None` if it has yet to be built.
    pub(in crate::resolve) fn add_built(&mut self, name: &str, installed: Option<&Installed>) {
        let entry = installed.and_then(|found| found.entry.as_ref());
        self.built
            .insert(name.to_owned(), entry.map(|entry| entry.content.clone()));
    }

    /// Whether each dependency has something that stands for it in the key.
    pub(super) fn are_all_known(&self) -> bool {
        self.in_key
            .iter()
            .all(|dependency| dependency.identity.is_some())
    }

    /// The names of the dependencies that nothing can be built against.
    pub(super) fn with_only_declarations(&self) -> Vec<&str> {
        let mut names = Vec::new();
        for dependency in &self.in_key {
            if dependency.obtained == Some(Obtained::None) {
                names.push(dependency.name.as_str());
            }
        }
        names
    }

    /// The lines for the key.
    pub(super) fn identities(&self) -> Fields {
        self.identities_where(|_| true)
    }

    /// The lines for the user's and the system's libraries, which no recipe of the project builds.
    pub(super) fn identities_of_installed(&self) -> Fields {
        self.identities_where(|obtained| {
            matches!(obtained, Some(Obtained::Prefix | Obtained::System))
        })
    }

    fn identities_where(&self, counts: fn(Option<Obtained>) -> bool) -> Fields {
        let mut lines = Fields::default();
        for dependency in &self.in_key {
            if let Some(identity) = &dependency.identity
                && counts(dependency.obtained)
            {
                lines.append(identity);
            }
        }
        lines
    }

    /// The directories that are elsewhere on other machines, including those of these dependencies.
    pub(super) fn places(&self) -> Places {
        let mut places = Places::of_this_machine();
        for dependency in &self.in_key {
            for (index, dir) in dependency.dirs.iter().enumerate() {
                places.add(&format!("{} {index}", dependency.name), dir);
            }
        }
        places
    }
}

/// The libraries from source among `direct` and below them, all of which are at hand.
pub(super) fn built_against(direct: &[Arc<Installed>]) -> BuiltAgainst {
    let mut libraries = BuiltAgainst::new();
    for library in link_order(direct.iter().map(Arc::as_ref)) {
        if let Some(entry) = &library.entry {
            libraries.insert(library.name.clone(), Some(entry.content.clone()));
        }
    }
    libraries
}

/// The prefixes under `OUT_DIR` lie side by side, as they do under the neutral prefix.
pub(super) fn prefix_in_out_dir(name: &str) -> Result<PathBuf> {
    Ok(cargo::own_dir("prefix")?.join(name))
}

fn all_dirs(found: &Installed) -> Vec<PathBuf> {
    [&found.include_dirs, &found.lib_dirs, found.root.as_slice()].concat()
}

/// Whether builds get a copy of an installation in place of its own directories. That is so where
/// its path would break build tools, and for another crate's library, whose path differs between
/// projects.
fn is_gathered(found: &Installed) -> bool {
    match found.obtained {
        Obtained::Crate => {
            !found.files.is_empty() || found.include_dirs.iter().any(|dir| !is_default_dir(dir))
        }
        Obtained::Prefix | Obtained::System => !all_dirs(found).iter().all(|dir| is_safe(dir)),
        _ => false,
    }
}

/// What stands for an installed library in its users' keys. Of its headers, only those that its
/// recipe names are here. Any other one enters the read set of a build that reads it.
fn describe(recipe: &Library, found: &Installed) -> Result<Fields> {
    let mut lines = Fields::default();
    let name = format!("{} {}", found.name, found.version().unwrap_or("unknown"));
    if is_gathered(found) {
        lines.add("dependency", format!("{name} {}", gather(found)?));
        return Ok(lines);
    }
    lines.add("dependency", name);
    let mut files = found.lib_files();
    for header in &recipe.headers {
        files.extend(found.find(Path::new(header)));
    }
    for file in files {
        let content = hash::of_file(&file)?;
        lines.add(
            "dependency file",
            format!("{content} {}", paths::text(&file)),
        );
    }
    lines.add_all("dependency flag", found.compile_flags());
    if let Some(root) = &found.root {
        lines.add("dependency prefix", paths::text(root));
    }
    Ok(lines)
}

/// Copies headers and libraries from any layout into a usual prefix, and returns its content's
/// hash.
fn gather(found: &Installed) -> Result<String> {
    let prefix = prefix_in_out_dir(&found.name)?;
    fs::empty_dir(&prefix)?;
    // A compiler takes a header from the first directory that has it, so that one is copied last.
    for dir in found.include_dirs.iter().rev() {
        if dir == Path::new("/usr/include") {
            continue;
        }
        tree::copy(dir, &prefix.join("include"), Scope::Source)?;
        // Cargo knows by itself when another crate's script has run.
        if found.obtained != Obtained::Crate {
            watches::watch_tree(dir);
        }
    }
    for file in found.lib_files() {
        fs::copy(&file, &prefix.join("lib").join(fs::file_name(&file)))?;
    }
    for dll in &found.dlls {
        fs::copy(dll, &prefix.join("bin").join(fs::file_name(dll)))?;
    }
    let mut lib_dirs = found.lib_dirs.clone();
    if let Some(root) = &found.root {
        lib_dirs.push(root.join("lib"));
    }
    for lib_dir in lib_dirs {
        let dir = lib_dir.join("pkgconfig");
        if dir.is_dir() && !is_default_dir(&dir) {
            tree::copy(&dir, &prefix.join("lib/pkgconfig"), Scope::Source)?;
        }
    }
    add_missing_modules(found, &prefix)?;
    // The hash is taken while the copy names the neutral prefix, so it is the same in every
    // project.
    name_neutral_prefix(found, &prefix)?;
    let content = hash::of_bytes(tree::listing(&prefix, Scope::All)?);
    relocate::from_neutral(&prefix)?;
    Ok(content)
}

/// Few crates write a `.pc` file, and without one a project would find the system's copy or none.
fn add_missing_modules(found: &Installed, copy: &Path) -> Result<()> {
    let mut text = format!(
        "prefix={NEUTRAL}/{0}\nName: {0}\nDescription: {0}\nVersion: {1}\n\
         Cflags: -I${{prefix}}/include\nLibs: -L${{prefix}}/lib",
        found.name,
        found.version().unwrap_or("0")
    );
    for name in &found.lib_names {
        text += &format!(" -l{name}");
    }
    for module in &found.modules {
        let file = copy.join(format!("lib/pkgconfig/{module}.pc"));
        if found.is_built_by_crate && !file.exists() {
            fs::write(&file, format!("{text}\n"))?;
        }
    }
    Ok(())
}

/// Replaces the installation's own directories in the text files of its `copy`.
fn name_neutral_prefix(found: &Installed, copy: &Path) -> Result<()> {
    let neutral = Path::new(NEUTRAL).join(&found.name);
    let lib = neutral.join("lib");
    let include = neutral.join("include");
    let mut moves: Vec<(&Path, &Path)> = Vec::new();
    for dir in &found.lib_dirs {
        if Some(dir) != found.root.as_ref() {
            moves.push((dir, &lib));
        }
    }
    for dir in &found.include_dirs {
        moves.push((dir, &include));
    }
    if let Some(root) = &found.root {
        moves.push((root, &neutral));
    }
    moves.retain(|(from, _)| !is_default_dir(from));
    relocate::rewrite(copy, &moves)
}

/// Puts every dependency, direct or not, where the build can use it. They come in the order in which
/// to search them.
pub(super) fn stage(direct: &[Arc<Installed>], workspace: &Workspace) -> Result<Vec<Installed>> {
    let mut libraries = link_order(direct.iter().map(Arc::as_ref));
    built_first(&mut libraries);
    let mut all = Vec::new();
    for found in libraries {
        let mut staged = found.clone();
        staged.dependencies.clear();
        if found.obtained.is_from_source() || is_gathered(found) {
            move_into(workspace, &mut staged)?;
        }
        all.push(staged);
    }
    Ok(all)
}

/// Copies a library's prefix into the workspace, and makes `library` describe that copy.
fn move_into(workspace: &Workspace, library: &mut Installed) -> Result<()> {
    let from = prefix_in_out_dir(&library.name)?;
    let dependencies = workspace.dependencies();
    let to = dependencies.join(&library.name);
    if !from.exists() {
        gather(library)?;
    }
    tree::copy(&from, &to, Scope::All)?;
    relocate::rewrite(&to, &[(&cargo::own_dir("prefix")?, &dependencies)])?;
    escape_sysroot(&to, &dependencies)?;

    // The paths of a gathered library are still the original ones, whose copies have the usual
    // layout.
    let moved = |path: &Path, usual: &Path| to.join(path.strip_prefix(&from).unwrap_or(usual));
    for (dirs, usual) in [
        (&mut library.include_dirs, "include"),
        (&mut library.lib_dirs, "lib"),
    ] {
        for dir in dirs.iter_mut() {
            *dir = moved(dir, Path::new(usual));
        }
        *dirs = unique(std::mem::take(dirs));
    }
    for file in &mut library.files {
        file.path = moved(
            &file.path,
            &Path::new("lib").join(fs::file_name(&file.path)),
        );
    }
    library.root = Some(to);
    Ok(())
}

/// pkg-config puts an SDK's sysroot in front of every directory, also of those outside the SDK. So
/// the `.pc` files get paths such as `/../../work/deps`, which are right with the sysroot and
/// without it.
fn escape_sysroot(prefix: &Path, dependencies: &Path) -> Result<()> {
    if let Some(value) = settings::tool_var("PKG_CONFIG_SYSROOT_DIR")?
        && let Ok(sysroot) = paths::real(Path::new(value.as_str()))
        && let Ok(below_root) = dependencies.strip_prefix("/")
    {
        let climb = "../".repeat(sysroot.components().count() - 1);
        let climbing = Path::new("/").join(climb).join(below_root);
        for dir in relocate::pkg_config_dirs(prefix) {
            relocate::rewrite(&dir, &[(dependencies, &climbing)])?;
        }
    }
    Ok(())
}
