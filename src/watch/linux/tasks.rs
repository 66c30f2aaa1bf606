//! The living threads of a build, which Linux calls tasks.
//!
//! A system call makes sense only together with the state of its thread. A relative path needs the
//! thread's working directory, and a signal is an accident only if no process of the build sent it.

use super::kernel::{Creation, PathArgument, Thread};
use super::program::Program;
use std::collections::BTreeMap;
use std::io;
use std::path::PathBuf;
use std::sync::Arc;

/// What is known about one thread of the build.
pub(super) struct Task {
    /// The first thread of this thread's process.
    process: Thread,
    pub(super) program: Arc<Program>,
    /// The working directory, which is read from `/proc` when it is first needed.
    working_dir: Option<Arc<str>>,
    /// The file that the thread has last asked to execute.
    pub(super) requested: Option<PathBuf>,
    /// Whether another process of the build, or the watcher, may have sent the thread a signal.
    pub(super) was_signalled: bool,
}

#[derive(Default)]
pub(super) struct Tasks {
    pub(super) by_thread: BTreeMap<Thread, Task>,
}

impl Tasks {
    /// Adds a new thread, which runs its parent's program until it executes another.
    pub(super) fn add(&mut self, thread: Thread, parent: Option<Thread>, creation: Creation) {
        let mut task = Task {
            process: thread,
            program: Arc::default(),
            working_dir: None,
            requested: None,
            was_signalled: false,
        };
        if let Some(parent) = parent
            && let Some(parent) = self.by_thread.get(&parent)
        {
            task.program = Arc::clone(&parent.program);
            if creation == Creation::Thread {
                task.process = parent.process;
            }
        }
        self.by_thread.insert(thread, task);
    }

    /// Notes that `sender` is about to signal `target`, which is an id as `kill` takes it.
    ///
    /// A signal within the build is part of what the build does, and no accident. But a process
    /// that signals itself is usually passing on a signal from outside, after cleaning up.
    pub(super) fn expect_signal(&mut self, sender: Thread, target: i32) {
        let sending_process = self.by_thread.get(&sender).map(|task| task.process);
        // Process groups are not followed, so a signal to a group may reach any thread.
        let is_for_group = target <= 0;
        for task in self.by_thread.values_mut() {
            if is_for_group || (task.process.0 == target && Some(task.process) != sending_process) {
                task.was_signalled = true;
            }
        }
    }

    /// Reads a path argument from the thread's memory, and makes it absolute. Returns `None` if it
    /// stands for no path, as when it is the descriptor of a pipe.
    pub(super) fn read_path(
        &mut self,
        thread: Thread,
        argument: PathArgument,
    ) -> io::Result<Option<String>> {
        let text = if argument.text == 0 {
            String::new()
        } else {
            thread.read_text(argument.text)?
        };
        Ok(self.absolute(thread, argument.start, text))
    }

    /// Makes `text` absolute. If it is relative, it starts at the thread's descriptor `start`, or
    /// at its working directory for `AT_FDCWD`.
    pub(super) fn absolute(&mut self, thread: Thread, start: i32, text: String) -> Option<String> {
        if let [b'/', ..] = text.as_bytes() {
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

    pub(super) fn working_dir(&mut self, thread: Thread) -> Option<Arc<str>> {
        let task = self.by_thread.get_mut(&thread)?;
        if task.working_dir.is_none() {
            task.working_dir = thread.path_of("cwd").map(Arc::from);
        }
        task.working_dir.clone()
    }

    /// Call this when any thread changes its working directory, since others may share it.
    pub(super) fn forget_working_dirs(&mut self) {
        for task in self.by_thread.values_mut() {
            task.working_dir = None;
        }
    }
}

/// Resolves a start such as `/proc/self/cwd` or `/dev/fd/3`, which would mean something else in the
/// watcher's own process. Returns `None` if the path only names what the thread already has open.
fn through_own_links(thread: Thread, path: String) -> Option<String> {
    let below = match path.strip_prefix("/proc/self/") {
        Some(below) => below,
        // A command's standard streams are sysforge's log, or files that the build opened before.
        None if path.starts_with("/dev/std") => return None,
        None if path.starts_with("/dev/fd/") => &path["/dev/".len()..],
        None => return Some(path),
    };
    // The link is `fd/NUMBER`, or a single name such as `cwd`. If nothing follows the link, the
    // path names a file that was seen when it was opened.
    let name_start = if below.starts_with("fd/") { 3 } else { 0 };
    let link_end = name_start + below[name_start..].find('/')?;
    let (link, rest) = below.split_at(link_end);
    Some(thread.path_of(link)? + rest)
}
