//! This transport sends one GET through the system's curl.

use super::{Authorization, FELL_SILENT, HttpRequest, Reply, USER_AGENT, unsendable, untrusted};
use crate::error::{ErrorKind, Result};
use crate::fetch::{Failure, FailureKind, cargo_http};
use crate::host::command::Command;
use crate::host::{cargo, env, fs, paths};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::PathBuf;
use std::process::{Child, ChildStdout};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, SyncSender};
use std::time::Duration;

/// `--disable` keeps `.curlrc` from turning checks off. All other options come on standard input,
/// so that `ps` shows no password.
const ARGUMENTS: &str =
    "--disable --silent --show-error --include --no-buffer --globoff --path-as-is --config -";

const LARGEST_HEAD: u64 = 64 << 10;
const BUFFER_SIZE: usize = 1 << 16;

pub(super) fn send(request: &HttpRequest<'_>) -> Result<Reply, Failure> {
    let curl = start_curl(&config(request)?)?;
    let transfer = CurlTransfer::new(curl, request.silence);
    let mut output = BufReader::with_capacity(BUFFER_SIZE, transfer);
    let head = match read_head(&mut output) {
        Ok(head) => head,
        Err(cause) => {
            let failure = output.get_mut().failure.take();
            return Err(failure.unwrap_or(Failure::new(FailureKind::Transient, cause)));
        }
    };
    Ok(Reply {
        status: status_in(&head),
        location: header_in(&head, "location"),
        retry_after: header_in(&head, "retry-after"),
        length: header_in(&head, "content-length").and_then(|text| text.parse().ok()),
        body: Box::new(output),
    })
}

fn start_curl(config: &str) -> Result<Child, Failure> {
    let command = Command::fetcher("curl").args(ARGUMENTS.split(' '));
    let mut curl = match command.converse() {
        Err(error) if error.kind() == ErrorKind::MissingTool => {
            return Err(Failure::permanent(
                "curl is not installed; install it, or use the crate's `download` feature",
            ));
        }
        started => started?,
    };
    if let Some(mut input) = curl.stdin.take() {
        // This fails only if curl has ended already, and then its status says why.
        let _ = input.write_all(config.as_bytes());
    }
    Ok(curl)
}

/// The request, in the format of curl's configuration files.
fn config(request: &HttpRequest<'_>) -> Result<String, Failure> {
    let mut config = "suppress-connect-headers\n".to_owned();
    config += &option("url", &request.address.url())?;
    config += &option("user-agent", USER_AGENT)?;
    config += &option("header", "Accept-Encoding: identity")?;
    match &request.authorization {
        Some(Authorization::Token(token)) => {
            config += &option("header", &format!("Authorization: Bearer {token}"))?;
        }
        Some(Authorization::Login(login)) => config += &option("user", login)?,
        None => {}
    }
    // Even when they are empty, these two keep curl from reading the proxy variables itself.
    let proxy = request.proxy.as_ref().map_or("", |proxy| &proxy.url);
    config += &option("proxy", proxy)?;
    config += &option("noproxy", "")?;
    if let Some(file) = certificates()? {
        config += &option("cacert", &paths::text(&file))?;
        config += &option("proxy-cacert", &paths::text(&file))?;
    }
    if let Some(dir) = env::unwatched("SSL_CERT_DIR") {
        config += &option("capath", &dir)?;
        config += &option("proxy-capath", &dir)?;
    }
    Ok(config)
}

/// One line of the configuration.
fn option(name: &str, value: &str) -> Result<String, Failure> {
    if value.contains(char::is_control) {
        return Err(unsendable());
    }
    let escaped = value.replace('\\', "\\\\").replace('"', "\\\"");
    Ok(format!("{name} = \"{escaped}\"\n"))
}

/// The file of CA certificates. curl takes only one, so `SSL_CERT_FILE` and Cargo's are joined.
fn certificates() -> Result<Option<PathBuf>> {
    let from_variable = env::unwatched("SSL_CERT_FILE").map(PathBuf::from);
    match (from_variable, cargo_http::certificates()) {
        (Some(first), Some(second)) if first != second => {
            let both = cargo::own_dir("fetch")?.join(fs::random_name());
            let text = format!("{}\n{}", fs::read_text(&first)?, fs::read_text(&second)?);
            fs::write(&both, text)?;
            Ok(Some(both))
        }
        (first, second) => Ok(first.or(second)),
    }
}

