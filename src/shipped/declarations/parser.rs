//! Reads C's declarations, with the extensions of gcc, clang and `cl`.
//!
//! A declaration has *specifiers*, such as `static unsigned long`, and then *declarators*, such as
//! `*names[4]`, each of which wraps the specifiers' type. Expressions and the bodies of functions
//! are only skipped. A method returns `None` where the text is not understood.

use super::tokens::{is_identifier, tokens};
use super::{Declarations, Member, Number, Record, Signature, Type};
use std::rc::Rc;

/// How deeply types may nest. The limit keeps odd input from overflowing the stack.
const DEEPEST: usize = 64;

/// What a word does in a declaration.
#[derive(PartialEq)]
enum Word {
    /// It does not change how a value is read, as with `const`.
    Ignored,
    /// The same, with arguments in parentheses.
    IgnoredWithArguments,
    /// A part of a number's name, such as `unsigned`.
    Numeric,
    /// Any other keyword that can start a declaration.
    Specifier,
    Other,
}

#[rustfmt::skip]
fn classify(word: &str) -> Word {
    match word {
        "char" | "short" | "int" | "long" | "signed" | "unsigned" | "float" | "double" | "_Bool"
        | "_Complex" | "__complex__" | "__signed" | "__signed__" | "__int8" | "__int16" | "__int32"
        | "__int64" | "__int128" | "__SIZE_TYPE__" | "__PTRDIFF_TYPE__" => Word::Numeric,

        "void" | "struct" | "union" | "enum" | "typedef" | "_Atomic" | "typeof" | "__typeof"
        | "__typeof__" | "SF_POINTER" | "SF_ENUM" | "SF_OPAQUE" | "SF_ITEM" => Word::Specifier,

        "const" | "volatile" | "restrict" | "extern" | "static" | "inline" | "register"
        | "_Noreturn" | "_Thread_local" | "thread_local" | "_Nonnull" | "_Nullable"
        | "_Null_unspecified" | "__const" | "__const__" | "__volatile" | "__volatile__"
        | "__restrict" | "__restrict__" | "__inline" | "__inline__" | "__forceinline" | "__thread"
        | "__extension__" | "__cdecl" | "__stdcall" | "__fastcall" | "__vectorcall" | "__unaligned"
        | "__ptr64" => Word::Ignored,

        "__attribute__" | "__attribute" | "__declspec" | "_Alignas" | "alignas" | "asm" | "__asm"
        | "__asm__" | "__pragma" | "_Static_assert" | "static_assert" => Word::IgnoredWithArguments,

        _ => Word::Other,
    }
}

struct Specifiers {
    base: Type,
    is_typedef: bool,
}

pub(super) struct Parser<'p, 'a> {
    known: &'p mut Declarations<'a>,
    tokens: Vec<&'a str>,
    at: usize,
    depth: usize,
}

impl<'p, 'a> Parser<'p, 'a> {
    pub(super) fn new(known: &'p mut Declarations<'a>, code: &'a str) -> Self {
        Self {
            known,
            tokens: tokens(code),
            at: 0,
            depth: 0,
        }
    }

    pub(super) fn read_all(&mut self) {
        while self.at < self.tokens.len() {
            let start = self.at;
            if self.declaration().is_none() {
                self.at = start;
                self.skip_until(&[";", "{"]);
                self.skip();
            }
        }
    }

    pub(super) fn type_name(&mut self) -> Option<Type> {
        let base = self.specifiers()?.base;
        Some(self.declarator(base)?.c_type)
    }

