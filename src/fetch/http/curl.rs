//! One GET through the system's curl.

use super::{Authorization, HttpRequest, Reply, USER_AGENT, untrusted};
use crate::error::{ErrorKind, Result};
use crate::fetch::{FELL_SILENT, Failure, FailureKind, cargo_config};
use crate::host::command::Command;
use crate::host::{cargo, env, fs, paths};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::PathBuf;
use std::process::Child;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::Duration;

/// `--disable` keeps `.curlrc` from turning checks off. The rest comes on standard input, where `ps` shows no password.
const ARGUMENTS: &str =
    "--disable --silent --show-error --include --no-buffer --globoff --path-as-is --config -";

const LARGEST_HEAD: u64 = 64 << 10;

pub(super) fn send(request: &HttpRequest<'_>) -> Result<Reply, Failure> {
    let config = config(request)?;
    let mut curl = match Command::fetcher("curl")
        .args(ARGUMENTS.split(' '))
        .converse()
    {
        Err(error) if error.kind() == ErrorKind::MissingTool => {
            return Err(Failure::unavailable(
                "curl is not installed; install it, or use the crate's `download` feature",
            ));
        }
        started => started?,
    };
    // If it has ended already, its status says why.
    let _ = curl
        .stdin
        .take()
        .map(|mut input| input.write_all(config.as_bytes()));
    let mut output = BufReader::with_capacity(1 << 16, Transfer::new(curl, request.silence));
    let head = match read_head(&mut output) {
        Ok(head) => head,
        Err(cause) => {
            return Err(output
                .get_mut()
                .failure
                .take()
                .unwrap_or(Failure::new(FailureKind::Transient, cause)));
        }
    };
    let header = |name: &str| {
        let value = |line: &str| {
            Some(
                line.split_once(':')
                    .filter(|(found, _)| found.eq_ignore_ascii_case(name))?
                    .1
                    .trim()
                    .to_owned(),
            )
        };
        head.lines().find_map(value)
    };
    Ok(Reply {
        status: status_in(&head),
        location: header("location"),
        retry_after: header("retry-after"),
        length: header("content-length").and_then(|text| text.parse().ok()),
        body: Box::new(output),
    })
}

fn config(request: &HttpRequest<'_>) -> Result<String, Failure> {
    let url = request.address.url();
    let mut options = vec![("url", url), ("user-agent", USER_AGENT.to_owned())];
    options.push(("header", "Accept-Encoding: identity".to_owned()));
    match &request.authorization {
        Some(Authorization::Token(token)) => {
            options.push(("header", format!("Authorization: Bearer {token}")))
        }
        Some(Authorization::Login(login)) => options.push(("user", login.clone())),
        None => {}
    }
    // These override curl's own reading of the variables.
    options.push((
        "proxy",
        request
            .proxy
            .as_ref()
            .map_or(String::new(), |proxy| proxy.url.clone()),
    ));
    options.push(("noproxy", String::new()));
    if let Some(file) = certificates()? {
        options.extend_from_slice(&[
            ("cacert", paths::text(&file)),
            ("proxy-cacert", paths::text(&file)),
        ]);
    }
    if let Some(dir) = env::unwatched("SSL_CERT_DIR") {
        options.extend_from_slice(&[("capath", dir.clone()), ("proxy-capath", dir)]);
    }
    let mut config = "suppress-connect-headers\n".to_owned();
    for (name, value) in options {
        if value.contains(char::is_control) {
            return Err(Failure::permanent(
                "the URL or the token holds characters that HTTP cannot carry",
            ));
        }
        config += &format!(
            "{name} = \"{}\"\n",
            value.replace('\\', "\\\\").replace('"', "\\\"")
        );
    }
    Ok(config)
}

