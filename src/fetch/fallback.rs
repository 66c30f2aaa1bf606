//! This is the rule for falling back on an earlier pin when the newest cannot be fetched. Builds
//! and `cargo sysforge vendor` both follow it.

use crate::error::{Error, ErrorKind, Result};

/// Where a pin's files may come from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum FetchScope {
    /// The store and every origin.
    Origins,
    /// The store and local directories.
    ThisMachine,
}

/// The outcome of trying pins in order.
pub(crate) struct Fallback<T> {
    /// The result for the first pin that could be had. Its index is the length of `passed_over`.
    pub(crate) found: Option<T>,
    /// Why each pin before that one could not be had.
    pub(crate) passed_over: Vec<Error>,
}

/// Calls `obtain` for each of `pins`, newest first, until one can be had.
pub(crate) fn newest_to_be_had<P, T>(
    pins: &[P],
    obtain: impl Fn(&P, FetchScope) -> Result<T>,
) -> Result<Fallback<T>> {
    let mut found = None;
    let mut passed_over = Vec::new();
    for pin in pins {
        match obtain(pin, scope_after(&passed_over)) {
            Ok(result) => {
                found = Some(result);
                break;
            }
            Err(error) if is_passed_over(&error, passed_over.is_empty()) => passed_over.push(error),
            Err(error) => return Err(error),
        }
    }
    Ok(Fallback { found, passed_over })
}

/// Where a pin may come from, given why the newer pins could not be had.
///
/// An earlier pin is downloaded only if the origins certainly lack the newer ones. Otherwise a
/// passing fault would put an old version in the store, where later builds would find it.
fn scope_after(passed_over: &[Error]) -> FetchScope {
    if passed_over.iter().all(Error::is_lacking) {
        FetchScope::Origins
    } else {
        FetchScope::ThisMachine
    }
}

/// Whether `error` is about one pin, so that another may do.
fn is_passed_over(error: &Error, is_newest: bool) -> bool {
    match error.kind() {
        ErrorKind::Fetch | ErrorKind::MissingTool => true,
        // Such an error of an earlier pin would hide why the newest was not used.
        ErrorKind::Unsupported if !is_newest => true,
        _ => error.is_lacking(),
    }
}

/// Says why each pin was passed over. `versions` and `passed_over` are in the same order.
pub(crate) fn reasons(versions: &[&str], passed_over: &[Error]) -> String {
    let mut lines = Vec::new();
    for (version, error) in versions.iter().zip(passed_over) {
        lines.push(format!("{version} cannot be had: {error}"));
    }
    lines.join("\n")
}

/// The error for when no pin can be had. `versions` and `passed_over` are in the same order, and
/// `variable` is the one with which the user chooses a version.
pub(crate) fn none_to_be_had(versions: &[&str], passed_over: &[Error], variable: &str) -> Error {
    let mut lines = Vec::new();
    for (version, error) in versions.iter().zip(passed_over) {
        let newer = &passed_over[..lines.len()];
        if newer.is_empty() {
            lines.push(error.to_string());
        } else if scope_after(newer) == FetchScope::ThisMachine && error.kind() == ErrorKind::Fetch
        {
            lines.push(format!(
                "The earlier {version} is not on this machine, and is downloaded only when every \
                 origin says that it lacks the newer. Set {variable}={version} to ask for it."
            ));
        } else {
            lines.push(format!(
                "The earlier {version} cannot be had either: {error}"
            ));
        }
    }
    let kind = passed_over.first().map_or(ErrorKind::NotFound, Error::kind);
    Error::new(kind, lines.join("\n"))
}
