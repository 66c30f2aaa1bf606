//! A shared library that defines one event. It is compiled twice, as `first` and as `second`.

use papi_sys::*;
use std::ffi::c_void;
use std::ptr::null_mut;

static mut COUNTER: *mut c_void = null_mut();

#[cfg_attr(first, unsafe(export_name = "first_work"))]
#[cfg_attr(second, unsafe(export_name = "second_work"))]
extern "C" fn work(steps: i64) {
    let name = if cfg!(first) { c"first" } else { c"second" };
    // SAFETY: the names are C strings, and the application has one thread.
    unsafe {
        if COUNTER.is_null() {
            let library = papi_sde_init(name.as_ptr());
            papi_sde_create_counter(library, c"steps".as_ptr(), PAPI_SDE_DELTA, &raw mut COUNTER);
        }
        assert_eq!(papi_sde_inc_counter(COUNTER, steps), SDE_OK);
    }
}
