//! Downloads on real networks. Every server is the test's own, on loopback.
//! This file is two modules, so that each test runs with ureq and with curl.

use crate::{got, patch_to};
use std::io::Write;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;
use testkit::{Daemon, Sandbox, Script, Server, require, respond};

fn uses_curl() -> bool {
    module_path!().ends_with("curl")
}

macro_rules! script {
    ($($body:tt)*) => {
        if uses_curl() {
            testkit::compile_script_on("curl", stringify!($($body)*))
        } else {
            testkit::script! { $($body)* }
        }
    };
}

macro_rules! require_transport {
    () => {
        if uses_curl() {
            require!("curl");
        }
    };
}

fn tiny() -> Script {
    script! { tiny().link()?; }
}

fn from_archive() -> Script {
    script! { tiny().source(archive()).link()?; }
}

/// Fetches and unpacks, and builds nothing.
fn fetch() -> Script {
    script! { Library::new("tiny", "1.0").source(archive()).require_header("tiny.h").link()?; }
}

fn setup() -> (Sandbox, Vec<u8>) {
    let sandbox = Sandbox::new()
        .with_archive()
        .env("SYSFORGE_CACHE_DIR", "off");
    let archive = std::fs::read(sandbox.path("origin/tiny.tar.gz")).unwrap();
    (sandbox, archive)
}

/// Fetches from `origins` with nothing stored.
fn fetch_from(sandbox: &Sandbox, origins: &str) -> testkit::Run {
    sandbox.sh("rm -rf out");
    sandbox.env("SYSFORGE_ORIGINS", origins).run(&fetch())
}

/// nginx with a certificate from a private CA in `ca/ca.pem`.
fn https(sandbox: &Sandbox, rules: &str) -> (Daemon, String) {
    let key = "-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2";
    sandbox.sh(&format!(
        "mkdir ca; openssl req -x509 {key} -subj /CN=test-ca -keyout ca.key -out ca/ca.pem
         openssl req -x509 {key} -subj /CN=server -CA ca/ca.pem -CAkey ca.key -keyout server.key -out server.pem \
             -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE
         openssl rehash ca"
    ));
    let tls = format!(
        "ssl_certificate {}; ssl_certificate_key {}; {rules}",
        sandbox.at("server.pem"),
        sandbox.at("server.key")
    );
    let nginx = Daemon::nginx(sandbox, "ssl", &tls);
    let url = format!("https://127.0.0.1:{}", nginx.port);
    (nginx, url)
}

#[test]
fn a_directory_has_three_layouts_and_hashes_are_read_as_typed() {
    require_transport!();
    let (sandbox, _) = setup();
    let typed = format!(
        " sha256:{}\n",
        sandbox.sha256("origin/tiny.tar.gz").to_uppercase()
    );
    sandbox.sh("mkdir -p a/tiny 'b c/pkg' && cp origin/* a/tiny && cp origin/* 'b c/pkg'");
    for origins in [
        sandbox.at("origin/"),
        format!("/nowhere;{}", sandbox.at("a")),
        format!("{}, {}", sandbox.at("home"), sandbox.at("b c")),
    ] {
        assert_eq!(
            fetch_from(&sandbox.env("SHA", &typed), &origins)
                .ok()
                .meta("obtained"),
            "built"
        );
    }
    fetch_from(&sandbox, "origin").fails(&["no such directory", "absolute path"]);
}

#[test]
fn offline_makes_no_request() {
    require_transport!();
    let sandbox = Sandbox::new().with_archive();
    let server = Server::serving(std::fs::read(sandbox.path("origin/tiny.tar.gz")).unwrap());
    let online = sandbox.env("SYSFORGE_ORIGINS", &server.url);
    let hash = sandbox.sha256("origin/tiny.tar.gz");
    for variable in ["SYSFORGE_OFFLINE", "CARGO_NET_OFFLINE"] {
        online.env(variable, "true").run(&from_archive()).fails(&[
            &hash,
            "https://upstream.invalid/tiny.tar.gz",
            "DIR/tiny.tar.gz",
        ]);
    }
    sandbox.write("home/.cargo/config.toml", "include = ['net.toml']");
    sandbox.write("home/.cargo/net.toml", "[net]\noffline = true # vendored");
    let not_asked = format!("{}: not asked", server.url);
    online
        .run(&from_archive())
        .fails(&["net.offline", &not_asked]);
    assert_eq!(server.requests().len(), 0);
    let overruled = online.env("SYSFORGE_OFFLINE", "0");
    overruled.run(&from_archive()).ok();
    assert_eq!(
        online
            .env("SYSFORGE_OFFLINE", "1")
            .env("CFLAGS", "-DV=2")
            .outcome(&from_archive()),
        got("built", 2)
    );
    assert_eq!(server.requests().len(), 1);

    // Cargo does not read the configuration that a vendored crate brings along.
    sandbox.sh("rm -r store; mv home/.cargo crate; touch crate/.cargo-checksum.json");
    online.run(&from_archive()).ok();
}

