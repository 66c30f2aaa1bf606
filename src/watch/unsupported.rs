//! The stand-in for the watcher on hosts that have none.
//!
//! It has the interface of the Linux watcher, so that callers need no `cfg`.

use super::{Observed, Refusal, Rules};
use crate::host::command::Runner;
use std::io;
use std::path::Path;
use std::process::{Command, ExitStatus};

/// Why builds cannot be watched on this machine.
pub(crate) fn obstacle() -> Option<&'static str> {
    Some("that takes Linux on x86_64 or AArch64")
}

/// No value of this type exists, so its methods are never called.
pub(crate) enum Watcher {}

impl Watcher {
    pub(crate) fn new(_rules: Rules) -> Option<Self> {
        None
    }

    pub(crate) fn look_for_links(&self) {
        match *self {}
    }

    pub(crate) fn follow_cmake_trace(&self, _trace: &Path) {
        match *self {}
    }

    pub(crate) fn refusals(&self) -> Vec<Refusal> {
        match *self {}
    }

    pub(crate) fn finish(&self) -> Observed {
        match *self {}
    }
}

impl Runner for Watcher {
    fn run(&self, _command: &mut Command) -> io::Result<ExitStatus> {
        match *self {}
    }
}
