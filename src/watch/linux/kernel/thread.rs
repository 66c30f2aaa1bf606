//! Looking into a stopped thread: its memory, and what `/proc` knows about it.

use std::io;
use std::ops::Range;
use std::path::PathBuf;

/// The smallest page. A read that stays within one cannot run into unmapped memory.
const PAGE: u64 = 4096;

/// A thread by its id. That of a process's first thread is also the id of the process.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Thread(pub(crate) i32);

impl Thread {
    pub(crate) fn read(self, address: u64, buffer: &mut [u8]) -> io::Result<()> {
        let here = libc::iovec {
            iov_base: buffer.as_mut_ptr().cast(),
            iov_len: buffer.len(),
        };
        let there = libc::iovec {
            iov_base: address as *mut libc::c_void,
            iov_len: buffer.len(),
        };
        // SAFETY: the kernel writes only to `buffer`, and checks the other process's address itself.
        super::checked(unsafe { libc::process_vm_readv(self.0, &here, 1, &there, 1, 0) } as i64)
            .map(drop)
    }

    pub(crate) fn read_number(self, address: u64) -> io::Result<u64> {
        let mut bytes = [0; 8];
        self.read(address, &mut bytes)?;
        Ok(u64::from_ne_bytes(bytes))
    }

    /// The C string at `address`, with U+FFFD for what is not UTF-8. It is cut where the kernel would refuse it as a path.
    pub(crate) fn read_text(self, mut address: u64) -> io::Result<String> {
        let mut text = Vec::new();
        while text.len() <= libc::PATH_MAX as usize {
            let mut buffer = [0; 256];
            let length = (PAGE - address % PAGE).min(256) as usize;
            self.read(address, &mut buffer[..length])?;
            // SAFETY: `strnlen` stays within `length` bytes of the buffer. Unlike a loop of ours, it is optimised.
            let end = unsafe { libc::strnlen(buffer.as_ptr().cast(), length) };
            text.extend_from_slice(&buffer[..end]);
            if end < length {
                break;
            }
            address += length as u64;
        }
        Ok(String::from_utf8(text)
            .unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into_owned()))
    }

    fn in_proc(self, name: &str) -> PathBuf {
        format!("/proc/{}/{name}", self.0).into()
    }

    /// The path that `cwd`, `exe` or `fd/3` stands for. `None` if it has none, like a pipe.
    pub(crate) fn path_of(self, name: &str) -> Option<String> {
        let target = self.in_proc(name).read_link().ok()?;
        target
            .is_absolute()
            .then(|| target.to_string_lossy().into_owned())
    }

    /// The text of a file such as `cmdline` or `environ`.
    pub(crate) fn text_of(self, name: &str) -> String {
        String::from_utf8_lossy(&std::fs::read(self.in_proc(name)).unwrap_or_default()).into_owned()
    }

    /// The thread that a line of `status` names: `Tgid` for its process, or `PPid` for the parent of that.
    pub(super) fn relative(self, field: &str) -> Option<Self> {
        let status = self.text_of("status");
        let id = status
            .lines()
            .find_map(|line| line.strip_prefix(field)?.strip_prefix(':'))?;
        id.trim().parse().ok().map(Self)
    }

    /// The range of the mapping that holds `address`, and the path of its file.
    pub(crate) fn mapping_at(self, address: u64) -> Option<(Range<u64>, String)> {
        for line in self.text_of("maps").lines() {
            let (start, rest) = line.split_once('-')?;
            let (end, rest) = rest.split_once(' ')?;
            let range = u64::from_str_radix(start, 16).ok()?..u64::from_str_radix(end, 16).ok()?;
            if range.contains(&address) {
                return Some((range, rest[rest.find('/')?..].to_owned()));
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
