//! Requests for the bytes that a job has left.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::os::fd::OwnedFd;

use anyhow::{Context, Result};
use axum::body::Body;
use axum::extract::{Path, Request, State};
use axum::http::{HeaderValue, header};
use axum::response::{IntoResponse, Response};
use futures_util::{StreamExt, stream};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use rawzip::ZipArchiveWriter;
use rawzip::time::UtcDateTime;
use tokio_util::io::ReaderStream;
use tower_http::services::ServeFile;

use super::{AppState, HttpError, blocking};
use crate::serve::store::{JobId, ResultFile};
use crate::serve::workspace::Workspace;

const BLOCK_BYTES: usize = 256 << 10;

type Download = Result<Response, HttpError>;

pub async fn file(
    State(app): AppState,
    Path((id, name)): Path<(JobId, String)>,
    request: Request,
) -> Download {
    let runtime = app.runtime.clone();
    let find = move || app.queue.ended(id, &app.config)?.result(&name);
    send(blocking(runtime, find).await?, request).await
}

pub async fn stdout(State(app): AppState, Path(id): Path<JobId>, request: Request) -> Download {
    let runtime = app.runtime.clone();
    let find = move || {
        let path = app.queue.ended(id, &app.config)?.stdout();
        Some(path).filter(|path| path.exists()).context("the job left no such file")
    };
    send(blocking(runtime, find).await?, request).await
}

pub async fn stderr(State(app): AppState, Path(id): Path<JobId>) -> Download {
    blocking(app.runtime.clone(), move || {
        let workspace = app.queue.ended(id, &app.config)?;
        stream("stderr", move |out| workspace.copy_log(out))
    })
    .await
}

pub async fn archive(State(app): AppState, Path(id): Path<JobId>) -> Download {
    blocking(app.runtime.clone(), move || {
        let workspace = app.queue.ended(id, &app.config)?;
        let results = app.queue.store().outcome(id)?.results;
        stream(&format!("job-{id}.zip"), move |out| zip(&workspace, &results, out))
    })
    .await
}

fn zip(workspace: &Workspace, results: &[ResultFile], out: &mut dyn Write) -> Result<()> {
    let mut archive = ZipArchiveWriter::new(out);
    for ResultFile { name, .. } in results {
        let mut file = File::open(workspace.result(name)?)?;
        let modified = chrono::DateTime::<chrono::Utc>::from(file.metadata()?.modified()?);
        let entry = archive.new_file(name.as_str()).unix_permissions(0o100644);
        let (mut entry, config) =
            entry.last_modified(UtcDateTime::from_unix(modified.timestamp())).start()?;
        let mut writer = config.wrap(&mut entry);
        std::io::copy(&mut file, &mut writer)?;
        let (_, descriptor) = writer.finish()?;
        entry.finish(descriptor)?;
    }
    Ok(archive.finish().map(drop)?)
}

async fn send(path: std::path::PathBuf, request: Request) -> Download {
    let sent = ServeFile::new(&path).with_buf_chunk_size(BLOCK_BYTES).try_call(request).await;
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    Ok(attachment(&name, sent.context("cannot read the file")?.map(Body::new))?)
}

/// Sends what `write` writes as it does so. If that fails, the transfer does.
fn stream(
    name: &str,
    write: impl FnOnce(&mut dyn Write) -> Result<()> + Send + 'static,
) -> Result<Response> {
    let (reader, writer) = std::io::pipe()?;
    let writing = tokio::task::spawn_blocking(move || {
        let mut out = BufWriter::with_capacity(BLOCK_BYTES, writer);
        write(&mut out).and_then(|()| Ok(out.flush()?))
    });
    let reader = tokio::net::unix::pipe::Receiver::from_owned_fd(OwnedFd::from(reader))?;
    let end = stream::once(async { writing.await?.map(|()| Default::default()) });
    let blocks = ReaderStream::with_capacity(reader, BLOCK_BYTES).map(|it| anyhow::Ok(it?));
    attachment(name, Body::from_stream(blocks.chain(end)).into_response())
}

/// A script can write any text under any name, so a file is never served as a page.
fn attachment(name: &str, mut response: Response) -> Result<Response> {
    let kind = match name.rsplit_once('.') {
        Some((_, "png")) => "image/png",
        Some((_, "svg")) => "image/svg+xml",
        _ => "application/octet-stream",
    };
    let name = utf8_percent_encode(name, NON_ALPHANUMERIC);
    for (header, text) in [
        (header::CONTENT_TYPE, kind),
        (header::CONTENT_DISPOSITION, &format!("attachment; filename*=UTF-8''{name}")),
        (header::CONTENT_SECURITY_POLICY, "sandbox; default-src 'none'; img-src data:"),
    ] {
        response.headers_mut().insert(header, HeaderValue::from_str(text)?);
    }
    Ok(response)
}
