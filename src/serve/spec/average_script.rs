//! The commands that make what an [`AverageSpec`] asks for.

use std::path::Path;

use anyhow::{Result, bail, ensure};

use super::average::{AverageSpec, AveragedPlace, Baseline, LineStep, Over, YearSpan};
use super::command::{CommandLine, joined, listed};
use super::variable::{ChosenLevels, ChosenVariable, open_variable};
use crate::resources::parallel_map;
use crate::serve::catalog::first_and_last;

/// The series to average, or the one to subtract.
struct AveragedSeries<'a> {
    inputs: &'a [String],
    name: &'a str,
    variable: ChosenVariable,
    years: Option<YearSpan>,
    levels: ChosenLevels,
}

impl AveragedSeries<'_> {
    fn ncra(&self) -> CommandLine {
        CommandLine::new("ncra", Some(self.name))
    }

    fn slope(&self) -> CommandLine {
        self.ncra().with(["-y", "slope", "--significance"])
    }
}

/// Commands that each read what the one before has written.
type CommandChain = Vec<CommandLine>;

pub struct AverageScript<'a> {
    spec: &'a AverageSpec,
    data: &'a Path,
    pub name: String,
    pub text: String,
    /// What it does unasked, in words.
    pub notes: Vec<String>,
}

impl<'a> AverageScript<'a> {
    pub fn new(spec: &'a AverageSpec, data: &'a Path) -> Result<Self> {
        let mut script =
            Self { spec, data, name: String::new(), text: String::new(), notes: Vec::new() };
        let mut series = script.series(&spec.inputs, &spec.variable, spec.years)?;
        series.levels.clone_from(&spec.levels);
        let is_line = spec.over == Over::Area;
        script.name = spec.name(series.variable.has_area())?;
        let mut result =
            if is_line && spec.statistic() == "trend" { "mean" } else { spec.statistic() };
        let chain = if is_line { script.line(&series)? } else { script.map(&series, true)? };
        script.run(chain, &series, result)?;
        if let Some(minus) = &spec.minus {
            script.subtract(minus, &series, result)?;
            result = "difference";
        }
        script.present(&series, result)?;
        Ok(script)
    }

