//! Plans a whole analysis: thresholds, the yearly index, the maps, and the output.

use std::path::PathBuf;

use anyhow::{Context as _, Result, ensure};

use super::coverage;
use super::index::{Definition, IndexKind, YearlyIndex, Years};
use super::input::{DatedInput, InputChoice};
use super::maps::{self, MapVariable, Units};
use super::method::{Analysis, EmergenceStatus};
use super::output::Document;
use super::parameters::{Method, Parameters, YearRange};
use super::provenance::RecordedPlan;
use super::settings::{Settings, attribute, global, is_output};
use crate::cf::{MissingRule, Quantity, Source};
use crate::dataset::{DataType, FieldRef, Header, InMemory, Values, Work};
use crate::io::Dataset;
use crate::ops::Context;
use crate::ops::arithmetic::decoded;
use crate::ops::extraction::Extraction;
use crate::ops::hyperslab::Hyperslabs;
use crate::ops::request::Request;
use crate::plan::{self, Gaps, Notices, Report, Step};

/// The variable in which an output keeps the global mean that `snr` regressed on.
pub(super) const GLOBAL_MEAN: &str = "global_mean";

pub struct Emergence {
    pub request: Request,
    /// Flags that [`Settings::set`] takes, each a name and its text.
    pub typed: Vec<(String, String)>,
    /// A file with a global mean series.
    pub global: Option<PathBuf>,
    /// Take each time that repeats from the file that begins earlier.
    pub drop_overlap: bool,
    /// Write the yearly index, and apply no method.
    pub index_only: bool,
}

impl Emergence {
    pub fn reads(&self) -> Vec<PathBuf> {
        self.request.reads().into_iter().chain(self.global.clone()).collect()
    }

    pub fn plan(&self, context: &Context) -> Result<RecordedPlan> {
        let Self { request, .. } = self;
        let mut record =
            RecordedPlan::begin(request.inputs.iter().chain(&self.global).cloned().collect());
        request.writable_output(context)?;
        let dataset = context.files.open(request.first_input()?)?;
        let saved = self.saved_settings(&dataset)?;
        let settings = Settings::resolve(
            saved.as_ref(),
            &self.typed,
            self.request.as_stored(),
            &context.notices,
        )?;
        let parameters = &settings.parameters;
        ensure!(
            !self.index_only
                || settings.definition.has_percentile()
                || self.typed.iter().all(|(name, _)| name != "history"),
            "--index-only takes --history only for a percentile threshold, such as --threshold p95"
        );

        // The mean of a year's one saved value is that value, so both kinds of input share a path.
        let (extraction, definition) = match saved {
            Some(_) => (named("/index"), yearly_mean()),
            None => (request.extraction.clone(), settings.definition.clone()),
        };
        let choice = InputChoice {
            extraction: &extraction,
            hyperslabs: &request.hyperslabs,
            missing: request.missing,
            drop_overlap: self.drop_overlap,
        };
        let input = DatedInput::open(dataset.clone(), &request.inputs, &choice, context)?;
        let timeline = Years::new(&input, &definition, &context.notices)?;
        let years = timeline.period;
        let periods = match self.index_only {
            true => Vec::from_iter(
                definition.has_percentile().then_some(("history", parameters.history)),
            ),
            false => parameters.periods(),
        };
        coverage::check(&periods, &timeline.years_where(|year| !year.steps.is_empty()))?;
        let is_used =
            |year| self.index_only || periods.iter().any(|(_, it)| it.years().contains(&year));
        warn_of_lacking(&timeline, &settings.definition, is_used, &input.label(), &context.notices);
        let analysis =
            (!self.index_only).then(|| Analysis::new(parameters.clone(), years)).transpose()?;
        let YearlyIndex { values: index, percentiles, check } =
            YearlyIndex::new(&input, timeline, &definition, parameters.history, &context.notices)?;
        let (mut world, mut maps) = (None, Vec::new());
        if let Some(analysis) = analysis {
            world = self.global_mean(&dataset, saved.is_some(), parameters, years, context)?;
            maps = maps::analyse(index.clone(), analysis, world.clone());
        }

        let header = input.first.header();
        let own = &input.variable().attributes;
        let ((meaning, units), name) = match saved {
            Some(_) => (
                (own.long_name().unwrap_or_default(), Quantity::of(own)),
                global(header).text(&attribute("variable")).unwrap_or_default(),
            ),
            None => (definition.describe(input.variable()), input.label()),
        };
        let mut document =
            Document::new(request, context, &input.first, input.var, Some(input.time_dimension()))?;
        document.add_years(years, input.time_dimension(), input.dates()?.units()?)?;
        for (map, values) in &maps {
            document.add_map(map, &units, values.clone());
        }
        let thresholds = percentiles.clone().map(|field| (field, Quantity::of(own)));
        if let Some((field, units)) =
            if saved.is_some() { saved_thresholds(&input)? } else { thresholds }
        {
            let map = MapVariable {
                name: "threshold",
                long_name: "percentile threshold",
                ty: DataType::Double,
                units: Units::Index,
            };
            document.add_map(&map, &units, field);
        }
        if let Some(world) = world.clone() {
            document.add_series(GLOBAL_MEAN, "yearly global mean", &Quantity::default(), world);
        }
        document.add_series("index", &meaning, &units, index.clone());
        let (entries, title, summary) = match self.index_only {
            true => (
                settings.index_entries(),
                "Yearly index",
                format!("For {} to {}", years.first, years.last),
            ),
            false => (settings.entries(), "Time of emergence", summary(parameters)),
        };
        record.attach(
            [vec![("variable", name)], entries].concat(),
            request.provenance.command.as_deref(),
            document.global(),
            &context.files,
        );
        let output = document.finish(&format!("{title}: {meaning}"), &summary)?;

        if percentiles.is_some() {
            record.compute("threshold", &percentiles, None);
        }
        record.compute("index", [&index].into_iter().chain(&world), check);
        if !self.index_only {
            let check = check_for_data(&maps, input.label(), &context.notices);
            record.compute("analysis", maps.iter().map(|(_, values)| values), Some(check));
        }
        record.push("write", [Step::Write(output)]);
        Ok(record)
    }

