//! Following a command and all that it starts with ptrace.

use super::registers::Registers;
use super::{Call, Decision, Events, Thread, checked};
use libc::{__WALL, __WNOTHREAD, c_long};
use std::collections::BTreeSet;
use std::io::{self, Read, Write};
use std::os::unix::net::UnixStream;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;

/// With `EXITKILL`, a build script that is killed leaves no process behind.
const OPTIONS: i32 = libc::PTRACE_O_TRACESECCOMP
    | libc::PTRACE_O_TRACEFORK
    | libc::PTRACE_O_TRACEVFORK
    | libc::PTRACE_O_TRACECLONE
    | libc::PTRACE_O_TRACEEXEC
    | libc::PTRACE_O_EXITKILL;

/// The event of a new thread's first stop, and of a stop for job control.
const EVENT_STOP: i32 = 128;

/// Traces each process that announces itself on `socket`, until one has started its program. Returns how that ended.
pub(super) fn serve(mut socket: UnixStream, events: &dyn Events) -> io::Result<Option<ExitStatus>> {
    let mut id = [0; 4];
    while socket.read_exact(&mut id).is_ok() {
        let first = Thread(i32::from_ne_bytes(id));
        let attached = request(libc::PTRACE_SEIZE.into(), first, OPTIONS as usize);
        if attached.is_ok() {
            events.created(first, None, true);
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
    first: Thread,
    /// The living threads that `events` has been told of.
    threads: BTreeSet<Thread>,
    /// New threads that have stopped before their parents have reported them.
    early: BTreeSet<Thread>,
}

impl Tracer<'_> {
    /// `None` if the command's program could not be started.
    fn follow(mut self) -> io::Result<Option<ExitStatus>> {
        let mut has_started = false;
        loop {
            // The standard library collects a child that has failed to start, and panics if it is gone.
            if !has_started && has_ended(self.first) {
                self.events.ended(self.first, None);
                return Ok(None);
            }
            let (thread, status) = next_change()?;
            if libc::WIFSTOPPED(status) {
                has_started |= status >> 16 == libc::PTRACE_EVENT_EXEC;
                self.handle_stop(thread, status >> 16, libc::WSTOPSIG(status));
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

    fn handle_stop(&mut self, thread: Thread, event: i32, signal: i32) {
        match event {
            libc::PTRACE_EVENT_SECCOMP => self.handle_call(thread),
            libc::PTRACE_EVENT_FORK | libc::PTRACE_EVENT_VFORK => self.add_child(thread, true),
            libc::PTRACE_EVENT_CLONE => self.add_child(thread, false),
            libc::PTRACE_EVENT_EXEC => {
                let former = thread_of_event(thread).unwrap_or(thread);
                self.threads.remove(&former);
                self.threads.insert(thread);
                let entry = Registers::of(thread).map(|registers| registers.instruction_address());
                self.events.executed(thread, former, entry);
            }
            EVENT_STOP if !self.threads.contains(&thread) => self.add_early_child(thread),
            // The process was told to stop, and stays so until it is told to continue.
            EVENT_STOP if signal != libc::SIGTRAP => {
                return drop(request(libc::PTRACE_LISTEN.into(), thread, 0));
            }
            EVENT_STOP => {}
            _ => {
                self.events.signalled(thread, signal);
                if let Some(registers) = Registers::of(thread) {
                    registers.restart_interrupted_lookup();
                }
                return resume(thread, signal);
            }
        }
        resume(thread, 0);
    }

    fn handle_call(&self, thread: Thread) {
        let Some(registers) = Registers::of(thread) else {
            return;
        };
        let Some(call) = Call::decode(registers.call_number(), &registers.arguments()) else {
            return;
        };
        if let Decision::Fail(errno) =
            self.events
                .called(thread, call, registers.instruction_address())
        {
            registers.fail_call(errno);
        }
    }

    fn add_child(&mut self, parent: Thread, is_process: bool) {
        let Some(child) = thread_of_event(parent) else {
            return;
        };
        if !self.early.remove(&child) {
            self.events.created(child, Some(parent), is_process);
            self.threads.insert(child);
        }
    }

    fn add_early_child(&mut self, child: Thread) {
        let process = child.relative("Tgid").filter(|process| *process != child);
        self.events
            .created(child, process.or(child.relative("PPid")), process.is_none());
        self.threads.insert(child);
        self.early.insert(child);
    }

    /// A process that outlived the tracer could open no file any more, since its filter stays.
    fn kill_the_rest(&self) {
        for thread in &self.threads {
            thread.signal(libc::SIGKILL);
        }
        while let Ok((thread, status)) = next_change() {
            if libc::WIFSTOPPED(status) {
                thread.signal(libc::SIGKILL);
            } else {
                self.events.ended(thread, None);
            }
        }
    }
}

/// Waits until a thread that this one traces stops or ends. It fails when there is none.
fn next_change() -> io::Result<(Thread, i32)> {
    loop {
        let mut status = 0;
        // SAFETY: the pointer leads to an integer.
        match checked(unsafe { libc::waitpid(-1, &raw mut status, __WALL | __WNOTHREAD) }) {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            result => return Ok((Thread(result? as i32), status)),
        }
    }
}

/// Waits until `process` stops or ends, and leaves that to be collected.
fn has_ended(process: Thread) -> bool {
    let options = libc::WEXITED | libc::WNOWAIT | __WALL;
    loop {
        // SAFETY: the structure holds only numbers.
        let mut change: libc::siginfo_t = unsafe { std::mem::zeroed() };
        // SAFETY: the pointer leads to a `siginfo_t`.
        match checked(unsafe {
            libc::waitid(libc::P_PID, process.0 as u32, &raw mut change, options)
        }) {
            Ok(_) => return change.si_code != libc::CLD_TRAPPED,
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(_) => return true,
        }
    }
}

/// The other thread that the event of a stopped thread is about.
fn thread_of_event(thread: Thread) -> Option<Thread> {
    let (mut id, request) = (0_u64, c_long::from(libc::PTRACE_GETEVENTMSG));
    // SAFETY: this request writes one `unsigned long`.
    checked(unsafe {
        libc::syscall(
            libc::SYS_ptrace,
            request,
            c_long::from(thread.0),
            0_usize,
            &raw mut id,
        )
    })
    .ok()?;
    Some(Thread(id as i32))
}

/// Lets the thread go on, with `signal` unless that is 0. It may have been killed meanwhile.
fn resume(thread: Thread, signal: i32) {
    let _ = request(libc::PTRACE_CONT.into(), thread, signal as usize);
}

/// Makes a request that takes a plain number.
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
