//! ncra: average records across files.

use anyhow::{Result, ensure};

use super::{nces, program};
use crate::cf::time::Period;
use crate::cli::flags::arithmetic::{DROP_OVERLAP, PROMOTE};
use crate::cli::flags::{STANDARD, arithmetic, files};
use crate::cli::{Args, Command, Flag, Kind, Operands, Section};
use crate::ops::Operator;
use crate::ops::common::Request;
use crate::ops::records::{Average, Records};
use crate::ops::series::Averaging;

pub const WEIGHT: Flag = Flag::nco(
    "-w --weight --wgt --wgt_var",
    "Weight by a list of one number for each file, or by a variable in the files",
)
.value("WEIGHTS");
pub const NO_NORMALISATION: Flag = Flag::nco(
    "-N --no_nrm_by_wgt --no-normalize-by-weight",
    "Do not divide sums by the sum of the weights",
);
pub const CLIMATOLOGY: Flag = Flag::nco(
    "--cb --clm_bnd --clm_nfo --climatology_information",
    "Write the time and CF bounds of a climatology: first and last year, first and last month, steps a day (0 for monthly data)",
)
.value("Y1,Y2,M1,M2,TPD");
pub const MULTI_RECORD: Flag = Flag::nco(
    "--mro --multi_record_output",
    "Write one record for each subcycle of -d DIM,MIN,MAX,STRIDE,SUBCYCLE",
);
pub const INTERLEAVE: Flag =
    Flag::nco("--ilv_srd --interleave_srd", "give the interleave as the sixth field of -d")
        .value("N")
        .refused();
pub const PER_RECORD: Flag = Flag::nco(
    "--prw --per_record_weights",
    "Give the numbers of -w to one record after another, round and round",
);
pub const TIME_WEIGHTS: Flag =
    Flag::ours("--time-weights", "Weight each record by its length in time");
pub const BY: Flag = Flag::ours(
    "--by",
    "Write one record for each `year`, `season`, `month` or `day`, or a climatology by `month-of-year` or `season-of-year`",
)
.value("PERIOD");
pub const EQUAL_WEIGHTS: Flag =
    Flag::ours("--equal-weights", "With --by, count every record alike instead of by its length");
pub const KEEP_PARTIAL: Flag =
    Flag::ours("--keep-partial", "With --by, compute periods that the inputs cover only in part");

const RECORDS: Section = Section {
    heading: "Records",
    flags: &[
        BY,
        EQUAL_WEIGHTS,
        KEEP_PARTIAL,
        MULTI_RECORD,
        WEIGHT,
        PER_RECORD,
        TIME_WEIGHTS,
        NO_NORMALISATION,
        PROMOTE,
        CLIMATOLOGY,
        DROP_OVERLAP,
        files::RECORD_APPEND,
    ],
};

pub const COMMAND: Command = Command {
    names: &["ncra"],
    about: "Average records across files",
    description: "Takes the records of all inputs as one series and writes their mean, or another statistic, as one \
        record; or one record for each subcycle or calendar period. Variables without the record dimension come from \
        the first input. Where there is no record dimension, time serves.",
    usage: "in.nc... out.nc",
    examples: &[
        ("The mean of all records", "ncra tas_*.nc mean.nc"),
        (
            "Annual means, with each month weighted by its length",
            "ncra --by year tas_*.nc annual.nc",
        ),
        (
            "A monthly climatology",
            "ncra --by month-of-year -d time,1991-01-01,2020-12-31 tas_*.nc climatology.nc",
        ),
        (
            "Each summer's mean, by counting months",
            "ncra --mro -d time,5,,12,3 tas_*.nc summers.nc",
        ),
        (
            "A winter mean from three monthly means",
            "ncra -w 31,31,28 dec.nc jan.nc feb.nc winter.nc",
        ),
    ],
    flags: &[
        &[RECORDS, arithmetic::STATISTICS, arithmetic::DECODING, files::SERIES],
        &[program::SHARED, Section { heading: program::HEADING, ..nces::GROUPS }],
        STANDARD,
    ],
    kind: Kind::Operator { operands: Operands::MANY, build: program::build },
};

pub(super) fn average(args: &Args, request: &Request) -> Result<Average> {
    let periods = [
        ("year", Period::Year),
        ("season", Period::Season),
        ("month", Period::Month),
        ("day", Period::Day),
        ("month-of-year", Period::MonthOfYear),
        ("season-of-year", Period::SeasonOfYear),
    ];
    let average = Average {
        averaging: averaging(args, request)?,
        cyclic_weights: args.has(&PER_RECORD),
        time_weights: args.has(&TIME_WEIGHTS),
        multi_record: args.has(&MULTI_RECORD),
        by: args.choice(&BY, &periods)?,
        equal_weights: args.has(&EQUAL_WEIGHTS),
        keeps_partial: args.has(&KEEP_PARTIAL),
        cell_methods: arithmetic::cell_methods(args),
    };
    average.check(request.inputs.len())?;
    ensure!(
        average.by.is_none() || !args.has(&CLIMATOLOGY),
        "--by writes its own bounds, so it takes no --cb"
    );
    ensure!(
        !(average.by.is_some_and(Period::is_climatology) && args.has(&files::RECORD_APPEND)),
        "a climatology cannot be appended with --rec_apn"
    );
    Ok(average)
}

pub(super) fn averaging(args: &Args, request: &Request) -> Result<Averaging> {
    let asked = arithmetic::asked(args, request, !args.has(&NO_NORMALISATION))?;
    Ok(Averaging { asked, weights: args.parsed(&WEIGHT)? })
}

pub(super) fn records(
    args: &Args,
    average: Option<Average>,
    request: Request,
) -> Result<Box<dyn Operator>> {
    let (climatology, append) = (args.parsed(&CLIMATOLOGY)?, args.has(&files::RECORD_APPEND));
    ensure!(
        climatology.is_none() || !append,
        "--rec_apn keeps the output's time axis, so it takes no --cb"
    );
    Ok(Box::new(Records {
        request,
        average,
        climatology,
        drop_overlap: args.has(&DROP_OVERLAP),
        append,
    }))
}
