//! Making the three parts of a set from one run of bindgen: the Rust, its checks and its wrappers.

use super::omissions::Omissions;
use super::{GENERATED, calls, checks, invoke, macros, tidy, traits, words};
use crate::bindings::Bindings;
use crate::error::{Result, bail};
use crate::host::events::{self, Event};
use crate::host::fs;
use crate::shipped::Set;
use crate::shipped::prove::{Disagreement, Prover};
use bindgen::callbacks::{DeriveTrait, ImplementsTrait, ParseCallbacks};
use std::collections::BTreeSet;
use std::path::Path;

/// The wrapper of a `static inline` function has this after the function's name.
const WRAPPER_SUFFIX: &str = "__sysforge";

pub(super) fn generate(
    bindings: &Bindings,
    prover: &Prover<'_>,
    preprocessed: &str,
    omissions: &mut Omissions,
) -> Result<Set> {
    let macros = macros::integer_macros(bindings, prover, preprocessed)?;
    let input = prover.dir.join("input.h");
    let constants = macros.as_c_constants(bindings)?;
    let mut calls = calls::CallMacros::default();
    if bindings.wrap_macros && bindings.wrap_inline {
        calls = calls::call_macros(bindings, prover, preprocessed, omissions)?;
    }
    let functions = &calls.definitions;
    fs::write(
        &input,
        format!("#include \"headers.h\"\n{constants}{functions}"),
    )?;

    let wrappers = prover.dir.join("wrappers");
    let mut builder = invoke::configure(bindings, prover)?
        .header(input.display().to_string())
        .wrap_static_fns_suffix(WRAPPER_SUFFIX)
        .wrap_static_fns_path(&wrappers)
        .parse_callbacks(Box::new(macros))
        .parse_callbacks(Box::new(BlockedTypesAreCopy));
    if !bindings.allows_all() {
        builder = builder.allowlist_file(r".*[/\\]input\.h");
    }
    let mut rust = tidy::without_numbered_aliases(&invoke::run(builder)?);
    tidy::remove_hidden_enumerators(&mut rust);

    let checked = checks::for_bindings(&rust, preprocessed, bindings, &calls.names)?;
    let mut set = Set {
        label: None,
        checks: checked.checks,
        rust: libc_imports(bindings, &rust) + &traits::add(bindings, &checked.rust)?,
        wrappers: read_wrappers(&wrappers.with_extension("c")),
    };
    reconcile(bindings, prover, &mut set, omissions)?;
    Ok(set)
}

/// Tells bindgen that a type from the libc crate or from another set is `Copy`, as every C type is.
/// Nothing is known of its other traits.
#[derive(Debug)]
struct BlockedTypesAreCopy;

impl ParseCallbacks for BlockedTypesAreCopy {
    fn blocklisted_type_implements_trait(
        &self,
        _name: &str,
        derived: DeriveTrait,
    ) -> Option<ImplementsTrait> {
        match derived {
            DeriveTrait::Copy => Some(ImplementsTrait::Yes),
            _ => Some(ImplementsTrait::No),
        }
    }
}

/// The `use` of the recipe's libc types that `rust` mentions.
fn libc_imports(bindings: &Bindings, rust: &str) -> String {
    let mentioned: BTreeSet<&str> = words(rust).collect();
    let mut used = bindings.libc_types.clone();
    used.retain(|name| mentioned.contains(name.as_str()));
    if used.is_empty() {
        return String::new();
    }
    format!(
        "#[allow(unused_imports)]\nuse ::libc::{{{}}};\n",
        used.join(", ")
    )
}

/// The wrappers in bindgen's C file, without its `#include` of a path on this machine. bindgen
/// writes no file if there is nothing to wrap.
fn read_wrappers(file: &Path) -> String {
    let mut wrappers = String::new();
    for line in fs::read_text(file).unwrap_or_default().lines() {
        if line.contains(WRAPPER_SUFFIX) {
            wrappers += line;
            wrappers.push('\n');
        }
    }
    if wrappers.is_empty() {
        return wrappers;
    }
    format!("/* {GENERATED} */\n{wrappers}")
}

/// Proves the new set with the C compiler, which may read the headers differently from libclang.
/// A harmless difference is taken out of the set, and any other is an error.
fn reconcile(
    bindings: &Bindings,
    prover: &Prover<'_>,
    set: &mut Set,
    omissions: &mut Omissions,
) -> Result<()> {
    let mut first_dispute = None;
    for problem in prover.disagreements(&set.checks, false)? {
        if !is_harmless(bindings, &problem) {
            events::emit(&Event::BindingsDisputed {
                item: problem.item_name().to_owned(),
                is_needed: is_named_by_others(&set.rust, problem.item_name()),
            });
            first_dispute.get_or_insert(problem);
            continue;
        }
        set.checks = set.checks.replace(&format!("{}\n", problem.check), "");
        if let Some(name) = problem.constant() {
            tidy::remove_constant(&mut set.rust, name);
            if !problem.is_absent && !name.starts_with('_') {
                omissions.add(name, "their values depend on the compiler");
            }
        }
    }
    if let Some(problem) = first_dispute {
        bail!(
            Bindings,
            "bindgen and the C compiler disagree: {problem}. \
             Hide that item with `Bindings::opaque` or `block`."
        );
    }
    Ok(())
}

/// Whether `rust` has the type `name` anywhere but in its own declaration.
fn is_named_by_others(rust: &str, name: &str) -> bool {
    for line in rust.lines() {
        let mut previous = "";
        for word in words(line) {
            if word == name && !["struct", "union", "type", "impl", "for", "fn"].contains(&previous)
            {
                return true;
            }
            previous = word;
        }
    }
    false
}

fn is_harmless(bindings: &Bindings, problem: &Disagreement) -> bool {
    let Some(constant) = problem.constant() else {
        // Where all is allowed, bindgen also declares what only libclang's own headers have, and a
        // second name for a function that is declared twice.
        return problem.is_absent && bindings.allows_all();
    };
    // This is a constant of libclang's own headers, such as `__GNUC_VA_LIST`.
    let is_internal = constant.starts_with('_') && bindings.allows_all();
    // A constant is absent if bindgen has missed its `#undef`. A constant whose value depends on
    // the compiler has no place in a portable set.
    is_internal || problem.is_absent || bindings.portable
}
