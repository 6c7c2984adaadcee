//! ncclimo: climatologies, and each variable's series.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

use super::climo_flags::*;
use crate::cf::models::{cesm, mpas};
use crate::cli::flags::workflow::{self, path};
use crate::cli::flags::{regrid, running};
use crate::cli::{Args, Command, CommandKind, Flag, InputCount, Operands};
use crate::ops::Operator;
use crate::ops::climo::{
    Averages, Climo, ClimoKind, ClimoTask, DatedName, Extension, FileChoice, Folders, InputFiles,
    MonthSpan, NamedPeriod, RecordLength, RegionalSeries, Splitting, YearMonth,
};
use crate::ops::request::Request;

const MAX_YEAR: i32 = 999_999;
const USUAL_YEARS_A_FILE: usize = 50;

pub const COMMAND: Command = Command {
    names: &["ncclimo"],
    about: "Make climatologies, or split a run into series",
    description: "Writes the mean of each month, of the seasons and of the year over some years of a run, from one read \
        of each input; or each variable's series in a file of its own. It can regrid what it writes. An output that \
        exists is replaced.",
    usage: "[in.nc...]",
    common: "-c -s -e -i -o -P -v -r -O --split --dry-run",
    examples: &[
        (
            "The 17 climatologies of thirty years",
            "ncclimo -P eam -c CASE -s 1985 -e 2014 -i run -o climo",
        ),
        (
            "Two variables as series",
            "ncclimo --split -v TS,PRECT -s 1985 -e 2014 -o series run/*.h0.*.nc",
        ),
        (
            "Climatologies on another grid too",
            "ncclimo -c CASE -s 1985 -e 2014 -i run -o native -r map.nc -O regridded",
        ),
        (
            "The mean daily cycle of each month",
            "ncclimo -C hfc -c CASE -v PRECT -s 1985 -e 2014 run/*.h4.*.nc",
        ),
    ],
    flags: &[SECTIONS, workflow::SHARED, &[RUNNING, running::RUNNING]],
    kind: CommandKind::Operator {
        operands: Operands { inputs: InputCount::Own(takes_list), needs_output: false },
        build,
    },
};

#[derive(Clone, Copy, PartialEq, Eq)]
enum ClimoMode {
    Monthly,
    Annual,
    Daily,
    Diurnal,
    ShortRecords,
}

const MODES: [(&str, ClimoMode); 5] = [
    ("mth month monthly", ClimoMode::Monthly),
    ("ann annual yearly year", ClimoMode::Annual),
    ("dly daily doy day", ClimoMode::Daily),
    ("hfc high_frequency_climo hgh_frq_clm", ClimoMode::Diurnal),
    ("hfs high_frequency_splitter hgh_frq_spl", ClimoMode::ShortRecords),
];

/// The choice that has the flag's value, in any case, among its spellings.
fn chosen<T: Copy>(args: &Args, flag: &Flag, choices: &[(&str, T)]) -> Result<Option<T>> {
    let Some(word) = regrid::name(args, flag)? else { return Ok(None) };
    let found =
        choices.iter().find(|(words, _)| words.split(' ').any(|it| it.eq_ignore_ascii_case(&word)));
    let known = Vec::from_iter(choices.iter().filter_map(|(words, _)| words.split(' ').next()));
    found
        .map(|it| Some(it.1))
        .with_context(|| format!("{} {word}: expected one of {}", flag.label(), known.join(", ")))
}

fn mode(args: &Args) -> Result<ClimoMode> {
    Ok(chosen(args, &MODE, &MODES)?.unwrap_or(ClimoMode::Monthly))
}

/// A number, unless the flag is absent or empty.
fn number<T: std::str::FromStr<Err: std::fmt::Display>>(
    args: &Args,
    flag: &Flag,
) -> Result<Option<T>> {
    if path(args, flag).is_some() { args.parsed(flag) } else { Ok(None) }
}

