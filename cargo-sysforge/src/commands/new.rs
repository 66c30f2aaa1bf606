use crate::author::api::Define;
use crate::author::draft::Draft;
use crate::author::files::{self, Helper, Manifest};
use crate::author::identity::{self, Identity};
use crate::author::search::{Installation, Search, gist};
use crate::author::source::{FORMS, Source};
use crate::author::tools::includes;
use crate::author::workbench::{self, Workbench};
use crate::author::{licence, pattern, shim, tree};
use crate::files::take_back;
use crate::output::{count, note, status};
use anyhow::{Context, Result, anyhow, bail, ensure};
use std::fs;
use std::path::{Path, PathBuf};
use sysforge::internal::copy_tree;

/// With more headers than this, the recipe names one that includes them.
const MOST_HEADERS: usize = 3;

/// How many items are left out because bindgen gets them wrong, before the author is asked.
const MOST_BLOCKED: usize = 8;

/// Write a -sys crate for a C or C++ library, by building it
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  cargo sysforge new https://example.org/foo-1.0.tar.gz\n  cargo sysforge new git+https://example.org/foo.git#v1.0 --path crates/foo-sys\n  cargo sysforge new debian:jansson"
)]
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
        let (helper, bench) = (Helper::new(self.sysforge.as_deref())?, Workbench::new()?);
        let typed_name = self.name.as_deref().map(identity::typed_name).transpose()?;
        self.path.as_deref().map(check_free).transpose()?;
        status("Fetching", sysforge::internal::redact(self.source.trim()));
        let mut source = Source::pin(&self.source)?;
        source.unpack(&bench.source())?;
        let identity = Identity::of(&source, &bench.source());
        let name = typed_name
            .or(identity.name)
            .context("nothing says what the library is called; give `--name`")?;
        let dir = std::path::absolute(self.path.unwrap_or_else(|| format!("{name}-sys").into()))?;
        check_free(&dir)?;
        status(
            "Found",
            format!(
                "{name} {}",
                identity.version.as_deref().unwrap_or("of unknown version")
            ),
        );

        let manifest = Manifest {
            helper,
            features: source.features()?,
            uses_libc: true,
        };
        source.copy_into_crate(&bench.crate_dir(), &name)?;
        let notes = Vec::from_iter(source.caveat());
        let mut author = Author {
            draft: Draft::new(name, identity.version.unwrap_or_default(), source),
            bench,
            manifest,
            notes,
        };
        let outcome = author.write_crate();
        check_free(&dir)?;
        author.hand_over(&dir).inspect_err(|_| {
            files::ALL
                .iter()
                .for_each(|name| take_back(&dir.join(name)))
        })?;
        author.notes.iter().for_each(note);
        outcome.map_err(|error| {
            anyhow!(
                "{error:#}\n\nThe best draft is in {}. Install what is missing or correct its build.rs, and then run there:\n  \
                 SYSFORGE_SHIP_BINDINGS=$PWD/bindings cargo test --features bindgen,vendored",
                dir.display()
            )
        })?;
        status(
            "Created",
            format!(
                "{}-sys in {}, whose test has passed",
                author.draft.name,
                dir.display()
            ),
        );
        Ok(())
    }
}

fn check_free(dir: &Path) -> Result<()> {
    ensure!(
        !dir.is_file(),
        "{} is a file; name a directory with `--path`",
        dir.display()
    );
    match files::ALL
        .iter()
        .map(|file| dir.join(file))
        .find(|path| path.symlink_metadata().is_ok())
    {
        Some(path) => bail!(
            "{} exists, and is not overwritten. Name another directory with `--path`, or move that crate to a new version \
             with `cargo sysforge update`",
            path.display()
        ),
        None => Ok(()),
    }
}

struct Author {
    bench: Workbench,
    draft: Draft,
    manifest: Manifest,
    notes: Vec<String>,
}

