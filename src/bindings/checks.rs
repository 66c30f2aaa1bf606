//! Turning generated Rust back into C assertions about the header.
//!
//! Each Rust struct is restated as a C struct, which `repr(C)` lays out alike, and compared with
//! the real one. No number is written down, so one set of checks is right for every target.

use super::Bindings;
use super::generate::GENERATED;
use crate::error::{Result, error};
use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;
use syn::{Expr, Field, GenericArgument, Item, Lit, PathArguments, ReturnType, Type, UnOp};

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

/// A Rust type in C.
#[derive(Clone, Debug, Default)]
struct CType {
    base: String,
    dimensions: String,
    /// The Rust struct or union that it is.
    record: Option<String>,
}

impl CType {
    /// Whether it only has the size and the alignment of a type that Rust does not look into.
    fn is_opaque(&self) -> bool {
        self.dimensions.contains("aligned")
    }

    /// What leads from an array to its first element.
    fn first_element(&self) -> String {
        "[0]".repeat(self.dimensions.matches('[').count())
    }

    /// As `sizeof` takes it, without an alignment.
    fn type_name(&self) -> String {
        format!(
            "{}{}",
            self.base,
            self.dimensions.split(' ').next().unwrap_or("")
        )
    }
}

struct Aggregate<'a> {
    is_union: bool,
    fields: Vec<&'a Field>,
    attributes: &'a [syn::Attribute],
}

struct Writer<'a> {
    bindings: &'a Bindings,
    /// `struct` or `union` for each tag that the headers define.
    tags: BTreeMap<&'a str, &'a str>,
    /// Every tag that they mention.
    mentioned_tags: BTreeSet<&'a str>,
    enums: BTreeSet<&'a str>,
    identifiers: BTreeSet<&'a str>,
    aliases: BTreeMap<String, &'a Type>,
    records: BTreeMap<String, Aggregate<'a>>,
    /// The C integer behind each Rust enum.
    rust_enums: BTreeMap<String, &'static str>,
    restated: BTreeSet<String>,
    text: String,
}

pub(super) fn for_bindings(rust: &str, preprocessed: &str, bindings: &Bindings) -> Result<String> {
    let file = syn::parse_file(rust)
        .map_err(|cause| error!(Bindings, "cannot read bindgen's output: {cause}"))?;
    let code = preprocessed
        .lines()
        .filter(|line| !line.starts_with('#'))
        .flat_map(tokens);
    let code = without_attributes(code);
    let mut writer = Writer {
        bindings,
        tags: code
            .windows(3)
            .filter(|run| matches!(run, ["struct" | "union", _, "{"]))
            .map(|run| (run[1], run[0]))
            .collect(),
        mentioned_tags: code
            .windows(2)
            .filter(|run| matches!(run[0], "struct" | "union"))
            .map(|run| run[1])
            .collect(),
        enums: code
            .windows(2)
            .filter(|run| run[0] == "enum")
            .map(|run| run[1])
            .collect(),
        identifiers: code.iter().copied().collect(),
        aliases: BTreeMap::new(),
        records: BTreeMap::new(),
        rust_enums: BTreeMap::new(),
        restated: BTreeSet::new(),
        text: format!("/* {GENERATED} */\n"),
    };
    writer.index(&file.items, "");
    writer.check_items(&file.items, "");
    Ok(writer.text)
}

/// An attribute may stand between `struct` and its tag.
fn without_attributes<'a>(mut tokens: impl Iterator<Item = &'a str>) -> Vec<&'a str> {
    let mut kept = Vec::new();
    while let Some(token) = tokens.next() {
        if token != "__attribute__" || !matches!(kept.last(), Some(&("struct" | "union" | "enum")))
        {
            kept.push(token);
            continue;
        }
        let mut depth = 0;
        for token in tokens.by_ref() {
            depth += i32::from(token == "(") - i32::from(token == ")");
            if depth == 0 {
                break;
            }
        }
    }
    kept
}

