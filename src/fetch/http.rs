//! HTTP and HTTPS through ureq. Redirects are followed here, so that each hop gets its own proxy
//! and credentials stay with their host.

use super::limits::Limits;
use super::wire::Corrections;
use super::{Failure, FailureKind, cargo_config, is_http, netrc, proxy};
use crate::text::percent_decode;
use base64::Engine;
use std::fs::File;
use std::io::Read;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, SystemTime};
use ureq::http::{Request, Response, Uri};
use ureq::tls::{Certificate, RootCerts, TlsConfig};
use ureq::unversioned::resolver::DefaultResolver;
use ureq::unversioned::transport::{Connector, DefaultConnector};
use ureq::{Agent, Body, Proxy};

pub(super) struct Client {
    limits: Limits,
    /// The `Authorization` header for the first host.
    authorization: Option<String>,
    /// Whether a hop may use plain HTTP beyond this machine.
    allow_plain: bool,
}

pub(super) struct Download {
    pub(super) body: Box<dyn Read>,
    pub(super) length: Option<u64>,
}

/// A URL without its credentials.
#[derive(Clone)]
struct Address {
    uri: Uri,
    basic: Option<String>,
}

impl Address {
    fn parse(url: &str) -> Result<Self, Failure> {
        let invalid =
            || Failure::permanent("that is not an http or https URL; a `/` or `#` in a password must be %-encoded");
        let (scheme, rest) = url.split_once("://").filter(|_| is_http(url)).ok_or_else(invalid)?;
        let (authority, path) = rest.split_at(rest.find(['/', '?']).unwrap_or(rest.len()));
        let (user, host) = authority.rsplit_once('@').map_or((None, authority), |(user, host)| (Some(user), host));
        let escape =
            |byte: u8| if byte.is_ascii_graphic() { char::from(byte).to_string() } else { format!("%{byte:02X}") };
        let path: String = path.split('#').next().unwrap_or("").bytes().map(escape).collect();
        let uri: Uri = format!("{}://{host}{path}", scheme.to_ascii_lowercase()).parse().map_err(|_| invalid())?;
        if uri.port().is_none() && host.rsplit(']').next().is_some_and(|tail| tail.contains(':')) {
            return Err(invalid());
        }
        let basic = user.map(|user| basic(&(percent_decode(user) + if user.contains(':') { "" } else { ":" })));
        Ok(Self { uri, basic })
    }

    fn scheme(&self) -> &str {
        self.uri.scheme_str().unwrap_or("")
    }

    fn host(&self) -> &str {
        self.uri.host().unwrap_or("")
    }

    fn authority(&self) -> &str {
        self.uri.authority().map_or("", |authority| authority.as_str())
    }

    fn origin(&self) -> String {
        format!("{}://{}", self.scheme(), self.authority())
    }

    fn is_loopback(&self) -> bool {
        let address = self.host().trim_matches(['[', ']']).parse::<std::net::IpAddr>();
        self.host() == "localhost" || address.is_ok_and(|address| address.is_loopback())
    }

    fn follow(&self, location: &str) -> Result<Self, Failure> {
        let folder = self.uri.path().rsplit_once('/').map_or("", |(folder, _)| folder);
        Self::parse(&without_dot_segments(&match location {
            _ if is_http(location) => location.to_owned(),
            _ if location.starts_with("//") => format!("{}:{location}", self.scheme()),
            _ if location.starts_with('/') => format!("{}{location}", self.origin()),
            _ if location.starts_with('?') => format!("{}{}{location}", self.origin(), self.uri.path()),
            _ => format!("{}{folder}/{location}", self.origin()),
        }))
    }
}

fn basic(login_and_password: &str) -> String {
    format!("Basic {}", base64::prelude::BASE64_STANDARD.encode(login_and_password))
}

/// Resolves `.` and `..` in a URL's path, which many servers do not.
fn without_dot_segments(url: &str) -> String {
    // The scheme, an empty part and the host.
    const BEFORE_PATH: usize = 3;
    let (start, query) = url.split_at(url.find(['?', '#']).unwrap_or(url.len()));
    let mut kept = Vec::new();
    for segment in start.split('/') {
        match segment {
            ".." if kept.len() > BEFORE_PATH => drop(kept.pop()),
            "." | ".." => {}
            _ => kept.push(segment),
        }
    }
    let is_folder = start.ends_with("/.") || start.ends_with("/..");
    format!("{}{}{query}", kept.join("/"), if is_folder { "/" } else { "" })
}

