//! The one reader of the flags in `.pc` files, whether pkg-config prints them or sysforge reads the file.

use crate::text::is_name;
use std::path::{Path, PathBuf};

/// The linker's options that take the next word, apart from those that are acted on here.
#[rustfmt::skip]
const TAKE_A_VALUE: &[&str] = &[
    "-z", "-T", "-e", "-rpath-link", "--rpath-link", "-soname", "--wrap", "-wrap", "--defsym", "--exclude-libs",
    "--version-script", "--dynamic-list", "--script",
];

/// What `.pc` files say about compiling and linking.
#[derive(Clone, Debug, Default)]
pub(super) struct PcFlags {
    pub(super) include_dirs: Vec<PathBuf>,
    pub(super) defines: Vec<String>,
    pub(super) lib_dirs: Vec<PathBuf>,
    pub(super) libs: Vec<ListedLib>,
    pub(super) windows_libs: Vec<String>,
    pub(super) frameworks: Vec<String>,
    pub(super) framework_dirs: Vec<PathBuf>,
    pub(super) rpath_dirs: Vec<PathBuf>,
    /// Symbols to link although nothing uses them.
    pub(super) forced_symbols: Vec<String>,
    /// Whether archives may use each other in any order.
    pub(super) has_group: bool,
    pub(super) uses_openmp: bool,
    pub(super) sanitizers: Vec<String>,
    /// The rest of what is meant for the linker, as a compiler takes it.
    pub(super) linker_flags: Vec<String>,
    /// The required modules that were not found, each with the reason.
    pub(super) missing_modules: Vec<String>,
}

/// A library, with the linker's modes at its place.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct ListedLib {
    /// What follows `-l`, or the file's name or path if it is verbatim.
    pub(super) name: String,
    pub(super) is_verbatim: bool,
    pub(super) modes: Modes,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Modes {
    /// `--whole-archive`
    pub(super) is_whole: bool,
    /// `--no-as-needed`
    pub(super) is_always_needed: bool,
    /// `-Bstatic`
    pub(super) is_static: bool,
}

struct Word {
    text: String,
    is_for_linker: bool,
}

/// The words with `-Wl,` and `-Xlinker` taken apart.
fn unwrapped(words: Vec<String>) -> Vec<Word> {
    let (mut all, mut words) = (Vec::new(), words.into_iter());
    while let Some(word) = words.next() {
        if let Some(list) = word.strip_prefix("-Wl,") {
            let texts = list.split(',').filter(|text| !text.is_empty());
            all.extend(texts.map(|text| Word {
                text: text.to_owned(),
                is_for_linker: true,
            }));
        } else if word == "-Xlinker" {
            all.extend(words.next().map(|text| Word {
                text,
                is_for_linker: true,
            }));
        } else {
            all.push(Word {
                text: word,
                is_for_linker: false,
            });
        }
    }
    all
}

impl PcFlags {
    /// Adds the words of one module's `Cflags` and `Libs`.
    pub(super) fn add(&mut self, words: Vec<String>) {
        let (mut modes, mut saved) = (Modes::default(), Vec::new());
        let mut words = unwrapped(words).into_iter();
        while let Some(Word {
            text,
            is_for_linker,
        }) = words.next()
        {
            let mut next = || words.next().map(|word| word.text).unwrap_or_default();
            // The linker takes its long options with one dash or two.
            let option = if text.starts_with("--") {
                &text[1..]
            } else {
                &text
            };
            let (name, joined) = option
                .split_once('=')
                .map_or((option, None), |(name, value)| (name, Some(value)));
            let mut value = || joined.map_or_else(&mut next, str::to_owned);
            match name {
                "-whole-archive" | "-no-whole-archive" => modes.is_whole = name == "-whole-archive",
                "-as-needed" | "-no-as-needed" => modes.is_always_needed = name == "-no-as-needed",
                "-Bstatic" | "-Bdynamic" => modes.is_static = name == "-Bstatic",
                "-push-state" => saved.push(modes),
                "-pop-state" => modes = saved.pop().unwrap_or_default(),
                "-start-group" | "-end-group" | "-(" | "-)" => self.has_group = true,
                "-force_load" => self.add_lib(
                    &value(),
                    true,
                    Modes {
                        is_whole: true,
                        ..modes
                    },
                ),
                // Apple's `-undefined` says what to do about such symbols.
                "-undefined" if text == name && joined.is_none() => {
                    self.linker_flags.push(format!("-Wl,{text},{}", value()))
                }
                "-u" | "-undefined" | "-require-defined" => self.forced_symbols.push(value()),
                "-rpath" | "-R" => self
                    .rpath_dirs
                    .extend(value().split(':').map(PathBuf::from)),
                "-framework" | "-weak_framework" => self.frameworks.push(value()),
                "-pthread" => self.add_lib("pthread", false, Modes::default()),
                "-fopenmp" | "-qopenmp" | "-fiopenmp" => self.uses_openmp = true,
                "-fsanitize" => self
                    .sanitizers
                    .extend(value().split(',').map(str::to_owned)),
                "-coverage" | "-fprofile-arcs" => self.add_lib("gcov", false, Modes::default()),
                "-rdynamic" | "-specs" => self.linker_flags.push(text),
                _ if TAKE_A_VALUE.contains(&text.as_str()) => {
                    self.linker_flags.push(format!("-Wl,{text},{}", next()))
                }
                "-I" | "-L" | "-l" | "-D" | "-U" | "-F" | "-isystem" if joined.is_none() => {
                    self.add_plain(&format!("{text}{}", next()), is_for_linker, modes)
                }
                _ => self.add_plain(&text, is_for_linker, modes),
            }
        }
    }

