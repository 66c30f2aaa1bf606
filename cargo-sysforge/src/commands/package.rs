use super::cpack::{self, Bundle, Format};
use crate::files;
use crate::output::{self, line};
use crate::project::{self, Project};
use anyhow::{Context, Result, bail, ensure};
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
    /// `NAME: WORD...`, where a word is a Cargo feature or VARIABLE=VALUE [default: one, named `default`]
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

#[derive(Clone)]
struct Variant {
    name: String,
    words: Vec<String>,
}

/// A name that file systems, dpkg and rpm all take.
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
        if let Some((_, twice)) = self.variants.iter().enumerate().find(|(at, variant)| {
            self.variants[..*at]
                .iter()
                .any(|earlier| earlier.name == variant.name)
        }) {
            bail!("two variants are named `{}`; rename one", twice.name);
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
        project.variables.extend(
            switches
                .iter()
                .filter(|(_, on)| *on)
                .map(|(name, _)| (format!("SYSFORGE_{name}"), "1".to_owned())),
        );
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

    fn bundle(&self, variant: &Variant) -> Result<()> {
        let project = self.project_for(variant);
        // A name that no library has makes the scripts run again, in case the store has lost their builds.
        let rebuild = format!(
            "run-{},{}",
            SystemTime::UNIX_EPOCH.elapsed()?.as_nanos(),
            if self.fresh { "all" } else { "" }
        );
        let built = project
            .check()?
            .args(self.jobs.map(|jobs| format!("--jobs={jobs}")))
            .env("SYSFORGE_REBUILD", rebuild)
            .status();
        ensure!(
            built.context("cannot run cargo")?.success(),
            "its build did, as Cargo says above"
        );

        let mut recipes = project.recipes()?;
        recipes.retain(|recipe| !recipe.is_step && recipe.key.is_some());
        project::check_one_of_each(&recipes)?;
        let is_top = |recipe: &&Record| {
            recipe.name == recipe.origin_name
                && !recipes
                    .iter()
                    .any(|other| other.dependencies.contains(&recipe.name))
        };
        let (name, version) = match recipes.iter().filter(is_top).collect::<Vec<&Record>>()[..] {
            [only] => (only.name.as_str(), only.version().unwrap_or("0")),
            _ => recipes
                .first()
                .map(|first| (first.crate_name.as_str(), first.crate_version.as_str()))
                .context("it builds no native library from source")?,
        };
        let name = self
            .name
            .clone()
            .map_or_else(|| plain_name(name), Ok)
            .map_err(anyhow::Error::msg)?;
        let prefix = self.prefix.clone().unwrap_or(Path::new("/opt").join(&name));

        let (store, scratch) = (Store::open()?, tempfile::tempdir()?);
        let tree = scratch.path().join("tree");
        let names: Vec<String> = recipes.iter().map(|recipe| recipe.name.clone()).collect();
        for recipe in &recipes {
            let (id, dir) = project::stored(recipe, &store).with_context(|| {
                format!(
                    "{} is not in the store at {}",
                    recipe.name,
                    store.root().display()
                )
            })?;
            project::agent(recipe, &store, scratch.path())?
                .merge(id, &dir, &tree, &prefix, &names)?;
        }
        let licences: Vec<String> = recipes
            .iter()
            .filter_map(|recipe| Some(format!("({})", recipe.license.as_ref()?)))
            .collect();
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

    /// Moves a bundle to the output directory, and lists it in the checksums in place of any earlier one.
    fn publish(&self, file: &Path) -> Result<()> {
        let name = file.file_name().unwrap_or_default().to_string_lossy();
        let (to, sums) = (self.out.join(&*name), self.out.join("SHA256SUMS"));
        files::replace(&to, fs::File::open(file)?)?;
        // A self-extracting bundle is a program.
        fs::set_permissions(&to, file.metadata()?.permissions())?;
        let earlier = fs::read_to_string(&sums).unwrap_or_default();
        let is_current = |entry: &&str| {
            entry
                .split_once("  ")
                .is_some_and(|(_, other)| other != name && self.out.join(other).exists())
        };
        let kept: String = earlier
            .lines()
            .filter(is_current)
            .flat_map(|entry| [entry, "\n"])
            .collect();
        files::replace(
            &sums,
            format!("{kept}{}  {name}\n", internal::sha256_of_file(&to)?).as_bytes(),
        )?;
        line(to.display());
        Ok(())
    }
}
