//! Several models' times of emergence as one: the median, the central two thirds, and agreement.

use anyhow::{Context as _, Result, ensure};

use super::maps::{MapVariable, Units};
use super::method::EmergenceStatus;
use super::output::Document;
use super::provenance::RecordedPlan;
use super::settings::{Settings, as_flag, global, is_output};
use crate::cf::Quantity;
use crate::dataset::{DataType, Header};
use crate::io::Dataset;
use crate::kernel::series::quantile;
use crate::ops::Context;
use crate::ops::extraction::Extraction;
use crate::ops::request::Request;
use crate::ops::selection::Selection;
use crate::ops::series::{Joining, Series};
use crate::plan::{self, Along, Decoded, Gaps, Step};

const MAPS: [MapVariable; 6] = [
    MapVariable::year("toe", "median time of emergence", DataType::Float),
    MapVariable::year(
        "toe_early",
        "early end of the central two thirds of the times of emergence",
        DataType::Float,
    ),
    MapVariable::year(
        "toe_late",
        "late end of the central two thirds of the times of emergence",
        DataType::Float,
    ),
    MapVariable::STATUS,
    MapVariable {
        name: "agreement",
        long_name: "share of models that emerge in the commoner direction",
        ty: DataType::Float,
        units: Units::Named("1"),
    },
    MapVariable {
        name: "models",
        long_name: "models with data",
        ty: DataType::Int,
        units: Units::Named("1"),
    },
];

pub struct Ensemble {
    pub request: Request,
}

impl Ensemble {
    pub fn plan(&self, context: &Context) -> Result<RecordedPlan> {
        let Self { request } = self;
        let mut record = RecordedPlan::begin(request.inputs.clone());
        request.writable_output(context)?;
        ensure!(
            request.extraction.variables.is_empty(),
            "--ensemble reads toe and status; leave out -v"
        );
        let dataset = context.files.open(request.first_input()?)?;
        let settings = settings_of(&dataset)?;
        for path in &request.inputs[1..] {
            let other = settings_of(&context.files.open(path)?)?;
            let sides = [(path, &other), (&dataset.path, &settings)];
            for [(with, own), (without, others)] in [sides, [sides[1], sides[0]]] {
                if let Some(entry) = own.iter().find(|entry| !others.contains(entry)) {
                    let (with, without, flag) = (with.display(), without.display(), as_flag(entry));
                    ensure!(
                        request.as_stored(),
                        "{with} was made with {flag}, and {without} was not; analyse them alike, or give --as-stored to summarise them all the same"
                    );
                }
            }
        }

        let header = dataset.header.clone();
        let find = |name| {
            header
                .find_variable(Header::ROOT, name)
                .with_context(|| format!("{} has no variable {name}", dataset.path.display()))
        };
        let variables = [find("toe")?, find("status")?];
        ensure!(
            header.shape(variables[0]) == header.shape(variables[1]),
            "{}: toe and status differ in shape",
            dataset.path.display()
        );
        let extraction = Extraction {
            variables: vec!["/toe".into()],
            no_associated: request.extraction.no_associated,
            ..Extraction::default()
        };
        let first = Selection::new(dataset.clone(), &extraction, &request.hyperslabs, context)?;
        let joining =
            Joining::new(&first, &variables, &request.hyperslabs, request.missing, context);
        let series = Series::open(&joining, &request.inputs)?;
        let stacks =
            variables.map(|var| series.decoded(var).remarked(DataType::Float, Gaps::NAN).field);
        let compute = |cells: std::slice::Chunks<f32>| {
            let mut years = Vec::new();
            Ok(cells.flat_map(|members| summarise(members, &mut years)).collect())
        };
        let members = Decoded { field: plan::concat(0, stacks.into()), gaps: Gaps::NAN };
        let (steps, compute) = (request.inputs.len(), Box::new(compute));
        let maps = Along::new("toe", &members, 0).map(MAPS.len(), steps, Vec::new(), compute);

        let mut document = Document::new(request, context, &first, variables[0], None)?;
        MAPS.iter()
            .zip(&maps)
            .for_each(|(map, values)| document.add_map(map, &Quantity::default(), values.clone()));
        let members = request.inputs.len();
        let recorded = [vec![("members", members.to_string())], settings].concat();
        record.attach(
            recorded,
            request.provenance.command.as_deref(),
            document.global(),
            &context.files,
        );
        let text = |name| global(&header).text(name).unwrap_or_default();
        let output =
            document.finish(&text("title"), &format!("{members} models. {}", text("summary")))?;
        record.compute("ensemble", &maps, None);
        record.push("write", [Step::Write(output)]);
        Ok(record)
    }
}

/// The settings that shaped a member's result.
fn settings_of(member: &Dataset) -> Result<Vec<(&'static str, String)>> {
    let path = member.path.display();
    let settings = Settings::recorded(&member.header).with_context(|| path.to_string())?;
    ensure!(
        settings.is_none() || is_output(&member.header),
        "{path} holds a yearly index and no years of emergence; run toe on it first"
    );
    let is_one_model = member.header.find_variable(Header::ROOT, "agreement").is_none();
    let Settings { definition, parameters } = settings
        .filter(|_| is_one_model)
        .with_context(|| format!("{path} is not one model's output of toe; run toe on each model, then --ensemble on the outputs"))?;
    let used = parameters
        .entries()
        .into_iter()
        .filter(|(name, _)| parameters.method.parameters().contains(name));
    Ok(definition.entries().into_iter().chain(used).collect())
}

/// From every model's year and then every model's status, a value for each of [`MAPS`].
fn summarise(members: &[f32], years: &mut Vec<f64>) -> [f64; MAPS.len()] {
    let (toes, statuses) = members.split_at(members.len() / 2);
    let models = toes
        .iter()
        .zip(statuses)
        .map(|(&toe, &status)| (f64::from(toe), EmergenceStatus::from_flag(status.into())));
    let models = models.filter(|&(_, status)| status != EmergenceStatus::NoData);
    years.clear();
    years.extend(models.clone().map(|(toe, _)| if toe.is_nan() { f64::INFINITY } else { toe }));
    if years.is_empty() {
        return [
            f64::NAN,
            f64::NAN,
            f64::NAN,
            f64::from(EmergenceStatus::NoData as u8),
            f64::NAN,
            0.0,
        ];
    }
    years.sort_unstable_by(f64::total_cmp);
    let [median, early, late] = [3.0, 1.0, 5.0]
        .map(|sixths| quantile(years, sixths / 6.0))
        .map(|year| if year.is_finite() { year } else { f64::NAN });
    // Between equal numbers of models, the side that emerges first prevails.
    let side = |side: EmergenceStatus| {
        let years = models.clone().filter(|model| model.1 == side).map(|model| model.0);
        (years.clone().count(), -years.fold(f64::INFINITY, f64::min))
    };
    let (upward, downward) = (side(EmergenceStatus::Upward), side(EmergenceStatus::Downward));
    let status = if median.is_nan() {
        EmergenceStatus::NoEmergence
    } else {
        EmergenceStatus::toward(upward >= downward)
    };
    let count = years.len() as f64;
    [median, early, late, f64::from(status as u8), upward.0.max(downward.0) as f64 / count, count]
}
