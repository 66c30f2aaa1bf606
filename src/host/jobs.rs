//! Staying within Cargo's job limit.

use super::{env, locked, settings};
use crate::error::{Error, Result, error};
use jobserver::{Acquired, Client};
use std::process::Command;
use std::sync::{Arc, Mutex, OnceLock};
use std::thread;
use std::time::Duration;

/// The job slots that this process can use. It has one of its own, which Cargo has given it by
/// starting it. For each further job, it must take a token from the jobserver.
pub(crate) struct Jobs {
    client: Client,
    limit: usize,
    own_is_free: Mutex<bool>,
}

/// Permission to keep one core busy.
pub(crate) struct Slot<'a> {
    jobs: &'a Jobs,
    /// `None` for the process's own slot.
    token: Option<Acquired>,
}

impl Jobs {
    pub(crate) fn get() -> Result<&'static Self> {
        static JOBS: OnceLock<Result<Jobs>> = OnceLock::new();
        JOBS.get_or_init(Self::connect)
            .as_ref()
            .map_err(Error::clone)
    }

    fn connect() -> Result<Self> {
        let typed = env::unwatched("NUM_JOBS").unwrap_or_default();
        let cargo_limit = typed.parse::<usize>().unwrap_or(1).max(1);
        let mut limit = cargo_limit;
        if let Some(value) = settings::setting("SYSFORGE_JOBS")? {
            limit = (value.to_count()? as usize).clamp(1, cargo_limit);
        }
        // Cargo's jobserver cannot keep to a lower limit, so that needs one of our own.
        let mut inherited = None;
        if limit == cargo_limit && env::unwatched("CARGO_MAKEFLAGS").is_some() {
            // SAFETY: Cargo opened the descriptors that CARGO_MAKEFLAGS names for this process, and
            // nothing here closes them. The client works on duplicates.
            inherited = unsafe { Client::from_env_ext(true) }.client.ok();
        }
        let client = match inherited {
            Some(client) => Ok(client),
            None => Client::new(limit - 1),
        };
        let client = client.map_err(|cause| error!(Io, "cannot create a jobserver: {cause}"))?;
        Ok(Self {
            client,
            limit,
            own_is_free: Mutex::new(true),
        })
    }

    pub(super) fn share_with_make(&self, command: &mut Command) -> Result<()> {
        self.client.configure_make(command);
        #[cfg(unix)]
        if let Some((_, fifo)) = self.make_flags().unwrap_or_default().rsplit_once("=fifo:") {
            share_as_descriptor(std::path::Path::new(fifo), command)?;
        }
        Ok(())
    }

    /// The jobserver's name, for a program that cannot be given descriptors. `None` if it has none.
    pub(crate) fn name(&self) -> Option<String> {
        let flags = self.make_flags()?;
        let (_, auth) = flags.rsplit_once("--jobserver-auth=")?;
        match auth.split_once(',') {
            Some((reader, _)) if reader.parse::<u32>().is_ok() => {
                // Linux gives an open pipe a path, through which it acts as a named one.
                let path = format!("/proc/{}/fd/{reader}", std::process::id());
                let has_path = cfg!(target_os = "linux") && std::path::Path::new(&path).exists();
                has_path.then(|| format!("fifo:{path}"))
            }
            _ => Some(auth.to_owned()),
        }
    }

    /// What the jobserver would tell make. The command only receives it, and is never run.
    #[allow(clippy::disallowed_methods)]
    fn make_flags(&self) -> Option<String> {
        let mut command = Command::new("make");
        self.client.configure_make(&mut command);
        let (_, flags) = command.get_envs().find(|(name, _)| *name == "MAKEFLAGS")?;
        flags?.to_str().map(str::to_owned)
    }

    pub(crate) fn limit(&self) -> usize {
        self.limit
    }

    fn take_own(&self) -> Option<Slot<'_>> {
        let was_free = std::mem::replace(&mut *locked(&self.own_is_free), false);
        if !was_free {
            return None;
        }
        Some(Slot {
            jobs: self,
            token: None,
        })
    }

    /// Waits for the process's own slot or a token, whichever is free first.
    pub(crate) fn acquire(&self) -> Result<Slot<'_>> {
        if let Some(slot) = self.take_own() {
            return Ok(slot);
        }
        // Reading a token blocks, so a helper thread does that while this one keeps an eye on the
        // own slot.
        let arrived = Arc::new(Mutex::new(None));
        let waiter = thread::current();
        let shared = Arc::clone(&arrived);
        let helper = self.client.clone().into_helper_thread(move |token| {
            *locked(&shared) = token.ok();
            waiter.unpark();
        });
        let helper = helper.map_err(|cause| error!(Io, "cannot wait for a job slot: {cause}"))?;
        helper.request_token();
        loop {
            thread::park_timeout(Duration::from_millis(20));
            if let Some(token) = locked(&arrived).take() {
                return Ok(Slot {
                    jobs: self,
                    token: Some(token),
                });
            }
            if let Some(slot) = self.take_own() {
                return Ok(slot);
            }
        }
    }

    /// Up to `count` more slots, without waiting.
    pub(crate) fn spare(&self, count: usize) -> Vec<Slot<'_>> {
        let mut slots = Vec::new();
        while slots.len() < count {
            if let Some(own) = self.take_own() {
                slots.push(own);
            } else if let Some(token) = self.free_token() {
                slots.push(Slot {
                    jobs: self,
                    token: Some(token),
                });
            } else {
                break;
            }
        }
        slots
    }

    fn free_token(&self) -> Option<Acquired> {
        match self.client.try_acquire() {
            Ok(token) => token,
            // A pipe that is shared with make cannot be read without blocking. If another job takes
            // the token first, this only waits for the next one.
            Err(_) if self.client.available().is_ok_and(|count| count > 0) => {
                self.client.acquire().ok()
            }
            Err(_) => None,
        }
    }

    /// Runs `wait` with the process's own slot lent to the jobserver, so that whoever is being
    /// waited for can use it.
    pub(crate) fn while_idle<T>(&self, wait: impl FnOnce() -> T) -> T {
        let own = self.take_own();
        let lent = own.is_some() && self.client.release_raw().is_ok();
        let result = wait();
        if lent {
            let _ = self.client.acquire_raw();
        }
        result
    }
}

/// Only make 4.4 knows a jobserver by its path, and the one on `PATH` may be older than the one
/// that started Cargo. Every version takes an open descriptor.
#[cfg(unix)]
fn share_as_descriptor(fifo: &std::path::Path, command: &mut Command) -> Result<()> {
    use crate::error::At;
    use std::os::{fd::AsRawFd, unix::process::CommandExt};
    let file = std::fs::File::options()
        .read(true)
        .write(true)
        .open(fifo)
        .at("open the jobserver", fifo)?;
    let flags = format!(
        "-j --jobserver-fds={0},{0} --jobserver-auth={0},{0}",
        file.as_raw_fd()
    );
    command.env("MAKEFLAGS", &flags).env("MFLAGS", &flags);
    // SAFETY: fcntl may be called between fork and exec, and the closure keeps the descriptor open.
    unsafe {
        command.pre_exec(
            move || match libc::fcntl(file.as_raw_fd(), libc::F_SETFD, 0) {
                -1 => Err(std::io::Error::last_os_error()),
                _ => Ok(()),
            },
        );
    }
    Ok(())
}

impl Drop for Slot<'_> {
    fn drop(&mut self) {
        if self.token.is_none() {
            *locked(&self.jobs.own_is_free) = true;
        }
    }
}
