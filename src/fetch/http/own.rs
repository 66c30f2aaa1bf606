//! One request through ureq.

use super::address::Address;
use super::wire::Corrections;
use super::{Authorization, HttpRequest, Reply, USER_AGENT, untrusted};
use crate::fetch::{Failure, FailureKind, cargo_config, is_http};
use base64::Engine;
use std::io::Seek;
use std::sync::{Arc, OnceLock};
use std::time::Duration;
use ureq::tls::{Certificate, RootCerts, TlsConfig};
use ureq::unversioned::resolver::DefaultResolver;
use ureq::unversioned::transport::{Connector, DefaultConnector};
use ureq::{Agent, Proxy};

pub(super) fn send(request: &HttpRequest<'_>) -> Result<Reply, Failure> {
    let HttpRequest {
        address,
        upload,
        silence,
        ..
    } = request;
    let mut head = ureq::http::Request::builder()
        .method(if upload.is_some() { "PUT" } else { "GET" })
        .uri(address.url());
    match &request.authorization {
        Some(Authorization::Token(token)) => {
            head = head.header("authorization", format!("Bearer {token}"))
        }
        Some(Authorization::Login(login)) => head = head.header("authorization", basic(login)),
        None => {}
    }
    let mut corrections = Corrections {
        origin: None,
        tunnels: false,
    };
    let (mut tunnel, mut needs_tls) = (None, !address.is_plain());
    if let Some(proxy) = &request.proxy {
        needs_tls |= proxy.url.starts_with("https");
        if address.is_plain() && is_http(&proxy.url) {
            let proxy = Address::parse(&proxy.url).map_err(|_| proxy.unusable())?;
            head = head
                .uri(proxy.origin() + &address.path)
                .header("host", &address.authority);
            if let Some(login) = &proxy.login {
                head = head.header("proxy-authorization", basic(login));
            }
            corrections.origin = Some(address.origin());
        } else {
            tunnel = Some(Proxy::new(&proxy.url).map_err(|_| proxy.unusable())?);
            corrections.tunnels = true;
        }
    }
    let agent = agent(*silence, tunnel, needs_tls, corrections);
    let unusable =
        |_| Failure::permanent("the URL or the token holds characters that HTTP cannot carry");
    let sent = match *upload {
        Some(mut file) => {
            file.rewind().map_err(Failure::permanent)?;
            agent.run(head.body(file).map_err(unusable)?)
        }
        None => agent.run(head.body(()).map_err(unusable)?),
    };
    let response = sent.map_err(|cause| broken(&cause, *silence))?;
    let header = |name: &str| {
        Some(String::from_utf8_lossy(response.headers().get(name)?.as_bytes()).into_owned())
    };
    Ok(Reply {
        status: response.status().as_u16(),
        location: header("location"),
        retry_after: header("retry-after"),
        length: response.body().content_length(),
        body: Box::new(response.into_body().into_reader()),
    })
}

fn basic(login_and_password: &str) -> String {
    format!(
        "Basic {}",
        base64::prelude::BASE64_STANDARD.encode(login_and_password)
    )
}

fn agent(
    silence: Duration,
    tunnel: Option<Proxy>,
    needs_tls: bool,
    corrections: Corrections,
) -> Agent {
    let silence = Some(silence);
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
    if needs_tls {
        config = config.tls_config(tls().clone());
    }
    Agent::with_parts(
        config.build(),
        DefaultConnector::new().chain(corrections),
        DefaultResolver::default(),
    )
}

fn broken(cause: &ureq::Error, silence: Duration) -> Failure {
    let text = cause.to_string();
    let is_io =
        |kind: std::io::ErrorKind| matches!(cause, ureq::Error::Io(error) if error.kind() == kind);
    match cause {
        _ if text.contains("certificate") => untrusted(&text),
        ureq::Error::Timeout(_) => Failure::silence(silence),
        // A machine without a network should reach its error, or its next origin, at once.
        _ if is_io(std::io::ErrorKind::NetworkUnreachable) || text.contains("lookup") => {
            Failure::permanent(text)
        }
        ureq::Error::Io(_) | ureq::Error::ConnectionFailed | ureq::Error::Protocol(_) => {
            Failure::new(FailureKind::Transient, text)
        }
        _ => Failure::permanent(text),
    }
}

/// ring, and the system's CA roots, or those in `SSL_CERT_FILE` and `SSL_CERT_DIR`, and Cargo's.
#[allow(
    deprecated,
    reason = "the recommended provider, aws-lc, takes three times as long to compile"
)]
fn tls() -> &'static TlsConfig {
    static TLS: OnceLock<TlsConfig> = OnceLock::new();
    TLS.get_or_init(|| {
        let mut found = rustls_native_certs::load_native_certs().certs;
        if let Some(file) = cargo_config::certificates() {
            found.extend(rustls_native_certs::load_certs_from_paths(Some(&file), None).certs);
        }
        let roots: Vec<Certificate<'static>> = found
            .iter()
            .map(|der| Certificate::from_der(der).to_owned())
            .collect();
        TlsConfig::builder()
            .root_certs(RootCerts::new_with_certs(&roots))
            .unversioned_rustls_crypto_provider(Arc::new(rustls::crypto::ring::default_provider()))
            .build()
    })
}