    fn series(
        &self,
        inputs: &'a [String],
        name: &'a str,
        years: Option<YearSpan>,
    ) -> Result<AveragedSeries<'a>> {
        let variable = ChosenVariable::open(self.data, inputs, name)?;
        let base = self.spec.anomaly.and_then(|base| base.years);
        check_times(self.data, inputs, name, [years, base].into_iter().flatten().collect())?;
        Ok(AveragedSeries { inputs, name, variable, years, levels: ChosenLevels::new() })
    }

    fn add(&mut self, line: CommandLine) -> Result<()> {
        self.text += &line.text()?;
        Ok(())
    }

    /// Leaves the last command's output as `stem.nc`.
    fn run(&mut self, chain: CommandChain, series: &AveragedSeries, stem: &str) -> Result<()> {
        let count = chain.len();
        let file =
            |step| if step == count { format!("{stem}.nc") } else { format!("{stem}-{step}.nc") };
        for (step, line) in chain.into_iter().enumerate() {
            let line = if step == 0 {
                line.inputs(self.data, series.inputs)?
            } else {
                line.with([file(step)])
            };
            self.add(line.with([file(step + 1)]))?;
        }
        match count {
            1 => Ok(()),
            _ => self.add(CommandLine::new("rm", None).with((1..count).map(file))),
        }
    }

    /// The years to read, if those of the anomalies' base reach beyond the series' own.
    fn wider_years(&self, series: &AveragedSeries) -> Option<YearSpan> {
        let (own, base) = series.years.zip(self.spec.anomaly?.years)?;
        Some((own.0.min(base.0), own.1.max(base.1))).filter(|all| *all != own)
    }

    fn of_years(&self, line: CommandLine, years: Option<YearSpan>) -> CommandLine {
        let months = (!self.spec.months.is_empty()).then(|| joined(&self.spec.months));
        line.flag("--years", years.map(|(first, last)| joined([first, last])))
            .flag("--months", months)
    }

    /// The start of the command that reads the inputs.
    fn reading(&self, series: &AveragedSeries) -> Result<CommandLine> {
        let line = series.ncra().with(series.variable.level_flags(&series.levels)?);
        Ok(self.of_years(line, self.wider_years(series).or(series.years)))
    }

    fn at_place(&self, line: CommandLine) -> Result<CommandLine> {
        Ok(line.with(match &self.spec.place {
            None => None,
            Some(AveragedPlace::Box(edges)) => Some(format!("--box={}", joined(edges))),
            Some(AveragedPlace::Point(point)) => Some(format!("--point={}", joined(point))),
            Some(AveragedPlace::Region(region)) => Some(format!("--region={}", region.flag()?)),
        }))
    }

    fn as_anomalies(&self, line: CommandLine, period: &str) -> CommandLine {
        let base = self.spec.anomaly.and_then(|base| base.years);
        let line = line.flag("--anomaly", self.spec.anomaly.map(|_| period));
        line.flag("--base", base.map(|(first, last)| joined([first, last])))
    }

    /// With the statistic of the records, which for a trend is their mean.
    fn reducing(&self, line: CommandLine) -> CommandLine {
        let (statistic, weights) = match self.spec.statistic() {
            "mean" | "trend" => ("avg", self.spec.time_weights),
            extreme @ ("min" | "max") => (extreme, false),
            other => (other, self.spec.time_weights),
        };
        line.flag("-y", Some(statistic)).with(weights.then_some("--time-weights"))
    }

    fn map(&self, series: &AveragedSeries, is_placed: bool) -> Result<CommandChain> {
        let mut line = self.as_anomalies(self.reading(series)?, "month-of-year");
        if is_placed {
            line = self.at_place(line)?;
        }
        let mut chain = Vec::new();
        if self.wider_years(series).is_some() {
            chain.push(std::mem::replace(&mut line, self.of_years(series.ncra(), series.years)));
        }
        match self.spec.statistic() {
            // Of yearly means, since the seasons would pass for a trend, and days are not independent.
            "trend" => chain.extend([self.reducing(line).with(["--by", "year"]), series.slope()]),
            _ => chain.push(self.reducing(line)),
        }
        Ok(chain)
    }

    /// `chain` with its place's mean, for which a cell counts by the share of it inside. Stations stay apart.
    fn over_area(&self, mut chain: CommandChain, series: &AveragedSeries) -> Result<CommandChain> {
        let mean = CommandLine::new("ncwa", Some(series.name)).with(["--area-weights", "-a"]);
        match self.spec.is_at_point() || !series.variable.has_area() {
            true => chain[0] = self.at_place(chain[0].clone())?,
            false => chain.push(self.at_place(mean.with([names(series.variable.horizontal())]))?),
        }
        Ok(chain)
    }

    fn line(&self, series: &AveragedSeries) -> Result<CommandChain> {
        let (step, period) = match self.spec.by {
            Some(LineStep::Month) => ("month", "month-of-year"),
            _ => ("year", "all"),
        };
        let steps = self.reducing(self.reading(series)?).with(["--by", step]);
        let mut chain = self.over_area(vec![steps], series)?;
        chain.extend(self.spec.anomaly.map(|_| self.as_anomalies(series.ncra(), period)));
        if self.wider_years(series).is_some() {
            chain.push(self.of_years(CommandLine::new("ncks", Some(series.name)), series.years));
        }
        Ok(chain)
    }

    fn subtract(&mut self, minus: &'a Baseline, first: &AveragedSeries, stem: &str) -> Result<()> {
        let (spec, result) = (self.spec, format!("{stem}.nc"));
        let inputs = minus.inputs.as_ref().unwrap_or(&spec.inputs);
        let name = minus.variable.as_ref().unwrap_or(&spec.variable);
        let mut series = self.series(inputs, name, minus.years)?;
        series.levels = series.variable.levels_like(&first.variable, &first.levels)?;
        let is_map = spec.over == Over::Time && !spec.is_at_point();
        let is_regridded = is_map && first.variable.has_other_grid_than(&series.variable)?;
        let mut chain = match spec.over {
            Over::Time => self.map(&series, !is_regridded)?,
            // This also serves a series that has no whole year, such as a climatology.
            Over::Area if spec.statistic() == "mean" && spec.anomaly.is_none() => {
                self.over_area(self.map(&series, false)?, &series)?
            }
            Over::Area => self.line(&series)?,
        };
        // Without these dimensions it meets every element of the first series, whatever their names.
        let mut single = vec![series.variable.time()];
        single.extend(series.levels.keys().map(String::as_str));
        single.extend(series.variable.horizontal().into_iter().filter(|_| spec.is_at_point()));
        chain.push(CommandLine::new("ncwa", Some(name)).flag("-a", Some(names(single))));
        if *name != spec.variable {
            let renaming = joined([name, &spec.variable].map(|name| listed(name)));
            chain.push(CommandLine::new("ncrename", None).flag("-v", Some(renaming)));
        }
        if is_regridded {
            chain.push(CommandLine::new("ncremap", Some(&spec.variable)).flag("-d", Some(&result)));
            self.notes.push(format!(
                "{} has another grid than {}, and is brought to that one by conservative regridding",
                inputs[0], spec.inputs[0]
            ));
        }
        self.run(chain, &series, "baseline")?;
        let difference = CommandLine::new("ncdiff", Some(&spec.variable));
        self.add(difference.with([&result, "baseline.nc", "difference.nc"]))
    }

    fn present(&mut self, series: &AveragedSeries, stem: &str) -> Result<()> {
        let (spec, result) = (self.spec, format!("{stem}.nc"));
        let (name, is_line) = (Some(&*spec.variable), spec.over == Over::Area);
        let table = |stem: &str| {
            let ends: &[&str] = if stem == "trend" { &["", "_stderr", "_pvalue"] } else { &[""] };
            let columns = joined(ends.iter().map(|end| listed(&spec.variable) + end));
            let files = [format!("{stem}.nc"), format!("{stem}.csv")];
            CommandLine::new("ncks", None).with(files).flag("-v", Some(columns))
        };
        let is_one_number =
            !is_line && (spec.is_at_point() || series.variable.horizontal().is_empty());
        if spec.csv.unwrap_or(spec.is_at_point()) {
            self.add(table(stem))?;
        }
        if is_line && spec.statistic() == "trend" {
            self.add(series.slope().with([&result, "trend.nc"]))?;
            self.add(table("trend"))?;
        }
        if is_one_number {
            return Ok(());
        }
        let mut plot = CommandLine::new("ncplot", name);
        for layer in
            series.variable.layers.iter().filter(|it| !series.levels.contains_key(&it.dimension))
        {
            plot = plot.flag("-d", Some(format!("{},0", listed(&layer.dimension))));
        }
        if let [outer, _] = series.variable.horizontal()[..]
            && is_line
            && !series.variable.has_area()
        {
            plot = plot.flag("-d", Some(format!("{},0", listed(outer))));
        }
        let is_stippled = stem == "trend" && series.variable.horizontal().len() == 2;
        let plot =
            plot.flag("--stipple", is_stippled.then(|| format!("{}_pvalue < 0.05", spec.variable)));
        self.add(plot.with(["--title", &self.name, &result, &format!("{stem}.png")]))
    }
}

