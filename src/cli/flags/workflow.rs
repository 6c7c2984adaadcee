//! The flags that ncremap and ncclimo share, in their spellings.

use std::path::PathBuf;

use anyhow::{Result, ensure};

use super::{inert, metadata, selection, storage};
use crate::cli::{Args, Flag, Section};
use crate::ops::request::Request;

pub const LIST: Flag = Flag::nco(
    "--stdin --std_flg --inp_std --redirect --standard_input",
    "Read the inputs' names from standard input, as is done if none is named",
);
pub const NO_LIST: Flag = Flag::nco(
    "--no_stdin --no_inp_std --no_redirect --no_standard_input",
    "Do not read the inputs' names from standard input",
);
/// Each command spells it with its own letter.
pub const DEBUG: Flag = Flag::nco(
    "--dbg_lvl",
    "Accepted but for 2, at which NCO only prints its commands; use --dry-run",
)
.value("LEVEL");
const PRECISION: Flag = Flag::nco(
    "--qnt_prc --qnt --ppc --ppc_prc --precision --quantize",
    "Keep this many significant digits",
)
.value("N");
const ONE_PROCESS: &str = "One process does all the work, on threads or under mpirun";

pub const SHARED: &[Section] = &[
    Section {
        heading: "Variables",
        flags: &[
            selection::VARIABLE
                .spelt("-v --var_lst --variable_list --var --vars --variable --variables"),
            selection::EXCLUDE.spelt("--xcl_var --xcl --exclude --exclude_variables"),
            selection::NO_CELL_MEASURES.spelt("--no_cll_msr --no_cll --no_cell_measures --no_area"),
            selection::NO_FORMULA_TERMS.spelt("--no_frm_trm --no_frm --no_formula_terms"),
            Flag::nco("-n --nco_opt --nco_options --nco", "Options of ncks, such as '-d lev,0'")
                .embedding(),
            Flag::nco(
                "-R --rgr_opt --regrid_options",
                "More of those, such as '--rgr lat_nm_out=y'",
            )
            .embedding(),
        ],
    },
    Section {
        heading: "Storage",
        flags: &[
            storage::CLASSIC,
            storage::NETCDF4,
            storage::DATA64,
            storage::OFFSET64,
            storage::NETCDF4_CLASSIC,
            storage::NAMED_FORMAT.spelt("--fl_fmt --fmt_out --file_format --format_out"),
            storage::DEFLATE.spelt("-L --dfl_lvl --dfl --deflate"),
            storage::CODECS.spelt("--cmp_sng --cmp --compress --compression --cpr --cdc --codec"),
            PRECISION,
            metadata::DELETE.spelt("--gad_lst --gad --glb_att_del --att_del"),
        ],
    },
    Section {
        heading: "Running",
        flags: &[
            Flag::nco("-j --job_nbr --job_number --jobs", ONE_PROCESS).value("N").no_effect(),
            Flag::nco(
                "-p --par_typ --par_md --parallel_type --parallel_mode --parallel",
                ONE_PROCESS,
            )
            .value("MODE")
            .no_effect(),
            Flag::nco(
                "--hrd_pth --hard_path --npo --nco_path_override",
                "No other program is started",
            )
            .no_effect(),
            inert::UNBUFFERED.spelt("--uio --unbuffered --share"),
        ],
    },
];

/// A path, unless it is empty, as workflows pass those that they do not use.
pub fn path(args: &Args, flag: &Flag) -> Option<PathBuf> {
    args.path(flag).filter(|path| !path.as_os_str().is_empty())
}

/// The file and the variable of `FILE/VAR`, or the variable of `VAR`.
pub fn file_and_variable(text: Option<String>) -> (Option<PathBuf>, Option<String>) {
    match text.as_ref().and_then(|text| text.rsplit_once('/')) {
        Some((file, name)) => (Some(file.into()), Some(name.to_owned())),
        None => (None, text),
    }
}

/// Reads what a request does not take from these flags by itself.
pub fn complete(args: &Args, request: &mut Request) -> Result<()> {
    ensure!(
        args.text(&DEBUG)? != Some("2"),
        "--dbg_lvl=2 is not supported: NCO then only prints its commands; use --dry-run"
    );
    // Workflows pass an empty list for all variables.
    request.extraction.variables.retain(|name| !name.is_empty());
    if args.text(&PRECISION)?.is_some_and(|text| !text.is_empty()) {
        request.storage.quantization.default = args.parsed(&PRECISION)?;
    }
    Ok(())
}
