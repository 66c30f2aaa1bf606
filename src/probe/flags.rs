//! Reads the flags of `.pc` files, whether pkg-config prints them or sysforge reads the file.

use super::lookup::push_existing;
use crate::text::is_name;
use std::path::{Path, PathBuf};

/// The linker's options that take the next word, apart from those that are acted on here.
#[rustfmt::skip]
const TAKE_A_VALUE: &[&str] = &[
    "-z", "-T", "-e", "-rpath-link", "--rpath-link", "-soname", "--wrap", "-wrap", "--defsym",
    "--exclude-libs", "--version-script", "--dynamic-list", "--script",
];

/// Which of a module's flags are asked for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Wanted {
    /// Those for the compiler alone.
    Headers,
    DynamicLink,
    StaticLink,
}

impl Wanted {
    pub(super) fn for_link(is_static: bool) -> Self {
        if is_static {
            Self::StaticLink
        } else {
            Self::DynamicLink
        }
    }
}

/// What `.pc` files say about compiling and linking.
#[derive(Clone, Debug, Default)]
pub(super) struct PcFlags {
    pub(super) include_dirs: Vec<PathBuf>,
    pub(super) defines: Vec<String>,
    pub(super) lib_dirs: Vec<PathBuf>,
    pub(super) libs: Vec<ListedLib>,
    /// The system's libraries that a file for MSVC names as `NAME.lib`.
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

/// The linker's switches that apply to all the libraries after them.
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
    /// Whether the word came through `-Wl,` or `-Xlinker`.
    is_for_linker: bool,
}

/// The words that have not been read yet, with `-Wl,` and `-Xlinker` taken apart.
struct UnreadWords(std::vec::IntoIter<Word>);

impl UnreadWords {
    fn new(words: Vec<String>) -> Self {
        let mut all = Vec::new();
        let mut follows_xlinker = false;
        for word in words {
            if follows_xlinker {
                follows_xlinker = false;
                all.push(Word {
                    text: word,
                    is_for_linker: true,
                });
            } else if word == "-Xlinker" {
                follows_xlinker = true;
            } else if let Some(list) = word.strip_prefix("-Wl,") {
                for text in list.split(',') {
                    if !text.is_empty() {
                        all.push(Word {
                            text: text.to_owned(),
                            is_for_linker: true,
                        });
                    }
                }
            } else {
                all.push(Word {
                    text: word,
                    is_for_linker: false,
                });
            }
        }
        Self(all.into_iter())
    }

    fn next_word(&mut self) -> Option<Word> {
        self.0.next()
    }

    /// An option's value, which is either `joined` to it by `=`, or the next word.
    fn value(&mut self, joined: Option<&str>) -> String {
        if let Some(value) = joined {
            return value.to_owned();
        }
        match self.next_word() {
            Some(word) => word.text,
            None => String::new(),
        }
    }
}

/// An option's name with one dash, and the value that `=` joins to it. The linker takes its long
/// options with one dash or two.
fn split_option(word: &str) -> (&str, Option<&str>) {
    let option = if word.starts_with("--") {
        &word[1..]
    } else {
        word
    };
    match option.split_once('=') {
        Some((name, value)) => (name, Some(value)),
        None => (option, None),
    }
}

