//! The `ncplot` operator: chooses what to draw from headers, and draws it as the plan's one step.

use std::path::PathBuf;

use anyhow::{Context as _, Result, bail, ensure};

use super::band::BandEnds;
use super::canvas::{Canvas, ImageFormat, PIXELS_PER_UNIT};
use super::compose::{self, FigureShape, LineSource};
use super::lines::MAX_LINES;
use super::projection::MapProjection;
use super::style::{PlotStyle, refuse_flags};
use super::view::PlotView;
use super::{emergence, stipple, wording};
use crate::cf::Source;
use crate::dataset::{Effort, FieldRef, Indices, Region, VarId, Work};
use crate::ops::arithmetic::Mask;
use crate::ops::emergence::{data_variables, is_output, only_variable};
use crate::ops::named_files::named_file;
use crate::ops::request::{Existing, Request};
use crate::ops::selection::Selection;
use crate::ops::{Context, Operator};
use crate::plan::{self, Output, Plan, Report, Step};

/// A map of the usual size has fewer pixels than this along either side of a PNG.
const MAX_CELLS_A_SIDE: usize = 2048;
const MAX_LINE_POINTS: usize = 10_000_000;

#[derive(Default)]
pub struct Plot {
    pub request: Request,
    pub style: PlotStyle,
    pub band: Option<BandEnds>,
    /// The condition under which a cell is stippled.
    pub stipple: Option<Mask>,
}

/// Reads the values and draws them.
type Sketch = Box<dyn FnOnce() -> Result<Canvas> + Send>;

impl Operator for Plot {
    fn plan(&self, context: &Context) -> Result<Plan> {
        let format =
            ImageFormat::of(self.request.output.as_deref().context("no picture is named")?)?;
        let path = self.request.writable_output(context)?.to_owned();
        let sources = self.sources(context)?;
        let (sketch, work) = match &sources[..] {
            [only] if self.is_map(&only.view)? => self.map(only.view.clone(), format, context)?,
            _ => self.lines(sources, context)?,
        };
        let context = context.clone();
        let draw = move |_: &mut dyn std::io::Write| {
            context.files.write_whole(&path, &sketch()?.encode(format)?)
        };
        Ok(Report::new(work, draw).into())
    }

    fn reads(&self) -> Vec<PathBuf> {
        let condition = self.stipple.iter().filter_map(|mask| Some(named_file(&mask.variable)?.0));
        let band = self.band.iter().flat_map(BandEnds::files);
        self.request.reads().into_iter().chain(condition).chain(band).collect()
    }

    fn writes(&self) -> Vec<PathBuf> {
        self.request.writes()
    }
}

/// Painting and compressing a figure's pixels, whatever they show.
fn drawing_work(style: &PlotStyle, density: f64) -> Work {
    const USUAL_AREA: f64 = 400_000.0;
    let area = style.size.map_or(USUAL_AREA, |size| size.width * size.height.unwrap_or(size.width));
    let pixels = (area * density.powi(2)) as usize;
    let mut work = Work::default();
    work.add(Effort::ScalarSteps, 3 * pixels);
    work.hold((2 << 20) + 14 * pixels);
    work
}

/// Reading a field whole, and holding `bytes` for each value.
fn add_reading(work: &mut Work, field: &FieldRef, bytes: usize) {
    field.cost(&Region::whole(field.shape()), work);
    work.add(Effort::ScalarSteps, field.elements());
    work.memory += (bytes * field.elements()) as u64;
}

impl Plot {
    fn is_map(&self, view: &PlotView) -> Result<bool> {
        if self.shows_emergence(&view.selection) {
            return Ok(true);
        }
        // A band takes the dimension of percentiles away, and makes stations a row of bars.
        Ok(self.band.is_none()
            && (FigureShape::of(view)? == FigureShape::Map || view.is_scattered()))
    }

    fn map(
        &self,
        mut view: PlotView,
        format: ImageFormat,
        context: &Context,
    ) -> Result<(Sketch, Work)> {
        let (style, is_emergence) = (self.style.clone(), self.shows_emergence(&view.selection));
        emergence::check_dimensions(&view)?;
        refuse_flags(&[("--band", self.band.is_some())], "is for lines, and this is a map")?;
        if style.projection.is_some_and(|it| it != MapProjection::Equirectangular) {
            refuse_flags(&style.label_flags(), "names an axis, and this projection has none")?;
        }
        // Another file's cells are matched with the whole selection, so thinning comes after.
        let place = |mask| stipple::field(mask, &view, &self.request, context);
        let condition = self.stipple.as_ref().map(place).transpose().context("--stipple")?;
        let kept = thin(&mut view);
        let condition = condition.map(|field| plan::select(field, kept));
        let mut work = drawing_work(&style, format.density());
        add_reading(&mut work, &view.selection.field(view.var)?, 24 + 32 * view.places_per_cell());
        condition.iter().for_each(|field| add_reading(&mut work, field, 2));

        let meaning = self.stipple.as_ref().map(stipple::meaning);
        let sketch = move || {
            let mut figure = match is_emergence {
                true => emergence::figure(&view, &style)?,
                false => compose::map(&view, &style)?,
            };
            if let Some(condition) = condition {
                let holds = condition.read_all()?;
                figure.stippled = holds.as_slice::<u8>().iter().map(|&it| it != 0).collect();
            }
            figure.legend.stippling = meaning;
            style.retitle(&mut figure.title, &mut figure.subtitle);
            figure.draw(style.size, format.density())
        };
        Ok((Box::new(sketch), work))
    }

