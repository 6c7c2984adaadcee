//! The flags that put an input on another grid.

use anyhow::{Context, Result, bail, ensure};

use super::{selection, vertical, workflow};
use crate::cf::MissingRule;
use crate::cf::models::Procedure;
use crate::cli::{Args, Flag, Section, split_escaped};
use crate::dataset::did_you_mean;
use crate::ops::maps::GridHints;
use crate::ops::regrid::{EmptyCells, GridNames, MapSource, RegridOptions, SubgridOptions};
use crate::regrid::CoverRule;

pub const MAP: Flag =
    Flag::nco("--map --rgr_map --map_file --map_fl", "Regrid with the weights in this file")
        .value("FILE");
pub const KEYS: Flag = Flag::nco(
    "--rgr --regridding",
    "Settings of grids and of regridding, such as lat_nm_out=lat; `#` separates several",
)
.value("KEY[=VALUE]");
pub const THRESHOLD: Flag = Flag::nco(
    "--rnr_thr --rnr --rgr_rnr --renormalize --renormalization_threshold",
    "The share of a cell that values must cover for it to get their mean (0); `none` keeps their integral",
).value("SHARE");
pub const PRESERVE: Flag = Flag::nco(
    "--preserve --prs_stt --preserved_statistic --preserve_statistic",
    "What a cell keeps that is only partly covered",
)
.value("mean|integral");
pub const TEMPLATE: Flag =
    Flag::nco("--rgr_var", "A variable whose grid is meant, where a file has several").value("VAR");
pub const EXTENSIVE: Flag = Flag::nco(
    "--xtn_var_lst --extensive",
    "Variables that grow with a cell's area, and so are summed",
)
.value("VAR,...");
pub const PROCEDURE: Flag = Flag::nco(
    "-P --prc_typ --prm_typ --procedure",
    "The model whose habits the inputs have, such as eam, elm, cice, mpaso or mpasseaice",
)
.value("NAME");
pub const SUBGRID_FRACTION: Flag = Flag::nco(
    "--sgs_frc --ice_frc --lnd_frc --ocn_frc --subgrid_fraction",
    "The share of each cell that its values stand for, perhaps in another file",
)
.value("[FILE/]VAR");
pub const SUBGRID_MASK: Flag = Flag::nco(
    "--sgs_msk --ice_msk --lnd_msk --ocn_msk --subgrid_mask",
    "With a fraction, the variable that is 0 in cells without values",
)
.value("VAR");
pub const SUBGRID_WHOLE: Flag = Flag::nco(
    "--sgs_nrm --subgrid_normalization",
    "The fraction of a whole cell: 1, or 100 if its units are percent",
)
.value("NUMBER");
pub const HIDE_ZEROS: Flag = Flag::nco(
    "--mpt_mss --sgs_zro_mss --empty_missing",
    "Make the new fraction missing where it is 0",
);
pub const DECLARE_FILL: Flag = Flag::nco(
    "--add_fll --add_fill_value --fll_mpt --fill_empty",
    "Declare a fill value even where no cell is empty",
);
pub const ZERO_EMPTY: Flag = Flag::nco(
    "--no_add_fll --no_add_fill_value --no_fll_mpt --no_fill_empty",
    "Put 0 in the empty cells of variables that have no fill value",
);
pub const GAP: Flag = Flag::nco(
    "--mss_val --fll_val --missing_value --fill_value",
    "A value that floats have in their gaps without declaring it",
)
.value("NUMBER");
pub const APPLY_MASK: Flag = Flag::nco(
    "--msk_apl --mask_apply --msk_app",
    "Empty the cells that the map's destination masks, whatever their weights",
);
pub const SOURCE_MASK: Flag = Flag::nco(
    "--msk_src --src_msk --mask_source --mask_src",
    "Make the map without the input's cells in which this is 0 or missing",
)
.value("VAR");
pub const OUTPUT_MASK: Flag = Flag::nco(
    "--msk_out --out_msk --mask_output --mask_rgr --mask_out",
    "Write the destination's mask under this name",
)
.value("NAME");
pub const ORDER: Flag = Flag::nco(
    "--pdq_opt --pdq --prm --prm_opt --permute",
    "The order of these dimensions in the output. The horizontal ones always come last",
)
.value("DIM,...");
pub const KEEP_ORDER: Flag = Flag::nco(
    "--no_permute --no_prm --no_pdq --no_ncpdq",
    "Leave the other dimensions in their order, whatever -P says",
);
pub const CELLS: Flag = Flag::nco(
    "--col_dmn --col_nm --column_dimension --unstructured_dimension",
    "The dimension of a mesh's cells",
)
.value("DIM");
pub const TO_FLOAT: Flag = Flag::nco(
    "--d2f --d2s --dbl_flt --dbl_sgl --double_float",
    "Store doubles other than coordinates as floats",
);
pub const STAGGER: Flag = Flag::nco(
    "--stg_grd --stg --stagger --staggered_grid",
    "Also write CAM's staggered grid: slat, slon and w_stag",
);
pub const NO_STAGGER: Flag = Flag::nco(
    "--no_stg_grd --no_stg --no_stagger --no_staggered_grid",
    "Leave the staggered grid out (default)",
);