/// A command that names its inputs itself must not wait on a pipe that it has inherited.
fn takes_list(args: &Args) -> bool {
    let has_patterns = patterns(args).is_ok_and(|patterns| !patterns.is_empty());
    let is_named =
        (has_patterns && path(args, &INPUTS).is_some()) || path(args, &PREVIOUS_LAST).is_some();
    args.has(&workflow::LIST) || !(is_named || args.has(&workflow::NO_LIST))
}

/// That of `-m`, or else that which `-P` implies.
fn model(args: &Args) -> Result<Option<String>> {
    let implied =
        regrid::name(args, &regrid::PROCEDURE)?.and_then(|name| cesm::model_in_names(&name));
    Ok(regrid::name(args, &MODEL)?.or(implied))
}

/// What the inputs may be called, the likeliest first. None if the flags do not tell.
fn patterns(args: &Args) -> Result<Vec<DatedName>> {
    let (case, model, mode) = (regrid::name(args, &CASE)?, model(args)?, mode(args)?);
    if !matches!(mode, ClimoMode::Monthly | ClimoMode::Annual) {
        return Ok(Vec::new());
    } else if let Some((pattern, _)) = case.as_ref().and_then(|case| DatedName::of(Path::new(case)))
    {
        return Ok(vec![pattern]);
    }
    let (stream, is_annual) = (regrid::name(args, &HISTORY)?, mode == ClimoMode::Annual);
    let (start, stream) = (case.as_ref().map(|case| format!("{case}.")), stream.as_deref());
    if let Some((before, after)) =
        model.as_deref().and_then(|model| mpas::file_name(model, is_annual))
    {
        let starts = start.into_iter().chain([String::new()]);
        return Ok(starts.map(|start| DatedName::new(start + &before, after)).collect());
    }
    let models = model.as_deref().map_or(cesm::ATMOSPHERES.to_vec(), |model| vec![model]);
    let pattern = |model| {
        let (before, after) = cesm::file_name(model, stream, is_annual);
        Some(DatedName::new(start.clone()? + &before, after))
    };
    Ok(models.into_iter().filter_map(pattern).collect())
}

fn build(args: &Args, mut request: Request) -> Result<Box<dyn Operator>> {
    workflow::complete(args, &mut request)?;
    // Workflows also separate names by blanks.
    let words = |names: &[String]| {
        Vec::from_iter(names.iter().flat_map(|it| it.split_whitespace()).map(String::from))
    };
    request.extraction.variables = words(&request.extraction.variables);
    request.extraction.exclude &= !request.extraction.variables.is_empty();
    request.provenance.listed_inputs.clear();
    let (mode, model, mut regrid) =
        (mode(args)?, model(args)?, regrid::options(args, request.missing)?);
    if let Some(model) = model
        .as_deref()
        .filter(|it| !args.has(&regrid::PROCEDURE) && mpas::file_name(it, false).is_some())
    {
        regrid.procedure = model.parse().unwrap_or_default();
    }
    let splits = args.has(&SPLIT)
        || mode == ClimoMode::ShortRecords
        || (mode == ClimoMode::Monthly && path(args, &YEARS_A_FILE).is_some());
    let span =
        span(args, [year(args, &FIRST_YEAR)?.unwrap_or(1), year(args, &LAST_YEAR)?.unwrap_or(2)])?;
    ensure!(
        span.count() % 12 == 0 || (splits && mode != ClimoMode::Annual),
        "{} to {} is no whole number of years, which only a series of months can do without",
        span.first,
        span.last
    );
    let directory = |flag| path(args, flag).unwrap_or_else(|| PathBuf::from("."));
    let folders = Folders { native: directory(&OUTPUTS), regridded: path(args, &REGRIDDED) };
    let choice = match (std::mem::take(&mut request.inputs), patterns(args)?) {
        (listed, _) if !listed.is_empty() => FileChoice::Listed(listed),
        (_, patterns) if !patterns.is_empty() => FileChoice::Dated(patterns),
        _ if path(args, &INPUTS).is_some() => FileChoice::Every,
        _ if path(args, &PREVIOUS_LAST).is_some() => FileChoice::Listed(Vec::new()),
        _ => bail!(
            "no input is named by -c and -i, by operands or on standard input; see ncclimo --help"
        ),
    };
    let (task, case) = match splits {
        true => (ClimoTask::Split(splitting(args)?), String::new()),
        false => (ClimoTask::Average(averages(args, mode, span, &folders)?), case(args, model)?),
    };
    Ok(Box::new(Climo {
        request,
        inputs: InputFiles { directory: directory(&INPUTS), choice },
        record_length: match mode {
            ClimoMode::Monthly => RecordLength::Monthly,
            ClimoMode::Annual => RecordLength::Yearly,
            _ => RecordLength::Finer,
        },
        span,
        case,
        folders,
        extra: words(&args.list(&EXTRA)?),
        regrid,
        task,
    }))
}

