//! Replacing `{source}` and its like. Replacement is one pass, so a value is never read again.

use super::Run;
use crate::error::{Result, bail};
use crate::host::paths;
use crate::recipe::PATH_PLACEHOLDER;
use std::path::Path;

/// `{prefix:NAME}` is the prefix of a dependency.
pub(super) const DEPENDENCY_PLACEHOLDER: &str = "prefix:";

/// `{has:NAME}` is 1 if the build is made against that dependency, and 0 if not.
pub(super) const PRESENCE_PLACEHOLDER: &str = "has:";

pub(crate) struct Placeholder {
    pub(crate) name: &'static str,
    pub(crate) value: fn(&Run<'_>) -> Result<Value>,
}

pub(crate) enum Value {
    Text(String),
    /// A command or flags. As a whole argument, each word becomes an argument of its own.
    Words(Vec<String>),
}

impl Value {
    pub(crate) fn path(path: &Path) -> Self {
        Self::Text(paths::text(path))
    }

    pub(super) fn into_text(self) -> String {
        // Double quotes mean the same to sh and to Windows.
        let bounded = |word: String| {
            if word.contains(' ') {
                format!("\"{word}\"")
            } else {
                word
            }
        };
        match self {
            Self::Text(text) => text,
            Self::Words(words) => words
                .into_iter()
                .map(bounded)
                .collect::<Vec<String>>()
                .join(" "),
        }
    }
}

/// The placeholders that every build has. Those after `jobs` are for sysforge's own steps.
const COMMON: &[Placeholder] = &[
    Placeholder {
        name: "source",
        value: |run| Ok(Value::path(&run.workspace.source())),
    },
    Placeholder {
        name: "build",
        value: |run| Ok(Value::path(&run.build_dir())),
    },
    Placeholder {
        name: "prefix",
        value: |run| Ok(Value::path(&run.workspace.prefix())),
    },
    Placeholder {
        name: "cc",
        value: |run| Ok(Value::Words(run.tools()?.c.launched())),
    },
    Placeholder {
        name: "cxx",
        value: |run| Ok(Value::Words(run.tools()?.cxx.launched())),
    },
    Placeholder {
        name: "ar",
        value: |run| Ok(Value::Words(run.tools()?.ar.clone())),
    },
    Placeholder {
        name: "cflags",
        value: |run| Ok(Value::Words(run.tools()?.c.flags.clone())),
    },
    Placeholder {
        name: "cxxflags",
        value: |run| Ok(Value::Words(run.tools()?.cxx.flags.clone())),
    },
    Placeholder {
        name: "ldflags",
        value: |run| Ok(Value::Words(run.tools()?.ldflags.clone())),
    },
    #[cfg(feature = "hip")]
    Placeholder {
        name: "rocm",
        value: rocm,
    },
    Placeholder {
        name: "jobs",
        value: |run| Ok(Value::Text(run.job_count()?.to_string())),
    },
    Placeholder {
        name: "project",
        value: |run| Ok(Value::path(&run.project)),
    },
    Placeholder {
        name: "work",
        value: |run| Ok(Value::path(run.workspace.root())),
    },
    Placeholder {
        name: "destdir",
        value: |run| Ok(Value::path(&run.workspace.destdir())),
    },
    Placeholder {
        name: "ranlib",
        value: |run| Ok(Value::Words(run.tools()?.ranlib.clone())),
    },
    Placeholder {
        name: "triplet",
        value: |run| {
            run.tools()?
                .c
                .triplet(&run.platform.target)
                .map(Value::Text)
        },
    },
];

#[cfg(feature = "hip")]
fn rocm(run: &Run<'_>) -> Result<Value> {
    let dir = crate::hip::release_layout(run.workspace.root())?;
    // It may be made of links into the installation.
    if let Some(watcher) = &run.watcher {
        watcher.look_for_links();
    }
    Ok(Value::path(&dir))
}

type Lookup<'a> = &'a dyn Fn(&str) -> Result<Value>;

/// The common placeholders, and these of one build system.
#[derive(Clone, Copy)]
pub(crate) struct Placeholders(pub(super) &'static [Placeholder]);

impl Placeholders {
    pub(super) fn find(self, name: &str) -> Option<&'static Placeholder> {
        COMMON
            .iter()
            .chain(self.0)
            .find(|placeholder| placeholder.name == name)
    }

    /// The placeholder that `text` starts with, and what follows it.
    fn leading(self, text: &str) -> Option<(&str, &str)> {
        let (name, rest) = text.strip_prefix('{')?.split_once('}')?;
        let has_argument = [
            DEPENDENCY_PLACEHOLDER,
            PRESENCE_PLACEHOLDER,
            PATH_PLACEHOLDER,
        ]
        .iter()
        .any(|start| name.starts_with(start));
        (has_argument || self.find(name).is_some()).then_some((name, rest))
    }

    /// Calls `replace` for each placeholder, telling it whether the placeholder is in double braces.
    fn rewrite(
        self,
        text: &str,
        replace: &dyn Fn(&str, bool) -> Result<String>,
        unescape: bool,
    ) -> Result<String> {
        let (mut done, mut rest) = (String::new(), text);
        while let Some(brace) = rest.find('{') {
            done.push_str(&rest[..brace]);
            rest = &rest[brace..];
            let doubled = self
                .leading(&rest[1..])
                .and_then(|(name, after)| Some((name, after.strip_prefix('}')?)));
            if let Some((name, after)) = doubled.filter(|_| unescape) {
                done.push_str(&replace(name, true)?);
                rest = after;
            } else if let Some((name, after)) = self.leading(rest).filter(|_| !done.ends_with('$'))
            {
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
    pub(crate) fn escape(self, text: &str) -> String {
        self.rewrite(text, &|name, _| Ok(format!("{{{{{name}}}}}")), false)
            .unwrap_or_default()
    }

    pub(super) fn expand(self, text: &str, lookup: Lookup<'_>) -> Result<String> {
        if text.contains('\0') {
            bail!(
                Config,
                "{text:?} holds a NUL character, which no command can be given"
            );
        }
        let replace = |name: &str, is_literal: bool| {
            Ok(if is_literal {
                format!("{{{name}}}")
            } else {
                lookup(name)?.into_text()
            })
        };
        self.rewrite(text, &replace, true)
    }

    /// Like [`Self::expand`], but an argument that is just a placeholder keeps its words apart.
    pub(super) fn expand_arguments(
        self,
        arguments: &[String],
        lookup: Lookup<'_>,
    ) -> Result<Vec<String>> {
        let mut all = Vec::new();
        for argument in arguments {
            match self.leading(argument) {
                Some((name, "")) => match lookup(name)? {
                    Value::Text(text) => all.push(text),
                    Value::Words(words) => all.extend(words),
                },
                _ => all.push(self.expand(argument, lookup)?),
            }
        }
        Ok(all)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn lookup(name: &str) -> Result<Value> {
        Ok(Value::Words(vec![name.to_uppercase(), "{build}".into()]))
    }

    #[test]
    fn only_placeholders_are_replaced_and_only_once() {
        let (common, text) = (
            Placeholders(&[]),
            "{source} {{prefix}} ${prefix} {other} {prefix:z} {",
        );
        assert_eq!(
            common.expand(text, &lookup).unwrap(),
            "SOURCE {build} {prefix} ${prefix} {other} PREFIX:Z {build} {"
        );
        assert_eq!(common.expand(&common.escape(text), &lookup).unwrap(), text);
        assert_eq!(
            common
                .expand_arguments(&["{cc}".into(), "x{cc}".into()], &lookup)
                .unwrap(),
            ["CC", "{build}", "xCC {build}"]
        );
    }
}
