//! Following a command, and all that it starts, with ptrace.
//!
//! A traced thread stops when it makes a call that the filter picks, creates a thread, executes a
//! program or gets a signal. The tracer reports each stop to [`Events`], and resumes the thread.

use super::registers::Registers;
use super::{Call, Creation, Decision, Events, Thread, checked};
use libc::{__WALL, __WNOTHREAD, c_long};
use std::collections::BTreeSet;
use std::io::{self, Read, Write};
use std::os::unix::net::UnixStream;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;

/// The events that stop a thread. With `EXITKILL`, a build script that is killed leaves no process
/// behind.
const OPTIONS: i32 = libc::PTRACE_O_TRACESECCOMP
    | libc::PTRACE_O_TRACEFORK
    | libc::PTRACE_O_TRACEVFORK
    | libc::PTRACE_O_TRACECLONE
    | libc::PTRACE_O_TRACEEXEC
    | libc::PTRACE_O_EXITKILL;

/// The kernel's `PTRACE_EVENT_STOP`: a new thread's first stop, or a stop for job control.
const EVENT_STOP: i32 = 128;

/// Traces the process that announces itself on `socket`, and returns its exit status.
///
/// If the process cannot start its program, the starter may try again with a new one. Returns
/// `None` if no process gets that far.
pub(super) fn serve(mut socket: UnixStream, events: &dyn Events) -> io::Result<Option<ExitStatus>> {
    let mut id = [0; 4];
    while socket.read_exact(&mut id).is_ok() {
        let first = Thread(i32::from_ne_bytes(id));
        let attached = request(libc::PTRACE_SEIZE.into(), first, OPTIONS as usize);
        if attached.is_ok() {
            events.created(first, None, Creation::Process);
        }
        socket.write_all(&[attached.is_ok().into()])?;
        attached?;
        let tracer = Tracer {
            events,
            first,
            threads: BTreeSet::from([first]),
            early: BTreeSet::new(),
        };
        if let Some(status) = tracer.follow()? {
            return Ok(Some(status));
        }
    }
    Ok(None)
}

struct Tracer<'a> {
    events: &'a dyn Events,
    /// The command's own process.
    first: Thread,
    /// The living threads that `events` has been told of.
    threads: BTreeSet<Thread>,
    /// New threads that have stopped before their parents have reported them.
    early: BTreeSet<Thread>,
}

impl Tracer<'_> {
    /// Follows the command to its end. Returns `None` if its program could not be started.
    fn follow(mut self) -> io::Result<Option<ExitStatus>> {
        let mut has_started = false;
        loop {
            // The standard library collects a child that has failed to start, and panics if the
            // child is gone. So the tracer must leave such a child uncollected.
            if !has_started && has_ended(self.first) {
                self.events.ended(self.first, None);
                return Ok(None);
            }
            let ThreadStatus { thread, status } = next_change()?;
            if libc::WIFSTOPPED(status) {
                let event = status >> 16;
                has_started |= event == libc::PTRACE_EVENT_EXEC;
                self.handle_stop(thread, event, libc::WSTOPSIG(status));
                continue;
            }
            let status = ExitStatus::from_raw(status);
            self.threads.remove(&thread);
            self.events.ended(thread, Some(status));
            if thread == self.first {
                self.kill_the_rest();
                return Ok(Some(status));
            }
        }
    }

    /// Reports why `thread` has stopped, and resumes it.
    fn handle_stop(&mut self, thread: Thread, event: i32, signal: i32) {
        let mut signal_to_deliver = 0;
        match event {
            libc::PTRACE_EVENT_SECCOMP => self.handle_call(thread),
            libc::PTRACE_EVENT_FORK | libc::PTRACE_EVENT_VFORK => {
                self.add_child(thread, Creation::Process);
            }
            libc::PTRACE_EVENT_CLONE => self.add_child(thread, Creation::Thread),
            libc::PTRACE_EVENT_EXEC => self.handle_exec(thread),
            EVENT_STOP if !self.threads.contains(&thread) => self.add_early_child(thread),
            EVENT_STOP if signal != libc::SIGTRAP => {
                // The process was told to stop, and must stay stopped until it gets `SIGCONT`.
                let _ = request(libc::PTRACE_LISTEN.into(), thread, 0);
                return;
            }
            EVENT_STOP => {}
            // A stop without an event means that the thread is about to get a signal.
            _ => {
                self.events.signalled(thread, signal);
                if let Some(registers) = Registers::of(thread) {
                    registers.restart_interrupted_lookup();
                }
                signal_to_deliver = signal;
            }
        }
        resume(thread, signal_to_deliver);
    }

    fn handle_exec(&mut self, thread: Thread) {
        let former = thread_of_event(thread).unwrap_or(thread);
        self.threads.remove(&former);
        self.threads.insert(thread);
        let entry = Registers::of(thread).map(|registers| registers.instruction_address());
        self.events.executed(thread, former, entry);
    }

    fn handle_call(&self, thread: Thread) {
        let Some(registers) = Registers::of(thread) else {
            return;
        };
        let Some(call) = Call::decode(registers.call_number(), &registers.arguments()) else {
            return;
        };
        let code_address = registers.instruction_address();
        if let Decision::Fail(errno) = self.events.called(thread, call, code_address) {
            registers.fail_call(errno);
        }
    }

    /// Reports the thread that `parent` has just created, unless that thread has stopped first.
    fn add_child(&mut self, parent: Thread, creation: Creation) {
        let Some(child) = thread_of_event(parent) else {
            return;
        };
        if !self.early.remove(&child) {
            self.events.created(child, Some(parent), creation);
            self.threads.insert(child);
        }
    }

    /// Reports a new thread whose first stop has come before its parent's event. The thread is
    /// about to run, so its parent is taken from `/proc`.
    fn add_early_child(&mut self, child: Thread) {
        if let Some(process) = child.process()
            && process != child
        {
            self.events.created(child, Some(process), Creation::Thread);
        } else {
            let parent = child.parent_process();
            self.events.created(child, parent, Creation::Process);
        }
        self.threads.insert(child);
        self.early.insert(child);
    }

    /// Kills what the command has left running. A process keeps its filter, so without the tracer
    /// it could not open a file any more.
    fn kill_the_rest(&self) {
        for thread in &self.threads {
            thread.signal(libc::SIGKILL);
        }
        while let Ok(ThreadStatus { thread, status }) = next_change() {
            if libc::WIFSTOPPED(status) {
                thread.signal(libc::SIGKILL);
            } else {
                self.events.ended(thread, None);
            }
        }
    }
}

