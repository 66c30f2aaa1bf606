//! Working out what each event of a build's threads means.
//!
//! A [`Session`] lasts for all the commands of one build. It turns the arguments of a system call
//! into absolute paths, and ignores those that stay in the workspace. The others go to [`Lookups`]
//! if the call reads, and to [`Confinement`] if it writes or connects. The session also notices
//! accidents: a process that is killed from outside, a full disk, or an input that is overwritten.

use super::boundary::Boundary;
use super::confinement::{Confinement, Peer};
use super::disk;
use super::kernel::{Call, Change, Creation, Decision, PathArgument, Thread};
use super::lookups::{Lookup, Lookups};
use super::program::Program;
use super::tasks::Tasks;
use crate::host::paths;
use crate::watch::tools::Class;
use crate::watch::{Accident, Blindness, Observed, ProcessorUse, Question, Rules};
use libc::{SIGBUS, SIGHUP, SIGINT, SIGKILL, SIGTERM, SIGXCPU, SIGXFSZ};
use std::io;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::ExitStatus;
use std::sync::Arc;

/// The signals by which the kernel, a batch system or a person stops a process. The signals of a
/// crash are not among them, since the same crash would happen in the next build.
const STOPPING_SIGNALS: &[i32] = &[SIGKILL, SIGTERM, SIGHUP, SIGINT, SIGXCPU, SIGXFSZ, SIGBUS];

/// Who makes a system call.
struct Caller<'a> {
    thread: Thread,
    program: &'a Program,
    /// Whether the dynamic loader makes the call, and not the program's own code.
    is_loader: bool,
}

impl<'a> Caller<'a> {
    /// The program's own code, as opposed to its dynamic loader.
    fn own_code(thread: Thread, program: &'a Program) -> Self {
        Self {
            thread,
            program,
            is_loader: false,
        }
    }
}

/// All that the watcher knows about one build.
pub(super) struct Session {
    /// The compilers in these rules have no links in their paths.
    rules: Rules,
    tasks: Tasks,
    pub(super) boundary: Boundary,
    pub(super) lookups: Lookups,
    pub(super) confinement: Confinement,
}

impl Session {
    pub(super) fn new(mut rules: Rules) -> Self {
        for compiler in &mut rules.compilers {
            *compiler = paths::resolved(compiler);
        }
        Self {
            tasks: Tasks::default(),
            boundary: Boundary::new(&rules.workspace),
            lookups: Lookups::new(&rules),
            confinement: Confinement::new(&rules),
            rules,
        }
    }

    pub(super) fn finish(&mut self) -> Observed {
        let mut observed = self.lookups.finish(&self.confinement);
        observed.blindness = observed.blindness.or(self.confinement.blindness.take());
        observed
    }

    pub(super) fn add_task(&mut self, thread: Thread, parent: Option<Thread>, creation: Creation) {
        self.tasks.add(thread, parent, creation);
    }

    /// Notes the program that `thread` has just started, and returns it. The arguments are those of
    /// [`Events::executed`](super::kernel::Events::executed).
    pub(super) fn start_program(
        &mut self,
        thread: Thread,
        former: Thread,
        entry: Option<u64>,
    ) -> Arc<Program> {
        let Some(mut task) = self.tasks.by_thread.remove(&former) else {
            return Arc::default();
        };
        let requested = task.requested.take().unwrap_or_default();
        let program = Arc::new(Program::of(
            thread,
            entry.unwrap_or(0),
            &requested,
            &task.program,
            &self.rules,
        ));
        task.program = Arc::clone(&program);
        // CMake tries a failed download again for a minute and a half, and sleeps in between. Each
        // try would be refused, so the sleeps are cut short.
        if program.is_cmake_sleep() && self.confinement.has_refused_a_connection() {
            task.was_signalled = true;
            thread.signal(SIGKILL);
        }
        self.tasks.by_thread.insert(thread, task);

        if entry.is_none() || program.file.is_empty() {
            self.lose_sight_of(&paths::text(&requested));
        }
        // The kernel opens a script's interpreter without a system call that the watcher could see.
        // But it puts the interpreter's path first among the arguments.
        if let Some(interpreter) = program.arguments.first()
            && interpreter.starts_with('/')
        {
            let caller = Caller::own_code(thread, &program);
            self.look(&caller, interpreter.clone(), Question::Content);
        }
        self.note_tool_and_processor_use(thread, &program);
        program
    }

    fn note_tool_and_processor_use(&mut self, thread: Thread, program: &Program) {
        let working_dir = self.tasks.working_dir(thread);
        let observed = &mut self.lookups.observed;
        if program.targets_this_processor(Path::new(working_dir.as_deref().unwrap_or("/"))) {
            observed.processor = ProcessorUse::Described;
        } else if let Some(known) = program.known {
            observed.tools.insert(known.name);
        } else {
            observed.processor = observed.processor.max(ProcessorUse::Tried);
        }
    }

