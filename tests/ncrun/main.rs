//! `ncrun` end to end. Bash, running the same script with the same operators, is the reference.

#[path = "../support/mod.rs"]
mod support;

mod builtins;
mod confinement;
mod examples;
mod failures;
mod fallback;
mod files;
mod harness;
mod language;
mod modules;
mod prediction;
mod process;
mod random;
mod ranks;
mod refusals;
mod resume;
mod saved;