impl Client {
    /// For files that are checked against a hash, which may travel any way.
    pub(super) fn new(limits: Limits) -> Self {
        Self { limits, authorization: None, allow_plain: true }
    }

    /// For a server whose word is trusted.
    pub(super) fn trusting(limits: Limits, token: Option<&str>, allow_plain: bool) -> Self {
        Self { limits, authorization: token.map(|token| format!("Bearer {token}")), allow_plain }
    }

    pub(super) fn get(&self, url: &str) -> Result<Download, Failure> {
        let first = Address::parse(url)?;
        let mut address = first.clone();
        for _ in 0..=self.limits.redirects {
            let same_host = address.origin() == first.origin();
            let response = self.send("GET", &address, same_host.then_some(&first), None)?;
            let location = response.headers().get("location").map(|value| String::from_utf8_lossy(value.as_bytes()));
            match (response.status().as_u16(), location) {
                (200, _) => {
                    let body = response.into_body();
                    return Ok(Download { length: body.content_length(), body: Box::new(body.into_reader()) });
                }
                (301 | 302 | 303 | 307 | 308, Some(location)) => address = address.follow(&location)?,
                _ => return Err(self.refusal(&response)),
            }
        }
        Err(Failure::permanent(format!(
            "more than {} redirects; SYSFORGE_MAX_REDIRECTS raises the limit",
            self.limits.redirects
        )))
    }

    pub(super) fn put(&self, url: &str, file: &File) -> Result<(), Failure> {
        let address = Address::parse(url)?;
        let response = self.send("PUT", &address, Some(&address), Some(file))?;
        if response.status().is_success() { Ok(()) } else { Err(self.refusal(&response)) }
    }

    fn send(
        &self,
        method: &str,
        address: &Address,
        home: Option<&Address>,
        body: Option<&File>,
    ) -> Result<Response<Body>, Failure> {
        let is_plain = address.scheme() == "http";
        if is_plain && !self.allow_plain && !address.is_loopback() {
            return Err(Failure::permanent(
                "plain HTTP lets the network change builds; use https, or set SYSFORGE_REMOTE_CACHE_ALLOW_HTTP=1",
            ));
        }
        let mut request = Request::builder().method(method).uri(&address.uri);
        let from_home = home.and_then(|home| self.authorization.as_ref().or(home.basic.as_ref()));
        let from_netrc = || netrc::credentials(address.host()).map(|pair| basic(&pair));
        if let Some(authorization) = from_home.or(address.basic.as_ref()).cloned().or_else(from_netrc) {
            request = request.header("authorization", authorization);
        }
        let mut corrections = Corrections { origin: None, tunnels: false };
        let (mut tunnel, mut needs_tls) = (None, !is_plain);
        if let Some((value, variable)) = proxy::for_request(address.scheme(), address.host()) {
            let url = if value.contains("://") { value } else { format!("http://{value}") };
            let unusable = || Failure::permanent(format!("{variable}={url} is not a proxy's URL"));
            needs_tls |= url.starts_with("https");
            if is_plain && is_http(&url) {
                let proxy = Address::parse(&url).map_err(|_| unusable())?;
                let path = address.uri.path_and_query().map_or("/", |path| path.as_str());
                request = request.uri(proxy.origin() + path).header("host", address.authority());
                request =
                    proxy.basic.iter().fold(request, |request, basic| request.header("proxy-authorization", basic));
                corrections.origin = Some(address.origin());
            } else {
                tunnel = Some(Proxy::new(&url).map_err(|_| unusable())?);
                corrections.tunnels = true;
            }
        }
        let agent = self.agent(tunnel, needs_tls, corrections);
        let unusable = |_| Failure::permanent("the URL or the token holds characters that HTTP cannot carry");
        let sent = match body {
            Some(file) => agent.run(request.body(file).map_err(unusable)?),
            None => agent.run(request.body(()).map_err(unusable)?),
        };
        sent.map_err(|cause| self.broken(&cause))
    }

