//! Turning generated Rust back into C assertions about the header.
//!
//! Each Rust type is restated in C and compared with the real one. No size or offset is written
//! down, so one set of checks is right for every target. Each check is one line that calls a macro
//! of `shipped/prelude.h`.

use super::bit_fields::{self, Getter};
use super::header::HeaderNames;
use super::restate::{CType, Restater, integer_value};
use super::{GENERATED, any_of, parse_rust};
use crate::bindings::Bindings;
use crate::error::Result;
use syn::{Expr, FnArg, ForeignItem, Ident, ImplItem, Item, ReturnType, Type};

/// By convention, a constant with such an ending marks the end of an enum or the sum of its flags,
/// and so changes when the enum grows.
#[rustfmt::skip]
const END_MARKERS: &[&str] = &[
    "_RESERVED", "_MAX", "_LAST", "_NUM", "_COUNT", "_SUPPORTED", "_MASK", "_FLAGS",
];

/// A set's Rust and its checks.
pub(super) struct Checked {
    /// bindgen's output, with the getters of signed bit-fields mended.
    pub(super) rust: String,
    pub(super) checks: String,
}

/// The checks for bindgen's output `rust`, in which the functions named in `macros` stand for macros.
pub(super) fn for_bindings(
    rust: &str,
    preprocessed: &str,
    bindings: &Bindings,
    macros: &[String],
) -> Result<Checked> {
    let file = parse_rust(rust)?;
    let header = HeaderNames::read(preprocessed);
    let mut writer = ChecksWriter {
        bindings,
        macros,
        header: &header,
        types: Restater::new(&header, any_of(&bindings.opaque)?, &file.items),
        getters: &bit_fields::getters(rust),
        text: format!("/* {GENERATED} */\n"),
    };
    writer.check_items(&file.items, "");
    let checks = writer.text + &writer.types.take_definitions();
    let rust = bit_fields::with_signs(rust, &mut |result| {
        let number = syn::parse_str(result).ok();
        let number = number.and_then(|rust| writer.types.c_type(&rust, ""));
        number.is_some_and(|number| number.may_be_signed())
    });
    Ok(Checked { rust, checks })
}

/// The way to a field from a record that C can name, in the header and in the restatement.
#[derive(Clone)]
struct FieldPath<'a> {
    /// The record's name in Rust.
    record: &'a str,
    /// The record's name in the header, such as `struct foo`.
    real_record: &'a str,
    /// The members on the way in the header, such as `inner.count`.
    real: String,
    /// The members on the way in the restatement, such as `m2.m0`.
    restated: String,
}

impl FieldPath<'_> {
    fn followed_by(&self, real: &str, restated: &str) -> Self {
        let mut path = self.clone();
        path.real += real;
        path.restated += restated;
        path
    }

    /// The line that compares the two fields with the macro `name`.
    fn check(&self, name: &str) -> String {
        format!(
            "{name}({}, {}, sf_{}, {})",
            self.real_record, self.real, self.record, self.restated
        )
    }
}

struct ChecksWriter<'a> {
    bindings: &'a Bindings,
    macros: &'a [String],
    header: &'a HeaderNames<'a>,
    types: Restater<'a>,
    getters: &'a [Getter<'a>],
    text: String,
}

