//! The seccomp filters, which pick out the system calls that [`Call`] knows.
//!
//! A filter is a small BPF program that the kernel runs at each system call. It sees the call's
//! number and arguments, but not the memory that they point to. The filters are generated from
//! [`Call::decode`], so the two cannot disagree about which calls matter.

use super::calls::{Call, WRITING};
use super::checked;
use libc::{
    BPF_ABS, BPF_JEQ, BPF_JMP, BPF_JSET, BPF_LD, BPF_RET, BPF_W, SECCOMP_RET_ALLOW,
    SECCOMP_RET_TRACE, SECCOMP_RET_USER_NOTIF, c_long, sock_filter,
};
use std::io;

/// The kernel's `AUDIT_ARCH_*` for this host.
const ARCHITECTURE: u32 = if cfg!(target_arch = "x86_64") {
    0xc000_003e
} else {
    0xc000_00b7
};

/// No system call has a higher number.
const LAST_CALL: c_long = 511;

// The offsets of the fields of `seccomp_data`, which is a filter's input.
const NUMBER_OFFSET: u32 = 0;
const ARCHITECTURE_OFFSET: u32 = 4;
const ARGUMENTS_OFFSET: u32 = 16;

/// A call passes the filter unseen if one of its arguments has any of these flags.
struct Exception {
    /// The index of that argument.
    argument: u32,
    flags: i32,
}

/// The filter that stops a thread for the tracer at every known call.
pub(super) fn for_tracer() -> Vec<sock_filter> {
    let mut program = start();
    for number in 0..=LAST_CALL {
        if Call::decode(number, &[0; 6]).is_some() {
            let exception = fstat_exception(number);
            add_call(&mut program, number, exception, SECCOMP_RET_TRACE);
        }
    }
    program.push(statement(BPF_RET, SECCOMP_RET_ALLOW));
    program
}

/// The filter that notifies the listener of the calls that only look. Where both filters pick a
/// call, the kernel notifies the listener and does not stop for the tracer.
pub(super) fn for_listener() -> Vec<sock_filter> {
    let mut program = start();
    for number in 0..=LAST_CALL {
        if is_lookup(number) {
            let exception = fstat_exception(number).or(writing_exception(number));
            add_call(&mut program, number, exception, SECCOMP_RET_USER_NOTIF);
        }
    }
    program.push(statement(BPF_RET, SECCOMP_RET_ALLOW));
    program
}

/// Whether the call only looks at a path, unless its flags say otherwise.
pub(super) fn is_lookup(number: c_long) -> bool {
    matches!(Call::decode(number, &[0; 6]), Some(Call::Look(..)))
}

/// Lets `fstat` pass, which the C library makes as one of these calls with an empty path. The file
/// was already seen when it was opened.
fn fstat_exception(number: c_long) -> Option<Exception> {
    match number {
        libc::SYS_newfstatat => Some(Exception {
            argument: 3,
            flags: libc::AT_EMPTY_PATH,
        }),
        libc::SYS_statx => Some(Exception {
            argument: 2,
            flags: libc::AT_EMPTY_PATH,
        }),
        _ => None,
    }
}

/// Leaves an `open` that may write to the tracer, since the listener refuses nothing.
fn writing_exception(number: c_long) -> Option<Exception> {
    match number {
        libc::SYS_openat => Some(Exception {
            argument: 2,
            flags: WRITING,
        }),
        #[cfg(target_arch = "x86_64")]
        libc::SYS_open => Some(Exception {
            argument: 1,
            flags: WRITING,
        }),
        _ => None,
    }
}

/// The start of both filters, which loads the call's number.
///
/// The calls of another architecture have other numbers, so they all pass. The tracer reports a
/// program of that kind when it starts.
fn start() -> Vec<sock_filter> {
    vec![
        load(ARCHITECTURE_OFFSET),
        jump(BPF_JEQ, ARCHITECTURE, 1, 0),
        statement(BPF_RET, SECCOMP_RET_ALLOW),
        load(NUMBER_OFFSET),
    ]
}

/// Appends the instructions that return `action` for the call `number`, and skip any other call.
fn add_call(
    program: &mut Vec<sock_filter>,
    number: c_long,
    exception: Option<Exception>,
    action: u32,
) {
    let mut body = Vec::new();
    if let Some(Exception { argument, flags }) = exception {
        body.push(load(ARGUMENTS_OFFSET + 8 * argument));
        body.push(jump(BPF_JSET, flags as u32, 0, 1));
        body.push(statement(BPF_RET, SECCOMP_RET_ALLOW));
    }
    body.push(statement(BPF_RET, action));
    program.push(jump(BPF_JEQ, number as u32, 0, body.len() as u8));
    program.extend(body);
}

fn load(offset: u32) -> sock_filter {
    statement(BPF_LD | BPF_W | BPF_ABS, offset)
}

fn statement(code: u32, value: u32) -> sock_filter {
    sock_filter {
        code: code as u16,
        jt: 0,
        jf: 0,
        k: value,
    }
}

fn jump(test: u32, value: u32, skip_if_true: u8, skip_if_false: u8) -> sock_filter {
    sock_filter {
        code: (BPF_JMP | test) as u16,
        jt: skip_if_true,
        jf: skip_if_false,
        k: value,
    }
}

/// Puts a filter on the calling thread and on all that it starts. Returns the listener's
/// descriptor, if `flags` ask for a listener.
pub(super) fn install(program: &[sock_filter], flags: libc::c_ulong) -> io::Result<i64> {
    let description = libc::sock_fprog {
        len: program.len() as u16,
        filter: program.as_ptr().cast_mut(),
    };
    // Without this flag, older kernels slow a filtered process down to guard it against speculative
    // execution.
    let flags = flags | libc::SECCOMP_FILTER_FLAG_SPEC_ALLOW;
    // SAFETY: the kernel only reads `description` and the instructions that it points to, which
    // outlive the call.
    unsafe {
        // This is what lets a process without root install a filter.
        checked(libc::prctl(
            libc::PR_SET_NO_NEW_PRIVS,
            1_u64,
            0_u64,
            0_u64,
            0_u64,
        ))?;
        checked(libc::syscall(
            libc::SYS_seccomp,
            libc::SECCOMP_SET_MODE_FILTER,
            flags,
            &raw const description,
        ))
    }
}
