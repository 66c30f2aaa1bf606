//! This module reads a zstd stream of several frames, as pzstd writes them. ruzstd's own reader
//! stops after the first frame.

use ruzstd::decoding::errors::{FrameDecoderError, ReadFrameHeaderError};
use ruzstd::decoding::{BlockDecodingStrategy, FrameDecoder};
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};

pub(super) struct ZstdFrames {
    input: BufReader<File>,
    decoder: FrameDecoder,
}

impl ZstdFrames {
    pub(super) fn new(input: BufReader<File>) -> Self {
        Self {
            input,
            decoder: FrameDecoder::new(),
        }
    }

    /// Reads the header of the next frame, or the whole frame if it is a skippable one.
    fn start_frame(&mut self) -> io::Result<()> {
        let input: &mut dyn Read = &mut self.input;
        match self.decoder.reset(&mut *input) {
            Ok(()) => Ok(()),
            Err(FrameDecoderError::ReadFrameHeaderError(ReadFrameHeaderError::SkipFrame {
                length,
                ..
            })) => {
                io::copy(&mut input.take(length.into()), &mut io::sink())?;
                Ok(())
            }
            Err(cause) => Err(io::Error::other(cause)),
        }
    }
}

impl Read for ZstdFrames {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.decoder.can_collect() == 0 {
            if !self.decoder.is_finished() {
                let input: &mut dyn Read = &mut self.input;
                self.decoder
                    .decode_blocks(input, BlockDecodingStrategy::UptoBlocks(1))
                    .map_err(io::Error::other)?;
            } else if self.input.fill_buf()?.is_empty() {
                return Ok(0);
            } else {
                self.start_frame()?;
            }
        }
        self.decoder.read(buffer)
    }
}
