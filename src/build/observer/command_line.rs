//! What a compiler's command line says about the files that it reads.

use crate::build::CPU_FLAGS;
use crate::fields::Fields;
use crate::host::command::which;
use crate::host::fs;
use crate::text::split_words;
use std::path::{Path, PathBuf};

/// The files that go through the preprocessor.
const SOURCES: &[&str] = &["c", "cc", "cpp", "cxx", "c++", "C", "S", "sx", "m", "mm", "hip"];

/// The options whose next word is something that the command writes, or no file at all.
const OUTPUT_OPTIONS: &[&str] = &["-o", "-MF", "-MT", "-MQ"];

pub(super) struct CommandLine<'a> {
    /// With the words of each response file after its name.
    pub(super) words: Vec<String>,
    dir: &'a Path,
}

impl<'a> CommandLine<'a> {
    pub(super) fn read(given: &[String], dir: &'a Path) -> Self {
        // A response file may name itself.
        const MOST_FILES: usize = 1000;
        let (mut words, mut files) = (Vec::new(), 0);
        let mut unread: Vec<String> = given.iter().rev().cloned().collect();
        while let Some(word) = unread.pop() {
            if let Some(file) = word.strip_prefix('@').filter(|_| files < MOST_FILES) {
                files += 1;
                // Microsoft's may be UTF-16.
                let text = fs::read_text(&dir.join(file)).unwrap_or_default().replace(['\0', '\u{fffd}'], "");
                unread.extend(split_words(&text).unwrap_or_default().into_iter().rev());
            }
            words.push(word);
        }
        Self { words, dir }
    }

    pub(super) fn has(&self, options: &[&str]) -> bool {
        self.words.iter().any(|word| options.contains(&word.as_str()))
    }

    /// The values of `option`, whether joined to it or in the next word.
    pub(super) fn values(&self, option: &str) -> Vec<&str> {
        let mut values = Vec::new();
        for (at, word) in self.words.iter().enumerate() {
            match word.strip_prefix(option) {
                Some("") => values.extend(self.words.get(at + 1).map(String::as_str)),
                Some(joined) => values.push(joined),
                None => {}
            }
        }
        values
    }

    /// The arguments, without those that say what is written.
    pub(super) fn inputs(&self) -> impl Iterator<Item = &str> {
        let is_output = |word: &String| OUTPUT_OPTIONS.contains(&word.as_str());
        let pairs = self.words.windows(2).filter(move |pair| !is_output(&pair[0]) && !is_output(&pair[1]));
        pairs.map(|pair| pair[1].as_str())
    }

    pub(super) fn sources(&self) -> Vec<&str> {
        let is_source = |word: &&str| {
            let extension = word.rsplit_once('.').map_or("", |(_, extension)| extension);
            !word.starts_with('-') && SOURCES.contains(&extension)
        };
        self.inputs().filter(is_source).collect()
    }

    /// Whether the compiler takes the options of Microsoft's `cl`.
    pub(super) fn is_like_msvc(&self) -> bool {
        let is_cl = |word: &String| {
            let name = fs::file_name(Path::new(word)).to_lowercase();
            name.trim_end_matches(".exe") == "cl" || name.starts_with("clang-cl")
        };
        self.words.iter().take(2).any(is_cl) || self.has(&["--driver-mode=cl"])
    }

    /// All that it reads apart from headers, as lines of the log.
    pub(super) fn to_log(&self) -> Fields {
        let mut log = Fields::default();
        // Such as `--version`, which shows no more than that the compiler is there.
        if self.sources().is_empty() && self.values("-o").is_empty() && !self.has(&["-"]) {
            return log;
        }
        let programs = self.words.iter().take(2).filter(|word| !word.starts_with('-'));
        let programs = programs.filter_map(|word| which(word)).map(|program| self.dir.join(program));
        log.add_all("program", programs.map(|program| program.display().to_string()));
        for word in self.inputs() {
            // Such as `@flags`, `-specs=a`, `-Wl,--version-script,b` and `-Tc`.
            let mut names: Vec<&str> = word.split(['=', ',', '@']).chain([word]).collect();
            names.extend(word.strip_prefix("-T"));
            let files = names.into_iter().filter(|name| !name.starts_with('-')).map(|name| self.dir.join(name));
            log.add_all("file", files.filter(|file| file.is_file()).map(|file| file.display().to_string()));
        }
        for option in ["-I", "-isystem", "-iquote", "-idirafter"] {
            log.add_all("include dir", self.values(option).iter().map(|dir| self.dir.join(dir).display().to_string()));
        }
        log.add_all("cpu flag", CPU_FLAGS.iter().filter(|flag| self.has(&[flag])));
        if !self.has(&["-c", "-S", "-E"]) {
            self.for_linker().add_libraries(&mut log);
        }
        log
    }

    /// The words with each `-Wl,` list taken apart.
    fn for_linker(&self) -> Self {
        let mut words = Vec::new();
        for word in self.words.iter().filter(|word| *word != "-Xlinker") {
            match word.strip_prefix("-Wl,") {
                Some(list) => words.extend(list.split(',').map(str::to_owned)),
                None => words.push(word.clone()),
            }
        }
        Self { words, dir: self.dir }
    }

    fn add_libraries(&self, log: &mut Fields) {
        let dirs: Vec<PathBuf> = self.values("-L").iter().map(|dir| self.dir.join(dir)).collect();
        let may_be_static = self.words.iter().any(|word| word == "-static" || word.ends_with("-Bstatic"));
        for name in self.values("-l") {
            let mut searches = match name.strip_prefix(':') {
                Some(file_name) => vec![file_name.to_owned()],
                None => vec![["so", "dylib", "tbd", "dll.a", "a"].map(|end| format!("lib{name}.{end}")).join("/")],
            };
            if may_be_static {
                searches.push(format!("lib{name}.a"));
            }
            for names in searches {
                match first_among(&dirs, &names) {
                    Some(file) => log.add("file", file.display()),
                    None => log.add("library", names),
                }
            }
        }
    }
}

/// The file that a linker takes, given the names that it tries in each folder, with `/` between them.
pub(super) fn first_among(dirs: &[PathBuf], names: &str) -> Option<PathBuf> {
    dirs.iter().flat_map(|dir| names.split('/').map(|name| dir.join(name))).find(|file| file.is_file())
}
