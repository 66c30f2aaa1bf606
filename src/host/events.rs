//! The one stream through which a build script tells `cargo sysforge` what it has done.
//!
//! Each event is a line. It goes into the journal in `OUT_DIR`, which the command reads after a
//! build. If the command itself has started Cargo, the line also goes into a file that the command
//! follows, because Cargo hides the output of a script while it runs.

use super::{cargo, env, fs, paths};
use crate::fields::Fields;
use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

/// Where the journal is, below `OUT_DIR`.
pub const JOURNAL: &str = "sysforge/journal.txt";

/// Names the file that the command follows.
pub const EVENTS_VARIABLE: &str = "SYSFORGE_INTERNAL_EVENTS";

/// Something that a build script reports.
#[derive(Clone, Debug, PartialEq)]
#[allow(missing_docs)] // It is public only through `internal`.
pub enum Event {
    /// The first event of each run of a script.
    Started {
        crate_name: String,
        crate_version: String,
        out_dir: PathBuf,
    },
    /// A warning, which Cargo shows only for path dependencies.
    Warning(String),
    /// Something that is worth knowing, and too common for a warning.
    Remark(String),
    /// Which version of a library was taken, from where, and why.
    Account(String),
    /// The result depends on a file, or on all files in a directory. See [`fs::tree_stamp`].
    ReadTree { path: PathBuf, stamp: String },
    /// The result depends on whether anything is at the path. See [`fs::entry_stamp`].
    LookedAt { path: PathBuf, stamp: String },
    /// The result depends on where `PATH` leads for a program.
    FoundProgram { name: String, path: PathBuf },
    /// A library's build has come to its next step.
    Step { library: String, text: String },
    /// A download has advanced. This comes often, so only a terminal should show it.
    Downloading { library: String, text: String },
    /// A library from source is ready. `seconds` is how long its build took, now or earlier.
    Ready {
        library: String,
        maker: Maker,
        seconds: f64,
    },
    /// A program has failed, and these lines of its output say why. The script may go on all the
    /// same.
    ProgramFailed { excerpt: Vec<String> },
    /// The C compiler does not agree with the bindings that were generated for this item.
    /// `is_needed` says that other items may name it.
    BindingsDisputed { item: String, is_needed: bool },
    /// A library's build has failed, and has left this log.
    BuildFailed { library: String, log: PathBuf },
    /// The answer to a survey about one library: the fields of a `Record`.
    Surveyed {
        /// Tells scripts apart. One crate may run twice, as with other features for the host.
        script: String,
        record: Fields,
    },
}

/// Where the build of a library from source comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Maker {
    /// This run of the script has built it.
    ThisRun,
    /// It was in the store.
    Store,
    /// It came from a remote cache.
    RemoteCache,
}

impl Maker {
    fn name(self) -> &'static str {
        match self {
            Self::ThisRun => "this run",
            Self::Store => "store",
            Self::RemoteCache => "remote cache",
        }
    }
}

impl Event {
    /// The event as one line, with its line break.
    fn to_line(&self) -> String {
        match self {
            Self::Started {
                crate_name,
                crate_version,
                out_dir,
            } => line("started", &[crate_name, crate_version, &text(out_dir)]),
            Self::Warning(message) => line("warning", &[message]),
            Self::Remark(message) => line("remark", &[message]),
            Self::Account(message) => line("account", &[message]),
            Self::ReadTree { path, stamp } => line("read tree", &[stamp, &text(path)]),
            Self::LookedAt { path, stamp } => line("looked at", &[stamp, &text(path)]),
            Self::FoundProgram { name, path } => line("found program", &[name, &text(path)]),
            Self::Step { library, text } => line("step", &[library, text]),
            Self::Downloading { library, text } => line("downloading", &[library, text]),
            Self::Ready {
                library,
                maker,
                seconds,
            } => line("ready", &[library, maker.name(), &seconds.to_string()]),
            Self::ProgramFailed { excerpt } => line("program failed", &[&excerpt.join("\n")]),
            Self::BindingsDisputed { item, is_needed } => {
                line("bindings disputed", &[&is_needed.to_string(), item])
            }
            Self::BuildFailed { library, log } => line("build failed", &[library, &text(log)]),
            Self::Surveyed { script, record } => line("surveyed", &[script, &record.to_string()]),
        }
    }

    /// The events in some lines of the stream. A line that is damaged or unknown is left out.
    #[cfg(any(test, feature = "internal"))]
    pub fn parse_all(lines: &str) -> Vec<Self> {
        let mut events = Vec::new();
        for (kind, parts) in Fields::parse(lines).iter() {
            events.extend(Self::parse(kind, parts));
        }
        events
    }

