//! Recognising the C library's types.
//!
//! Their layouts differ between targets, so a set that spells out such a type may fit only the
//! target that it was made for.

use super::header::file_in_marker;
use super::words;
use crate::host::directives;
use crate::platform::c_library::is_c_library_header;
use std::collections::BTreeSet;

/// The types that the libc crate has for Linux, with glibc and with musl.
#[rustfmt::skip]
const IN_LIBC_CRATE: &[&str] = &[
    "DIR", "FILE", "addrinfo", "blkcnt_t", "blksize_t", "clock_t", "clockid_t", "cmsghdr",
    "cpu_set_t", "dev_t", "dirent", "epoll_event", "fd_set", "flock", "fpos_t", "gid_t", "glob_t",
    "group", "hostent", "id_t", "idtype_t", "in6_addr", "in_addr", "in_addr_t", "in_port_t",
    "ino_t", "intmax_t", "iovec", "itimerspec", "itimerval", "key_t", "lconv", "linger", "locale_t",
    "loff_t", "mmsghdr", "mode_t", "msghdr", "nfds_t", "nlink_t", "off64_t", "off_t", "passwd",
    "pid_t", "pollfd", "protoent", "pthread_attr_t", "pthread_barrier_t", "pthread_cond_t",
    "pthread_condattr_t", "pthread_key_t", "pthread_mutex_t", "pthread_mutexattr_t",
    "pthread_once_t", "pthread_rwlock_t", "pthread_spinlock_t", "pthread_t", "regex_t",
    "regmatch_t", "rlim_t", "rlimit", "rusage", "sa_family_t", "sched_param", "sem_t", "servent",
    "sigaction", "sigevent", "siginfo_t", "sigset_t", "sockaddr", "sockaddr_in", "sockaddr_in6",
    "sockaddr_storage", "sockaddr_un", "socklen_t", "speed_t", "stat", "statfs", "statvfs",
    "suseconds_t", "termios", "time_t", "timespec", "timeval", "tm", "uid_t", "uintmax_t",
    "useconds_t", "utsname", "wchar_t", "winsize",
];

/// The aliases under which bindgen declares a `va_list`.
pub(super) const VA_LIST_ALIASES: [&str; 3] = ["va_list", "__gnuc_va_list", "__builtin_va_list"];

/// The struct behind a `va_list` on x86-64.
pub(super) const VA_LIST_TAG: &str = "__va_list_tag";

pub(super) fn is_in_libc_crate(name: &str) -> bool {
    IN_LIBC_CRATE.contains(&name)
}

/// Warns the crate's author if the set `rust` spells out any type of the C library.
pub(super) fn warn_of_any(rust: &str, preprocessed: &str, stem: &str) {
    let has_alias = |name: &str| rust.contains(&format!("pub type {name} "));
    let mut found = c_library_records(rust, preprocessed);
    if has_alias("FILE") {
        // glibc's `_IO_` structs are in the set only as the insides of `FILE`.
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
    // The compiler defines `va_list`, and the libc crate has no such type.
    if VA_LIST_ALIASES.into_iter().any(has_alias) || rust.contains(VA_LIST_TAG) {
        found.push("va_list");
        advice.push("`block` the functions that take a va_list".to_owned());
    }
    if !found.is_empty() {
        directives::warn(format!(
            "the set `{stem}` spells out the C library's {}, so it may fit only this target.\n\
             To ship one set for all targets, call `Bindings::portable`, or {}. \
             Or else ship one for each, with `Bindings::by_target`.",
            found.join(", "),
            advice.join(", and ")
        ));
    }
}

/// The structs and unions that the set lays out and that belong to the C library. A name belongs
/// to the header that first mentions it.
fn c_library_records<'a>(rust: &str, preprocessed: &'a str) -> Vec<&'a str> {
    let mut unseen = records_with_layout(rust);
    let mut found = Vec::new();
    let mut is_in_c_library = false;
    for line in preprocessed.lines() {
        if let Some(file) = file_in_marker(line) {
            is_in_c_library = is_c_library_header(&file.replace("\\\\", "/"));
        } else if !line.starts_with('#') {
            for word in words(line) {
                if unseen.remove(word) && is_in_c_library {
                    found.push(word);
                }
            }
        }
    }
    found
}

fn records_with_layout(rust: &str) -> BTreeSet<&str> {
    let mut records = BTreeSet::new();
    for keyword in ["pub struct ", "pub union "] {
        for item in rust.split(keyword).skip(1) {
            let body = item.split('}').next().unwrap_or(item);
            let is_incomplete = body.contains("_unused: [u8; 0]");
            if !is_incomplete && let Some(name) = words(item).next() {
                records.insert(name);
            }
        }
    }
    records
}
