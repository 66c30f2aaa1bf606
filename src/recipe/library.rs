//! The recipe for one library.

use super::Build;
use super::{Lib, Need, Patch, Pin, Source, Toolchain};
use crate::host::cargo;
use crate::host::packages::Package;
use crate::text::strings;
use std::path::PathBuf;
use std::sync::Arc;

/// How to find or build one native library.
///
/// A recipe is plain data until [`resolve`](Self::resolve) or [`link`](Self::link) is called.
/// Relative paths start at the crate's directory.
///
/// ```no_run
/// use sysforge::{Archive, CMake, Library};
///
/// let snappy = Library::new("snappy", "1.1.9")
///     .license("BSD-3-Clause")
///     .pkg_config("snappy >= 1.1")
///     .source(Archive::new(
///         "https://github.com/google/snappy/archive/refs/tags/1.1.9.tar.gz",
///         "75c1fbb3d618dd3a0483bff0e26d0a92b495bbe5059c8b4f1c962b478b6e06e7",
///     ))
///     .build_with(CMake::new().define("SNAPPY_BUILD_TESTS", "OFF"))
///     .libs(["snappy"])
///     .cxx()
///     .link()?;
/// # Ok::<(), sysforge::Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[must_use = "a recipe does nothing until it is resolved or linked"]
pub struct Library {
    pub(crate) name: String,
    pub(crate) version: String,
    pub(crate) license: Option<String>,
    pub(crate) cpe: Option<Cpe>,

    pub(crate) modules: Vec<String>,
    pub(crate) search_system: bool,
    pub(crate) vcpkg_port: Option<String>,
    pub(crate) search_prefixes: Vec<PathBuf>,
    pub(crate) package: Option<Package>,
    pub(crate) links: Option<String>,

    /// Each source with the targets that it is for.
    pub(crate) sources: Vec<(String, Source)>,
    pub(crate) patches: Vec<Patch>,
    pub(crate) earlier: Vec<Pin>,
    pub(crate) build: Option<Build>,
    pub(crate) toolchain: Toolchain,
    pub(crate) flags: Flags,
    pub(crate) needs: Vec<Need>,
    pub(crate) key_inputs: Vec<(String, String)>,
    /// These are shared and not copied, because each diamond in a graph doubles the number of its
    /// paths.
    pub(crate) dependencies: Vec<Arc<Library>>,
    pub(crate) optional_dependencies: Vec<OptionalDependency>,

    pub(crate) libs: Vec<Lib>,
    pub(crate) system_libs: Vec<String>,
    pub(crate) frameworks: Vec<String>,
    pub(crate) optional_linker_flags: Vec<String>,
    pub(crate) cxx: bool,
    pub(crate) prelink: bool,
    pub(crate) headers: Vec<String>,
    pub(crate) symbols: Vec<String>,
    pub(crate) symbol_patterns: Vec<SymbolPattern>,
    pub(crate) defines: Vec<(String, String)>,
    pub(crate) version_range: Option<String>,
    pub(crate) version_macros: Option<(String, Vec<String>)>,
    pub(crate) abi_numbers: usize,
    /// `None` stands for all the shipped sets that name this library.
    pub(crate) required_bindings: Option<Vec<String>>,

    pub(crate) prefer_source: bool,
    pub(crate) requires_static: bool,
    pub(crate) may_be_shared: bool,
    pub(crate) static_first: bool,
    pub(crate) prefer_dlopen: bool,
    pub(crate) source_reasons: Vec<String>,
    pub(crate) options: Vec<RequiredOption>,
    pub(crate) static_reason: Option<String>,
    pub(crate) aliases: Vec<(Setting, String)>,
    pub(crate) source_name: Option<String>,
}

/// The flags for one library's build.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Flags {
    pub(crate) c: Vec<String>,
    pub(crate) cxx: Vec<String>,
    pub(crate) link: Vec<String>,
}

/// What [`Library::cpe`] was given.
#[derive(Clone, Debug, PartialEq, Eq)]
#[allow(missing_docs)] // Public only through `internal`.
pub struct Cpe {
    pub vendor: String,
    pub product: String,
}

/// What [`Library::require_option`] was given.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct RequiredOption {
    pub(crate) name: String,
    pub(crate) setting: String,
    pub(crate) marker: Vec<u8>,
}

/// What [`Library::require_symbol_like`] was given.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct SymbolPattern {
    pub(crate) pattern: String,
    pub(crate) problem: String,
}

/// What [`Library::optional_dependency`] was given.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct OptionalDependency {
    pub(crate) library: Arc<Library>,
    pub(crate) capability: String,
}

