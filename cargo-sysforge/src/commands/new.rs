//! `cargo sysforge new` writes a -sys crate in a temporary directory, tests it there, and then
//! hands it over.

use crate::author::api::Define;
use crate::author::draft::Draft;
use crate::author::files::{self, CrateManifest, HelperLocation};
use crate::author::identity::{self, NameAndVersion};
use crate::author::installation::Installation;
use crate::author::search::BuildSearch;
use crate::author::shim::Shim;
use crate::author::source::{FORMS, PinnedSource};
use crate::author::tools::includes;
use crate::author::workbench::{self, Workbench};
use crate::author::{licence, tree};
use crate::files::take_back;
use crate::output::{count, note, status};
use anyhow::{Context, Result, bail, ensure};
use std::fs;
use std::path::{Path, PathBuf};
use sysforge::internal::{copy_tree, redact};

/// With more headers than this, the recipe names one that includes them.
const MOST_HEADERS: usize = 3;

/// How many of the headers that were left out are named in a note.
const MOST_NAMED: usize = 6;

/// How many items are left out because bindgen gets them wrong, before the author is asked.
const MOST_BLOCKED: usize = 8;

const EXAMPLES: &str = "\
Examples:
  cargo sysforge new https://example.org/foo-1.0.tar.gz
  cargo sysforge new git+https://example.org/foo.git#v1.0 --path crates/foo-sys
  cargo sysforge new debian:jansson";

/// Write a -sys crate for a C or C++ library, by building it
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct New {
    #[arg(help = FORMS)]
    source: String,
    /// Directory of the crate [default: NAME-sys]
    #[arg(long, value_name = "DIR")]
    path: Option<PathBuf>,
    /// Name of the library; the crate is NAME-sys
    #[arg(long)]
    name: Option<String>,
    /// Where the crate gets sysforge [default: the checkout that this command was built from]
    #[arg(long, value_name = "PATH-OR-GIT-URL")]
    sysforge: Option<String>,
}

impl New {
    pub fn run(self) -> Result<()> {
        // Mistakes in the arguments are reported before anything is downloaded.
        let helper = HelperLocation::new(self.sysforge.as_deref())?;
        let typed_name = self.name.as_deref().map(identity::typed_name).transpose()?;
        if let Some(dir) = &self.path {
            check_free(dir)?;
        }

        let bench = Workbench::new()?;
        status("Fetching", redact(self.source.trim()));
        let source = PinnedSource::pin(&self.source)?;
        source.unpack(&bench.source())?;
        let stated = NameAndVersion::of(&source, &bench.source());
        let Some(name) = typed_name.or(stated.name) else {
            bail!("nothing says what the library is called; give `--name`");
        };
        let crate_name = format!("{name}-sys");
        let dir = std::path::absolute(self.path.unwrap_or(PathBuf::from(&crate_name)))?;
        check_free(&dir)?;
        let version = stated.version.as_deref().unwrap_or("of unknown version");
        status("Found", format!("{name} {version}"));

        let draft = Draft::new(name, stated.version.unwrap_or_default(), source);
        let mut author = Author::new(bench, draft, helper)?;
        // A crate that does not work is handed over too, for its author to finish.
        let outcome = author.write_crate();
        author.hand_over(&dir)?;
        for text in &author.notes {
            note(text);
        }
        let dir = dir.display();
        if let Err(error) = outcome {
            bail!(
                "{error:#}\n\nThe best draft is in {dir}. Install what is missing or correct its \
                 build.rs, and then run there:\n  \
                 SYSFORGE_SHIP_BINDINGS=$PWD/bindings cargo test --features bindgen,vendored"
            );
        }
        status(
            "Created",
            format!("{crate_name} in {dir}, whose test has passed"),
        );
        Ok(())
    }
}

/// Fails if a crate in `dir` would overwrite anything.
fn check_free(dir: &Path) -> Result<()> {
    ensure!(
        !dir.is_file(),
        "{} is a file; name a directory with `--path`",
        dir.display()
    );
    for file in files::ALL {
        let path = dir.join(file);
        ensure!(
            path.symlink_metadata().is_err(),
            "{} exists, and is not overwritten. Name another directory with `--path`, or move that \
             crate to a new version with `cargo sysforge update`",
            path.display()
        );
    }
    Ok(())
}

