//! A hyperslab of a field.

use std::sync::Arc;

use anyhow::Result;

use crate::dataset::{
    ByteOrder, ChunkFormat, Cut, DataType, Effort, Field, FieldRef, Indices, Region, Span, Values,
    Work,
};

struct Selected {
    source: FieldRef,
    indices: Vec<Indices>,
    shape: Vec<usize>,
}

/// The given indices along each axis, in the given order.
pub fn select(source: FieldRef, indices: Vec<Indices>) -> FieldRef {
    assert_eq!(indices.len(), source.shape().len());
    if indices.iter().zip(source.shape()).all(|(indices, &len)| indices.is_all(len)) {
        return source;
    }
    let shape = indices.iter().map(Indices::len).collect();
    Arc::new(Selected { source, indices, shape })
}

impl Selected {
    /// The source prices a long read of part of a chunk as that share of decoding it, as though the
    /// rest were read too. What is selected must pay for all of the chunk.
    fn source_cost(&self, from: &Region, work: &mut Work) {
        const DECODING: [Effort; 3] =
            [Effort::InflateBytes, Effort::UnzstdBytes, Effort::ReadBytes];
        let mut own = Work::default();
        self.source.cost(from, &mut own);
        let inflated = own.count(Effort::InflateBytes) + own.count(Effort::UnzstdBytes);
        if inflated > 0 && own.count(Effort::DecodedChunks) == 0 {
            let axes = self.source.grain().into_iter().zip(self.source.shape()).zip(&self.shape);
            let times = |((cut, &all), &selected): ((Cut, &usize), &usize)| {
                (cut.size.min(all) as f64 / selected as f64).max(1.0)
            };
            let more = axes.map(times).product::<f64>() - 1.0;
            DECODING.into_iter().for_each(|it| own.add(it, (own.count(it) as f64 * more) as usize));
        }
        work.then(&own, 1);
    }

    /// The source's region, if one holds all of `region`.
    fn single(&self, region: &Region) -> Option<Region> {
        let run = |(indices, span): (&Indices, &Span)| {
            indices.pick(*span).next().map(|(_, run)| run).filter(|run| run.len == span.len)
        };
        self.indices.iter().zip(region.iter()).map(run).collect()
    }

    /// The source's regions that make up `region`, each with its place in it.
    fn pieces(&self, region: &Region) -> impl Iterator<Item = (Region, Region)> {
        let runs: Vec<Vec<(usize, Span)>> = self
            .indices
            .iter()
            .zip(region.iter())
            .map(|(indices, span)| indices.pick(*span).collect())
            .collect();
        let whole = region.clone();
        (0..runs.iter().map(Vec::len).product()).map(move |mut index: usize| {
            let (mut from, mut place) = (whole.clone(), whole.clone());
            for (axis, runs) in runs.iter().enumerate().rev() {
                let (at, run) = runs[index % runs.len()];
                (from[axis], place[axis]) = (run, Span::new(at, run.len));
                index /= runs.len();
            }
            (from, place)
        })
    }

    /// One dense region of the source that covers the many runs of `region`, and the selection
    /// from it, if that is little more to read. A run that is cut out alone costs a call per row.
    fn hull(&self, region: &Region) -> Option<(Region, Vec<Indices>)> {
        let mut within = Vec::new();
        let mut hull = region.clone();
        for (axis, indices) in self.indices.iter().enumerate() {
            let runs: Vec<Span> = indices.pick(region[axis]).map(|(_, run)| run).collect();
            if let [run] = runs[..] {
                hull[axis] = run;
                within.push(Indices::all(run.len));
                continue;
            }
            let start = runs.iter().map(|run| run.start).min()?;
            hull[axis] = (start..runs.iter().map(|run| run.end()).max()?).into();
            within.push(runs.iter().map(|run| Span { start: run.start - start, ..*run }).collect());
        }
        (hull.elements() <= (4 * region.elements()).max(1 << 14)).then_some((hull, within))
    }

    fn assemble(
        &self,
        region: &Region,
        read: impl Fn(&Region) -> Result<Values>,
    ) -> Result<Values> {
        let mut values = Values::unfilled(self.ty(), region.elements());
        for (index, (from, place)) in self.pieces(region).enumerate() {
            let piece = read(&from)?;
            if index == 0 {
                values = values.assume_order(piece.order());
            }
            values.paste(&region.shape(), &place, piece);
        }
        Ok(values)
    }
}

impl Field for Selected {
    fn ty(&self) -> DataType {
        self.source.ty()
    }

    fn shape(&self) -> &[usize] {
        &self.shape
    }

    fn inputs(&self) -> Vec<&FieldRef> {
        vec![&self.source]
    }

    fn read(&self, region: &Region) -> Result<Values> {
        if let Some(from) = self.single(region) {
            return self.source.read(&from);
        }
        let Some((hull, indices)) = self.hull(region) else {
            return self.assemble(region, |from| self.source.read(from));
        };
        let block = self.source.read(&hull)?;
        let within = Self { source: self.source.clone(), indices, shape: Vec::new() };
        within
            .assemble(&Region::whole(&region.shape()), |from| Ok(block.slice(&hull.shape(), from)))
    }

    fn read_into(&self, region: &Region, bytes: &mut [u8]) -> Result<ByteOrder> {
        if let Some(from) = self.single(region) {
            return self.source.read_into(&from, bytes);
        }
        let values = self.read(region)?;
        bytes.copy_from_slice(values.bytes());
        Ok(values.order())
    }

    fn cost(&self, region: &Region, work: &mut Work) {
        if let Some(from) = self.single(region) {
            return self.source_cost(&from, work);
        }
        match self.hull(region) {
            Some((hull, _)) => self.source_cost(&hull, work),
            None => self.pieces(region).for_each(|(from, _)| self.source_cost(&from, work)),
        }
        work.add(Effort::PassBytes, 2 * region.elements() * self.ty().nominal_size());
    }

    fn passes_on(&self, region: &Region) -> Option<(&FieldRef, Region)> {
        let is_plain = self.indices.iter().skip(1).all(|indices| indices.runs().len() == 1);
        Some((&self.source, self.single(region).filter(|_| is_plain)?))
    }

    fn expect(&self, region: &Region) {
        self.single(region).inspect(|from| self.source.expect(from));
    }

    fn grain(&self) -> Vec<Cut> {
        let selected = |(cut, indices): (Cut, &Indices)| match indices.runs().first() {
            Some(run) if run.step == 1 => Cut { phase: (cut.phase + run.start) % cut.size, ..cut },
            Some(run) => Cut::every(cut.size.div_ceil(run.step)),
            None => Cut::ANYWHERE,
        };
        self.source.grain().into_iter().zip(&self.indices).map(selected).collect()
    }

    fn chunk_size(&self, region: &Region, format: &ChunkFormat) -> Option<usize> {
        self.source.chunk_size(&self.single(region).filter(Region::is_dense)?, format)
    }

    fn read_chunk(&self, region: &Region, format: &ChunkFormat) -> Result<Option<Vec<u8>>> {
        match self.single(region).filter(Region::is_dense) {
            Some(from) => self.source.read_chunk(&from, format),
            None => Ok(None),
        }
    }
}
