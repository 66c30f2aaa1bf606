//! `when` and `when_some`, which let a recipe with options stay one expression.

macro_rules! conditional_setters {
    ($($builder:ty),*) => {$(
        impl $builder {
            /// Applies `change` if `condition` holds.
            pub fn when(self, condition: bool, change: impl FnOnce(Self) -> Self) -> Self {
                if condition { change(self) } else { self }
            }

            /// Applies `change` with the value, if there is one.
            pub fn when_some<T>(self, value: Option<T>, change: impl FnOnce(Self, T) -> Self) -> Self {
                match value {
                    Some(value) => change(self, value),
                    None => self,
                }
            }
        }
    )*};
}

pub(crate) use conditional_setters;
