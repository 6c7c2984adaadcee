//! What all operators share: the [`Request`] as typed, the [`Selection`] that it makes of an input,
//! and the [`Draft`] of an output, to which an operator adds variables with a job each.
//!
//! ```text
//! let input = Selection::open(&request, context)?;
//! let mut draft = Draft::new(&request, context, &input);
//! for &var in &input.variables {
//!     draft.copy(var)?;
//! }
//! Ok(draft.finish()?.into())
//! ```

mod append;
mod appended_places;
mod auxiliary;
mod axis;
mod chunking;
mod compression;
mod convert;
mod dates;
mod draft;
mod extraction;
mod group_edit;
mod hyperslab;
mod layout;
mod limit;
mod longitude;
mod pattern;
mod provenance;
mod quantize;
mod request;
mod rounding;
mod selection;

pub use auxiliary::GeoBox;
pub use axis::{Axis, Coordinate};
pub use chunking::{Chunking, Map as ChunkMap};
pub use compression::Compression;
pub use draft::{Draft, Placement, Slot};
pub use extraction::Extraction;
pub use group_edit::GroupEdit;
pub use hyperslab::Hyperslabs;
pub use limit::{Bound, Limit};
pub use pattern::Pattern;
pub use provenance::Provenance;
pub use quantize::{Precision, Quantization};
pub use request::{Existing, Request, StorageOptions};
pub use rounding::Algorithm;
pub use selection::Selection;
