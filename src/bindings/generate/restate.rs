//! Restating the types of a generated set in C.
//!
//! A Rust struct or union `NAME` becomes the C type `sf_NAME` with the members `m0`, `m1` and so
//! on. `repr(C)` lays the two out alike, so the C compiler can stand in for rustc.

use super::header::HeaderNames;
use regex::Regex;
use std::collections::{BTreeMap, BTreeSet};
use syn::{
    Attribute, Expr, Field, GenericArgument, Item, Lit, PathArguments, ReturnType, Type, UnOp,
};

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

/// How every pointer's type starts. The macros in types are those of `shipped/prelude.h`.
const POINTER: &str = "SF_POINTER(";

/// A Rust type in C. A variable of the type is declared as `{base} NAME{suffix}`.
pub(super) struct CType {
    pub(super) base: String,
    /// The dimensions of an array, and then any alignment.
    suffix: String,
    /// The name in Rust of the struct or union that it is, or is an array of.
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

    /// The same type, with its base in one of the prelude's macros.
    fn marked(mut self, macro_name: &str) -> Self {
        if !self.base.starts_with(macro_name) {
            self.base = format!("{macro_name}({})", self.base);
        }
        self
    }

    /// Whether it only has the size and the alignment of a type that Rust does not look into.
    pub(super) fn is_opaque(&self) -> bool {
        self.base.starts_with("SF_OPAQUE")
    }

    /// Whether it is a plain integer that has a sign on some target.
    pub(super) fn may_be_signed(&self) -> bool {
        let is_signless = self.base.starts_with("unsigned") || self.base == "__SIZE_TYPE__";
        !is_signless && self.base != "_Bool" && !self.base.starts_with("SF_")
    }

    /// The base as a constant's check needs it, where it does not matter whether it is an enum.
    pub(super) fn integer(&self) -> &str {
        match self.base.strip_prefix("SF_ENUM(") {
            Some(rest) => rest.trim_end_matches(')'),
            None => &self.base,
        }
    }

    /// Whether it is a pointer, or an array of pointers.
    pub(super) fn has_pointer_base(&self) -> bool {
        self.base.starts_with(POINTER)
    }

    pub(super) fn is_array(&self) -> bool {
        !self.suffix.is_empty()
    }

    pub(super) fn is_flexible_array(&self) -> bool {
        self.suffix.starts_with("[0]")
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
    /// Matches the names of the types whose insides the recipe hides.
    opaque: Regex,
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
    pub(super) fn new(header: &'a HeaderNames<'a>, opaque: Regex, items: &'a [Item]) -> Self {
        let mut restater = Self {
            header,
            opaque,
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
            Type::Ptr(pointer) => Some(pointer_to(&self.pointee(&pointer.elem))),
            Type::FnPtr(function) => Some(pointer_to(&self.function_type(function))),
            Type::Array(array) => {
                let element = self.c_type(&array.elem, module)?;
                Some(CType {
                    base: element.base,
                    suffix: format!("[{}]{}", integer_value(&array.len)?, element.suffix),
                    record: element.record,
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
        let mut c_type = self.c_type(argument, module)?;
        if let Some(alignment) = name.strip_prefix("__BindgenOpaqueArray") {
            c_type.suffix += &aligned(alignment.parse().unwrap_or(1));
            c_type = c_type.marked("SF_OPAQUE");
        } else if name == "__BindgenComplex" {
            c_type.suffix += "[2]";
            c_type = c_type.marked("SF_OPAQUE");
        } else if name == "__IncompleteArrayField" || name == "__BindgenUnionField" {
            // Neither takes any room, and the second does not align its record either.
            if name == "__BindgenUnionField" {
                c_type = CType::plain("char");
            }
            c_type.suffix.insert_str(0, "[0]");
        }
        Some(c_type)
    }

    /// `name` is the last segment of `path`.
    fn named_type(&mut self, path: &syn::Path, name: String, module: &str) -> Option<CType> {
        // An enum in the style of a module is that module's `Type`.
        let is_enum = name == "Type" || self.header.is_enum(&name);
        if let Some(aliased) = self.aliased(path, module) {
            let c_type = self.c_type(aliased, "")?;
            return Some(if is_enum {
                c_type.marked("SF_ENUM")
            } else if self.is_hidden(&name) && c_type.record.is_none() {
                c_type.marked("SF_OPAQUE")
            } else {
                c_type
            });
        }
        if let Some(integer) = self.integer_of_enum(&name) {
            return Some(CType::plain(integer).marked("SF_ENUM"));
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
        if is_enum && !self.header.is_typedef(&name) {
            return Some(CType::plain("unsigned").marked("SF_ENUM"));
        }
        Some(CType::plain(&self.header.spelling(&name)?))
    }

    /// What `path` stands for, if it is an alias or a newtype.
    fn aliased(&self, path: &syn::Path, module: &str) -> Option<&'a Type> {
        let mut segments = Vec::new();
        for segment in &path.segments {
            segments.push(segment.ident.to_string());
        }
        let in_module = self.aliases.get(&format!("{module}{}", segments.last()?));
        in_module
            .or(self.aliases.get(&segments.join("::")))
            .copied()
    }

    /// Whether Rust has only the bytes of the type with this name.
    pub(super) fn is_hidden(&self, name: &str) -> bool {
        self.opaque.is_match(name) || name == "__BindgenFloat16"
    }

    /// A type that is pointed to, or that a callback takes or returns. The compiler never sees it.
    /// A record has its name in the headers, since restating it could lead in a circle.
    fn pointee(&mut self, rust: &Type) -> String {
        const ANYTHING: &str = "SF_OPAQUE(void)";
        if let Type::Array(array) = rust {
            let length = integer_value(&array.len).unwrap_or(0);
            let element = self.pointee(&array.elem);
            // The macro keeps an inner array's dimension from reading as the outer one.
            return format!("SF_ITEM({element}) [{length}]");
        }
        if let Type::Path(path) = rust
            && let Some(last) = path.path.segments.last()
            && last.arguments.is_none()
        {
            let name = last.ident.to_string();
            let is_enum = name == "Type" || self.header.is_enum(&name);
            match self.aliased(&path.path, "") {
                _ if name == "c_void" => return "void".to_owned(),
                _ if is_enum || primitive(&name).is_some() => {}
                Some(aliased) if !self.is_hidden(&name) => return self.pointee(aliased),
                _ => {
                    return self
                        .header
                        .pointee_spelling(&name)
                        .unwrap_or(ANYTHING.into());
                }
            }
        }
        match self.c_type(rust, "") {
            Some(c_type) if !c_type.is_opaque() => c_type.base,
            _ => ANYTHING.to_owned(),
        }
    }

    fn function_type(&mut self, function: &syn::TypeFnPtr) -> String {
        let mut parameters = Vec::new();
        for input in &function.inputs {
            parameters.push(self.pointee(&input.ty));
        }
        if parameters.is_empty() {
            parameters.push("void".to_owned());
        }
        let result = match &function.output {
            ReturnType::Type(_, result) if !matches!(**result, Type::Never(_)) => {
                self.pointee(result)
            }
            _ => "void".to_owned(),
        };
        format!("{result} ({})", parameters.join(", "))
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

fn pointer_to(pointee: &str) -> CType {
    CType::plain(&format!("{POINTER}{pointee})"))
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
