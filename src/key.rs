//! What names a build.

use crate::fields::Fields;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Key {
    /// The name of its entry in the store, which is made from the inputs.
    pub id: String,
    /// Everything that could change the result.
    pub inputs: Fields,
}
