//! Reading and changing the registers of a thread that is stopped for the tracer.
//!
//! The registers hold a system call's number and arguments, and changing them makes the call fail.
//! Each architecture has its own names for them, so each has its own methods here.

use super::{Thread, checked};
use libc::{c_long, user_regs_struct};
use std::io;

/// Whether [`Registers::restart_interrupted_lookup`] works, which the listener depends on. On
/// AArch64, the kernel decides whether to restart a call before it tells the tracer of the signal.
pub(super) const CAN_RESTART_CALLS: bool = cfg!(target_arch = "x86_64");

/// The kernel's `NT_PRSTATUS`.
const GENERAL_REGISTERS: usize = 1;

pub(super) struct Registers {
    thread: Thread,
    values: user_regs_struct,
}

impl Registers {
    /// Returns `None` if the thread has died, or runs a program of another architecture.
    pub(super) fn of(thread: Thread) -> Option<Self> {
        // SAFETY: the structure holds only numbers.
        let mut values: user_regs_struct = unsafe { std::mem::zeroed() };
        let size = transfer(
            libc::PTRACE_GETREGSET.into(),
            thread,
            GENERAL_REGISTERS,
            &mut values,
        )
        .ok()?;
        // The registers of a 32-bit program are fewer and smaller.
        if size != size_of::<user_regs_struct>() {
            return None;
        }
        Some(Self { thread, values })
    }

    /// Writes the registers back. A failure only means that the thread has been killed.
    fn store(mut self) {
        let _ = transfer(
            libc::PTRACE_SETREGSET.into(),
            self.thread,
            GENERAL_REGISTERS,
            &mut self.values,
        );
    }
}

#[cfg(target_arch = "x86_64")]
impl Registers {
    pub(super) fn call_number(&self) -> c_long {
        self.values.orig_rax as c_long
    }

    pub(super) fn arguments(&self) -> [u64; 6] {
        let values = &self.values;
        [
            values.rdi, values.rsi, values.rdx, values.r10, values.r8, values.r9,
        ]
    }

    pub(super) fn instruction_address(&self) -> u64 {
        self.values.rip
    }

    /// Has the call fail with `errno`. The kernel skips a call whose number is -1.
    pub(super) fn fail_call(mut self, errno: i32) {
        self.values.orig_rax = u64::MAX;
        self.values.rax = -i64::from(errno) as u64;
        self.store();
    }

    /// If a signal has interrupted a lookup, has the kernel repeat it after the signal's handler.
    ///
    /// A signal interrupts the wait for the listener, but no program expects `EINTR` from `stat`. A
    /// shell would take it to mean that the file is absent.
    pub(super) fn restart_interrupted_lookup(mut self) {
        /// The kernel's `-ERESTARTSYS`, which becomes `EINTR` unless the handler has `SA_RESTART`.
        const RESTART_IF_ASKED: i64 = -512;
        /// The kernel's `-ERESTARTNOINTR`.
        const RESTART_ALWAYS: i64 = -513;
        if self.values.rax as i64 == RESTART_IF_ASKED
            && super::filter::is_lookup(self.call_number())
        {
            self.values.rax = RESTART_ALWAYS as u64;
            self.store();
        }
    }
}

#[cfg(target_arch = "aarch64")]
impl Registers {
    pub(super) fn call_number(&self) -> c_long {
        self.values.regs[8] as c_long
    }

    pub(super) fn arguments(&self) -> [u64; 6] {
        std::array::from_fn(|at| self.values.regs[at])
    }

    pub(super) fn instruction_address(&self) -> u64 {
        self.values.pc
    }

    /// Has the call fail with `errno`. The kernel skips a call whose number is -1.
    pub(super) fn fail_call(mut self, errno: i32) {
        /// The kernel's `NT_ARM_SYSTEM_CALL`.
        const CALL_NUMBER: usize = 0x404;
        let _ = transfer(
            libc::PTRACE_SETREGSET.into(),
            self.thread,
            CALL_NUMBER,
            &mut -1_i32,
        );
        self.values.regs[0] = -i64::from(errno) as u64;
        self.store();
    }

    /// There is no listener on this architecture, so no lookup is interrupted.
    pub(super) fn restart_interrupted_lookup(self) {}
}

/// Gets or sets one set of registers, and returns its size. `T` must hold only numbers.
fn transfer<T>(request: i64, thread: Thread, set: usize, values: &mut T) -> io::Result<usize> {
    let mut buffer = libc::iovec {
        iov_base: std::ptr::from_mut(values).cast(),
        iov_len: size_of::<T>(),
    };
    // SAFETY: the kernel touches no more of `values` than `buffer` says, and any bytes are valid
    // numbers.
    checked(unsafe {
        libc::syscall(
            libc::SYS_ptrace,
            request,
            c_long::from(thread.0),
            set,
            &raw mut buffer,
        )
    })?;
    Ok(buffer.iov_len)
}
