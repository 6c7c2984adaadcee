//! One request, through its redirects, and tried again while its failure may pass.

use std::fmt;
use std::io::{ErrorKind, Read};
use std::time::Duration;

use ureq::Body;
use ureq::http::{Method, Response};

use super::address::Address;
use super::{Traffic, agent, login, s3};
use crate::resources::check_cancelled;

const MAX_REDIRECTS: usize = 10;
const MAX_ATTEMPTS: u32 = 8;
/// For a server that is not there, or is silent.
const FEW_ATTEMPTS: u32 = 3;
const FIRST_WAIT: Duration = Duration::from_millis(40);
/// Whatever `Retry-After` says.
const MAX_WAIT: Duration = Duration::from_secs(30);

/// Why a request failed. No secret is in it.
#[derive(Clone, Debug)]
pub struct RequestFailure {
    /// The server's, if it answered.
    pub status: Option<u16>,
    pub message: String,
    /// How many in all are worth making.
    attempts: u32,
    wait: Duration,
}

impl fmt::Display for RequestFailure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for RequestFailure {}

impl RequestFailure {
    pub(super) fn lasting(message: impl fmt::Display) -> Self {
        Self { status: None, message: format!("{message:#}"), attempts: 1, wait: Duration::ZERO }
    }

    pub(super) fn passing(message: impl fmt::Display) -> Self {
        Self { attempts: MAX_ATTEMPTS, ..Self::lasting(message) }
    }

    /// Whether no connection, or no answer, was to be had.
    pub fn is_unreachable(&self) -> bool {
        self.status.is_none() && self.attempts == FEW_ATTEMPTS
    }

    /// Whether the server says that a smaller request would do.
    pub fn is_too_large(&self) -> bool {
        let text = self.message.to_ascii_lowercase();
        let says_so = ["too big", "too large", "exceed"].iter().any(|words| text.contains(words));
        self.status.is_some_and(|status| status == 413 || says_so && !matches!(status, 429 | 503))
    }

    fn of_answer(mut response: Response<Body>, is_s3: bool) -> Self {
        let status = response.status();
        let wait = header(&response, "retry-after").and_then(|it| it.trim().parse().ok());
        let mut body = Vec::new();
        let _ = response.body_mut().as_reader().take(16 << 10).read_to_end(&mut body);
        let body = String::from_utf8_lossy(&body);
        let said = match body.split_once("message = \"") {
            Some((_, dap)) => dap.split("\";").next().map(str::to_owned),
            None => s3::explanation(&body),
        };
        let printable =
            |text: String| text.replace(char::is_control, " ").chars().take(300).collect();
        let said = said.map(printable).map(|text: String| format!(" ({})", text.trim()));
        let remedy = match status.as_u16() {
            401 | 403 if is_s3 => {
                "; check AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY or AWS_PROFILE, or set AWS_NO_SIGN_REQUEST=1 for a public bucket"
            }
            401 | 403 => "; if it needs a login, give this host's in ~/.netrc",
            407 => "; give the proxy's login in its URL",
            _ => "",
        };
        let verb = if remedy.is_empty() { "answered" } else { "refused access with" };
        let message = format!("the server {verb} {status}{}{remedy}", said.unwrap_or_default());
        let wait = Duration::from_secs(wait.unwrap_or(0));
        let mut failure = Self { status: Some(status.as_u16()), wait, ..Self::lasting(message) };
        let may_pass = matches!(status.as_u16(), 408 | 429 | 500 | 502..=504 | 506..);
        if may_pass && !failure.is_too_large() {
            failure.attempts = MAX_ATTEMPTS;
        }
        failure
    }
}

impl From<anyhow::Error> for RequestFailure {
    fn from(error: anyhow::Error) -> Self {
        Self::lasting(error)
    }
}

impl From<std::io::Error> for RequestFailure {
    fn from(error: std::io::Error) -> Self {
        ureq::Error::from(error).into()
    }
}

