//! The names in braces, such as `{source}`, that stand for what is known only when a build runs.
//! A plan keeps them as names, so its text is the same on every machine and can be part of a key.
//! Replacement is one pass, so a value is never searched for placeholders itself.

use crate::error::{Result, bail};
use crate::recipe::PATH_PLACEHOLDER;

/// A name in braces. [`Build`](crate::Build) documents the names that are meant for recipes, and
/// the rest are for sysforge's own steps.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Placeholder<'a> {
    /// The directory with the patched copy of the source.
    Source,
    /// The directory in which the build runs.
    Build,
    /// The directory into which it installs.
    Prefix,
    /// `{prefix:NAME}`: the prefix of a dependency.
    PrefixOf(&'a str),
    /// `{has:NAME}`: 1 if the build is made against that dependency, and 0 if not.
    Has(&'a str),
    /// A path that the recipe gave to a setter such as `env_path`, with its braces percent-encoded.
    Path(&'a str),
    Cc,
    Cxx,
    Ar,
    Ranlib,
    CFlags,
    CxxFlags,
    LdFlags,
    /// The root of ROCm.
    Rocm,
    Jobs,
    /// The recipe's `subdir` of the source.
    Project,
    /// The top of the workspace.
    Work,
    /// `DESTDIR`. A build is configured for a prefix that is the same on every machine, and really
    /// installs below this directory.
    Destdir,
    /// The target's name for `configure --host`.
    ConfigureHost,
    /// The archiver, followed by `rc` or the like where the Makefile has `AR = ar rc`.
    MakeAr,
    /// The text of Meson's file about the toolchain and the target.
    MesonMachine,
    /// pkg-config's search path, with commas.
    MesonPkgConfigPath,
    CMake(CMakeValue),
}

/// The placeholders in CMake's arguments.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum CMakeValue {
    /// Ninja or Makefiles, whichever this machine has.
    Generator,
    /// The compilers and their launcher, as CMake's lists.
    Cc,
    Cxx,
    Launcher,
    /// The archiver and ranlib, each as a single program.
    Ar,
    Ranlib,
    /// The user's toolchain file.
    Toolchain,
    /// The directories to which a cross build confines its searches.
    Roots,
    /// The arguments that name the target and its SDK.
    Platform,
    /// The arguments that name programs and directories which CMake would otherwise search for.
    Tools,
    /// The arguments that have CMake tell the watcher what it searches for.
    Trace,
    /// The arguments that name the project's static libraries as the targets to build.
    Archives,
}

impl<'a> Placeholder<'a> {
    fn named(name: &'a str) -> Option<Self> {
        if let Some(dependency) = name.strip_prefix("prefix:") {
            return Some(Self::PrefixOf(dependency));
        }
        if let Some(dependency) = name.strip_prefix("has:") {
            return Some(Self::Has(dependency));
        }
        if let Some(encoded) = name.strip_prefix(PATH_PLACEHOLDER) {
            return Some(Self::Path(encoded));
        }
        Some(match name {
            "source" => Self::Source,
            "build" => Self::Build,
            "prefix" => Self::Prefix,
            "cc" => Self::Cc,
            "cxx" => Self::Cxx,
            "ar" => Self::Ar,
            "ranlib" => Self::Ranlib,
            "cflags" => Self::CFlags,
            "cxxflags" => Self::CxxFlags,
            "ldflags" => Self::LdFlags,
            "rocm" => Self::Rocm,
            "jobs" => Self::Jobs,
            "project" => Self::Project,
            "work" => Self::Work,
            "destdir" => Self::Destdir,
            "configure-host" => Self::ConfigureHost,
            "make-ar" => Self::MakeAr,
            "meson-machine" => Self::MesonMachine,
            "meson-pkg-config-path" => Self::MesonPkgConfigPath,
            "cmake-generator" => Self::CMake(CMakeValue::Generator),
            "cmake-cc" => Self::CMake(CMakeValue::Cc),
            "cmake-cxx" => Self::CMake(CMakeValue::Cxx),
            "cmake-launcher" => Self::CMake(CMakeValue::Launcher),
            "cmake-ar" => Self::CMake(CMakeValue::Ar),
            "cmake-ranlib" => Self::CMake(CMakeValue::Ranlib),
            "cmake-toolchain" => Self::CMake(CMakeValue::Toolchain),
            "cmake-roots" => Self::CMake(CMakeValue::Roots),
            "cmake-platform" => Self::CMake(CMakeValue::Platform),
            "cmake-tools" => Self::CMake(CMakeValue::Tools),
            "cmake-trace" => Self::CMake(CMakeValue::Trace),
            "cmake-archives" => Self::CMake(CMakeValue::Archives),
            _ => return None,
        })
    }
}

/// What a placeholder stands for.
pub(crate) enum Value {
    Text(String),
    /// A command or flags. As a whole argument, each word becomes an argument of its own.
    Words(Vec<String>),
}

impl Value {
    pub(crate) fn into_text(self) -> String {
        match self {
            Self::Text(text) => text,
            Self::Words(mut words) => {
                for word in &mut words {
                    // A path with a space must stay one word, and double quotes say that to both sh
                    // and Windows. A word that has quotes of its own is passed on as it was typed.
                    if word.contains(' ') && !word.contains('"') {
                        *word = format!("\"{word}\"");
                    }
                }
                words.join(" ")
            }
        }
    }
}

/// Gives each placeholder its value.
pub(crate) type Values<'a> = &'a dyn Fn(Placeholder<'_>) -> Result<Value>;

/// A placeholder at the start of a text.
struct Leading<'a> {
    placeholder: Placeholder<'a>,
    /// As it is written, with its braces.
    written: &'a str,
    rest: &'a str,
}

fn leading(text: &str) -> Option<Leading<'_>> {
    let (name, rest) = text.strip_prefix('{')?.split_once('}')?;
    Some(Leading {
        placeholder: Placeholder::named(name)?,
        written: &text[..text.len() - rest.len()],
        rest,
    })
}