/// Writes one crate on a workbench.
struct Author {
    bench: Workbench,
    draft: Draft,
    manifest: CrateManifest,
    /// What the user is told at the end.
    notes: Vec<String>,
}

impl Author {
    fn new(bench: Workbench, mut draft: Draft, helper: HelperLocation) -> Result<Self> {
        let source = &mut draft.source;
        let manifest = CrateManifest {
            helper,
            features: source.features()?,
            uses_libc: true,
        };
        source.copy_into_crate(&bench.crate_dir(), &draft.name)?;
        Ok(Self {
            notes: Vec::from_iter(source.caveat()),
            bench,
            draft,
            manifest,
        })
    }

    fn note(&mut self, text: impl Into<String>) {
        self.notes.push(text.into());
    }

    fn write_crate(&mut self) -> Result<()> {
        if let HelperLocation::Path(checkout) = &self.manifest.helper {
            // These are the versions that sysforge is tested with.
            let lock = tree::text(&checkout.join("Cargo.lock"));
            self.bench.write("Cargo.lock", &lock)?;
        }
        self.write_manifest()?;
        // A draft that does not build has no headers to ask, and still gets a licence.
        self.draft.licence = licence::of(&self.bench.source(), &[]);
        let installation = BuildSearch::new(&self.bench, &mut self.draft, &mut self.notes).run()?;
        if self.draft.libs.is_empty() {
            status("Linking", "nothing");
        } else {
            let libs = [&self.draft.libs[..], &self.draft.system_libs].concat();
            status("Linking", libs.join(", "));
        }

        let mut shim = None;
        if installation.api.includes.is_empty() {
            shim = Some(self.bind_shim(&installation)?);
        } else {
            self.bind_c_api(&installation)?;
        }
        if self.draft.version.is_empty() {
            self.draft.version = "0.0".to_owned();
            self.note("nothing says which version this is, so the recipe has 0.0");
        }
        match &shim {
            Some(shim) => self.choose_licence(&installation, &shim.files),
            None => self.choose_licence(&installation, &installation.api.files),
        }

        let bindings = self.ship_bindings()?;
        let test = match shim {
            Some(shim) => shim.test,
            None => files::c_test_body(&self.draft, &installation.archives, &bindings),
        };
        self.bench
            .write_rust("tests/link.rs", &files::test(&test))?;
        self.test()
    }

    fn write_manifest(&self) -> Result<()> {
        // The temporary directory may lie in someone's workspace.
        let text = self.manifest.text_as_own_workspace(&self.draft);
        self.bench.write("Cargo.toml", &text)
    }

    /// Writes `build.rs` and `src/lib.rs`, and says whether rustfmt could be run.
    fn write_recipe(&self) -> Result<bool> {
        let lib = files::lib(&self.draft.name);
        self.bench.write("src/lib.rs", &lib)?;
        self.bench.write_rust("build.rs", &self.draft.script())
    }

