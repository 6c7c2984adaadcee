//! The addresses that the server answers, which `docs/api.md` describes.

mod access;
mod data;
mod downloads;
mod jobs;
mod results;

use std::sync::Arc;

pub use access::Credentials;
use anyhow::Result;
use axum::extract::DefaultBodyLimit;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Extension, Json, Router, middleware};
use serde_json::json;
use tokio::sync::Semaphore;

use super::App;
use super::limits::{ApiRefusal, ESTIMATES_AT_ONCE, REQUEST_BYTES};
use crate::Runtime;

const SCRIPT: &str = "text/javascript; charset=utf-8";

macro_rules! pages {
    ($($name:literal),*) => {[
        ("/", "text/html; charset=utf-8", include_str!("../pages/index.html")),
        ("/style.css", "text/css; charset=utf-8", include_str!("../pages/style.css")),
        $((concat!("/", $name, ".js"), SCRIPT, include_str!(concat!("../pages/", $name, ".js")))),*
    ]};
}

/// The address, type and text of each page.
const PAGES: &[(&str, &str, &str)] = &pages![
    "api",
    "app",
    "average",
    "chart",
    "create",
    "data",
    "dom",
    "draft",
    "emergence",
    "fields",
    "jobs",
    "outcome",
    "provenance",
    "source",
    "toe",
    "token",
    "wording"
];

type AppState = axum::extract::State<Arc<App>>;
type JsonResponse<T = serde_json::Value> = Result<Json<T>, HttpError>;

pub fn router(app: Arc<App>) -> Router {
    let pages = PAGES.iter().fold(Router::new(), |router, &(path, kind, text)| {
        router.route(path, get(([(header::CONTENT_TYPE, kind)], text)))
    });
    pages
        .route("/api/server", get(data::server))
        .route("/api/speed", get(data::speed))
        .route("/api/data", get(data::directory))
        .route("/api/header", get(data::header))
        .route("/api/variable", get(data::variable))
        .route("/api/estimate", post(jobs::estimate))
        .route("/api/jobs", get(jobs::list).post(jobs::submit))
        .route("/api/jobs/{id}", get(jobs::show).delete(jobs::delete))
        .route("/api/jobs/{id}/status", get(jobs::status))
        .route("/api/jobs/{id}/steps", get(jobs::steps))
        .route("/api/jobs/{id}/cancel", post(jobs::cancel))
        .route("/api/jobs/{id}/rerun", post(jobs::rerun))
        .route("/api/jobs/{id}/stdout", get(downloads::stdout))
        .route("/api/jobs/{id}/stderr", get(downloads::stderr))
        .route("/api/jobs/{id}/archive", get(downloads::archive))
        .route("/api/jobs/{id}/emergence", get(results::emergence))
        .route("/api/jobs/{id}/files/{*name}", get(downloads::file))
        .route("/api/jobs/{id}/header/{*name}", get(results::header))
        .route("/api/jobs/{id}/maps/{*name}", get(results::maps))
        .route("/api/jobs/{id}/cell/{*name}", get(results::cell))
        .fallback(async || HttpError(StatusCode::NOT_FOUND, "there is no such address".into()))
        .layer(Extension(Arc::new(Semaphore::new(ESTIMATES_AT_ONCE))))
        .layer(DefaultBodyLimit::max(REQUEST_BYTES))
        .layer(middleware::from_fn_with_state(app.clone(), access::guard))
        .with_state(app)
}

/// A refusal, sent as `{"error": "..."}`.
struct HttpError(StatusCode, String);

impl From<anyhow::Error> for HttpError {
    fn from(error: anyhow::Error) -> Self {
        let status = match error.downcast_ref() {
            Some(ApiRefusal::NotFound(_)) => StatusCode::NOT_FOUND,
            Some(ApiRefusal::Conflict(_)) => StatusCode::CONFLICT,
            Some(ApiRefusal::QueueFull(_)) => StatusCode::TOO_MANY_REQUESTS,
            None if error.is::<rusqlite::Error>() => StatusCode::INTERNAL_SERVER_ERROR,
            None => StatusCode::BAD_REQUEST,
        };
        Self(status, format!("{error:#}"))
    }
}

impl IntoResponse for HttpError {
    fn into_response(self) -> Response {
        (self.0, Json(json!({"error": self.1}))).into_response()
    }
}

/// Does work that waits for files or computes, away from the threads that serve connections.
async fn blocking<T: Send + 'static>(
    runtime: Runtime,
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T, HttpError> {
    let done = tokio::task::spawn_blocking(move || runtime.resources.enter(work)).await;
    Ok(done.map_err(|_| HttpError(StatusCode::INTERNAL_SERVER_ERROR, "internal error".into()))??)
}
