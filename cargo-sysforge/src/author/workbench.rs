//! This file runs Cargo on a crate, and keeps a new crate in a temporary directory until it works.

use super::dependency::{Provider, Sibling};
use super::draft::Draft;
use super::failure::{Attempt, FailedAttempt};
use super::manifest::CrateManifest;
use super::targets::{CrossTarget, cargo_variable};
use super::tools::{ProbeCompiler, includes, succeeds, tool};
use super::{files, pattern, tree, variants};
use crate::output::status;
use crate::project::{cargo, target_dir};
use anyhow::{Context, Result, bail};
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::time::Duration;
use sysforge::internal::{EVENTS_VARIABLE, Event};
use tempfile::{NamedTempFile, TempDir};

/// How much is kept of what a failed compiler or test has printed.
const MOST_LINES: usize = 40;
const MOST_COLUMNS: usize = 300;

/// A temporary directory with the unpacked source and the crate that is being written.
pub struct Workbench {
    dir: TempDir,
    /// This is set once there is a crate to write.
    pub manifest: Option<CrateManifest>,
}

/// The features and the target of one run of Cargo.
#[derive(Clone, Default)]
pub struct Selection {
    /// The features beside the optional parts, with commas between them.
    pub features: &'static str,
    /// The optional parts that are on, unless they are the default ones.
    parts: Option<Vec<String>>,
    target: Option<CrossTarget>,
}

impl Selection {
    /// For trials, and for generating bindings.
    pub fn vendored() -> Self {
        Self {
            features: "bindgen,vendored",
            ..Self::default()
        }
    }

    /// With as little of the system as the draft allows.
    pub fn self_contained(draft: &Draft) -> Self {
        let defaults = draft.default_parts();
        let needs_system = draft.dependencies.iter().any(|dependency| {
            let features = draft.features_needing(dependency);
            let is_on =
                features.is_empty() || defaults.iter().any(|own| features.contains(&own.as_str()));
            is_on && matches!(dependency.provider, Provider::System { .. })
        });
        Self {
            features: if needs_system {
                "vendored"
            } else {
                "vendored,static"
            },
            ..Self::default()
        }
    }

    pub fn with_parts(mut self, parts: Option<&[String]>) -> Self {
        self.parts = parts.map(<[String]>::to_vec);
        self
    }

    pub fn for_target(mut self, target: Option<&CrossTarget>) -> Self {
        self.target = target.cloned();
        self
    }

    fn apply(&self, cargo: &mut Command) {
        cargo.args(["--features", self.features]);
        if let Some(parts) = &self.parts {
            cargo.args([
                "--no-default-features",
                "--features=curl",
                "--features",
                &parts.join(","),
            ]);
        }
        if let Some(target) = &self.target {
            cargo.args(["--target", &target.triple]);
            if let Some(linker) = &target.linker {
                cargo.env(format!("{}_LINKER", cargo_variable(&target.triple)), linker);
            }
        }
    }
}

impl Workbench {
    pub fn new() -> Result<Self> {
        let dir = TempDir::with_prefix("sysforge-new");
        Ok(Self {
            dir: dir.context("cannot make a temporary directory")?,
            manifest: None,
        })
    }

    /// The unpacked source, which tools may write to.
    pub fn source(&self) -> PathBuf {
        self.scratch().join("source")
    }

    /// A directory for any other temporary files.
    pub fn scratch(&self) -> &Path {
        self.dir.path()
    }

    pub fn crate_dir(&self) -> PathBuf {
        self.scratch().join("crate")
    }

    /// Writes a file of the crate.
    pub fn write(&self, file: &str, text: &str) -> Result<()> {
        tree::write(&self.crate_dir().join(file), text)
    }

