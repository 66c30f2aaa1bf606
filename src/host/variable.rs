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
        let text = text.trim();
        // Quotes survive in `docker --env-file` and in CI settings pages.
        let unquoted = ['"', '\''].into_iter().find_map(|quote| {
            text.strip_prefix(quote)?
                .strip_suffix(quote)
                .filter(|inner| !inner.contains(quote))
        });
        Self {
            name: name.to_owned(),
            text: unquoted.unwrap_or(text).trim().to_owned(),
            was_quoted: unquoted.is_some(),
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
        let items = self
            .text
            .split(|c: char| c == ',' || c == ';' || c.is_whitespace());
        unique(items.filter(|item| !item.is_empty()).map(str::to_owned))
    }

    /// The items of [`to_list`](Self::to_list), each checked with [`one_of`](Self::one_of) and
    /// spelt as in `known`.
    pub fn to_list_of<'a>(&self, known: &[&'a str]) -> Result<Vec<&'a str>> {
        let items: Result<Vec<&str>> = self
            .to_list()
            .iter()
            .map(|item| self.one_of(item, known))
            .collect();
        Ok(unique(items?))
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
        known
            .iter()
            .copied()
            .find(|name| fold(name) == folded)
            .ok_or_else(|| {
                let guess = nearest(&folded, known).unwrap_or_default();
                self.invalid(&format!(
                    "`{item}` is unknown; did you mean `{guess}`?\nKnown: {}",
                    known.join(", ")
                ))
            })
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

    /// Items that are paths or URLs. A space separates two only where it cannot be part of a path.
    pub(crate) fn to_locations(&self, keywords: &[&str]) -> Vec<String> {
        let stands_alone = |word: &str| {
            word.contains("://")
                || keywords
                    .iter()
                    .any(|keyword| keyword.eq_ignore_ascii_case(word))
                || typed_path(word.split('#').next().unwrap_or(word)).exists()
        };
        let mut items = Vec::new();
        let is_separator = |at: usize, c: char| {
            // A password may hold either, and must not be torn into parts that nothing would redact.
            let in_authority = self.text[..at]
                .rsplit_once("://")
                .is_some_and(|(_, host)| !host.contains(['/', '@', ' ']));
            let before_host = self.text[at..]
                .split(['/', ' '])
                .next()
                .is_some_and(|rest| rest.contains('@'));
            c == '\n' || (matches!(c, ',' | ';') && !(in_authority && before_host))
        };
        let lines: String = self
            .text
            .char_indices()
            .map(|(at, c)| if is_separator(at, c) { '\n' } else { c })
            .collect();
        for piece in lines
            .lines()
            .map(str::trim)
            .filter(|piece| !piece.is_empty())
        {
            if !typed_path(piece).exists() && piece.split_whitespace().all(stands_alone) {
                items.extend(piece.split_whitespace().map(str::to_owned));
            } else {
                items.push(piece.to_owned());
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
        let power = ["", "k", "m", "g", "t"]
            .iter()
            .position(|u| *u == unit.trim_end_matches(['i', 'b']));
        match (number.trim().parse::<f64>(), power) {
            (Ok(number), Some(power)) if number >= 0.0 => {
                Ok((number * (1u64 << (10 * power)) as f64) as u64)
            }
            _ => Err(self.invalid("use a size such as 500M or 10G")),
        }
    }
}

/// Whether words that were quoted as a whole are several arguments. Such quotes may be a settings
/// page's, or else they hold one argument together, as in `"CFLAGS=-O1 -g"`.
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
