//! A first C function or two for a C++ library that has none, for its author to add to.

use super::api::Headers;
use super::libraries::Archive;
use super::tools::{includes, read, tool};
use super::{pattern, tree};
use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::path::PathBuf;

/// How many classes are tried, as each takes a run of the C++ compiler.
const MOST_CLASSES: usize = 12;

pub struct Shim {
    pub header: String,
    pub source: String,
    /// The body of a Rust test that calls it.
    pub test: String,
    /// What it wraps, for a message.
    pub subject: String,
    /// The library's headers that it includes.
    pub files: Vec<PathBuf>,
}

/// Wraps the making and freeing of the library's largest class that needs no arguments.
/// `name` starts the functions' names, and `root` is the crate's.
pub fn write(name: &str, root: &str, headers: &Headers, archives: &[Archive]) -> Option<Shim> {
    let texts: Vec<String> = headers
        .all
        .iter()
        .map(|header| tree::text(&header.path))
        .collect();
    let mut tried = 0;
    for class in classes(archives) {
        let short = class.rsplit("::").next().unwrap_or(&class);
        let definition = regex::Regex::new(&format!(
            r"\b(class|struct)\s+(\w+\s+)?{short}\s*(final\s*)?[:{{]"
        ))
        .ok()?;
        let Some(at) = texts.iter().position(|text| definition.is_match(text)) else {
            continue;
        };
        let chosen = if headers.main_count > 0 && at > 0 {
            vec![0, at]
        } else {
            vec![at]
        };
        let names: Vec<String> = chosen
            .iter()
            .map(|at| headers.all[*at].name.clone())
            .collect();
        for arguments in ["", "\"\""] {
            if headers.compiler.accepts_cxx(&format!(
                "{}void f() {{ delete new {class}({arguments}); }}",
                includes(&names)
            )) {
                let files = chosen
                    .iter()
                    .map(|at| headers.all[*at].path.clone())
                    .collect();
                return Some(Shim {
                    files,
                    ..for_class(name, root, &class, arguments, &includes(&names))
                });
            }
        }
        tried += 1;
        if tried == MOST_CLASSES {
            break;
        }
    }
    let header = headers.all.iter().take(MOST_CLASSES).find(|header| {
        headers
            .compiler
            .accepts_cxx(&includes(std::slice::from_ref(&header.name)))
    })?;
    Some(Shim {
        header: c_header(&format!("long {name}_cxx_standard(void);\n")),
        source: format!(
            "#include \"shim.h\"\n\n#include <{}>\n\nlong {name}_cxx_standard(void) {{ return __cplusplus; }}\n",
            header.name
        ),
        test: format!(
            "// SAFETY: the function has no conditions.\nassert!(unsafe {{ {root}::{name}_cxx_standard() }} > 0);"
        ),
        subject: format!("nothing yet, and only includes {}", header.name),
        files: vec![header.path.clone()],
    })
}

/// The classes whose constructors or destructors are in `archives`, those with the most functions first.
fn classes(archives: &[Archive]) -> Vec<String> {
    let mut nm = tool("NM", "nm");
    let listing = read(
        nm.args(["-C", "-g", "--defined-only"])
            .args(archives.iter().map(|archive| &archive.path)),
    );
    let (mut sizes, mut classes) = (BTreeMap::<String, usize>::new(), Vec::new());
    for found in pattern!(r"(?m) T ((?:\w+::)*(\w+))::~?(\w+)[(\[]")
        .captures_iter(&listing.unwrap_or_default())
    {
        *sizes.entry(found[1].to_owned()).or_default() += 1;
        let is_private =
            pattern!(r"(?i)(^|::)(std|details?|internal|impl|private)::").is_match(&found[1]);
        if found[2] == found[3] && !is_private && !classes.contains(&found[1].to_owned()) {
            classes.push(found[1].to_owned());
        }
    }
    classes.sort_by_key(|class| Reverse(sizes[class]));
    classes
}

fn c_header(declarations: &str) -> String {
    format!(
        "/* The C functions that Rust gets. After a change, ship the bindings again, as README.md says. */\n\
         #pragma once\n\n#ifdef __cplusplus\nextern \"C\" {{\n#endif\n\n{declarations}\n#ifdef __cplusplus\n}}\n#endif\n"
    )
}

fn for_class(name: &str, root: &str, class: &str, arguments: &str, includes: &str) -> Shim {
    let handle = format!(
        "{name}_{}",
        class.rsplit("::").next().unwrap_or(class).to_lowercase()
    );
    let declarations = format!(
        "typedef struct {handle} {handle};\n\n/* Returns null if the constructor throws. */\n\
         {handle} *{handle}_new(void);\nvoid {handle}_free({handle} *object);\n"
    );
    let source = format!(
        r#"#include "shim.h"

{includes}
{handle} *{handle}_new(void) {{
    // An exception must not unwind into Rust.
    try {{
        return reinterpret_cast<{handle} *>(new {class}({arguments}));
    }} catch (...) {{
        return nullptr;
    }}
}}

void {handle}_free({handle} *object) {{
    delete reinterpret_cast<{class} *>(object);
}}
"#
    );
    let test = format!(
        "// SAFETY: the object is freed once.\nunsafe {{\nlet object = {root}::{handle}_new();\n\
         assert!(!object.is_null());\n{root}::{handle}_free(object);\n}}"
    );
    Shim {
        header: c_header(&declarations),
        source,
        test,
        subject: format!("the class {class}"),
        files: Vec::new(),
    }
}
