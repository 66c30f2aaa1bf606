//! Names for what C leaves anonymous.

/// Gives the members of an anonymous union methods of their names. All are integers of one size, so
/// any can be read.
macro_rules! integer_members {
    ($record:ident . $union:ident { $($name:ident $setter:ident: $type:ty;)* }) => {
        impl $record {$(
            #[doc = concat!("The member `", stringify!($name), "` of an anonymous union.")]
            #[inline]
            pub const fn $name(&self) -> $type {
                // SAFETY: every member of the union is an integer that fills it.
                unsafe { self.$union.$name }
            }

            #[doc = concat!("Sets `", stringify!($name), "`.")]
            #[inline]
            pub const fn $setter(&mut self, value: $type) {
                self.$union.$name = value;
            }
        )*}
    };
}

/// The same for a union whose members differ in size or kind.
macro_rules! members {
    ($record:ident . $union:ident { $($name:ident $setter:ident: $type:ty;)* }) => {
        impl $record {$(
            #[doc = concat!("The member `", stringify!($name), "` of an anonymous union.")]
            ///
            /// # Safety
            ///
            /// All of its bytes must have been written, as they are by `default()`.
            #[inline]
            pub const unsafe fn $name(&self) -> &$type {
                // SAFETY: the caller vouches for the bytes, and any are a value of a C type.
                unsafe { &self.$union.$name }
            }

            #[doc = concat!("Sets `", stringify!($name), "`.")]
            #[inline]
            pub const fn $setter(&mut self, value: $type) {
                self.$union.$name = value;
            }
        )*}
    };
}

/// Names anonymous types after the way in which C reaches them.
macro_rules! aliases {
    ($($name:ident = $anonymous:ident, $path:literal;)*) => {$(
        #[doc = concat!("The type of ", $path, ".")]
        pub type $name = $anonymous;
    )*};
}
