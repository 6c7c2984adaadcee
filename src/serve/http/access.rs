//! Who may ask.
//!
//! A request carries the token in a header, which no other site can make a browser send. There is no
//! cookie, since browsers would send it to every port of the host. Pictures and downloads cannot
//! carry a header, so their addresses have a key that reads the results of one job.

use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::{HeaderMap, HeaderValue, Method, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Redirect, Response};

use super::{HttpError, PAGES};
use crate::serve::App;
use crate::serve::store::JobId;

const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; \
    connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'";

const PRECAUTIONS: [(&str, &str); 5] = [
    ("content-security-policy", POLICY),
    ("x-content-type-options", "nosniff"),
    ("referrer-policy", "no-referrer"),
    ("cross-origin-resource-policy", "same-origin"),
    ("cache-control", "no-store"),
];

/// What a job's key opens, after `jobs/ID/`.
const DOWNLOADS: [&str; 4] = ["files", "archive", "stdout", "stderr"];

pub struct Credentials {
    token: String,
    /// Follows from the token, so that keys last exactly as long as that does.
    secret: blake3::Hash,
}

impl Credentials {
    pub fn new(token: String, salt: &str) -> Self {
        Self { secret: blake3::hash(format!("{salt}{token}").as_bytes()), token }
    }

    pub fn token(&self) -> &str {
        &self.token
    }

    pub fn key(&self, job: JobId) -> String {
        blake3::keyed_hash(self.secret.as_bytes(), &job.to_le_bytes()).to_hex()[..40].to_owned()
    }

    fn admits(&self, request: &Request) -> bool {
        let header = text(request.headers(), "authorization");
        let has_token = header
            .and_then(|it| it.strip_prefix("Bearer "))
            .is_some_and(|it| same(it, &self.token));
        let key = request.uri().query().and_then(|query| query.strip_prefix("key="));
        has_token
            || key.zip(downloaded_job(request)).is_some_and(|(key, job)| same(key, &self.key(job)))
    }
}

fn reads(request: &Request) -> bool {
    matches!(*request.method(), Method::GET | Method::HEAD)
}

fn downloaded_job(request: &Request) -> Option<JobId> {
    let mut parts = request.uri().path().strip_prefix("/api/jobs/")?.split('/');
    let job = parts.next()?.parse().ok()?;
    (reads(request) && DOWNLOADS.contains(&parts.next()?)).then_some(job)
}

pub async fn guard(State(app): State<Arc<App>>, request: Request, next: Next) -> Response {
    // The pages hold nothing but code, and ask for the token themselves.
    let is_page = reads(&request) && PAGES.iter().any(|page| page.0 == request.uri().path());
    let is_foreign = is_from_another_page(request.headers());
    let wants_page =
        text(request.headers(), "accept").is_some_and(|it| it.starts_with("text/html"));
    let mut response = if is_page || (!is_foreign && app.keys.admits(&request)) {
        next.run(request).await
    } else if wants_page && reads(&request) {
        // Relative, for a server behind a prefix.
        let up = "../".repeat(request.uri().path().matches('/').count().saturating_sub(1));
        let job = downloaded_job(&request).map_or(String::new(), |job| format!("#/jobs/{job}"));
        Redirect::to(&format!("./{up}{job}")).into_response()
    } else if is_foreign {
        HttpError(StatusCode::FORBIDDEN, "other web pages may not use this server".into())
            .into_response()
    } else {
        let remedy = "this needs the server's token: use the whole address that ncserve printed";
        ([(header::WWW_AUTHENTICATE, "Bearer")], HttpError(StatusCode::UNAUTHORIZED, remedy.into()))
            .into_response()
    };
    for (name, value) in PRECAUTIONS {
        response.headers_mut().entry(name).or_insert(HeaderValue::from_static(value));
    }
    response
}

/// Browsers say where a request comes from, in headers that a page cannot forge.
fn is_from_another_page(headers: &HeaderMap) -> bool {
    match text(headers, "sec-fetch-site") {
        Some(site) => !matches!(site, "same-origin" | "none"),
        None => text(headers, "origin").is_some_and(|origin| {
            origin.split_once("://").is_none_or(|(_, host)| Some(host) != text(headers, "host"))
        }),
    }
}

fn text<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name)?.to_str().ok()
}

/// Takes as long wherever the texts differ.
fn same(given: &str, secret: &str) -> bool {
    let difference = given.bytes().zip(secret.bytes()).fold(0, |sum, (a, b)| sum | (a ^ b));
    given.len() == secret.len() && std::hint::black_box(difference) == 0
}
