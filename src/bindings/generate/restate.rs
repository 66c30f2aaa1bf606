//! Restating the types of a generated set in C.
//!
//! A Rust struct or union `NAME` becomes the C type `sf_NAME` with the members `m0`, `m1` and so
//! on. `repr(C)` lays the two out alike, so the C compiler can stand in for rustc.

use super::header::HeaderNames;
use std::collections::{BTreeMap, BTreeSet};
use syn::{Attribute, Expr, Field, GenericArgument, Item, Lit, PathArguments, Type, UnOp};

/// Rust's number types, each with a C type of the same layout.
const PRIMITIVES: &[(&str, &str)] = &[
    ("c_char", "char"),
    ("c_schar", "signed char"),
    ("c_uchar", "unsigned char"),
    ("c_short", "short"),
    ("c_ushort", "unsigned short"),
    ("c_int", "int"),
    ("c_uint", "unsigned"),
    ("c_long", "long"),
    ("c_ulong", "unsigned long"),
    ("c_longlong", "long long"),
    ("c_ulonglong", "unsigned long long"),
    ("i8", "signed char"),
    ("u8", "unsigned char"),
    ("i16", "short"),
    ("u16", "unsigned short"),
    ("i32", "int"),
    ("u32", "unsigned"),
    ("i64", "long long"),
    ("u64", "unsigned long long"),
    ("i128", "__int128"),
    ("u128", "unsigned __int128"),
    ("isize", "__PTRDIFF_TYPE__"),
    ("usize", "__SIZE_TYPE__"),
    ("f32", "float"),
    ("f64", "double"),
    ("bool", "_Bool"),
];

/// Every pointer is restated as this type.
const POINTER: &str = "void *";

/// A Rust type in C. A variable of the type is declared as `{base} NAME{suffix}`.
pub(super) struct CType {
    pub(super) base: String,
    /// The dimensions of an array, and then any alignment.
    suffix: String,
    /// The type's name in Rust, if it is a struct or a union.
    pub(super) record: Option<String>,
}

impl CType {
    fn plain(base: &str) -> Self {
        Self {
            base: base.to_owned(),
            suffix: String::new(),
            record: None,
        }
    }

    /// Whether it only has the size and the alignment of a type that Rust does not look into.
    pub(super) fn is_opaque(&self) -> bool {
        self.suffix.contains("aligned")
    }

    /// Whether it is a pointer, or an array of pointers.
    pub(super) fn has_pointer_base(&self) -> bool {
        self.base == POINTER
    }

    pub(super) fn is_array(&self) -> bool {
        !self.suffix.is_empty()
    }

    pub(super) fn is_flexible_array(&self) -> bool {
        self.suffix.starts_with("[0]")
    }

    pub(super) fn is_array_of_arrays(&self) -> bool {
        self.suffix.contains("][")
    }

    /// The subscripts that lead from an array to its first element.
    pub(super) fn first_element(&self) -> String {
        "[0]".repeat(self.suffix.matches('[').count())
    }

    /// The type as `sizeof` takes it, without an alignment.
    pub(super) fn type_name(&self) -> String {
        let dimensions = self.suffix.split(' ').next().unwrap_or("");
        format!("{}{dimensions}", self.base)
    }
}

/// A struct or a union of the set.
#[derive(Clone)]
struct Aggregate<'a> {
    /// `struct` or `union`.
    keyword: &'static str,
    fields: Vec<&'a Field>,
    attributes: &'a [Attribute],
}

/// Knows the types of a set, and restates each record when it is first needed.
pub(super) struct Restater<'a> {
    header: &'a HeaderNames<'a>,
    /// What each alias and newtype stands for. An alias in a module is under `MODULE::NAME`.
    aliases: BTreeMap<String, &'a Type>,
    records: BTreeMap<String, Aggregate<'a>>,
    /// The C integer behind each Rust enum.
    rust_enums: BTreeMap<String, &'static str>,
    restated: BTreeSet<String>,
    /// The definitions that the caller has not taken yet.
    definitions: String,
}

