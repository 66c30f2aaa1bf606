//! Reading the GPU code inside host objects.

use crate::host::binary::Elf;
use crate::text::unique;

const BUNDLE: &str = "__CLANG_OFFLOAD_BUNDLE__";
const TRIPLE: &str = "amdgcn-amd-amdhsa-";

/// The unlinked GPU code in some objects.
#[derive(Debug, Default)]
pub(super) struct DeviceCode {
    pub(super) targets: Vec<String>,
    /// Objects from clang's new offload driver hold no GPU code after a link with the old one.
    pub(super) needs_new_driver: bool,
}

impl DeviceCode {
    /// What makes `clang`, by its version line, use the driver that made this code.
    pub(super) fn driver_flag(&self, clang: &str) -> Option<&'static str> {
        let version = clang
            .split_once("clang version ")
            .map_or("0", |(_, rest)| rest);
        // Older ones default to the old driver, and may not know the flag.
        let may_default_to_new = crate::version::compare(version, "19").is_ge();
        if self.needs_new_driver {
            return Some("--offload-new-driver");
        }
        (may_default_to_new && !self.targets.is_empty()).then_some("--no-offload-new-driver")
    }
}

fn number(bytes: &[u8], at: usize) -> Option<usize> {
    usize::try_from(u64::from_le_bytes(*bytes.get(at..)?.first_chunk()?)).ok()
}

/// `gfx90a:xnack-` from `hipv4-amdgcn-amd-amdhsa--gfx90a:xnack-`.
fn target_of(bundle_id: &str) -> Option<String> {
    let rest = bundle_id.split_once(TRIPLE)?.1;
    Some(rest[rest.find("gfx")?..].to_owned())
}

pub(super) fn inspect(objects: &[&[u8]]) -> DeviceCode {
    let mut code = DeviceCode::default();
    for (name, data) in objects
        .iter()
        .filter_map(|object| Elf::new(object))
        .flat_map(|elf| elf.named_sections())
    {
        code.targets
            .extend(name.strip_prefix(BUNDLE).and_then(target_of));
        if name == ".llvm.offloading" {
            code.needs_new_driver = true;
            // A run of images, each with its size at byte 8 and a table of strings before its code.
            let mut rest = data;
            while let Some(size) = number(rest, 8).filter(|size| *size > 0) {
                let mut strings = rest[..size.min(rest.len()).min(512)].split(|byte| *byte == 0);
                code.targets.extend(
                    strings
                        .find(|text| text.starts_with(b"gfx"))
                        .map(|text| String::from_utf8_lossy(text).into_owned()),
                );
                rest = rest.get(size.next_multiple_of(8)..).unwrap_or_default();
            }
        }
    }
    code.targets = unique(code.targets);
    code
}

/// Each target in a linked object, with its number of kernels. `None` if the code is compressed.
pub(super) fn kernels(linked: &Elf<'_>) -> Option<Vec<(String, usize)>> {
    let Some((_, bundle)) = linked
        .named_sections()
        .into_iter()
        .find(|(name, _)| name == ".hip_fatbin")
    else {
        return Some(Vec::new());
    };
    bundle.strip_prefix(BUNDLE.as_bytes())?;
    let (mut found, mut at) = (Vec::new(), BUNDLE.len() + 8);
    for _ in 0..number(bundle, BUNDLE.len())? {
        let (offset, size, id_length) = (
            number(bundle, at)?,
            number(bundle, at + 8)?,
            number(bundle, at + 16)?,
        );
        let id = String::from_utf8_lossy(bundle.get(at + 24..)?.get(..id_length)?);
        let symbols = Elf::new(bundle.get(offset..)?.get(..size)?)
            .map(|code| code.symbols(true))
            .unwrap_or_default();
        found.extend(target_of(&id).map(|target| {
            (
                target,
                symbols
                    .iter()
                    .filter(|symbol| symbol.ends_with(".kd"))
                    .count(),
            )
        }));
        at += 24 + id_length;
    }
    Some(found)
}