    fn lines(&self, mut sources: Vec<LineSource>, context: &Context) -> Result<(Sketch, Work)> {
        if let Some(band) = &self.band {
            sources = band.attach(sources, &self.request, context)?;
        }
        check_lines(&sources)?;
        let (style, notices) = (self.style.clone(), context.notices.clone());
        let stipple = [("--stipple", self.stipple.is_some())];
        let flags = [&style.geographic_flags()[..], &style.colour_flags(), &stipple].concat();
        refuse_flags(&flags, "is for maps, and this is a figure of lines")?;
        let mut work = drawing_work(&style, PIXELS_PER_UNIT);
        for LineSource { view, band, .. } in &sources {
            add_reading(&mut work, &view.selection.field(view.var)?, 24);
            for side in band.iter().flat_map(|band| &band.sides) {
                add_reading(&mut work, &side.field, 56);
            }
        }
        let sketch = move || {
            let mut figure = compose::lines(&sources, &style, &notices)?;
            style.retitle(&mut figure.title, &mut figure.subtitle);
            figure.draw(style.size)
        };
        Ok((Box::new(sketch), work))
    }

    fn shows_emergence(&self, selection: &Selection) -> bool {
        self.request.extraction.variables.is_empty() && is_output(selection.header())
    }

    /// Each variable of each input, with the name that a legend gives it.
    fn sources(&self, context: &Context) -> Result<Vec<LineSource>> {
        let Request { inputs, extraction, hyperslabs, missing, .. } = &self.request;
        ensure!(
            inputs.len() <= MAX_LINES,
            "{} inputs are more than the {MAX_LINES} lines that a picture tells apart",
            inputs.len()
        );
        let paths: Vec<_> =
            inputs.iter().map(|path| path.with_extension("").display().to_string()).collect();
        let mut sources = Vec::new();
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
                sources.push(LineSource::new(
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
        Ok(sources)
    }

    fn variables(&self, selection: &Selection, context: &Context) -> Result<Vec<VarId>> {
        let header = selection.view();
        if self.shows_emergence(selection) {
            return Ok(header.find_variable(0, "toe").into_iter().collect());
        }
        let mut vars = data_variables(header, &self.request.extraction, &context.notices)?;
        if let Some(band) =
            self.band.as_ref().filter(|_| self.request.extraction.variables.is_empty())
        {
            vars.retain(|&var| !band.names(&header.variables[var].name));
            ensure!(!vars.is_empty(), "--band goes round a line; choose its variable with -v");
        }
        if self.request.extraction.variables.is_empty() || vars.is_empty() {
            return Ok(vec![only_variable(header, &vars)?]);
        }
        Ok(vars)
    }
}

fn check_lines(sources: &[LineSource]) -> Result<()> {
    let (mut lines, mut points) = (0, 0);
    for LineSource { view, band, .. } in sources {
        let place = || view.selection.dataset.path.display().to_string();
        let FigureShape::Lines(along, list) = FigureShape::of(view).with_context(place)? else {
            let reason = "is for lines, and this is a map; fix a dimension with -d";
            refuse_flags(&[("--band", band.is_some())], reason)?;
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

/// Keeps evenly spaced rows and columns of a grid that is finer than the picture, and returns
/// their positions in what was selected.
fn thin(view: &mut PlotView) -> Vec<Indices> {
    let (dims, is_grid) = (view.variable().dims.clone(), view.free_dimensions().len() == 2);
    let keep = |dim| {
        let length = view.length(dim);
        let step = length.div_ceil(MAX_CELLS_A_SIDE);
        if !is_grid || step <= 1 {
            return Indices::all(length);
        }
        let kept = view.selection.indices(dim).iter().step_by(step).collect();
        view.selection.set_indices(dim, kept);
        (0..length).step_by(step).collect()
    };
    dims.into_iter().map(keep).collect()
}

/// The step that draws `output` once it is written. Refuses at once what could not be drawn.
pub fn emergence_report(output: &Output, picture: PathBuf, context: &Context) -> Result<Report> {
    let format = ImageFormat::of(&picture)?;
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
    Ok(Report::new(drawing_work(&PlotStyle::default(), format.density()), move |out| {
        let plan = Plot { request, ..Plot::default() }.plan(&context)?;
        plan.steps.into_iter().try_for_each(|step| match step {
            Step::Report(report) => (report.run)(out),
            _ => Ok(()),
        })
    }))
}
