//! Deciding what a build may change outside its workspace, and what it may connect to.
//!
//! This guards against mistakes, such as an install rule that ignores `DESTDIR`. It is no sandbox
//! for hostile code, which could change a path between the check and the call.
//!
//! What the build is allowed to write is remembered. Reading such a file back is no input of the
//! build, so it must not get into the read set.
//!
//! A build may write in its workspace, and to devices and pipes. It may make files and directories
//! of its own in `/tmp`, `/var/tmp`, `/dev/shm` and `TMPDIR`, which are removed after it. It may
//! write anywhere below `TMPDIR`, or `/tmp` if that is unset, except in a home, crate or store that
//! lies there.

use super::boundary::{MOST_LINKS, tidy};
use super::kernel::{Change, Decision};
use super::program::Program;
use crate::host::{env, fs, paths};
use crate::text::wildcard;
use crate::watch::tools::Class;
use crate::watch::{Blindness, Refusal, Rules};
use std::collections::BTreeSet;
use std::mem::discriminant;
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::os::unix::fs::FileTypeExt;
use std::path::{Component, Path, PathBuf};

/// The sockets on which the C library asks for users' and hosts' names, and on which it logs.
const SYSTEM_SOCKETS: &[&str] = &[
    "*/nscd/socket",
    "*/nslcd/socket",
    "/var/lib/sss/*",
    "/run/systemd/*",
    "*/winbindd/*",
    "/dev/log",
];

const DNS_PORT: u16 = 53;

/// An error names at most this many refused writes, and as many refused connections.
const MOST_REFUSALS: usize = 8;

/// The other end of a socket.
pub(super) enum Peer {
    Internet(SocketAddr),
    /// A Unix socket in the file system.
    File(String),
    /// A Unix socket in Linux's abstract namespace, whose name is no path.
    Abstract(String),
}

impl Peer {
    /// Reads a `sockaddr`. Returns `None` if it is cut short, or of another family. Such a family,
    /// like netlink, leads to the kernel itself.
    pub(super) fn parse(bytes: &[u8]) -> Option<Self> {
        let family = i32::from(u16::from_ne_bytes(*bytes.first_chunk()?));
        let port = || Some(u16::from_be_bytes(*bytes.get(2..)?.first_chunk()?));
        match family {
            libc::AF_INET => {
                let host = Ipv4Addr::from(*bytes.get(4..)?.first_chunk::<4>()?);
                Some(Self::Internet(SocketAddr::new(host.into(), port()?)))
            }
            libc::AF_INET6 => {
                let host = Ipv6Addr::from(*bytes.get(8..)?.first_chunk::<16>()?);
                Some(Self::Internet(SocketAddr::new(host.into(), port()?)))
            }
            libc::AF_UNIX => {
                let name = String::from_utf8_lossy(&bytes[2..]);
                match name.strip_prefix('\0') {
                    Some(name) => Some(Self::Abstract(name.trim_end_matches('\0').to_owned())),
                    None => Some(Self::File(name.split('\0').next()?.to_owned())),
                }
            }
            _ => None,
        }
    }
}

/// What one build may do, and what it has done so far. None of the paths has a link in it.
pub(super) struct Confinement {
    workspace: PathBuf,
    /// What the recipe or the user has allowed the build to write.
    writable: Vec<PathBuf>,
    may_use_network: bool,
    has_licence_server: bool,
    /// The directories in which the build may make entries of its own. `TMPDIR` comes first.
    temporary_dirs: Vec<PathBuf>,
    /// The directories that the build may not write, even if they lie in `TMPDIR`.
    protected: Vec<PathBuf>,
    /// The entries that the build has made directly in a temporary directory.
    temporary_entries: BTreeSet<PathBuf>,
    /// Those of the entries that are removed after the build. The others are a toolchain's, and a
    /// compiler cache may mean to keep what it has put there.
    litter: Vec<PathBuf>,
    /// The other paths outside the workspace that the build has written.
    written: BTreeSet<PathBuf>,
    pub(super) refusals: Vec<Refusal>,
    /// Set if a compiler has made a connection that no licence server explains.
    pub(super) blindness: Option<Blindness>,
}