/// A thread that has stopped or ended.
struct ThreadStatus {
    thread: Thread,
    /// The status as `waitpid` gives it.
    status: i32,
}

/// Waits until a traced thread stops or ends. This fails when no traced thread is left.
fn next_change() -> io::Result<ThreadStatus> {
    loop {
        let mut status = 0;
        // SAFETY: the pointer leads to an integer.
        match checked(unsafe { libc::waitpid(-1, &raw mut status, __WALL | __WNOTHREAD) }) {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(error) => return Err(error),
            Ok(id) => {
                let thread = Thread(id as i32);
                return Ok(ThreadStatus { thread, status });
            }
        }
    }
}

/// Waits until `process` stops or ends, and returns whether it has ended. Its status is not
/// collected, so the next wait reports it again.
fn has_ended(process: Thread) -> bool {
    let options = libc::WEXITED | libc::WNOWAIT | __WALL;
    loop {
        // SAFETY: the structure holds only numbers.
        let mut change: libc::siginfo_t = unsafe { std::mem::zeroed() };
        // SAFETY: the pointer leads to a `siginfo_t`.
        let result =
            unsafe { libc::waitid(libc::P_PID, process.0 as u32, &raw mut change, options) };
        match checked(result) {
            Ok(_) => return change.si_code != libc::CLD_TRAPPED,
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(_) => return true,
        }
    }
}

/// The id that comes with the event of a stopped thread: its new child's, or after an exec its own
/// former one.
fn thread_of_event(thread: Thread) -> Option<Thread> {
    let mut id = 0_u64;
    // SAFETY: this request writes one `unsigned long`.
    checked(unsafe {
        libc::syscall(
            libc::SYS_ptrace,
            c_long::from(libc::PTRACE_GETEVENTMSG),
            c_long::from(thread.0),
            0_usize,
            &raw mut id,
        )
    })
    .ok()?;
    Some(Thread(id as i32))
}

/// Lets the thread go on, and delivers `signal` unless that is 0. A failure only means that the
/// thread has been killed meanwhile.
fn resume(thread: Thread, signal: i32) {
    let _ = request(libc::PTRACE_CONT.into(), thread, signal as usize);
}

/// Makes a ptrace request that takes a plain number.
fn request(request: c_long, thread: Thread, number: usize) -> io::Result<i64> {
    // SAFETY: no memory is involved.
    checked(unsafe {
        libc::syscall(
            libc::SYS_ptrace,
            request,
            c_long::from(thread.0),
            0_usize,
            number,
        )
    })
}
