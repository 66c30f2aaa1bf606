//! Walking the headers' declarations with libclang itself, for what bindgen's output does not show.

use crate::error::{Result, bail};
use clang_sys::*;
use std::ffi::{CStr, CString, c_char};
use std::ptr::null_mut;

type Visitor<'a> = &'a mut dyn FnMut(CXCursor);

/// Parses the C file that `arguments` name, and gives `visitor` each declaration at its top. A
/// cursor is valid only during that call. bindgen must have loaded libclang on this thread.
pub(super) fn walk(arguments: &[String], mut visitor: Visitor<'_>) -> Result<()> {
    let mut owned = Vec::new();
    for argument in arguments {
        match CString::new(argument.as_str()) {
            Ok(text) => owned.push(text),
            Err(_) => bail!(Config, "the argument {argument:?} for libclang has a NUL"),
        }
    }
    let pointers: Vec<*const c_char> = owned.iter().map(|text| text.as_ptr()).collect();
    // SAFETY: the arguments and `visitor` outlive the calls. Cursors are used only inside `visit`,
    // and so before their unit is disposed of.
    let is_parsed = unsafe {
        let index = clang_createIndex(0, 0);
        let unit = clang_parseTranslationUnit(
            index,
            std::ptr::null(),
            pointers.as_ptr(),
            pointers.len() as i32,
            null_mut(),
            0,
            CXTranslationUnit_SkipFunctionBodies,
        );
        if !unit.is_null() {
            let root = clang_getTranslationUnitCursor(unit);
            clang_visitChildren(root, visit, (&raw mut visitor).cast());
            clang_disposeTranslationUnit(unit);
        }
        clang_disposeIndex(index);
        !unit.is_null()
    };
    if !is_parsed {
        bail!(
            Bindings,
            "libclang cannot parse the headers with {arguments:?}"
        );
    }
    Ok(())
}

extern "C" fn visit(cursor: CXCursor, _: CXCursor, visitor: CXClientData) -> CXChildVisitResult {
    // SAFETY: `walk` passes its visitor, which nothing else uses meanwhile.
    unsafe { (*visitor.cast::<Visitor<'_>>())(cursor) };
    CXChildVisit_Continue
}

/// The header that has a declaration. `cursor` must be valid.
pub(super) unsafe fn file_of(cursor: CXCursor) -> String {
    let mut file = null_mut();
    // SAFETY: the caller vouches for `cursor`, and libclang passes over the null results.
    unsafe {
        let place = clang_getCursorLocation(cursor);
        clang_getExpansionLocation(place, &mut file, null_mut(), null_mut(), null_mut());
        text(clang_getFileName(file))
    }
}

/// Takes a string that libclang has just returned.
pub(super) unsafe fn text(string: CXString) -> String {
    // SAFETY: the characters are null or a C string, and are copied before they are freed.
    unsafe {
        let characters = clang_getCString(string);
        let mut copy = String::new();
        if !characters.is_null() {
            copy = CStr::from_ptr(characters).to_string_lossy().into_owned();
        }
        clang_disposeString(string);
        copy
    }
}
