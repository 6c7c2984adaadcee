//! The command line: NCO's grammar, declared once for the parser, the help, the man pages and the
//! completions. This is the only layer that prints or exits.

mod args;
mod command;
pub mod commands;
mod console;
mod entry;
mod flag;
pub mod flags;
mod grammar;
mod invocation;
pub mod manual;
mod numbered;
mod operands;
mod prefixes;
mod process;
mod question;
mod reading;
pub mod run;

pub use args::{Args, split_escaped};
pub use command::{Command, Inputs, Kind, Operands};
pub use console::{AS_STORED_VARIABLE, Console, Terminal, Unattended};
pub use entry::{main, report};
pub use flag::{Flag, Origin, Section, Status, Value};
pub use invocation::{Invocation, parse};
pub use question::Answer;
