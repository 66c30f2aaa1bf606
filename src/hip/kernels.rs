//! The builder for a crate's HIP files, which takes them through the device link to rustc.

use super::base::Base;
use super::device_link::{self, DeviceLink};
use super::finish::finish;
use super::{Rocm, offload, targets};
use crate::error::{Result, bail};
use crate::host::{binary, cargo, fs};
use crate::installed::{Installed, LibFile, Obtained};
use crate::platform::{Platform, compile};
use crate::recipe::conditional_setters;
use crate::script::BuildScript;
use crate::text::{is_name, strings};
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// HIP files, device-linked with the libraries whose GPU functions they call. The result is stored
/// like any other build.
///
/// A crate with kernels of its own that call a -sys crate's device functions:
///
/// ```no_run
/// sysforge::hip::Kernels::new("ring")
///     .files(["src/*.hip"])
///     .against_crate("rocshmem")
///     .link()?;
/// # Ok::<(), sysforge::Error>(())
/// ```
///
/// That repeats the -sys crate's device link with the new files added, and takes its place. Only
/// one crate in a program can do so; a second gets duplicate symbols.
#[derive(Clone, Debug, Default)]
#[must_use = "kernels do nothing until they are linked"]
pub struct Kernels {
    name: String,
    files: Vec<String>,
    flags: Vec<String>,
    targets: Vec<String>,
    rocm_libs: Vec<String>,
    libraries: Vec<Installed>,
    sys_crate: Option<String>,
}

conditional_setters!(Kernels);

impl Kernels {
    /// Kernels that become the archive `libNAME.a`.
    pub fn new(name: impl Into<String>) -> Self {
        Self {
            name: name.into(),
            ..Self::default()
        }
    }

    /// Files to compile as HIP. The paths start at the crate's directory, and may hold `*`.
    pub fn files(mut self, patterns: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.files.extend(strings(patterns));
        self
    }

    /// A flag for compiling and linking. Crates further down get it too.
    pub fn flag(mut self, flag: impl Into<String>) -> Self {
        self.flags.push(flag.into());
        self
    }

    /// The GPUs, such as `gfx942`. The default is all that the libraries have code for, or else
    /// `GPU_TARGETS`. A GPU that the libraries have no code for is an error.
    pub fn targets(mut self, targets: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.targets.extend(strings(targets));
        self
    }

    /// Further shared libraries of ROCm to link, besides `amdhip64`.
    pub fn rocm_libs(mut self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.rocm_libs.extend(strings(names));
        self
    }

    /// A library that this script has resolved and not linked. Its archives of GPU code enter the
    /// device link, and the rest is linked as usual. The first library's metadata is published,
    /// with what [`against_crate`](Self::against_crate) needs.
    pub fn against(mut self, library: &Installed) -> Self {
        self.libraries.push(library.clone());
        self
    }

    /// The library of a -sys crate that used [`against`](Self::against). `links` is that crate's
    /// `links` name, and it must be a direct dependency.
    pub fn against_crate(mut self, links: impl Into<String>) -> Self {
        self.sys_crate = Some(links.into());
        self
    }

    /// Compiles and links. It does nothing where a library has only declarations.
    pub fn link(&self) -> Result<()> {
        if !is_name(&self.name) {
            bail!(
                Config,
                "{:?} cannot name kernels; use letters, digits, `_` and `-`",
                self.name
            );
        }
        let platform = Platform::current()?;
        if let Some(first) = self.libraries.first() {
            BuildScript::get()?.linker.publish(first, "")?;
        }
        let mut host_libraries = self.libraries.clone();
        let Some(mut base) = Base::gather(self.sys_crate.as_deref(), &mut host_libraries)? else {
            return Ok(());
        };
        let rocm = Rocm::find()?;
        let mut archives = Vec::new();
        for path in &base.archives {
            archives.push(fs::read(path)?);
        }
        let mut objects = Vec::new();
        for archive in &archives {
            objects.extend(binary::objects(archive));
        }
        let code = offload::inspect(&objects);
        base.targets = targets::choose(&self.name, &self.targets, &base.targets, &code.targets)?;
        base.flags.extend_from_slice(&self.flags);
        if let Some(flag) = code.driver_flag(&rocm.identity()?) {
            base.flags.push(flag.to_owned());
        }

        let dir = cargo::own_dir("hip")?.join(&self.name);
        let device_link = DeviceLink {
            name: &self.name,
            files: &self.files,
            objects: &objects,
            base: &base,
            rocm: &rocm,
        };
        let recipe = device_link.recipe(&dir)?;
        let built =
            device_link::run(recipe, &self.libraries).map_err(|error| base.explain(error))?;
        // Nothing is built while `cargo sysforge` only asks about recipes.
        let Some(root) = built.root() else {
            return Ok(());
        };
        let object = finish(&root.join("linked.o"), &base.targets, &rocm, &dir)?;
        let archive = dir.join(format!("lib{}.a", self.name));
        compile::archive(platform, &[object], &archive, None)?;
        host_libraries.push(self.rocm_runtime(&rocm)?);
        self.link_archive(&built.name, archive, host_libraries)?;

        // A crate further down repeats the device link, and needs this crate's objects for that.
        base.archives.extend(fs::glob(root, Path::new("own-*.o")));
        base.publish()
    }

    /// The shared libraries of ROCm that the program needs.
    fn rocm_runtime(&self, rocm: &Rocm) -> Result<Installed> {
        let mut runtime = Installed::new("rocm", "", Obtained::System);
        runtime.files.push(rocm.library("amdhip64")?);
        for name in &self.rocm_libs {
            runtime.files.push(rocm.library(name)?);
        }
        Ok(runtime)
    }

    /// Tells Cargo to link the result of the device link, and then its `dependencies`.
    fn link_archive(&self, name: &str, path: PathBuf, dependencies: Vec<Installed>) -> Result<()> {
        let mut library = Installed::new(name, "", Obtained::Built);
        library.files.push(LibFile {
            path,
            is_static: true,
            // The linker then never pulls in the -sys crate's copy of the same objects.
            whole_archive: self.sys_crate.is_some(),
        });
        library.runtime.cxx = true;
        for dependency in dependencies {
            library.dependencies.push(Arc::new(dependency));
        }
        BuildScript::get()?.linker.link(&[&library])?;
        BuildScript::get()?.linker.publish_rpath(&library)
    }
}
