//! Decoding the system calls that name a path, an address or another process.
//!
//! Linux has many calls for each operation, such as `stat`, `newfstatat` and `statx`. They are
//! reduced to the few cases of [`Call`]. A pointer stays an address in the caller's memory here,
//! and is read only if it is needed.

use crate::watch::Question;
use libc::{
    AT_FDCWD, AT_SYMLINK_NOFOLLOW, O_ACCMODE, O_CREAT, O_EXCL, O_NOFOLLOW, O_PATH, O_TRUNC, c_long,
};

/// The flags with which `open` may change a file.
pub(super) const WRITING: i32 = O_ACCMODE | O_CREAT | O_TRUNC;

// The libc crate lacks these calls on some architectures. The newer ones have the same number
// everywhere.
const SYS_FCHMODAT2: c_long = 452;
const SYS_SETXATTRAT: c_long = 463;
const SYS_REMOVEXATTRAT: c_long = 466;
#[cfg(target_arch = "aarch64")]
const SYS_RENAMEAT: c_long = 38;
#[cfg(target_arch = "x86_64")]
const SYS_RENAMEAT: c_long = libc::SYS_renameat;

/// A path as the arguments of a call give it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct PathArgument {
    /// The descriptor at which a relative path starts, or `AT_FDCWD`.
    pub(crate) start: i32,
    /// The address of the path's text. With 0, the call is about the descriptor itself.
    pub(crate) text: u64,
}

/// What a call does to a path.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Change {
    /// Writes or makes the file that the path leads to.
    Write,
    /// Makes something, and fails if the name is taken.
    Create,
    /// Changes the mode, owner or times of what the path leads to.
    Attributes,
    /// Replaces the directory entry, or changes its attributes. A link there is not followed.
    Entry,
    /// Removes the directory entry.
    Remove,
}

impl Change {
    /// Whether the change goes to a link's target, if the last component of the path is a link.
    pub(crate) fn follows_last_link(self) -> bool {
        matches!(self, Self::Write | Self::Attributes)
    }
}

/// A system call, reduced to what matters to the watcher.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Call {
    /// Reads or examines a path, and changes nothing.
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
        /// The address of the target's text.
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
    /// Signals a process, or a group of them if the id is not positive, as `kill` does.
    Signal(i32),
    /// Signals the process that this descriptor stands for.
    SignalThroughDescriptor(i32),
    /// Sets up io_uring, through which a program could open files unseen.
    Unwatchable,
}

/// The six arguments of a system call. The methods take the index of an argument.
struct CallArguments<'a>(&'a [u64; 6]);

impl CallArguments<'_> {
    fn integer(&self, index: usize) -> i32 {
        self.0[index] as i32
    }

    /// A path that starts at the working directory if it is relative.
    fn path(&self, index: usize) -> PathArgument {
        PathArgument {
            start: AT_FDCWD,
            text: self.0[index],
        }
    }

    /// A directory's descriptor and the path after it, as the calls that end in `at` take them.
    fn path_at(&self, index: usize) -> PathArgument {
        PathArgument {
            start: self.0[index] as i32,
            text: self.0[index + 1],
        }
    }

    /// A descriptor that stands for its own file.
    fn descriptor(&self, index: usize) -> PathArgument {
        PathArgument {
            start: self.0[index] as i32,
            text: 0,
        }
    }

    /// A call such as `fstatat`, which has its flags at `flags_index`.
    fn examine_at(&self, flags_index: usize) -> Call {
        if self.integer(flags_index) & AT_SYMLINK_NOFOLLOW == 0 {
            Call::Look(self.path_at(0), Question::Kind)
        } else {
            Call::Look(self.path_at(0), Question::Link)
        }
    }

    /// A call such as `fchownat`, which has its flags at `flags_index`.
    fn set_attributes_at(&self, flags_index: usize) -> Call {
        if self.integer(flags_index) & AT_SYMLINK_NOFOLLOW == 0 {
            Call::Change(self.path_at(0), Change::Attributes)
        } else {
            Call::Change(self.path_at(0), Change::Entry)
        }
    }
}

