//! Reads the `ar` format, which holds static libraries on every system.

const MAGIC: &[u8] = b"!<arch>\n";
const THIN_MAGIC: &[u8] = b"!<thin>\n";

pub(crate) fn is_archive(bytes: &[u8]) -> bool {
    bytes.starts_with(MAGIC)
}

/// Whether the archive holds only the paths of its members.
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

/// Takes the first member off `rest`. A header that is cut off or malformed gives `None`.
fn next_member<'a>(rest: &mut &'a [u8]) -> Option<Member<'a>> {
    // A header has the name in its first 16 bytes, and the size in decimal near its end.
    let (header, body) = rest.split_at_checked(60)?;
    let name = header[..16].trim_ascii_end();
    let size = number(&header[48..58])?;
    let data = body.get(..size).unwrap_or(body);
    // Members start at even offsets.
    *rest = body.get(size + size % 2..).unwrap_or_default();
    // Apple's and the BSDs' archives put a long name in front of the data.
    if let Some(digits) = name.strip_prefix(b"#1/")
        && let Some(length) = number(digits)
    {
        let (name, data) = data.split_at_checked(length)?;
        return Some(Member { name, data });
    }
    Some(Member { name, data })
}

/// The member that is the index, if the archive has one.
fn first_member(archive: &[u8]) -> Option<Member<'_>> {
    next_member(&mut archive.strip_prefix(MAGIC)?)
}

/// The object files in an archive, or the file itself if it is no archive.
pub(crate) fn objects(bytes: &[u8]) -> Vec<&[u8]> {
    let Some(mut rest) = bytes.strip_prefix(MAGIC) else {
        return vec![bytes];
    };
    let mut objects = Vec::new();
    while let Some(member) = next_member(&mut rest) {
        if !member.is_table() {
            objects.push(member.data);
        }
    }
    objects
}

/// The defined symbols, from an archive's index. Reading that is quick, and works for every format
/// of object.
pub(crate) fn indexed_symbols(archive: &[u8]) -> Option<Vec<String>> {
    let index = first_member(archive)?;
    let (first_word, rest) = index.data.split_first_chunk::<4>()?;
    let names_at = if index.name == b"/" {
        // GNU's index has a count, and the offset of each name's member, before the names.
        (u32::from_be_bytes(*first_word) as usize).checked_mul(4)?
    } else if index.is_bsd_index() && !index.name.starts_with(b"__.SYMDEF_64") {
        // BSD's has the size of the offsets, the offsets, and the size of the names.
        (u32::from_le_bytes(*first_word) as usize).checked_add(4)?
    } else {
        return None;
    };
    let mut symbols = Vec::new();
    for name in String::from_utf8_lossy(rest.get(names_at..)?).split('\0') {
        if !name.is_empty() {
            symbols.push(name.to_owned());
        }
    }
    Some(symbols)
}

/// A symbol for each member that defines any. Asking a linker for them links the whole archive,
/// apart from members that only repeat what an earlier one has.
pub(crate) fn one_symbol_per_member(archive: &[u8]) -> Vec<String> {
    let names = indexed_symbols(archive).unwrap_or_default();
    // Only GNU's index is known to list each member's symbols together.
    let mut offsets = match first_member(archive) {
        Some(index) if index.name == b"/" => index.data.get(4..).unwrap_or_default(),
        _ => return names,
    };
    let mut chosen = Vec::new();
    let mut last_offset = None;
    for name in names {
        let Some((offset, rest)) = offsets.split_first_chunk::<4>() else {
            break;
        };
        if last_offset != Some(offset) {
            chosen.push(name);
        }
        last_offset = Some(offset);
        offsets = rest;
    }
    chosen
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::host::binary::Signature;

    fn append(archive: &mut Vec<u8>, name: &str, data: &[u8]) {
        archive.extend(format!("{name:<48}{:<10}`\n", data.len()).bytes());
        archive.extend(data);
        if data.len() % 2 == 1 {
            archive.push(b'\n');
        }
    }

    #[test]
    fn members_and_symbols_are_read_back_and_damage_causes_no_panic() {
        let mut rng = testkit::Rng(29);
        for _ in 0..500 {
            let mut members = Vec::new();
            let mut symbols = Vec::new();
            let mut first_symbols = Vec::new();
            let mut offsets = Vec::new();
            for member in 0..rng.below(5) as u32 {
                members.push(vec![rng.pick(b"\0\nx"); rng.below(9)]);
                for number in 0..rng.below(3) {
                    symbols.push(format!("f{member}_{number}"));
                    offsets.extend(member.to_be_bytes());
                    if number == 0 {
                        first_symbols.push(format!("f{member}_0"));
                    }
                }
            }
            let names = symbols.join("\0").into_bytes();
            let is_bsd = rng.pick(&[false, true]);
            let mut archive = MAGIC.to_vec();
            if is_bsd {
                let size = (offsets.len() as u32).to_le_bytes();
                let index = [&b"__.SYMDEF\0\0\0"[..], &size, &offsets, &[0; 4], &names];
                append(&mut archive, "#1/12", &index.concat());
            } else {
                let count = (symbols.len() as u32).to_be_bytes();
                append(&mut archive, "/", &[&count[..], &offsets, &names].concat());
            }
            for data in &members {
                if is_bsd {
                    append(&mut archive, "#1/3", &[&b"a.o"[..], data].concat());
                } else {
                    append(&mut archive, "a.o/", data);
                }
            }
            assert_eq!(objects(&archive), members);
            assert_eq!(indexed_symbols(&archive).unwrap(), symbols);
            let expected = if is_bsd { symbols } else { first_symbols };
            assert_eq!(one_symbol_per_member(&archive), expected);

            for _ in 0..rng.below(8) {
                let at = rng.below(archive.len());
                archive[at] = rng.pick(b"\0 19/\xff");
            }
            archive.truncate(archive.len() - rng.below(2) * rng.below(archive.len()));
            one_symbol_per_member(&archive);
            for object in objects(&archive) {
                Signature::of(object);
            }
        }
    }
}