pub const APPLYING: Section = Section {
    heading: "Regridding",
    flags: &[MAP, THRESHOLD, PRESERVE, KEYS, TEMPLATE, EXTENSIVE],
};

/// The keys of `--rgr` for applying a map, each with its synonyms.
const APPLYING_KEYS: &[&str] = &[
    "lat_nm lat_nm_in",
    "lon_nm lon_nm_in",
    "lat_nm_out",
    "lon_nm_out",
    "lat_dmn_nm lat_dmn",
    "lon_dmn_nm lon_dmn",
    "col_nm col_nm_in",
    "col_nm_out",
    "lat_bnd_nm",
    "lon_bnd_nm",
    "bnd_nm",
    "lat_wgt_nm lat_wgt",
    "area_nm area",
    "frc_nm",
    "msk_nm mask",
    "no_area_out no_area no_cll_msr no_cell_measures",
    "area_out cll_msr cell_measures",
    "msk_out mask_out",
    "no_msk_out no_mask_out no_mask",
    "stagger stg",
    "no_stagger no_stg",
    "sgs_frc_nm",
    "sgs_msk_nm",
    "sgs_nrm",
    "mpt_mss",
    "msk_apl mask_apply",
    "add_fill_value add_fll fill_empty",
    "no_add_fill_value no_add_fll",
];

/// The pairs in a text such as `latlon=180,360#no_stagger`. A key alone has an empty value.
pub fn pairs_in(text: &str) -> Vec<(String, String)> {
    let pair = |item: String| {
        let (key, value) = item.split_once('=').unwrap_or((&item, ""));
        (key.trim().to_owned(), value.to_owned())
    };
    split_escaped(text, "#").into_iter().filter(|item| !item.trim().is_empty()).map(pair).collect()
}

/// The pairs from every use of `--rgr`.
pub fn keys(args: &Args) -> Result<Vec<(String, String)>> {
    Ok(args.texts(&KEYS)?.into_iter().flat_map(pairs_in).collect())
}

struct RegridKeys(Vec<(String, String)>);

impl RegridKeys {
    /// Refuses those that say nothing about regridding.
    fn read(args: &Args) -> Result<Self> {
        let keys = keys(args)?;
        let known = || {
            APPLYING_KEYS
                .iter()
                .flat_map(|names| names.split(' '))
                .chain(vertical::KEYS.iter().copied())
        };
        if let Some((key, _)) = keys.iter().find(|(key, _)| known().all(|it| it != key)) {
            bail!("--rgr {key} is not supported in regridding{}", did_you_mean(key, known()));
        }
        Ok(Self(keys))
    }

    /// The last value of the key that has `name` as its first spelling.
    fn get(&self, name: &str) -> Option<String> {
        let names = APPLYING_KEYS.iter().find(|names| names.split(' ').next() == Some(name))?;
        self.0.iter().rfind(|(key, _)| names.split(' ').any(|it| it == key)).map(|it| it.1.clone())
    }

    fn name(&self, name: &str) -> Option<String> {
        self.get(name).filter(|value| !value.is_empty())
    }

    fn has(&self, name: &str) -> bool {
        self.get(name).is_some()
    }
}

/// A flag's text. Workflows pass an empty one, or `none`, for a setting that they do not use.
pub fn name(args: &Args, flag: &Flag) -> Result<Option<String>> {
    Ok(args.text(flag)?.filter(|text| !["", "none"].contains(text)).map(String::from))
}

