//! This file writes one crate on a workbench, tests it there, and hands it over.

use super::api::Define;
use super::draft::Draft;
use super::files::{self, HelperLocation};
use super::handover::Destination;
use super::installation::Installation;
use super::manifest::{self, CrateManifest};
use super::search::BuildSearch;
use super::shim::Shim;
use super::supply::{Supplier, Supply};
use super::target_search::TargetSearch;
use super::targets::CrossTarget;
use super::tools::{includes, is_installed};
use super::workbench::{self, Selection, Workbench};
use super::{identity, licence, readme, tree, variants};
use crate::files::{replace, take_back};
use crate::output::{count, note, status};
use anyhow::{Context, Result, bail};
use std::fs::File;
use std::path::PathBuf;

/// With more headers than this, the recipe names one that includes them.
const MOST_HEADERS: usize = 3;

pub struct CrateMaker {
    bench: Workbench,
    draft: Draft,
    /// What the user is told at the end.
    notes: Vec<String>,
}

impl CrateMaker {
    /// `bench` has the draft's unpacked source.
    pub fn new(mut bench: Workbench, mut draft: Draft, helper: HelperLocation) -> Result<Self> {
        if let HelperLocation::Path(checkout) = &helper {
            // These are the versions that sysforge is tested with.
            bench.write("Cargo.lock", &tree::text(&checkout.join("Cargo.lock")))?;
        }
        let features = draft.source.features()?;
        bench.manifest = Some(CrateManifest { helper, features });
        draft
            .source
            .copy_into_crate(&bench.crate_dir(), &draft.name)?;
        Ok(Self {
            notes: Vec::from_iter(draft.source.caveat()),
            bench,
            draft,
        })
    }

    /// Writes the crate into `destination`, and tries it for `targets`. A crate that does not work is
    /// handed over too, for its author to finish. The result lists the targets that have failed.
    pub fn make(
        mut self,
        destination: &Destination,
        supplier: &mut dyn Supplier,
        targets: &[CrossTarget],
    ) -> Result<Vec<String>> {
        let identity = self.draft.identity();
        let mut outcome = self.write_crate(supplier, targets);
        let dir = &destination.dir;
        // A draft must not take the place of a crate that works.
        if outcome.is_err() && destination.has_working_recipe() {
            note(format!("the crate in {} is left as it was", dir.display()));
            return outcome.map(|()| Vec::new());
        }
        self.finish_files(destination)?;
        let merged = destination.receive(&self.bench.crate_dir(), &identity)?;
        if outcome.is_ok() {
            destination.set_has_working_recipe()?;
        }
        for text in &self.notes {
            note(text);
        }
        if let Some(file) = merged.conflicts.first() {
            let file = file.display();
            bail!(
                "your edits of {file} cannot be merged with what has changed, so it is left as it is. \
                 Take what you need from {file}.new, and run the same command again"
            );
        }
        if merged.has_edits {
            status("Testing", "the crate with your edits");
            let retried = workbench::ship_and_test(dir);
            // Unless the edits have mended it, the first failure says more.
            if retried.is_ok() || outcome.is_ok() {
                outcome = retried;
            }
        }
        match outcome {
            // It is a dependency's draft that has to be mended.
            Err(error) if error.is::<Unfinished>() => return Err(error),
            outcome => outcome.context(Unfinished(dir.clone()))?,
        }
        destination.set_finished(targets)?;
        let name = &self.draft.name;
        status(
            "Created",
            format!("{name}-sys in {}, whose test has passed", dir.display()),
        );
        let failed = self.draft.targets.iter().filter_map(|tried| {
            Some(format!(
                "{name}-sys for {}: {}",
                tried.triple,
                tried.failure.as_ref()?
            ))
        });
        Ok(failed.collect())
    }

    fn note(&mut self, text: impl Into<String>) {
        self.notes.push(text.into());
    }

