//! The command line itself: its table of flags, NCO's habits, and the pages made from it.

#[path = "../support/mod.rs"]
mod support;

mod habits;
mod package;
mod pages;
mod programs;
mod pynco;
mod question;
mod table;
