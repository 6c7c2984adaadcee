//! Opens a store, and gives each array its field.

use std::collections::HashSet;
use std::path::Path;
use std::sync::Arc;

use anyhow::Result;

use super::chunks::{Shards, ZarrChunks};
use super::description::ArrayDescription;
use super::element::ZarrElement;
use super::hierarchy::{self, ZarrNode, prefix_of};
use super::recoding::ArrayRecoding;
use super::text::{MAX_TEXT_CHUNK_BYTES, TextArray};
use crate::cf::{Marker, View};
use crate::dataset::{
    ByteOrder, ChunkFormat, DataType, FieldRef, Filter, Header, Number, Storage, Values, VarId,
    Variable,
};
use crate::io::Dataset;
use crate::io::chunk::{Chunked, Recoding, codec};
use crate::io::format::ZarrZero;
use crate::io::objects::Objects;

/// What reading an array takes, beside the header.
struct PreparedArray {
    description: ArrayDescription,
    /// The value in a chunk that was never written.
    fill: Values,
    /// Whether it is unknown if zeros are gaps.
    is_unclear: bool,
}

/// `None` if there is no store among the `objects`.
pub fn open(
    name: &Path,
    objects: &Arc<dyn Objects>,
    wanted: Option<&HashSet<String>>,
    zero: Option<ZarrZero>,
) -> Result<Option<Dataset>> {
    let Some(nodes) = hierarchy::read(&**objects)? else { return Ok(None) };
    let stem = name.file_stem().unwrap_or_default().to_string_lossy();
    let (mut header, paths) = super::header::header(&nodes, &stem)?;
    let locates = View::new(Arc::new(header.clone())).locators();
    let mut prepared: Vec<_> = (0..paths.len())
        .map(|var| {
            // A coordinate has no gaps.
            let zero = if locates[var] { Some(ZarrZero::Data) } else { zero };
            Some(prepare(&mut header, var, &nodes[paths[var]], zero))
        })
        .collect();
    let mut dataset = Dataset::assemble(name, header, wanted, |header, var| {
        let array = prepared[var].take().expect("each variable is asked for once")?;
        let failure = format!("cannot read variable {} of {}", header.label(var), name.display());
        Ok(field(array, objects, prefix_of(paths[var]), header.shape(var), failure))
    });
    dataset.is_zarr = true;
    Ok(Some(dataset))
}

fn prepare(
    header: &mut Header,
    var: VarId,
    node: &ZarrNode,
    zero: Option<ZarrZero>,
) -> Result<PreparedArray> {
    let (shape, stated) =
        (header.shape(var), super::description::lengths(&node.document["shape"], "shape")?);
    let mut description = ArrayDescription::of(&node.document, &stated)?;
    description.chunks.truncate(shape.len());
    let (variable, element) = (&mut header.variables[var], &description.element);
    let is_plain = !ArrayRecoding::of(&description).is_needed() && variable.ty.size() > Some(1);
    variable.storage = Storage {
        chunks: Some(description.chunks.clone()).filter(|chunks| !chunks.is_empty()),
        filters: description.filters.clone(),
        order: Some(description.stored.1).filter(|&order| is_plain && order != ByteOrder::NATIVE),
        ..Storage::default()
    };
    let fill = element.fill(&node.document["fill_value"])?;
    // In version 3 every array has a fill value, and only an attribute says that it marks gaps.
    let may_mark =
        !node.is_version_3() && matches!(element, ZarrElement::Number(_) | ZarrElement::Half);
    let marker = fill.as_ref().filter(|_| may_mark).and_then(|fill| fill.number(0));
    // libnetcdf writes its default where no attribute gives a value.
    let is_nczarr = !node.nczarr("array", &["storage"]).is_null();
    let marker = marker.filter(|&it| !is_nczarr || Some(it) != variable.ty.default_fill());
    let is_unclear = marker.is_some_and(|marker| !declare(variable, marker, zero));
    // zarr-python leaves out chunks of zeros where there is no fill value.
    let fill = fill.unwrap_or_else(|| {
        let mut blank = Values::unfilled(variable.ty, 1);
        blank.bytes_mut().fill(0);
        blank
    });
    Ok(PreparedArray { description, fill, is_unclear })
}

/// Has an attribute say that `fill` marks gaps. Returns whether it is known that it does or does not.
fn declare(variable: &mut Variable, fill: Number, zero: Option<ZarrZero>) -> bool {
    let Variable { ty, attributes, .. } = variable;
    let is_fill = |number: &Number| {
        Values::from_numbers(*ty, &[*number]) == Values::from_numbers(*ty, &[fill])
    };
    let mut declared = Marker::ALL.into_iter().flat_map(|marker| marker.numbers(attributes));
    if declared.any(|number| is_fill(&number)) {
        return true;
    }
    if fill.to_f64() == 0.0 && zero != Some(ZarrZero::Missing) {
        return zero.is_some();
    }
    let marker =
        if Marker::Fill.get(attributes).is_none() { Marker::Fill } else { Marker::MissingValue };
    let numbers = [marker.numbers(attributes), vec![fill]].concat();
    Values::from_numbers(*ty, &numbers).map(|values| marker.set(attributes, values)).is_some()
}

fn field(
    PreparedArray { mut description, fill, is_unclear }: PreparedArray,
    objects: &Arc<dyn Objects>,
    prefix: String,
    shape: Vec<usize>,
    failure: String,
) -> FieldRef {
    let (ty, elements) = (description.element.ty(), description.chunks.iter().product::<usize>());
    let bytes = elements * description.stored.0.width();
    let is_text = description.element == ZarrElement::Text;
    let chunks = ZarrChunks {
        objects: objects.clone(),
        prefix,
        keys: description.keys,
        limit: codec::stored_bound(if is_text { MAX_TEXT_CHUNK_BYTES } else { bytes }),
        guess: if description.filters.iter().any(Filter::compresses) {
            bytes - bytes / 3
        } else {
            bytes
        },
        shards: description.sharding.take().map(Shards::new),
        refused: ty.size().filter(|_| is_unclear),
        failure,
    };
    if ty == DataType::String {
        return Arc::new(TextArray {
            chunks,
            description,
            shape,
            fill,
            latest: Default::default(),
        });
    }
    let recoding = Some(ArrayRecoding::of(&description)).filter(ArrayRecoding::is_needed);
    let is_native = recoding.is_some() || ty.size() == Some(1);
    let order = if is_native { ByteOrder::NATIVE } else { description.stored.1 };
    let unwritten = fill.into_order(order).bytes().to_vec();
    Arc::new(Chunked {
        store: Box::new(chunks),
        format: ChunkFormat { ty, order, shape: description.chunks, filters: description.filters },
        extent: shape.clone(),
        shape,
        beyond: unwritten.clone(),
        unwritten,
        recoding: recoding.map(|recoding| Box::new(recoding) as Box<dyn Recoding>),
        cached: Default::default(),
    })
}
