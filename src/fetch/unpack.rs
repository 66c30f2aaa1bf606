//! Unpacking an archive into a private, writable tree, and never outside it.

use super::compression::{Packing, damaged};
use super::limits::Limits;
use crate::error::{At, Result, bail, error};
use crate::host::{fs, paths};
use std::cell::Cell;
use std::fs::File;
use std::io::{self, BufReader, Read};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

/// Unpacks `file` into the new directory `root`. The format is read from the content.
pub(super) fn unpack(file: File, root: &Path, limits: Limits) -> Result<()> {
    fs::create_dir(root)?;
    let real = paths::real(root).at("read", root)?;
    let mut tree = Destination {
        root: real,
        limits,
        entries: 0,
        bytes: 0,
        checked_dir: PathBuf::new(),
        links: Vec::new(),
    };
    match Packing::of(&file)? {
        #[cfg(feature = "zip")]
        Packing::Zip => tree.read_zip(BufReader::new(file)),
        format => tree.read_tar(&mut format.decompress(file)?),
    }?;
    tree.copy_links()?;
    if fs::list(root)?.is_empty() {
        bail!(Fetch, "the archive holds no files");
    }
    Ok(())
}

struct Destination {
    root: PathBuf,
    limits: Limits,
    entries: u64,
    bytes: u64,
    /// The last directory that was found to exist inside the tree.
    checked_dir: PathBuf,
    /// Where the host has no symbolic links: those that are still to be copied.
    links: Vec<Link>,
}

struct Link {
    path: PathBuf,
    target: PathBuf,
}

impl Destination {
    fn read_tar(&mut self, input: &mut dyn Read) -> Result<()> {
        // The tar crate reads long names and pax records whole, so what precedes an entry is bounded.
        const LARGEST_HEADERS: u64 = 4 << 20;
        let allowance = Cell::new(LARGEST_HEADERS);
        let mut archive = tar::Archive::new(Bounded {
            input,
            allowance: &allowance,
        });
        for entry in archive.entries().map_err(damaged)? {
            let mut entry = entry.map_err(damaged)?;
            allowance.set(entry.size().saturating_add(LARGEST_HEADERS));
            let name = fs::path_from_bytes(&entry.path_bytes());
            let target = entry
                .link_name_bytes()
                .map(|bytes| fs::path_from_bytes(&bytes))
                .unwrap_or_default();
            let header = entry.header();
            let (kind, mode, seconds) = (
                header.entry_type(),
                header.mode().unwrap_or(0),
                header.mtime().unwrap_or(0),
            );
            if kind.is_dir() || (kind.is_file() && entry.path_bytes().ends_with(b"/")) {
                self.add_dir(&name)?;
            } else if kind.is_symlink() {
                self.add_symlink(&name, &target)?;
            } else if kind.is_hard_link() {
                self.add_hard_link(&name, &target)?;
            } else if kind.is_file() || kind.is_contiguous() || kind.is_gnu_sparse() {
                let size = entry.size();
                self.add_file(&name, &mut entry, size, mode, seconds)?;
            } else {
                // Global headers, devices and pipes add nothing to a source tree.
                self.count(entry.size())?;
                io::copy(&mut entry, &mut io::sink()).map_err(damaged)?;
            }
            allowance.set(LARGEST_HEADERS);
        }
        Ok(())
    }

    #[cfg(feature = "zip")]
    fn read_zip(&mut self, input: BufReader<File>) -> Result<()> {
        let mut archive = zip::ZipArchive::new(input).map_err(damaged)?;
        for index in 0..archive.len() {
            let mut entry = archive.by_index(index).map_err(damaged)?;
            let name = fs::path_from_bytes(entry.name_raw());
            if entry.is_dir() {
                self.add_dir(&name)?;
            } else if entry.is_symlink() {
                let mut target = Vec::new();
                entry
                    .by_ref()
                    .take(4096)
                    .read_to_end(&mut target)
                    .map_err(damaged)?;
                self.add_symlink(&name, &fs::path_from_bytes(&target))?;
            } else {
                // Zip times have no zone and count in steps of two seconds, so all files get one.
                let (size, mode) = (entry.size(), entry.unix_mode().unwrap_or(0));
                self.add_file(&name, &mut entry, size, mode, 1_600_000_000)?;
            }
        }
        Ok(())
    }

    fn count(&mut self, size: u64) -> Result<()> {
        self.entries += 1;
        self.bytes = self.bytes.saturating_add(size);
        if self.entries > self.limits.entries {
            bail!(
                Fetch,
                "it has more than {} entries; SYSFORGE_MAX_ENTRIES raises the limit",
                self.limits.entries
            );
        }
        if self.bytes > self.limits.unpacked {
            bail!(
                Fetch,
                "it unpacks to more than {} bytes; SYSFORGE_MAX_UNPACKED raises the limit",
                self.limits.unpacked
            );
        }
        Ok(())
    }

