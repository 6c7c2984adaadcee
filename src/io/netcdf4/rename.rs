//! Renames groups, dimensions and variables in place, through HDF5.
//!
//! A new name can part a dimension from its coordinate or join the two. libnetcdf's own renaming
//! then deletes a dataset, and with it the coordinate's values. Here no values move.

use std::collections::HashMap;
use std::path::Path;

use anyhow::{Result, ensure};

use super::names::{LinkNames, dataset_path};
use crate::dataset::{DimId, GroupId, Header, VarId};
use crate::io::library::{Handle, NcFile};
use crate::io::stored::DIMENSION_ONLY;

/// For each group, the new names of its links.
type LinkRenames = HashMap<GroupId, HashMap<String, String>>;

/// The old variable that is each old dimension's scale, before and after.
pub fn scales(old: &Header, new: &Header) -> Vec<(Option<VarId>, Option<VarId>)> {
    let after = LinkNames::of(new)
        .scales
        .into_iter()
        .map(|scale| scale.filter(|&var| var < old.variables.len()));
    LinkNames::of(old).scales.into_iter().zip(after).collect()
}

pub fn rename(path: &Path, old: &Header, new: &Header) -> Result<()> {
    let (before, after, scales) = (LinkNames::of(old), LinkNames::of(new), scales(old, new));
    let groups = || old.groups.iter().zip(&new.groups).filter(|(a, b)| a.name != b.name);
    let dimensions_stay = old.dimensions.iter().zip(&new.dimensions).all(|(a, b)| a.name == b.name);
    if dimensions_stay
        && after.variables.starts_with(&before.variables)
        && groups().next().is_none()
    {
        return Ok(());
    }
    let mut numbers = Vec::new();
    if scales.iter().any(|(was, is)| was != is) {
        numbers = NcFile::open(path, false)?.header()?.1.dimensions;
    }
    let file = Handle::file(path, true)?;
    let datasets = (0..old.variables.len())
        .map(|var| dataset_path(&file, old, var))
        .collect::<Result<Vec<_>>>()?;
    let scale_path = |dim: DimId| old.path_in(old.dimensions[dim].group, &old.dimensions[dim].name);
    // Handles follow their groups through the renaming of a parent.
    let handles = (0..old.groups.len())
        .map(|group| file.member(&old.group_path(group)))
        .collect::<Result<Vec<_>>>()?;
    let mut ordinary = handles.iter().all(|group| group.names().is_ok());
    for dim in 0..old.dimensions.len() {
        ordinary &= file.has(&scale_path(dim))?;
    }
    ensure!(
        ordinary,
        "it is HDF5 that netCDF did not write, and cannot be renamed in; make it netCDF with ncks first"
    );

    let mut renames = LinkRenames::new();
    let mut add = |group: GroupId, from: &str, to: &str| {
        if from != to {
            renames.entry(group).or_default().insert(from.to_owned(), to.to_owned());
        }
    };
    groups().for_each(|(a, b)| add(a.parent.unwrap_or(Header::ROOT), &a.name, &b.name));
    for (var, dataset) in datasets.iter().enumerate() {
        add(
            old.variables[var].group,
            dataset.rsplit('/').next().unwrap_or(dataset),
            &after.variables[var],
        );
    }
    for (dim, &(was, is)) in scales.iter().enumerate() {
        let (dimension, name) = (&old.dimensions[dim], &new.dimensions[dim].name);
        let (group, mut link) = (&handles[dimension.group], dimension.name.clone());
        let mut scale = file.member(&scale_path(dim))?;
        if was != is {
            link = format!("being added {dim} ");
            let successor = match is {
                Some(var) => file.member(&datasets[var])?,
                None => group.add_placeholder(&link, dimension.len, dimension.unlimited)?,
            };
            let label = if is.is_some() {
                name.clone()
            } else {
                format!("{DIMENSION_ONLY}{:10}", dimension.len)
            };
            let is_scale = |var: VarId| {
                old.variables[var].dims.first().is_some_and(|&first| {
                    scales[first].0 == Some(var) && scales[first].1 == Some(var)
                })
            };
            let mut users = Vec::new();
            for (var, variable) in
                old.variables.iter().enumerate().filter(|&(var, _)| !is_scale(var))
            {
                users.extend(
                    (0..variable.dims.len())
                        .filter(|&axis| variable.dims[axis] == dim)
                        .map(|axis| (var, axis)),
                );
            }
            for &(var, axis) in users.iter().filter(|(var, _)| Some(*var) != was) {
                file.member(&datasets[var])?.detach(axis, &scale)?;
            }
            match was {
                Some(_) => scale.unmake_scale()?,
                None => group.remove(&dimension.name)?,
            }
            successor.make_scale(&label)?;
            for &(var, axis) in users.iter().filter(|(var, _)| Some(*var) != is) {
                file.member(&datasets[var])?.attach(axis, &successor)?;
            }
            scale = successor;
        } else if is.is_some() && dimension.name != *name {
            scale.make_scale(name)?;
        }
        if let Some(&number) = numbers.get(dim) {
            scale.set_dimension_number(number)?;
        }
        if is.is_none() {
            add(dimension.group, &link, name);
        }
    }
    renames.iter().try_for_each(|(&group, renames)| move_links(&handles[group], renames))?;
    file.flush()
}

fn move_links(group: &Handle, renames: &HashMap<String, String>) -> Result<()> {
    // A moved link counts as the newest, so all later ones move too, to keep netCDF's order.
    let names = group.names()?;
    let moved: Vec<&String> =
        names.iter().skip_while(|name| !renames.contains_key(*name)).collect();
    // No netCDF name ends in a space.
    let parked = |index: usize| format!("being renamed {index} ");
    moved.iter().enumerate().try_for_each(|(index, name)| group.rename(name, &parked(index)))?;
    moved.iter().enumerate().try_for_each(|(index, &name)| {
        group.rename(&parked(index), renames.get(name).unwrap_or(name))
    })
}
