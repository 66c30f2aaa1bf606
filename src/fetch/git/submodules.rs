//! This module lists the submodules of a fetched commit, and fills an empty submodule of the user's
//! own repository.

use super::{Repository, with_config};
use crate::error::{Result, bail};
use crate::fetch::Fetcher;
use crate::host::command::Command;
use crate::recipe::Git;
use crate::text::is_remote;
use std::path::Path;

pub(in crate::fetch) struct Submodule {
    /// The submodule's directory within its parent.
    pub(in crate::fetch) path: String,
    pub(in crate::fetch) source: Git,
}

impl Repository {
    /// The submodules to fetch for the loaded commit, which came from `parent`.
    pub(in crate::fetch) fn submodules(&self, parent: &Git) -> Result<Vec<Submodule>> {
        let mut entries = self.entries()?;
        entries.retain(|entry| entry.is_submodule);
        if entries.is_empty() || !parent.submodules {
            return Ok(Vec::new());
        }
        let file = format!("{}:.gitmodules", self.commit);
        let list = self.git(&["config", "-z", "--list", "--blob", &file]);
        let config = list.read().unwrap_or_default();

        let mut submodules = Vec::new();
        for entry in entries {
            let path = entry.path;
            // git too leaves a submodule empty if it has no URL, or is not to be updated.
            let Some(url) = submodule_setting(&config, &path, "url") else {
                continue;
            };
            if submodule_setting(&config, &path, "update") == Some("none") {
                continue;
            }
            let url = absolute_url(&parent.url, url);
            if !is_remote(&url) && is_remote(&parent.url) {
                bail!(
                    Fetch,
                    "the submodule {path} of {} names a path on this machine, which is refused",
                    parent.url
                );
            }
            let mut source = Git::new(url, entry.hash);
            source.from_user = parent.from_user;
            submodules.push(Submodule { path, source });
        }
        Ok(submodules)
    }
}

/// The last value of the setting `name` for the submodule at `path`. `config` is the output of
/// `git config -z --list`, whose records are `submodule.NAME.SETTING\nVALUE`.
fn submodule_setting<'a>(config: &'a str, path: &str, name: &str) -> Option<&'a str> {
    let path_setting = format!(".path\n{path}");
    let mut records = config.split('\0');
    let section = records.find_map(|record| record.strip_suffix(path_setting.as_str()))?;
    let key = format!("{section}.{name}\n");
    let mut last_first = config.rsplit('\0');
    last_first.find_map(|record| record.strip_prefix(key.as_str()))
}

/// Resolves a submodule's URL, which may be relative to its parent's.
fn absolute_url(parent: &str, url: &str) -> String {
    if !url.starts_with("./") && !url.starts_with("../") {
        return url.to_owned();
    }
    let mut base = parent.trim_end_matches('/');
    let mut rest = url.trim_start_matches("./");
    while let Some(further) = rest.strip_prefix("../") {
        base = match base.rfind(['/', ':']) {
            Some(separator) => base[..=separator].trim_end_matches('/'),
            None => ".",
        };
        rest = further;
    }
    let separator = if base.ends_with(':') { "" } else { "/" };
    format!("{base}{separator}{rest}")
}

/// Fills the empty submodule at `dir` in the user's own repository.
pub(in crate::fetch) fn initialise_submodule(fetcher: &Fetcher, dir: &Path) -> Result<()> {
    let mut git = Command::fetcher("git").env("GIT_TERMINAL_PROMPT", "0");
    let mut likely_cause = "";
    if !fetcher.may_reach_upstream() {
        git = with_config(git, &["protocol.allow=never", "protocol.file.allow=always"]);
        likely_cause = " (offline, or `upstream` is not in SYSFORGE_ORIGINS)";
    }
    let update = git
        .args(["submodule", "update", "--init", "--recursive", "--"])
        .arg(dir.file_name().unwrap_or_default())
        .dir(dir.parent().unwrap_or(dir));
    if let Err(error) = update.read() {
        return Err(error.context(format!(
            "{} is empty; run `git submodule update --init --recursive`, which failed \
             here{likely_cause}: ",
            dir.display()
        )));
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn relative_submodules_start_at_the_parent() {
        for (parent, url, expected) in [
            ("https://h/org/a.git/", "../b.git", "https://h/org/b.git"),
            ("git@h:org/a.git", "../../other/b", "git@h:other/b"),
            ("/r/a", "./sub", "/r/a/sub"),
        ] {
            assert_eq!(absolute_url(parent, url), expected);
        }
    }

    #[test]
    fn a_submodule_is_found_by_its_path_and_its_last_setting_counts() {
        let config = "submodule.a.url\nold\0submodule.a.path\nx/y\0submodule.a.url\nnew\0\
                      submodule.b.path\ny\0";
        assert_eq!(submodule_setting(config, "x/y", "url"), Some("new"));
        assert_eq!(submodule_setting(config, "y", "url"), None);
    }
}