    /// Adds a word that stands by itself.
    fn add_plain(&mut self, word: &str, is_for_linker: bool, modes: Modes) {
        let word = word
            .strip_prefix("-isystem")
            .map_or(word.to_owned(), |dir| format!("-I{dir}"));
        let existing = |dir: &str| Some(PathBuf::from(dir)).filter(|dir| dir.is_dir());
        match word.split_at_checked(2) {
            Some(("-I", dir)) if !is_for_linker => self.include_dirs.extend(existing(dir)),
            Some(("-D" | "-U", _)) if !is_for_linker => self.defines.push(word),
            Some(("-L", dir)) => self.lib_dirs.extend(existing(dir)),
            Some(("-F", dir)) => self.framework_dirs.extend(existing(dir)),
            Some(("-R", dir)) => self.rpath_dirs.push(dir.into()),
            Some(("-u", symbol)) if is_for_linker && !symbol.contains('-') => {
                self.forced_symbols.push(symbol.into())
            }
            Some(("-l", name)) => {
                self.add_lib(name.trim_start_matches(':'), name.starts_with(':'), modes)
            }
            Some(("-T", _)) => self.linker_flags.push(format!("-Wl,{word}")),
            _ if Path::new(&word).is_absolute() && is_library_path(&word) => {
                self.add_lib(&word, true, modes)
            }
            // Files that were written for MSVC name the system's libraries like this.
            _ if word.ends_with(".lib") && is_name(&word) => {
                self.windows_libs.push(word.trim_end_matches(".lib").into())
            }
            _ if is_for_linker => match self
                .linker_flags
                .last_mut()
                .filter(|_| !word.starts_with('-'))
            {
                Some(option) => *option += &format!(",{word}"),
                None => self.linker_flags.push(format!("-Wl,{word}")),
            },
            // Such as `-O2` or `-m64`, which are for a compiler.
            _ => {}
        }
    }

    fn add_lib(&mut self, name: &str, is_verbatim: bool, modes: Modes) {
        self.libs.push(ListedLib {
            name: name.to_owned(),
            is_verbatim,
            modes,
        });
    }

    /// The directories that are searched, then those of the files that are named by their paths.
    pub(super) fn all_lib_dirs(&self) -> Vec<PathBuf> {
        let by_path = self
            .libs
            .iter()
            .filter(|lib| lib.is_verbatim)
            .filter_map(|lib| Path::new(&lib.name).parent());
        self.lib_dirs
            .iter()
            .cloned()
            .chain(by_path.filter(|dir| dir.is_absolute()).map(Path::to_owned))
            .collect()
    }
}

fn is_library_path(path: &str) -> bool {
    let endings = [".a", ".so", ".o", ".lib", ".dylib", ".tbd"];
    endings.iter().any(|ending| path.ends_with(ending)) || path.contains(".so.")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str) -> PcFlags {
        let mut flags = PcFlags::default();
        flags.add(shlex::split(text).unwrap());
        flags
    }

    #[test]
    fn each_library_has_the_modes_of_its_place() {
        let flags = read(
            "-la -Wl,--push-state,--whole-archive,-l:libb.a -l c -Wl,--pop-state \
             -Xlinker --no-as-needed -ld -Wl,--as-needed,-Bstatic -le",
        );
        let shown = |lib: &ListedLib| {
            let Modes {
                is_whole,
                is_always_needed,
                is_static,
            } = lib.modes;
            format!(
                "{} {}{}{}",
                lib.name,
                u8::from(is_whole),
                u8::from(is_always_needed),
                u8::from(is_static)
            )
        };
        assert_eq!(
            flags.libs.iter().map(shown).collect::<Vec<_>>(),
            ["a 000", "libb.a 100", "c 100", "d 010", "e 001"]
        );
        assert!(flags.linker_flags.is_empty());
    }

    #[test]
    fn an_option_finds_its_value_in_any_spelling() {
        let flags = read(
            "-u a -Wl,-u,b -Wl,--undefined=c -Wl,--undefined -Wl,d -Wl,-ue -Wl,-rpath -Wl,/x -Wl,-rpath=/y",
        );
        assert_eq!(flags.forced_symbols, ["a", "b", "c", "d", "e"]);
        assert_eq!(flags.rpath_dirs, ["/x", "/y"].map(PathBuf::from));
        let flags = read("-O2 -D A=1 -DB=-u -Wl,-z,now,--wrap=f -Wl,--odd,value -rdynamic");
        assert_eq!(flags.defines, ["-DA=1", "-DB=-u"]);
        assert_eq!(
            flags.linker_flags,
            ["-Wl,-z,now", "-Wl,--wrap=f", "-Wl,--odd,value", "-rdynamic"]
        );
    }
}
