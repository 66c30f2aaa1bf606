//! The mode in which `cargo sysforge` learns a project's recipes. Nothing is fetched or built.

use super::candidate::{Candidate, candidates};
use super::choice::{Choice, version_variable};
use super::declarations_only;
use super::graph::{self, Node};
use crate::error::Result;
use crate::fields::Fields;
use crate::host::{cargo, env, fs, progress};
use crate::installed::{Installed, Obtained};
use crate::recipe::{Archive, Library, Location, PatchFile};
use crate::text::redact;
use std::path::Path;

pub(super) fn record(libraries: &[Library]) -> Result<Vec<Installed>> {
    let (mut nodes, mut seen) = (Vec::new(), Vec::new());
    libraries.iter().try_for_each(|library| record_one(library, true, &mut nodes, &mut seen))?;
    let found =
        |library: &Library| match nodes.iter().position(|node: &Node<'_>| node.search.recipe.name == library.name) {
            Some(at) if nodes[at].installed.is_some() => graph::assemble(&nodes, at),
            _ => declarations_only(library),
        };
    Ok(libraries.iter().map(found).collect())
}

/// Records a library, and then its dependencies even where this machine does not use them, since
/// the machine that a vendor folder is for may.
fn record_one<'a>(
    recipe: &'a Library,
    is_root: bool,
    nodes: &mut Vec<Node<'a>>,
    seen: &mut Vec<&'a str>,
) -> Result<()> {
    if seen.contains(&recipe.name.as_str()) {
        return Ok(());
    }
    seen.push(&recipe.name);
    let package = env::unwatched("CARGO_PKG_NAME").unwrap_or_default();
    let mut record = Fields::default();
    record.add("name", &recipe.name);
    record.add("origin name", recipe.source_name());
    record.add("crate", &package);
    record.add_all("crate version", env::unwatched("CARGO_PKG_VERSION"));
    record.add("target", cargo::target()?);
    record.add_all("own step", recipe.own_step_is_shared);
    record.add_all("license", &recipe.license);
    record.add_all("depends on", recipe.dependencies.iter().map(|dependency| &dependency.name));
    record.add_all("package", recipe.package.iter().map(|package| format!("{}\t{}", package.deb, package.rpm)));
    let is_used = is_root || nodes.iter().any(|node| node.search.recipe.name == recipe.name);
    let candidates = Choice::read(recipe).and_then(|choice| candidates(recipe, &choice));
    record.add_all("sources unknown", candidates.is_err().then_some("yes"));
    let outcome = candidates.and_then(|candidates| {
        let outcome = if is_used { add_outcome(recipe, nodes, &mut record) } else { Ok(()) };
        let node = nodes.iter().find(|node| node.search.recipe.name == recipe.name);
        add_sources(
            recipe,
            &candidates,
            node.and_then(|node| node.build.as_ref()).map(|build| build.pin()),
            &mut record,
        );
        outcome
    });
    match outcome {
        Ok(()) => record.add_all("from", (!is_used).then_some("unused")),
        Err(error) => {
            record.add("from", "nowhere");
            record.add("error", error);
        }
    }
    let dir = progress::record_dir().unwrap_or_default();
    fs::write(
        &Path::new(&dir).join(format!("{package}.{}.{}", cargo::target()?, recipe.name)),
        redact(&record.to_string()),
    )?;
    recipe.dependencies.iter().try_for_each(|dependency| record_one(dependency, false, nodes, seen))
}

fn add_outcome<'a>(recipe: &'a Library, nodes: &mut Vec<Node<'a>>, record: &mut Fields) -> Result<()> {
    let at = graph::add(recipe, nodes, &[])?;
    let Node { search, installed, build, .. } = &nodes[at];
    if let Some(build) = build {
        build.record(record, installed.is_some())?;
    }
    let from = match installed {
        None => "build".to_owned(),
        // What came from the remote cache is in the store now.
        Some(found) if found.obtained.is_from_source() => Obtained::Store.to_string(),
        Some(found) => found.obtained.to_string(),
    };
    record.add("from", from);
    record.add_all("version because", &search.version_reason);
    record.add("because", &search.choice.reason);
    record.add_all("attempt", &search.attempts);
    if let Some(found) =
        installed.as_ref().filter(|found| !found.obtained.is_from_source() && found.obtained != Obtained::None)
    {
        record.add_all("found version", &found.version);
        record.add_all("found file", found.lib_files().iter().map(|file| file.display()));
    }
    Ok(())
}

/// The candidate that a build uses, or else the newest, and where there are several, each of them.
fn add_sources(recipe: &Library, candidates: &[Candidate], chosen: Option<&str>, record: &mut Fields) {
    let chosen = candidates.iter().find(|candidate| Some(candidate.pin.version.as_str()) == chosen);
    add_candidate(chosen.unwrap_or(&candidates[0]), record);
    record.add("version variable", version_variable(recipe));
    for candidate in candidates.iter().filter(|candidate| candidates.len() > 1 && candidate.location().is_ok()) {
        let mut pin = Fields::default();
        add_candidate(candidate, &mut pin);
        record.add("pin", pin);
    }
}

fn add_candidate(candidate: &Candidate, record: &mut Fields) {
    record.add_all("version", (!candidate.is_replaced).then_some(&candidate.pin.version));
    let Ok(location) = candidate.location() else { return };
    let mut source = Fields::default();
    match location {
        Location::Archive(archive) => source = describe_archive(archive),
        Location::Directory(directory) => source.add("folder", cargo::in_crate(&directory.path).display()),
        Location::Git(git) => {
            source.add("url", absolute(&git.url));
            source.add("commit", &git.commit);
            source.add_all("tag", &git.tag);
            source.add_all(
                "option",
                [(git.from_user, "from user"), (!git.submodules, "no submodules")]
                    .iter()
                    .filter(|(on, _)| *on)
                    .map(|(_, name)| name),
            );
        }
    }
    record.add("source", source);
    for patch in &candidate.patches {
        let mut fields = Fields::default();
        match &patch.file {
            PatchFile::Download(archive) => fields = describe_archive(archive),
            PatchFile::Local(path) => fields.add("file", cargo::in_crate(path).display()),
        }
        record.add("patch", fields);
    }
}

/// The command does not run in the crate's folder.
fn absolute(url: &str) -> String {
    if url.split('/').next().is_some_and(|first| first.contains(':')) {
        url.to_owned()
    } else {
        env::typed_path(url).display().to_string()
    }
}

fn describe_archive(archive: &Archive) -> Fields {
    let mut fields = Fields::default();
    fields.add("url", absolute(&archive.url));
    fields.add("sha256", crate::text::parse_sha256(&archive.sha256).unwrap_or(archive.sha256.clone()));
    fields.add_all("mirror", &archive.mirrors);
    fields.add_all("debian", archive.debian.iter().map(|(package, suite)| format!("{package}/{suite}")));
    let options =
        [(archive.from_user, "from user"), (!archive.unpack, "no unpack"), (archive.keep_top_dir, "keep top")];
    fields.add_all("option", options.iter().filter(|(on, _)| *on).map(|(_, name)| name));
    fields
}
