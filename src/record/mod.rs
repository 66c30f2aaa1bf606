//! What a build script tells `cargo sysforge` about one library.

mod source;

pub use source::{PinRecord, SourceRecord};

use crate::error::{Result, bail, error};
use crate::fields::Fields;
use crate::host::packages::Package;
use crate::key::Key;
use crate::recipe::Cpe;
use std::path::PathBuf;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Record {
    pub name: String,
    /// Its name at origins, which a second recipe over the same source shares.
    pub origin_name: String,
    pub crate_name: String,
    pub crate_version: String,
    pub target: String,
    /// Whether it is no library, but a step such as a device link.
    pub is_step: bool,
    pub license: Option<String>,
    pub cpe: Option<Cpe>,
    pub dependencies: Vec<String>,
    /// The distribution's package of it.
    pub package: Option<Package>,

    pub provenance: Provenance,
    /// What decided where it is looked for.
    pub reason: Option<String>,
    /// Why each earlier place did not provide it.
    pub attempts: Vec<String>,
    /// What its build lacks for want of an optional dependency, and why.
    pub left_out: Vec<String>,
    /// Why it comes from nowhere.
    pub error: Option<String>,
    pub found_version: Option<String>,
    pub found_files: Vec<String>,
    /// An installation's directories, apart from those that tools search by themselves.
    pub found_root: Option<PathBuf>,
    pub found_include_dirs: Vec<PathBuf>,
    pub found_lib_dirs: Vec<PathBuf>,
    /// Why it cannot be had, where the crate can do without it.
    pub absence: Option<String>,

    /// Where a stored build serves, its id stands in place of the key's.
    pub key: Option<Key>,
    /// The hash of that stored build's files.
    pub content: Option<String>,
    /// Its directory, if that is in the private store of the project's target directory.
    pub private_dir: Option<PathBuf>,
    /// Set if its build serves, or would serve, only one target directory.
    pub unshared: Option<Unshared>,
    /// The hash of the key's inputs without the project's other libraries. Unlike the key, it is known before those are built.
    pub own_key: Option<String>,
    /// Why each stored build of that key does not serve.
    pub misses: Vec<Miss>,
    pub remotes: RemoteReport,
    /// Whether it has just come into the store from a remote cache.
    pub is_pulled: bool,
    /// What a build lacks, and the packages that have it.
    pub missing: Vec<String>,
    pub missing_packages: Vec<Package>,
    /// Why a build could not get its source, if that is known without the network.
    pub lack_of_source: Option<String>,
    /// Whether a variable that chooses the source is invalid.
    pub are_sources_unknown: bool,
    /// The pin that a build uses, or else the newest.
    pub pin: PinRecord,
    /// Where the recipe has several pins: those that would do, newest first.
    pub usable_pins: Vec<PinRecord>,
    pub version_reason: Option<String>,
    pub version_variable: String,
}

/// Why a build serves only the target directory that made it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Unshared {
    pub reason: String,
    /// Whether that is the machine's doing, and not the recipe's.
    pub is_unwatched: bool,
}

/// A stored build that has the right key, and is not used.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Miss {
    pub id: String,
    pub reason: String,
}

/// What came of asking the remote caches, for a library that is not in the store.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct RemoteReport {
    /// The one that has a build which would be taken.
    pub provider: Option<String>,
    /// The builds that were passed over, and why.
    pub misses: Vec<String>,
    /// The remotes that could not say, and why.
    pub failures: Vec<String>,
}

/// Where the library would come from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Provenance {
    Prefix,
    System,
    Crate,
    Store,
    Build,
    /// There are only declarations.
    None,
    /// What depends on it is installed, or is built without it.
    Unused,
    #[default]
    Nowhere,
}

impl Provenance {
    const ALL: [Self; 8] = [
        Self::Prefix,
        Self::System,
        Self::Crate,
        Self::Store,
        Self::Build,
        Self::None,
        Self::Unused,
        Self::Nowhere,
    ];

    /// Its name in a record, and in the command's JSON.
    pub fn name(self) -> String {
        format!("{self:?}").to_lowercase()
    }

