//! This transport sends one request through ureq.

mod faults;
mod wire;

use super::address::Address;
use super::{Authorization, HttpRequest, Reply, USER_AGENT, unsendable};
use crate::fetch::{Failure, cargo_http, is_http};
use base64::Engine;
use faults::{BodyWithAdvice, MarkingResolver};
use std::io::Seek;
use std::sync::{Arc, OnceLock};
use ureq::http::{Request, Response, request};
use ureq::tls::{Certificate, RootCerts, TlsConfig};
use ureq::unversioned::transport::{Connector, DefaultConnector};
use ureq::{Agent, Body, SendBody};
use wire::Corrections;

/// How a request reaches its server.
enum HttpRoute {
    Direct,
    /// Plain HTTP goes to an HTTP proxy as an ordinary request. ureq would ask for a tunnel, which
    /// most proxies refuse for any port but 443, so it is told that the proxy is the server.
    Forwarded(Address),
    /// Everything else goes through a tunnel, by `CONNECT` or SOCKS.
    Tunnel(ureq::Proxy),
}

impl HttpRoute {
    fn of(request: &HttpRequest<'_>) -> Result<Self, Failure> {
        let Some(proxy) = &request.proxy else {
            return Ok(Self::Direct);
        };
        if request.address.is_plain() && is_http(&proxy.url) {
            let address = Address::parse(&proxy.url).map_err(|_| proxy.unusable())?;
            Ok(Self::Forwarded(address))
        } else {
            let tunnel = ureq::Proxy::new(&proxy.url).map_err(|_| proxy.unusable())?;
            Ok(Self::Tunnel(tunnel))
        }
    }
}

pub(super) fn send(request: &HttpRequest<'_>) -> Result<Reply, Failure> {
    let route = HttpRoute::of(request)?;
    let mut head = head(request, &route);
    let mut body = SendBody::none();
    if let Some(file) = request.upload {
        let mut file = file.try_clone().map_err(Failure::permanent)?;
        file.rewind().map_err(Failure::permanent)?;
        // Without a length, the body would be sent in chunks, which S3 refuses.
        let length = file.metadata().map_err(Failure::permanent)?.len();
        head = head.method("PUT").header("content-length", length);
        body = SendBody::from_owned_reader(file);
    }
    let message = head.body(body).map_err(|_| unsendable())?;
    let response = match agent(request, route).run(message) {
        Ok(response) => response,
        Err(error) => return Err(faults::classify(&error, request.silence)),
    };
    Ok(Reply {
        status: response.status().as_u16(),
        location: header(&response, "location"),
        retry_after: header(&response, "retry-after"),
        length: response.body().content_length(),
        body: Box::new(BodyWithAdvice(response.into_body().into_reader())),
    })
}

/// The target and the headers of a request.
fn head(request: &HttpRequest<'_>, route: &HttpRoute) -> request::Builder {
    let address = request.address;
    let mut head = Request::builder().uri(address.url());
    if let Some(authorization) = &request.authorization {
        let value = match authorization {
            Authorization::Token(token) => format!("Bearer {token}"),
            Authorization::Login(login) => basic(login),
        };
        head = head.header("authorization", value);
    }
    if let HttpRoute::Forwarded(proxy) = route {
        head = head.uri(proxy.origin() + &address.path);
        head = head.header("host", address.authority.clone());
        if let Some(login) = &proxy.login {
            head = head.header("proxy-authorization", basic(login));
        }
    }
    head
}

/// The value of a header that authenticates with `user:password`.
fn basic(login: &str) -> String {
    format!("Basic {}", base64::prelude::BASE64_STANDARD.encode(login))
}

fn header(response: &Response<Body>, name: &str) -> Option<String> {
    let value = response.headers().get(name)?;
    Some(String::from_utf8_lossy(value.as_bytes()).into_owned())
}

