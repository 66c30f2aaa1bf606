//! Reads a prefix's `.pc` files, which must work where pkg-config is not installed.

use super::flags::Wanted;
use super::lookup::dir_holding;
use crate::host::{fs, paths, settings, watches};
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
    /// The SDK that the file is a part of, and within which its paths are meant. Empty if none.
    sysroot: String,
}

impl PcFile {
    /// Reads `module` from the first of `dirs` that has it. The prefix is taken to be `root`,
    /// so that a tree that was moved still works.
    pub(super) fn find(dirs: &[PathBuf], module: &str, root: Option<&Path>) -> Option<Self> {
        let file_name = format!("{module}.pc");
        let path = dir_holding(dirs, &file_name)?.join(&file_name);
        watches::watch_installed(&path);
        // Descriptions and names of authors are not always UTF-8.
        let bytes = fs::read(&path).ok()?;
        let mut sysroot = String::new();
        if let Ok(Some(dir)) = settings::tool_var("PKG_CONFIG_SYSROOT_DIR")
            && path.starts_with(dir.as_str())
        {
            sysroot += dir.as_str().trim_end_matches('/');
        }
        let text = String::from_utf8_lossy(&bytes);
        Some(Self::parse(&text, path.parent()?, root, sysroot))
    }

    /// A line is either a variable, `name=value`, or a field, `Name: value`.
    fn parse(text: &str, own_dir: &Path, root: Option<&Path>, sysroot: String) -> Self {
        let within_sysroot = |dir: &Path| {
            let dir = paths::text(dir);
            escape_for_pc(dir.strip_prefix(&sysroot).unwrap_or(&dir))
        };
        let mut variables = vec![
            ("pcfiledir".to_owned(), within_sysroot(own_dir)),
            ("pc_sysrootdir".to_owned(), escape_for_pc(&sysroot)),
        ];
        let mut fields = Vec::new();
        for line in &logical_lines(text) {
            let Some(separator) = line.find([':', '=']) else {
                continue;
            };
            let name = line[..separator].trim();
            let written = line[separator + 1..].trim();
            if line[separator..].starts_with(':') {
                fields.push((name.to_ascii_lowercase(), expanded(written, &variables)));
                continue;
            }
            // As for pkgconf, a variable's earlier value is gone before the new one is read.
            variables.retain(|(known, _)| known != name);
            let mut value = expanded(written, &variables);
            if name == "prefix"
                && let Some(root) = root
            {
                value = within_sysroot(root);
            }
            variables.push((name.to_owned(), value));
        }
        Self { fields, sysroot }
    }

    pub(super) fn version(&self) -> Option<String> {
        let (_, value) = self.fields.iter().rfind(|(name, _)| name == "version")?;
        value.split_whitespace().next().map(str::to_owned)
    }

    /// The words of all the fields of that name.
    fn words(&self, name: &str) -> Vec<String> {
        let mut words = Vec::new();
        for (field, value) in &self.fields {
            if field != name {
                continue;
            }
            for word in shlex::split(value).unwrap_or_default() {
                // Unlike for a shell, an escape also counts inside quotes.
                let word = word.replace("\\ ", " ").replace("\\'", "'");
                words.push(self.in_sysroot(word.replace("\\#", "#")));
            }
        }
        words
    }

    fn in_sysroot(&self, word: String) -> String {
        match word.split_at_checked(2) {
            Some((option @ ("-I" | "-L"), dir))
                if dir.starts_with('/') && !dir.starts_with(&self.sysroot) =>
            {
                format!("{option}{}{dir}", self.sysroot)
            }
            _ => word,
        }
    }

    /// The names of the modules in `Requires` or `Requires.private`.
    pub(super) fn modules(&self, field: &str) -> Vec<String> {
        let mut list = self.words(field).join(" ").replace(',', " ");
        // In `zlib >= 1.2`, the spaces are optional. Each operator becomes one word here.
        for operator in [">=", "<=", "!=", "==", "=", "<", ">"] {
            list = list.replace(operator, " ? ");
        }
        let mut names = Vec::new();
        let mut words = list.split_whitespace();
        while let Some(word) = words.next() {
            if word == "?" {
                words.next();
            } else {
                names.push(word.to_owned());
            }
        }
        names
    }

