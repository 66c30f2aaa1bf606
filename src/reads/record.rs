//! Writing the read set of a build that has just ended.
//!
//! The watcher's questions are about this machine's paths, and miss what a program learns from its
//! variables. So they are adjusted before they are answered. Questions that would needlessly tie
//! the build to this machine are dropped or replaced, and questions about `PATH` and the like are
//! added.

use super::answers::{Answers, C_ROLE, CXX_ROLE, MODULE_VARIABLES};
use super::fact::{ABSENT, DIRECTORY, Fact};
use super::places::{FIXED, HOME, MOVABLE, Places};
use super::reach::Reach;
use super::{BuiltAgainst, Surroundings, processor, searches};
use crate::build::Workspace;
use crate::error::Result;
use crate::fields::Fields;
use crate::host::tree::{self, EntryKind, Scope};
use crate::host::{binary, fs, paths};
use crate::watch::tools::{self, Known};
use crate::watch::{Observed, Question};
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

/// The directories that belong to the system, besides those of the package manager.
const SYSTEM_DIRS: &[&str] = &["/etc", "/proc", "/sys", "/dev"];

/// Questions, each with its subject.
type Questions = BTreeSet<(Question, String)>;

pub(super) fn read_set(
    here: &Surroundings,
    key_inputs: &Fields,
    observed: &Observed,
    libraries: &BuiltAgainst,
    workspace: &Workspace,
) -> Result<Fields> {
    let mut read = Fields::default();
    Reach::with(observed.blindness.as_ref()).add_to(&mut read);
    for (name, content) in libraries {
        let content = content.as_deref().unwrap_or(ABSENT);
        read.add("library", format!("{content} {name}"));
    }
    processor::record(observed.processor, &mut read);

    let prefix = workspace.prefix();
    let mut questions = observed.questions.clone();
    drop_parent_dirs(&mut questions, &here.places, workspace);
    for role in [C_ROLE, CXX_ROLE] {
        if let Some(compiler) = here.answers.compiler(role) {
            name_compiler_by_role(&mut questions, role, &compiler, &prefix)?;
        }
    }
    add_searches_of_path(&mut questions);
    add_what_tools_decide(&mut questions, &observed.tools, &here.answers);

    for (question, local_subject) in &questions {
        let answer = here.answers.get(*question, local_subject);
        for subject in &here.places.names_of(local_subject) {
            let fact = Fact {
                question: *question,
                answer: &answer,
                subject,
            };
            fact.add_to(&mut read);
        }
    }
    add_places(&mut read, &here.places, key_inputs, &prefix)?;
    Ok(read)
}

/// Drops the questions about the places, the home directory, the workspace and their parents.
///
/// Programs examine each directory on the way to a file. These directories always exist, but have
/// other paths on another machine, where the questions would get other answers.
fn drop_parent_dirs(questions: &mut Questions, places: &Places, workspace: &Workspace) {
    let mut destinations = vec![workspace.root().to_owned()];
    destinations.extend(paths::home_dir());
    for place in places.all() {
        destinations.push(PathBuf::from(&place.dir));
    }
    questions.retain(|(question, subject)| {
        let dir = Path::new(subject);
        let is_on_the_way =
            question.is_about_one_path() && destinations.iter().any(|end| end.starts_with(dir));
        !is_on_the_way || dir.is_symlink()
    });
}

/// Replaces the questions about the path of `compiler` by one about its role. The questions about
/// the path stay as well if the installed files under `prefix` mention an unpackaged compiler.
fn name_compiler_by_role(
    questions: &mut Questions,
    role: &str,
    compiler: &Path,
    prefix: &Path,
) -> Result<()> {
    let about_compiler = questions_about_program(questions, compiler);
    let was_used = !about_compiler.is_empty();
    // The C compiler always counts. The C++ compiler counts only if the build has looked at it.
    if role == C_ROLE || was_used {
        questions.insert((Question::Compiler, role.to_owned()));
    }
    if was_used && (paths::is_packaged(compiler) || !mentions(prefix, &paths::text(compiler))?) {
        for asked in &about_compiler {
            questions.remove(asked);
        }
    }
    Ok(())
}

/// The questions that come from finding and running `program`: the misses along `PATH`, the file
/// itself, and the links that lead to it.
fn questions_about_program(questions: &Questions, program: &Path) -> Vec<(Question, String)> {
    let program_dirs = paths::listed_in("PATH");
    let name = fs::file_name(program);
    let real = paths::resolved(program);
    let mut found = Vec::new();
    for (question, subject) in questions {
        if !question.is_about_one_path() {
            continue;
        }
        let path = Path::new(subject);
        // Comparing text is much quicker than comparing paths, so it comes first.
        let has_name = subject.ends_with(&name) && path.ends_with(&name);
        let is_miss =
            has_name && !path.exists() && program_dirs.iter().any(|dir| path.parent() == Some(dir));
        let may_lead_there = has_name || *question == Question::Link;
        if is_miss || (may_lead_there && paths::resolved(path) == real) {
            found.push((*question, subject.clone()));
        }
    }
    found
}

