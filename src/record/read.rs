//! The command reads a record back from the lines that a build script has sent.

use super::{
    Miss, PinRecord, Provenance, Record, RemoteReport, SourceRecord, StoredEntry, Unshared,
};
use crate::error::{Result, bail};
use crate::fields::Fields;
use crate::host::packages::Package;
use crate::key::{EntryId, Key, KeyId};
use crate::recipe::{Archive, Cpe, Git};
use std::path::PathBuf;

impl Record {
    /// Reads what a build script has reported.
    pub fn from_fields(fields: &Fields) -> Result<Self> {
        let entry = read_entry(fields);
        let mut usable_pins = Vec::new();
        for pin in fields.all("pin") {
            usable_pins.push(read_pin(&Fields::parse(pin))?);
        }
        Ok(Self {
            provenance: read_provenance(&required(fields, "recipe", "from")?)?,
            name: required(fields, "recipe", "name")?,
            origin_name: required(fields, "recipe", "origin name")?,
            crate_name: required(fields, "recipe", "crate")?,
            crate_version: optional(fields, "crate version").unwrap_or_default(),
            target: required(fields, "recipe", "target")?,
            is_step: fields.get("own step").is_some(),
            license: optional(fields, "license"),
            cpe: read_cpe(fields),
            dependencies: list(fields, "depends on"),
            package: packages(fields, "package").pop(),
            reason: optional(fields, "because"),
            attempts: list(fields, "attempt"),
            left_out: list(fields, "left out"),
            error: optional(fields, "error"),
            absence: optional(fields, "absent"),
            found_version: optional(fields, "found version"),
            found_files: list(fields, "found file"),
            found_root: dirs(fields, "found root").pop(),
            found_include_dirs: dirs(fields, "found include dir"),
            found_lib_dirs: dirs(fields, "found lib dir"),
            key: read_key(fields, entry.as_ref()),
            entry,
            unshared: read_unshared(fields),
            own_key: optional(fields, "own key"),
            misses: read_misses(fields),
            remotes: RemoteReport {
                provider: optional(fields, "remote"),
                misses: list(fields, "remote miss"),
                failures: list(fields, "remote failure"),
            },
            is_pulled: fields.get("pulled").is_some(),
            missing: list(fields, "missing"),
            missing_packages: packages(fields, "missing package"),
            lack_of_source: optional(fields, "lack of source"),
            are_sources_unknown: fields.get("sources unknown").is_some(),
            pin: read_pin(fields)?,
            usable_pins,
            version_reason: optional(fields, "version because"),
        })
    }
}

fn optional(fields: &Fields, name: &str) -> Option<String> {
    fields.get(name).map(str::to_owned)
}

/// `subject` is what the fields describe, for the error.
fn required(fields: &Fields, subject: &str, name: &str) -> Result<String> {
    match optional(fields, name) {
        Some(value) => Ok(value),
        None => bail!(Io, "a recorded {subject} has no `{name}`"),
    }
}

fn list(fields: &Fields, name: &str) -> Vec<String> {
    fields.all(name).map(str::to_owned).collect()
}

fn dirs(fields: &Fields, name: &str) -> Vec<PathBuf> {
    fields.all(name).map(PathBuf::from).collect()
}

fn packages(fields: &Fields, name: &str) -> Vec<Package> {
    let mut packages = Vec::new();
    for names in fields.all(name) {
        if let Some((deb, rpm)) = names.split_once('\t') {
            packages.push(Package::new(deb, rpm));
        }
    }
    packages
}

fn read_provenance(name: &str) -> Result<Provenance> {
    use Provenance::{Build, Crate, None, Nowhere, Prefix, Store, System, Unused};
    for known in [Prefix, System, Crate, Store, Build, None, Unused, Nowhere] {
        if known.name() == name {
            return Ok(known);
        }
    }
    bail!(
        Unsupported,
        "a recorded recipe comes from `{name}`, which is unknown here; update cargo-sysforge"
    )
}

fn read_cpe(fields: &Fields) -> Option<Cpe> {
    Some(Cpe {
        vendor: optional(fields, "cpe vendor")?,
        product: optional(fields, "cpe product")?,
    })
}

fn read_entry(fields: &Fields) -> Option<StoredEntry> {
    Some(StoredEntry {
        content: optional(fields, "content")?,
        id: EntryId::parse(fields.get("id")?),
        private_dir: dirs(fields, "private dir").pop(),
    })
}

