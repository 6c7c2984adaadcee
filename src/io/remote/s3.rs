//! S3: where a bucket is, the signature of a request, and lists of keys.
//!
//! Credentials come from variables and files alone. No metadata service is ever asked.

use std::collections::BTreeMap;
use std::sync::{LazyLock, Mutex};

use anyhow::{Context, Result, anyhow, ensure};
use chrono::{DateTime, Utc};
use configparser::ini::Ini;
use percent_encoding::utf8_percent_encode;
use ring::{digest, hmac};

use super::address::{Address, RESERVED};
use super::agent::setting;
use super::object::RemoteObject;
use crate::resources::locked;

const MAX_LISTED: usize = 100_000;
const MAX_PAGE_BYTES: usize = 8 << 20;

struct AwsKeys {
    id: String,
    secret: String,
    token: Option<String>,
}

struct AwsSettings {
    keys: Option<AwsKeys>,
    region: String,
    endpoint: Option<Address>,
}

/// The regions that servers have said their buckets are in.
static REGIONS: Mutex<BTreeMap<String, String>> = Mutex::new(BTreeMap::new());

fn settings() -> Result<&'static AwsSettings> {
    static SETTINGS: LazyLock<Result<AwsSettings>> = LazyLock::new(read_settings);
    SETTINGS.as_ref().map_err(|error| anyhow!("{error:#}"))
}

fn read_settings() -> Result<AwsSettings> {
    let file = |variable: &str, name: &str| {
        let usual = || Some(dirs::home_dir()?.join(".aws").join(name));
        let mut ini = Ini::new_cs();
        ini.set_inline_comment_symbols(Some(&[]));
        if let Some(path) =
            setting(variable).map(Into::into).or_else(usual).filter(|it| it.exists())
        {
            ini.load(&path)
                .map_err(|_| anyhow!("{} is unreadable or malformed", path.display()))?;
        }
        anyhow::Ok(ini)
    };
    let credentials = file("AWS_SHARED_CREDENTIALS_FILE", "credentials")?;
    let config = file("AWS_CONFIG_FILE", "config")?;
    let profile =
        setting("AWS_PROFILE").or(setting("AWS_DEFAULT_PROFILE")).unwrap_or("default".into());
    let section = if profile == "default" { profile.clone() } else { format!("profile {profile}") };
    ensure!(
        profile == "default"
            || credentials.sections().contains(&profile)
            || config.sections().contains(&section),
        "there is no AWS profile {profile} in the shared credentials file or the configuration"
    );
    let stored = |key: &str| credentials.get(&profile, key).or_else(|| config.get(&section, key));
    let keys = |value: &dyn Fn(&str) -> Option<String>| {
        let (id, secret) = (value("aws_access_key_id")?, value("aws_secret_access_key")?);
        Some(AwsKeys { id, secret, token: value("aws_session_token") })
    };
    let is_unsigned = setting("AWS_NO_SIGN_REQUEST")
        .is_some_and(|it| !["no", "false", "0"].contains(&&*it.to_ascii_lowercase()));
    let endpoint = setting("AWS_ENDPOINT_URL_S3").or(setting("AWS_ENDPOINT_URL"));
    let endpoint = endpoint.or_else(|| stored("endpoint_url")).map(|url| {
        let address = Address::parse(&url).ok().filter(|address| !address.is_s3());
        address.context("AWS_ENDPOINT_URL is not an http:// or https:// URL")
    });
    let region =
        setting("AWS_REGION").or(setting("AWS_DEFAULT_REGION")).or_else(|| stored("region"));
    Ok(AwsSettings {
        keys: keys(&|key| setting(&key.to_ascii_uppercase()))
            .or_else(|| keys(&stored))
            .filter(|_| !is_unsigned),
        region: region.unwrap_or("us-east-1".into()),
        endpoint: endpoint.transpose()?,
    })
}

fn region(bucket: &str) -> Result<String> {
    Ok(locked(&REGIONS).get(bucket).unwrap_or(&settings()?.region).clone())
}

/// Notes what a server has said of the bucket's region, which is of use if it is not `tried`.
pub fn learn_region(object: &Address, tried: &str, region: &str) -> bool {
    let is_news = region != tried && region.chars().all(|c| c.is_ascii_alphanumeric() || c == '-');
    if is_news {
        locked(&REGIONS).insert(object.host.clone(), region.to_owned());
    }
    is_news
}

