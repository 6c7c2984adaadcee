//! What is sent to prove who asks: a URL's login, `~/.netrc`, and cookies. Each goes to its own host.

use std::collections::BTreeMap;
use std::sync::{LazyLock, Mutex};

use anyhow::{Result, anyhow};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use netrc::Netrc;

use super::address::{Address, Scheme};
use crate::resources::locked;

const MAX_COOKIES: usize = 256;

/// By origin and name. A login through redirects, as NASA's is, ends with one.
static COOKIES: Mutex<BTreeMap<(String, String), String>> = Mutex::new(BTreeMap::new());

pub fn basic(login: &str) -> String {
    let colon = if login.contains(':') { "" } else { ":" };
    format!("Basic {}", BASE64_STANDARD.encode(format!("{login}{colon}")))
}

/// The `Authorization` for `hop`, which is `asked` or where that was redirected to.
pub fn authorization(asked: &Address, hop: &Address) -> Result<Option<String>> {
    static NETRC: LazyLock<Result<Netrc, String>> = LazyLock::new(|| {
        let Some(path) = Netrc::get_file() else { return Ok(Netrc::default()) };
        // The parser's message would quote a word of the file.
        Netrc::from_file(&path)
            .map_err(|_| format!("{} is unreadable or malformed", path.display()))
    });
    let is_home = hop.origin() == asked.origin();
    if let Some(login) = asked.login.as_ref().filter(|login| is_home && login.contains(':')) {
        return Ok(Some(basic(login)));
    }
    if asked.scheme != Scheme::Http && hop.scheme == Scheme::Http {
        return Ok(None);
    }
    let hosts = &NETRC.as_ref().map_err(|cause| anyhow!("{cause}"))?.hosts;
    let named = hosts.iter().find(|(host, _)| host.eq_ignore_ascii_case(hop.host_name()));
    let entry = named.map(|(_, entry)| entry).or(hosts.get("default").filter(|_| is_home));
    let user = asked.login.as_ref().filter(|_| is_home);
    let entry = entry.filter(|entry| user.is_none_or(|user| *user == entry.login));
    let login = entry.map(|entry| format!("{}:{}", entry.login, entry.password));
    Ok(login.as_ref().or(user).map(|login| basic(login)))
}

pub fn cookies(hop: &Address) -> Option<String> {
    let (all, origin) = (locked(&COOKIES), hop.origin());
    let own = all.iter().filter(|((home, _), _)| *home == origin);
    let pairs: Vec<String> = own.map(|((_, name), value)| format!("{name}={value}")).collect();
    (!pairs.is_empty()).then(|| pairs.join("; "))
}

/// Keeps the cookie of a `Set-Cookie` header for as long as the process lives.
pub fn keep_cookie(hop: &Address, header: &str) {
    let mut all = locked(&COOKIES);
    if let Some((name, value)) = header.split(';').next().and_then(|pair| pair.split_once('='))
        && all.len() < MAX_COOKIES
    {
        all.insert((hop.origin(), name.trim().to_owned()), value.trim().to_owned());
    }
}
