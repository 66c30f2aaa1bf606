//! Generating a set without the layouts of the C library's types.
//!
//! bindgen runs twice. The first run shows which of those types the library uses, and the second
//! leaves them out.

use super::header::file_in_marker;
use super::libc_types::{VA_LIST_ALIASES, VA_LIST_TAG, is_in_libc_crate};
use super::omissions::Omissions;
use super::{assemble, invoke, parse_rust, words};
use crate::bindings::Bindings;
use crate::error::Result;
use crate::host::paths;
use crate::platform::c_library::is_c_library_header;
use crate::shipped::Set;
use crate::shipped::prove::Prover;
use crate::text::unique;
use bindgen::callbacks::{DiscoveredItem, DiscoveredItemId, ParseCallbacks, SourceLocation};
use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::rc::Rc;
use syn::{Fields, FnArg, ForeignItem, Item, ReturnType, Type};

/// Where the recipe allows nothing by name, allows the items of the library's own headers.
pub(super) fn allow_own_headers(bindings: &mut Bindings, preprocessed: &str) {
    if bindings.allows_all() {
        // Each pattern is tried on each item, so a directory gets one for all its headers.
        let mut patterns = Vec::new();
        for path in own_headers(bindings, preprocessed) {
            patterns.push(match own_dir_with(bindings, &path) {
                Some(dir) if path.starts_with(&(paths::text(dir) + "/")) => {
                    regex::escape(&paths::text(dir)) + "/.*"
                }
                _ => regex::escape(&path),
            });
        }
        bindings.allowed_files = unique(patterns);
    }
}

pub(super) fn generate(
    bindings: &Bindings,
    prover: &Prover<'_>,
    preprocessed: &str,
    omissions: &mut Omissions,
) -> Result<Set> {
    let mut bindings = bindings.clone();
    let first_run = FirstRun::new(&bindings, prover)?;
    for name in &first_run.c_library_types {
        if is_in_libc_crate(name) {
            bindings.libc_types.push(name.clone());
        }
    }
    bindings.libc_types = unique(bindings.libc_types);

    let layouts = UnknownLayouts::find(&first_run, &bindings.libc_types);
    for name in layouts.unusable_items(&first_run.items) {
        omissions.add(&name, "a type that they use differs between targets");
        bindings.blocked.push(name);
    }
    for name in &layouts.incomplete {
        omissions.hide(name, "their layouts differ between targets");
    }
    for name in layouts.incomplete.iter().chain(&va_list_types()) {
        bindings.blocked.push(name.clone());
        bindings.opaque.push(name.clone());
    }
    let mut set = assemble::generate(&bindings, prover, preprocessed, omissions)?;
    // A `va_list` is left only in the types of callbacks, which get a pointer on every target.
    set.rust = set.rust.replace(VA_LIST_TAG, "::core::ffi::c_void");
    set.rust += &incomplete_structs(&layouts.incomplete, &set.rust);
    Ok(set)
}

fn va_list_types() -> BTreeSet<String> {
    let mut names = BTreeSet::from(VA_LIST_ALIASES.map(str::to_owned));
    names.insert(VA_LIST_TAG.to_owned());
    names
}

/// Declares those of `names` that `rust` mentions, as bindgen declares an incomplete type.
fn incomplete_structs(names: &BTreeSet<String>, rust: &str) -> String {
    let mentioned: BTreeSet<&str> = words(rust).collect();
    let mut structs = String::new();
    for name in names {
        if mentioned.contains(name.as_str()) {
            structs += &format!(
                "#[repr(C)]\n#[derive(Debug)]\npub struct {name} {{\n    _unused: [u8; 0],\n}}\n"
            );
        }
    }
    structs
}

/// The headers that were read and that belong to the library.
fn own_headers(bindings: &Bindings, preprocessed: &str) -> Vec<String> {
    let mut headers = Vec::new();
    for file in unique(preprocessed.lines().filter_map(file_in_marker)) {
        let header = file.replace("\\\\", "\\");
        if is_own_header(bindings, &header) {
            headers.push(header);
        }
    }
    headers
}

/// A library owns every header in a directory of its own. In a directory of the system's, it is
/// taken to own all but those of the C library and of the kernel.
fn is_own_header(bindings: &Bindings, header: &str) -> bool {
    if own_dir_with(bindings, header).is_some() {
        return true;
    }
    if is_c_library_header(header) {
        return false;
    }
    let path = Path::new(header);
    if bindings.headers.iter().any(|named| path.ends_with(named)) {
        return true;
    }
    let kernel_dirs = ["/linux/", "/asm/", "/asm-generic/"];
    let include_dirs = &bindings.library.include_dirs;
    include_dirs.iter().any(|dir| path.starts_with(dir))
        && !kernel_dirs.iter().any(|dir| header.contains(dir))
}

/// The include directory of the library that has `header`, unless that is also the system's.
fn own_dir_with<'a>(bindings: &'a Bindings, header: &str) -> Option<&'a PathBuf> {
    let dirs = &bindings.library.include_dirs;
    dirs.iter()
        .find(|dir| Path::new(header).starts_with(dir) && !paths::is_default_dir(dir))
}

/// What bindgen makes of the headers while the C library's types are still let in.
struct FirstRun {
    items: Vec<Item>,
    /// The Rust names of the types that the C library's headers declare, in sorted order.
    c_library_types: Vec<String>,
}

