//! Everything that touches the machine: variables, files, processes, and the lines for Cargo.
//! Nothing here knows about recipes.

pub(crate) mod binary;
#[cfg(feature = "source")]
pub(crate) mod capture;
pub(crate) mod cargo;
pub(crate) mod cargo_config;
pub(crate) mod command;
pub(crate) mod directives;
pub(crate) mod env;
pub(crate) mod events;
pub(crate) mod fs;
#[cfg(feature = "bundled")]
pub(crate) mod hash;
pub(crate) mod inherit;
#[cfg(feature = "bundled")]
pub(crate) mod jobs;
pub(crate) mod packages;
pub(crate) mod paths;
pub(crate) mod program;
pub(crate) mod settings;
pub(crate) mod survey;
#[cfg(feature = "bundled")]
pub(crate) mod tree;
pub(crate) mod typed;
pub(crate) mod variable;
pub(crate) mod watches;

use std::sync::{Mutex, MutexGuard, PoisonError};

/// Locks `mutex`. No data here is left half-updated by a panic, so poison is ignored.
pub(crate) fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
