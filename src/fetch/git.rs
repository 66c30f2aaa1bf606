//! Git sources.
//!
//! A commit is kept as one pack of that commit's objects alone. It is a plain file, so origins,
//! the store and vendoring treat it like an archive, and indexing it recomputes every object's
//! hash, so it is as verified as one.

use super::origins::{OriginPlace, Wanted};
use super::{Failure, FailureKind, Fetcher, cargo_config, is_http};
use crate::digest::parse_commit;
use crate::error::{At, Result, bail, error};
use crate::host::command::Command;
use crate::host::fs::{self, Scratch};
use crate::host::{env, typed};
use crate::recipe::Git;
use crate::text::{is_remote, percent_decode, redact};
use std::fs::File;
use std::path::{Path, PathBuf};

/// The name of a commit's pack, in the store and at an origin.
pub(crate) fn pack_name(commit: &str) -> String {
    format!("git-{commit}.pack")
}

/// A private bare repository.
struct Repository(Scratch);

impl Repository {
    fn new(parent: &Path, commit: &str) -> Result<Self> {
        let repository = Self(Scratch::new(parent)?);
        let format = (commit.len() == 64).then_some("--object-format=sha256");
        repository
            .git()
            .args(["init", "--quiet", "--bare", "--template="])
            .args(format)
            .read()?;
        Ok(repository)
    }

    /// git with the user's configuration, which may hold credentials and URL rewrites.
    fn networked(&self) -> Command {
        let no_extras = [
            "-c",
            "core.hooksPath=/dev/null",
            "-c",
            "gc.auto=0",
            "-c",
            "protocol.ext.allow=never",
        ];
        Command::fetcher("git")
            .env("GIT_DIR", self.0.path())
            .env("GIT_TERMINAL_PROMPT", "0")
            .args(no_extras)
    }

    /// git without it, so that no filter or line-ending setting changes the files.
    fn git(&self) -> Command {
        let home = self.0.path();
        let isolated = self
            .networked()
            .env("HOME", home)
            .env("XDG_CONFIG_HOME", home)
            .env("GIT_CONFIG_GLOBAL", "/dev/null");
        isolated
            .env("GIT_CONFIG_NOSYSTEM", "1")
            .env("GIT_CONFIG_COUNT", "0")
            .env("GIT_CONFIG_PARAMETERS", "")
    }

    /// Takes in `pack`, and fails unless it holds all of `commit`'s files.
    fn load(&self, pack: &File, commit: &str) -> Result<()> {
        let pack = pack.try_clone().at("read", Path::new(&pack_name(commit)))?;
        self.git()
            .args(["index-pack", "--stdin"])
            .stdin(pack)
            .read()?;
        self.git()
            .args(["read-tree", &format!("{commit}^{{commit}}")])
            .read()?;
        self.git().arg("write-tree").read().map(drop)
    }

    /// The type, hash and path of everything in the commit.
    fn entries(&self, commit: &str) -> Result<Vec<[String; 3]>> {
        let listing = self
            .git()
            .args(["ls-tree", "-r", "-t", "-z", commit])
            .read()?;
        let parse = |record: &str| {
            let (about, path) = record.split_once('\t')?;
            let mut words = about.split(' ').skip(1);
            Some([words.next()?, words.next()?, path].map(str::to_owned))
        };
        Ok(listing.split('\0').filter_map(parse).collect())
    }

    /// Each submodule's directory and source.
    fn submodules(&self, parent: &Git, commit: &str) -> Result<Vec<(PathBuf, Git)>> {
        let links: Vec<[String; 3]> = self
            .entries(commit)?
            .into_iter()
            .filter(|[kind, ..]| kind == "commit")
            .collect();
        if links.is_empty() || !parent.submodules {
            return Ok(Vec::new());
        }
        let config = self
            .git()
            .args([
                "config",
                "-z",
                "--list",
                "--blob",
                &format!("{commit}:.gitmodules"),
            ])
            .read()
            .unwrap_or_default();
        let settings: Vec<(&str, &str)> = config
            .split('\0')
            .filter_map(|record| record.split_once('\n'))
            .collect();
        let setting = |path: &str, name: &str| {
            let section = settings
                .iter()
                .find_map(|(key, value)| key.strip_suffix(".path").filter(|_| *value == path))?;
            settings
                .iter()
                .rfind(|(key, _)| *key == format!("{section}.{name}"))
                .map(|(_, value)| *value)
        };
        let mut submodules = Vec::new();
        for [_, commit, path] in links {
            // git itself leaves these empty: one without an address, and one that is not to be updated.
            let url = setting(&path, "url").filter(|_| setting(&path, "update") != Some("none"));
            let Some(url) = url.map(|url| join(&parent.url, url)) else {
                continue;
            };
            if !is_remote(&url) && is_remote(&parent.url) {
                bail!(
                    Fetch,
                    "the submodule {path} of {} names a path on this machine, which is refused",
                    parent.url
                );
            }
            submodules.push((
                path.into(),
                Git {
                    from_user: parent.from_user,
                    ..Git::new(url, commit)
                },
            ));
        }
        Ok(submodules)
    }
}

