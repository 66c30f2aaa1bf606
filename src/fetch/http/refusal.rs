//! This module turns a response that is no success into a [`Failure`] with advice.

use super::Reply;
use crate::fetch::{Failure, FailureKind};
use std::io::Read;
use std::time::{Duration, SystemTime};

/// A server that asks for a longer wait than `longest_wait` is not asked again.
pub(super) fn from_server(reply: &Reply, longest_wait: Duration) -> Failure {
    let mut failure = from_status(reply.status);
    if reply.status == 401 {
        failure.reason += "; check the login, which goes in the URL as USER:PASSWORD@, in .netrc, \
                           or for a remote cache in SYSFORGE_REMOTE_CACHE_TOKEN";
    }
    if failure.kind == FailureKind::Transient
        && let Some(header) = &reply.retry_after
        && let Some(wait) = requested_wait(header)
    {
        if wait > longest_wait {
            return Failure::permanent(format!(
                "{}, and the server asks for a wait of {} s; SYSFORGE_TIMEOUT sets the longest \
                 wait",
                failure.reason,
                wait.as_secs()
            ));
        }
        failure.retry_after = wait;
    }
    failure
}

/// S3 uses one status for many causes, and names the cause in the body.
pub(super) fn from_s3(mut reply: Reply) -> Failure {
    let failure = from_status(reply.status);
    let mut bytes = Vec::new();
    // If the body cannot be read, the status has to do.
    let _ = Read::take(&mut *reply.body, 2048).read_to_end(&mut bytes);
    let body = String::from_utf8_lossy(&bytes);
    let Some((_, rest)) = body.split_once("<Code>") else {
        return failure;
    };
    let code = rest.split('<').next().unwrap_or("");
    let advice = match code {
        "InvalidAccessKeyId"
        | "SignatureDoesNotMatch"
        | "ExpiredToken"
        | "InvalidToken"
        | "RequestTimeTooSkewed" => "check AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY and the clock",
        "NoSuchBucket" => "check the bucket's name and AWS_ENDPOINT_URL",
        "PermanentRedirect" | "AuthorizationQueryParametersError" => {
            "set AWS_REGION to the bucket's region"
        }
        _ => return failure,
    };
    Failure::permanent(format!("{} ({code}); {advice}", failure.reason))
}

fn from_status(status: u16) -> Failure {
    let kind = match status {
        404 | 410 => FailureKind::Absent,
        // S3 also answers 403 for a missing file, unless the bucket may be listed.
        403 => FailureKind::Forbidden,
        408 | 429 | 500 | 502..=504 => FailureKind::Transient,
        _ => FailureKind::Permanent,
    };
    let meaning = match status {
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
    };
    Failure::new(kind, format!("HTTP {status}{meaning}"))
}

/// The wait that a `Retry-After` header asks for, in seconds or as a date.
fn requested_wait(header: &str) -> Option<Duration> {
    if let Ok(seconds) = header.trim().parse() {
        return Some(Duration::from_secs(seconds));
    }
    let date = httpdate::parse_http_date(header).ok()?;
    date.duration_since(SystemTime::now()).ok()
}
