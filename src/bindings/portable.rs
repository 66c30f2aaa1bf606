//! Generating a set without the C library's layouts: bindgen runs once to show what is needed of them, and again without.

use super::generate;
use super::libc_types::{is_c_librarys, is_in_libc_crate};
use super::{Bindings, Prover, Set};
use crate::error::{Result, error};
use crate::host::paths;
use crate::text::unique;
use std::collections::BTreeSet;
use std::path::Path;
use syn::{Fields, FnArg, ForeignItem, Item, ReturnType, Type};

const VA_LISTS: [&str; 4] = [
    "va_list",
    "__gnuc_va_list",
    "__builtin_va_list",
    "__va_list_tag",
];

pub(super) fn generate(bindings: &Bindings, prover: &Prover<'_>) -> Result<Set> {
    let (mut bindings, preprocessed) = (bindings.clone(), prover.preprocessed()?);
    if bindings.allows_all() {
        bindings.allowed_files = own_headers(&bindings, &preprocessed)
            .iter()
            .map(|path| regex::escape(path))
            .collect();
    }
    let (rust, origins) = generate::survey(&bindings, prover)?;
    let file = syn::parse_file(&rust)
        .map_err(|cause| error!(Bindings, "cannot read bindgen's output: {cause}"))?;
    let foreign = origins
        .iter()
        .filter(|(_, header)| is_c_librarys(header) && !is_in_own_dir(&bindings, header));
    let foreign: Vec<&String> = foreign.map(|(name, _)| name).collect();
    let from_libc = foreign
        .iter()
        .copied()
        .filter(|name| is_in_libc_crate(name));
    bindings.libc_types = unique(bindings.libc_types.iter().chain(from_libc).cloned());

    let layouts = Layouts::of(&file.items, &foreign, &bindings.libc_types);
    bindings.blocked.extend(
        layouts
            .unusable_items(&file.items)
            .into_iter()
            .chain(long_double_functions(&preprocessed)),
    );
    for name in layouts
        .incomplete
        .iter()
        .map(String::as_str)
        .chain(VA_LISTS)
    {
        bindings.blocked.push(name.to_owned());
        bindings.opaque.push(name.to_owned());
    }
    let mut set = generate::generate(&bindings, prover)?;
    // It is left only in the types of callbacks, which get a pointer on every target.
    set.rust = set.rust.replace("__va_list_tag", "::core::ffi::c_void");
    let words: BTreeSet<String> = set
        .rust
        .split(|c: char| !c.is_alphanumeric() && c != '_')
        .map(str::to_owned)
        .collect();
    for name in layouts.incomplete.intersection(&words) {
        set.rust += &format!(
            "#[repr(C)]\n#[derive(Debug)]\npub struct {name} {{\n    _unused: [u8; 0],\n}}\n"
        );
    }
    Ok(set)
}

fn is_in_own_dir(bindings: &Bindings, header: &str) -> bool {
    bindings
        .library
        .include_dirs
        .iter()
        .any(|dir| Path::new(header).starts_with(dir) && !paths::is_default_dir(dir))
}

/// The headers in the library's own directories. Where those are the system's, all but the C library's and the kernel's.
fn own_headers(bindings: &Bindings, preprocessed: &str) -> Vec<String> {
    let markers = preprocessed
        .lines()
        .filter_map(|line| line.strip_prefix("# ")?.split('"').nth(1));
    let mut headers = unique(markers.map(|path| path.replace("\\\\", "\\")));
    let is_own = |header: &str| {
        let is_named = bindings
            .headers
            .iter()
            .any(|named| Path::new(header).ends_with(named));
        let is_kernels = ["/linux/", "/asm/", "/asm-generic/"]
            .iter()
            .any(|directory| header.contains(directory));
        let is_beside = bindings
            .library
            .include_dirs
            .iter()
            .any(|dir| Path::new(header).starts_with(dir));
        is_in_own_dir(bindings, header)
            || (!is_c_librarys(header) && (is_named || (is_beside && !is_kernels)))
    };
    headers.retain(|header| is_own(header));
    headers
}