    /// Writes a Rust file in rustfmt's default style, and says whether rustfmt could be run.
    pub fn write_rust(&self, file: &str, text: &str) -> Result<bool> {
        self.write(file, text)?;
        // Without a configuration, rustfmt would look for one in the user's home directory.
        let defaults = self.scratch().join("defaults.toml");
        tree::write(&defaults, "")?;
        let mut rustfmt = tool("RUSTFMT", "rustfmt");
        rustfmt.args(["--edition", "2024", "--config-path"]);
        rustfmt.arg(defaults).arg(self.crate_dir().join(file));
        Ok(succeeds(&mut rustfmt))
    }

    /// Writes the draft's manifest, `src/lib.rs` and `build.rs`, and says whether rustfmt could be run.
    pub fn write_crate(&self, draft: &Draft) -> Result<bool> {
        self.write_manifest(draft)?;
        self.write("src/lib.rs", &files::lib(draft))?;
        self.write_rust("build.rs", &draft.script())
    }

    fn write_manifest(&self, draft: &Draft) -> Result<()> {
        let manifest = self.manifest.as_ref().context("there is no crate")?;
        // The temporary directory may lie in someone's workspace.
        self.write(
            "Cargo.toml",
            &manifest.text(draft, |dir| dir.display().to_string(), true),
        )
    }

    /// Writes the manifest as it is handed over, which finds the other crates beside its own.
    pub fn write_final_manifest(&self, draft: &Draft, is_own_workspace: bool) -> Result<()> {
        let manifest = self.manifest.as_ref().context("there is no crate")?;
        self.clean();
        let beside = |dir: &Path| format!("../{}", dir.file_name().unwrap_or_default().display());
        self.write(
            "Cargo.toml",
            &manifest.text(draft, beside, is_own_workspace),
        )
    }

    /// Builds the draft's source, and returns the prefix in which it is installed.
    pub fn build(&self, draft: &Draft, selection: &Selection) -> Attempt<PathBuf> {
        let report = self.report_of(draft, Draft::trial_script, selection)?;
        Ok(report.map(PathBuf::from))
    }

    /// Builds the dependencies that are other crates, and returns their prefixes.
    pub fn dependency_prefixes(&self, draft: &Draft) -> Result<Vec<PathBuf>> {
        let report =
            self.report_of(draft, Draft::dependencies_script, &Selection::vendored())??;
        Ok(report.lines().map(PathBuf::from).collect())
    }

    /// Runs a `script` of the draft's, and returns what that has written into the file that it is given.
    fn report_of(
        &self,
        draft: &Draft,
        script: fn(&Draft, &str) -> String,
        selection: &Selection,
    ) -> Attempt<String> {
        let report = self.scratch().join("report.txt");
        self.write_manifest(draft)?;
        self.write("build.rs", &script(draft, &report.to_string_lossy()))?;
        self.write("src/lib.rs", "")?;
        let mut check = self.cargo(&["check"])?;
        selection.apply(&mut check);
        Ok(run(&mut check, "building")?.map(|()| tree::text(&report)))
    }

    /// Writes the sets that the draft ships for a target, or for all others.
    pub fn ship_bindings(&self, draft: &Draft, target: Option<&CrossTarget>) -> Attempt<()> {
        self.write_crate(draft)?;
        for parts in variants::combinations(&draft.default_parts(), &draft.header_feature_names()) {
            let selection = Selection::vendored()
                .with_parts(Some(&parts))
                .for_target(target);
            if let Err(failure) = ship_bindings(&self.crate_dir(), &selection)? {
                return Ok(Err(failure));
            }
        }
        Ok(Ok(()))
    }

    /// The Rust of the set for the draft's default features, which is empty if there is none yet.
    pub fn shipped_rust(&self, draft: &Draft) -> String {
        let mut name = "bindings".to_owned();
        for feature in draft.header_feature_names() {
            if draft.default_parts().contains(&feature) {
                name += &format!("+{feature}");
            }
        }
        self.sets(|file| tree::depth(file) == 1 && tree::stem(file) == name)
    }

