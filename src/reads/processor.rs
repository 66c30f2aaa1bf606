//! What this machine's processor is and can do, as `/proc/cpuinfo` tells it.

use crate::fields::Fields;
use crate::host::{fs, hash};
use crate::watch::ProcessorUse;
use std::collections::BTreeSet;
use std::path::Path;

/// The lines that name the kind of processor, on x86 and on Arm.
const MODEL_LINES: &[&str] = &[
    "vendor_id",
    "cpu family",
    "model",
    "CPU implementer",
    "CPU part",
];

/// How the names of x86's instruction sets start. Its other flags are about the kernel and the hypervisor, and differ
/// between machines with the same processor.
const X86_INSTRUCTIONS: &str = "3dnow abm adx aes amx apx avx bmi cl cmpccxadd cx16 enqcmd f16c fma fsgsbase gfni hle \
                                lahf mmx movbe movdir movrs pclmul pni popcnt prefetch rao rdp rdrand rdseed rdtscp rtm \
                                serialize sha sm3 sm4 sse ssse tbm tsxldtrk vaes vpclmul waitpkg xop xsave";

struct Processor {
    model: BTreeSet<String>,
    instructions: BTreeSet<String>,
}

impl Processor {
    /// Where there is no such file, it is a processor that can do nothing.
    fn of_this_machine() -> Self {
        Self::parse(&fs::read_text(Path::new("/proc/cpuinfo")).unwrap_or_default())
    }

    fn parse(cpuinfo: &str) -> Self {
        let (mut model, mut instructions) = (BTreeSet::new(), BTreeSet::new());
        // Each core has its own paragraph.
        for line in cpuinfo.lines().collect::<BTreeSet<&str>>() {
            let Some((name, value)) = line.split_once(':') else {
                continue;
            };
            let is_instruction_set = |flag: &&str| match name.trim() {
                "flags" => X86_INSTRUCTIONS
                    .split_whitespace()
                    .any(|start| flag.starts_with(start)),
                "Features" => !["evtstrm", "cpuid"].contains(flag),
                _ => false,
            };
            instructions.extend(
                value
                    .split_whitespace()
                    .filter(is_instruction_set)
                    .map(str::to_owned),
            );
            if MODEL_LINES.contains(&name.trim()) {
                model.insert(line.to_owned());
            }
        }
        Self {
            model,
            instructions,
        }
    }

    fn identity(&self) -> String {
        let lines: Vec<&str> = self
            .model
            .iter()
            .chain(&self.instructions)
            .map(String::as_str)
            .collect();
        hash::of_bytes(lines.join("\n"))
    }
}

pub(super) fn record(how: ProcessorUse, read: &mut Fields) {
    if how == ProcessorUse::None {
        return;
    }
    let processor = Processor::of_this_machine();
    read.add(
        "instructions",
        processor
            .instructions
            .iter()
            .map(String::as_str)
            .collect::<Vec<&str>>()
            .join(" "),
    );
    if how == ProcessorUse::Described {
        read.add("processor", processor.identity());
    }
}

/// Why this processor will not do for the build.
pub(super) fn difference(read: &Fields) -> Option<String> {
    let needed = read.get("instructions")?;
    let processor = Processor::of_this_machine();
    if let Some(lacking) = needed
        .split_whitespace()
        .find(|name| !processor.instructions.contains(*name))
    {
        return Some(format!(
            "its build may have chosen instructions that this processor lacks, such as {lacking}"
        ));
    }
    let is_same = read.get("processor")? == processor.identity();
    (!is_same)
        .then(|| "its build asked what the processor is, and that was of another kind".to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_model_and_the_instructions_count() {
        let mut random = testkit::Rng(23);
        let plain = Processor::parse("model\t: 17\nflags\t: sse2 avx2\n");
        assert_eq!(
            plain.instructions,
            ["avx2", "sse2"].map(str::to_owned).into()
        );
        for _ in 0..200 {
            let mut text = String::new();
            for core in 0..=random.below(4) {
                let noise = random.pick(&["hypervisor", "ibpb", "constant_tsc", ":", "é"]);
                let speed = random.below(4000);
                text += &format!(
                    "processor\t: {core}\nmodel\t: 17\ncpu MHz\t: {speed}\nflags\t: avx2 {noise} sse2\n\n"
                );
            }
            assert_eq!(
                Processor::parse(&text).identity(),
                plain.identity(),
                "{text}"
            );
        }
        assert_ne!(
            Processor::parse("model\t: 17\nflags\t: sse2\n").identity(),
            plain.identity()
        );
        assert!(
            Processor::parse("Features\t: fp evtstrm sve2\n")
                .instructions
                .iter()
                .eq(["fp", "sve2"])
        );
    }
}
