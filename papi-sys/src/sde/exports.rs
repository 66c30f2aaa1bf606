//! Makes a libsde that was built from source visible outside a Rust shared library.
//!
//! A process must have one libsde, in which every library defines its events, and an application's
//! PAPI finds that by the names of its functions. rustc exports only the functions that Rust
//! defines. So these replace libsde's, and pass each call on to the name that
//! `sde-exportable.patch` gives it. As in C, the dynamic linker then binds all the libraries of a
//! process to the first that has them.

use super::papi_sde_fptr_t;
use core::ffi::{c_char, c_int, c_longlong, c_void};

type Handle = *mut c_void;
type Name = *const c_char;
type Comparison = Option<unsafe extern "C" fn(*const c_void, *const c_void) -> c_int>;

macro_rules! exports {
    ($(fn $name:ident($($argument:ident: $type:ty),*) -> $result:ty;)*) => {
        mod own {
            use super::*;
            unsafe extern "C" {$(
                #[link_name = concat!("own_", stringify!($name))]
                pub fn $name($($argument: $type),*) -> $result;
            )*}
        }
        $(
            // SAFETY: libsde's definition of the name is weak, and has this type.
            #[unsafe(no_mangle)]
            // An inlined call would stay with this copy of libsde.
            #[inline(never)]
            unsafe extern "C" fn $name($($argument: $type),*) -> $result {
                // SAFETY: this is the function that the caller has called, under another name.
                unsafe { own::$name($($argument),*) }
            }
        )*
    };
}

exports! {
    fn papi_sde_init(name: Name) -> Handle;
    fn papi_sde_shutdown(library: Handle) -> c_int;
    fn papi_sde_register_counter(library: Handle, name: Name, mode: c_int, kind: c_int, counter: *mut c_void) -> c_int;
    fn papi_sde_register_counter_cb(library: Handle, name: Name, mode: c_int, kind: c_int, read: papi_sde_fptr_t, data: *mut c_void) -> c_int;
    fn papi_sde_unregister_counter(library: Handle, name: Name) -> c_int;
    fn papi_sde_describe_counter(library: Handle, name: Name, description: Name) -> c_int;
    fn papi_sde_add_counter_to_group(library: Handle, name: Name, group: Name, flags: u32) -> c_int;
    fn papi_sde_create_counter(library: Handle, name: Name, mode: c_int, counter: *mut Handle) -> c_int;
    fn papi_sde_inc_counter(counter: Handle, increment: c_longlong) -> c_int;
    fn papi_sde_reset_counter(counter: Handle) -> c_int;
    fn papi_sde_get_counter_handle(library: Handle, name: Name) -> Handle;
    fn papi_sde_create_counting_set(library: Handle, name: Name, set: *mut Handle) -> c_int;
    fn papi_sde_counting_set_insert(set: Handle, size: usize, hashed: usize, element: *const c_void, kind: u32) -> c_int;
    fn papi_sde_counting_set_remove(set: Handle, hashed: usize, element: *const c_void, kind: u32) -> c_int;
    fn papi_sde_create_recorder(library: Handle, name: Name, size: usize, compare: Comparison, recorder: *mut Handle) -> c_int;
    fn papi_sde_record(recorder: Handle, size: usize, value: *const c_void) -> c_int;
    fn papi_sde_reset_recorder(recorder: Handle) -> c_int;

    fn sde_ti_read_counter(id: u32, value: *mut c_longlong) -> c_int;
    fn sde_ti_write_counter(id: u32, value: c_longlong) -> c_int;
    fn sde_ti_reset_counter(id: u32) -> c_int;
    fn sde_ti_name_to_code(name: Name, id: *mut u32) -> c_int;
    fn sde_ti_is_simple_counter(id: u32) -> c_int;
    fn sde_ti_is_counter_set_to_overflow(id: u32) -> c_int;
    fn sde_ti_set_counter_overflow(id: u32, threshold: c_int) -> c_int;
    fn sde_ti_get_event_name(id: c_int) -> *mut c_char;
    fn sde_ti_get_event_description(id: c_int) -> *mut c_char;
    fn sde_ti_get_num_reg_events() -> c_int;
    fn sde_ti_shutdown() -> c_int;
}
