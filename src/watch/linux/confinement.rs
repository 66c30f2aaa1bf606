//! What a build may change outside its workspace, and what it may connect to.
//!
//! This guards against accidents, such as an install rule that ignores `DESTDIR`. It is no sandbox for hostile code, which
//! could change a path between the check and the call.

use super::kernel::{Change, Decision};
use super::program::Program;
use crate::host::{env, fs, paths};
use crate::text::wildcard;
use crate::watch::tools::Class;
use crate::watch::{Blindness, Refusal, Rules};
use std::collections::BTreeSet;
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::os::unix::fs::FileTypeExt;
use std::path::{Component, Path, PathBuf};

/// Where the C library asks for users' and hosts' names, and where it logs.
const SYSTEM_SOCKETS: &[&str] = &[
    "*/nscd/socket",
    "*/nslcd/socket",
    "/var/lib/sss/*",
    "/run/systemd/*",
    "*/winbindd/*",
    "/dev/log",
];

/// An error names no more refusals than this.
const MOST_REFUSALS: usize = 8;

/// The other end of a socket.
pub(super) enum Peer {
    Internet(SocketAddr),
    /// A socket in the file system.
    File(String),
    /// A socket of this machine with a name that is no path.
    Abstract(String),
}

impl Peer {
    /// Reads a `sockaddr`. `None` for a family that leads to the kernel itself.
    pub(super) fn parse(bytes: &[u8]) -> Option<Self> {
        let family = i32::from(u16::from_ne_bytes(*bytes.first_chunk()?));
        let port = || Some(u16::from_be_bytes(*bytes.get(2..)?.first_chunk()?));
        Some(match family {
            libc::AF_INET => Self::Internet(
                (
                    Ipv4Addr::from(*bytes.get(4..)?.first_chunk::<4>()?),
                    port()?,
                )
                    .into(),
            ),
            libc::AF_INET6 => Self::Internet(
                (
                    Ipv6Addr::from(*bytes.get(8..)?.first_chunk::<16>()?),
                    port()?,
                )
                    .into(),
            ),
            libc::AF_UNIX => {
                let name = String::from_utf8_lossy(&bytes[2..]);
                match name.strip_prefix('\0') {
                    Some(name) => Self::Abstract(name.trim_end_matches('\0').to_owned()),
                    None => Self::File(name.split('\0').next()?.to_owned()),
                }
            }
            _ => return None,
        })
    }
}

pub(super) struct Confinement {
    workspace: PathBuf,
    /// Without links.
    writable: Vec<PathBuf>,
    may_use_network: bool,
    has_licence_server: bool,
    /// Without links. The user's own comes first.
    pub(super) temporary_dirs: Vec<PathBuf>,
    /// Without links.
    protected: Vec<PathBuf>,
    /// What the build has made directly in a temporary directory.
    temporary: BTreeSet<PathBuf>,
    /// The part of that which is to be removed. A compiler cache may mean to keep what it has put there.
    litter: Vec<PathBuf>,
    /// What else it has been allowed to write.
    written: BTreeSet<PathBuf>,
    pub(super) refusals: Vec<Refusal>,
    pub(super) blindness: Option<Blindness>,
}

impl Confinement {
    pub(super) fn new(rules: &Rules) -> Self {
        let own = env::unwatched("TMPDIR").unwrap_or("/tmp".to_owned());
        let temporary_dirs =
            [&own, "/tmp", "/var/tmp", "/dev/shm"].map(|dir| paths::resolved(Path::new(dir)));
        Self {
            workspace: rules.workspace.clone(),
            writable: rules
                .writable
                .iter()
                .map(|path| real_path(path, true))
                .collect(),
            may_use_network: rules.may_use_network,
            has_licence_server: rules.has_licence_server,
            temporary_dirs: temporary_dirs.into(),
            protected: rules
                .protected
                .iter()
                .map(|dir| paths::resolved(dir))
                .collect(),
            temporary: BTreeSet::new(),
            litter: Vec::new(),
            written: BTreeSet::new(),
            refusals: Vec::new(),
            blindness: None,
        }
    }

