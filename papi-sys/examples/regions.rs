//! Measures named regions in several threads with PAPI's high-level API.
//!
//! `PAPI_EVENTS` chooses the events. PAPI writes `papi_hl_output/rank_*.json` when the program
//! ends, and prints it too if `PAPI_REPORT` is set:
//!
//! ```sh
//! PAPI_EVENTS=perf::TASK-CLOCK,appio:::WRITE_BYTES PAPI_REPORT=1 cargo run -p papi-sys --features appio --example regions
//! ```

use papi_sys::{PAPI_OK, PAPI_hl_region_begin, PAPI_hl_region_end, PAPI_hl_stop};
use std::ffi::{CStr, c_int};
use std::{fs, hint, io, thread};

const THREADS: u64 = 4;

fn main() -> io::Result<()> {
    let workers: Vec<_> = (1..=THREADS)
        .map(|share| thread::spawn(move || work(share)))
        .collect();
    for worker in workers {
        worker
            .join()
            .map_err(|_| io::Error::other("a thread panicked"))??;
    }
    Ok(())
}

/// Each thread has its own counters, so the report shows work in proportion to `share`.
fn work(share: u64) -> io::Result<()> {
    region(c"compute", || {
        (0..share * 2_000_000).map(hint::black_box).sum::<u64>()
    })?;
    region(c"write", || {
        fs::write("/dev/null", vec![0; share as usize * 1000])
    })??;
    // SAFETY: this thread has no open region. The call frees its counters, and keeps its results.
    check(unsafe { PAPI_hl_stop() })
}

/// Runs `body` as the region `name`. The first region of the program initialises PAPI.
fn region<T>(name: &CStr, body: impl FnOnce() -> T) -> io::Result<T> {
    // SAFETY: the name is a C string, and the high-level API may be called from any thread.
    check(unsafe { PAPI_hl_region_begin(name.as_ptr()) })?;
    let result = body();
    // SAFETY: the same holds, and this thread began the region.
    check(unsafe { PAPI_hl_region_end(name.as_ptr()) })?;
    Ok(result)
}

fn check(code: c_int) -> io::Result<()> {
    if code == PAPI_OK {
        return Ok(());
    }
    Err(io::Error::other(format!(
        "PAPI returned {code}; PAPI_HL_VERBOSE=1 says why, and PAPI_EVENTS names other events"
    )))
}
