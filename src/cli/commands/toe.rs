//! toe: find the time of emergence.

use std::path::PathBuf;

use anyhow::{Result, bail, ensure};

use crate::cli::flags::{
    arithmetic, files, inert, metadata, running, selection, storage, treatment,
};
use crate::cli::{Args, Command, CommandKind, Flag, Operands, Section};
use crate::ops::emergence::{Emergence, Ensemble, Settings};
use crate::ops::request::Request;
use crate::ops::{Context, Operator};
use crate::plan::{Plan, Step};
#[cfg(feature = "plot")]
use crate::plot::emergence_report;

const INDEX: Section = Section {
    heading: "The yearly index",
    flags: &[
        Flag::ours(
            "--index",
            "days-above (default), days-below, mean, sum, max, min, max-sum, longest-run-above or longest-run-below",
        )
        .value("NAME"),
        Flag::ours(
            "--threshold",
            "A number in the data's units, one with a unit (25degC, 10mm/day), or each cell's percentile over the history (p95)",
        )
        .value("VALUE"),
        Flag::ours("--window", "The days that max-sum adds up (5)").value("DAYS"),
        Flag::ours("--months", "Keep a season, such as 6,7,8. December joins the following winter").value("MONTH,..."),
        Flag::ours("--max-missing", "A year that lacks more days than this is missing (15)").value("DAYS"),
        Flag::ours("--span-years", "Let a run cross New Year, and count it in the year in which it ends"),
    ],
};

const HISTORY: Flag =
    Flag::ours("--history", "The years that a place is used to (1950,1999)").value("FIRST,LAST");

const METHOD: Section = Section {
    heading: "The method",
    flags: &[
        Flag::ours("--method", "trend (default), snr, ks or departure").value("NAME"),
        HISTORY,
        Flag::ours(
            "--tolerance",
            "trend: the central share of the history that the band holds (0.8)",
        )
        .value("SHARE"),
        Flag::ours(
            "--band",
            "trend: a share of the history's range (default) or of its values (percentile)",
        )
        .value("NAME"),
        Flag::ours(
            "--climatology",
            "trend: the years whose mean starts the projection (1980,2009)",
        )
        .value("FIRST,LAST"),
        Flag::ours("--trend", "trend: the years that give the slope (2006,2099)")
            .value("FIRST,LAST"),
        Flag::ours(
            "--confidence",
            "trend: that of the slope's interval; ks: that of the test (0.95)",
        )
        .value("SHARE"),
        Flag::ours("--start", "trend: the first year of the projection (2001)").value("YEAR"),
        Flag::ours("--years", "trend: the length of the projection (200)").value("YEARS"),
        Flag::ours("--ratio", "snr: the ratio of signal to noise that counts as emergence (2)")
            .value("RATIO"),
        Flag::ours("--ks-window", "ks: the years in a window (20)").value("YEARS"),
        Flag::ours(
            "--min-years",
            "ks, departure: the least number of years with data after the date (10)",
        )
        .value("YEARS"),
    ],
};

const GLOBAL: Flag =
    Flag::ours("--global", "snr: a file with the global mean series to regress on").value("FILE");
const INDEX_ONLY: Flag = Flag::ours("--index-only", "Write the yearly index and apply no method");
const ENSEMBLE: Flag = Flag::ours("--ensemble", "Summarise several models' outputs of toe");
const PLOT: Flag = Flag::ours("--plot", "Also draw the maps, as PNG, SVG or PDF").value("FILE");
const PROVENANCE: Flag =
    Flag::ours("--provenance", "Also write the inputs, parameters and timings as JSON")
        .value("FILE");

const OVERLAP: Section = Section { heading: INDEX.heading, flags: &[arithmetic::DROP_OVERLAP] };
const GLOBAL_MEAN: Section = Section { heading: METHOD.heading, flags: &[GLOBAL] };
const RESULTS: Section =
    Section { heading: "Results", flags: &[INDEX_ONLY, ENSEMBLE, PLOT, PROVENANCE] };

// The shared -h is also spelled --history, which here names the period, so toe has its own -h.
const NO_HISTORY: Flag =
    Flag::nco("-h --hst", "Do not record the command and the inputs in the output");
const NO_RECORD: Section = Section { flags: &[NO_HISTORY], ..metadata::ATTRIBUTES };

