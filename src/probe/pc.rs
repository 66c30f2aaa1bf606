//! Reading a prefix's `.pc` files, which must work where pkg-config is not installed.

use crate::host::{cargo, fs, paths};
use crate::text::{escape_for_pc, is_name};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

/// What `.pc` files say about compiling and linking.
#[derive(Clone, Debug, Default)]
pub(super) struct Flags {
    pub(super) include_dirs: Vec<PathBuf>,
    pub(super) defines: Vec<String>,
    pub(super) lib_dirs: Vec<PathBuf>,
    pub(super) libs: Vec<String>,
    pub(super) windows_libs: Vec<String>,
    pub(super) files: Vec<PathBuf>,
    pub(super) frameworks: Vec<String>,
    pub(super) framework_dirs: Vec<PathBuf>,
    pub(super) linker_flags: Vec<String>,
}

/// `libfoo >= 1.2` as a name and a range.
pub(super) fn split_module(module: &str) -> (&str, &str) {
    let module = module.trim();
    let (name, range) = module.split_at(module.find([' ', '<', '>', '=', '!']).unwrap_or(module.len()));
    (name, range.trim())
}

/// One `.pc` file's fields, with variables expanded.
pub(super) struct PcFile(BTreeMap<String, String>);

impl PcFile {
    /// Reads `module` from the first of `dirs` that has it. The prefix is taken to be `root`,
    /// so that a tree that was moved still works.
    pub(super) fn find(dirs: &[PathBuf], module: &str, root: Option<&Path>) -> Option<Self> {
        let path = dirs.iter().map(|dir| dir.join(format!("{module}.pc"))).find(|path| path.is_file())?;
        cargo::watch_path(&path);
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
            let Some(at) = line.find([':', '=']) else { continue };
            let (name, raw) = (line[..at].trim(), line[at + 1..].trim());
            let value = variables
                .iter()
                .fold(raw.to_owned(), |text, (name, value)| text.replace(&format!("${{{name}}}"), value));
            match root {
                _ if line[at..].starts_with(':') => drop(fields.insert(name.to_ascii_lowercase(), value)),
                Some(root) if name == "prefix" => variables.push((name.to_owned(), escaped(root))),
                _ => variables.push((name.to_owned(), value)),
            }
        }
        Some(Self(fields))
    }

    pub(super) fn version(&self) -> Option<String> {
        self.0.get("version").filter(|version| !version.is_empty()).cloned()
    }

    /// The words of a field, and for a static link those of its `.private` twin.
    fn words(&self, field: &str, is_static: bool) -> Vec<String> {
        let private = self.0.get(&format!("{field}.private")).filter(|_| is_static);
        let words = self.0.get(field).into_iter().chain(private).filter_map(|text| shlex::split(text)).flatten();
        // Unlike for a shell, an escape also counts inside quotes.
        words.map(|word| word.replace("\\ ", " ").replace("\\'", "'").replace("\\#", "#")).collect()
    }

    /// The modules that this one needs.
    pub(super) fn requires(&self, is_static: bool) -> Vec<String> {
        let words = self.words("requires", is_static);
        let names = words.iter().flat_map(|word| word.split(',')).map(|word| split_module(word).0);
        names.filter(|name| name.starts_with(char::is_alphabetic)).map(str::to_owned).collect()
    }

    pub(super) fn add_to(&self, flags: &mut Flags, is_static: bool) {
        let mut words = self.words("cflags", is_static).into_iter().chain(self.words("libs", is_static));
        while let Some(mut word) = words.next() {
            if ["-I", "-L", "-l", "-D", "-F", "-isystem"].contains(&word.as_str()) {
                word += &words.next().unwrap_or_default();
            }
            let word = word.strip_prefix("-isystem").map_or(word.clone(), |dir| format!("-I{dir}"));
            let existing = |dir: &str| Some(PathBuf::from(dir)).filter(|dir| dir.is_dir());
            match word.split_at_checked(2) {
                Some(("-I", dir)) => flags.include_dirs.extend(existing(dir)),
                Some(("-L", dir)) => flags.lib_dirs.extend(existing(dir)),
                Some(("-F", dir)) => flags.framework_dirs.extend(existing(dir)),
                _ if word == "-framework" => flags.frameworks.extend(words.next()),
                _ if word.starts_with("-Wl,-framework,") => {
                    flags.frameworks.extend(word.rsplit(',').next().map(str::to_owned))
                }
                Some(("-l", name)) => flags.libs.push(name.to_owned()),
                Some(("-D", _)) => flags.defines.push(word),
                _ if word == "-pthread" => flags.libs.push("pthread".to_owned()),
                _ if word == "-fopenmp" => flags.libs.push("gomp".to_owned()),
                _ if word.starts_with("-Wl,") => flags.linker_flags.push(word),
                _ if Path::new(&word).is_absolute() && Path::new(&word).is_file() => flags.files.push(word.into()),
                // Files that were written for MSVC name the system's libraries like this.
                _ if word.ends_with(".lib") && is_name(&word) => {
                    flags.windows_libs.push(word.trim_end_matches(".lib").to_owned())
                }
                _ => {}
            }
        }
    }
}
