//! The traits that bindgen does not implement, added to its output.

use super::generate::whole;
use super::{Bindings, EnumStyle};
use crate::error::Result;

const FLAG_SET: &str = "macro_rules! sysforge_flag_set {
    ($name:ident: $($integer:ty),*) => {
        impl $name {
            /// The flags of both. Unlike `|`, this works in a constant.
            #[must_use]
            pub const fn union(self, other: Self) -> Self {
                Self(self.0 | other.0)
            }
            /// Whether all of `other` are set.
            pub const fn contains(self, other: Self) -> bool {
                self.0 & other.0 == other.0
            }
        }
        impl Default for $name {
            fn default() -> Self {
                Self(0)
            }
        }
        impl ::core::ops::Not for $name {
            type Output = Self;
            #[inline]
            fn not(self) -> Self {
                Self(!self.0)
            }
        }
        $(impl From<$name> for $integer {
            #[inline]
            fn from(flags: $name) -> Self {
                flags.0 as Self
            }
        })*
    };
}
";

pub(super) fn add(bindings: &Bindings, rust: &str) -> Result<String> {
    let mut text = rust.to_owned() + &flag_sets(bindings, rust)?;
    if bindings.always_debug {
        text = text.replace(
            "#[derive(Copy, Clone)]\npub struct ",
            "#[derive(Debug, Copy, Clone)]\npub struct ",
        );
        let is_own = whole(&bindings.own_debug)?;
        let unions = rust
            .lines()
            .filter_map(|line| line.strip_prefix("pub union ")?.strip_suffix(" {"));
        for name in unions.filter(|name| !is_own.is_match(name)) {
            text += &format!(
                "impl ::core::fmt::Debug for {name} {{
    fn fmt(&self, f: &mut ::core::fmt::Formatter<'_>) -> ::core::fmt::Result {{
        f.debug_struct(\"union\").finish_non_exhaustive()
    }}
}}
"
            );
        }
    }
    Ok(text)
}

fn flag_sets(bindings: &Bindings, rust: &str) -> Result<String> {
    let patterns = |is_set: bool| -> Vec<String> {
        let styles = bindings
            .enum_styles
            .iter()
            .filter(|(_, style)| (*style == EnumStyle::FlagSet) == is_set);
        styles.map(|(pattern, _)| pattern.clone()).collect()
    };
    let (sets, others) = (whole(&patterns(true))?, whole(&patterns(false))?);
    let is_default = bindings.default_enum_style == EnumStyle::FlagSet;
    let mut calls = String::new();
    for line in rust.lines() {
        let Some((name, integer)) = line
            .strip_prefix("pub struct ")
            .and_then(|rest| rest.split_once('('))
        else {
            continue;
        };
        let is_flags = rust.contains(&format!("BitOrAssign for {name} {{"));
        if is_flags && (sets.is_match(name) || (is_default && !others.is_match(name))) {
            let is_wide = integer.contains("long") || integer.contains("64");
            calls += &format!(
                "sysforge_flag_set!({name}: {});\n",
                if is_wide { "u64" } else { "i32, u32, u64" }
            );
        }
    }
    Ok(if calls.is_empty() {
        calls
    } else {
        format!("{FLAG_SET}{calls}")
    })
}