    /// Where `name` goes, with its directory made.
    fn place(&mut self, name: &Path) -> Result<PathBuf> {
        let outside = || {
            error!(
                Fetch,
                "the entry {name:?} would land outside the tree, so the archive is refused"
            )
        };
        let path = self.root.join(
            fs::below(name)
                .filter(|name| name.file_name().is_some())
                .ok_or_else(outside)?,
        );
        let dir = path.parent().unwrap_or(&self.root);
        if dir.as_os_str() != self.checked_dir.as_os_str() {
            if !fs::lands_inside(&self.root, &path) {
                return Err(outside());
            }
            fs::create_dir(dir)?;
            self.checked_dir = dir.to_owned();
        }
        Ok(path)
    }

    /// Clears the way for a later entry of the same name.
    fn clear(&mut self, path: &Path) -> Result<()> {
        self.checked_dir.clear();
        fs::remove(path)
    }

    fn add_dir(&mut self, name: &Path) -> Result<()> {
        self.count(0)?;
        if fs::below(name).is_some_and(|name| name.as_os_str().is_empty()) {
            return Ok(());
        }
        let path = self.place(name)?;
        if path.is_symlink() || path.is_file() {
            self.clear(&path)?;
        }
        fs::create_dir(&path)
    }

    fn add_symlink(&mut self, name: &Path, target: &Path) -> Result<()> {
        self.count(0)?;
        let path = self.place(name)?;
        self.clear(&path)?;
        if !fs::HAS_LINKS {
            self.links.push(Link {
                path,
                target: target.to_owned(),
            });
            return Ok(());
        }
        fs::symlink(target, &path)
    }

    /// Makes copies in place of links, once all that they may lead to is there. A link that leads
    /// nowhere, out of the tree or to a directory that holds it is left out.
    fn copy_links(&mut self) -> Result<()> {
        let mut waiting = std::mem::take(&mut self.links);
        loop {
            let original = |link: &Link| {
                let real = paths::real(&link.path.parent()?.join(&link.target)).ok()?;
                Some(real)
                    .filter(|real| real.starts_with(&self.root) && !link.path.starts_with(real))
            };
            // Files come first, so that a directory is whole when it is copied.
            let ready = waiting
                .iter()
                .enumerate()
                .filter_map(|(at, link)| Some((at, original(link)?)));
            let Some((at, original)) = ready.min_by_key(|(_, original)| original.is_dir()) else {
                return Ok(());
            };
            self.count(crate::host::tree::size(&original))?;
            fs::symlink(&original, &waiting.swap_remove(at).path)?;
        }
    }

    /// A copy, so that a patch to one name does not change the other.
    fn add_hard_link(&mut self, name: &Path, target: &Path) -> Result<()> {
        let original = self.place(target)?;
        if let Ok(target) = original.read_link() {
            return self.add_symlink(name, &target);
        }
        let metadata = original
            .metadata()
            .map_err(|_| damaged(format!("{name:?} links to a missing entry")))?;
        self.count(metadata.len())?;
        let path = self.place(name)?;
        if path == original {
            return Ok(());
        }
        self.clear(&path)?;
        fs::copy(&original, &path)?;
        fs::set_modified(&path, metadata.modified().at("read", &original)?)
    }

    fn add_file(
        &mut self,
        name: &Path,
        content: &mut dyn Read,
        size: u64,
        mode: u32,
        seconds: u64,
    ) -> Result<()> {
        self.count(size)?;
        let path = self.place(name)?;
        let mut file = File::create_new(&path).or_else(|_| {
            self.clear(&path)
                .and_then(|()| File::create_new(&path).at("create", &path))
        })?;
        match io::copy(
            &mut BufReader::with_capacity(size.min(1 << 16) as usize + 1, content.take(size)),
            &mut file,
        ) {
            Ok(written) if written == size => {}
            Ok(_) => return Err(damaged(format!("it ends inside {name:?}"))),
            Err(cause) if cause.raw_os_error().is_some() => return Err(cause).at("write", &path),
            Err(cause) => return Err(damaged(cause)),
        }
        // make compares times, and one in the future would have it rebuild for ever.
        let time = SystemTime::UNIX_EPOCH
            .checked_add(Duration::from_secs(seconds))
            .filter(|time| *time < SystemTime::now());
        file.set_modified(
            time.unwrap_or(SystemTime::UNIX_EPOCH + Duration::from_secs(1_600_000_000)),
        )
        .at("set the time of", &path)?;
        if mode & 0o100 != 0 {
            fs::set_executable(&path, true)
        } else {
            Ok(())
        }
    }
}

struct Bounded<'a> {
    input: &'a mut dyn Read,
    allowance: &'a Cell<u64>,
}

impl Read for Bounded<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.input.read(buffer)?;
        let left = self.allowance.get().checked_sub(count as u64);
        self.allowance
            .set(left.ok_or_else(|| io::Error::other("an entry's header is implausibly large"))?);
        Ok(count)
    }
}
