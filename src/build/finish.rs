//! Completing the installed tree, and making it fit for the store.

use super::run::{NEUTRAL_WORKSPACE, Run};
use super::{machine_code, values};
use crate::error::{Result, bail};
use crate::host::binary::{self, Format};
use crate::host::command::Command;
use crate::host::tree::{self, EntryKind, Scope};
use crate::host::{fs, paths};
use crate::platform::{NEUTRAL, compile, symbols};
use crate::recipe::Collect;
use crate::store::relocate;
use crate::watch::Question;
use std::path::{Component, Path, PathBuf};

/// Copies the files that a recipe names from the build into the prefix.
pub(super) fn collect(run: &Run<'_>, files: &Collect) -> Result<()> {
    let Some(into) = fs::below(Path::new(&files.into)) else {
        bail!(
            Config,
            "cannot collect into `{}`, which is outside the prefix",
            files.into
        );
    };
    let into = run.workspace.prefix().join(into);
    let pattern = values::expand(run, &files.pattern)?;
    if pattern.contains('*') {
        run.depend_on(Question::Glob, &run.build_dir().join(&pattern));
    }
    for found in compile::expand(&run.build_dir(), &[pattern])? {
        copy_resolved(run, &found, &into.join(fs::file_name(&found)), 0)?;
    }
    Ok(())
}

/// Copies what links lead to. Build trees are full of links into the source, which will be gone.
fn copy_resolved(run: &Run<'_>, from: &Path, to: &Path, depth: usize) -> Result<()> {
    if depth > 64 {
        bail!(
            Build,
            "cannot collect {}: its links lead in a circle",
            from.display()
        );
    }
    let question = if from.is_dir() {
        Question::Listing
    } else {
        Question::Content
    };
    run.depend_on(question, from);
    run.depend_on(question, &paths::resolved(from));
    if !from.is_dir() {
        return fs::copy(from, to);
    }
    for child in fs::list(from)? {
        // A link may lead nowhere.
        if child.exists() {
            copy_resolved(run, &child, &to.join(fs::file_name(&child)), depth + 1)?;
        }
    }
    Ok(())
}

/// The licence texts in a source tree.
pub(crate) fn licence_files(source: &Path) -> Vec<PathBuf> {
    const STARTS: [&str; 5] = ["LICENSE", "LICENCE", "COPYING", "COPYRIGHT", "NOTICE"];
    let mut files = Vec::new();
    // Bundled libraries have licences of their own, a level or two down.
    for pattern in ["*", "*/*", "*/*/*"] {
        for path in fs::glob(source, Path::new(pattern)) {
            let name = fs::file_name(&path).to_ascii_uppercase();
            if STARTS.iter().any(|start| name.starts_with(start)) && path.is_file() {
                files.push(path);
            }
        }
    }
    files
}

/// Adds licences, compiles bytecode, strips, and removes every mention of the workspace.
pub(super) fn finish(run: &Run<'_>) -> Result<()> {
    let workspace = run.workspace;
    let prefix = workspace.prefix();
    // Where a recipe gives `{prefix}` as a directory to install into, the install puts DESTDIR in
    // front of it once more.
    let mut doubled = workspace.destdir();
    for component in prefix.components() {
        if let Component::Normal(name) = component {
            doubled.push(name);
        }
    }
    if doubled.is_dir() {
        tree::copy(&doubled, &prefix, Scope::All)?;
    }

    let licences = prefix.join("share/licenses").join(&run.plan.name);
    for file in licence_files(&workspace.source()) {
        let name = file.strip_prefix(workspace.source()).unwrap_or(&file);
        fs::copy(&file, &licences.join(name))?;
    }
    tree::walk(&prefix, Scope::All, &mut |path, _, kind| {
        if let EntryKind::File = kind {
            // This makes the file writable, which installed files often are not.
            fs::set_executable(path, fs::is_executable(path))?;
            machine_code::compile_bytecode(run, path)?;
            strip(run, path)?;
        }
        Ok(())
    })?;

    let configured = run.plan.platform.host.neutral_prefix(run.target());
    if run.target().is_apple() && run.tools.is_some() {
        name_dylibs_by_rpath(run, &Path::new(configured).join(&run.plan.name))?;
    }
    let neutral = Path::new(NEUTRAL);
    let moves = [
        (prefix.parent().unwrap_or(&prefix), neutral),
        (&workspace.dependencies(), neutral),
        (workspace.root(), Path::new(NEUTRAL_WORKSPACE)),
        (Path::new(configured), neutral),
        (Path::new(configured.trim_start_matches("C:")), neutral),
    ];
    relocate::rewrite(&prefix, &moves)
}

fn strip(run: &Run<'_>, file: &Path) -> Result<()> {
    let Some(strip) = run.tools.as_ref().and_then(|tools| tools.strip.as_ref()) else {
        return Ok(());
    };
    let format = run.target().object_format();
    let options = match format {
        _ if !binary::is_native(file, format) => return Ok(()),
        Format::Coff if binary::is_import_library(file) => return Ok(()),
        Format::MachO => "-S -x",
        // The symbols of such an object are needed to link it.
        Format::Wasm => "--strip-debug",
        // LTO's bytecode refers to the debug info that is being removed, so it must go too.
        _ => "--strip-unneeded -D -R .gnu.lto_* -R .gnu.debuglto_*",
    };
    Command::tool(strip)?
        .through(run.runner())
        .args(options.split(' '))
        .arg(file)
        .run_logged(&run.workspace.log())
}

/// A program looks for a dylib under the name that the dylib gives itself. Most builds choose its
/// path in the `configured` prefix, where it will never be, so each is renamed to `@rpath/NAME`.
fn name_dylibs_by_rpath(run: &Run<'_>, configured: &Path) -> Result<()> {
    let mut binaries = Vec::new();
    let mut changes = Vec::new();
    let mut is_needed = false;
    tree::walk(
        &run.workspace.prefix(),
        Scope::All,
        &mut |path, relative, kind| {
            let name = fs::file_name(path);
            let is_dylib = name.ends_with(".dylib");
            if is_dylib {
                for old in [&configured.join(relative), path, Path::new(&name)] {
                    changes.extend([
                        "-change".to_owned(),
                        paths::text(old),
                        format!("@rpath/{name}"),
                    ]);
                }
            }
            let is_linked = matches!(kind, EntryKind::File)
                && binary::is_native(path, Format::MachO)
                && !name.ends_with(".a")
                && !name.ends_with(".o");
            if is_linked {
                let wanted = format!("@rpath/{}", name.split('.').next().unwrap_or(""));
                is_needed |= is_dylib && !binary::holds(path, wanted.as_bytes())?;
                binaries.push(path.to_owned());
            }
            Ok(())
        },
    )?;
    if !is_needed {
        return Ok(());
    }
    let platform = run.plan.platform;
    for file in &binaries {
        let name = fs::file_name(file);
        let mut command = Command::tool(platform.apple_tool("install_name_tool")?)?.args(&changes);
        if name.ends_with(".dylib") {
            command = command.args(["-id", &format!("@rpath/{name}")]);
        }
        command.arg(file).run_logged(&run.workspace.log())?;
        // Where there is no room, LLVM's tool writes over the code. Only reading the file shows
        // that.
        if let Err(error) = symbols::defined(platform, file) {
            let problem =
                "a library has no room for its install name; have its build use LDFLAGS: ";
            return Err(error.context(problem));
        }
    }
    Ok(())
}