/// A submodule's address, which may be relative to its parent's.
fn join(parent: &str, url: &str) -> String {
    if !url.starts_with("./") && !url.starts_with("../") {
        return url.to_owned();
    }
    let (mut base, mut rest) = (parent.trim_end_matches('/'), url.trim_start_matches("./"));
    while let Some(further) = rest.strip_prefix("../") {
        base = base
            .rfind(['/', ':'])
            .map_or(".", |at| base[..=at].trim_end_matches('/'));
        rest = further;
    }
    format!("{base}{}{rest}", if base.ends_with(':') { "" } else { "/" })
}

/// The user and the password in an HTTP URL. Every user of a machine can read a process's arguments, so git gets
/// these through its environment.
struct Login {
    /// The URL's scheme, host and port.
    origin: String,
    user: String,
    password: String,
}

impl Login {
    fn in_url(url: &str) -> Option<Self> {
        let plain = redact(url);
        let (scheme, after_login) = plain.split_once("://").filter(|_| is_http(url))?;
        let login = url[scheme.len() + "://".len()..]
            .strip_suffix(after_login)?
            .strip_suffix('@')?;
        // Some hosts take a token in place of the user.
        let (user, password) = login.split_once(':').unwrap_or((login, ""));
        let origin = format!("{scheme}://{}", after_login.split('/').next()?);
        Some(Self {
            origin,
            user: percent_decode(user),
            password: percent_decode(password),
        })
    }

    fn give_to(&self, git: Command) -> Command {
        const HELPER: &str = r#"!f() { printf 'username=%s\npassword=%s\n' "$SYSFORGE_GIT_USER" "$SYSFORGE_GIT_PASSWORD"; }; f"#;
        let setting = format!("credential.{}.helper", self.origin);
        // With only a user, the password may be with the user's own helpers. Otherwise an empty value sets those aside.
        let git = if self.password.is_empty() {
            git
        } else {
            git.args(["-c", &format!("{setting}=")])
        };
        let git = git.args(["-c", &format!("{setting}={HELPER}")]);
        git.env("SYSFORGE_GIT_USER", &self.user)
            .env("SYSFORGE_GIT_PASSWORD", &self.password)
    }
}

/// Fetches the commit from its repository, and writes its pack to `file`.
pub(super) fn fetch_pack(fetcher: &Fetcher, source: &Git, file: &Path) -> Result<(), Failure> {
    if source.url.starts_with('-') || source.url.contains("::") && !source.url.contains('[') {
        return Err(Failure::permanent("that is not a repository's URL"));
    }
    let commit = parse_commit(&source.commit)?;
    let repository = Repository::new(&fetcher.state_dir, &commit)?;
    let login = Login::in_url(&source.url);
    let url = match &login {
        Some(_) => redact(&source.url).into(),
        None if is_remote(&source.url) => source.url.clone().into(),
        None => typed::typed_path(&source.url).into_os_string(),
    };
    let fetch = |options: &[&str], refs: &[&str]| -> Result<Result<()>, Failure> {
        let silence = fetcher.limits.silence;
        // Loose objects would be unpacked without a word.
        let mut git = repository.networked().args([
            "-c",
            "fetch.unpackLimit=1",
            "-c",
            "http.lowSpeedLimit=1",
        ]);
        git = git.args(["-c", &format!("http.lowSpeedTime={}", silence.as_secs())]);
        if let Some(login) = &login {
            git = login.give_to(git);
        }
        git = git
            .args([
                "fetch",
                "--progress",
                "--no-tags",
                "--no-recurse-submodules",
            ])
            .args(options);
        git = git.arg("--").arg(&url).args(refs);
        // Only for HTTP does git give up by itself.
        if is_http(&source.url) || !is_remote(&source.url) {
            return Ok(with_cargo_settings(git).read().map(drop));
        }
        git.run_unless_silent(silence)
            .ok_or_else(|| Failure::silence(silence))
    };
    let tag = source.tag.as_ref().map(|tag| format!("refs/tags/{tag}"));
    if fetch(&["--depth=1"], &[tag.as_ref().unwrap_or(&commit)])?.is_ok() {
        let found = repository
            .git()
            .args(["rev-parse", "FETCH_HEAD^{commit}"])
            .read()?;
        if found.trim() != commit {
            return Err(Failure::permanent(format!(
                "{} is at {}, not at the pinned commit",
                tag.unwrap_or_default(),
                found.trim()
            )));
        }
    } else {
        // Some servers send no shallow history, and many send only what a branch or tag names.
        fetch(
            &[],
            &["+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*"],
        )?
        .map_err(|error| {
            let is_passing = ["error: 50", "early EOF", "hung up", "too slow"]
                .iter()
                .any(|sign| error.to_string().contains(sign));
            Failure::new(
                if is_passing {
                    FailureKind::Transient
                } else {
                    FailureKind::Permanent
                },
                error,
            )
        })?;
    }
    let tree = repository
        .git()
        .args(["rev-parse", "--verify", &format!("{commit}^{{tree}}")])
        .read();
    let mut objects = format!(
        "{commit}\n{}",
        tree.map_err(|_| Failure::unavailable("the repository has no such commit"))?
    );
    objects.extend(
        repository
            .entries(&commit)?
            .iter()
            .filter(|[kind, ..]| kind != "commit")
            .map(|[_, hash, _]| format!("{hash}\n")),
    );
    let (list, base) = (
        repository.0.path().join("wanted"),
        repository.0.path().join("one"),
    );
    fs::write(&list, objects)?;
    let name = repository
        .git()
        .args(["pack-objects", "--quiet"])
        .arg(&base)
        .stdin(fs::open(&list)?)
        .read()?;
    Ok(fs::rename(
        &repository
            .0
            .path()
            .join(format!("one-{}.pack", name.trim())),
        file,
    )?)
}

