//! The processes of one build, and what each of their system calls means.

use super::boundary::Boundary;
use super::confinement::{Confinement, Peer};
use super::disk;
use super::kernel::{Call, Change, Decision, PathArgument, Thread};
use super::lookups::{Lookup, Lookups};
use super::program::{CompilerFiles, Program};
use crate::host::paths;
use crate::watch::tools::Class;
use crate::watch::{Accident, Blindness, Observed, ProcessorUse, Question, Rules};
use libc::{SIGBUS, SIGHUP, SIGINT, SIGKILL, SIGTERM, SIGXCPU, SIGXFSZ};
use std::collections::BTreeMap;
use std::io;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::ExitStatus;
use std::sync::Arc;

/// The signals by which the kernel, a batch system or a person stops a process. A crash would happen again.
const STOPPING_SIGNALS: &[i32] = &[SIGKILL, SIGTERM, SIGHUP, SIGINT, SIGXCPU, SIGXFSZ, SIGBUS];

/// One thread of the build.
#[derive(Clone)]
struct Task {
    process: Thread,
    program: Arc<Program>,
    /// Its working directory, once that has been needed.
    dir: Option<Arc<str>>,
    /// The file that it has last asked to execute.
    requested: Option<PathBuf>,
    /// Whether another process of the build has sent it a signal.
    was_signalled: bool,
}

pub(super) struct Session {
    rules: Rules,
    tasks: BTreeMap<Thread, Task>,
    pub(super) boundary: Boundary,
    pub(super) lookups: Lookups,
    pub(super) confinement: Confinement,
}

impl Session {
    pub(super) fn new(mut rules: Rules) -> Self {
        rules.compilers = rules
            .compilers
            .iter()
            .map(|compiler| paths::resolved(compiler))
            .collect();
        Self {
            tasks: BTreeMap::new(),
            boundary: Boundary::new(&rules.workspace),
            lookups: Lookups::new(&rules),
            confinement: Confinement::new(&rules),
            rules,
        }
    }

    pub(super) fn finish(&mut self) -> Observed {
        let mut observed = self.lookups.finish(&|path| self.confinement.is_own(path));
        observed.blindness = observed.blindness.or(self.confinement.blindness.take());
        observed
    }

    pub(super) fn add_task(&mut self, thread: Thread, parent: Option<Thread>, is_process: bool) {
        let parent = parent.and_then(|parent| self.tasks.get(&parent));
        let task = Task {
            process: parent
                .filter(|_| !is_process)
                .map_or(thread, |parent| parent.process),
            program: parent
                .map(|parent| Arc::clone(&parent.program))
                .unwrap_or_default(),
            dir: None,
            requested: None,
            was_signalled: false,
        };
        self.tasks.insert(thread, task);
    }

    pub(super) fn start_program(
        &mut self,
        thread: Thread,
        former: Thread,
        entry: Option<u64>,
    ) -> Arc<Program> {
        let Some(mut task) = self.tasks.remove(&former) else {
            return Arc::default();
        };
        let toolchain = CompilerFiles {
            workspace: &self.rules.workspace,
            compilers: &self.rules.compilers,
        };
        let requested = task.requested.take().unwrap_or_default();
        let program = Arc::new(Program::of(
            thread,
            entry.unwrap_or(0),
            &requested,
            &task.program,
            &toolchain,
        ));
        task.program = Arc::clone(&program);
        // CMake's downloads are tried again for a minute and a half, and would be refused each time.
        let is_pause = program.name() == "cmake"
            && program.arguments.iter().skip(1).take(2).eq(["-E", "sleep"]);
        if is_pause && self.confinement.has_refused_a_connection() {
            task.was_signalled = true;
            thread.signal(SIGKILL);
        }
        self.tasks.insert(thread, task);

        if entry.is_none() || program.file.is_empty() {
            self.lose_sight_of(&paths::text(&requested));
        }
        // The kernel has opened a script's interpreter itself, and names it first among the arguments.
        if let Some(interpreter) = program
            .arguments
            .first()
            .filter(|first| first.starts_with('/'))
        {
            self.look(thread, interpreter.clone(), Question::Content, 0);
        }
        let dir = self.working_dir(thread).unwrap_or("/".into());
        let observed = &mut self.lookups.observed;
        match program.known {
            _ if program.targets_this_processor(Path::new(&*dir)) => {
                observed.processor = ProcessorUse::Described
            }
            None => observed.processor = observed.processor.max(ProcessorUse::Tried),
            Some(known) => drop(observed.tools.insert(known.name)),
        }
        program
    }

    pub(super) fn note_signal(&mut self, thread: Thread, signal: i32) {
        let Some(task) = self.tasks.get(&thread) else {
            return;
        };
        if STOPPING_SIGNALS.contains(&signal) && !task.was_signalled {
            let program = task.program.file.clone();
            self.lookups
                .observed
                .accident
                .get_or_insert(Accident::Killed { program, signal });
        }
    }

