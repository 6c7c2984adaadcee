//! Turns blocks into the pieces that an output stores. No file is behind it, so any rank can.

use anyhow::{Result, bail, ensure};
use serde::{Deserialize, Serialize};

use super::buffer::ByteBuffer;
use super::chunk::{Overlap, codec, filter, overlaps};
use super::contiguous::Placement;
use super::fill::fill_value;
use super::mapping::{Mapping, repeat};
use super::wire::{put_number, put_values, take_number, take_values};
use crate::dataset::{ByteOrder, ChunkFormat, DataType, Header, Region, Span, Values, VarId};

/// How one variable's values reach the output.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Delivery {
    /// As bytes at known offsets, which any thread or rank may write.
    Placed(Placement),
    /// As chunks that the workers encode.
    Chunks(ChunkEncoder),
    /// As they are, through the one process that owns the output.
    Blocks,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ChunkEncoder {
    pub format: ChunkFormat,
    pub shape: Vec<usize>,
    /// For what an edge chunk holds outside the variable, in the format's byte order.
    fill: Vec<u8>,
}

impl ChunkEncoder {
    /// `None` unless the variable has chunks that the workers can encode.
    pub fn new(header: &Header, var: VarId) -> Option<Self> {
        let variable = &header.variables[var];
        let storage = &variable.storage;
        let shape = storage
            .chunks
            .clone()
            .filter(|_| variable.ty.size().is_some() && filter::are_ours(&storage.filters))?;
        let format = ChunkFormat {
            ty: variable.ty,
            order: storage.order.unwrap_or(ByteOrder::NATIVE),
            shape,
            filters: storage.filters.clone(),
        };
        let fill = fill_value(variable).into_order(format.order).bytes().to_vec();
        Some(Self { format, shape: header.shape(var), fill })
    }

    pub fn chunk_bytes(&self) -> usize {
        self.format.shape.iter().product::<usize>() * self.fill.len()
    }

    /// A chunk that holds only the fill value.
    pub fn blank(&self) -> Result<ByteBuffer> {
        let mut chunk = ByteBuffer::new(self.chunk_bytes())?;
        repeat(&self.fill, &mut chunk);
        Ok(chunk)
    }

    /// Maps a chunk to its overlap with a block that holds `region`.
    pub fn mapping(&self, overlap: &Overlap, region: &Region) -> Mapping {
        Mapping::between(
            self.fill.len(),
            &self.format.shape,
            &overlap.inside,
            &region.shape(),
            &overlap.place,
        )
    }

    pub fn compress(&self, chunk: &[u8]) -> Result<ByteBuffer> {
        codec::encode(&self.format.filters, self.fill.len(), chunk)
    }

    /// Encodes the chunks that `region` covers whole, and passes on its other parts.
    pub fn split(
        &self,
        region: &Region,
        values: Values,
        emit: &mut dyn FnMut(Region, ChunkPart) -> Result<()>,
    ) -> Result<()> {
        let values = values.into_order(self.format.order);
        for overlap in overlaps(region, &self.format.shape) {
            let part = overlap.within(region);
            if !overlap.is_whole(&self.format.shape, &self.shape) {
                emit(part, ChunkPart::Block(values.slice(&region.shape(), &overlap.place)))?;
                continue;
            }
            let mapping = self.mapping(&overlap, region);
            let gathered;
            let chunk = match mapping.only_run().filter(|run| run.len() == self.chunk_bytes()) {
                Some(run) => &values.bytes()[run],
                None => {
                    let mut chunk = if mapping.bytes() < self.chunk_bytes() {
                        self.blank()?
                    } else {
                        ByteBuffer::new(self.chunk_bytes())?
                    };
                    mapping.scatter(values.bytes(), &mut chunk);
                    gathered = chunk;
                    &gathered
                }
            };
            match self.format.filters.is_empty() {
                true => emit(part, ChunkPart::Chunk(chunk))?,
                false => emit(part, ChunkPart::Chunk(&self.compress(chunk)?))?,
            }
        }
        Ok(())
    }
}

/// What [`ChunkEncoder::split`] makes of a region's overlap with one chunk.
pub enum ChunkPart<'a> {
    Chunk(&'a [u8]),
    Block(Values),
}

/// Something for [`Writer::store`](super::Writer::store).
#[derive(Debug)]
pub enum OutputPiece {
    /// Bytes that any process may instead write itself, at this offset of the temporary file.
    Bytes {
        offset: u64,
        bytes: Values,
    },
    /// An encoded chunk, which covers `region`.
    Chunk {
        var: VarId,
        region: Region,
        bytes: Vec<u8>,
    },
    Values {
        var: VarId,
        region: Region,
        values: Values,
    },
}

