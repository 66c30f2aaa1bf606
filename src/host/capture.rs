//! Running another crate's code without letting its output, or its panic, reach Cargo.
//!
//! The `cmake` crate, for one, prints a page of notes and the directive `cargo:root`, and it panics
//! on any failure.

use super::command::{excerpt, quote};
use super::fs;
use crate::error::{At, Result};
use std::fs::File;
use std::io::{self, BufReader, Write};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;

/// Runs `work` with the process's standard output and error in the file `to`. A panic ends `work`,
/// and leaves its message there.
///
/// Other threads that print meanwhile wait for the two locks, so none of their lines is lost. For
/// the same reason, this must not run on a thread that the holder of either lock is waiting for.
pub(crate) fn output_of(work: &mut dyn FnMut(), to: &Path) -> Result<()> {
    let file = File::create(to).at("create", to)?;
    let mut stdout = io::stdout().lock();
    let _stderr = io::stderr().lock();
    let _ = stdout.flush();
    let redirection = system::Redirection::to(&file).at("redirect output to", to)?;
    let _ = catch_unwind(AssertUnwindSafe(work));
    let _ = stdout.flush();
    drop(redirection);
    Ok(())
}

/// The few lines of captured output that say why the work has failed.
pub(crate) fn cause_in(output: &Path) -> Result<String> {
    Ok(quote(&excerpt(&mut BufReader::new(fs::open(output)?))))
}

#[cfg(unix)]
mod system {
    use std::fs::File;
    use std::io;
    use std::os::fd::{AsFd, AsRawFd, OwnedFd};

    /// Holds the original standard output and error, and puts them back when it is dropped.
    pub(super) struct Redirection([OwnedFd; 2]);

    impl Redirection {
        pub(super) fn to(file: &File) -> io::Result<Self> {
            let originals = Self([
                io::stdout().as_fd().try_clone_to_owned()?,
                io::stderr().as_fd().try_clone_to_owned()?,
            ]);
            replace(libc::STDOUT_FILENO, file)?;
            replace(libc::STDERR_FILENO, file)?;
            Ok(originals)
        }
    }

    impl Drop for Redirection {
        fn drop(&mut self) {
            let _ = replace(libc::STDOUT_FILENO, &self.0[0]);
            let _ = replace(libc::STDERR_FILENO, &self.0[1]);
        }
    }

    fn replace(stream: i32, with: &dyn AsRawFd) -> io::Result<()> {
        // SAFETY: both descriptors are open, and `stream` stays open, so no owner loses its file.
        match unsafe { libc::dup2(with.as_raw_fd(), stream) } {
            -1 => Err(io::Error::last_os_error()),
            _ => Ok(()),
        }
    }
}

#[cfg(windows)]
mod system {
    use std::fs::File;
    use std::io;
    use std::marker::PhantomData;
    use std::os::windows::io::{AsRawHandle, RawHandle};

    const STD_OUTPUT_HANDLE: u32 = -11_i32 as u32;
    const STD_ERROR_HANDLE: u32 = -12_i32 as u32;

    #[link(name = "kernel32")]
    unsafe extern "system" {
        fn SetStdHandle(stream: u32, handle: RawHandle) -> i32;
    }

    /// Holds the original standard output and error, and puts them back when it is dropped.
    pub(super) struct Redirection<'a>([RawHandle; 2], PhantomData<&'a File>);

    impl<'a> Redirection<'a> {
        pub(super) fn to(file: &'a File) -> io::Result<Self> {
            let handles = [io::stdout().as_raw_handle(), io::stderr().as_raw_handle()];
            let originals = Self(handles, PhantomData);
            replace(STD_OUTPUT_HANDLE, file.as_raw_handle())?;
            replace(STD_ERROR_HANDLE, file.as_raw_handle())?;
            Ok(originals)
        }
    }

    impl Drop for Redirection<'_> {
        fn drop(&mut self) {
            let _ = replace(STD_OUTPUT_HANDLE, self.0[0]);
            let _ = replace(STD_ERROR_HANDLE, self.0[1]);
        }
    }

    fn replace(stream: u32, with: RawHandle) -> io::Result<()> {
        // SAFETY: this only stores the handle, which stays open for as long as it is the stream.
        match unsafe { SetStdHandle(stream, with) } {
            0 => Err(io::Error::last_os_error()),
            _ => Ok(()),
        }
    }
}
