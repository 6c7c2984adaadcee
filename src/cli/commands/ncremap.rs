//! ncremap: regrid files, and make maps and grids.

use anyhow::{Context, Result, bail, ensure};

use crate::cli::flags::workflow::path;
use crate::cli::flags::{arithmetic, regrid, running, selection, treatment, vertical, workflow};
use crate::cli::{Args, Command, CommandKind, Flag, InputCount, Operands, Section};
use crate::ops::Operator;
use crate::ops::maps::{GridHints, GridSource};
use crate::ops::regrid::{MapRecipe, MapSource};
use crate::ops::remap::{MapJob, Remap, RemapFiles};
use crate::ops::request::Request;
use crate::regrid::RegridMethod;

const INPUT: Flag = Flag::nco("-i --in_fl --in_file --input_file", "The input").value("FILE");
const OUTPUT: Flag =
    Flag::nco("-o --out_fl --out_file --output_file", "The output of a single input").value("FILE");
const INPUTS: Flag = Flag::nco(
    "-I --drc_in --in_drc --dir_in --in_dir --input",
    "The directory of the inputs. If none is named, all its netCDF files",
)
.value("DIR");
const OUTPUTS: Flag = Flag::nco(
    "-O --drc_out --out_drc --dir_out --out_dir --output",
    "The directory of the outputs, which have their inputs' names",
)
.value("DIR");
const MAP: Flag = Flag {
    help: "The map to apply or, with -g, -G or -d, the one to write",
    ..regrid::MAP.spelt("-m --map --map_fl --map_file --rgr_map --regrid_map")
};
const METHOD: Flag = Flag::nco(
    "-a --alg_typ --algorithm --regrid_algorithm",
    "conserve (the default), bilinear, nearest or idw",
)
.value("METHOD");
const GRID: Flag = Flag::nco(
    "-g --grd_dst --grid_dest --dst_grd --dest_grid --destination_grid",
    "The new grid: a file, or a name such as r360x180, global_0.25 or F80. With -G or -d, the file to write it to",
).value("GRID");
const LIKE: Flag = Flag::nco(
    "-d --dst_fl --destination_file --tpl --tpl_fl --template --template_file",
    "A data file that has the new grid",
)
.value("FILE");
const DESCRIPTION: Flag = Flag::nco(
    "-G --grd_sng --grid_generation --grid_gen --grid_string",
    "The new grid by NCO's keys, as in latlon=180,360#lat_typ=uni#lon_typ=grn_wst",
)
.value("KEY=VALUE#...");
const OLD_GRID: Flag = Flag::nco(
    "-s --grd_src --grid_source --source_grid --src_grd",
    "The old grid, instead of the inputs' coordinates",
)
.value("GRID");
const NEW_MASK: Flag = Flag::nco(
    "--msk_dst --dst_msk --mask_destination --mask_dst",
    "Make the map without the cells of -d in which this is 0 or missing",
)
.value("VAR");
const NEIGHBOURS: Flag = Flag::nco("--xtr_nsp --xtr_pnt_src_nbr --extrap_num_src_pnts --esmf_pnt_src_nbr --esmf_extrap_num_src_pnts", "The number of points for idw (8)").value("N");
const EXPONENT: Flag = Flag::nco(
    "--xtr_xpn --xtr_dst_xpn --extrap_dist_exponent",
    "The power of the distance for idw (2)",
)
.value("NUMBER");
const SKELETON: Flag = Flag::nco(
    "--skl_fl --skl --skeleton --skeleton_file",
    "Also write a data file with the new grid alone",
)
.value("FILE");
const GENERATOR_OPTIONS: Flag = Flag::nco("-W --wgt_opt --weight_options --esmf_opt --esmf_options --tempest_opt --tempest_options --tps_opt", "ESMF's options, of which those that change no weight are accepted").value("OPTIONS");
const EXTRAPOLATION: Flag = Flag::nco(
    "--esmf_typ --esmf_mth --esmf_extrap_type --esmf_extrap_method",
    "Only `none`: a cell that the old grid does not reach stays empty",
)
.value("METHOD");
const METHODS: Flag = Flag::nco(
    "--alg_lst --algorithm_list",
    "With -P mwf, the methods of the maps that are made in both directions",
)
.value("METHOD,...");
const OLD_NAME: Flag = Flag::nco(
    "--nm_src --name_src --nm_sht_src --short_name_source --name_short_source",
    "With -P mwf, the old grid in the maps' names",
)
.value("NAME");
const NEW_NAME: Flag = Flag::nco(
    "--nm_dst --name_dst --nm_sht_dst --short_name_destination --name_short_destination",
    "With -P mwf, the new grid in the maps' names",
)
.value("NAME");
const DATE: Flag =
    Flag::nco("--dt_sng --date_string", "With -P mwf, the date in the maps' names").value("TEXT");

