//! Builds the header that libnetcdf would, from HDF5's groups, datasets and dimension scales.

use std::collections::{HashMap, HashSet};

use anyhow::{Result, ensure};

use super::heap::GlobalHeap;
use super::image::Hdf5Image;
use super::message::{Dataspace, Datatype, RawAttribute, parse_fill, parse_filters, parse_layout};
use super::object::{Object, kind};
use super::{Unfamiliar, familiar};
use crate::dataset::{
    Attribute, Attributes, ByteOrder, DataType, DimId, Dimension, FileFormat, Group, GroupId,
    Header, Storage, Variable,
};
use crate::io::limits::MAX_NESTED_GROUPS;
use crate::io::settle::is_hidden;
use crate::io::stored::{
    DIMENSION_ONLY, Hdf5Layout, Hdf5Storage, Lister, NOT_A_COORDINATE, Unwritten,
};

/// The header, and how each of its variables is stored.
pub fn scan(image: &Hdf5Image) -> Result<(Header, Vec<Hdf5Storage>)> {
    let mut scanner = HeaderScanner {
        image,
        heap: GlobalHeap::default(),
        header: Header::new(FileFormat::Netcdf4),
        stored: Vec::new(),
        axes: Vec::new(),
        by_number: HashMap::new(),
        by_address: HashMap::new(),
        next_number: 0,
        seen: HashSet::new(),
    };
    scanner.group(Header::ROOT, &Object::read(image, image.root()?)?, 0)?;
    scanner.attach_dimensions()?;
    Ok((scanner.header, scanner.stored))
}

/// The version 1 tree of the chunked dataset at `address`, in a file that `scan` gave up on.
pub fn chunk_tree(image: &Hdf5Image, address: u64) -> Result<Option<Lister>> {
    let read = || {
        // Other sizes of address are unfamiliar.
        image.root()?;
        let object = Object::read_any(image, address)?;
        parse_layout(object.message(kind::LAYOUT).ok_or(Unfamiliar)?, image, 0)
    };
    match read() {
        Ok((Hdf5Layout::Chunked(lister), _)) => Ok(Some(lister)),
        Err(error) if !error.is::<Unfamiliar>() => Err(error),
        _ => Ok(None),
    }
}

/// How a dataset names its dimensions.
enum DatasetDimensions {
    Numbers(Vec<i64>),
    Scales(Vec<u64>),
}

/// The attributes through which netCDF is layered on HDF5.
#[derive(Default)]
struct Hidden {
    is_scale: bool,
    dimension_only: bool,
    number: Option<i64>,
    numbers: Option<Vec<i64>>,
    scales: Option<Vec<u64>>,
    classic_model: bool,
}

struct HeaderScanner<'a> {
    image: &'a Hdf5Image,
    heap: GlobalHeap,
    header: Header,
    stored: Vec<Hdf5Storage>,
    axes: Vec<DatasetDimensions>,
    by_number: HashMap<i64, DimId>,
    by_address: HashMap<u64, DimId>,
    next_number: i64,
    seen: HashSet<u64>,
}

