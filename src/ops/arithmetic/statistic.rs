//! The names of the statistics: after `-y`, and in `cell_methods`.

use anyhow::{Context, Result};

use crate::dataset::did_you_mean;
use crate::kernel::Statistic::{self, *};

/// Each statistic's spellings, the usual one first, and its method as NCO words it.
const NAMES: [(Statistic, &str, &str); 15] = [
    (Mean, "avg average mean", "mean"),
    (Total, "ttl total sum", "sum"),
    (Min, "min minimum", "minimum"),
    (Max, "max maximum", "maximum"),
    (MaxAbs, "mabs maximum_absolute_value", "maximum_absolute_value"),
    (MeanAbs, "mebs mean_absolute_value", "mean_absolute_value"),
    (MinAbs, "mibs minimum_absolute_value", "minimum_absolute_value"),
    (TotalAbs, "tabs ttlabs sumabs", "sum absolute_value"),
    (SquareOfMean, "sqravg", "square_of_mean"),
    (MeanSquare, "avgsqr", "variance"),
    (RootOfMean, "sqrt square-root", "square_root_of_mean"),
    (Rms, "rms root-mean-square", "root_mean_square"),
    (RmsLessOne, "rmssdn", "root_mean_square_nm1"),
    (Deviation, "std standard_deviation", "standard_deviation"),
    (Variance, "var variance", "variance"),
];

/// The statistic that `-y NAME` asks for.
pub fn parse_statistic(name: &str) -> Result<Statistic> {
    let found = NAMES.iter().find(|(_, names, _)| names.split(' ').any(|known| known == name));
    found.map(|&(statistic, ..)| statistic).with_context(|| {
        let usual: Vec<&str> = NAMES.iter().filter_map(|row| row.1.split(' ').next()).collect();
        let near = did_you_mean(name, NAMES.iter().flat_map(|row| row.1.split(' ')));
        format!("-y {name}: the statistics are {}{near}", usual.join(", "))
    })
}

pub fn cell_method(statistic: Statistic) -> &'static str {
    let statistic = if statistic == UnbiasedRms { RmsLessOne } else { statistic };
    NAMES.iter().find(|row| row.0 == statistic).map_or("", |row| row.2)
}

/// Whether the result lies between the least and the greatest input.
pub fn keeps_range(statistic: Statistic) -> bool {
    matches!(statistic, Mean | Min | Max)
}
