//! The builder with which a script describes the Rust declarations for a library's headers.
//!
//! The declarations come as a *set*, which the crate ships or which `generate` makes with bindgen.
//! `write` gets the set and puts it into `OUT_DIR`. Only `generate` may use bindgen, regex and syn;
//! every user compiles the rest.

mod dlopen;
mod externs;
#[cfg(feature = "bindgen")]
mod generate;
mod rename;
mod shipped;
mod write;

pub use dlopen::LoadFailure;

use crate::error::Result;
use crate::installed::Installed;
use crate::recipe::conditional_setters;
use crate::shipped::label::Inclusion;
use crate::text::strings;
use rename::Rename;
use std::path::{Path, PathBuf};

/// Writes a library's Rust bindings into `OUT_DIR`.
///
/// By default they come from a set that the crate [ships](Self::shipped), so users need no
/// libclang. A set is used only if it agrees with the header in use: its layouts, integer constants
/// and signatures are checked by the target's C compiler, and nothing is run. A set whose Rust was
/// edited is refused. Version macros may differ, and get the header's values. A
/// library of the system's that no set fits [is passed over](crate::Library::require_bindings) for
/// the pinned source. With [`generate`](Self::generate), bindgen makes them instead.
///
/// Macros that are integer constants get their C type, and `static inline` functions are wrapped.
/// What Rust cannot pass, such as a `long double`, is left out and listed at the top of the file.
///
/// ```no_run
/// # let lib = sysforge::Library::new("foo", "1.0").link()?;
/// sysforge::Bindings::new(&lib)
///     .header("foo.h")
///     .allow("foo_.*|FOO_.*")
///     .generate(cfg!(feature = "bindgen"))
///     .write("bindings.rs")?;
/// # Ok::<(), sysforge::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use = "bindings do nothing until they are written"]
#[cfg_attr(not(feature = "bindgen"), allow(dead_code))] // Only `generate` reads many of the fields.
pub struct Bindings {
    library: Installed,
    headers: Vec<String>,
    /// The directory of the shipped sets.
    shipped: PathBuf,
    by_target: bool,
    /// The crate's features that choose among the sets.
    features: Vec<String>,
    generate: bool,
    has_stable_abi: bool,
    grows_at_front: Vec<String>,
    allowed: Vec<String>,
    allowed_files: Vec<String>,
    blocked: Vec<String>,
    blocked_files: Vec<String>,
    opaque: Vec<String>,
    libc_types: Vec<String>,
    portable: bool,
    renames: Vec<Rename>,
    default_enum_style: EnumStyle,
    enum_styles: Vec<(String, EnumStyle)>,
    constant_types: Vec<(String, String)>,
    wrap_inline: bool,
    wrap_macros: bool,
    clang_args: Vec<String>,
    always_debug: bool,
    own_debug: Vec<String>,
    function_attribute: Option<String>,
    /// The Rust path of the crate's `sysforge_loader::Library`.
    loader: Option<String>,
    load_failures: Vec<(String, LoadFailure)>,
}

/// How a C enum appears in Rust.
///
/// ```no_run
/// # use sysforge::{Bindings, EnumStyle};
/// # let lib = sysforge::Library::new("foo", "1.0").link()?;
/// let bindings = Bindings::new(&lib)
///     .default_enum_style(EnumStyle::Module)
///     .enum_style(".*_flags", EnumStyle::Flags);
/// # Ok::<(), sysforge::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum EnumStyle {
    /// Constants under their C names, and an integer alias. The default.
    Constants,
    /// A module of constants: `color::RED`, of type `color::Type`.
    Module,
    /// A newtype with associated constants.
    Newtype,
    /// A newtype with associated constants and bit operators.
    Flags,
    /// Like `Flags`, with `!`, `Default`, the const methods `union` and `contains`, and `From` for
    /// the integers that calls take.
    FlagSet,
    /// A Rust `enum`. It is undefined behaviour if C code gives it a value that the header does not
    /// list. Zero may be such a value, so no struct of the set gets `Default`.
    Rust,
}

conditional_setters!(Bindings);

/// Patterns are regular expressions that must fit a whole name or path.
impl Bindings {
    /// Bindings for `library`, with the sets in the crate's `bindings` directory.
    pub fn new(library: &Installed) -> Self {
        Self {
            library: library.clone(),
            headers: Vec::new(),
            shipped: "bindings".into(),
            by_target: false,
            features: Vec::new(),
            generate: false,
            has_stable_abi: false,
            grows_at_front: Vec::new(),
            allowed: Vec::new(),
            allowed_files: Vec::new(),
            blocked: Vec::new(),
            blocked_files: Vec::new(),
            opaque: Vec::new(),
            libc_types: Vec::new(),
            portable: false,
            renames: Vec::new(),
            default_enum_style: EnumStyle::Constants,
            enum_styles: Vec::new(),
            constant_types: Vec::new(),
            wrap_inline: true,
            wrap_macros: false,
            clang_args: Vec::new(),
            always_debug: false,
            own_debug: Vec::new(),
            function_attribute: None,
            loader: None,
            load_failures: Vec::new(),
        }
    }

