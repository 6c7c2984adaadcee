//! The metadata of a Zarr output, as xarray reads it.

use anyhow::Result;
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use indexmap::IndexMap;
use serde::Serialize;
use serde_json::{Value, json};

use super::ZarrVersion;
use super::attributes::{DIMENSIONS, NETCDF_NOTES, json_number, written};
use super::element::NUMBERS;
use super::hierarchy::{JsonAttributes, prefix_of};
use crate::dataset::{ByteOrder, DataType, Filter, GroupId, Header, Number, Values, VarId};
use crate::io::fill::{FILL_ATTRIBUTE, declared_fill, fill_value};
use crate::io::json::{text, word_for};

#[derive(Serialize)]
struct WrittenNode {
    #[serde(flatten)]
    document: Value,
    attributes: JsonAttributes,
}

/// Each document's key and text, with the consolidated copy of them all.
pub fn documents(header: &Header, version: ZarrVersion) -> Result<Vec<(String, String)>> {
    let groups =
        (0..header.groups.len()).map(|it| (header.group_path(it), group(header, it, version)));
    let arrays = (0..header.variables.len())
        .map(|it| (header.variable_path(it), array(header, it, version)));
    let mut nodes: IndexMap<String, WrittenNode> =
        groups.chain(arrays).map(|(path, node)| (path[1..].to_owned(), node)).collect();
    let mut documents = Vec::new();
    if version == ZarrVersion::Two {
        let mut all = IndexMap::new();
        for (path, WrittenNode { document, attributes }) in nodes {
            let name = if document["shape"].is_null() { ".zgroup" } else { ".zarray" };
            all.insert(
                prefix_of(&path) + name,
                serde_json::from_value::<JsonAttributes>(document)?,
            );
            all.insert(prefix_of(&path) + ".zattrs", attributes);
        }
        #[derive(Serialize)]
        struct ConsolidatedVersion2<'a> {
            metadata: &'a IndexMap<String, JsonAttributes>,
            zarr_consolidated_format: u8,
        }
        documents.push((
            ".zmetadata".into(),
            text(&ConsolidatedVersion2 { metadata: &all, zarr_consolidated_format: 1 })?,
        ));
        for (key, document) in all {
            documents.push((key, text(&document)?));
        }
        return Ok(documents);
    }
    #[derive(Serialize)]
    struct ConsolidatedVersion3<'a> {
        kind: &'a str,
        must_understand: bool,
        metadata: &'a IndexMap<String, WrittenNode>,
    }
    #[derive(Serialize)]
    struct WrittenRoot<'a> {
        #[serde(flatten)]
        node: Option<WrittenNode>,
        consolidated_metadata: ConsolidatedVersion3<'a>,
    }
    let node = nodes.shift_remove("");
    let consolidated_metadata =
        ConsolidatedVersion3 { kind: "inline", must_understand: false, metadata: &nodes };
    documents.push(("zarr.json".into(), text(&WrittenRoot { node, consolidated_metadata })?));
    for (path, node) in &nodes {
        documents.push((format!("{path}/zarr.json"), text(node)?));
    }
    Ok(documents)
}

fn group(header: &Header, group: GroupId, version: ZarrVersion) -> WrittenNode {
    let (mut attributes, own_types) = written(&header.groups[group].attributes, None);
    let arrays = header.variables.iter().filter(|variable| variable.group == group);
    let types = arrays.map(|it| (it.name.as_str(), written(&it.attributes, Some(it.ty)).1));
    let types: IndexMap<_, _> =
        types.chain([("", own_types)]).filter(|(_, it)| !it.is_empty()).collect();
    let records = header.dimensions.iter().filter(|dim| dim.unlimited && dim.group == group);
    let records: Vec<&str> = records.map(|dim| dim.name.as_str()).collect();
    if !records.is_empty() || !types.is_empty() {
        attributes.insert(NETCDF_NOTES.into(), json!({ "unlimited": records, "types": types }));
    }
    let document = match version {
        ZarrVersion::Two => json!({ "zarr_format": 2 }),
        ZarrVersion::Three => json!({ "zarr_format": 3, "node_type": "group" }),
    };
    WrittenNode { document, attributes }
}

