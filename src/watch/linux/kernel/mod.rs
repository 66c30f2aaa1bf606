//! Running a command so that it stops at the system calls of interest. Nothing here knows about builds.
//!
//! A seccomp filter hands those calls to ptrace, which also reports each new program and each signal. That alone is
//! complete. Where the kernel offers it, a second filter hands the many plain lookups to a listener, which is faster.

mod calls;
mod filter;
mod listener;
mod registers;
mod thread;
mod tracer;

pub(super) use calls::{Call, Change, PathArgument};
pub(super) use thread::Thread;

use std::io::{self, Read, Write};
use std::os::fd::{AsRawFd, FromRawFd, RawFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitStatus};
use std::sync::mpsc;

/// What becomes of a system call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Decision {
    Allow,
    /// The call is not made, and fails with this `errno`.
    Fail(i32),
}

/// What is told about the command's threads. A thread is stopped while its event is handled.
pub(super) trait Events: Sync {
    /// `parent` is `None` for the command itself.
    fn created(&self, thread: Thread, parent: Option<Thread>, is_process: bool);
    /// The thread has started a new program at the address `entry`, which is `None` if that is of another architecture.
    /// It had the id `former` until then.
    fn executed(&self, thread: Thread, former: Thread, entry: Option<u64>);
    /// The code at `address` is about to make a call.
    fn called(&self, thread: Thread, call: Call, address: u64) -> Decision;
    fn signalled(&self, thread: Thread, signal: i32);
    /// `status` is `None` for what the command left running, which is killed.
    fn ended(&self, thread: Thread, status: Option<ExitStatus>);
}

/// Runs `command` to its end. It cannot be run again.
pub(super) fn run(command: &mut Command, events: &dyn Events) -> io::Result<ExitStatus> {
    let (tracers_end, childs_end) = UnixStream::pair()?;
    let (socket, parent, program) = (
        childs_end.as_raw_fd(),
        std::process::id(),
        filter::for_tracer(),
    );
    let prepare = move || {
        wait_for_tracer(socket, parent)?;
        filter::install(&program, 0).map(drop)
    };
    // SAFETY: between fork and exec, the closure only makes system calls. It neither allocates nor locks.
    unsafe { command.pre_exec(prepare) };

    let (send_listener, new_listener) = mpsc::sync_channel(1);
    std::thread::scope(|scope| {
        // Only the thread that has attached to a process may trace it, and it must have no other children.
        let tracer = scope.spawn(|| tracer::serve(tracers_end, events));
        // A filter stays on its thread for good, so the listener's goes on a thread that only starts the command.
        let starter = scope.spawn(move || {
            let _ = send_listener.send(listener::install());
            let started = crate::host::program::spawn_patiently(command);
            let _ = childs_end.shutdown(std::net::Shutdown::Both);
            // The tracer collects the exit status.
            started.map(drop)
        });
        if let Ok(Some(listener)) = new_listener.recv() {
            listener::serve(&listener, events);
        }
        let panicked = |_| io::Error::other("the watcher has panicked");
        let (started, status) = (
            starter.join().map_err(panicked)?,
            tracer.join().map_err(panicked)??,
        );
        started?;
        status.ok_or_else(|| io::Error::other("it ended before it had started"))
    })
}

/// Runs in the new process: sends its id, and waits until it is traced.
fn wait_for_tracer(socket: RawFd, parent: u32) -> io::Result<()> {
    // The new process has a copy of each of its parent's descriptors. If the parent were killed now, the socket would stay
    // open, and this process would wait for ever while it holds the store's locks.
    signal_at_parents_end(libc::SIGKILL)?;
    if std::os::unix::process::parent_id() != parent {
        return Err(io::ErrorKind::BrokenPipe.into());
    }
    // SAFETY: `run` keeps the descriptor open until the command has started, and it is not closed here.
    let mut socket = std::mem::ManuallyDrop::new(unsafe { std::fs::File::from_raw_fd(socket) });
    socket.write_all(&std::process::id().to_ne_bytes())?;
    let mut is_traced = [0];
    socket.read_exact(&mut is_traced)?;
    if is_traced != [1] {
        return Err(io::ErrorKind::PermissionDenied.into());
    }
    // The thread that has started this process is about to end. From now on, the tracer's end kills the process.
    signal_at_parents_end(0)
}

/// Has the kernel send `signal` to this process when the thread that started it ends. 0 stands for no signal.
fn signal_at_parents_end(signal: i32) -> io::Result<()> {
    // SAFETY: this request takes a plain number.
    checked(unsafe { libc::prctl(libc::PR_SET_PDEATHSIG, signal as libc::c_ulong) }).map(drop)
}

/// Turns a system call's -1 into its error.
fn checked(result: impl Into<i64>) -> io::Result<i64> {
    match result.into() {
        -1 => Err(io::Error::last_os_error()),
        value => Ok(value),
    }
}