#[test]
fn https_trusts_a_private_ca_only_when_told() {
    require_transport!();
    require!("nginx", "openssl");
    let (sandbox, _) = setup();
    let (_nginx, url) = https(&sandbox, "");
    fetch_from(&sandbox, &url).fails(&["certificate", "SSL_CERT_FILE"]);
    fetch_from(
        &sandbox.env("SSL_CERT_FILE", sandbox.path("ca/ca.pem")),
        &url,
    )
    .ok();
    fetch_from(&sandbox.env("SSL_CERT_DIR", sandbox.path("ca")), &url).ok();
    assert_eq!(sandbox.read("access.log").matches("\" 200 ").count(), 2);
}

#[test]
fn nginx_redirects_and_encodings() {
    require_transport!();
    require!("nginx");
    let (sandbox, _) = setup();
    let rules =
        "location /one/ { return 301 /two/x; } location /two/ { absolute_redirect off; return 307 /tiny.tar.gz; }
        location /loop/ { return 302 /loop/again; }
        location /encoded/ { rewrite ^/encoded(.*) $1 break; add_header Content-Encoding gzip; }";
    let nginx = Daemon::nginx(&sandbox, "", rules);
    let url = |path: &str| format!("http://127.0.0.1:{}/{path}/", nginx.port);
    fetch_from(&sandbox, &url("one")).ok();
    fetch_from(&sandbox, &url("encoded")).ok();
    fetch_from(&sandbox, &url("loop")).fails(&["more than 20 redirects"]);
    fetch_from(&sandbox.env("SYSFORGE_MAX_REDIRECTS", "1"), &url("one"))
        .fails(&["SYSFORGE_MAX_REDIRECTS"]);
}

#[test]
fn proxies_are_chosen_as_curl_chooses_them() {
    require_transport!();
    require!("nginx", "openssl", "tinyproxy");
    let (sandbox, archive) = setup();
    let (nginx, secure) = https(&sandbox, "add_header Content-Encoding gzip;");
    let plain = Server::serving(archive);
    // As on most proxies, only HTTPS may be tunnelled.
    let proxy = Daemon::tinyproxy(
        &sandbox,
        &format!("ConnectPort {}\nBasicAuth me secret", nginx.port),
    );
    let address = format!("http://me:secret@127.0.0.1:{}", proxy.port);
    let sandbox = sandbox.env("SSL_CERT_FILE", sandbox.path("ca/ca.pem"));
    let is_proxied = |with: Sandbox, origin: &str| {
        let before = sandbox.read("proxy.log").matches("Request (").count();
        fetch_from(&with, origin).ok();
        sandbox.read("proxy.log").matches("Request (").count() > before
    };
    assert!(is_proxied(sandbox.env("http_proxy", &address), &plain.url));
    assert!(is_proxied(sandbox.env("HTTPS_PROXY", &address), &secure));
    assert!(is_proxied(sandbox.env("all_proxy", &address[7..]), &secure));
    assert!(!is_proxied(sandbox.env("http_proxy", &address), &secure));
    assert!(!is_proxied(
        sandbox.env("https_proxy", &address),
        &plain.url
    ));
    assert!(!is_proxied(
        sandbox
            .env("all_proxy", &address)
            .env("no_proxy", "foo, 127.0.0.1,.corp.example"),
        &plain.url
    ));

    let before = plain.requests().len();
    let socks = sandbox
        .env(
            "all_proxy",
            format!("socks5h://127.0.0.1:{}", testkit::free_port()),
        )
        .env("SYSFORGE_RETRIES", "0");
    fetch_from(&socks, &plain.url).fails(&["refused"]);
    assert_eq!(plain.requests().len(), before, "a SOCKS proxy was bypassed");
}

