//! Running a command so that it stops at the system calls of interest.
//!
//! Nothing here knows about builds. What happens is reported as [`Events`], and the receiver
//! decides whether a call may go on.
//!
//! A seccomp [`filter`] hands the calls to the [`tracer`], which uses ptrace and also learns of
//! each new thread, program and signal. That alone is complete. Where the kernel offers it, a
//! second filter hands the many plain lookups to a [`listener`] instead, which is faster.

mod calls;
mod filter;
mod listener;
mod registers;
mod thread;
mod tracer;

pub(super) use calls::{Call, Change, PathArgument};
pub(super) use thread::Thread;

use std::io::{self, Read, Write};
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd, RawFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitStatus};
use std::sync::mpsc::{self, SyncSender};

/// What becomes of a system call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Decision {
    Allow,
    /// The call is not made, and fails with this `errno`.
    Fail(i32),
}

/// How a new thread is related to its parent.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Creation {
    /// It is the first thread of a new process.
    Process,
    /// It is one more thread in its parent's process.
    Thread,
}

/// Receives what the threads of a command do. A thread is stopped while its event is handled.
pub(super) trait Events: Sync {
    /// There is a new thread. `parent` is `None` for the command itself.
    fn created(&self, thread: Thread, parent: Option<Thread>, creation: Creation);

    /// The thread has started a new program, whose first instruction is at `entry`. That is `None`
    /// for a program of another architecture.
    ///
    /// `former` is the id that the thread had until then. A thread that executes a program takes
    /// over the id of its process.
    fn executed(&self, thread: Thread, former: Thread, entry: Option<u64>);

    /// The code at `code_address` is about to make a system call.
    fn called(&self, thread: Thread, call: Call, code_address: u64) -> Decision;

    /// The thread is about to get a signal. `SIGKILL` is never reported in this way.
    fn signalled(&self, thread: Thread, signal: i32);

    /// The thread is gone. `status` is `None` if the command's program could not be started, or if
    /// the command left the thread running and the tracer has killed it.
    fn ended(&self, thread: Thread, status: Option<ExitStatus>);
}

/// Runs `command` to its end. The command cannot be run a second time.
///
/// Three threads take part. The *starter* spawns the command, the *tracer* follows it with ptrace,
/// and the calling thread serves the listener if there is one.
pub(super) fn run(command: &mut Command, events: &dyn Events) -> io::Result<ExitStatus> {
    let (tracers_end, childs_end) = UnixStream::pair()?;
    let socket = childs_end.as_raw_fd();
    let parent = std::process::id();
    let tracers_filter = filter::for_tracer();
    // SAFETY: between fork and exec, the closure only makes system calls. It neither allocates nor
    // locks.
    unsafe {
        command.pre_exec(move || {
            wait_for_tracer(socket, parent)?;
            filter::install(&tracers_filter, 0)?;
            Ok(())
        })
    };

    let (send_listener, new_listener) = mpsc::sync_channel(1);
    std::thread::scope(|scope| {
        // Only the thread that has attached to a process may trace it. That thread waits for any of
        // its children, so it must have no others.
        let tracer = scope.spawn(|| tracer::serve(tracers_end, events));
        let starter = scope.spawn(move || start(command, &childs_end, &send_listener));
        if let Ok(Some(listener)) = new_listener.recv() {
            listener::serve(&listener, events);
        }
        let panicked = |_| io::Error::other("the watcher has panicked");
        let started = starter.join().map_err(panicked)?;
        let traced = tracer.join().map_err(panicked)?;
        // If the tracer could not attach, the start fails too, and the tracer's error says why.
        let status = traced?;
        started?;
        status.ok_or_else(|| io::Error::other("it ended before it had started"))
    })
}

/// Installs the listener's filter and spawns `command`, which inherits the filter. A filter stays
/// on its thread for good, so this needs a thread that does nothing else.
fn start(
    command: &mut Command,
    childs_end: &UnixStream,
    send_listener: &SyncSender<Option<OwnedFd>>,
) -> io::Result<()> {
    let _ = send_listener.send(listener::install());
    let child = crate::host::program::spawn_patiently(command);
    // This tells the tracer that no further process will announce itself.
    let _ = childs_end.shutdown(std::net::Shutdown::Both);
    // The child is not waited for here, since the tracer collects its exit status.
    child?;
    Ok(())
}

/// Sends this process's id to the tracer, and waits until the tracer has attached. This runs in the
/// new process, between fork and exec.
fn wait_for_tracer(socket: RawFd, parent: u32) -> io::Result<()> {
    // The new process has a copy of each of its parent's descriptors, including the tracer's end of
    // the socket. If the parent were killed now, the socket would stay open, and this process would
    // wait for ever while it holds the store's locks.
    signal_at_parents_end(libc::SIGKILL)?;
    if std::os::unix::process::parent_id() != parent {
        return Err(io::ErrorKind::BrokenPipe.into());
    }
    // SAFETY: `run` keeps the descriptor open until the command has started, and it is not closed
    // here.
    let mut socket = std::mem::ManuallyDrop::new(unsafe { std::fs::File::from_raw_fd(socket) });
    socket.write_all(&std::process::id().to_ne_bytes())?;
    let mut is_traced = [0];
    socket.read_exact(&mut is_traced)?;
    if is_traced != [1] {
        return Err(io::ErrorKind::PermissionDenied.into());
    }
    // The starter is about to end, which must not kill this process. From here on, ptrace kills the
    // process if the tracer ends.
    signal_at_parents_end(0)
}

/// Has the kernel send `signal` to this process when the thread that started it ends. 0 stands for
/// no signal.
fn signal_at_parents_end(signal: i32) -> io::Result<()> {
    // SAFETY: this request takes a plain number.
    checked(unsafe { libc::prctl(libc::PR_SET_PDEATHSIG, signal as libc::c_ulong) })?;
    Ok(())
}

/// Turns a system call's -1 into its error.
fn checked(result: impl Into<i64>) -> io::Result<i64> {
    match result.into() {
        -1 => Err(io::Error::last_os_error()),
        value => Ok(value),
    }
}
