//! Compiling HIP files and device-linking them, as a build that the store keeps like any other.

use super::Rocm;
use super::base::Base;
use super::stage::Stage;
use crate::error::Result;
use crate::host::command::Command;
use crate::host::{cargo, hash, settings};
use crate::installed::Installed;
use crate::platform::compile;
use crate::recipe::{Directory, Library, Script};
use crate::resolve::Purpose;
use crate::script::BuildScript;
use crate::text::strings;
use std::path::Path;

/// What makes clang link the GPU code, and write one relocatable object for the host.
const LINK_ARGUMENTS: [&str; 7] = [
    "--hip-link",
    "-r",
    "-nostdlib",
    "-no-hip-rt",
    "-Wl,-z,noexecstack",
    "-o",
    "{prefix}/linked.o",
];

/// The inputs of a device link. Its results are `linked.o`, and an `own-N.o` for each HIP file.
pub(super) struct DeviceLink<'a> {
    pub(super) name: &'a str,
    /// The patterns for the crate's HIP files.
    pub(super) files: &'a [String],
    /// The members of the base's archives.
    pub(super) objects: &'a [&'a [u8]],
    pub(super) base: &'a Base,
    pub(super) rocm: &'a Rocm,
}

impl DeviceLink<'_> {
    /// Copies all the inputs into a directory below `dir`, and returns the recipe that builds it.
    pub(super) fn recipe(&self, dir: &Path) -> Result<Library> {
        let mut stage = Stage::new(dir.join("inputs"), &self.base.include_dirs)?;
        // The headers are listed from where they are, and the build then reads their copies.
        let mut real_clang = self.clang_words()?;
        let mut staged_clang = real_clang.clone();
        for flag in self.flags() {
            match flag.strip_prefix("-I") {
                Some(dir) => staged_clang.push(format!("-I{}", stage.name(Path::new(dir)))),
                None => staged_clang.push(flag.clone()),
            }
            real_clang.push(flag);
        }

        let mut script = Script::new();
        let mut objects = stage.add_objects(self.objects)?;
        let sources = compile::expand(&cargo::in_crate(Path::new("")), self.files)?;
        for (number, source) in sources.iter().enumerate() {
            let scan = Command::tool(&real_clang[0])?.args(&real_clang[1..]);
            stage
                .add_source(scan, source)
                .map_err(|error| error.context(format!("cannot compile {}: ", source.display())))?;
            let object = format!("{{prefix}}/own-{number}.o");
            let mut words = staged_clang.clone();
            // Without this, clang would derive the unit's identity from its path.
            words.push(format!("-cuid={}-{number}", self.name));
            words.extend(strings([
                "-c",
                "-x",
                "hip",
                &stage.name(source),
                "-o",
                &object,
            ]));
            script = script.run(words);
            objects.push(object);
        }
        script = script.run([staged_clang, strings(LINK_ARGUMENTS), objects].concat());
        Ok(Library::new(format!("{}-hip", self.name), "")
            .source(Directory::new(&stage.dir))
            .build_with(script)
            .key_input("rocm", self.rocm.identity()?)
            .key_input("other headers", hash::of_bytes(&stage.unstaged_hashes)))
    }

    /// clang, with the arguments for ROCm and for the GPUs.
    fn clang_words(&self) -> Result<Vec<String>> {
        let mut words = vec![self.rocm.clang()?.display().to_string()];
        words.extend(self.rocm.flags()?);
        words.extend(strings(["-fgpu-rdc", "-fPIC", "-O2"]));
        for target in &self.base.targets {
            words.push(format!("--offload-arch={target}"));
        }
        Ok(words)
    }

    fn flags(&self) -> Vec<String> {
        let mut flags = Vec::new();
        for dir in &self.base.include_dirs {
            flags.push(format!("-I{}", dir.display()));
        }
        flags.extend_from_slice(&self.base.flags);
        flags
    }
}

/// Builds a device link's `recipe`, or takes its result from the store. `inputs` are the libraries
/// that it is made from.
pub(super) fn run(recipe: Library, inputs: &[Installed]) -> Result<Installed> {
    let mut script = BuildScript::get()?;
    // Whoever insists on the system's libraries, as packagers do, wants nothing written outside
    // OUT_DIR.
    let mut is_packaging = match settings::var("SYSFORGE_USE")? {
        Some(value) => value.as_str().eq_ignore_ascii_case("system"),
        None => false,
    };
    for input in inputs {
        is_packaging |= script.resolver.had_to_be_the_systems(&input.name);
    }
    let purpose = Purpose::Step {
        is_shared: !is_packaging,
    };
    Ok(script.resolve(&[recipe], purpose)?.remove(0))
}