#[test]
fn a_bad_origin_gives_way_to_the_next_before_any_retry() {
    require_transport!();
    let (sandbox, archive) = setup();
    let good = Server::serving(archive.clone());
    let bad = Server::start(
        move |target, _, stream| match target.split('/').nth(1).unwrap() {
            "login" => respond(stream, "200 OK", "", b"<html>Sign in</html>"),
            "cut" => drop(write!(
                stream,
                "HTTP/1.1 200 OK\r\nContent-Length: {}\r\n\r\n\x1f",
                archive.len()
            )),
            "garbage" => drop(stream.write_all(b"\x00\x01 not HTTP\r\n\r\n")),
            "closed" => {}
            status => respond(stream, &format!("{status} X"), "", b""),
        },
    );
    for fault in ["404", "304", "503", "login", "cut", "garbage", "closed"] {
        fetch_from(&sandbox, &format!("{}/{fault} {}", bad.url, good.url)).ok();
    }
    let asked = bad.requests();
    assert_eq!(
        asked.iter().collect::<std::collections::HashSet<_>>().len(),
        asked.len(),
        "a request was repeated"
    );
    fetch_from(&sandbox, &format!("{}/login", bad.url)).fails(&[
        "wrong content",
        &sandbox.sha256("origin/tiny.tar.gz"),
        "/login/",
    ]);
}

#[test]
fn retries_are_bounded_and_a_repaired_server_needs_no_cleaning() {
    require_transport!();
    let (sandbox, archive) = setup();
    let failures = Arc::new(AtomicUsize::new(usize::MAX));
    let left = failures.clone();
    let server = Server::start(move |target, _, stream| match target {
        "/tiny.tar.gz" if left.fetch_sub(1, Ordering::SeqCst) == 0 => {
            respond(stream, "200 OK", "", &archive)
        }
        "/tiny.tar.gz" => respond(stream, "503 Busy", "", b""),
        _ => respond(stream, "404 No", "", b""),
    });
    let online = sandbox.env("SYSFORGE_ORIGINS", &server.url);
    online.run(&fetch()).fails(&["HTTP 503"]);
    assert_eq!(
        server
            .requests()
            .iter()
            .filter(|head| head.starts_with("GET /tiny.tar.gz"))
            .count(),
        3
    );
    failures.store(1, Ordering::SeqCst);
    online.run(&fetch()).ok();
}

#[test]
fn silence_times_out_but_a_slow_transfer_finishes() {
    require_transport!();
    let (sandbox, archive) = setup();
    let server = Server::start(move |target, _, stream| {
        let _ = write!(
            stream,
            "HTTP/1.1 200 OK\r\nContent-Length: {}\r\n\r\n",
            archive.len()
        );
        for chunk in archive.chunks(archive.len() / 20) {
            let _ = stream.write_all(chunk);
            std::thread::sleep(Duration::from_millis(if target.starts_with("/stalled") {
                60_000
            } else {
                150
            }));
        }
    });
    let impatient = sandbox
        .env("SYSFORGE_TIMEOUT", "2")
        .env("SYSFORGE_RETRIES", "0");
    fetch_from(&impatient, &server.url).ok();
    fetch_from(&impatient, &format!("{}/stalled", server.url))
        .fails(&["the transfer stopped", "SYSFORGE_TIMEOUT"]);
}

#[test]
fn an_endless_download_is_refused_under_a_memory_cap() {
    require_transport!();
    let (sandbox, _) = setup();
    let server = Server::start(|target, _, stream| {
        let length = if target.starts_with("/announced") {
            "Content-Length: 99999999999999\r\n"
        } else {
            ""
        };
        let _ = write!(stream, "HTTP/1.1 200 OK\r\n{length}\r\n");
        (0..4096)
            .try_for_each(|_| stream.write_all(&[0; 1 << 16]))
            .ok();
    });
    let capped = sandbox.under(&["prlimit", "--data=50000000"]);
    fetch_from(&capped, &format!("{}/announced", server.url)).fails(&["SYSFORGE_MAX_DOWNLOAD"]);
    let source = format!("{}/x.tgz#sha256={}", server.url, "0".repeat(64));
    capped
        .env("SYSFORGE_MAX_DOWNLOAD", "80 MB")
        .env("SYSFORGE_TINY_SOURCE", source)
        .run(&fetch())
        .fails(&["larger than 83886080 bytes"]);
}

