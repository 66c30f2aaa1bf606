//! Telling a library's licence, as an SPDX expression.

use super::{pattern, tree};
use std::path::{Path, PathBuf};

/// Each licence, with words that its text or its notice has. The one that starts first in a text counts, and of those the first here.
const SIGNS: &[(&str, &[&str])] = &[
    ("Apache-2.0", &["apache license", "version 2 0"]),
    ("BSL-1.0", &["boost software license"]),
    ("MPL-2.0", &["mozilla public license", "2 0"]),
    ("OLDAP-2.8", &["openldap public license"]),
    (
        "Unlicense",
        &["unencumbered software released into the public domain"],
    ),
    ("CC0-1.0", &["cc0"]),
    ("libpng-2.0", &["png reference library license"]),
    ("IJG", &["independent jpeg group"]),
    (
        "bzip2-1.0.6",
        &[
            "redistribution and use in source",
            "altered source versions",
        ],
    ),
    ("Zlib", &["altered source versions must be plainly marked"]),
    ("MIT", &["permission is hereby granted free of charge"]),
    (
        "ISC",
        &["distribute this software for any purpose with or without fee"],
    ),
    (
        "HPND",
        &["permission to use copy modify and distribute this software and its documentation"],
    ),
    (
        "BSD-4-Clause",
        &[
            "redistribution and use in source",
            "all advertising materials",
        ],
    ),
    (
        "BSD-3-Clause",
        &["redistribution and use in source", "endorse or promote"],
    ),
    ("BSD-2-Clause", &["redistribution and use in source"]),
];

/// A header's own notice is the best witness, as a project's programs often have another licence than its library.
pub fn of(source: &Path, headers: &[PathBuf]) -> Option<String> {
    if let Some(found) = headers
        .iter()
        .find_map(|header| in_text(&tree::text(header)))
    {
        return Some(found);
    }
    let mut files = tree::files(source);
    files.retain(|file| {
        pattern!("(?i)^(licen[cs]e|copying|copyright|unlicense)").is_match(tree::name(file))
            && !tree::is_aside(file)
    });
    let depth = files.iter().map(|file| file.matches('/').count()).min()?;
    files.retain(|file| file.matches('/').count() == depth);
    let mut found: Vec<String> = files
        .iter()
        .filter_map(|file| in_text(&tree::text(&source.join(file))))
        .collect();
    // The LGPL comes with the text of the GPL that it builds on.
    if found.iter().any(|licence| licence.starts_with("LGPL")) {
        found.retain(|licence| !licence.starts_with("GPL"));
    }
    found.sort();
    found.dedup();
    (!found.is_empty()).then(|| found.join(" AND "))
}

fn in_text(text: &str) -> Option<String> {
    if let Some(tag) = pattern!(r"SPDX-License-Identifier:[ \t]*([\w.+() -]*[\w+)])").captures(text)
    {
        return Some(tag[1].replace(" or ", " OR ").replace(" and ", " AND "));
    }
    let words = pattern!("[^a-z0-9]+")
        .replace_all(&text.to_lowercase(), " ")
        .into_owned();
    let other = SIGNS
        .iter()
        .filter(|(_, signs)| signs.iter().all(|sign| words.contains(sign)));
    let other = other.min_by_key(|(_, signs)| words.find(signs[0]));
    let gnu = pattern!(
        r"(?:version (\d(?: \d)?) of the )?gnu (lesser |library |affero )?general public license(?:.{0,60}?version (\d(?: 1)?) )?"
    );
    // Other licences mention GNU's, so the one that is named first counts.
    let gnu = gnu.captures(&words).filter(|gnu| {
        other.is_none_or(|(_, signs)| words.find(signs[0]) > gnu.get(0).map(|all| all.start()))
    });
    let Some(gnu) = gnu else {
        return other.map(|(name, _)| (*name).to_owned());
    };
    let family = gnu.get(2).map_or("GPL", |kind| {
        if kind.as_str() == "affero " {
            "AGPL"
        } else {
            "LGPL"
        }
    });
    let version = gnu.get(1).or(gnu.get(3))?.as_str().replace(' ', ".");
    let minor = if version.contains('.') { "" } else { ".0" };
    // The licence's own text has these words too, in its advice to authors.
    let is_notice = !words.contains("terms and conditions");
    let range = if is_notice && words.contains("any later version") {
        "or-later"
    } else {
        "only"
    };
    Some(format!("{family}-{version}{minor}-{range}"))
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_notice_is_read_across_lines_and_comment_marks() {
        for (text, expected) in [
            (
                "/* SPDX-License-Identifier: MIT OR Apache-2.0 */",
                Some("MIT OR Apache-2.0"),
            ),
            (
                " * Permission is hereby\n * granted, free of charge",
                Some("MIT"),
            ),
            (
                "GNU Lesser General Public\n// License, version 2.1 or any later version",
                Some("LGPL-2.1-or-later"),
            ),
            (
                "version 2 of the GNU General Public License",
                Some("GPL-2.0-only"),
            ),
            ("See the file COPYING.", None),
        ] {
            assert_eq!(super::in_text(text).as_deref(), expected, "{text}");
        }
    }
}
