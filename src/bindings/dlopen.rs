//! Rewriting a set so that its functions are found when the program runs.
//!
//! Each declaration becomes a definition of the same name and type, which asks `sysforge_loader`
//! for the symbol. Rust cannot define a variadic function, so those are defined in C.

use super::Bindings;
use super::externs::{self, Extern, ExternKind, FnSignature, SplitSet};
use crate::error::{Result, bail};
use crate::host::{cargo, directives, env, fs};
use crate::installed::{Installed, Loaded, Obtained};
use crate::recipe::Cc;
use crate::text::wildcard;
use std::collections::{BTreeMap, BTreeSet};

/// What a function returns when it or its library cannot be loaded, for
/// [`Bindings::on_load_failure`].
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
    /// The negative of the number in `errno`, from a function that returns an integer.
    NegatedErrno,
    /// The reason, from a function that returns a C string.
    Reason,
}

/// The C macro `SF_FORWARD`, which defines a function that passes a variadic call on.
const FORWARD: &str = include_str!("forward.h");

#[rustfmt::skip]
const SIGNED: &[&str] = &[
    "c_schar", "c_short", "c_int", "c_long", "c_longlong", "i8", "i16", "i32", "i64", "isize",
    "off_t",
];
#[rustfmt::skip]
const UNSIGNED: &[&str] = &[
    "c_uchar", "c_ushort", "c_uint", "c_ulong", "c_ulonglong", "u8", "u16", "u32", "u64", "usize",
];

/// Returns the rewritten Rust, and links the C that variadic functions need.
pub(super) fn rewrite(
    bindings: &Bindings,
    loaded: &Loaded,
    rust: &str,
    stem: &str,
) -> Result<String> {
    let name = &bindings.library.name;
    let Some(loader) = &bindings.loader else {
        bail!(
            Config,
            "{name} is to be loaded when the program runs, so its bindings need `Bindings::dlopen`"
        );
    };
    let SplitSet { externs, rest } = externs::split(rust);
    let rewriter = Rewriter::new(bindings, loader, &rest);
    let mut text = rest.clone();
    if let Some(named) = &loaded.named {
        text += &preference_for(named, loader);
    }
    let mut forwarders = String::new();
    let mut left_out = Vec::new();
    for item in &externs {
        match &item.kind {
            // The wrapper of a `static inline` function is not in the library.
            _ if item.symbol.ends_with("__sysforge") => left_out.push(item.name.as_str()),
            ExternKind::Variable { rust_type } => text += &rewriter.variable(item, rust_type),
            ExternKind::Function(signature) if !signature.is_variadic => {
                text += &rewriter.function(item, signature)
            }
            ExternKind::Function(signature) if rewriter.returns_a_word(signature) => {
                let label = forwarder_symbol(&item.name);
                text += &rewriter.variadic(item, signature, &label);
                forwarders += &forwarder(signature, &label);
            }
            ExternKind::Function(_) => left_out.push(item.name.as_str()),
        }
    }
    if !left_out.is_empty() {
        directives::warn(format!(
            "these functions of {name} cannot be loaded when the program runs, \
             and are left out: {}",
            left_out.join(", ")
        ));
    }
    if !forwarders.is_empty() {
        link_forwarders(name, stem, &forwarders)?;
    }
    Ok(text)
}

/// The Rust that has the crate's `loader` look in the `named` installation first. The crate defines
/// that static and may load it without calling the set, so this runs when the program starts.
fn preference_for(named: &Installed, loader: &str) -> String {
    let mut files = named.dlls.clone();
    if files.is_empty() {
        files = named.lib_files();
    }
    let mut list = String::new();
    for file in &files {
        list += &format!("{:?}, ", file.to_string_lossy());
    }
    format!(
        r#"const _: () = {{
    extern "C" fn prefer() {{
        {loader}.prefer(&[{list}]);
    }}
    // SAFETY: these sections list the functions to call at the start, and this one is such.
    #[cfg_attr(windows, unsafe(link_section = ".CRT$XCU"))]
    #[cfg_attr(target_vendor = "apple", unsafe(link_section = "__DATA,__mod_init_func"))]
    #[cfg_attr(not(any(windows, target_vendor = "apple")), unsafe(link_section = ".init_array"))]
    #[used]
    static PREFER: extern "C" fn() = prefer;
}};
"#
    )
}

/// The symbol has the crate's version in it, because one program may hold two versions of a crate.
fn forwarder_symbol(function: &str) -> String {
    let version = env::unwatched("CARGO_PKG_VERSION").unwrap_or_default();
    format!("{function}_sysforge_{version}").replace(['.', '-', '+'], "_")
}

/// The line of C that defines the variadic function `label`.
fn forwarder(signature: &FnSignature, label: &str) -> String {
    let mut names = Vec::new();
    let mut parameters = Vec::new();
    for index in 0..signature.parameters.len() {
        names.push(format!("a{index}"));
        parameters.push(format!("intptr_t a{index}"));
    }
    let last = names.last().map_or("", String::as_str);
    format!(
        "SF_FORWARD({label}, {last}, ({}, ...), ({}, SF_REST))\n",
        parameters.join(", "),
        names.join(", ")
    )
}

fn link_forwarders(library: &str, stem: &str, forwarders: &str) -> Result<()> {
    let source = cargo::own_dir("bindings")?.join(stem).join("forward.c");
    fs::write(&source, format!("{FORWARD}{forwarders}"))?;
    let shim = Cc::new().file_path(source).flag("-w");
    Installed::new(library, "", Obtained::Built)
        .link_shim(&format!("{library}-{stem}-variadic"), shim)
}