    /// Notes an accident if `signal` stops the thread, and did not come from the build itself.
    pub(super) fn note_signal(&mut self, thread: Thread, signal: i32) {
        if let Some(task) = self.tasks.by_thread.get(&thread)
            && STOPPING_SIGNALS.contains(&signal)
            && !task.was_signalled
        {
            let program = task.program.file.clone();
            self.note_accident(Accident::Killed { program, signal });
        }
    }

    /// `status` is `None` for a thread that never started its program, or that the tracer killed.
    pub(super) fn end_task(&mut self, thread: Thread, status: Option<ExitStatus>) {
        if let Some(status) = status {
            // A tracer is told of every signal before it takes effect, except of `SIGKILL`.
            if status.signal() == Some(SIGKILL) {
                self.note_signal(thread, SIGKILL);
            }
            if !status.success() {
                self.check_disks(|dir| disk::is_full(dir) || disk::refuses_a_file(dir));
            }
        }
        self.tasks.by_thread.remove(&thread);
    }

    /// Notes an accident if `is_full` holds for the workspace or for the temporary directory.
    fn check_disks(&mut self, is_full: fn(&Path) -> bool) {
        let accident = &mut self.lookups.observed.accident;
        for dir in [&self.rules.workspace, self.confinement.tmpdir()] {
            if accident.is_none() && is_full(dir) {
                let dir = paths::text(dir);
                *accident = Some(Accident::DiskFull { dir });
            }
        }
    }

    fn note_accident(&mut self, accident: Accident) {
        self.lookups.observed.accident.get_or_insert(accident);
    }

    /// Notes that `program` may look up things that the watcher does not see.
    fn lose_sight_of(&mut self, program: &str) {
        let program = program.to_owned();
        let blindness = &mut self.lookups.observed.blindness;
        blindness.get_or_insert(Blindness::Unreadable { program });
    }

    /// Notes and decides on the `call` that the code at `code_address` is about to make.
    pub(super) fn decide(&mut self, thread: Thread, call: Call, code_address: u64) -> Decision {
        // sysforge's own thread that starts a command has the listener's filter too. It is no task.
        let Some(task) = self.tasks.by_thread.get(&thread) else {
            return Decision::Allow;
        };
        let program = Arc::clone(&task.program);
        let caller = Caller {
            thread,
            program: &program,
            is_loader: program.is_in_loader(code_address),
        };
        match self.interpret(&caller, call) {
            Ok(decision) => decision,
            Err(error) => {
                // Two errors hide nothing. The kernel refuses a call with a bad address too, and a
                // thread that has died makes no call.
                if !matches!(error.raw_os_error(), Some(libc::EFAULT | libc::ESRCH)) {
                    self.lose_sight_of(&program.file);
                }
                Decision::Allow
            }
        }
    }

    /// Fails if an argument cannot be read from the caller's memory.
    fn interpret(&mut self, caller: &Caller<'_>, call: Call) -> io::Result<Decision> {
        let thread = caller.thread;
        match call {
            Call::Look(path, question) => {
                if let Some(path) = self.tasks.read_path(thread, path)? {
                    if caller.program.is_starting() {
                        let working_dir = self.tasks.working_dir(thread).unwrap_or_default();
                        caller.program.end_start_at(&path, &working_dir);
                    }
                    self.look(caller, path, question);
                }
            }
            Call::OpenAsDescribed(path, description) => {
                let flags = thread.read_number(description)? as i32;
                return self.interpret(caller, Call::open(path, flags));
            }
            Call::Execute(path) => self.execute(caller, path)?,
            Call::EnterDirectory(path) => {
                self.interpret(caller, Call::Look(path, Question::Content))?;
                self.tasks.forget_working_dirs();
            }
            Call::Change(path, change) => {
                // A compiler that has run out of room removes its half-written file.
                if change == Change::Remove && caller.program.class() != Some(Class::Launcher) {
                    self.check_disks(disk::is_full);
                }
                return self.change(caller, path, change);
            }
            Call::Rename { from, to } => {
                // A rename may exchange the two.
                self.note_move(thread, from)?;
                self.note_move(thread, to)?;
                return match self.change(caller, from, Change::Remove)? {
                    Decision::Allow => self.change(caller, to, Change::Entry),
                    refusal => Ok(refusal),
                };
            }
            Call::HardLink { from, to } => {
                self.note_move(thread, from)?;
                // The file can be read through the new link, so it counts as read.
                self.interpret(caller, Call::Look(from, Question::Content))?;
                return self.change(caller, to, Change::Create);
            }
            Call::SymbolicLink { target, link } => {
                if let Some(path) = self.tasks.read_path(thread, link)? {
                    self.boundary.add_link(&path, &thread.read_text(target)?);
                }
                return self.change(caller, link, Change::Create);
            }
            Call::Connect { address, length } => return self.connect(caller, address, length),
            Call::SendMessage(header) => {
                // A `msghdr` starts with a pointer to the peer's address, and its length.
                let address = thread.read_number(header)?;
                let length = thread.read_number(header + 8)?;
                return self.connect(caller, address, length);
            }
            Call::Signal(target) => self.tasks.expect_signal(thread, target),
            Call::SignalThroughDescriptor(descriptor) => {
                if let Some(target) = thread.process_of_descriptor(descriptor) {
                    self.tasks.expect_signal(thread, target);
                }
            }
            // This is how a kernel without the call answers, so programs do without it.
            Call::Unwatchable => return Ok(Decision::Fail(libc::ENOSYS)),
        }
        Ok(Decision::Allow)
    }