/// One of a library's own variables, for [`Library::alias`].
///
/// ```
/// use sysforge::{Library, Setting};
///
/// let lz4 = Library::new("lz4", "1.9.4").alias(Setting::Static, "LIBLZ4_STATIC");
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Setting {
    /// `NAME_DIR`
    Dir,
    /// `NAME_LIB_DIR`
    LibDir,
    /// `NAME_INCLUDE_DIR`
    IncludeDir,
    /// `NAME_STATIC`
    Static,
    /// `NAME_NO_VENDOR`
    NoVendor,
}

/// What the library is.
impl Library {
    /// Starts a recipe. `name` gives the variables their names: `rdma-core` reads `RDMA_CORE_DIR`.
    /// `version` is that of the pinned source.
    pub fn new(name: impl Into<String>, version: impl Into<String>) -> Self {
        Self {
            name: name.into(),
            version: version.into(),
            ..Self::default()
        }
    }

    /// The library that another -sys crate provides, read from its `DEP_<LINKS>_*` metadata, for
    /// use in [`depends_on`](Self::depends_on). That crate must be a direct dependency, and it
    /// does the linking.
    ///
    /// A crate that is not built on sysforge does not say what it links, so name that with
    /// [`libs`](Self::libs) and [`pkg_config`](Self::pkg_config). A build then gets a `.pc` file
    /// for the crate's copy, and the system's is never linked beside it.
    pub fn from_crate(links: impl Into<String>) -> Self {
        let links = links.into();
        Self {
            name: links.clone(),
            links: Some(links),
            ..Self::default()
        }
    }

    /// The licence, as an SPDX expression, for `cargo sysforge sbom`.
    pub fn license(mut self, spdx: impl Into<String>) -> Self {
        self.license = Some(spdx.into());
        self
    }

    /// The library's vendor and product in the CPE dictionary, such as `("haxx", "libcurl")`.
    /// Vulnerability scanners match on these, and `cargo sysforge sbom` adds the version in use.
    pub fn cpe(mut self, vendor: impl Into<String>, product: impl Into<String>) -> Self {
        self.cpe = Some(Cpe {
            vendor: vendor.into(),
            product: product.into(),
        });
        self
    }

    /// The libraries to link, users before providers: `"z"` is `libz.a`, `libz.so`, `libz.dylib`,
    /// `z.lib` or whatever else the target calls it. A recipe with none is header-only, or only
    /// data.
    pub fn libs(mut self, libs: impl IntoIterator<Item = impl Into<Lib>>) -> Self {
        self.libs.extend(libs.into_iter().map(Into::into));
        self
    }

    /// Libraries that the linker finds by itself and that a static link needs, such as `m`.
    /// One that the target has as a part of its C library, as MSVC has `m`, is left out there.
    pub fn system_libs(mut self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.system_libs.extend(strings(names));
        self
    }

    /// Apple's frameworks that a static link needs, such as `CoreFoundation`. Other targets ignore
    /// them.
    pub fn frameworks(mut self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.frameworks.extend(strings(names));
        self
    }

    /// Flags in the library's `.pc` files that a program can do without, such as
    /// `-Wl,--export-dynamic` where it loads no plugins. `*` stands for any text.
    ///
    /// Cargo hands a linker flag only to the package's own programs. So in a package with `links`,
    /// one that changes the program and that sysforge has no other way to carry is an error, unless
    /// it is named here.
    pub fn optional_linker_flags(
        mut self,
        patterns: impl IntoIterator<Item = impl Into<String>>,
    ) -> Self {
        self.optional_linker_flags.extend(strings(patterns));
        self
    }

    /// The library is C++: it needs a C++ compiler, and a static link needs the standard library.
    /// Without this, the trial link adds that library where it finds symbols that call for it.
    pub fn cxx(mut self) -> Self {
        self.cxx = true;
        self
    }

    /// A library that this one is built against. It is resolved first and linked after this one.
    pub fn depends_on(mut self, dependency: Self) -> Self {
        self.dependencies.push(Arc::new(dependency));
        self
    }

    /// A library that a build from source is made against, unless the user sets its
    /// `SYSFORGE_NAME_USE` to `none`. `capability` is what it gives, for messages such as "To go
    /// without zstd support, set ...".
    ///
    /// A source that cannot be fetched is an error. Only a library that has no source for the
    /// target is also left out, with a warning, where it is not installed. The build learns the
    /// outcome from the placeholder `{has:NAME}`, and the script from
    /// [`Installed::dependency`](crate::Installed::dependency).
    pub fn optional_dependency(mut self, dependency: Self, capability: impl Into<String>) -> Self {
        let (library, capability) = (Arc::new(dependency), capability.into());
        self.optional_dependencies.push(OptionalDependency {
            library,
            capability,
        });
        self
    }

