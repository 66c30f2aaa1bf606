//! The table of the programs and files that do not count as inputs of a build.
//!
//! A lookup *counts* if it goes into the read set, so that the build is reused only where the
//! lookup has the same result. If make, CMake and the shell counted, hardly two machines could
//! share a build. So these tools and their own files are left out.
//!
//! Everything else counts. A tool that is missing here therefore costs a rebuild on a machine with
//! another version of it, and never gives a wrong program.
//!
//! The parts of a compiler, such as `cc1`, are left out too, as the compiler, the assembler and the
//! linker count by their content. A package that a build imports into Python counts. Where
//! pkg-config is installed decides what it finds, so its place counts on a machine that has it. The
//! same holds for Python and Perl if the build used a file of theirs, such as `Python.h`.

use crate::host::program::which_in;
use crate::host::{env, fs, paths};
use crate::text::wildcard;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

/// How much of a known program counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Class {
    /// Neither the program, nor the search for it, nor the libraries that it loads count.
    Tool,
    /// The program's file and the search for it count. The libraries that it loads do not.
    Compiler,
    /// A cache or a distributor in front of a compiler, such as ccache. Of what it looks up, only
    /// the files in its arguments count.
    Launcher,
}

/// Programs that are treated alike.
#[derive(Debug)]
struct Row {
    class: Class,
    /// The programs' plain names, which have no version at their end. A leading `*-` stands for an
    /// optional target, as in `arm-none-eabi-ar`.
    names: &'static str,
    /// Patterns of the paths that do not count when one of these programs looks them up.
    own_files: &'static [&'static str],
}

const TABLE: &[Row] = &[
    Row {
        class: Class::Tool,
        names: "sh bash dash ash ksh mksh zsh busybox coreutils [ test true false env nice nohup \
                timeout sleep echo print printf expr seq cat cp mv rm ln ls mkdir gmkdir rmdir \
                touch chmod chown chgrp install ginstall scoinst mktemp mkfifo basename dirname \
                pwd readlink realpath stat head tail cut tr sort uniq comm join paste split fold \
                fmt tee wc od dd date id whoami uname arch hostname nproc getconf md5sum sha1sum \
                sha256sum cksum sed gsed grep ggrep egrep fgrep awk gawk mawk nawk find xargs \
                diff cmp patch which which.debianutils file tar gtar gnutar gzip gunzip bzip2 xz \
                make gmake smake ninja ninja-build samu m4 gm4 autoconf autoreconf autoheader \
                autom4te automake aclocal libtoolize autopoint pyenv",
        own_files: &[
            "*/share/autoconf*",
            "*/share/automake*",
            "*/share/aclocal-*",
            "*/share/libtool*",
            "*/share/gettext*",
            "*magic*.mgc",
            "/etc/magic",
            "*/.magic",
            "*pyenv",
            "*pyenv/*",
            "*/pyenv.d*",
            "*/.python-version",
        ],
    },
    Row {
        class: Class::Tool,
        names: "cmake ctest cpack ccmake cmake-gui",
        own_files: &["*/cmake/data/*", "*/doc/cmake*", "*/.cmake*"],
    },
    Row {
        class: Class::Tool,
        names: "python meson",
        // `Known::owns` makes an exception for the installed packages that a build imports.
        own_files: &[
            "*/lib*/python*",
            "*/pyvenv.cfg",
            "*/pybuilddir.txt",
            "*._pth",
            "*/Modules/Setup.local",
            "*/__pycache__*",
            "*/mesonbuild*",
        ],
    },
    Row {
        class: Class::Tool,
        names: "perl",
        own_files: &[
            "/etc/perl*",
            "/usr/*/perl/*",
            "/usr/*/perl-base*",
            "/usr/*/perl5/*",
            "/usr/*/site_perl*",
            "*/share/autoconf*",
            "*/share/automake*",
            "*/share/aclocal-*",
        ],
    },
    Row {
        class: Class::Tool,
        names: "*-pkg-config *-pkgconf",
        own_files: &["*/personality.d/*"],
    },
    Row {
        class: Class::Tool,
        names: "git",
        own_files: &[
            "*/gitconfig",
            "*/.gitconfig",
            "*/.config/git/*",
            "/etc/gitattributes",
            "*/git-core*",
        ],
    },
    Row {
        class: Class::Tool,
        names: "*-ar *-ranlib *-nm *-strip *-objcopy *-objdump *-readelf *-addr2line *-dlltool \
                *-strings *-size",
        own_files: &["*/bfd-plugins*"],
    },
    // These are parts of gcc, whose version is in the key.
    Row {
        class: Class::Tool,
        names: "cc1 cc1plus cc1obj f951 lto1 lto-wrapper collect2",
        own_files: &[],
    },
    Row {
        class: Class::Compiler,
        names: "*-cc *-c++ *-cpp *-gcc *-g++ *-gfortran *-clang *-clang++ clang-cl *-as *-ld \
                *-ld.bfd *-ld.gold ld.lld lld lld-link mold",
        own_files: &["*/bfd-plugins*"],
    },
    Row {
        class: Class::Compiler,
        names: "zig",
        own_files: &["*/.cache/zig*"],
    },
    Row {
        class: Class::Launcher,
        names: "ccache sccache buildcache distcc icecc",
        own_files: &[],
    },
];

