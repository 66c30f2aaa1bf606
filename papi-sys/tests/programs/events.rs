//! An event set, for the programs in this directory.
#![allow(dead_code)]

use papi_sys::*;
use std::ffi::{CString, c_int};

pub struct Events {
    set: c_int,
    count: usize,
}

pub fn initialise() {
    // SAFETY: only the main thread calls PAPI, and a second initialisation does nothing.
    assert_eq!(
        unsafe { PAPI_library_init(PAPI_VER_CURRENT) },
        PAPI_VER_CURRENT
    );
}

impl Events {
    pub fn start(names: impl IntoIterator<Item = String>) -> Self {
        initialise();
        let mut events = Self {
            set: PAPI_NULL,
            count: 0,
        };
        // SAFETY: PAPI is initialised, and each pointer outlives its call.
        unsafe {
            assert_eq!(PAPI_create_eventset(&mut events.set), PAPI_OK);
            for name in names {
                let name = CString::new(name).unwrap();
                assert_eq!(
                    PAPI_add_named_event(events.set, name.as_ptr()),
                    PAPI_OK,
                    "{name:?}"
                );
                events.count += 1;
            }
            assert_eq!(PAPI_start(events.set), PAPI_OK);
        }
        events
    }

    /// The values that `PAPI_read`, `PAPI_accum` or `PAPI_stop` gives.
    pub fn values(&self, call: unsafe extern "C" fn(c_int, *mut i64) -> c_int) -> Vec<i64> {
        let mut values = vec![0; self.count];
        // SAFETY: there is room for one value for each event.
        assert_eq!(unsafe { call(self.set, values.as_mut_ptr()) }, PAPI_OK);
        values
    }
}
