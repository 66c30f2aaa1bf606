//! Compares the types in a set's checks with those that the headers declare.
//!
//! Two types agree if Rust passes and reads the right values with the one where C has the other. So
//! qualifiers and names do not count, and `void *` agrees with every pointer. Structure is compared
//! here. Whether two numbers are alike depends on the target, so that becomes an assertion for the
//! compiler.

use super::check::{Check, FieldPair};
use crate::shipped::declarations::{Declarations, Number, Signature, Type};
use std::collections::BTreeMap;

/// The part of a set that a comparison is about.
#[derive(Clone, Copy)]
pub(super) struct Subject {
    /// The index of its line among the checks.
    pub(super) line: usize,
    /// For a function's parameter, its position from 1.
    pub(super) parameter: Option<usize>,
}

#[derive(Default)]
pub(super) struct Findings {
    /// What has another structure in the headers.
    pub(super) different: Vec<Subject>,
    /// Lines of C, each with what differs if it does not compile.
    pub(super) assertions: BTreeMap<String, Vec<Subject>>,
}

/// Compares each of `checks` with the preprocessed `headers`. An item that the headers lack is
/// passed over, since its own line then does not compile.
pub(super) fn compare<'a>(headers: &'a str, checks: &[Check<'a>]) -> Findings {
    let mut declarations = Declarations::default();
    declarations.read(headers);
    let mut comparison = Comparison {
        records_in_headers: declarations.records.len(),
        declarations,
        originals: BTreeMap::new(),
        named: BTreeMap::new(),
        subject: Subject {
            line: 0,
            parameter: None,
        },
        findings: Findings::default(),
    };
    for check in checks {
        comparison.learn(check);
    }
    for (line, check) in checks.iter().enumerate() {
        let parameter = None;
        comparison.subject = Subject { line, parameter };
        if comparison.item_agrees(check) == Some(false) {
            comparison.findings.different.push(comparison.subject);
        }
    }
    comparison.findings
}

/// In the methods, `real` is a type of the headers, and `own` is one of the set.
struct Comparison<'a> {
    /// Those of the headers, and then the set's restated records.
    declarations: Declarations<'a>,
    records_in_headers: usize,
    /// The record of the headers that each restated record stands for.
    originals: BTreeMap<usize, usize>,
    /// The types that the checks have named so far. Most are named many times.
    named: BTreeMap<&'a str, Type>,
    subject: Subject,
    findings: Findings,
}

impl<'a> Comparison<'a> {
    fn learn(&mut self, check: &Check<'a>) {
        match *check {
            Check::Other(line) if line.starts_with("typedef") => self.declarations.read(line),
            Check::Layout { record, own } => {
                if let (Type::Record(real), Type::Record(own)) = (self.get(record), self.get(own)) {
                    self.originals.insert(own, real);
                }
            }
            _ => {}
        }
    }

    fn get(&mut self, name: &'a str) -> Type {
        if let Some(known) = self.named.get(name) {
            return known.clone();
        }
        let c_type = self.declarations.type_named(name);
        self.named.insert(name, c_type.clone());
        c_type
    }

    fn member(&mut self, record: &'a str, path: &str) -> Option<Type> {
        let record = self.get(record);
        self.declarations.member_at(&record, path)
    }

    fn declared(&self, name: &str) -> Option<Type> {
        self.declarations.functions_and_variables.get(name).cloned()
    }

    /// `None` if there is nothing to compare.
    fn item_agrees(&mut self, check: &Check<'a>) -> Option<bool> {
        match *check {
            Check::Field(field) => self.field_agrees(field),
            Check::BitField(bits) => {
                if let Type::Number(real) = self.member(bits.field.record, bits.field.path)?
                    && let Type::Number(own) = self.get(bits.own)
                    && !(real.is_enum || own.is_enum)
                {
                    self.assert("SF_SAME_SIGN", &real.spelling, &own.spelling);
                }
                None
            }
            Check::Alias { name, own } => {
                let own = self.get(own);
                Some(match self.get(name) {
                    // Rust has only pointers to functions.
                    real @ Type::Function(_) => self.agree(&Type::Pointer(real.into()), &own),
                    real => self.stored_values_agree(&real, &own),
                })
            }
            Check::Variable { name, own } => {
                let mut real = self.declared(name)?;
                while let Type::Array { element, .. } = real {
                    real = (*element).clone();
                }
                let own = self.get(own);
                Some(self.stored_values_agree(&real, &own))
            }
            Check::Function {
                name,
                ref parameters,
                result,
            } => match self.declared(name)? {
                Type::Function(real) => Some(self.call_agrees(&real, parameters, result)),
                // Such as a variable that points to a function, which C calls in the same way.
                other => Some(other == Type::Unknown),
            },
            _ => None,
        }
    }