    /// Writes C functions for a C++ library, and makes the bindings from their header.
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
        let symbols = count(api.symbols.len(), "symbol");
        status(
            "Binding",
            format!("{symbols} in {}", api.includes.join(", ")),
        );
        if api.includes.len() > MOST_HEADERS {
            self.bench.write("wrapper.h", &includes(&api.includes))?;
            self.draft.headers = vec!["wrapper.h".to_owned()];
        } else {
            self.draft.headers = api.includes.clone();
        }
        self.draft.define = headers.define.clone();
        if let Some(Define { name, value }) = &headers.define {
            self.note(format!(
                "the header needs {name} to be defined, and the recipe has chosen {value}"
            ));
        }
        if !api.failing.is_empty() {
            let named = api.failing[..api.failing.len().min(MOST_NAMED)].join(", ");
            self.note(format!(
                "left out {} that would not compile as C here: {named}",
                count(api.failing.len(), "header")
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
        Ok(())
    }

    /// Prefers a notice in the headers that the crate uses to one in any other header.
    fn choose_licence(&mut self, installation: &Installation, used_headers: &[PathBuf]) {
        let source = self.bench.source();
        self.draft.licence = licence::of(&source, used_headers);
        if self.draft.licence.is_none() {
            let headers = &installation.headers.all;
            let paths: Vec<PathBuf> = headers.iter().map(|header| header.path.clone()).collect();
            self.draft.licence = licence::of(&source, &paths);
        }
        match &self.draft.licence {
            Some(licence) => self.note(format!(
                "the licence seems to be {licence}, but parts may have others; check it before \
                 you publish"
            )),
            None => self.note(
                "the licence could not be identified; add it to Cargo.toml, and with `.license` \
                 to build.rs",
            ),
        }
    }

    /// Generates the bindings that the crate ships, and returns their text.
    fn ship_bindings(&mut self) -> Result<String> {
        status("Generating", "the bindings to ship");
        let dir = self.bench.crate_dir();
        self.write_recipe()?;
        while let Err(failure) = workbench::ship_bindings(&dir, "bindgen,vendored")? {
            let blocked = &self.draft.blocked;
            let item = match failure.disputed_item() {
                Some(item) if blocked.len() < MOST_BLOCKED && !blocked.contains(&item) => item,
                _ => bail!("the bindings could not be made: {failure}"),
            };
            self.note(format!(
                "`{item}` is left out, as bindgen and the C compiler disagree on it"
            ));
            self.draft.blocked.push(item);
            self.write_recipe()?;
        }

        let sets = dir.join("bindings");
        let mut bindings = String::new();
        for file in tree::files(&sets) {
            if tree::extension(&file) == "rs" {
                bindings += &tree::text(&sets.join(file));
            }
        }
        self.manifest.uses_libc = bindings.contains("::libc::");
        self.write_manifest()?;
        Ok(bindings)
    }

    /// Tests the crate as its users build it: from source, and then with whatever this machine has
    /// installed.
    fn test(&mut self) -> Result<()> {
        const FAILED: &str = "the crate's test failed";
        status("Testing", "the crate, without libclang");
        self.bench.test("vendored")?.context(FAILED)?;
        if self.draft.looks_at_system()
            && let Err(failure) = self.bench.test("")?
        {
            self.note(format!(
                "the recipe does not look for the system's library, as this machine's fails: {}",
                failure.gist()
            ));
            self.draft.modules.clear();
            self.draft.required_header = None;
            self.write_recipe()?;
            self.bench.test("")?.context(FAILED)?;
        }
        Ok(())
    }

    /// Copies the crate, as far as it has come, to `dir`. A failure leaves none of its files there.
    fn hand_over(&mut self, dir: &Path) -> Result<()> {
        // Files may have appeared there while the library was built.
        check_free(dir)?;
        self.finish_files()?;
        let outcome = self.copy_to(dir);
        if outcome.is_err() {
            for file in files::ALL {
                take_back(&dir.join(file));
            }
        }
        outcome
    }

    fn finish_files(&mut self) -> Result<()> {
        // If no build has worked, the header and the library get their likeliest names.
        if self.draft.headers.is_empty() {
            let name = self.draft.name_without_lib();
            self.draft.headers.push(format!("{name}.h"));
            if self.draft.libs.is_empty() {
                self.draft.libs.push(name);
            }
        }
        let is_formatted = self.write_recipe()?;
        if !is_formatted {
            self.note("rustfmt is not installed, so build.rs is not formatted; run `cargo fmt`");
        }
        self.bench.write("README.md", &files::readme(&self.draft))
    }

    fn copy_to(&mut self, dir: &Path) -> Result<()> {
        let crate_dir = self.bench.crate_dir();
        let mut names: Vec<PathBuf> = files::ALL.iter().map(PathBuf::from).collect();
        if let Ok(copies) = fs::read_dir(crate_dir.join("vendor")) {
            for copy in copies.flatten() {
                names.push(Path::new("vendor").join(copy.file_name()));
            }
        }
        names.retain(|name| crate_dir.join(name).exists());
        for name in names {
            let to = dir.join(&name);
            if to.exists() {
                self.note(format!(
                    "{} was there already, and the recipe uses it as it is",
                    to.display()
                ));
            } else {
                copy_tree(&crate_dir.join(name), &to).inspect_err(|_| take_back(&to))?;
            }
        }

        let manifest = dir.join("Cargo.toml");
        tree::write(&manifest, &self.manifest.text(&self.draft))?;
        if files::is_unlisted_in_workspace(dir) {
            tree::write(&manifest, &self.manifest.text_as_own_workspace(&self.draft))?;
            self.note(
                "to join the workspace above, add the crate to its `members`, and drop the \
                 crate's own `[workspace]`",
            );
        }
        if !dir.join(".gitignore").exists() {
            tree::write(&dir.join(".gitignore"), "/target\n")?;
        }
        Ok(())
    }
}
