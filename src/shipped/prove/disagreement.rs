//! Saying what a failed line of a set's checks is about.

use super::check::{BitField, Check};
use std::fmt;

/// How compilers say that a header lacks something.
const ABSENT: &[&str] = &[
    "undeclared",
    "implicit declaration",
    "no member",
    "incomplete",
    "undefined type",
    "not an integer",
    "not an integral",
    "not a member",
];

/// Stands for the error after which a compiler has given up, as `cl` does after a hundred.
pub(super) const STOPPED: &str = "the compiler has stopped";

/// A line of a set's checks that the header does not meet.
pub(crate) struct Disagreement {
    /// The line itself.
    pub(crate) check: String,
    /// Whether the header lacks the item, rather than having a different one.
    pub(crate) is_absent: bool,
    /// The position of the parameter that differs, if the line is about a function.
    parameter: Option<usize>,
}

impl Disagreement {
    /// What the compiler's error `message` for the line `check` means.
    pub(super) fn from_error(check: &str, message: &str) -> Self {
        Self {
            is_absent: ABSENT.iter().any(|sign| message.contains(sign)),
            ..Self::difference(check, None)
        }
    }

    pub(super) fn difference(check: &str, parameter: Option<usize>) -> Self {
        Self {
            check: check.to_owned(),
            is_absent: false,
            parameter,
        }
    }

    /// The name by which a recipe can block the item.
    #[cfg(feature = "bindgen")]
    pub(crate) fn item_name(&self) -> &str {
        let name = match Check::parse(&self.check) {
            Check::Field(field) | Check::Reserved(field) => field.record,
            Check::BitField(bits) => bits.field.record,
            Check::Constant(name)
            | Check::Layout { record: name, .. }
            | Check::Alias { name, .. }
            | Check::Function { name, .. }
            | Check::Variable { name, .. }
            | Check::Other(name) => name,
        };
        name.trim_start_matches("struct ")
            .trim_start_matches("union ")
    }

    /// The name of the constant that the check is about, if it is about one.
    pub(crate) fn constant(&self) -> Option<&str> {
        match Check::parse(&self.check) {
            Check::Constant(name) => Some(name),
            _ => None,
        }
    }
}

impl fmt::Display for Disagreement {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(position) = self.parameter {
            write!(f, "parameter {position} of ")?;
        }
        match Check::parse(&self.check) {
            Check::Constant(name) | Check::Other(name) => write!(f, "`{name}`")?,
            Check::Field(field)
            | Check::Reserved(field)
            | Check::BitField(BitField { field, .. }) => {
                write!(f, "the field `{}` of `{}`", field.path, field.record)?
            }
            Check::Layout { record, .. } => write!(f, "the size of `{record}`")?,
            Check::Alias { name, .. } => write!(f, "the type `{name}`")?,
            Check::Function { name, .. } => write!(f, "the function `{name}`")?,
            Check::Variable { name, .. } => write!(f, "the variable `{name}`")?,
        }
        f.write_str(if self.is_absent {
            " is missing"
        } else {
            " differs"
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_check_is_put_into_words() {
        let forms = [
            ("SF_COUNT(@, int, 0ULL - 1ULL)", "`@`"),
            (
                "SF_INNER(struct s, a.@, sf_s, m0.m1)",
                "the field `a.@` of `struct s`",
            ),
            ("SF_ALIAS(@, int[2])", "the type `@`"),
            (
                "SF_RETURNS(@, (*(int *)0, (void *)1), int)",
                "the function `@`",
            ),
            ("SF_BITS(s, @, sf_s, m1, 0, 3, int)", "the field `@` of `s`"),
            ("SF_STATIC(@[0][0], int)", "the variable `@`"),
        ];
        let mut rng = testkit::Rng(1);
        for _ in 0..300 {
            let letters = ["a", "_", "0", "é", "SF_CALL"];
            let name: String = (0..=rng.below(4)).map(|_| rng.pick(&letters)).collect();
            let (check, words) = rng.pick(&forms);
            let check = check.replace('@', &name);
            let words = words.replace('@', &name);

            let problem = Disagreement::from_error(&check, "static assertion failed");
            assert_eq!(problem.to_string(), format!("{words} differs"));
            assert_eq!(
                problem.constant() == Some(&name),
                check.starts_with("SF_COUNT")
            );
            let problem = Disagreement::from_error(&check, "'x' undeclared");
            assert_eq!(problem.to_string(), format!("{words} is missing"));
        }
    }
}
