//! One declaration for each command, and the list of them all.

pub mod ncap2;
pub mod ncatted;
pub mod ncbo;
pub mod nccost;
pub mod ncecat;
pub mod nces;
pub mod ncflint;
pub mod ncks;
pub mod ncpdq;
pub mod ncplot;
pub mod ncra;
pub mod ncrcat;
pub mod ncrename;
pub mod ncrun;
#[cfg(feature = "serve")]
pub mod ncserve;
pub mod ncwa;
mod print_flags;
mod program;
pub mod toe;

use super::Command;

pub const ALL: &[&Command] = &[
    &ncap2::COMMAND,
    &ncatted::COMMAND,
    &ncbo::COMMAND,
    &nccost::COMMAND,
    &ncecat::COMMAND,
    &nces::COMMAND,
    &ncflint::COMMAND,
    &ncks::COMMAND,
    &ncpdq::COMMAND,
    &ncplot::COMMAND,
    &ncra::COMMAND,
    &ncrcat::COMMAND,
    &ncrename::COMMAND,
    &ncrun::COMMAND,
    #[cfg(feature = "serve")]
    &ncserve::COMMAND,
    &ncwa::COMMAND,
    &toe::COMMAND,
];

/// The commands that stand in for NCO's.
pub const NCO: &[&str] = &[
    "ncap2", "ncatted", "ncbo", "ncecat", "nces", "ncflint", "ncks", "ncpdq", "ncra", "ncrcat",
    "ncrename", "ncwa",
];

/// The command that goes by `name`, and that name.
pub fn find(name: &str) -> Option<(&'static Command, &'static str)> {
    ALL.iter()
        .find_map(|&command| Some((command, *command.names.iter().find(|&&known| known == name)?)))
}
