//! Leaving out of a set what Rust would pass wrongly, and listing all that is left out.

use super::unpassable::{Remedy, Unpassable};
use super::{ItemFilter, words};
use crate::bindings::Bindings;
use crate::error::Result;
use std::collections::{BTreeMap, BTreeSet};

/// The items that the recipe allows and that the set lacks, under the reason for each.
#[derive(Default)]
pub(super) struct Omissions {
    blocked: BTreeMap<String, BTreeSet<String>>,
    /// The types whose insides are hidden. They are listed only if the set has them.
    hidden: BTreeMap<String, BTreeSet<String>>,
}

impl Omissions {
    /// `reason` completes "Left out, as".
    pub(super) fn add(&mut self, name: &str, reason: &str) {
        let names = self.blocked.entry(reason.to_owned()).or_default();
        names.insert(name.to_owned());
    }

    pub(super) fn hide(&mut self, name: &str, reason: &str) {
        let names = self.hidden.entry(reason.to_owned()).or_default();
        names.insert(name.to_owned());
    }

    /// Has `bindings` leave out or hide each of `items`.
    pub(super) fn exclude(&mut self, bindings: &mut Bindings, items: &[Unpassable]) -> Result<()> {
        let filter = ItemFilter::of(bindings)?;
        for item in items {
            let Unpassable { name, file, .. } = item;
            let reason = format!("Rust cannot pass {} as C does", item.cause);
            if filter.blocks(name, file) {
                continue;
            }
            if item.remedy == Remedy::Hide {
                bindings.opaque.push(regex::escape(name));
                self.hide(name, &reason);
            } else if filter.allows(name, file) {
                bindings.blocked.push(regex::escape(name));
                self.add(name, &reason);
            }
        }
        Ok(())
    }

    /// The list as comments for the set `rust`.
    pub(super) fn to_comments(&self, rust: &str) -> String {
        let mentioned: BTreeSet<&str> = words(rust).collect();
        let mut comments = String::new();
        for (reason, names) in &self.blocked {
            comments += &format!("// Left out, as {reason}:\n");
            for name in names {
                comments += &format!("//   {name}\n");
            }
        }
        for (reason, names) in &self.hidden {
            let mut heading = format!("// Opaque, as {reason}:\n");
            for name in names {
                if mentioned.contains(name.as_str()) {
                    comments += &format!("{}//   {name}\n", std::mem::take(&mut heading));
                }
            }
        }
        comments
    }
}
