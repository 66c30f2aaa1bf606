//! The process that stands in for one run of a compiler.

use super::command_line::CommandLine;
use super::{Observer, hip};
use crate::error::{At, Result, bail};
use crate::host::command::{Command, own_program};
use crate::host::{env, fs, paths};
use crate::platform::dialect::{INCLUDE_NOTE, read_depfile};
use std::ffi::OsString;
use std::io::Write;
use std::path::{Path, PathBuf};

/// Names the file that holds the observer's folder and then the command.
pub(super) const VARIABLE: &str = "SYSFORGE_INTERNAL_COMPILE";

/// On Windows, a file with this extension beside the program holds the words before its arguments.
pub(super) const EXTENSION: &str = "stand-in";

/// The compiler's exit status, if this process is a stand-in.
pub(in crate::build) fn stand_in_if_asked() -> Option<Result<i32>> {
    let words: Vec<OsString> = if cfg!(windows) {
        let first = fs::read_text(&own_program().with_extension(EXTENSION)).ok()?;
        first.split('\0').map(OsString::from).chain(std::env::args_os().skip(1)).collect()
    } else {
        let file = PathBuf::from(env::unwatched(VARIABLE)?);
        let bytes = fs::read(&file).unwrap_or_default();
        let _ = fs::remove(&file);
        let words = bytes.strip_suffix(b"\0").unwrap_or(&bytes).split(|byte| *byte == 0);
        words.map(|word| fs::path_from_bytes(word).into()).collect()
    };
    Some(run(&words))
}

fn run(words: &[OsString]) -> Result<i32> {
    let [observer_dir, command @ ..] = words else { bail!(Build, "a compiler's stand-in was given no command") };
    let observer = Observer { dir: observer_dir.into() };
    // A wrapper such as ccache looks for the next compiler of its name, which must not be this one again.
    let path = env::unwatched("PATH").unwrap_or_default();
    let path: Vec<PathBuf> = std::env::split_paths(&path).filter(|dir| *dir != observer.path_dir()).collect();
    // SAFETY: this runs before `main`, so there is no other thread.
    unsafe {
        std::env::set_var("PATH", paths::list(&path));
        std::env::remove_var(VARIABLE);
    }

    let dir = std::env::current_dir().at("read", Path::new("."))?;
    let texts: Vec<String> = command.iter().map(|word| word.to_string_lossy().into_owned()).collect();
    let line = CommandLine::read(&texts, &dir);
    let Compiled { status, headers } = if line.is_like_msvc() {
        run_like_msvc(command.to_vec(), &line)?
    } else {
        let mut command = command.to_vec();
        hip::make_reproducible(&mut command, &line, &dir, observer.dir.parent().unwrap_or(&dir));
        run_like_gcc(command, &line, &observer.dir.join(format!("{}.d", fs::random_name())))?
    };
    // A configure test that fails has read its headers too, and may pass once they are upgraded.
    observer.add_command(&texts, &dir, &headers)?;
    Ok(status)
}

struct Compiled {
    status: i32,
    headers: Vec<PathBuf>,
}

fn run_like_gcc(mut command: Vec<OsString>, line: &CommandLine<'_>, spare_depfile: &Path) -> Result<Compiled> {
    let sources = line.sources();
    let reads_input = line.has(&["-"]) && matches!(line.values("-x").last(), Some(&"c" | &"c++") | None);
    // These leave out the system's headers, and a longer list does the build no harm.
    for word in command.iter_mut().filter(|word| *word == "-MMD") {
        *word = "-MD".into();
    }
    let asks_for_list = line.words.iter().any(|word| word.starts_with("-M") || word.starts_with("-Wp,-M"));
    let depfile = match sources.len() + usize::from(reads_input) {
        0 | 1 if command.iter().any(|word| word == "-MD") => own_depfile(line),
        // zig's clang writes either the list or the assembly.
        1 if !asks_for_list && !line.has(&["-S"]) => {
            command.extend(["-MD".into(), "-MF".into(), spare_depfile.into()]);
            Some(spare_depfile.to_owned())
        }
        _ => None,
    };
    let status = Command::passed_on(&command)?.status()?;
    let mut rules = depfile.and_then(|depfile| fs::read_text(&depfile).ok());
    let _ = fs::remove(spare_depfile);
    if rules.is_none() && status == 0 && !sources.is_empty() && !line.has(&["-M", "-MM"]) {
        rules = list_separately(line);
    }
    Ok(Compiled { status, headers: read_depfile(&rules.unwrap_or_default()) })
}

/// Where a command with `-MD` writes its list.
fn own_depfile(line: &CommandLine<'_>) -> Option<PathBuf> {
    if let Some(named) = line.values("-MF").last() {
        return Some(named.into());
    }
    let object = line.values("-o").last().filter(|_| line.has(&["-c"])).map(PathBuf::from)?;
    Some(object.with_extension("d"))
}

/// Preprocesses the sources once more, where one run cannot both compile and list.
fn list_separately(line: &CommandLine<'_>) -> Option<String> {
    let is_about_output = |word: &&str| {
        ["-c", "-S", "-E"].contains(word) || ["-M", "-Wp,-M", "-o", "@"].iter().any(|start| word.starts_with(start))
    };
    let mut words = vec![line.words[0].as_str()];
    words.extend(line.inputs().filter(|word| !is_about_output(word)).chain(["-M", "-w"]));
    let output = Command::passed_on(&words).ok()?.without_input().output().ok()?;
    Some(String::from_utf8_lossy(&output.stdout).into_owned())
}

/// Microsoft's compiler lists headers on standard output.
fn run_like_msvc(mut command: Vec<OsString>, line: &CommandLine<'_>) -> Result<Compiled> {
    if !line.has(&["-c", "/c"]) {
        return Ok(Compiled { status: Command::passed_on(&command)?.status()?, headers: Vec::new() });
    }
    let is_asked_for = line.has(&["-showIncludes", "/showIncludes"]);
    if !is_asked_for {
        let end_of_options = command.iter().position(|word| word == "--" || word == "-link" || word == "/link");
        command.insert(end_of_options.unwrap_or(command.len()), "-showIncludes".into());
    }
    let output = Command::passed_on(&command)?.output()?;
    let (mut headers, mut shown) = (Vec::new(), Vec::new());
    for printed in output.stdout.split_inclusive(|byte| *byte == b'\n') {
        let header = printed.strip_prefix(INCLUDE_NOTE.as_bytes());
        headers.extend(header.map(|header| fs::path_from_bytes(header.trim_ascii())));
        if header.is_none() || is_asked_for {
            shown.extend_from_slice(printed);
        }
    }
    let _ = std::io::stdout().write_all(&shown).and_then(|()| std::io::stdout().flush());
    let _ = std::io::stderr().write_all(&output.stderr);
    Ok(Compiled { status: output.status.code().unwrap_or(1), headers })
}
