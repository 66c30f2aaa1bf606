//! This module changes the version and the source in a `build.rs` that people may have edited.
//!
//! Only the bytes of the literals and setters in question are replaced, so the script keeps its
//! layout and its comments.

mod find;

use super::identity::essence;
use super::source::PinnedSource;
use anyhow::{Context, Result, bail, ensure};
use find::{FoundRecipe, Literal, SourceCall};
use std::ops::Range;

/// One library in a script, whose version and source are made of string literals.
pub struct EditableRecipe<'a> {
    script: &'a str,
    pub name: String,
    version: Literal,
    source: SourceCall,
}

/// New text for some bytes of the script.
struct Replacement {
    range: Range<usize>,
    text: String,
}

impl Replacement {
    fn new(range: &Range<usize>, text: &str) -> Self {
        Self {
            range: range.clone(),
            text: text.to_owned(),
        }
    }

    fn of_literal(literal: &Literal, value: &str) -> Self {
        Self::new(&literal.range, &format!("{value:?}"))
    }
}

impl<'a> EditableRecipe<'a> {
    /// The only recipe in `script`, or else the one that is called `name`.
    pub fn find(script: &'a str, name: Option<&str>) -> Result<Self> {
        let mut recipes = find::recipes(script).context("it is not valid Rust")?;
        if recipes.len() > 1 {
            let names = Vec::from_iter(recipes.iter().filter_map(name_of)).join(", ");
            let wanted = name.map(essence);
            recipes.retain(|recipe| wanted.is_some() && name_of(recipe).map(essence) == wanted);
            ensure!(
                recipes.len() == 1 || names.is_empty(),
                "it has the recipes {names}; choose one with `--name`"
            );
        }
        if let Some(FoundRecipe { library, source }) = recipes.pop()
            && let Some(name) = library.name
            && let Some(version) = library.version
            && let Some(source) = source
        {
            return Ok(Self {
                script,
                name: name.value,
                version,
                source,
            });
        }
        bail!(
            "the arguments of the recipe's `Library::new` and of its source must be string \
             literals or constants"
        )
    }

    pub fn version(&self) -> &str {
        &self.version.value
    }

    /// The recipe's source, as an expression in which `new` needs no constants.
    pub fn source(&self) -> String {
        let mut literals = Vec::new();
        for argument in &self.source.arguments {
            literals.push(&self.script[argument.range.clone()]);
        }
        let mut code = format!("{}::new({})", self.source.type_name, literals.join(", "));
        for setter in &self.source.version_setters {
            code.extend(self.script[setter.range.clone()].lines().map(str::trim));
        }
        code
    }

    /// The script's text with another version and source.
    pub fn moved_to(&self, version: &str, source: &PinnedSource) -> Result<String> {
        ensure!(
            self.source.type_name == source.type_name(),
            "its source is a {}, and the new one is not",
            self.source.type_name
        );
        let mut replacements = self.replace_version_setters(&source.setters());
        replacements.push(Replacement::of_literal(&self.version, version));
        for (literal, value) in self.source.arguments.iter().zip(source.arguments()) {
            replacements.push(Replacement::of_literal(literal, &value));
        }
        replacements.sort_by_key(|replacement| replacement.range.start);

        let mut script = String::new();
        let mut copied = 0;
        for Replacement { range, text } in replacements {
            ensure!(
                copied <= range.start,
                "the recipe uses {} for two things that need different values",
                &self.script[range]
            );
            script += &self.script[copied..range.start];
            script += &text;
            copied = range.end;
        }
        Ok(script + &self.script[copied..])
    }

    /// Removes the source's setters for the old version, and puts `new_setters` where the first of
    /// them was.
    fn replace_version_setters(&self, mut new_setters: &str) -> Vec<Replacement> {
        let SourceCall {
            end,
            version_setters,
            ..
        } = &self.source;
        if version_setters.is_empty() {
            return vec![Replacement::new(&(*end..*end), new_setters)];
        }
        let mut replacements = Vec::new();
        for setter in version_setters {
            // A call that goes takes its line along, unless a comment comes before it.
            if new_setters.is_empty() && self.script[setter.gap.clone()].trim().is_empty() {
                replacements.push(Replacement::new(&(setter.gap.start..setter.range.end), ""));
            } else {
                replacements.push(Replacement::new(&setter.range, new_setters));
            }
            new_setters = "";
        }
        replacements
    }
}