/// Adds a question about all of `PATH` for each name that was sought in one of its directories.
///
/// The watcher cannot see a program read `PATH`. It only sees lookups in the builder's directories,
/// and whoever takes the build may have other directories there.
fn add_searches_of_path(questions: &mut Questions) {
    let program_dirs = paths::listed_in("PATH");
    let mut names = BTreeSet::new();
    for (question, subject) in questions.iter() {
        if matches!(question, Question::Content | Question::Kind)
            && let Some((dir, name)) = subject.rsplit_once('/')
            && program_dirs.iter().any(|listed| listed == Path::new(dir))
        {
            names.insert(name.to_owned());
        }
    }
    // A compiler cache under a compiler's name only leads on to the compiler, so it does not count.
    questions.retain(|(question, subject)| {
        let has_name = subject
            .rsplit_once('/')
            .is_some_and(|(_, name)| names.contains(name));
        !(question.is_about_one_path() && has_name && tools::is_launcher(Path::new(subject)))
    });
    for name in names {
        if Known::named(&name).is_some() && searches::program(&name).is_some() {
            questions.insert((Question::Tool, name));
        } else {
            questions.insert((Question::Program, name));
        }
    }
}

/// Adds the questions about build tools whose installation decides what else the build reads.
///
/// A build tool does not count by itself. But where pkg-config is installed decides which `.pc`
/// files it finds, and where Python is installed decides which `Python.h` it points to.
fn add_what_tools_decide(questions: &mut Questions, tools: &BTreeSet<&str>, answers: &Answers) {
    let mut names = Vec::new();
    if tools.contains("pkg-config") || tools.contains("pkgconf") {
        names.push("pkg-config");
    }
    if tools.contains("python") && has_read_file_of("python", questions) {
        names.extend(["python", "python3"]);
    }
    if tools.contains("perl") && has_read_file_of("perl", questions) {
        names.push("perl");
    }
    for name in names {
        if answers.get(Question::Tool, name) != ABSENT {
            questions.insert((Question::Tool, name.to_owned()));
        }
    }
    for &(interpreter, variable) in MODULE_VARIABLES {
        if tools.contains(interpreter) {
            questions.insert((Question::Variable, variable.to_owned()));
        }
    }
}

/// Whether the build has read a file such as `/usr/include/python3.12/Python.h`, in whose path a
/// component starts with the name of `interpreter`.
fn has_read_file_of(interpreter: &str, questions: &Questions) -> bool {
    let part = format!("/{interpreter}");
    for (question, path) in questions {
        if *question == Question::Content && path.contains(&part) && Path::new(path).is_file() {
            return true;
        }
    }
    false
}

/// Adds a line for each place, with its path here and whether the build is tied to that path.
fn add_places(
    read: &mut Fields,
    places: &Places,
    key_inputs: &Fields,
    prefix: &Path,
) -> Result<()> {
    let are_all_fixed = !places.all().is_empty() && has_unexplained_file(read, key_inputs);
    for place in places.all() {
        let is_fixed = are_all_fixed || mentions(prefix, &place.dir)?;
        let state = if is_fixed { FIXED } else { MOVABLE };
        read.add("place", format!("{state} {}={}", place.symbol, place.dir));
    }
    Ok(())
}

/// Whether the build has read a file that is neither the system's, nor in a place, nor below a path
/// that the key names.
///
/// A tool that resolves `..` or a link by itself can get to such a file from any place, and the
/// watcher sees only the result. With that place elsewhere, the tool would read another file.
fn has_unexplained_file(read: &Fields, key_inputs: &Fields) -> bool {
    let key = key_inputs.to_string();
    for fact in Fact::all_in(read) {
        let is_file = fact.question == Question::Content
            && fact.answer != ABSENT
            && !fact.answer.starts_with(DIRECTORY);
        let is_in_place = fact.subject.starts_with('<') && !fact.subject.starts_with(HOME);
        if !is_file || is_in_place {
            continue;
        }
        let path = Path::new(fact.subject);
        let is_systems =
            SYSTEM_DIRS.iter().any(|dir| path.starts_with(dir)) || paths::is_packaged(path);
        if !is_systems && !path.ancestors().any(|above| is_named_in(&key, above)) {
            return true;
        }
    }
    false
}

/// Whether a path in the text of `key` ends with `path`. The root directory never counts.
fn is_named_in(key: &str, path: &Path) -> bool {
    if path.parent().is_none() {
        return false;
    }
    let text = paths::text(path);
    for (start, _) in key.match_indices(&text) {
        if key[start + text.len()..].starts_with([' ', '\n', ':', ';', ',', '"', '\'']) {
            return true;
        }
    }
    false
}

/// Whether an installed file under `prefix` holds `path`, or an installed link leads below it.
fn mentions(prefix: &Path, path: &str) -> Result<bool> {
    let mut is_found = false;
    tree::walk(prefix, Scope::All, &mut |entry, _, kind| {
        if !is_found {
            is_found = match kind {
                EntryKind::File => binary::contains(&fs::read(entry)?, path.as_bytes()),
                EntryKind::Link(target) => target.starts_with(path),
                EntryKind::Dir => false,
            };
        }
        Ok(())
    })?;
    Ok(is_found)
}
