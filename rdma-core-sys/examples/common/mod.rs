//! What the examples share. They leave cleaning up to the end of the process.
#![allow(dead_code)]

use rdma_core_sys::*;
use std::ffi::{CStr, c_int};
use std::io::{Error, Result};

/// Every RDMA device. If there is none, it says so.
pub fn devices() -> &'static [*mut ibv_device] {
    let mut count = 0;
    // SAFETY: the list holds `count` pointers, and is never freed.
    let devices = unsafe {
        ibv_get_device_list(&mut count)
            .as_ref()
            .map(|first| std::slice::from_raw_parts(first, count as usize))
    };
    if count == 0 {
        println!(
            "No RDMA device was found. sysforge's scripts/softroce runs this program on an emulated one."
        );
        #[cfg(feature = "dlopen")]
        dlopen::last_error().inspect(|error| println!("{error}"));
    }
    devices.unwrap_or_default()
}

pub fn name(device: *mut ibv_device) -> String {
    // SAFETY: the device is from `devices`, and its name is a C string.
    unsafe { CStr::from_ptr(ibv_get_device_name(device)) }
        .to_string_lossy()
        .into_owned()
}

/// For calls that return null and set `errno`.
pub fn object<T>(what: &str, pointer: *mut T) -> Result<*mut T> {
    status(what, -c_int::from(pointer.is_null())).map(|()| pointer)
}

/// For calls that return an error number, or -1 with `errno` set.
pub fn status(what: &str, code: c_int) -> Result<()> {
    match code {
        0 => Ok(()),
        ..0 => Err(Error::other(format!("{what}: {}", Error::last_os_error()))),
        _ => Err(Error::other(format!(
            "{what}: {}",
            Error::from_raw_os_error(code)
        ))),
    }
}

pub fn completed(wc: &ibv_wc) -> Result<()> {
    // SAFETY: the function returns a static C string for any status.
    let text = unsafe { CStr::from_ptr(ibv_wc_status_str(wc.status)) };
    ensure(
        wc.status == ibv_wc_status::IBV_WC_SUCCESS,
        &text.to_string_lossy(),
    )
}

pub fn ensure(holds: bool, problem: &str) -> Result<()> {
    if holds {
        Ok(())
    } else {
        Err(Error::other(problem))
    }
}

/// Bytes that differ with their place and with `seed`.
pub fn pattern(length: usize, seed: usize) -> Vec<u8> {
    (0..length).map(|at| ((at + seed) % 251) as u8).collect()
}
