//! `name: value` lines: the format of key inputs, manifests, records and events.

use std::fmt;

/// An ordered list of named values. A name may repeat.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Fields(Vec<(String, String)>);

impl Fields {
    /// Reads what `Display` wrote.
    pub fn parse(text: &str) -> Self {
        let mut pairs = Vec::new();
        for line in text.split('\n') {
            if let Some((name, value)) = line.split_once(": ") {
                pairs.push((name.to_owned(), unescape(value)));
            }
        }
        Self(pairs)
    }

    /// Appends a value.
    pub fn add(&mut self, name: &str, value: impl fmt::Display) {
        self.push(name, &value);
    }

    fn push(&mut self, name: &str, value: &dyn fmt::Display) {
        self.0.push((name.to_owned(), value.to_string()));
    }

    /// Appends each of `values` under one name.
    pub fn add_all(&mut self, name: &str, values: impl IntoIterator<Item = impl fmt::Display>) {
        for value in values {
            self.push(name, &value);
        }
    }

    /// Appends all of `other`.
    pub(crate) fn append(&mut self, other: &Self) {
        self.0.extend_from_slice(&other.0);
    }

    /// The first value of that name.
    pub fn get(&self, name: &str) -> Option<&str> {
        for (found, value) in &self.0 {
            if found == name {
                return Some(value);
            }
        }
        None
    }

    /// Every value of that name.
    pub fn all<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a str> {
        self.iter()
            .filter(move |(found, _)| *found == name)
            .map(|(_, value)| value)
    }

    /// Every name and value, in order.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0
            .iter()
            .map(|(name, value)| (name.as_str(), value.as_str()))
    }
}

impl fmt::Display for Fields {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (name, value) in &self.0 {
            let escaped = value.replace('\\', "\\\\").replace('\n', "\\n");
            writeln!(f, "{name}: {escaped}")?;
        }
        Ok(())
    }
}

fn unescape(value: &str) -> String {
    // Splitting at escaped backslashes first keeps `\\n` from being read as a line break.
    let mut pieces = Vec::new();
    for piece in value.split("\\\\") {
        pieces.push(piece.replace("\\n", "\n"));
    }
    pieces.join("\\")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_value_survives_a_round_trip() {
        let mut fields = Fields::default();
        fields.add_all("v", ["", "a: b", "x\ny: z", "\\n", "\\\n\\\\", "\r"]);
        assert_eq!(Fields::parse(&fields.to_string()), fields);
    }
}
