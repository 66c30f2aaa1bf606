//! Cancels a thread that waits in `read`, as C code in the same program may.

use std::ffi::{c_int, c_void};
use std::os::fd::AsRawFd;
use std::os::unix::thread::RawPthread;
use std::ptr::{null, null_mut};

type Start = extern "C-unwind" fn(*mut c_void) -> *mut c_void;

unsafe extern "C" {
    fn pthread_create(
        thread: *mut RawPthread,
        attributes: *const c_void,
        start: Start,
        data: *mut c_void,
    ) -> c_int;
    fn pthread_cancel(thread: RawPthread) -> c_int;
    fn pthread_join(thread: RawPthread, result: *mut *mut c_void) -> c_int;
}

unsafe extern "C-unwind" {
    fn read(fd: c_int, data: *mut u8, size: usize) -> isize;
}

extern "C-unwind" fn wait_for_input(fd: *mut c_void) -> *mut c_void {
    // SAFETY: the buffer holds one byte, and the frame has nothing to drop when it is unwound.
    unsafe { read(fd.addr() as c_int, &mut 0, 1) };
    null_mut()
}

fn main() -> std::io::Result<()> {
    let (reader, _writer) = std::io::pipe()?;
    let (mut thread, mut result) = (0, null_mut());
    // SAFETY: the pointers are to live variables, and the thread is joined once.
    unsafe {
        assert_eq!(papi_sys::PAPI_is_initialized(), 0);
        assert_eq!(
            pthread_create(&mut thread, null(), wait_for_input, reader.as_raw_fd() as _),
            0
        );
        assert_eq!(pthread_cancel(thread), 0);
        assert_eq!(pthread_join(thread, &mut result), 0);
    }
    // PTHREAD_CANCELED is -1.
    println!("{}", result.addr() as isize);
    Ok(())
}