impl Confinement {
    pub(super) fn new(rules: &Rules) -> Self {
        let tmpdir = env::unwatched("TMPDIR").unwrap_or("/tmp".to_owned());
        let mut temporary_dirs = Vec::new();
        for dir in [&tmpdir, "/tmp", "/var/tmp", "/dev/shm"] {
            temporary_dirs.push(paths::resolved(Path::new(dir)));
        }
        let mut writable = Vec::new();
        for path in &rules.writable {
            writable.push(real_path(path, true));
        }
        let mut protected = Vec::new();
        for dir in &rules.protected {
            protected.push(paths::resolved(dir));
        }
        Self {
            workspace: rules.workspace.clone(),
            writable,
            may_use_network: rules.may_use_network,
            has_licence_server: rules.has_licence_server,
            temporary_dirs,
            protected,
            temporary_entries: BTreeSet::new(),
            litter: Vec::new(),
            written: BTreeSet::new(),
            refusals: Vec::new(),
            blindness: None,
        }
    }

    /// The directory that `TMPDIR` names, or else `/tmp`.
    pub(super) fn tmpdir(&self) -> &Path {
        &self.temporary_dirs[0]
    }

    /// Decides on a change to `path`, which is outside the workspace as it is written.
    ///
    /// Returns `None` if the call is bound to fail, like `mkdir` for a directory that exists. Such
    /// a call changes nothing, but it shows the build whether the path exists.
    pub(super) fn change(
        &mut self,
        path: &str,
        change: Change,
        program: &Program,
    ) -> Option<Decision> {
        let real = real_path(Path::new(path), change.follows_last_link());
        if real.starts_with(&self.workspace) || self.is_in_temporary_entry(&real) {
            return Some(Decision::Allow);
        }
        let mut exists = false;
        // Libraries are configured for a prefix in `/proc`. The kernel refuses to make anything
        // there, so the watcher need not.
        let mut is_harmless = real.starts_with("/proc");
        if let Ok(metadata) = real.symlink_metadata() {
            exists = true;
            is_harmless |= metadata.file_type().is_char_device() || metadata.file_type().is_fifo();
        }
        match change {
            Change::Write | Change::Create if is_harmless => return Some(Decision::Allow),
            Change::Create if exists => return None,
            Change::Remove | Change::Attributes if !exists => return None,
            _ => {}
        }

        if self.is_writable(&real, exists) {
            self.written.insert(real);
        } else if !exists && self.is_directly_in_temporary_dir(&real) {
            if !program.is_toolchain {
                self.litter.push(real.clone());
            }
            self.temporary_entries.insert(real);
        } else if program.may_write_for_itself(path) || self.is_scratch_space(&real) {
            self.written.insert(real);
        } else {
            // A tool's write to its own files is not worth reporting. Python, for one, tries to
            // keep bytecode beside its library, and does without if it cannot.
            if !program.owns(path) {
                self.refuse(Refusal::Write { path: tidy(path) });
            }
            return Some(Decision::Fail(libc::EACCES));
        }
        Some(Decision::Allow)
    }

    /// Decides on a connection. If `peer` is a file, it is outside the workspace.
    pub(super) fn connect(&mut self, peer: &Peer, program: &Program) -> Decision {
        let address = match peer {
            Peer::File(path) if self.is_harmless_socket(path) => return Decision::Allow,
            Peer::File(path) => path.clone(),
            Peer::Abstract(name) => format!("@{name}"),
            Peer::Internet(address) if address.port() == DNS_PORT => {
                format!("the name server {}", address.ip())
            }
            Peer::Internet(address) => address.to_string(),
        };
        if self.may_use_network || program.class() == Some(Class::Launcher) {
            return Decision::Allow;
        }
        if !program.is_toolchain {
            self.refuse(Refusal::Connection { address });
            return Decision::Fail(libc::EACCES);
        }
        if !self.has_licence_server {
            self.blindness
                .get_or_insert(Blindness::CompilerConnected { address });
        }
        Decision::Allow
    }

    /// Whether the socket at `path` is the system's, is the build's own, or does not exist.
    fn is_harmless_socket(&self, path: &str) -> bool {
        SYSTEM_SOCKETS.iter().any(|pattern| wildcard(pattern, path))
            || self.is_own(path)
            || !Path::new(path).exists()
    }