/// A flag's value that becomes a part of the outputs' names.
fn part_of_name(args: &Args, flag: &Flag) -> Result<Option<String>> {
    let name = regrid::name(args, flag)?;
    ensure!(
        name.as_ref().is_none_or(|name| !name.contains('/')),
        "{} is a part of file names, and takes no directory; give those to -i and -o",
        flag.label()
    );
    Ok(name)
}

fn case(args: &Args, model: Option<String>) -> Result<String> {
    let of_example =
        |case: String| DatedName::of(Path::new(&case)).map_or(case, |it| it.0.prefix().to_owned());
    let case = part_of_name(args, &FAMILY)?.or(part_of_name(args, &CASE)?.map(of_example));
    let case = case.or(model.filter(|model| mpas::file_name(model, false).is_some()));
    case.context("the outputs need a name; give -c or -f")
}

fn year(args: &Args, flag: &Flag) -> Result<Option<i32>> {
    let year = number(args, flag)?;
    ensure!(
        year.is_none_or(|year| (0..=MAX_YEAR).contains(&year)),
        "{}: a year is from 0 to {MAX_YEAR}",
        flag.label()
    );
    Ok(year)
}

fn span(args: &Args, [first, last]: [i32; 2]) -> Result<MonthSpan> {
    let is_continuous =
        chosen(args, &WINTER, &[("sdd jfd", false), ("scd djf", true)])? == Some(true);
    let usual = if is_continuous { [12, 11] } else { [1, 12] };
    let month = |flag: &Flag, usual: u8| {
        let month = number(args, flag)?.unwrap_or(usual);
        ensure!((1..=12).contains(&month), "{}: a month is from 1 to 12", flag.label());
        ensure!(
            !is_continuous || month == usual,
            "-a scd runs from December to November, whatever {} says",
            flag.label()
        );
        Ok(month)
    };
    MonthSpan::new(
        YearMonth::new(first - i32::from(is_continuous), month(&FIRST_MONTH, usual[0])?),
        YearMonth::new(last, month(&LAST_MONTH, usual[1])?),
    )
}

fn ensure_absent(args: &Args, flags: &[Flag], scope: &str) -> Result<()> {
    let is_given = |flag: &&Flag| {
        args.has(flag) && (flag.value == crate::cli::FlagValue::None || path(args, flag).is_some())
    };
    flags
        .iter()
        .find(is_given)
        .map_or(Ok(()), |flag| bail!("{} applies only to {scope}", flag.label()))
}

fn has_links(args: &Args) -> Result<bool> {
    let typed = chosen(args, &LINKS, &[("Yes", true), ("No", false)])?.unwrap_or(false);
    Ok(args.last_of(&[(&LINKS, typed), (&WITH_LINKS, true), (&NO_LINKS, false)]).unwrap_or(false))
}

const EXTENDING: [Flag; 5] =
    [PREVIOUS_LAST, PREVIOUS, PREVIOUS_REGRIDDED, EXTENDED, EXTENDED_REGRIDDED];

