//! Gives some linker options the form of libraries.
//!
//! Cargo hands a build script's libraries to dependent crates, but not its linker options.

use super::files::LinkedFiles;
use crate::error::Result;
use crate::host::{cargo, directives, fs};
use crate::installed::{Installed, LibFile};
use crate::platform::compile::{self, Compilation};
use crate::platform::{Language, Platform, Target, symbols};
use std::path::{Path, PathBuf};

/// Stands in for `--undefined` and `--no-as-needed` with an anchor, which is an object that is
/// always linked and that uses the symbols. `anchored` has the symbols of earlier anchors, and
/// `runtime_symbols` are from the compiler's libraries that have to stay in the program.
pub(super) fn link_anchor(
    platform: &Platform,
    files: &mut LinkedFiles,
    anchored: &mut Vec<String>,
    order: &[&Installed],
    runtime_symbols: &[String],
) -> Result<()> {
    let mut wanted = runtime_symbols.to_vec();
    for library in order {
        wanted.extend_from_slice(&library.link.forced_symbols);
    }
    let mut forced = Vec::new();
    for symbol in wanted {
        if !anchored.contains(&symbol) {
            anchored.push(symbol.clone());
            forced.push(symbol);
        }
    }
    if forced.is_empty() {
        return Ok(());
    }
    let mut defined = runtime_symbols.to_vec();
    for library in order {
        for file in &library.files {
            defined.append(&mut symbols::defined(platform, &file.path)?);
        }
    }
    let mut declarations = String::new();
    let mut uses = String::new();
    for (number, symbol) in forced.iter().enumerate() {
        if defined.contains(symbol) {
            declarations += &format!("extern char symbol{number}[] __asm__({symbol:?});\n");
            uses += &format!("    kept = symbol{number};\n");
        } else {
            // Unlike a use, the option is no error where nothing defines the symbol.
            directives::directive("rustc-link-arg", &format!("-Wl,-u,{symbol}"))?;
        }
    }
    let name = format!("{}-anchor-{}", order[0].name, anchored.len());
    let dir = cargo::own_dir("anchors")?.join(&name);
    let source = dir.join("anchor.c");
    // No linker drops a constructor as unused.
    let keeper = "static void *volatile kept;\n__attribute__((constructor)) static void keep(void)";
    fs::write(&source, format!("{declarations}{keeper} {{\n{uses}}}\n"))?;
    let objects = match compile_anchor(platform, source, &dir) {
        Ok(objects) => objects,
        Err(error) => return Err(error.context(format!("cannot keep `{}`: ", forced[0]))),
    };
    let archive = dir.join(platform.target.library_files(&name, true).remove(0));
    compile::archive(platform, &objects, &archive, None)?;
    let file = LibFile {
        path: archive,
        is_static: true,
        whole_archive: true,
    };
    files.link_file(&order[0].name, &file)
}

fn compile_anchor(platform: &Platform, source: PathBuf, dir: &Path) -> Result<Vec<PathBuf>> {
    let compilation = Compilation {
        sources: vec![source],
        compiler: &|_| platform.compiler(Language::C),
        flags: vec!["-w".to_owned()],
        file_flags: Default::default(),
        dir,
        env: Vec::new(),
        object_dir: dir,
        runner: None,
        permit: &|_| None,
    };
    Ok(compilation.run()?.objects)
}

/// Stands in for `--start-group` with a linker script that has GNU ld search the archives again.
/// Other linkers do that by themselves.
pub(super) fn link_group(
    target: &Target,
    files: &mut LinkedFiles,
    order: &[&Installed],
) -> Result<()> {
    if !target.may_use_gnu_ld() {
        return Ok(());
    }
    let Some(owner) = group_owner(order) else {
        return Ok(());
    };
    // The script has names and no paths, so that it still works when the target directory is moved.
    let mut names = Vec::new();
    for library in order {
        for file in &library.files {
            if file.is_static && !file.whole_archive {
                let link = target.link_name(&fs::file_name(&file.path), true);
                names.push(format!("\"{}\"", link.file_name));
            }
        }
    }
    if names.is_empty() {
        return Ok(());
    }
    let name = format!("{}-group", owner.name);
    fs::write(
        &files.dir_of(&owner.name)?.join(format!("lib{name}.a")),
        format!("GROUP({})\n", names.join(" ")),
    )?;
    files.link_archive_found_by_linker(&name)
}

/// The library after which the group is named, or `None` if one search of the archives is enough.
fn group_owner<'a>(order: &[&'a Installed]) -> Option<&'a Installed> {
    // rustc moves a whole archive behind the archives that follow it, which it may need.
    let mut follows_whole = false;
    for library in order {
        for file in &library.files {
            if file.is_static && file.whole_archive {
                follows_whole = true;
            } else if file.is_static && follows_whole {
                return Some(order[0]);
            }
        }
    }
    // An anchor is a whole archive too.
    let index = order
        .iter()
        .position(|library| library.link.is_group || !library.link.forced_symbols.is_empty())?;
    Some(order[index])
}
