//! Prints what io and appio count in regions, beside the events in its arguments.

mod events;

use events::Events;
use papi_sys::{PAPI_accum, PAPI_read, PAPI_stop};
use std::fs::File;
use std::io::{Read, Result, Write};

fn transfer(file: &mut File, bytes: usize) -> Result<()> {
    file.write_all(&vec![0; bytes])?;
    file.read_exact(&mut vec![0; 2 * bytes])
}

fn main() -> Result<()> {
    let mut file = File::options().read(true).write(true).open("/dev/zero")?;
    transfer(&mut file, 1_000_000)?;

    let names = ["wchar", "rchar", "syscr"];
    let io = Events::start(names.map(|name| format!("io:::{name}")));
    let mut readings = vec![io.values(PAPI_read)];
    transfer(&mut file, 100)?;
    readings.push(io.values(PAPI_accum));
    transfer(&mut file, 7)?;
    readings.push(io.values(PAPI_stop));

    let names = ["READ_BYTES", "READ_CALLS", "OPEN_CALLS"];
    let appio = Events::start(names.map(|name| format!("appio:::{name}")));
    for name in std::env::args().skip(1) {
        let other = Events::start([name]);
        for call in [PAPI_read, PAPI_accum, PAPI_stop] {
            other.values(call);
        }
    }
    transfer(&mut file, 5)?;
    readings.push(appio.values(PAPI_stop));
    println!("{readings:?}");
    Ok(())
}
