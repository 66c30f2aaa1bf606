//! Writing the read set of a build that has just ended.

use super::answers::{DIRECTORY, MODULE_VARIABLES};
use super::fact::{ABSENT, Fact, Reach};
use super::places::HOME;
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

/// Says that a build is right only with that very directory in a place.
pub(super) const FIXED: &str = "fixed";
const MOVABLE: &str = "movable";

type Questions = BTreeSet<(Question, String)>;

impl Surroundings {
    /// `key_inputs` have symbols for the places.
    pub(crate) fn record(
        &self,
        key_inputs: &Fields,
        observed: &Observed,
        libraries: &BuiltAgainst,
        workspace: &Workspace,
    ) -> Result<Fields> {
        self.refresh();
        let mut read = Fields::default();
        Reach::with(observed.blindness.as_ref()).add_to(&mut read);
        for (name, content) in libraries {
            read.add(
                "library",
                format!("{} {name}", content.as_deref().unwrap_or(ABSENT)),
            );
        }
        processor::record(observed.processor, &mut read);

        let mut questions = observed.questions.clone();
        questions.retain(|(question, subject)| !self.is_on_the_way(*question, subject, workspace));
        self.name_compilers_by_role(&mut questions, &workspace.prefix())?;
        add_searches_of_path(&mut questions);
        self.add_what_tools_decide(&mut questions, &observed.tools);
        for (question, subject) in &questions {
            let answer = self.answer(*question, subject);
            for subject in &self.places.names_of(subject) {
                Fact {
                    question: *question,
                    answer: &answer,
                    subject,
                }
                .add_to(&mut read);
            }
        }
        self.add_places(&mut read, key_inputs, &workspace.prefix())?;
        Ok(read)
    }

    /// Whether the question only passes through a directory that is somewhere else on each machine, and is always there.
    fn is_on_the_way(&self, question: Question, subject: &str, workspace: &Workspace) -> bool {
        let dir = Path::new(subject);
        let mut ends: Vec<PathBuf> = self
            .places
            .0
            .iter()
            .map(|place| PathBuf::from(&place.dir))
            .collect();
        ends.extend(
            paths::home_dir()
                .into_iter()
                .chain([workspace.root().to_owned()]),
        );
        question.is_about_one_path()
            && ends.iter().any(|end| end.starts_with(dir))
            && !dir.is_symlink()
    }

    /// Replaces the questions about the compilers' paths, unless the result holds one of those.
    fn name_compilers_by_role(&self, questions: &mut Questions, prefix: &Path) -> Result<()> {
        let program_dirs = paths::listed_in("PATH");
        for role in &self.compilers {
            let Some(file) = self.compiler(role.symbol) else {
                continue;
            };
            let (name, real) = (fs::file_name(&file), paths::resolved(&file));
            let mut about_it = Vec::new();
            for (question, subject) in questions
                .iter()
                .filter(|(question, _)| question.is_about_one_path())
            {
                let path = Path::new(subject);
                let has_its_name = subject.ends_with(&name) && path.ends_with(&name);
                let is_sought = has_its_name
                    && !path.exists()
                    && program_dirs.iter().any(|dir| path.parent() == Some(dir));
                if is_sought
                    || ((has_its_name || *question == Question::Link)
                        && paths::resolved(path) == real)
                {
                    about_it.push((*question, subject.clone()));
                }
            }
            if role.symbol == "<cc>" || !about_it.is_empty() {
                questions.insert((Question::Compiler, role.symbol.to_owned()));
            }
            if !about_it.is_empty()
                && (paths::is_packaged(&file) || !mentions(prefix, &paths::text(&file))?)
            {
                questions.retain(|asked| !about_it.contains(asked));
            }
        }
        Ok(())
    }

