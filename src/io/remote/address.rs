//! URLs as users write them, and as they may be shown.

use std::borrow::Cow;
use std::fmt;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::LazyLock;

use anyhow::{Context, Result, bail, ensure};
use percent_encoding::{
    AsciiSet, CONTROLS, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode,
};
use regex::Regex;

const SCHEMES: [&str; 9] = ["http", "https", "s3", "dap2", "dods", "dap4", "ftp", "sftp", "gs"];

/// What a URL cannot hold as it is, and a user may type.
const ILLEGAL: &AsciiSet = &CONTROLS
    .add(b' ')
    .add(b'"')
    .add(b'<')
    .add(b'>')
    .add(b'`')
    .add(b'\\')
    .add(b'^')
    .add(b'{')
    .add(b'|')
    .add(b'}')
    .add(b'[')
    .add(b']');
pub const RESERVED: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');
const RESERVED_IN_KEY: &AsciiSet = &RESERVED.remove(b'/');

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Scheme {
    Http,
    Https,
    S3,
}

impl Scheme {
    pub fn name(self) -> &'static str {
        match self {
            Self::Http => "http",
            Self::Https => "https",
            Self::S3 => "s3",
        }
    }
}

/// Shown without its login and its query.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Address {
    pub(super) scheme: Scheme,
    /// `user:password`.
    pub(super) login: Option<String>,
    /// With its port; or a bucket.
    pub(super) host: String,
    /// Percent-encoded, and from the root.
    pub(super) path: String,
    pub(super) query: Option<String>,
    /// The words after `#mode=`, with which libnetcdf is told what a URL is.
    modes: Vec<String>,
}

pub fn is_url(name: &Path) -> bool {
    let bytes = name.as_os_str().as_bytes();
    SCHEMES.iter().any(|scheme| {
        bytes.split_at_checked(scheme.len()).is_some_and(|(start, rest)| {
            start.eq_ignore_ascii_case(scheme.as_bytes()) && rest.starts_with(b"://")
        })
    })
}

impl Address {
    pub fn parse(url: &str) -> Result<Self> {
        let (scheme, rest) = url.trim().split_once("://").context("it is not a URL")?;
        let scheme = scheme.to_ascii_lowercase();
        let (rest, fragment) = match scheme.as_str() {
            "s3" => rest.find("#mode=").map_or((rest, ""), |at| (&rest[..at], &rest[at + 1..])),
            _ => rest.split_once('#').unwrap_or((rest, "")),
        };
        let words = fragment.split(['&', ',']).map(|word| word.trim_start_matches("mode="));
        let mut modes: Vec<String> =
            words.filter(|word| !word.is_empty()).map(str::to_ascii_lowercase).collect();
        if matches!(&*scheme, "dap2" | "dods") {
            modes.push("dap2".into());
        }
        ensure!(
            scheme != "dap4" && !modes.iter().any(|mode| mode == "dap4"),
            "ncops reads DAP2, not DAP4; give the dataset's http:// or https:// URL"
        );
        let scheme = match &*scheme {
            "http" | "dap2" | "dods" => Scheme::Http,
            "https" => Scheme::Https,
            "s3" => Scheme::S3,
            "gs" => bail!("name a Google bucket as https://storage.googleapis.com/BUCKET/KEY"),
            _ => bail!("ncops reads http, https and s3 URLs, not {scheme}; download it first"),
        };
        let (rest, query) = match rest.split_once('?').filter(|_| scheme != Scheme::S3) {
            Some((rest, query)) => (rest, Some(utf8_percent_encode(query, ILLEGAL).to_string())),
            None => (rest, None),
        };
        let (authority, path) = rest.split_once('/').unwrap_or((rest, ""));
        let (login, host) = match authority.rsplit_once('@') {
            Some((login, host)) => (Some(percent_decode_str(login).decode_utf8_lossy()), host),
            None => (None, authority),
        };
        let is_plain = |c: char| c.is_ascii_alphanumeric() || "-._:[]".contains(c);
        ensure!(!host.is_empty() && host.chars().all(is_plain), "its host is not a host's name");
        let port = host.rsplit_once(':').map(|(_, port)| port).filter(|it| !it.ends_with(']'));
        ensure!(
            port.is_none_or(|port| port.parse::<u16>().is_ok()),
            "its port is not a number; in a password, write / as %2F, ? as %3F and # as %23"
        );
        ensure!(
            scheme != Scheme::S3 || login.is_none(),
            "an S3 login is given in AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, not in the URL"
        );
        let escaped = if scheme == Scheme::S3 { RESERVED_IN_KEY } else { ILLEGAL };
        let path = format!("/{}", utf8_percent_encode(path, escaped));
        Ok(Self {
            scheme,
            login: login.map(Cow::into_owned),
            host: host.into(),
            path,
            query,
            modes,
        })
    }

    pub fn is_s3(&self) -> bool {
        self.scheme == Scheme::S3
    }