/// The status line and headers of the final response. Any 1xx before it is passed over.
fn read_head(output: &mut dyn BufRead) -> io::Result<String> {
    let mut input = output.take(LARGEST_HEAD);
    let mut head = String::new();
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

/// The status code, or 0 if the head has none.
fn status_in(head: &str) -> u16 {
    let code = head.split_whitespace().nth(1).unwrap_or_default();
    code.parse().unwrap_or(0)
}

fn header_in(head: &str, name: &str) -> Option<String> {
    for line in head.lines() {
        if let Some((found, value)) = line.split_once(':')
            && found.eq_ignore_ascii_case(name)
        {
            return Some(value.trim().to_owned());
        }
    }
    None
}

/// The output of a running curl. Reading fails once curl has written nothing for too long. curl's
/// own limit cannot do that, because it averages the speed over several seconds.
struct CurlTransfer {
    curl: Child,
    /// The output, from a thread that waits for it.
    pieces: Receiver<Vec<u8>>,
    /// The piece that is being read.
    piece: io::Cursor<Vec<u8>>,
    silence: Duration,
    /// Why the output has ended early.
    failure: Option<Failure>,
}

impl CurlTransfer {
    fn new(mut curl: Child, silence: Duration) -> Self {
        let (sender, pieces) = mpsc::sync_channel(4);
        if let Some(output) = curl.stdout.take() {
            std::thread::spawn(move || forward(output, &sender));
        }
        Self {
            curl,
            pieces,
            piece: io::Cursor::default(),
            silence,
            failure: None,
        }
    }

    /// Waits for curl to exit after the end of its output. Returns its failure, if it had one.
    fn wait(&mut self) -> io::Result<Option<Failure>> {
        let mut messages = Vec::new();
        if let Some(mut stderr) = self.curl.stderr.take() {
            stderr.read_to_end(&mut messages)?;
        }
        let messages = String::from_utf8_lossy(&messages);
        let message = messages
            .lines()
            .find(|line| line.starts_with("curl: "))
            .unwrap_or("curl was stopped");
        // The numbers are in curl's manual, under "Exit codes".
        let failure = match self.curl.wait()?.code() {
            Some(0) => return Ok(None),
            Some(51 | 60 | 77) => untrusted(message),
            Some(28) => Failure::silence(self.silence),
            Some(7) => Failure::new(
                FailureKind::Transient,
                format!("{message} (refused, or there is no route)"),
            ),
            // The connection broke, or the server's answer was garbled.
            Some(1 | 8 | 16 | 18 | 35 | 52 | 55 | 56 | 92) => {
                Failure::new(FailureKind::Transient, message)
            }
            _ => Failure::permanent(message),
        };
        Ok(Some(failure))
    }
}

/// Sends on what curl writes, until curl ends or nobody listens.
fn forward(mut output: ChildStdout, sender: &SyncSender<Vec<u8>>) {
    let mut buffer = vec![0; BUFFER_SIZE];
    while let Ok(count @ 1..) = output.read(&mut buffer) {
        if sender.send(buffer[..count].to_vec()).is_err() {
            break;
        }
    }
}

impl Read for CurlTransfer {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.piece.fill_buf()?.is_empty() {
            match self.pieces.recv_timeout(self.silence) {
                Ok(piece) => self.piece = io::Cursor::new(piece),
                Err(RecvTimeoutError::Timeout) => {
                    self.failure = Some(Failure::silence(self.silence));
                    return Err(io::Error::other(FELL_SILENT));
                }
                Err(RecvTimeoutError::Disconnected) => {
                    self.failure = self.wait()?;
                    return match &self.failure {
                        Some(failure) => Err(io::Error::other(failure.reason.clone())),
                        None => Ok(0),
                    };
                }
            }
        }
        self.piece.read(buffer)
    }
}

impl Drop for CurlTransfer {
    fn drop(&mut self) {
        if self.curl.kill().is_ok() {
            let _ = self.curl.wait();
        }
    }
}