    /// Where pkg-config is decides what it finds, and where Python is decides which headers it names.
    fn add_what_tools_decide(&self, questions: &mut Questions, tools: &BTreeSet<&str>) {
        let is_used = |tool: &str| {
            let part = format!("/{tool}");
            let mut files = questions
                .iter()
                .filter(|(question, path)| *question == Question::Content && path.contains(&part));
            tools.contains(tool) && files.any(|(_, path)| Path::new(path).is_file())
        };
        let mut names = Vec::new();
        if tools.contains("pkg-config") || tools.contains("pkgconf") {
            names.push("pkg-config");
        }
        if is_used("python") {
            names.extend(["python", "python3"]);
        }
        if is_used("perl") {
            names.push("perl");
        }
        for name in names
            .into_iter()
            .filter(|name| self.answer(Question::Tool, name) != ABSENT)
        {
            questions.insert((Question::Tool, name.to_owned()));
        }
        for (_, variable) in MODULE_VARIABLES
            .iter()
            .filter(|(interpreter, _)| tools.contains(interpreter))
        {
            questions.insert((Question::Variable, (*variable).to_owned()));
        }
    }

    fn add_places(&self, read: &mut Fields, key_inputs: &Fields, prefix: &Path) -> Result<()> {
        let are_all_fixed = !self.places.0.is_empty() && has_unexplained_file(read, key_inputs);
        for place in &self.places.0 {
            let state = if are_all_fixed || mentions(prefix, &place.dir)? {
                FIXED
            } else {
                MOVABLE
            };
            read.add("place", format!("{state} {}={}", place.symbol, place.dir));
        }
        Ok(())
    }
}

/// A build reads `PATH` unseen. So for each name that it sought in one of those directories, all of them count.
fn add_searches_of_path(questions: &mut Questions) {
    let program_dirs = paths::listed_in("PATH");
    let mut names = BTreeSet::new();
    for (question, subject) in questions.iter() {
        let Some((dir, name)) = subject.rsplit_once('/') else {
            continue;
        };
        let is_search = matches!(question, Question::Content | Question::Kind);
        if is_search && program_dirs.iter().any(|listed| listed == Path::new(dir)) {
            names.insert(name.to_owned());
        }
    }
    // A compiler cache under a compiler's name only leads on to the compiler.
    questions.retain(|(question, subject)| {
        let has_name = subject
            .rsplit_once('/')
            .is_some_and(|(_, name)| names.contains(name));
        !(question.is_about_one_path() && has_name && tools::is_launcher(Path::new(subject)))
    });
    for name in names {
        let is_found_tool = Known::named(&name).is_some() && searches::program(&name).is_some();
        questions.insert((
            if is_found_tool {
                Question::Tool
            } else {
                Question::Program
            },
            name,
        ));
    }
}

/// Whether a file was read that is neither the system's, nor in a place, nor below a path that the key names. A tool that
/// resolves `..` or a link reaches such a file from a place without showing it.
fn has_unexplained_file(read: &Fields, key_inputs: &Fields) -> bool {
    let key = key_inputs.to_string();
    let is_named = |dir: &Path| {
        let text = paths::text(dir);
        let ends_there = |(at, _): (usize, &str)| {
            key[at + text.len()..].starts_with(|next: char| " \n:;,\"'".contains(next))
        };
        dir.parent().is_some() && key.match_indices(&text).any(ends_there)
    };
    for Fact {
        question,
        answer,
        subject,
    } in Fact::all_in(read)
    {
        let path = Path::new(subject);
        let is_file =
            question == Question::Content && answer != ABSENT && !answer.starts_with(DIRECTORY);
        let is_systems = ["/etc", "/proc", "/sys", "/dev"]
            .iter()
            .any(|dir| path.starts_with(dir))
            || paths::is_packaged(path);
        let is_in_place = subject.starts_with('<') && !subject.starts_with(HOME);
        if is_file && !is_systems && !is_in_place && !path.ancestors().any(is_named) {
            return true;
        }
    }
    false
}

/// Whether any file under `prefix` holds the text.
fn mentions(prefix: &Path, text: &str) -> Result<bool> {
    let mut is_found = false;
    tree::walk(prefix, Scope::All, &mut |path, _, kind| {
        is_found = is_found
            || match kind {
                EntryKind::File => binary::contains(&fs::read(path)?, text.as_bytes()),
                EntryKind::Link(target) => target.starts_with(text),
                EntryKind::Dir => false,
            };
        Ok(())
    })?;
    Ok(is_found)
}
