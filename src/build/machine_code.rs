//! Compiles the bytecode in a build's archives to machine code.
//!
//! A project may turn on link-time optimisation by itself, after any flag of sysforge's. Its
//! archives then hold objects that only the same compiler could link.

use super::run::Run;
use crate::error::Result;
use crate::host::binary::{self, Bytecode};
use crate::host::fs;
use crate::platform::compile;
use crate::platform::compiler::Family;
use std::path::Path;

/// Makes `file` again with machine code, if it is an archive with bytecode.
pub(super) fn compile_bytecode(run: &Run<'_>, file: &Path) -> Result<()> {
    let Some(tools) = &run.tools else {
        return Ok(());
    };
    let compiler = &tools.c;
    let (own_kind, options) = match compiler.family {
        Family::Gcc => (
            Bytecode::Gcc,
            "-r -nostdlib -flto -flinker-output=nolto-rel",
        ),
        Family::Clang if !compiler.shares_lto_with_rust() => {
            (Bytecode::Llvm, "-c -fno-lto -Qunused-arguments -x ir")
        }
        _ => return Ok(()),
    };
    if !binary::is_archive(&binary::start_of(file, 8)?) {
        return Ok(());
    }
    let archive = fs::read(file)?;
    let members = binary::objects(&archive);
    if !members
        .iter()
        .any(|member| Bytecode::of(member) == Some(own_kind))
    {
        return Ok(());
    }

    let dir = run.workspace.root().join("machine-code");
    fs::empty_dir(&dir)?;
    let mut objects = Vec::new();
    // Each member stays one object, so that a program still takes only those that it needs.
    for (index, member) in members.iter().enumerate() {
        let object = dir.join(format!("{}-{index}.o", fs::file_name(file)));
        if Bytecode::of(member) == Some(own_kind) {
            fs::write(&dir.join("bytecode.o"), member)?;
            compiler
                .command()?
                .args(options.split(' '))
                .args(["bytecode.o", "-o"])
                .arg(&object)
                .through(run.runner())
                .dir(&dir)
                .run_logged(&run.workspace.log())?;
        } else {
            fs::write(&object, member)?;
        }
        objects.push(object);
    }
    compile::archive(run.plan.platform, &objects, file, run.runner())
}
