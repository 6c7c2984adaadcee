//! The command line: NCO's grammar, declared once for the parser, the help, the man pages and the
//! completions. This is the only layer that prints or exits.

mod about;
mod about_flags;
mod args;
mod command;
pub mod commands;
mod console;
mod embedded;
mod entry;
mod failure;
mod flag;
pub mod flags;
mod grammar;
mod invocation;
pub mod manual;
mod numbered;
mod operands;
mod options_table;
mod parse;
mod prefixes;
mod process;
mod question;
mod reading;
pub mod run;
mod short_help;

pub use about::NCO;
pub use args::{Args, split_escaped};
pub use command::{Command, CommandKind, InputCount, Operands};
pub use commands::parse;
pub use console::{AS_STORED_VARIABLE, Console, Terminal, Unattended};
pub use entry::main;
pub use failure::report;
pub use flag::{Flag, FlagOrigin, FlagStatus, FlagValue, Section};
pub use invocation::Invocation;
pub use options_table::options_table;
pub use question::OverwriteAnswer;