#[test]
fn a_password_is_used_and_never_shown_stored_or_forwarded() {
    require_transport!();
    let (sandbox, archive) = setup();
    let elsewhere = Server::serving(archive);
    let location = format!("Location: {}/file\r\n", elsewhere.url);
    let mirror = Server::start(move |_, _, stream| respond(stream, "302 Found", &location, b""));
    let origin = mirror.url.replace("//", "//me:hunter%402@");
    let run = fetch_from(&sandbox, &origin).ok();
    assert!(mirror.requests()[0].contains("Basic bWU6aHVudGVyQDI="));
    assert!(
        !elsewhere.requests()[0]
            .to_lowercase()
            .contains("authorization")
    );
    // Cargo writes the values of watched variables to the target directory.
    assert!(!run.stdout.contains("SYSFORGE_ORIGINS") && !run.stdout.contains("hunter"));
    assert_eq!(sandbox.sh("grep -rl hunter out || true"), "");
    let failure = fetch_from(&sandbox.env("SHA", "1".repeat(64)), &origin).fails(&[&mirror.url]);
    assert!(!failure.stderr.contains("hunter"));
}

#[test]
fn a_users_url_is_used_whatever_the_origins_are() {
    require_transport!();
    let sandbox = Sandbox::new();
    sandbox.write("p.patch", patch_to(5));
    let server = Server::serving(patch_to(5).into());
    let patches = format!(
        "{}/p.patch#sha256={}",
        server.url,
        sandbox.sha256("p.patch")
    );
    assert_eq!(
        sandbox
            .env("SYSFORGE_TINY_PATCHES", patches)
            .outcome(&tiny()),
        got("built", 5)
    );
    sandbox
        .env("SYSFORGE_TINY_PATCHES", format!("{}/p.patch", server.url))
        .run(&tiny())
        .fails(&["needs its hash"]);
}

#[test]
fn a_server_says_when_to_ask_again() {
    require_transport!();
    let (sandbox, archive) = setup();
    let started = std::sync::OnceLock::new();
    let busy = Server::start(move |_, _, stream| {
        if started.get_or_init(std::time::Instant::now).elapsed() < Duration::from_secs(2) {
            return respond(stream, "429 Too Many Requests", "Retry-After: 2\r\n", b"");
        }
        respond(stream, "200 OK", "", &archive)
    });
    fetch_from(&sandbox.env("SYSFORGE_RETRIES", "1"), &busy.url).ok();
    let header = "Retry-After: Fri, 01 Jan 2100 00:00:00 GMT\r\n";
    let closed =
        Server::start(move |_, _, stream| respond(stream, "503 Service Unavailable", header, b""));
    fetch_from(&sandbox, &closed.url).fails(&["asks for a wait of", "SYSFORGE_TIMEOUT"]);
}

#[test]
fn dots_in_a_location_and_a_plus_in_a_name_reach_the_server_as_it_wants_them() {
    require_transport!();
    let (sandbox, archive) = setup();
    let server = Server::start(move |target, _, stream| match target {
        "/a/b/tiny%2Bdfsg.tgz" => respond(
            stream,
            "302 Found",
            "Location: ./../../c/../d/file?x=/../\r\n",
            b"",
        ),
        "/d/file?x=/../" => respond(stream, "200 OK", "", &archive),
        _ => respond(stream, "404 Not Found", "", b""),
    });
    let recipe = script! { Library::new("tiny", "1.0").source(Archive::new(arg("URL"), arg("SHA"))).link()?; };
    let with = sandbox.env("URL", "https://upstream.invalid/tiny+dfsg.tgz");
    with.env("SYSFORGE_ORIGINS", format!("{}/a/b", server.url))
        .run(&recipe)
        .ok();

    sandbox.sh("rm -r out; mv origin/tiny.tar.gz 'c++ tiny.tgz'");
    sandbox
        .env("URL", format!("file://{}", sandbox.at("c%2B+%20tiny.tgz")))
        .run(&recipe)
        .ok();
}

#[test]
fn netrc_gives_each_host_its_own_login() {
    require_transport!();
    let (sandbox, archive) = setup();
    let other = Server::serving(archive);
    let location = format!(
        "Location: {}/file\r\n",
        other.url.replace("127.0.0.1", "localhost")
    );
    let own = Server::start(move |_, _, stream| respond(stream, "302 Found", &location, b""));
    sandbox.write(
        "home/.netrc",
        "machine 127.0.0.1\r\n  login me\r\n  password secret\r\ndefault login a password b\r\n",
    );
    fetch_from(&sandbox, &own.url).ok();
    assert!(
        own.requests()[0].contains("Basic bWU6c2VjcmV0") && !other.requests()[0].contains("Basic")
    );
}