    pub fn all_shipped_rust(&self) -> String {
        self.sets(|_| true)
    }

    fn sets(&self, is_wanted: impl Fn(&str) -> bool) -> String {
        let dir = self.crate_dir().join("bindings");
        let mut files = tree::files(&dir);
        files.retain(|file| tree::extension(file) == "rs" && is_wanted(file));
        files
            .iter()
            .map(|file| tree::text(&dir.join(file)))
            .collect()
    }

    /// Runs the crate's test, or only links it for a target whose programs cannot be run.
    pub fn test(&self, draft: &Draft, selection: &Selection) -> Attempt<()> {
        self.write_crate(draft)?;
        // With this feature of the helper's, Cargo has no need to compile the helper and the crate's
        // dependencies again. It is the crate's own `bindgen` that says whether libclang is used.
        let mut test = self.cargo(&["test", "--test=link", "--features=sysforge/bindgen"])?;
        selection.apply(&mut test);
        if selection
            .target
            .as_ref()
            .is_some_and(|target| !target.has_runner)
        {
            test.arg("--no-run");
        }
        run(&mut test, "testing")
    }

    pub fn system_has_header(&self, name: &str) -> bool {
        let compiler = ProbeCompiler {
            flags: Vec::new(),
            scratch: self.scratch().to_owned(),
        };
        compiler.preprocess(&includes(&[name])).is_some()
    }

    /// Removes the crate's files from the shared target directory. Each workbench has a new path,
    /// so Cargo would never use them again.
    fn clean(&self) {
        if let Some(name) = package_name(&self.crate_dir())
            && let Ok(mut clean) = self.cargo(&["clean", "--package", &name])
        {
            let _ = clean.output();
        }
    }

    fn cargo(&self, arguments: &[&str]) -> Result<Command> {
        cargo_on(&self.crate_dir(), arguments)
    }
}

fn package_name(dir: &Path) -> Option<String> {
    Some(Sibling::read(dir)?.package)
}

/// Cargo on the crate in `dir`, in the command's own target directory.
pub fn cargo_on(dir: &Path, arguments: &[&str]) -> Result<Command> {
    let target = target_dir()?;
    let mut command = cargo();
    command
        .args(arguments)
        .args(["--quiet", "--color=never", "--manifest-path"])
        .arg(dir.join("Cargo.toml"))
        .env("CARGO_TARGET_DIR", &target)
        .env("CARGO_BUILD_BUILD_DIR", &target);
    // The recipe itself says where the library comes from.
    command.env_remove("SYSFORGE_USE").env_remove("DOCS_RS");
    Ok(command)
}

/// Writes one set of the bindings that the crate in `dir` ships.
fn ship_bindings(dir: &Path, selection: &Selection) -> Attempt<()> {
    let mut check = cargo_on(dir, &["check"])?;
    selection.apply(&mut check);
    check
        .env("SYSFORGE_SHIP_BINDINGS", dir.join("bindings"))
        .env("SYSFORGE_USE", "source");
    run(&mut check, "generating bindings")
}

/// Writes the bindings of a crate that its author may have changed, and runs its tests.
pub fn ship_and_test(dir: &Path) -> Result<()> {
    let manifest: toml::Table = tree::text(&dir.join("Cargo.toml"))
        .parse()
        .context("cannot read Cargo.toml")?;
    let list = |name: &str| manifest.get("features")?.get(name)?.as_array();
    let vendored = if list("vendored").is_some() {
        "vendored"
    } else {
        ""
    };
    let script = tree::text(&dir.join("build.rs"));
    if script.contains("Bindings::") {
        status("Generating", "the bindings to ship");
        let mut selection = Selection::vendored();
        if list("bindgen").is_none() {
            selection.features = vendored;
        } else if vendored.is_empty() {
            selection.features = "bindgen";
        }
        let defaults = list("default")
            .into_iter()
            .flatten()
            .filter_map(toml::Value::as_str);
        let defaults = Vec::from_iter(defaults.map(str::to_owned));
        for parts in variants::combinations(&defaults, &features_of_sets(dir)) {
            let is_default = parts == defaults;
            let selection = selection
                .clone()
                .with_parts((!is_default).then_some(&parts));
            ship_bindings(dir, &selection)??;
            for triple in targets_of_sets(dir) {
                ship_bindings(
                    dir,
                    &selection
                        .clone()
                        .for_target(CrossTarget::new(&triple)?.as_ref()),
                )??;
            }
        }
    }
    status("Testing", "the crate");
    let mut test = cargo_on(dir, &["test", "--features", vendored])?;
    Ok(run(test.env("SYSFORGE_USE", "source"), "testing")??)
}