/// The paths that count for no program. Most are looked up by the C library, or to see how much
/// memory and how many cores there are. CMake's modules are here and not in CMake's row, because
/// make and the compilers are given some of them.
const EVERY_PROGRAMS_FILES: &[&str] = &[
    "*/share/cmake-*.*",
    "*/share/cmake*/Modules*",
    "*/share/cmake*/Templates*",
    "/etc/ld.so.*",
    "/etc/ld-musl-*",
    "/etc/passwd",
    "/etc/group",
    "/etc/nsswitch.conf",
    "/etc/host.conf",
    "/etc/hosts",
    "/etc/resolv.conf",
    "/etc/gai.conf",
    "/etc/localtime",
    "/etc/selinux*",
    "/selinux",
    "/etc/gnutls/*",
    "*/openssl.cnf",
    "/usr/*/locale",
    "/usr/*/locale/*",
    "/usr/*/gconv/*",
    "/usr/*/zoneinfo/*",
    "*/terminfo*",
    "/run/systemd/*",
    "/var/lib/sss/*",
    "/proc",
    "/proc/meminfo",
    "/proc/loadavg",
    "/proc/stat",
    "/proc/uptime",
    "/proc/mounts",
    "/proc/cgroups",
    "/proc/filesystems",
    "/proc/sys/crypto/*",
    "/proc/sys/vm/*",
    "/proc/sys/kernel/random/*",
    "/proc/sys/kernel/ngroups_max",
    "/sys/fs/*",
    "/sys/kernel/mm/*",
    "/sys/devices/system/cpu",
    "/sys/devices/system/cpu/online",
    "/sys/devices/system/cpu/possible",
];

/// A program in the table.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Known {
    /// The plain name, such as `python` for `python3.12`.
    pub(crate) name: &'static str,
    row: &'static Row,
    /// Whether a target may come before the name, as in `arm-none-eabi-ar`.
    takes_target: bool,
}

impl Known {
    /// Finds a program by the name of its file, which may have a target and a version.
    pub(crate) fn named(file_name: &str) -> Option<Self> {
        static BY_NAME: LazyLock<BTreeMap<&str, Known>> = LazyLock::new(index_by_name);
        let unversioned =
            file_name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.' || c == '-');
        for name in [file_name, file_name.trim_end_matches(".exe"), unversioned] {
            if let Some(known) = BY_NAME.get(name) {
                return Some(*known);
            }
        }
        for (dash, _) in unversioned.match_indices('-') {
            if let Some(known) = BY_NAME.get(&unversioned[dash + 1..])
                && known.takes_target
            {
                return Some(*known);
            }
        }
        None
    }

    pub(crate) fn class(self) -> Class {
        self.row.class
    }