/// Identifiers and single characters.
fn tokens(line: &str) -> impl Iterator<Item = &str> {
    let is_word = |c: char| c.is_alphanumeric() || c == '_';
    let mut rest = line;
    std::iter::from_fn(move || {
        rest = rest.trim_start();
        let first = rest.chars().next()?;
        let token;
        (token, rest) = rest.split_at(if is_word(first) {
            rest.find(|c| !is_word(c)).unwrap_or(rest.len())
        } else {
            first.len_utf8()
        });
        Some(token)
    })
}

fn integer(expression: &Expr) -> Option<i128> {
    match expression {
        Expr::Lit(syn::ExprLit {
            lit: Lit::Int(number),
            ..
        }) => number.base10_parse().ok(),
        Expr::Unary(unary) if matches!(unary.op, UnOp::Neg(_)) => {
            integer(&unary.expr).map(|number| -number)
        }
        // A newtype's constant.
        Expr::Call(call) => integer(call.args.first()?),
        _ => None,
    }
}

impl<'a> Writer<'a> {
    fn index(&mut self, items: &'a [Item], module: &str) {
        for item in items {
            match item {
                Item::Type(alias) => drop(
                    self.aliases
                        .insert(format!("{module}{}", alias.ident), &alias.ty),
                ),
                Item::Mod(inner) => self.index(
                    inner.content.as_ref().map_or(&[], |(_, items)| items),
                    &format!("{}::", inner.ident),
                ),
                Item::Struct(record) if record.generics.params.is_empty() => match &record.fields {
                    syn::Fields::Unnamed(newtype) => self.aliases.extend(
                        newtype
                            .unnamed
                            .first()
                            .map(|field| (record.ident.to_string(), &field.ty)),
                    ),
                    fields => {
                        let record_fields = fields.iter().collect();
                        self.records.insert(
                            record.ident.to_string(),
                            Aggregate {
                                is_union: false,
                                fields: record_fields,
                                attributes: &record.attrs,
                            },
                        );
                    }
                },
                Item::Enum(definition) => {
                    let lists = definition
                        .attrs
                        .iter()
                        .filter_map(|attribute| attribute.meta.require_list().ok());
                    let words: Vec<String> = lists.map(|list| list.tokens.to_string()).collect();
                    let integer = PRIMITIVES
                        .iter()
                        .find(|(rust, _)| words.iter().any(|word| word == rust));
                    self.rust_enums
                        .extend(integer.map(|(_, c)| (definition.ident.to_string(), *c)));
                }
                Item::Union(record) => {
                    let fields = record.fields.named.iter().collect();
                    self.records.insert(
                        record.ident.to_string(),
                        Aggregate {
                            is_union: true,
                            fields,
                            attributes: &record.attrs,
                        },
                    );
                }
                _ => {}
            }
        }
    }

    /// The C name of an identifier. bindgen appends `_` to Rust's keywords.
    fn c_name(&self, rust: &str) -> String {
        rust.strip_suffix('_')
            .filter(|_| !self.identifiers.contains(rust))
            .unwrap_or(rust)
            .to_owned()
    }

    /// How the headers name the type, unless they leave it unnamed or incomplete.
    fn spelling(&self, rust: &str) -> Option<String> {
        let name = self.c_name(rust);
        match self.tags.get(name.as_str()) {
            Some(keyword) => Some(format!("{keyword} {name}")),
            None if self.mentioned_tags.contains(name.as_str()) => None,
            None => self.identifiers.contains(name.as_str()).then_some(name),
        }
    }

