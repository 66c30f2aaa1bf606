//! This file writes a new crate's `README.md`.

use super::draft::Draft;
use super::targets::cargo_variable;

/// `bindings` is the text of the set that the crate ships for its default features.
pub fn text(draft: &Draft, bindings: &str) -> String {
    let sections = [
        introduction(draft),
        parts(draft),
        left_out(draft, bindings),
        targets(draft),
        upkeep(draft),
    ];
    sections.concat()
}

fn introduction(draft: &Draft) -> String {
    let name = &draft.name;
    let variable = draft.identifier().to_uppercase();
    let shim = if draft.has_shim {
        "\n\nThe library is C++, so Rust calls it through the C functions in `src/shim.h`."
    } else {
        ""
    };
    let system = if !draft.looks_at_system {
        String::new()
    } else if !draft.modules.is_empty() {
        let modules = draft.modules.join("`, `");
        format!("the system's, through pkg-config (`{modules}`); then\n")
    } else if draft.required_header.is_some() {
        "the system's, if it fits the bindings; then\n".to_owned()
    } else {
        String::new()
    };
    let mut needs = String::new();
    for dependency in &draft.dependencies {
        if draft.features_needing(dependency).is_empty() {
            needs += &format!("\nIt always uses {}.", dependency.origin());
        }
    }
    format!(
        "# {name}-sys

Bindings to {name}. They are shipped with the crate and checked against the header in use, so no
libclang is needed.{shim}

The library is the one in `{variable}_DIR`, if that is set; then
{system}a static build from source, which is made once per machine.{needs}

| Feature | Meaning |
|---|---|
| `curl` (default), `download`, `source` | may build from source, and downloads it with the \
system's curl, with its own HTTP client, or not at all |
| `vendored` | builds the library and its dependencies from source, although they are installed |
| `static` | links them all statically, or fails |
| `bindgen` | generates the bindings, with libclang |

`{variable}_STATIC` chooses how to link, `SYSFORGE_USE=system` forbids building, and
`SYSFORGE_ORIGINS` names a directory of sources for a machine without internet.
"
    )
}

fn parts(draft: &Draft) -> String {
    let Some(build) = draft.build.as_ref().filter(|build| !build.parts.is_empty()) else {
        return String::new();
    };
    let mut text = "\n## Optional parts

These features say what a build from source has. An installed library has what it was built with,
so a feature that is not a default one needs a build from source.

| Feature | Default | The library's option | Uses |\n|---|---|---|---|\n"
        .to_owned();
    for part in &build.parts {
        let default = match build.state_of(part) {
            Some(true) => "on",
            Some(false) => "off",
            None => "off, unless the library turns it on",
        };
        let uses = match (draft.dependency_of(part), &part.needs) {
            (Some(dependency), _) => dependency.origin(),
            (None, Some(library)) => format!("the system's {}", library.name),
            (None, None) => String::new(),
        };
        text += &format!(
            "| `{}` | {default} | `{}` | {uses} |\n",
            part.feature, part.option
        );
    }
    if !draft.untried_features.is_empty() {
        let features = draft.untried_features.join("`, `");
        text += &format!(
            "\nThese may change the headers, and no bindings are shipped for that, so turn on \
             `bindgen` if you change any of them: `{features}`.\n"
        );
    }
    text
}

fn left_out(draft: &Draft, bindings: &str) -> String {
    let mut lists: Vec<(String, Vec<&str>)> = Vec::new();
    if draft.has_shim {
        return "\n## What is left out\n\nAll of the C++ API that `src/shim.h` does not wrap.\n"
            .to_owned();
    }
    for header in &draft.left_out_headers {
        let heading = format!("Headers that are left out, as {}", header.reason);
        match lists.iter_mut().find(|(known, _)| *known == heading) {
            Some((_, names)) => names.push(&header.name),
            None => lists.push((heading, vec![&header.name])),
        }
    }
    for (remedy, names) in [("Left out", &draft.blocked), ("Opaque", &draft.hidden)] {
        if !names.is_empty() {
            let heading = format!("{remedy}, as bindgen and the C compiler disagree on them");
            lists.push((heading, names.iter().map(String::as_str).collect()));
        }
    }
    // The set starts with a line about itself, and then lists what it lacks.
    for comment in bindings
        .lines()
        .skip(1)
        .map_while(|line| line.strip_prefix("// "))
    {
        match (comment.strip_prefix("  "), lists.last_mut()) {
            (Some(name), Some((_, names))) => names.push(name),
            _ => lists.push((comment.trim_end_matches(':').to_owned(), Vec::new())),
        }
    }
    let mut text = String::new();
    for (heading, names) in lists {
        text += &format!("\n{heading}: `{}`.\n", names.join("`, `"));
    }
    if text.is_empty() {
        text
    } else {
        format!("\n## What is left out\n{text}")
    }
}

fn targets(draft: &Draft) -> String {
    let mut text = String::new();
    for tried in &draft.targets {
        let outcome = match (&tried.failure, tried.has_run) {
            (Some(cause), _) => format!("fails: {cause}"),
            (None, true) => "has passed the crate's test".to_owned(),
            (None, false) => "builds and links; its test was not run".to_owned(),
        };
        text += &format!("- `{}` {outcome}.", tried.triple);
        if let Some(linker) = &tried.linker {
            text += &format!(" Set `{}_LINKER={linker}`.", cargo_variable(&tried.triple));
        }
        text.push('\n');
    }
    if text.is_empty() {
        text
    } else {
        format!("\n## Other targets\n\n{text}")
    }
}

fn upkeep(draft: &Draft) -> String {
    let mut again = String::new();
    if !draft.header_features.is_empty() {
        let features = draft.header_feature_names().join("`, `");
        again += &format!(
            "\nThe headers follow `{features}`, so run it for each combination of those features.\n"
        );
    }
    for tried in draft.targets.iter().filter(|tried| tried.has_own_bindings) {
        again += &format!(
            "\nRun it again with `--target {}`, which has bindings of its own.\n",
            tried.triple
        );
    }
    format!(
        "
## Maintaining it

`cargo sysforge update SOURCE` moves the crate to a new version of the library. This ships the
bindings again:

```sh
SYSFORGE_SHIP_BINDINGS=$PWD/bindings cargo check --features bindgen,vendored
```
{again}"
    )
}