    /// Whether `path` is one of this program's own files, which do not count when it reads them.
    pub(crate) fn owns(self, path: &str) -> bool {
        if self.name == "python" && is_installed_python_package(path) {
            return false;
        }
        fits_any(self.row.own_files, path)
    }
}

fn index_by_name() -> BTreeMap<&'static str, Known> {
    let mut by_name = BTreeMap::new();
    for row in TABLE {
        for word in row.names.split_whitespace() {
            let name = word.trim_start_matches("*-");
            let known = Known {
                name,
                row,
                takes_target: name != word,
            };
            by_name.insert(name, known);
        }
    }
    by_name
}

/// Whether `path` is in a package that was added to Python. Meson is not taken for such a package,
/// and neither are the hooks that Python runs at every start.
fn is_installed_python_package(path: &str) -> bool {
    const ALWAYS_LOADED: &[&str] = &[
        "*.pth",
        "*__pycache__*",
        "mesonbuild*",
        "meson-*",
        "_distutils_hack*",
        "_virtualenv*",
        "__editable__*",
    ];
    match path.split_once("-packages/") {
        Some((_, package)) => !fits_any(ALWAYS_LOADED, package),
        None => false,
    }
}

/// Whether `path` counts for no program.
pub(crate) fn is_every_programs_file(path: &str) -> bool {
    fits_any(EVERY_PROGRAMS_FILES, path)
}

/// Whether `program` is a launcher, or a link to one. Launchers are often linked under the name of
/// a compiler.
pub(crate) fn is_launcher(program: &Path) -> bool {
    Known::named(&fs::file_name(&paths::resolved(program)))
        .is_some_and(|known| known.class() == Class::Launcher)
}

pub(crate) fn is_sccache(file: &Path) -> bool {
    Known::named(&fs::file_name(file)).is_some_and(|known| known.name == "sccache")
}

/// Whether `program` is gcc itself. Other compilers and wrappers identify themselves as gcc, and
/// need not know all its options.
pub(crate) fn is_gcc(program: &str) -> bool {
    let Some(file) = behind_launchers(program, &env::unwatched("PATH").unwrap_or_default()) else {
        return false;
    };
    Known::named(&fs::file_name(&paths::resolved(&file)))
        .is_some_and(|known| known.name == "gcc" || known.name == "g++")
}

/// Finds `program` in `path`, which has the form of `PATH`. If a launcher has taken the program's
/// name, the result is the program that the launcher would run.
pub(crate) fn behind_launchers(program: &str, path: &str) -> Option<PathBuf> {
    let found = which_in(program, path)?;
    if !is_launcher(&found) {
        return Some(found);
    }
    let name = fs::file_name(&found);
    for dir in std::env::split_paths(path) {
        let file = dir.join(&name);
        if fs::is_executable(&file) && !is_launcher(&file) {
            return Some(file);
        }
    }
    None
}

fn fits_any(patterns: &[&str], path: &str) -> bool {
    for pattern in patterns {
        if wildcard(pattern, path) {
            return true;
        }
    }
    false
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_program_is_known_with_its_target_and_version() {
        let plain = |name: &str| Known::named(name).map(|known| known.name);
        assert_eq!(plain("python3.12"), Some("python"));
        assert_eq!(plain("m4"), Some("m4"));
        assert_eq!(plain("x86_64-linux-gnu-gcc-ar-12"), Some("ar"));
        assert_eq!(plain("aarch64-linux-gnu-pkg-config"), Some("pkg-config"));
        for other in [
            "protoc",
            "python3-config",
            "sdk-make",
            "mpicc",
            "tarantool",
            "",
        ] {
            assert_eq!(plain(other), None, "{other}");
        }
    }

    #[test]
    fn pythons_library_is_its_own_and_an_added_package_is_not() {
        let python = Known::named("python3").unwrap();
        assert!(python.owns("/usr/lib/python3.11/re/__init__.py"));
        assert!(python.owns("/usr/lib/python3/dist-packages/mesonbuild/build.py"));
        assert!(!python.owns("/usr/lib/python3/dist-packages/jinja2/__init__.py"));
        assert!(!python.owns("/opt/sdk/generate.py"));
    }
}