    /// The token that is `offset` places ahead. It is empty after the last one.
    fn ahead(&self, offset: usize) -> &'a str {
        match self.tokens.get(self.at + offset) {
            Some(token) => token,
            None => "",
        }
    }

    fn take(&mut self, token: &str) -> bool {
        let is_next = self.ahead(0) == token;
        self.at += usize::from(is_next);
        is_next
    }

    fn take_identifier(&mut self) -> Option<&'a str> {
        let token = self.ahead(0);
        if !is_identifier(token) {
            return None;
        }
        self.at += 1;
        Some(token)
    }

    /// Skips one token, or all up to the matching bracket if it opens one.
    fn skip(&mut self) {
        let mut open = 0;
        loop {
            match self.ahead(0).as_bytes() {
                [] => return,
                [b'(' | b'[' | b'{'] => open += 1,
                [b')' | b']' | b'}'] => open -= 1,
                _ => {}
            }
            self.at += 1;
            if open <= 0 {
                return;
            }
        }
    }

    fn skip_until(&mut self, ends: &[&str]) {
        while self.at < self.tokens.len() && !ends.contains(&self.ahead(0)) {
            self.skip();
        }
    }

    /// Skips qualifiers and attributes.
    fn skip_ignored(&mut self) {
        loop {
            match classify(self.ahead(0)) {
                Word::Ignored => self.at += 1,
                Word::IgnoredWithArguments => {
                    self.at += 1;
                    self.skip();
                }
                _ if self.ahead(0) == "[" && self.ahead(1) == "[" => self.skip(),
                _ => return,
            }
        }
    }

    /// Calls `read` one level further down.
    fn nested<T>(&mut self, read: &dyn Fn(&mut Self) -> Option<T>) -> Option<T> {
        if self.depth == DEEPEST {
            return None;
        }
        self.depth += 1;
        let result = read(self);
        self.depth -= 1;
        result
    }

    fn declaration(&mut self) -> Option<()> {
        let specifiers = self.specifiers()?;
        loop {
            let declared = self.declarator(specifiers.base.clone())?;
            match declared.name {
                Some(name) if specifiers.is_typedef => self.add_typedef(name, declared.c_type),
                Some(name) => self.add_function_or_variable(name, declared.c_type),
                None => {}
            }
            if self.ahead(0) == "{" {
                self.skip();
                return Some(());
            }
            if self.take("=") {
                self.skip_until(&[",", ";"]);
            }
            if !self.take(",") {
                return self.take(";").then_some(());
            }
        }
    }

    fn add_typedef(&mut self, name: &'a str, mut c_type: Type) {
        // An attribute may have given the number another width, and an enum may have no other name.
        if let Type::Number(number) = &mut c_type {
            number.spelling = name.into();
        }
        self.known.typedefs.insert(name, c_type);
    }

    fn add_function_or_variable(&mut self, name: &'a str, c_type: Type) {
        let known = &mut self.known.functions_and_variables;
        let says_less = matches!(&c_type, Type::Function(new) if new.parameters.is_none());
        if !(says_less && known.contains_key(name)) {
            known.insert(name, c_type);
        }
    }

    fn specifiers(&mut self) -> Option<Specifiers> {
        let mut base = None;
        let mut numeric = Vec::new();
        let mut is_typedef = false;
        loop {
            self.skip_ignored();
            let word = self.ahead(0);
            let has_type = base.is_some() || !numeric.is_empty();
            let class = classify(word);
            if class == Word::Other && (has_type || !is_identifier(word)) {
                break;
            }
            self.at += 1;
            match word {
                _ if class == Word::Numeric => numeric.push(word),
                "typedef" => is_typedef = true,
                "_Atomic" if self.ahead(0) != "(" => {}
                "void" => base = Some(Type::Void),
                "struct" | "union" => base = Some(self.nested(&|parser| parser.record(word))?),
                "enum" => base = Some(self.enumeration()),
                _ if class == Word::Specifier => base = Some(self.type_operator(word)),
                _ => base = Some(self.typedef_named(word)),
            }
        }
        if !numeric.is_empty() {
            base = Some(number(&numeric.join(" "), false));
        }
        Some(Specifiers {
            base: base?,
            is_typedef,
        })
    }

    fn typedef_named(&self, name: &str) -> Type {
        match self.known.typedefs.get(name) {
            Some(c_type) => c_type.clone(),
            // This is a keyword since C23, and often a typedef before.
            None if name == "bool" => number(name, false),
            None => Type::Unknown,
        }
    }

    /// A type that is written as `NAME(...)`. Those with `SF_` are from a set's checks.
    fn type_operator(&mut self, name: &str) -> Type {
        let start = self.at;
        self.at += 1;
        let argument = self.nested(&Self::type_name).unwrap_or(Type::Unknown);
        self.at = start;
        self.skip();
        match (name, argument) {
            ("_Atomic" | "SF_ITEM", inner) => inner,
            ("SF_POINTER", pointee) => Type::Pointer(Rc::new(pointee)),
            ("SF_ENUM", Type::Number(integer)) => number(&integer.spelling, true),
            _ => Type::Unknown,
        }
    }

    fn enumeration(&mut self) -> Type {
        self.skip_ignored();
        let tag = self.take_identifier();
        // A colon may give the enum's integer type, or the width of a bit-field without a name.
        if self.ahead(0) == ":" && self.starts_type(self.ahead(1)) {
            self.skip_until(&["{", ";"]);
        }
        let Some(tag) = tag else {
            return self.unnamed_enumeration();
        };
        if self.ahead(0) == "{" {
            self.skip();
        }
        let c_type = number(&format!("enum {tag}"), true);
        self.known.tags.insert(tag, c_type.clone());
        c_type
    }

    /// C has no way to name this type again, but its enumerators tell whether it is signed.
    fn unnamed_enumeration(&mut self) -> Type {
        let mut is_signed = "0".to_owned();
        if self.take("{") {
            while let Some(name) = self.take_identifier() {
                is_signed += &format!(" || {name} < 0");
                self.skip_until(&[",", "}"]);
                self.take(",");
            }
            self.take("}");
        }
        number(&format!("SF_UNNAMED_ENUM({is_signed})"), true)
    }

    fn record(&mut self, keyword: &'a str) -> Option<Type> {
        self.skip_ignored();
        let tag = self.take_identifier();
        let mut index = self.known.records.len();
        if let Some(tag) = tag
            && let Some(Type::Record(earlier)) = self.known.tags.get(tag)
        {
            index = *earlier;
        } else {
            let members = None;
            self.known.records.push(Record { keyword, members });
            if let Some(tag) = tag {
                self.known.tags.insert(tag, Type::Record(index));
            }
        }
        if self.take("{") {
            let mut members = Vec::new();
            while !self.take("}") {
                let start = self.at;
                if self.members(&mut members).is_none() {
                    self.at = start;
                    self.skip_until(&[";", "}"]);
                    self.tokens.get(self.at)?;
                }
                self.take(";");
            }
            self.known.records[index].members = Some(members);
        }
        Some(Type::Record(index))
    }

    /// Reads one declaration inside a record.
    fn members(&mut self, members: &mut Vec<Member<'a>>) -> Option<()> {
        let base = self.specifiers()?.base;
        loop {
            members.push(self.declarator(base.clone())?);
            if self.take(":") {
                self.skip_until(&[",", ";", "}"]);
            }
            if !self.take(",") {
                return matches!(self.ahead(0), ";" | "}").then_some(());
            }
        }
    }

    fn starts_type(&self, word: &str) -> bool {
        matches!(classify(word), Word::Numeric | Word::Specifier)
            || self.known.typedefs.contains_key(word)
    }

    /// The name is absent in a cast, and may be in a parameter.
    fn declarator(&mut self, mut c_type: Type) -> Option<Member<'a>> {
        let mut stars = 0;
        self.skip_ignored();
        while self.take("*") || self.take("^") {
            stars += 1;
            if stars > DEEPEST {
                return None;
            }
            c_type = Type::Pointer(Rc::new(c_type));
            self.skip_ignored();
            self.take("_Atomic");
        }
        if !self.opens_inner_declarator() {
            let name = self.take_identifier();
            let c_type = self.suffixes(&c_type)?;
            return Some(Member { name, c_type });
        }
        // In `int (*f)(void)`, what follows the parentheses applies before what is in them.
        let inner = self.at + 1;
        self.skip();
        let c_type = self.suffixes(&c_type)?;
        let end = self.at;
        self.at = inner;
        let declared = self.nested(&|parser| parser.declarator(c_type.clone()));
        self.at = end;
        declared
    }

    /// Whether a parenthesis is next that groups a declarator, and starts no list of parameters.
    fn opens_inner_declarator(&mut self) -> bool {
        let start = self.at;
        if !self.take("(") {
            return false;
        }
        self.skip_ignored();
        let first = self.ahead(0);
        self.at = start;
        matches!(first, "*" | "^" | "(") || (is_identifier(first) && !self.starts_type(first))
    }

    /// Applies the brackets and the parameters that follow a declarator's name.
    fn suffixes(&mut self, base: &Type) -> Option<Type> {
        self.skip_ignored();
        if self.take("[") {
            let start = self.at;
            self.skip_until(&["]"]);
            let length = expression(&self.tokens[start..self.at]).into();
            self.take("]");
            let element = Rc::new(self.nested(&|parser| parser.suffixes(base))?);
            return Some(Type::Array { element, length });
        }
        if self.take("(") {
            let parameters = self.nested(&Self::parameters)?;
            self.skip_ignored();
            let result = base.clone();
            return Some(Type::Function(Rc::new(Signature { result, parameters })));
        }
        Some(base.clone())
    }

    /// Reads up to the closing parenthesis, and gives [`Signature::parameters`].
    fn parameters(&mut self) -> Option<Option<Vec<Type>>> {
        if self.take(")") {
            return Some(None);
        }
        let mut parameters = Vec::new();
        loop {
            if self.ahead(0) == "." {
                self.skip_until(&[")"]);
            } else {
                match self.type_name()? {
                    Type::Void => {}
                    // An array or a function is passed as a pointer.
                    Type::Array { element, .. } => parameters.push(Type::Pointer(element)),
                    function @ Type::Function(_) => parameters.push(Type::Pointer(function.into())),
                    other => parameters.push(other),
                }
            }
            if !self.take(",") {
                return self.take(")").then_some(Some(parameters));
            }
        }
    }
}

fn number(spelling: &str, is_enum: bool) -> Type {
    let spelling = spelling.into();
    Type::Number(Number { spelling, is_enum })
}

/// The text of an expression. Only words get spaces, since `<<` is two tokens here.
fn expression(tokens: &[&str]) -> String {
    let mut text = String::new();
    for token in tokens {
        text += token;
        if is_identifier(token) {
            text.push(' ');
        }
    }
    text
}
