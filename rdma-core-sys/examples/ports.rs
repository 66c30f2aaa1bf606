//! Lists each device's first port through libibumad, and registers an agent for its counters.

use rdma_core_sys::*;
use std::ffi::{CStr, c_char, c_int};
use std::io::{Error, Result};
use std::ptr::null_mut;

fn main() -> Result<()> {
    // SAFETY: the call takes nothing, and returns null or a list.
    let list = unsafe { umad_get_ca_device_list() };
    if list.is_null() {
        println!("No RDMA device");
    }
    let mut next = list;
    // SAFETY: the list lives until it is freed below.
    while let Some(device) = unsafe { next.as_ref() } {
        // SAFETY: a device's name is a C string.
        describe(unsafe { CStr::from_ptr(device.ca_name) })?;
        next = device.next;
    }
    // SAFETY: nothing of the list is used after this.
    unsafe { umad_free_ca_device_list(list) };
    Ok(())
}

fn describe(device: &CStr) -> Result<()> {
    let mut port = umad_port::default();
    // SAFETY: the name is a C string, and `port` is released after its last use.
    let layer = unsafe {
        check(umad_get_port(device.as_ptr(), 1, &mut port))?;
        let layer = text(&port.link_layer);
        check(umad_release_port(&mut port))?;
        layer
    };
    print!("{}: port 1 is on {layer}", device.to_string_lossy());
    match register_agent(device) {
        Ok(()) => println!(", and takes an agent for its counters"),
        Err(error) => println!(", and takes no agent: {error}"),
    }
    Ok(())
}

fn register_agent(device: &CStr) -> Result<()> {
    // SAFETY: the name is a C string, and the port is closed once, with its agents.
    unsafe {
        let port = check(umad_open_port(device.as_ptr(), 1))?;
        let agent = umad_register(port, UMAD_CLASS_PERF_MGMT as c_int, 1, 0, null_mut());
        check(umad_close_port(port))?;
        check(agent).map(drop)
    }
}

/// libibumad returns an error's number negated.
fn check(result: c_int) -> Result<c_int> {
    if result < 0 {
        Err(Error::from_raw_os_error(-result))
    } else {
        Ok(result)
    }
}

fn text(field: &[c_char]) -> String {
    let bytes = field.iter().map(|byte| byte.to_ne_bytes()[0]);
    bytes
        .take_while(|byte| *byte != 0)
        .map(char::from)
        .collect()
}