impl Call {
    /// Returns `None` for a call that is of no interest.
    pub(super) fn decode(number: c_long, arguments: &[u64; 6]) -> Option<Self> {
        let args = CallArguments(arguments);
        Some(match number {
            libc::SYS_openat => Self::open(args.path_at(0), args.integer(2)),
            libc::SYS_openat2 => Self::OpenAsDescribed(args.path_at(0), arguments[2]),
            libc::SYS_newfstatat | libc::SYS_faccessat2 => args.examine_at(3),
            libc::SYS_statx => args.examine_at(2),
            libc::SYS_faccessat => Self::Look(args.path_at(0), Question::Kind),
            libc::SYS_readlinkat => Self::Look(args.path_at(0), Question::Link),
            libc::SYS_getdents64 => Self::Look(args.descriptor(0), Question::Listing),
            libc::SYS_execve => Self::Execute(args.path(0)),
            libc::SYS_execveat => Self::Execute(args.path_at(0)),
            libc::SYS_chdir => Self::EnterDirectory(args.path(0)),
            libc::SYS_fchdir => Self::EnterDirectory(args.descriptor(0)),
            libc::SYS_mkdirat | libc::SYS_mknodat => Self::Change(args.path_at(0), Change::Create),
            libc::SYS_unlinkat => Self::Change(args.path_at(0), Change::Remove),
            libc::SYS_truncate => Self::Change(args.path(0), Change::Write),
            libc::SYS_fchmodat => Self::Change(args.path_at(0), Change::Attributes),
            SYS_FCHMODAT2 | libc::SYS_utimensat => args.set_attributes_at(3),
            SYS_SETXATTRAT | SYS_REMOVEXATTRAT => args.set_attributes_at(2),
            libc::SYS_fchownat => args.set_attributes_at(4),
            libc::SYS_fchmod | libc::SYS_fchown => {
                Self::Change(args.descriptor(0), Change::Attributes)
            }
            libc::SYS_setxattr | libc::SYS_removexattr => {
                Self::Change(args.path(0), Change::Attributes)
            }
            libc::SYS_lsetxattr | libc::SYS_lremovexattr => {
                Self::Change(args.path(0), Change::Entry)
            }
            SYS_RENAMEAT | libc::SYS_renameat2 => Self::Rename {
                from: args.path_at(0),
                to: args.path_at(2),
            },
            libc::SYS_linkat => Self::HardLink {
                from: args.path_at(0),
                to: args.path_at(2),
            },
            libc::SYS_symlinkat => Self::SymbolicLink {
                target: arguments[0],
                link: args.path_at(1),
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
            libc::SYS_kill | libc::SYS_tgkill => Self::Signal(args.integer(0)),
            libc::SYS_pidfd_send_signal => Self::SignalThroughDescriptor(args.integer(0)),
            libc::SYS_io_uring_setup => Self::Unwatchable,
            _ => return Self::decode_older(number, arguments),
        })
    }

    /// Decodes the old calls such as `open`. AArch64 has only their successors, such as `openat`.
    #[cfg(target_arch = "x86_64")]
    fn decode_older(number: c_long, arguments: &[u64; 6]) -> Option<Self> {
        let args = CallArguments(arguments);
        Some(match number {
            libc::SYS_open => Self::open(args.path(0), args.integer(1)),
            libc::SYS_stat | libc::SYS_access => Self::Look(args.path(0), Question::Kind),
            libc::SYS_lstat | libc::SYS_readlink => Self::Look(args.path(0), Question::Link),
            libc::SYS_getdents => Self::Look(args.descriptor(0), Question::Listing),
            libc::SYS_creat => Self::Change(args.path(0), Change::Write),
            libc::SYS_mkdir | libc::SYS_mknod => Self::Change(args.path(0), Change::Create),
            libc::SYS_unlink | libc::SYS_rmdir => Self::Change(args.path(0), Change::Remove),
            libc::SYS_chmod | libc::SYS_chown | libc::SYS_utime | libc::SYS_utimes => {
                Self::Change(args.path(0), Change::Attributes)
            }
            libc::SYS_futimesat => Self::Change(args.path_at(0), Change::Attributes),
            libc::SYS_lchown => Self::Change(args.path(0), Change::Entry),
            libc::SYS_rename => Self::Rename {
                from: args.path(0),
                to: args.path(1),
            },
            libc::SYS_link => Self::HardLink {
                from: args.path(0),
                to: args.path(1),
            },
            libc::SYS_symlink => Self::SymbolicLink {
                target: arguments[0],
                link: args.path(1),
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