/// A request for an object of S3, over HTTP.
pub struct S3Request {
    pub address: Address,
    pub region: String,
    pub headers: Vec<(&'static str, String)>,
}

pub fn request(method: &str, object: &Address) -> Result<S3Request> {
    let (settings, bucket) = (settings()?, &object.host);
    let region = region(bucket)?;
    let mut address = match &settings.endpoint {
        Some(endpoint) => endpoint.child(bucket),
        // A certificate's wildcard does not cover a name with dots.
        None if bucket.contains('.') => {
            Address::parse(&format!("https://s3.{region}.amazonaws.com/{bucket}"))?
        }
        None => Address::parse(&format!("https://{bucket}.s3.{region}.amazonaws.com"))?,
    };
    address.path = format!("{}{}", address.path.trim_end_matches('/'), object.path);
    address.query.clone_from(&object.query);
    let sign = |keys| signed(keys, method, &address, &region, Utc::now(), Vec::new());
    Ok(S3Request { headers: settings.keys.as_ref().map(sign).unwrap_or_default(), address, region })
}

fn hex(bytes: impl AsRef<[u8]>) -> String {
    bytes.as_ref().iter().map(|byte| format!("{byte:02x}")).collect()
}

/// `headers` and those of signature version 4. A query must be in the order of its names.
fn signed(
    keys: &AwsKeys,
    method: &str,
    address: &Address,
    region: &str,
    now: DateTime<Utc>,
    mut headers: Vec<(&'static str, String)>,
) -> Vec<(&'static str, String)> {
    let sha256 = |text: &str| hex(digest::digest(&digest::SHA256, text.as_bytes()));
    let (time, payload) = (now.format("%Y%m%dT%H%M%SZ").to_string(), sha256(""));
    headers.extend([
        ("host", address.host.clone()),
        ("x-amz-content-sha256", payload.clone()),
        ("x-amz-date", time.clone()),
    ]);
    headers.extend(keys.token.clone().map(|token| ("x-amz-security-token", token)));
    headers.sort();
    let names = headers.iter().map(|(name, _)| *name).collect::<Vec<_>>().join(";");
    let lines: String = headers.iter().map(|(name, value)| format!("{name}:{value}\n")).collect();
    let (path, query) = (&address.path, address.query.as_deref().unwrap_or_default());
    let request = sha256(&format!("{method}\n{path}\n{query}\n{lines}\n{names}\n{payload}"));
    let scope = format!("{}/{region}/s3/aws4_request", &time[..8]);
    let statement = format!("AWS4-HMAC-SHA256\n{time}\n{scope}\n{request}");
    let signature = scope.split('/').chain([&*statement]).fold(
        format!("AWS4{}", keys.secret).into_bytes(),
        |key, text| {
            hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, &key), text.as_bytes()).as_ref().to_vec()
        },
    );
    let (id, signature) = (&keys.id, hex(signature));
    let proof = format!(
        "AWS4-HMAC-SHA256 Credential={id}/{scope}, SignedHeaders={names}, Signature={signature}"
    );
    headers.retain(|(name, _)| *name != "host");
    headers.push(("authorization", proof));
    headers
}

/// The code and the message in an error's XML. The rest may repeat the credentials.
pub fn explanation(body: &str) -> Option<String> {
    let document = roxmltree::Document::parse(body).ok()?;
    let text = |name: &str| document.descendants().find(|node| node.has_tag_name(name))?.text();
    Some(format!("{}: {}", text("Code")?, text("Message").unwrap_or_default()))
}

/// The names one level below `directory` that have keys below them.
pub fn list(directory: &Address) -> Result<Vec<String>> {
    let prefix = directory.child("").key().into_owned();
    let (mut names, mut token) = (Vec::new(), None::<String>);
    for _ in 0..MAX_LISTED / 100 {
        let encoded = |text: &str| utf8_percent_encode(text, RESERVED).to_string();
        let resumed = token.map(|it| format!("continuation-token={}&", encoded(&it)));
        let query = format!(
            "{}delimiter=%2F&list-type=2&prefix={}",
            resumed.unwrap_or_default(),
            encoded(&prefix)
        );
        let mut bucket = directory.extended("", Some(&query));
        bucket.path = "/".into();
        let page =
            RemoteObject::new(bucket).whole(MAX_PAGE_BYTES)?.context("there is no such bucket")?;
        let page = String::from_utf8(page.read_all()?)?;
        let page = roxmltree::Document::parse(&page).context("the list of its keys is not XML")?;
        let named = |name: &'static str| page.descendants().filter(move |it| it.has_tag_name(name));
        let found = named("CommonPrefixes").filter_map(|node| node.first_element_child()?.text());
        let found = found.filter_map(|key| key.strip_prefix(&prefix)?.strip_suffix('/'));
        names.extend(found.map(str::to_owned));
        token = named("NextContinuationToken").find_map(|node| node.text()).map(str::to_owned);
        if token.is_none() {
            return Ok(names);
        }
        ensure!(names.len() <= MAX_LISTED, "it has more than {MAX_LISTED} members");
    }
    Err(anyhow!("the list of its keys does not end"))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The worked examples in Amazon's description of signature version 4.
    #[test]
    fn signatures_are_those_of_the_specification() {
        let secret = "wJalrXUtnFEMI/K7MDENG/bPxRfiCYEXAMPLEKEY".into();
        let keys = AwsKeys { id: "AKIAIOSFODNN7EXAMPLE".into(), secret, token: None };
        let now = "2013-05-24T00:00:00Z".parse().unwrap();
        for (path, headers, signature) in [
            (
                "test.txt",
                vec![("range", "bytes=0-9".to_owned())],
                "f0e8bdb87c964420e857bd35b5d6ed310bd44f0170aba48dd91039c6036bdb41",
            ),
            (
                "?max-keys=2&prefix=J",
                vec![],
                "34b48302e7b5fa45bde8084f4b7868a86f0a534bc59db6670ed5711ef69dc6f7",
            ),
        ] {
            let url = format!("https://examplebucket.s3.amazonaws.com/{path}");
            let headers =
                signed(&keys, "GET", &Address::parse(&url).unwrap(), "us-east-1", now, headers);
            assert!(headers.last().unwrap().1.ends_with(signature), "{headers:?}");
        }
    }
}