impl<'a> Restater<'a> {
    pub(super) fn new(header: &'a HeaderNames<'a>, items: &'a [Item]) -> Self {
        let mut restater = Self {
            header,
            aliases: BTreeMap::new(),
            records: BTreeMap::new(),
            rust_enums: BTreeMap::new(),
            restated: BTreeSet::new(),
            definitions: String::new(),
        };
        restater.learn(items, "");
        restater
    }

    /// Notes the types among `items`. `module` is `NAME::` inside a module, and otherwise empty.
    fn learn(&mut self, items: &'a [Item], module: &str) {
        for item in items {
            match item {
                Item::Type(alias) => {
                    self.aliases
                        .insert(format!("{module}{}", alias.ident), &alias.ty);
                }
                Item::Mod(inner) => {
                    if let Some((_, items)) = &inner.content {
                        self.learn(items, &format!("{}::", inner.ident));
                    }
                }
                // The generic structs are bindgen's helpers, which `generic_type` knows.
                Item::Struct(record) if record.generics.params.is_empty() => {
                    self.learn_struct(record);
                }
                Item::Union(record) => {
                    let aggregate = Aggregate {
                        keyword: "union",
                        fields: record.fields.named.iter().collect(),
                        attributes: &record.attrs,
                    };
                    self.records.insert(record.ident.to_string(), aggregate);
                }
                Item::Enum(definition) => {
                    let arguments = attribute_arguments(&definition.attrs);
                    if let Some(integer) = arguments.iter().find_map(|word| primitive(word)) {
                        self.rust_enums
                            .insert(definition.ident.to_string(), integer);
                    }
                }
                _ => {}
            }
        }
    }

    fn learn_struct(&mut self, record: &'a syn::ItemStruct) {
        let name = record.ident.to_string();
        if let syn::Fields::Unnamed(newtype) = &record.fields {
            if let Some(field) = newtype.unnamed.first() {
                self.aliases.insert(name, &field.ty);
            }
            return;
        }
        let aggregate = Aggregate {
            keyword: "struct",
            fields: record.fields.iter().collect(),
            attributes: &record.attrs,
        };
        self.records.insert(name, aggregate);
    }

    /// The C for the records that were restated since the last call. It must come before any line
    /// that names them.
    pub(super) fn take_definitions(&mut self) -> String {
        std::mem::take(&mut self.definitions)
    }

