//! `cargo sysforge package` builds a project's libraries in variants, and bundles each variant.

use super::cpack::{self, Bundle, Format};
use crate::output::{self, line};
use crate::project::{self, Project};
use crate::{digest, files};
use anyhow::{Context, Result, ensure};
use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;
use sysforge::internal::{self, Record, Store};

const EXAMPLE: &str = "\
Example:
  cargo sysforge package -p papi-sys --strip --format tar.gz,deb,rpm \\
      --variant 'core: utils' --variant 'power: utils rapl PAPI_COMPONENTS=\"io powercap\"'";

/// Build the native libraries from source, in several variants, and bundle each with CPack
#[derive(clap::Args)]
#[command(after_help = EXAMPLE)]
pub struct Package {
    /// `NAME: WORD...`, where a word is a Cargo feature or VARIABLE=VALUE [default: one, named
    /// `default`]
    #[arg(long = "variant", value_name = "VARIANT", value_parser = Variant::parse)]
    variants: Vec<Variant>,
    /// The formats to write
    #[arg(
        long = "format",
        value_name = "FORMAT",
        value_delimiter = ',',
        default_value = "tar.gz",
        ignore_case = true
    )]
    formats: Vec<Format>,
    /// Where the bundles and SHA256SUMS go
    #[arg(long, value_name = "DIR", default_value = "dist")]
    out: PathBuf,
    /// Where a deb or rpm installs [default: /opt/NAME]
    #[arg(long, value_name = "DIR")]
    prefix: Option<PathBuf>,
    /// The bundles' name [default: the library's, or the crate's if it has several]
    #[arg(long, value_parser = plain_name)]
    name: Option<String>,
    /// The contact in a deb or rpm
    #[arg(long, default_value = "unknown")]
    maintainer: String,
    /// Link-time optimisation
    #[arg(long)]
    lto: bool,
    /// Remove symbols that linking does not need
    #[arg(long)]
    strip: bool,
    /// Hide symbols that are not marked for export
    #[arg(long)]
    hidden_visibility: bool,
    /// Link libstdc++ and libgcc statically
    #[arg(long)]
    static_runtime: bool,
    /// Build again, although the store has the build
    #[arg(long)]
    fresh: bool,
    /// Number of parallel jobs
    #[arg(short, long, value_name = "N")]
    jobs: Option<std::num::NonZeroUsize>,
    #[command(flatten)]
    project: Project,
}

/// One configuration in which the libraries are built.
#[derive(Clone)]
struct Variant {
    name: String,
    /// Each is a Cargo feature, or `VARIABLE=VALUE`.
    words: Vec<String>,
}

/// Turns `text` into a name that file systems, dpkg and rpm all take.
fn plain_name(text: &str) -> Result<String, String> {
    let name = text.trim().to_lowercase().replace('_', "-");
    let is_plain = name.starts_with(|c: char| c.is_ascii_alphanumeric())
        && name
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || "-.+".contains(c));
    if is_plain {
        Ok(name)
    } else {
        Err(format!(
            "`{text}` is not a name; use letters, digits and `-`"
        ))
    }
}

impl Variant {
    fn parse(text: &str) -> Result<Self, String> {
        let (name, words) = text.split_once(':').unwrap_or((text, ""));
        Ok(Self {
            name: plain_name(name)?,
            words: internal::split_words(words).ok_or("a quote is left open")?,
        })
    }
}

/// The name and version that a bundle has by default.
struct Title<'a> {
    name: &'a str,
    version: &'a str,
}

impl<'a> Title<'a> {
    /// If all libraries are there for the sake of one, its title is used, and else the crate's.
    fn of(recipes: &'a [Record]) -> Result<Self> {
        let mut tops = Vec::new();
        for recipe in recipes {
            let is_dependency = recipes
                .iter()
                .any(|other| other.dependencies.contains(&recipe.name));
            if recipe.name == recipe.origin_name && !is_dependency {
                tops.push(recipe);
            }
        }
        if let [only] = tops[..] {
            return Ok(Self {
                name: &only.name,
                version: only.version().unwrap_or("0"),
            });
        }
        let first = recipes
            .first()
            .context("it builds no native library from source")?;
        Ok(Self {
            name: &first.crate_name,
            version: &first.crate_version,
        })
    }
}

