//! What a crate's HIP files are compiled against and linked with.
//!
//! That comes from the script's own libraries and from a -sys crate's metadata. The crate then
//! publishes the same metadata for the crates that depend on it.

use super::offload;
use crate::error::{Error, Result, bail, error};
use crate::host::{binary, directives, env, fs, paths, watches};
use crate::installed::{Installed, Obtained};
use crate::link;
use crate::text::{strings, unique};
use std::path::{Path, PathBuf};

/// What parts the flags in the metadata. A flag may hold a space or a comma.
const FLAG_SEPARATOR: &str = "\x1f";

#[derive(Default)]
pub(super) struct Base {
    /// The archives and objects whose GPU code enters the device link.
    pub(super) archives: Vec<PathBuf>,
    pub(super) include_dirs: Vec<PathBuf>,
    pub(super) flags: Vec<String>,
    pub(super) targets: Vec<String>,
    /// The names of the shared libraries. Their GPU code is already linked, so a kernel cannot call
    /// it.
    shared_libraries: Vec<String>,
}

impl Base {
    /// Takes the archives of GPU code out of `libraries`. The result is `None` if there is nothing
    /// to link, because a library has only declarations or the build is for docs.rs.
    pub(super) fn gather(
        sys_crate: Option<&str>,
        libraries: &mut [Installed],
    ) -> Result<Option<Self>> {
        let mut base = Self::default();
        if let Some(links) = sys_crate {
            match Self::from_crate(links)? {
                Some(published) => base = published,
                None => return Ok(None),
            }
        }
        if let Some(first) = libraries.first()
            && !first.files.is_empty()
            && !first.is_static()
        {
            base.shared_libraries.push(first.name.clone());
        }
        for library in libraries {
            if library.obtained == Obtained::None {
                return Ok(None);
            }
            base.take_from(library)?;
        }
        watches::watch_variable("DOCS_RS");
        if env::unwatched("DOCS_RS").is_some() {
            return Ok(None);
        }
        Ok(Some(base))
    }

    /// Reads what the crate with this `links` name has [published](Self::publish), if anything.
    fn from_crate(links: &str) -> Result<Option<Self>> {
        if metadata(links, "OBTAINED").is_none() {
            bail!(
                Config,
                "no crate with `links = \"{links}\"` is in [dependencies]; add it there"
            );
        }
        if metadata(links, "HIP_TARGETS").is_none() {
            return Ok(None);
        }
        let mut base = Self {
            archives: metadata_paths(links, "HIP_OBJECTS"),
            include_dirs: metadata_paths(links, "HIP_INCLUDE"),
            flags: metadata_list(links, "HIP_FLAGS", FLAG_SEPARATOR),
            targets: metadata_list(links, "HIP_TARGETS", ","),
            shared_libraries: Vec::new(),
        };
        if metadata(links, "STATIC").as_deref() == Some("0") {
            base.shared_libraries.push(links.to_owned());
        }
        Ok(Some(base))
    }

    pub(super) fn publish(self) -> Result<()> {
        link::publish_paths("hip_objects", &self.archives)?;
        link::publish_paths("hip_include", &self.include_dirs)?;
        directives::metadata("hip_targets", self.targets.join(","))?;
        directives::metadata("hip_flags", unique(self.flags).join(FLAG_SEPARATOR))
    }

    /// Adds the library's headers, and moves its archives of GPU code here.
    fn take_from(&mut self, library: &mut Installed) -> Result<()> {
        for dir in library.include_dirs() {
            if dir != Path::new("/usr/include") {
                self.include_dirs.push(dir);
            }
        }
        for file in std::mem::take(&mut library.files) {
            if file.is_static && has_gpu_code(&file.path)? {
                self.archives.push(file.path);
            } else {
                library.files.push(file);
            }
        }
        Ok(())
    }

    /// Puts the cause in place of the linker's errors, where kernels call into a shared library.
    pub(super) fn explain(&self, error: Error) -> Error {
        if self.shared_libraries.is_empty() {
            return error;
        }
        for line in error.to_string().lines() {
            // lld writes `error: undefined symbol: NAME`, or names a visibility before `symbol`.
            if let Some((_, rest)) = line.split_once("error: undefined ")
                && let Some((_, symbol)) = rest.split_once("symbol: ")
            {
                return error!(
                    Unsupported,
                    "the kernels use `{symbol}`, and cannot call the GPU functions of {}, \
                     which is a shared library; \
                     use its static library, through its crate's `static` or `vendored` feature",
                    self.shared_libraries.join(" or ")
                );
            }
        }
        error
    }
}

fn has_gpu_code(archive: &Path) -> Result<bool> {
    let bytes = fs::read(archive)?;
    let code = offload::inspect(&binary::objects(&bytes));
    Ok(!code.targets.is_empty())
}

fn metadata(links: &str, key: &str) -> Option<String> {
    env::unwatched(&env::dep_name(links, key))
}

fn metadata_list(links: &str, key: &str, separator: &str) -> Vec<String> {
    match metadata(links, key) {
        Some(text) => strings(text.split(separator)),
        None => Vec::new(),
    }
}

fn metadata_paths(links: &str, key: &str) -> Vec<PathBuf> {
    let list = metadata_list(links, key, paths::LIST_SEPARATOR);
    list.into_iter().map(PathBuf::from).collect()
}