    fn write_crate(&mut self, supplier: &mut dyn Supplier, targets: &[CrossTarget]) -> Result<()> {
        let supply = Supply {
            supplier,
            draft: &mut self.draft,
            notes: &mut self.notes,
        };
        let (installation, options) = BuildSearch::new(&self.bench, supply).run()?;
        self.draft.links = identity::links(&self.draft.name, self.draft.libs.first());
        if self.draft.libs.is_empty() {
            status("Linking", "nothing");
        } else {
            let libs = [&self.draft.libs[..], &self.draft.system_libs].concat();
            status("Linking", libs.join(", "));
        }
        if self.draft.version.is_empty() {
            self.draft.version = "0.0".to_owned();
            self.note("nothing says which version this is, so the recipe has 0.0");
        }

        let body = if installation.api.includes.is_empty() {
            let shim = self.bind_shim(&installation)?;
            self.choose_licence(&shim.files);
            self.ship_bindings()?;
            shim.test
        } else {
            self.choose_licence(&installation.api.files);
            self.bind_c_api(&installation)?;
            files::c_test_body(
                &self.draft,
                &installation.archives,
                &self.bench.shipped_rust(&self.draft),
            )
        };
        self.bench
            .write_rust("tests/link.rs", &files::test(&body))?;
        self.test()?;
        for target in targets {
            let search = TargetSearch {
                bench: &self.bench,
                draft: &mut self.draft,
                options: &options,
            };
            search.run(target)?;
        }
        Ok(())
    }

    /// Writes C functions for a C++ library, and has the bindings made from their header.
    fn bind_shim(&mut self, installation: &Installation) -> Result<Shim> {
        let shim = Shim::new(&self.draft, &installation.headers, &installation.archives)
            .context("none of the installed headers compiles by itself, as C or as C++")?;
        self.bench.write("src/shim.h", &shim.header)?;
        self.bench.write("src/shim.cc", &shim.source)?;
        self.note(format!(
            "the library has no C API, so src/shim.cc is a start for one. It wraps {}",
            shim.subject
        ));
        self.draft.headers = vec!["src/shim.h".to_owned()];
        self.draft.has_shim = true;
        Ok(shim)
    }

    /// Makes the bindings from the library's own headers.
    fn bind_c_api(&mut self, installation: &Installation) -> Result<()> {
        let Installation { api, headers, .. } = installation;
        self.draft.define = headers.define.clone();
        if let Some(Define { name, value }) = &headers.define {
            self.note(format!(
                "the header needs {name} to be defined, and the recipe has chosen {value}"
            ));
        }
        // Without a pkg-config module, nothing gives the version of a system's copy. It is still
        // safe to use one, as the bindings are checked against its header. A shim's bindings are
        // checked only against the shim, so a recipe with a shim does not do this.
        if self.draft.modules.is_empty()
            && !self.draft.libs.is_empty()
            && let Some(header) = headers.all.iter().find(|h| api.files.contains(&h.path))
        {
            self.draft.required_header = Some(header.name.clone());
        }
        self.draft.shared_types = installation.shared_types(&self.draft);
        self.draft.left_out_headers = api.left_out.clone();
        variants::find(&self.bench, &mut self.draft, installation, &mut self.notes)?;

        self.use_headers(&api.includes, api.symbols.len())?;
        let mut outcome = self.ship_bindings();
        // Less may work where all does not.
        if outcome.is_err() && !self.draft.shared_types.is_empty() {
            self.draft.shared_types.clear();
            outcome = self.ship_bindings();
        }
        if outcome.is_err() && api.essential < api.includes.len() {
            let (essential, further) = api.includes.split_at(api.essential);
            self.draft
                .leave_out_headers(further, "bindings could not be made with them");
            self.use_headers(essential, api.symbols.len())?;
            outcome = self.ship_bindings();
        }
        outcome
    }

    fn use_headers(&mut self, names: &[String], symbols: usize) -> Result<()> {
        let mut names = names.to_vec();
        for feature in &self.draft.header_features {
            names.retain(|name| !feature.headers.contains(name));
        }
        let symbols = count(symbols, "symbol");
        if names.len() > MOST_HEADERS {
            status("Binding", format!("{symbols} in {} headers", names.len()));
            self.bench.write("wrapper.h", &includes(&names))?;
            self.draft.headers = vec!["wrapper.h".to_owned()];
        } else {
            status("Binding", format!("{symbols} in {}", names.join(", ")));
            take_back(&self.bench.crate_dir().join("wrapper.h"));
            self.draft.headers = names;
        }
        Ok(())
    }

