//! Replacing `{source}` and its like. Replacement is one pass, so a value is never read again.

use crate::error::{Result, bail};
use crate::recipe::{PATH_PLACEHOLDER, decode_path};

const NAMES: &[&str] = &[
    "source",
    "build",
    "prefix",
    "cc",
    "cxx",
    "ar",
    "cflags",
    "cxxflags",
    "ldflags",
    "jobs",
    // For sysforge's own steps.
    "project",
    "work",
    "destdir",
    "ranlib",
    "launcher",
    "cc-program",
    "cxx-program",
    "ar-path",
    "ranlib-path",
    "generator",
    "triplet",
    "cmake-roots",
    "cmake-toolchain",
    "pkg-config-path",
];

/// A placeholder's value, as words.
pub(super) type Lookup<'a> = &'a dyn Fn(&str) -> Result<Vec<String>>;

/// The placeholder that `text` starts with, and what follows it.
fn leading(text: &str) -> Option<(&str, &str)> {
    let (name, rest) = text.strip_prefix('{')?.split_once('}')?;
    let is_known = NAMES.contains(&name) || name.starts_with("prefix:") || name.starts_with(PATH_PLACEHOLDER);
    is_known.then_some((name, rest))
}

/// Calls `replace` for each placeholder, telling it whether the placeholder is in double braces.
fn rewrite(text: &str, replace: &dyn Fn(&str, bool) -> Result<String>, unescape: bool) -> Result<String> {
    let (mut done, mut rest) = (String::new(), text);
    while let Some(brace) = rest.find('{') {
        done.push_str(&rest[..brace]);
        rest = &rest[brace..];
        let doubled = leading(&rest[1..]).and_then(|(name, after)| Some((name, after.strip_prefix('}')?)));
        if let Some((name, after)) = doubled.filter(|_| unescape) {
            done.push_str(&replace(name, true)?);
            rest = after;
        } else if let Some((name, after)) = leading(rest).filter(|_| !done.ends_with('$')) {
            done.push_str(&replace(name, false)?);
            rest = after;
        } else {
            done.push('{');
            rest = &rest[1..];
        }
    }
    Ok(done + rest)
}

/// Makes `text` stand for itself.
pub(super) fn escape(text: &str) -> String {
    rewrite(text, &|name, _| Ok(format!("{{{{{name}}}}}")), false).unwrap_or_default()
}

fn words(name: &str, lookup: Lookup<'_>) -> Result<Vec<String>> {
    match name.strip_prefix(PATH_PLACEHOLDER) {
        Some(encoded) => Ok(vec![decode_path(encoded)?]),
        None => lookup(name),
    }
}

pub(super) fn expand(text: &str, lookup: Lookup<'_>) -> Result<String> {
    if text.contains('\0') {
        bail!(Config, "{text:?} holds a NUL character, which no command can be given");
    }
    rewrite(
        text,
        &|name, is_literal| Ok(if is_literal { format!("{{{name}}}") } else { words(name, lookup)?.join(" ") }),
        true,
    )
}

/// Like [`expand`], but an argument that is just a placeholder keeps its words apart.
pub(super) fn expand_arguments(arguments: &[String], lookup: Lookup<'_>) -> Result<Vec<String>> {
    let mut all = Vec::new();
    for argument in arguments {
        match leading(argument) {
            Some((name, "")) => all.extend(words(name, lookup)?),
            _ => all.push(expand(argument, lookup)?),
        }
    }
    Ok(all)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn lookup(name: &str) -> Result<Vec<String>> {
        Ok(vec![name.to_uppercase(), "{build}".into()])
    }

    #[test]
    fn only_placeholders_are_replaced_and_only_once() {
        let text = "{source} {{prefix}} ${prefix} {other} {prefix:z} {";
        assert_eq!(expand(text, &lookup).unwrap(), "SOURCE {build} {prefix} ${prefix} {other} PREFIX:Z {build} {");
        assert_eq!(expand(&escape(text), &lookup).unwrap(), text);
        assert_eq!(
            expand_arguments(&["{cc}".into(), "x{cc}".into()], &lookup).unwrap(),
            ["CC", "{build}", "xCC {build}"]
        );
    }
}
