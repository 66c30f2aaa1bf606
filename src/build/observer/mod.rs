//! Learning which files a build reads.
//!
//! Only a compiler knows its headers, and only while it runs. So, as with ccache, each compiler has
//! a stand-in of the same name at the front of `PATH`. It runs the real one, has it list what it
//! read, and adds that to a log. Build systems keep seeing the `CC` that the user chose.

mod command_line;
mod hip;
mod stand_in;

pub(super) use stand_in::stand_in_if_asked;

use crate::error::{At, Result};
use crate::fields::Fields;
use crate::host::binary::{self, ScriptInput};
use crate::host::command::{own_program, which, which_in};
use crate::host::{fs, paths};
use crate::platform::{Compiler, Target};
use crate::text::quoted;
use command_line::CommandLine;
use std::collections::BTreeSet;
use std::io::Write;
use std::path::{Path, PathBuf};

/// What projects run without asking `CC`.
const USUAL_NAMES: &[&str] = &["cc", "c++", "gcc", "g++", "clang", "clang++", "ccache", "sccache"];

/// The stand-in that takes any command as its arguments.
const LAUNCHER: &str = "sysforge-observe";

/// What a build's compilers have read, inside the workspace too.
#[derive(Default)]
pub(crate) struct Observed {
    pub(crate) files: BTreeSet<PathBuf>,
    /// The folders that they were told to search for headers.
    pub(crate) include_dirs: BTreeSet<PathBuf>,
    /// The compilers and their launchers.
    pub(crate) programs: BTreeSet<PathBuf>,
    /// Those of [`CPU_FLAGS`](super::CPU_FLAGS) that they were given.
    pub(crate) cpu_flags: Vec<String>,
}

/// The stand-ins and the log of one build.
pub(crate) struct Observer {
    dir: PathBuf,
}

impl Observer {
    pub(super) fn new(workspace: &Path) -> Self {
        Self { dir: workspace.join("observer") }
    }

    /// The folder for the front of `PATH`.
    pub(super) fn path_dir(&self) -> PathBuf {
        self.dir.join("on-path")
    }

    fn log(&self) -> PathBuf {
        self.dir.join("log.txt")
    }

    /// A program to put in front of any compiler or linker.
    pub(crate) fn launcher(&self) -> String {
        paths::text(&stand_in_file(&self.dir, LAUNCHER))
    }

    /// Makes the stand-ins. `path` is the build's own list of folders.
    pub(super) fn install(&self, compilers: [&Compiler; 2], path: &str) -> Result<()> {
        self.add_stand_in(&stand_in_file(&self.dir, LAUNCHER), None)?;
        let mut programs = USUAL_NAMES.to_vec();
        programs.extend(compilers.iter().filter(|own| own.subcommand.is_empty()).map(|own| own.program.as_str()));
        for program in programs.into_iter().filter(|program| which_in(program, path).is_some()) {
            self.add_stand_in(&self.stand_in_for(program), Some(program))?;
        }
        Ok(())
    }

    fn stand_in_for(&self, program: &str) -> PathBuf {
        let name = fs::file_name(Path::new(program));
        if name == program {
            return stand_in_file(&self.path_dir(), program);
        }
        // Two compilers in different folders may have one name.
        stand_in_file(&self.dir.join(&crate::host::hash::of_bytes(program)[..8]), &name)
    }

    fn add_stand_in(&self, file: &Path, program: Option<&str>) -> Result<()> {
        let mut words = vec![paths::text(&self.dir)];
        words.extend(program.map(str::to_owned));
        if cfg!(windows) {
            fs::write(&file.with_extension(stand_in::EXTENSION), words.join("\0"))?;
            // A link to the running script could not be removed, so the launcher is a copy.
            let linked = std::fs::hard_link(self.launcher(), file);
            return linked.or_else(|_| fs::copy(&own_program(), file));
        }
        let words: Vec<String> = words.iter().map(|word| quoted(word)).collect();
        let (variable, script) = (stand_in::VARIABLE, quoted(&paths::text(&own_program())));
        // The arguments go in a file, as not every C library shows them to a program before `main`.
        let text = format!(
            "#!/bin/sh\nexport {variable}={}/call-$$\nprintf '%s\\0' {} \"$@\" >\"${variable}\" && exec {script}\n",
            words[0],
            words.join(" ")
        );
        fs::write(file, text).and_then(|()| fs::set_executable(file, true))
    }