    /// The settings of the input, if it is an earlier output whose index is to be analysed again.
    fn saved_settings(&self, dataset: &Dataset) -> Result<Option<Settings>> {
        let (header, path) = (&dataset.header, dataset.path.display());
        let Some(saved) = Settings::saved(header).with_context(|| path.to_string())? else {
            ensure!(
                !is_output(header),
                "{path} is an output of toe without a yearly index to analyse"
            );
            return Ok(None);
        };
        ensure!(
            self.request.inputs.len() == 1,
            "{path} is an output of toe; analyse it alone, or several with --ensemble"
        );
        let original = global(header).text(&attribute("variable")).unwrap_or_default();
        let is_index = |name: &String| name == "index" || *name == original;
        ensure!(
            self.request.extraction.variables.iter().all(is_index)
                && !self.request.extraction.exclude,
            "{path} is an output of toe, with the index of {original} alone; leave out -v"
        );
        Ok(Some(saved))
    }

    /// The yearly global mean: that of `--global`, or else the one saved.
    fn global_mean(
        &self,
        input: &Dataset,
        is_saved: bool,
        parameters: &Parameters,
        years: YearRange,
        context: &Context,
    ) -> Result<Option<FieldRef>> {
        let is_snr = parameters.method == Method::Snr;
        ensure!(is_snr || self.global.is_none(), "--global serves --method snr only");
        let (dataset, extraction) = match &self.global {
            Some(path) => (context.files.open(path)?, Extraction::default()),
            None if is_snr
                && is_saved
                && input.header.find_variable(Header::ROOT, GLOBAL_MEAN).is_some() =>
            {
                (input.clone(), named(GLOBAL_MEAN))
            }
            None => return Ok(None),
        };
        let path = dataset.path.clone();
        let choice = InputChoice {
            extraction: &extraction,
            hyperslabs: &Hyperslabs::default(),
            missing: self.request.missing,
            drop_overlap: self.drop_overlap,
        };
        let plan = plan_global_mean(dataset, &choice, parameters.history, years, context);
        plan.map(Some).with_context(|| {
            format!(
                "--global {}, which must hold one series (ncks -v and ncwa make one)",
                path.display()
            )
        })
    }
}

fn named(variable: &str) -> Extraction {
    Extraction { variables: vec![variable.to_owned()], ..Extraction::default() }
}

fn yearly_mean() -> Definition {
    Definition { kind: IndexKind::Mean, ..Definition::default() }
}

