//! The system calls that name a path, an address or another process, and what their arguments mean.

use crate::watch::Question;
use libc::{
    AT_FDCWD, AT_SYMLINK_NOFOLLOW, O_ACCMODE, O_CREAT, O_EXCL, O_NOFOLLOW, O_PATH, O_TRUNC, c_long,
};

/// The flags with which `open` may change a file.
pub(super) const WRITING: i32 = O_ACCMODE | O_CREAT | O_TRUNC;

// These have one number on every architecture, and the libc crate lacks them on some.
const SYS_FCHMODAT2: c_long = 452;
const SYS_SETXATTRAT: c_long = 463;
const SYS_REMOVEXATTRAT: c_long = 466;
#[cfg(target_arch = "aarch64")]
const SYS_RENAMEAT: c_long = 38;
#[cfg(target_arch = "x86_64")]
const SYS_RENAMEAT: c_long = libc::SYS_renameat;

/// A path as a call gives it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct PathArgument {
    /// The descriptor at which a relative path starts, or `AT_FDCWD`.
    pub(crate) start: i32,
    /// The address of its text. With 0, the descriptor itself is meant.
    pub(crate) text: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Change {
    /// Writes or makes the file that the path leads to.
    Write,
    /// Makes something, and fails if the name is taken.
    Create,
    /// Changes the mode, owner or times of what the path leads to.
    Attributes,
    /// Changes the last part of the path itself, even if it is a link.
    Entry,
    Remove,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Call {
    Look(PathArgument, Question),
    Change(PathArgument, Change),
    /// `openat2`, whose flags are in memory at this address.
    OpenAsDescribed(PathArgument, u64),
    Execute(PathArgument),
    EnterDirectory(PathArgument),
    Rename {
        from: PathArgument,
        to: PathArgument,
    },
    HardLink {
        from: PathArgument,
        to: PathArgument,
    },
    SymbolicLink {
        target: u64,
        link: PathArgument,
    },
    /// Connects or sends to the `sockaddr` at this address.
    Connect {
        address: u64,
        length: u64,
    },
    /// Sends the `msghdr` at this address.
    SendMessage(u64),
    /// Signals what `kill` means by this id.
    Signal(i32),
    /// Signals the process that this descriptor stands for.
    SignalThroughDescriptor(i32),
    /// Sets up io_uring, through which a program could open files unseen.
    Unwatchable,
}

impl Call {
    /// `None` for a call that is of no interest.
    pub(super) fn decode(number: c_long, arguments: &[u64; 6]) -> Option<Self> {
        let integer = |at: usize| arguments[at] as i32;
        let path = |at: usize| PathArgument {
            start: AT_FDCWD,
            text: arguments[at],
        };
        let path_at = |at: usize| PathArgument {
            start: integer(at),
            text: arguments[at + 1],
        };
        let descriptor = || PathArgument {
            start: integer(0),
            text: 0,
        };
        let follows = |at: usize| integer(at) & AT_SYMLINK_NOFOLLOW == 0;
        let stat = |at: usize| {
            Self::Look(
                path_at(0),
                if follows(at) {
                    Question::Kind
                } else {
                    Question::Link
                },
            )
        };
        let attributes = |at: usize| {
            Self::Change(
                path_at(0),
                if follows(at) {
                    Change::Attributes
                } else {
                    Change::Entry
                },
            )
        };
        Some(match number {
            libc::SYS_openat => Self::open(path_at(0), integer(2)),
            libc::SYS_openat2 => Self::OpenAsDescribed(path_at(0), arguments[2]),
            libc::SYS_newfstatat | libc::SYS_faccessat2 => stat(3),
            libc::SYS_statx => stat(2),
            libc::SYS_faccessat => Self::Look(path_at(0), Question::Kind),
            libc::SYS_readlinkat => Self::Look(path_at(0), Question::Link),
            libc::SYS_getdents64 => Self::Look(descriptor(), Question::Listing),
            libc::SYS_execve => Self::Execute(path(0)),
            libc::SYS_execveat => Self::Execute(path_at(0)),
            libc::SYS_chdir => Self::EnterDirectory(path(0)),
            libc::SYS_fchdir => Self::EnterDirectory(descriptor()),
            libc::SYS_mkdirat | libc::SYS_mknodat => Self::Change(path_at(0), Change::Create),
            libc::SYS_unlinkat => Self::Change(path_at(0), Change::Remove),
            libc::SYS_truncate => Self::Change(path(0), Change::Write),
            libc::SYS_fchmodat => Self::Change(path_at(0), Change::Attributes),
            SYS_FCHMODAT2 | libc::SYS_utimensat => attributes(3),
            SYS_SETXATTRAT | SYS_REMOVEXATTRAT => attributes(2),
            libc::SYS_fchownat => attributes(4),
            libc::SYS_fchmod | libc::SYS_fchown => Self::Change(descriptor(), Change::Attributes),
            libc::SYS_setxattr | libc::SYS_removexattr => Self::Change(path(0), Change::Attributes),
            libc::SYS_lsetxattr | libc::SYS_lremovexattr => Self::Change(path(0), Change::Entry),
            SYS_RENAMEAT | libc::SYS_renameat2 => Self::Rename {
                from: path_at(0),
                to: path_at(2),
            },
            libc::SYS_linkat => Self::HardLink {
                from: path_at(0),
                to: path_at(2),
            },
            libc::SYS_symlinkat => Self::SymbolicLink {
                target: arguments[0],
                link: path_at(1),
            },
            libc::SYS_connect => Self::Connect {
                address: arguments[1],
                length: arguments[2],
            },
            libc::SYS_sendto => Self::Connect {
                address: arguments[4],
                length: arguments[5],
            },
            libc::SYS_sendmsg | libc::SYS_sendmmsg => Self::SendMessage(arguments[1]),
            libc::SYS_kill | libc::SYS_tgkill => Self::Signal(integer(0)),
            libc::SYS_pidfd_send_signal => Self::SignalThroughDescriptor(integer(0)),
            libc::SYS_io_uring_setup => Self::Unwatchable,
            _ => return Self::decode_older(number, arguments),
        })
    }

    /// x86_64 still has the calls that the ones ending in `at` have replaced.
    #[cfg(target_arch = "x86_64")]
    fn decode_older(number: c_long, arguments: &[u64; 6]) -> Option<Self> {
        let path = |at: usize| PathArgument {
            start: AT_FDCWD,
            text: arguments[at],
        };
        let at_descriptor = |text: u64| PathArgument {
            start: arguments[0] as i32,
            text,
        };
        Some(match number {
            libc::SYS_open => Self::open(path(0), arguments[1] as i32),
            libc::SYS_stat | libc::SYS_access => Self::Look(path(0), Question::Kind),
            libc::SYS_lstat | libc::SYS_readlink => Self::Look(path(0), Question::Link),
            libc::SYS_getdents => Self::Look(at_descriptor(0), Question::Listing),
            libc::SYS_creat => Self::Change(path(0), Change::Write),
            libc::SYS_mkdir | libc::SYS_mknod => Self::Change(path(0), Change::Create),
            libc::SYS_unlink | libc::SYS_rmdir => Self::Change(path(0), Change::Remove),
            libc::SYS_chmod | libc::SYS_chown | libc::SYS_utime | libc::SYS_utimes => {
                Self::Change(path(0), Change::Attributes)
            }
            libc::SYS_futimesat => Self::Change(at_descriptor(arguments[1]), Change::Attributes),
            libc::SYS_lchown => Self::Change(path(0), Change::Entry),
            libc::SYS_rename => Self::Rename {
                from: path(0),
                to: path(1),
            },
            libc::SYS_link => Self::HardLink {
                from: path(0),
                to: path(1),
            },
            libc::SYS_symlink => Self::SymbolicLink {
                target: arguments[0],
                link: path(1),
            },
            _ => return None,
        })
    }

    #[cfg(target_arch = "aarch64")]
    fn decode_older(_number: c_long, _arguments: &[u64; 6]) -> Option<Self> {
        None
    }

    /// What `open` does with these flags.
    pub(crate) fn open(path: PathArgument, flags: i32) -> Self {
        if flags & (O_PATH | O_NOFOLLOW) == O_PATH | O_NOFOLLOW {
            Self::Look(path, Question::Link)
        } else if flags & WRITING == 0 {
            Self::Look(path, Question::Content)
        } else if flags & (O_CREAT | O_EXCL) == O_CREAT | O_EXCL {
            Self::Change(path, Change::Create)
        } else {
            Self::Change(path, Change::Write)
        }
    }
}