/// An agent for this one request.
fn agent(request: &HttpRequest<'_>, route: HttpRoute) -> Agent {
    let mut corrections = Corrections::default();
    let mut tunnel = None;
    match route {
        HttpRoute::Direct => {}
        HttpRoute::Forwarded(_) => corrections.forward_to = Some(request.address.origin()),
        HttpRoute::Tunnel(proxy) => {
            corrections.uses_tunnel = true;
            tunnel = Some(proxy);
        }
    }
    let silence = Some(request.silence);
    let mut config = Agent::config_builder()
        .proxy(tunnel)
        .http_status_as_error(false)
        .max_redirects(0)
        .max_idle_connections(0)
        .accept_encoding("identity")
        .user_agent(USER_AGENT)
        .timeout_resolve(silence)
        .timeout_connect(silence)
        .timeout_per_read(silence)
        .timeout_per_write(silence);
    let has_tls_proxy = matches!(&request.proxy, Some(proxy) if proxy.url.starts_with("https"));
    if !request.address.is_plain() || has_tls_proxy {
        config = config.tls_config(tls_config().clone());
    }
    let connector = DefaultConnector::new().chain(corrections);
    Agent::with_parts(config.build(), connector, MarkingResolver)
}

/// The TLS settings. The CA roots are the system's, or those in `SSL_CERT_FILE` and `SSL_CERT_DIR`,
/// together with Cargo's. They are hundreds of files, so a process reads them only once.
#[allow(
    deprecated,
    reason = "the recommended provider, aws-lc, takes three times as long to compile as ring"
)]
fn tls_config() -> &'static TlsConfig {
    static TLS: OnceLock<TlsConfig> = OnceLock::new();
    TLS.get_or_init(|| {
        let mut found = rustls_native_certs::load_native_certs().certs;
        if let Some(file) = cargo_http::certificates() {
            found.append(&mut rustls_native_certs::load_certs_from_paths(Some(&file), None).certs);
        }
        let mut roots = Vec::new();
        for der in &found {
            roots.push(Certificate::from_der(der).to_owned());
        }
        TlsConfig::builder()
            .root_certs(RootCerts::new_with_certs(&roots))
            .unversioned_rustls_crypto_provider(Arc::new(rustls::crypto::ring::default_provider()))
            .build()
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fetch::http::FELL_SILENT;
    use std::fs::File;
    use std::io::{Read, Write};
    use std::net::TcpListener;
    use std::time::Duration;

    /// Sends a request to a server that writes `response` and then waits. Returns the outcome of
    /// reading the body, and what the server has received.
    fn exchange(upload: Option<&File>, response: &'static str) -> (std::io::Result<usize>, String) {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}/f", listener.local_addr().unwrap());
        let server = std::thread::spawn(move || {
            let (mut stream, _) = listener.accept().unwrap();
            stream.write_all(response.as_bytes()).unwrap();
            let mut received = String::new();
            stream.read_to_string(&mut received).unwrap();
            received
        });
        let request = HttpRequest {
            address: &Address::parse(&url).unwrap(),
            authorization: None,
            proxy: None,
            upload,
            silence: Duration::from_secs(1),
        };
        let outcome = send(&request).unwrap().body.read_to_end(&mut Vec::new());
        (outcome, server.join().unwrap())
    }

    #[test]
    fn a_body_that_stops_coming_names_the_variable_for_the_wait() {
        let (outcome, received) = exchange(None, "HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\nab");
        assert_eq!(outcome.unwrap_err().to_string(), FELL_SILENT);
        assert!(received.starts_with("GET /f ") && received.ends_with("\r\n\r\n"));
        assert!(!received.contains("content-length") && !received.contains("chunked"));
    }

    #[test]
    fn an_upload_is_sent_whole_and_with_its_length() {
        let path = testkit::checkout().join("LICENSE-MIT");
        let text = std::fs::read_to_string(&path).unwrap();
        let file = File::open(&path).unwrap();
        let (_, received) = exchange(Some(&file), "HTTP/1.1 204 No Content\r\n\r\n");
        assert!(received.starts_with("PUT /f "), "{received}");
        assert!(received.contains(&format!("content-length: {}\r\n", text.len())));
        assert!(received.ends_with(&format!("\r\n\r\n{text}")), "{received}");
    }
}
