//! Choosing a proxy from the environment, as curl does, or else Cargo's.

use crate::fetch::{Failure, cargo_config};
use crate::host::env;
use std::net::IpAddr;

pub(super) struct Proxy {
    pub(super) url: String,
    /// The variable that named it.
    setting: String,
}

impl Proxy {
    pub(super) fn unusable(&self) -> Failure {
        Failure::permanent(format!(
            "{}={} is not a proxy's URL",
            self.setting, self.url
        ))
    }
}

pub(super) fn for_request(scheme: &str, host: &str) -> Option<Proxy> {
    let read = |name: String| Some((env::unwatched(&name)?.trim().to_owned(), name));
    let either_case =
        |name: &str| read(name.to_owned()).or_else(|| read(name.to_ascii_uppercase()));
    if either_case("no_proxy").is_some_and(|(list, _)| is_exempt(&list, host)) {
        return None;
    }
    // Under CGI, HTTP_PROXY comes from a request header.
    let for_scheme = if scheme == "http" {
        read("http_proxy".to_owned())
    } else {
        either_case("https_proxy")
    };
    let cargos = || Some((cargo_config::proxy()?, "Cargo's http.proxy".to_owned()));
    let (value, setting) = for_scheme
        .or_else(|| either_case("all_proxy"))
        .or_else(cargos)?;
    Some(Proxy {
        url: if value.contains("://") {
            value
        } else {
            format!("http://{value}")
        },
        setting,
    })
}

fn is_exempt(no_proxy: &str, host: &str) -> bool {
    let bare = |name: &str| name.trim_matches(['[', ']', '.']).to_ascii_lowercase();
    let host = bare(host);
    no_proxy
        .split([',', ' ', ';'])
        .filter(|entry| !entry.is_empty())
        .any(|entry| match host.parse::<IpAddr>() {
            _ if entry == "*" => true,
            Ok(address) => in_network(address, &bare(entry)),
            Err(_) => {
                let domain = bare(entry.trim_start_matches('*'));
                host == domain || host.ends_with(&format!(".{domain}"))
            }
        })
}

/// Whether `address` is `network`, or lies in it when it has a `/bits`.
fn in_network(address: IpAddr, network: &str) -> bool {
    let (base, bits) = network.split_once('/').unwrap_or((network, "128"));
    let (difference, width) = match (address, base.parse()) {
        (IpAddr::V4(a), Ok(IpAddr::V4(b))) => (u128::from(a.to_bits() ^ b.to_bits()), 32_u32),
        (IpAddr::V6(a), Ok(IpAddr::V6(b))) => (a.to_bits() ^ b.to_bits(), 128),
        _ => return false,
    };
    bits.parse().is_ok_and(|bits| {
        difference
            .checked_shr(width.saturating_sub(bits))
            .unwrap_or(0)
            == 0
    })
}

#[cfg(test)]
mod tests {
    use super::is_exempt;

    #[test]
    fn no_proxy_reads_as_in_curl() {
        let list = "foo, 127.0.0.1,.corp.example,10.0.0.0/8,::1";
        for host in [
            "foo",
            "a.foo",
            "127.0.0.1",
            "corp.example",
            "Git.Corp.Example",
            "10.9.8.7",
            "[::1]",
        ] {
            assert!(is_exempt(list, host), "{host}");
        }
        for host in ["barfoo", "127.0.0.2", "notcorp.example", "11.0.0.1"] {
            assert!(!is_exempt(list, host), "{host}");
        }
        assert!(is_exempt("*", "anything"));
    }
}
