//! Connections: their certificates, proxies and timeouts, set by the variables that curl reads.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock, Mutex};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use rustls_native_certs::{load_certs_from_paths, load_native_certs};
use ureq::http::Uri;
use ureq::http::request::Builder;
use ureq::tls::{Certificate, RootCerts, TlsConfig};
use ureq::unversioned::resolver::DefaultResolver;
use ureq::unversioned::transport::{
    Buffers, ConnectionDetails, Connector, DefaultConnector, NextTimeout, Transport,
};
use ureq::{Agent, Proxy};

use super::address::{Address, Scheme};
use super::login::basic;
use super::pool::connections;
use crate::resources::locked;

/// An environment variable that is set and not empty.
pub fn setting(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.trim().is_empty())
}

/// The longest that a server may stay silent.
pub fn patience() -> Result<Duration> {
    let seconds = setting("NCOPS_TIMEOUT").map_or(Some(60.0), |text| text.trim().parse().ok());
    let seconds = seconds.filter(|seconds: &f64| (0.001..=1e6).contains(seconds));
    seconds.map(Duration::from_secs_f64).context("NCOPS_TIMEOUT is not a number of seconds")
}

/// The agent for `address`, and the start of a request to it.
pub fn begin(address: &Address) -> Result<(Agent, Builder)> {
    let request = ureq::http::Request::builder();
    let Some(proxy) = proxy(address)? else {
        return Ok((agent(address.scheme, None)?, request.uri(address.target())));
    };
    let agent = agent(address.scheme, Some(&proxy))?;
    if address.scheme == Scheme::Https {
        return Ok((agent, request.uri(address.target())));
    }
    // Most proxies open tunnels only for HTTPS, and are asked for anything else by its whole URL.
    let request = request.uri(format!("{}/{}", proxy.origin(), address.target()));
    let login = proxy.login.iter().map(|login| basic(login));
    let request = login.fold(request, |request, it| request.header("Proxy-Authorization", it));
    Ok((agent, request.header("Host", &address.host)))
}

fn proxy(address: &Address) -> Result<Option<Address>> {
    let names: &[&str] = match address.scheme {
        Scheme::Https => &["https_proxy", "HTTPS_PROXY", "all_proxy", "ALL_PROXY"],
        _ => &["http_proxy", "all_proxy", "ALL_PROXY"],
    };
    let Some((name, url)) = names.iter().find_map(|name| Some((name, setting(name)?))) else {
        return Ok(None);
    };
    let host = address.host_name().to_ascii_lowercase();
    let covers = |entry: &str| {
        let entry = entry.trim().trim_start_matches('.').to_ascii_lowercase();
        let within = host.strip_suffix(&entry).is_some_and(|it| it.is_empty() || it.ends_with('.'));
        entry == "*" || !entry.is_empty() && within || is_in_network(&host, &entry) == Some(true)
    };
    if setting("no_proxy").or(setting("NO_PROXY")).is_some_and(|list| list.split(',').any(covers)) {
        return Ok(None);
    }
    let url = if url.contains("://") { url } else { format!("http://{url}") };
    let proxy = Address::parse(&url).ok().filter(|proxy| !proxy.is_s3());
    proxy.map(Some).with_context(|| format!("{name} is not the URL of an HTTP proxy"))
}

/// Whether an IPv4 address is in a network such as `10.0.0.0/8`.
fn is_in_network(host: &str, network: &str) -> Option<bool> {
    let number = |text: &str| text.parse().ok().map(std::net::Ipv4Addr::to_bits);
    let (first, bits) = network.split_once('/')?;
    Some((number(host)? ^ number(first)?).leading_zeros() >= bits.parse().ok()?)
}

