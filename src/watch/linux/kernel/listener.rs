//! The quick way to see lookups, which are nearly all of a build's calls.
//!
//! Since Linux 6.6, the kernel can switch between a process and its listener on one core. That takes a third of the time
//! of a stop for ptrace. The listener never refuses a call, so without it the tracer simply sees the same.

use super::{Call, Events, Thread, checked, filter, registers};
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};

// The requests and the flag of `linux/seccomp.h`.
const RECEIVE: u64 = 0xc050_2100;
const SEND: u64 = 0xc018_2101;
const SET_FLAGS: u64 = 0x4008_2104;
const WAKE_ON_THIS_CORE: u64 = 1;

/// Filters the calling thread, and returns the descriptor on which its lookups and those of its children arrive.
/// A container may have a listener of its own, and then there can be no second one.
pub(super) fn install() -> Option<OwnedFd> {
    if !registers::CAN_RESTART_CALLS || kernel_version()? < [6, 6] {
        return None;
    }
    let descriptor = filter::install(
        &filter::for_listener(),
        libc::SECCOMP_FILTER_FLAG_NEW_LISTENER,
    )
    .ok()?;
    // SAFETY: the kernel has just made the descriptor for us, and this request takes a plain number.
    unsafe {
        libc::syscall(libc::SYS_ioctl, descriptor, SET_FLAGS, WAKE_ON_THIS_CORE);
        Some(OwnedFd::from_raw_fd(descriptor as i32))
    }
}

fn kernel_version() -> Option<[u32; 2]> {
    let release = std::fs::read_to_string("/proc/sys/kernel/osrelease").ok()?;
    let mut numbers = release.split(|c: char| !c.is_ascii_digit());
    Some([numbers.next()?.parse().ok()?, numbers.next()?.parse().ok()?])
}

/// Reports each lookup and lets it go on, until no thread has the filter any more.
pub(super) fn serve(listener: &OwnedFd, events: &dyn Events) {
    let descriptor = listener.as_raw_fd();
    loop {
        let mut waited_for = libc::pollfd {
            fd: descriptor,
            events: libc::POLLIN,
            revents: 0,
        };
        // SAFETY: the pointer leads to one `pollfd`.
        if checked(unsafe { libc::poll(&raw mut waited_for, 1, -1) }).is_err() {
            continue;
        }
        if waited_for.revents & libc::POLLHUP != 0 {
            return;
        }
        // SAFETY: the structure holds only numbers, and the kernel wants it zeroed.
        let mut notice: libc::seccomp_notif = unsafe { std::mem::zeroed() };
        // SAFETY: this request fills one `seccomp_notif`. It fails if a signal has interrupted the call meanwhile.
        if unsafe { libc::syscall(libc::SYS_ioctl, descriptor, RECEIVE, &raw mut notice) } != 0 {
            continue;
        }
        if let Some(call) = Call::decode(notice.data.nr.into(), &notice.data.args) {
            events.called(
                Thread(notice.pid as i32),
                call,
                notice.data.instruction_pointer,
            );
        }
        let flags = libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32;
        let reply = libc::seccomp_notif_resp {
            id: notice.id,
            val: 0,
            error: 0,
            flags,
        };
        // SAFETY: this request reads one `seccomp_notif_resp`.
        unsafe { libc::syscall(libc::SYS_ioctl, descriptor, SEND, &raw const reply) };
    }
}
