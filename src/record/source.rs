//! The sources in a record.

use crate::error::{Result, error};
use crate::fields::Fields;
use crate::recipe::{Archive, Git};
use std::path::PathBuf;

/// One version's source and patches.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct PinRecord {
    /// `None` for a source of the user's own.
    pub version: Option<String>,
    pub source: Option<SourceRecord>,
    pub patches: Vec<SourceRecord>,
}

/// A source or a patch. Its paths are absolute.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum SourceRecord {
    Archive(Archive),
    Git(Git),
    Directory(PathBuf),
    File(PathBuf),
}

impl PinRecord {
    pub(super) fn add_to(&self, fields: &mut Fields) {
        fields.add_all("version", &self.version);
        fields.add_all("source", self.source.iter().map(SourceRecord::to_fields));
        fields.add_all("patch", self.patches.iter().map(SourceRecord::to_fields));
    }

    pub(super) fn read(fields: &Fields) -> Result<Self> {
        Ok(Self {
            version: fields.get("version").map(str::to_owned),
            source: fields.get("source").map(SourceRecord::parse).transpose()?,
            patches: fields
                .all("patch")
                .map(SourceRecord::parse)
                .collect::<Result<Vec<SourceRecord>>>()?,
        })
    }
}

impl SourceRecord {
    pub fn url(&self) -> Option<&str> {
        match self {
            Self::Archive(Archive { url, .. }) | Self::Git(Git { url, .. }) => Some(url),
            Self::Directory(_) | Self::File(_) => None,
        }
    }

    pub fn sha256(&self) -> Option<&str> {
        if let Self::Archive(archive) = self {
            Some(&archive.sha256)
        } else {
            None
        }
    }

    pub fn commit(&self) -> Option<&str> {
        if let Self::Git(git) = self {
            Some(&git.commit)
        } else {
            None
        }
    }

    fn to_fields(&self) -> Fields {
        let mut fields = Fields::default();
        fields.add_all("url", self.url());
        let mut options = Vec::new();
        match self {
            Self::Directory(path) => fields.add("directory", path.display()),
            Self::File(path) => fields.add("file", path.display()),
            Self::Git(git) => {
                fields.add("commit", &git.commit);
                fields.add_all("tag", &git.tag);
                options.extend([
                    (git.from_user, "from user"),
                    (!git.submodules, "no submodules"),
                ]);
            }
            Self::Archive(archive) => {
                fields.add("sha256", &archive.sha256);
                fields.add_all("mirror", &archive.mirrors);
                fields.add_all(
                    "debian",
                    archive
                        .debian
                        .iter()
                        .map(|(package, suite)| format!("{package}/{suite}")),
                );
                options.extend([
                    (archive.from_user, "from user"),
                    (!archive.unpack, "no unpack"),
                    (archive.keep_top_dir, "keep top"),
                ]);
            }
        }
        fields.add_all(
            "option",
            options
                .iter()
                .filter(|(is_on, _)| *is_on)
                .map(|(_, name)| name),
        );
        fields
    }

    fn parse(text: &str) -> Result<Self> {
        let fields = Fields::parse(text);
        let has = |option: &str| fields.all("option").any(|found| found == option);
        let required = |name: &str| {
            fields
                .get(name)
                .ok_or_else(|| error!(Io, "a recorded source has no `{name}`"))
        };
        if let Some(directory) = fields.get("directory") {
            return Ok(Self::Directory(directory.into()));
        }
        if let Some(file) = fields.get("file") {
            return Ok(Self::File(file.into()));
        }
        if let Some(commit) = fields.get("commit") {
            return Ok(Self::Git(Git {
                tag: fields.get("tag").map(str::to_owned),
                submodules: !has("no submodules"),
                from_user: has("from user"),
                ..Git::new(required("url")?, commit)
            }));
        }
        let debian = fields.get("debian").and_then(|pair| pair.split_once('/'));
        Ok(Self::Archive(Archive {
            mirrors: fields.all("mirror").map(str::to_owned).collect(),
            debian: debian.map(|(package, suite)| (package.into(), suite.into())),
            unpack: !has("no unpack"),
            keep_top_dir: has("keep top"),
            from_user: has("from user"),
            ..Archive::new(required("url")?, required("sha256")?)
        }))
    }
}
