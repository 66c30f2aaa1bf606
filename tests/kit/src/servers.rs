//! Servers on loopback: real ones, and one that misbehaves as it is told.

use crate::{Sandbox, which};
use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Duration;

pub fn free_port() -> u16 {
    TcpListener::bind("127.0.0.1:0")
        .unwrap()
        .local_addr()
        .unwrap()
        .port()
}

/// A server whose every response is written by the test.
pub struct Server {
    pub url: String,
    requests: Arc<Mutex<Vec<String>>>,
}

impl Server {
    /// `handler` gets the request's target, how many requests came before, and the connection.
    pub fn start(handler: impl Fn(&str, usize, &mut TcpStream) + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server = Self {
            url: format!("http://{}", listener.local_addr().unwrap()),
            requests: Arc::default(),
        };
        let (requests, handler) = (server.requests.clone(), Arc::new(handler));
        thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                let (requests, handler) = (requests.clone(), handler.clone());
                thread::spawn(move || {
                    let head: Vec<String> = BufReader::new(&stream)
                        .lines()
                        .map_while(Result::ok)
                        .take_while(|line| !line.is_empty())
                        .collect();
                    let mut log = requests.lock().unwrap();
                    let earlier = log.len();
                    log.push(head.join("\n"));
                    drop(log);
                    handler(
                        head.first()
                            .and_then(|line| line.split(' ').nth(1))
                            .unwrap_or(""),
                        earlier,
                        &mut stream,
                    );
                });
            }
        });
        server
    }

    /// Answers every request with `body`.
    pub fn serving(body: Vec<u8>) -> Self {
        Self::start(move |_, _, stream| respond(stream, "200 OK", "", &body))
    }

    /// The head of each request so far.
    pub fn requests(&self) -> Vec<String> {
        self.requests.lock().unwrap().clone()
    }
}

/// Writes a whole response. Each of `headers` ends in `\r\n`.
pub fn respond(stream: &mut TcpStream, status: &str, headers: &str, body: &[u8]) {
    let head = format!(
        "HTTP/1.1 {status}\r\nContent-Length: {}\r\nConnection: close\r\n{headers}\r\n",
        body.len()
    );
    let _ = stream.write_all(&[head.as_bytes(), body].concat());
}

/// A real server, stopped when dropped.
pub struct Daemon {
    child: Child,
    pub port: u16,
}

impl Daemon {
    fn start(program: &str, arguments: &[&str], port: u16) -> Self {
        let mut command = Command::new(which(program).unwrap());
        if program.ends_with("weed") {
            command.stderr(Stdio::null());
        }
        let child = command
            .args(arguments)
            .stdout(Stdio::null())
            .spawn()
            .unwrap();
        let daemon = Self { child, port };
        let is_up = (0..2400).any(|_| {
            TcpStream::connect(("127.0.0.1", port))
                .inspect_err(|_| thread::sleep(Duration::from_millis(25)))
                .is_ok()
        });
        assert!(is_up, "{program} did not start");
        daemon
    }

    /// nginx on the sandbox's `origin`, with `listen` after the port and `rules` in the server
    /// block.
    pub fn nginx(sandbox: &Sandbox, listen: &str, rules: &str) -> Self {
        let (port, dir) = (free_port(), sandbox.at(""));
        let temporary: String = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"]
            .map(|kind| format!("{kind}_temp_path {dir}/nginx-{kind};"))
            .concat();
        let config = format!(
            "daemon off; master_process off; pid {dir}/nginx.pid; events {{}}
             http {{ access_log {dir}/access.log; {temporary} server {{ listen 127.0.0.1:{port} {listen}; root {dir}/origin; {rules} }} }}"
        );
        sandbox.write("nginx.conf", config);
        Self::start(
            "nginx",
            &[
                "-e",
                &sandbox.at("error.log"),
                "-c",
                &sandbox.at("nginx.conf"),
            ],
            port,
        )
    }

    /// SeaweedFS as an S3 server, with `identities` in its configuration.
    pub fn s3(sandbox: &Sandbox, identities: &str) -> Self {
        sandbox
            .write("s3.json", format!("{{\"identities\": {identities}}}"))
            .sh("mkdir weed");
        let fixed = "server -s3 -ip=127.0.0.1 -master.telemetry=false -master.raftHashicorp -master.volumeSizeLimitMB=16 \
                     -volume.max=50 -volume.minFreeSpace=0 -s3.port.iceberg=0";
        let mut arguments: Vec<String> = fixed.split(' ').map(str::to_owned).collect();
        arguments.extend([
            format!("-dir={}", sandbox.at("weed")),
            format!("-s3.config={}", sandbox.at("s3.json")),
        ]);
        let mut port = 0;
        for part in ["master", "volume", "filer", "s3"] {
            port = free_port();
            arguments.extend([
                format!("-{part}.port={port}"),
                format!("-{part}.port.grpc={}", free_port()),
            ]);
        }
        let arguments: Vec<&str> = arguments.iter().map(String::as_str).collect();
        Self::start(&crate::toolchain("seaweedfs/bin/weed"), &arguments, port)
    }

    /// tinyproxy, logging to `proxy.log`.
    pub fn tinyproxy(sandbox: &Sandbox, rules: &str) -> Self {
        let port = free_port();
        sandbox.write(
            "proxy.conf",
            format!(
                "Port {port}\nListen 127.0.0.1\nLogLevel Connect\nLogFile \"{}\"\n{rules}\n",
                sandbox.at("proxy.log")
            ),
        );
        Self::start("tinyproxy", &["-d", "-c", &sandbox.at("proxy.conf")], port)
    }
}

impl Drop for Daemon {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}
