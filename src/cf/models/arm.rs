//! ARM: a record's time is the scalar `base_time`, in seconds since 1970, plus its `time_offset`.

use crate::cf::View;
use crate::dataset::{Attributes, DataType, Header, VarId, Variable};

#[derive(Clone, Copy)]
pub struct Offsets {
    pub base: VarId,
    pub offsets: VarId,
}

impl Offsets {
    pub fn of(view: &View) -> Option<Self> {
        let time = view.find_dimension(Header::ROOT, "time")?;
        let numeric = |name, dims: &[usize]| {
            let var = view.find(Header::ROOT, name)?;
            (view.variables[var].dims == dims && view.variables[var].ty.is_numeric()).then_some(var)
        };
        Some(Self { base: numeric("base_time", &[])?, offsets: numeric("time_offset", &[time])? })
    }

    /// The coordinate that holds their sum, unless the file has one.
    pub fn coordinate(&self, view: &View) -> Option<Variable> {
        let mut attributes = Attributes::default();
        attributes.set_units("seconds since 1970/01/01 00:00:00.00");
        attributes.set_long_name("UNIX time");
        let (name, ty) = ("time".to_owned(), DataType::Double);
        let is_new = view.find(Header::ROOT, &name).is_none();
        is_new.then(|| Variable { name, ty, attributes, ..view.variables[self.offsets].clone() })
    }
}