    /// Joins the library's [whole archives](Lib::whole_archive) into one object, on ELF targets.
    ///
    /// In a Rust `staticlib` they are ordinary members, and a C program's linker drops those that
    /// only register themselves. As one object they all come along when any is used.
    pub fn prelink(mut self) -> Self {
        self.prelink = true;
        self
    }
}

/// Where to look for an installation, and what makes one usable. The checks apply wherever the
/// library comes from, a fresh build included.
impl Library {
    /// A pkg-config module, with an optional range: `"libfoo >= 1.2, < 2"`.
    /// With several calls all must be found, and the first gives the version.
    ///
    /// Cargo hands libraries on to dependent crates, and linker flags only to the package's own
    /// programs. So the flags in a `.pc` file become libraries where they can:
    ///
    /// | In the file | In every program |
    /// |---|---|
    /// | `-lNAME`, `-l:FILE`, a path, `-Bstatic` | that file, or those that a linker script names |
    /// | `--whole-archive`, `-force_load` | the whole archive |
    /// | `--undefined`, `-u`, `--no-as-needed` | a small object that uses the symbol, or the shared library |
    /// | `--start-group` | a linker script that has GNU ld search the archives again |
    /// | `-fopenmp`, `-pthread`, `-fsanitize=`, `--coverage` | the compiler's runtime |
    /// | `-rpath` | a directory for [`rpath`](crate::rpath) |
    ///
    /// Flags that change only size, speed or hardening go to the package's own programs. Any other,
    /// such as `--wrap`, goes there too, with a warning, unless the package has `links`. Then the
    /// library is refused until the flag is in `RUSTFLAGS` or in
    /// [`optional_linker_flags`](Self::optional_linker_flags).
    ///
    /// sysforge itself reads the files of `NAME_DIR` and of a build, since pkg-config may not be
    /// installed.
    pub fn pkg_config(mut self, module: impl Into<String>) -> Self {
        self.modules.push(module.into());
        self
    }

    /// Also looks in the compiler's own directories, for a system library that has no `.pc` file.
    pub fn search_system(mut self) -> Self {
        self.search_system = true;
        self
    }

    /// The library's port in vcpkg, whose installed tree is searched for MSVC targets. A recipe
    /// that looks for a system library in any other way need not call this if the port has the
    /// recipe's name.
    pub fn vcpkg(mut self, port: impl Into<String>) -> Self {
        self.vcpkg_port = Some(port.into());
        self
    }

    /// Also tries this prefix as a system installation. Unlike with `NAME_DIR`, a miss is no error.
    pub fn search_prefix(mut self, prefix: impl Into<PathBuf>) -> Self {
        self.search_prefixes.push(prefix.into());
        self
    }

    /// The development package in Debian and in Fedora, named when the library is not found.
    pub fn package(mut self, deb: &str, rpm: &str) -> Self {
        self.package = Some(Package::new(deb, rpm));
        self
    }

    /// A header that must be there, as it is written in `#include <...>`.
    pub fn require_header(mut self, header: impl Into<String>) -> Self {
        self.headers.push(header.into());
        self
    }

    /// Calls [`require_header`](Self::require_header) for each of `headers`.
    pub fn require_headers(mut self, headers: impl IntoIterator<Item = impl Into<String>>) -> Self {
        for header in headers {
            self = self.require_header(header);
        }
        self
    }

    /// A symbol that one of the libraries must define.
    pub fn require_symbol(mut self, symbol: impl Into<String>) -> Self {
        self.symbols.push(symbol.into());
        self
    }

    /// Calls [`require_symbol`](Self::require_symbol) for each of `symbols`.
    pub fn require_symbols(mut self, symbols: impl IntoIterator<Item = impl Into<String>>) -> Self {
        for symbol in symbols {
            self = self.require_symbol(symbol);
        }
        self
    }

    /// A symbol that one of the libraries must define, where `*` stands for any text, as C++'s
    /// mangled names need. `problem` says what is wrong with a library that has none, such as "it
    /// is older than 3.0".
    pub fn require_symbol_like(
        mut self,
        pattern: impl Into<String>,
        problem: impl Into<String>,
    ) -> Self {
        self.symbol_patterns.push(SymbolPattern {
            pattern: pattern.into(),
            problem: problem.into(),
        });
        self
    }

