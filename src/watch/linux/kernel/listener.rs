//! Receiving lookups through a seccomp listener, which is quicker than ptrace.
//!
//! Lookups are nearly all of the calls that a build is stopped at. Since Linux 6.6, the kernel can
//! switch between a process and its listener on one core, which takes a third of the time of a stop
//! for ptrace. The listener never refuses a call, so it is only an optimisation: without it, the
//! tracer sees the same lookups.

use super::{Call, Events, Thread, checked, filter, registers};
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};

// The `SECCOMP_IOCTL_NOTIF_*` requests and `SECCOMP_USER_NOTIF_FD_SYNC_WAKE_UP`, which are defined
// in `linux/seccomp.h`.
const RECEIVE: u64 = 0xc050_2100;
const SEND: u64 = 0xc018_2101;
const SET_FLAGS: u64 = 0x4008_2104;
const WAKE_ON_THIS_CORE: u64 = 1;

/// Filters the calling thread, and returns the descriptor on which its lookups and those of its
/// children arrive.
///
/// Returns `None` where a listener would not work or would not be faster. A container may have a
/// listener of its own, and then there can be no second one.
pub(super) fn install() -> Option<OwnedFd> {
    if !registers::CAN_RESTART_CALLS || kernel_version()? < [6, 6] {
        return None;
    }
    let program = filter::for_listener();
    let descriptor = filter::install(&program, libc::SECCOMP_FILTER_FLAG_NEW_LISTENER).ok()?;
    // SAFETY: the kernel has just made the descriptor for us, and the request takes a plain number.
    unsafe {
        libc::syscall(libc::SYS_ioctl, descriptor, SET_FLAGS, WAKE_ON_THIS_CORE);
        Some(OwnedFd::from_raw_fd(descriptor as i32))
    }
}

/// The major and minor version of the running kernel.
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
        // SAFETY: this request fills one `seccomp_notif`.
        if unsafe { libc::syscall(libc::SYS_ioctl, descriptor, RECEIVE, &raw mut notice) } != 0 {
            // A signal has interrupted the call since `poll` returned.
            continue;
        }
        if let Some(call) = Call::decode(notice.data.nr.into(), &notice.data.args) {
            let thread = Thread(notice.pid as i32);
            events.called(thread, call, notice.data.instruction_pointer);
        }
        let reply = libc::seccomp_notif_resp {
            id: notice.id,
            val: 0,
            error: 0,
            flags: libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32,
        };
        // SAFETY: this request reads one `seccomp_notif_resp`.
        unsafe { libc::syscall(libc::SYS_ioctl, descriptor, SEND, &raw const reply) };
    }
}