    /// Whether the library is already on the machine, and not from the recipe's source.
    pub fn is_installed(self) -> bool {
        matches!(self, Self::Prefix | Self::System | Self::Crate)
    }
}

impl Record {
    /// The version that would be linked.
    pub fn version(&self) -> Option<&str> {
        let version = if self.provenance.is_installed() {
            &self.found_version
        } else {
            &self.pin.version
        };
        version.as_deref().filter(|version| !version.is_empty())
    }

    /// Makes it a library that nothing uses, as an optional one cannot be had.
    pub(crate) fn go_without(&mut self, absence: Option<String>) {
        (self.provenance, self.absence) = (Provenance::Unused, absence);
        (self.key, self.own_key) = (None, None);
        self.error = self.error.take().filter(|_| self.are_sources_unknown);
        self.attempts.clear();
        self.missing.clear();
        self.missing_packages.clear();
        self.lack_of_source = None;
    }

    pub(crate) fn to_fields(&self) -> Fields {
        let names = |package: &Package| format!("{}\t{}", package.deb, package.rpm);
        let mut fields = Fields::default();
        fields.add("name", &self.name);
        fields.add("origin name", &self.origin_name);
        fields.add("crate", &self.crate_name);
        fields.add("crate version", &self.crate_version);
        fields.add("target", &self.target);
        fields.add_all("own step", self.is_step.then_some("true"));
        fields.add_all("license", &self.license);
        if let Some(Cpe { vendor, product }) = &self.cpe {
            fields.add("cpe vendor", vendor);
            fields.add("cpe product", product);
        }
        fields.add_all("depends on", &self.dependencies);
        fields.add_all("package", self.package.iter().map(names));
        fields.add("from", self.provenance.name());
        fields.add_all("because", &self.reason);
        fields.add_all("attempt", &self.attempts);
        fields.add_all("left out", &self.left_out);
        fields.add_all("error", &self.error);
        fields.add_all("found version", &self.found_version);
        fields.add_all("found file", &self.found_files);
        for (name, dirs) in [
            ("found root", self.found_root.as_slice()),
            ("found include dir", &self.found_include_dirs),
            ("found lib dir", &self.found_lib_dirs),
        ] {
            for dir in dirs {
                fields.add(name, dir.display());
            }
        }
        fields.add_all("absent", &self.absence);
        fields.add_all("content", &self.content);
        fields.add_all(
            "private dir",
            self.private_dir.iter().map(|dir| dir.display()),
        );
        if let Some(Unshared {
            reason,
            is_unwatched,
        }) = &self.unshared
        {
            fields.add("unshared", reason);
            fields.add_all("unwatched", is_unwatched.then_some("yes"));
        }
        fields.add_all("own key", &self.own_key);
        fields.add_all("remote", &self.remotes.provider);
        fields.add_all("remote miss", &self.remotes.misses);
        fields.add_all("remote failure", &self.remotes.failures);
        fields.add_all("pulled", self.is_pulled.then_some("yes"));
        if let Some(key) = &self.key {
            fields.add("id", &key.id);
            fields.add("inputs", &key.inputs);
        }
        fields.add_all(
            "miss",
            self.misses
                .iter()
                .map(|miss| format!("{} {}", miss.id, miss.reason)),
        );
        fields.add_all("missing", &self.missing);
        fields.add_all("missing package", self.missing_packages.iter().map(names));
        fields.add_all("lack of source", &self.lack_of_source);
        fields.add_all("sources unknown", self.are_sources_unknown.then_some("yes"));
        self.pin.add_to(&mut fields);
        for pin in &self.usable_pins {
            let mut own = Fields::default();
            pin.add_to(&mut own);
            fields.add("pin", own);
        }
        fields.add_all("version because", &self.version_reason);
        fields.add("version variable", &self.version_variable);
        fields
    }