    /// A header, as it is written in `#include <...>`, or a path in the crate.
    pub fn header(mut self, header: impl Into<String>) -> Self {
        self.headers.push(header.into());
        self
    }

    /// Calls [`header`](Self::header) for each of `headers`.
    pub fn headers(mut self, headers: impl IntoIterator<Item = impl Into<String>>) -> Self {
        for header in headers {
            self = self.header(header);
        }
        self
    }

    /// The directory of shipped sets. It has a subdirectory for each series, such as `7.1`.
    pub fn shipped(mut self, dir: impl Into<PathBuf>) -> Self {
        self.shipped = dir.into();
        self
    }

    /// Ships a set for each target, in `SERIES/TARGET`, for headers whose types differ between
    /// targets in a way that [`libc_types`](Self::libc_types) does not cover. Build once for each
    /// with `--target`.
    pub fn by_target(mut self) -> Self {
        self.by_target = true;
        self
    }

    /// Ships a set for each combination of these features of the crate, which change the headers.
    /// Its files have the features that are on in their names, as in `bindings+tls.rs`. Build once
    /// for each combination.
    pub fn by_features(mut self, features: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.features.extend(strings(features));
        self
    }

    /// Generates the bindings from the header in use, which needs the `bindgen` feature and
    /// libclang. If `SYSFORGE_SHIP_BINDINGS` names a directory, the set is also written there.
    pub fn generate(mut self, yes: bool) -> Self {
        self.generate = yes;
        self
    }

    /// [Generates](Self::generate) the bindings if the crate's feature `bindgen` is on.
    pub fn follow_features(self) -> Self {
        self.generate(crate::feature("bindgen"))
    }

    /// For a library that keeps its ABI: a shipped set also fits a header that lacks some of its
    /// items or whose structs have another length, as long as all that both have agrees.
    pub fn stable_abi(mut self) -> Self {
        self.has_stable_abi = true;
        self
    }

    /// With [`stable_abi`](Self::stable_abi): this struct gains fields at its start, so offsets
    /// count from its end.
    pub fn grows_at_front(mut self, name: impl Into<String>) -> Self {
        self.grows_at_front.push(name.into());
        self
    }

    /// Includes the items with such names, and what they use. With nothing allowed, all is
    /// included.
    pub fn allow(mut self, pattern: impl Into<String>) -> Self {
        self.allowed.push(pattern.into());
        self
    }

    /// Includes the items of the headers with such paths.
    pub fn allow_file(mut self, pattern: impl Into<String>) -> Self {
        self.allowed_files.push(pattern.into());
        self
    }

    /// Leaves out the items with such names.
    pub fn block(mut self, pattern: impl Into<String>) -> Self {
        self.blocked.push(pattern.into());
        self
    }

    /// Leaves out the items of the headers with such paths, which another set declares.
    pub fn block_file(mut self, pattern: impl Into<String>) -> Self {
        self.blocked_files.push(pattern.into());
        self
    }

    /// Hides the fields of the types with such names.
    pub fn opaque(mut self, pattern: impl Into<String>) -> Self {
        self.opaque.push(pattern.into());
        self
    }

    /// Takes these types from the `libc` crate, which the crate must depend on. Their layouts
    /// differ between targets, so a shipped set must not spell them out.
    pub fn libc_types(mut self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.libc_types.extend(strings(names));
        self
    }

    /// Keeps the C library out of the set, so that one set fits every target.
    ///
    /// With nothing [allowed](Self::allow), the set has the items of the library's own headers. The
    /// C library's types come from the `libc` crate, which the crate must then depend on. A type
    /// that `libc` lacks becomes incomplete, as does a struct that holds it, and a function that
    /// takes it by value is left out. So is a function that takes a `va_list`, and a
    /// constant whose value depends on the compiler.
    pub fn portable(mut self) -> Self {
        self.portable = true;
        self
    }

    /// Gives items other names in Rust. Here a `*` stands for any text, and for the same in `to`:
    /// `rename("foo_*", "*")` drops a prefix. The first call that fits counts. Shipped sets keep
    /// the C names, and fields are never renamed.
    pub fn rename(mut self, from: impl Into<String>, to: impl Into<String>) -> Self {
        self.renames.push(Rename {
            from: from.into(),
            to: to.into(),
        });
        self
    }