    /// `None` for a type that has no layout of its own, or one that C cannot restate.
    fn c_type(&mut self, rust: &Type, module: &str) -> Option<CType> {
        let plain = |base: &str| {
            Some(CType {
                base: base.to_owned(),
                ..CType::default()
            })
        };
        let path = match rust {
            Type::Ptr(_) => return plain("void *"),
            Type::Array(array) => {
                let element = self.c_type(&array.elem, module)?;
                return Some(CType {
                    dimensions: format!("[{}]{}", integer(&array.len)?, element.dimensions),
                    record: None,
                    ..element
                });
            }
            Type::Path(path) => &path.path,
            _ => return None,
        };
        let last = path.segments.last()?;
        let name = last.ident.to_string();
        if let PathArguments::AngleBracketed(generics) = &last.arguments {
            let Some(GenericArgument::Type(inner)) = generics.args.first() else {
                return None;
            };
            let inner = if name == "Option" {
                return plain("void *");
            } else {
                self.c_type(inner, module)?
            };
            return match name.strip_prefix("__BindgenOpaqueArray") {
                Some(align) => Some(CType {
                    dimensions: format!(
                        "{} __attribute__((aligned({})))",
                        inner.dimensions,
                        align.parse().unwrap_or(1)
                    ),
                    ..inner
                }),
                None if name == "__IncompleteArrayField" || name == "__BindgenUnionField" => {
                    let base = if name == "__BindgenUnionField" {
                        "char".to_owned()
                    } else {
                        inner.base
                    };
                    Some(CType {
                        base,
                        dimensions: format!("[0]{}", inner.dimensions),
                        record: None,
                    })
                }
                None => Some(inner),
            };
        }
        let segments: Vec<String> = path
            .segments
            .iter()
            .map(|segment| segment.ident.to_string())
            .collect();
        let alias = [format!("{module}{name}"), segments.join("::")]
            .iter()
            .find_map(|key| self.aliases.get(key).copied());
        if let Some(aliased) = alias {
            return self.c_type(aliased, "");
        }
        if let Some(integer) = self.rust_enums.get(&name) {
            return plain(integer);
        }
        if self.records.contains_key(&name) {
            return self.restate(&name).then(|| CType {
                base: format!("sf_{name}"),
                dimensions: String::new(),
                record: Some(name),
            });
        }
        match PRIMITIVES.iter().find(|(primitive, _)| *primitive == name) {
            Some((_, c)) => plain(c),
            // An enum of another set, or a type from there or from libc, which answer for it.
            None if name == "Type" || self.enums.contains(name.as_str()) => plain("unsigned"),
            None => plain(&self.spelling(&name)?),
        }
    }

    /// Writes the record as `sf_NAME`, once, and says whether it has a layout.
    fn restate(&mut self, name: &str) -> bool {
        if self.restated.contains(name) {
            return true;
        }
        let Aggregate {
            is_union,
            fields,
            attributes,
        } = &self.records[name];
        let (keyword, fields) = (if *is_union { "union" } else { "struct" }, fields.clone());
        let representation: String = attributes
            .iter()
            .filter_map(|attribute| attribute.meta.require_list().ok())
            .map(|list| list.tokens.to_string().replace(' ', "") + ",")
            .collect();
        let number_after = |word: &str| {
            representation
                .split_once(word)
                .and_then(|(_, rest)| rest.split(')').next()?.parse::<u32>().ok())
        };
        let pack = number_after("packed(").or(representation.contains("packed,").then_some(1));
        let mut members = String::new();
        for (index, field) in fields.iter().enumerate() {
            match self
                .c_type(&field.ty, "")
                .filter(|_| field.ident.as_ref().is_none_or(|name| name != "_unused"))
            {
                Some(member) => {
                    members += &format!(" {} m{index}{};", member.base, member.dimensions)
                }
                None => return false,
            }
        }
        let aligned = number_after("align(").map_or(String::new(), |align| {
            format!(" __attribute__((aligned({align})))")
        });
        let (push, pop) = pack.map_or((String::new(), ""), |pack| {
            (
                format!("#pragma pack(push, {pack})\n"),
                "#pragma pack(pop)\n",
            )
        });
        let _ = write!(
            self.text,
            "{push}typedef {keyword}{aligned} {{{members} }} sf_{name};\n{pop}"
        );
        self.restated.insert(name.to_owned());
        true
    }

