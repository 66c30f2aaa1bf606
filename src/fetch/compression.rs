//! This module tells archive formats apart, and decompresses them.

use crate::error::{Error, Result, bail, error, feature_off};
use std::fs::File;
use std::io::{BufReader, Read, Seek};

const BUFFER_SIZE: usize = 1 << 16;

/// The format of an archive. All but `Zip` are tar files, compressed in some way or not at all.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Packing {
    Tar,
    Gzip,
    Xz,
    Bzip2,
    Zstd,
    Zip,
}

/// The error for an archive that cannot be read.
pub(super) fn damaged(cause: impl ToString) -> Error {
    damaged_by(cause.to_string())
}

fn damaged_by(mut cause: String) -> Error {
    // The tar crate quotes the bytes that it could not read.
    cause.retain(|c| c.is_ascii() && !c.is_control());
    cause.truncate(80);
    error!(
        Fetch,
        "it is damaged, or is not a tar or zip archive: {cause}"
    )
}

impl Packing {
    /// Reads the format from the content, since names mislead.
    pub(crate) fn of(mut file: &File) -> Result<Self> {
        let mut magic = Vec::new();
        let mut start = (&mut file as &mut dyn Read).take(6);
        start.read_to_end(&mut magic).map_err(damaged)?;
        file.rewind().map_err(damaged)?;
        Ok(match magic.as_slice() {
            [] => bail!(Fetch, "the file is empty"),
            [0x1f, 0x8b, ..] => Self::Gzip,
            [0xfd, b'7', b'z', b'X', b'Z', 0] => Self::Xz,
            [b'B', b'Z', b'h', b'1'..=b'9', ..] => Self::Bzip2,
            // The second form is a skippable frame, with which pzstd starts.
            [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => Self::Zstd,
            [b'P', b'K', 3, 4, ..] => Self::Zip,
            _ => Self::Tar,
        })
    }

    /// The feature that reads this format, if `archive` is not enough.
    pub(crate) fn feature(self) -> Option<&'static str> {
        match self {
            Self::Tar | Self::Gzip => None,
            Self::Xz => Some("xz"),
            Self::Bzip2 => Some("bzip2"),
            Self::Zstd => Some("zstd"),
            Self::Zip => Some("zip"),
        }
    }

    /// The tar stream in `file`.
    pub(super) fn decompress(self, file: File) -> Result<Box<dyn Read>> {
        let input = BufReader::with_capacity(BUFFER_SIZE, file);
        let decoder: Box<dyn Read> = match self {
            Self::Tar => return Ok(Box::new(input)),
            Self::Gzip => Box::new(flate2::bufread::MultiGzDecoder::new(input)),
            #[cfg(feature = "xz")]
            Self::Xz => Box::new(lzma_rust2::XzReader::new(input, true)),
            #[cfg(feature = "bzip2")]
            Self::Bzip2 => Box::new(bzip2::bufread::MultiBzDecoder::new(input)),
            #[cfg(feature = "zstd")]
            Self::Zstd => Box::new(super::zstd::ZstdFrames::new(input)),
            _ => {
                let name = self.feature().unwrap_or_default();
                return Err(feature_off(&format!("the {name} format"), name));
            }
        };
        Ok(Box::new(BufReader::with_capacity(BUFFER_SIZE, decoder)))
    }
}
