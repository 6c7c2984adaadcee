//! A field that applies a function to each block of another.

use std::sync::Arc;

use anyhow::Result;

use crate::dataset::{Cut, DataType, Effort, Field, FieldRef, Region, Values, Work};

struct Mapped {
    source: FieldRef,
    ty: DataType,
    map: Box<dyn Fn(Values) -> Values + Send + Sync>,
    is_priced: bool,
}

/// `map` gets blocks in either byte order, and returns as many elements of `ty`.
pub fn mapped(
    source: FieldRef,
    ty: DataType,
    map: impl Fn(Values) -> Values + Send + Sync + 'static,
) -> FieldRef {
    Arc::new(Mapped { source, ty, map: Box::new(map), is_priced: true })
}

/// `source`, whose blocks `watch` sees. That is taken to cost nothing.
pub fn watched(source: FieldRef, watch: impl Fn(&Values) + Send + Sync + 'static) -> FieldRef {
    let map = move |block| {
        watch(&block);
        block
    };
    Arc::new(Mapped { ty: source.ty(), source, map: Box::new(map), is_priced: false })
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
