use crate::journal::ScriptRun;
use crate::output::{self, line};
use crate::project::{self, JSON_MESSAGES};
use anyhow::{Context, Result, ensure};
use indicatif::{MultiProgress, ProgressBar};
use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io::{BufRead, BufReader};
use std::process::Stdio;
use std::thread;
use std::time::Duration;
use sysforge::internal::{EVENTS_VARIABLE, Event, Maker};

const TICK: Duration = Duration::from_millis(80);

/// Run `cargo build`, showing native builds and their warnings, and noticing changes that Cargo cannot
#[derive(clap::Args)]
#[command(after_help = "Example:\n  cargo sysforge build --release --features vendored")]
pub struct Build {
    /// Any arguments of `cargo build`
    #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
    arguments: Vec<OsString>,
}

struct Outcome {
    is_built: bool,
    scripts: Vec<ScriptRun>,
}

#[derive(Default)]
struct Display {
    bars: MultiProgress,
    running: BTreeMap<String, ProgressBar>,
    saved_seconds: f64,
}

impl Build {
    pub fn run(self) -> Result<()> {
        let mut outcome = self.cargo_build()?;
        let mut outdated = Vec::new();
        for script in &outcome.scripts {
            if let Some(change) = script.journal.first_change() {
                output::status(
                    "Outdated",
                    format!("{}, as {change}", script.journal.crate_name),
                );
                outdated.push(format!("--package={}", script.package_id));
            }
        }
        if !outdated.is_empty() {
            let cleaned = project::cargo()
                .args(["clean", "--quiet"])
                .args(outdated)
                .args(self.choice_of_dir())
                .status();
            ensure!(
                cleaned.context("cannot run cargo")?.success(),
                "cargo clean failed"
            );
            outcome = self.cargo_build()?;
        }
        for script in &outcome.scripts {
            // Cargo has shown a path dependency's warnings, but never a remark.
            let hidden = if script.is_local() {
                Vec::new()
            } else {
                script.journal.warnings()
            };
            for text in hidden.into_iter().chain(script.journal.remarks()) {
                output::warn(format!(
                    "{}: {}",
                    script.journal.crate_name,
                    text.replace('\n', "\n  ")
                ));
            }
        }
        ensure!(outcome.is_built, "cargo build failed");
        Ok(())
    }

    /// The arguments that tell `cargo clean` where this build's files are.
    fn choice_of_dir(&self) -> Vec<&OsString> {
        const SWITCHES: &[&str] = &["--release", "-r", "--offline", "--locked", "--frozen"];
        const OPTIONS: &[&str] = &[
            "--profile",
            "--target",
            "--target-dir",
            "--manifest-path",
            "--config",
        ];
        let (mut kept, mut words) = (Vec::new(), self.arguments.iter());
        while let Some(word) = words.next() {
            let text = word.to_string_lossy();
            if OPTIONS.contains(&&*text) {
                kept.push(word);
                kept.extend(words.next());
            } else if SWITCHES.contains(&&*text)
                || text
                    .split_once('=')
                    .is_some_and(|(name, _)| OPTIONS.contains(&name))
            {
                kept.push(word);
            }
        }
        kept
    }

    /// The arguments, with a message format that names each script's directory. Also whether the user wants JSON.
    fn with_json_messages(&self) -> (Vec<OsString>, bool) {
        let (mut kept, mut formats, mut words) = (Vec::new(), String::new(), self.arguments.iter());
        while let Some(word) = words.next() {
            match word.to_string_lossy().strip_prefix("--message-format") {
                Some("") => {
                    formats += &words
                        .next()
                        .map_or("".into(), |format| format.to_string_lossy())
                }
                Some(format) => formats += format,
                None => kept.push(word.clone()),
            }
        }
        if formats.contains("json") {
            return (self.arguments.clone(), true);
        }
        let short = if formats.contains("short") {
            ",json-diagnostic-short"
        } else {
            ""
        };
        kept.insert(0, format!("{JSON_MESSAGES}{short}").into());
        (kept, false)
    }

    fn cargo_build(&self) -> Result<Outcome> {
        let reports = tempfile::NamedTempFile::new().context("cannot make a temporary file")?;
        let (mut cargo, (arguments, wants_json)) = (project::cargo(), self.with_json_messages());
        cargo
            .arg("build")
            .args(arguments)
            .env(EVENTS_VARIABLE, reports.path());
        cargo.stdout(Stdio::piped()).stderr(Stdio::piped());
        // Build scripts cannot see --offline.
        cargo.envs(
            self.arguments
                .iter()
                .any(|word| word == "--offline" || word == "--frozen")
                .then_some(("SYSFORGE_OFFLINE", "1")),
        );
        cargo.envs(
            (console::colors_enabled_stderr() && std::env::var_os("CARGO_TERM_COLOR").is_none())
                .then_some(("CARGO_TERM_COLOR", "always")),
        );
        let mut cargo = cargo.spawn().context("cannot run cargo")?;
        let mut display = Display::default();
        let (bars, messages) = (
            display.bars.clone(),
            BufReader::new(cargo.stderr.take().context("cannot read Cargo's output")?),
        );
        let relay = thread::spawn(move || {
            messages
                .split(b'\n')
                .map_while(Result::ok)
                .for_each(|text| bars.suspend(|| output::remark(String::from_utf8_lossy(&text))));
        });

        let printed = BufReader::new(cargo.stdout.take().context("cannot read Cargo's output")?);
        let reader = thread::spawn(move || {
            let mut scripts = Vec::new();
            for bytes in printed.split(b'\n').map_while(Result::ok) {
                let text = String::from_utf8_lossy(&bytes);
                if wants_json || !text.starts_with("{\"reason\":") {
                    line(&text);
                }
                scripts.extend(ScriptRun::in_message(&text));
            }
            scripts
        });

        let (mut reports, mut report) = (BufReader::new(reports.reopen()?), String::new());
        let status = loop {
            let ended = cargo.try_wait()?;
            while reports.read_line(&mut report)? > 0 && report.ends_with('\n') {
                for event in Event::parse_all(&report) {
                    display.show(event);
                }
                report.clear();
            }
            match ended {
                Some(status) => break status,
                None => thread::sleep(TICK),
            }
        };
        let _ = relay.join();
        display
            .running
            .values()
            .for_each(ProgressBar::finish_and_clear);
        if display.saved_seconds > 0.0 {
            output::status(
                "Saved",
                format!(
                    "{:.1} s of native builds by reusing earlier ones",
                    display.saved_seconds
                ),
            );
        }
        Ok(Outcome {
            is_built: status.success(),
            scripts: reader.join().unwrap_or_default(),
        })
    }
}

impl Display {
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
