//! The remote caches as the command reaches them, which includes private buckets.

use anyhow::{Context, Result, ensure};
use rusty_s3::{Credentials, S3Action, UrlStyle};
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;
use sysforge::internal::{Agent, Bucket, HELPER_LOCATION_VARIABLE, Method, Remote, Store, setting};

/// How long a signed URL serves. It only has to outlast the difference between two clocks.
const LIFETIME: Duration = Duration::from_secs(15 * 60);

/// The remotes at `locations`, or else those of `SYSFORGE_REMOTE_CACHE`. There is at least one.
pub fn named(locations: &[String]) -> Result<Vec<Remote>> {
    let locations = if locations.is_empty() {
        Remote::listed()?
    } else {
        locations.to_vec()
    };
    ensure!(
        !locations.is_empty(),
        "set SYSFORGE_REMOTE_CACHE to a directory or URL"
    );
    locations.iter().map(|typed| parse(typed.trim())).collect()
}

pub fn parse(typed: &str) -> Result<Remote> {
    Remote::parse(typed, Some(presign))
        .with_context(|| format!("the remote cache {}", Remote::label_of(typed)))
}

fn presign(bucket: &Bucket, method: Method, object: &str) -> Result<Option<String>, String> {
    signed_url(bucket, method, object).map_err(|error| format!("{error:#}"))
}

fn signed_url(bucket: &Bucket, method: Method, object: &str) -> Result<Option<String>> {
    let (id, secret) = (
        setting("AWS_ACCESS_KEY_ID")?,
        setting("AWS_SECRET_ACCESS_KEY")?,
    );
    ensure!(
        id.is_some() == secret.is_some(),
        "set both AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or neither"
    );
    let (Some(id), Some(secret)) = (id, secret) else {
        return Ok(None);
    };
    let credentials = match setting("AWS_SESSION_TOKEN")? {
        Some(token) => Credentials::new_with_token(id, secret, token),
        None => Credentials::new(id, secret),
    };
    // Without the slash, the bucket's name would replace the last part of the endpoint's path.
    let endpoint = format!("{}/", bucket.endpoint)
        .parse()
        .context("AWS_ENDPOINT_URL is not a URL")?;
    let style = if bucket.is_path_style {
        UrlStyle::Path
    } else {
        UrlStyle::VirtualHost
    };
    let bucket =
        rusty_s3::Bucket::new(endpoint, style, bucket.name.clone(), bucket.region.clone())?;
    let url = match method {
        Method::Get => bucket.get_object(Some(&credentials), object).sign(LIFETIME),
        Method::Put => bucket.put_object(Some(&credentials), object).sign(LIFETIME),
    };
    Ok(Some(url.into()))
}

/// Download one file of a remote cache for a build script, which verifies it itself
#[derive(clap::Args)]
pub struct Download {
    name: String,
    file: PathBuf,
}

impl Download {
    pub fn run(self) -> Result<ExitCode> {
        let remote =
            parse(&setting(HELPER_LOCATION_VARIABLE)?.context("only a build script runs this")?)?;
        let agent = Agent::new(
            &Store::open()?,
            "remote cache",
            &self.file.with_file_name(""),
        )?;
        Ok(agent.help_script(&remote, &self.name, &self.file)?.into())
    }
}
