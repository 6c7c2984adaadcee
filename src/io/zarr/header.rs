//! A store's groups and arrays as a netCDF header.

use std::collections::{BTreeMap, HashMap};

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use super::attributes::{self, DIMENSIONS, NETCDF_NOTES};
use super::description::{check_shape, element_of, lengths};
use super::element::ZarrElement;
use super::hierarchy::ZarrNode;
use crate::cf::Marker;
use crate::dataset::{
    DataType, DimId, Dimension, FileFormat, Group, GroupId, Header, Number, Variable,
};

/// The header, without storage or fill values, and each variable's path.
/// `name` is that of a store that is one array.
pub fn header<'a>(
    nodes: &'a BTreeMap<String, ZarrNode>,
    name: &str,
) -> Result<(Header, Vec<&'a str>)> {
    let mut builder = ZarrHeader {
        header: Header::new(FileFormat::Netcdf4),
        paths: Vec::new(),
        dimensions: HashMap::new(),
        members: HashMap::new(),
    };
    for (path, node) in nodes.iter().filter(|(path, _)| !path.is_empty()) {
        let (parent, name) = path.rsplit_once('/').unwrap_or(("", path));
        ensure!(
            nodes.get(parent).is_some_and(|it| !it.is_array()),
            "its member {path} is in no group"
        );
        builder.members.entry(parent).or_default().push((name, path, node));
    }
    match &nodes[""] {
        root if root.is_array() => builder.array(Header::ROOT, name, "", root, &Value::Null)?,
        root => builder.group(Header::ROOT, "", root)?,
    }
    Ok((builder.header, builder.paths))
}

struct ZarrHeader<'a> {
    header: Header,
    paths: Vec<&'a str>,
    dimensions: HashMap<(GroupId, String), DimId>,
    /// The name, path and node of each, by their group's path.
    members: HashMap<&'a str, Vec<(&'a str, &'a str, &'a ZarrNode)>>,
}

impl<'a> ZarrHeader<'a> {
    fn group(&mut self, group: GroupId, path: &str, node: &ZarrNode) -> Result<()> {
        let notes = node.attributes.get(NETCDF_NOTES).unwrap_or(&Value::Null);
        self.header.groups[group].attributes = attributes::read(node, None, &notes["types"][""]);
        let declared = node.nczarr("group", &["dimensions", "dims"]).as_object();
        for (name, size) in declared.into_iter().flatten() {
            let len =
                size.as_u64().or(size["size"].as_u64()).context("a dimension has no length")?;
            let len = lengths(&Value::from([len]), "dimension")?[0];
            self.add_dimension(group, name, len, size["unlimited"] == 1);
        }
        let order: HashMap<&str, usize> = node.listed().zip(0..).collect();
        let mut members = self.members.remove(path).unwrap_or_default();
        members.sort_by_key(|(name, _, node)| {
            (!node.is_array(), order.get(name).copied().unwrap_or(usize::MAX))
        });
        for (name, path, member) in members {
            if member.is_array() {
                self.array(group, name, path, member, &notes["types"][name])
                    .with_context(|| format!("its array {path}"))?;
                continue;
            }
            self.header.groups.push(Group {
                parent: Some(group),
                name: name.into(),
                ..Group::default()
            });
            self.group(self.header.groups.len() - 1, path, member)?;
        }
        let unlimited = notes["unlimited"].as_array();
        for name in unlimited.into_iter().flatten().filter_map(Value::as_str) {
            let own = self.dimensions.get(&(group, name.to_owned()));
            own.inspect(|&&dim| self.header.dimensions[dim].unlimited = true);
        }
        Ok(())
    }

    fn add_dimension(&mut self, group: GroupId, name: &str, len: usize, unlimited: bool) -> DimId {
        let dimensions = &mut self.header.dimensions;
        self.dimensions.insert((group, name.to_owned()), dimensions.len());
        dimensions.push(Dimension { group, name: name.to_owned(), len, unlimited });
        dimensions.len() - 1
    }

    /// The nearest dimension of this name if it is as long, or else a new one in `group`.
    fn dimension(&mut self, group: GroupId, name: &str, len: usize) -> Result<DimId> {
        // NCZarr gives a whole path.
        let (from, name) = match name.rsplit_once('/') {
            Some((path, name)) => {
                (self.header.find_group(group, &format!("{path}/")).unwrap_or(group), name)
            }
            None => (group, name),
        };
        let nearest =
            self.header.ancestors(from).find_map(|it| self.dimensions.get(&(it, name.to_owned())));
        match nearest.map(|&dim| (dim, &self.header.dimensions[dim])) {
            Some((dim, known)) if known.len == len => return Ok(dim),
            Some((_, known)) => ensure!(
                known.group != group,
                "it has {len} values along {name}, where another has {}; an append to the store may have been cut short",
                known.len
            ),
            None => {}
        }
        Ok(self.add_dimension(group, name, len, false))
    }

    fn array(
        &mut self,
        group: GroupId,
        name: &str,
        path: &'a str,
        node: &ZarrNode,
        types: &Value,
    ) -> Result<()> {
        let mut shape = lengths(&node.document["shape"], "shape")?;
        check_shape(&node.document, &shape)?;
        let lists = [
            node.nczarr("array", &["dimension_references", "dimrefs"]),
            &node.document["dimension_names"],
            node.attributes.get(DIMENSIONS).unwrap_or(&Value::Null),
        ];
        let names = lists.into_iter().find_map(Value::as_array);
        // NCZarr stores a scalar as an array of one.
        if shape == [1] && names.is_some_and(|names| names.is_empty() || names[0] == "_scalar_") {
            shape.clear();
        }
        ensure!(
            shape.is_empty() || names.is_none_or(|names| names.len() == shape.len()),
            "the names of its dimensions do not match its shape {shape:?}"
        );
        let mut dims = Vec::new();
        for (axis, &len) in shape.iter().enumerate() {
            let named = names.and_then(|names| names[axis].as_str()).map(str::to_owned);
            let mut own = named.clone().unwrap_or(format!("_Anonymous_Dim_{len}"));
            // Two axes without names are not the same for being as long.
            if named.is_none() && shape[..axis].contains(&len) {
                own = format!("{own}_{axis}");
            }
            dims.push(self.dimension(group, &own, len)?);
        }
        // A type that netCDF lacks is refused when the array is read.
        let element =
            element_of(&node.document).map_or(ZarrElement::Number(DataType::Double), |(it, _)| it);
        let attributes = attributes::read(node, Some(element.ty()), types);
        let mut variable =
            Variable { group, ..Variable::new(name, element.ty(), dims, attributes) };
        match &element {
            // As xarray marks it in netCDF.
            ZarrElement::Bool => variable.attributes.set_text("dtype", "bool"),
            ZarrElement::Time(units) => {
                variable.attributes.set_text("units", units);
                if units.contains("since") {
                    variable.attributes.set_text("calendar", "proleptic_gregorian");
                }
                Marker::Fill.declare(&mut variable, Number::Int(i64::MIN.into()));
            }
            _ => {}
        }
        self.header.variables.push(variable);
        self.paths.push(path);
        Ok(())
    }
}