    /// A macro that a configured header must define, and not as `0`.
    pub fn require_define(mut self, header: impl Into<String>, name: impl Into<String>) -> Self {
        self.defines.push((header.into(), name.into()));
        self
    }

    /// The versions that will do, such as `">= 1.2, < 2"`.
    pub fn require_version(mut self, range: impl Into<String>) -> Self {
        self.version_range = Some(range.into());
        self
    }

    /// Where to read the version when there is no `.pc` file: one macro that holds it all, as
    /// `"7.2.0"` or as `MAKE_VERSION(7, 2, 0)`, or one for each number.
    pub fn version_macros(
        mut self,
        header: impl Into<String>,
        names: impl IntoIterator<Item = impl Into<String>>,
    ) -> Self {
        self.version_macros = Some((header.into(), strings(names)));
        self
    }

    /// Says that the library's `.pc` file and the names of its shared libraries have `count` numbers
    /// of an ABI version in front of the release. With 2, `libfoo.so.1.14.44.0` is version 44.0.
    ///
    /// The release is what [`require_version`](Self::require_version) checks, and what is reported.
    pub fn version_after_abi(mut self, count: usize) -> Self {
        self.abi_numbers = count;
        self
    }

    /// The shipped [bindings](crate::Bindings) that the script will write, by their file names
    /// without `.rs`. The system's library is passed over for the pinned source if one of them does
    /// not fit its headers.
    ///
    /// Without this call, that holds for all the sets that the crate ships for this library. So
    /// only a crate whose features choose among its sets needs it. No set is required while the
    /// crate's feature `bindgen` is on.
    pub fn require_bindings(mut self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.required_bindings
            .get_or_insert_default()
            .extend(strings(names));
        self
    }

    /// Another name for one of the library's variables. The usual name comes first.
    pub fn alias(mut self, setting: Setting, variable: impl Into<String>) -> Self {
        self.aliases.push((setting, variable.into()));
        self
    }
}

/// How to build it.
impl Library {
    /// The pinned source: an [`Archive`](crate::Archive), [`Git`](crate::Git) or
    /// [`Directory`](crate::Directory).
    pub fn source(self, source: impl Into<Source>) -> Self {
        self.source_for("*", source)
    }

    /// The source for the Rust targets that fit `targets`, such as `"aarch64-*-linux-gnu"`.
    /// The last one that fits is used. This is how prebuilt archives are chosen.
    pub fn source_for(mut self, targets: impl Into<String>, source: impl Into<Source>) -> Self {
        self.sources.push((targets.into(), source.into()));
        self
    }

    /// A patch for the pinned source. Patches are applied in order.
    pub fn patch(mut self, patch: impl Into<Patch>) -> Self {
        self.patches.push(patch.into());
        self
    }

    /// Calls [`patch`](Self::patch) for each of `patches`.
    pub fn patches(mut self, patches: impl IntoIterator<Item = impl Into<Patch>>) -> Self {
        for patch in patches {
            self = self.patch(patch);
        }
        self
    }

    /// The build system. Without one, the source is installed as it is, which suits prebuilt
    /// archives, header-only libraries and data.
    ///
    /// The prefix that the library is compiled with does not exist. One that reads files under its
    /// prefix at run time has to be configured for the system's directories.
    pub fn build_with(mut self, build: impl Into<Build>) -> Self {
        self.build = Some(build.into());
        self
    }

    /// Optimisation, sanitizers and the like, for this library's build.
    pub fn toolchain(mut self, toolchain: Toolchain) -> Self {
        self.toolchain = toolchain;
        self
    }

    /// Something that a build from source needs. All that is missing is reported at once, before
    /// anything is fetched. A [`Need::target`] applies wherever the library comes from.
    pub fn needs(mut self, need: Need) -> Self {
        self.needs.push(need);
        self
    }

    /// Calls [`needs`](Self::needs) for each of `needs`.
    pub fn needs_all(mut self, needs: impl IntoIterator<Item = Need>) -> Self {
        for need in needs {
            self = self.needs(need);
        }
        self
    }

    /// A fact that changes the build and that sysforge cannot see, such as the page size.
    pub fn key_input(mut self, name: impl Into<String>, value: impl ToString) -> Self {
        self.key_inputs.push((name.into(), value.to_string()));
        self
    }

    /// Makes this a second recipe over the source of the library `name`: it follows that
    /// library's `SOURCE` and `PATCHES` variables, and is rebuilt with it.
    pub fn shares_source_with(mut self, name: impl Into<String>) -> Self {
        self.source_name = Some(name.into());
        self
    }
}

