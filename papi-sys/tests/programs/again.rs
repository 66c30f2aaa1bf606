//! Initialises PAPI, counts and shuts it down three times, as a program's tests do.

mod events;

fn main() {
    for _ in 0..3 {
        let events = events::Events::start(["appio:::READ_CALLS".to_owned()]);
        println!("{}", events.values(papi_sys::PAPI_stop).len());
        // SAFETY: nothing is being counted, and the event set is not used again.
        unsafe { papi_sys::PAPI_shutdown() };
    }
}