fn array(header: &Header, var: VarId, version: ZarrVersion) -> WrittenNode {
    let variable = &header.variables[var];
    let (ty, storage, declared) = (variable.ty, &variable.storage, declared_fill(variable));
    let (mut attributes, _) = written(&variable.attributes, Some(ty));
    let is_big = storage.order.unwrap_or(ByteOrder::NATIVE) == ByteOrder::Big;
    let number = NUMBERS.iter().find(|(own, ..)| *own == ty);
    let width = ty.size().unwrap_or(1);
    let mut codecs: Vec<_> = storage.filters.iter().map(|it| codec(it, width, version)).collect();
    let marker = declared.as_ref().and_then(|fill| fill.number(0));
    if version == ZarrVersion::Two {
        // Only an attribute tells a marker of 0 from zarr-python's default.
        if marker != Some(Number::Int(0)) {
            attributes.shift_remove(FILL_ATTRIBUTE);
        }
        attributes.insert(DIMENSIONS.into(), header.dimension_names(var).into());
        let order = if width == 1 {
            '|'
        } else if is_big {
            '>'
        } else {
            '<'
        };
        let code =
            number.map_or(if ty == DataType::Char { "S1" } else { "O" }, |(_, code, _)| code);
        let compressor = codecs.pop();
        codecs.splice(..0, (ty == DataType::String).then(|| json!({ "id": "vlen-utf8" })));
        let document = json!({
            "zarr_format": 2,
            "shape": header.shape(var),
            "chunks": storage.chunks,
            "dtype": format!("{order}{code}"),
            "fill_value": declared.as_ref().map(fill),
            "order": "C",
            "filters": Some(codecs).filter(|codecs| !codecs.is_empty()),
            "compressor": compressor,
        });
        return WrittenNode { document, attributes };
    }
    match marker {
        Some(Number::Float(real)) => {
            attributes
                .insert(FILL_ATTRIBUTE.into(), BASE64_STANDARD.encode(real.to_le_bytes()).into());
        }
        // xarray cannot read that of text.
        None => drop(attributes.shift_remove(FILL_ATTRIBUTE)),
        Some(Number::Int(_)) => {}
    }
    let bytes = json!({ "name": "bytes", "configuration": { "endian": if is_big { "big" } else { "little" } } });
    let (data_type, serializer) = match number {
        Some((_, _, name)) => (json!(name), bytes),
        None if ty == DataType::Char => (
            json!({ "name": "null_terminated_bytes", "configuration": { "length_bytes": 1 } }),
            bytes,
        ),
        None => (json!("string"), json!({ "name": "vlen-utf8", "configuration": {} })),
    };
    codecs.insert(0, serializer);
    let document = json!({
        "zarr_format": 3,
        "node_type": "array",
        "shape": header.shape(var),
        "data_type": data_type,
        "chunk_grid": { "name": "regular", "configuration": { "chunk_shape": storage.chunks } },
        "chunk_key_encoding": { "name": "default", "configuration": { "separator": "/" } },
        "fill_value": fill(&fill_value(variable)),
        "codecs": codecs,
        "dimension_names": header.dimension_names(var),
    });
    WrittenNode { document, attributes }
}

fn fill(value: &Values) -> Value {
    match value.number(0) {
        Some(number) => word_for(number.to_f64()).map_or_else(|| json_number(number), Value::from),
        None if value.bytes() == [0] => "".into(),
        None if value.ty() == DataType::Char => BASE64_STANDARD.encode(value.bytes()).into(),
        None => value.as_text().unwrap_or_default().into(),
    }
}

/// `filter` is one that `zarr_filters` gives.
fn codec(filter: &Filter, width: usize, version: ZarrVersion) -> Value {
    let (name, mut settings) = match *filter {
        Filter::Deflate(level) => ("numcodecs.zlib", json!({ "level": level })),
        Filter::Gzip(level) => ("gzip", json!({ "level": level })),
        Filter::Bzip2(level) => ("numcodecs.bz2", json!({ "level": level })),
        Filter::Lz4Block => ("numcodecs.lz4", json!({ "acceleration": 1 })),
        Filter::Zstd(level) if version == ZarrVersion::Two => ("zstd", json!({ "level": level })),
        Filter::Zstd(level) => ("zstd", json!({ "level": level, "checksum": false })),
        Filter::Blosc(blosc) => {
            let mut settings = json!({ "cname": blosc.compressor_name(), "clevel": blosc.level, "shuffle": blosc.shuffle, "blocksize": 0 });
            if version == ZarrVersion::Three {
                settings["shuffle"] =
                    ["noshuffle", "shuffle", "bitshuffle"][usize::from(blosc.shuffle)].into();
                settings["typesize"] = width.into();
            }
            ("blosc", settings)
        }
        _ => ("crc32c", json!({})),
    };
    if version == ZarrVersion::Three {
        return json!({ "name": name, "configuration": settings });
    }
    settings["id"] = name.trim_start_matches("numcodecs.").into();
    settings
}
