//! Requests that predict, submit, watch and end jobs.

use std::sync::Arc;

use anyhow::{Result, ensure};
use axum::extract::rejection::JsonRejection;
use axum::extract::{Path, Query, State};
use axum::http::StatusCode;
use axum::{Extension, Json};
use serde::{Deserialize, Serialize};
use tokio::sync::Semaphore;

use super::{AppState, HttpError, JsonResponse, blocking};
use crate::serve::account::RunAccount;
use crate::serve::limits::{ESTIMATE_SECONDS, ESTIMATE_THREADS, REQUEST_BYTES, size};
use crate::serve::queue::JobStatus;
use crate::serve::spec::{CheckedJob, Spec};
use crate::serve::store::{JobId, JobOutcome};
use crate::serve::workspace::Workspace;
use crate::serve::{App, process};

/// The jobs in one answer to a request for the list.
const PAGE: u32 = 100;

type SpecBody = Result<Json<Spec>, JsonRejection>;
type Created = Result<(StatusCode, Json<JobStatus>), HttpError>;

#[derive(Deserialize)]
pub struct PageQuery {
    before: Option<JobId>,
}

#[derive(Deserialize)]
pub struct Machine {
    threads: Option<usize>,
}

#[derive(Serialize)]
pub struct Detail {
    #[serde(flatten)]
    so_far: JobSoFar,
    #[serde(flatten)]
    order: CheckedJob,
    #[serde(flatten)]
    outcome: JobOutcome,
    /// Opens its downloads.
    key: String,
}

/// The part of a job's record that changes while it runs.
#[derive(Serialize)]
pub struct JobSoFar {
    #[serde(flatten)]
    status: JobStatus,
    #[serde(flatten)]
    account: RunAccount,
    stdout: String,
    stderr: String,
}

fn so_far(app: &App, status: JobStatus) -> JobSoFar {
    let workspace = Workspace::of(&app.config, &status.job);
    let (stdout, stderr) = (workspace.printed(), workspace.log());
    JobSoFar { status, account: workspace.account(), stdout, stderr }
}

fn order(app: &App, spec: Spec) -> Result<CheckedJob> {
    let earlier = app.queue.earlier(&spec, &app.config)?;
    spec.order(&app.config.data, earlier)
}

fn spec(body: SpecBody) -> Result<Spec, HttpError> {
    body.map(|Json(spec)| spec).map_err(|rejection| match rejection.status() {
        status @ StatusCode::PAYLOAD_TOO_LARGE => HttpError(
            status,
            format!("the request is over the limit of {}", size(REQUEST_BYTES as u64)),
        ),
        _ => HttpError(StatusCode::BAD_REQUEST, rejection.body_text()),
    })
}

pub async fn estimate(
    State(app): AppState,
    Extension(turns): Extension<Arc<Semaphore>>,
    Query(Machine { threads }): Query<Machine>,
    body: SpecBody,
) -> JsonResponse {
    let (spec, turn) = (spec(body)?, turns.acquire_owned().await);
    let runtime = app.runtime.clone();
    let predict = move || {
        // The turn lasts as long as the process, even if the client leaves.
        let _turn = turn;
        ensure!(
            threads.is_none_or(|threads| (1..=ESTIMATE_THREADS).contains(&threads)),
            "threads: expected a number from 1 to {ESTIMATE_THREADS}"
        );
        let order = order(&app, spec)?;
        let mut prediction = process::estimate(&app.config, &order, threads, ESTIMATE_SECONDS)?;
        order.spec.check_values(&app.config.data)?;
        prediction["script"] = order.script.into();
        prediction["notes"] = order.notes.into();
        let wait = serde_json::to_value(app.forecaster.predict(&app.queue, &app.config)?)?;
        wait.as_object().into_iter().flatten().for_each(|(key, it)| prediction[key] = it.clone());
        Ok(Json(prediction))
    };
    blocking(runtime, predict).await
}

fn enqueue(app: &App, spec: Spec) -> Result<(StatusCode, Json<JobStatus>)> {
    let status = app.queue.submit(&order(app, spec)?, app.config.limits.queue)?;
    Ok((StatusCode::CREATED, Json(status)))
}

pub async fn submit(State(app): AppState, body: SpecBody) -> Created {
    let spec = spec(body)?;
    blocking(app.runtime.clone(), move || enqueue(&app, spec)).await
}

pub async fn rerun(State(app): AppState, Path(id): Path<JobId>) -> Created {
    blocking(app.runtime.clone(), move || {
        let order = app.queue.store().order(id)?;
        enqueue(&app, order.spec)
    })
    .await
}

pub async fn list(
    State(app): AppState,
    Query(page): Query<PageQuery>,
) -> JsonResponse<Vec<JobStatus>> {
    blocking(app.runtime.clone(), move || {
        let store = app.queue.store();
        let jobs = store.list(page.before.unwrap_or(JobId::MAX), PAGE)?;
        jobs.into_iter().map(|job| app.queue.status(&store, job)).collect::<Result<_>>().map(Json)
    })
    .await
}

pub async fn status(State(app): AppState, Path(id): Path<JobId>) -> JsonResponse<JobStatus> {
    blocking(app.runtime.clone(), move || {
        let store = app.queue.store();
        app.queue.status(&store, store.summary(id)?).map(Json)
    })
    .await
}

pub async fn show(State(app): AppState, Path(id): Path<JobId>) -> JsonResponse<Detail> {
    blocking(app.runtime.clone(), move || {
        let store = app.queue.store();
        let status = app.queue.status(&store, store.summary(id)?)?;
        let (order, outcome) = (store.order(id)?, store.outcome(id)?);
        drop(store);
        Ok(Json(Detail { so_far: so_far(&app, status), order, outcome, key: app.keys.key(id) }))
    })
    .await
}

pub async fn steps(State(app): AppState, Path(id): Path<JobId>) -> JsonResponse<JobSoFar> {
    blocking(app.runtime.clone(), move || {
        let store = app.queue.store();
        let status = app.queue.status(&store, store.summary(id)?)?;
        drop(store);
        Ok(Json(so_far(&app, status)))
    })
    .await
}

pub async fn cancel(State(app): AppState, Path(id): Path<JobId>) -> JsonResponse<JobStatus> {
    blocking(app.runtime.clone(), move || app.queue.cancel(id)).await.map(Json)
}

pub async fn delete(State(app): AppState, Path(id): Path<JobId>) -> Result<StatusCode, HttpError> {
    blocking(app.runtime.clone(), move || {
        app.queue.delete(id, &app.config)?;
        app.explorer.forget_deleted();
        Ok(StatusCode::NO_CONTENT)
    })
    .await
}
