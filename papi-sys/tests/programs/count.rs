//! Counts the events in its arguments over three runs of `work.sh`. The second reading clears them.

mod events;

use papi_sys::{PAPI_accum, PAPI_read, PAPI_stop};

fn main() {
    let events = events::Events::start(std::env::args().skip(1));
    for call in [PAPI_read, PAPI_accum, PAPI_stop] {
        assert!(
            std::process::Command::new("sh")
                .args(["-e", "work.sh"])
                .status()
                .unwrap()
                .success()
        );
        println!("{:?}", events.values(call));
    }
}