impl PcFlags {
    /// Adds the words of one module's `Cflags` and `Libs`.
    pub(super) fn add(&mut self, words: Vec<String>) {
        let mut modes = Modes::default();
        let mut saved = Vec::new();
        let mut words = UnreadWords::new(words);
        while let Some(word) = words.next_word() {
            let text = word.text;
            let (name, joined) = split_option(&text);
            match name {
                "-whole-archive" | "-no-whole-archive" => modes.is_whole = name == "-whole-archive",
                "-as-needed" | "-no-as-needed" => modes.is_always_needed = name == "-no-as-needed",
                "-Bstatic" | "-Bdynamic" => modes.is_static = name == "-Bstatic",
                "-push-state" => saved.push(modes),
                "-pop-state" => modes = saved.pop().unwrap_or_default(),
                "-start-group" | "-end-group" | "-(" | "-)" => self.has_group = true,
                "-force_load" => {
                    let mut whole = modes;
                    whole.is_whole = true;
                    self.add_lib(&words.value(joined), true, whole);
                }
                // With one dash, this is Apple's option that says what to do about undefined
                // symbols. GNU's option names a symbol.
                "-undefined" if text == "-undefined" => {
                    let treatment = words.value(None);
                    self.linker_flags.push(format!("-Wl,{text},{treatment}"));
                }
                "-u" | "-undefined" | "-require-defined" => {
                    self.forced_symbols.push(words.value(joined));
                }
                "-rpath" | "-R" => {
                    for dir in words.value(joined).split(':') {
                        self.rpath_dirs.push(PathBuf::from(dir));
                    }
                }
                "-framework" | "-weak_framework" => self.frameworks.push(words.value(joined)),
                "-pthread" => self.add_lib("pthread", false, Modes::default()),
                "-fopenmp" | "-qopenmp" | "-fiopenmp" => self.uses_openmp = true,
                "-fsanitize" => {
                    for sanitizer in words.value(joined).split(',') {
                        self.sanitizers.push(sanitizer.to_owned());
                    }
                }
                "-coverage" | "-fprofile-arcs" => self.add_lib("gcov", false, Modes::default()),
                "-rdynamic" | "-specs" => self.linker_flags.push(text),
                _ if TAKE_A_VALUE.contains(&text.as_str()) => {
                    let value = words.value(None);
                    self.linker_flags.push(format!("-Wl,{text},{value}"));
                }
                "-I" | "-L" | "-l" | "-D" | "-U" | "-F" | "-isystem" if joined.is_none() => {
                    let whole = format!("{text}{}", words.value(None));
                    self.add_plain(&whole, word.is_for_linker, modes);
                }
                _ => self.add_plain(&text, word.is_for_linker, modes),
            }
        }
    }

    /// Adds a word that stands by itself.
    fn add_plain(&mut self, word: &str, is_for_linker: bool, modes: Modes) {
        let word = match word.strip_prefix("-isystem") {
            Some(dir) => format!("-I{dir}"),
            None => word.to_owned(),
        };
        match word.split_at_checked(2) {
            Some(("-I", dir)) if !is_for_linker => {
                push_existing(&mut self.include_dirs, dir.into())
            }
            Some(("-D" | "-U", _)) if !is_for_linker => self.defines.push(word),
            Some(("-L", dir)) => push_existing(&mut self.lib_dirs, dir.into()),
            Some(("-F", dir)) => push_existing(&mut self.framework_dirs, dir.into()),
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
            // A word without a dash is the value of an option that is unknown here.
            _ if is_for_linker => match self.linker_flags.last_mut() {
                Some(option) if !word.starts_with('-') => *option += &format!(",{word}"),
                _ => self.linker_flags.push(format!("-Wl,{word}")),
            },
            // The rest is for a compiler, such as `-O2` or `-m64`.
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
        let mut dirs = self.lib_dirs.clone();
        for lib in &self.libs {
            if lib.is_verbatim
                && let Some(dir) = Path::new(&lib.name).parent()
                && dir.is_absolute()
            {
                dirs.push(dir.to_owned());
            }
        }
        dirs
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
            "-u a -Wl,-u,b -Wl,--undefined=c -Wl,--undefined -Wl,d -Wl,-ue \
             -Wl,-rpath -Wl,/x -Wl,-rpath=/y",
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

    #[test]
    fn the_way_in_which_words_reach_the_linker_does_not_matter() {
        let options: &[&[&str]] = &[
            &["--whole-archive"],
            &["--no-as-needed"],
            &["--push-state"],
            &["--pop-state"],
            &["-la"],
            &["-l", ":libé.a"],
            &["-u", "f"],
            &["-rpath", "/x:/y"],
            &["-z", "now"],
            &["--odd", "value"],
            &["-undefined"],
            &["-force_load"],
            &["-é"],
        ];
        let mut rng = testkit::Rng(37);
        for _ in 0..300 {
            let mut words = Vec::new();
            for _ in 0..rng.below(8) {
                words.extend_from_slice(rng.pick(options));
            }
            let mut apart = String::new();
            for word in &words {
                apart += rng.pick(&[" -Wl,", " -Xlinker "]);
                apart += word;
            }
            let together = read(&format!("-Wl,{}", words.join(",")));
            assert_eq!(format!("{:?}", read(&apart)), format!("{together:?}"));
        }
    }
}
