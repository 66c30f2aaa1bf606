//! Telling archive formats apart, and decompressing.

use super::feature_off;
use crate::error::{Error, Result, bail, error};
use crate::host::command::{Command, which};
use std::fs::File;
use std::io::{self, BufReader, Read, Seek};

const BUFFER: usize = 1 << 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Format {
    Tar,
    Gzip,
    Xz,
    Bzip2,
    Zstd,
    Zip,
}

pub(super) fn damaged(cause: impl std::fmt::Display) -> Error {
    // The tar crate quotes the bytes that it could not read.
    let cause: String = cause.to_string().chars().filter(|c| c.is_ascii() && !c.is_control()).take(80).collect();
    error!(Fetch, "it is damaged, or is not a tar or zip archive: {cause}")
}

impl Format {
    /// Reads the format from the content, since names mislead.
    pub(crate) fn of(mut file: &File) -> Result<Self> {
        let mut magic = Vec::new();
        file.take(6).read_to_end(&mut magic).and_then(|_| file.rewind()).map_err(damaged)?;
        Ok(match magic.as_slice() {
            [] => bail!(Fetch, "the file is empty"),
            [0x1f, 0x8b, ..] => Self::Gzip,
            [0xfd, b'7', b'z', b'X', b'Z', 0] => Self::Xz,
            [b'B', b'Z', b'h', b'1'..=b'9', ..] => Self::Bzip2,
            [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => Self::Zstd,
            [b'P', b'K', 3, 4, ..] => Self::Zip,
            _ => Self::Tar,
        })
    }

    /// The feature that reads it, where `archive` does not.
    pub(crate) fn feature(self) -> Option<&'static str> {
        match self {
            Self::Tar | Self::Gzip => None,
            Self::Xz => Some("xz"),
            Self::Bzip2 => Some("bzip2"),
            Self::Zstd => Some("zstd"),
            Self::Zip => Some("zip"),
        }
    }

    /// Hands the tar stream in `file` to `consume`.
    pub(super) fn decompress(self, file: File, consume: &mut dyn FnMut(&mut dyn Read) -> Result<()>) -> Result<()> {
        // The program has the feature's name.
        let name = self.feature().unwrap_or("gzip");
        let input = BufReader::with_capacity(BUFFER, file.try_clone().map_err(damaged)?);
        let mut decoder: Box<dyn Read> = match self {
            Self::Tar => return consume(&mut { input }),
            Self::Gzip => Box::new(flate2::bufread::MultiGzDecoder::new(input)),
            #[cfg(feature = "xz")]
            Self::Xz => Box::new(lzma_rust2::XzReader::new(input, true)),
            #[cfg(feature = "bzip2")]
            Self::Bzip2 => Box::new(bzip2::bufread::MultiBzDecoder::new(input)),
            #[cfg(feature = "zstd")]
            Self::Zstd => Box::new(super::zstd::Frames::new(input)),
            _ => return Err(feature_off(&format!("the {name} format"), name)),
        };
        // Cargo compiles these decoders without optimisation, which makes them ten times slower than
        // the system's programs. They are for machines that lack those.
        if which(name).is_none() {
            return consume(&mut BufReader::with_capacity(BUFFER, &mut decoder));
        }
        // Making a decoder may have read a header.
        (&file).rewind().map_err(damaged)?;
        let mut child = Command::tool(name)?.arg("-dc").stdin(file).stream()?;
        let consumed = child.stdout.take().map_or(Ok(()), |output| {
            let mut output = BufReader::with_capacity(BUFFER, output);
            consume(&mut output)?;
            // Padding follows the last entry. A program cut off in a longer tail has been read far enough.
            let rest = io::copy(&mut output.take(16 << 20), &mut io::sink()).map_err(damaged)?;
            let is_whole = rest == 16 << 20
                || child
                    .wait()
                    .is_ok_and(|status| status.success() || (self == Self::Gzip && status.code() == Some(2)));
            if is_whole { Ok(()) } else { Err(damaged(format!("{name} cannot decompress it"))) }
        });
        let _ = child.kill().and_then(|()| child.wait());
        consumed
    }
}
