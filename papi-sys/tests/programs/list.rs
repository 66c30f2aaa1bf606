//! Prints PAPI's version, its components and how many presets it has for the CPU.

mod events;

use papi_sys::*;
use std::ffi::CStr;

fn main() {
    events::initialise();
    let version = [
        PAPI_VERSION_MAJOR,
        PAPI_VERSION_MINOR,
        PAPI_VERSION_REVISION,
    ]
    .map(|part| part(PAPI_VERSION).to_string());
    print!("{} ", version.join("."));
    // SAFETY: PAPI is initialised, and has a record with a C string for each index below the count.
    unsafe {
        for index in 0..PAPI_num_components() {
            print!(
                "{} ",
                CStr::from_ptr((*PAPI_get_component_info(index)).name.as_ptr()).to_string_lossy()
            );
        }
        println!(
            "{}",
            (0..128)
                .filter(|number| PAPI_query_event(PAPI_PRESET_MASK | number) == PAPI_OK)
                .count()
        );
    }
}
