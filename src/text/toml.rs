//! This module lists the values in a TOML file, each under its dotted key.
//!
//! A whole parser would add seconds to every user's first build. This one reads only Cargo's
//! configuration, which Cargo has checked, so it passes over a line that it does not understand.

use super::split_json_string;

/// How deep arrays and inline tables may be nested.
const MOST_DEPTH: usize = 16;

/// A string, or the text of another plain value. The items of an array all have the array's key.
#[derive(Debug, PartialEq)]
pub(crate) struct TomlValue {
    pub(crate) key: String,
    pub(crate) text: String,
}

/// The values in `toml`, in order.
pub(crate) fn toml_values(toml: &str) -> Vec<TomlValue> {
    let mut scanner = Scanner {
        rest: toml.trim_start_matches('\u{feff}'),
        values: Vec::new(),
    };
    let mut table = String::new();
    while !scanner.rest.is_empty() {
        if scanner.take('[') {
            scanner.take('[');
            table = scanner.key() + ".";
        } else {
            scanner.pair(&table, 0);
        }
        scanner.until(&['\n']);
        scanner.skip_blanks();
    }
    scanner.values
}

struct Scanner<'a> {
    rest: &'a str,
    values: Vec<TomlValue>,
}

impl<'a> Scanner<'a> {
    /// Takes the text before the first of `ends`.
    fn until(&mut self, ends: &[char]) -> &'a str {
        let end = self.rest.find(ends).unwrap_or(self.rest.len());
        let (text, rest) = self.rest.split_at(end);
        self.rest = rest;
        text
    }

    /// Skips white space and comments.
    fn skip_blanks(&mut self) {
        self.rest = self.rest.trim_ascii_start();
        while self.rest.starts_with('#') {
            self.until(&['\n']);
            self.rest = self.rest.trim_ascii_start();
        }
    }

    /// Takes `mark`, if that comes next.
    fn take(&mut self, mark: char) -> bool {
        self.skip_blanks();
        let Some(rest) = self.rest.strip_prefix(mark) else {
            return false;
        };
        self.rest = rest;
        true
    }

    /// Takes a string, if one comes next. One of several lines keeps its escapes.
    fn string(&mut self) -> Option<String> {
        self.skip_blanks();
        for quotes in ["\"\"\"", "'''", "'"] {
            if let Some(open) = self.rest.strip_prefix(quotes) {
                let (text, rest) = open.split_once(quotes)?;
                // A string in triple quotes may end with a quote of its own.
                self.rest = rest.trim_start_matches(['"', '\'']);
                return Some(text.to_owned());
            }
        }
        let (text, rest) = split_json_string(self.rest)?;
        self.rest = rest;
        Some(text)
    }

    fn key(&mut self) -> String {
        let mut key = String::new();
        loop {
            if let Some(quoted) = self.string() {
                key += &quoted;
            }
            key += self.until(&['.', '=', ']', '\n']).trim_ascii();
            let Some(rest) = self.rest.strip_prefix('.') else {
                return key;
            };
            self.rest = rest;
            key.push('.');
        }
    }

    /// Reads `KEY = VALUE`. `table` is empty or ends with a dot.
    fn pair(&mut self, table: &str, depth: usize) -> Option<()> {
        let key = format!("{table}{}", self.key());
        self.rest = self.rest.strip_prefix('=')?;
        self.value(&key, depth)
    }

    fn value(&mut self, key: &str, depth: usize) -> Option<()> {
        if depth > MOST_DEPTH {
            return None;
        }
        if self.take('[') {
            while !self.take(']') {
                self.value(key, depth + 1)?;
                self.take(',');
            }
        } else if self.take('{') {
            while !self.take('}') {
                self.pair(&format!("{key}."), depth + 1)?;
                self.take(',');
            }
        } else {
            let text = match self.string() {
                Some(text) => text,
                None => self.plain_value()?.to_owned(),
            };
            let key = key.to_owned();
            self.values.push(TomlValue { key, text });
        }
        Some(())
    }

    /// Takes a number, a boolean or a date.
    fn plain_value(&mut self) -> Option<&'a str> {
        let text = self.until(&[',', ']', '}', '#', '\n']).trim_ascii();
        if text.is_empty() { None } else { Some(text) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn texts(toml: &str, key: &str) -> Vec<String> {
        let mut values = toml_values(toml);
        values.retain(|value| value.key == key);
        values.into_iter().map(|value| value.text).collect()
    }

    #[test]
    fn the_items_of_an_array_are_found_in_order_in_each_spelling() {
        const LAYOUTS: &[(&str, &[&str], &str)] = &[
            (
                "include = [",
                &[
                    "{ path = '@', optional = true },",
                    " # 'no'\r\n {path=\"@\"},\n",
                ],
                "] # 'no'",
            ),
            (
                "# include.path = 'no'\n",
                &[
                    "[[include]]\npath = '@'\n",
                    "[[ include ]]\noptional = true\npath=\"@\" # 'no'\n",
                ],
                "",
            ),
            ("include.path = [", &["'@',", "\n[\"@\"] ,"], "]"),
        ];
        let mut rng = testkit::Rng(1);
        for _ in 0..300 {
            let names = ["a.toml", "../b #].toml", "é=.toml"];
            let paths = Vec::from_iter((0..rng.below(4)).map(|_| rng.pick(&names)));
            let (start, forms, end) = rng.pick(LAYOUTS);
            let mut toml = start.to_owned();
            for path in &paths {
                toml += &rng.pick(forms).replace('@', path);
            }
            toml += end;
            toml += "\npaths = ['no']\n[env]\ninclude = 'no'\npath = 'no'";
            assert_eq!(texts(&toml, "include.path"), paths, "{toml}");
        }
    }

    #[test]
    fn a_key_is_found_in_each_of_its_spellings_and_in_no_other_place() {
        const LAYOUTS: &[&str] = &[
            "[net]\nproxy = \"no\"\n[ http ] # c\n# proxy = \"no\"\r\n proxy=VALUE # c\r\n",
            "\u{feff}http.\"proxy\" = VALUE",
            "http = { debug = true, proxy = VALUE }",
            "[target.'cfg(a = \"]\")']\nflags = [\n['a'],\n]\n[http]\nproxy = VALUE",
            "a = \"\"\"\n[http]\nproxy = 'no'\n\"\"\"\nhttp . proxy = VALUE",
            "a = [\"\"\"b=\"c\"\"\"\"]\n[http]\nproxy = VALUE",
            "not TOML\n[http]\nproxy = VALUE",
        ];
        let mut rng = testkit::Rng(1);
        for _ in 0..500 {
            let mut value = "h".to_owned();
            for _ in 0..rng.below(8) {
                value += rng.pick(&[":1", " ", "#", "=", ",", "[", "]", "{", "\\", "\"", "é"]);
            }
            let spelt = match rng.below(2) {
                0 => format!("'{value}'"),
                _ => format!("{value:?}"),
            };
            let toml = rng.pick(LAYOUTS).replace("VALUE", &spelt);
            assert_eq!(texts(&toml, "http.proxy"), [value], "{toml}");
        }
    }

    #[test]
    fn any_text_is_read_to_its_end() {
        let parts = ["[", "]", "{", "}", "=", ",", ".", "'", "\"", "#", "\n", "é"];
        let mut rng = testkit::Rng(2);
        for _ in 0..2000 {
            let junk: String = (0..rng.below(12)).map(|_| rng.pick(&parts)).collect();
            assert!(toml_values(&junk).len() <= junk.len(), "{junk}");
        }
        let deep = format!("a = {}\nb = true", "[".repeat(100_000));
        assert_eq!(texts(&deep, "b"), ["true"]);
    }
}
