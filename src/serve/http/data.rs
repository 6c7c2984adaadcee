//! Requests about the server and its data.

use axum::Json;
use axum::extract::{Query, State};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{AppState, JsonResponse, blocking};
use crate::ops::emergence::{Method, Parameters};
use crate::remote::API_VERSION;
use crate::serve::catalog;
use crate::serve::spec::ChosenVariable;

/// Enough to get past the slow start of a connection.
const PROBE_BYTES: usize = 16 << 20;

#[derive(Deserialize)]
pub struct PathQuery {
    #[serde(default)]
    path: String,
}

#[derive(Deserialize)]
pub struct VariableQuery {
    path: String,
    name: String,
}

pub async fn server(State(app): AppState) -> Json<Value> {
    let methods = Method::NAMES.iter().filter_map(|name| name.parse::<Method>().ok());
    let methods = methods.map(|method| (method.name().to_owned(), json!(method.parameters())));
    let defaults = Parameters::default().entries().into_iter();
    Json(json!({
        "api": API_VERSION,
        "version": env!("CARGO_PKG_VERSION"),
        "data": app.config.data,
        "jobs": app.config.jobs,
        "launcher": app.config.launcher,
        "landlock": app.landlock,
        "limits": app.config.limits,
        "methods": Value::from_iter(methods),
        "defaults": Value::from_iter(defaults),
    }))
}

/// Bytes for a client to time, which no tunnel can compress.
pub async fn speed() -> Vec<u8> {
    let mut block = vec![0; 1 << 20];
    fastrand::fill(&mut block);
    block.repeat(PROBE_BYTES / block.len())
}

pub async fn directory(State(app): AppState, Query(place): Query<PathQuery>) -> JsonResponse {
    blocking(app.runtime.clone(), move || app.catalog.list(&place.path)).await.map(Json)
}

pub async fn header(State(app): AppState, Query(place): Query<PathQuery>) -> JsonResponse {
    blocking(app.runtime.clone(), move || catalog::describe_file(&app.config.data, &place.path))
        .await
        .map(Json)
}

pub async fn variable(State(app): AppState, Query(query): Query<VariableQuery>) -> JsonResponse {
    blocking(app.runtime.clone(), move || {
        ChosenVariable::open(&app.config.data, &[query.path], &query.name)?.describe().map(Json)
    })
    .await
}