/// curl takes only one file of them.
fn certificates() -> Result<Option<PathBuf>> {
    match (
        env::unwatched("SSL_CERT_FILE").map(PathBuf::from),
        cargo_config::certificates(),
    ) {
        (Some(first), Some(second)) if first != second => {
            let both = cargo::own_dir("fetch")?.join(fs::random_name());
            fs::write(
                &both,
                format!("{}\n{}", fs::read_text(&first)?, fs::read_text(&second)?),
            )?;
            Ok(Some(both))
        }
        (first, second) => Ok(first.or(second)),
    }
}

/// The status line and headers of the final response. Any 1xx before it is passed over.
fn read_head(output: &mut BufReader<Transfer>) -> io::Result<String> {
    let (mut input, mut head) = (output.take(LARGEST_HEAD), String::new());
    loop {
        let mut line = Vec::new();
        if input.read_until(b'\n', &mut line)? == 0 {
            return Err(io::Error::other("the server's answer is not HTTP"));
        }
        if !line.trim_ascii().is_empty() {
            head += &String::from_utf8_lossy(&line);
        } else if (100..200).contains(&status_in(&head)) {
            head.clear();
        } else {
            return Ok(head);
        }
    }
}

fn status_in(head: &str) -> u16 {
    head.split_whitespace()
        .nth(1)
        .and_then(|number| number.parse().ok())
        .unwrap_or(0)
}

/// A running curl's output. Its own limit on silence averages over seconds, so the wait is kept here.
struct Transfer {
    curl: Child,
    pieces: Receiver<Vec<u8>>,
    piece: io::Cursor<Vec<u8>>,
    silence: Duration,
    /// Why the output has ended early.
    failure: Option<Failure>,
}

impl Transfer {
    fn new(mut curl: Child, silence: Duration) -> Self {
        let (sender, pieces) = mpsc::sync_channel(4);
        if let Some(mut output) = curl.stdout.take() {
            std::thread::spawn(move || {
                let mut buffer = vec![0; 1 << 16];
                while let Ok(count @ 1..) = output.read(&mut buffer)
                    && sender.send(buffer[..count].to_vec()).is_ok()
                {}
            });
        }
        Self {
            curl,
            pieces,
            piece: io::Cursor::default(),
            silence,
            failure: None,
        }
    }

    /// What went wrong, if anything did, once the output has ended.
    fn outcome(&mut self) -> io::Result<Option<Failure>> {
        let mut said = Vec::new();
        if let Some(mut messages) = self.curl.stderr.take() {
            messages.read_to_end(&mut said)?;
        }
        let said = String::from_utf8_lossy(&said);
        let text = said
            .lines()
            .find(|line| line.starts_with("curl: "))
            .unwrap_or("curl was stopped");
        // The numbers are in curl's manual, under "Exit codes".
        Ok(Some(match self.curl.wait()?.code() {
            Some(0) => return Ok(None),
            Some(51 | 60 | 77) => untrusted(text),
            Some(28) => Failure::silence(self.silence),
            Some(7) => Failure::new(
                FailureKind::Transient,
                format!("{text} (refused, or there is no route)"),
            ),
            Some(1 | 8 | 16 | 18 | 35 | 52 | 55 | 56 | 92) => {
                Failure::new(FailureKind::Transient, text)
            }
            _ => Failure::permanent(text),
        }))
    }
}

impl Read for Transfer {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.piece.fill_buf()?.is_empty() {
            match self.pieces.recv_timeout(self.silence) {
                Ok(piece) => self.piece = io::Cursor::new(piece),
                Err(RecvTimeoutError::Timeout) => {
                    self.failure = Some(Failure::silence(self.silence));
                    return Err(io::Error::other(FELL_SILENT));
                }
                Err(RecvTimeoutError::Disconnected) => {
                    self.failure = self.outcome()?;
                    return self.failure.as_ref().map_or(Ok(0), |failure| {
                        Err(io::Error::other(failure.reason.clone()))
                    });
                }
            }
        }
        self.piece.read(buffer)
    }
}

impl Drop for Transfer {
    fn drop(&mut self) {
        let _ = self.curl.kill().and_then(|()| self.curl.wait());
    }
}