fn agent(scheme: Scheme, proxy: Option<&Address>) -> Result<Agent> {
    type Agents = HashMap<(Scheme, Option<Address>), Agent>;
    static AGENTS: LazyLock<Mutex<Agents>> = LazyLock::new(Mutex::default);
    let (mut agents, key) = (locked(&AGENTS), (scheme, proxy.cloned()));
    if let Some(agent) = agents.get(&key) {
        return Ok(agent.clone());
    }
    let (patience, tunnelled) = (Some(patience()?), proxy.filter(|_| scheme == Scheme::Https));
    let mut config = Agent::config_builder()
        .user_agent(concat!("ncops/", env!("CARGO_PKG_VERSION")))
        .http_status_as_error(false)
        .max_redirects(0)
        .proxy(tunnelled.map(tunnel).transpose()?)
        .timeout_connect(patience)
        .timeout_per_read(patience)
        .timeout_per_write(patience)
        .max_idle_connections(2 * connections()?)
        .max_idle_connections_per_host(connections()?)
        .input_buffer_size(64 << 10)
        .output_buffer_size(32 << 10);
    if scheme == Scheme::Https || proxy.is_some_and(|proxy| proxy.scheme == Scheme::Https) {
        config = config.tls_config(tls()?);
    }
    let agent = match proxy.is_some() && tunnelled.is_none() {
        true => {
            let connector = DefaultConnector::new().chain(WholeUrls(()));
            Agent::with_parts(config.build(), connector, DefaultResolver::default())
        }
        false => config.build().new_agent(),
    };
    Ok(agents.entry(key).or_insert(agent).clone())
}

fn tunnel(proxy: &Address) -> Result<Proxy> {
    let plain = Proxy::new(&proxy.origin())?;
    let uri: &Uri = plain.uri();
    let builder = Proxy::builder(plain.protocol()).host(uri.host().unwrap_or_default());
    let builder = builder.port(plain.port());
    let login = proxy.login.as_deref().map(|it| it.split_once(':').unwrap_or((it, "")));
    let builder = login.iter().fold(builder, |it, (user, word)| it.username(user).password(word));
    builder
        .build()
        .map_err(|_| anyhow!("the proxy {} has a login that ncops cannot send", proxy.origin()))
}

#[expect(
    deprecated,
    reason = "ring lacks post-quantum key exchange, but AWS-LC takes minutes to build"
)]
fn tls() -> Result<TlsConfig> {
    let found = match setting("CURL_CA_BUNDLE").filter(|_| setting("SSL_CERT_FILE").is_none()) {
        Some(bundle) => load_certs_from_paths(Some(bundle.as_ref()), None),
        None => load_native_certs(),
    };
    ensure!(
        !found.certs.is_empty(),
        "no trusted certificates were found{}; install ca-certificates, or name a file of them in SSL_CERT_FILE",
        found.errors.first().map(|error| format!(" ({error})")).unwrap_or_default()
    );
    let roots = found.certs.iter().map(|der| Certificate::from_der(der).to_owned()).collect();
    Ok(TlsConfig::builder()
        .root_certs(RootCerts::Specific(Arc::new(roots)))
        .unversioned_rustls_crypto_provider(Arc::new(rustls::crypto::ring::default_provider()))
        .build())
}

/// Turns `GET /http://host/path` into `GET http://host/path`, which ureq has no way to send.
#[derive(Debug)]
struct WholeUrls<T>(T);

impl<In: Transport> Connector<In> for WholeUrls<()> {
    type Out = WholeUrls<In>;

    fn connect(
        &self,
        _details: &ConnectionDetails,
        chained: Option<In>,
    ) -> Result<Option<Self::Out>, ureq::Error> {
        Ok(chained.map(WholeUrls))
    }
}

impl<T: Transport> Transport for WholeUrls<T> {
    fn buffers(&mut self) -> &mut dyn Buffers {
        self.0.buffers()
    }

    fn transmit_output(&mut self, amount: usize, timeout: NextTimeout) -> Result<(), ureq::Error> {
        let output = &mut self.0.buffers().output()[..amount];
        let method = [&b"GET /"[..], b"HEAD /"].into_iter().find(|it| output.starts_with(it));
        method.inspect(|method| output.copy_within(method.len().., method.len() - 1));
        self.0.transmit_output(amount - usize::from(method.is_some()), timeout)
    }

    fn await_input(&mut self, timeout: NextTimeout) -> Result<bool, ureq::Error> {
        self.0.await_input(timeout)
    }

    fn is_open(&mut self) -> bool {
        self.0.is_open()
    }

    fn is_tls(&self) -> bool {
        self.0.is_tls()
    }
}
