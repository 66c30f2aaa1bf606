//! Looking into a stopped thread: its memory, and what `/proc` knows about it.

use std::io;
use std::ops::Range;
use std::path::PathBuf;

/// The smallest size of a page. A read that stays within one page cannot run into unmapped memory.
const PAGE: u64 = 4096;

/// A thread, named by its id. The id of a process is that of its first thread.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Thread(pub(crate) i32);

/// A part of a file that is mapped into a process's memory.
pub(crate) struct MemoryMapping {
    pub(crate) addresses: Range<u64>,
    pub(crate) file: String,
}

impl Thread {
    /// Fills `buffer` from the thread's memory at `address`.
    pub(crate) fn read(self, address: u64, buffer: &mut [u8]) -> io::Result<()> {
        let here = libc::iovec {
            iov_base: buffer.as_mut_ptr().cast(),
            iov_len: buffer.len(),
        };
        let there = libc::iovec {
            iov_base: address as *mut libc::c_void,
            iov_len: buffer.len(),
        };
        // SAFETY: the kernel writes only to `buffer`, and checks the other address itself.
        super::checked(unsafe { libc::process_vm_readv(self.0, &here, 1, &there, 1, 0) } as i64)?;
        Ok(())
    }

    pub(crate) fn read_number(self, address: u64) -> io::Result<u64> {
        let mut bytes = [0; 8];
        self.read(address, &mut bytes)?;
        Ok(u64::from_ne_bytes(bytes))
    }

    /// Reads the C string at `address`, with U+FFFD for what is not UTF-8. A string that is too
    /// long for a path is cut short.
    pub(crate) fn read_text(self, mut address: u64) -> io::Result<String> {
        let mut text = Vec::new();
        while text.len() <= libc::PATH_MAX as usize {
            let mut buffer = [0; 256];
            let length = (PAGE - address % PAGE).min(256) as usize;
            self.read(address, &mut buffer[..length])?;
            // The C library's search is optimised, unlike a loop in a build script.
            // SAFETY: `strnlen` stays within `length` bytes of the buffer.
            let end = unsafe { libc::strnlen(buffer.as_ptr().cast(), length) };
            text.extend_from_slice(&buffer[..end]);
            if end < length {
                break;
            }
            address += length as u64;
        }
        match String::from_utf8(text) {
            Ok(text) => Ok(text),
            Err(error) => Ok(String::from_utf8_lossy(error.as_bytes()).into_owned()),
        }
    }

    fn in_proc(self, name: &str) -> PathBuf {
        format!("/proc/{}/{name}", self.0).into()
    }

    /// The path that one of the thread's links in `/proc` leads to, such as `cwd`, `exe` or `fd/3`.
    /// Returns `None` for something that has no path, like a pipe.
    pub(crate) fn path_of(self, name: &str) -> Option<String> {
        let target = self.in_proc(name).read_link().ok()?;
        if !target.is_absolute() {
            return None;
        }
        Some(target.to_string_lossy().into_owned())
    }

    /// The text of one of the thread's files in `/proc`, such as `cmdline`. It is empty if the
    /// thread is gone.
    pub(crate) fn text_of(self, name: &str) -> String {
        String::from_utf8_lossy(&std::fs::read(self.in_proc(name)).unwrap_or_default()).into_owned()
    }

    /// The number after `label` in one of the thread's files in `/proc`.
    fn number_in(self, name: &str, label: &str) -> Option<i32> {
        for line in self.text_of(name).lines() {
            if let Some(value) = line.strip_prefix(label) {
                return value.trim().parse().ok();
            }
        }
        None
    }

    /// The first thread of this thread's process.
    pub(super) fn process(self) -> Option<Self> {
        self.number_in("status", "Tgid:").map(Self)
    }

    pub(super) fn parent_process(self) -> Option<Self> {
        self.number_in("status", "PPid:").map(Self)
    }

    /// The id of the process that one of the thread's descriptors stands for, if it is a pidfd.
    pub(crate) fn process_of_descriptor(self, descriptor: i32) -> Option<i32> {
        self.number_in(&format!("fdinfo/{descriptor}"), "Pid:")
    }

    /// The mapping that holds `address`. Returns `None` if no file is mapped there.
    pub(crate) fn mapping_at(self, address: u64) -> Option<MemoryMapping> {
        // A line is `START-END PERMISSIONS OFFSET DEVICE INODE PATH`.
        for line in self.text_of("maps").lines() {
            let (start, rest) = line.split_once('-')?;
            let (end, rest) = rest.split_once(' ')?;
            let start = u64::from_str_radix(start, 16).ok()?;
            let end = u64::from_str_radix(end, 16).ok()?;
            let addresses = start..end;
            if addresses.contains(&address) {
                let file = rest[rest.find('/')?..].to_owned();
                return Some(MemoryMapping { addresses, file });
            }
        }
        None
    }

    /// Signals the thread's process, if it still exists.
    pub(crate) fn signal(self, signal: i32) {
        // SAFETY: no memory is involved.
        unsafe { libc::kill(self.0, signal) };
    }
}
