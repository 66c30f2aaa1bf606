use crate::output;
use anyhow::{Context, Result, ensure};
use indicatif::{MultiProgress, ProgressBar};
use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io::{BufRead, BufReader};
use std::process::Stdio;
use std::thread;
use std::time::Duration;
use sysforge::internal::PROGRESS_VARIABLE;

const TICK: Duration = Duration::from_millis(80);

/// Run `cargo build`, showing each download and native build
#[derive(clap::Args)]
#[command(after_help = "Example:\n  cargo sysforge build --release --features vendored")]
pub struct Build {
    /// Any arguments of `cargo build`
    #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
    arguments: Vec<OsString>,
}

#[derive(Default)]
struct Display {
    bars: MultiProgress,
    running: BTreeMap<String, ProgressBar>,
    saved_seconds: f64,
}

impl Build {
    pub fn run(self) -> Result<()> {
        let reports = tempfile::NamedTempFile::new().context("cannot make a temporary file")?;
        let mut cargo = crate::project::cargo();
        cargo.arg("build").args(&self.arguments).env(PROGRESS_VARIABLE, reports.path()).stderr(Stdio::piped());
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
        let (bars, messages) =
            (display.bars.clone(), BufReader::new(cargo.stderr.take().context("cannot read Cargo's output")?));
        let relay = thread::spawn(move || {
            messages
                .split(b'\n')
                .map_while(Result::ok)
                .for_each(|text| bars.suspend(|| eprintln!("{}", String::from_utf8_lossy(&text))));
        });

        let (mut reports, mut report) = (BufReader::new(reports.reopen()?), String::new());
        let status = loop {
            let ended = cargo.try_wait()?;
            while reports.read_line(&mut report)? > 0 && report.ends_with('\n') {
                display.show(std::mem::take(&mut report).trim_end());
            }
            match ended {
                Some(status) => break status,
                None => thread::sleep(TICK),
            }
        };
        let _ = relay.join();
        display.running.values().for_each(ProgressBar::finish_and_clear);
        if display.saved_seconds > 0.0 {
            output::status("Saved", format!("{:.1} s of native builds by reusing earlier ones", display.saved_seconds));
        }
        ensure!(status.success(), "cargo build failed");
        Ok(())
    }
}

impl Display {
    fn show(&mut self, report: &str) {
        let parts: Vec<&str> = report.split('\t').collect();
        let [library, event, detail, ..] = parts[..] else { return };
        if event == "step" {
            let bar =
                self.running.entry(library.to_owned()).or_insert_with(|| self.bars.add(ProgressBar::new_spinner()));
            let message = format!("{library}: {detail}");
            // A log gets each step once, and not each megabyte.
            if bar.is_hidden() && bar.message() != message && !detail.starts_with("downloading") {
                output::status("Native", &message);
            }
            bar.set_message(message);
            return bar.enable_steady_tick(TICK);
        }
        self.running.remove(library).iter().for_each(ProgressBar::finish_and_clear);
        self.bars.suspend(|| match event {
            "built" => output::status("Built", format!("{library} in {detail} s")),
            place => {
                self.saved_seconds += detail.parse().unwrap_or(0.0);
                output::status("Reused", format!("{library} from the {}", place.replace('-', " ")));
            }
        });
    }
}
