//! This is the client for HTTP and HTTPS.
//!
//! ureq or curl only carries single requests. Redirects are followed here, so that the same rules
//! hold with both: each hop gets its own proxy, and credentials stay with their host.

mod address;
mod netrc;
mod proxy;
mod refusal;
#[cfg_attr(feature = "download", path = "own/mod.rs")]
#[cfg_attr(not(feature = "download"), path = "curl.rs")]
mod transport;

use super::Failure;
use super::limits::Limits;
use address::Address;
use std::fs::File;
use std::io::Read;
use std::time::Duration;

const USER_AGENT: &str = concat!("sysforge/", env!("CARGO_PKG_VERSION"));

/// The error from reading a body that has stopped coming.
const FELL_SILENT: &str = "the server fell silent; SYSFORGE_TIMEOUT sets the wait";

pub(super) struct Client {
    pub(super) limits: Limits,
    /// A bearer token for the first host. A login in the URL takes precedence.
    pub(super) token: Option<String>,
    /// Whether the token may be meant for another server. A GET then carries it only after it has
    /// been refused without.
    pub(super) is_token_in_doubt: bool,
    /// Whether a hop may use plain HTTP beyond this machine.
    pub(super) allow_plain: bool,
    pub(super) protocol: Protocol,
}

/// How a server takes credentials, and how it says why it refuses.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Protocol {
    Http,
    /// S3 takes credentials only as a signed URL.
    S3 {
        is_signed: bool,
    },
}

/// One request, which the transport sends without following a redirect.
struct HttpRequest<'a> {
    address: &'a Address,
    authorization: Option<Authorization>,
    proxy: Option<proxy::Proxy>,
    /// The body of a PUT. Without one, the request is a GET.
    upload: Option<&'a File>,
    /// How long the server may send nothing.
    silence: Duration,
}

enum Authorization {
    Token(String),
    /// `user:password`
    Login(String),
}

/// A response whose body is still to be read.
pub(super) struct Reply {
    status: u16,
    location: Option<String>,
    retry_after: Option<String>,
    pub(super) length: Option<u64>,
    pub(super) body: Box<dyn Read>,
}

impl Client {
    /// A client for files that are checked against a hash, and so are safe even over plain HTTP.
    pub(super) fn new(limits: Limits) -> Self {
        Self {
            limits,
            token: None,
            is_token_in_doubt: false,
            allow_plain: true,
            protocol: Protocol::Http,
        }
    }

    pub(super) fn get(&self, url: &str) -> Result<Reply, Failure> {
        self.exchange(url, None)
    }

    /// Only `cargo sysforge` uploads, so the curl transport need not be able to.
    #[cfg(feature = "internal")]
    pub(super) fn put(&self, url: &str, file: &File) -> Result<(), Failure> {
        self.exchange(url, Some(file))?;
        Ok(())
    }

    /// Sends a request and follows its redirects. Any status but a success is a failure.
    fn exchange(&self, url: &str, upload: Option<&File>) -> Result<Reply, Failure> {
        let first = Address::parse(url)?;
        let mut address = first.clone();
        for _ in 0..=self.limits.redirects {
            let reply = self.send(&address, &first, upload)?;
            match (reply.status, &reply.location) {
                (200, _) => return Ok(reply),
                (201 | 204, _) if upload.is_some() => return Ok(reply),
                (307 | 308, Some(location)) => address = address.follow(location)?,
                // A PUT does not follow these. They may lead to a page that accepts anything, such
                // as a login form, and the upload would seem to have worked.
                (301..=303, Some(location)) if upload.is_none() => {
                    address = address.follow(location)?;
                }
                _ => {
                    return Err(match self.protocol {
                        Protocol::Http => refusal::from_server(&reply, self.limits.silence),
                        Protocol::S3 { is_signed } => refusal::from_s3(reply, is_signed),
                    });
                }
            }
        }
        Err(Failure::permanent(format!(
            "more than {} redirects; SYSFORGE_MAX_REDIRECTS raises the limit",
            self.limits.redirects
        )))
    }

    /// Makes one hop of an exchange that began at `first`.
    fn send(
        &self,
        address: &Address,
        first: &Address,
        upload: Option<&File>,
    ) -> Result<Reply, Failure> {
        if address.is_plain() && !self.allow_plain && !address.is_loopback() {
            return Err(Failure::permanent(
                "plain HTTP lets the network change builds; use https, or set \
                 SYSFORGE_REMOTE_CACHE_ALLOW_HTTP=1",
            ));
        }
        let mut request = HttpRequest {
            address,
            authorization: None,
            proxy: proxy::for_request(&address.scheme, address.host()),
            upload,
            silence: self.limits.silence,
        };
        let authorization = self.authorization(address, first);
        let is_token = matches!(authorization, Some(Authorization::Token(_)));
        if is_token && self.is_token_in_doubt && upload.is_none() {
            let reply = transport::send(&request)?;
            if !matches!(reply.status, 401 | 403) {
                return Ok(reply);
            }
        }
        request.authorization = authorization;
        transport::send(&request)
    }

    /// The credentials for `address`, in an exchange that began at `first`.
    fn authorization(&self, address: &Address, first: &Address) -> Option<Authorization> {
        if self.protocol != Protocol::Http {
            return None;
        }
        if address.origin() == first.origin() {
            if let Some(login) = &first.login {
                return Some(Authorization::Login(login.clone()));
            }
            let prefers_netrc =
                self.is_token_in_doubt && netrc::credentials(address.host()).is_some();
            if !prefers_netrc && let Some(token) = &self.token {
                return Some(Authorization::Token(token.clone()));
            }
        }
        let login = match &address.login {
            Some(login) => login.clone(),
            None => netrc::credentials(address.host())?,
        };
        Some(Authorization::Login(login))
    }
}

/// Whether the token could be meant for `other` and not for `url`: it is on another server, and has
/// no login of its own.
pub(super) fn could_own_token(other: &str, url: &str) -> bool {
    let (Ok(other), Ok(own)) = (Address::parse(other), Address::parse(url)) else {
        return false;
    };
    other.login.is_none()
        && other.origin() != own.origin()
        && netrc::credentials(other.host()).is_none()
}

/// The failure for a certificate that was not accepted.
fn untrusted(problem: &str) -> Failure {
    Failure::permanent(format!(
        "{problem}; SSL_CERT_FILE, SSL_CERT_DIR or Cargo's http.cainfo names a private CA"
    ))
}

/// The failure for a request that cannot be written down.
fn unsendable() -> Failure {
    Failure::permanent("the URL or the token holds characters that HTTP cannot carry")
}
