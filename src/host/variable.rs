//! A variable's value, read as people type it.

use super::typed::{relative_hint, typed_path};
use crate::error::{Error, Result, error};
use crate::text::{nearest, split_words, unique};
use std::path::PathBuf;

/// The value of an environment variable, with readers that accept what people type.
///
/// Errors name the variable. It comes from [`var`](crate::var).
///
/// ```no_run
/// if let Some(value) = sysforge::var("FOO_FAST")? {
///     let fast: bool = value.to_bool()?; // 1, true, ON, yes, or their opposites
/// }
/// # Ok::<(), sysforge::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Variable {
    name: String,
    text: String,
    /// Whether quotes around the whole value were dropped.
    was_quoted: bool,
}

impl Variable {
    /// A value that was given under `name`.
    pub(crate) fn new(name: &str, text: &str) -> Self {
        let mut text = text.trim();
        let mut was_quoted = false;
        // Quotes survive in `docker --env-file` and in CI settings pages.
        if let Some(quote @ ('"' | '\'')) = text.chars().next()
            && let Some(inner) = text[1..].strip_suffix(quote)
            && !inner.contains(quote)
        {
            text = inner.trim();
            was_quoted = true;
        }
        Self {
            name: name.to_owned(),
            text: text.to_owned(),
            was_quoted,
        }
    }

    /// The name under which the value was found, with any target suffix.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The value, without surrounding white space.
    pub fn as_str(&self) -> &str {
        &self.text
    }

    /// The value as a switch.
    pub fn to_bool(&self) -> Result<bool> {
        match self.text.to_ascii_lowercase().as_str() {
            "1" | "true" | "on" | "yes" | "y" => Ok(true),
            "0" | "false" | "off" | "no" | "n" => Ok(false),
            _ => Err(self.invalid("use 1 or 0")),
        }
    }

    /// The items between commas, semicolons or white space, each once.
    pub fn to_list(&self) -> Vec<String> {
        let mut items = Vec::new();
        for item in self.text.replace([',', ';'], " ").split_whitespace() {
            items.push(item.to_owned());
        }
        unique(items)
    }

    /// The items of [`to_list`](Self::to_list), each checked with [`one_of`](Self::one_of) and
    /// spelt as in `known`.
    pub fn to_list_of<'a>(&self, known: &[&'a str]) -> Result<Vec<&'a str>> {
        let mut items = Vec::new();
        for item in self.to_list() {
            items.push(self.one_of(&item, known)?);
        }
        Ok(unique(items))
    }

    /// The value as a directory that exists. `~` is the home directory.
    pub fn to_dir(&self) -> Result<PathBuf> {
        let path = self.existing(&self.text)?;
        if !path.is_dir() {
            return Err(self.invalid("that is a file; name a directory"));
        }
        Ok(path)
    }

    /// Checks `item`, a part of this value, against the `known` names, ignoring case and the
    /// difference between `-` and `_`. The error offers the nearest name and lists them all.
    pub fn one_of<'a>(&self, item: &str, known: &[&'a str]) -> Result<&'a str> {
        let fold = |text: &str| text.to_ascii_lowercase().replace('-', "_");
        let folded = fold(item);
        for name in known {
            if fold(name) == folded {
                return Ok(name);
            }
        }
        let guess = nearest(&folded, known).unwrap_or_default();
        Err(self.invalid(&format!(
            "`{item}` is unknown; did you mean `{guess}`?\nKnown: {}",
            known.join(", ")
        )))
    }

    /// An error that shows the variable, its value and `advice`.
    pub(crate) fn invalid(&self, advice: &str) -> Error {
        error!(Config, "{}={}: {advice}", self.name, self.text)
    }

    /// `item`, a part of this value, as a path that exists.
    pub(crate) fn existing(&self, item: &str) -> Result<PathBuf> {
        let path = typed_path(item);
        if path.exists() {
            return Ok(path);
        }
        Err(self.invalid(&format!(
            "{} does not exist{}",
            path.display(),
            relative_hint(item)
        )))
    }

    /// The items of a list of paths, URLs and `keywords`. Commas, semicolons and line breaks
    /// separate them. A space does so only where it cannot be part of a path.
    pub(crate) fn to_locations(&self, keywords: &[&str]) -> Vec<String> {
        let mut lines = String::new();
        for (index, character) in self.text.char_indices() {
            let separates = matches!(character, ',' | ';') && !is_in_password(&self.text, index);
            lines.push(if separates { '\n' } else { character });
        }
        let is_location = |word: &str| {
            let without_hash = word.split('#').next().unwrap_or(word);
            word.contains("://")
                || keywords
                    .iter()
                    .any(|keyword| keyword.eq_ignore_ascii_case(word))
                || typed_path(without_hash).exists()
        };
        let mut items = Vec::new();
        for line in lines.lines() {
            let line = line.trim();
            if !typed_path(line).exists() && line.split_whitespace().all(is_location) {
                for word in line.split_whitespace() {
                    items.push(word.to_owned());
                }
            } else if !line.is_empty() {
                items.push(line.to_owned());
            }
        }
        items
    }

    /// The value as arguments, split as a shell would.
    pub(crate) fn to_words(&self) -> Result<Vec<String>> {
        let words = split_words(&self.text);
        if self.was_quoted && !words.as_deref().is_some_and(is_argument_list) {
            return Ok(vec![self.text.clone()]);
        }
        words.ok_or_else(|| self.invalid("a quote is left open"))
    }

    pub(crate) fn to_count(&self) -> Result<u64> {
        self.text
            .replace(['_', ','], "")
            .parse()
            .map_err(|_| self.invalid("use a whole number"))
    }

    /// Bytes, with an optional binary unit: `500M`, `1.5 GiB`.
    pub(crate) fn to_size(&self) -> Result<u64> {
        let lower = self.text.to_ascii_lowercase();
        let (number, unit) = lower.split_at(lower.find(char::is_alphabetic).unwrap_or(lower.len()));
        let shift = match unit.trim_end_matches(['i', 'b']) {
            "" => Some(0),
            "k" => Some(10),
            "m" => Some(20),
            "g" => Some(30),
            "t" => Some(40),
            _ => None,
        };
        match (number.trim().parse::<f64>(), shift) {
            (Ok(number), Some(shift)) if number >= 0.0 => {
                Ok((number * (1u64 << shift) as f64) as u64)
            }
            _ => Err(self.invalid("use a size such as 500M or 10G")),
        }
    }
}

