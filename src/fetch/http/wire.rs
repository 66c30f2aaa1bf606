//! Two corrections to what ureq sends and receives, made between it and the socket.
//!
//! - If any crate in the build turns on ureq's `gzip` feature, it inflates a `.tar.gz` that is
//!   served with `Content-Encoding: gzip`, and the hash no longer fits. The header is hidden.
//! - It tunnels even plain HTTP through a proxy, which most proxies refuse. Such requests go to
//!   the proxy as ordinary ones, with the whole URL as their target.

use ureq::Error;
use ureq::unversioned::transport::{
    Buffers, ConnectionDetails, Connector, LazyBuffers, NextTimeout, Transport,
};

#[derive(Debug)]
pub(super) struct Corrections {
    /// `http://host:port`, when the connection is to a proxy.
    pub(super) origin: Option<String>,
    /// Whether ureq was given a proxy to tunnel through.
    pub(super) tunnels: bool,
}

#[derive(Debug)]
pub(super) struct Corrected {
    inner: Box<dyn Transport>,
    buffers: LazyBuffers,
    origin: Option<String>,
    in_body: bool,
}

impl Connector<Box<dyn Transport>> for Corrections {
    type Out = Corrected;

    fn connect(
        &self,
        details: &ConnectionDetails,
        chained: Option<Box<dyn Transport>>,
    ) -> Result<Option<Corrected>, Error> {
        // The connection under a tunnel passes through here too, and carries no response of ours.
        let is_tunnel = details.config.proxy().is_none() && self.tunnels;
        let buffers = LazyBuffers::new(
            details.config.input_buffer_size(),
            details.config.output_buffer_size(),
        );
        Ok(chained.map(|inner| Corrected {
            inner,
            buffers,
            origin: self.origin.clone(),
            in_body: is_tunnel,
        }))
    }
}

impl Transport for Corrected {
    fn buffers(&mut self) -> &mut dyn Buffers {
        &mut self.buffers
    }

    fn transmit_output(&mut self, amount: usize, timeout: NextTimeout) -> Result<(), Error> {
        let mut bytes = self.buffers.output()[..amount].to_vec();
        if let Some(origin) = self.origin.take() {
            let target = bytes
                .iter()
                .position(|byte| *byte == b' ')
                .map_or(0, |space| space + 1);
            bytes.splice(target..target, origin.bytes());
        }
        for chunk in bytes.chunks(self.inner.buffers().output().len()) {
            self.inner.buffers().output()[..chunk.len()].copy_from_slice(chunk);
            self.inner.transmit_output(chunk.len(), timeout)?;
        }
        Ok(())
    }

    fn await_input(&mut self, timeout: NextTimeout) -> Result<bool, Error> {
        const LARGEST_HEAD: usize = 64 << 10;
        let head_length = |input: &[u8]| {
            input
                .windows(3)
                .position(|window| window == b"\n\r\n")
                .map(|at| at + 3)
        };
        loop {
            let input = self.inner.buffers().input();
            let is_ready = if self.in_body {
                !input.is_empty()
            } else {
                head_length(input).is_some() || input.len() > LARGEST_HEAD
            };
            if is_ready || !self.inner.await_input(timeout)? {
                break;
            }
        }
        let (input, room) = (
            self.inner.buffers().input(),
            self.buffers.input_append_buf(),
        );
        let head = if self.in_body {
            None
        } else {
            head_length(input)
        };
        let count = head.unwrap_or(input.len()).min(room.len());
        room[..count].copy_from_slice(&input[..count]);
        if head.is_some() {
            let lines = room[..count].split_mut(|byte| *byte == b'\n');
            lines
                .filter(|line| line.to_ascii_lowercase().starts_with(b"content-encoding"))
                .for_each(|line| line[0] = b'X');
        }
        // A 1xx response is followed by another head.
        self.in_body |= input.get(9) != Some(&b'1');
        self.inner.buffers().input_consume(count);
        self.buffers.input_appended(count);
        Ok(count > 0)
    }

    fn is_open(&mut self) -> bool {
        self.inner.is_open()
    }

    fn is_tls(&self) -> bool {
        self.inner.is_tls()
    }
}