/// Floats for each of `years`, NaN beyond those of the file.
fn plan_global_mean(
    dataset: Dataset,
    choice: &InputChoice,
    history: YearRange,
    years: YearRange,
    context: &Context,
) -> Result<FieldRef> {
    let paths = [dataset.path.clone()];
    let input = DatedInput::open(dataset, &paths, choice, context)?;
    let (label, definition) = (input.label(), yearly_mean());
    let cells = input.data.field.elements() / input.dates()?.len();
    ensure!(cells == 1, "{label} has {cells} values at each time");
    let timeline = Years::new(&input, &definition, &context.notices)?;
    coverage::check(&[("history", history)], &timeline.years_where(|year| !year.steps.is_empty()))?;
    let own = timeline.period;
    let index = YearlyIndex::new(&input, timeline, &definition, history, &context.notices)?.values;
    let series = plan::arrange(index, &[own.count()], &[Some(0)]);
    let padded =
        plan::concat(0, vec![series, InMemory::field(&[1], Values::from_slice(&[f32::NAN]))]);
    let position =
        |year: i32| usize::try_from(year - own.first).unwrap_or(usize::MAX).min(own.count());
    Ok(plan::select(padded, vec![years.years().map(position).collect()]))
}

/// The percentile thresholds that a saved index was counted against, and their units.
fn saved_thresholds(input: &DatedInput) -> Result<Option<(FieldRef, Quantity)>> {
    let header = input.first.header();
    let cells = input.variable().dims.iter().filter(|&&dim| dim != input.time_dimension());
    let found = header.find_variable(Header::ROOT, "threshold");
    let Some(var) = found.filter(|&var| header.variables[var].dims.iter().eq(cells)) else {
        return Ok(None);
    };
    let values = decoded(&input.first, var, MissingRule::Standard, &Notices::default())?;
    let units = input.first.view().quantity(var);
    Ok(Some((values.remarked(DataType::Double, Gaps::NAN).field, units)))
}

/// Warns of years that are used and are missing everywhere.
fn warn_of_lacking(
    timeline: &Years,
    definition: &Definition,
    is_used: impl Fn(i32) -> bool,
    label: &str,
    notices: &Notices,
) {
    let mut lacking = timeline.years_where(|year| year.steps.len() < year.needed);
    // The first winter always lacks its December, which needs no warning.
    let is_winter = definition.months.months().any(|(_, before)| before > 0);
    lacking.retain(|&year| !is_winter || year != timeline.period.first);
    lacking.retain(|&year| is_used(year));
    if !lacking.is_empty() {
        notices.warn(format!(
            "{label}: the inputs lack too much of {}, which count as missing",
            coverage::describe(&lacking)
        ));
    }
}

/// Warns if no cell has data, as when the values of a scenario begin after the history period.
fn check_for_data(maps: &[(MapVariable, FieldRef)], label: String, notices: &Notices) -> Report {
    let status = maps
        .iter()
        .find(|(map, _)| map.name == MapVariable::STATUS.name)
        .map(|(_, status)| status.clone());
    let notices = notices.clone();
    Report::new(Work::default(), move |_| {
        let flags = status.context("the method gives no status")?.read_all()?;
        if flags
            .as_slice()
            .iter()
            .all(|&flag| EmergenceStatus::from_flag(flag) == EmergenceStatus::NoData)
        {
            notices.warn(format!("{label}: no cell has enough years with values in the periods analysed; see --history and --max-missing"));
        }
        Ok(())
    })
}

fn summary(parameters: &Parameters) -> String {
    let Parameters { history, tolerance, trend, confidence, ratio, ks_window, .. } = parameters;
    let percent = |share: f64| (share * 1e6).round() / 1e4;
    let history = format!("{} to {}", history.first, history.last);
    match parameters.method {
        Method::Trend => format!(
            "Trend of {} to {} ({}% confidence) against the central {}% of the {} of {history}",
            trend.first,
            trend.last,
            percent(*confidence),
            percent(*tolerance),
            if parameters.band == super::Band::Range { "range" } else { "values" }
        ),
        Method::Snr => format!("Signal-to-noise ratio above {ratio}, relative to {history}"),
        Method::Ks => format!(
            "Kolmogorov-Smirnov test of {ks_window}-year windows against {history}, at {}%",
            percent(1.0 - confidence)
        ),
        Method::Departure => format!("Lasting departure from the extremes of {history}"),
    }
}