/// Whether the character at `index` lies between a URL's `://` and its `@`. A password must not be
/// torn into parts, which nothing would redact.
fn is_in_password(text: &str, index: usize) -> bool {
    let Some((_, before)) = text[..index].rsplit_once("://") else {
        return false;
    };
    let after = text[index..].split(['/', ' ']).next().unwrap_or("");
    !before.contains(['/', '@', ' ']) && after.contains('@')
}

/// Whether words that were quoted as a whole are several arguments.
///
/// The quotes may come from a settings page, as in `"--enable-a --with-b=c"`. But they may also
/// hold one argument together, as in `"CFLAGS=-O1 -g"`. There, the first word is an assignment, and
/// the others are no options or assignments of their own.
fn is_argument_list(words: &[String]) -> bool {
    let Some((first, rest)) = words.split_first() else {
        return true;
    };
    let Some((name, _)) = first.split_once('=') else {
        return true;
    };
    let takes_flags = !name.starts_with('-') || name.to_uppercase().contains("FLAGS");
    rest.iter().all(|word| match word.strip_prefix('-') {
        Some(option) => option.starts_with('-') || !takes_flags,
        None => word.contains('='),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_as_people_type_them() {
        let value = |text| Variable::new("V", text);
        for yes in ["1", "true", "ON", " Yes\r\n", "\"1\""] {
            assert!(value(yes).to_bool().unwrap());
        }
        for no in ["0", "False", "off", "NO"] {
            assert!(!value(no).to_bool().unwrap());
        }
        assert_eq!(
            value("maybe").to_bool().unwrap_err().to_string(),
            "V=maybe: use 1 or 0"
        );
        assert_eq!(value("a, b;c  d,,a").to_list(), ["a", "b", "c", "d"]);
        assert_eq!(
            value("A-b, c;a_B").to_list_of(&["c", "a_b"]).unwrap(),
            ["a_b", "c"]
        );
        assert!(
            value("c d")
                .to_list_of(&["c"])
                .unwrap_err()
                .to_string()
                .starts_with("V=c d: `d` is unknown")
        );
        assert_eq!(value("1.5 GiB").to_size().unwrap(), 3 << 29);
        assert_eq!(value("500m").to_size().unwrap(), 500 << 20);
        assert_eq!(
            value("http://me:a;b,c@h,http://i;apt").to_locations(&[]),
            ["http://me:a;b,c@h", "http://i", "apt"]
        );
        for (text, count) in [
            (r#""CPPFLAGS=-DA=1 -DB=2""#, 1),
            ("'-DCMAKE_C_FLAGS=-O1 -g'", 1),
            ("'--with-name=a b'", 1),
            (r#""-DNAME=it's""#, 1),
            ("'--enable-a --with-b=c'", 2),
            ("'-DA=1 -DB=2'", 2),
            ("'A=1 B=2'", 2),
            ("'CC=gcc -m32'", 1),
            ("A=1 -j2", 2),
        ] {
            assert_eq!(value(text).to_words().unwrap().len(), count, "{text}");
        }
        assert!(value("5 parsecs").to_size().is_err());
        assert_eq!(
            value("apt http://x/y, /no such/dir").to_locations(&["apt"]),
            ["apt", "http://x/y", "/no such/dir"]
        );
    }
}
