//! The two ways in which the headers' inline functions reach a provider.

use crate::{ibv_context, verbs_context};
use core::ffi::c_int;
use core::mem::offset_of;
use core::ptr::null_mut;

/// Defines functions that call a slot which the provider always fills. As in C, nothing is checked.
macro_rules! direct {
    ($(fn $name:ident($($argument:ident: $type:ty),*) $(-> $result:ty)? = $slot:expr;)*) => {$(
        #[doc = concat!("The inline function `", stringify!($name), "`: a call through the provider's table.")]
        #[doc = manual!($name)]
        #[inline(always)]
        pub unsafe fn $name($($argument: $type),*) $(-> $result)? {
            // SAFETY: the caller passes a live object that was created with support for this
            // operation.
            unsafe { $slot.unwrap_unchecked()($($argument),*) }
        }
    )*};
}

/// The function in a slot of a context's extended table, if the library's table reaches that far
/// and the provider has filled it. It reads through `$context`, so it needs an `unsafe` block.
macro_rules! extension {
    ($context:expr, $slot:ident) => {{
        let table = $crate::verbs_get_ctx($context);
        // The table grows at its start, and an older library's has no memory there.
        let reach = size_of::<$crate::verbs_context>()
            - core::mem::offset_of!($crate::verbs_context, $slot);
        let slot = table.wrapping_byte_add(core::mem::offset_of!($crate::verbs_context, $slot));
        let size = table
            .wrapping_byte_add(core::mem::offset_of!($crate::verbs_context, sz))
            .cast::<usize>();
        let read = $crate::dispatch::slot_reader(|table: &$crate::verbs_context| table.$slot);
        if table.is_null() || *size < reach {
            None
        } else {
            read(slot.cast())
        }
    }};
}

/// Defines functions that call a slot of the extended table, or report `EOPNOTSUPP`.
macro_rules! extended {
    ($(fn $name:ident($($argument:ident: $type:ty),*) -> $result:ty = $context:expr => $slot:ident;)*) => {$(
        #[doc = concat!("The inline function `", stringify!($name), "`. It reports `EOPNOTSUPP` where the provider lacks it.")]
        #[doc = manual!($name)]
        #[inline]
        pub unsafe fn $name($($argument: $type),*) -> $result {
            // SAFETY: the caller passes live objects, and the slot is called only if it is there.
            unsafe { extension!($context, $slot).map_or_else($crate::dispatch::Unsupported::unsupported, |call| call($($argument),*)) }
        }
    )*};
}

/// A reader for a slot of the type that `_field` returns. Going through the field itself would
/// presume that the whole table exists.
pub(crate) fn slot_reader<T>(_field: fn(&verbs_context) -> T) -> unsafe fn(*const T) -> T {
    core::ptr::read
}

/// How a result says `EOPNOTSUPP`.
pub(crate) trait Unsupported {
    fn unsupported() -> Self;
}

impl Unsupported for c_int {
    fn unsupported() -> Self {
        libc::EOPNOTSUPP
    }
}

impl<T> Unsupported for *mut T {
    fn unsupported() -> Self {
        set_errno(libc::EOPNOTSUPP);
        null_mut()
    }
}

pub(crate) fn set_errno(code: c_int) {
    // SAFETY: the C library returns the address of this thread's errno.
    unsafe { *libc::__errno_location() = code }
}

/// The extended table that ends in `context`, or null for a provider that has none.
/// Only its last `sz` bytes exist.
#[doc = manual!(verbs_get_ctx)]
#[inline]
pub unsafe fn verbs_get_ctx(context: *mut ibv_context) -> *mut verbs_context {
    // SAFETY: the caller passes a live context.
    let is_extended = unsafe { (*context).abi_compat }.addr() == usize::MAX;
    if is_extended {
        context
            .wrapping_byte_sub(offset_of!(verbs_context, context))
            .cast()
    } else {
        null_mut()
    }
}