impl HeaderScanner<'_> {
    fn group(&mut self, group: GroupId, object: &Object, depth: usize) -> Result<()> {
        ensure!(
            depth <= MAX_NESTED_GROUPS,
            "its groups are nested more than {MAX_NESTED_GROUPS} deep"
        );
        familiar(object.message(kind::LINK_INFO).is_some())?;
        let (attributes, hidden) = self.attributes(object)?;
        self.header.groups[group].attributes = attributes;
        if group == Header::ROOT && hidden.classic_model {
            self.header.format = FileFormat::Netcdf4Classic;
        }
        let (mut dimensions, mut subgroups) = (Vec::new(), Vec::new());
        for link in object.links(self.image)? {
            let name = String::from_utf8_lossy(&link.name).into_owned();
            let member = Object::read(self.image, link.address)?;
            let is_new = self.seen.insert(link.address);
            if member.message(kind::LAYOUT).is_none() {
                ensure!(is_new, "group {name} has several parents, which netCDF does not allow");
                subgroups.push((name, member));
                continue;
            }
            familiar(is_new)?;
            if let Some((number, dimension)) = self.dataset(group, name, link.address, &member)? {
                dimensions.push((number, link.address, dimension));
            }
        }
        dimensions.sort_by_key(|(number, ..)| *number);
        for (number, address, dimension) in dimensions {
            familiar(self.by_number.insert(number, self.header.dimensions.len()).is_none())?;
            self.by_address.insert(address, self.header.dimensions.len());
            self.header.dimensions.push(dimension);
        }
        for (name, member) in subgroups {
            self.header.groups.push(Group {
                parent: Some(group),
                name,
                attributes: Attributes::default(),
            });
            self.group(self.header.groups.len() - 1, &member, depth + 1)?;
        }
        Ok(())
    }

    /// Adds the dataset's variable, if it is one, and returns its numbered dimension, if it is one.
    fn dataset(
        &mut self,
        group: GroupId,
        name: String,
        address: u64,
        object: &Object,
    ) -> Result<Option<(i64, Dimension)>> {
        let space = Dataspace::parse(object.message(kind::DATASPACE).ok_or(Unfamiliar)?)?;
        familiar(!space.null)?;
        let (attributes, hidden) = self.attributes(object)?;
        let mut dimension = None;
        if hidden.is_scale {
            let len = *space.extent.first().ok_or(Unfamiliar)?;
            let number = hidden.number.unwrap_or(self.next_number);
            self.next_number = self.next_number.max(number.saturating_add(1));
            // An unlimited dimension is as long as its longest variable, which is found later.
            let unlimited = space.unlimited || len == 0;
            dimension = Some((
                number,
                Dimension {
                    group,
                    name: name.clone(),
                    len: if unlimited { 0 } else { len },
                    unlimited,
                },
            ));
            if hidden.dimension_only {
                return Ok(dimension);
            }
        }
        self.axes.push(match hidden {
            Hidden { is_scale: true, .. } if space.extent.len() == 1 => {
                DatasetDimensions::Scales(vec![address])
            }
            Hidden { numbers: Some(numbers), .. } => DatasetDimensions::Numbers(numbers),
            Hidden { scales, .. } => DatasetDimensions::Scales(scales.unwrap_or_default()),
        });
        let (ty, storage, stored) = self.storage(object, space.extent)?;
        let name = name.strip_prefix(NOT_A_COORDINATE).map(str::to_owned).unwrap_or(name);
        self.header.variables.push(Variable {
            group,
            name,
            ty,
            dims: Vec::new(),
            attributes,
            storage,
        });
        self.stored.push(stored);
        Ok(dimension)
    }

    fn storage(
        &self,
        object: &Object,
        extent: Vec<usize>,
    ) -> Result<(DataType, Storage, Hdf5Storage)> {
        let message = |kind| object.message(kind).ok_or(Unfamiliar);
        let datatype = Datatype::parse(message(kind::DATATYPE)?)?;
        let (ty, order, width) = match datatype {
            Datatype::Number(ty, order) => (ty, order, ty.nominal_size()),
            Datatype::FixedText(1) => (DataType::Char, ByteOrder::NATIVE, 1),
            Datatype::FixedText(len) => (DataType::String, ByteOrder::NATIVE, len),
            Datatype::VariableText => {
                (DataType::String, ByteOrder::NATIVE, GlobalHeap::REFERENCE_BYTES)
            }
            Datatype::References => return Err(Unfamiliar.into()),
        };
        let bytes = extent.iter().copied().fold(width, usize::saturating_mul);
        let (layout, chunks) = parse_layout(message(kind::LAYOUT)?, self.image, bytes)?;
        let filters =
            object.message(kind::FILTERS).map(|body| parse_filters(body, ty.size())).transpose()?;
        let unwritten = parse_fill(message(kind::FILL_VALUE)?)?;
        let storage = Storage {
            chunks,
            filters: filters.unwrap_or_default(),
            order: Some(order).filter(|&order| order != ByteOrder::NATIVE && width > 1),
            no_fill: !matches!(unwritten, Unwritten::Value(_)),
            hdf_packing: false,
        };
        let layout = match datatype {
            _ if ty.size().is_some() => layout,
            Datatype::VariableText => {
                Hdf5Layout::Strings { references: Box::new(layout), base: self.image.base }
            }
            _ => Hdf5Layout::Library(layout.lister()),
        };
        Ok((ty, storage, Hdf5Storage { extent, unwritten, layout }))
    }

    fn attributes(&mut self, object: &Object) -> Result<(Attributes, Hidden)> {
        let (mut attributes, mut hidden) = (Attributes::default(), Hidden::default());
        let mut dimension_list = None;
        let bodies = object.attributes(self.image)?;
        for body in &bodies {
            let raw = RawAttribute::parse(body)?;
            let name = String::from_utf8_lossy(raw.name);
            let mut value = || raw.value(self.image, &mut self.heap);
            let mut numbers = || {
                anyhow::Ok(
                    value()?.numbers().map(|number| number.to_f64() as i64).collect::<Vec<_>>(),
                )
            };
            match &*name {
                "_Netcdf4Dimid" => hidden.number = numbers()?.first().copied(),
                "_Netcdf4Coordinates" => hidden.numbers = Some(numbers()?),
                "CLASS" => hidden.is_scale = value()?.bytes().starts_with(b"DIMENSION_SCALE"),
                "NAME" => {
                    hidden.dimension_only = value()?.bytes().starts_with(DIMENSION_ONLY.as_bytes())
                }
                "DIMENSION_LIST" => dimension_list = Some(raw),
                "_nc3_strict" => hidden.classic_model = true,
                _ if is_hidden(&name) => {}
                _ => attributes.0.push(Attribute { value: value()?, name: name.into_owned() }),
            }
        }
        if let Some(list) = dimension_list.filter(|_| hidden.numbers.is_none()) {
            hidden.scales = Some(list.scales(self.image, &mut self.heap)?);
        }
        Ok((attributes, hidden))
    }

    fn attach_dimensions(&mut self) -> Result<()> {
        for (var, (axes, stored)) in self.axes.iter().zip(&self.stored).enumerate() {
            let dims: Option<Vec<DimId>> = match axes {
                DatasetDimensions::Numbers(numbers) => {
                    numbers.iter().map(|number| self.by_number.get(number).copied()).collect()
                }
                DatasetDimensions::Scales(addresses) => {
                    addresses.iter().map(|address| self.by_address.get(address).copied()).collect()
                }
            };
            let dims = dims.filter(|dims| dims.len() == stored.extent.len()).ok_or(Unfamiliar)?;
            for (&dim, &len) in dims.iter().zip(&stored.extent) {
                let home = self.header.dimensions[dim].group;
                familiar(
                    self.header
                        .ancestors(self.header.variables[var].group)
                        .any(|group| group == home),
                )?;
                let dimension = &mut self.header.dimensions[dim];
                familiar(dimension.unlimited || dimension.len == len)?;
                dimension.len = dimension.len.max(len);
            }
            self.header.variables[var].dims = dims;
        }
        Ok(())
    }
}