    /// The words that run `compiler` through its launcher, under observation. One word stays one.
    pub(crate) fn words_for(&self, compiler: &Compiler) -> Vec<String> {
        let words = compiler.launched();
        match &words[..] {
            [first, ..] if USUAL_NAMES.contains(&first.as_str()) => words,
            [program] if !program.contains('/') || which(program).is_none() => words,
            [program] => vec![paths::text(&self.stand_in_for(program))],
            _ => [vec![self.launcher()], words].concat(),
        }
    }

    /// What to replace in installed text, so that it names the real compilers.
    pub(super) fn real_names(&self, compilers: [&Compiler; 2]) -> Vec<(PathBuf, PathBuf)> {
        let mut moves = vec![(PathBuf::from(format!("{} ", self.launcher())), PathBuf::new())];
        for compiler in compilers.into_iter().filter(|compiler| compiler.program.contains('/')) {
            moves.push((self.stand_in_for(&compiler.program), PathBuf::from(&compiler.program)));
        }
        moves.push((self.path_dir().join(""), PathBuf::new()));
        moves
    }

    /// Logs a command that ran in `dir`, and the headers that it read.
    pub(crate) fn add_command(&self, words: &[String], dir: &Path, headers: &[PathBuf]) -> Result<()> {
        let mut lines = CommandLine::read(words, dir).to_log();
        lines.add_all("file", headers.iter().map(|header| dir.join(header).display().to_string()));
        let log = self.log();
        // One write, so that the lines of compilers that run side by side stay whole.
        let file = std::fs::File::options().create(true).append(true).open(&log);
        file.and_then(|mut file| file.write_all(lines.to_string().as_bytes())).at("write", &log)
    }

    /// Reads the log. `linker` knows where libraries are that no `-L` leads to.
    pub(super) fn results(&self, linker: &Compiler, target: &Target) -> Result<Observed> {
        let text = fs::read_text(&self.log()).unwrap_or_default();
        let distinct: BTreeSet<&str> = text.split_inclusive('\n').collect();
        let log = Fields::parse(&distinct.into_iter().collect::<String>());
        let paths = |name: &'static str| log.all(name).map(PathBuf::from).collect::<BTreeSet<PathBuf>>();
        let mut files = paths("file");
        if log.get("library").is_some() {
            // A compiler that cannot name its folders has still built the library.
            let dirs = linker.library_dirs(target).unwrap_or_default();
            files.extend(log.all("library").filter_map(|names| command_line::first_among(&dirs, names)));
        }
        let scripts = files.iter().filter(|file| file.extension().is_some_and(|end| end == "so" || end == "a"));
        let named: Vec<PathBuf> = scripts.flat_map(|script| named_by_script(script)).collect();
        files.extend(named);
        let cpu_flags = log.all("cpu flag").map(str::to_owned).collect();
        Ok(Observed { files, include_dirs: paths("include dir"), programs: paths("program"), cpu_flags })
    }
}

/// What a library that is a linker script names, by its whole path or beside itself.
fn named_by_script(script: &Path) -> Vec<PathBuf> {
    let dirs = [script.with_file_name("")];
    let find = |input: ScriptInput| match input {
        ScriptInput::File(name) => Some(dirs[0].join(name)),
        ScriptInput::Library(name) => command_line::first_among(&dirs, &format!("lib{name}.so/lib{name}.a")),
    };
    binary::script_inputs(script).into_iter().filter_map(find).collect()
}

fn stand_in_file(dir: &Path, name: &str) -> PathBuf {
    if cfg!(windows) { dir.join(Path::new(name).with_extension("exe")) } else { dir.join(name) }
}
