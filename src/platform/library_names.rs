//! Knows what libraries and their symbols are called on each system.

use super::Target;
use crate::host::binary::Format;
use crate::text::wildcard;

/// How rustc is told about a file.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct LinkName {
    /// What follows `-l`.
    pub(crate) name: String,
    /// What the file must be called for the linker to find it by that name.
    pub(crate) file_name: String,
    /// Whether `name` is the whole file name, which needs rustc's `+verbatim`.
    pub(crate) is_verbatim: bool,
}

impl Target {
    /// The names that the library `name` may have, the usual one first. On Windows the two kinds
    /// share names, and only a file's content tells which it is.
    pub(crate) fn library_files(&self, name: &str, is_static: bool) -> Vec<String> {
        let forms: &[&str] = match (self.object_format(), is_static) {
            (Format::Elf | Format::MachO | Format::Wasm, true) => &["lib*.a"],
            (Format::Elf | Format::Wasm, false) => &["lib*.so"],
            (Format::MachO, false) => &["lib*.dylib", "lib*.tbd"],
            // Meson calls a static library `lib*.a` for every compiler.
            (Format::Coff, true) if self.is_msvc() => &["*.lib", "lib*.lib", "lib*.a"],
            (Format::Coff, false) if self.is_msvc() => &["*.lib", "*.dll.lib", "lib*.lib"],
            (Format::Coff, true) => &["lib*.a", "*.lib", "lib*.lib"],
            (Format::Coff, false) => &["lib*.dll.a", "*.dll.a", "lib*.a", "*.lib", "lib*.lib"],
        };
        let mut names = Vec::new();
        for form in forms {
            names.push(form.replace('*', name));
        }
        names
    }

    /// The names that the library `name` may have as a static library, and then as a shared one.
    pub(crate) fn library_files_of_both_kinds(&self, name: &str) -> Vec<String> {
        let mut names = self.library_files(name, true);
        names.append(&mut self.library_files(name, false));
        names
    }

    /// Whether a file of this name can be linked.
    pub(crate) fn is_library_file(&self, file_name: &str) -> bool {
        for pattern in &self.library_files_of_both_kinds("*") {
            if wildcard(pattern, file_name) {
                return true;
            }
        }
        wildcard("lib*.so.*", file_name)
    }

    /// How rustc is told about the library in a file of this name.
    pub(crate) fn link_name(&self, file_name: &str, is_static: bool) -> LinkName {
        let without_lib = file_name.strip_prefix("lib");
        if self.object_format() == Format::Elf {
            let stem =
                without_lib.and_then(|rest| rest.strip_suffix(".a").or(rest.strip_suffix(".so")));
            let name = stem.unwrap_or(file_name).to_owned();
            return LinkName {
                name,
                file_name: file_name.to_owned(),
                is_verbatim: stem.is_none(),
            };
        }
        // Not every linker takes a whole file name, so the file gets the usual one.
        let whole = if self.is_msvc() {
            file_name
        } else {
            without_lib.unwrap_or(file_name)
        };
        let (stem, extension) = whole.rsplit_once('.').unwrap_or((whole, ""));
        let name = stem.trim_end_matches(".dll").to_owned();
        // A `.tbd` file keeps its extension, which is the second form on Apple's systems.
        let form = usize::from(extension == "tbd" && self.is_apple());
        let file_name = self.library_files(&name, is_static).swap_remove(form);
        LinkName {
            name,
            file_name,
            is_verbatim: false,
        }
    }

    /// Whether `name` is a library elsewhere, and here a part of the C library that has no file.
    pub(crate) fn c_library_includes(&self, name: &str) -> bool {
        let parts: &[&str] = match self.os() {
            // rustc itself links, or replaces, these.
            _ if self.is_fully_static() => {
                &["c", "m", "dl", "rt", "pthread", "util", "gcc", "gcc_s"]
            }
            "windows" if self.is_msvc() => &["c", "m", "dl", "rt", "pthread", "util"],
            "windows" => &["c", "dl", "rt", "util"],
            "android" => &["rt", "pthread", "util"],
            _ if self.is_apple() => &["rt"],
            _ => &[],
        };
        parts.contains(&name)
    }

