//! Prints the nanoseconds that a one-byte write to /dev/null takes in a program with appio that
//! counts nothing: through the standard library, or with `bare` as the system call alone.

use std::fs::File;
use std::hint::black_box;
use std::io::Write;
use std::os::fd::AsRawFd;
use std::time::Instant;

const ROUNDS: u32 = 5_000_000;
const SYS_WRITE: i64 = if cfg!(target_arch = "x86_64") { 1 } else { 64 };

unsafe extern "C" {
    fn syscall(number: i64, ...) -> i64;
}

fn main() -> std::io::Result<()> {
    black_box(papi_sys::PAPI_library_init as *const ());
    let is_bare = std::env::args().any(|argument| argument == "bare");
    let mut null = File::create("/dev/null")?;
    let started = Instant::now();
    for _ in 0..ROUNDS {
        if is_bare {
            // SAFETY: the descriptor is open, and the buffer holds the one byte.
            assert_eq!(unsafe { syscall(SYS_WRITE, null.as_raw_fd(), b"x".as_ptr(), 1_usize) }, 1);
        } else {
            null.write_all(b"x")?;
        }
    }
    println!("{}", started.elapsed().as_secs_f64() * 1e9 / f64::from(ROUNDS));
    Ok(())
}
