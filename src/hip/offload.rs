//! Reading the GPU code inside host objects.
//!
//! clang's old offload driver gives each target a section whose name starts with [`BUNDLE`]. The
//! new driver puts all targets into `.llvm.offloading`. A linked object has them in `.hip_fatbin`.

use crate::host::binary::Elf;
use crate::text::unique;
use crate::version;

const BUNDLE: &str = "__CLANG_OFFLOAD_BUNDLE__";
const TRIPLE: &str = "amdgcn-amd-amdhsa-";

/// The unlinked GPU code in some objects.
#[derive(Debug, Default)]
pub(super) struct DeviceCode {
    pub(super) targets: Vec<String>,
    /// Objects from clang's new offload driver hold no GPU code after a link with the old one.
    needs_new_driver: bool,
}

impl DeviceCode {
    /// The flag that makes clang use the driver that made this code, if it needs one. `identity`
    /// holds clang's version line.
    pub(super) fn driver_flag(&self, identity: &str) -> Option<&'static str> {
        if self.needs_new_driver {
            return Some("--offload-new-driver");
        }
        let (_, clang_version) = identity.split_once("clang version ")?;
        // An older clang defaults to the old driver, and may not know the flag.
        if self.targets.is_empty() || version::compare(clang_version, "19").is_lt() {
            return None;
        }
        Some("--no-offload-new-driver")
    }
}

pub(super) fn inspect(objects: &[&[u8]]) -> DeviceCode {
    let mut code = DeviceCode::default();
    for object in objects {
        let Some(elf) = Elf::new(object) else {
            continue;
        };
        for (name, data) in elf.named_sections() {
            if name == ".llvm.offloading" {
                code.needs_new_driver = true;
                code.targets.append(&mut image_targets(data));
            } else if let Some(target) = name.strip_prefix(BUNDLE).and_then(target_of) {
                code.targets.push(target);
            }
        }
    }
    code.targets = unique(code.targets);
    code
}

/// The targets in a `.llvm.offloading` section. That is a run of images, each with its size at byte
/// 8, and with a table of strings before its code.
fn image_targets(mut images: &[u8]) -> Vec<String> {
    /// How far into an image the strings are looked for.
    const HEAD: usize = 512;
    let mut targets = Vec::new();
    while let Some(size @ 1..) = u64_at(images, 8) {
        let size = size.min(images.len());
        let mut strings = images[..size.min(HEAD)].split(|byte| *byte == 0);
        if let Some(target) = strings.find(|text| text.starts_with(b"gfx")) {
            targets.push(String::from_utf8_lossy(target).into_owned());
        }
        images = images.get(size.next_multiple_of(8)..).unwrap_or_default();
    }
    targets
}

/// The targets for which a linked object has at least one kernel. The result is `None` if that
/// cannot be told, as when the code is compressed.
pub(super) fn targets_with_kernels(linked: &Elf<'_>) -> Option<Vec<String>> {
    let mut targets = Vec::new();
    let sections = linked.named_sections();
    let Some((_, bundle)) = sections.iter().find(|(name, _)| name == ".hip_fatbin") else {
        return Some(targets);
    };
    for entry in bundle_entries(bundle)? {
        // Each kernel has a descriptor, whose symbol ends in `.kd`.
        if let Some(target) = target_of(&entry.id)
            && let Some(code) = Elf::new(entry.code)
            && code.symbols(true).iter().any(|name| name.ends_with(".kd"))
        {
            targets.push(target);
        }
    }
    Some(targets)
}

/// The code for one target in a bundle.
#[derive(Debug, PartialEq)]
struct BundleEntry<'a> {
    id: String,
    code: &'a [u8],
}

/// A bundle starts with [`BUNDLE`] and the number of its entries. Each entry then gives the offset
/// and the size of its code, the length of its id, and the id.
fn bundle_entries(bundle: &[u8]) -> Option<Vec<BundleEntry<'_>>> {
    let table = bundle.strip_prefix(BUNDLE.as_bytes())?;
    let count = u64_at(table, 0)?;
    let mut rest = &table[8..];
    let mut entries = Vec::new();
    for _ in 0..count {
        let offset = u64_at(rest, 0)?;
        let size = u64_at(rest, 8)?;
        let id_length = u64_at(rest, 16)?;
        let (id, after) = rest[24..].split_at_checked(id_length)?;
        entries.push(BundleEntry {
            id: String::from_utf8_lossy(id).into_owned(),
            code: bundle.get(offset..)?.get(..size)?,
        });
        rest = after;
    }
    Some(entries)
}

/// The little-endian number in the eight bytes from `at`.
fn u64_at(bytes: &[u8], at: usize) -> Option<usize> {
    usize::try_from(u64::from_le_bytes(*bytes.get(at..)?.first_chunk()?)).ok()
}

/// `gfx90a:xnack-` from `hipv4-amdgcn-amd-amdhsa--gfx90a:xnack-`.
fn target_of(bundle_id: &str) -> Option<String> {
    let (_, rest) = bundle_id.split_once(TRIPLE)?;
    Some(rest[rest.find("gfx")?..].to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;
    use testkit::Rng;

    fn any_targets(rng: &mut Rng) -> Vec<&'static str> {
        let known = ["gfx942", "gfx90a:xnack-", "gfx1100"];
        (0..rng.below(4)).map(|_| rng.pick(&known)).collect()
    }

    /// `bytes` with a run of them overwritten, and perhaps cut short.
    fn damaged(rng: &mut Rng, mut bytes: Vec<u8>) -> Vec<u8> {
        let start = rng.below(bytes.len() / 8 + 1) * 8;
        let end = bytes.len().min(start + 1 + rng.below(16));
        bytes[start..end].fill(rng.pick(&[0, 1, 0xff]));
        bytes.truncate(rng.below(2 * bytes.len() + 1));
        bytes
    }

    #[test]
    fn images_give_their_targets_and_damage_causes_no_panic() {
        let mut rng = Rng(1);
        for _ in 0..1000 {
            let targets = any_targets(&mut rng);
            let mut section = Vec::new();
            for target in &targets {
                let body = format!("\0arch\0{target}\0{}", "x".repeat(rng.below(20)));
                section.extend(b"\x10\xff\x10\xad\x01\0\0\0");
                section.extend((16 + body.len() as u64).to_le_bytes());
                section.extend(body.bytes());
                section.resize(section.len().next_multiple_of(8), 0);
            }
            assert_eq!(image_targets(&section), targets);
            image_targets(&damaged(&mut rng, section));
        }
    }

    #[test]
    fn bundles_give_their_entries_and_damage_causes_no_panic() {
        let mut rng = Rng(2);
        for _ in 0..1000 {
            let targets = any_targets(&mut rng);
            let mut bundle = BUNDLE.as_bytes().to_vec();
            bundle.extend((targets.len() as u64).to_le_bytes());
            let mut expected = Vec::new();
            for target in targets {
                let id = format!("hipv4-{TRIPLE}-{target}");
                assert_eq!(target_of(&id).unwrap(), target);
                // Any bytes of the bundle will do for the code.
                let offset = rng.below(12);
                let size = rng.below(12);
                for number in [offset, size, id.len()] {
                    bundle.extend((number as u64).to_le_bytes());
                }
                bundle.extend(id.bytes());
                let code = &BUNDLE.as_bytes()[offset..offset + size];
                expected.push(BundleEntry { id, code });
            }
            assert_eq!(bundle_entries(&bundle), Some(expected));
            bundle_entries(&damaged(&mut rng, bundle));
        }
    }
}