    /// The style of the enums that no [`enum_style`](Self::enum_style) names.
    pub fn default_enum_style(mut self, style: EnumStyle) -> Self {
        self.default_enum_style = style;
        self
    }

    /// The style of the enums with such names.
    pub fn enum_style(mut self, pattern: impl Into<String>, style: EnumStyle) -> Self {
        self.enum_styles.push((pattern.into(), style));
        self
    }

    /// Gives the macros with such names this C type, where C would convert them at each use.
    pub fn constant_type(mut self, pattern: impl Into<String>, c_type: impl Into<String>) -> Self {
        self.constant_types.push((pattern.into(), c_type.into()));
        self
    }

    /// Gives `Debug` also to unions, which print no fields, and so to the structs that hold one.
    pub fn always_debug(mut self) -> Self {
        self.always_debug = true;
        self
    }

    /// With [`always_debug`](Self::always_debug): the crate itself implements `Debug` for the
    /// unions with such names.
    pub fn own_debug(mut self, pattern: impl Into<String>) -> Self {
        self.own_debug.push(pattern.into());
        self
    }

    /// An attribute for every function, such as a link to its documentation. `{name}` stands for
    /// the function's name.
    pub fn function_attribute(mut self, attribute: impl Into<String>) -> Self {
        self.function_attribute = Some(attribute.into());
        self
    }

    /// How the functions are found where the library is [loaded when the program
    /// runs](crate::Library::prefer_dlopen). `library` is the Rust path of a static
    /// `sysforge_loader::Library` in the crate, such as `crate::LIBFOO`.
    ///
    /// Each function keeps its name and type, and looks up its address at the first call. A
    /// function that cannot be called sets `errno` and returns -1 if its result is a signed
    /// integer, and otherwise null or zero. A variable becomes a function that returns its address,
    /// and `static inline` functions are left out.
    ///
    /// If the user names an installation, the set is the one for its headers, and the program looks
    /// there first. Otherwise there is no header, so the set is a shipped one: that of
    /// `SYSFORGE_NAME_SERIES`, or of the version that is installed, or of the pin.
    pub fn dlopen(mut self, library: impl Into<String>) -> Self {
        self.loader = Some(library.into());
        self
    }

    /// With [`dlopen`](Self::dlopen): what the functions with such names return when they cannot be
    /// called. Here a pattern is a name in which `*` stands for any text. The last call that fits
    /// both the name and the result's type counts.
    pub fn on_load_failure(mut self, pattern: impl Into<String>, failure: LoadFailure) -> Self {
        self.load_failures.push((pattern.into(), failure));
        self
    }

    /// Whether `static inline` functions are wrapped, which is the default, or left out.
    pub fn wrap_inline(mut self, yes: bool) -> Self {
        self.wrap_inline = yes;
        self
    }

    /// Makes a function of each macro that stands for one call, such as `#define foo_open(name)
    /// foo_open_ex(name, strlen(name), 0)`. Its types are those of the called function. Other macros
    /// with parameters are listed as left out.
    pub fn wrap_macros(mut self) -> Self {
        self.wrap_macros = true;
        self
    }

    /// An argument for libclang. `-D`, `-U`, `-I` and `-std=` also reach the C compiler.
    pub fn clang_arg(mut self, argument: impl Into<String>) -> Self {
        self.clang_args.push(argument.into());
        self
    }

    /// Calls [`clang_arg`](Self::clang_arg) for each of `arguments`.
    pub fn clang_args(mut self, arguments: impl IntoIterator<Item = impl Into<String>>) -> Self {
        for argument in arguments {
            self = self.clang_arg(argument);
        }
        self
    }

    /// Writes the bindings as `file` in `OUT_DIR`, and links any wrappers.
    pub fn write(&self, file: impl AsRef<Path>) -> Result<()> {
        write::write(self, file.as_ref())
    }

    /// How the C compiler is to include the headers.
    fn inclusion(&self) -> Inclusion {
        let mut flags = Vec::new();
        for flag in &self.clang_args {
            if starts_with_any(flag, &["-D", "-U", "-I", "-std="]) {
                flags.push(flag.clone());
            }
        }
        Inclusion {
            headers: self.headers.clone(),
            flags,
            has_stable_abi: self.has_stable_abi,
        }
    }
}

fn starts_with_any(text: &str, starts: &[&str]) -> bool {
    starts.iter().any(|start| text.starts_with(start))
}

/// Whether `c` may be part of a name in C or in Rust.
fn is_identifier_char(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}
