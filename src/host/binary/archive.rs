//! The `ar` format, which holds static libraries on every system.

const MAGIC: &[u8] = b"!<arch>\n";
const THIN_MAGIC: &[u8] = b"!<thin>\n";

pub(crate) fn is_archive(bytes: &[u8]) -> bool {
    bytes.starts_with(MAGIC)
}

pub(crate) fn is_thin_archive(bytes: &[u8]) -> bool {
    bytes.starts_with(THIN_MAGIC)
}

struct Member<'a> {
    name: &'a [u8],
    data: &'a [u8],
}

impl Member<'_> {
    fn is_bsd_index(&self) -> bool {
        self.name.starts_with(b"__.SYMDEF")
    }

    /// Whether it is an index or a list of long names.
    fn is_table(&self) -> bool {
        matches!(self.name, b"/" | b"//" | b"/SYM64/" | b"/<ECSYMBOLS>/") || self.is_bsd_index()
    }
}

fn number(digits: &[u8]) -> Option<usize> {
    std::str::from_utf8(digits).ok()?.trim().parse().ok()
}

/// Each member, tables included. Whatever is cut off or malformed ends the list.
fn members(bytes: &[u8]) -> impl Iterator<Item = Member<'_>> {
    let mut rest = bytes.strip_prefix(MAGIC).unwrap_or_default();
    std::iter::from_fn(move || {
        let (header, body) = rest.split_at_checked(60)?;
        let size = number(&header[48..58])?;
        rest = body.get(size + size % 2..).unwrap_or_default();
        let (name, data) = (
            header[..16].trim_ascii_end(),
            body.get(..size).unwrap_or(body),
        );
        // Apple's and the BSDs' archives put a long name in front of the data.
        match name.strip_prefix(b"#1/").and_then(number) {
            Some(length) => data
                .split_at_checked(length)
                .map(|(name, data)| Member { name, data }),
            None => Some(Member { name, data }),
        }
    })
}

/// The object files in an archive, or the file itself if it is no archive.
pub(crate) fn objects(bytes: &[u8]) -> Vec<&[u8]> {
    if !is_archive(bytes) {
        return vec![bytes];
    }
    members(bytes)
        .filter(|member| !member.is_table())
        .map(|member| member.data)
        .collect()
}

/// The defined symbols, from an archive's index. That is quick, and the same for every kind of object.
pub(crate) fn indexed_symbols(archive: &[u8]) -> Option<Vec<String>> {
    let index = members(archive).next()?;
    let (first_word, rest) = index.data.split_first_chunk::<4>()?;
    let names = if index.name == b"/" {
        // A count, and an offset for each name.
        rest.get((u32::from_be_bytes(*first_word) as usize).checked_mul(4)?..)?
    } else if index.is_bsd_index() && !index.name.starts_with(b"__.SYMDEF_64") {
        // The size of the offsets, the offsets, and the size of the names.
        rest.get((u32::from_le_bytes(*first_word) as usize).checked_add(4)?..)?
    } else {
        return None;
    };
    let names = String::from_utf8_lossy(names);
    Some(
        names
            .split('\0')
            .filter(|name| !name.is_empty())
            .map(str::to_owned)
            .collect(),
    )
}

/// A symbol for each member that defines any. Asking a linker for them links the whole archive,
/// apart from members that only repeat what an earlier one has.
pub(crate) fn one_symbol_per_member(archive: &[u8]) -> Vec<String> {
    let (Some(names), Some(index)) = (indexed_symbols(archive), members(archive).next()) else {
        return Vec::new();
    };
    if index.name != b"/" {
        return names;
    }
    let (mut chosen, mut last_offset) = (Vec::new(), None);
    for (name, offset) in names.into_iter().zip(index.data.chunks_exact(4).skip(1)) {
        if last_offset.replace(offset) != Some(offset) {
            chosen.push(name);
        }
    }
    chosen
}