    fn check_record(&mut self, name: &str) {
        let Some(real) = self
            .spelling(name)
            .filter(|_| self.records.contains_key(name) && self.restate(name))
        else {
            return;
        };
        let _ = writeln!(self.text, "SF_LAYOUT({real}, sf_{name})");
        self.check_fields(name, &real, name, "", "");
    }

    /// Checks the fields of `record`, which lies at the two paths in the real type and in `top`.
    fn check_fields(
        &mut self,
        top: &str,
        real: &str,
        record: &str,
        real_path: &str,
        own_path: &str,
    ) {
        let fields = self.records[record].fields.clone();
        for (index, field) in fields.iter().enumerate() {
            let name = field
                .ident
                .as_ref()
                .map(ToString::to_string)
                .unwrap_or_default();
            let Some(member) = self.c_type(&field.ty, "") else {
                continue;
            };
            let (theirs, ours) = (
                format!("{real_path}{}", self.c_name(&name)),
                format!("{own_path}m{index}"),
            );
            let unnamed = member
                .record
                .as_ref()
                .filter(|inner| self.spelling(inner).is_none());
            if let Some(inner) = unnamed.filter(|_| name.starts_with("__bindgen_anon_")) {
                self.check_fields(top, real, inner, real_path, &format!("{ours}."));
            } else if self.identifiers.contains(self.c_name(&name).as_str()) {
                // In a stable ABI, reserved fields get used up and inner records grow.
                let check = match () {
                    () if self
                        .bindings
                        .grows_at_front
                        .iter()
                        .any(|grown| grown == top) =>
                    {
                        "SF_FROM_END"
                    }
                    () if member.dimensions.starts_with("[0]") => "SF_FLEXIBLE",
                    () if name.contains("reserved") => "SF_RESERVED",
                    () if member.record.is_some() => "SF_INNER",
                    () => "SF_FIELD",
                };
                let _ = writeln!(self.text, "{check}({real}, {theirs}, sf_{top}, {ours})");
                // SF_FIELD sees the kind of number only in an array of one dimension.
                if member.dimensions.contains("][") && check == "SF_FIELD" && !member.is_opaque() {
                    let element = member.first_element();
                    let _ = writeln!(
                        self.text,
                        "SF_FIELD({real}, {theirs}{element}, sf_{top}, {ours}{element})"
                    );
                }
                if let Some(inner) = unnamed {
                    self.check_fields(top, real, inner, &format!("{theirs}."), &format!("{ours}."));
                }
            }
        }
    }

    fn check_constant(&mut self, name: &syn::Ident, rust: &Type, value: &Expr, module: &str) {
        if let Some(c_type) = self.c_type(rust, module) {
            self.check_value(name, &c_type.base, value);
        }
    }

    fn check_value(&mut self, name: &syn::Ident, c_type: &str, value: &Expr) {
        let Some(value) = integer(value) else { return };
        let name = self.c_name(&name.to_string());
        let value = if value < 0 {
            format!("0ULL - {}ULL", -value)
        } else {
            format!("{value}ULL")
        };
        // By convention these mark the end of an enum or the sum of its flags, and move as it grows.
        let marks_end = [
            "RESERVED",
            "MAX",
            "LAST",
            "NUM",
            "COUNT",
            "SUPPORTED",
            "MASK",
            "FLAGS",
        ]
        .iter()
        .any(|word| name.ends_with(&format!("_{word}")));
        let check = if marks_end { "SF_COUNT" } else { "SF_CONSTANT" };
        let _ = writeln!(self.text, "{check}({name}, {c_type}, {value})");
    }

