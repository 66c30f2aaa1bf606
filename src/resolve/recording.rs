//! The mode in which `cargo sysforge` learns a project's recipes. Nothing is built.

use super::candidate::{Candidate, candidates};
use super::choice::{Choice, Mode, Purpose, version_variable};
use super::graph::Graph;
use super::node::Node;
use super::{Demand, means_absent};
use crate::error::{Error, Result};
use crate::host::{cargo, env, fs, paths, progress};
use crate::installed::{Installed, Obtained};
use crate::platform::Target;
use crate::probe::needs;
use crate::recipe::{Archive, Git, Library, Location, PatchFile};
use crate::record::{PinRecord, Provenance, Record, SourceRecord};
use crate::text::{is_remote, parse_sha256, redact};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::path::PathBuf;

pub(super) fn record<'a>(
    graph: &mut Graph<'a>,
    libraries: &'a [Library],
    demand: Demand,
) -> Result<Vec<Installed>> {
    let mut all = Records::default();
    for library in libraries {
        record_one(graph, library, true, &mut all)?;
    }
    let absence = all
        .obstacle
        .filter(|error| demand == Demand::Optional && means_absent(error));
    let dir = PathBuf::from(progress::record_dir().unwrap_or_default());
    // One crate may run twice: in two versions, or with other features for a build script.
    let run = BuildHasherDefault::<DefaultHasher>::default().hash_one(cargo::out_dir()?);
    for (at, mut record) in all.records.into_iter().enumerate() {
        let file = dir.join(format!(
            "{}.{}.{}.{run:x}",
            record.crate_name, record.target, record.name
        ));
        if let Some(error) = &absence {
            // Another call may need this dependency.
            if at > 0 && file.exists() {
                continue;
            }
            record.go_without((at == 0).then(|| error.to_string()));
        }
        fs::write(&file, redact(&record.to_text()))?;
    }
    match absence {
        Some(error) => Err(error),
        None => Ok(libraries
            .iter()
            .map(|library| graph.result(library))
            .collect()),
    }
}

#[derive(Default)]
struct Records {
    records: Vec<Record>,
    /// The first error that a build would end with.
    obstacle: Option<Error>,
}

/// Records a library, and then its dependencies even where this machine does not use them, since
/// the machine that a vendor folder is for may.
fn record_one<'a>(
    graph: &mut Graph<'a>,
    recipe: &'a Library,
    is_root: bool,
    all: &mut Records,
) -> Result<()> {
    if all.records.iter().any(|record| record.name == recipe.name) {
        return Ok(());
    }
    let mut record = Record {
        name: recipe.name.clone(),
        origin_name: recipe.source_name().to_owned(),
        crate_name: env::unwatched("CARGO_PKG_NAME").unwrap_or_default(),
        crate_version: env::unwatched("CARGO_PKG_VERSION").unwrap_or_default(),
        target: graph.platform.target.triple().to_owned(),
        is_step: matches!(graph.purpose, Purpose::Step { .. }),
        license: recipe.license.clone(),
        cpe: recipe.cpe.clone(),
        dependencies: recipe
            .named_dependencies()
            .map(|dependency| dependency.name.clone())
            .collect(),
        package: recipe.package.clone(),
        version_variable: version_variable(recipe),
        ..Record::default()
    };
    if let Err(error) = complete(graph, recipe, is_root, &mut record) {
        (record.provenance, record.error) = (Provenance::Nowhere, Some(error.to_string()));
        all.obstacle.get_or_insert(error);
    } else if let Some(at) = graph
        .place_of(recipe)
        .filter(|_| !record.missing.is_empty())
    {
        all.obstacle = all
            .obstacle
            .take()
            .or(needs::check_all(graph.nodes[at].needs()).err());
    }
    all.records.push(record);
    if graph
        .place_of(recipe)
        .is_some_and(|at| graph.nodes[at].search.choice.is_loaded)
    {
        return Ok(());
    }
    recipe
        .named_dependencies()
        .try_for_each(|dependency| record_one(graph, dependency, false, all))
}

