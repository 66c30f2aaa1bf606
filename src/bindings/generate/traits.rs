//! Adding to bindgen's output the traits that bindgen does not implement.

use super::any_of;
use crate::bindings::{Bindings, EnumStyle};
use crate::error::Result;

/// The macro that makes an [`EnumStyle::FlagSet`] of one of bindgen's bitfield enums.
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

/// `rust` with the traits that the recipe asks for.
pub(super) fn add(bindings: &Bindings, rust: &str) -> Result<String> {
    let mut text = rust.to_owned() + &flag_sets(bindings, rust)?;
    if bindings.always_debug {
        text = text.replace(
            "#[derive(Copy, Clone)]\npub struct ",
            "#[derive(Debug, Copy, Clone)]\npub struct ",
        );
        text += &debug_for_unions(bindings, rust)?;
    }
    Ok(text)
}

fn debug_for_unions(bindings: &Bindings, rust: &str) -> Result<String> {
    let own_debug = any_of(&bindings.own_debug)?;
    let mut text = String::new();
    for line in rust.lines() {
        if let Some(rest) = line.strip_prefix("pub union ")
            && let Some(name) = rest.strip_suffix(" {")
            && !own_debug.is_match(name)
        {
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

/// The macro [`FLAG_SET`] and its calls, or nothing if no enum has that style.
fn flag_sets(bindings: &Bindings, rust: &str) -> Result<String> {
    let mut set_patterns = Vec::new();
    let mut other_patterns = Vec::new();
    for (pattern, style) in &bindings.enum_styles {
        match style {
            EnumStyle::FlagSet => set_patterns.push(pattern.clone()),
            _ => other_patterns.push(pattern.clone()),
        }
    }
    let sets = any_of(&set_patterns)?;
    let others = any_of(&other_patterns)?;
    let is_default = bindings.default_enum_style == EnumStyle::FlagSet;
    let mut calls = String::new();
    for line in rust.lines() {
        if let Some(rest) = line.strip_prefix("pub struct ")
            && let Some((name, integer)) = rest.split_once('(')
            && (sets.is_match(name) || (is_default && !others.is_match(name)))
            && rust.contains(&format!("BitOrAssign for {name} {{"))
        {
            let is_wide = integer.contains("long") || integer.contains("64");
            let conversions = if is_wide { "u64" } else { "i32, u32, u64" };
            calls += &format!("sysforge_flag_set!({name}: {conversions});\n");
        }
    }
    if !calls.is_empty() {
        calls.insert_str(0, FLAG_SET);
    }
    Ok(calls)
}