    /// The file's own flags, without those of the modules that it requires.
    pub(super) fn flags(&self, wanted: Wanted) -> Vec<String> {
        let fields: &[&str] = match wanted {
            Wanted::Headers => &["cflags"],
            Wanted::DynamicLink => &["cflags", "libs"],
            Wanted::StaticLink => &["cflags", "cflags.private", "libs", "libs.private"],
        };
        let mut words = Vec::new();
        for field in fields {
            words.append(&mut self.words(field));
        }
        words
    }
}

/// The lines without comments, and joined where one ends in a backslash.
fn logical_lines(text: &str) -> Vec<String> {
    let mut lines = Vec::new();
    let mut joined = String::new();
    for line in text.replace("\r\n", "\n").split(['\n', '\r']) {
        let mut line = line.trim_start();
        let mut hashes = line.match_indices('#');
        if let Some((start, _)) = hashes.find(|(at, _)| !line[..*at].ends_with('\\')) {
            line = &line[..start];
        } else if let Some(start) = line.strip_suffix('\\') {
            joined += start;
            continue;
        }
        lines.push(std::mem::take(&mut joined) + line);
    }
    lines.push(joined);
    lines
}

/// `value` with each `${name}` replaced by its definition, or by nothing if it has none.
fn expanded(mut value: &str, variables: &[(String, String)]) -> String {
    let mut text = String::new();
    while let Some((before, rest)) = value.split_once("${") {
        let (name, after) = rest.split_once('}').unwrap_or((rest, ""));
        text += before;
        if let Some((_, definition)) = variables.iter().find(|(known, _)| known == name) {
            text += definition;
        }
        value = after;
    }
    text + value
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
                let module = rng.pick(&["zlib", "glib-2.0", "3dnow"]);
                requires += module;
                requires += rng.pick(&["", " >= 1.2", ">=1.2", " != 3", " = v2"]);
                requires += rng.pick(&[" ", ",", ", "]);
                modules.push(module);
            }
            let text = format!(
                "prefix=/old\nlibdir = ${{prefix}}/lib\nVersion: 0\nVERSION:1.2\n# Version: 9\n\
                 Libs: -L{quote}${{libdir}}{quote}{gap}-la\nLibs.private: -lm\n\
                 Requires.private: {requires}\n"
            );
            let text = text.replace('\n', rng.pick(&["\n", "\r\n", "\r"]));
            let file = PcFile::parse(
                &text,
                Path::new("/pc"),
                Some(Path::new(&root)),
                String::new(),
            );
            let lib_dir = format!("-L{root}/lib");
            assert_eq!(file.flags(Wanted::DynamicLink), [&lib_dir, "-la"], "{text}");
            assert_eq!(file.flags(Wanted::StaticLink), [&lib_dir, "-la", "-lm"]);
            assert_eq!(file.modules("requires.private"), modules, "{text}");
            assert!(file.modules("requires").is_empty());
            assert_eq!(file.version().unwrap(), "1.2");
        }
    }

    #[test]
    fn the_paths_in_an_sdks_file_get_its_sysroot_once() {
        let text = "prefix=/usr\nCflags: -I${pc_sysrootdir}${prefix}/a -I${prefix}/b -I/opt/c\n";
        let dir = Path::new("/sdk/usr/lib/pkgconfig");
        for root in [None, Some(Path::new("/sdk/usr"))] {
            assert_eq!(
                PcFile::parse(text, dir, root, "/sdk".to_owned()).flags(Wanted::Headers),
                ["-I/sdk/usr/a", "-I/sdk/usr/b", "-I/sdk/opt/c"]
            );
        }
    }
}
