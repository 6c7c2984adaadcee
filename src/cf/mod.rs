//! What a file means, decided once for every operator.
//!
//! A [`View`] reads a header by the CF conventions and the habits of the common models, and answers
//! in types. Where values matter too, a [`Source`] supplies them. No code above this module reads a
//! CF attribute or knows a variable by its name.

mod alignment;
pub mod angle;
mod attribute_edits;
pub mod calendar;
mod classify;
mod coordinate;
mod encoding;
pub mod grid;
mod kind;
mod labels;
pub mod levels;
mod markers;
mod methods;
pub mod models;
mod names;
mod purpose;
mod quantity;
mod reference;
mod role;
mod source;
pub mod time;
pub mod units;
mod validity;
mod view;

pub use alignment::{Alignment, DimensionPairs, Places};
pub use coordinate::{Orientation, Vertical};
pub use encoding::{Encoding, MissingRule, Packing};
pub use kind::ValueKind;
pub use markers::Marker;
pub use purpose::Purpose;
pub use quantity::{Conformity, Quantity};
pub use reference::Reference;
pub use role::{PeriodPart, Role};
pub use source::{Source, texts_of, unpadded};
pub use validity::{Census, RangeVerdict};
pub use view::View;
