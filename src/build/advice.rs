//! What a recipe's author can change, where a build has not given what the recipe says.

use super::Run;
use crate::error::Error;
use crate::host::packages::{Package, install_command};
use crate::host::{fs, paths};
use crate::text::unique;
use std::path::Path;

impl Run<'_> {
    /// Names the folders that hold the build system's file, if the project's own lacks it.
    pub(super) fn with_subdir_advice(&self, error: Error) -> Error {
        let names = self
            .plan
            .system
            .as_ref()
            .map_or(&[][..], |system| system.project_files());
        if names.iter().any(|name| self.project.join(name).exists()) {
            return error;
        }
        let source = self.workspace.source();
        for depth in ["", "*/", "*/*/", "*/*/*/"] {
            let files = names
                .iter()
                .flat_map(|name| fs::glob(&source, Path::new(&format!("{depth}{name}"))));
            let dirs =
                unique(files.filter_map(|file| {
                    Some(paths::text(file.strip_prefix(&source).ok()?.parent()?))
                }));
            let calls: Vec<String> = dirs
                .iter()
                .take(5)
                .map(|dir| format!("`.subdir({dir:?})`"))
                .collect();
            if !calls.is_empty() {
                let fix = if depth.is_empty() {
                    "drop `subdir`".to_owned()
                } else {
                    format!("use {}", calls.join(" or "))
                };
                return error.followed_by(format!(
                    "The project is in another folder of the source: {fix}."
                ));
            }
        }
        error
    }
}

/// Names the package of a program that `autoreconf` needs only for some projects.
pub(super) fn with_tool_advice(error: Error, log: &str) -> Error {
    for (program, package) in [
        (
            "autopoint",
            Package::new("autopoint gettext", "gettext-devel"),
        ),
        ("gtkdocize", Package::new("gtk-doc-tools", "gtk-doc")),
        ("intltoolize", Package::new("intltool", "intltool")),
    ] {
        if log.contains(&format!("Can't exec \"{program}\"")) {
            return error.followed_by(format!(
                "It needs {program}: run `{}`.",
                install_command(&[package])
            ));
        }
    }
    error
}

/// How to get an archive, where the build system knows no better.
pub(crate) const GENERAL_STATIC_ADVICE: &str =
    "Look in the project's options for one that makes a static library.";
