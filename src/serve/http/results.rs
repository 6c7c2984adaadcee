//! Requests for what a job has left: its files, their headers, and its maps of emergence.

use std::fs::File;

use anyhow::{Context, Result};
use axum::Json;
use axum::body::Body;
use axum::extract::{Path, Query, State};
use axum::http::header;
use axum::response::{IntoResponse, Response};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use tokio::io::AsyncReadExt;

use super::{AppState, HttpError, JsonResponse, blocking};
use crate::serve::catalog;
use crate::serve::explorer::Choices;
use crate::serve::store::JobId;

const BLOCK_BYTES: usize = 256 << 10;

type ResultPath = Path<(JobId, String)>;

pub async fn download(
    State(app): AppState,
    Path((id, name)): ResultPath,
) -> Result<Response, HttpError> {
    blocking(app.runtime.clone(), move || send(&app.queue.ended(id, &app.config)?.result(&name)?))
        .await
}

pub async fn stdout(State(app): AppState, Path(id): Path<JobId>) -> Result<Response, HttpError> {
    blocking(app.runtime.clone(), move || send(&app.queue.ended(id, &app.config)?.stdout())).await
}

pub async fn header(State(app): AppState, Path((id, name)): ResultPath) -> JsonResponse {
    blocking(app.runtime.clone(), move || {
        catalog::describe_file(&app.queue.ended(id, &app.config)?.work(), &name)
    })
    .await
    .map(Json)
}

pub async fn maps(
    State(app): AppState,
    Path((id, name)): ResultPath,
    Query(choices): Query<Choices>,
) -> JsonResponse {
    blocking(app.runtime.clone(), move || {
        let path = app.queue.ended(id, &app.config)?.result(&name)?;
        app.explorer.resident(&path)?.maps(&name, &choices).map(Json)
    })
    .await
}

pub async fn cell(
    State(app): AppState,
    Path((id, name)): ResultPath,
    Query(choices): Query<Choices>,
) -> JsonResponse {
    blocking(app.runtime.clone(), move || {
        let path = app.queue.ended(id, &app.config)?.result(&name)?;
        app.explorer.resident(&path)?.cell(choices).map(Json)
    })
    .await
}

/// A script can write any text under any name, so a file is never served as a page.
fn send(path: &std::path::Path) -> Result<Response> {
    let file = File::open(path).context("the job left no such file")?;
    let kind = match path.extension().and_then(|extension| extension.to_str()) {
        Some("png") => "image/png",
        Some("svg") => "image/svg+xml",
        _ => "application/octet-stream",
    };
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let name = utf8_percent_encode(&name, NON_ALPHANUMERIC);
    let headers = [
        (header::CONTENT_TYPE, kind.to_owned()),
        (header::CONTENT_LENGTH, file.metadata()?.len().to_string()),
        (header::CONTENT_DISPOSITION, format!("attachment; filename*=UTF-8''{name}")),
        (header::CONTENT_SECURITY_POLICY, "sandbox; default-src 'none'; img-src data:".to_owned()),
    ];
    let blocks = futures_util::stream::try_unfold(tokio::fs::File::from(file), |mut file| async {
        let mut block = Vec::with_capacity(BLOCK_BYTES);
        let read = file.read_buf(&mut block).await?;
        std::io::Result::Ok((read > 0).then_some((block, file)))
    });
    Ok((headers, Body::from_stream(blocks)).into_response())
}
