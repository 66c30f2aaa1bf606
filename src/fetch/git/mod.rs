//! This module runs git to fetch, verify and check out commits.
//!
//! A commit is kept as one pack of that commit's objects alone. A pack is a plain file, so origins,
//! the store and vendoring treat it like an archive. Indexing a pack recomputes the hash of every
//! object, so it is as well verified as an archive too.

mod download;
mod login;
mod submodules;

pub(super) use download::fetch_pack;
pub(super) use submodules::initialise_submodule;

use crate::error::{At, Result};
use crate::host::command::Command;
use crate::host::fs::{self, Scratch};
use std::fs::File;
use std::path::Path;

/// The name of a commit's pack, in the store and at an origin.
pub(crate) fn pack_name(commit: &str) -> String {
    format!("git-{commit}.pack")
}

/// Checks a pack that claims to be `commit`.
pub(crate) fn verify_pack(state_dir: &Path, pack: &File, commit: &str) -> Result<()> {
    Repository::new(state_dir, commit)?.load(pack)
}

/// A temporary bare repository for one commit.
pub(super) struct Repository {
    dir: Scratch,
    commit: String,
}

/// A file, a directory or a submodule in a commit.
struct GitEntry {
    is_submodule: bool,
    /// For a submodule, this is a commit of another repository.
    hash: String,
    path: String,
}

impl Repository {
    /// Makes an empty repository in the directory `parent`.
    pub(super) fn new(parent: &Path, commit: &str) -> Result<Self> {
        let repository = Self {
            dir: Scratch::new(parent)?,
            commit: commit.to_owned(),
        };
        let mut init = repository.git(&["init", "--quiet", "--bare", "--template="]);
        if commit.len() == 64 {
            init = init.arg("--object-format=sha256");
        }
        init.read()?;
        Ok(repository)
    }

    /// git with the user's configuration, which may hold credentials and URL rewrites.
    fn git_as_configured(&self) -> Command {
        let git = Command::fetcher("git")
            .env("GIT_DIR", self.dir.path())
            .env("GIT_TERMINAL_PROMPT", "0");
        let settings = [
            "core.hooksPath=/dev/null",
            "gc.auto=0",
            "protocol.ext.allow=never",
        ];
        with_config(git, &settings)
    }

    /// git without the user's configuration, so that no filter or line-ending setting changes the
    /// files.
    fn git(&self, arguments: &[&str]) -> Command {
        self.git_as_configured()
            .env("HOME", self.dir.path())
            .env("XDG_CONFIG_HOME", self.dir.path())
            .env("GIT_CONFIG_GLOBAL", "/dev/null")
            .env("GIT_CONFIG_NOSYSTEM", "1")
            .env("GIT_CONFIG_COUNT", "0")
            .env("GIT_CONFIG_PARAMETERS", "")
            .args(arguments)
    }

    /// Takes in `pack`, and fails unless it holds all of the commit's files.
    pub(super) fn load(&self, pack: &File) -> Result<()> {
        let name = pack_name(&self.commit);
        let pack = pack.try_clone().at("read", Path::new(&name))?;
        self.git(&["index-pack", "--stdin"]).stdin(pack).read()?;
        let commit = format!("{}^{{commit}}", self.commit);
        self.git(&["read-tree", &commit]).read()?;
        // Unlike `read-tree`, this fails if the content of a file is missing.
        self.git(&["write-tree"]).read()?;
        Ok(())
    }

    /// Writes the files of the loaded commit to the directory `tree`.
    pub(super) fn check_out(&self, tree: &Path) -> Result<()> {
        fs::create_dir(tree)?;
        self.git(&["checkout-index", "--all", "--force"])
            .env("GIT_WORK_TREE", tree)
            .dir(tree)
            .read()?;
        Ok(())
    }

    /// Everything in the commit, at any depth.
    fn entries(&self) -> Result<Vec<GitEntry>> {
        let listing = self.git(&["ls-tree", "-r", "-t", "-z", &self.commit]);
        let mut entries = Vec::new();
        for record in listing.read()?.split('\0') {
            if let Some(entry) = GitEntry::parse(record) {
                entries.push(entry);
            }
        }
        Ok(entries)
    }
}

impl GitEntry {
    /// Reads `MODE TYPE HASH\tPATH`, as `git ls-tree` prints it.
    fn parse(record: &str) -> Option<Self> {
        let (about, path) = record.split_once('\t')?;
        let (_mode, about) = about.split_once(' ')?;
        let (kind, hash) = about.split_once(' ')?;
        Some(Self {
            is_submodule: kind == "commit",
            hash: hash.to_owned(),
            path: path.to_owned(),
        })
    }
}

/// Adds `NAME=VALUE` settings, which must come before git's subcommand.
fn with_config(mut git: Command, settings: &[&str]) -> Command {
    for setting in settings {
        git = git.arg("-c").arg(*setting);
    }
    git
}