    fn check_function(&mut self, signature: &syn::Signature) {
        let mut arguments = Vec::new();
        for input in &signature.inputs {
            let syn::FnArg::Typed(input) = input else {
                return;
            };
            let Some(argument) = self.c_type(&input.ty, "") else {
                return;
            };
            arguments.push(
                match argument.record.as_ref().map(|record| self.spelling(record)) {
                    Some(Some(real)) => format!("*({real} *)0"),
                    // va_list differs too much between targets.
                    Some(None) => return,
                    None if argument.is_opaque() => return,
                    None if !argument.dimensions.is_empty() => "(void *)1".to_owned(),
                    None => format!("*({} *)0", argument.base),
                },
            );
        }
        let (name, arguments) = (
            self.c_name(&signature.ident.to_string()),
            arguments.join(", "),
        );
        let returned = match &signature.output {
            ReturnType::Type(_, returned) => self.c_type(returned, ""),
            ReturnType::Default => None,
        };
        let _ = match returned {
            Some(returned) => writeln!(
                self.text,
                "SF_RETURNS({name}, ({arguments}), {})",
                returned.base
            ),
            None => writeln!(self.text, "SF_CALL({name}, ({arguments}))"),
        };
    }

    fn check_static(&mut self, variable: &syn::ForeignItemStatic) {
        let name = self.c_name(&variable.ident.to_string());
        let Some(own) = self
            .c_type(&variable.ty, "")
            .filter(|_| self.identifiers.contains(name.as_str()))
        else {
            return;
        };
        // An array's length may be left out, or grow, so only its elements count.
        if !own.is_opaque() {
            let _ = writeln!(
                self.text,
                "SF_STATIC({name}{}, {})",
                own.first_element(),
                own.base
            );
        }
    }

    fn check_items(&mut self, items: &[Item], module: &str) {
        for item in items {
            match item {
                Item::Struct(record) => self.check_record(&record.ident.to_string()),
                Item::Union(record) => self.check_record(&record.ident.to_string()),
                Item::Const(constant) => {
                    self.check_constant(&constant.ident, &constant.ty, &constant.expr, module)
                }
                Item::Enum(definition) => {
                    let integer = self
                        .rust_enums
                        .get(&definition.ident.to_string())
                        .copied()
                        .unwrap_or("int");
                    for variant in &definition.variants {
                        if let Some((_, value)) = &variant.discriminant {
                            self.check_value(&variant.ident, integer, value);
                        }
                    }
                }
                Item::Mod(inner) => self.check_items(
                    inner.content.as_ref().map_or(&[], |(_, items)| items),
                    &format!("{}::", inner.ident),
                ),
                Item::Type(alias) if module.is_empty() => {
                    let name = self.c_name(&alias.ident.to_string());
                    let is_typedef = self.identifiers.contains(name.as_str())
                        && !self.enums.contains(name.as_str());
                    // A typedef of a function has no size, and bindgen writes it like a pointer to one.
                    let sized = self.c_type(&alias.ty, "").filter(|aliased| {
                        is_typedef && aliased.record.is_none() && aliased.base != "void *"
                    });
                    self.text.extend(
                        sized.map(|aliased| format!("SF_ALIAS({name}, {})\n", aliased.type_name())),
                    );
                }
                Item::Impl(block) => {
                    for constant in block.items.iter().filter_map(|item| {
                        if let syn::ImplItem::Const(constant) = item {
                            Some(constant)
                        } else {
                            None
                        }
                    }) {
                        self.check_constant(&constant.ident, &constant.ty, &constant.expr, module);
                    }
                }
                Item::ForeignMod(block) => {
                    for item in &block.items {
                        match item {
                            syn::ForeignItem::Fn(function) => self.check_function(&function.sig),
                            syn::ForeignItem::Static(variable) => self.check_static(variable),
                            _ => {}
                        }
                    }
                }
                _ => {}
            }
        }
    }
}