/// The features that choose among the sets of the crate in `dir`.
fn features_of_sets(dir: &Path) -> Vec<String> {
    let mut features = BTreeSet::new();
    for file in tree::files(&dir.join("bindings")) {
        if tree::extension(&file) == "rs" {
            features.extend(tree::stem(&file).split('+').skip(1).map(str::to_owned));
        }
    }
    Vec::from_iter(features)
}

/// The targets that have sets of their own in the crate in `dir`.
fn targets_of_sets(dir: &Path) -> BTreeSet<String> {
    let mut files = tree::files(&dir.join("bindings"));
    files.retain(|file| tree::depth(file) == 2);
    files
        .iter()
        .map(|file| tree::name(tree::directory(file)).to_owned())
        .collect()
}

/// Runs Cargo behind a spinner that names the `activity`.
pub fn run(cargo: &mut Command, activity: &str) -> Attempt<()> {
    let events = NamedTempFile::new().context("cannot make a temporary file")?;
    cargo.env(EVENTS_VARIABLE, events.path());
    let spinner = indicatif::ProgressBar::new_spinner().with_message(activity.to_owned());
    spinner.enable_steady_tick(Duration::from_millis(120));
    let output = cargo.output().context("cannot run cargo")?;
    spinner.finish_and_clear();
    if output.status.success() {
        return Ok(Ok(()));
    }
    let message = complaint(&output)?;
    let events = Event::parse_all(&tree::text(events.path()));
    let mut failure = FailedAttempt::with_events(&message, events);
    let stderr = String::from_utf8_lossy(&output.stderr);
    if let Some(script) =
        pattern!(r"failed to run custom build command for `(\S+) ").captures(&stderr)
    {
        let manifest = cargo
            .get_args()
            .skip_while(|word| *word != "--manifest-path")
            .nth(1);
        let own = manifest.and_then(|file| package_name(Path::new(file).parent()?));
        failure.is_of_dependency = own.as_deref() != Some(&script[1]);
    }
    Ok(Err(failure))
}

/// What the build script, the compiler or the test said in a failed run of Cargo. A failure of
/// Cargo itself is an error.
fn complaint(output: &Output) -> Result<String> {
    let stderr = String::from_utf8_lossy(&output.stderr);
    let mut message = String::new();
    if let Some((_, from_script)) = stderr.split_once("--- stderr\n") {
        // Cargo has indented the script's output, and Rust has put a word before `main`'s error.
        for line in from_script.lines() {
            message += line.strip_prefix("  ").unwrap_or(line);
            message.push('\n');
        }
        return Ok(message.trim_start_matches("Error: ").trim_end().to_owned());
    }
    if !stderr.contains("could not compile") && !stderr.contains("test failed") {
        bail!("Cargo failed:\n{}", stderr.trim_end());
    }
    let stdout = String::from_utf8_lossy(&output.stdout);
    for line in stdout.lines().chain(stderr.lines()).take(MOST_LINES) {
        message.extend(line.chars().take(MOST_COLUMNS));
        message.push('\n');
    }
    Ok(message.trim_end().to_owned())
}
