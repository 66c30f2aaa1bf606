//! The watcher of a Linux host.

mod boundary;
mod cmake_trace;
mod confinement;
mod disk;
mod kernel;
mod lookups;
mod program;
mod sccache;
mod session;
#[cfg(test)]
mod tests;

use super::{Observed, Refusal, Rules};
use crate::host::command::Runner;
use crate::host::locked;
use kernel::{Call, Decision, Events, Thread};
use session::Session;
use std::io;
use std::path::Path;
use std::process::{Command, ExitStatus};
use std::sync::{Mutex, OnceLock};
use std::thread::Scope;

/// Why builds cannot be watched on this machine. Kernels, containers and emulators all have a say, so this tries it.
pub(crate) fn obstacle() -> Option<&'static str> {
    static OBSTACLE: OnceLock<Option<String>> = OnceLock::new();
    let try_it = || {
        let watcher = Watcher::unchecked(Rules {
            workspace: "/nonexistent".into(),
            ..Rules::default()
        });
        match watcher.run(crate::host::program::bare("/bin/sh").args(["-c", ":"])) {
            Err(error) => Some(format!("ptrace or seccomp is refused here: {error}")),
            Ok(status) if !status.success() => Some(format!(
                "a shell fails under ptrace and seccomp here ({status})"
            )),
            Ok(_) => watcher
                .finish()
                .blindness
                .map(|blindness| blindness.to_string()),
        }
    };
    OBSTACLE.get_or_init(try_it).as_deref()
}

/// Watches all the commands of one build, which may run side by side.
pub(crate) struct Watcher(Mutex<Session>);

impl Watcher {
    /// `None` if there is an [`obstacle`].
    pub(crate) fn new(rules: Rules) -> Option<Self> {
        obstacle().is_none().then(|| Self::unchecked(rules))
    }

    fn unchecked(rules: Rules) -> Self {
        Self(Mutex::new(Session::new(rules)))
    }

    /// To be called when sysforge itself has put links into the workspace.
    #[cfg(feature = "hip")]
    pub(crate) fn look_for_links(&self) {
        locked(&self.0).boundary.look_for_links();
    }

    /// Names the file to which CMake is about to append each command before it runs it.
    pub(crate) fn follow_cmake_trace(&self, trace: &Path) {
        locked(&self.0).lookups.follow_cmake_trace(trace);
    }

    pub(crate) fn refusals(&self) -> Vec<Refusal> {
        locked(&self.0).confinement.refusals.clone()
    }

    /// What was seen, once the last command has ended.
    pub(crate) fn finish(&self) -> Observed {
        locked(&self.0).finish()
    }
}

impl Runner for Watcher {
    fn run(&self, command: &mut Command) -> io::Result<ExitStatus> {
        std::thread::scope(|scope| {
            kernel::run(
                command,
                &CommandEvents {
                    watcher: self,
                    scope,
                },
            )
        })
    }
}

/// Passes the events of one command on to the session.
struct CommandEvents<'scope, 'env> {
    watcher: &'env Watcher,
    scope: &'scope Scope<'scope, 'env>,
}

impl Events for CommandEvents<'_, '_> {
    fn created(&self, thread: Thread, parent: Option<Thread>, is_process: bool) {
        locked(&self.watcher.0).add_task(thread, parent, is_process);
    }

    fn executed(&self, thread: Thread, former: Thread, entry: Option<u64>) {
        let watcher = self.watcher;
        let program = locked(&watcher.0).start_program(thread, former, entry);
        if let Some(mut preprocessor) = sccache::preprocessor(thread, &program) {
            // The tracer must go on serving the other processes, so the client waits as a stopped job does.
            thread.signal(libc::SIGSTOP);
            self.scope.spawn(move || {
                // If it fails, so does the compile, which reports that.
                let _ = watcher.run(&mut preprocessor);
                thread.signal(libc::SIGCONT);
            });
        }
    }

    fn called(&self, thread: Thread, call: Call, address: u64) -> Decision {
        locked(&self.watcher.0).decide(thread, call, address)
    }

    fn signalled(&self, thread: Thread, signal: i32) {
        locked(&self.watcher.0).note_signal(thread, signal);
    }

    fn ended(&self, thread: Thread, status: Option<ExitStatus>) {
        locked(&self.watcher.0).end_task(thread, status);
    }
}
