//! Changing the version and the source in a `build.rs` that people have edited since.

use super::identity::essence;
use super::pattern;
use super::source::Source;
use anyhow::{Context, Result, bail, ensure};
use std::ops::Range;

/// One library in a script's text, which has a source.
pub struct Recipe<'a> {
    text: &'a str,
    pub name: String,
    version: Range<usize>,
    kind: &'a str,
    /// The literals that are the arguments of the source's `new`.
    arguments: Vec<Range<usize>>,
    /// The calls of `debian`, `tag` and `mirror` that follow it, which are about the old version.
    calls: Range<usize>,
}

/// Where the text literal is that the expression at `range` is or names.
fn literal(text: &str, range: Range<usize>) -> Result<Range<usize>> {
    let expression = &text[range.clone()];
    if expression.starts_with('"') {
        return Ok(range);
    }
    let definition = regex::Regex::new(&format!(
        r#"\b(?:const|static|let)\s+{}\b[^=;]*=\s*("[^"]*")\s*;"#,
        regex::escape(expression)
    ))?;
    let found = definition.captures(text).and_then(|found| found.get(1));
    Ok(found
        .with_context(|| format!("`{expression}` is not a plain text"))?
        .range())
}

fn is_balanced(code: &str) -> bool {
    let mut depth = 0;
    for c in code.chars() {
        depth += i32::from(c == '(') - i32::from(c == ')');
        if depth < 0 {
            return false;
        }
    }
    depth == 0
}

impl<'a> Recipe<'a> {
    /// The only one, or the one that is called `name`.
    pub fn find(text: &'a str, name: Option<&str>) -> Result<Self> {
        let starts: Vec<regex::Captures<'_>> =
            pattern!(r#"Library::new\(\s*("[^"]*"|\w+)\s*,\s*("[^"]*"|\w+)\s*,?\s*\)"#)
                .captures_iter(text)
                .collect();
        let mut all = Vec::new();
        let sources = pattern!(
            r#"\.source\(\s*(?:sysforge::)?(Archive|Git|Directory)::new\(\s*("[^"]*"|\w+)\s*(?:,\s*("[^"]*"|\w+)\s*)?,?\s*\)((?:\s*\.(?:debian|tag|mirror)\([^()]*\))*)"#
        );
        for source in sources.captures_iter(text) {
            let at = source.get(0).map_or(0, |all| all.start());
            // The library's own call is the last one before that is not inside another call, as a dependency's is.
            let is_outside = |start: &&regex::Captures<'_>| {
                let between = text.get(start.get(0).map_or(0, |all| all.start())..at);
                between.is_some_and(is_balanced)
            };
            let Some(start) = starts.iter().rfind(is_outside) else {
                continue;
            };
            let part = |found: &regex::Captures<'_>, number: usize| {
                found.get(number).map(|part| literal(text, part.range()))
            };
            let (Some(own_name), Some(version), Some(kind), Some(calls)) =
                (part(start, 1), part(start, 2), source.get(1), source.get(4))
            else {
                continue;
            };
            let arguments = [2, 3]
                .into_iter()
                .filter_map(|number| part(&source, number))
                .collect::<Result<_>>()?;
            let name = text[own_name?].trim_matches('"').to_owned();
            all.push(Self {
                text,
                name,
                version: version?,
                kind: kind.as_str(),
                arguments,
                calls: calls.range(),
            });
        }
        let names: Vec<String> = all.iter().map(|recipe| recipe.name.clone()).collect();
        if all.len() > 1 {
            all.retain(|recipe| name.is_some_and(|name| essence(name) == essence(&recipe.name)));
        }
        match (all.pop(), all.is_empty()) {
            (Some(recipe), true) => Ok(recipe),
            _ if names.is_empty() => {
                bail!(
                    "it has no `Library::new` with a `.source(..)` whose arguments are plain texts"
                )
            }
            _ => bail!(
                "it has the recipes {}; choose one with `--name`",
                names.join(", ")
            ),
        }
    }

    pub fn version(&self) -> &str {
        self.text[self.version.clone()].trim_matches('"')
    }

    /// Its source, as an expression that stands alone.
    pub fn source(&self) -> String {
        let arguments: Vec<&str> = self
            .arguments
            .iter()
            .map(|range| &self.text[range.clone()])
            .collect();
        let calls: String = self.text[self.calls.clone()]
            .lines()
            .map(str::trim)
            .collect();
        format!("{}::new({}){calls}", self.kind, arguments.join(", "))
    }

    /// The script's text with another version and source.
    pub fn moved_to(&self, version: &str, source: &Source) -> Result<String> {
        ensure!(
            self.kind == source.type_name(),
            "its source is a {}, and the new one is not",
            self.kind
        );
        let mut edits = vec![(self.version.clone(), format!("{version:?}"))];
        let indent = &self.text[self.calls.clone()];
        let indent = if source.calls().is_empty() {
            ""
        } else {
            &indent[..indent.len() - indent.trim_start().len()]
        };
        edits.push((self.calls.clone(), format!("{indent}{}", source.calls())));
        edits.extend(
            self.arguments.iter().cloned().zip(
                source
                    .arguments()
                    .iter()
                    .map(|(_, value)| format!("{value:?}")),
            ),
        );
        edits.sort_by_key(|(range, _)| std::cmp::Reverse(range.start));
        let mut text = self.text.to_owned();
        for (range, new) in edits {
            text.replace_range(range, &new);
        }
        Ok(text)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_librarys_own_literals_change() {
        let text = r#"const SUM: &str = "aa"; // 1.0
            Library::new("foo", "1.0").depends_on(Library::new("bar", "1.0").source(Archive::new("bar", "bb")))
                .source(Archive::new("foo-1.0", SUM).debian("foo", "sid").keep_top_dir())
                .earlier(Pin::new("0.9").source(Archive::new("foo-0.9", "cc")))"#;
        let source = Source::Archive {
            location: "foo-2.0".into(),
            sha256: "dd".into(),
            debian: None,
        };
        let expected = text
            .replace(r#""aa""#, r#""dd""#)
            .replace(r#""foo", "1.0""#, r#""foo", "2.0""#)
            .replace(
                r#""foo-1.0", SUM).debian("foo", "sid")"#,
                r#""foo-2.0", SUM)"#,
            );
        assert_eq!(
            Recipe::find(text, Some("libfoo"))
                .unwrap()
                .moved_to("2.0", &source)
                .unwrap(),
            expected
        );
        assert!(
            Recipe::find(text, None)
                .err()
                .unwrap()
                .to_string()
                .contains("bar, foo; choose one")
        );
    }
}
