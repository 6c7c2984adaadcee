//! Requests about what a job has left: the headers of its files, and its maps of emergence.

use axum::Json;
use axum::extract::{Path, Query, State};

use super::{AppState, JsonResponse, blocking};
use crate::serve::catalog;
use crate::serve::spec::emergence::Choices;
use crate::serve::store::JobId;

type ResultPath = Path<(JobId, String)>;

pub async fn emergence(State(app): AppState, Path(id): Path<JobId>) -> JsonResponse<Vec<String>> {
    blocking(app.runtime.clone(), move || {
        let work = app.queue.ended(id, &app.config)?.work();
        let results = app.queue.store().outcome(id)?.results;
        Ok(Json(catalog::outputs_of_toe(&work, results.into_iter().map(|it| it.name).collect())))
    })
    .await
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
