#![doc = include_str!("../README.md")]
#![no_std]
#![allow(non_camel_case_types, non_snake_case, non_upper_case_globals)]

use core::ffi::{c_char, c_int};

#[macro_use]
mod summaries;

#[allow(missing_docs, clippy::all, clippy::undocumented_unsafe_blocks)]
mod generated {
    include!(concat!(env!("OUT_DIR"), "/papi.rs"));
}

pub use generated::*;

#[cfg(feature = "dlopen")]
pub mod dlopen;

#[cfg(feature = "sde")]
mod sde;
#[cfg(feature = "sde")]
pub use sde::*;

/// The whole version of the header in use. [`PAPI_library_init`] takes [`PAPI_VER_CURRENT`].
pub const PAPI_VERSION: c_int = match c_int::from_str_radix(env!("PAPI_SYS_VERSION"), 10) {
    // Without a header the script writes 0, which leaves the series of the declarations.
    Ok(version) => version | PAPI_VER_CURRENT,
    Err(_) => panic!("the build script writes a number"),
};

/// Packs a version into one number.
pub const fn PAPI_VERSION_NUMBER(
    major: c_int,
    minor: c_int,
    revision: c_int,
    increment: c_int,
) -> c_int {
    c_int::from_be_bytes([major as u8, minor as u8, revision as u8, increment as u8])
}

/// Defines the macros that pick a bit field out of a number.
macro_rules! bit_fields {
    ($($(#[$doc:meta])* $name:ident: $mask:literal >> $shift:literal;)*) => {$(
        $(#[$doc])*
        pub const fn $name(packed: c_int) -> c_int {
            ((packed as u32 & $mask) >> $shift) as c_int
        }
    )*};
}

bit_fields! {
    /// The first number of a packed version.
    PAPI_VERSION_MAJOR: 0xff00_0000 >> 24;
    /// The second number of a packed version.
    PAPI_VERSION_MINOR: 0xff_0000 >> 16;
    /// The third number of a packed version.
    PAPI_VERSION_REVISION: 0xff00 >> 8;
    /// The fourth number of a packed version.
    PAPI_VERSION_INCREMENT: 0xff >> 0;
    /// The `PAPI_MH_TYPE_*` kind in a cache's type.
    PAPI_MH_CACHE_TYPE: 0xf >> 0;
    /// The write policy in a cache's type.
    PAPI_MH_CACHE_WRITE_POLICY: 0xf0 >> 0;
    /// The replacement policy in a cache's type.
    PAPI_MH_CACHE_REPLACEMENT_POLICY: 0xf00 >> 0;
    /// The allocation policy in a cache's type.
    PAPI_MH_CACHE_ALLOCATION_POLICY: 0xf_0000 >> 0;
}

const KIND: c_int = PAPI_NATIVE_MASK | PAPI_PRESET_MASK;

/// Whether the code is that of a native event.
pub const fn IS_NATIVE(code: c_int) -> bool {
    code & KIND == PAPI_NATIVE_MASK
}

/// Whether the code is that of a preset event.
pub const fn IS_PRESET(code: c_int) -> bool {
    code & KIND == PAPI_PRESET_MASK
}

/// Whether the code is that of a user-defined event.
pub const fn IS_USER_DEFINED(code: c_int) -> bool {
    code & KIND == KIND
}

/// Another name for [`PAPI_get_event_component`].
pub const PAPI_COMPONENT_INDEX: unsafe extern "C" fn(c_int) -> c_int = PAPI_get_event_component;

/// Another name for [`PAPI_strerror`].
pub const PAPI_descr_error: unsafe extern "C" fn(c_int) -> *mut c_char = PAPI_strerror;
