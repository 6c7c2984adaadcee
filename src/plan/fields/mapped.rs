//! A field that applies a function to each block of another.

use std::any::Any;
use std::sync::Arc;

use anyhow::Result;

use crate::dataset::{Cut, DataType, Effort, Field, FieldRef, Region, Values, Work};
use crate::kernel::shorts::ShortPacking;
use crate::plan::NoticeFlag;

struct Mapped {
    source: FieldRef,
    ty: DataType,
    map: Box<dyn Fn(Values) -> Values + Send + Sync>,
    is_priced: bool,
    /// If all that it does is unpack shorts to doubles.
    shorts: Option<PackedShorts>,
}

#[derive(Clone)]
pub struct PackedShorts {
    pub packing: ShortPacking,
    /// For whoever skips a gap that no attribute declares to raise.
    pub undeclared: NoticeFlag,
}

/// The stored shorts that `region` of a field is unpacked from, if it is no more than that.
pub fn packed_shorts<'a>(
    field: &'a FieldRef,
    region: &Region,
) -> Option<(&'a FieldRef, Region, &'a PackedShorts)> {
    match (&**field as &dyn Any).downcast_ref::<Mapped>() {
        Some(mapped) => Some((&mapped.source, region.clone(), mapped.shorts.as_ref()?)),
        None => field.passes_on(region).and_then(|(source, from)| packed_shorts(source, &from)),
    }
}

/// `map` gets blocks in either byte order, and returns as many elements of `ty`.
pub fn mapped(
    source: FieldRef,
    ty: DataType,
    map: impl Fn(Values) -> Values + Send + Sync + 'static,
) -> FieldRef {
    unpacked(source, ty, None, map)
}

/// The same for a `map` that may be one of which [`packed_shorts`] tells.
pub fn unpacked(
    source: FieldRef,
    ty: DataType,
    shorts: Option<PackedShorts>,
    map: impl Fn(Values) -> Values + Send + Sync + 'static,
) -> FieldRef {
    Arc::new(Mapped { source, ty, map: Box::new(map), is_priced: true, shorts })
}

/// `source`, whose blocks `watch` sees. That is taken to cost nothing.
pub fn watched(source: FieldRef, watch: impl Fn(&Values) + Send + Sync + 'static) -> FieldRef {
    let map = move |block| {
        watch(&block);
        block
    };
    Arc::new(Mapped { ty: source.ty(), source, map: Box::new(map), is_priced: false, shorts: None })
}

impl Field for Mapped {
    fn ty(&self) -> DataType {
        self.ty
    }

    fn shape(&self) -> &[usize] {
        self.source.shape()
    }

    fn inputs(&self) -> Vec<&FieldRef> {
        vec![&self.source]
    }

    fn read(&self, region: &Region) -> Result<Values> {
        self.source.read(region).map(&self.map)
    }

    fn cost(&self, region: &Region, work: &mut Work) {
        self.source.cost(region, work);
        let (elements, size) = (region.elements(), self.ty.nominal_size());
        if self.ty == self.source.ty() {
            work.add(Effort::PassBytes, usize::from(self.is_priced) * elements * size);
        } else {
            match self.source.ty().nominal_size() {
                ..=2 => work.add(Effort::PassBytes, elements * size),
                _ => work.add(Effort::ConvertElements, elements),
            }
            work.hold(elements * (size + self.source.ty().nominal_size()));
        }
    }

    fn expect(&self, region: &Region) {
        self.source.expect(region);
    }

    fn grain(&self) -> Vec<Cut> {
        self.source.grain()
    }
}