/// Rust has no such number, and bindgen writes an integer in its place.
fn long_double_functions(preprocessed: &str) -> Vec<String> {
    let code: String = preprocessed
        .lines()
        .filter(|line| !line.starts_with('#'))
        .flat_map(|line| [line, " "])
        .collect();
    let mut names = Vec::new();
    for declaration in code
        .split([';', '{', '}'])
        .filter(|text| text.contains("long double") && !text.contains("typedef"))
    {
        let before_parentheses = declaration
            .split('(')
            .take(declaration.matches('(').count());
        let mut words =
            before_parentheses.filter_map(|text| text.trim_end().rsplit([' ', '*', '\t']).next());
        let is_name = |word: &&str| {
            !word.is_empty()
                && !word.starts_with("__")
                && word.chars().all(|c| c.is_alphanumeric() || c == '_')
        };
        names.extend(
            words
                .find(is_name)
                .filter(|word| !["visibility", "sizeof"].contains(word))
                .map(str::to_owned),
        );
    }
    names
}

/// The types whose layout a portable set cannot give.
struct Layouts {
    /// Those that become incomplete structs.
    incomplete: BTreeSet<String>,
    /// Those, their aliases, and `va_list`.
    unknown: BTreeSet<String>,
}

impl Layouts {
    fn of(items: &[Item], foreign: &[&String], from_libc: &[String]) -> Self {
        let mut layouts = Self {
            incomplete: BTreeSet::new(),
            unknown: VA_LISTS.map(str::to_owned).into(),
        };
        loop {
            let count = layouts.unknown.len();
            for item in items {
                let (name, parts): (String, Vec<&Type>) = match item {
                    Item::Struct(record) if matches!(record.fields, Fields::Named(_)) => (
                        record.ident.to_string(),
                        record.fields.iter().map(|field| &field.ty).collect(),
                    ),
                    Item::Union(record) => (
                        record.ident.to_string(),
                        record.fields.named.iter().map(|field| &field.ty).collect(),
                    ),
                    Item::Type(alias) => (alias.ident.to_string(), vec![&alias.ty]),
                    _ => continue,
                };
                let is_record = !matches!(item, Item::Type(_));
                let is_foreign = is_record && foreign.contains(&&name);
                let is_unknown = is_foreign || parts.iter().any(|part| layouts.lacks(part));
                if is_unknown
                    && !from_libc.contains(&name)
                    && layouts.unknown.insert(name.clone())
                    && is_record
                {
                    layouts.incomplete.insert(name);
                }
            }
            if layouts.unknown.len() == count {
                return layouts;
            }
        }
    }

    /// Whether a value of this type holds one whose layout is unknown.
    fn lacks(&self, rust: &Type) -> bool {
        match rust {
            Type::Array(array) => self.lacks(&array.elem),
            Type::Path(path) => path
                .path
                .get_ident()
                .is_some_and(|name| self.unknown.contains(&name.to_string())),
            Type::Ptr(pointer) => match &*pointer.elem {
                Type::Path(path) => VA_LISTS[..3].iter().any(|name| path.path.is_ident(name)),
                _ => false,
            },
            _ => false,
        }
    }

    /// The functions and variables that cannot be declared without those layouts.
    fn unusable_items(&self, items: &[Item]) -> Vec<String> {
        let is_va_list = |rust: &Type| matches!(rust, Type::Ptr(pointer) if matches!(&*pointer.elem, Type::Path(path) if path.path.is_ident("__va_list_tag")));
        let mut names = Vec::new();
        for item in items {
            let Item::ForeignMod(block) = item else {
                continue;
            };
            for item in &block.items {
                match item {
                    ForeignItem::Fn(function) => {
                        let mut types: Vec<&Type> = Vec::new();
                        for input in &function.sig.inputs {
                            types.extend(if let FnArg::Typed(input) = input {
                                Some(&*input.ty)
                            } else {
                                None
                            });
                        }
                        types.extend(if let ReturnType::Type(_, result) = &function.sig.output {
                            Some(&**result)
                        } else {
                            None
                        });
                        if types
                            .iter()
                            .any(|rust| self.lacks(rust) || is_va_list(rust))
                        {
                            names.push(function.sig.ident.to_string());
                        }
                    }
                    ForeignItem::Static(variable) if self.lacks(&variable.ty) => {
                        names.push(variable.ident.to_string())
                    }
                    _ => {}
                }
            }
        }
        names
    }
}
