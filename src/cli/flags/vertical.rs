//! The flags that put an input on other levels.

use anyhow::{Context, Result, bail, ensure};

use super::workflow;
use crate::cli::{Args, Flag, Section};
use crate::kernel::levels::LevelScale;
use crate::ops::vertical::{LevelNames, NewLevels, VerticalOptions};
use crate::plan::Extrapolation;

pub const LIST: Flag = Flag::ours(
    "--levels",
    "Interpolate to these pressures or depths, as in 850,500hPa or 10m,100m",
)
.value("LEVEL,...");
pub const NEW_LEVELS: Flag = Flag::nco(
    "--vrt_out --vrt_fl --vrt --vrt_grd_out --rgr_vrt_out",
    "Interpolate to the levels of this file",
)
.value("FILE");
pub const OLD_LEVELS: Flag = Flag::nco(
    "--vrt_in --vrt_grd_in --rgr_vrt_in",
    "The file that describes the input's levels, if the input does not",
)
.value("FILE");
pub const SCALE: Flag = Flag::nco(
    "--vrt_ntp --ntp_mth --interpolation_type --interpolation_method",
    "Interpolate in the coordinate, as is usual for depth, or in its logarithm, as for pressure",
)
.value("lin|log");
pub const EXTRAPOLATION: Flag = Flag::nco(
    "--vrt_xtr --xtr_mth --extrapolation_type --extrapolation_method",
    "Beyond a column's ends: nrs_ngh (usual with --vrt_out), mss_val (with --levels), linear or zero",
)
.value("METHOD");
pub const COORDINATE: Flag = Flag::nco(
    "--vrt_nm --plev_nm --vrt_crd --vertical_coordinate_name",
    "The variable with the pressure or depth of the levels",
)
.value("VAR");
pub const DEPTH_NAME: Flag = Flag::nco(
    "--dpt_nm --depth_name --vrt_dpt",
    "The variable with the depth or height of each cell of the input",
)
.value("VAR");
pub const SURFACE: Flag =
    Flag::nco("--ps_nm --ps_name --ps --vrt_ps", "The surface pressure, perhaps in another file")
        .value("[FILE/]VAR");
pub const KEEP_SURFACE: Flag = Flag::nco(
    "--ps_rtn --rtn_sfc_prs --retain_surface_pressure",
    "Keep the surface pressure in an output on pressure levels",
);
pub const DEPTH: Flag = Flag::nco(
    "--dpt --depth --add_dpt --add_depth",
    "Give MPAS-Ocean's layers a coordinate `depth`, from refBottomDepth",
);
pub const DEPTH_FILE: Flag = Flag::nco(
    "--dpt_fl --depth_file --mpas_fl --mpas_depth",
    "The same, from the refBottomDepth of this file",
)
.value("FILE");

pub const LEVELS: Section = Section {
    heading: "Levels",
    flags: &[
        LIST,
        NEW_LEVELS,
        OLD_LEVELS,
        SCALE,
        EXTRAPOLATION,
        COORDINATE,
        DEPTH_NAME,
        SURFACE,
        KEEP_SURFACE,
        DEPTH,
        DEPTH_FILE,
    ],
};

/// The keys of `--rgr` that [`options`] takes.
pub const KEYS: &[&str] = &[
    "xtr_mth",
    "ntp_mth",
    "plev_nm",
    "plev_nm_in",
    "plev_nm_tpl",
    "plev_nm_out",
    "lev_nm_out",
    "dpt_nm",
    "dpt_nm_in",
    "dpt_nm_tpl",
    "dpt_nm_out",
    "ps_nm",
    "ps_nm_in",
    "ps_nm_tpl",
    "ps_nm_out",
    "ps_rtn",
];

const SCALES: &[(&str, LevelScale)] =
    &[("lin linear lnr", LevelScale::Linear), ("log logarithmic lgr", LevelScale::Logarithmic)];
const EXTRAPOLATIONS: &[(&str, Extrapolation)] = &[
    ("nrs_ngh nn nearest_neighbor", Extrapolation::Nearest),
    ("mss_val msv missing_value", Extrapolation::Missing),
    ("linear lnr lin", Extrapolation::Linear),
    ("zero nil", Extrapolation::Zero),
];

/// `keys` are the pairs of `--rgr`, of which those that are not in [`KEYS`] are left alone.
pub fn options(args: &Args, keys: &[(String, String)]) -> Result<VerticalOptions> {
    let key = |names: &[&str]| {
        keys.iter().rfind(|(key, _)| names.contains(&key.as_str())).map(|(_, value)| value.clone())
    };
    let text = |flag: &Flag, names: &[&str]| -> Result<Option<String>> {
        Ok(args.text(flag)?.map(String::from).or_else(|| key(names)).filter(|it| !it.is_empty()))
    };
    let path = |flag: &Flag| workflow::path(args, flag);
    let new_levels = match (path(&NEW_LEVELS), args.parsed(&LIST)?) {
        (Some(_), Some(_)) => bail!("--levels and --vrt_out both give the new levels; keep one"),
        (file, list) => file.map(NewLevels::File).or(list.map(NewLevels::Listed)),
    };
    let (surface_file, surface) =
        workflow::file_and_variable(text(&SURFACE, &["ps_nm", "ps_nm_in"])?);
    let options = VerticalOptions {
        new_levels,
        old_levels: path(&OLD_LEVELS),
        scale: choice(&SCALE, text(&SCALE, &["ntp_mth"])?, SCALES)?,
        extrapolation: choice(&EXTRAPOLATION, text(&EXTRAPOLATION, &["xtr_mth"])?, EXTRAPOLATIONS)?,
        names: LevelNames {
            coordinate: text(&COORDINATE, &["plev_nm", "plev_nm_in"])?,
            cells: text(&DEPTH_NAME, &["dpt_nm", "dpt_nm_in"])?,
            new_coordinate: key(&["plev_nm_tpl", "dpt_nm_tpl"]),
            output_coordinate: key(&["plev_nm_out", "lev_nm_out", "dpt_nm_out"]),
            surface,
            new_surface: key(&["ps_nm_tpl"]),
            output_surface: key(&["ps_nm_out"]),
        },
        surface_file,
        keeps_surface: args.has(&KEEP_SURFACE) || key(&["ps_rtn"]).is_some(),
        adds_depth: args.has(&DEPTH) || path(&DEPTH_FILE).is_some(),
        depth_file: path(&DEPTH_FILE),
    };
    // Scripts pass empty values for what they do not use.
    let details = [OLD_LEVELS, SCALE, EXTRAPOLATION, COORDINATE, DEPTH_NAME, SURFACE];
    if let Some(flag) = details.iter().find(|flag| path(flag).is_some()) {
        ensure!(
            options.new_levels.is_some(),
            "{} needs new levels, from --vrt_out or --levels",
            flag.label()
        );
    }
    Ok(options)
}

/// The choice that has `word` among its spellings.
fn choice<T: Copy>(flag: &Flag, word: Option<String>, choices: &[(&str, T)]) -> Result<Option<T>> {
    let Some(word) = word else { return Ok(None) };
    let found = choices.iter().find(|(words, _)| words.split(' ').any(|it| it == word));
    let known = Vec::from_iter(choices.iter().filter_map(|(words, _)| words.split(' ').next()));
    found
        .map(|&(_, choice)| Some(choice))
        .with_context(|| format!("{} {word}: expected one of {}", flag.label(), known.join(", ")))
}
