//! Making an installed tree fit for the store.

use super::Run;
use super::context::NEUTRAL_WORKSPACE;
use crate::error::Result;
use crate::host::binary::{self, Format};
use crate::host::command::Command;
use crate::host::tree::{self, EntryKind, Scope};
use crate::host::{fs, paths};
use crate::platform::{NEUTRAL, symbols};
use crate::store::relocate;
use std::path::{Component, Path, PathBuf};

/// The licence texts at the top of a source tree.
pub(crate) fn licence_files(source: &Path) -> Vec<PathBuf> {
    let is_licence = |path: &PathBuf| {
        let name = fs::file_name(path).to_ascii_uppercase();
        path.is_file()
            && ["LICENSE", "LICENCE", "COPYING", "COPYRIGHT", "NOTICE"]
                .iter()
                .any(|start| name.starts_with(start))
    };
    // Bundled libraries, such as PAPI's libpfm, have licences of their own a level or two down.
    let depths = ["*", "*/*", "*/*/*"]
        .into_iter()
        .flat_map(|pattern| fs::glob(source, Path::new(pattern)));
    depths.filter(is_licence).collect()
}

fn is_name(component: &Component<'_>) -> bool {
    matches!(component, Component::Normal(_))
}

impl Run<'_> {
    /// Adds licences, strips, and removes every mention of the workspace.
    pub(super) fn finish(&self) -> Result<()> {
        let prefix = self.workspace.prefix();
        // Where `{prefix}` is given as a folder to install into, DESTDIR is put in front of it once more.
        let doubled = self
            .workspace
            .destdir()
            .join(prefix.components().filter(is_name).collect::<PathBuf>());
        if doubled.is_dir() {
            tree::copy(&doubled, &prefix, Scope::All)?;
        }
        for file in licence_files(&self.workspace.source()) {
            let name = file.strip_prefix(self.workspace.source()).unwrap_or(&file);
            fs::copy(
                &file,
                &prefix
                    .join("share/licenses")
                    .join(&self.plan.name)
                    .join(name),
            )?;
        }
        tree::walk(&prefix, Scope::All, &mut |path, _, kind| {
            let EntryKind::File = kind else { return Ok(()) };
            // Installed files are often read-only.
            fs::set_executable(path, fs::is_executable(path))?;
            self.strip(path)
        })?;
        let configured = self.platform.host.neutral_prefix(&self.platform.target);
        if self.platform.target.is_apple() && self.tools.is_some() {
            self.name_dylibs_by_rpath(&prefix, &Path::new(configured).join(&self.plan.name))?;
        }
        let (neutral, dependencies) = (Path::new(NEUTRAL), self.workspace.dependencies());
        let moves = [
            (prefix.parent().unwrap_or(&prefix), neutral),
            (&dependencies, neutral),
            (self.workspace.root(), Path::new(NEUTRAL_WORKSPACE)),
            (Path::new(configured), neutral),
            (Path::new(configured.trim_start_matches("C:")), neutral),
        ];
        relocate::rewrite(&prefix, &moves)
    }

    fn strip(&self, file: &Path) -> Result<()> {
        let Some(strip) = self.tools.as_ref().and_then(|tools| tools.strip.as_ref()) else {
            return Ok(());
        };
        let format = self.platform.target.object_format();
        let options: &[&str] = match format {
            _ if !binary::is_native(file, format) => return Ok(()),
            Format::Coff if binary::is_import_library(file) => return Ok(()),
            Format::MachO => &["-S", "-x"],
            // Bytecode refers to the debug info that is going, so the machine code stays alone.
            _ => &[
                "--strip-unneeded",
                "-D",
                "-R",
                ".gnu.lto_*",
                "-R",
                ".gnu.debuglto_*",
            ],
        };
        Command::tool(strip)?
            .through(self.runner())
            .args(options)
            .arg(file)
            .run_logged(&self.workspace.log())
    }

    /// A program looks for a dylib under the name that the dylib gives itself. Most builds choose
    /// its path in the `configured` prefix, where it will never be.
    fn name_dylibs_by_rpath(&self, prefix: &Path, configured: &Path) -> Result<()> {
        let (mut binaries, mut changes, mut is_needed) = (Vec::new(), Vec::new(), false);
        tree::walk(prefix, Scope::All, &mut |path, relative, kind| {
            let name = fs::file_name(path);
            if name.ends_with(".dylib") {
                for old in [
                    paths::text(&configured.join(relative)),
                    paths::text(path),
                    name.clone(),
                ] {
                    changes.extend(["-change".to_owned(), old, format!("@rpath/{name}")]);
                }
            }
            if matches!(kind, EntryKind::File)
                && binary::is_native(path, Format::MachO)
                && !name.ends_with(".a")
                && !name.ends_with(".o")
            {
                let own_name = format!("@rpath/{}", name.split('.').next().unwrap_or(""));
                is_needed |= name.ends_with(".dylib") && !binary::holds(path, own_name.as_bytes())?;
                binaries.push(path.to_owned());
            }
            Ok(())
        })?;
        for file in binaries.iter().filter(|_| is_needed) {
            let mut command =
                Command::tool(self.platform.apple_tool("install_name_tool")?)?.args(&changes);
            if file
                .extension()
                .is_some_and(|extension| extension == "dylib")
            {
                command = command.args(["-id", &format!("@rpath/{}", fs::file_name(file))]);
            }
            command.arg(file).run_logged(&self.workspace.log())?;
            // LLVM's tool writes over the code where there is no room, and only reading the file shows it.
            symbols::defined(self.platform, file).map_err(|error| {
                error.context(
                    "a library has no room for its install name; have its build use LDFLAGS: ",
                )
            })?;
        }
        Ok(())
    }
}
