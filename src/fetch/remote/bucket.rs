//! This module finds the address of a bucket in S3, or in a server that speaks its protocol.

use crate::error::{Result, bail};
use crate::fetch::is_http;
use crate::fetch::origins::join_url;
use crate::host::{env, fs, settings, typed};
use crate::text::is_name;
use std::path::PathBuf;
use std::sync::Arc;

/// `s3://NAME/PREFIX`, with what AWS's variables say about it.
#[derive(Clone, Debug)]
pub struct Bucket {
    /// The server's URL.
    pub endpoint: String,
    /// Whether the bucket's name starts the path, as opposed to starting the host's name.
    pub is_path_style: bool,
    /// The bucket's name.
    pub name: String,
    /// The bucket's region.
    pub region: String,
    prefix: String,
    /// Whether the user has named `endpoint`. If not, it is Amazon's.
    is_endpoint_named: bool,
}

/// What a URL is signed for.
#[derive(Clone, Copy, Debug)]
pub enum Method {
    /// A download.
    Get,
    /// An upload.
    Put,
}

/// Gives the signed URL of an object. The crate that signs takes longer to compile than all of
/// sysforge, so only `cargo sysforge` has such a function.
pub type Presign = Arc<dyn Fn(&Bucket, Method, &str) -> Result<String, String> + Send + Sync>;

/// What `cargo sysforge` knows of the user's AWS account, and a build script does not.
#[derive(Clone, Default)]
pub struct AwsAccess {
    /// Signs a request with the user's credentials, if there are any.
    pub presign: Option<Presign>,
    /// The region in the user's profile.
    pub region: Option<String>,
    /// The server in the user's profile.
    pub endpoint: Option<String>,
}

impl Bucket {
    /// `after_scheme` is what follows `s3://`. Variables come before the profile in `access`.
    pub(super) fn parse(after_scheme: &str, access: Option<&AwsAccess>) -> Result<Self> {
        let mut region = either_setting("AWS_REGION", "AWS_DEFAULT_REGION")?;
        let mut endpoint = either_setting("AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL")?;
        if let Some(access) = access {
            region = region.or(access.region.clone());
            endpoint = endpoint.or(access.endpoint.clone());
        }
        Self::new(after_scheme, endpoint, region)
    }

    fn new(after_scheme: &str, endpoint: Option<String>, region: Option<String>) -> Result<Self> {
        let (name, prefix) = after_scheme.split_once('/').unwrap_or((after_scheme, ""));
        let region = region.unwrap_or("us-east-1".to_owned());
        if !is_name(name) {
            bail!(
                Config,
                "that is not s3://BUCKET/PREFIX; a server goes in AWS_ENDPOINT_URL, and keys in \
                 AWS_ACCESS_KEY_ID"
            );
        }
        if !is_name(&region) {
            bail!(
                Config,
                "`{region}` is not a region; set AWS_REGION to one such as eu-west-1"
            );
        }
        if let Some(url) = &endpoint
            && !is_http(url)
        {
            bail!(
                Config,
                "AWS_ENDPOINT_URL={url} must start with https:// or http://"
            );
        }
        let domain = if region.starts_with("cn-") {
            "amazonaws.com.cn"
        } else {
            "amazonaws.com"
        };
        // Amazon's certificate does not cover a name with a dot, and other servers seldom have a
        // host for each bucket.
        let is_endpoint_named = endpoint.is_some();
        let is_path_style = is_endpoint_named || name.contains(['.', '_']);
        let endpoint = endpoint.unwrap_or(format!("https://s3.{region}.{domain}"));
        Ok(Self {
            endpoint: endpoint.trim_end_matches('/').to_owned(),
            is_path_style,
            name: name.to_owned(),
            region,
            prefix: prefix.trim_matches('/').to_owned(),
            is_endpoint_named,
        })
    }

    /// Whether the user's profile may put the bucket on another server than this one, Amazon's.
    /// There, a bucket of the same name may be a stranger's.
    pub(super) fn may_be_elsewhere(&self) -> bool {
        !self.is_endpoint_named && AwsFile::Config.has_line_starting("endpoint_url")
    }

    /// The name in the bucket of the remote cache's file `name`.
    pub(super) fn object(&self, name: &str) -> String {
        if self.prefix.is_empty() {
            name.to_owned()
        } else {
            format!("{}/{name}", self.prefix)
        }
    }

    /// The unsigned address of the remote cache's file `name`.
    pub(super) fn public_url(&self, name: &str) -> String {
        let base = if self.is_path_style {
            format!("{}/{}", self.endpoint, self.name)
        } else {
            self.endpoint
                .replacen("://", &format!("://{}.", self.name), 1)
        };
        join_url(&base, &self.object(name))
    }
}

/// Whether the user seems to have credentials, which only the command can use.
pub(super) fn has_credentials() -> bool {
    env::unwatched("AWS_ACCESS_KEY_ID")
        .or(env::unwatched("AWS_PROFILE"))
        .is_some()
        || AwsFile::Credentials.has_line_starting("[default]")
}

/// One of the two files in which AWS's tools keep profiles.
#[derive(Clone, Copy)]
pub enum AwsFile {
    /// `~/.aws/config`
    Config,
    /// `~/.aws/credentials`
    Credentials,
}

impl AwsFile {
    /// Where the file is, which a variable may say.
    pub fn path(self) -> Result<PathBuf> {
        let (variable, usual) = match self {
            Self::Config => ("AWS_CONFIG_FILE", "~/.aws/config"),
            Self::Credentials => ("AWS_SHARED_CREDENTIALS_FILE", "~/.aws/credentials"),
        };
        Ok(match settings::setting(variable)? {
            Some(value) => typed::typed_path(value.as_str()),
            None => typed::typed_path(usual),
        })
    }

    fn has_line_starting(self, start: &str) -> bool {
        let text = self.path().and_then(|path| fs::read_text(&path));
        let text = text.unwrap_or_default();
        let mut lines = text.trim_start_matches('\u{feff}').lines();
        lines.any(|line| line.trim_start().starts_with(start))
    }
}

fn either_setting(preferred: &str, other: &str) -> Result<Option<String>> {
    let value = settings::setting(preferred)?.or(settings::setting(other)?);
    Ok(value.map(|value| value.as_str().to_owned()))
}

#[cfg(test)]
mod tests {
    use super::Bucket;

    #[test]
    fn a_bucket_has_amazons_address_unless_an_endpoint_is_named() {
        let url = |typed, endpoint: Option<&str>| {
            Bucket::new(typed, endpoint.map(String::from), Some("eu-west-1".into()))
                .map(|found| found.public_url("v2/a+b"))
        };
        assert_eq!(
            url("team/x y/", None).unwrap(),
            "https://team.s3.eu-west-1.amazonaws.com/x%20y/v2/a%2Bb"
        );
        assert_eq!(
            url("a.b", None).unwrap(),
            "https://s3.eu-west-1.amazonaws.com/a.b/v2/a%2Bb"
        );
        assert_eq!(
            url("team", Some("http://h:9000/")).unwrap(),
            "http://h:9000/team/v2/a%2Bb"
        );
        assert!(
            url("", None).is_err()
                && url("h:9000/team", None).is_err()
                && url("team", Some("h:9000")).is_err()
        );
    }
}
