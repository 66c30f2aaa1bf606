//! `cargo sysforge build` wraps `cargo build`. It shows the progress of native builds, and reruns
//! the scripts whose inputs have changed in ways that Cargo cannot see.

use crate::journal::{ScriptMessage, ScriptRun};
use crate::output::{self, line};
use crate::project::{self, JSON_MESSAGES};
use anyhow::{Context, Result, ensure};
use indicatif::{MultiProgress, ProgressBar};
use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::fs::File;
use std::io::{BufRead, BufReader};
use std::process::{Child, ChildStderr, ChildStdout, Command, ExitStatus, Stdio};
use std::thread;
use std::time::Duration;
use sysforge::internal::{EVENTS_VARIABLE, Event, Maker};

const TICK: Duration = Duration::from_millis(80);

/// Run `cargo build`, showing native builds and their warnings, and noticing changes that Cargo
/// cannot
#[derive(clap::Args)]
#[command(after_help = "Example:\n  cargo sysforge build --release --features vendored")]
pub struct Build {
    /// Any arguments of `cargo build`
    #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
    arguments: Vec<OsString>,
}

/// The result of one `cargo build`.
struct CargoRun {
    is_built: bool,
    scripts: Vec<ScriptRun>,
}

/// The user's arguments, with their `--message-format` options set apart.
struct SplitArguments<'a> {
    /// The values of those options, joined.
    formats: String,
    others: Vec<&'a OsString>,
}

/// Shows the events of the build scripts as they happen.
#[derive(Default)]
struct Progress {
    bars: MultiProgress,
    /// The spinner of each library that is being worked on.
    running: BTreeMap<String, ProgressBar>,
    /// How long the reused builds once took.
    saved_seconds: f64,
}

impl Build {
    pub fn run(self) -> Result<()> {
        let mut run = self.cargo_build()?;
        let mut outdated = Vec::new();
        for script in &run.scripts {
            if let Some(change) = script.journal.first_change() {
                let name = &script.journal.crate_name;
                output::status("Outdated", format!("{name}, as {change}"));
                outdated.push(script.package_id.as_str());
            }
        }
        if !outdated.is_empty() {
            self.cargo_clean(&outdated)?;
            run = self.cargo_build()?;
        }
        for script in &run.scripts {
            show_hidden_warnings(script);
        }
        // A crate's script may run twice, once for the host and once for the target.
        let mut accounts = BTreeSet::new();
        for ScriptRun { journal, .. } in &run.scripts {
            for text in journal.accounts() {
                accounts.insert(format!("{}: {text}", journal.crate_name));
            }
        }
        for text in accounts {
            output::status("Using", text);
        }
        ensure!(run.is_built, "cargo build failed");
        Ok(())
    }

    fn cargo_clean(&self, package_ids: &[&str]) -> Result<()> {
        let mut cargo = project::cargo();
        cargo.args(["clean", "--quiet"]);
        for id in package_ids {
            cargo.arg(format!("--package={id}"));
        }
        cargo.args(self.arguments_for_clean());
        let status = cargo.status().context("cannot run cargo")?;
        ensure!(status.success(), "cargo clean failed");
        Ok(())
    }

    /// The arguments that tell `cargo clean` where this build's files are.
    fn arguments_for_clean(&self) -> Vec<&OsString> {
        const SWITCHES: &[&str] = &["--release", "-r", "--offline", "--locked", "--frozen"];
        const OPTIONS: &[&str] = &[
            "--profile",
            "--target",
            "--target-dir",
            "--manifest-path",
            "--config",
        ];
        let mut kept = Vec::new();
        let mut words = self.arguments.iter();
        while let Some(word) = words.next() {
            let text = &*word.to_string_lossy();
            let before_value = text.split('=').next().unwrap_or("");
            if OPTIONS.contains(&text) {
                kept.push(word);
                kept.extend(words.next());
            } else if SWITCHES.contains(&text) || OPTIONS.contains(&before_value) {
                kept.push(word);
            }
        }
        kept
    }

