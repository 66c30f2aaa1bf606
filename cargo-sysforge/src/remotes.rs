//! This module gives the command access to remote caches. Unlike a build script, the command can
//! sign requests, and so reach private buckets.

use crate::aws::Profile;
use crate::output;
use anyhow::{Context, Result, ensure};
use rusty_s3::{Credentials, S3Action, UrlStyle};
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;
use sysforge::internal::{
    Agent, AwsAccess, Bucket, HELPER_LOCATION_VARIABLE, Method, Remote, Store, setting,
};

/// How long a signed URL is valid. It is used at once, but the server's clock may be ahead.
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

/// Reads one location, as the user has written it.
pub fn parse(typed: &str) -> Result<Remote> {
    let context = || format!("the remote cache {}", Remote::label_of(typed));
    let mut access = AwsAccess::default();
    // A mistake in AWS's files is no reason for another kind of remote to fail.
    if typed.to_lowercase().starts_with("s3://") {
        access = aws_access().with_context(context)?;
    }
    Remote::parse(typed, Some(&access)).with_context(context)
}

fn aws_access() -> Result<AwsAccess> {
    let profile = Profile::read()?;
    let mut access = AwsAccess {
        presign: None,
        region: profile.get("region"),
        endpoint: profile.get("endpoint_url"),
    };
    if let Some(credentials) = profile.credentials()? {
        access.presign = Some(Arc::new(move |bucket, method, object| {
            signed_url(&credentials, bucket, method, object).map_err(|error| format!("{error:#}"))
        }));
    }
    Ok(access)
}

fn signed_url(
    credentials: &Credentials,
    bucket: &Bucket,
    method: Method,
    object: &str,
) -> Result<String> {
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
        Method::Get => bucket.get_object(Some(credentials), object).sign(LIFETIME),
        Method::Put => bucket.put_object(Some(credentials), object).sign(LIFETIME),
    };
    Ok(url.into())
}

/// Download one file of a remote cache for a build script, which verifies it itself
#[derive(clap::Args)]
pub struct Download {
    name: String,
    file: PathBuf,
}

impl Download {
    pub fn run(self) -> ExitCode {
        self.download().unwrap_or_else(|error| {
            // The script puts this in a message of its own, so it has no label and no colour.
            output::remark(output::error_text(&error));
            ExitCode::FAILURE
        })
    }

    fn download(&self) -> Result<ExitCode> {
        let location =
            setting(HELPER_LOCATION_VARIABLE)?.context("only a build script runs this")?;
        let remote = parse(&location)?;
        let scratch = self.file.with_file_name("");
        let agent = Agent::new(&Store::open()?, "remote cache", &scratch)?;
        let answer = agent.help_script(&remote, &self.name, &self.file)?;
        output::remark(answer.reason);
        Ok(answer.status.into())
    }
}
