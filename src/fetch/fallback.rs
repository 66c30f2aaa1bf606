//! This is the rule for falling back on an earlier pin when the newest cannot be had. Builds and
//! `cargo sysforge vendor` both follow it.

use crate::error::{Error, ErrorKind, Result};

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
    obtain: impl Fn(&P) -> Result<T>,
) -> Result<Fallback<T>> {
    let mut found = None;
    let mut passed_over = Vec::new();
    for pin in pins {
        match obtain(pin) {
            Ok(result) => {
                found = Some(result);
                break;
            }
            Err(error) if error.kind() == ErrorKind::Fetch || error.means_absent() => {
                passed_over.push(error)
            }
            Err(error) => return Err(error),
        }
    }
    Ok(Fallback { found, passed_over })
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
/// are not empty.
pub(crate) fn none_to_be_had(versions: &[&str], passed_over: &[Error]) -> Error {
    let newest = &passed_over[0];
    let mut all = newest.clone();
    for (version, error) in versions.iter().zip(passed_over) {
        if error.to_string() != newest.to_string() {
            all = all.followed_by(format!(
                "The earlier {version} cannot be had either: {error}"
            ));
        }
    }
    all
}
