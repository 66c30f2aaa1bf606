//! Defines three kinds of event, and has PAPI count them.

mod events;

use papi_sys::*;
use std::ffi::c_void;
use std::ptr::null_mut;
use std::sync::atomic::{AtomicI64, Ordering};

static STEPS: AtomicI64 = AtomicI64::new(100);

unsafe extern "C" fn depth(_: *mut c_void) -> i64 {
    7
}

fn main() {
    let mut retries = null_mut();
    // SAFETY: the names are C strings, and the counter and the function live as long as the
    // program.
    unsafe {
        let library = papi_sde_init(c"solver".as_ptr());
        let (delta, instant) = (PAPI_SDE_RO | PAPI_SDE_DELTA, PAPI_SDE_RO | PAPI_SDE_INSTANT);
        let results = [
            papi_sde_register_counter(
                library,
                c"steps".as_ptr(),
                delta,
                PAPI_SDE_long_long,
                STEPS.as_ptr().cast(),
            ),
            papi_sde_create_counter(library, c"retries".as_ptr(), delta, &mut retries),
            papi_sde_register_fp_counter(
                library,
                c"depth".as_ptr(),
                instant,
                PAPI_SDE_long_long,
                Some(depth),
                null_mut(),
            ),
        ];
        assert_eq!(results, [SDE_OK; 3]);
    }
    let events = events::Events::start(
        ["steps", "retries", "depth"].map(|name| format!("sde:::solver::{name}")),
    );
    STEPS.fetch_add(40, Ordering::Relaxed);
    // SAFETY: the handle is that of a created counter.
    assert_eq!(unsafe { papi_sde_inc_counter(retries, 12) }, SDE_OK);
    println!("{:?}", events.values(PAPI_stop));
}