    pub(super) fn end_task(&mut self, thread: Thread, status: Option<ExitStatus>) {
        // A tracer is told of every other signal before it takes effect.
        if status.is_some_and(|status| status.signal() == Some(SIGKILL)) {
            self.note_signal(thread, SIGKILL);
        }
        self.tasks.remove(&thread);
        if status.is_some_and(|status| !status.success()) {
            self.check_disks(|dir| disk::is_full(dir) || disk::refuses_a_file(dir));
        }
    }

    fn check_disks(&mut self, is_full: fn(&Path) -> bool) {
        for dir in [&self.rules.workspace, &self.confinement.temporary_dirs[0]] {
            if self.lookups.observed.accident.is_none() && is_full(dir) {
                self.lookups.observed.accident = Some(Accident::DiskFull {
                    dir: paths::text(dir),
                });
            }
        }
    }

    /// The code at `address` is about to make `call`.
    pub(super) fn decide(&mut self, thread: Thread, call: Call, address: u64) -> Decision {
        // The thread that starts a command has the listener's filter too.
        let Some(task) = self.tasks.get(&thread) else {
            return Decision::Allow;
        };
        let program = Arc::clone(&task.program);
        match self.interpret(thread, &program, call, address) {
            Ok(decision) => decision,
            Err(error) => {
                // The kernel refuses a bad address too, and a thread that has died makes no call.
                if !matches!(error.raw_os_error(), Some(libc::EFAULT | libc::ESRCH)) {
                    self.lose_sight_of(&program.file);
                }
                Decision::Allow
            }
        }
    }

    fn lose_sight_of(&mut self, program: &str) {
        self.lookups
            .observed
            .blindness
            .get_or_insert(Blindness::Unreadable {
                program: program.to_owned(),
            });
    }

    fn interpret(
        &mut self,
        thread: Thread,
        program: &Program,
        call: Call,
        address: u64,
    ) -> io::Result<Decision> {
        match call {
            Call::Look(path, question) => {
                if let Some(path) = self.path(thread, path)? {
                    if program.is_starting() {
                        program.end_start_at(&path, &self.working_dir(thread).unwrap_or_default());
                    }
                    self.look(thread, path, question, address);
                }
            }
            Call::OpenAsDescribed(path, description) => {
                let flags = thread.read_number(description)? as i32;
                return self.interpret(thread, program, Call::open(path, flags), address);
            }
            Call::Execute(path) => return self.execute(thread, path),
            Call::EnterDirectory(path) => {
                self.interpret(
                    thread,
                    program,
                    Call::Look(path, Question::Content),
                    address,
                )?;
                // The threads of a process share their directory.
                self.tasks.values_mut().for_each(|task| task.dir = None);
            }
            Call::Change(path, change) => {
                if change == Change::Remove && program.class() != Some(Class::Launcher) {
                    self.check_disks(disk::is_full);
                }
                return self.change(thread, program, path, change);
            }
            Call::Rename { from, to } => {
                return match self.change(thread, program, from, Change::Remove)? {
                    Decision::Allow => self.change(thread, program, to, Change::Entry),
                    refusal => Ok(refusal),
                };
            }
            Call::HardLink { from, to } => {
                self.interpret(
                    thread,
                    program,
                    Call::Look(from, Question::Content),
                    address,
                )?;
                return self.change(thread, program, to, Change::Create);
            }
            Call::SymbolicLink { target, link } => {
                if let Some(path) = self.path(thread, link)? {
                    self.boundary.add_link(&path, &thread.read_text(target)?);
                }
                return self.change(thread, program, link, Change::Create);
            }
            Call::Connect { address, length } => {
                return self.connect(thread, program, address, length);
            }
            Call::SendMessage(header) => {
                let (address, length) =
                    (thread.read_number(header)?, thread.read_number(header + 8)?);
                return self.connect(thread, program, address, length);
            }
            Call::Signal(target) => self.expect_signal(thread, target),
            Call::SignalThroughDescriptor(descriptor) => {
                let described = thread.text_of(&format!("fdinfo/{descriptor}"));
                if let Some(target) = described
                    .lines()
                    .find_map(|line| line.strip_prefix("Pid:")?.trim().parse().ok())
                {
                    self.expect_signal(thread, target);
                }
            }
            Call::Unwatchable => return Ok(Decision::Fail(libc::ENOSYS)),
        }
        Ok(Decision::Allow)
    }

    fn look(&mut self, thread: Thread, path: String, question: Question, address: u64) {
        let Some(path) = self.boundary.outside(path, question != Question::Link) else {
            return;
        };
        let Some(Task { program, .. }) = self.tasks.get(&thread) else {
            return;
        };
        let lookup = Lookup {
            path,
            question,
            thread,
            program,
            is_by_loader: program.is_loading(address),
        };
        self.lookups
            .add(&lookup, &|path| self.confinement.is_own(path));
    }

