//! This file finds a library's licence texts, and names its licence where they leave no doubt.
//!
//! The spdx crate recognises the texts. What is decided here is which of them is the library's, as
//! its programs and the helpers that it bundles often have others.

use super::{pattern, tree};
use spdx::Expression;
use spdx::detection::scan::Scanner;
use spdx::detection::{Store, TextData};
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

/// How alike a text must be to a licence's, from 0 to 1.
const CONFIDENCE: f32 = 0.85;

/// How many of a header's first lines may hold its notice.
const NOTICE_LINES: usize = 60;

static STORE: LazyLock<Store> =
    LazyLock::new(|| Store::load_inline().expect("the data is part of the crate"));

/// The licence texts of the source at `root`: those at its top, and those that they point to. A
/// text further down is a bundled helper's, unless it lies in the `project`'s own directory.
pub fn texts(root: &Path, project: &str) -> Vec<PathBuf> {
    let is_licence =
        pattern!(r"(?i)^(licen[cs]es/|[^/]*(licen[cs]e|copying|copyright|notice)[^/]*$)");
    let is_code = |file: &str| {
        tree::is_source(file)
            || tree::is_header(file)
            || matches!(tree::extension(file), "in" | "py" | "sh" | "cmake")
    };
    let mut texts = Vec::new();
    for dir in [root.to_owned(), root.join(project)] {
        if texts.is_empty() {
            let mut files = tree::files(&dir);
            files.retain(|file| is_licence.is_match(file) && !is_code(file));
            texts.extend(files.iter().map(|file| dir.join(file)));
        }
    }
    for text in texts.clone() {
        for path in pattern!(r"\b(?:\w+/)+\w[\w.-]*\.(?i:txt|md)\b").find_iter(&tree::text(&text)) {
            let file = root.join(path.as_str());
            if !texts.contains(&file) && !recognised(&tree::text(&file)).is_empty() {
                texts.push(file);
            }
        }
    }
    texts
}

/// The library's licence as an SPDX expression, from its licence `texts` and its public `headers`.
pub fn identify(texts: &[PathBuf], headers: &[PathBuf]) -> Option<String> {
    let mut notices = Vec::new();
    for header in headers {
        let text = tree::text(header);
        notices.push(Vec::from_iter(text.lines().take(NOTICE_LINES)).join("\n"));
    }
    let texts = Vec::from_iter(texts.iter().map(|file| tree::text(file)));
    of_texts(&texts, &notices)
}

fn of_texts(texts: &[String], notices: &[String]) -> Option<String> {
    // A tag says it outright. That of the main header comes first.
    if let Some(tagged) = notices.iter().find_map(|text| tag_in(text)) {
        return Some(tagged);
    }
    let mut licences = BTreeSet::new();
    // What the project says in its own words, as opposed to the texts of licences.
    let mut statements = notices.first().cloned().unwrap_or_default();
    let mut is_all_known = true;
    for text in texts {
        let found = recognised(text);
        if found.is_empty() {
            is_all_known = false;
            statements += text;
        } else {
            statements.extend(
                text.lines()
                    .take(PREAMBLE_LINES)
                    .flat_map(|line| [line, "\n"]),
            );
        }
        licences.extend(found);
    }
    if !is_all_known && let Some(tagged) = texts.iter().find_map(|text| tag_in(text)) {
        return Some(tagged);
    }
    let statements = pattern!(r"[^a-z0-9]+")
        .replace_all(&statements.to_lowercase(), " ")
        .into_owned();
    // The LGPL comes with the text of the GPL that it builds on.
    if licences.contains("LGPL-3.0") {
        licences.remove("GPL-3.0");
    } else if licences.iter().any(|name| name.starts_with("LGPL")) && !offers_choice(&statements) {
        licences.retain(|name| !name.starts_with("GPL"));
    }

    if offers_choice(&statements) {
        let mut choices = Vec::new();
        for name in &licences {
            choices.push(with_range(name, &statements)?);
        }
        return (choices.len() == 2).then(|| choices.join(" OR "));
    }
    let in_header = notices
        .first()
        .map(|text| recognised(text))
        .unwrap_or_default();
    match (
        Vec::from_iter(&in_header).as_slice(),
        Vec::from_iter(&licences).as_slice(),
    ) {
        ([own], [only]) if is_variant(own, only) => with_range(only, &statements),
        ([own], _) => with_range(own, &statements),
        // Beside a text that nobody knows, a known one may well be that of a helper.
        ([], [only])
            if is_all_known
                || texts
                    .iter()
                    .all(|text| !looks_like_grant(text) || !recognised(text).is_empty()) =>
        {
            with_range(only, &statements)
        }
        _ => None,
    }
}