    fn split_arguments(&self) -> SplitArguments<'_> {
        let mut formats = String::new();
        let mut others = Vec::new();
        let mut words = self.arguments.iter();
        while let Some(word) = words.next() {
            match word.to_string_lossy().strip_prefix("--message-format") {
                Some("") => {
                    if let Some(format) = words.next() {
                        formats += &format.to_string_lossy();
                    }
                }
                Some(format) => formats += format,
                None => others.push(word),
            }
        }
        SplitArguments { formats, others }
    }

    fn wants_json(&self) -> bool {
        self.split_arguments().formats.contains("json")
    }

    /// `cargo build`, always with JSON messages, because those name each script's directory.
    fn command(&self) -> Command {
        let mut cargo = project::cargo();
        cargo.arg("build");
        let SplitArguments { formats, others } = self.split_arguments();
        if self.wants_json() {
            cargo.args(&self.arguments);
        } else if formats.contains("short") {
            cargo.arg(format!("{JSON_MESSAGES},json-diagnostic-short"));
            cargo.args(others);
        } else {
            cargo.arg(JSON_MESSAGES).args(others);
        }
        // Build scripts cannot see Cargo's flags.
        if self
            .arguments
            .iter()
            .any(|word| word == "--offline" || word == "--frozen")
        {
            cargo.env("SYSFORGE_OFFLINE", "1");
        }
        // Cargo writes to a pipe, so it would leave out the colours by itself.
        if console::colors_enabled_stderr() && std::env::var_os("CARGO_TERM_COLOR").is_none() {
            cargo.env("CARGO_TERM_COLOR", "always");
        }
        cargo
    }

    fn cargo_build(&self) -> Result<CargoRun> {
        let events = tempfile::NamedTempFile::new().context("cannot make a temporary file")?;
        let mut cargo = self
            .command()
            .env(EVENTS_VARIABLE, events.path())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .context("cannot run cargo")?;
        let stderr = cargo.stderr.take().context("cannot read Cargo's output")?;
        let stdout = cargo.stdout.take().context("cannot read Cargo's output")?;
        let mut progress = Progress::default();
        let bars = progress.bars.clone();
        let wants_json = self.wants_json();
        let relay = thread::spawn(move || relay_stderr(stderr, &bars));
        let reader = thread::spawn(move || read_stdout(stdout, wants_json));

        let status = progress.follow(&mut cargo, events.reopen()?)?;
        let _ = relay.join();
        progress.finish();
        Ok(CargoRun {
            is_built: status.success(),
            scripts: reader.join().unwrap_or_default(),
        })
    }
}

/// Passes on what Cargo prints, without tearing the spinners.
fn relay_stderr(stderr: ChildStderr, bars: &MultiProgress) {
    for bytes in BufReader::new(stderr).split(b'\n').map_while(Result::ok) {
        bars.suspend(|| output::remark(String::from_utf8_lossy(&bytes)));
    }
}

/// Returns the scripts that Cargo's messages name, and passes on what the user has asked to see.
fn read_stdout(stdout: ChildStdout, wants_json: bool) -> Vec<ScriptRun> {
    let mut scripts = Vec::new();
    for bytes in BufReader::new(stdout).split(b'\n').map_while(Result::ok) {
        let text = String::from_utf8_lossy(&bytes);
        if wants_json || !text.starts_with("{\"reason\":") {
            line(&text);
        }
        if let Some(ScriptMessage::Ran(script)) = ScriptMessage::parse(&text) {
            scripts.push(script);
        }
    }
    scripts
}

/// Prints what Cargo has not: a script's remarks, and its warnings unless it is a path dependency.
fn show_hidden_warnings(script: &ScriptRun) {
    let journal = &script.journal;
    let mut hidden = Vec::new();
    if !script.is_local() {
        hidden = journal.warnings();
    }
    hidden.extend(journal.remarks());
    for text in hidden {
        let text = text.replace('\n', "\n  ");
        output::warn(format!("{}: {text}", journal.crate_name));
    }
}

impl Progress {
    /// Shows what the scripts append to the file `events`, until Cargo ends.
    fn follow(&mut self, cargo: &mut Child, events: File) -> Result<ExitStatus> {
        let mut events = BufReader::new(events);
        // A line that is only half written stays in here until the rest arrives.
        let mut line = String::new();
        loop {
            // Cargo is asked first, so that the last events are read after it has ended.
            let ended = cargo.try_wait()?;
            while events.read_line(&mut line)? > 0 && line.ends_with('\n') {
                for event in Event::parse_all(&line) {
                    self.show(event);
                }
                line.clear();
            }
            match ended {
                Some(status) => return Ok(status),
                None => thread::sleep(TICK),
            }
        }
    }

    fn finish(self) {
        for bar in self.running.values() {
            bar.finish_and_clear();
        }
        let seconds = self.saved_seconds;
        if seconds > 0.0 {
            let text = format!("{seconds:.1} s of native builds by reusing earlier ones");
            output::status("Saved", text);
        }
    }

    fn show(&mut self, event: Event) {
        match event {
            Event::Step { library, text } => {
                let message = format!("{library}: {text}");
                let bar = self.bar(library);
                // Without a terminal there is no bar, so each step gets a line.
                if bar.is_hidden() && bar.message() != message {
                    output::status("Native", &message);
                }
                bar.set_message(message);
            }
            Event::Downloading { library, text } => {
                let message = format!("{library}: {text}");
                self.bar(library).set_message(message);
            }
            Event::Ready {
                library,
                maker,
                seconds,
            } => {
                if let Some(bar) = self.running.remove(&library) {
                    bar.finish_and_clear();
                }
                let (verb, text) = match maker {
                    Maker::ThisRun => ("Built", format!("{library} in {seconds:.1} s")),
                    Maker::Store => ("Reused", format!("{library} from the store")),
                    Maker::RemoteCache => ("Reused", format!("{library} from the remote cache")),
                };
                self.bars.suspend(|| output::status(verb, text));
                if maker != Maker::ThisRun {
                    self.saved_seconds += seconds;
                }
            }
            _ => {}
        }
    }

    /// The spinner of a library that is being built.
    fn bar(&mut self, library: String) -> &ProgressBar {
        let bar = self
            .running
            .entry(library)
            .or_insert_with(|| self.bars.add(ProgressBar::new_spinner()));
        bar.enable_steady_tick(TICK);
        bar
    }
}