/// Adds where the library would come from, and its sources.
fn complete<'a>(
    graph: &mut Graph<'a>,
    recipe: &'a Library,
    is_root: bool,
    record: &mut Record,
) -> Result<()> {
    let target = &graph.platform.target;
    let choice = Choice::read(target, recipe, graph.purpose);
    let is_switched_off = choice
        .as_ref()
        .is_ok_and(|choice| choice.mode == Mode::None);
    let candidates = choice.and_then(|choice| candidates(target, recipe, &choice));
    let candidates = candidates.inspect_err(|_| record.are_sources_unknown = true)?;
    record.pin = describe(target, &candidates[0]);
    if candidates.len() > 1 {
        let usable = candidates
            .iter()
            .filter(|candidate| candidate.location(target).is_ok());
        record.usable_pins = usable
            .map(|candidate| describe(target, candidate))
            .collect();
    }
    if !is_root && graph.place_of(recipe).is_none() {
        record.provenance = if is_switched_off {
            Provenance::None
        } else {
            Provenance::Unused
        };
        return Ok(());
    }
    let at = graph.add(recipe)?;
    let node = &graph.nodes[at];
    if let Some(chosen) = candidates
        .iter()
        .find(|candidate| Some(&candidate.pin.version) == node.search.pin.as_ref())
    {
        record.pin = describe(target, chosen);
    }
    add_outcome(node, record)
}

fn add_outcome(node: &Node<'_>, record: &mut Record) -> Result<()> {
    record.key = node.key().cloned();
    if let (Some(key), Some(entry)) = (
        &mut record.key,
        node.installed().and_then(|found| found.entry.as_ref()),
    ) {
        key.id.clone_from(&entry.id);
        record.content = Some(entry.content.clone());
        record.private_dir.clone_from(&entry.private_dir);
        record.unshared.clone_from(&entry.unshared);
    }
    #[cfg(feature = "bundled")]
    if let super::node::State::Pending(build) = &node.state {
        record.misses = build.misses();
        record.unshared = build.foreseen_objection()?;
        if progress::is_looking() {
            record.lack_of_source = build.lack_of_source().map(|error| error.to_string());
        }
    }
    record.remotes.clone_from(&node.search.remotes);
    record.own_key.clone_from(&node.search.own_key);
    record.is_pulled = node
        .installed()
        .is_some_and(|found| found.obtained == Obtained::RemoteCache);
    for missing in needs::all_missing(node.needs())? {
        record.missing.push(missing.problem);
        record.missing_packages.extend(missing.package);
    }
    record.provenance = match node.installed().map(Installed::obtained) {
        None => Provenance::Build,
        Some(Obtained::Prefix) => Provenance::Prefix,
        Some(Obtained::System) => Provenance::System,
        Some(Obtained::Crate) => Provenance::Crate,
        Some(Obtained::None) => Provenance::None,
        // What came from the remote cache is in the store now.
        Some(Obtained::Store | Obtained::RemoteCache | Obtained::Built) => Provenance::Store,
    };
    record
        .version_reason
        .clone_from(&node.search.version_reason);
    record.reason = Some(node.search.choice.reason.clone());
    record.attempts.clone_from(&node.search.attempts);
    record.left_out.clone_from(&node.search.left_out);
    if let Some(found) = node
        .installed()
        .filter(|_| record.provenance.is_installed())
    {
        record.found_version.clone_from(&found.version);
        record.found_files = found
            .lib_files()
            .iter()
            .map(|file| file.display().to_string())
            .collect();
        record.found_root = found.root.clone().filter(|dir| !paths::is_default_dir(dir));
        record.found_include_dirs.clone_from(&found.include_dirs);
        record.found_lib_dirs.clone_from(&found.lib_dirs);
        for dirs in [&mut record.found_include_dirs, &mut record.found_lib_dirs] {
            dirs.retain(|dir| !paths::is_default_dir(dir));
        }
    }
    Ok(())
}

fn describe(target: &Target, candidate: &Candidate) -> PinRecord {
    let version = (!candidate.is_replaced).then(|| candidate.pin.version.clone());
    let source = match candidate.location(target) {
        Err(_) => {
            return PinRecord {
                version,
                ..PinRecord::default()
            };
        }
        Ok(Location::Archive(archive)) => describe_archive(archive),
        Ok(Location::Directory(directory)) => {
            SourceRecord::Folder(cargo::in_crate(&directory.path))
        }
        Ok(Location::Git(git)) => SourceRecord::Git(Git {
            url: absolute(&git.url),
            ..git.clone()
        }),
    };
    let patches = candidate.patches.iter().map(|patch| match &patch.file {
        PatchFile::Download(archive) => describe_archive(archive),
        PatchFile::Local(path) => SourceRecord::File(cargo::in_crate(path)),
    });
    PinRecord {
        version,
        source: Some(source),
        patches: patches.collect(),
    }
}

fn describe_archive(archive: &Archive) -> SourceRecord {
    let sha256 = parse_sha256(&archive.sha256).unwrap_or(archive.sha256.clone());
    SourceRecord::Archive(Archive {
        url: absolute(&archive.url),
        sha256,
        ..archive.clone()
    })
}

/// The command does not run in the crate's folder.
fn absolute(url: &str) -> String {
    if is_remote(url) || url.starts_with("file://") {
        url.to_owned()
    } else {
        paths::typed_path(url).display().to_string()
    }
}
