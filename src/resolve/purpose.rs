//! What a script means to do with the libraries that it resolves, and what they ask of each other.

/// Why the recipes of a call are resolved.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Purpose {
    /// The script wants to know where the libraries are.
    Resolve,
    /// They will be linked, so an installation that does not link is passed over.
    Link,
    /// Like `Link`, but the script can do without the library.
    LinkIfPresent,
    /// The recipe is no library, but a step such as a device link, and is never looked for on the
    /// system. If it is not shared, its result stays under `OUT_DIR`.
    #[cfg_attr(not(feature = "hip"), expect(dead_code))]
    Step { is_shared: bool },
}

/// What a library's users ask of it. Each field names the user that asks.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Demand {
    pub(super) source_for: Option<String>,
    pub(super) static_for: Option<String>,
}
