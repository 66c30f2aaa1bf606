//! This module sorts ureq's errors by whether a retry may help, and adds advice to them.

use crate::fetch::http::{FELL_SILENT, untrusted};
use crate::fetch::{Failure, FailureKind};
use std::io::{self, Read};
use std::time::Duration;
use ureq::config::Config;
use ureq::http::Uri;
use ureq::unversioned::resolver::{DefaultResolver, ResolvedSocketAddrs, Resolver};
use ureq::unversioned::transport::NextTimeout;

/// The failure for a request that got no response. `silence` is how long ureq was told to wait.
pub(super) fn classify(error: &ureq::Error, silence: Duration) -> Failure {
    match error {
        ureq::Error::Timeout(_) => Failure::silence(silence),
        ureq::Error::Io(cause) if is_about_certificate(cause) => untrusted(&error.to_string()),
        // A machine without a network should reach its error, or its next origin, at once. It shows
        // in a lookup that has failed, or in a missing route.
        ureq::Error::Other(failed_lookup) => Failure::permanent(failed_lookup),
        ureq::Error::Io(cause) if cause.kind() == io::ErrorKind::NetworkUnreachable => {
            Failure::permanent(error)
        }
        ureq::Error::Io(_) | ureq::Error::ConnectionFailed | ureq::Error::Protocol(_) => {
            Failure::new(FailureKind::Transient, error)
        }
        _ => Failure::permanent(error),
    }
}

/// rustls reports a failed handshake as an I/O error that wraps its own.
fn is_about_certificate(error: &io::Error) -> bool {
    matches!(
        error.get_ref().and_then(|inner| inner.downcast_ref()),
        Some(rustls::Error::InvalidCertificate(_) | rustls::Error::NoCertificatesPresented)
    )
}

/// ureq's own resolver, except that a failed lookup is an [`Other`](ureq::Error::Other) error. As
/// an I/O error, it would have no kind that tells it from a broken connection.
#[derive(Debug)]
pub(super) struct MarkingResolver;

impl Resolver for MarkingResolver {
    fn resolve(
        &self,
        uri: &Uri,
        config: &Config,
        timeout: NextTimeout,
    ) -> Result<ResolvedSocketAddrs, ureq::Error> {
        match DefaultResolver::default().resolve(uri, config, timeout) {
            Err(ureq::Error::Io(cause)) => Err(ureq::Error::Other(Box::new(cause))),
            outcome => outcome,
        }
    }
}

/// The body of a response. If it times out, the error says how to wait longer.
pub(super) struct BodyWithAdvice(pub(super) ureq::BodyReader<'static>);

impl Read for BodyWithAdvice {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer).map_err(|error| match error.into() {
            ureq::Error::Timeout(_) => io::Error::other(FELL_SILENT),
            other => other.into_io(),
        })
    }
}