    pub(super) fn has_refused_a_connection(&self) -> bool {
        self.refusals
            .iter()
            .any(|refusal| matches!(refusal, Refusal::Connection { .. }))
    }

    /// Keeps a refusal for the error message, in case the build fails.
    fn refuse(&mut self, refusal: Refusal) {
        let mut of_same_kind = 0;
        for earlier in &self.refusals {
            if *earlier == refusal {
                return;
            }
            if discriminant(earlier) == discriminant(&refusal) {
                of_same_kind += 1;
            }
        }
        if of_same_kind < MOST_REFUSALS {
            self.refusals.push(refusal);
        }
    }

    /// Whether `real` is in an allowed path, or is a missing parent of one, which must be made too.
    fn is_writable(&self, real: &Path, exists: bool) -> bool {
        for allowed in &self.writable {
            if real.starts_with(allowed) || (!exists && allowed.starts_with(real)) {
                return true;
            }
        }
        false
    }

    fn is_directly_in_temporary_dir(&self, real: &Path) -> bool {
        let parent = real.parent();
        self.temporary_dirs.iter().any(|dir| parent == Some(dir))
    }

    /// Whether `real` is anywhere below `TMPDIR`, except in a protected directory that lies there.
    fn is_scratch_space(&self, real: &Path) -> bool {
        let tmpdir = self.tmpdir();
        for dir in &self.protected {
            if real.starts_with(dir) && dir.starts_with(tmpdir) {
                return false;
            }
        }
        real.starts_with(tmpdir)
    }

    fn is_in_temporary_entry(&self, real: &Path) -> bool {
        for above in real.ancestors() {
            if self.temporary_entries.contains(above) {
                return true;
            }
        }
        false
    }

    /// Whether the build has made or written what is at `path`. That includes a path which leads
    /// back into the workspace through a link.
    pub(super) fn is_own(&self, path: &str) -> bool {
        if self.temporary_entries.contains(Path::new(path)) {
            return true;
        }
        let real = real_path(Path::new(path), true);
        real.starts_with(&self.workspace)
            || self.is_in_temporary_entry(&real)
            || self.written.contains(&real)
    }
}

impl Drop for Confinement {
    fn drop(&mut self) {
        // A build may change only the temporary files that it has made itself. If these stayed, the
        // next build would be refused the same names.
        for path in &self.litter {
            let _ = fs::remove(path);
        }
    }
}

/// Resolves the links in `path`. Unlike `canonicalize`, this works if the last components are
/// missing.
fn real_path(path: &Path, follows_last_link: bool) -> PathBuf {
    let mut path = path.to_owned();
    // Writing to a dangling link makes the link's target, so such a link is followed too.
    for _ in 0..MOST_LINKS {
        match path.read_link() {
            Ok(target) if follows_last_link => path = path.with_file_name("").join(target),
            _ => break,
        }
    }
    if let Some(parent) = path.parent()
        && let Some(Component::Normal(name)) = path.components().next_back()
    {
        let real_parent = paths::real(parent).unwrap_or_else(|_| real_path(parent, false));
        return real_parent.join(name);
    }
    paths::resolved(&path)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_address_is_read_back_and_no_damage_panics() {
        let mut random = testkit::Rng(23);
        for _ in 0..2000 {
            let mut bytes: Vec<u8> = (0..28).map(|_| random.below(256) as u8).collect();
            bytes[..2].copy_from_slice(&(libc::AF_INET as u16).to_ne_bytes());
            let Some(Peer::Internet(address)) = Peer::parse(&bytes) else {
                panic!("{bytes:?}")
            };
            let port = u16::from(bytes[2]) * 256 + u16::from(bytes[3]);
            assert_eq!(
                address.to_string(),
                format!("{}.{}.{}.{}:{port}", bytes[4], bytes[5], bytes[6], bytes[7])
            );
            bytes[..2].copy_from_slice(&(random.below(12) as u16).to_ne_bytes());
            Peer::parse(&bytes[..random.below(28)]);
        }
    }
}
