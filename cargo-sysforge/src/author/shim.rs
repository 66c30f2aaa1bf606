//! This file writes the first C functions for a C++ library that has none, as a start.

use super::api::{Header, Headers};
use super::archives::StaticLib;
use super::draft::Draft;
use super::tools::{includes, stdout_of, tool};
use super::{pattern, tree};
use regex::Regex;
use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::path::PathBuf;

/// How many classes or headers are tried, as each takes a run of the C++ compiler.
const MOST_TRIES: usize = 12;

/// C functions that call a C++ library.
pub struct Shim {
    /// The text of `shim.h`.
    pub header: String,
    /// The text of `shim.cc`.
    pub source: String,
    /// The body of a Rust test that calls the functions.
    pub test: String,
    /// What the shim wraps, for a message.
    pub subject: String,
    /// The library's headers that the shim includes.
    pub files: Vec<PathBuf>,
}

impl Shim {
    /// Wraps the making and freeing of the library's largest class that is simple to make. Without
    /// such a class, the shim only includes a header. This is `None` if no header compiles.
    pub fn new(draft: &Draft, headers: &Headers, archives: &[StaticLib]) -> Option<Self> {
        if let Some(class) = constructible_class(headers, archives) {
            return Some(Self::for_class(draft, &class));
        }
        for header in headers.all.iter().take(MOST_TRIES) {
            if headers.compiler.accepts_cxx(&includes(&[&header.name])) {
                return Some(Self::for_header(draft, header));
            }
        }
        None
    }

    fn for_class(draft: &Draft, class: &WrappedClass) -> Self {
        let WrappedClass {
            name,
            construction,
            includes,
            files,
        } = class;
        let root = draft.crate_root();
        let handle = format!(
            "{}_{}",
            draft.identifier(),
            unqualified(name).to_lowercase()
        );
        let declarations = format!(
            "typedef struct {handle} {handle};

/* Returns null if the constructor throws. */
{handle} *{handle}_new(void);
void {handle}_free({handle} *object);"
        );
        let source = format!(
            r#"#include "shim.h"

{includes}
{handle} *{handle}_new(void) {{
    // An exception must not unwind into Rust.
    try {{
        return reinterpret_cast<{handle} *>({construction});
    }} catch (...) {{
        return nullptr;
    }}
}}

void {handle}_free({handle} *object) {{
    delete reinterpret_cast<{name} *>(object);
}}
"#
        );
        let test = format!(
            "// SAFETY: the object is freed once.
unsafe {{
    let object = {root}::{handle}_new();
    assert!(!object.is_null());
    {root}::{handle}_free(object);
}}"
        );
        Self {
            header: c_header(&declarations),
            source,
            test,
            subject: format!("the class {name}"),
            files: files.clone(),
        }
    }

    fn for_header(draft: &Draft, header: &Header) -> Self {
        let Header { name, path, .. } = header;
        let root = draft.crate_root();
        let function = format!("{}_cxx_standard", draft.identifier());
        let source = format!(
            r#"#include "shim.h"

#include <{name}>

long {function}(void) {{ return __cplusplus; }}
"#
        );
        let test = format!(
            "// SAFETY: the function has no conditions.\n\
             assert!(unsafe {{ {root}::{function}() }} > 0);"
        );
        Self {
            header: c_header(&format!("long {function}(void);")),
            source,
            test,
            subject: format!("nothing yet, and only includes {name}"),
            files: vec![path.clone()],
        }
    }
}

/// A class that the compiler has agreed to make and free.
struct WrappedClass {
    /// The name with its namespaces.
    name: String,
    /// The `new` expression that makes an object.
    construction: String,
    /// The `#include` lines that the class needs.
    includes: String,
    /// The headers that those lines name.
    files: Vec<PathBuf>,
}

/// The largest class whose constructor takes nothing, or an empty string.
fn constructible_class(headers: &Headers, archives: &[StaticLib]) -> Option<WrappedClass> {
    let mut texts = Vec::new();
    for header in &headers.all {
        texts.push(tree::text(&header.path));
    }
    let mut tries = 0;
    for class in classes(archives) {
        let name = unqualified(&class);
        let definition = format!(r"\b(class|struct)\s+(\w+\s+)?{name}\s*(final\s*)?[:{{]");
        let definition = Regex::new(&definition).ok()?;
        let Some(index) = texts.iter().position(|text| definition.is_match(text)) else {
            continue;
        };
        if let Some(wrapped) = try_to_construct(&class, &headers.all[index], headers) {
            return Some(wrapped);
        }
        tries += 1;
        if tries == MOST_TRIES {
            break;
        }
    }
    None
}

fn try_to_construct(class: &str, defined_in: &Header, headers: &Headers) -> Option<WrappedClass> {
    let mut needed = Vec::from_iter(headers.main_before(defined_in));
    needed.push(defined_in);
    let names: Vec<&String> = needed.iter().map(|header| &header.name).collect();
    let includes = includes(&names);
    for arguments in ["", "\"\""] {
        let construction = format!("new {class}({arguments})");
        let code = format!("{includes}void f() {{ delete {construction}; }}");
        if headers.compiler.accepts_cxx(&code) {
            return Some(WrappedClass {
                name: class.to_owned(),
                construction,
                includes,
                files: needed.iter().map(|header| header.path.clone()).collect(),
            });
        }
    }
    None
}

/// The public classes whose constructors or destructors are in `archives`. The class with the most
/// functions comes first.
fn classes(archives: &[StaticLib]) -> Vec<String> {
    let mut nm = tool("NM", "nm");
    nm.args(["-C", "-g", "--defined-only"]);
    for archive in archives {
        nm.arg(&archive.path);
    }
    let listing = stdout_of(&mut nm).unwrap_or_default();

    let private = pattern!(r"(?i)(^|::)(std|details?|internal|impl|private)::");
    let mut function_counts = BTreeMap::<&str, usize>::new();
    let mut classes = Vec::new();
    for found in pattern!(r"(?m) T ((?:\w+::)*\w+)::~?(\w+)[(\[]").captures_iter(&listing) {
        let (_, [class, function]) = found.extract();
        *function_counts.entry(class).or_default() += 1;
        if function == unqualified(class) && !private.is_match(class) && !classes.contains(&class) {
            classes.push(class);
        }
    }
    classes.sort_by_key(|class| Reverse(function_counts[class]));
    classes.into_iter().map(str::to_owned).collect()
}

fn unqualified(class: &str) -> &str {
    class.rsplit("::").next().unwrap_or(class)
}

fn c_header(declarations: &str) -> String {
    format!(
        r#"/* The C functions that Rust gets.
   After a change, ship the bindings again, as README.md says. */
#pragma once

#ifdef __cplusplus
extern "C" {{
#endif

{declarations}

#ifdef __cplusplus
}}
#endif
"#
    )
}
