//! The flags that put an input on another grid.

use anyhow::Result;

use crate::cli::{Args, Flag, Section};
use crate::ops::regrid::RegridOptions;

pub const MAP: Flag =
    Flag::nco("--map --rgr_map --map_file --map_fl", "Regrid with this map").value("FILE");
pub const PROCEDURE: Flag =
    Flag::nco("-P --prc_typ --prm_typ --procedure", "The model whose habits the inputs have")
        .value("NAME");

pub const APPLYING: Section = Section { heading: "Regridding", flags: &[MAP] };

pub fn options(args: &Args) -> Result<RegridOptions> {
    Ok(RegridOptions { map: args.path(&MAP) })
}
