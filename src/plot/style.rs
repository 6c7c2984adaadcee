//! What the user asks of a figure's looks.

use anyhow::{Result, bail};

use super::axis::PlotAxis;
use super::colour_map::ColourMap;
use super::projection::MapProjection;
use super::range::ValueRange;
use super::scale::Levels;
use super::size::FigureSize;

#[derive(Clone, Default)]
pub struct PlotStyle {
    /// The empty title leaves out the subtitle too.
    pub title: Option<String>,
    pub x_label: Option<String>,
    pub y_label: Option<String>,
    /// The ends of the colour bar, or of the lines' vertical axis.
    pub range: Option<ValueRange>,
    pub size: Option<FigureSize>,
    pub projection: Option<MapProjection>,
    pub no_coast: bool,
    pub colour_map: Option<ColourMap>,
    pub levels: Option<Levels>,
}

impl PlotStyle {
    /// The flags that only a map of longitudes and latitudes takes, and whether each is given.
    pub(super) fn geographic_flags(&self) -> [(&'static str, bool); 2] {
        [("--projection", self.projection.is_some()), ("--no-coast", self.no_coast)]
    }

    /// Likewise, those that shape a colour bar.
    pub(super) fn colour_flags(&self) -> [(&'static str, bool); 2] {
        [("--cmap", self.colour_map.is_some()), ("--levels", self.levels.is_some())]
    }

    pub(super) fn label_flags(&self) -> [(&'static str, bool); 2] {
        [("--xlabel", self.x_label.is_some()), ("--ylabel", self.y_label.is_some())]
    }

    pub(super) fn retitle(&self, title: &mut String, subtitle: &mut String) {
        let Some(given) = &self.title else { return };
        title.clone_from(given);
        if given.is_empty() {
            subtitle.clear();
        }
    }

    pub(super) fn relabel(&self, x: &mut PlotAxis, y: &mut PlotAxis) {
        for (axis, label) in [(x, &self.x_label), (y, &self.y_label)] {
            if let Some(label) = label {
                axis.label.clone_from(label);
            }
        }
    }
}

/// Refuses the first of `flags` that is given, with `reason` after its name.
pub(super) fn refuse_flags(flags: &[(&str, bool)], reason: &str) -> Result<()> {
    match flags.iter().find(|(_, is_given)| *is_given) {
        Some((flag, _)) => bail!("{flag} {reason}"),
        None => Ok(()),
    }
}