/// Which way to go. Pass the crate's own features here; users' variables override preferences.
impl Library {
    /// Follows the crate's features `vendored` and `static`, with
    /// [`prefer_source`](Self::prefer_source) and [`require_static`](Self::require_static).
    pub fn follow_features(self) -> Self {
        self.prefer_source(cargo::feature("vendored"))
            .require_static(cargo::feature("static"))
    }

    /// Builds from source without looking for an installation: the `vendored` feature.
    ///
    /// That holds for its dependencies too, unless they have no source. One [from another
    /// crate](Self::from_crate) is an error if that crate has taken the system's.
    pub fn prefer_source(mut self, yes: bool) -> Self {
        self.prefer_source = yes;
        self
    }

    /// Links statically, or fails: the `static` feature. `false` leaves the default, which is
    /// static from source and dynamic from the system. Only the user's `NAME_STATIC=0` overrides
    /// it. For a mere preference, there is [`static_first`](Self::static_first).
    ///
    /// That holds for its dependencies too, and for the libraries that its `.pc` files name.
    pub fn require_static(mut self, yes: bool) -> Self {
        self.requires_static = yes;
        self
    }

    /// Exempts a dependency from its users' [`require_static`](Self::require_static). This is for
    /// one that must be the machine's own, such as MPI or a driver.
    pub fn allow_shared(mut self) -> Self {
        self.may_be_shared = true;
        self
    }

    /// Links nothing, and leaves the program to load the library when it runs: the `dlopen`
    /// feature. [`Bindings::dlopen`](crate::Bindings::dlopen) says how.
    ///
    /// The library is linked all the same where it is to be static or built from source, whether
    /// the recipe, a variable or the target's static C runtime says so. `NAME_STATIC=0` asks for a
    /// dynamic link.
    pub fn prefer_dlopen(mut self, yes: bool) -> Self {
        self.prefer_dlopen = yes;
        self
    }

    /// Takes the archive of an installation that has both kinds, unless the user says otherwise.
    pub fn static_first(mut self) -> Self {
        self.static_first = true;
        self
    }

    /// Says that `setting`, as the user knows it, can only be honoured by a build from source.
    /// Asking for the system's library as well, or naming an installation, is then an error that
    /// names it.
    pub fn require_source(mut self, setting: impl Into<String>) -> Self {
        self.source_reasons.push(setting.into());
        self
    }

    /// Calls [`require_source`](Self::require_source) for each of the crate's `features` that is
    /// on. They stand for parts that an installation may lack.
    pub fn require_source_for_features(
        mut self,
        features: impl IntoIterator<Item = impl Into<String>>,
    ) -> Self {
        for feature in strings(features) {
            if cargo::feature(&feature) {
                self = self.require_source(format!("the feature `{feature}`"));
            }
        }
        self
    }

    /// Says that `setting`, as the user knows it, asks for the part `name`, which the recipe's
    /// build has and an installation may lack.
    ///
    /// An installation has the part if one of its library files holds the bytes `marker`. Bytes are
    /// what is left to go by where the part shows in no header and no exported symbol. One that the
    /// user names must have it, and one in the user's search paths is passed over if it does not.
    /// The system's own is considered only where a build is ruled out.
    pub fn require_option(
        mut self,
        name: impl Into<String>,
        setting: impl Into<String>,
        marker: impl Into<Vec<u8>>,
    ) -> Self {
        self.options.push(RequiredOption {
            name: name.into(),
            setting: setting.into(),
            marker: marker.into(),
        });
        self
    }

    /// Refuses a dynamic build from source, for this reason.
    pub fn builds_static_only(mut self, reason: impl Into<String>) -> Self {
        self.static_reason = Some(reason.into());
        self
    }

    /// The libraries that it names as dependencies, optional or not.
    pub(crate) fn named_dependencies(&self) -> Vec<&Self> {
        let mut all: Vec<&Self> = Vec::new();
        for dependency in &self.dependencies {
            all.push(dependency);
        }
        for optional in &self.optional_dependencies {
            all.push(&optional.library);
        }
        all
    }

    /// Its dependencies and theirs, each once.
    pub(crate) fn all_dependencies(&self) -> Vec<&Self> {
        let mut all: Vec<&Self> = Vec::new();
        let mut unread = vec![self];
        while let Some(recipe) = unread.pop() {
            for dependency in &recipe.dependencies {
                if all.iter().all(|seen| seen.name != dependency.name) {
                    all.push(dependency);
                    unread.push(dependency);
                }
            }
        }
        all
    }

    /// The name in the source variables and in directory origins.
    pub(crate) fn source_name(&self) -> &str {
        self.source_name.as_deref().unwrap_or(&self.name)
    }
}