#[test]
fn cargos_own_proxy_and_certificates_are_used() {
    require_transport!();
    require!("nginx", "openssl", "tinyproxy");
    let (sandbox, _) = setup();
    let (nginx, url) = https(&sandbox, "");
    let proxy = Daemon::tinyproxy(&sandbox, &format!("ConnectPort {}", nginx.port));
    fetch_from(
        &sandbox.env("CARGO_HTTP_CAINFO", sandbox.path("ca/ca.pem")),
        &url,
    )
    .ok();
    assert!(!sandbox.read("proxy.log").contains("Request ("));
    sandbox.write(".cargo/config.toml", "[http]\ncainfo = 'ca/ca.pem'");
    sandbox.write(
        "home/.cargo/config.toml",
        format!("http.proxy = \"127.0.0.1:{}\"", proxy.port),
    );
    let requests = || {
        fetch_from(&sandbox, &url).ok();
        sandbox.read("proxy.log").matches("Request (").count()
    };
    assert_eq!(requests(), 1);
    sandbox.sh(
        "cd home/.cargo; mv config.toml net.toml; echo \"include = ['net.toml']\" >config.toml",
    );
    assert_eq!(requests(), 2);
    sandbox.sh("rm -r home/.cargo");
    sandbox.write(
        "home/.gitconfig",
        format!("[http]\nproxy = 127.0.0.1:{}", proxy.port),
    );
    assert_eq!(requests(), 3);
}

#[test]
fn a_remote_cache_gets_its_token_and_a_403_is_a_miss() {
    require_transport!();
    let sandbox = Sandbox::new().with_archive();
    let server = Server::start(|_, _, stream| respond(stream, "403 Forbidden", "", b""));
    let with = sandbox
        .env("SYSFORGE_REMOTE_CACHE", &server.url)
        .env("SYSFORGE_REMOTE_CACHE_TOKEN", r#"a"b\c"#);
    assert_eq!(with.run(&fetch()).ok().warnings(), "");
    assert!(
        server.requests()[0].contains(r#"Bearer a"b\c"#),
        "{:?}",
        server.requests()
    );
}

#[test]
fn of_several_remote_caches_only_one_that_asks_gets_the_token() {
    require_transport!();
    let sandbox = Sandbox::new().with_archive();
    let open = Server::start(|_, _, stream| respond(stream, "404 Not Found", "", b""));
    let closed = Server::start(|_, earlier, stream| {
        respond(
            stream,
            if earlier % 2 == 0 {
                "401 Unauthorized"
            } else {
                "404 Not Found"
            },
            "",
            b"",
        )
    });
    let with_login = Server::start(|_, _, stream| respond(stream, "403 Forbidden", "", b""));
    sandbox.write("home/.netrc", "machine localhost login me password secret");
    let remotes = format!(
        "{}, {}, {}",
        open.url,
        with_login.url.replace("127.0.0.1", "localhost"),
        closed.url
    );
    let with = sandbox
        .env("SYSFORGE_REMOTE_CACHE", remotes)
        .env("SYSFORGE_REMOTE_CACHE_TOKEN", "t0ken");
    assert_eq!(with.run(&fetch()).ok().warnings(), "");
    let sent = [open, with_login, closed].map(|server| server.requests().concat());
    assert_eq!(
        sent.each_ref().map(|text| text.contains("t0ken")),
        [false, false, true]
    );
    assert!(sent[1].contains("Basic "), "{}", sent[1]);
}

#[test]
fn curlrc_changes_nothing_and_only_the_curl_feature_needs_curl() {
    require_transport!();
    let (sandbox, archive) = setup();
    let server = Server::serving(archive);
    sandbox.write("home/.curlrc", "header = \"X-From: curlrc\"\n");
    fetch_from(&sandbox, &server.url).ok();
    assert!(!server.requests()[0].contains("curlrc"));
    let without = fetch_from(&sandbox.with_only(&["cc"]), &server.url);
    if uses_curl() {
        without.fails(&["curl is not installed", "`download` feature"])
    } else {
        without.ok()
    };
}
