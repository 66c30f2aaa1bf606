//! Noticing that a set spells out a type of the C library, and so fits only the target that it was made on.

use crate::host::directives;
use std::collections::BTreeSet;

/// Headers of the C library, outside its own directories.
#[rustfmt::skip]
const HEADERS: &[&str] = &[
    "stdio.h", "stdlib.h", "stddef.h", "time.h", "signal.h", "setjmp.h", "pthread.h", "semaphore.h", "sched.h", "netdb.h",
    "dirent.h", "locale.h", "wchar.h", "fcntl.h", "poll.h", "termios.h", "pwd.h", "grp.h", "regex.h", "glob.h",
    "alloca.h", "assert.h", "byteswap.h", "complex.h", "ctype.h", "dlfcn.h", "endian.h", "errno.h", "features.h",
    "features-time64.h", "fenv.h", "float.h", "getopt.h", "iconv.h", "ifaddrs.h", "inttypes.h", "libgen.h", "libintl.h", "limits.h",
    "malloc.h", "math.h", "memory.h", "spawn.h", "stdarg.h", "stdatomic.h", "stdbool.h", "stdc-predef.h", "stdint.h", "string.h",
    "strings.h", "syslog.h", "ucontext.h", "unistd.h", "utime.h", "wctype.h",
];

/// The types that the libc crate has for Linux, with glibc and with musl.
#[rustfmt::skip]
const IN_LIBC_CRATE: &[&str] = &[
    "DIR", "FILE", "addrinfo", "blkcnt_t", "blksize_t", "clock_t", "clockid_t", "cmsghdr", "cpu_set_t", "dev_t", "dirent",
    "epoll_event", "fd_set", "flock", "fpos_t", "gid_t", "glob_t", "group", "hostent", "id_t", "idtype_t", "in6_addr", "in_addr",
    "in_addr_t", "in_port_t", "ino_t", "intmax_t", "iovec", "itimerspec", "itimerval", "key_t", "lconv", "linger", "locale_t",
    "loff_t", "mmsghdr", "mode_t", "msghdr", "nfds_t", "nlink_t", "off64_t", "off_t", "passwd", "pid_t", "pollfd", "protoent",
    "pthread_attr_t", "pthread_barrier_t", "pthread_cond_t", "pthread_condattr_t", "pthread_key_t", "pthread_mutex_t",
    "pthread_mutexattr_t", "pthread_once_t", "pthread_rwlock_t", "pthread_spinlock_t", "pthread_t", "regex_t", "regmatch_t",
    "rlim_t", "rlimit", "rusage", "sa_family_t", "sched_param", "sem_t", "servent", "sigaction", "sigevent", "siginfo_t",
    "sigset_t", "sockaddr", "sockaddr_in", "sockaddr_in6", "sockaddr_storage", "sockaddr_un", "socklen_t", "speed_t", "stat",
    "statfs", "statvfs", "suseconds_t", "termios", "time_t", "timespec", "timeval", "tm", "uid_t", "uintmax_t", "useconds_t",
    "utsname", "wchar_t", "winsize",
];
const DIRS: &[&str] = &["bits", "sys", "netinet", "net", "arpa"];

pub(super) fn is_in_libc_crate(name: &str) -> bool {
    IN_LIBC_CRATE.contains(&name)
}

pub(super) fn is_c_librarys(header: &str) -> bool {
    // In Debian, a directory with the target's name comes between.
    let below = header
        .rsplit_once("/include/")
        .map_or("", |(_, below)| below);
    let below = below
        .split_once('/')
        .filter(|(first, _)| first.contains("-linux-"))
        .map_or(below, |(_, rest)| rest);
    // clang splits stddef.h into files such as `__stddef_wchar_t.h`.
    HEADERS.contains(&below)
        || below.starts_with("__std")
        || below
            .split_once('/')
            .is_some_and(|(directory, _)| DIRS.contains(&directory))
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && c != '_')
        .filter(|word| !word.is_empty())
}

pub(super) fn warn_of_any(rust: &str, preprocessed: &str, stem: &str) {
    let mut records = BTreeSet::new();
    for item in rust
        .split("pub struct ")
        .skip(1)
        .chain(rust.split("pub union ").skip(1))
    {
        // An incomplete type has no layout.
        let is_incomplete = item
            .split('}')
            .next()
            .is_some_and(|body| body.contains("_unused: [u8; 0]"));
        records.extend(words(item).next().filter(|_| !is_incomplete));
    }
    let (mut found, mut is_in_c_library) = (Vec::new(), false);
    for line in preprocessed.lines() {
        if let Some(marker) = line.strip_prefix("# ") {
            is_in_c_library =
                is_c_librarys(&marker.split('"').nth(1).unwrap_or("").replace("\\\\", "/"));
        } else if !line.starts_with('#') {
            // The header that first mentions a name is the one that it belongs to.
            found.extend(words(line).filter(|word| records.remove(word) && is_in_c_library));
        }
    }
    let has_alias = |name: &str| rust.contains(&format!("pub type {name} "));
    if has_alias("FILE") {
        found.retain(|name| !name.starts_with("_IO_"));
        found.insert(0, "FILE");
    }
    let mut advice = Vec::new();
    if !found.is_empty() {
        advice.push(format!(
            "name {} in `Bindings::libc_types`",
            found.join(", ")
        ));
    }
    // The compiler defines it, and the libc crate has none.
    if ["va_list", "__gnuc_va_list", "__builtin_va_list"]
        .into_iter()
        .any(has_alias)
        || rust.contains("__va_list_tag")
    {
        found.push("va_list");
        advice.push("`block` the functions that take a va_list".to_owned());
    }
    if !found.is_empty() {
        directives::warn(format!(
            "the set `{stem}` spells out the C library's {}, so it may fit only this target.\n\
             To ship one set for all targets, call `Bindings::portable`, or {}. Or else ship one for each, with `Bindings::by_target`.",
            found.join(", "),
            advice.join(", and ")
        ));
    }
}
