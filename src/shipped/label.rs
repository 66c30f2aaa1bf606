//! The lines at the top of a set's checks, which say what the set was made from.

use crate::fields::Fields;
use crate::host::cargo;

/// How a library's headers are included, and how closely a set must agree with them.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Inclusion {
    /// As they are written in `#include <...>`.
    pub(crate) headers: Vec<String>,
    /// The `-D`, `-U`, `-I` and `-std=` options.
    pub(crate) flags: Vec<String>,
    /// See [`Bindings::stable_abi`](crate::Bindings::stable_abi).
    pub(crate) has_stable_abi: bool,
}

#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Label {
    /// The library's name in the recipe.
    pub(crate) library: String,
    /// Whether the set is in a directory for one target.
    pub(crate) is_for_one_target: bool,
    /// The crate's features that choose among the sets, whether they are on for this one or not.
    pub(crate) features: Vec<String>,
    pub(crate) inclusion: Inclusion,
    /// The [`checksum`] of the Rust that the checks were made from.
    pub(crate) checksum: Option<String>,
}

/// What follows the name of the set that is for the present state of `features`.
pub(crate) fn feature_suffix(features: &[String]) -> String {
    let mut suffix = String::new();
    for feature in features {
        if cargo::feature(feature) {
            suffix += &format!("+{feature}");
        }
    }
    suffix
}

/// A number that changes when someone edits `rust`. White space does not count, since git and
/// editors change that by themselves. It is FNV-1a, which guards against accidents only.
pub(crate) fn checksum(rust: &str) -> String {
    let mut sum: u64 = 0xcbf2_9ce4_8422_2325;
    for &byte in rust.as_bytes() {
        if byte > b' ' {
            sum = (sum ^ byte as u64).wrapping_mul(0x0100_0000_01b3);
        }
    }
    format!("{sum:016x}")
}

impl Label {
    /// The label as C comments. It ends with a blank line.
    #[cfg(any(test, feature = "bindgen"))]
    pub(crate) fn to_comments(&self) -> String {
        let mut fields = Fields::default();
        fields.add("library", &self.library);
        fields.add_all("header", &self.inclusion.headers);
        fields.add_all("flag", &self.inclusion.flags);
        if self.inclusion.has_stable_abi {
            fields.add("abi", "stable");
        }
        if self.is_for_one_target {
            fields.add("targets", "one");
        }
        fields.add_all("feature", &self.features);
        fields.add_all("checksum", &self.checksum);
        let mut comments = String::new();
        for line in fields.to_string().split_terminator('\n') {
            comments += &format!("// {line}\n");
        }
        comments + "\n"
    }

    /// Splits the text of a `checks.c` file into its label, if it has one, and its checks.
    pub(super) fn split(text: &str) -> (Option<Self>, &str) {
        let mut lines = String::new();
        let mut rest = text;
        while let Some(comment) = rest.strip_prefix("// ") {
            let line;
            (line, rest) = comment.split_once('\n').unwrap_or((comment, ""));
            // git may have given the file Windows's line ends.
            lines += line.trim_end_matches('\r');
            lines.push('\n');
        }
        let checks = rest.trim_start_matches(['\r', '\n']);
        (Self::from_fields(&Fields::parse(&lines)), checks)
    }

    fn from_fields(fields: &Fields) -> Option<Self> {
        let mut label = Self {
            library: fields.get("library")?.to_owned(),
            is_for_one_target: false,
            features: Vec::new(),
            inclusion: Inclusion::default(),
            checksum: None,
        };
        for (name, value) in fields.iter() {
            match name {
                "header" => label.inclusion.headers.push(value.to_owned()),
                "flag" => label.inclusion.flags.push(value.to_owned()),
                "feature" => label.features.push(value.to_owned()),
                "abi" => label.inclusion.has_stable_abi = true,
                "checksum" => label.checksum = Some(value.to_owned()),
                "targets" => label.is_for_one_target = true,
                _ => {}
            }
        }
        Some(label)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_label_is_read_back_and_leaves_the_checks() {
        let pieces = [
            "a", "-D", "=", " ", "\\", "\n", "*/", "// ", ": ", "\"", "é",
        ];
        let mut rng = testkit::Rng(7);
        for _ in 0..500 {
            let mut texts = || -> Vec<String> {
                let count = rng.below(3);
                let mut text = || (0..rng.below(5)).map(|_| rng.pick(&pieces)).collect();
                (0..count).map(|_| text()).collect()
            };
            let label = Label {
                library: "foo".into(),
                features: texts(),
                inclusion: Inclusion {
                    headers: texts(),
                    flags: texts(),
                    has_stable_abi: rng.below(2) == 0,
                },
                is_for_one_target: rng.below(2) == 0,
                checksum: rng.pick(&[None, Some("fn f();")]).map(checksum),
            };
            let file = label.to_comments() + "SF_CONSTANT(A, 1)\n";
            let with_crlf = file.replace('\n', "\r\n");
            assert_eq!(Label::split(&with_crlf).0.as_ref(), Some(&label));
            assert_eq!(Label::split(&file), (Some(label), "SF_CONSTANT(A, 1)\n"));
        }
        assert_eq!(
            Label::split("SF_CONSTANT(A, 1)"),
            (None, "SF_CONSTANT(A, 1)")
        );
    }
}
