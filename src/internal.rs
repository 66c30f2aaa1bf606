//! What `cargo sysforge` needs. This is no part of the API: it may change in any release, and the
//! command depends on one exact version.

pub use crate::fields::Fields;
pub use crate::host::distribution::{Package, install_command};
pub use crate::host::hash::of_file as sha256_of_file;
pub use crate::host::progress::{PROGRESS_VARIABLE, RECORD_VARIABLE};
pub use crate::store::entry::{inputs, manifest};
pub use crate::store::{Item, ItemKind, Store};
pub use crate::text::redact;

use crate::error::{At, Result, error};
use crate::fetch::fallback::{self, Reach};
use crate::fetch::remote::Remote;
use crate::fetch::{Fetcher, SourceTree, git};
use crate::host::env::{self, Variable};
use crate::host::fs::{self, Scratch};
use crate::host::hash;
use crate::host::tree::{self, Scope};
use crate::recipe::{Archive, Directory, Git, Location};
use crate::store::{entry, relocate};
use std::fs::File;
use std::path::{Path, PathBuf};

/// Fetches and shares on behalf of one recorded library.
pub struct Agent {
    fetcher: Fetcher,
    name: String,
    scratch: PathBuf,
}

/// What [`Agent::vendor`] did.
pub struct Vendored {
    pub paths: Vec<PathBuf>,
    /// Where an earlier pin was saved: which, and why not the newer ones.
    pub fallback: Option<String>,
}

/// Reads a source or a patch as a build script recorded it. `None` for a local patch.
fn location(recorded: &Fields) -> Option<Location> {
    let has = |option: &str| recorded.all("option").any(|found| found == option);
    let text = |name: &str| recorded.get(name).map(str::to_owned);
    if let Some(folder) = recorded.get("folder") {
        return Some(Location::Directory(Directory::new(folder)));
    }
    if let Some(commit) = recorded.get("commit") {
        let git = Git::new(text("url")?, commit);
        return Some(Location::Git(Git {
            tag: text("tag"),
            submodules: !has("no submodules"),
            from_user: has("from user"),
            ..git
        }));
    }
    Some(Location::Archive(Archive {
        mirrors: recorded.all("mirror").map(str::to_owned).collect(),
        debian: recorded
            .get("debian")
            .and_then(|pair| pair.split_once('/'))
            .map(|(package, suite)| (package.into(), suite.into())),
        unpack: !has("no unpack"),
        keep_top_dir: has("keep top"),
        from_user: has("from user"),
        ..Archive::new(text("url")?, text("sha256")?)
    }))
}

impl Agent {
    /// `name` is the library's name at origins. Temporary files go in `scratch`.
    pub fn new(store: &Store, name: &str, scratch: &Path) -> Result<Self> {
        Ok(Self { fetcher: Fetcher::new(store, name, scratch)?, name: name.to_owned(), scratch: scratch.to_owned() })
    }

    /// Puts the source and patches of the newest pin that can be had where an origin at `dir` has them.
    pub fn vendor(&self, record: &Fields, dir: &Path) -> Result<Vendored> {
        let save = |pin: &Fields, reach: Reach| {
            let (fetcher, mut paths) = (self.fetcher.clone().within(reach), Vec::new());
            for file in pin.all("source").chain(pin.all("patch")) {
                paths.extend(self.vendor_file(&Fields::parse(file), dir, &fetcher)?);
            }
            Ok(paths)
        };
        let pins: Vec<Fields> = record.all("pin").map(Fields::parse).collect();
        if pins.is_empty() {
            return Ok(Vendored { paths: save(record, Reach::Origins)?, fallback: None });
        }
        let outcome = fallback::newest_to_be_had(&pins, save)?;
        let versions: Vec<&str> = pins.iter().map(|pin| pin.get("version").unwrap_or("")).collect();
        let variable = record.get("version variable").unwrap_or("");
        let paths = outcome.found.ok_or_else(|| fallback::none_to_be_had(&versions, &outcome.passed_over, variable))?;
        let saved = versions[outcome.passed_over.len()];
        let fallback = (!outcome.passed_over.is_empty()).then(|| {
            format!(
                "saved the earlier {} {saved}, as {}",
                self.name,
                fallback::reasons(&versions, &outcome.passed_over)
            )
        });
        Ok(Vendored { paths, fallback })
    }

