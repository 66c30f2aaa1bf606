use crate::output::line;
use anyhow::{Context, Result, ensure};
use std::process::Command;
use sysforge::internal::{Agent, Store, redact};

/// Print a recipe's source line, with the hash or commit filled in
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  cargo sysforge pin https://example.org/foo-1.0.tar.gz\n  cargo sysforge pin git+https://example.org/foo.git#v1.0"
)]
pub struct Pin {
    /// An archive's URL or path, or git+URL#TAG-OR-BRANCH
    url: String,
}

impl Pin {
    pub fn run(self) -> Result<()> {
        let typed = self.url.trim();
        let Some(repository) = typed.strip_prefix("git+") else {
            let scratch = tempfile::tempdir()?;
            let hash = Agent::new(&Store::open()?, "pin", scratch.path())?.hash(typed)?;
            line(format!(".source(Archive::new({:?}, {hash:?}))", redact(typed)));
            return Ok(());
        };
        let (url, name) = repository.rsplit_once('#').unwrap_or((repository, "HEAD"));
        let listed = Command::new("git")
            .args(["ls-remote", "--", url, name, &format!("{name}^{{}}")])
            .output()
            .context("cannot run git")?;
        ensure!(listed.status.success(), "git cannot read {url}: {}", String::from_utf8_lossy(&listed.stderr).trim());
        let listed = String::from_utf8_lossy(&listed.stdout);
        // An annotated tag is an object of its own, and `^{}` is the commit behind it.
        let wanted = [
            format!("refs/tags/{name}^{{}}"),
            format!("refs/tags/{name}"),
            format!("refs/heads/{name}"),
            name.to_owned(),
        ];
        let found = wanted.iter().find_map(|wanted| {
            listed.lines().filter_map(|entry| entry.split_once('\t')).find(|(_, full)| full == wanted)
        });
        let (commit, full) = found.with_context(|| format!("{url} has no tag or branch `{name}`"))?;
        let tag = if full.starts_with("refs/tags/") { format!(".tag({name:?})") } else { String::new() };
        line(format!(".source(Git::new({:?}, {commit:?}){tag})", redact(url)));
        Ok(())
    }
}