fn splitting(args: &Args) -> Result<Splitting> {
    ensure_absent(args, &[&[SEASONS, PREVIOUS_FIRST][..], &EXTENDING].concat(), "climatologies")?;
    ensure!(!has_links(args)?, "-l applies only to climatologies");
    let sums = [("avg average mean", false), ("sum integral total ttl", true)];
    let sums = chosen(args, &STATISTIC, &sums)?.or(args.has(&REGIONAL).then_some(false));
    // NCO hands the factor to ncap2, whose floats end in a letter.
    let scale = |text: String| {
        let scale = text.trim_end_matches(['f', 'F', 'd', 'D']).parse().ok();
        let scale = scale.filter(|scale: &f64| scale.is_normal());
        scale.with_context(|| format!("--sum_scl {text}: expected a number other than 0"))
    };
    let scale = regrid::name(args, &SCALE)?.map(scale).transpose()?.unwrap_or(1.0);
    ensure!(sums == Some(true) || scale == 1.0, "--sum_scl applies only to --rgn_stt=sum");
    let (areas, keeps_native) = (regrid::name(args, &AREAS)?, !args.has(&NO_NATIVE));
    ensure!(
        keeps_native || sums.is_none(),
        "--no_ntv_tms would replace the series of --rgn_avg; give one"
    );
    Ok(Splitting {
        years_a_file: number(args, &YEARS_A_FILE)?.map_or(USUAL_YEARS_A_FILE, NonZeroUsize::get),
        family: part_of_name(args, &FAMILY)?,
        keeps_native,
        regional: sums.map(|sums| RegionalSeries { sum_scale: sums.then_some(scale), areas }),
    })
}

fn averages(args: &Args, mode: ClimoMode, span: MonthSpan, folders: &Folders) -> Result<Averages> {
    ensure_absent(args, &[NO_NATIVE, REGIONAL, STATISTIC, SCALE], "series; add --split")?;
    let periods = || NamedPeriod::with_seasons(args.text(&SEASONS)?.filter(|it| !it.is_empty()));
    let (steps, links) = (number(args, &STEPS)?.map(NonZeroUsize::get), has_links(args)?);
    let kind = match mode {
        ClimoMode::Monthly => ClimoKind::Monthly(periods()?),
        ClimoMode::Annual => ClimoKind::Annual,
        ClimoMode::Daily => ClimoKind::Daily(steps.unwrap_or(1)),
        ClimoMode::Diurnal | ClimoMode::ShortRecords => ClimoKind::Diurnal(periods()?, steps),
    };
    if matches!(mode, ClimoMode::Annual | ClimoMode::Daily) {
        ensure_absent(args, &[SEASONS], "the modes mth and hfc")?;
    }
    ensure!(!links || mode != ClimoMode::Daily, "-l does not apply to the mode dly");
    let extension = extension(args, span, folders)?;
    ensure!(
        extension.is_none() || mode == ClimoMode::Monthly,
        "-S applies only to monthly climatologies"
    );
    Ok(Averages { kind, extension, links })
}

fn extension(args: &Args, current: MonthSpan, folders: &Folders) -> Result<Option<Extension>> {
    let Some(first) = year(args, &PREVIOUS_FIRST)? else {
        return ensure_absent(args, &EXTENDING, "extending a climatology; add -S").map(|()| None);
    };
    let last = year(args, &PREVIOUS_LAST)?;
    let before = current.first.plus(-1).year();
    let span = span(args, [first, last.unwrap_or(before)]).context("-S")?;
    // Directories that are not named are those of the climatology before.
    let beside = |usual: &Folders, native, regridded| match path(args, native) {
        Some(native) => Folders { native, regridded: path(args, regridded) },
        None => Folders {
            regridded: path(args, regridded).or(usual.regridded.clone()),
            ..usual.clone()
        },
    };
    let previous = beside(folders, &PREVIOUS, &PREVIOUS_REGRIDDED);
    let native = path(args, &INPUTS).unwrap_or_else(|| PathBuf::from("."));
    Ok(Some(Extension {
        span,
        extended: beside(&previous, &EXTENDED, &EXTENDED_REGRIDDED),
        previous,
        current: last.map(|_| Folders { native, ..folders.clone() }),
    }))
}
