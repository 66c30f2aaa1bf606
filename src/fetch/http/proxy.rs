//! This module chooses the proxy for a request: from the environment, as curl does, or else from
//! Cargo's configuration.

use crate::fetch::{Failure, cargo_http};
use crate::host::env;
use std::net::IpAddr;

pub(super) struct Proxy {
    pub(super) url: String,
    /// The variable or the setting that named the proxy, for messages.
    setting: String,
}

impl Proxy {
    fn new(setting: &str, value: &str) -> Self {
        let scheme = if value.contains("://") { "" } else { "http://" };
        Self {
            url: format!("{scheme}{value}"),
            setting: setting.to_owned(),
        }
    }

    /// The failure for a proxy whose URL cannot be read.
    pub(super) fn unusable(&self) -> Failure {
        Failure::permanent(format!(
            "{}={} is not a proxy's URL",
            self.setting, self.url
        ))
    }
}

pub(super) fn for_request(scheme: &str, host: &str) -> Option<Proxy> {
    if let Some(list) = env::unwatched("no_proxy").or_else(|| env::unwatched("NO_PROXY"))
        && is_exempt(list.trim(), host)
    {
        return None;
    }
    let variables: &[&str] = if scheme == "http" {
        // HTTP_PROXY is left out because under CGI it comes from a request's header.
        &["http_proxy", "all_proxy", "ALL_PROXY"]
    } else {
        &["https_proxy", "HTTPS_PROXY", "all_proxy", "ALL_PROXY"]
    };
    for variable in variables {
        if let Some(value) = env::unwatched(variable) {
            return Some(Proxy::new(variable, value.trim()));
        }
    }
    Some(Proxy::new("Cargo's http.proxy", &cargo_http::proxy()?))
}

/// Whether the list `no_proxy` has `host`, a domain above it, or a network that it is in.
fn is_exempt(no_proxy: &str, host: &str) -> bool {
    let host = bare_host(host);
    for entry in no_proxy.split([',', ' ', ';']) {
        if !entry.is_empty() && covers(entry, &host) {
            return true;
        }
    }
    false
}

fn covers(entry: &str, host: &str) -> bool {
    if entry == "*" {
        return true;
    }
    if let Ok(address) = host.parse() {
        return is_in_network(address, &bare_host(entry));
    }
    let domain = bare_host(entry.trim_start_matches('*'));
    host == domain || host.ends_with(&format!(".{domain}"))
}

/// A host in lower case, without the brackets of an IPv6 address or dots at its ends.
fn bare_host(host: &str) -> String {
    host.trim_matches(['[', ']', '.']).to_ascii_lowercase()
}

/// `network` is one address, or `ADDRESS/BITS`.
fn is_in_network(address: IpAddr, network: &str) -> bool {
    let (base, bits) = network.split_once('/').unwrap_or((network, "128"));
    let Ok(bits) = bits.parse::<u32>() else {
        return false;
    };
    match (address, base.parse()) {
        (IpAddr::V4(a), Ok(IpAddr::V4(b))) => {
            (a.to_bits() ^ b.to_bits()).leading_zeros() >= bits.min(32)
        }
        (IpAddr::V6(a), Ok(IpAddr::V6(b))) => {
            (a.to_bits() ^ b.to_bits()).leading_zeros() >= bits.min(128)
        }
        _ => false,
    }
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

    #[test]
    fn a_network_covers_the_addresses_that_share_its_leading_bits() {
        let mut rng = testkit::Rng(10);
        for _ in 0..1000 {
            let base = std::net::Ipv4Addr::from_bits(rng.below(1 << 31) as u32);
            let bits = rng.below(33);
            let flipped = rng.below(32);
            let host = std::net::Ipv4Addr::from_bits(base.to_bits() ^ (1 << (31 - flipped)));
            let list = format!("foo,{base}/{bits}");
            assert_eq!(is_exempt(&list, &host.to_string()), flipped >= bits);
        }
    }
}