impl Package {
    pub fn run(mut self) -> Result<()> {
        ensure!(
            self.prefix.as_deref().is_none_or(Path::is_absolute),
            "--prefix must be an absolute path, such as /opt/foo"
        );
        cpack::check_tools(&self.formats)?;
        if self.variants.is_empty() {
            self.variants.push(Variant {
                name: "default".to_owned(),
                words: Vec::new(),
            });
        }
        for (at, Variant { name, .. }) in self.variants.iter().enumerate() {
            let is_new = self.variants[..at].iter().all(|other| other.name != *name);
            ensure!(is_new, "two variants are named `{name}`; rename one");
        }
        fs::create_dir_all(&self.out)
            .with_context(|| format!("cannot create {}", self.out.display()))?;
        let mut failed = Vec::new();
        for variant in &self.variants {
            output::status("Building", format!("the variant {}", variant.name));
            if let Err(error) = self.bundle(variant) {
                output::warn(format!("the variant {} failed: {error:#}", variant.name));
                failed.push(variant.name.as_str());
            }
        }
        ensure!(
            failed.is_empty(),
            "these variants failed: {}",
            failed.join(", ")
        );
        Ok(())
    }

    /// The project with the variant's features and variables, and the toolchain options.
    fn project_for(&self, variant: &Variant) -> Project {
        let mut project = self.project.clone();
        let switches = [
            ("LTO", self.lto),
            ("STRIP", self.strip),
            ("HIDDEN_VISIBILITY", self.hidden_visibility),
            ("STATIC_RUNTIME", self.static_runtime),
        ];
        for (name, is_on) in switches {
            if is_on {
                project
                    .variables
                    .push((format!("SYSFORGE_{name}"), "1".to_owned()));
            }
        }
        project
            .variables
            .push(("SYSFORGE_USE".to_owned(), "source".to_owned()));
        for word in &variant.words {
            match word.split_once('=') {
                Some((name, value)) => project.variables.push((name.to_owned(), value.to_owned())),
                None => project.features.push(word.clone()),
            }
        }
        project
    }

    /// Has Cargo build the project's native libraries.
    fn build(&self, project: &Project) -> Result<()> {
        // The value is new each time, so that Cargo runs the scripts again in case the store has
        // lost their builds. No library has that name, so it does not force a build by itself.
        let now = SystemTime::UNIX_EPOCH.elapsed()?.as_nanos();
        let forced = if self.fresh { "all" } else { "" };
        let mut check = project.check()?;
        check.env("SYSFORGE_REBUILD", format!("run-{now},{forced}"));
        if let Some(jobs) = self.jobs {
            check.arg(format!("--jobs={jobs}"));
        }
        let status = check.status().context("cannot run cargo")?;
        ensure!(status.success(), "its build did, as Cargo says above");
        Ok(())
    }

    /// Builds one variant, and writes it in each format.
    fn bundle(&self, variant: &Variant) -> Result<()> {
        let project = self.project_for(variant);
        self.build(&project)?;
        let mut recipes = project.recipes()?;
        recipes.retain(|recipe| !recipe.is_step && recipe.key.is_some());
        project::check_one_of_each(&recipes)?;
        let Title { name, version } = Title::of(&recipes)?;
        let name = match &self.name {
            Some(chosen) => chosen.clone(),
            None => plain_name(name).map_err(anyhow::Error::msg)?,
        };
        let prefix = self.prefix.clone().unwrap_or(Path::new("/opt").join(&name));

        let store = Store::open()?;
        let scratch = tempfile::tempdir()?;
        let tree = scratch.path().join("tree");
        let names: Vec<String> = recipes.iter().map(|recipe| recipe.name.clone()).collect();
        let mut licences = Vec::new();
        for recipe in &recipes {
            let entry = project::require_stored(recipe, &store)?;
            let agent = project::agent(recipe, &store, scratch.path())?;
            agent.merge(&entry, &tree, &prefix, &names)?;
            if let Some(licence) = &recipe.license {
                licences.push(format!("({licence})"));
            }
        }
        let bundle = Bundle {
            name: &name,
            version,
            variant: &variant.name,
            target: &recipes[0].target,
            prefix: &prefix,
            maintainer: &self.maintainer,
            licence: &licences.join(" AND "),
            tree: &tree,
        };
        for format in &self.formats {
            self.publish(&bundle.write(*format, scratch.path())?)?;
        }
        Ok(())
    }

    /// Moves a bundle to the output directory, and lists it in the checksums in place of any
    /// earlier bundle of that name.
    fn publish(&self, file: &Path) -> Result<()> {
        let name = file.file_name().unwrap_or_default().to_string_lossy();
        let to = self.out.join(&*name);
        files::replace(&to, fs::File::open(file)?)?;
        // A self-extracting bundle is a program.
        fs::set_permissions(&to, file.metadata()?.permissions())?;
        let sums_file = self.out.join("SHA256SUMS");
        let mut sums = String::new();
        for earlier in fs::read_to_string(&sums_file).unwrap_or_default().lines() {
            if let Some((_, other)) = earlier.split_once("  ")
                && other != name
                && self.out.join(other).exists()
            {
                sums += &format!("{earlier}\n");
            }
        }
        sums += &format!("{}  {name}\n", digest::of_file(&to)?);
        files::replace(&sums_file, sums.as_bytes())?;
        line(to.display());
        Ok(())
    }
}
