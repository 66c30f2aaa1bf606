//! Lists PAPI's components, and counts what a small workload does.

use papi_sys::*;
use std::error::Error;
use std::ffi::{CStr, c_char, c_int};
use std::net::UdpSocket;
use std::{fs, hint, process};

const EVENTS: &[(&CStr, &str)] = &[
    (c"PAPI_TOT_INS", "instructions"),
    (c"PAPI_TOT_CYC", "cycles"),
    (c"perf::TASK-CLOCK", "nanoseconds on the CPU"),
    (c"io:::wchar", "bytes written"),
    (c"appio:::READ_BYTES", "bytes read"),
    (c"net:::lo:rx:bytes", "bytes received on loopback"),
];

fn main() -> Result<(), Box<dyn Error>> {
    // SAFETY: this is the first call into PAPI, and only this thread uses it.
    let version = unsafe { PAPI_library_init(PAPI_VER_CURRENT) };
    if version != PAPI_VER_CURRENT {
        return Err(format!("PAPI did not start: {}", describe(version)).into());
    }
    println!(
        "PAPI {}.{}\n",
        PAPI_VERSION_MAJOR(version),
        PAPI_VERSION_MINOR(version)
    );
    list_components();

    println!("\n{:<20} {:>12}", "event", "count");
    // A component runs one event set at a time, so each event gets its own run.
    for (name, meaning) in EVENTS {
        let set = start(name);
        workload()?;
        if set.is_ok() && name.to_bytes().starts_with(b"net:") {
            // In an installed PAPI, this component reads the kernel's counters at most once a
            // second.
            std::thread::sleep(std::time::Duration::from_millis(1100));
        }
        match set.and_then(stop) {
            Ok(count) => println!("{:<20} {count:>12}  {meaning}", name.to_string_lossy()),
            Err(code) => println!(
                "{:<20} {:>12}  not available here: {}",
                name.to_string_lossy(),
                "-",
                describe(code)
            ),
        }
    }
    Ok(())
}

/// Writes and reads 1 MiB, sends 100 datagrams of 1000 bytes, and adds up some numbers.
fn workload() -> std::io::Result<()> {
    let path = std::env::temp_dir().join(format!("papi-counters-{}", process::id()));
    fs::write(&path, vec![1_u8; 1 << 20])?;
    let bytes = fs::read(&path)?;
    fs::remove_file(&path)?;
    let socket = UdpSocket::bind("127.0.0.1:0")?;
    for _ in 0..100 {
        socket.send_to(&bytes[..1000], socket.local_addr()?)?;
        socket.recv(&mut [0; 1000])?;
    }
    hint::black_box(bytes.iter().map(|byte| u64::from(*byte)).sum::<u64>());
    Ok(())
}

fn list_components() {
    println!("{:<20} {:>12}  state", "component", "events");
    // SAFETY: PAPI is initialised, and returns null or a record that lives until shutdown.
    let components = unsafe {
        (0..PAPI_num_components()).filter_map(|index| PAPI_get_component_info(index).as_ref())
    };
    for info in components {
        let state = if info.disabled == PAPI_OK {
            "active".to_owned()
        } else {
            text(&info.disabled_reason)
        };
        println!(
            "{:<20} {:>12}  {state}",
            text(&info.name),
            info.num_native_events.max(0)
        );
    }
}

/// Returns the event set and its first reading. The io component of an installed PAPI counts from
/// the start of the process.
fn start(event: &CStr) -> Result<(c_int, i64), c_int> {
    let (mut set, mut first) = (PAPI_NULL, 0);
    // SAFETY: PAPI is initialised, the pointers outlive the calls, and one event gives one value.
    unsafe {
        check(PAPI_create_eventset(&mut set))?;
        check(PAPI_add_named_event(set, event.as_ptr()))?;
        check(PAPI_start(set))?;
        check(PAPI_read(set, &mut first))?;
    }
    Ok((set, first))
}

fn stop((set, first): (c_int, i64)) -> Result<i64, c_int> {
    let mut count = 0;
    // SAFETY: the set holds one event, so PAPI writes one value.
    check(unsafe { PAPI_stop(set, &mut count) }).map(|()| count - first)
}

fn check(code: c_int) -> Result<(), c_int> {
    if code == PAPI_OK { Ok(()) } else { Err(code) }
}

fn describe(code: c_int) -> String {
    // SAFETY: PAPI returns null or a C string that lives until shutdown.
    let message = unsafe {
        PAPI_strerror(code)
            .as_ref()
            .map(|message| CStr::from_ptr(message))
    };
    message.map_or(format!("error {code}"), |message| {
        message.to_string_lossy().into_owned()
    })
}

fn text(field: &[c_char]) -> String {
    field
        .iter()
        .take_while(|c| **c != 0)
        .map(|c| char::from(c.to_ne_bytes()[0]))
        .collect()
}