pub const COMMAND: Command = Command {
    names: &["toe", "nctoe"],
    about: "Find the time of emergence",
    description: "Finds, for each cell, the year in which a climate signal leaves the range that the place is used to. \
        It reduces the inputs, in any order, to one number a year in a single pass, and analyses each cell's series. \
        The output keeps that yearly index and is itself a valid input, whose settings serve as the defaults.",
    usage: "in.nc... out.nc",
    common: "-v --index --threshold --months --method --history --index-only --plot --ensemble -O --dry-run",
    examples: &[
        (
            "When do hot days emerge?",
            "toe -v tasmax --threshold 25degC --plot toe.png tasmax_*.nc toe.nc",
        ),
        (
            "Try another tolerance without reading the daily data again",
            "toe --tolerance 0.9 toe.nc wider.nc",
        ),
        (
            "The wettest five days, by signal to noise",
            "toe -v pr --index max-sum --method snr pr_*.nc rx5day.nc",
        ),
        ("Summarise several models", "toe --ensemble a.nc b.nc c.nc all.nc"),
    ],
    flags: &[&[
        INDEX,
        OVERLAP,
        METHOD,
        GLOBAL_MEAN,
        RESULTS,
        arithmetic::DECODING,
        selection::VARIABLES,
        selection::HYPERSLABS,
        treatment::PLACES,
        treatment::UNITS,
        files::FILES,
        files::SERIES,
        files::APPENDING,
        storage::FORMAT,
        storage::LAYOUT,
        NO_RECORD,
        metadata::ATTRIBUTE_EDITS,
        metadata::FILE_LIST,
        running::THREADED,
        running::RUNNING,
        files::URLS,
        inert::SHARED,
    ]],
    kind: CommandKind::Operator { operands: Operands::MANY, build },
};

enum ToeMode {
    OneModel(Emergence),
    Ensemble(Ensemble),
}

/// An analysis with the picture and the provenance that follow it.
struct ToeOperator {
    analysis: ToeMode,
    picture: Option<PathBuf>,
    provenance: Option<PathBuf>,
    command: String,
}

fn build(args: &Args, mut request: Request) -> Result<Box<dyn Operator>> {
    request.provenance.command.take_if(|_| args.has(&NO_HISTORY));
    let mut typed = Vec::new();
    for flag in INDEX.flags.iter().chain(METHOD.flags) {
        if let Some(text) = args.text(flag)? {
            let name = flag.label().trim_start_matches('-');
            Settings::default().set(name, text)?;
            typed.push((name.to_owned(), text.to_owned()));
        }
    }
    let index_only = args.has(&INDEX_ONLY);
    // The history also serves percentile thresholds.
    let of_method = METHOD.flags.iter().filter(|&flag| *flag != HISTORY);
    if let Some(flag) =
        of_method.chain([&GLOBAL, &ENSEMBLE, &PLOT]).find(|flag| index_only && args.has(flag))
    {
        bail!("--index-only applies no method, so it takes no {}", flag.label());
    }
    let analysis = if args.has(&ENSEMBLE) {
        if let Some(flag) =
            INDEX.flags.iter().chain(METHOD.flags).chain([&GLOBAL]).find(|flag| args.has(flag))
        {
            bail!(
                "--ensemble takes finished analyses; give {} to the run for each model",
                flag.label()
            );
        }
        ToeMode::Ensemble(Ensemble { request })
    } else {
        ToeMode::OneModel(Emergence {
            request,
            typed,
            global: args.path(&GLOBAL),
            drop_overlap: args.has(&arithmetic::DROP_OVERLAP),
            index_only,
        })
    };
    Ok(Box::new(ToeOperator {
        analysis,
        picture: args.path(&PLOT),
        provenance: args.path(&PROVENANCE),
        command: args.line.clone(),
    }))
}

impl ToeOperator {
    fn request(&self) -> &Request {
        match &self.analysis {
            ToeMode::OneModel(Emergence { request, .. })
            | ToeMode::Ensemble(Ensemble { request }) => request,
        }
    }

    fn check_side_files(&self, context: &Context) -> Result<()> {
        let all = [self.reads(), self.writes()].concat();
        for path in self.picture.iter().chain(&self.provenance) {
            ensure!(
                all.iter().filter(|&other| other == path).count() == 1,
                "{} is named for two files",
                path.display()
            );
            self.request().ensure_replaceable(path, context)?;
            context.files.permit(path, true)?;
        }
        Ok(())
    }
}

impl Operator for ToeOperator {
    fn plan(&self, context: &Context) -> Result<Plan> {
        self.check_side_files(context)?;
        let mut record = match &self.analysis {
            ToeMode::OneModel(emergence) => emergence.plan(context)?,
            ToeMode::Ensemble(ensemble) => ensemble.plan(context)?,
        };
        let output = record
            .steps()
            .find_map(|step| if let Step::Write(output) = step { Some(output) } else { None });
        if let Some((picture, output)) = self.picture.clone().zip(output) {
            let report = emergence_report(output, picture, context)?;
            record.push("plot", [Step::Report(report)]);
        }
        let outputs = self.request().writes().into_iter().chain(self.picture.clone()).collect();
        Ok(match &self.provenance {
            Some(path) => record.into_timed_plan(path, &self.command, outputs, context),
            None => record.into_plan(),
        })
    }

    fn reads(&self) -> Vec<PathBuf> {
        match &self.analysis {
            ToeMode::OneModel(emergence) => emergence.reads(),
            ToeMode::Ensemble(ensemble) => ensemble.request.reads(),
        }
    }

    fn writes(&self) -> Vec<PathBuf> {
        self.request()
            .writes()
            .into_iter()
            .chain(self.picture.clone())
            .chain(self.provenance.clone())
            .collect()
    }
}

#[cfg(not(feature = "plot"))]
fn emergence_report(
    _: &crate::plan::Output,
    _: PathBuf,
    _: &Context,
) -> Result<crate::plan::Report> {
    anyhow::bail!("--plot needs a build with the plot feature")
}
