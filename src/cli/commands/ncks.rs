//! ncks: subset, convert, merge or print.

use std::path::PathBuf;

use anyhow::{Result, bail, ensure};

use super::print_flags::{ALL_DIMENSIONS, FILE_ORDER};
use super::{grid_flags, print_flags};
use crate::cli::flags::{
    arithmetic, files, inert, metadata, regrid, running, selection, storage, treatment, vertical,
};
use crate::cli::{Args, Command, CommandKind, Flag, FlagStatus, Operands, Section};
use crate::ops::Operator;
use crate::ops::pieces::is_template;
use crate::ops::print::CsvExport;
use crate::ops::request::{Existing, Request};
use crate::ops::subset::{RawDump, Subset};

const MAKE_RECORD: Flag =
    Flag::nco("--mk_rec_dmn --mk_rec_dim", "Make this the record dimension").value("DIM");
const MAKE_FIXED: Flag =
    Flag::nco("--fix_rec_dmn --no_rec_dmn", "Make this record dimension, or `all`, a fixed one")
        .value("DIM");

const RAW_FILE: Flag = Flag::nco(
    "-b --binary-file --binary --fl_bnr --bnr",
    "Also write the bare values, one variable after another, to this file",
)
.value("FILE");
const SWAP_BYTES: Flag =
    Flag::nco("--byte_swap --bsa", "With -b, 1 writes the other byte order than this machine's")
        .value("0|1");

const DIGESTS: Flag = Flag::nco(
    "--md5_wrt_att --md5_write_attribute",
    "Give each variable the digest of its values as the attribute MD5",
);

const SPLIT: Flag = Flag::ours(
    "--split",
    "One output for each variable, year, month or element of a dimension; its name replaces {} in the output's",
)
.value("BY");

const CSV: Flag = Flag::ours(
    "--csv",
    "Print a table with a row for each element; an output that ends in .csv implies it",
);
const TABLES: Section = Section { heading: "Tables", flags: &[CSV, arithmetic::MISSING] };

const COPYING: Section = Section {
    heading: "Copying",
    flags: &[
        SPLIT,
        FILE_ORDER,
        ALL_DIMENSIONS,
        MAKE_RECORD,
        MAKE_FIXED,
        selection::GROUPS_WITHOUT_VARIABLES,
        RAW_FILE,
        SWAP_BYTES,
        DIGESTS,
    ],
};

const SPARSE: &str = "ncops does not unpack the sparse vectors of land models";
const DEVELOPMENT: &str = "it serves NCO's own development";
const OUTSIDE: Section = Section {
    heading: "Outside ncops",
    flags: &[
        Flag::nco("--rgr_in", "name the input as an operand").value("FILE").refused(),
        Flag::nco(
            "--rgr_nlm --nlm_caas --caas_nlm --nonlinear_map",
            "ncops applies linear maps only",
        )
        .value("FILE")
        .refused(),
        Flag::nco("--hrz_crd --hrz --hrz_fl --hrz_s1d --rgr_hrz", SPARSE).value("FILE").refused(),
        Flag::nco("--s1d --sparse --unpack_sparse", SPARSE).refused(),
        Flag::nco("--trr --terraref --trr_in --trr_wxy", "ncops does not read ENVI images")
            .value("KEY=VALUE")
            .refused(),
        Flag::nco("--filter --flt", "give the codecs with --cmp").value("CODECS").refused(),
        Flag::nco("--fpe --floating_point_exception", DEVELOPMENT).refused(),
        Flag::nco(
            "--lbr --library --cpy --copyright --license --bld --mpi_implementation --sysconf",
            "it describes a build of NCO",
        )
        .refused(),
        Flag::nco(
            "--md5_dgs --md5_digest --md5",
            "NCO shows these digests only in its debugging output",
        )
        .no_effect(),
        Flag::nco("--spinlock", DEVELOPMENT).refused(),
        Flag::nco("--tst_udunits", DEVELOPMENT).value("TEST").refused(),
    ],
};

pub const COMMAND: Command = Command {
    names: &["ncks"],
    about: "Subset, convert, merge or print a netCDF file",
    description: "With an output, copies the chosen variables and ranges into it, keeping their values, chunks and \
        compression unless told otherwise. Without one, prints them.",
    usage: "in.nc [out.nc]",
    common: "-v -x -d --years --box --point -m --csv --split -O -A -L --dry-run",
    examples: &[
        ("Show the metadata", "ncks -m in.nc"),
        (
            "Cut out one variable, a region and a decade",
            "ncks -v tas -d lat,35.,60. -d lon,-10.,30. -d time,1990-01-01,1999-12-31 in.nc out.nc",
        ),
        ("Compress, keeping three significant digits", "ncks -4 -L 1 --ppc default=3 in.nc out.nc"),
        ("Add a variable to another file", "ncks -A -v pr pr.nc all.nc"),
        ("One place's series as a table", "ncks -v tas -d lat,47.6 -d lon,237.7 in.nc tas.csv"),
        ("A file for each year", "ncks --split year in.nc tas_{}.nc"),
    ],
    flags: &[&[
        COPYING,
        print_flags::FLAGS,
        TABLES,
        selection::VARIABLES,
        selection::HYPERSLABS,
        selection::CALENDAR,
        treatment::PLACES,
        treatment::UNITS,
        treatment::TIMES,
        regrid::APPLYING,
        vertical::LEVELS,
        grid_flags::FLAGS,
        files::FILES,
        files::APPENDING,
        storage::FORMAT,
        storage::LAYOUT,
        metadata::ATTRIBUTES,
        metadata::FILE_LIST_LONG,
        running::THREADED,
        running::RUNNING,
        files::URLS,
        inert::SHARED,
        OUTSIDE,
    ]],
    kind: CommandKind::Operator { operands: Operands::ONE_AND_MAYBE_OUTPUT, build },
};

