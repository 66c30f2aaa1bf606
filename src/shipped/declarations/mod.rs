//! The types that preprocessed C declares.
//!
//! C has no way to name the type of a parameter, or to compare two types loosely. So declarations
//! are read here for their structure alone: what points to what, and what a function takes. All
//! that depends on the target, such as a number's width and sign, is left to the compiler.

mod parser;
#[cfg(test)]
mod tests;
mod tokens;

use parser::Parser;
use std::collections::BTreeMap;
use std::rc::Rc;
#[cfg(feature = "bindgen")]
pub(crate) use tokens::tokens;

/// A C type, without qualifiers and with each typedef replaced by what it stands for.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Type {
    Void,
    Number(Number),
    Pointer(Rc<Type>),
    Array {
        element: Rc<Type>,
        /// The C expression, which may be empty.
        length: Rc<str>,
    },
    Function(Rc<Signature>),
    /// A struct or a union, by its index in [`Declarations::records`].
    Record(usize),
    /// A type that only the compiler knows, such as `__typeof__(x)` or `__builtin_va_list`.
    Unknown,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Number {
    /// A name under which the compiler can be asked about it.
    pub(crate) spelling: Rc<str>,
    pub(crate) is_enum: bool,
}

#[derive(Debug, PartialEq)]
pub(crate) struct Signature {
    pub(crate) result: Type,
    /// Without any `...`. It is `None` for `f()`, which does not say what it takes.
    pub(crate) parameters: Option<Vec<Type>>,
}

pub(crate) struct Record<'a> {
    /// `struct` or `union`.
    #[cfg_attr(not(feature = "bindgen"), allow(dead_code))]
    pub(crate) keyword: &'a str,
    /// `None` while the record is incomplete.
    pub(crate) members: Option<Vec<Member<'a>>>,
}

pub(crate) struct Member<'a> {
    /// `None` for a record whose members count as those of the outer one.
    name: Option<&'a str>,
    c_type: Type,
}

/// What some C code declares outside of its functions.
#[derive(Default)]
pub(crate) struct Declarations<'a> {
    pub(crate) records: Vec<Record<'a>>,
    /// The structs, unions and enums that have a tag.
    pub(crate) tags: BTreeMap<&'a str, Type>,
    pub(crate) typedefs: BTreeMap<&'a str, Type>,
    pub(crate) functions_and_variables: BTreeMap<&'a str, Type>,
}

impl<'a> Declarations<'a> {
    /// Adds the declarations in `code`. One that is not understood is passed over.
    pub(crate) fn read(&mut self, code: &'a str) {
        Parser::new(self, code).read_all();
    }

    /// The type that `text` names, as in a cast.
    pub(crate) fn type_named(&mut self, text: &'a str) -> Type {
        Parser::new(self, text).type_name().unwrap_or(Type::Unknown)
    }

    /// The type at the end of `path`, such as `inner[0].count`, which starts from `record`.
    pub(crate) fn member_at(&self, record: &Type, path: &str) -> Option<Type> {
        let mut current = record.clone();
        for step in path.split(['.', '[']) {
            current = match &current {
                Type::Array { element, .. } if step.ends_with(']') => (**element).clone(),
                _ => self.member(&current, step)?,
            };
        }
        Some(current)
    }

    fn member(&self, record: &Type, name: &str) -> Option<Type> {
        // A record cannot hold itself, but text that is not valid C may say so.
        let mut unread = vec![record];
        let mut seen = Vec::new();
        while let Some(&Type::Record(index)) = unread.pop() {
            seen.push(index);
            for member in self.records[index].members.as_deref().unwrap_or_default() {
                match (member.name, &member.c_type) {
                    (Some(own), _) if own == name => return Some(member.c_type.clone()),
                    (None, Type::Record(inner)) if !seen.contains(inner) => {
                        unread.push(&member.c_type);
                    }
                    _ => {}
                }
            }
        }
        None
    }
}
