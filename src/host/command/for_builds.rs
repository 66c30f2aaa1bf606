//! What the commands of a library's build need besides: a log, a watcher and a jobserver.

use super::Command;
use crate::error::{At, Result};
use crate::host::fs;
use crate::host::jobs::Jobs;
use crate::host::program::{spawn_patiently, words_of};
use crate::text::{quoted, redact};
use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom, Write};
use std::path::Path;
use std::process::{ExitStatus, Output, Stdio};
use std::thread::JoinHandle;

impl Command {
    /// The program and its arguments.
    pub(crate) fn words(&self) -> Vec<String> {
        words_of(&self.inner)
    }

    /// Lets make take its jobs from the jobserver.
    pub(crate) fn jobserver(mut self, jobs: &Jobs) -> Result<Self> {
        jobs.share_with_make(&mut self.inner)?;
        Ok(self)
    }

    /// Lets Ninja take its jobs from the jobserver, which it knows by this name.
    pub(crate) fn named_jobserver(self, name: &str) -> Self {
        // Ninja may start a make, which before version 4.4 refuses a jobserver that has a name.
        // After `--`, make takes the option for a variable, and Ninja still finds it.
        self.env("MAKEFLAGS", format!("-- --jobserver-auth={name}"))
    }

    /// Runs, appending the command line and all output to the file `log`.
    pub(crate) fn run_logged(self, log: &Path) -> Result<()> {
        self.run_logged_without(&[], log)
    }

    /// Like [`run_logged`](Self::run_logged), but once the command has ended, the lines that start
    /// with one of `noise` are taken out of the log.
    pub(crate) fn run_logged_without(mut self, noise: &[&str], log: &Path) -> Result<()> {
        let mut file = File::options()
            .create(true)
            .append(true)
            .open(log)
            .at("open", log)?;
        let mut line = String::from("$");
        for word in self.words() {
            line += &format!(" {}", quoted(&word));
        }
        writeln!(file, "{}", redact(&line)).at("write", log)?;
        let start = file.stream_position().at("read", log)?;
        self.inner
            .stdout(file.try_clone().at("open", log)?)
            .stderr(file);
        let status = self.status()?;
        if !noise.is_empty() {
            let mut kept = String::new();
            for line in fs::read_text(log)?.split_inclusive('\n') {
                if !noise.iter().any(|start| line.starts_with(start)) {
                    kept += line;
                }
            }
            fs::write(log, kept)?;
        }
        if status.success() {
            return Ok(());
        }
        let mut file = fs::open(log)?;
        file.seek(SeekFrom::Start(start)).at("read", log)?;
        Err(self.failed(status, &mut BufReader::new(file)))
    }

    fn status(&mut self) -> Result<ExitStatus> {
        let status = match &self.runner {
            Some(runner) => runner.run(&mut self.inner),
            None => spawn_patiently(&mut self.inner).and_then(|mut child| child.wait()),
        };
        status.map_err(|cause| self.not_started(cause))
    }

    /// A runner only gives the exit status, so threads of our own read the output meanwhile.
    pub(super) fn output_through_runner(&mut self) -> Result<Output> {
        let (stdout, stdout_end) = io::pipe().at("run", self.program())?;
        let (stderr, stderr_end) = io::pipe().at("run", self.program())?;
        self.inner.stdout(stdout_end).stderr(stderr_end);
        let stdout = read_in_background(stdout);
        let stderr = read_in_background(stderr);
        let status = self.status();
        // This closes our own ends of the pipes, which ends the reading.
        self.inner.stdout(Stdio::null()).stderr(Stdio::null());
        Ok(Output {
            status: status?,
            stdout: stdout.join().unwrap_or_default(),
            stderr: stderr.join().unwrap_or_default(),
        })
    }
}

fn read_in_background(mut pipe: io::PipeReader) -> JoinHandle<Vec<u8>> {
    std::thread::spawn(move || {
        let mut bytes = Vec::new();
        let _ = pipe.read_to_end(&mut bytes);
        bytes
    })
}
