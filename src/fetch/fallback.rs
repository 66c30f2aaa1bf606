//! The rule for falling back on an earlier pin. Builds and `cargo sysforge vendor` both follow it.

use crate::error::{Error, ErrorKind, Result};

/// Where a pin's files may come from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum FetchScope {
    Origins,
    /// The store and local directories.
    ThisMachine,
}

/// The outcome of trying pins in order.
pub(crate) struct Fallback<T> {
    /// What the first pin that could be had gave. That pin is the one after those passed over.
    pub(crate) found: Option<T>,
    /// Why each pin before it could not be had.
    pub(crate) passed_over: Vec<Error>,
}

/// Calls `obtain` for each of `pins`, newest first, until one can be had.
pub(crate) fn newest_to_be_had<P, T>(
    pins: &[P],
    obtain: impl Fn(&P, FetchScope) -> Result<T>,
) -> Result<Fallback<T>> {
    let mut passed_over: Vec<Error> = Vec::new();
    for pin in pins {
        // A passing fault must not put an old version in the store, where later builds would find it.
        let reach = if passed_over.iter().all(Error::is_lacking) {
            FetchScope::Origins
        } else {
            FetchScope::ThisMachine
        };
        match obtain(pin, reach) {
            Ok(found) => {
                return Ok(Fallback {
                    found: Some(found),
                    passed_over,
                });
            }
            Err(error) if is_passed_over(&error, passed_over.is_empty()) => passed_over.push(error),
            Err(error) => return Err(error),
        }
    }
    Ok(Fallback {
        found: None,
        passed_over,
    })
}

/// Whether `error` is about one pin, so that another may do.
fn is_passed_over(error: &Error, is_newest: bool) -> bool {
    match error.kind() {
        ErrorKind::Fetch | ErrorKind::MissingTool => true,
        // The user should hear first why the newest was not used.
        ErrorKind::Unsupported if !is_newest => true,
        _ => error.is_lacking(),
    }
}

/// Why the first of `versions` were passed over.
pub(crate) fn reasons(versions: &[&str], passed_over: &[Error]) -> String {
    let each = versions
        .iter()
        .zip(passed_over)
        .map(|(version, error)| format!("{version} cannot be had: {error}"));
    each.collect::<Vec<String>>().join("\n")
}

/// The error for when no pin can be had. `versions` and `passed_over` are in the same order.
pub(crate) fn none_to_be_had(versions: &[&str], passed_over: &[Error], variable: &str) -> Error {
    let mut lines = Vec::new();
    for (at, (version, error)) in versions.iter().zip(passed_over).enumerate() {
        let was_held_back =
            !passed_over[..at].iter().all(Error::is_lacking) && error.kind() == ErrorKind::Fetch;
        lines.push(if at == 0 {
            error.to_string()
        } else if was_held_back {
            format!(
                "The earlier {version} is not on this machine, and is downloaded only when every origin says that \
                 it lacks the newer. Set {variable}={version} to ask for it."
            )
        } else {
            format!("The earlier {version} cannot be had either: {error}")
        });
    }
    Error::new(
        passed_over.first().map_or(ErrorKind::NotFound, Error::kind),
        lines.join("\n"),
    )
}
