//! Linker options in the form of libraries, which Cargo does hand to crates further down.

use super::files::LinkedFiles;
use crate::error::Result;
use crate::host::{cargo, directives, fs};
use crate::installed::{Installed, LibFile};
use crate::platform::compile::{self, Compilation};
use crate::platform::{Language, Platform, Target, symbols};
use crate::text::unique;

/// For `--undefined` and `--no-as-needed`: an object that is always linked, and uses those symbols.
pub(super) fn link_anchor(
    platform: &Platform,
    files: &mut LinkedFiles,
    anchored: &mut Vec<String>,
    order: &[&Installed],
) -> Result<()> {
    let mut forced = unique(
        order
            .iter()
            .flat_map(|library| library.link.forced_symbols.clone()),
    );
    forced.retain(|symbol| !anchored.contains(symbol));
    if forced.is_empty() {
        return Ok(());
    }
    anchored.extend_from_slice(&forced);
    let mut defined = Vec::new();
    for file in order.iter().flat_map(|library| &library.files) {
        defined.extend(symbols::defined(platform, &file.path)?);
    }
    let (mut declarations, mut uses) = (String::new(), String::new());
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
    let (source, archive) = (
        dir.join("anchor.c"),
        dir.join(platform.target.library_files(&name, true).remove(0)),
    );
    // No linker drops a constructor as unused.
    let keeper = "static void *volatile kept;\n__attribute__((constructor)) static void keep(void)";
    fs::write(&source, format!("{declarations}{keeper} {{\n{uses}}}\n"))?;
    let compilation = Compilation {
        sources: vec![source],
        compiler: &|_| platform.compiler(Language::C),
        flags: vec!["-w".to_owned()],
        file_flags: Default::default(),
        dir: &dir,
        env: Vec::new(),
        object_dir: &dir,
        runner: None,
        permit: &|_| None,
    };
    let compiled = compilation
        .run()
        .map_err(|error| error.context(format!("cannot keep `{}`: ", forced[0])))?;
    compile::archive(platform, &compiled.objects, &archive, None)?;
    let file = LibFile {
        path: archive,
        is_static: true,
        whole_archive: true,
    };
    files.link_file(&order[0].name, &file)
}

/// For `--start-group`, and for what comes behind the archives that it needs: a linker script that has
/// GNU ld search them again. Other linkers do that by themselves.
pub(super) fn link_group(
    target: &Target,
    files: &mut LinkedFiles,
    order: &[&Installed],
) -> Result<()> {
    let is_needed =
        |library: &&&Installed| library.link.is_group || !library.link.forced_symbols.is_empty();
    // rustc moves a whole archive behind the others, which it may need.
    let mut from_first_whole = order
        .iter()
        .flat_map(|library| &library.files)
        .filter(|file| file.is_static)
        .skip_while(|file| !file.whole_archive);
    let owner = if from_first_whole.any(|file| !file.whole_archive) {
        order.first()
    } else {
        order.iter().find(is_needed)
    };
    let Some(owner) = owner.filter(|_| target.may_use_gnu_ld()) else {
        return Ok(());
    };
    let archives = order
        .iter()
        .flat_map(|library| &library.files)
        .filter(|file| file.is_static && !file.whole_archive);
    // By name, so that they are found in rustc's directories wherever the target directory is moved to.
    let names = archives.map(|file| {
        format!(
            "\"{}\"",
            target.link_name(&fs::file_name(&file.path), true).file_name
        )
    });
    let names: Vec<String> = names.collect();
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
