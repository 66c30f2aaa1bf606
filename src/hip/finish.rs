//! Checking the object that a device link has made, and making it fit for any linker.

use super::{Rocm, offload};
use crate::error::{Result, bail};
use crate::host::binary::Elf;
use crate::host::command::Command;
use crate::host::fs;
use std::path::{Path, PathBuf};

/// Returns the object to give to rustc, which is `linked` itself or a new one in `dir`.
pub(super) fn finish(
    linked: &Path,
    targets: &[String],
    rocm: &Rocm,
    dir: &Path,
) -> Result<PathBuf> {
    let bytes = fs::read(linked)?;
    let Some(elf) = Elf::new(&bytes) else {
        bail!(Build, "the device link did not produce an object");
    };
    check_kernels(&elf, targets)?;
    let rules = entry_section_rules(&elf);
    if rules.is_empty() {
        return Ok(linked.to_owned());
    }
    let script = dir.join("entries.ld");
    let object = dir.join("linked.o");
    fs::write(&script, format!("SECTIONS {{\n{rules}}}\n"))?;
    Command::tool(rocm.clang()?)?
        .args(["-r", "-nostdlib", "-T"])
        .arg(script)
        .arg(linked)
        .arg("-o")
        .arg(&object)
        .read()?;
    Ok(object)
}

/// Fails if the host code launches kernels and a target has none. clang drops the kernels silently
/// when the targets or the offload driver are wrong.
fn check_kernels(linked: &Elf<'_>, targets: &[String]) -> Result<()> {
    let defined = linked.symbols(true);
    if !defined.iter().any(|name| name.contains("__device_stub__")) {
        return Ok(());
    }
    let Some(with_kernels) = offload::targets_with_kernels(linked) else {
        return Ok(());
    };
    for target in targets {
        if !with_kernels.contains(target) {
            bail!(
                Build,
                "the device link left no kernels for {target}; \
                 use the clang that compiled the library, or a newer one"
            );
        }
    }
    Ok(())
}

/// The rules of a linker script that define the bounds of the offload sections.
///
/// Code from clang's new offload driver finds its entries between `__start_SECTION` and
/// `__stop_SECTION`. rust-lld does not define those for a section that nothing else refers to.
fn entry_section_rules(linked: &Elf<'_>) -> String {
    let mut rules = String::new();
    for undefined in linked.symbols(false) {
        if let Some(name) = undefined.strip_prefix("__start_")
            && name.contains("offload")
        {
            rules += &format!(
                "{name} 0 : {{ __start_{name} = .; KEEP(*({name})) __stop_{name} = .; }}\n"
            );
        }
    }
    rules
}
