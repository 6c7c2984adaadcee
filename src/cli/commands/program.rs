//! ncra, ncrcat and nces are one program in NCO, and `-Y` makes any of them act as another.

use std::path::Path;

use anyhow::{Context, Result, ensure};

use super::ncbo::spelled;
use super::ncpdq::POLICIES;
use super::series_flags::{
    ALONG_TIME, ANOMALY, BASE, BY, CLIMATOLOGY, DETREND, EQUAL_WEIGHTS, INTERLEAVE, KEEP_PARTIAL,
    MULTI_RECORD, NO_NORMALISATION, OF_FILES, OF_GROUPS, PER_RECORD, RUNNING, SORT_TIME,
    STANDARDIZE, SUFFIX, TIME_WEIGHTS, WEIGHT,
};
use crate::cf::time::Period;
use crate::cli::flags::arithmetic::{DROP_OVERLAP, OPERATION, PROMOTE};
use crate::cli::flags::files::RECORD_APPEND;
use crate::cli::flags::{arithmetic, files, selection};
use crate::cli::{Args, Flag, Section};
use crate::ops::Operator;
use crate::ops::ensemble::{Members, Statistics};
use crate::ops::records::{Anomaly, Departures, RecordAverage, Records};
use crate::ops::request::Request;
use crate::ops::series::Averaging;

const PROGRAM: Flag = Flag::nco(
    "-Y --prg_nm --pseudonym --program",
    "Act as ncra, ncrcat, nces (also ncfe) or ncge, which is nces --nsm_grp",
)
.value("NAME");
const PACK: Flag = Flag::nco("-P --pack", "As in NCO, no policy packs the result; ncpdq does")
    .value("POLICY")
    .no_effect();

pub(super) const HEADING: &str = "Acting as another operator";
pub(super) const SHARED: Section =
    Section { heading: HEADING, flags: &[PROGRAM, INTERLEAVE, PACK, super::series_flags::DIGESTS] };

const CYCLES: [(&str, Period); 4] = [
    ("month-of-year", Period::MonthOfYear),
    ("season-of-year", Period::SeasonOfYear),
    ("day-of-year", Period::DayOfYear),
    ("hour-of-day", Period::HourOfDay),
];

/// Years begin `lead` months before January.
fn departures(args: &Args, lead: u8) -> Result<Departures> {
    let mut periods = CYCLES.map(|(name, period)| (name, Some(period))).to_vec();
    periods.push(("all", None));
    let (base, standardizes) = (selection::years(args, &BASE)?, args.has(&STANDARDIZE));
    let anomaly = |period| Anomaly {
        period,
        base,
        lead,
        standardizes,
        equal_weights: args.has(&EQUAL_WEIGHTS),
    };
    let anomaly = args.choice(&ANOMALY, &periods)?.map(anomaly);
    ensure!(
        anomaly.is_some() || (base.is_none() && !standardizes),
        "--base and --standardize apply to --anomaly"
    );
    Ok(Departures { anomaly, detrends: args.has(&DETREND) })
}

fn average(args: &Args, request: &Request) -> Result<RecordAverage> {
    let lead = request.hyperslabs.months.map_or(0, |months| months.lead());
    let spans = [
        ("year", Period::Year(lead)),
        ("season", Period::Season),
        ("month", Period::Month),
        ("day", Period::Day),
    ];
    let average = RecordAverage {
        averaging: averaging(args, request)?,
        cyclic_weights: args.has(&PER_RECORD),
        time_weights: args.has(&TIME_WEIGHTS),
        multi_record: args.has(&MULTI_RECORD),
        names_statistic: args.has(&OPERATION),
        departures: departures(args, lead)?,
        by: args.choice(&BY, &[spans, CYCLES].concat())?,
        running: args.parsed(&RUNNING)?,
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
    ensure!(
        !args.has(&CLIMATOLOGY) || !(average.running.is_some() || average.departures.is_asked()),
        "--cb cannot be combined with --anomaly, --detrend or --running"
    );
    ensure!(
        average.can_append() || !args.has(&RECORD_APPEND),
        "--rec_apn takes no anomalies, windows, masks, counts, slopes, second inputs or lists of percentiles; write those to a file, and append that with ncrcat"
    );
    Ok(average)
}

fn averaging(args: &Args, request: &Request) -> Result<Averaging> {
    let asked = arithmetic::asked(args, request, !args.has(&NO_NORMALISATION))?;
    Ok(Averaging { asked, weights: args.parsed(&WEIGHT)?, mask: arithmetic::mask(args)? })
}

fn records(
    args: &Args,
    average: Option<RecordAverage>,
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
        sorts: args.has(&SORT_TIME),
        append,
    }))
}

