//! The `ncplot` operator: chooses what to draw from headers, and draws it as the plan's one step.

use std::path::PathBuf;

use anyhow::{Context as _, Result, bail, ensure};

use super::canvas::ImageFormat;
use super::compose::{self, FigureShape};
use super::lines::MAX_LINES;
use super::range::ValueRange;
use super::view::PlotView;
use super::{emergence, wording};
use crate::cf::Source;
use crate::dataset::{Effort, Region, VarId, Work};
use crate::ops::emergence::{data_variables, is_output, only_variable};
use crate::ops::request::{Existing, Request};
use crate::ops::selection::Selection;
use crate::ops::{Context, Operator};
use crate::plan::{Output, Plan, Report, Step};

/// A map has fewer pixels than this along either side.
const MAX_CELLS_A_SIDE: usize = 2048;
const MAX_LINE_POINTS: usize = 10_000_000;

pub struct Plot {
    pub request: Request,
    pub title: Option<String>,
    /// The ends of the colour bar, or of the lines' vertical axis.
    pub range: Option<ValueRange>,
}

impl Operator for Plot {
    fn plan(&self, context: &Context) -> Result<Plan> {
        let format =
            ImageFormat::of(self.request.output.as_deref().context("no picture is named")?)?;
        let path = self.request.writable_output(context)?.to_owned();
        let mut views = self.views(context)?;
        let is_emergence =
            matches!(&views[..], [(_, view)] if self.shows_emergence(&view.selection));
        let is_map = match &mut views[..] {
            [(_, view)] if is_emergence || FigureShape::of(view)? == FigureShape::Map => {
                emergence::check_dimensions(view)?;
                thin(view);
                true
            }
            views => check_lines(views).map(|()| false)?,
        };
        let mut work = drawing_work();
        for (_, view) in &views {
            let field = view.selection.field(view.var)?;
            field.cost(&Region::whole(field.shape()), &mut work);
            work.add(Effort::ScalarSteps, field.elements());
            work.memory += 24 * field.elements() as u64;
        }

        let (context, title, range) = (context.clone(), self.title.clone(), self.range);
        let draw = move |_: &mut dyn std::io::Write| {
            let canvas = if is_map {
                let view = &views[0].1;
                let mut figure = if is_emergence {
                    emergence::figure(view, range)?
                } else {
                    compose::map(view, range)?
                };
                figure.title = title.unwrap_or(figure.title);
                figure.draw()?
            } else {
                let mut figure = compose::lines(&views, range, &context.notices)?;
                figure.title = title.unwrap_or(figure.title);
                figure.draw()
            };
            context.files.write_whole(&path, &canvas.encode(format)?)
        };
        Ok(Report::new(work, draw).into())
    }

    fn reads(&self) -> Vec<PathBuf> {
        self.request.reads()
    }

    fn writes(&self) -> Vec<PathBuf> {
        self.request.writes()
    }
}

/// Painting and compressing a figure's million or so pixels, whatever they show.
pub(super) fn drawing_work() -> Work {
    let mut work = Work::default();
    work.add(Effort::ScalarSteps, 4_000_000);
    work.hold(20 << 20);
    work
}

impl Plot {
    fn shows_emergence(&self, selection: &Selection) -> bool {
        self.request.extraction.variables.is_empty() && is_output(selection.header())
    }

    /// Each variable of each input, with the name that a legend gives it.
    fn views(&self, context: &Context) -> Result<Vec<(String, PlotView)>> {
        let Request { inputs, extraction, hyperslabs, missing, .. } = &self.request;
        ensure!(
            inputs.len() <= MAX_LINES,
            "{} inputs are more than the {MAX_LINES} lines that a picture tells apart",
            inputs.len()
        );
        let paths: Vec<_> =
            inputs.iter().map(|path| path.with_extension("").display().to_string()).collect();
        let mut views = Vec::new();
        for (path, file) in inputs.iter().zip(wording::differing_parts(&paths)) {
            let selection =
                Selection::new(context.files.open(path)?, extraction, hyperslabs, context)?;
            let vars =
                self.variables(&selection, context).with_context(|| path.display().to_string())?;
            for &var in &vars {
                let parts = [
                    (inputs.len() > 1).then(|| file.clone()),
                    (vars.len() > 1).then(|| selection.header().label(var)),
                ];
                let name = parts.into_iter().flatten().collect::<Vec<_>>().join(", ");
                views.push((
                    name,
                    PlotView {
                        selection: selection.clone(),
                        var,
                        missing: *missing,
                        notices: context.notices.clone(),
                    },
                ));
            }
        }
        Ok(views)
    }

    fn variables(&self, selection: &Selection, context: &Context) -> Result<Vec<VarId>> {
        let header = selection.view();
        if self.shows_emergence(selection) {
            return Ok(header.find_variable(0, "toe").into_iter().collect());
        }
        let vars = data_variables(header, &self.request.extraction, &context.notices)?;
        if self.request.extraction.variables.is_empty() || vars.is_empty() {
            return Ok(vec![only_variable(header, &vars)?]);
        }
        Ok(vars)
    }
}

fn check_lines(views: &[(String, PlotView)]) -> Result<()> {
    let (mut lines, mut points) = (0, 0);
    for (_, view) in views {
        let place = || view.selection.dataset.path.display().to_string();
        let FigureShape::Lines(along, list) = FigureShape::of(view).with_context(place)? else {
            bail!(
                "{}: {} is a map, which takes one variable of one file; for lines, fix a dimension with -d",
                place(),
                view.variable().name
            );
        };
        let members = list.map_or(1, |list| view.length(list));
        (lines, points) = (lines + members, points + members * view.length(along));
    }
    ensure!(
        lines <= MAX_LINES,
        "{lines} lines are more than the {MAX_LINES} that a picture tells apart; choose fewer with -d"
    );
    ensure!(
        points <= MAX_LINE_POINTS,
        "{points} points are beyond the limit of {MAX_LINE_POINTS}; give -d a range or a stride"
    );
    Ok(())
}

/// Keeps evenly spaced rows and columns of a grid that is finer than the picture.
pub(super) fn thin(view: &mut PlotView) {
    if let [rows, columns] = view.free_dimensions()[..] {
        for dim in [rows, columns] {
            let step = view.length(dim).div_ceil(MAX_CELLS_A_SIDE);
            let kept = view.selection.indices(dim).iter().step_by(step).collect();
            view.selection.set_indices(dim, kept);
        }
    }
}

/// The step that draws `output` once it is written. Refuses at once what could not be drawn.
pub fn emergence_report(output: &Output, picture: PathBuf, context: &Context) -> Result<Report> {
    ImageFormat::of(&picture)?;
    let header = &output.header;
    let dims = header.find_variable(0, "toe").map_or(&[][..], |var| &header.variables[var].dims);
    let free: Vec<_> = dims
        .iter()
        .map(|&dim| &header.dimensions[dim])
        .filter(|dimension| dimension.len > 1)
        .collect();
    ensure!(
        free.len() <= 2,
        "--plot draws two dimensions, and the maps have {}; choose with -d {},0",
        free.len(),
        free[0].name
    );

    let inputs = vec![output.target.path.clone()];
    let request = Request {
        inputs,
        output: Some(picture),
        existing: Existing::Overwrite,
        ..Request::default()
    };
    let context = context.clone();
    Ok(Report::new(drawing_work(), move |out| {
        let plan = Plot { request, title: None, range: None }.plan(&context)?;
        plan.steps.into_iter().try_for_each(|step| match step {
            Step::Report(report) => (report.run)(out),
            _ => Ok(()),
        })
    }))
}
