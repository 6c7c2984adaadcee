//! Time values as dates, for `--cal`.

use std::collections::HashMap;

use anyhow::{Context, Result};

use super::options::DateStyle;
use crate::cf::time::{TimeUnits, is_time_units};
use crate::cf::{MissingRule, Packing, View};
use crate::dataset::VarId;

pub struct Dates {
    units: TimeUnits,
    style: DateStyle,
    packing: Option<Packing>,
}

impl Dates {
    /// The variables among `chosen` that hold times. Refuses those whose dates cannot be told.
    pub fn find(view: &View, chosen: &[VarId], style: DateStyle) -> Result<HashMap<VarId, Self>> {
        let holds_times = |&&var: &&VarId| {
            view.variables[var].ty.is_numeric() && is_time_units(view.quantity(var).text())
        };
        let dates_of = |&var: &VarId| {
            let units = view.time_units(var).with_context(|| {
                format!(
                    "{} cannot be printed as dates; leave out --cal for its numbers",
                    view.label(var)
                )
            })?;
            Ok((var, Self { units, style, packing: view.encoding(var, MissingRule::Fill).packing }))
        };
        chosen.iter().filter(holds_times).map(dates_of).collect()
    }

    /// `None` for a value that is no date, such as NaN.
    pub fn text(&self, stored: f64) -> Option<String> {
        let date = self.units.decode(self.packing.map_or(stored, |it| it.value(stored))).ok()?;
        let (hour, minute, second) = (date.hour, date.minute, date.second);
        let seconds = f64::from(second) + f64::from(date.nanosecond) / 1e9;
        let time = match self.style {
            DateStyle::Regular => format!(" {hour:02}:{minute:02}:{seconds:09.6}"),
            DateStyle::Iso => format!("T{hour:02}:{minute:02}:{seconds:09.6}"),
            DateStyle::Short if date.nanosecond > 0 => {
                format!(" {hour:02}:{minute:02}:{seconds:.7}")
            }
            DateStyle::Short if (hour, minute, second) == (0, 0, 0) => String::new(),
            DateStyle::Short => format!(" {hour:02}:{minute:02}:{second:02}"),
        };
        Some(format!("{:04}-{:02}-{:02}{time}", date.year, date.month, date.day))
    }
}