    fn field_agrees(&mut self, field: FieldPair<'a>) -> Option<bool> {
        let real = self.member(field.record, field.path)?;
        let own = self.member(field.own_record, field.own_path)?;
        if let Type::Array { element, length } = &own
            && let Type::Number(number) = &**element
            && (&*number.spelling, &**length) == ("char", "0")
        {
            // This is how a set restates any member of a union that Rust has as a struct.
            return None;
        }
        Some(self.stored_values_agree(&real, &own))
    }

    /// For a field or a variable, whose size is checked by its own line.
    fn stored_values_agree(&mut self, real: &Type, own: &Type) -> bool {
        match (real, own) {
            (Type::Array { element: real, .. }, Type::Array { element: own, .. }) => {
                matches!((&**real, &**own), (Type::Record(_), Type::Number(_)))
                    || self.agree(real, own)
            }
            // bindgen gives a small opaque record as an integer.
            (Type::Record(_), Type::Number(_)) => true,
            _ => self.agree(real, own),
        }
    }

    fn call_agrees(
        &mut self,
        real: &Signature,
        parameters: &[&'a str],
        result: Option<&'a str>,
    ) -> bool {
        let result_agrees = match result {
            Some(own) => {
                let own = self.get(own);
                self.agree(&real.result, &own)
            }
            // A result may be ignored, but the caller has to make room for a record.
            None => !self.is_complete_record(&real.result),
        };
        let Some(real_parameters) = &real.parameters else {
            return result_agrees;
        };
        if !result_agrees || real_parameters.len() != parameters.len() {
            return false;
        }
        for (index, real) in real_parameters.iter().enumerate() {
            self.subject.parameter = Some(index + 1);
            let own = self.get(parameters[index]);
            if !self.agree(real, &own) {
                return false;
            }
        }
        true
    }

    fn is_complete_record(&self, c_type: &Type) -> bool {
        matches!(c_type, Type::Record(index) if self.declarations.records[*index].members.is_some())
    }

    fn agree(&mut self, real: &Type, own: &Type) -> bool {
        match (real, own) {
            (Type::Unknown, _) | (_, Type::Unknown) | (Type::Void, Type::Void) => true,
            (Type::Number(real), Type::Number(own)) => {
                self.assert_alike(real, own);
                true
            }
            (Type::Pointer(real), Type::Pointer(own)) => {
                **real == Type::Void || **own == Type::Void || self.agree(real, own)
            }
            (Type::Function(real), Type::Function(own)) => self.callbacks_agree(real, own),
            (Type::Record(real), Type::Record(own)) => {
                let own = self.originals.get(own).unwrap_or(own);
                // A record that the headers do not name may well be this one under another name.
                own == real || *own >= self.records_in_headers
            }
            (
                Type::Array { element, length },
                Type::Array {
                    element: own,
                    length: own_length,
                },
            ) => {
                if !length.is_empty() && length != own_length && &**own_length != "0" {
                    self.assert("SF_SAME", &format!("({length})"), own_length);
                }
                self.agree(element, own)
            }
            // bindgen gives an array for what Rust has no type for, such as a vector.
            (Type::Number(_) | Type::Record(_), Type::Array { .. }) => true,
            _ => false,
        }
    }

    /// Either side may call such a function, so not even its result may differ.
    fn callbacks_agree(&mut self, real: &Signature, own: &Signature) -> bool {
        if let (Some(real), Some(own)) = (&real.parameters, &own.parameters) {
            if real.len() != own.len() {
                return false;
            }
            for (index, real) in real.iter().enumerate() {
                if !self.agree(real, &own[index]) {
                    return false;
                }
            }
        }
        self.agree(&real.result, &own.result)
    }

    /// An enum's values are checked one by one, so its sign matters little.
    fn assert_alike(&mut self, real: &Number, own: &Number) {
        let name = if own.is_enum {
            "SF_INTEGERS"
        } else if real.is_enum {
            "SF_HOLDS_ENUM"
        } else {
            "SF_SAME_NUMBER"
        };
        self.assert(name, &real.spelling, &own.spelling);
    }

    /// Leaves it to the compiler to compare two things with one of the prelude's macros.
    fn assert(&mut self, name: &str, real: &str, own: &str) {
        if real != own {
            let assertion = format!("{name}({real}, {own})");
            let subjects = self.findings.assertions.entry(assertion).or_default();
            subjects.push(self.subject);
        }
    }
}
