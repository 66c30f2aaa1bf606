//! Follows the `Requires` of `.pc` files, as pkg-config does.

use super::flags::Wanted;
use super::pc::{PcFile, split_module};
use std::path::{Path, PathBuf};

/// A module that was asked for, or that another one requires.
pub(super) struct Module {
    pub(super) name: String,
    /// `None` if the directories do not have it.
    pub(super) file: Option<PcFile>,
    pub(super) wanted: Wanted,
    /// Whether another module's file names it.
    pub(super) is_required: bool,
}

/// `modules` and all that they require, each before the ones that it requires. `dirs` and `root`
/// are as for [`PcFile::find`].
pub(super) fn in_link_order(
    modules: &[String],
    dirs: &[PathBuf],
    root: Option<&Path>,
    wanted: Wanted,
) -> Vec<Module> {
    let mut walk = Walk {
        dirs,
        root,
        seen: Vec::new(),
        finished: Vec::new(),
    };
    // A module is finished after all that it requires, so the list is made from its end.
    for module in modules.iter().rev() {
        walk.visit(split_module(module).0, wanted, false);
    }
    walk.finished.reverse();
    walk.finished
}

struct Walk<'a> {
    dirs: &'a [PathBuf],
    root: Option<&'a Path>,
    /// A module may come twice: once for its headers alone, and once for the link.
    seen: Vec<(String, Wanted)>,
    finished: Vec<Module>,
}

impl Walk<'_> {
    fn visit(&mut self, name: &str, wanted: Wanted, is_required: bool) {
        let visit = (name.to_owned(), wanted);
        if self.seen.contains(&visit) {
            return;
        }
        self.seen.push(visit);
        let file = PcFile::find(self.dirs, name, self.root);
        if let Some(file) = &file {
            // A shared library links its private modules itself, but its headers may use theirs.
            let of_private = match wanted {
                Wanted::StaticLink => Wanted::StaticLink,
                Wanted::Headers | Wanted::DynamicLink => Wanted::Headers,
            };
            for required in file.modules("requires.private").iter().rev() {
                self.visit(required, of_private, true);
            }
            for required in file.modules("requires").iter().rev() {
                self.visit(required, wanted, true);
            }
        }
        self.finished.push(Module {
            name: name.to_owned(),
            file,
            wanted,
            is_required,
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::host::fs;
    use std::collections::BTreeSet;
    use std::process::Command;

    /// pkg-config's answer, or `None` if it finds fault with the module.
    fn ask(dirs: &[PathBuf], arguments: &[&str]) -> Option<Vec<String>> {
        let mut command = Command::new("pkg-config");
        command.env_remove("PKG_CONFIG_PATH").args(arguments);
        if !dirs.is_empty() {
            command.env("PKG_CONFIG_LIBDIR", std::env::join_paths(dirs).unwrap());
        }
        command.env("PKG_CONFIG_ALLOW_SYSTEM_LIBS", "1");
        command.env("PKG_CONFIG_ALLOW_SYSTEM_CFLAGS", "1");
        let output = command.output().unwrap();
        let words = shlex::split(&String::from_utf8_lossy(&output.stdout));
        words.filter(|_| output.status.success())
    }

    /// pkg-config drops repeats, and doubled slashes.
    fn as_set(words: &[String]) -> BTreeSet<String> {
        words.iter().map(|word| word.replace("//", "/")).collect()
    }

    /// Compares both kinds of link for each file in `dirs`, and returns how many were compared.
    fn compare_all(dirs: &[PathBuf]) -> usize {
        let mut count = 0;
        for path in dirs.iter().flat_map(|dir| fs::glob(dir, "*.pc".as_ref())) {
            let name = path.file_stem().unwrap().to_str().unwrap();
            for (wanted, option) in [
                (Wanted::DynamicLink, "--libs"),
                (Wanted::StaticLink, "--static"),
            ] {
                let Some(expected) = ask(dirs, &["--cflags", "--libs", option, name]) else {
                    continue;
                };
                let modules = in_link_order(&[name.to_owned()], dirs, None, wanted);
                let mut words = Vec::new();
                for module in &modules {
                    words.extend(
                        module
                            .file
                            .iter()
                            .flat_map(|file| file.flags(module.wanted)),
                    );
                }
                assert_eq!(as_set(&words), as_set(&expected), "{name} {option}");
                assert_eq!(
                    modules[0].file.as_ref().unwrap().version(),
                    ask(dirs, &["--modversion", name]).unwrap().pop(),
                    "{name}"
                );
                count += 1;
            }
        }
        count
    }

    #[test]
    fn each_file_of_this_machine_means_what_it_means_to_pkg_config() {
        let list = ask(&[], &["--variable=pc_path", "pkg-config"]).unwrap();
        let dirs: Vec<PathBuf> = std::env::split_paths(&list[0]).collect();
        assert!(compare_all(&dirs) > 0);
    }

    #[test]
    fn so_do_files_with_every_form_of_line() {
        let lines = [
            "a=/x # a comment",
            "a = ${a}/y",
            "b=${a}/${undefined}z",
            "# Cflags: -DHIDDEN",
            "Cflags: -I${pc_sysrootdir}/i${a} -DA\\#N # -DHIDDEN",
            "CFlags: -DB=\"two words\" -I/j${b}",
            "Cflags.private: -DPRIVATE_N",
            "Libs: -L/l${a} \\\n    -lN",
            "Libs: -lsec\\\nond_N",
            "Libs.private: -lprivate_N",
            "Requires: NEXT",
            "Requires: NEXT >= 1, m3",
            "Requires.private: NEXT m3 = 1.0",
        ];
        let sandbox = testkit::Sandbox::new();
        let mut rng = testkit::Rng(47);
        for _ in 0..25 {
            for number in 0..4 {
                let mut text = "Name: n\nDescription: d\nVersion: 1.0\n".to_owned();
                for _ in 0..rng.below(9) {
                    let line = rng.pick(&lines);
                    if number < 3 || !line.starts_with("Requires") {
                        let line = line.replace("NEXT", &format!("m{}", number + 1));
                        text += &line.replace("_N", &format!("_{number}"));
                        text += rng.pick(&["\n", "\r\n", "\n\n"]);
                    }
                }
                sandbox.write(&format!("pc/m{number}.pc"), text);
            }
            assert_eq!(compare_all(&[sandbox.path("pc")]), 8);
        }
    }

    #[test]
    fn a_module_comes_before_all_that_it_requires() {
        let sandbox = testkit::Sandbox::new();
        sandbox.write("pc/top.pc", "Requires: base middle");
        sandbox.write("pc/middle.pc", "Requires.private: base top");
        let dirs = [sandbox.path("pc")];
        let modules = in_link_order(&["top".to_owned()], &dirs, None, Wanted::StaticLink);
        let names: Vec<&str> = modules.iter().map(|module| &*module.name).collect();
        assert_eq!(names, ["top", "middle", "base"]);
    }
}
