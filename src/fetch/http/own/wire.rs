//! This module makes two corrections to what ureq sends and receives, between ureq and the socket.
//!
//! - If any crate in the build turns on ureq's `gzip` feature, ureq inflates a `.tar.gz` that is
//!   served with `Content-Encoding: gzip`, and the hash does not fit. So that header is hidden.
//! - A request that a proxy is to forward must have the whole URL as its target, and ureq writes
//!   only the path. So the scheme and the host are inserted.

use ureq::Error;
use ureq::unversioned::transport::{
    Buffers, ConnectionDetails, Connector, LazyBuffers, NextTimeout, Transport,
};

/// A longer head is handed to ureq unfinished, and ureq refuses it.
const LARGEST_HEAD: usize = 64 << 10;

/// The last link in ureq's chain of connectors. It wraps each connection in a [`Corrected`].
#[derive(Debug, Default)]
pub(super) struct Corrections {
    /// The server's `http://host:port`, if the connection is to a proxy that forwards the request.
    pub(super) forward_to: Option<String>,
    /// Whether ureq was given a proxy to tunnel through.
    pub(super) uses_tunnel: bool,
}

#[derive(Debug)]
pub(super) struct Corrected {
    inner: Box<dyn Transport>,
    buffers: LazyBuffers,
    /// What is still to be inserted into the request line.
    forward_to: Option<String>,
    /// Whether the next input is the head of a response. Other input is passed on as it is.
    expects_head: bool,
}

impl Connector<Box<dyn Transport>> for Corrections {
    type Out = Corrected;

    fn connect(
        &self,
        details: &ConnectionDetails,
        chained: Option<Box<dyn Transport>>,
    ) -> Result<Option<Corrected>, Error> {
        let Some(inner) = chained else {
            return Ok(None);
        };
        let config = details.config;
        // The connection to a tunnel's proxy is made here too, with settings that name no proxy.
        // What it carries may be encrypted, and is corrected by the connection on top of it.
        let carries_tunnel = self.uses_tunnel && config.proxy().is_none();
        Ok(Some(Corrected {
            inner,
            buffers: LazyBuffers::new(config.input_buffer_size(), config.output_buffer_size()),
            forward_to: self.forward_to.clone(),
            expects_head: !carries_tunnel,
        }))
    }
}

impl Corrected {
    /// Whether there is input to pass on. A head is passed on only when it is whole.
    fn has_input(&mut self) -> bool {
        let input = self.inner.buffers().input();
        if self.expects_head {
            head_length(input).is_some() || input.len() > LARGEST_HEAD
        } else {
            !input.is_empty()
        }
    }
}

impl Transport for Corrected {
    fn buffers(&mut self) -> &mut dyn Buffers {
        &mut self.buffers
    }

    fn transmit_output(&mut self, amount: usize, timeout: NextTimeout) -> Result<(), Error> {
        let mut output = &self.buffers.output()[..amount];
        let corrected;
        if let Some(origin) = self.forward_to.take() {
            // The output starts with `METHOD /path`.
            let space = output.iter().position(|byte| *byte == b' ');
            let (method, rest) = output.split_at(space.map_or(0, |space| space + 1));
            corrected = [method, origin.as_bytes(), rest].concat();
            output = &corrected;
        }
        for chunk in output.chunks(self.inner.buffers().output().len()) {
            self.inner.buffers().output()[..chunk.len()].copy_from_slice(chunk);
            self.inner.transmit_output(chunk.len(), timeout)?;
        }
        Ok(())
    }

    fn await_input(&mut self, timeout: NextTimeout) -> Result<bool, Error> {
        while !self.has_input() {
            if !self.inner.await_input(timeout)? {
                break;
            }
        }
        let input = self.inner.buffers().input();
        let room = self.buffers.input_append_buf();
        let mut head = None;
        if self.expects_head {
            head = head_length(input);
            // A 1xx response is followed by another head.
            self.expects_head = input.get("HTTP/1.1 ".len()) == Some(&b'1');
        }
        let count = head.unwrap_or(input.len()).min(room.len());
        room[..count].copy_from_slice(&input[..count]);
        if head.is_some() {
            hide_content_encoding(&mut room[..count]);
        }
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

/// The length of the head at the start of `input`, with the empty line that ends it.
fn head_length(input: &[u8]) -> Option<usize> {
    const END: &[u8] = b"\n\r\n";
    let start = input.windows(END.len()).position(|bytes| bytes == END)?;
    Some(start + END.len())
}

/// Changes the header's name in place, to one that means nothing.
fn hide_content_encoding(head: &mut [u8]) {
    for line in head.split_mut(|byte| *byte == b'\n') {
        if line.to_ascii_lowercase().starts_with(b"content-encoding") {
            line[0] = b'X';
        }
    }
}