/// Makes `text` stand for itself, by doubling the braces of what would be a placeholder.
pub(crate) fn escape(text: &str) -> String {
    let mut done = String::new();
    let mut rest = text;
    while let Some(brace) = rest.find('{') {
        done += &rest[..brace];
        rest = &rest[brace..];
        if let Some(found) = leading(rest)
            && !done.ends_with('$')
        {
            done.push('{');
            done += found.written;
            done.push('}');
            rest = found.rest;
        } else {
            done.push('{');
            rest = &rest[1..];
        }
    }
    done + rest
}

/// Replaces the placeholders in `text`. `{{source}}` becomes `{source}`, and `${prefix}`, which
/// belongs to a shell or to pkg-config, stays as it is.
pub(crate) fn expand(text: &str, values: Values<'_>) -> Result<String> {
    if text.contains('\0') {
        bail!(
            Config,
            "{text:?} holds a NUL character, which no command can be given"
        );
    }
    let mut done = String::new();
    let mut rest = text;
    while let Some(brace) = rest.find('{') {
        let follows_dollar = rest[..brace].ends_with('$');
        done += &rest[..brace];
        rest = &rest[brace..];
        if let Some(doubled) = leading(&rest[1..])
            && let Some(after) = doubled.rest.strip_prefix('}')
        {
            done += doubled.written;
            rest = after;
        } else if let Some(found) = leading(rest)
            && !follows_dollar
        {
            done += &values(found.placeholder)?.into_text();
            rest = found.rest;
        } else {
            done.push('{');
            rest = &rest[1..];
        }
    }
    Ok(done + rest)
}

/// Like [`expand`], but an argument that is just a placeholder keeps its words apart.
pub(crate) fn expand_arguments(arguments: &[String], values: Values<'_>) -> Result<Vec<String>> {
    let mut all = Vec::new();
    for argument in arguments {
        match leading(argument) {
            Some(found) if found.rest.is_empty() => match values(found.placeholder)? {
                Value::Text(text) => all.push(text),
                Value::Words(mut words) => all.append(&mut words),
            },
            _ => all.push(expand(argument, values)?),
        }
    }
    Ok(all)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn values(placeholder: Placeholder<'_>) -> Result<Value> {
        Ok(Value::Words(vec![
            format!("{placeholder:?}"),
            "{build}".into(),
        ]))
    }

    #[test]
    fn only_placeholders_are_replaced_and_only_once() {
        let text = "{source} {{prefix}} ${prefix} {other} {prefix:z} {";
        assert_eq!(
            expand(text, &values).unwrap(),
            "Source {build} {prefix} ${prefix} {other} PrefixOf(\"z\") {build} {"
        );
        assert_eq!(
            expand_arguments(&["{cc}".into(), "x{cc}".into()], &values).unwrap(),
            ["Cc", "{build}", "xCc {build}"]
        );
        let dollar: Values<'_> = &|_| Ok(Value::Text("$".into()));
        assert_eq!(expand("{source}{build}", dollar).unwrap(), "$$");
    }

    #[test]
    fn any_escaped_text_stands_for_itself() {
        let pieces = ["{", "}", "$", "cc", "{cc}", "{prefix}", "{has:z}", " ", "é"];
        let mut rng = testkit::Rng(3);
        for _ in 0..5000 {
            let text: String = (0..rng.below(7)).map(|_| rng.pick(&pieces)).collect();
            assert_eq!(expand(&escape(&text), &values).unwrap(), text);
        }
    }
}