fn statistics(args: &Args, of_groups: bool, request: Request) -> Result<Box<dyn Operator>> {
    let (averaging, climatology) = (averaging(args, &request)?, args.parsed(&CLIMATOLOGY)?);
    averaging.check()?;
    if let Some(weights) = &averaging.weights {
        weights.check_count(request.inputs.len(), "")?;
    }
    let suffix = args.text(&SUFFIX)?.map(String::from);
    let members = match of_groups {
        true => {
            ensure!(climatology.is_none(), "--cb applies to files, not to --nsm_grp");
            Members::Groups { suffix }
        }
        false => {
            ensure!(suffix.is_none(), "--nsm_sfx needs --nsm_grp");
            Members::Files
        }
    };
    Ok(Box::new(Statistics { request, averaging, members, climatology }))
}

#[derive(Clone, Copy)]
enum SeriesProgram {
    Average,
    Join,
    FileEnsemble,
    GroupEnsemble,
}

const NAMES: [(&str, SeriesProgram); 6] = [
    ("ncra", SeriesProgram::Average),
    ("ncrcat", SeriesProgram::Join),
    ("nces", SeriesProgram::FileEnsemble),
    ("ncea", SeriesProgram::FileEnsemble),
    ("ncfe", SeriesProgram::FileEnsemble),
    ("ncge", SeriesProgram::GroupEnsemble),
];

pub(super) fn build(args: &Args, request: Request) -> Result<Box<dyn Operator>> {
    spelled(args, &PACK, &POLICIES)?;
    let named = args.text(&PROGRAM)?.unwrap_or(args.name);
    let choices = [(&PROGRAM, named), (&OF_FILES, "nces"), (&OF_GROUPS, "ncge")];
    let typed = args.last_of(&choices).unwrap_or(named);
    let (name, program) = (NAMES.into_iter())
        .find(|(name, _)| Path::new(typed).ends_with(name))
        .with_context(|| format!("-Y {typed}: expected ncra, ncrcat, nces, ncfe or ncge"))?;

    let only_average =
        [&[BY, EQUAL_WEIGHTS, KEEP_PARTIAL, PER_RECORD, TIME_WEIGHTS], ALONG_TIME.flags].concat();
    let foreign = match program {
        SeriesProgram::Average => vec![SUFFIX],
        SeriesProgram::Join => [
            &only_average[..],
            &[SUFFIX, WEIGHT, PROMOTE, OPERATION],
            arithmetic::ANALYSES.flags,
            arithmetic::MASKING.flags,
        ]
        .concat(),
        _ => [&only_average[..], &[DROP_OVERLAP, SORT_TIME, RECORD_APPEND]].concat(),
    };
    for flag in foreign {
        ensure!(!args.has(&flag), "{} does not apply to {name}", flag.label());
    }
    match program {
        SeriesProgram::Average => records(args, Some(average(args, &request)?), request),
        SeriesProgram::Join => records(args, None, request),
        SeriesProgram::FileEnsemble => statistics(args, false, request),
        SeriesProgram::GroupEnsemble => statistics(args, true, request),
    }
}