    pub(super) fn fields_of(&self, record: &str) -> Vec<&'a Field> {
        self.records[record].fields.clone()
    }

    pub(super) fn integer_of_enum(&self, name: &str) -> Option<&'static str> {
        self.rust_enums.get(name).copied()
    }

    /// `None` for a type that has no layout of its own, or one that C cannot restate.
    pub(super) fn c_type(&mut self, rust: &Type, module: &str) -> Option<CType> {
        match rust {
            Type::Ptr(_) => Some(CType::plain(POINTER)),
            Type::Array(array) => {
                let element = self.c_type(&array.elem, module)?;
                Some(CType {
                    base: element.base,
                    suffix: format!("[{}]{}", integer_value(&array.len)?, element.suffix),
                    record: None,
                })
            }
            Type::Path(path) => {
                let last = path.path.segments.last()?;
                let name = last.ident.to_string();
                let PathArguments::AngleBracketed(generics) = &last.arguments else {
                    return self.named_type(&path.path, name, module);
                };
                match generics.args.first()? {
                    GenericArgument::Type(argument) => self.generic_type(&name, argument, module),
                    _ => None,
                }
            }
            _ => None,
        }
    }

    /// Restates `NAME<ARGUMENT>`, which is a function pointer or one of bindgen's helper types.
    fn generic_type(&mut self, name: &str, argument: &Type, module: &str) -> Option<CType> {
        if name == "Option" {
            return Some(CType::plain(POINTER));
        }
        let mut c_type = self.c_type(argument, module)?;
        if let Some(alignment) = name.strip_prefix("__BindgenOpaqueArray") {
            c_type.suffix += &aligned(alignment.parse().unwrap_or(1));
        } else if name == "__IncompleteArrayField" || name == "__BindgenUnionField" {
            // Neither takes any room, and the second does not align its record either.
            if name == "__BindgenUnionField" {
                c_type.base = "char".to_owned();
            }
            c_type.suffix.insert_str(0, "[0]");
            c_type.record = None;
        }
        Some(c_type)
    }

    /// `name` is the last segment of `path`.
    fn named_type(&mut self, path: &syn::Path, name: String, module: &str) -> Option<CType> {
        let mut segments = Vec::new();
        for segment in &path.segments {
            segments.push(segment.ident.to_string());
        }
        for key in [format!("{module}{name}"), segments.join("::")] {
            if let Some(&aliased) = self.aliases.get(&key) {
                return self.c_type(aliased, "");
            }
        }
        if let Some(integer) = self.integer_of_enum(&name) {
            return Some(CType::plain(integer));
        }
        if self.records.contains_key(&name) {
            let mut c_type = CType::plain(&self.restate(&name)?);
            c_type.record = Some(name);
            return Some(c_type);
        }
        if let Some(number) = primitive(&name) {
            return Some(CType::plain(number));
        }
        // Any other type is from another set or from the libc crate, which vouches for its layout.
        if name == "Type" || self.header.is_enum_tag(&name) {
            return Some(CType::plain("unsigned"));
        }
        Some(CType::plain(&self.header.spelling(&name)?))
    }

    /// Defines the record `name` in C, once, and returns its name there. The result is `None` if
    /// the set has no such record, or gives it no layout.
    pub(super) fn restate(&mut self, name: &str) -> Option<String> {
        let c_name = format!("sf_{name}");
        if self.restated.contains(name) {
            return Some(c_name);
        }
        let record = self.records.get(name)?.clone();
        let mut members = String::new();
        for (index, field) in record.fields.iter().enumerate() {
            let member = self.c_type(&field.ty, "")?;
            // bindgen gives this field to an incomplete type.
            if field.ident.as_ref().is_some_and(|name| name == "_unused") {
                return None;
            }
            members += &format!(" {} m{index}{};", member.base, member.suffix);
        }
        let representation = Representation::of(record.attributes);
        let keyword = record.keyword;
        let alignment = representation.align.map(aligned).unwrap_or_default();
        let mut definition = format!("typedef {keyword}{alignment} {{{members} }} {c_name};\n");
        if let Some(pack) = representation.pack {
            definition = format!("#pragma pack(push, {pack})\n{definition}#pragma pack(pop)\n");
        }
        self.definitions += &definition;
        self.restated.insert(name.to_owned());
        Some(c_name)
    }
}

/// What the `repr` attributes of a record say about its layout.
#[derive(Default)]
struct Representation {
    pack: Option<u32>,
    align: Option<u32>,
}

impl Representation {
    fn of(attributes: &[Attribute]) -> Self {
        let mut representation = Self::default();
        for argument in attribute_arguments(attributes) {
            match argument.trim_end_matches(')').split_once('(') {
                Some(("packed", number)) => representation.pack = number.parse().ok(),
                Some(("align", number)) => representation.align = number.parse().ok(),
                None if argument == "packed" => representation.pack = Some(1),
                _ => {}
            }
        }
        representation
    }
}

/// The arguments of attributes such as `#[repr(C, packed(2))]`, without spaces.
fn attribute_arguments(attributes: &[Attribute]) -> Vec<String> {
    let mut arguments = Vec::new();
    for attribute in attributes {
        if let Ok(list) = attribute.meta.require_list() {
            for argument in list.tokens.to_string().split(',') {
                arguments.push(argument.replace(' ', ""));
            }
        }
    }
    arguments
}

fn aligned(alignment: u32) -> String {
    format!(" __attribute__((aligned({alignment})))")
}

fn primitive(name: &str) -> Option<&'static str> {
    let (_, c_type) = PRIMITIVES.iter().find(|(rust, _)| *rust == name)?;
    Some(c_type)
}

/// The value of an integer literal, which may be negated or wrapped in a newtype.
pub(super) fn integer_value(expression: &Expr) -> Option<i128> {
    match expression {
        Expr::Lit(syn::ExprLit {
            lit: Lit::Int(number),
            ..
        }) => number.base10_parse().ok(),
        Expr::Unary(unary) if matches!(unary.op, UnOp::Neg(_)) => {
            Some(-integer_value(&unary.expr)?)
        }
        Expr::Call(call) => integer_value(call.args.first()?),
        _ => None,
    }
}