    #[cfg(any(test, feature = "internal"))]
    fn parse(kind: &str, parts: &str) -> Option<Self> {
        match kind {
            "warning" => return Some(Self::Warning(parts.into())),
            "program failed" => {
                let excerpt = parts.split('\n').map(str::to_owned).collect();
                return Some(Self::ProgramFailed { excerpt });
            }
            "account" => return Some(Self::Account(parts.into())),
            "remark" => return Some(Self::Remark(parts.into())),
            _ => {}
        }
        let (first, rest) = parts.split_once('\t')?;
        let first = first.to_owned();
        Some(match kind {
            "started" => {
                let (version, out_dir) = rest.split_once('\t')?;
                Self::Started {
                    crate_name: first,
                    crate_version: version.into(),
                    out_dir: out_dir.into(),
                }
            }
            "read tree" => Self::ReadTree {
                stamp: first,
                path: rest.into(),
            },
            "looked at" => Self::LookedAt {
                stamp: first,
                path: rest.into(),
            },
            "found program" => Self::FoundProgram {
                name: first,
                path: rest.into(),
            },
            "step" => Self::Step {
                library: first,
                text: rest.into(),
            },
            "downloading" => Self::Downloading {
                library: first,
                text: rest.into(),
            },
            "ready" => {
                let (maker, seconds) = rest.split_once('\t')?;
                let makers = [Maker::ThisRun, Maker::Store, Maker::RemoteCache];
                Self::Ready {
                    library: first,
                    maker: makers.into_iter().find(|known| known.name() == maker)?,
                    seconds: seconds.parse().ok()?,
                }
            }
            "bindings disputed" => Self::BindingsDisputed {
                is_needed: first.parse().ok()?,
                item: rest.into(),
            },
            "build failed" => Self::BuildFailed {
                library: first,
                log: rest.into(),
            },
            "surveyed" => Self::Surveyed {
                script: first,
                record: Fields::parse(rest),
            },
            _ => return None,
        })
    }
}

/// Tabs separate the parts, so only the last part may be free text.
fn line(kind: &str, parts: &[&str]) -> String {
    let mut line = Fields::default();
    line.add(kind, parts.join("\t"));
    line.to_string()
}

fn text(path: &Path) -> String {
    path.display().to_string()
}

/// Reports an event. No build depends on that, so a file that cannot be written is left out.
pub(crate) fn emit(event: &Event) {
    static FILES: OnceLock<Vec<File>> = OnceLock::new();
    append(FILES.get_or_init(open_files), event);
}

/// Reports that the build of `library` has come to its next step.
pub(crate) fn step(library: &str, text: &str) {
    emit(&Event::Step {
        library: library.to_owned(),
        text: text.to_owned(),
    });
}

/// Records what is worth knowing, and too common for a warning of Cargo's.
pub(crate) fn remark(text: &str) {
    emit(&Event::Remark(text.to_owned()));
}

fn append(files: &[File], event: &Event) {
    let line = event.to_line();
    for mut file in files {
        // One write for each line keeps the lines of several threads and scripts apart.
        let _ = file.write_all(line.as_bytes());
    }
}

/// Starts a new journal, and opens the command's file if there is one.
fn open_files() -> Vec<File> {
    let mut files = Vec::new();
    if !cargo::is_build_script() {
        return files;
    }
    let out_dir = cargo::out_dir().unwrap_or_default();
    let journal = out_dir.join(JOURNAL);
    if fs::write(&journal, "").is_ok()
        && let Ok(file) = File::options().append(true).open(&journal)
    {
        files.push(file);
    }
    if let Some(followed) = env::unwatched(EVENTS_VARIABLE)
        && let Ok(file) = File::options().append(true).open(Path::new(&followed))
    {
        files.push(file);
    }
    let started = Event::Started {
        crate_name: cargo::crate_name(),
        crate_version: cargo::crate_version(),
        out_dir: paths::resolved(&out_dir),
    };
    append(&files, &started);
    files
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_event_survives_the_stream_whatever_its_text() {
        let pieces = ["a", "\t", "\n", "\\", "\\n", ": ", " ", "é", "\r", "step: "];
        let mut rng = testkit::Rng(24);
        for _ in 0..200 {
            let text: String = (0..rng.below(6)).map(|_| rng.pick(&pieces)).collect();
            let path = PathBuf::from(&text);
            let mut record = Fields::default();
            record.add("name", &text);
            let events = [
                Event::Started {
                    crate_name: "z-sys".into(),
                    crate_version: "1.0.0".into(),
                    out_dir: path.clone(),
                },
                Event::Warning(text.clone()),
                Event::Remark(text.clone()),
                Event::Account(text.clone()),
                Event::ProgramFailed {
                    excerpt: text.split('\n').map(str::to_owned).collect(),
                },
                Event::BindingsDisputed {
                    item: text.clone(),
                    is_needed: true,
                },
                Event::ReadTree {
                    path: path.clone(),
                    stamp: "1-f".into(),
                },
                Event::LookedAt {
                    path: path.clone(),
                    stamp: "absent".into(),
                },
                Event::FoundProgram {
                    name: "cc".into(),
                    path: path.clone(),
                },
                Event::Step {
                    library: "z".into(),
                    text: text.clone(),
                },
                Event::Downloading {
                    library: "z".into(),
                    text: text.clone(),
                },
                Event::Ready {
                    library: "z".into(),
                    maker: Maker::RemoteCache,
                    seconds: 1.5,
                },
                Event::BuildFailed {
                    library: "z".into(),
                    log: path,
                },
                Event::Surveyed {
                    script: "1f".into(),
                    record,
                },
            ];
            let stream: String = events.iter().map(Event::to_line).collect();
            assert_eq!(Event::parse_all(&stream), events);
        }
        assert_eq!(Event::parse_all("ready: z\tmoon\t1\nnews: a\tb\nstep"), []);
    }
}