const USUAL_METHODS: &str = "esmfaave,esmfbilin,ncoaave,ncoidw,traave,trbilin";
const HARMLESS_GENERATOR_OPTIONS: &str = "-i --ignore_unmapped --ignore_degenerate --no_log -r --src_regional --dst_regional --netcdf4 --64bit_offset --check";
const NO_GENERATOR: &str = "ncremap makes its maps itself";
const REGIONAL_OUTPUT: &str =
    "ncops has no mode for CAM's regional output; give that region's grid with -s";

const FILES: Section = Section {
    heading: "Files",
    flags: &[INPUT, OUTPUT, INPUTS, OUTPUTS, workflow::LIST, workflow::NO_LIST],
};
const MAPS: Section = Section {
    heading: "Maps and grids",
    flags: &[
        MAP,
        GRID,
        LIKE,
        DESCRIPTION,
        OLD_GRID,
        METHOD,
        NEIGHBOURS,
        EXPONENT,
        regrid::SOURCE_MASK,
        NEW_MASK,
        regrid::TEMPLATE.spelt("-V --var_rgr --rgr_var --var_cf --cf_var --cf_variable"),
        SKELETON,
        GENERATOR_OPTIONS,
        EXTRAPOLATION,
        METHODS,
        OLD_NAME,
        NEW_NAME,
        DATE,
    ],
};
const VALUES: Section = Section {
    heading: "Values",
    flags: &[
        regrid::PROCEDURE,
        regrid::THRESHOLD
            .spelt("-r --rnr_thr --rnr --thr_rnr --renormalize --renormalization_threshold"),
        regrid::PRESERVE,
        regrid::SUBGRID_FRACTION,
        regrid::SUBGRID_MASK,
        regrid::SUBGRID_WHOLE,
        regrid::HIDE_ZEROS,
        regrid::DECLARE_FILL,
        regrid::ZERO_EMPTY,
        regrid::GAP,
        regrid::APPLY_MASK,
        regrid::OUTPUT_MASK,
        regrid::EXTENSIVE
            .spelt("-x --xtn_var --xtn_lst --extensive --var_xtn --extensive_variables"),
        regrid::ORDER,
        regrid::KEEP_ORDER,
        regrid::CELLS,
        regrid::TO_FLOAT,
        regrid::STAGGER,
        regrid::NO_STAGGER,
        selection::AS_STORED,
        arithmetic::MISSING,
    ],
};
const INTERNALS: Section = Section {
    heading: "NCO's internals",
    flags: &[
        Flag::nco("-M --mlt_map --multimap --no_multimap --nomultimap", "Inputs on one grid always share a map").no_effect(),
        Flag::nco("-U --unpack --upk --upk_inp", "Regridded variables are always unpacked").no_effect(),
        Flag::nco("-C --mpa_flg", "What MPAS writes in gaps always counts as missing").no_effect(),
        Flag::nco("-T --drc_tmp --tmp_drc --dir_tmp --tmp_dir --tmp", "There are no intermediate files").value("DIR").no_effect(),
        Flag::nco("-u --unq_sfx --unique_suffix --suffix", "There are no intermediate files").value("TEXT").no_effect(),
        Flag::nco("--vrb_lvl --vrb --verbosity --verbosity_level --print_verbosity", "ncremap prints only warnings and errors").value("LEVEL").no_effect(),
        Flag::nco("--devnull --dev_nll --dvn_flg", "ncremap prints only warnings and errors").value("Yes|No").no_effect(),
        Flag::nco("--area_dgn --area_diagnose --dgn_area --diagnose_area", "Areas always follow from the corners").no_effect(),
        Flag::nco("--rgn_src --src_rgn --regional_source --rgn_dst --dst_rgn --regional_destination", "Any grid may be regional").no_effect(),
        Flag::nco("--a2o --atm2ocn --b2l --big2ltl --l2s --lrg2sml", "Either grid may be the larger").no_effect(),
        Flag::nco("-w --wgt_cmd --wgt_gnr --weight_command --weight_generator", NO_GENERATOR).value("COMMAND").no_effect(),
        Flag::nco("--mpi_nbr --mpi_number --tsk_nbr --task_number --prt_nbr --prt --partition_number", NO_GENERATOR).value("N").no_effect(),
        Flag::nco("--mpi_pfx --mpi_prefix --srun_cmd --srun_command", NO_GENERATOR).value("COMMAND").no_effect(),
        Flag::nco("--nsx_alg --intersection_algorithm", NO_GENERATOR).value("NAME").no_effect(),
        Flag::nco("--msh_fl --msh --mesh --mesh_file", "ncops keeps the areas of overlaps, and not their outlines").value("FILE").refused(),
        Flag::nco("--ugrid_fl --ugrid --ugrid_file", "ncops reads UGRID, and writes grids as SCRIP").value("FILE").refused(),
        Flag::nco("--rrg_dat_glb --dat_glb --data_global --global_data", REGIONAL_OUTPUT).value("FILE").refused(),
        Flag::nco("--rrg_grd_glb --grd_glb --grid_global --global_grid --rrg_grd_rgn --grd_rgn --grid_regional --regional_grid", REGIONAL_OUTPUT).value("FILE").refused(),
        Flag::nco("--rrg_bb_wesn --bb --bb_wesn --wesn_sng --rrg_rnm_sng --rnm_sng --rename_string", REGIONAL_OUTPUT).value("TEXT").refused(),
    ],
};