/// How many lines a project may write above a licence's text.
const PREAMBLE_LINES: usize = 8;

fn tag_in(text: &str) -> Option<String> {
    let tag = pattern!(r"SPDX-License-Identifier:[ \t]*([\w.+() -]*[\w+)])").captures(text)?;
    let mut typed = &tag[1];
    if typed.matches('(').count() == 1 {
        typed = typed
            .strip_prefix('(')
            .and_then(|rest| rest.strip_suffix(')'))
            .unwrap_or(typed);
    }
    // The lenient reading would take an unknown name for the known one that it starts like.
    let is_known = |word: &str| {
        let word = word.trim_end_matches('+');
        spdx::license_id(word).is_some()
            || spdx::exception_id(word).is_some()
            || pattern!("(?i)^(or|and|with|)$").is_match(word)
    };
    if !typed.split([' ', '(', ')']).all(is_known) {
        return None;
    }
    let expression = Expression::canonicalize(typed)
        .ok()?
        .unwrap_or(typed.to_owned());
    Expression::parse(&expression).is_ok().then_some(expression)
}

/// The licences whose texts or standard notices are in `text`. GNU's have no `-only` or `-or-later`.
fn recognised(text: &str) -> BTreeSet<String> {
    let mut names = BTreeSet::new();
    if text.trim().is_empty() {
        return names;
    }
    // The crate knows this licence only together with the GPL, and projects have it in a file alone.
    if pattern!(r"^\s*GNU LESSER GENERAL PUBLIC LICENSE\s+Version 3,").is_match(text) {
        return BTreeSet::from(["LGPL-3.0".to_owned()]);
    }
    let scanner = Scanner::new(&STORE)
        .confidence_threshold(CONFIDENCE)
        .shallow_limit(0.95)
        .optimize(true)
        .max_passes(4);
    let text = TextData::new(text);
    let result = scanner.scan(&text);
    let mut found = Vec::new();
    for part in &result.containing {
        let (start, end) = part.line_range;
        found.extend(usual_name(
            part.license.name,
            part.score,
            &text.with_view(start, end),
        ));
    }
    if result.containing.len() < 2
        && let Some(whole) = result.license
    {
        found = Vec::from_iter(usual_name(whole.name, result.score, &text));
    }
    for name in found {
        let name = name.trim_end_matches('+');
        names.insert(
            name.trim_end_matches("-only")
                .trim_end_matches("-or-later")
                .to_owned(),
        );
    }
    names
}

/// SPDX lists many rare variants of the short licences. A text with a project's own names in it is
/// often a little closer to one of those than to the licence that it is.
fn usual_name<'a>(best: &'a str, score: f32, text: &TextData) -> Option<&'a str> {
    const USUAL: [&str; 5] = ["BSD-2-Clause", "BSD-3-Clause", "ISC", "MIT", "Zlib"];
    const CERTAIN: f32 = 0.97;
    const NEARLY: f32 = 0.05;
    if score >= CERTAIN || USUAL.contains(&best) {
        return Some(best);
    }
    let scores = USUAL.map(|name| {
        (
            STORE
                .get_original(name)
                .map_or(0.0, |own| text.match_score(own)),
            name,
        )
    });
    let (usual_score, usual) = scores.into_iter().max_by(|a, b| a.0.total_cmp(&b.0))?;
    if usual_score + NEARLY >= score {
        return Some(usual);
    }
    let is_well_known =
        spdx::license_id(best).is_some_and(|id| id.is_osi_approved() || id.is_fsf_free_libre());
    is_well_known.then_some(best)
}

