//! Prints what appio counts for several kinds of I/O.

mod events;

use events::Events;
use papi_sys::{PAPI_accum, PAPI_stop};
use std::fs::{self, File};
use std::io::{IoSlice, IoSliceMut, Read, Seek, SeekFrom, Write};
use std::net::UdpSocket;
use std::os::unix::fs::FileExt;

fn measure<T>(title: &str, names: &str, work: impl FnOnce(&Events) -> std::io::Result<T>) {
    let events = Events::start(names.split(' ').map(|name| format!("appio:::{name}")));
    let _still_open = work(&events).unwrap();
    let pairs = names
        .split(' ')
        .zip(events.values(PAPI_stop))
        .map(|(name, value)| format!(" {name}={value}"));
    println!("{title}:{}", pairs.collect::<String>());
}

fn main() {
    let names = "OPEN_CALLS OPEN_ERR OPEN_FDS SEEK_CALLS WRITE_BYTES WRITE_CALLS READ_BYTES READ_CALLS READ_EOF";
    measure("files", names, |_| {
        assert_eq!(
            File::open("absent").unwrap_err().kind(),
            std::io::ErrorKind::NotFound
        );
        let mut file = File::options()
            .read(true)
            .write(true)
            .create(true)
            .truncate(true)
            .open("data")?;
        file.write_all(&[1; 1000])?;
        file.write_all_at(&[2; 20], 10)?;
        assert_eq!(
            file.write_vectored(&[IoSlice::new(&[3; 200]), IoSlice::new(&[4; 300])])?,
            500
        );
        assert_eq!(file.seek(SeekFrom::Start(5))?, 5);
        let (mut first, mut second, mut third) = ([0; 10], [0; 20], [0; 40]);
        file.read_exact(&mut first)?;
        file.read_exact_at(&mut second, 1190)?;
        assert_eq!(file.read_vectored(&mut [IoSliceMut::new(&mut third)])?, 40);
        assert_eq!(
            [first[4], first[5], second[9], second[10], third[0]],
            [1, 2, 3, 4, 2]
        );
        assert_eq!(file.read_at(&mut first, 1 << 33)?, 0);
        Ok(file)
    });
    measure("copy", "READ_BYTES WRITE_BYTES", |_| {
        fs::copy("data", "copy")
    });
    assert_eq!(fs::read("copy").unwrap(), fs::read("data").unwrap());
    measure(
        "sockets",
        "SOCK_WRITE_BYTES WRITE_BYTES RECV_BYTES RECV_CALLS",
        |_| {
            let socket = UdpSocket::bind("127.0.0.1:0")?;
            socket.send_to(&[0; 50], socket.local_addr()?)?;
            socket.connect(socket.local_addr()?)?;
            socket.send(&[0; 7])?;
            assert_eq!(socket.recv_from(&mut [0; 100])?, (50, socket.local_addr()?));
            socket.recv(&mut [0; 100])
        },
    );
    measure("another thread", "WRITE_BYTES", |_| {
        std::thread::spawn(|| fs::write("data", "other"))
            .join()
            .unwrap()
    });
    measure("reset", "WRITE_BYTES", |events| {
        fs::write("data", "12345")?;
        assert_eq!(events.values(PAPI_accum), [5]);
        fs::write("data", "123")
    });
}