fn build(args: &Args, mut request: Request) -> Result<Box<dyn Operator>> {
    if let Some(tool) = grid_flags::build(args, &request)? {
        let of_copies = [
            COPYING,
            TABLES,
            print_flags::FLAGS,
            selection::VARIABLES,
            regrid::APPLYING,
            vertical::LEVELS,
            grid_flags::FLAGS,
        ];
        let of_inputs = [
            selection::HYPERSLABS,
            selection::CALENDAR,
            treatment::PLACES,
            treatment::UNITS,
            treatment::TIMES,
        ];
        let unread = of_copies.iter().chain(of_inputs.iter().filter(|_| !tool.selects));
        refuse(
            args,
            unread.flat_map(|it| it.flags).filter(|flag| !tool.reads.contains(flag)),
            tool.name,
        )?;
        return Ok(tool.operator);
    }
    // In NCO's ncks alone, each of these flags undoes the one before.
    let toggles = args.count(&selection::NO_ASSOCIATED) + args.count(&print_flags::EVERYTHING);
    request.extraction.no_associated = toggles % 2 == 1;
    let swaps_bytes = args.choice(&SWAP_BYTES, &[("0", false), ("1", true)])?.unwrap_or(false);
    let raw = args.path(&RAW_FILE).map(|path| RawDump { path, swaps_bytes });
    let split = args.text(&SPLIT)?.map(String::from);
    if split.is_some() {
        ensure!(
            request.output.as_deref().is_some_and(is_template),
            "--split needs an output with {{}} for each piece's name, such as tas_{{}}.nc"
        );
        refuse(args, &[RAW_FILE, DIGESTS, files::APPEND, files::ATOMIC], "--split")?;
    }
    let regrid = regrid::options(args, request.missing)?;
    if regrid.map.is_none() {
        refuse(
            args,
            &[regrid::THRESHOLD, regrid::PRESERVE, regrid::EXTENSIVE],
            "a command without --map",
        )?;
    }
    ensure!(
        regrid.is_asked() || !args.has(&regrid::KEYS),
        "these keys of --rgr need --map, --vrt_out or --levels"
    );
    let is_table =
        |path: &PathBuf| path.extension().is_some_and(|it| it.eq_ignore_ascii_case("csv"));
    ensure!(
        !regrid.is_asked() || request.output.as_ref().is_some_and(|path| !is_table(path)),
        "regridding needs a netCDF output"
    );
    if args.has(&CSV) || request.output.as_ref().is_some_and(is_table) {
        ensure!(
            request.output.as_ref().is_none_or(is_table),
            "--csv needs an output that ends in .csv, or none"
        );
        return build_table(args, request, split);
    }
    ensure!(
        !args.has(&arithmetic::MISSING) || args.has(&treatment::TO_UNITS) || regrid.is_asked(),
        "--missing applies only with --csv, --to-units or regridding"
    );
    if request.output.is_none() {
        ensure!(raw.is_none() && !args.has(&DIGESTS), "-b and --md5_wrt_att need a netCDF output");
        return print_flags::build(args, request);
    }
    Ok(Box::new(Subset {
        request,
        alphabetical: !args.has(&FILE_ORDER),
        all_dimensions: args.has(&ALL_DIMENSIONS),
        make_fixed: args.text(&MAKE_FIXED)?.map(String::from),
        make_record: args.text(&MAKE_RECORD)?.map(String::from),
        raw,
        digests: args.has(&DIGESTS),
        split,
        regrid,
        toggle_data: args.has(&print_flags::DATA),
        toggle_variable_attributes: args.has(&print_flags::VARIABLE_METADATA),
        toggle_global_attributes: args.has(&print_flags::GLOBAL_METADATA),
    }))
}

fn build_table(args: &Args, request: Request, split: Option<String>) -> Result<Box<dyn Operator>> {
    let of_netcdf = [
        print_flags::FLAGS,
        COPYING,
        storage::FORMAT,
        storage::LAYOUT,
        metadata::ATTRIBUTES,
        files::APPENDING,
    ];
    // A table has no history, so -h holds of it.
    let applies = |flag: &Flag| {
        [SPLIT, FILE_ORDER, selection::GROUPS_WITHOUT_VARIABLES].contains(flag)
            || flag.label() == "-h"
    };
    let others = of_netcdf.iter().flat_map(|section| section.flags).filter(|flag| !applies(flag));
    refuse(args, others.chain([&selection::GROUP_EDIT]), "a CSV table")?;
    ensure!(request.existing != Existing::Append, "a CSV table cannot be appended to");
    let (file_order, fortran) = (args.has(&FILE_ORDER), args.has(&selection::FORTRAN));
    Ok(Box::new(CsvExport { request, split, file_order, fortran }))
}

fn refuse<'a>(args: &Args, flags: impl IntoIterator<Item = &'a Flag>, what: &str) -> Result<()> {
    match flags.into_iter().find(|flag| flag.status == FlagStatus::Supported && args.has(flag)) {
        Some(flag) => bail!("{} does not go with {what}; leave it out", flag.label()),
        None => Ok(()),
    }
}
