//! The data model. Knows no files.

mod buffer;
mod field;
mod header;
mod names;
mod region;
mod storage;
pub mod strided;
mod target;
mod transpose;
mod types;
mod values;
mod work;

pub use buffer::{MAX_POOLED_BYTES, recycling};
pub use field::{Cut, Field, FieldRef, InMemory};
pub use header::{
    Attribute, Attributes, CompoundMember, DimId, Dimension, FileFormat, Group, GroupId, Header,
    TypeClass, UserType, VarId, Variable,
};
pub use names::{did_you_mean, match_axes};
pub use region::{Indices, Region, Span};
pub use storage::{Blosc, ChunkFormat, Filter, Storage, Szip, encoding_memory};
pub use target::{Mode, Target};
pub use types::{DataType, Element, Number, TypeId};
pub use values::{ByteOrder, Values};
pub use work::{Effort, Work};