impl From<ureq::Error> for RequestFailure {
    fn from(error: ureq::Error) -> Self {
        use ureq::Error;
        let few = |message: String| Self { attempts: FEW_ATTEMPTS, ..Self::lasting(message) };
        let tls = match &error {
            Error::Rustls(cause) => Some(cause),
            Error::Io(cause) => cause.get_ref().and_then(|cause| cause.downcast_ref()),
            _ => None,
        };
        match (tls, &error) {
            (Some(rustls::Error::InvalidCertificate(cause)), _) => Self::lasting(format!(
                "the server's certificate is not trusted ({cause}); name its authority's in SSL_CERT_FILE"
            )),
            (Some(cause), _) => few(format!("there is no secure connection: {cause}")),
            (_, Error::Timeout(_)) => few(format!(
                "it timed out: the server was silent for {} s; NCOPS_TIMEOUT sets how long to wait",
                agent::patience().unwrap_or_default().as_secs_f64()
            )),
            (_, Error::Io(cause)) => match cause.kind() {
                ErrorKind::UnexpectedEof
                | ErrorKind::ConnectionReset
                | ErrorKind::ConnectionAborted
                | ErrorKind::BrokenPipe
                | ErrorKind::Interrupted => {
                    Self::passing(format!("the answer was cut short: {cause}"))
                }
                _ => few(format!("cannot reach the server: {cause}")),
            },
            // These would quote what was to be sent.
            (_, Error::BadUri(_) | Error::Http(_)) => {
                Self::lasting("it is not a valid URL or login")
            }
            (_, Error::Protocol(_)) => few(format!("the answer is not HTTP: {error}")),
            _ => few(format!("cannot reach the server: {error}")),
        }
    }
}

pub fn header<'a>(response: &'a Response<Body>, name: &str) -> Option<&'a str> {
    response.headers().get(name)?.to_str().ok()
}

/// Has `read` take a success, or the answer that a range is past the end. `None` if the server says
/// that there is no such object.
pub fn request<T>(
    method: &Method,
    address: &Address,
    range: Option<&str>,
    read: impl Fn(Response<Body>) -> Result<T, RequestFailure>,
) -> Result<Option<T>, RequestFailure> {
    let mut attempts = 0;
    loop {
        let answer = follow(method, address, range).and_then(|it| it.map(&read).transpose());
        let Err(mut failure) = answer else { return answer };
        attempts += 1;
        if attempts >= failure.attempts {
            let tries =
                if attempts > 1 { format!(" (tried {attempts} times)") } else { String::new() };
            failure.message = format!("{address}: {failure}{tries}");
            return Err(failure);
        }
        // Requests that failed together must not return together.
        let backoff = (FIRST_WAIT * (1 << (attempts - 1))).mul_f64(0.5 + fastrand::f64());
        std::thread::sleep(backoff.max(failure.wait).min(MAX_WAIT));
        check_cancelled()?;
    }
}

fn follow(
    method: &Method,
    asked: &Address,
    range: Option<&str>,
) -> Result<Option<Response<Body>>, RequestFailure> {
    let mut hop = asked.clone();
    for _ in 0..=MAX_REDIRECTS {
        let (mut headers, mut region) = (Vec::new(), None);
        if hop.is_s3() {
            let signed = s3::request(method.as_str(), &hop)?;
            (hop, headers, region) = (signed.address, signed.headers, Some(signed.region));
        } else if !asked.is_s3() {
            headers.extend(login::authorization(asked, &hop)?.map(|it| ("authorization", it)));
            headers.extend(login::cookies(&hop).map(|it| ("cookie", it)));
        }
        headers.push(("accept-encoding", "identity".into()));
        headers.extend(range.map(|range| ("range", format!("bytes={range}"))));
        let (agent, request) = agent::begin(&hop)?;
        let request = headers.into_iter().fold(request, |it, (name, value)| it.header(name, value));
        Traffic::count_request();
        let response = agent.run(request.method(method).body(()).map_err(ureq::Error::from)?)?;

        let cookies = response.headers().get_all("set-cookie").iter();
        cookies.filter_map(|it| it.to_str().ok()).for_each(|it| login::keep_cookie(&hop, it));
        let moved = region.zip(header(&response, "x-amz-bucket-region"));
        hop = match (response.status().as_u16(), header(&response, "location")) {
            (200 | 203 | 206 | 416, _) => return Ok(Some(response)),
            _ if moved.is_some_and(|(tried, it)| s3::learn_region(asked, &tried, it)) => {
                asked.clone()
            }
            (404 | 410, _) => {
                // Reading it to its end frees the connection for the next request.
                drop(RequestFailure::of_answer(response, false));
                return Ok(None);
            }
            (301..=303 | 307 | 308, Some(location)) => hop
                .redirected(location)
                .map_err(|it| it.context("it is redirected to a bad URL"))?,
            _ => {
                let mut failure = RequestFailure::of_answer(response, asked.is_s3());
                if !asked.is_s3() && hop.origin() != asked.origin() {
                    failure.message = format!("it leads to {}, where {failure}", hop.origin());
                }
                return Err(failure);
            }
        };
    }
    Err(RequestFailure::lasting(format!("it is redirected more than {MAX_REDIRECTS} times")))
}