/// Reads whichever of these flags, and of those for levels, the command declares.
pub fn options(args: &Args, missing: MissingRule) -> Result<RegridOptions> {
    let keys = RegridKeys::read(args)?;
    // That name is ncremap's mode for making maps, and no model.
    let is_model = args.text(&PROCEDURE)? != Some("mwf");
    let mut procedure: Procedure =
        is_model.then(|| args.parsed(&PROCEDURE)).transpose()?.flatten().unwrap_or_default();
    procedure.gap = args.parsed(&GAP)?.or(procedure.gap);
    if args.has(&KEEP_ORDER) {
        procedure.order = "";
    }
    let order = args.text(&ORDER)?.unwrap_or_default().trim().trim_start_matches("-a ").split(',');
    let order =
        Vec::from_iter(order.map(str::trim).filter(|name| !name.is_empty()).map(String::from));
    ensure!(
        order.iter().all(|name| !name.starts_with('-')),
        "--permute cannot reverse a dimension; use ncpdq -a"
    );
    let empty_cells =
        args.last_of(&[(&DECLARE_FILL, EmptyCells::Declared), (&ZERO_EMPTY, EmptyCells::Zero)]);
    let by_key =
        [("add_fill_value", EmptyCells::Declared), ("no_add_fill_value", EmptyCells::Zero)];
    Ok(RegridOptions {
        map: workflow::path(args, &MAP).map(MapSource::File),
        vertical: vertical::options(args, &keys.0)?,
        procedure,
        hints: GridHints { template: name(args, &TEMPLATE)?, mask: name(args, &SOURCE_MASK)? },
        rule: cover_rule(args)?,
        subgrid: subgrid(args, &keys)?,
        empty_cells: empty_cells
            .or(by_key.into_iter().find(|it| keys.has(it.0)).map(|it| it.1))
            .unwrap_or_default(),
        applies_mask: args.has(&APPLY_MASK) || keys.has("msk_apl"),
        extensive: args.list(&EXTENSIVE)?.into_iter().filter(|name| !name.is_empty()).collect(),
        order,
        to_float: args.has(&TO_FLOAT),
        names: names(args, &keys)?,
        missing,
    })
}

fn cover_rule(args: &Args) -> Result<CoverRule> {
    let threshold = |text: &str| match text.trim() {
        "none" | "off" => Ok(CoverRule::Integral),
        share => {
            (share.parse().ok().filter(|share| (0.0..=1.0).contains(share)).map(CoverRule::Mean))
                .with_context(|| format!("--rnr_thr {text}: expected a share from 0 to 1, or none"))
        }
    };
    let threshold =
        args.text(&THRESHOLD)?.filter(|text| !text.is_empty()).map(threshold).transpose()?;
    let means = ["mean", "local", "local_mean", "gridcell", "gridcell_mean", "natural_values"]
        .map(|word| (word, true));
    let integrals = ["integral", "global", "global_integral"].map(|word| (word, false));
    Ok(match (threshold, args.choice(&PRESERVE, &[&means[..], &integrals].concat())?) {
        (Some(rule), Some(is_mean)) if is_mean == (rule == CoverRule::Integral) => {
            bail!("--preserve and --rnr_thr contradict each other; give one")
        }
        (None, Some(false)) => CoverRule::Integral,
        (rule, _) => rule.unwrap_or_default(),
    })
}

fn subgrid(args: &Args, keys: &RegridKeys) -> Result<SubgridOptions> {
    let fraction = name(args, &SUBGRID_FRACTION)?.or(keys.name("sgs_frc_nm"));
    let (file, fraction) = workflow::file_and_variable(fraction);
    let whole = |text: String| {
        let whole = text.parse().ok().filter(|&whole: &f64| whole > 0.0 && whole.is_finite());
        whole.with_context(|| format!("--sgs_nrm {text}: expected a number above 0"))
    };
    Ok(SubgridOptions {
        fraction,
        file,
        mask: name(args, &SUBGRID_MASK)?.or(keys.name("sgs_msk_nm")),
        whole: name(args, &SUBGRID_WHOLE)?.or(keys.name("sgs_nrm")).map(whole).transpose()?,
        hides_zeros: args.has(&HIDE_ZEROS) || keys.has("mpt_mss"),
    })
}

fn names(args: &Args, keys: &RegridKeys) -> Result<GridNames> {
    let pair = |suffix: &str| ["lat", "lon"].map(|angle| keys.name(&format!("{angle}_{suffix}")));
    let mask = name(args, &OUTPUT_MASK)?
        .or(keys.name("msk_nm"))
        .or(keys.has("msk_out").then(|| "mask".to_owned()));
    let staggers = args.last_of(&[(&STAGGER, true), (&NO_STAGGER, false)]);
    // ncks keeps the input's names, and ncremap and ncclimo do not.
    let usual = |angle: &str| (args.name != "ncks").then(|| angle.to_owned());
    let [latitude, longitude] = pair("nm_out");
    Ok(GridNames {
        old_centres: pair("nm"),
        centres: [latitude.or(usual("lat")), longitude.or(usual("lon"))],
        dimensions: pair("dmn_nm"),
        old_cells: name(args, &CELLS)?.or(keys.name("col_nm")),
        cells: keys.name("col_nm_out"),
        bounds: pair("bnd_nm"),
        ends: keys.name("bnd_nm"),
        zone_weights: keys.name("lat_wgt_nm"),
        areas: keys.name("area_nm"),
        omits_areas: (keys.has("no_area_out") || selection::extraction(args)?.no_cell_measures)
            && !keys.has("area_out"),
        mask: mask.filter(|_| !keys.has("no_msk_out")),
        cover: keys.name("frc_nm"),
        staggers: staggers.unwrap_or(keys.has("stagger") && !keys.has("no_stagger")),
    })
}