impl OutputPiece {
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut out = Vec::new();
        let mut start = |kind: usize, id: usize, region: &[Span]| {
            let spans = region.iter().flat_map(|span| [span.start, span.len]);
            [kind, id, region.len()]
                .into_iter()
                .chain(spans)
                .for_each(|number| put_number(&mut out, number));
        };
        match self {
            Self::Bytes { offset, bytes } => {
                start(0, *offset as usize, &[]);
                put_values(&mut out, bytes);
            }
            Self::Chunk { var, region, bytes } => {
                start(1, *var, region);
                out.extend_from_slice(bytes);
            }
            Self::Values { var, region, values } => {
                start(2, *var, region);
                put_values(&mut out, values);
            }
        }
        out
    }

    pub fn from_bytes(mut input: &[u8]) -> Result<Self> {
        let input = &mut input;
        let (kind, id, rank) = (take_number(input)?, take_number(input)?, take_number(input)?);
        let region = (0..rank)
            .map(|_| Ok(Span::new(take_number(input)?, take_number(input)?)))
            .collect::<Result<_>>()?;
        Ok(match kind {
            0 => Self::Bytes { offset: id as u64, bytes: take_values(input)? },
            1 => Self::Chunk { var: id, region, bytes: input.to_vec() },
            2 => Self::Values { var: id, region, values: take_values(input)? },
            _ => bail!("{kind} is not a kind of piece"),
        })
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct VariableEncoder {
    label: String,
    ty: DataType,
    shape: Vec<usize>,
    delivery: Delivery,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Encoder(Vec<VariableEncoder>);

impl Encoder {
    pub(super) fn new(header: &Header, deliveries: Vec<Delivery>) -> Self {
        let entry = |(var, delivery)| VariableEncoder {
            label: header.label(var),
            ty: header.variables[var].ty,
            shape: header.shape(var),
            delivery,
        };
        Self(deliveries.into_iter().enumerate().map(entry).collect())
    }

    pub(super) fn label(&self, var: VarId) -> &str {
        &self.0[var].label
    }

    /// The delivery for a block, which must fit the variable.
    pub(super) fn delivery(
        &self,
        var: VarId,
        region: &Region,
        values: &Values,
    ) -> Result<&Delivery> {
        let VariableEncoder { ty, shape, delivery, .. } = &self.0[var];
        let inside = region.len() == shape.len()
            && region.iter().zip(shape).all(|(span, &len)| span.end() <= len);
        let fits =
            inside && region.is_dense() && values.ty() == *ty && values.len() == region.elements();
        ensure!(
            fits,
            "{} values of type {} do not fit {region:?} of {ty} {shape:?}",
            values.len(),
            values.ty()
        );
        Ok(delivery)
    }

    /// The format of the chunks that `encode_chunk` takes, if the variable has any.
    pub fn chunk_format(&self, var: VarId) -> Option<&ChunkFormat> {
        match &self.0[var].delivery {
            Delivery::Chunks(chunks) => Some(&chunks.format),
            _ => None,
        }
    }

    /// `region` is dense; `values` have the variable's type, in either byte order.
    pub fn encode(
        &self,
        var: VarId,
        region: &Region,
        values: Values,
        emit: &mut dyn FnMut(OutputPiece) -> Result<()>,
    ) -> Result<()> {
        match self.delivery(var, region, &values)? {
            Delivery::Blocks => emit(OutputPiece::Values { var, region: region.clone(), values }),
            Delivery::Chunks(chunks) => {
                chunks.split(region, values, &mut |region, part| match part {
                    ChunkPart::Chunk(bytes) => {
                        emit(self.encode_chunk(var, &region, bytes.to_vec()))
                    }
                    ChunkPart::Block(values) => emit(OutputPiece::Values { var, region, values }),
                })
            }
            Delivery::Placed(placement) => {
                let (values, mapping) =
                    (values.into_order(placement.order), placement.mapping(region));
                if mapping.only_run().is_some() {
                    return emit(OutputPiece::Bytes {
                        offset: mapping.first_stored() as u64,
                        bytes: values,
                    });
                }
                mapping.try_for_each_run(|at| {
                    let run = &values.bytes()[at.block..][..mapping.run()];
                    emit(OutputPiece::Bytes {
                        offset: at.stored as u64,
                        bytes: Values::from_bytes(placement.ty, placement.order, run),
                    })
                })
            }
        }
    }

    /// The piece for an already encoded chunk, which covers `region`.
    pub fn encode_chunk(&self, var: VarId, region: &Region, bytes: Vec<u8>) -> OutputPiece {
        OutputPiece::Chunk { var, region: region.clone(), bytes }
    }
}
