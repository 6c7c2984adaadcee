//! What is done to every input as it is selected: places are picked, units converted, time repaired.
//!
//! This module reads what the flags name. [`Selection::cut`](super::selection::Selection::cut) applies it.

mod cover;
mod features;
mod outline;
mod sites;

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::str::FromStr;
use std::sync::{Arc, Mutex};

use anyhow::{Context as _, Error, Result, bail, ensure};
pub use cover::{Covers, Territory};
pub use sites::Site;

use crate::cf::MissingRule;
use crate::cf::time::TimeRepairs;
use crate::cf::units::Unit;
use crate::io::Files;
use crate::ops::hyperslab::GeoBox;
use crate::plan::Notices;
use crate::resources::locked;

/// As typed.
#[derive(Clone, Debug, Default)]
pub struct TreatmentOptions {
    pub boxes: Vec<GeoBox>,
    pub points: Vec<Site>,
    pub point_files: Vec<PathBuf>,
    /// Each is `FILE` or `FILE:NAME`.
    pub regions: Vec<String>,
    /// Whether a region takes every cell that it touches, with its share, and not by centres.
    pub by_shares: bool,
    /// Whether the regions are also kept apart.
    pub each_region: bool,
    pub units: Vec<WantedUnits>,
    pub times: TimeRepairs,
    pub missing: MissingRule,
}

/// `UNITS` or `VAR=UNITS`.
#[derive(Clone, Debug)]
pub struct WantedUnits {
    pub variable: Option<String>,
    pub units: String,
}

/// The options with the files that they name, for one plan. Clones share what has been done.
#[derive(Clone, Default)]
pub struct Treatment {
    pub options: Arc<TreatmentOptions>,
    pub sites: Arc<[Site]>,
    pub territory: Arc<Territory>,
    /// The command's own, which hear of the values of every input.
    pub notices: Notices,
    done: Arc<Mutex<Treated>>,
}

#[derive(Default)]
struct Treated {
    places: bool,
    times: bool,
    /// The wanted units that a selected variable has, by their position.
    units: BTreeSet<usize>,
    /// The variables whose numbers have changed.
    converted: BTreeSet<String>,
}

impl FromStr for WantedUnits {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let (variable, units) =
            text.split_once('=').map_or((None, text), |(name, units)| (Some(name), units));
        ensure!(!units.trim().is_empty(), "expected units, as in degC or pr=mm/day");
        Unit::parse(units.trim())?;
        Ok(Self {
            variable: variable.map(|name| name.trim().to_owned()),
            units: units.trim().to_owned(),
        })
    }
}

impl TreatmentOptions {
    pub fn picks_points(&self) -> bool {
        !self.points.is_empty() || !self.point_files.is_empty()
    }

    /// The flag that selects by longitude and latitude, if any does.
    pub fn place_flag(&self) -> Option<&'static str> {
        let flags = [
            (self.picks_points(), "--point"),
            (!self.regions.is_empty(), "--region"),
            (!self.boxes.is_empty(), "--box"),
        ];
        flags.into_iter().find(|it| it.0).map(|it| it.1)
    }

    /// The files that may be read.
    pub fn reads(&self) -> Vec<PathBuf> {
        let regions = self.regions.iter().flat_map(|text| features::files_of(text));
        self.point_files.iter().cloned().chain(regions).collect()
    }
}

impl Treatment {
    pub fn load(options: &Arc<TreatmentOptions>, files: &Files, notices: &Notices) -> Result<Self> {
        let mut sites = options.points.clone();
        for path in &options.point_files {
            sites.extend(
                sites::read(&files.read_bytes(path)?)
                    .with_context(|| path.display().to_string())?,
            );
        }
        let mut regions = Vec::new();
        for text in &options.regions {
            regions.extend(features::read(text, files).context("--region")?);
        }
        let territory = Arc::new(Territory::new(regions, options.by_shares, options.each_region));
        Ok(Self {
            options: options.clone(),
            sites: sites.into(),
            territory,
            notices: notices.clone(),
            done: Arc::default(),
        })
    }

    /// The same for inputs whose time is repaired once they are joined.
    pub fn without_times(&self) -> Self {
        let options = TreatmentOptions { times: TimeRepairs::default(), ..(*self.options).clone() };
        Self { options: Arc::new(options), ..self.clone() }
    }

    pub(super) fn note_places(&self) {
        locked(&self.done).places = true;
    }

    pub(super) fn note_times(&self) {
        locked(&self.done).times = true;
    }

    pub(super) fn note_units(&self, wanted: usize) {
        locked(&self.done).units.insert(wanted);
    }

    pub(super) fn note_converted(&self, name: &str) {
        locked(&self.done).converted.insert(name.to_owned());
    }

    pub fn has_converted(&self, name: &str) -> bool {
        locked(&self.done).converted.contains(name)
    }

    /// Refuses an option that no input gave anything to do.
    pub fn finish(&self) -> Result<()> {
        let (done, options) = (locked(&self.done), &self.options);
        if let Some(flag) = options.place_flag().filter(|_| !done.places) {
            bail!(
                "{flag}: no chosen variable has both a longitude and a latitude; select with -d instead"
            );
        }
        ensure!(
            done.times || !options.times.is_asked(),
            "time cannot be changed, because no chosen variable has a time dimension"
        );
        match options
            .units
            .iter()
            .enumerate()
            .find(|(at, _)| !done.units.contains(at))
            .map(|it| it.1)
        {
            Some(WantedUnits { variable: Some(name), units }) => {
                bail!("--to-units {name}={units}: there is no chosen variable {name}")
            }
            Some(WantedUnits { units, .. }) => {
                bail!("--to-units {units}: no chosen variable has units that convert to {units}")
            }
            None => Ok(()),
        }
    }
}
