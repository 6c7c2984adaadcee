//! Who may ask.
//!
//! Whatever changes or starts anything needs the token in a header, which no other site can make a
//! browser send. Pictures and downloads cannot carry a header, so the address with the token also
//! sets a cookie. Browsers share cookies among the ports of a host, so that one can only read.

use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::{HeaderMap, HeaderValue, Method, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use md5::{Digest, Md5};

use super::HttpError;
use crate::serve::App;

const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; \
    connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'";

const PRECAUTIONS: [(&str, &str); 5] = [
    ("content-security-policy", POLICY),
    ("x-content-type-options", "nosniff"),
    ("referrer-policy", "no-referrer"),
    ("cross-origin-resource-policy", "same-origin"),
    ("cache-control", "no-store"),
];

pub struct Credentials {
    token: String,
    /// Its name and its value.
    cookie: String,
}

impl Credentials {
    /// The cookie's value is a digest of the token, so it lasts exactly as long as that does.
    pub fn new(token: String, salt: &str, port: u16) -> Self {
        let digest = Md5::digest(format!("{salt}{token}"));
        Self { token, cookie: format!("ncserve-{port}={}", BASE64_URL_SAFE_NO_PAD.encode(digest)) }
    }

    pub fn token(&self) -> &str {
        &self.token
    }

    fn admits(&self, request: &Request) -> bool {
        let headers = request.headers();
        let bearer = text(headers, "authorization").and_then(|text| text.strip_prefix("Bearer "));
        let mut cookies = text(headers, "cookie").unwrap_or_default().split(';');
        match bearer {
            Some(token) => same(token, &self.token),
            None => {
                matches!(*request.method(), Method::GET | Method::HEAD)
                    && cookies.any(|cookie| same(cookie.trim(), &self.cookie))
            }
        }
    }

    /// Whether this is the address that the server printed.
    fn is_entrance(&self, request: &Request) -> bool {
        let token = request.uri().query().and_then(|query| query.strip_prefix("token="));
        request.method() == Method::GET
            && request.uri().path() == "/"
            && token.is_some_and(|token| same(token, &self.token))
    }
}

pub async fn guard(State(app): State<Arc<App>>, request: Request, next: Next) -> Response {
    let keys = &app.keys;
    let mut response = if keys.is_entrance(&request) {
        let cookie = format!("{}; HttpOnly; SameSite=Strict; Path=/", keys.cookie);
        ([(header::SET_COOKIE, cookie)], next.run(request).await).into_response()
    } else if is_from_another_page(request.headers()) {
        HttpError(StatusCode::FORBIDDEN, "other web pages may not use this server".into())
            .into_response()
    } else if keys.admits(&request) {
        next.run(request).await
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
