//! What a hand-written Makefile would do with our variables, learned before it does it.

use crate::build::Run;
use crate::error::{Result, bail};
use crate::host::{fs, paths};
use crate::platform::NEUTRAL;
use crate::text::is_name;
use std::path::{Path, PathBuf};

pub(super) const NAMES: &[&str] = &["GNUmakefile", "makefile", "Makefile"];

/// A line `NAME = VALUE`, with any of make's operators that replace a value.
struct Assignment {
    name: String,
    value: String,
}

/// The assignments in the project's Makefiles and their usual companions, those nearest to its top first.
fn assignments(project: &Path) -> Vec<Assignment> {
    let mut found = Vec::new();
    for dir in ["", "*/", "*/*/"] {
        let patterns = NAMES.iter().chain(&["*.mk", "Makefile.inc"]).map(|name| format!("{dir}{name}"));
        for file in patterns.flat_map(|pattern| fs::glob(project, Path::new(&pattern))) {
            for line in fs::read_text(&file).unwrap_or_default().lines() {
                let Some((name, value)) = line.split('#').next().unwrap_or("").split_once('=') else { continue };
                let name = name.trim_start_matches("export ").trim_end_matches([':', '?']).trim();
                found.push(Assignment { name: name.to_owned(), value: value.trim().to_owned() });
            }
        }
    }
    found
}

/// Where the Makefile's own `AR` holds the operation, as in `ar rcu`, ours gets it too.
pub(super) fn keep_ar_operation(run: &Run<'_>, command: &mut [String]) -> Result<()> {
    let ours = run.expand("AR={ar}")?;
    let Some(word) = command.iter_mut().find(|word| **word == ours) else { return Ok(()) };
    let own = assignments(&run.project).into_iter().find(|assignment| assignment.name == "AR");
    let is_operation = |word: &&str| word.contains(['r', 'q']) && word.chars().all(|c| "-rqcusvDUT".contains(c));
    for operation in own.iter().flat_map(|own| own.value.split_whitespace().skip(1)).filter(is_operation) {
        *word += &format!(" {operation}");
    }
    Ok(())
}

/// Refuses an install rule that would write outside the build's own folder, as far as `make -n` shows.
pub(super) fn check_install(run: &Run<'_>, command: &[String]) -> Result<()> {
    let is_install = |target: &String| target.contains("install") && !target.contains('=');
    if !command.last().is_some_and(is_install) {
        return Ok(());
    }
    // A rule that fails here fails again in the real run, which reports it.
    let dry_run = run.command(command, &run.build_dir())?.arg("-n").output()?;
    let written = destinations(&String::from_utf8_lossy(&dry_run.stdout));
    let root = PathBuf::from(paths::text(run.workspace.root()));
    let Some(outside) = written.iter().find(|path| !path.starts_with(&root)) else { return Ok(()) };
    let mut holders = assignments(&run.project);
    holders
        .retain(|holder| holder.value.starts_with('/') && holder.value.len() > 1 && outside.starts_with(&holder.value));
    let fix = match holders.iter().min_by_key(|holder| holder.value.len()) {
        Some(Assignment { name, value }) => {
            format!("The Makefile's `{name}` is {value}: add `.var({name:?}, \"{{prefix}}\")` to the recipe.")
        }
        None => "Give the Makefile's variable for that folder with `.var(NAME, \"{prefix}\")`, or name a `build_target` and \
                 `collect` the files."
            .to_owned(),
    };
    bail!(Build, "`make install` was not run, as it would write to {}, outside the prefix.\n{fix}", outside.display())
}

/// Where a failed install's `output` shows that it ignores `DESTDIR`, adds the variables that lead it there.
pub(super) fn stage_otherwise(run: &Run<'_>, output: &str, command: &mut Vec<String>) {
    let (destdir, prefix) = (paths::text(&run.workspace.destdir()), paths::text(&run.workspace.prefix()));
    let is_unstaged = |line: &str| line.contains(NEUTRAL) && !line.contains(&destdir) && line.contains("cannot ");
    if !output.lines().any(is_unstaged) {
        return;
    }
    let makefiles =
        [run.build_dir(), run.project.clone()].map(|dir| fs::read_text(&dir.join("Makefile")).unwrap_or_default());
    let words = match staging_variable(&makefiles.concat()) {
        Some(name) => vec![format!("{name}={destdir}")],
        None => vec![format!("prefix={prefix}"), format!("exec_prefix={prefix}")],
    };
    if !command.contains(&words[0]) {
        command.extend(words);
    }
}

/// The name in `$(NAME)$(libdir)`.
fn staging_variable(makefile: &str) -> Option<String> {
    let text = makefile.replace('{', "(").replace('}', ")");
    let (before, _) = text.split_once(")$(libdir)")?;
    before.rsplit_once("$(").map(|(_, name)| name.to_owned()).filter(|name| is_name(name) && name != "DESTDIR")
}

/// The absolute paths that the shell commands in `script` would write to.
fn destinations(script: &str) -> Vec<PathBuf> {
    let mut written = Vec::new();
    for line in script.replace("\\\n", " ").lines() {
        let mut dir = PathBuf::new();
        for command in line.split([';', '&', '|']) {
            let command = command.trim_matches([' ', '\t', '(', ')', '{', '}']);
            let mut words = shlex::split(&command.replace('>', " > ")).unwrap_or_default();
            if let Some(at) = words.iter().position(|word| word == ">") {
                let file = words.split_off(at).into_iter().find(|word| word != ">");
                written.extend(
                    file.filter(|file| !file.starts_with("/dev/") && !file.starts_with("/tmp/"))
                        .map(|file| dir.join(file)),
                );
                // The number of a stream, as in `2>`.
                words.pop_if(|word| word == "2");
            }
            words.retain(|word| !["if", "then", "else", "do", "!", "sudo"].contains(&word.as_str()));
            let Some((program, arguments)) = words.split_first() else { continue };
            let has = |option: &str| arguments.iter().position(|word| word == option);
            let targets = match fs::file_name(Path::new(program)).as_str() {
                "cd" => {
                    dir.extend(arguments.last());
                    continue;
                }
                "mkdir" => arguments,
                "install" | "ginstall" | "install-sh" if has("-d").is_some() => arguments,
                "install" | "ginstall" | "install-sh" | "cp" | "mv" | "ln" | "rsync" => {
                    let at = has("-t").map_or(arguments.len().saturating_sub(1), |at| at + 1);
                    arguments.get(at..=at).unwrap_or_default()
                }
                _ => continue,
            };
            written.extend(targets.iter().filter(|word| !word.starts_with('-')).map(|word| dir.join(word)));
        }
    }
    written.retain(|path| path.has_root());
    written
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_what_is_written_counts() {
        for (script, expected) in [
            ("cd src && mkdir -p /a/bin /a/lib", "/a/bin /a/lib"),
            ("/usr/bin/install -m 644 /usr/include/x.h \\\n '/a b/include' 2>/dev/null", "/a b/include"),
            ("if test -d /etc; then cp -t /a x y; fi", "/a"),
            ("(cd /a/lib; ln -s /b/libx.so.1 libx.so)", "/a/lib/libx.so"),
            ("sed s,@P@,/usr, x.in >/a/x.pc", "/a/x.pc"),
            ("echo 'cp x /usr/lib'\ncc -I/usr/include -o x x.c\ncp /usr/lib/y .", ""),
        ] {
            let found: Vec<String> =
                super::destinations(script).iter().map(|path| path.display().to_string()).collect();
            assert_eq!(found.join(" "), expected, "{script}");
        }
    }
}