    pub fn has_mode(&self, mode: &str) -> bool {
        self.modes.iter().any(|own| own == mode)
    }

    pub fn has_query(&self) -> bool {
        self.query.is_some()
    }

    /// Decoded, without the first slash.
    pub fn key(&self) -> Cow<'_, str> {
        percent_decode_str(&self.path[1..]).decode_utf8_lossy()
    }

    /// Of the object `key` below this one.
    pub fn child(&self, key: &str) -> Self {
        let (parent, key) =
            (self.path.trim_end_matches('/'), utf8_percent_encode(key, RESERVED_IN_KEY));
        Self { path: format!("{parent}/{key}"), ..self.clone() }
    }

    /// With `suffix` after its path, and `query` in place of its own.
    pub fn extended(&self, suffix: &str, query: Option<&str>) -> Self {
        let query = query.map(|query| utf8_percent_encode(query, ILLEGAL).to_string());
        Self {
            path: self.path.clone() + suffix,
            query: query.or(self.query.clone()),
            ..self.clone()
        }
    }

    /// Where a `Location` header leads. The login stays behind.
    pub(super) fn redirected(&self, location: &str) -> Result<Self> {
        let (scheme, origin) = (self.scheme.name(), self.origin());
        let directory = &self.path[..=self.path.rfind('/').unwrap_or(0)];
        let is_whole = location.split_once("://").is_some_and(|(it, _)| !it.contains(['/', '?']));
        let next = Self::parse(&match location {
            _ if is_whole => location.to_owned(),
            _ if location.starts_with("//") => format!("{scheme}:{location}"),
            _ if location.starts_with('/') => format!("{origin}{location}"),
            _ if location.starts_with('?') => format!("{origin}{}{location}", self.path),
            _ => format!("{origin}{directory}{location}"),
        })?;
        ensure!(!next.is_s3(), "it leads to a bucket");
        Ok(Self { login: None, ..next })
    }

    /// `scheme://host:port`.
    pub(super) fn origin(&self) -> String {
        format!("{}://{}", self.scheme.name(), self.host.to_ascii_lowercase())
    }

    /// Without its port.
    pub(super) fn host_name(&self) -> &str {
        let name = self.host.rsplit_once(':').filter(|(_, port)| !port.ends_with(']'));
        name.map_or(&*self.host, |(name, _)| name).trim_matches(['[', ']'])
    }

    /// What is sent, which may hold secrets.
    pub(super) fn target(&self) -> String {
        let query = self.query.as_ref().map(|query| format!("?{query}")).unwrap_or_default();
        format!("{}://{}{}{query}", self.scheme.name(), self.host, self.path)
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}://{}{}", self.scheme.name(), self.host, self.path)
    }
}

/// `text` without the logins of its URLs, or their queries, which may be signatures or tokens.
pub fn without_secrets(text: &str) -> Cow<'_, str> {
    static SECRETS: LazyLock<[Regex; 3]> = LazyLock::new(|| {
        // The second is for a password with a slash that was not escaped.
        [r"://[^/\s]*@", r"://[^/\s:]*:\d*[^/\s\d][^\s]*@", r#"(://[^\s?]*\?)[^\s'"]*[^\s'":,]"#]
            .map(|pattern| Regex::new(pattern).expect("the patterns are valid"))
    });
    if !text.contains("://") {
        return text.into();
    }
    let [login, odd_login, query] = &*SECRETS;
    let text = login.replace_all(text, "://");
    query.replace_all(&odd_login.replace_all(&text, "://"), "$1...").into_owned().into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn redirects_resolve_as_in_rfc_3986_and_drop_the_login() {
        let base = Address::parse("http://me:pw@a/b/c/d;p?q").unwrap();
        for (location, target) in [
            ("g", "http://a/b/c/g"),
            ("/g", "http://a/g"),
            ("//g/", "http://g/"),
            ("?y", "http://a/b/c/d;p?y"),
            ("g?to=http://x/", "http://a/b/c/g?to=http://x/"),
            ("https://you:pw@h:1/x y#s", "https://h:1/x%20y"),
        ] {
            let next = base.redirected(location).unwrap();
            assert_eq!((next.target().as_str(), next.login), (target, None));
        }
        assert!(base.redirected("file:///etc/passwd").is_err());
    }

    #[test]
    fn secrets_are_left_out() {
        for (text, shown) in [
            ("ncks https://me:p@ss@h/a.nc b.nc", "ncks https://h/a.nc b.nc"),
            ("cannot read http://h:80/a?sig=1&b=2: no", "cannot read http://h:80/a?...: no"),
            ("'https://me:a/b@h/a.nc'", "'https://h/a.nc'"),
            ("http://h:80/me@work/a.nc a@b why?", "http://h:80/me@work/a.nc a@b why?"),
        ] {
            assert_eq!(without_secrets(text), shown);
        }
    }
}
