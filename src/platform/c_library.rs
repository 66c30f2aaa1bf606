//! Recognises the C library's headers, which share their directory with the system's libraries.

/// The C library's headers that lie directly in an `include` directory.
#[rustfmt::skip]
const HEADERS: &[&str] = &[
    "stdio.h", "stdlib.h", "stddef.h", "time.h", "signal.h", "setjmp.h", "pthread.h", "semaphore.h",
    "sched.h", "netdb.h", "dirent.h", "locale.h", "wchar.h", "fcntl.h", "poll.h", "termios.h",
    "pwd.h", "grp.h", "regex.h", "glob.h", "alloca.h", "assert.h", "byteswap.h", "complex.h",
    "ctype.h", "dlfcn.h", "endian.h", "errno.h", "features.h", "features-time64.h", "fenv.h",
    "float.h", "getopt.h", "iconv.h", "ifaddrs.h", "inttypes.h", "libgen.h", "libintl.h",
    "limits.h", "malloc.h", "math.h", "memory.h", "spawn.h", "stdarg.h", "stdatomic.h", "stdbool.h",
    "stdc-predef.h", "stdint.h", "string.h", "strings.h", "syslog.h", "ucontext.h", "unistd.h",
    "utime.h", "wctype.h", "elf.h", "err.h", "link.h", "stdalign.h", "stdnoreturn.h", "syscall.h",
    "threads.h", "uchar.h",
];

/// The directories below `include` that hold only the C library's headers.
const DIRS: &[&str] = &["bits", "sys", "netinet", "net", "arpa"];

/// Whether the header at `path` belongs to the C library.
pub fn is_c_library_header(path: &str) -> bool {
    let Some((_, mut name)) = path.rsplit_once("/include/") else {
        return false;
    };
    // Debian puts some headers in a directory that is named after the target.
    if let Some((dir, rest)) = name.split_once('/')
        && dir.contains("-linux-")
    {
        name = rest;
    }
    // clang splits stddef.h into files such as `__stddef_wchar_t.h`.
    if HEADERS.contains(&name) || name.starts_with("__std") {
        return true;
    }
    name.split_once('/')
        .is_some_and(|(dir, _)| DIRS.contains(&dir))
}
