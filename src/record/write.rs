//! A build script sends a record to the command as `name: value` lines.

use super::{PinRecord, Record, SourceRecord};
use crate::fields::Fields;
use crate::host::packages::Package;
use crate::recipe::{Archive, Git};
use std::path::PathBuf;

impl Record {
    pub(crate) fn to_fields(&self) -> Fields {
        let mut fields = Fields::default();
        self.write_recipe(&mut fields);
        self.write_search(&mut fields);
        self.write_build(&mut fields);
        self.write_sources(&mut fields);
        fields
    }

    fn write_recipe(&self, fields: &mut Fields) {
        fields.add("name", &self.name);
        fields.add("origin name", &self.origin_name);
        fields.add("crate", &self.crate_name);
        fields.add("crate version", &self.crate_version);
        fields.add("target", &self.target);
        if self.is_step {
            fields.add("own step", "true");
        }
        fields.add_all("license", &self.license);
        if let Some(cpe) = &self.cpe {
            fields.add("cpe vendor", &cpe.vendor);
            fields.add("cpe product", &cpe.product);
        }
        fields.add_all("depends on", &self.dependencies);
        write_packages(fields, "package", self.package.as_slice());
    }

    fn write_search(&self, fields: &mut Fields) {
        fields.add("from", self.provenance.name());
        fields.add_all("because", &self.reason);
        fields.add_all("attempt", &self.attempts);
        fields.add_all("left out", &self.left_out);
        fields.add_all("error", &self.error);
        fields.add_all("found version", &self.found_version);
        fields.add_all("found file", &self.found_files);
        write_dirs(fields, "found root", self.found_root.as_slice());
        write_dirs(fields, "found include dir", &self.found_include_dirs);
        write_dirs(fields, "found lib dir", &self.found_lib_dirs);
        fields.add_all("absent", &self.absence);
    }

    fn write_build(&self, fields: &mut Fields) {
        if let Some(key) = &self.key {
            // An entry's id contains its key's, so one line serves for both.
            if let Some(entry) = &self.entry {
                fields.add("id", &entry.id);
                fields.add("content", &entry.content);
                write_dirs(fields, "private dir", entry.private_dir.as_slice());
            } else {
                fields.add("id", &key.id);
            }
            fields.add("inputs", &key.inputs);
        }
        if let Some(unshared) = &self.unshared {
            fields.add("unshared", &unshared.reason);
            if unshared.is_unwatched {
                fields.add("unwatched", "yes");
            }
        }
        fields.add_all("own key", &self.own_key);
        fields.add_all("remote", &self.remotes.provider);
        fields.add_all("remote miss", &self.remotes.misses);
        fields.add_all("remote failure", &self.remotes.failures);
        if self.is_pulled {
            fields.add("pulled", "yes");
        }
        for miss in &self.misses {
            fields.add("miss", format!("{} {}", miss.id, miss.reason));
        }
        fields.add_all("missing", &self.missing);
        write_packages(fields, "missing package", &self.missing_packages);
    }

    fn write_sources(&self, fields: &mut Fields) {
        fields.add_all("lack of source", &self.lack_of_source);
        if self.are_sources_unknown {
            fields.add("sources unknown", "yes");
        }
        fields.append(&pin_fields(&self.pin));
        for pin in &self.usable_pins {
            fields.add("pin", pin_fields(pin));
        }
        fields.add_all("version because", &self.version_reason);
    }
}

fn write_packages(fields: &mut Fields, name: &str, packages: &[Package]) {
    for package in packages {
        fields.add(name, format!("{}\t{}", package.deb, package.rpm));
    }
}

fn write_dirs(fields: &mut Fields, name: &str, dirs: &[PathBuf]) {
    for dir in dirs {
        fields.add(name, dir.display());
    }
}

fn pin_fields(pin: &PinRecord) -> Fields {
    let mut fields = Fields::default();
    fields.add_all("version", &pin.version);
    if let Some(source) = &pin.source {
        fields.add("source", source_fields(source));
    }
    for patch in &pin.patches {
        fields.add("patch", source_fields(patch));
    }
    fields
}

fn source_fields(source: &SourceRecord) -> Fields {
    let mut fields = Fields::default();
    match source {
        SourceRecord::Archive(archive) => write_archive(&mut fields, archive),
        SourceRecord::Git(git) => write_git(&mut fields, git),
        SourceRecord::Directory(path) => fields.add("directory", path.display()),
        SourceRecord::File(path) => fields.add("file", path.display()),
    }
    fields
}

fn write_archive(fields: &mut Fields, archive: &Archive) {
    fields.add("url", &archive.url);
    fields.add("sha256", &archive.sha256);
    fields.add_all("mirror", &archive.mirrors);
    if let Some((package, suite)) = &archive.debian {
        fields.add("debian", format!("{package}/{suite}"));
    }
    if archive.from_user {
        fields.add("option", "from user");
    }
    if !archive.unpack {
        fields.add("option", "no unpack");
    }
    if archive.keep_top_dir {
        fields.add("option", "keep top");
    }
}

fn write_git(fields: &mut Fields, git: &Git) {
    fields.add("url", &git.url);
    fields.add("commit", &git.commit);
    fields.add_all("tag", &git.tag);
    if git.from_user {
        fields.add("option", "from user");
    }
    if !git.submodules {
        fields.add("option", "no submodules");
    }
}