    fn licence_texts(&self) -> Vec<PathBuf> {
        let project = self.draft.build.as_ref().map_or("", |build| &build.subdir);
        licence::texts(&self.bench.source(), project)
    }

    /// `headers` are those that the crate uses, starting with the main one.
    fn choose_licence(&mut self, headers: &[PathBuf]) {
        self.draft.licence = licence::identify(&self.licence_texts(), headers);
        match &self.draft.licence {
            Some(licence) => self.note(format!(
                "the library's licence is {licence}; check that before you publish"
            )),
            None => self.note(
                "the licence is not clear, so Cargo.toml has no `license`. Add it there, and with \
                 `.license` to build.rs",
            ),
        }
    }

    /// Generates the bindings that the crate ships.
    fn ship_bindings(&mut self) -> Result<()> {
        status("Generating", "the bindings to ship");
        self.draft.hidden.clear();
        self.draft.blocked.clear();
        take_back(&self.bench.crate_dir().join("bindings"));
        while let Err(failure) = self.bench.ship_bindings(&self.draft, None)? {
            if !self.draft.leave_out_disputed(&failure.disputed) {
                bail!("the bindings could not be made: {failure}");
            }
        }
        self.draft.uses_libc = self.bench.all_shipped_rust().contains("::libc::");
        Ok(())
    }

    /// Tests the crate as its users build it: all from source, and then on this machine's copy of the
    /// library.
    fn test(&mut self) -> Result<()> {
        status("Testing", "the crate, without libclang");
        let selection = Selection::self_contained(&self.draft);
        self.bench
            .test(&self.draft, &selection)?
            .context("the crate's test failed")?;
        let has_header = |name: &String| self.bench.system_has_header(name);
        if (self.draft.modules.iter().any(|module| is_installed(module))
            || self.draft.required_header.iter().any(has_header))
            && let Err(failure) = self.bench.test(&self.draft, &Selection::default())?
        {
            self.note(format!(
                "the recipe does not look for the system's library, as this machine's fails: {}",
                failure.gist()
            ));
            self.draft.looks_at_system = false;
            self.bench
                .test(&self.draft, &selection)?
                .context("the crate's test failed")?;
        }
        Ok(())
    }

    /// Writes what no trial has needed, and the manifest as it is in `destination`.
    fn finish_files(&mut self, destination: &Destination) -> Result<()> {
        // If no build has worked, the header and the library get their likeliest names.
        if self.draft.headers.is_empty() {
            let name = self.draft.name_without_lib();
            self.draft.headers.push(format!("{name}.h"));
            if self.draft.libs.is_empty() {
                self.draft.libs.push(name);
            }
        }
        for text in self.licence_texts() {
            let mut name = text
                .file_name()
                .unwrap_or_default()
                .to_string_lossy()
                .into_owned();
            if !name.to_uppercase().starts_with(['C', 'L', 'N'])
                || text.parent().is_some_and(|dir| dir.ends_with("LICENSES"))
            {
                name = format!("LICENSE-{name}");
            }
            replace(&self.bench.crate_dir().join(&name), File::open(&text)?)?;
            self.draft.licence_files.push(name);
        }
        if self.draft.licence_files.is_empty() {
            self.note("the source has no licence text; add one to the crate before you publish");
        }
        if !self.bench.write_crate(&self.draft)? {
            self.note("rustfmt is not installed, so build.rs is not formatted; run `cargo fmt`");
        }
        let bindings = self.bench.shipped_rust(&self.draft);
        self.bench
            .write("README.md", &readme::text(&self.draft, &bindings))?;
        self.bench
            .write(".github/workflows/ci.yml", &files::workflow(&self.draft))?;
        self.bench
            .write(".gitignore", "/target\n/.sysforge-new\n")?;

        let is_own_workspace = manifest::would_be_unlisted(&destination.dir);
        if is_own_workspace {
            self.note(
                "to join the workspace above, add the crate to its `members`, and drop the \
                 crate's own `[workspace]`",
            );
        }
        self.bench
            .write_final_manifest(&self.draft, is_own_workspace)
    }
}

/// The context of an error after which a draft is left in this directory.
#[derive(Debug)]
pub struct Unfinished(pub PathBuf);

impl std::fmt::Display for Unfinished {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "the crate in {} is unfinished", self.0.display())
    }
}
