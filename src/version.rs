//! Dotted versions and ranges of them.

use crate::error::{Result, bail};
use std::cmp::Ordering;

/// The first dotted number in `text`, such as `3.25.1` in `cmake version 3.25.1`. If there is none,
/// it is the first plain number.
pub(crate) fn find(text: &str) -> Option<&str> {
    let mut first_number = None;
    for run in text.split(|c: char| !c.is_ascii_digit() && c != '.') {
        let run = run.trim_matches('.');
        if run.contains('.') {
            return Some(run);
        }
        if !run.is_empty() {
            first_number.get_or_insert(run);
        }
    }
    first_number
}

fn numbers(version: &str) -> Vec<u64> {
    let mut numbers = Vec::new();
    for part in find(version).unwrap_or("").split('.') {
        if let Ok(number) = part.parse() {
            numbers.push(number);
        }
    }
    numbers
}

/// The letters that count releases after the numbers, as in OpenSSL's `1.1.1k` and `1.0.2za`.
fn letters(version: &str) -> Option<&str> {
    let after = version.split_once(find(version)?)?.1;
    let word = after.split(|c: char| !c.is_ascii_alphanumeric()).next()?;
    let is_counter = word.bytes().all(|byte| byte.is_ascii_lowercase())
        && (word.len() == 1 || word.starts_with('z'));
    is_counter.then_some(word)
}

/// Compares number by number; a missing number is zero.
pub(crate) fn compare(a: &str, b: &str) -> Ordering {
    let mut a = numbers(a);
    let mut b = numbers(b);
    let length = a.len().max(b.len());
    a.resize(length, 0);
    b.resize(length, 0);
    a.cmp(&b)
}

/// Whether `version` is `series` or a release within it, as 7.0.1 is within 7.0.
pub(crate) fn in_series(version: &str, series: &str) -> bool {
    numbers(version).starts_with(&numbers(series)) || compare(version, series).is_eq()
}

/// Whether `version` meets every comma-separated bound in `range`, such as `>= 1.2, < 2`.
pub(crate) fn satisfies(version: &str, range: &str) -> Result<bool> {
    let mut fits = true;
    // The loop goes on after a miss, so that a mistake in the range is always reported.
    for bound in range.split(',') {
        match meets(version, bound.trim()) {
            Some(is_met) => fits &= is_met,
            None => bail!(
                Config,
                "`{range}` is not a version range; write it like `>= 1.2, < 2`"
            ),
        }
    }
    Ok(fits)
}

/// Whether `version` meets one bound. The result is `None` if the bound cannot be read.
fn meets(version: &str, bound: &str) -> Option<bool> {
    if bound.is_empty() {
        return Some(true);
    }
    let (operator, wanted) = bound.split_at(bound.find(|c: char| c.is_ascii_digit())?);
    if wanted.contains(['<', '>', '=', ' ']) {
        return None;
    }
    // A bound without letters says nothing about them. After `z` comes `za`, so length counts
    // first.
    let mut by_letters = Ordering::Equal;
    if let Some(wanted) = letters(wanted) {
        let found = letters(version).unwrap_or("");
        by_letters = found.len().cmp(&wanted.len()).then(found.cmp(wanted));
    }
    let order = compare(version, wanted).then(by_letters);
    let is_equal = in_series(version, wanted) && by_letters.is_eq();
    Some(match operator.trim() {
        ">=" => order.is_ge(),
        ">" => order.is_gt(),
        "<=" => order.is_le(),
        "<" => order.is_lt(),
        "=" | "==" => is_equal,
        "!=" => !is_equal,
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ranges_compare_numbers_not_text() {
        assert!(satisfies("1.10.0", ">= 1.9, <2").unwrap());
        assert!(!satisfies("2.0", ">=1.9,<2").unwrap());
        assert!(satisfies("7.0.0.0", "= 7.0").unwrap());
        for (version, fits) in [
            ("1.1.1", false),
            ("1.1.1a", false),
            ("1.1.1k-fips", true),
            ("1.1.1za", true),
            ("3", true),
        ] {
            assert_eq!(satisfies(version, ">= 1.1.1k").unwrap(), fits, "{version}");
        }
        assert!(
            satisfies("1.1.1w", "= 1.1.1").unwrap() && !satisfies("1.1.1w", "= 1.1.1k").unwrap()
        );
        assert!(satisfies("1", "~> 1").is_err());
        assert!(satisfies("1", ">= 1 < 2").is_err());
        assert_eq!(find("x86_64 GNU Make 4.3\n"), Some("4.3"));
    }
}
