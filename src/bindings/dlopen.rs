//! Rewriting a set so that its functions are found when the program runs.

use super::Bindings;
use super::externs::{self, Extern, FnSignature, Kind, Parts};
use crate::error::{Result, bail};
use crate::host::{cargo, directives, env, fs};
use crate::installed::{Installed, Obtained};
use crate::recipe::Cc;
use crate::text::wildcard;
use std::collections::{BTreeMap, BTreeSet};

/// What a function returns when it or its library cannot be loaded, for [`Bindings::on_load_failure`].
///
/// ```no_run
/// # use sysforge::{Bindings, LoadFailure};
/// # let lib = sysforge::Library::new("foo", "1.0").link()?;
/// let bindings = Bindings::new(&lib)
///     .dlopen("crate::LIBFOO")
///     .on_load_failure("foo_*", LoadFailure::Number(-7))
///     .on_load_failure("foo_strerror", LoadFailure::Reason);
/// # Ok::<(), sysforge::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum LoadFailure {
    /// This number, from a function that returns an integer.
    Number(i64),
    /// The number in `errno`, from a function that returns an integer.
    Errno,
    /// That number below zero.
    NegatedErrno,
    /// The reason, from a function that returns a C string.
    Reason,
}

/// Forwards a variadic call, which Rust cannot define.
const FORWARD: &str = include_str!("forward.h");

const SIGNED: &[&str] = &[
    "c_schar",
    "c_short",
    "c_int",
    "c_long",
    "c_longlong",
    "i8",
    "i16",
    "i32",
    "i64",
    "isize",
    "off_t",
];
const UNSIGNED: &[&str] = &[
    "c_uchar",
    "c_ushort",
    "c_uint",
    "c_ulong",
    "c_ulonglong",
    "u8",
    "u16",
    "u32",
    "u64",
    "usize",
];

struct Rewriter<'a> {
    bindings: &'a Bindings,
    library: &'a str,
    aliases: BTreeMap<&'a str, &'a str>,
    /// The names that a parameter of a definition cannot have, although one of a declaration can.
    patterns: BTreeSet<&'a str>,
}

/// Returns the new Rust, and links the C that variadic functions need.
pub(super) fn rewrite(bindings: &Bindings, rust: &str, stem: &str) -> Result<String> {
    let name = &bindings.library.name;
    let Some(library) = &bindings.loader else {
        bail!(
            Config,
            "{name} is to be loaded when the program runs, so its bindings need `Bindings::dlopen`"
        );
    };
    let Parts { externs, rest } = externs::split(rust);
    let mut rewriter = Rewriter {
        bindings,
        library,
        aliases: BTreeMap::new(),
        patterns: BTreeSet::new(),
    };
    for line in rest.lines() {
        let alias = line
            .strip_prefix("pub type ")
            .and_then(|alias| alias.strip_suffix(';')?.split_once(" = "));
        if let Some((name, meaning)) = alias {
            rewriter.aliases.insert(name, meaning);
        }
        let item = line
            .strip_prefix("pub const ")
            .or(line.strip_prefix("pub struct "));
        if let Some((name, _)) = item.and_then(|item| item.split_once([':', '('])) {
            rewriter.patterns.insert(name);
        }
    }
    let (mut text, mut forwarders, mut left_out) = (rest.clone(), String::new(), Vec::new());
    for item in &externs {
        match &item.kind {
            _ if item.symbol.ends_with("__sysforge") => left_out.push(item.name.as_str()),
            Kind::Variable { rust_type } => text += &rewriter.variable(item, rust_type),
            Kind::Function(signature) if !signature.is_variadic => {
                text += &rewriter.function(item, signature)
            }
            Kind::Function(signature) if rewriter.returns_a_word(signature) => {
                // Two versions of a crate may be in one program.
                let version = env::unwatched("CARGO_PKG_VERSION").unwrap_or_default();
                let label =
                    format!("{}_sysforge_{version}", item.name).replace(['.', '-', '+'], "_");
                text += &rewriter.variadic(item, signature, &label);
                forwarders += &forwarder(signature, &label);
            }
            Kind::Function(_) => left_out.push(item.name.as_str()),
        }
    }
    if !left_out.is_empty() {
        directives::warn(format!(
            "these functions of {name} cannot be loaded when the program runs, and are left out: {}",
            left_out.join(", ")
        ));
    }
    if !forwarders.is_empty() {
        let source = cargo::own_dir("bindings")?.join(stem).join("forward.c");
        fs::write(&source, format!("{FORWARD}{forwarders}"))?;
        let shim = Cc::new().file_path(source).flag("-w");
        Installed::new(name, "", Obtained::Built)
            .link_shim(&format!("{name}-{stem}-variadic"), shim)?;
    }
    Ok(text)
}

fn forwarder(signature: &FnSignature, label: &str) -> String {
    let names: Vec<String> = (0..signature.parameters.len())
        .map(|at| format!("a{at}"))
        .collect();
    let parameters: Vec<String> = names
        .iter()
        .map(|name| format!("intptr_t {name}"))
        .collect();
    let last = names.last().map_or("", String::as_str);
    format!(
        "SF_FORWARD({label}, {last}, ({}, ...), ({}, SF_REST))\n",
        parameters.join(", "),
        names.join(", ")
    )
}