impl Author {
    fn write_crate(&mut self) -> Result<()> {
        if let Helper::Path(checkout) = &self.manifest.helper {
            // These are the versions that sysforge is tested with.
            self.bench
                .write("Cargo.lock", &tree::text(&checkout.join("Cargo.lock")))?;
        }
        self.write_manifest()?;
        self.draft.licence = licence::of(&self.bench.source(), &[]);
        let installation = Search {
            bench: &self.bench,
            draft: &mut self.draft,
            notes: &mut self.notes,
        }
        .run()?;
        let shim_test = self.choose_api(&installation)?;
        if self.draft.version.is_empty() {
            self.draft.version = "0.0".to_owned();
            self.notes
                .push("nothing says which version this is, so the recipe has 0.0".to_owned());
        }
        self.notes.push(match &self.draft.licence {
            Some(licence) => {
                format!("the licence seems to be {licence}, but parts may have others; check it before you publish")
            }
            None => {
                "the licence could not be identified; add it to Cargo.toml, and with `.license` to build.rs".to_owned()
            }
        });
        let bindings = self.ship_bindings()?;
        let test = shim_test
            .unwrap_or_else(|| files::c_test(&self.draft, &installation.archives, &bindings));
        self.bench
            .write_rust("tests/link.rs", &files::test(&test))?;
        self.test()
    }

    fn write_manifest(&self) -> Result<()> {
        // The temporary directory may lie in someone's workspace.
        self.bench.write(
            "Cargo.toml",
            &(self.manifest.text(&self.draft) + "\n[workspace]\n"),
        )
    }

    fn write_recipe(&self) -> Result<bool> {
        self.bench
            .write("src/lib.rs", &files::lib(&self.draft.name))?;
        self.bench.write_rust("build.rs", &self.draft.script())
    }

    /// Names the headers in the draft. Returns the body of a test, if they are a shim's.
    fn choose_api(&mut self, installation: &Installation) -> Result<Option<String>> {
        let (
            Installation {
                api,
                headers,
                archives,
                ..
            },
            draft,
        ) = (installation, &mut self.draft);
        status(
            "Linking",
            if draft.libs.is_empty() {
                "nothing".to_owned()
            } else {
                [&draft.libs[..], &draft.system_libs].concat().join(", ")
            },
        );
        let (mut used, mut test) = (api.files.clone(), None);
        if api.includes.is_empty() {
            let shim = shim::write(&draft.identifier(), &draft.crate_root(), headers, archives);
            let shim =
                shim.context("none of the installed headers compiles by itself, as C or as C++")?;
            self.bench.write("src/shim.h", &shim.header)?;
            self.bench.write("src/shim.cc", &shim.source)?;
            self.notes.push(format!(
                "the library has no C API, so src/shim.cc is a start for one. It wraps {}",
                shim.subject
            ));
            (draft.headers, draft.has_shim) = (vec!["src/shim.h".to_owned()], true);
            (used, test) = (shim.files, Some(shim.test));
        } else {
            status(
                "Binding",
                format!(
                    "{} in {}",
                    count(api.symbols.len(), "symbol"),
                    api.includes.join(", ")
                ),
            );
            draft.headers.clone_from(&api.includes);
            draft.define.clone_from(&headers.define);
            if let Some(Define { name, value }) = &draft.define {
                self.notes.push(format!(
                    "the header needs {name} to be defined, and the recipe has chosen {value}"
                ));
            }
            if api.includes.len() > MOST_HEADERS {
                self.bench.write("wrapper.h", &includes(&api.includes))?;
                draft.headers = vec!["wrapper.h".to_owned()];
            }
            if !api.failing.is_empty() {
                let shown = api.failing[..api.failing.len().min(6)].join(", ");
                self.notes.push(format!(
                    "left out {} that would not compile as C here: {shown}",
                    count(api.failing.len(), "header")
                ));
            }
        }
        let all: Vec<PathBuf> = headers
            .all
            .iter()
            .map(|header| header.path.clone())
            .collect();
        draft.licence = licence::of(&self.bench.source(), &used)
            .or_else(|| licence::of(&self.bench.source(), &all));
        if draft.modules.is_empty() && !draft.libs.is_empty() && !draft.has_shim {
            // The bindings' proof refuses another version, which nothing would do for a shim.
            draft.required_header = headers
                .all
                .iter()
                .find(|header| used.contains(&header.path))
                .map(|header| header.name.clone());
        }
        Ok(test)
    }

