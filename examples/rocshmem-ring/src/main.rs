//! Two processes, one for each of two GPUs, put their numbers into each other's symmetric memory.
//!
//! The first starts the second and sends it the job's id, so no MPI is needed.

use rocshmem_sys::*;
use std::ffi::c_int;
use std::io::{Error, Read, Result, Write, stdin};
use std::process::{Command, Stdio};

const RANKS: c_int = 2;

unsafe extern "C" {
    safe fn ring_use_gpu(index: c_int) -> c_int;
    fn ring_send(inbox: *mut c_int) -> c_int;
    fn ring_read(inbox: *const c_int, value: *mut c_int) -> c_int;
}

fn main() -> Result<()> {
    let mut id: rocshmem_uniqueid_t = [0; ROCSHMEM_UNIQUE_ID_BYTES];
    if std::env::args()
        .nth(1)
        .is_some_and(|argument| argument == "--second")
    {
        stdin().read_exact(&mut id)?;
        return exchange(1, id);
    }
    // Without the second GPU, the first process would wait for ever.
    check("selecting the second GPU", ring_use_gpu(1))?;
    // SAFETY: the pointer is to a whole id.
    check("rocshmem_get_uniqueid", unsafe {
        rocshmem_get_uniqueid(&mut id)
    })?;
    let mut second = Command::new(std::env::current_exe()?)
        .arg("--second")
        .stdin(Stdio::piped())
        .spawn()?;
    second
        .stdin
        .take()
        .map_or(Ok(()), |mut pipe| pipe.write_all(&id))?;
    let outcome = exchange(0, id);
    if outcome.is_err() {
        second.kill()?;
    }
    outcome.and(check(
        "the second process",
        c_int::from(!second.wait()?.success()),
    ))
}

fn exchange(rank: c_int, mut id: rocshmem_uniqueid_t) -> Result<()> {
    check("selecting a GPU", ring_use_gpu(rank))?;
    let (mut attr, mut received) = (rocshmem_init_attr_t::default(), 0);
    // SAFETY: both processes make these calls in this order, and only HIP touches the GPU's memory.
    unsafe {
        check(
            "rocshmem_set_attr_uniqueid_args",
            rocshmem_set_attr_uniqueid_args(rank, RANKS, &mut id, &mut attr),
        )?;
        check(
            "rocshmem_init_attr",
            rocshmem_init_attr(ROCSHMEM_INIT_WITH_UNIQUEID, &mut attr),
        )?;
        let inbox = rocshmem_malloc(size_of::<c_int>()).cast::<c_int>();
        check("rocshmem_malloc", c_int::from(inbox.is_null()))?;
        check("the kernel", ring_send(inbox))?;
        rocshmem_barrier_all();
        check("reading the result", ring_read(inbox, &mut received))?;
        rocshmem_free(inbox.cast());
        rocshmem_finalize();
    }
    let expected = 100 + (rank + RANKS - 1) % RANKS;
    println!("PE {rank} received {received}, and expected {expected}");
    check("the comparison", c_int::from(received != expected))
}

fn check(what: &str, status: c_int) -> Result<()> {
    if status == 0 {
        Ok(())
    } else {
        Err(Error::other(format!("{what} failed with status {status}")))
    }
}
