//! `sde_lib.h`: events that a program defines and PAPI counts.

#[cfg(exports_libsde)]
mod exports;

use core::ffi::c_int;

#[allow(missing_docs, clippy::all, clippy::undocumented_unsafe_blocks)]
mod generated {
    include!(concat!(env!("OUT_DIR"), "/sde.rs"));
}

pub use generated::*;
pub use generated::{
    papi_sde_register_counter_cb as papi_sde_register_fp_counter,
    papi_sde_unregister_counter as papi_sde_destroy_counter,
    papi_sde_unregister_counter as papi_sde_destroy_counting_set,
};

/// Packs a version of libsde's interface into one number.
pub const fn PAPI_SDE_VERSION_NUMBER(major: c_int, minor: c_int) -> c_int {
    major << 16 | minor
}