    /// The C++ library that the target's compilers use unless told otherwise. With MSVC there is
    /// none to pass, because each object names the library that it needs.
    pub(crate) fn cxx_library(&self, is_static: bool) -> Option<&'static str> {
        match self.os() {
            _ if self.is_msvc() || self.is_bare_wasm() => None,
            "android" if is_static => Some("c++_static"),
            "android" => Some("c++_shared"),
            "freebsd" | "openbsd" | "wasi" | "emscripten" => Some("c++"),
            "windows" if self.is_llvm_mingw() => Some("c++"),
            _ if self.is_apple() => Some("c++"),
            _ => Some("stdc++"),
        }
    }

    /// A C name as the linker spells it.
    pub(crate) fn symbol(&self, c_name: &str) -> String {
        let has_underscore = self.is_apple() || (self.is_windows() && self.arch() == "x86");
        format!("{}{c_name}", if has_underscore { "_" } else { "" })
    }
}

#[cfg(test)]
mod tests {
    use crate::platform::{Platform, Target};

    fn target(triple: &str) -> Target {
        Platform::example("x86_64-unknown-linux-gnu", triple).target
    }

    #[test]
    fn rustc_is_given_each_file_under_a_name_that_the_linker_looks_for() {
        for (triple, file, is_static, name, renamed) in [
            (
                "aarch64-unknown-linux-gnu",
                "libz.so.1",
                false,
                "libz.so.1",
                "libz.so.1",
            ),
            ("x86_64-unknown-freebsd", "libz.a", true, "z", "libz.a"),
            (
                "aarch64-apple-darwin",
                "libz.1.dylib",
                false,
                "z.1",
                "libz.1.dylib",
            ),
            ("aarch64-apple-ios", "libz.tbd", false, "z", "libz.tbd"),
            (
                "x86_64-pc-windows-gnu",
                "libz.dll.a",
                false,
                "z",
                "libz.dll.a",
            ),
            ("x86_64-pc-windows-gnu", "z.lib", false, "z", "libz.dll.a"),
            ("x86_64-pc-windows-msvc", "libz.a", true, "libz", "libz.lib"),
            ("x86_64-pc-windows-msvc", "z.dll.lib", false, "z", "z.lib"),
        ] {
            let link = target(triple).link_name(file, is_static);
            assert_eq!(
                (link.name.as_str(), link.file_name.as_str()),
                (name, renamed),
                "{triple}"
            );
            assert!(target(triple).is_library_file(file), "{triple}");
        }
    }

    #[test]
    fn each_system_has_its_own_runtimes() {
        for (triple, cxx, has_pthread) in [
            ("aarch64-unknown-linux-gnu", Some("stdc++"), true),
            ("x86_64-unknown-linux-musl", Some("stdc++"), false),
            ("x86_64-pc-windows-gnu", Some("stdc++"), true),
            ("x86_64-pc-windows-gnullvm", Some("c++"), true),
            ("x86_64-pc-windows-msvc", None, false),
            ("aarch64-apple-darwin", Some("c++"), true),
            ("aarch64-linux-android", Some("c++_shared"), false),
            ("x86_64-unknown-freebsd", Some("c++"), true),
        ] {
            let target = target(triple);
            assert_eq!(
                (
                    target.cxx_library(false),
                    !target.c_library_includes("pthread")
                ),
                (cxx, has_pthread),
                "{triple}"
            );
        }
    }

    #[test]
    fn multiarch_names_come_from_the_facts() {
        for (triple, pattern) in [
            ("i686-unknown-linux-gnu", "i386-*-gnu"),
            ("armv7-unknown-linux-gnueabihf", "arm-*-gnueabihf"),
            ("powerpc64le-unknown-linux-gnu", "powerpc64le-*-gnu"),
            ("riscv64gc-unknown-linux-gnu", "riscv64-*-gnu"),
        ] {
            assert_eq!(target(triple).multiarch_pattern(), pattern);
        }
    }
}
