//! The server as its users meet it: over HTTP, through `ncrun --server` and in Chromium.
#![cfg(feature = "serve")]

#[path = "../support/mod.rs"]
mod support;

mod access;
mod analyses;
mod browser;
mod client;
mod confinement;
mod forms;
mod harness;
mod keeping;
mod limits;
mod pages;
mod queue;
mod released;
mod truth;