    fn agent(&self, tunnel: Option<Proxy>, needs_tls: bool, corrections: Corrections) -> Agent {
        let silence = Some(self.limits.silence);
        let mut config = Agent::config_builder()
            .proxy(tunnel)
            .http_status_as_error(false)
            .max_redirects(0)
            .max_idle_connections(0)
            .accept_encoding("identity")
            .user_agent(concat!("sysforge/", env!("CARGO_PKG_VERSION")))
            .timeout_resolve(silence)
            .timeout_connect(silence)
            .timeout_per_read(silence)
            .timeout_per_write(silence);
        if needs_tls {
            config = config.tls_config(tls().clone());
        }
        Agent::with_parts(config.build(), DefaultConnector::new().chain(corrections), DefaultResolver::default())
    }

    fn broken(&self, cause: &ureq::Error) -> Failure {
        let text = cause.to_string();
        let is_io = |kind: std::io::ErrorKind| matches!(cause, ureq::Error::Io(error) if error.kind() == kind);
        match cause {
            _ if text.contains("certificate") => Failure::permanent(format!(
                "{text}; SSL_CERT_FILE, SSL_CERT_DIR or Cargo's http.cainfo names a private CA"
            )),
            ureq::Error::Timeout(_) => Failure::silence(self.limits.silence),
            // A machine without a network should reach its error, or its next origin, at once.
            _ if is_io(std::io::ErrorKind::NetworkUnreachable) || text.contains("lookup") => Failure::permanent(text),
            ureq::Error::Io(_) | ureq::Error::ConnectionFailed | ureq::Error::Protocol(_) => {
                Failure::new(FailureKind::Transient, text)
            }
            _ => Failure::permanent(text),
        }
    }

    fn refusal(&self, response: &Response<Body>) -> Failure {
        let kind = match response.status().as_u16() {
            404 | 410 => FailureKind::Absent,
            // S3 answers so for a missing file, unless the bucket may be listed.
            403 => FailureKind::Unavailable,
            408 | 429 | 500 | 502..=504 => FailureKind::Transient,
            _ => FailureKind::Permanent,
        };
        let failure = Failure::new(kind, format!("HTTP {}", response.status()));
        let header = response.headers().get("retry-after").and_then(|value| value.to_str().ok());
        match header.filter(|_| kind == FailureKind::Transient).and_then(wait_for) {
            Some(wait) if wait > self.limits.silence => Failure::permanent(format!(
                "{}, and the server asks for a wait of {} s; SYSFORGE_TIMEOUT sets the longest wait",
                failure.reason,
                wait.as_secs()
            )),
            wait => Failure { retry_after: wait.unwrap_or_default(), ..failure },
        }
    }
}

/// The wait that a `Retry-After` asks for, in seconds or as a date.
fn wait_for(header: &str) -> Option<Duration> {
    let until_date = || httpdate::parse_http_date(header).ok()?.duration_since(SystemTime::now()).ok();
    header.trim().parse().ok().map(Duration::from_secs).or_else(until_date)
}

/// ring, and the system's CA roots, or those in `SSL_CERT_FILE` and `SSL_CERT_DIR`, and Cargo's.
#[allow(deprecated, reason = "the recommended provider, aws-lc, takes three times as long to compile")]
fn tls() -> &'static TlsConfig {
    static TLS: OnceLock<TlsConfig> = OnceLock::new();
    TLS.get_or_init(|| {
        let mut found = rustls_native_certs::load_native_certs().certs;
        if let Some(file) = cargo_config::certificates() {
            found.extend(rustls_native_certs::load_certs_from_paths(Some(&file), None).certs);
        }
        let roots: Vec<Certificate<'static>> = found.iter().map(|der| Certificate::from_der(der).to_owned()).collect();
        TlsConfig::builder()
            .root_certs(RootCerts::new_with_certs(&roots))
            .unversioned_rustls_crypto_provider(Arc::new(rustls::crypto::ring::default_provider()))
            .build()
    })
}
