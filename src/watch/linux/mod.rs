//! The watcher of a Linux host.
//!
//! [`kernel`] runs a command and reports the events of its threads. The [`Session`] works out what
//! each event means. It asks [`boundary`] whether a path leaves the workspace, passes lookups to
//! [`lookups`], and lets [`confinement`] decide on writes and connections.
//!
//! A build makes hundreds of thousands of these calls, and a process waits during each. Cargo does
//! not optimise build scripts, so the code that handles a call avoids allocations and iterators.
//!
//! ptrace works on the old kernels of clusters, and tells how each process ended. A seccomp
//! listener is faster, but a signal can make a lookup fail under it, which only a tracer on x86_64
//! can undo. So the listener is an addition there, from Linux 6.6 on. The tracer also refuses
//! writes and connections, since Landlock is missing from old kernels and cannot say what it
//! refused.

mod boundary;
mod confinement;
mod disk;
mod kernel;
mod lookups;
mod program;
mod sccache;
mod session;
mod tasks;
#[cfg(test)]
mod tests;

use super::{Observed, Refusal, Rules};
use crate::host::command::Runner;
use crate::host::locked;
use kernel::{Call, Creation, Decision, Events, Thread};
use session::Session;
use std::io;
use std::path::Path;
use std::process::{Command, ExitStatus};
use std::sync::{Mutex, OnceLock};
use std::thread::Scope;

/// Why builds cannot be watched on this machine. Returns `None` if they can.
pub(crate) fn obstacle() -> Option<&'static str> {
    static OBSTACLE: OnceLock<Option<String>> = OnceLock::new();
    OBSTACLE.get_or_init(find_obstacle).as_deref()
}

/// Watches a shell that does nothing. The kernel, a container and an emulator can each be in the
/// way, so trying is the only reliable test.
fn find_obstacle() -> Option<String> {
    let watcher = Watcher::unchecked(Rules {
        workspace: "/nonexistent".into(),
        ..Rules::default()
    });
    match watcher.run(crate::host::program::bare("/bin/sh").args(["-c", ":"])) {
        Err(error) => Some(format!("ptrace or seccomp is refused here: {error}")),
        Ok(status) if !status.success() => Some(format!(
            "a shell fails under ptrace and seccomp here ({status})"
        )),
        Ok(_) => Some(watcher.finish().blindness?.to_string()),
    }
}

/// Watches all the commands of one build, which may run side by side.
pub(crate) struct Watcher(Mutex<Session>);

impl Watcher {
    /// Returns `None` if there is an [`obstacle`].
    pub(crate) fn new(rules: Rules) -> Option<Self> {
        obstacle().is_none().then(|| Self::unchecked(rules))
    }

    fn unchecked(rules: Rules) -> Self {
        Self(Mutex::new(Session::new(rules)))
    }

    /// Searches the workspace for links again. Call this after sysforge itself has made links
    /// there, since the watcher sees only what the build does.
    #[cfg(feature = "hip")]
    pub(crate) fn look_for_links(&self) {
        locked(&self.0).boundary.look_for_links();
    }

    /// Names the file to which CMake is about to append its trace, which shows what it is seeking.
    pub(crate) fn follow_cmake_trace(&self, trace: &Path) {
        locked(&self.0).lookups.follow_cmake_trace(trace);
    }

    /// What the build has been refused so far.
    pub(crate) fn refusals(&self) -> Vec<Refusal> {
        locked(&self.0).confinement.refusals.clone()
    }

    /// Returns what was seen. Call this once, after the last command has ended.
    pub(crate) fn finish(&self) -> Observed {
        locked(&self.0).finish()
    }
}

impl Runner for Watcher {
    fn run(&self, command: &mut Command) -> io::Result<ExitStatus> {
        std::thread::scope(|scope| {
            let events = CommandEvents {
                watcher: self,
                scope,
            };
            kernel::run(command, &events)
        })
    }
}

/// Passes the events of one command on to the session.
struct CommandEvents<'scope, 'env> {
    watcher: &'env Watcher,
    /// The scope of the threads that preprocess for sccache, which end with the command.
    scope: &'scope Scope<'scope, 'env>,
}

impl Events for CommandEvents<'_, '_> {
    fn created(&self, thread: Thread, parent: Option<Thread>, creation: Creation) {
        locked(&self.watcher.0).add_task(thread, parent, creation);
    }

    fn executed(&self, thread: Thread, former: Thread, entry: Option<u64>) {
        let watcher = self.watcher;
        let program = locked(&watcher.0).start_program(thread, former, entry);
        if let Some(mut preprocessor) = sccache::preprocessor(thread, &program) {
            // sccache's client must wait for the preprocessor. The tracer has other processes to
            // serve meanwhile, so the client is stopped by a signal, like a job in a shell.
            thread.signal(libc::SIGSTOP);
            self.scope.spawn(move || {
                // If preprocessing fails, so does the compile, which reports the error.
                let _ = watcher.run(&mut preprocessor);
                thread.signal(libc::SIGCONT);
            });
        }
    }

    fn called(&self, thread: Thread, call: Call, code_address: u64) -> Decision {
        locked(&self.watcher.0).decide(thread, call, code_address)
    }

    fn signalled(&self, thread: Thread, signal: i32) {
        locked(&self.watcher.0).note_signal(thread, signal);
    }

    fn ended(&self, thread: Thread, status: Option<ExitStatus>) {
        locked(&self.watcher.0).end_task(thread, status);
    }
}
