//! Reads a prefix's `.pc` files, which must work where pkg-config is not installed.

use super::flags::PcFlags;
use super::lookup::dir_holding;
use crate::host::{fs, paths, watches};
use crate::text::escape_for_pc;
use std::path::{Path, PathBuf};

/// `libfoo >= 1.2` as a name and a range.
pub(crate) fn split_module(module: &str) -> (&str, &str) {
    let module = module.trim();
    match module.find([' ', '<', '>', '=', '!']) {
        Some(end) => (&module[..end], module[end..].trim()),
        None => (module, ""),
    }
}

/// The directories for `.pc` files that belong to `lib_dirs`.
pub(super) fn dirs_below(lib_dirs: &[PathBuf]) -> Vec<PathBuf> {
    let mut dirs = Vec::new();
    for dir in lib_dirs {
        dirs.push(dir.join("pkgconfig"));
    }
    dirs
}

/// One `.pc` file.
pub(super) struct PcFile {
    /// Each field's name in lower case, and its value with variables expanded.
    fields: Vec<(String, String)>,
}

impl PcFile {
    /// Reads `module` from the first of `dirs` that has it. The prefix is taken to be `root`,
    /// so that a tree that was moved still works.
    pub(super) fn find(dirs: &[PathBuf], module: &str, root: Option<&Path>) -> Option<Self> {
        let file_name = format!("{module}.pc");
        let path = dir_holding(dirs, &file_name)?.join(&file_name);
        watches::watch_installed(&path);
        let text = fs::read_text(&path).ok()?;
        Some(Self::parse(&text, path.parent()?, root))
    }

    /// A line is either a variable, `name=value`, or a field, `Name: value`.
    fn parse(text: &str, own_dir: &Path, root: Option<&Path>) -> Self {
        let own_dir = escape_for_pc(&paths::text(own_dir));
        let mut variables = vec![("pcfiledir".to_owned(), own_dir)];
        let mut fields = Vec::new();
        for line in text.replace("\r\n", "\n").replace("\\\n", " ").lines() {
            if line.starts_with('#') {
                continue;
            }
            let Some(separator) = line.find([':', '=']) else {
                continue;
            };
            let name = line[..separator].trim();
            let mut value = line[separator + 1..].trim().to_owned();
            for (variable, replacement) in &variables {
                value = value.replace(&format!("${{{variable}}}"), replacement);
            }
            if line[separator..].starts_with(':') {
                fields.push((name.to_ascii_lowercase(), value));
                continue;
            }
            if name == "prefix"
                && let Some(root) = root
            {
                value = escape_for_pc(&paths::text(root));
            }
            variables.push((name.to_owned(), value));
        }
        Self { fields }
    }

    /// The value of a field, which is empty if the file lacks it. Of several, the last one counts.
    fn field(&self, name: &str) -> &str {
        let mut last = "";
        for (field, value) in &self.fields {
            if field == name {
                last = value;
            }
        }
        last
    }

    pub(super) fn version(&self) -> Option<String> {
        match self.field("version") {
            "" => None,
            version => Some(version.to_owned()),
        }
    }

    /// The words of a field, and for a static link those of its `.private` twin.
    fn words(&self, field: &str, is_static: bool) -> Vec<String> {
        let mut words = shlex::split(self.field(field)).unwrap_or_default();
        if is_static {
            let private = self.field(&format!("{field}.private"));
            words.append(&mut shlex::split(private).unwrap_or_default());
        }
        // Unlike for a shell, an escape also counts inside quotes.
        for word in &mut words {
            *word = word
                .replace("\\ ", " ")
                .replace("\\'", "'")
                .replace("\\#", "#");
        }
        words
    }

    /// The names of the modules that this one needs.
    pub(super) fn requires(&self, is_static: bool) -> Vec<String> {
        let mut names = Vec::new();
        for word in &self.words("requires", is_static) {
            for item in word.split(',') {
                // In `zlib >= 1.2`, the operator and the version are words too.
                let name = split_module(item).0;
                if name.starts_with(char::is_alphabetic) {
                    names.push(name.to_owned());
                }
            }
        }
        names
    }

    pub(super) fn add_to(&self, flags: &mut PcFlags, is_static: bool) {
        let mut words = self.words("cflags", is_static);
        words.append(&mut self.words("libs", is_static));
        flags.add(words);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_moved_prefix_and_the_requirements_are_read_in_any_spelling() {
        let mut rng = testkit::Rng(31);
        for _ in 0..300 {
            let mut root = "/r".to_owned();
            for _ in 0..rng.below(5) {
                root += rng.pick(&["a", " ", "'", "#", "é", "=", ":"]);
            }
            root += "t";
            let quote = rng.pick(&["", "\""]);
            let gap = rng.pick(&[" ", "\t", " \\\n  "]);
            let mut requires = String::new();
            let mut modules = Vec::new();
            for _ in 0..rng.below(4) {
                let module = rng.pick(&["zlib", "glib-2.0"]);
                requires += module;
                requires += rng.pick(&["", " >= 1.2", ">=1.2", " != 3"]);
                requires += rng.pick(&[" ", ",", ", "]);
                modules.push(module);
            }
            let text = format!(
                "prefix=/old\nlibdir = ${{prefix}}/lib\nVersion: 0\nVERSION:1.2\n# Version: 9\n\
                 Libs: -L{quote}${{libdir}}{quote}{gap}-la\nLibs.private: -lm\n\
                 Requires.private: {requires}\n"
            );
            let text = text.replace('\n', rng.pick(&["\n", "\r\n"]));
            let file = PcFile::parse(&text, Path::new("/pc"), Some(Path::new(&root)));
            let lib_dir = format!("-L{root}/lib");
            assert_eq!(file.words("libs", false), [&lib_dir, "-la"], "{text}");
            assert_eq!(file.words("libs", true), [&lib_dir, "-la", "-lm"]);
            assert_eq!(file.requires(true), modules, "{text}");
            assert!(file.requires(false).is_empty());
            assert_eq!(file.version().unwrap(), "1.2");
        }
    }
}