    /// Returns their text.
    fn ship_bindings(&mut self) -> Result<String> {
        status("Generating", "the bindings to ship");
        let dir = self.bench.crate_dir();
        loop {
            self.write_recipe()?;
            let Err(error) = workbench::ship_bindings(&dir, "bindgen,vendored")? else {
                break;
            };
            let item =
                pattern!(r"compiler disagree: .*`(?:struct |union )?(\w+)` (?:differs|is missing)")
                    .captures(&error);
            match item.map(|found| found[1].to_owned()) {
                Some(item)
                    if self.draft.blocked.len() < MOST_BLOCKED
                        && !self.draft.blocked.contains(&item) =>
                {
                    self.notes.push(format!(
                        "`{item}` is left out, as bindgen and the C compiler disagree on it"
                    ));
                    self.draft.blocked.push(item);
                }
                _ => bail!("the bindings could not be made: {error}"),
            }
        }
        let sets = dir.join("bindings");
        let bindings: String = tree::files(&sets)
            .iter()
            .filter(|file| file.ends_with(".rs"))
            .map(|file| tree::text(&sets.join(file)))
            .collect();
        self.manifest.uses_libc = bindings.contains("::libc::");
        self.write_manifest()?;
        Ok(bindings)
    }

    /// Tests the crate as its users build it: from source, and then with whatever this machine has installed.
    fn test(&mut self) -> Result<()> {
        status("Testing", "the crate, without libclang");
        let test = |bench: &Workbench, features: &str| {
            workbench::run(
                &mut bench.cargo(&["test", "--test=link", "--features", features])?,
                "testing",
            )
        };
        test(&self.bench, "vendored")?
            .map_err(|error| anyhow!("the crate's test failed: {error}"))?;
        let looks_at_system =
            !self.draft.modules.is_empty() || self.draft.required_header.is_some();
        if looks_at_system && let Err(error) = test(&self.bench, "")? {
            self.notes.push(format!(
                "the recipe does not look for the system's library, as this machine's fails: {}",
                gist(&error)
            ));
            (self.draft.modules, self.draft.required_header) = (Vec::new(), None);
            self.write_recipe()?;
            test(&self.bench, "")?.map_err(|error| anyhow!("the crate's test failed: {error}"))?;
        }
        Ok(())
    }

    /// Copies the crate, as far as it has come, to `dir`.
    fn hand_over(&mut self, dir: &Path) -> Result<()> {
        if self.draft.headers.is_empty() {
            self.draft
                .headers
                .push(format!("{}.h", self.draft.name.trim_start_matches("lib")));
            self.draft.libs.extend(
                self.draft
                    .libs
                    .is_empty()
                    .then(|| self.draft.name.trim_start_matches("lib").to_owned()),
            );
        }
        if !self.write_recipe()? {
            self.notes.push(
                "rustfmt is not installed, so build.rs is not formatted; run `cargo fmt`"
                    .to_owned(),
            );
        }
        self.bench.write("README.md", &files::readme(&self.draft))?;
        let from = self.bench.crate_dir();
        let mut names: Vec<String> = files::ALL.iter().map(|name| (*name).to_owned()).collect();
        for copy in fs::read_dir(from.join("vendor"))
            .into_iter()
            .flatten()
            .flatten()
        {
            names.push(format!("vendor/{}", copy.file_name().to_string_lossy()));
        }
        for name in names.iter().filter(|name| from.join(name).exists()) {
            let to = dir.join(name);
            if to.exists() {
                self.notes.push(format!(
                    "{} was there already, and the recipe uses it as it is",
                    to.display()
                ));
            } else {
                copy_tree(&from.join(name), &to).inspect_err(|_| take_back(&to))?;
            }
        }
        tree::write(&dir.join("Cargo.toml"), &self.manifest.text(&self.draft))?;
        if files::is_stray(dir) {
            tree::write(
                &dir.join("Cargo.toml"),
                &(self.manifest.text(&self.draft) + "\n[workspace]\n"),
            )?;
            self.notes.push(
                "to join the workspace above, add the crate to its `members`, and drop the crate's own `[workspace]`"
                    .to_owned(),
            );
        }
        if !dir.join(".gitignore").exists() {
            tree::write(&dir.join(".gitignore"), "/target\n")?;
        }
        Ok(())
    }
}
