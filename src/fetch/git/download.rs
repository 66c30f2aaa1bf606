//! This module fetches one commit from its repository, and makes a pack of it.

use super::login::GitLogin;
use super::{Repository, with_config};
use crate::digest::parse_commit;
use crate::error::{Error, Result};
use crate::fetch::{Failure, FailureKind, Fetcher, cargo_http, is_http};
use crate::host::command::Command;
use crate::host::{env, fs, typed};
use crate::recipe::Git;
use crate::text::{is_remote, redact};
use std::path::Path;
use std::time::Duration;

/// How much of a repository is fetched.
#[derive(Clone, Copy)]
enum FetchExtent<'a> {
    /// One commit or tag, without its history.
    Shallow(&'a str),
    /// Every branch and tag.
    Everything,
}

/// How a `git fetch` ended, if its server did not fall silent.
enum GitFetch {
    Done,
    Failed(Error),
}

/// Fetches the commit from its repository, and writes its pack to `file`.
pub(in crate::fetch) fn fetch_pack(
    fetcher: &Fetcher,
    source: &Git,
    file: &Path,
) -> Result<(), Failure> {
    let url = source.url.as_str();
    // `NAME::ADDRESS` has git run the program `git-remote-NAME`. An IPv6 address is in brackets.
    let names_a_helper = url.contains("::") && !url.contains('[');
    if url.starts_with('-') || names_a_helper {
        return Err(Failure::permanent("that is not a repository's URL"));
    }
    let commit = parse_commit(&source.commit)?;
    let repository = Repository::new(&fetcher.state_dir, &commit)?;
    let silence = fetcher.limits.silence;
    let reference = match &source.tag {
        Some(tag) => format!("refs/tags/{tag}"),
        None => commit,
    };
    match fetch(&repository, url, FetchExtent::Shallow(&reference), silence)? {
        GitFetch::Done => check_fetched_commit(&repository, &reference)?,
        // Some servers send no shallow history, and many send only what a branch or tag names.
        GitFetch::Failed(_) => match fetch(&repository, url, FetchExtent::Everything, silence)? {
            GitFetch::Done => {}
            GitFetch::Failed(error) => return Err(classify(&error.to_string())),
        },
    }
    write_pack(&repository, file)
}

fn fetch(
    repository: &Repository,
    url: &str,
    extent: FetchExtent<'_>,
    silence: Duration,
) -> Result<GitFetch, Failure> {
    let git = fetch_command(repository, url, extent, silence);
    // git has a timeout of its own only for HTTP.
    let outcome = if is_http(url) || !is_remote(url) {
        with_cargo_settings(git).read().map(|_output| ())
    } else {
        match git.run_unless_silent(silence) {
            Some(outcome) => outcome,
            None => return Err(Failure::silence(silence)),
        }
    };
    Ok(match outcome {
        Ok(()) => GitFetch::Done,
        Err(error) => GitFetch::Failed(error),
    })
}

fn fetch_command(
    repository: &Repository,
    url: &str,
    extent: FetchExtent<'_>,
    silence: Duration,
) -> Command {
    let settings = [
        // git reports no progress while it unpacks loose objects, which would pass for silence.
        "fetch.unpackLimit=1",
        "http.lowSpeedLimit=1",
        &format!("http.lowSpeedTime={}", silence.as_secs()),
    ];
    let mut git = with_config(repository.git_as_configured(), &settings);
    let address = if let Some(login) = GitLogin::in_url(url) {
        git = login.give_to(git);
        redact(url).into()
    } else if is_remote(url) {
        url.into()
    } else {
        typed::typed_path(url).into_os_string()
    };
    git = git
        .arg("fetch")
        .args(["--progress", "--no-tags", "--no-recurse-submodules"]);
    match extent {
        FetchExtent::Shallow(reference) => {
            git.arg("--depth=1").arg("--").arg(address).arg(reference)
        }
        FetchExtent::Everything => git
            .arg("--")
            .arg(address)
            .arg("+refs/heads/*:refs/heads/*")
            .arg("+refs/tags/*:refs/tags/*"),
    }
}

/// Gives git Cargo's proxy and certificates, where it has none of its own in the environment.
fn with_cargo_settings(mut git: Command) -> Command {
    let is_set = |name: &str| env::unwatched(name).is_some();
    if !is_set("all_proxy")
        && !is_set("ALL_PROXY")
        && let Some(proxy) = cargo_http::proxy()
    {
        git = git.env("all_proxy", proxy);
    }
    if !is_set("GIT_SSL_CAINFO")
        && let Some(file) = cargo_http::certificates()
    {
        git = git.env("GIT_SSL_CAINFO", file);
    }
    git
}

/// Tells a passing fault from a lasting one by git's output. Its exit status is the same for both.
fn classify(output: &str) -> Failure {
    for sign in ["error: 50", "early EOF", "hung up", "too slow"] {
        if output.contains(sign) {
            return Failure::new(FailureKind::Transient, output);
        }
    }
    Failure::permanent(output)
}

/// Fails if `reference`, which has just been fetched, is a tag that has been moved.
fn check_fetched_commit(repository: &Repository, reference: &str) -> Result<(), Failure> {
    let output = repository
        .git(&["rev-parse", "FETCH_HEAD^{commit}"])
        .read()?;
    let found = output.trim();
    if found != repository.commit {
        let reason = format!("{reference} is at {found}, not at the pinned commit");
        return Err(Failure::permanent(reason));
    }
    Ok(())
}

/// Writes the commit and its files to `file`, without any history.
fn write_pack(repository: &Repository, file: &Path) -> Result<(), Failure> {
    let commit = &repository.commit;
    let find_root = repository.git(&["rev-parse", "--verify", &format!("{commit}^{{tree}}")]);
    let Ok(root) = find_root.read() else {
        return Err(Failure::permanent("the repository has no such commit"));
    };
    let mut objects = format!("{commit}\n{root}");
    for entry in repository.entries()? {
        if !entry.is_submodule {
            objects += &entry.hash;
            objects.push('\n');
        }
    }
    let dir = repository.dir.path();
    let list = dir.join("wanted");
    fs::write(&list, objects)?;
    let pack_hash = repository
        .git(&["pack-objects", "--quiet"])
        .arg(dir.join("one"))
        .stdin(fs::open(&list)?)
        .read()?;
    let pack = dir.join(format!("one-{}.pack", pack_hash.trim()));
    Ok(fs::rename(&pack, file)?)
}
