//! Reading a prefix's `.pc` files, which must work where pkg-config is not installed.

use super::flags::PcFlags;
use crate::host::{fs, paths, watches};
use crate::text::escape_for_pc;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

/// `libfoo >= 1.2` as a name and a range.
pub(crate) fn split_module(module: &str) -> (&str, &str) {
    let module = module.trim();
    let (name, range) = module.split_at(
        module
            .find([' ', '<', '>', '=', '!'])
            .unwrap_or(module.len()),
    );
    (name, range.trim())
}

/// One `.pc` file's fields, with variables expanded.
pub(super) struct PcFile(BTreeMap<String, String>);

impl PcFile {
    /// Reads `module` from the first of `dirs` that has it. The prefix is taken to be `root`,
    /// so that a tree that was moved still works.
    pub(super) fn find(dirs: &[PathBuf], module: &str, root: Option<&Path>) -> Option<Self> {
        let path = dirs
            .iter()
            .map(|dir| dir.join(format!("{module}.pc")))
            .find(|path| path.is_file())?;
        watches::watch_installed(&path);
        let escaped = |dir: &Path| escape_for_pc(&paths::text(dir));
        let mut variables = vec![("pcfiledir".to_owned(), escaped(path.parent()?))];
        let mut fields = BTreeMap::new();
        for line in fs::read_text(&path)
            .ok()?
            .replace("\r\n", "\n")
            .replace("\\\n", " ")
            .lines()
            .filter(|line| !line.starts_with('#'))
        {
            let Some(at) = line.find([':', '=']) else {
                continue;
            };
            let (name, raw) = (line[..at].trim(), line[at + 1..].trim());
            let value = variables
                .iter()
                .fold(raw.to_owned(), |text, (name, value)| {
                    text.replace(&format!("${{{name}}}"), value)
                });
            match root {
                _ if line[at..].starts_with(':') => {
                    drop(fields.insert(name.to_ascii_lowercase(), value))
                }
                Some(root) if name == "prefix" => variables.push((name.to_owned(), escaped(root))),
                _ => variables.push((name.to_owned(), value)),
            }
        }
        Some(Self(fields))
    }

    pub(super) fn version(&self) -> Option<String> {
        self.0
            .get("version")
            .filter(|version| !version.is_empty())
            .cloned()
    }

    /// The words of a field, and for a static link those of its `.private` twin.
    fn words(&self, field: &str, is_static: bool) -> Vec<String> {
        let private = self
            .0
            .get(&format!("{field}.private"))
            .filter(|_| is_static);
        let words = self
            .0
            .get(field)
            .into_iter()
            .chain(private)
            .filter_map(|text| shlex::split(text))
            .flatten();
        // Unlike for a shell, an escape also counts inside quotes.
        words
            .map(|word| {
                word.replace("\\ ", " ")
                    .replace("\\'", "'")
                    .replace("\\#", "#")
            })
            .collect()
    }

    /// The modules that this one needs.
    pub(super) fn requires(&self, is_static: bool) -> Vec<String> {
        let words = self.words("requires", is_static);
        let names = words
            .iter()
            .flat_map(|word| word.split(','))
            .map(|word| split_module(word).0);
        names
            .filter(|name| name.starts_with(char::is_alphabetic))
            .map(str::to_owned)
            .collect()
    }

    pub(super) fn add_to(&self, flags: &mut PcFlags, is_static: bool) {
        flags.add(
            [
                self.words("cflags", is_static),
                self.words("libs", is_static),
            ]
            .concat(),
        );
    }
}
