//! HTTP and HTTPS. ureq or curl only carries each request, so that both obey the same rules: each hop
//! of a redirect gets its own proxy, and credentials stay with their host.

mod address;
mod netrc;
mod proxy;
#[cfg_attr(feature = "download", path = "own.rs")]
#[cfg_attr(not(feature = "download"), path = "curl.rs")]
mod transport;
#[cfg(feature = "download")]
mod wire;

use super::limits::Limits;
use super::{Failure, FailureKind};
use address::Address;
use std::fs::File;
use std::io::Read;
use std::time::{Duration, SystemTime};

const USER_AGENT: &str = concat!("sysforge/", env!("CARGO_PKG_VERSION"));

/// What S3 answers with 403 where the credentials are at fault, and the file may well be there.
const S3_CREDENTIAL_ERRORS: &[&str] = &[
    "InvalidAccessKeyId",
    "SignatureDoesNotMatch",
    "ExpiredToken",
    "InvalidToken",
    "RequestTimeTooSkewed",
];

pub(super) struct Client {
    pub(super) limits: Limits,
    /// For the first host, unless its URL has a login.
    pub(super) token: Option<String>,
    /// Whether the token may be meant for another server, so that a GET carries it only once it has been refused.
    pub(super) is_token_in_doubt: bool,
    /// Whether a hop may use plain HTTP beyond this machine.
    pub(super) allow_plain: bool,
    /// S3 takes no credentials but a signed URL's.
    pub(super) is_s3: bool,
}

struct HttpRequest<'a> {
    address: &'a Address,
    authorization: Option<Authorization>,
    proxy: Option<proxy::Proxy>,
    /// The body of a PUT.
    upload: Option<&'a File>,
    /// How long the server may send nothing.
    silence: Duration,
}

enum Authorization {
    Token(String),
    /// `user:password`
    Login(String),
}

pub(super) struct Reply {
    status: u16,
    location: Option<String>,
    retry_after: Option<String>,
    pub(super) length: Option<u64>,
    pub(super) body: Box<dyn Read>,
}

impl Client {
    /// For files that are checked against a hash, which may travel any way.
    pub(super) fn new(limits: Limits) -> Self {
        Self {
            limits,
            token: None,
            is_token_in_doubt: false,
            allow_plain: true,
            is_s3: false,
        }
    }

    pub(super) fn get(&self, url: &str) -> Result<Reply, Failure> {
        self.exchange(url, None)
    }

    #[cfg(feature = "internal")]
    pub(super) fn put(&self, url: &str, file: &File) -> Result<(), Failure> {
        self.exchange(url, Some(file)).map(drop)
    }

    fn exchange(&self, url: &str, upload: Option<&File>) -> Result<Reply, Failure> {
        let first = Address::parse(url)?;
        let mut address = first.clone();
        for _ in 0..=self.limits.redirects {
            if address.is_plain() && !self.allow_plain && !address.is_loopback() {
                return Err(Failure::permanent(
                    "plain HTTP lets the network change builds; use https, or set SYSFORGE_REMOTE_CACHE_ALLOW_HTTP=1",
                ));
            }
            let send = |authorization: Option<Authorization>| {
                let proxy = proxy::for_request(&address.scheme, address.host());
                transport::send(&HttpRequest {
                    address: &address,
                    authorization,
                    proxy,
                    upload,
                    silence: self.limits.silence,
                })
            };
            let authorization = self.authorization(&address, &first);
            let holds_back = self.is_token_in_doubt
                && upload.is_none()
                && matches!(authorization, Some(Authorization::Token(_)));
            let reply = match holds_back.then(|| send(None)).transpose()? {
                Some(reply) if !matches!(reply.status, 401 | 403) => reply,
                _ => send(authorization)?,
            };
            match (reply.status, &reply.location) {
                (200, _) => return Ok(reply),
                (201 | 204, _) if upload.is_some() => return Ok(reply),
                (307 | 308, Some(location)) => address = address.follow(location)?,
                // These may lead a PUT to a page that takes anything, such as a login's.
                (301..=303, Some(location)) if upload.is_none() => {
                    address = address.follow(location)?
                }
                _ => return Err(self.refusal(reply)),
            }
        }
        Err(Failure::permanent(format!(
            "more than {} redirects; SYSFORGE_MAX_REDIRECTS raises the limit",
            self.limits.redirects
        )))
    }

