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
pub(super) fn from_s3(mut reply: Reply, is_signed: bool) -> Failure {
    let mut bytes = Vec::new();
    // If the body cannot be read, the status has to do.
    let _ = Read::take(&mut *reply.body, 4096).read_to_end(&mut bytes);
    s3_failure(reply.status, &String::from_utf8_lossy(&bytes), is_signed)
}

fn s3_failure(status: u16, body: &str, is_signed: bool) -> Failure {
    let mut failure = from_status(status);
    let code = element(body, "Code");
    let message = element(body, "Message");
    if !code.is_empty() {
        failure.reason += &format!(" ({code}: {message})");
    }
    // Servers differ in which of these they answer a stranger with.
    if !is_signed && matches!(status, 400 | 401 | 403) {
        failure.reason += "; no credentials were sent";
    }
    // A signed URL that is too old or too new gets the same code as a missing permission.
    let is_untimely = code == "AccessDenied"
        && (message.contains("expired")
            || message.contains("not valid yet")
            || message.contains("not yet valid"));
    let region = element(body, "Region");
    let advice = match code.as_str() {
        "RequestTimeTooSkewed" => "check this machine's clock".to_owned(),
        _ if is_untimely => "check this machine's clock".to_owned(),
        "InvalidAccessKeyId" | "SignatureDoesNotMatch" | "ExpiredToken" | "InvalidToken" => {
            "check AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE".to_owned()
        }
        "NoSuchBucket" => "check the bucket's name and AWS_ENDPOINT_URL".to_owned(),
        _ if !region.is_empty() => format!("set AWS_REGION={region}"),
        "PermanentRedirect"
        | "AuthorizationQueryParametersError"
        | "AuthorizationHeaderMalformed" => "set AWS_REGION to the bucket's region".to_owned(),
        _ => String::new(),
    };
    if !advice.is_empty() {
        return Failure::permanent(format!("{}; {advice}", failure.reason));
    }
    // Only this code may stand for a missing file.
    if failure.kind == FailureKind::Forbidden && !code.is_empty() && code != "AccessDenied" {
        failure.kind = FailureKind::Permanent;
    }
    failure
}

/// The text of the first element with this `name`, on one line. It is empty if there is none.
fn element(xml: &str, name: &str) -> String {
    let Some((_, rest)) = xml.split_once(&format!("<{name}>")) else {
        return String::new();
    };
    let mut text = rest
        .split('<')
        .next()
        .unwrap_or("")
        .replace(char::is_control, " ");
    for (entity, character) in [
        ("&#39;", "'"),
        ("&apos;", "'"),
        ("&#34;", "\""),
        ("&quot;", "\""),
        ("&amp;", "&"),
    ] {
        text = text.replace(entity, character);
    }
    text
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn s3s_reason_is_told_and_only_a_missing_file_or_permission_is_a_miss() {
        use FailureKind::*;
        let cases = [
            (404, "NoSuchKey", "No such key", Absent, ""),
            (403, "AccessDenied", "Access Denied", Forbidden, ""),
            (
                403,
                "AccessDenied",
                "Request has expired",
                Permanent,
                "clock",
            ),
            (
                403,
                "AccessDenied",
                "Request is not valid yet",
                Permanent,
                "clock",
            ),
            (403, "AllAccessDisabled", "Disabled", Permanent, ""),
            (
                400,
                "Any",
                "Wrong</Message><Region>eu-west-1</Region><Message>",
                Permanent,
                "AWS_REGION=eu-west-1",
            ),
            (400, "Novel", "it&#39;s\nnew", Permanent, "it's new"),
            (503, "SlowDown", "Reduce your rate", Transient, ""),
        ];
        let mut rng = testkit::Rng(1);
        for _ in 0..300 {
            let (status, code, message, kind, words) = rng.pick(&cases);
            let space = rng.pick(&["", "\r\n  ", "<Key>é</Key>"]);
            let body = format!(
                "<Error>{space}<Code>{code}</Code>{space}<Message>{message}</Message></Error>"
            );
            let failure = s3_failure(status, &body, true);
            assert_eq!(failure.kind, kind, "{body}");
            assert!(
                failure.reason.contains(code) && failure.reason.contains(words),
                "{failure:?}"
            );
            assert!(!failure.reason.contains("no credentials"));
            let cut: String = body.chars().take(rng.below(body.len())).collect();
            assert!(
                s3_failure(status, &cut, true)
                    .reason
                    .starts_with(&format!("HTTP {status}"))
            );
        }
        for status in [400, 401, 403] {
            let reason = s3_failure(status, "", false).reason;
            assert!(reason.ends_with("no credentials were sent"), "{reason}");
        }
    }
}
