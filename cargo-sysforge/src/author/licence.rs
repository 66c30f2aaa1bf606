//! This file identifies a library's licence, as an SPDX expression.

use super::{pattern, tree};
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

/// Each licence, with phrases that its text or its notice has. If a text fits several licences, the
/// one whose first phrase comes first in the text wins, and then the one that comes first here.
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

/// The licence in the first of `headers` that has a notice, or else in the source's licence files.
/// The headers come first because a project's programs often have another licence than its library.
pub fn of(source: &Path, headers: &[PathBuf]) -> Option<String> {
    for header in headers {
        if let Some(licence) = in_text(&tree::text(header)) {
            return Some(licence);
        }
    }
    in_licence_files(source)
}

/// All licences in the licence files that are nearest to the top of the source.
fn in_licence_files(source: &Path) -> Option<String> {
    let licence_file = pattern!("(?i)^(licen[cs]e|copying|copyright|unlicense)");
    let mut files = tree::library_files(source);
    files.retain(|file| licence_file.is_match(tree::name(file)));
    let least_depth = files.iter().map(|file| tree::depth(file)).min()?;
    let mut found = BTreeSet::new();
    for file in files {
        if tree::depth(&file) == least_depth
            && let Some(licence) = in_text(&tree::text(&source.join(file)))
        {
            found.insert(licence);
        }
    }
    // The LGPL comes with the text of the GPL that it builds on.
    if found.iter().any(|licence| licence.starts_with("LGPL")) {
        found.retain(|licence| !licence.starts_with("GPL"));
    }
    if found.is_empty() {
        return None;
    }
    Some(Vec::from_iter(found).join(" AND "))
}

/// A place where a text names a licence.
struct Mention {
    position: usize,
    /// `None` if the text does not say which version of the licence it means.
    licence: Option<String>,
}

fn in_text(text: &str) -> Option<String> {
    let spdx_tag = pattern!(r"SPDX-License-Identifier:[ \t]*([\w.+() -]*[\w+)])");
    if let Some(tag) = spdx_tag.captures(text) {
        return Some(tag[1].replace(" or ", " OR ").replace(" and ", " AND "));
    }
    // Line breaks, comment marks and punctuation all become one space.
    let text = text.to_lowercase();
    let words = pattern!("[^a-z0-9]+").replace_all(&text, " ");

    let mut mentions = Vec::new();
    for (licence, phrases) in SIGNS {
        if let Some(position) = words.find(phrases[0])
            && phrases.iter().all(|phrase| words.contains(phrase))
        {
            let licence = Some(licence.to_string());
            mentions.push(Mention { position, licence });
        }
    }
    mentions.extend(gnu_mention(&words));
    // The texts of some licences refer to others, so the first mention counts.
    let first = mentions.into_iter().min_by_key(|mention| mention.position);
    first?.licence
}

fn gnu_mention(words: &str) -> Option<Mention> {
    let gnu = pattern!(concat!(
        r"(?:version (?<before>\d(?: \d)?) of the )?",
        r"gnu (?:(?<kind>lesser|library|affero) )?general public license",
        r"(?:.{0,60}?version (?<after>\d(?: 1)?) )?",
    ));
    let found = gnu.captures(words)?;
    let family = match found.name("kind").map(|kind| kind.as_str()) {
        None => "GPL",
        Some("affero") => "AGPL",
        Some(_) => "LGPL",
    };
    // The licence's own text also says "any later version", in its advice to authors.
    let is_notice = !words.contains("terms and conditions");
    let range = if is_notice && words.contains("any later version") {
        "or-later"
    } else {
        "only"
    };
    let mut licence = None;
    if let Some(version) = found.name("before").or(found.name("after")) {
        let version = version.as_str();
        let (major, minor) = version.split_once(' ').unwrap_or((version, "0"));
        licence = Some(format!("{family}-{major}.{minor}-{range}"));
    }
    let position = found.get(0)?.start();
    Some(Mention { position, licence })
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
