//! Answering a [survey](crate::host::survey): a record for each library says where it would come
//! from, and what its sources are. Nothing is built.

use super::candidate::{Candidate, candidates};
use super::choice::{Mode, Reason};
use super::graph::{Graph, Node};
use super::purpose::Purpose;
use crate::digest::parse_sha256;
use crate::error::{Error, Result};
use crate::fields::Fields;
use crate::host::events::{self, Event};
use crate::host::{cargo, paths, typed};
use crate::installed::{Installed, Obtained};
use crate::platform::Target;
use crate::recipe::{Archive, Library, Location, PatchFile};
use crate::record::{PinRecord, Provenance, Record, SourceRecord};
use crate::text::{is_remote, redact};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

#[derive(Default)]
struct Findings {
    /// The first is that of the first recipe that the script has asked for.
    records: Vec<Record>,
    /// The first error that a real build would end with.
    obstacle: Option<Error>,
}

/// Reports the call's libraries and their dependencies. `reported` has the names that earlier calls
/// have reported. It fails as a real build would only if the script can do without the library,
/// because the script must get on to its other libraries.
pub(super) fn report(graph: &mut Graph<'_>, reported: &mut Vec<String>) -> Result<()> {
    let mut findings = Findings::default();
    for recipe in graph.call.recipes {
        examine(graph, recipe, true, &mut findings);
    }
    let mut absence = None;
    if graph.call.purpose == Purpose::LinkIfPresent {
        absence = findings.obstacle.filter(Error::means_absent);
    }
    let script = BuildHasherDefault::<DefaultHasher>::default().hash_one(cargo::out_dir()?);
    for (index, mut record) in findings.records.into_iter().enumerate() {
        match &absence {
            Some(error) if index == 0 => record.go_without(Some(error.to_string())),
            // An earlier call needs this dependency, so its record stands.
            Some(_) if reported.contains(&record.name) => continue,
            Some(_) => record.go_without(None),
            None => {}
        }
        events::emit(&Event::Surveyed {
            script: format!("{script:x}"),
            record: Fields::parse(&redact(&record.to_fields().to_string())),
        });
        reported.push(record.name);
    }
    match absence {
        Some(error) => Err(error),
        None => Ok(()),
    }
}

/// Makes a library's record, and then those of its dependencies. They get one even where this
/// machine does not use them, since the machine that a vendor directory is for may.
fn examine<'a>(graph: &mut Graph<'a>, recipe: &'a Library, is_root: bool, findings: &mut Findings) {
    if findings
        .records
        .iter()
        .any(|record| record.name == recipe.name)
    {
        return;
    }
    let mut record = Record {
        name: recipe.name.clone(),
        origin_name: recipe.source_name().to_owned(),
        crate_name: cargo::crate_name(),
        crate_version: cargo::crate_version(),
        target: graph.call.platform.target.triple().to_owned(),
        is_step: matches!(graph.call.purpose, Purpose::Step { .. }),
        license: recipe.license.clone(),
        cpe: recipe.cpe.clone(),
        package: recipe.package.clone(),
        ..Record::default()
    };
    for dependency in recipe.named_dependencies() {
        record.dependencies.push(dependency.name.clone());
    }
    let obstacle = complete(graph, recipe, is_root, &mut record).unwrap_or_else(|error| {
        record.provenance = Provenance::Nowhere;
        record.error = Some(error.to_string());
        Some(error)
    });
    findings.obstacle = findings.obstacle.take().or(obstacle);
    findings.records.push(record);

    // A library that is loaded at run time brings its own dependencies on every machine.
    if let Some(index) = graph.index_of(recipe)
        && graph.nodes[index].search.choice.reason == Reason::Dlopen
    {
        return;
    }
    for dependency in recipe.named_dependencies() {
        examine(graph, dependency, false, findings);
    }
}