fn is_variant(first: &str, second: &str) -> bool {
    first.starts_with(second) || second.starts_with(first)
}

fn looks_like_grant(text: &str) -> bool {
    pattern!(r"(?i)permission|permitted|hereby|public\s+domain").is_match(text)
}

/// Whether the project lets its users choose among licences.
fn offers_choice(statements: &str) -> bool {
    let without_versions = pattern!(r"at your option any later").replace_all(statements, "");
    let choice = pattern!(
        r"at your (option|choice)|dual licen|(choose|select) (one|either|between)|terms of either|alternatively"
    );
    choice.is_match(&without_versions)
}

/// A GNU licence's text is the same with and without later versions. Only a notice tells which.
fn with_range(name: &str, statements: &str) -> Option<String> {
    if !name.contains("GPL") {
        return Some(name.to_owned());
    }
    if pattern!(r"(any|or) later").is_match(statements) {
        return Some(format!("{name}-or-later"));
    }
    let names_version = pattern!(
        r"(under|terms of)[a-z ]* (gnu [a-z ]*license (as [a-z ]*)?(version |v)\d|gplv\d|version \d[a-z0-9 ]* gnu)"
    );
    names_version
        .is_match(statements)
        .then(|| format!("{name}-only"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn text(name: &str) -> String {
        tree::text(&Path::new(env!("CARGO_MANIFEST_DIR")).join(name))
    }

    #[test]
    fn a_licence_is_named_only_where_it_is_clear() {
        let (mit, apache) = (text("LICENSE-MIT"), text("LICENSE-APACHE"));
        let unknown = "Permission is given to whoever asks us nicely.".to_owned();
        for (texts, notice, expected) in [
            (vec![&mit], "", Some("MIT")),
            (vec![&apache], &mit, Some("MIT")),
            (vec![&mit, &apache], "", None),
            (
                vec![&mit, &apache],
                "/* Dual-licensed. */",
                Some("Apache-2.0 OR MIT"),
            ),
            (vec![&mit], "Under this or the GPL, at your option.", None),
            (vec![&mit, &unknown], "", None),
            (vec![&unknown], "", None),
            (
                vec![&mit],
                "SPDX-License-Identifier: (LGPL-2.1+ or Zlib) */",
                Some("LGPL-2.1-or-later OR Zlib"),
            ),
        ] {
            let texts = Vec::from_iter(texts.into_iter().cloned());
            assert_eq!(
                of_texts(&texts, &[notice.to_owned()]).as_deref(),
                expected,
                "{notice}"
            );
        }
    }

    #[test]
    fn only_a_notice_says_whether_a_gnu_licence_has_later_versions() {
        let texts = ["GNU LESSER GENERAL PUBLIC LICENSE\n Version 3, 29 June 2007".to_owned()];
        let start =
            " * You may use it under the terms of the GNU Lesser General Public\n * License";
        for (notice, expected) in [
            (
                format!("{start}, version 3 or any later version."),
                Some("LGPL-3.0-or-later"),
            ),
            (format!("{start} version 3."), Some("LGPL-3.0-only")),
            (String::new(), None),
        ] {
            assert_eq!(of_texts(&texts, &[notice]).as_deref(), expected);
        }
    }

    #[test]
    fn any_tag_gives_a_valid_expression_or_none() {
        let words = [
            "MIT", "GPL-2.0", "+", " OR ", " and ", " WITH ", "(", ")", " ", "Ours-1", "é",
        ];
        let mut rng = testkit::Rng(1);
        let mut valid = 0;
        for _ in 0..500 {
            let typed: String = (0..rng.below(6)).map(|_| rng.pick(&words)).collect();
            if let Some(found) = tag_in(&format!("// SPDX-License-Identifier: {typed}\n")) {
                assert!(
                    Expression::parse(&found).is_ok() && !found.contains("Ours"),
                    "{typed}"
                );
                valid += 1;
            }
        }
        assert!(valid > 10);
    }
}