impl ChecksWriter<'_> {
    /// Adds a line, after the definitions of the types that it may name.
    fn add(&mut self, check: &str) {
        self.text += &self.types.take_definitions();
        self.text += check;
        self.text.push('\n');
    }

    fn c_name(&self, name: &Ident) -> String {
        self.header.c_name(&name.to_string())
    }

    /// `module` is `NAME::` inside a module, and otherwise empty.
    fn check_items(&mut self, items: &[Item], module: &str) {
        for item in items {
            match item {
                Item::Struct(record) => self.check_record(&record.ident.to_string()),
                Item::Union(record) => self.check_record(&record.ident.to_string()),
                Item::Const(constant) => {
                    self.check_constant(&constant.ident, &constant.ty, &constant.expr, module);
                }
                Item::Enum(definition) => self.check_enum(definition),
                Item::Mod(inner) => {
                    if let Some((_, items)) = &inner.content {
                        self.check_items(items, &format!("{}::", inner.ident));
                    }
                }
                Item::Type(alias) if module.is_empty() => self.check_alias(alias),
                Item::Impl(block) => self.check_associated_constants(block, module),
                Item::ForeignMod(block) => {
                    for item in &block.items {
                        match item {
                            ForeignItem::Fn(function) => self.check_function(&function.sig),
                            ForeignItem::Static(variable) => self.check_static(variable),
                            _ => {}
                        }
                    }
                }
                _ => {}
            }
        }
    }

    /// A record that C cannot name is checked as a part of the record that holds it.
    fn check_record(&mut self, name: &str) {
        if let Some(real) = self.header.spelling(name)
            && let Some(restated) = self.types.restate(name)
        {
            self.add(&format!("SF_LAYOUT({real}, {restated})"));
            let start = FieldPath {
                record: name,
                real_record: &real,
                real: String::new(),
                restated: String::new(),
            };
            self.check_fields(name, &start);
        }
    }

    /// Checks the fields of `record`, which `outer` leads into.
    fn check_fields(&mut self, record: &str, outer: &FieldPath<'_>) {
        for (index, field) in self.types.fields_of(record).iter().enumerate() {
            let Some(ident) = &field.ident else {
                continue;
            };
            let Some(member) = self.types.c_type(&field.ty, "") else {
                continue;
            };
            self.check_bit_fields(record, ident, &outer.followed_by("", &format!("m{index}")));
            let name = self.c_name(ident);
            let unnamed_record = match &member.record {
                Some(inner) if self.header.spelling(inner).is_none() => Some(inner),
                _ => None,
            };
            if let Some(inner) = unnamed_record
                && name.starts_with("__bindgen_anon_")
            {
                // C reaches the fields of an anonymous member as if they were the outer record's.
                self.check_fields(inner, &outer.followed_by("", &format!("m{index}.")));
            } else if self.header.contains(&name) {
                let path = outer.followed_by(&name, &format!("m{index}"));
                self.check_field(&name, &member, &path);
                if let Some(inner) = unnamed_record {
                    let step = member.first_element() + ".";
                    self.check_fields(inner, &path.followed_by(&step, &step));
                }
            }
        }
    }

    /// Checks the bit-fields that `record` keeps in its field `unit`, which `path` leads to.
    fn check_bit_fields(&mut self, record: &str, unit: &Ident, path: &FieldPath<'_>) {
        for getter in self.getters {
            if getter.record != record || unit != getter.unit {
                continue;
            }
            let name = self.header.c_name(getter.name);
            if let Ok(rust) = syn::parse_str(getter.result)
                && let Some(number) = self.types.c_type(&rust, "")
                && !(self.bindings.has_stable_abi && name.contains("reserved"))
            {
                let check = path.followed_by(&name, "").check("SF_BITS");
                let start = check.trim_end_matches(')');
                let Getter { first, width, .. } = getter;
                self.add(&format!("{start}, {first}, {width}, {})", number.base));
            }
        }
    }

    /// Reserved fields and inner records have macros of their own, because in a stable ABI the
    /// former get used up and the latter grow.
    fn check_field(&mut self, name: &str, member: &CType, path: &FieldPath<'_>) {
        let grows_at_front = &self.bindings.grows_at_front;
        if grows_at_front.iter().any(|record| record == path.record) {
            self.add(&path.check("SF_FROM_END"));
        } else if member.is_flexible_array() {
            self.add(&path.check("SF_FLEXIBLE"));
        } else if name.contains("reserved") {
            self.add(&path.check("SF_RESERVED"));
        } else if member.record.is_some() && !member.is_array() {
            self.add(&path.check("SF_INNER"));
        } else {
            self.add(&path.check("SF_FIELD"));
        }
    }

    fn check_alias(&mut self, alias: &syn::ItemType) {
        let Some(aliased) = self.types.c_type(&alias.ty, "") else {
            return;
        };
        let name = self.c_name(&alias.ident);
        if !self.header.is_typedef(&name) || aliased.record.is_some() {
            return;
        }
        let own = aliased.type_name();
        if aliased.has_pointer_base() {
            // A typedef of a function has no size, and bindgen writes it like a pointer to one.
            self.add(&format!("SF_POINTER_ALIAS({name}, {own})"));
        } else if self.types.is_hidden(&name) {
            self.add(&format!("SF_ALIAS({name}, SF_OPAQUE({own}))"));
        } else if self.header.is_enum(&name) {
            self.add(&format!("SF_ALIAS({name}, SF_ENUM({}))", aliased.integer()));
        } else {
            self.add(&format!("SF_ALIAS({name}, {own})"));
        }
    }

    fn check_enum(&mut self, definition: &syn::ItemEnum) {
        let name = definition.ident.to_string();
        let integer = self.types.integer_of_enum(&name).unwrap_or("int");
        for variant in &definition.variants {
            if let Some((_, value)) = &variant.discriminant {
                self.check_value(&variant.ident, integer, value);
            }
        }
    }

    /// The enumerators of a newtype are its associated constants.
    fn check_associated_constants(&mut self, block: &syn::ItemImpl, module: &str) {
        for item in &block.items {
            if let ImplItem::Const(constant) = item {
                self.check_constant(&constant.ident, &constant.ty, &constant.expr, module);
            }
        }
    }

    fn check_constant(&mut self, name: &Ident, rust: &Type, value: &Expr, module: &str) {
        if let Some(c_type) = self.types.c_type(rust, module) {
            self.check_value(name, c_type.integer(), value);
        }
    }

    fn check_value(&mut self, name: &Ident, c_type: &str, value: &Expr) {
        let value = match integer_value(value) {
            Some(value) if value < 0 => format!("0ULL - {}ULL", -value),
            Some(value) => format!("{value}ULL"),
            None => return,
        };
        let name = self.c_name(name);
        let marks_end = END_MARKERS.iter().any(|ending| name.ends_with(ending));
        let check = if marks_end { "SF_COUNT" } else { "SF_CONSTANT" };
        self.add(&format!("{check}({name}, {c_type}, {value})"));
    }

    fn check_function(&mut self, signature: &syn::Signature) {
        let mut arguments = Vec::new();
        for input in &signature.inputs {
            match self.argument_for(input) {
                Some(argument) => arguments.push(argument),
                None => return,
            }
        }
        let name = self.c_name(&signature.ident);
        let call = format!("{name}, ({})", arguments.join(", "));
        if self.macros.contains(&name) {
            // Its wrapper has the set's own types, and C converts them, so it only has to compile.
            self.add(&format!("SF_MACRO({call})"));
        } else if let ReturnType::Type(_, result) = &signature.output
            && let Some(result) = self.types.c_type(result, "")
        {
            self.add(&format!("SF_RETURNS({call}, {})", result.type_name()));
        } else {
            self.add(&format!("SF_CALL({call})"));
        }
    }

    /// A C expression to pass for the parameter. There is none for an opaque type, nor for a record
    /// that the headers do not name, such as the compiler's own `va_list`.
    fn argument_for(&mut self, parameter: &FnArg) -> Option<String> {
        let FnArg::Typed(parameter) = parameter else {
            return None;
        };
        let c_type = self.types.c_type(&parameter.ty, "")?;
        match &c_type.record {
            _ if c_type.is_opaque() => None,
            _ if c_type.is_array() => Some("(void *)1".to_owned()),
            Some(record) => Some(format!("*({} *)0", self.header.spelling(record)?)),
            None => Some(format!("*({} *)0", c_type.base)),
        }
    }

    fn check_static(&mut self, variable: &syn::ForeignItemStatic) {
        let name = self.c_name(&variable.ident);
        if let Some(c_type) = self.types.c_type(&variable.ty, "")
            && self.header.contains(&name)
            && !c_type.is_opaque()
        {
            // An array's length may be left out, or grow, so only its elements count.
            let element = c_type.first_element();
            self.add(&format!("SF_STATIC({name}{element}, {})", c_type.base));
        }
    }
}