/// Adds the library's sources, and where it would come from. Returns the error for the tools and
/// headers that its build lacks, if there are any.
fn complete<'a>(
    graph: &mut Graph<'a>,
    recipe: &'a Library,
    is_root: bool,
    record: &mut Record,
) -> Result<Option<Error>> {
    let target = &graph.call.platform.target;
    record.are_sources_unknown = true;
    let choice = graph.call.choice(recipe)?;
    let candidates = candidates(target, recipe, &choice)?;
    record.are_sources_unknown = false;
    record.pin = describe(target, &candidates[0]);
    if candidates.len() > 1 {
        for candidate in &candidates {
            if candidate.location(target).is_ok() {
                record.usable_pins.push(describe(target, candidate));
            }
        }
    }
    if !is_root && graph.index_of(recipe).is_none() {
        record.provenance = match choice.mode {
            Mode::None => Provenance::None,
            _ => Provenance::Unused,
        };
        return Ok(None);
    }

    let index = graph.add(recipe)?;
    let node = &graph.nodes[index];
    for candidate in &candidates {
        if node.search.pin.as_ref() == Some(&candidate.pin.version) {
            record.pin = describe(target, candidate);
        }
    }
    add_outcome(node, record);
    #[cfg(feature = "bundled")]
    if let Some(source) = &node.source {
        return source.add_to_record(node.installed.is_none(), record);
    }
    Ok(None)
}

fn add_outcome(node: &Node<'_>, record: &mut Record) {
    let search = &node.search;
    record.key = node.key.clone();
    record.version_reason = search.version_reason.clone();
    record.reason = Some(search.choice.reason.to_string());
    record.attempts = search.attempts.clone();
    record.left_out = search.left_out.clone();
    let Some(installed) = &node.installed else {
        record.provenance = Provenance::Build;
        return;
    };
    record.provenance = match installed.obtained {
        Obtained::Prefix => Provenance::Prefix,
        Obtained::System => Provenance::System,
        Obtained::Crate => Provenance::Crate,
        Obtained::None => Provenance::None,
        // What came from a remote cache is in the store now.
        Obtained::Store | Obtained::RemoteCache | Obtained::Built => Provenance::Store,
    };
    record.is_pulled = installed.obtained == Obtained::RemoteCache;
    record.entry = installed.entry.clone();
    record.unshared = installed.unshared.clone();
    if record.provenance.is_installed() {
        add_installation(installed, record);
    }
}

fn add_installation(installed: &Installed, record: &mut Record) {
    record.found_version = installed.version.clone();
    for file in &installed.files {
        record.found_files.push(file.path.display().to_string());
    }
    record.found_root = installed
        .root
        .clone()
        .filter(|dir| !paths::is_default_dir(dir));
    record.found_include_dirs = installed.include_dirs.clone();
    record.found_lib_dirs = installed.lib_dirs.clone();
    for dirs in [&mut record.found_include_dirs, &mut record.found_lib_dirs] {
        dirs.retain(|dir| !paths::is_default_dir(dir));
    }
}

fn describe(target: &Target, candidate: &Candidate) -> PinRecord {
    let mut record = PinRecord::default();
    if !candidate.is_replaced {
        record.version = Some(candidate.pin.version.clone());
    }
    record.source = Some(match candidate.location(target) {
        Err(_) => return record,
        Ok(Location::Archive(archive)) => describe_archive(archive),
        Ok(Location::Directory(dir)) => SourceRecord::Directory(cargo::in_crate(&dir.path)),
        Ok(Location::Git(git)) => {
            let mut git = git.clone();
            git.url = absolute(&git.url);
            SourceRecord::Git(git)
        }
    });
    for patch in &candidate.patches {
        record.patches.push(match &patch.file {
            PatchFile::Download(archive) => describe_archive(archive),
            PatchFile::Local(path) => SourceRecord::File(cargo::in_crate(path)),
        });
    }
    record
}

fn describe_archive(archive: &Archive) -> SourceRecord {
    let mut archive = archive.clone();
    archive.url = absolute(&archive.url);
    if let Ok(canonical) = parse_sha256(&archive.sha256) {
        archive.sha256 = canonical;
    }
    SourceRecord::Archive(archive)
}

/// A path in place of a URL starts at the crate's directory, which is not where the command runs.
fn absolute(url: &str) -> String {
    if is_remote(url) || url.starts_with("file://") {
        url.to_owned()
    } else {
        typed::typed_path(url).display().to_string()
    }
}
