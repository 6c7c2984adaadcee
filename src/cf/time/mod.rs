//! Time: which variable dates a dimension, where each record lies, and what follows for a series.

mod axis;
mod climatology;
mod interval;
mod periods;
mod range;
mod repair;
mod repeats;
mod season;
mod spacing;
mod stamps;
mod timeline;
mod units;

pub use axis::TimeAxis;
pub use interval::Interval;
pub use periods::{Period, Periods};
pub use range::{DateRange, RangeEnd};
pub use repair::{RepairedAxis, TimeRepairs};
pub use repeats::Repeats;
pub use season::Season;
pub use spacing::{Frequency, Spacing};
pub use stamps::Stamps;
pub use timeline::Timeline;
pub use units::{TimeUnits, counted_unit, is_time_units};