fn read_key(fields: &Fields, entry: Option<&StoredEntry>) -> Option<Key> {
    let id = match entry {
        Some(entry) => entry.id.key().clone(),
        None => KeyId::parse(fields.get("id")?),
    };
    let inputs = Fields::parse(fields.get("inputs")?);
    Some(Key { id, inputs })
}

fn read_unshared(fields: &Fields) -> Option<Unshared> {
    Some(Unshared {
        reason: optional(fields, "unshared")?,
        is_unwatched: fields.get("unwatched").is_some(),
    })
}

fn read_misses(fields: &Fields) -> Vec<Miss> {
    let mut misses = Vec::new();
    for line in fields.all("miss") {
        if let Some((id, reason)) = line.split_once(' ') {
            misses.push(Miss {
                id: EntryId::parse(id),
                reason: reason.to_owned(),
            });
        }
    }
    misses
}

fn read_pin(fields: &Fields) -> Result<PinRecord> {
    let mut pin = PinRecord {
        version: optional(fields, "version"),
        ..PinRecord::default()
    };
    if let Some(source) = fields.get("source") {
        pin.source = Some(read_source(&Fields::parse(source))?);
    }
    for patch in fields.all("patch") {
        pin.patches.push(read_source(&Fields::parse(patch))?);
    }
    Ok(pin)
}

fn read_source(fields: &Fields) -> Result<SourceRecord> {
    if let Some(dir) = fields.get("directory") {
        return Ok(SourceRecord::Directory(dir.into()));
    }
    if let Some(file) = fields.get("file") {
        return Ok(SourceRecord::File(file.into()));
    }
    let url = required(fields, "source", "url")?;
    let has = |option: &str| fields.all("option").any(|found| found == option);
    if let Some(commit) = fields.get("commit") {
        return Ok(SourceRecord::Git(Git {
            tag: optional(fields, "tag"),
            submodules: !has("no submodules"),
            from_user: has("from user"),
            ..Git::new(url, commit)
        }));
    }
    let debian = fields.get("debian").and_then(|pair| pair.split_once('/'));
    Ok(SourceRecord::Archive(Archive {
        mirrors: list(fields, "mirror"),
        debian: debian.map(|(package, suite)| (package.into(), suite.into())),
        unpack: !has("no unpack"),
        keep_top_dir: has("keep top"),
        from_user: has("from user"),
        ..Archive::new(url, required(fields, "source", "sha256")?)
    }))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn unbuilt() -> Record {
        let archive = Archive::new("https://h/z.tgz", "00").debian("zlib", "sid");
        Record {
            name: "z".into(),
            provenance: Provenance::Build,
            package: Some(Package::new("a", "b")),
            attempts: vec!["two\nlines".into()],
            key: Some(Key {
                id: KeyId::parse("z-1"),
                inputs: Fields::parse("name: z"),
            }),
            misses: vec![Miss {
                id: EntryId::parse("z-1.2"),
                reason: "it is damaged".into(),
            }],
            pin: PinRecord {
                version: Some("1.3".into()),
                source: Some(SourceRecord::Archive(archive.keep_top_dir())),
                patches: vec![SourceRecord::File("/p".into())],
            },
            ..Record::default()
        }
    }

    #[test]
    fn a_record_is_read_back_whole_with_and_without_a_stored_entry() {
        let mut record = unbuilt();
        assert_eq!(Record::from_fields(&record.to_fields()).unwrap(), record);
        assert_eq!(record.build_name(), Some("z-1"));
        record.entry = Some(StoredEntry {
            id: EntryId::parse("z-1.3"),
            content: "4".into(),
            private_dir: Some("/out/store".into()),
        });
        assert_eq!(Record::from_fields(&record.to_fields()).unwrap(), record);
        assert_eq!(record.build_name(), Some("z-1.3"));
    }

    #[test]
    fn a_record_of_a_build_gives_its_pin() {
        let record = unbuilt();
        assert_eq!(record.version(), Some("1.3"));
        let source = record.pin.source.unwrap();
        assert_eq!(source.url(), Some("https://h/z.tgz"));
        assert_eq!(source.sha256(), Some("00"));
        assert_eq!(source.commit(), None);
    }

    #[test]
    fn a_damaged_record_is_an_error() {
        let text = unbuilt().to_fields().to_string().replace("target: ", "t: ");
        let error = Record::from_fields(&Fields::parse(&text)).unwrap_err();
        assert!(error.to_string().contains("no `target`"));
    }
}