    /// Notes a lookup of the absolute `path`, unless it stays in the workspace.
    fn look(&mut self, caller: &Caller<'_>, path: String, question: Question) {
        let follows_last_link = !matches!(question, Question::Link);
        let Some(path) = self.boundary.outside(path, follows_last_link) else {
            return;
        };
        let lookup = Lookup {
            path,
            question,
            thread: caller.thread,
            program: caller.program,
            is_by_loader: caller.is_loader,
        };
        self.lookups.add(&lookup, &self.confinement);
    }

    /// Notes that the caller tries to execute a file. If that works, `start_program` follows.
    fn execute(&mut self, caller: &Caller<'_>, path: PathArgument) -> io::Result<()> {
        let Some(path) = self.tasks.read_path(caller.thread, path)? else {
            return Ok(());
        };
        if let Some(task) = self.tasks.by_thread.get_mut(&caller.thread) {
            task.requested = Some(PathBuf::from(&path));
        }
        // Much of what a launcher or a compiler looks up does not count, but a program that it
        // starts does. So the lookup is treated as an unknown program's, unless a tool makes it.
        let starter = if caller.program.class() == Some(Class::Tool) {
            caller.program
        } else {
            &Program::default()
        };
        let starter = Caller::own_code(caller.thread, starter);
        self.look(&starter, path, Question::Content);
        Ok(())
    }

    fn note_move(&mut self, thread: Thread, path: PathArgument) -> io::Result<()> {
        if let Some(path) = self.tasks.read_path(thread, path)? {
            self.boundary.add_move(&path);
        }
        Ok(())
    }

    fn change(
        &mut self,
        caller: &Caller<'_>,
        path: PathArgument,
        change: Change,
    ) -> io::Result<Decision> {
        let Some(path) = self.tasks.read_path(caller.thread, path)? else {
            return Ok(Decision::Allow);
        };
        let Some(path) = self.boundary.outside(path, change.follows_last_link()) else {
            return Ok(Decision::Allow);
        };
        let program = caller.program;
        // This must be found out first, since an allowed change makes the path the build's own.
        let was_input = !program.is_toolchain
            && self.lookups.has_read(&path)
            && !self.confinement.is_own(&path);
        let Some(decision) = self.confinement.change(&path, change, program) else {
            // The call will fail, and so tell the program whether the path exists.
            let caller = Caller::own_code(caller.thread, program);
            self.look(&caller, path, Question::Kind);
            return Ok(Decision::Allow);
        };
        // The build overwrites one of its inputs, so the next build would read something else.
        if decision == Decision::Allow && was_input {
            self.note_accident(Accident::Changed { path });
        }
        Ok(decision)
    }

    /// Decides on a connection to the `sockaddr` at `address` in the caller's memory.
    fn connect(&mut self, caller: &Caller<'_>, address: u64, length: u64) -> io::Result<Decision> {
        // Without an address, data goes to the peer that was allowed when the socket was connected.
        if address == 0 {
            return Ok(Decision::Allow);
        }
        // The length is a `socklen_t`, so its upper 32 bits may hold anything.
        let length = (length as u32 as usize).min(size_of::<libc::sockaddr_storage>());
        let mut bytes = vec![0; length];
        caller.thread.read(address, &mut bytes)?;
        match self.peer_outside(caller.thread, &bytes) {
            Some(peer) => Ok(self.confinement.connect(&peer, caller.program)),
            None => Ok(Decision::Allow),
        }
    }

    /// The peer that `sockaddr` names, unless that is the kernel or a socket in the workspace.
    fn peer_outside(&mut self, thread: Thread, sockaddr: &[u8]) -> Option<Peer> {
        match Peer::parse(sockaddr)? {
            Peer::File(name) => {
                let path = self.tasks.absolute(thread, libc::AT_FDCWD, name)?;
                Some(Peer::File(self.boundary.outside(path, true)?))
            }
            peer => Some(peer),
        }
    }
}
