//! What is asked of vertical interpolation, as typed.

use std::path::PathBuf;
use std::str::FromStr;

use anyhow::{Context as _, Error, Result};

use crate::kernel::levels::LevelScale;
use crate::plan::Extrapolation;

#[derive(Clone, Debug, Default)]
pub struct VerticalOptions {
    pub new_levels: Option<NewLevels>,
    /// A file that describes the input's levels, where the input does not.
    pub old_levels: Option<PathBuf>,
    pub scale: Option<LevelScale>,
    pub extrapolation: Option<Extrapolation>,
    pub names: LevelNames,
    /// A file that holds the input's surface pressure.
    pub surface_file: Option<PathBuf>,
    pub keeps_surface: bool,
    /// Whether MPAS's layers get a coordinate `depth`.
    pub adds_depth: bool,
    /// A file that holds the depths of those layers.
    pub depth_file: Option<PathBuf>,
}

#[derive(Clone, Debug)]
pub enum NewLevels {
    File(PathBuf),
    Listed(LevelList),
}

/// Numbers with their units, as in `850,500hPa`.
#[derive(Clone, Debug)]
pub struct LevelList(pub Vec<(f64, String)>);

/// Names that take the place of those that the files and NCO's habits give.
#[derive(Clone, Debug, Default)]
pub struct LevelNames {
    /// The variable with the pressure or depth of the input's levels.
    pub coordinate: Option<String>,
    /// The same where it must be there, and does not name the output's.
    pub cells: Option<String>,
    /// The same in the file of new levels.
    pub new_coordinate: Option<String>,
    /// The same in the output.
    pub output_coordinate: Option<String>,
    pub surface: Option<String>,
    pub new_surface: Option<String>,
    pub output_surface: Option<String>,
}

impl VerticalOptions {
    pub fn is_asked(&self) -> bool {
        self.new_levels.is_some() || self.adds_depth
    }

    pub fn reads(&self) -> Vec<PathBuf> {
        let new = match &self.new_levels {
            Some(NewLevels::File(path)) => Some(path),
            _ => None,
        };
        let others = [&self.old_levels, &self.surface_file, &self.depth_file];
        new.into_iter().chain(others.into_iter().flatten()).cloned().collect()
    }
}

impl FromStr for LevelList {
    type Err = Error;

    /// A number without units has those of the next that has some.
    fn from_str(text: &str) -> Result<Self> {
        let (mut levels, mut units) = (Vec::new(), None);
        for item in text.rsplit(',').map(str::trim) {
            let split = |end| {
                let (number, rest) = item.split_at_checked(end)?;
                Some((number.parse::<f64>().ok().filter(|it| it.is_finite())?, rest.trim()))
            };
            let (number, own) = (1..=item.len())
                .rev()
                .find_map(split)
                .with_context(|| format!("\"{item}\" is not a level, such as 850hPa or 100m"))?;
            units = Some(own).filter(|own| !own.is_empty()).or(units);
            let units = units.context("the last level needs units, as in 850,500hPa or 10,100m")?;
            levels.push((number, units.to_owned()));
        }
        levels.reverse();
        Ok(Self(levels))
    }
}
