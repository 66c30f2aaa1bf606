//! Running a plan's commands, with their output in the build's log.

use super::run::Run;
use super::{cmake, configure, environment, job_slots, makefile, values};
use crate::error::{Result, bail};
use crate::host::command::Command;
use crate::host::jobs::Jobs;
use crate::host::{events, fs, paths, program};
use crate::plan::{Invocation, Retry, programs};
use crate::watch::tools;
use std::path::Path;

/// Starts sccache's server, if that is the launcher. A server that sccache started by itself would
/// run under the watcher, and be killed with the command while other builds use it.
pub(super) fn start_compiler_server(run: &Run<'_>) -> Result<()> {
    if run.watcher.is_some()
        && let Some(file) = program::which(&run.tools()?.c.launched()[0])
    {
        let file = paths::resolved(&file);
        if tools::is_sccache(&file) {
            let start = Command::tool(file)?.arg("--start-server");
            // This fails if the server is running already.
            let _ = start.run_logged(&run.workspace.log());
        }
    }
    Ok(())
}

/// Runs a command, and runs it again for as long as its [`Retry`] rule has something to change.
pub(super) fn invoke(run: &Run<'_>, invocation: &Invocation, log: &Path) -> Result<()> {
    let dir = run.project.join(values::expand(run, &invocation.dir)?);
    fs::create_dir(&dir)?;
    let mut words = values::expand_arguments(run, &invocation.words)?;
    let mut noise: &[&str] = &[];
    if invocation.words.iter().any(|word| word == "{cmake-trace}") {
        noise = cmake::TRACE_LINES;
    }
    loop {
        let mut command = command(run, &words, &dir)?;
        if invocation.has_destdir {
            command = command.env("DESTDIR", paths::text(&run.workspace.destdir()));
        }
        let start = log.metadata().map_or(0, |metadata| metadata.len() as usize);
        let command = job_slots::tell(run, command, invocation.jobs)?;
        let Err(error) = command.run_logged_without(noise, log) else {
            return Ok(());
        };
        let before = words.clone();
        match &invocation.retry {
            Retry::Never => {}
            Retry::WithoutRejected(arguments) => {
                let arguments = values::expand_arguments(run, arguments)?;
                let rejected = configure::rejected(run, &arguments, &output_since(log, start)?);
                words.retain(|word| !rejected.contains(word));
            }
            Retry::WithStagingVariables => {
                for variable in makefile::staging_variables(run, &output_since(log, start)?) {
                    if !words.contains(&variable) {
                        words.push(variable);
                    }
                }
            }
        }
        if words == before {
            return Err(error);
        }
    }
}

/// What a command has printed, where the log had `start` bytes before it.
fn output_since(log: &Path, start: usize) -> Result<String> {
    let bytes = fs::read(log)?;
    let text = String::from_utf8_lossy(bytes.get(start..).unwrap_or_default());
    // The first line is the command itself.
    let (_, output) = text.split_once('\n').unwrap_or_default();
    Ok(output.to_owned())
}

/// Runs `others` while `serial` runs, if a job slot is free, and otherwise after it.
pub(super) fn side_by_side(
    run: &Run<'_>,
    serial: &Invocation,
    others: &[Invocation],
) -> Result<()> {
    let log = run.workspace.log();
    // The serial command's slot should go to make when that command ends, and only the jobserver
    // can hand it on.
    let mut slots = Vec::new();
    if job_slots::may_use_jobserver(run)? {
        slots = Jobs::get()?.spare(1);
    }
    if slots.is_empty() {
        invoke(run, serial, &log)?;
        return invoke_all(run, others, &log);
    }
    // An error is quoted from the log, so two commands must not write to the same one.
    let others_log = log.with_extension("part");
    let mut serial_outcome = Ok(());
    let others_outcome = std::thread::scope(|scope| {
        scope.spawn(|| {
            serial_outcome = invoke(run, serial, &log);
            drop(slots);
        });
        invoke_all(run, others, &others_log)
    });
    let mut whole = fs::read(&log)?;
    whole.append(&mut fs::read(&others_log).unwrap_or_default());
    fs::write(&log, whole)?;
    serial_outcome.and(others_outcome)
}

fn invoke_all(run: &Run<'_>, invocations: &[Invocation], log: &Path) -> Result<()> {
    for invocation in invocations {
        invoke(run, invocation, log)?;
    }
    Ok(())
}

/// `words` as a command of this build, to run in `dir`.
fn command(run: &Run<'_>, words: &[String], dir: &Path) -> Result<Command> {
    let Some(first) = words.first() else {
        bail!(Config, "a command is empty");
    };
    let chosen = programs::chosen(first)?;
    let name = &chosen[0];
    let mut file = Path::new(name).to_owned();
    events::step(&run.plan.name, &format!("running {}", fs::file_name(&file)));
    if name.contains('/') {
        file = dir.join(name);
        if !file.exists() {
            bail!(
                Build,
                "there is no {name} in the source; the recipe may need `subdir` or `autoreconf`"
            );
        }
    }
    // Packaged crates and zip files lose execute bits.
    if file.starts_with(run.workspace.root()) && !fs::is_executable(&file) {
        fs::set_executable(&file, true)?;
    }
    // Windows cannot run a script by itself. Only the shell knows what its first line means.
    let needs_shell = run.plan.platform.host.is_windows()
        && program::which(&paths::text(&file)).is_none()
        && program::which("sh").is_some();
    let command = if needs_shell {
        Command::tool("sh")?.args(["-c", r#"exec "$0" "$@""#, &paths::text(&file)])
    } else {
        Command::tool(file)?
    };
    Ok(command
        .through(run.runner())
        .args(&chosen[1..])
        .args(&words[1..])
        .dir(dir)
        .envs(&environment::variables(run)?))
}