fn is_integer(rust_type: &str) -> bool {
    SIGNED.contains(&rust_type) || UNSIGNED.contains(&rust_type)
}

fn is_c_string(rust_type: &str) -> bool {
    rust_type.ends_with(" ::core::ffi::c_char") && rust_type.matches('*').count() == 1
}

/// Writes the Rust that takes the place of each `extern` item.
struct Rewriter<'a> {
    bindings: &'a Bindings,
    /// The Rust path of the crate's `sysforge_loader::Library`.
    loader: &'a str,
    /// What each type alias of the set stands for.
    aliases: BTreeMap<&'a str, &'a str>,
    /// The set's constants and tuple structs. A parameter of a declaration may have such a name,
    /// but in a definition Rust would take it for a pattern.
    patterns: BTreeSet<&'a str>,
}

impl<'a> Rewriter<'a> {
    /// `items` is the set without its `extern` blocks.
    fn new(bindings: &'a Bindings, loader: &'a str, items: &'a str) -> Self {
        let mut aliases = BTreeMap::new();
        let mut patterns = BTreeSet::new();
        for line in items.lines() {
            if let Some(rest) = line.strip_prefix("pub type ")
                && let Some(alias) = rest.strip_suffix(';')
                && let Some((name, meaning)) = alias.split_once(" = ")
            {
                aliases.insert(name, meaning);
            }
            for start in ["pub const ", "pub struct "] {
                if let Some(rest) = line.strip_prefix(start)
                    && let Some(end) = rest.find([':', '('])
                {
                    patterns.insert(&rest[..end]);
                }
            }
        }
        Self {
            bindings,
            loader,
            aliases,
            patterns,
        }
    }

    /// The static `SYMBOL`, which looks the item up once.
    fn lookup(&self, item: &Extern<'_>) -> String {
        format!(
            "static SYMBOL: ::sysforge_loader::Symbol = \
             ::sysforge_loader::Symbol::new(&{}, \"{}\");",
            self.loader, item.symbol
        )
    }

    fn function(&self, item: &Extern<'_>, signature: &FnSignature) -> String {
        let mut parameters = String::new();
        let mut arguments = String::new();
        for parameter in &signature.parameters {
            let mut name = parameter.name.clone();
            if self.patterns.contains(name.as_str()) {
                name.push('_');
            }
            parameters += &format!("{name}: {}, ", parameter.rust_type);
            arguments += &format!("{name}, ");
        }
        let Extern { abi, name, .. } = item;
        let attribute = item.attribute(self.bindings);
        let lookup = self.lookup(item);
        let result = &signature.result;
        let failure = self.failure(name, result);
        format!(
            "{attribute}#[inline]
pub unsafe extern {abi} fn {name}({parameters}) -> {result} {{
    {lookup}
    type SysforgeFunction = unsafe extern {abi} fn({parameters}) -> {result};
    // SAFETY: the library defines the symbol as this function, \
       and zeroes are a value of every C type.
    #[allow(unused_unsafe, unused_variables)]
    unsafe {{
        match SYMBOL.address() {{
            Ok(sysforge_address) => \
                ::core::mem::transmute::<*mut ::core::ffi::c_void, SysforgeFunction>\
                (sysforge_address)({arguments}),
            Err(error) => {failure},
        }}
    }}
}}
"
        )
    }

    /// Declares the C forwarder `label`, and defines the function that gives it the address.
    fn variadic(&self, item: &Extern<'_>, signature: &FnSignature, label: &str) -> String {
        let mut declaration = String::new();
        for line in item.text.lines() {
            if !line.contains("#[link_name") {
                declaration += line;
                declaration.push('\n');
            }
        }
        let attribute = item.attribute(self.bindings);
        let lookup = self.lookup(item);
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
{declaration}}}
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
        let name = &item.name;
        let lookup = self.lookup(item);
        format!(
            "/// The address of this variable, or null if it cannot be loaded.
pub fn {name}() -> *mut {rust_type} {{
    {lookup}
    SYMBOL.address().unwrap_or(::core::ptr::null_mut()).cast()
}}
"
        )
    }

    /// The type behind any aliases, without the path that C's number types have.
    fn resolved<'t>(&'t self, mut rust_type: &'t str) -> &'t str {
        while let Some(meaning) = self.aliases.get(rust_type) {
            rust_type = meaning;
        }
        rust_type.trim_start_matches("::core::ffi::")
    }

    /// Whether the function returns nothing, or a value that comes back in an integer register.
    /// A forwarder can pass on no other result.
    fn returns_a_word(&self, signature: &FnSignature) -> bool {
        let result = self.resolved(&signature.result);
        result.starts_with(['*', '(', '!']) || is_integer(result)
    }

    /// The expression that the function `name` returns when it cannot be loaded. The loader's
    /// `error` is in scope there.
    fn failure(&self, name: &str, result: &str) -> String {
        let result = self.resolved(result);
        let mut chosen = None;
        for (pattern, failure) in &self.bindings.load_failures {
            let suits_result = match failure {
                LoadFailure::Reason => is_c_string(result),
                _ => is_integer(result),
            };
            if suits_result && wildcard(pattern, name) {
                chosen = Some(*failure);
            }
        }
        match chosen {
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
