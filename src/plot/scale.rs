//! From values to colours, smoothly or in classes.

use std::str::FromStr;

use anyhow::{Context, Error, Result, ensure};

use super::colour::Rgb;
use super::colour_map::ColourMap;
use super::range::ValueRange;
use super::style::PlotStyle;
use super::ticks::round_step;

const SMOOTH_STEPS: usize = 256;
const MIN_CLASSES: usize = 2;
const MAX_CLASSES: usize = 64;

/// The classes that `--levels` asks for.
#[derive(Clone, Debug)]
pub enum Levels {
    Count(usize),
    Edges(Vec<f64>),
}

impl FromStr for Levels {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let form = "expected a number of classes, such as 10, or their edges, such as 0,1,2,5,10";
        let (classes, levels) = if text.contains(',') {
            let edge = |text: &str| text.trim().parse().ok();
            let edges: Vec<f64> = text.split(',').map(edge).collect::<Option<_>>().context(form)?;
            let rises = |pair: &[f64]| pair[0] < pair[1] && (pair[1] - pair[0]).is_normal();
            ensure!(edges.windows(2).all(rises), "the edges must be finite and rise");
            (edges.len() - 1, Self::Edges(edges))
        } else {
            let count = text.trim().parse().ok().context(form)?;
            (count, Self::Count(count))
        };
        ensure!(
            (MIN_CLASSES..=MAX_CLASSES).contains(&classes),
            "a colour bar has from {MIN_CLASSES} to {MAX_CLASSES} classes, and one more edge"
        );
        Ok(levels)
    }
}

#[derive(Clone, Debug)]
pub struct Scale {
    pub low: f64,
    pub high: f64,
    pub colours: Vec<Rgb>,
    /// Those of the classes, from `low` to `high`. A smooth scale has none.
    pub edges: Vec<f64>,
}

impl Scale {
    /// The scale for values that cover `span`: blue to red about zero if they lie well to both
    /// sides of it, else viridis, unless the style says otherwise.
    pub fn of(span: ValueRange, style: &PlotStyle) -> Self {
        let (reach, lesser_reach) = (span.high.max(-span.low), span.high.min(-span.low));
        let is_centred = match style.colour_map {
            Some(map) => map.diverging && lesser_reach > 0.0,
            None => lesser_reach > 0.15 * reach,
        };
        let own = if is_centred { ValueRange { low: -reach, high: reach } } else { span };
        let edges = match &style.levels {
            None => Vec::new(),
            Some(Levels::Edges(edges)) => edges.clone(),
            Some(Levels::Count(count)) => {
                even_edges(style.range.unwrap_or_else(|| round_ends(own, *count)), *count)
            }
        };
        let ValueRange { low, high } =
            ValueRange::of(edges.iter().copied()).or(style.range).unwrap_or(own);
        let usual = if low == -high { ColourMap::BLUE_TO_RED } else { ColourMap::VIRIDIS };
        let count = edges.len().checked_sub(1).unwrap_or(SMOOTH_STEPS);
        Self { low, high, colours: style.colour_map.unwrap_or(usual).colours(count), edges }
    }

    /// Round classes of years, the earliest brightest, unless the style says otherwise.
    pub fn years(years: ValueRange, style: &PlotStyle) -> Self {
        let span = style.range.unwrap_or(ValueRange { high: years.high + 1.0, ..years });
        let colour_map = style.colour_map.or(Some(ColourMap::BRIGHT_TO_DARK));
        let mut style = PlotStyle { colour_map, ..style.clone() };
        if style.levels.is_none() {
            let step = round_step(span.length() / 16.0).max(1.0);
            let (first, last) = ((span.low / step).floor(), (span.high / step).ceil());
            style.range = Some(ValueRange { low: first * step, high: last * step });
            style.levels = Some(Levels::Count(((last - first) as usize).clamp(1, MAX_CLASSES)));
        }
        Self::of(span, &style)
    }

    /// A class holds its lower edge. Values beyond an end take that end's colour.
    pub fn colour(&self, value: f64) -> Rgb {
        match &self.edges[..] {
            [_, inner @ .., _] => self.colours[inner.partition_point(|&edge| edge <= value)],
            _ => self.colour_at((value - self.low) / (self.high - self.low)),
        }
    }

    /// The colour a fraction of the way along the bar, on which classes are equally wide.
    pub fn colour_at(&self, fraction: f64) -> Rgb {
        let step = fraction * self.colours.len() as f64;
        self.colours[(step as usize).min(self.colours.len() - 1)]
    }
}

fn even_edges(span: ValueRange, count: usize) -> Vec<f64> {
    let edge = |at: usize| {
        let edge = (span.low * (count - at) as f64 + span.high * at as f64) / count as f64;
        // A value of 0.3 belongs above an edge that is labelled 0.3, however that was rounded.
        format!("{edge:.13e}").parse().unwrap_or(edge)
    };
    (0..=count).map(edge).collect()
}

/// The ends of the narrowest `count` classes of a round width that hold `span`.
fn round_ends(span: ValueRange, count: usize) -> ValueRange {
    let count = count as f64;
    let power = 10_f64.powf((span.length() / count).log10().floor());
    let ends = |factor: f64| {
        let step = factor * power;
        let first = if span.low == -span.high { -count / 2.0 } else { (span.low / step).floor() };
        ValueRange { low: first * step, high: (first + count) * step }
    };
    [1.0, 1.5, 2.0, 2.5, 3.0, 4.0, 5.0, 6.0, 8.0, 10.0, 15.0, 20.0]
        .into_iter()
        .map(ends)
        .find(|ends| ends.high >= span.high - 1e-12 * span.length())
        .unwrap_or(span)
}
