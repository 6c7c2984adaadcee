//! `--band`: the values between which a band lies, from two variables or two percentiles.

use std::path::PathBuf;
use std::str::FromStr;

use anyhow::{Context as _, Error, Result, bail, ensure};

use super::compose::LineSource;
use super::view::PlotView;
use crate::cf::Source;
use crate::dataset::Header;
use crate::ops::Context;
use crate::ops::arithmetic::{NamedStatistic, NamedVariable, decoded};
use crate::ops::named_files::named_file;
use crate::ops::request::Request;
use crate::plan::{self, Decoded};

/// As typed: each is `VAR`, `FILE:VAR` or a percentile such as `p5`.
#[derive(Clone, Debug)]
pub struct BandEnds([String; 2]);

impl FromStr for BandEnds {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match text.split(',').map(str::trim).collect::<Vec<_>>()[..] {
            [low, high] if !low.is_empty() && !high.is_empty() && low != high => {
                Ok(Self([low.into(), high.into()]))
            }
            _ => bail!("expected two variables or two percentiles, such as tmin,tmax or p5,p95"),
        }
    }
}

/// A band's two sides, in the shape and units of its line's variable.
pub struct BandValues {
    pub name: String,
    pub sides: [Decoded; 2],
}

impl BandEnds {
    pub(super) fn files(&self) -> impl Iterator<Item = PathBuf> {
        self.0.iter().filter_map(|end| Some(named_file(end)?.0))
    }

    /// Whether a variable of the input is one of the ends.
    pub(super) fn names(&self, name: &str) -> bool {
        self.0.iter().any(|end| end == name)
    }

    /// The ends as percentiles, unless the file has variables of those names.
    fn percentiles(&self, header: &Header) -> Option<[f64; 2]> {
        let statistic: NamedStatistic = self.0.join(",").parse().ok()?;
        let are_variables = header.variables.iter().any(|variable| self.names(&variable.name));
        statistic.percentiles.try_into().ok().filter(|_| !are_variables)
    }

    /// The sources with their bands. A band of variables goes round the first variable of each
    /// input, or of the first input alone if both ends are in files of their own.
    pub(super) fn attach(
        &self,
        sources: Vec<LineSource>,
        request: &Request,
        context: &Context,
    ) -> Result<Vec<LineSource>> {
        let (mut banded, is_elsewhere) = (Vec::<LineSource>::new(), self.files().count() == 2);
        for mut source in sources {
            let selection = &source.view.selection;
            let place = format!("--band {}: {}", self.0.join(","), selection.path().display());
            if let Some(percentiles) = self.percentiles(selection.header()) {
                banded.extend(between_percentiles(source, percentiles).context(place)?);
                continue;
            }
            let has_band = |other: &LineSource| {
                is_elsewhere || other.view.selection.path() == selection.path()
            };
            if !banded.iter().any(has_band) {
                source.band =
                    Some(self.of_variables(&source.view, request, context).context(place)?);
            }
            banded.push(source);
        }
        Ok(banded)
    }

    fn of_variables(
        &self,
        view: &PlotView,
        request: &Request,
        context: &Context,
    ) -> Result<BandValues> {
        let (input, var) = (&view.selection, view.var);
        let side = |end: &String| {
            let mut named = NamedVariable::open("the band", end, input, request, context)?;
            let placed = named.alike(var)?.with_context(|| {
                format!("{}, which does not fit {}", named.describe(), view.variable().name)
            })?;
            let axes = placed.axes(input, var).unwrap_or_default();
            let field = plan::repeated(placed.values.field, &input.shape(var), &axes);
            anyhow::Ok(Decoded { field, gaps: placed.values.gaps })
        };
        // Files of least and greatest values hold the same variable, so their names tell more.
        let [low, high] = self.0.each_ref().map(|end| match named_file(end) {
            Some((file, name)) if name == view.variable().name => {
                file.file_stem().unwrap_or_default().display().to_string()
            }
            found => found.map_or(&end[..], |(_, name)| name).to_owned(),
        });
        let sides = [side(&self.0[0])?, side(&self.0[1])?];
        Ok(BandValues { name: format!("{low} to {high}"), sides })
    }
}

/// A source for each other percentile, of which the middle one has the band.
fn between_percentiles(source: LineSource, [low, high]: [f64; 2]) -> Result<Vec<LineSource>> {
    ensure!(low < high, "the lower percentile comes first");
    let view = &source.view;
    let (dim, coordinate) = view.percentile_axis().with_context(|| {
        let name = &view.variable().name;
        format!("{name} has no dimension of percentiles, as -y p{low},p50,p{high} would write")
    })?;
    let percents = view.selection.numbers(coordinate)?;
    let position = |percent: f64| {
        percents.iter().position(|&it| it as f32 == percent as f32).with_context(|| {
            let known: Vec<_> = percents.iter().take(20).map(|it| format!("p{it}")).collect();
            format!("there is no p{percent} among {}", known.join(", "))
        })
    };
    let only = |position: usize| {
        let mut view = view.clone();
        let index = view.selection.indices(dim).iter().skip(position).take(1).collect();
        view.selection.set_indices(dim, index);
        view
    };
    let side = |position| decoded(&only(position).selection, view.var, view.missing, &view.notices);
    let ends = [position(low)?, position(high)?];
    let sides = [side(ends[0])?, side(ends[1])?];

    let others = (0..percents.len()).filter(|position| !ends.contains(position));
    let mut sources: Vec<_> = others
        .map(|position| LineSource {
            percentile: Some(percents[position]),
            ..LineSource::new(source.name.clone(), only(position))
        })
        .collect();
    if sources.is_empty() {
        let alone = LineSource::new(source.name.clone(), only(ends[0]));
        sources.push(LineSource { percentile: Some(low), has_line: false, ..alone });
    }
    let middle = sources.len() / 2;
    sources[middle].band = Some(BandValues { name: format!("percentiles {low} to {high}"), sides });
    Ok(sources)
}