impl Rewriter<'_> {
    fn lookup(&self, item: &Extern<'_>) -> String {
        let (library, symbol) = (self.library, &item.symbol);
        format!(
            "static SYMBOL: ::sysforge_loader::Symbol = ::sysforge_loader::Symbol::new(&{library}, \"{symbol}\");"
        )
    }

    fn function(&self, item: &Extern<'_>, signature: &FnSignature) -> String {
        let (mut parameters, mut arguments) = (String::new(), String::new());
        for parameter in &signature.parameters {
            let end = if self.patterns.contains(parameter.name.as_str()) {
                "_"
            } else {
                ""
            };
            parameters += &format!("{}{end}: {}, ", parameter.name, parameter.rust_type);
            arguments += &format!("{}{end}, ", parameter.name);
        }
        let Extern { abi, name, .. } = item;
        let (attribute, lookup, result) = (
            item.attribute(self.bindings),
            self.lookup(item),
            &signature.result,
        );
        let failure = self.failure(name, result);
        format!(
            "{attribute}#[inline]
pub unsafe extern {abi} fn {name}({parameters}) -> {result} {{
    {lookup}
    type SysforgeFunction = unsafe extern {abi} fn({parameters}) -> {result};
    // SAFETY: the library defines the symbol as this function, and zeroes are a value of every C type.
    #[allow(unused_unsafe, unused_variables)]
    unsafe {{
        match SYMBOL.address() {{
            Ok(sysforge_address) => ::core::mem::transmute::<*mut ::core::ffi::c_void, SysforgeFunction>(sysforge_address)({arguments}),
            Err(error) => {failure},
        }}
    }}
}}
"
        )
    }

    fn variadic(&self, item: &Extern<'_>, signature: &FnSignature, label: &str) -> String {
        let declaration: Vec<&str> = item
            .text
            .lines()
            .filter(|line| !line.contains("#[link_name"))
            .collect();
        let (attribute, lookup, declaration) = (
            item.attribute(self.bindings),
            self.lookup(item),
            declaration.join("\n"),
        );
        let failure = match signature.result.as_str() {
            "()" | "!" => "0".to_owned(),
            result => format!(
                "{{ let value: {result} = {}; value as isize }}",
                self.failure(&item.name, result)
            ),
        };
        format!(
            "unsafe extern \"C\" {{
{attribute}#[link_name = \"{label}\"]
{declaration}
}}
#[unsafe(no_mangle)]
unsafe extern \"C\" fn {label}_address(failure: &mut isize) -> *mut ::core::ffi::c_void {{
    {lookup}
    #[allow(unused_unsafe, unused_variables)]
    SYMBOL.address().unwrap_or_else(|error| {{
        // SAFETY: zeroes are a value of every C type.
        *failure = unsafe {{ {failure} }};
        ::core::ptr::null_mut()
    }})
}}
"
        )
    }

    fn variable(&self, item: &Extern<'_>, rust_type: &str) -> String {
        let (name, lookup) = (&item.name, self.lookup(item));
        format!(
            "/// The address of this variable, or null if it cannot be loaded.
pub fn {name}() -> *mut {rust_type} {{
    {lookup}
    SYMBOL.address().unwrap_or(::core::ptr::null_mut()).cast()
}}
"
        )
    }

    /// A type without its aliases, and a number's without its path.
    fn plain<'t>(&'t self, mut rust_type: &'t str) -> &'t str {
        while let Some(meant) = self.aliases.get(rust_type) {
            rust_type = meant;
        }
        rust_type.trim_start_matches("::core::ffi::")
    }

    /// Whether the result comes back in an integer register, if there is one.
    fn returns_a_word(&self, signature: &FnSignature) -> bool {
        let result = self.plain(&signature.result);
        result.starts_with(['*', '(', '!'])
            || SIGNED.contains(&result)
            || UNSIGNED.contains(&result)
    }

    /// The expression for the result of a call that cannot be made, because of `error`.
    fn failure(&self, name: &str, result: &str) -> String {
        let result = self.plain(result);
        let is_integer = SIGNED.contains(&result) || UNSIGNED.contains(&result);
        let suits = |failure: LoadFailure| match failure {
            LoadFailure::Reason => {
                result.ends_with(" ::core::ffi::c_char") && result.matches('*').count() == 1
            }
            _ => is_integer,
        };
        let mut chosen = self.bindings.load_failures.iter().rev();
        match chosen
            .find(|(pattern, failure)| suits(*failure) && wildcard(pattern, name))
            .map(|(_, failure)| *failure)
        {
            Some(LoadFailure::Number(number)) => format!("{number}_i64 as _"),
            Some(LoadFailure::Errno) => "error.errno() as _".to_owned(),
            Some(LoadFailure::NegatedErrno) => "-error.errno() as _".to_owned(),
            Some(LoadFailure::Reason) => "error.as_c_str().as_ptr() as _".to_owned(),
            None if SIGNED.contains(&result) => "-1".to_owned(),
            None if result == "!" => "panic!(\"{error}\")".to_owned(),
            None => "::core::mem::zeroed()".to_owned(),
        }
    }
}