    fn authorization(&self, address: &Address, first: &Address) -> Option<Authorization> {
        if self.is_s3 {
            return None;
        }
        if address.origin() == first.origin() {
            if let Some(login) = &first.login {
                return Some(Authorization::Login(login.clone()));
            }
            let has_own_login =
                self.is_token_in_doubt && netrc::credentials(address.host()).is_some();
            if let Some(token) = self.token.as_ref().filter(|_| !has_own_login) {
                return Some(Authorization::Token(token.clone()));
            }
        }
        address
            .login
            .clone()
            .or_else(|| netrc::credentials(address.host()))
            .map(Authorization::Login)
    }

    fn refusal(&self, reply: Reply) -> Failure {
        let kind = match reply.status {
            404 | 410 => FailureKind::Absent,
            // S3 answers so for a missing file, unless the bucket may be listed.
            403 => FailureKind::Forbidden,
            408 | 429 | 500 | 502..=504 => FailureKind::Transient,
            _ => FailureKind::Permanent,
        };
        let failure = Failure::new(
            kind,
            format!("HTTP {}{}", reply.status, meaning(reply.status)),
        );
        if self.is_s3 {
            return in_s3s_words(failure, reply.body);
        }
        if reply.status == 401 {
            let places = "in the URL as USER:PASSWORD@, in .netrc, or for a remote cache in SYSFORGE_REMOTE_CACHE_TOKEN";
            return Failure::new(
                kind,
                format!("{}; check the login, which goes {places}", failure.reason),
            );
        }
        match reply
            .retry_after
            .as_deref()
            .filter(|_| kind == FailureKind::Transient)
            .and_then(wait_for)
        {
            Some(wait) if wait > self.limits.silence => Failure::permanent(format!(
                "{}, and the server asks for a wait of {} s; SYSFORGE_TIMEOUT sets the longest wait",
                failure.reason,
                wait.as_secs()
            )),
            wait => Failure {
                retry_after: wait.unwrap_or_default(),
                ..failure
            },
        }
    }
}

/// Whether `other` is on another server than `url`, and has no login, so that a token could be meant for it.
pub(super) fn could_own_token(other: &str, url: &str) -> bool {
    let (Ok(other), Ok(own)) = (Address::parse(other), Address::parse(url)) else {
        return false;
    };
    other.login.is_none()
        && other.origin() != own.origin()
        && netrc::credentials(other.host()).is_none()
}

fn meaning(status: u16) -> &'static str {
    match status {
        401 => " Unauthorized",
        403 => " Forbidden",
        404 => " Not Found",
        405 => " Method Not Allowed",
        407 => " Proxy Authentication Required",
        413 => " Payload Too Large",
        429 => " Too Many Requests",
        500 => " Internal Server Error",
        502 => " Bad Gateway",
        503 => " Service Unavailable",
        507 => " Insufficient Storage",
        _ => "",
    }
}

/// S3 names the cause in the body.
fn in_s3s_words(failure: Failure, body: Box<dyn Read>) -> Failure {
    let mut bytes = Vec::new();
    let _ = body.take(2048).read_to_end(&mut bytes);
    let text = String::from_utf8_lossy(&bytes);
    let code = text
        .split("<Code>")
        .nth(1)
        .and_then(|rest| rest.split('<').next())
        .unwrap_or("");
    let advice = match code {
        _ if S3_CREDENTIAL_ERRORS.contains(&code) => {
            "check AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY and the clock"
        }
        "NoSuchBucket" => "check the bucket's name and AWS_ENDPOINT_URL",
        "PermanentRedirect" | "AuthorizationQueryParametersError" => {
            "set AWS_REGION to the bucket's region"
        }
        _ => return failure,
    };
    Failure::permanent(format!("{} ({code}); {advice}", failure.reason))
}

fn untrusted(problem: &str) -> Failure {
    Failure::permanent(format!(
        "{problem}; SSL_CERT_FILE, SSL_CERT_DIR or Cargo's http.cainfo names a private CA"
    ))
}

/// The wait that a `Retry-After` asks for, in seconds or as a date.
fn wait_for(header: &str) -> Option<Duration> {
    let until_date = || {
        httpdate::parse_http_date(header)
            .ok()?
            .duration_since(SystemTime::now())
            .ok()
    };
    header
        .trim()
        .parse()
        .ok()
        .map(Duration::from_secs)
        .or_else(until_date)
}