    fn vendor_file(&self, recorded: &Fields, dir: &Path, fetcher: &Fetcher) -> Result<Vec<PathBuf>> {
        let mut paths = Vec::new();
        let mut keep = |name: &str, id: &str, mut file: File| {
            let scratch = Scratch::new(dir)?;
            let new = scratch.path().join("new");
            let hash = File::create(&new).and_then(|mut copy| hash::copy(&mut file, &mut copy)).at("write", &new)?;
            let mut path = dir.join(&self.name).join(name);
            // Another version under the same name may be in use by another project.
            if name != id && hash::of_file(&path).is_ok_and(|existing| existing != hash) {
                path.set_file_name(id);
            }
            fs::rename(&new, &path).map(|()| paths.push(path))
        };
        match location(recorded) {
            Some(Location::Archive(archive)) => {
                keep(&archive.file_name(), &archive.sha256, fetcher.archive(&archive)?)?
            }
            Some(Location::Git(source)) => fetcher.git(&source, None, &mut |name, pack| keep(name, name, pack))?,
            _ => {}
        }
        Ok(paths)
    }

    /// The name and content of each licence text in a source.
    pub fn licences(&self, recorded: &Fields) -> Result<Vec<(PathBuf, Vec<u8>)>> {
        let Some(location) = location(recorded) else { return Ok(Vec::new()) };
        let scratch = Scratch::new(&self.scratch)?;
        let root = scratch.path().join("source");
        SourceTree::read(&location, &[], &self.fetcher)?.copy_to(&root, &self.fetcher)?;
        let read = |file: &PathBuf| Ok((file.strip_prefix(&root).unwrap_or(file).to_owned(), fs::read(file)?));
        crate::build::licence_files(&root).iter().map(read).collect()
    }

    /// The SHA-256 of the file at a URL or path.
    pub fn hash(&self, url: &str) -> Result<String> {
        if !url.contains("://") || url.starts_with("file://") {
            return hash::of_file(&env::typed_path(url));
        }
        self.fetcher.hash_of_url(url)
    }

    /// Uploads a stored build to `SYSFORGE_REMOTE_CACHE`.
    pub fn push(&self, id: &str, dir: &Path) -> Result<()> {
        let remote =
            Remote::from_variable()?.ok_or_else(|| error!(Config, "set SYSFORGE_REMOTE_CACHE to a folder or URL"))?;
        remote
            .put(id, dir, &self.fetcher)
            .map_err(|error| error.context(format!("cannot push {id} to {}: ", remote.label())))
    }

    /// Checks an item of the store.
    pub fn verify(&self, item: &Item) -> Result<()> {
        match item.id.strip_prefix("git-").and_then(|rest| rest.strip_suffix(".pack")) {
            Some(commit) if item.kind == ItemKind::Download => {
                git::verify_pack(&self.scratch, &fs::open(&item.path)?, commit)
            }
            _ => item.verify(),
        }
    }

    /// Adds a stored build's files to `tree`, as they should be when that is installed at `prefix`.
    /// `names` are all the libraries that share the prefix.
    pub fn merge(&self, id: &str, dir: &Path, tree: &Path, prefix: &Path, names: &[String]) -> Result<()> {
        let scratch = Scratch::new(&self.scratch)?;
        let copy = scratch.path();
        tree::copy(&dir.join("prefix"), copy, Scope::All)?;
        entry::check(dir, id, copy)?;
        let mut neutral: Vec<PathBuf> = names.iter().map(|name| Path::new(relocate::NEUTRAL).join(name)).collect();
        // One name may be the start of another.
        neutral.sort_by_key(|path| std::cmp::Reverse(path.as_os_str().len()));
        let moves =
            |to: &Path| neutral.iter().map(|from| (from.clone(), to.to_owned())).collect::<Vec<(PathBuf, PathBuf)>>();
        // pkg-config can find the prefix from a file's own place, so a bundle works wherever it is unpacked.
        let pc_dirs =
            ["*/pkgconfig", "lib/*/pkgconfig"].into_iter().flat_map(|pattern| fs::glob(copy, Path::new(pattern)));
        let relative = |dir: PathBuf| {
            let depth = dir.strip_prefix(copy).map_or(0, |below| below.components().count());
            (dir, moves(&Path::new("${pcfiledir}").join(vec![".."; depth].join("/"))))
        };
        for (dir, moves) in pc_dirs.map(relative).chain([(copy.to_owned(), moves(prefix))]) {
            relocate::rewrite(
                &dir,
                &moves.iter().map(|(from, to)| (from.as_path(), to.as_path())).collect::<Vec<(&Path, &Path)>>(),
            )?;
        }
        tree::copy(copy, tree, Scope::All)
    }
}

/// One error for all of `needs` that are not met.
pub fn check_needs(needs: &[crate::Need]) -> Result<()> {
    crate::probe::needs::check_all(needs)
}

/// Splits at white space, keeping quoted runs together. `None` if a quote is left open.
pub fn split_words(text: &str) -> Option<Vec<String>> {
    crate::text::split_words(text)
}

/// A size as people type it, given under `name`.
pub fn parse_size(name: &str, text: &str) -> Result<u64> {
    Variable::new(name, text).to_size()
}