fn name_of(recipe: &FoundRecipe) -> Option<&str> {
    Some(&recipe.library.name.as_ref()?.value)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn archive() -> PinnedSource {
        PinnedSource::Archive {
            location: "foo-2.0".into(),
            sha256: "new".into(),
            debian: None,
        }
    }

    fn moved(script: &str, source: &PinnedSource) -> Result<String> {
        EditableRecipe::find(script, Some("libfoo"))?.moved_to("2.0", source)
    }

    #[test]
    fn only_the_librarys_own_literals_change() {
        let script = r#"const SUM: &str = "old"; // 1.0
            fn main() {
                Library::new("foo", "1.0")
                    .depends_on(Library::new("bar", "1.0").source(Archive::new("bar", "bb")))
                    .source(Archive::new("foo-1.0", SUM).debian("foo", "sid").keep_top_dir())
                    .earlier(Pin::new("0.9").source(Archive::new("foo-0.9", "cc")));
            }"#;
        let expected = script
            .replace("old", "new")
            .replace(r#""foo", "1.0""#, r#""foo", "2.0""#)
            .replace("foo-1.0", "foo-2.0")
            .replace(r#".debian("foo", "sid")"#, "");
        assert_eq!(moved(script, &archive()).unwrap(), expected);
        let error = EditableRecipe::find(script, None).err().unwrap();
        assert!(error.to_string().contains("bar, foo; choose one"));
    }

    #[test]
    fn names_are_followed_by_scope_and_comments_are_not_code() {
        let script = r#"// Größe: Library::new("foo", "0.1").source(Archive::new("a", "b"))
            fn bar() -> Library {
                const URL: &str = "bar";
                Library::new("bar", "3").source(Archive::new(URL, "bb"))
            }
            fn main() {
                let sum: &str = "old";
                let archive = sysforge::Archive::new(URL, /* :) */ sum);
                let foo = Library::new("foo", VERSION).when(true, |foo| foo.cxx());
                link_all(vec![foo.source(archive), bar()]);
            }
            const URL: &str = "foo-1.0";
            static VERSION: &str = "1.0";"#;
        for start in ["", "\u{feff}", "#!/usr/bin/env cargo\n"] {
            let script = format!("{start}{}", script.replace('\n', "\r\n"));
            let expected = script.replace("old", "new").replace("1.0", "2.0");
            assert_eq!(moved(&script, &archive()).unwrap(), expected);
        }
    }

    #[test]
    fn the_setters_of_the_old_version_go_and_comments_stay() {
        let script = |version: &str, commit: &str, setters: &str| {
            let source = format!("Git::new(\"url\", {commit:?}){setters},\n");
            format!("fn main() {{ Library::new(\"foo\", {version:?}).source({source}); }}")
        };
        for (old, tag, new) in [
            ("", Some("v2"), ".tag(\"v2\")"),
            (
                "\n  .tag(\"v1\")\n  .mirror(f(1))",
                Some("v2"),
                "\n  .tag(\"v2\")",
            ),
            ("\n  .tag(\"v1\")", None, ""),
            (" // why\n  .tag(\"v1\")", None, " // why\n  "),
        ] {
            let source = PinnedSource::Git {
                url: "url".into(),
                commit: "new".into(),
                tag: tag.map(str::to_owned),
            };
            let moved = moved(&script("1.0", "old", old), &source);
            assert_eq!(moved.unwrap(), script("2.0", "new", new));
        }
    }

    #[test]
    fn a_recipe_that_cannot_be_edited_is_refused() {
        for (body, expected) in [
            (r#"Library::new("foo", "1").source("#, "not valid Rust"),
            (
                r#"Library::new("foo", "1").source(github("foo"));
                   Library::new("bar", "1").source(Archive::new("a", "b"));"#,
                "string literals or constants",
            ),
            (
                r#"let v = "1"; Library::new("foo", v).source(Archive::new(v, "b"));"#,
                "two things",
            ),
            (
                r#"Library::new("foo", "1").source(Directory::new("a"));"#,
                "is a Directory",
            ),
        ] {
            let error = moved(&format!("fn main() {{ {body} }}"), &archive()).unwrap_err();
            assert!(error.to_string().contains(expected), "{error}");
        }
    }
}
