//! Fields joined end to end: the files of a series, or the members of an ensemble.

use std::sync::Arc;

use anyhow::Result;

use crate::dataset::{
    ByteOrder, ChunkFormat, Cut, DataType, Effort, Field, FieldRef, Region, Span, Values, Work,
};

struct Concatenated {
    pieces: Vec<FieldRef>,
    axis: usize,
    /// The index just after each piece.
    ends: Vec<usize>,
    /// Whether the pieces lack `axis`, and each fill one index of it.
    stacked: bool,
    shape: Vec<usize>,
}

/// Joins one or more fields of one type, whose shapes differ only along `axis`.
pub fn concat(axis: usize, mut pieces: Vec<FieldRef>) -> FieldRef {
    if pieces.len() == 1 {
        return pieces.remove(0);
    }
    let mut shape = pieces[0].shape().to_vec();
    let (mut ends, mut end) = (Vec::with_capacity(pieces.len()), 0);
    for piece in &pieces {
        shape[axis] = piece.shape()[axis];
        assert_eq!((piece.ty(), piece.shape()), (pieces[0].ty(), &shape[..]));
        end += shape[axis];
        ends.push(end);
    }
    shape[axis] = end;
    Arc::new(Concatenated { pieces, axis, ends, stacked: false, shape })
}

/// Joins one or more fields of one type and shape along a new first axis.
pub fn stack(pieces: Vec<FieldRef>) -> FieldRef {
    for piece in &pieces {
        assert_eq!((piece.ty(), piece.shape()), (pieces[0].ty(), pieces[0].shape()));
    }
    let shape = [&[pieces.len()], pieces[0].shape()].concat();
    Arc::new(Concatenated {
        ends: (1..=pieces.len()).collect(),
        pieces,
        axis: 0,
        stacked: true,
        shape,
    })
}

impl Concatenated {
    /// The pieces that `region` touches: each with its own region, and that one's place along the axis.
    fn split<'a>(
        &'a self,
        region: &'a Region,
    ) -> impl Iterator<Item = (&'a FieldRef, Region, Span)> {
        let span = region[self.axis];
        let first = self.ends.partition_point(|&end| end <= span.start);
        let start = |piece: usize| piece.checked_sub(1).map_or(0, |previous| self.ends[previous]);
        (first..self.pieces.len()).take_while(move |&piece| start(piece) < span.end()).filter_map(
            move |piece| {
                let (place, inside) = span.within(start(piece)..self.ends[piece])?;
                let from = match self.stacked {
                    true => region[1..].iter().copied().collect(),
                    false => region.with(self.axis, inside),
                };
                Some((&self.pieces[piece], from, Span::new(place, inside.len)))
            },
        )
    }

    /// The one piece that holds all of `region`.
    fn single<'a>(&'a self, region: &'a Region) -> Option<(&'a FieldRef, Region)> {
        let (piece, from, place) = self.split(region).next()?;
        (place.len == region[self.axis].len).then_some((piece, from))
    }

    /// Whether each piece's elements are adjacent in the result, so that it can be read in place.
    fn in_line(&self, region: &Region) -> bool {
        self.ty().size().is_some() && region[..self.axis].iter().all(|span| span.len == 1)
    }

    fn piece_format(&self, format: &ChunkFormat) -> Option<ChunkFormat> {
        match self.stacked {
            true => (format.shape[0] == 1)
                .then(|| ChunkFormat { shape: format.shape[1..].to_vec(), ..format.clone() }),
            false => Some(format.clone()),
        }
    }
}

impl Field for Concatenated {
    fn ty(&self) -> DataType {
        self.pieces[0].ty()
    }

    fn shape(&self) -> &[usize] {
        &self.shape
    }

    fn inputs(&self) -> Vec<&FieldRef> {
        self.pieces.iter().collect()
    }

    fn read(&self, region: &Region) -> Result<Values> {
        if let Some((piece, from)) = self.single(region) {
            return piece.read(&from);
        }
        let mut values = Values::unfilled(self.ty(), region.elements());
        if self.in_line(region) {
            let order = self.read_into(region, values.bytes_mut())?;
            return Ok(values.assume_order(order));
        }
        let shape = region.shape();
        for (piece, from, place) in self.split(region) {
            let piece = piece.read(&from)?;
            if place.start == 0 {
                values = values.assume_order(piece.order());
            }
            values.paste(&shape, &Region::whole(&shape).with(self.axis, place), piece);
        }
        Ok(values)
    }

    fn read_into(&self, region: &Region, mut bytes: &mut [u8]) -> Result<ByteOrder> {
        if !self.in_line(region) {
            let values = self.read(region)?;
            bytes.copy_from_slice(values.bytes());
            return Ok(values.order());
        }
        let (size, mut first) = (self.ty().nominal_size(), None);
        for (piece, from, _) in self.split(region) {
            let (own, rest) = bytes.split_at_mut(from.elements() * size);
            let order = piece.read_into(&from, own)?;
            if order != *first.get_or_insert(order) {
                ByteOrder::swap(own, size);
            }
            bytes = rest;
        }
        Ok(first.unwrap_or(ByteOrder::NATIVE))
    }

    fn cost(&self, region: &Region, work: &mut Work) {
        self.split(region).for_each(|(piece, from, _)| piece.cost(&from, work));
        if !self.in_line(region) && self.single(region).is_none() {
            work.add(Effort::PassBytes, region.elements() * self.ty().nominal_size());
        }
    }

    fn passes_on(&self, region: &Region) -> Option<(&FieldRef, Region)> {
        let at = self.ends.partition_point(|&end| end <= region[0].start);
        let (_, from) = self.single(region).filter(|_| self.axis == 0 && !self.stacked)?;
        Some((&self.pieces[at], from))
    }

    fn expect(&self, region: &Region) {
        // A single index of a file is contiguous, and the kernel reads ahead without a hint.
        self.split(region)
            .filter(|(_, _, place)| place.len > 1)
            .for_each(|(piece, from, _)| piece.expect(&from));
    }

    fn grain(&self) -> Vec<Cut> {
        let mut grain = self.pieces[0].grain();
        if self.stacked {
            grain.insert(0, Cut::ANYWHERE);
        } else if self.pieces.len() > 1 && self.ends[0] < grain[self.axis].size {
            // A chunk may be longer than its file, and then the files are the grain.
            let size =
                (self.ends[1] - self.ends[0]).max(self.ends[0]).min(grain[self.axis].size).max(1);
            grain[self.axis] = Cut { size, phase: (size - self.ends[0] % size) % size };
        }
        grain
    }

    fn chunk_size(&self, region: &Region, format: &ChunkFormat) -> Option<usize> {
        let (piece, from) = self.single(region)?;
        piece.chunk_size(&from, &self.piece_format(format)?)
    }

    fn read_chunk(&self, region: &Region, format: &ChunkFormat) -> Result<Option<Vec<u8>>> {
        match self.single(region).zip(self.piece_format(format)) {
            Some(((piece, from), format)) => piece.read_chunk(&from, &format),
            None => Ok(None),
        }
    }
}
