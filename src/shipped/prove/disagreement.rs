//! Saying what a failed line of a set's checks is about.

use std::fmt;

/// How compilers say that a header lacks something.
const ABSENT: &[&str] = &[
    "undeclared",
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
    #[cfg_attr(not(feature = "bindgen"), allow(dead_code))]
    pub(crate) check: String,
    /// Whether the header lacks the item, rather than having a different one.
    pub(crate) is_absent: bool,
    item: CheckedItem,
}

/// What a line of the checks is about.
enum CheckedItem {
    Constant(String),
    Field {
        record: String,
        name: String,
    },
    Layout(String),
    Function(String),
    Parameter {
        function: String,
        position: String,
    },
    Variable(String),
    /// A line that calls none of the prelude's macros, such as the definition of a restated type.
    Other(String),
}

impl CheckedItem {
    fn parse(check: &str) -> Self {
        let (macro_name, arguments) = check.split_once('(').unwrap_or(("", check));
        let mut arguments = arguments.split(',');
        let first = arguments.next().unwrap_or("").trim().to_owned();
        let second = arguments.next().unwrap_or("").trim().to_owned();
        match macro_name {
            "SF_CONSTANT" | "SF_COUNT" => Self::Constant(first),
            "SF_FIELD" | "SF_INNER" | "SF_RESERVED" | "SF_FLEXIBLE" | "SF_FROM_END" => {
                Self::Field {
                    record: first,
                    name: second,
                }
            }
            "SF_LAYOUT" | "SF_ALIAS" => Self::Layout(first),
            "SF_CALL" | "SF_RETURNS" => Self::Function(first),
            "SF_PARAMETER" => Self::Parameter {
                function: first,
                position: second,
            },
            // An array is checked by its first element.
            "SF_STATIC" => Self::Variable(first.trim_end_matches("[0]").to_owned()),
            _ => Self::Other(first),
        }
    }
}

impl Disagreement {
    /// What the compiler's error `message` for the line `check` means, if it means anything.
    pub(super) fn from_error(check: &str, message: &str) -> Option<Self> {
        let item = CheckedItem::parse(check);
        // A parameter's text may not compile by itself, as when it names an earlier parameter. Only
        // a failed assertion shows that the parameter differs.
        if matches!(item, CheckedItem::Parameter { .. })
            && !message.to_lowercase().contains("assert")
            && message != STOPPED
        {
            return None;
        }
        Some(Self {
            check: check.to_owned(),
            is_absent: ABSENT.iter().any(|sign| message.contains(sign)),
            item,
        })
    }

    /// The name by which a recipe can block the item.
    #[cfg(feature = "bindgen")]
    pub(crate) fn item_name(&self) -> &str {
        let (CheckedItem::Constant(name)
        | CheckedItem::Field { record: name, .. }
        | CheckedItem::Layout(name)
        | CheckedItem::Function(name)
        | CheckedItem::Parameter { function: name, .. }
        | CheckedItem::Variable(name)
        | CheckedItem::Other(name)) = &self.item;
        name.trim_start_matches("struct ")
            .trim_start_matches("union ")
    }

    /// The name of the constant that the check is about, if it is about one.
    pub(crate) fn constant(&self) -> Option<&str> {
        match &self.item {
            CheckedItem::Constant(name) => Some(name),
            _ => None,
        }
    }
}

impl fmt::Display for Disagreement {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.item {
            CheckedItem::Constant(name) | CheckedItem::Other(name) => write!(f, "`{name}`")?,
            CheckedItem::Field { record, name } => write!(f, "the field `{name}` of `{record}`")?,
            CheckedItem::Layout(name) => write!(f, "the size of `{name}`")?,
            CheckedItem::Function(name) => write!(f, "the function `{name}`")?,
            CheckedItem::Parameter { function, position } => {
                write!(f, "parameter {position} of the function `{function}`")?
            }
            CheckedItem::Variable(name) => write!(f, "the variable `{name}`")?,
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
            ("SF_ALIAS(@, int[2])", "the size of `@`"),
            (
                "SF_RETURNS(@, (*(int *)0, (void *)1), int)",
                "the function `@`",
            ),
            (
                "SF_PARAMETER(@, 2, int, long n)",
                "parameter 2 of the function `@`",
            ),
            ("SF_STATIC(@[0][0], int)", "the variable `@`"),
        ];
        let mut rng = testkit::Rng(1);
        for _ in 0..300 {
            let letters = ["a", "_", "0", "é", "SF_CALL"];
            let name: String = (0..=rng.below(4)).map(|_| rng.pick(&letters)).collect();
            let (check, words) = rng.pick(&forms);
            let check = check.replace('@', &name);
            let words = words.replace('@', &name);

            let problem = Disagreement::from_error(&check, "static assertion failed").unwrap();
            assert_eq!(problem.to_string(), format!("{words} differs"));
            assert_eq!(
                problem.constant() == Some(&name),
                check.starts_with("SF_COUNT")
            );
            match Disagreement::from_error(&check, "'x' undeclared") {
                Some(problem) => assert_eq!(problem.to_string(), format!("{words} is missing")),
                None => assert!(check.starts_with("SF_PARAMETER")),
            }
        }
    }
}
