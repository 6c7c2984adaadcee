//! Time of emergence: the year in which a climate signal leaves the range that a place is used to.
//!
//! [`Emergence`] reduces time steps to a yearly index, analyses each cell's series by one
//! [`Method`], and writes both. [`SavedIndex`] holds such an output in memory for analysing it
//! again and again. [`Ensemble`] summarises the outputs of several models.

mod coverage;
mod ensemble;
mod index;
mod input;
mod maps;
mod method;
mod operator;
mod output;
mod parameters;
mod provenance;
mod saved;
mod settings;
mod variables;

pub use ensemble::Ensemble;
pub use index::{Definition, IndexKind, TypedThreshold, is_far};
pub use method::{CellEmergence, EmergenceStatus};
pub use operator::Emergence;
pub use parameters::{Band, Method, Parameters, YearRange};
pub use provenance::RecordedPlan;
pub use saved::{CellReport, Projection, SavedIndex};
pub use settings::{Settings, is_output};
pub use variables::{data_variables, only_variable};
