//! One declaration for each command, and the list of them all.

mod climo_flags;
mod grid_flags;
pub mod ncap2;
pub mod ncatted;
pub mod ncbo;
pub mod ncclimo;
pub mod nccost;
pub mod ncecat;
pub mod nces;
pub mod ncflint;
pub mod ncks;
pub mod ncpdq;
#[cfg(feature = "plot")]
pub mod ncplot;
pub mod ncra;
pub mod ncrcat;
pub mod ncremap;
pub mod ncrename;
#[cfg(feature = "script")]
pub mod ncrun;
#[cfg(feature = "serve")]
pub mod ncserve;
pub mod ncwa;
mod print_flags;
mod program;
mod series_flags;
pub mod toe;

use std::ffi::OsString;

use anyhow::{Context, Result};

use super::invocation::Invocation;
use super::parse::parse_as;
use super::{Command, Console};

pub const ALL: &[&Command] = &[
    &ncap2::COMMAND,
    &ncatted::COMMAND,
    &ncbo::COMMAND,
    &ncclimo::COMMAND,
    &nccost::COMMAND,
    &ncecat::COMMAND,
    &nces::COMMAND,
    &ncflint::COMMAND,
    &ncks::COMMAND,
    &ncpdq::COMMAND,
    #[cfg(feature = "plot")]
    &ncplot::COMMAND,
    &ncra::COMMAND,
    &ncrcat::COMMAND,
    &ncremap::COMMAND,
    &ncrename::COMMAND,
    #[cfg(feature = "script")]
    &ncrun::COMMAND,
    #[cfg(feature = "serve")]
    &ncserve::COMMAND,
    &ncwa::COMMAND,
    &toe::COMMAND,
];

/// The command that goes by `name`, and that name.
pub fn find(name: &str) -> Option<(&'static Command, &'static str)> {
    ALL.iter()
        .find_map(|&command| Some((command, *command.names.iter().find(|&&known| known == name)?)))
}

/// Parses the `arguments` that follow the command's `name`. Opens no file and prints nothing.
pub fn parse(name: &str, arguments: &[OsString], console: &mut dyn Console) -> Result<Invocation> {
    let (command, name) = find(name).with_context(|| format!("ncops has no command {name}"))?;
    parse_as(command, name, arguments, console)
}