    fn execute(&mut self, thread: Thread, path: PathArgument) -> io::Result<Decision> {
        let Some(path) = self.path(thread, path)? else {
            return Ok(Decision::Allow);
        };
        let Some(task) = self.tasks.get_mut(&thread) else {
            return Ok(Decision::Allow);
        };
        task.requested = Some(PathBuf::from(&path));
        // What a launcher or a compiler starts counts, unlike what it looks at by itself.
        if let Some(path) = self.boundary.outside(path, true) {
            let starter = if task.program.class() == Some(Class::Tool) {
                &task.program
            } else {
                &Program::default()
            };
            let lookup = Lookup {
                path,
                question: Question::Content,
                thread,
                program: starter,
                is_by_loader: false,
            };
            self.lookups
                .add(&lookup, &|path| self.confinement.is_own(path));
        }
        Ok(Decision::Allow)
    }

    fn change(
        &mut self,
        thread: Thread,
        program: &Program,
        path: PathArgument,
        change: Change,
    ) -> io::Result<Decision> {
        let follows_link = matches!(change, Change::Write | Change::Attributes);
        let outside = self
            .path(thread, path)?
            .and_then(|path| self.boundary.outside(path, follows_link));
        let Some(path) = outside else {
            return Ok(Decision::Allow);
        };
        let was_input = !program.is_toolchain
            && self.lookups.has_read(&path)
            && !self.confinement.is_own(&path);
        let Some(decision) = self.confinement.change(&path, change, program) else {
            self.look(thread, path, Question::Kind, 0);
            return Ok(Decision::Allow);
        };
        // The next build would read something else there.
        if decision == Decision::Allow && was_input {
            self.lookups
                .observed
                .accident
                .get_or_insert(Accident::Changed { path });
        }
        Ok(decision)
    }

    fn connect(
        &mut self,
        thread: Thread,
        program: &Program,
        address: u64,
        length: u64,
    ) -> io::Result<Decision> {
        // Without an address, data goes to the peer that was allowed before.
        if address == 0 {
            return Ok(Decision::Allow);
        }
        let mut bytes = vec![0; (length as u32 as usize).min(size_of::<libc::sockaddr_storage>())];
        thread.read(address, &mut bytes)?;
        let peer = match Peer::parse(&bytes) {
            Some(Peer::File(name)) => {
                let path = self.absolute(thread, libc::AT_FDCWD, name);
                path.and_then(|path| self.boundary.outside(path, true))
                    .map(Peer::File)
            }
            other => other,
        };
        Ok(peer.map_or(Decision::Allow, |peer| {
            self.confinement.connect(&peer, program)
        }))
    }

    /// A signal within the build is part of what the build does. A process that stops itself passes on one from outside.
    fn expect_signal(&mut self, sender: Thread, target: i32) {
        let sender = self.tasks.get(&sender).map(|task| task.process);
        for task in self.tasks.values_mut() {
            // Groups are not followed, so a signal to one may reach anything.
            task.was_signalled |=
                target <= 0 || (task.process.0 == target && Some(task.process) != sender);
        }
    }

    /// The absolute path that an argument stands for. `None` if there is none, as for a pipe.
    fn path(&mut self, thread: Thread, argument: PathArgument) -> io::Result<Option<String>> {
        let text = if argument.text == 0 {
            String::new()
        } else {
            thread.read_text(argument.text)?
        };
        Ok(self.absolute(thread, argument.start, text))
    }

    fn absolute(&mut self, thread: Thread, start: i32, text: String) -> Option<String> {
        if text.as_bytes().first() == Some(&b'/') {
            return through_own_links(thread, text);
        }
        let mut path = match start {
            libc::AT_FDCWD => String::from(&*self.working_dir(thread)?),
            descriptor => thread.path_of(&format!("fd/{descriptor}"))?,
        };
        if !text.is_empty() {
            path.push('/');
            path.push_str(&text);
        }
        Some(path)
    }

    fn working_dir(&mut self, thread: Thread) -> Option<Arc<str>> {
        let task = self.tasks.get_mut(&thread)?;
        if task.dir.is_none() {
            task.dir = thread.path_of("cwd").map(Arc::from);
        }
        task.dir.clone()
    }
}

/// Replaces a start such as `/proc/self/cwd` or `/dev/fd/3`, which means something else in each process.
fn through_own_links(thread: Thread, path: String) -> Option<String> {
    let below = match path.strip_prefix("/proc/self/") {
        Some(below) => below,
        // A command's streams are sysforge's log, or what the build has opened before.
        None if path.starts_with("/dev/std") => return None,
        None if path.starts_with("/dev/fd/") => &path["/dev/".len()..],
        None => return Some(path),
    };
    let parts = if below.starts_with("fd/") { 2 } else { 1 };
    let link: Vec<&str> = below.split('/').take(parts).collect();
    let link = link.join("/");
    let rest = &below[link.len()..];
    // The file itself was seen when it was opened.
    if rest.is_empty() {
        None
    } else {
        Some(thread.path_of(&link)? + rest)
    }
}