pub const COMMAND: Command = Command {
    names: &["ncremap"],
    about: "Put files on another grid, or on other levels",
    description: "Regrids rectilinear, curvilinear and unstructured data, with a stored map or with one that it makes. \
        Without an input it writes the map of -m, or the grid of -g. An output that exists is replaced.",
    usage: "[in.nc out.nc | in.nc...]",
    common: "-g -d -m -a -v -r -P -O --levels --dry-run",
    examples: &[
        ("Regrid to one degree", "ncremap -g r360x180 model.nc out.nc"),
        ("Regrid to another file's grid", "ncremap -d obs.nc model.nc out.nc"),
        ("Make a map", "ncremap -a conserve -s old.nc -g new.nc -m map.nc"),
        ("Apply it to many files", "ncremap -m map.nc -O regridded in_1.nc in_2.nc in_3.nc"),
        ("Interpolate to pressure levels", "ncremap --levels 850hPa,500hPa in.nc out.nc"),
    ],
    flags: &[
        &[
            FILES,
            MAPS,
            VALUES,
            vertical::LEVELS,
            selection::CALENDAR,
            treatment::PLACES,
            treatment::UNITS,
        ],
        workflow::SHARED,
        &[
            Section {
                heading: "Running",
                flags: &[
                    running::THREADS.spelt("-t --thr_nbr --thr --thread_number --thread --threads"),
                    workflow::DEBUG.spelt("-D --dbg_lvl --dbg --debug --debug_level"),
                ],
            },
            running::RUNNING,
            INTERNALS,
        ],
    ],
    kind: CommandKind::Operator {
        operands: Operands { inputs: InputCount::Own(takes_list), needs_output: false },
        build,
    },
};