    /// Reads what a build script has reported.
    #[cfg(any(test, feature = "internal"))]
    pub fn from_fields(fields: &Fields) -> Result<Self> {
        let optional = |name: &str| fields.get(name).map(str::to_owned);
        let required = |name: &str| {
            optional(name).ok_or_else(|| error!(Io, "a recorded recipe has no `{name}`"))
        };
        let list = |name: &str| fields.all(name).map(str::to_owned).collect::<Vec<String>>();
        let dirs = |name: &str| {
            fields
                .all(name)
                .map(PathBuf::from)
                .collect::<Vec<PathBuf>>()
        };
        let package = |names: &str| {
            names
                .split_once('\t')
                .map(|(deb, rpm)| Package::new(deb, rpm))
        };
        let miss = |line: &str| {
            line.split_once(' ').map(|(id, reason)| Miss {
                id: id.into(),
                reason: reason.into(),
            })
        };
        let from = required("from")?;
        let Some(provenance) = Provenance::ALL
            .into_iter()
            .find(|known| known.name() == from)
        else {
            bail!(
                Unsupported,
                "a recorded recipe comes from `{from}`, which is unknown here; update cargo-sysforge"
            );
        };
        Ok(Self {
            name: required("name")?,
            origin_name: required("origin name")?,
            crate_name: required("crate")?,
            crate_version: optional("crate version").unwrap_or_default(),
            target: required("target")?,
            is_step: fields.get("own step").is_some(),
            license: optional("license"),
            cpe: optional("cpe vendor")
                .zip(optional("cpe product"))
                .map(|(vendor, product)| Cpe { vendor, product }),
            dependencies: list("depends on"),
            package: fields.get("package").and_then(package),
            provenance,
            reason: optional("because"),
            attempts: list("attempt"),
            left_out: list("left out"),
            error: optional("error"),
            found_version: optional("found version"),
            found_files: list("found file"),
            found_root: dirs("found root").pop(),
            found_include_dirs: dirs("found include dir"),
            found_lib_dirs: dirs("found lib dir"),
            absence: optional("absent"),
            content: optional("content"),
            private_dir: dirs("private dir").pop(),
            unshared: optional("unshared").map(|reason| Unshared {
                reason,
                is_unwatched: fields.get("unwatched").is_some(),
            }),
            own_key: optional("own key"),
            remotes: RemoteReport {
                provider: optional("remote"),
                misses: list("remote miss"),
                failures: list("remote failure"),
            },
            is_pulled: fields.get("pulled").is_some(),
            key: optional("id")
                .zip(fields.get("inputs"))
                .map(|(id, inputs)| Key {
                    id,
                    inputs: Fields::parse(inputs),
                }),
            misses: fields.all("miss").filter_map(miss).collect(),
            missing: list("missing"),
            missing_packages: fields.all("missing package").filter_map(package).collect(),
            lack_of_source: optional("lack of source"),
            are_sources_unknown: fields.get("sources unknown").is_some(),
            pin: PinRecord::read(fields)?,
            usable_pins: fields
                .all("pin")
                .map(|pin| PinRecord::read(&Fields::parse(pin)))
                .collect::<Result<Vec<PinRecord>>>()?,
            version_reason: optional("version because"),
            version_variable: optional("version variable").unwrap_or_default(),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_record_is_read_back_whole_and_a_damaged_one_is_an_error() {
        let mut inputs = Fields::default();
        inputs.add("name", "z");
        let archive = crate::recipe::Archive::new("https://h/z.tgz", "00");
        let record = Record {
            name: "z".into(),
            provenance: Provenance::Build,
            package: Some(Package::new("a", "b")),
            attempts: vec!["two\nlines".into()],
            key: Some(Key {
                id: "z-1".into(),
                inputs,
            }),
            pin: PinRecord {
                version: Some("1.3".into()),
                source: Some(SourceRecord::Archive(
                    archive.debian("zlib", "sid").keep_top_dir(),
                )),
                patches: vec![SourceRecord::File("/p".into())],
            },
            ..Record::default()
        };
        assert_eq!(Record::from_fields(&record.to_fields()).unwrap(), record);
        let damaged = Fields::parse(&record.to_fields().to_string().replace("target: ", "t: "));
        assert!(
            Record::from_fields(&damaged)
                .unwrap_err()
                .to_string()
                .contains("no `target`")
        );
    }
}