    /// Decides on a change to `path`, which seems to be outside the workspace. `None` if the call can change nothing,
    /// and only shows whether the path exists.
    pub(super) fn change(
        &mut self,
        path: &str,
        change: Change,
        program: &Program,
    ) -> Option<Decision> {
        let real = real_path(
            Path::new(path),
            matches!(change, Change::Write | Change::Attributes),
        );
        if real.starts_with(&self.workspace) || self.is_temporary(&real) {
            return Some(Decision::Allow);
        }
        let kind = real
            .symlink_metadata()
            .ok()
            .map(|metadata| metadata.file_type());
        // The kernel refuses to make anything in /proc, where the neutral prefix is.
        let is_stream = real.starts_with("/proc")
            || kind.is_some_and(|kind| kind.is_char_device() || kind.is_fifo());
        match (change, kind) {
            (Change::Write | Change::Create, _) if is_stream => return Some(Decision::Allow),
            (Change::Create, Some(_)) | (Change::Remove | Change::Attributes, None) => return None,
            _ => {}
        }
        if self.writable.iter().any(|allowed| {
            real.starts_with(allowed) || (kind.is_none() && allowed.starts_with(&real))
        }) {
            self.written.insert(real);
        } else if kind.is_none()
            && self
                .temporary_dirs
                .iter()
                .any(|dir| real.parent() == Some(dir))
        {
            if !program.is_toolchain {
                self.litter.push(real.clone());
            }
            self.temporary.insert(real);
        } else if (program.is_toolchain && !program.is_output(path)) || self.is_scratch_space(&real)
        {
            self.written.insert(real);
        } else {
            // Python tries to keep bytecode beside its library, and does without.
            if !program.known.is_some_and(|known| known.owns(path)) {
                self.refuse(Refusal::Write {
                    path: super::lookups::tidy(path),
                });
            }
            return Some(Decision::Fail(libc::EACCES));
        }
        Some(Decision::Allow)
    }

    /// Decides on a connection. A socket file is outside the workspace.
    pub(super) fn connect(&mut self, peer: &Peer, program: &Program) -> Decision {
        let address = match peer {
            Peer::File(path) if SYSTEM_SOCKETS.iter().any(|pattern| wildcard(pattern, path)) => {
                return Decision::Allow;
            }
            Peer::File(path) if self.is_own(path) || !Path::new(path).exists() => {
                return Decision::Allow;
            }
            Peer::File(path) => path.clone(),
            Peer::Abstract(name) => format!("@{name}"),
            Peer::Internet(address) if address.port() == 53 => {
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

    pub(super) fn has_refused_a_connection(&self) -> bool {
        self.refusals
            .iter()
            .any(|refusal| matches!(refusal, Refusal::Connection { .. }))
    }

    fn refuse(&mut self, refusal: Refusal) {
        let alike = self
            .refusals
            .iter()
            .filter(|other| std::mem::discriminant(*other) == std::mem::discriminant(&refusal));
        if alike.count() < MOST_REFUSALS && !self.refusals.contains(&refusal) {
            self.refusals.push(refusal);
        }
    }

    /// The temporary directory that the build is told to use is all its own, but for a home or a project that lies in it.
    fn is_scratch_space(&self, real: &Path) -> bool {
        let temporary_dir = &self.temporary_dirs[0];
        let is_protected = self
            .protected
            .iter()
            .any(|dir| real.starts_with(dir) && dir.starts_with(temporary_dir));
        real.starts_with(temporary_dir) && !is_protected
    }

    fn is_temporary(&self, real: &Path) -> bool {
        real.ancestors().any(|above| self.temporary.contains(above))
    }

    /// Whether the build has made or written what is at `path`, which may also lead into the workspace through a link.
    pub(super) fn is_own(&self, path: &str) -> bool {
        if self.temporary.contains(Path::new(path)) {
            return true;
        }
        let real = real_path(Path::new(path), true);
        real.starts_with(&self.workspace)
            || self.is_temporary(&real)
            || self.written.contains(&real)
    }
}

impl Drop for Confinement {
    fn drop(&mut self) {
        // The next build would be refused a file that it has not made itself.
        for path in &self.litter {
            let _ = fs::remove(path);
        }
    }
}

/// The path without links, also where its last parts do not exist.
fn real_path(path: &Path, follows_last_link: bool) -> PathBuf {
    let mut path = path.to_owned();
    // A link that leads nowhere yet makes its target when it is written to.
    for _ in 0..40 {
        match path.read_link() {
            Ok(target) if follows_last_link => path = path.with_file_name("").join(target),
            _ => break,
        }
    }
    match (path.parent(), path.components().next_back()) {
        (Some(parent), Some(Component::Normal(name))) => paths::real(parent)
            .unwrap_or_else(|_| real_path(parent, false))
            .join(name),
        _ => paths::resolved(&path),
    }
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