fn makes_all_maps(args: &Args) -> bool {
    args.raw(&regrid::PROCEDURE).last().is_some_and(|name| name == "mwf")
}

/// A command that only makes a map or a grid must not wait on a pipe that it has inherited.
fn takes_list(args: &Args) -> bool {
    let has = |flag| path(args, flag).is_some();
    let is_whole = (has(&MAP) && has(&OLD_GRID))
        || (has(&GRID) && (has(&LIKE) || has(&DESCRIPTION)))
        || makes_all_maps(args);
    let is_named = has(&INPUT) || has(&INPUTS) || args.has(&workflow::NO_LIST);
    args.has(&workflow::LIST) || (!is_named && (!is_whole || has(&OUTPUT) || has(&OUTPUTS)))
}

fn build(args: &Args, mut request: Request) -> Result<Box<dyn Operator>> {
    workflow::complete(args, &mut request)?;
    check_generator(args)?;
    let (mut options, recipe) = (regrid::options(args, request.missing)?, recipe(args)?);
    let files = files(args, &mut request)?;
    let directory = path(args, &OUTPUTS).unwrap_or_default();
    let mut maps = Vec::new();
    match recipe.clone() {
        Some(recipe) if makes_all_maps(args) => maps = all_maps(args, recipe, &directory)?,
        Some(recipe) => {
            maps.extend(path(args, &MAP).map(|path| MapJob { path, recipe: recipe.clone() }));
            options.map = Some(MapSource::Made(recipe));
        }
        None => {
            let needless = [OLD_GRID, regrid::SOURCE_MASK, NEW_MASK, SKELETON]
                .into_iter()
                .find(|flag| regrid::name(args, flag).is_ok_and(|it| it.is_some()));
            ensure!(
                needless.is_none() && !makes_all_maps(args),
                "{} applies to making a map; give the new grid with -g, -G or -d",
                needless.unwrap_or(regrid::PROCEDURE).label()
            );
            ensure!(
                options.is_asked(),
                "give the new grid with -g or -d, a map with -m, or levels with --levels; see ncremap --help"
            );
        }
    }
    let is_found = path(args, &LIKE).is_some() || path(args, &DESCRIPTION).is_some();
    let (grid_file, skeleton_file) =
        (path(args, &GRID).filter(|_| is_found), path(args, &SKELETON));
    if files.is_none() {
        ensure!(
            !maps.is_empty() || grid_file.is_some() || skeleton_file.is_some(),
            "no input is named by operands, -i, -I or standard input; see ncremap --help"
        );
        ensure!(
            maps.iter().all(|map| map.recipe.source.is_some()),
            "-m: a map needs the old grid, from -s or an input"
        );
    }
    ensure!(files.is_none() || !makes_all_maps(args), "-P mwf makes maps, and takes no input");
    Ok(Box::new(Remap { request, options, files, maps, recipe, grid_file, skeleton_file }))
}

/// Two operands are an input and its output, unless they came from standard input.
fn files(args: &Args, request: &mut Request) -> Result<Option<RemapFiles>> {
    let (mut inputs, mut output) = (std::mem::take(&mut request.inputs), path(args, &OUTPUT));
    let is_pair = args.operands().len() + usize::from(path(args, &INPUT).is_some()) == 2;
    inputs.splice(0..0, path(args, &INPUT));
    if is_pair && output.is_none() {
        output = inputs.pop();
    }
    ensure!(
        output.is_none() || inputs.len() <= 1,
        "-o names one output, but there are {} inputs; give -O DIR",
        inputs.len()
    );
    let (from, to) = (path(args, &INPUTS), path(args, &OUTPUTS));
    let may_be_input = is_pair && to.is_some() && !args.has(&OUTPUT) && !args.has(&INPUT);
    request.provenance.listed_inputs.clear();
    Ok((!inputs.is_empty() || from.is_some()).then_some(RemapFiles {
        inputs,
        output,
        may_be_input,
        from,
        to,
    }))
}

