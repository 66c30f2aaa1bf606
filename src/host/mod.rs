//! Everything that touches the machine: variables, processes and files.
//! Nothing here knows about recipes.

pub(crate) mod binary;
pub(crate) mod cargo;
pub(crate) mod command;
pub(crate) mod env;
mod excerpt;
pub(crate) mod fs;
#[cfg(feature = "bundled")]
pub(crate) mod hash;
pub(crate) mod inherit;
#[cfg(feature = "bundled")]
pub(crate) mod jobs;
pub(crate) mod journal;
pub(crate) mod packages;
pub(crate) mod paths;
pub(crate) mod progress;
#[cfg(feature = "bundled")]
pub(crate) mod tree;
pub(crate) mod variable;
mod watches;

use std::sync::{Mutex, MutexGuard, PoisonError};

/// Locks `mutex`. No data here is left half-updated by a panic, so poison is ignored.
pub(crate) fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
