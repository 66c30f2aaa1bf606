//! Asking libclang which items use a type that Rust cannot pass as C does.
//!
//! bindgen declares such a type as an integer or an array of the right size, which is passed in
//! other registers. Its output no longer shows that, so the headers are parsed once more here.

// libclang's constants keep their C names.
#![allow(non_upper_case_globals)]

use super::libclang::{self, text};
use crate::error::Result;
use clang_sys::*;

/// What becomes of an item that cannot be declared as it is.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Remedy {
    /// A function or a variable is left out.
    Block,
    /// Other items may need a type, so only its insides are hidden.
    Hide,
}

pub(super) struct Unpassable {
    pub(super) name: String,
    /// The header that declares it.
    pub(super) file: String,
    pub(super) remedy: Remedy,
    /// The type that is the cause, such as "a long double".
    pub(super) cause: &'static str,
}

/// The state of one walk over the headers' declarations.
struct Search {
    /// Whether the result must hold for every target, and not only for this one.
    is_portable: bool,
    found: Vec<Unpassable>,
}

/// Parses the C file that `arguments` name.
pub(super) fn find(arguments: &[String], is_portable: bool) -> Result<Vec<Unpassable>> {
    let mut search = Search {
        is_portable,
        found: Vec::new(),
    };
    // SAFETY: the cursor is valid during the call.
    libclang::walk(arguments, &mut |cursor| unsafe { search.visit(cursor) })?;
    Ok(search.found)
}

impl Search {
    /// `cursor` must be valid.
    unsafe fn visit(&mut self, cursor: CXCursor) {
        // SAFETY: the caller vouches for `cursor`.
        unsafe {
            let c_type = clang_getCursorType(cursor);
            let (remedy, cause) = match cursor.kind {
                CXCursor_FunctionDecl => (Remedy::Block, self.in_callbacks(c_type)),
                CXCursor_VarDecl => (Remedy::Block, self.in_variable(c_type)),
                CXCursor_TypedefDecl => {
                    (Remedy::Hide, self.in_callbacks(c_type).or(vector(c_type)))
                }
                CXCursor_StructDecl | CXCursor_UnionDecl => (Remedy::Hide, self.in_fields(c_type)),
                _ => return,
            };
            if let Some(cause) = cause {
                let mut name = text(clang_getCursorSpelling(cursor));
                // A record without a tag is known by its typedef.
                if name.is_empty() {
                    name = text(clang_getTypeSpelling(c_type));
                }
                self.found.push(Unpassable {
                    name,
                    file: libclang::file_of(cursor),
                    remedy,
                    cause,
                });
            }
        }
    }
}

/// bindgen gives a vector as an array of its elements, whose alignment is too small. `c_type` must
/// be a type of the live unit.
unsafe fn vector(c_type: CXType) -> Option<&'static str> {
    // SAFETY: the caller vouches for `c_type`.
    let kind = unsafe { clang_getCanonicalType(c_type).kind };
    matches!(kind, CXType_Vector | CXType_ExtVector).then_some("a vector")
}

/// Each method takes a type of the live unit, and names the first cause that it finds.
impl Search {
    /// A cause among what a function takes and returns, or a function behind pointers and arrays.
    unsafe fn in_callbacks(&self, c_type: CXType) -> Option<&'static str> {
        // SAFETY: every type here is a part of `c_type`.
        unsafe {
            let c_type = clang_getCanonicalType(c_type);
            match c_type.kind {
                CXType_Pointer => self.in_callbacks(clang_getPointeeType(c_type)),
                CXType_ConstantArray | CXType_IncompleteArray => {
                    self.in_callbacks(clang_getArrayElementType(c_type))
                }
                CXType_FunctionProto | CXType_FunctionNoProto => {
                    let mut passed = vec![clang_getResultType(c_type)];
                    for index in 0..clang_getNumArgTypes(c_type) {
                        passed.push(clang_getArgType(c_type, index as u32));
                    }
                    let mut passed = passed.into_iter();
                    passed.find_map(|part| self.in_value(part).or(self.in_callbacks(part)))
                }
                _ => None,
            }
        }
    }

    /// A cause that is the type itself, or that it holds.
    unsafe fn in_value(&self, c_type: CXType) -> Option<&'static str> {
        // SAFETY: every type here is a part of `c_type`.
        unsafe {
            let c_type = clang_getCanonicalType(c_type);
            match c_type.kind {
                // On some targets it is only another name for `double`.
                CXType_LongDouble if !self.is_portable && clang_Type_getSizeOf(c_type) == 8 => None,
                CXType_LongDouble => Some("a long double"),
                CXType_Half | CXType_Float16 | CXType_BFloat16 | CXType_Float128
                | CXType_Ibm128 => Some("a float of 16 or 128 bits"),
                CXType_Complex => Some("a complex number"),
                CXType_Vector | CXType_ExtVector => Some("a vector"),
                CXType_ConstantArray => self.in_value(clang_getArrayElementType(c_type)),
                CXType_Record => {
                    let mut fields = field_types(c_type).into_iter();
                    fields.find_map(|field| self.in_value(field))
                }
                _ => None,
            }
        }
    }

    /// A variable is not passed, but one that is such a number would be read as an integer.
    unsafe fn in_variable(&self, c_type: CXType) -> Option<&'static str> {
        // SAFETY: the caller vouches for `c_type`.
        unsafe {
            match clang_getCanonicalType(c_type).kind {
                CXType_LongDouble | CXType_Float128 => self.in_value(c_type),
                _ => self.in_callbacks(c_type),
            }
        }
    }

    /// A cause in a callback that a record declares in place. One with a typedef is hidden there.
    unsafe fn in_fields(&self, record: CXType) -> Option<&'static str> {
        // SAFETY: every type here is a part of `record`.
        unsafe {
            let mut fields = field_types(record);
            fields.retain(|field| field.kind == CXType_Pointer);
            fields
                .into_iter()
                .find_map(|field| self.in_callbacks(field))
        }
    }
}

/// `record` must be a type of the live unit.
unsafe fn field_types(record: CXType) -> Vec<CXType> {
    extern "C" fn add(field: CXCursor, types: CXClientData) -> CXVisitorResult {
        // SAFETY: `types` is the list below, and libclang passes a cursor of the live unit.
        unsafe { (*types.cast::<Vec<CXType>>()).push(clang_getCursorType(field)) };
        CXVisit_Continue
    }
    let mut types = Vec::new();
    // SAFETY: `types` outlives the call, and the caller vouches for `record`.
    unsafe { clang_Type_visitFields(record, add, (&raw mut types).cast()) };
    types
}