fn recipe(args: &Args) -> Result<Option<MapRecipe>> {
    let described = args.text(&DESCRIPTION)?.filter(|text| !text.is_empty());
    let destination = match (described, path(args, &LIKE)) {
        (Some(_), Some(_)) => bail!("-G and -d both give the new grid; keep one"),
        (Some(text), None) => Some(GridSource::Described(regrid::pairs_in(text))),
        (None, file) => file.or(path(args, &GRID)).map(GridSource::Named),
    };
    let Some(destination) = destination else { return Ok(None) };
    Ok(Some(MapRecipe {
        source: path(args, &OLD_GRID).map(GridSource::Named),
        destination,
        destination_hints: GridHints {
            mask: regrid::name(args, &NEW_MASK)?,
            ..GridHints::default()
        },
        method: tuned(args, args.parsed(&METHOD)?.unwrap_or_default())?,
    }))
}

fn tuned(args: &Args, method: RegridMethod) -> Result<RegridMethod> {
    let RegridMethod::InverseDistance { neighbours, exponent } = method else { return Ok(method) };
    let neighbours = args.parsed(&NEIGHBOURS)?.map_or(neighbours, std::num::NonZeroUsize::get);
    let exponent = args.parsed(&EXPONENT)?.map_or(exponent, f64::abs);
    ensure!(exponent.is_finite(), "--xtr_xpn: expected a number");
    Ok(RegridMethod::InverseDistance { neighbours, exponent })
}

fn check_generator(args: &Args) -> Result<()> {
    let mut words = args.texts(&GENERATOR_OPTIONS)?.into_iter().flat_map(str::split_whitespace);
    if let Some(word) =
        words.find(|word| HARMLESS_GENERATOR_OPTIONS.split(' ').all(|it| it != *word))
    {
        bail!("-W {word} is not supported: {NO_GENERATOR}, by the method of -a");
    }
    match args.text(&EXTRAPOLATION)?.filter(|word| !["", "none", "nil", "nowaydude"].contains(word))
    {
        Some(word) => bail!(
            "--esmf_typ {word} is not supported: fill empty cells with -a nearest or -a idw, and --msk_src"
        ),
        None => Ok(()),
    }
}

/// NCO's mode that makes all weight files: one in each direction by each method.
fn all_maps(args: &Args, recipe: MapRecipe, directory: &std::path::Path) -> Result<Vec<MapJob>> {
    let source = recipe.source.clone().context("-P mwf needs the old grid, from -s")?;
    let name = |flag: &Flag| {
        regrid::name(args, flag)?.with_context(|| format!("-P mwf needs {}", flag.label()))
    };
    let (old, new) = (name(&OLD_NAME)?, name(&NEW_NAME)?);
    let date = regrid::name(args, &DATE)?
        .unwrap_or_else(|| chrono::Local::now().format("%Y%m%d").to_string());
    let back = MapRecipe {
        source: Some(recipe.destination.clone()),
        destination: source,
        ..recipe.clone()
    };
    let mut maps = Vec::new();
    for word in args.text(&METHODS)?.unwrap_or(USUAL_METHODS).split(',') {
        let method = tuned(args, word.parse().with_context(|| format!("--alg_lst {word}"))?)?;
        for (recipe, from, to) in [(&recipe, &old, &new), (&back, &new, &old)] {
            let path = directory.join(format!("map_{from}_to_{to}_{word}.{date}.nc"));
            maps.push(MapJob { path, recipe: MapRecipe { method, ..recipe.clone() } });
        }
    }
    Ok(maps)
}
