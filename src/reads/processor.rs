//! The lines of a read set that tie a build to a processor, as `/proc/cpuinfo` describes it.
//!
//! A build that may have tried instructions needs a processor that has all the builder's
//! instruction sets. A build that has asked what the processor is needs the same kind of processor.
//! [`ProcessorUse`] tells the two apart.

use super::difference::Difference;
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

/// How the names of x86's instruction sets start. The other flags are about the kernel and the
/// hypervisor, and differ between machines with the same processor.
const X86_INSTRUCTIONS: &str = "3dnow abm adx aes amx apx avx bmi cl cmpccxadd cx16 enqcmd f16c \
    fma fsgsbase gfni hle lahf mmx movbe movdir movrs pclmul pni popcnt prefetch rao rdp rdrand \
    rdseed rdtscp rtm serialize sha sm3 sm4 sse ssse tbm tsxldtrk vaes vpclmul waitpkg xop xsave";

/// The features of an Arm processor that are services of the kernel, and no instruction sets.
const ARM_KERNEL_FEATURES: &[&str] = &["evtstrm", "cpuid"];

struct Processor {
    /// The whole lines of `/proc/cpuinfo` that name the kind of processor.
    model: BTreeSet<String>,
    /// The names of the instruction sets.
    instructions: BTreeSet<String>,
}

impl Processor {
    /// On a machine without `/proc/cpuinfo`, the processor has no model and no instruction sets.
    fn of_this_machine() -> Self {
        Self::parse(&fs::read_text(Path::new("/proc/cpuinfo")).unwrap_or_default())
    }

    fn parse(cpuinfo: &str) -> Self {
        let mut model = BTreeSet::new();
        let mut instructions = BTreeSet::new();
        // Each core repeats most lines, and reading them once is enough.
        let lines: BTreeSet<&str> = cpuinfo.lines().collect();
        for line in lines {
            let Some((name, value)) = line.split_once(':') else {
                continue;
            };
            let name = name.trim();
            if MODEL_LINES.contains(&name) {
                model.insert(line.to_owned());
            }
            for word in value.split_whitespace() {
                if is_instruction_set(name, word) {
                    instructions.insert(word.to_owned());
                }
            }
        }
        Self {
            model,
            instructions,
        }
    }

    /// A hash that is the same for all processors of one kind.
    fn identity(&self) -> String {
        let mut lines = Vec::new();
        for line in self.model.iter().chain(&self.instructions) {
            lines.push(line.as_str());
        }
        hash::of_bytes(lines.join("\n"))
    }
}

/// Whether `word` names an instruction set in the line of `/proc/cpuinfo` called `line_name`.
fn is_instruction_set(line_name: &str, word: &str) -> bool {
    match line_name {
        "flags" => X86_INSTRUCTIONS
            .split_whitespace()
            .any(|start| word.starts_with(start)),
        "Features" => !ARM_KERNEL_FEATURES.contains(&word),
        _ => false,
    }
}

/// Adds to a read set what its build needs of a processor.
pub(super) fn record(usage: ProcessorUse, read: &mut Fields) {
    if usage == ProcessorUse::None {
        return;
    }
    let processor = Processor::of_this_machine();
    let names: Vec<&str> = processor.instructions.iter().map(String::as_str).collect();
    read.add("instructions", names.join(" "));
    if usage == ProcessorUse::Described {
        read.add("processor", processor.identity());
    }
}

/// Why this machine's processor does not suit the build that has the read set `read`.
pub(super) fn difference(read: &Fields) -> Option<Difference> {
    let needed = read.get("instructions")?;
    let processor = Processor::of_this_machine();
    for name in needed.split_whitespace() {
        if !processor.instructions.contains(name) {
            let instruction_set = name.to_owned();
            return Some(Difference::LacksInstructions { instruction_set });
        }
    }
    if read.get("processor")? != processor.identity() {
        return Some(Difference::OtherProcessor);
    }
    None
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
                    "processor\t: {core}\nmodel\t: 17\ncpu MHz\t: {speed}\n\
                     flags\t: avx2 {noise} sse2\n\n"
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