/// Gives git Cargo's proxy and certificates, where it has none of its own in the environment.
fn with_cargo_settings(mut git: Command) -> Command {
    let is_set = |names: &[&str]| names.iter().any(|name| env::unwatched(name).is_some());
    if let Some(proxy) = cargo_config::proxy().filter(|_| !is_set(&["all_proxy", "ALL_PROXY"])) {
        git = git.env("all_proxy", proxy);
    }
    if let Some(file) = cargo_config::certificates().filter(|_| !is_set(&["GIT_SSL_CAINFO"])) {
        git = git.env("GIT_SSL_CAINFO", file);
    }
    git
}

/// Checks a pack that claims to be `commit`.
pub(crate) fn verify_pack(state_dir: &Path, pack: &File, commit: &str) -> Result<()> {
    Repository::new(state_dir, commit)?.load(pack, commit)
}

impl Fetcher {
    /// Obtains the commit and its submodules, and hands each pack to `keep`.
    /// With a `tree`, their files are checked out there.
    pub(crate) fn git(
        &self,
        source: &Git,
        tree: Option<&Path>,
        keep: &mut dyn FnMut(&str, File) -> Result<()>,
    ) -> Result<()> {
        let commit = parse_commit(&source.commit)?;
        let loaded = std::cell::RefCell::new(None);
        let pack = self.obtain(&Wanted {
            id: pack_name(&commit),
            file_name: pack_name(&commit),
            pin: format!("the commit {commit}"),
            upstream: vec![OriginPlace::Git(source.clone())],
            debian: None,
            from_user: source.from_user,
            accept: &|pack, _| {
                let repository = Repository::new(&self.state_dir, &commit)?;
                repository
                    .load(pack, &commit)
                    .map_err(|error| error.context("it does not hold that commit: "))?;
                loaded.replace(Some(repository));
                Ok(())
            },
        })?;
        keep(&pack_name(&commit), pack)?;
        let repository = loaded
            .into_inner()
            .ok_or_else(|| error!(Fetch, "{commit} was not loaded"))?;
        if let Some(tree) = tree {
            fs::create_dir(tree)?;
            repository
                .git()
                .env("GIT_WORK_TREE", tree)
                .args(["checkout-index", "--all", "--force"])
                .dir(tree)
                .read()?;
        }
        for (path, submodule) in repository.submodules(source, &commit)? {
            self.git(
                &submodule,
                tree.map(|tree| tree.join(path)).as_deref(),
                keep,
            )?;
        }
        Ok(())
    }

    /// Fills a submodule of the user's own repository.
    pub(super) fn initialise_submodule(&self, dir: &Path) -> Result<()> {
        let local_only = [
            "-c",
            "protocol.allow=never",
            "-c",
            "protocol.file.allow=always",
        ];
        let git = Command::fetcher("git")
            .env("GIT_TERMINAL_PROMPT", "0")
            .args(if self.may_reach_upstream() {
                &[][..]
            } else {
                &local_only
            });
        let update = git
            .args(["submodule", "update", "--init", "--recursive", "--"])
            .arg(dir.file_name().unwrap_or_default());
        update.dir(dir.parent().unwrap_or(dir)).read().map(drop).map_err(|error| {
            let why =
                if self.may_reach_upstream() { "" } else { " (offline, or `upstream` is not in SYSFORGE_ORIGINS)" };
            error.context(format!(
                "{} is empty; run `git submodule update --init --recursive`, which failed here{why}: ",
                dir.display()
            ))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn relative_submodules_start_at_the_parent() {
        assert_eq!(
            join("https://h/org/a.git/", "../b.git"),
            "https://h/org/b.git"
        );
        assert_eq!(join("git@h:org/a.git", "../../other/b"), "git@h:other/b");
        assert_eq!(join("/r/a", "./sub"), "/r/a/sub");
    }
}
