//! Compiler options that mean the same in every build system.

/// How a library is compiled. Each option also has a variable, which wins.
///
/// Without options, native code is optimised and has no debug info in every Cargo profile, so
/// all profiles share one build.
///
/// What Rust's side of the toolchain is told, the C side gets too, and the other way round. Where
/// that cannot be done, the error says what to set.
///
/// | Named | Result |
/// |---|---|
/// | a sysroot in `RUSTFLAGS` | the C compiler and libclang get it |
/// | a sysroot in `CFLAGS` | libclang gets it. If the link needs it, the error gives the flag for `RUSTFLAGS`, since a script cannot set another package's linker flags |
/// | a sanitizer in `RUSTFLAGS` | the library is compiled with it |
/// | a sanitizer in `CFLAGS` | its runtime is linked. The memory sanitizer must see all code, so it needs clang and `-Zsanitizer=memory` |
/// | `-Clinker-plugin-lto` | clang compiles the library to bitcode, so calls can be inlined into Rust. gcc gives machine code, with a warning |
/// | `-flto` in `CFLAGS`, or by the project | the stored archives hold machine code |
/// | a C++ compiler with its own library | that library is linked, and not the one that `cc` would find |
/// | header directories that a wrapper adds | libclang gets them |
///
/// An installed archive with only LTO bytecode in any member is refused, unless it is clang's and
/// the linker reads that. Sanitizers are for ELF systems only, and of their combinations only gcc's
/// `address` with `undefined` is tested.
///
/// ```
/// use sysforge::{Library, Toolchain};
///
/// let recipe = Library::new("foo", "1.0").toolchain(Toolchain::new().opt_level("3").debug(true));
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[must_use]
pub struct Toolchain {
    pub(crate) opt_level: Option<String>,
    pub(crate) debug: Option<bool>,
    pub(crate) sanitizers: Vec<String>,
    pub(crate) lto: bool,
    pub(crate) strip: bool,
    pub(crate) hidden_visibility: bool,
    pub(crate) static_runtime: bool,
    pub(crate) prefer_gcc: bool,
    pub(crate) jobs: Option<usize>,
    pub(crate) launcher: Option<String>,
}

impl Toolchain {
    /// The defaults.
    pub fn new() -> Self {
        Self::default()
    }

    /// What follows `-O`. The default is `2`, unless `CFLAGS` names a level. `SYSFORGE_OPT_LEVEL`.
    pub fn opt_level(mut self, level: impl ToString) -> Self {
        self.opt_level = Some(level.to_string());
        self
    }

    /// Debug info. `SYSFORGE_DEBUG`.
    pub fn debug(mut self, on: bool) -> Self {
        self.debug = Some(on);
        self
    }

    /// Adds `address`, `undefined`, `thread` or `leak`, and links its runtime. `SYSFORGE_SANITIZE`.
    pub fn sanitize(mut self, sanitizer: impl Into<String>) -> Self {
        self.sanitizers.push(sanitizer.into());
        self
    }

    /// Link-time optimisation. Archives also keep machine code, which is what rustc links, so
    /// shared libraries and tools gain most. `SYSFORGE_LTO`.
    pub fn lto(mut self, on: bool) -> Self {
        self.lto = on;
        self
    }

    /// Removes the symbols that linking does not need. `SYSFORGE_STRIP`.
    pub fn strip(mut self, on: bool) -> Self {
        self.strip = on;
        self
    }

    /// Hides the symbols that the library does not mark for export. `SYSFORGE_HIDDEN_VISIBILITY`.
    pub fn hidden_visibility(mut self, on: bool) -> Self {
        self.hidden_visibility = on;
        self
    }

    /// Links libstdc++ statically, and libgcc too in what the build itself links.
    /// `SYSFORGE_STATIC_RUNTIME`.
    pub fn static_runtime(mut self, on: bool) -> Self {
        self.static_runtime = on;
        self
    }

    /// Uses gcc where the default compiler is clang, unless the user set `CC`.
    pub fn prefer_gcc(mut self, on: bool) -> Self {
        self.prefer_gcc = on;
        self
    }

    /// At most this many jobs: 1 for a Makefile that is not safe in parallel. `SYSFORGE_JOBS`.
    pub fn jobs(mut self, count: usize) -> Self {
        self.jobs = Some(count.max(1));
        self
    }

    /// A program such as ccache to put before the compiler. `SYSFORGE_LAUNCHER`.
    pub fn launcher(mut self, program: impl Into<String>) -> Self {
        self.launcher = Some(program.into());
        self
    }
}