fn names(dimensions: Vec<&str>) -> String {
    joined(dimensions.into_iter().map(listed))
}

/// `ncra` would blend files of the same times as an ensemble's members, and pass over a gap within
/// the `periods` under a title that names all their years.
fn check_times(data: &Path, inputs: &[String], name: &str, periods: Vec<YearSpan>) -> Result<()> {
    let dates = parallel_map(0..inputs.len(), |at| {
        let (file, var, _) = open_variable(data, &inputs[at], name)?;
        Ok(first_and_last(&file.dataset, var).map(|dates| (dates, &inputs[at])))
    });
    let mut dates: Vec<_> =
        dates.into_iter().filter_map(Result::transpose).collect::<Result<_>>()?;
    dates.sort_unstable();
    if let Some([(_, one), (_, other)]) = dates.windows(2).find(|pair| pair[0].0 == pair[1].0) {
        bail!(
            "{one} and {other} hold the same times, and would be blended; choose series that follow each other in time, or subtract one from the other"
        );
    }
    let spans: Vec<_> = dates.into_iter().map(|((begins, ends), _)| (begins.0, ends.0)).collect();
    let reach = |year: i32, &(begins, ends): &YearSpan| match begins <= year {
        true => year.max(ends.saturating_add(1)),
        false => year,
    };
    for (first, last) in periods {
        ensure!(first <= last, "the first year, {first}, is after the last");
        let lacking = spans.iter().fold(first, reach);
        ensure!(lacking > last, "the files have no data for {lacking}, within {first} to {last}");
    }
    Ok(())
}
