//! Does the same I/O before PAPI is initialised and after it has stopped counting, between marks.

mod events;

use std::fs::File;
use std::io::{Read, Seek, Write};
use std::os::unix::fs::FileExt;

fn marked(mark: &str) -> std::io::Result<()> {
    let mut file = File::options().read(true).write(true).open("/dev/zero")?;
    file.write_all(mark.as_bytes())?;
    file.write_all(b"x")?;
    file.write_all_at(b"x", 0)?;
    file.rewind()?;
    file.read_exact(&mut [0])?;
    file.write_all(mark.as_bytes())
}

fn main() -> std::io::Result<()> {
    marked("before")?;
    events::Events::start(["appio:::WRITE_BYTES".to_owned()]).values(papi_sys::PAPI_stop);
    marked("after")
}