impl FirstRun {
    fn new(bindings: &Bindings, prover: &Prover<'_>) -> Result<Self> {
        let headers = Rc::default();
        let builder = invoke::configure(bindings, prover)?
            .header(prover.header().display().to_string())
            .wrap_static_fns_path(prover.dir.join("survey"))
            // Only the items' types are read, and these take a good part of bindgen's time.
            .formatter(bindgen::Formatter::None)
            .derive_debug(false)
            .derive_default(false)
            .parse_callbacks(Box::new(TypeHeaders(Rc::clone(&headers))));
        let items = parse_rust(&invoke::run(builder)?)?.items;
        let mut c_library_types = Vec::new();
        for (name, header) in headers.take() {
            if is_c_library_header(&header) && own_dir_with(bindings, &header).is_none() {
                c_library_types.push(name);
            }
        }
        Ok(Self {
            items,
            c_library_types,
        })
    }
}

/// Notes the header of each type that bindgen finds, under the type's name in Rust.
#[derive(Debug)]
struct TypeHeaders(Rc<RefCell<BTreeMap<String, String>>>);

impl ParseCallbacks for TypeHeaders {
    fn new_item_found(
        &self,
        _id: DiscoveredItemId,
        item: DiscoveredItem,
        location: Option<&SourceLocation>,
    ) {
        let name = match item {
            DiscoveredItem::Struct { final_name, .. }
            | DiscoveredItem::Union { final_name, .. }
            | DiscoveredItem::Enum { final_name } => final_name,
            DiscoveredItem::Alias { alias_name, .. } => alias_name,
            _ => return,
        };
        let header = location
            .and_then(|location| location.file_name.as_deref())
            .unwrap_or_default();
        self.0.borrow_mut().insert(name, header.replace('\\', "/"));
    }
}

/// The types whose layout a portable set cannot give.
struct UnknownLayouts {
    /// The structs and unions among them, which become incomplete types.
    incomplete: BTreeSet<String>,
    /// All of them: also the aliases of such types, and `va_list`.
    all: BTreeSet<String>,
}

impl UnknownLayouts {
    /// Starts from the C library's records that are not `from_libc`, and adds each type that holds
    /// an unknown one until there are no more.
    fn find(first_run: &FirstRun, from_libc: &[String]) -> Self {
        let mut layouts = Self {
            incomplete: BTreeSet::new(),
            all: va_list_types(),
        };
        loop {
            let count = layouts.all.len();
            for item in &first_run.items {
                let Some(name) = layouts.unknown_type(item, &first_run.c_library_types) else {
                    continue;
                };
                if from_libc.contains(&name) {
                    continue;
                }
                let is_new = layouts.all.insert(name.clone());
                if is_new && !matches!(item, Item::Type(_)) {
                    layouts.incomplete.insert(name);
                }
            }
            if layouts.all.len() == count {
                return layouts;
            }
        }
    }

    /// The name of `item`, if it is a record of the C library or is made of an unknown type.
    fn unknown_type(&self, item: &Item, c_library_types: &[String]) -> Option<String> {
        let (name, fields) = match item {
            Item::Struct(syn::ItemStruct {
                ident,
                fields: Fields::Named(fields),
                ..
            })
            | Item::Union(syn::ItemUnion { ident, fields, .. }) => (ident.to_string(), fields),
            Item::Type(alias) if self.affects(&alias.ty) => return Some(alias.ident.to_string()),
            _ => return None,
        };
        let is_unknown = c_library_types.contains(&name)
            || fields.named.iter().any(|field| self.affects(&field.ty));
        is_unknown.then_some(name)
    }

    /// Whether a value of this type holds one whose layout is unknown, or points to a `va_list`.
    fn affects(&self, rust: &Type) -> bool {
        match rust {
            Type::Array(array) => self.affects(&array.elem),
            Type::Path(path) => match path.path.get_ident() {
                Some(name) => self.all.contains(&name.to_string()),
                None => false,
            },
            _ => VA_LIST_ALIASES.iter().any(|name| points_to(rust, name)),
        }
    }

    /// The functions and variables that cannot be declared without the unknown layouts.
    fn unusable_items(&self, items: &[Item]) -> Vec<String> {
        let mut names = Vec::new();
        for item in items {
            let Item::ForeignMod(block) = item else {
                continue;
            };
            for item in &block.items {
                match item {
                    ForeignItem::Fn(function) if self.affects_call(&function.sig) => {
                        names.push(function.sig.ident.to_string());
                    }
                    ForeignItem::Static(variable) if self.affects(&variable.ty) => {
                        names.push(variable.ident.to_string());
                    }
                    _ => {}
                }
            }
        }
        names
    }

    fn affects_call(&self, signature: &syn::Signature) -> bool {
        // Where `va_list` is an array, a parameter of that type is a pointer to its element.
        let is_unknown = |rust: &Type| self.affects(rust) || points_to(rust, VA_LIST_TAG);
        for input in &signature.inputs {
            if let FnArg::Typed(input) = input
                && is_unknown(&input.ty)
            {
                return true;
            }
        }
        matches!(&signature.output, ReturnType::Type(_, result) if is_unknown(result))
    }
}

fn points_to(rust: &Type, name: &str) -> bool {
    let Type::Ptr(pointer) = rust else {
        return false;
    };
    matches!(&*pointer.elem, Type::Path(path) if path.path.is_ident(name))
}
