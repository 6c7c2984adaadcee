//! Requests to one server, with its token.

use std::io::Read;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use ureq::http::{Response, Uri};
use ureq::{Agent, Body};

use super::{API_VERSION, TOKEN_VARIABLE};

/// A prediction lists every command of its script.
const MAX_JSON_BYTES: u64 = 1 << 30;

pub struct Client {
    agent: Agent,
    /// The address, without the token.
    pub address: String,
    authorization: String,
}

impl Client {
    /// The token is the one in `url`, as `ncserve` prints it, or else `token`.
    pub fn connect(url: &str, token: Option<String>) -> Result<Self> {
        let uri = url.trim().parse::<Uri>().ok().filter(|uri| uri.scheme_str() == Some("http"));
        let uri = uri.context(
            "--server needs an http:// address as ncserve prints it; to encrypt it, use an SSH tunnel",
        )?;
        let in_url = uri.query().and_then(|query| query.strip_prefix("token=")).map(String::from);
        let token = in_url.or(token).with_context(|| {
            format!("the address has no token; give all of it, or set {TOKEN_VARIABLE}")
        })?;
        // A proxy or a redirection would be shown the token.
        let config = Agent::config_builder()
            .proxy(None)
            .max_redirects(0)
            .http_status_as_error(false)
            .timeout_connect(Some(Duration::from_secs(10)))
            .timeout_recv_response(Some(Duration::from_secs(300)));
        let host = uri.authority().context("the address has no host")?;
        let client = Self {
            agent: config.build().into(),
            address: format!("http://{host}{}", uri.path().trim_end_matches('/')),
            authorization: format!("Bearer {token}"),
        };
        let about: Value = client.get("server")?;
        ensure!(
            about["api"] == API_VERSION,
            "the server has version {} of the API, and this ncrun version {API_VERSION}",
            about["api"]
        );
        Ok(client)
    }

    pub(super) fn get<T: DeserializeOwned>(&self, path: &str) -> Result<T> {
        json(self.fetch(path)?)
    }

    pub(super) fn stream(&self, path: &str) -> Result<impl Read + use<>> {
        Ok(self.fetch(path)?.into_reader())
    }

    pub(super) fn post<T: DeserializeOwned>(&self, path: &str, body: &impl Serialize) -> Result<T> {
        let request = self.agent.post(format!("{}/api/{path}", self.address));
        json(self.accepted(request.header("authorization", &self.authorization).send_json(body))?)
    }

    fn fetch(&self, path: &str) -> Result<Body> {
        let request = self.agent.get(format!("{}/api/{path}", self.address));
        self.accepted(request.header("authorization", &self.authorization).call())
    }

    fn accepted(&self, response: Result<Response<Body>, ureq::Error>) -> Result<Body> {
        let response = response.with_context(|| format!("cannot reach {}", self.address))?;
        let status = response.status();
        if status.is_success() {
            return Ok(response.into_body());
        }
        match json::<Value>(response.into_body()).unwrap_or_default()["error"].as_str() {
            Some(reason) => bail!("the server refuses: {reason}"),
            None => bail!("{} answers {status}", self.address),
        }
    }
}

fn json<T: DeserializeOwned>(body: Body) -> Result<T> {
    let bytes = body.into_with_config().limit(MAX_JSON_BYTES).read_to_vec()?;
    serde_json::from_slice(&bytes).context("the answer is not one of ncserve's")
}
