//! Defines a header through libnetcdf, in a new file or on top of an old one's.

use std::ffi::c_int;

use anyhow::{Context, Result, ensure};
use netcdf_sys::*;

use super::c_name;
use super::nc::{Ids, NcFile, NcOwner, ask, call};
use crate::dataset::{Attributes, ByteOrder, DataType, Header, TypeClass, TypeId, Values, VarId};
use crate::io::chunk::filter;
use crate::io::fill::FILL_ATTRIBUTE;

pub fn define_header(file: &NcFile, header: &Header) -> Result<Ids> {
    let ids = Ids { groups: vec![file.id], ..Ids::default() };
    extend(file, &Header::new(header.format), header, ids)
}

/// Gives the file the header `new`. Both headers already have the same names for what they share.
pub fn amend_header(file: &NcFile, old: &Header, new: &Header) -> Result<Ids> {
    let (found, ids) = file.header()?;
    let in_step = found.variables.len() == old.variables.len()
        && found.variables.iter().zip(&new.variables).all(|(found, new)| found.name == new.name);
    ensure!(
        in_step
            && found.dimensions.len() == old.dimensions.len()
            && found.groups.len() == old.groups.len(),
        "the file changed while the command was running"
    );
    // SAFETY: no pointers are passed.
    call(|| unsafe { nc_redef(file.id) })?;
    extend(file, old, new, ids)
}

fn extend(file: &NcFile, old: &Header, new: &Header, mut ids: Ids) -> Result<Ids> {
    for group in &new.groups[ids.groups.len()..] {
        let (parent, name) =
            (ids.groups[group.parent.unwrap_or(Header::ROOT)], c_name(&group.name)?);
        // SAFETY: the name is terminated.
        ids.groups.push(
            ask(|id| unsafe { nc_def_grp(parent, name.as_ptr(), id) })
                .with_context(|| format!("group {}", group.name))?,
        );
    }
    ids.user_types = new.types.clone();
    ids.types.resize(new.types.len(), NC_NAT);
    (0..new.types.len()).try_for_each(|ty| define_type(&mut ids, new, ty))?;
    for dimension in &new.dimensions[ids.dimensions.len()..] {
        let (name, len) =
            (c_name(&dimension.name)?, if dimension.unlimited { 0 } else { dimension.len });
        // SAFETY: the name is terminated.
        let id =
            ask(|id| unsafe { nc_def_dim(ids.groups[dimension.group], name.as_ptr(), len, id) });
        ids.dimensions.push(id.with_context(|| format!("dimension {}", dimension.name))?);
    }
    let none = Attributes::default();
    for (index, group) in new.groups.iter().enumerate() {
        let before = old.groups.get(index).map_or(&none, |group| &group.attributes);
        edit_attributes(
            &ids,
            NcOwner { group: ids.groups[index], var: NC_GLOBAL },
            before,
            &group.attributes,
            false,
        )?;
    }
    for (var, variable) in new.variables.iter().enumerate() {
        let before = old.variables.get(var).map(|variable| &variable.attributes);
        let mut define = || {
            if before.is_none() {
                ids.variables.push(define_variable(&ids, new, var)?);
            }
            edit_attributes(
                &ids,
                ids.variables[var],
                before.unwrap_or(&none),
                &variable.attributes,
                before.is_some(),
            )
        };
        define().with_context(|| format!("variable {}", new.label(var)))?;
    }
    // SAFETY: no pointers are passed.
    call(|| unsafe { nc_enddef(file.id) })?;
    Ok(ids)
}

/// Defines a type after those that it is built from, unless that is done.
fn define_type(ids: &mut Ids, header: &Header, ty: TypeId) -> Result<()> {
    if ids.types[ty] != NC_NAT {
        return Ok(());
    }
    let user = &header.types[ty];
    let parts = match &user.class {
        TypeClass::Vlen { base } => vec![*base],
        TypeClass::Compound { members, .. } => members.iter().map(|member| member.ty).collect(),
        _ => Vec::new(),
    };
    for part in parts {
        if let DataType::User(part) = part {
            define_type(ids, header, part)?;
        }
    }
    let (group, name) = (ids.groups[user.group], c_name(&user.name)?);
    // SAFETY: the name is terminated.
    let code = ask(|code| unsafe {
        match user.class {
            TypeClass::Opaque { size } => nc_def_opaque(group, size, name.as_ptr(), code),
            TypeClass::Vlen { base } => {
                nc_def_vlen(group, name.as_ptr(), ids.type_code(base), code)
            }
            TypeClass::Enum { base, .. } => {
                nc_def_enum(group, ids.type_code(base), name.as_ptr(), code)
            }
            TypeClass::Compound { size, .. } => nc_def_compound(group, size, name.as_ptr(), code),
        }
    })
    .with_context(|| format!("type {}", user.name))?;
    ids.types[ty] = code;
    if let TypeClass::Enum { base, members } = &user.class {
        for (name, value) in members {
            ensure!(
                value.ty() == *base && value.len() == 1,
                "member {name} of {} is not one {base}",
                user.name
            );
            let (name, value) = (c_name(name)?, value.clone().into_native());
            // SAFETY: the name is terminated, and the value is one of the base type.
            call(|| unsafe {
                nc_insert_enum(group, code, name.as_ptr(), value.bytes().as_ptr().cast())
            })?;
        }
    }
    if let TypeClass::Compound { members, .. } = &user.class {
        for member in members {
            let (name, shape): (_, Vec<c_int>) =
                (c_name(&member.name)?, member.shape.iter().map(|&len| len as c_int).collect());
            // SAFETY: the name is terminated, and the shape has the stated rank.
            call(|| unsafe {
                nc_insert_array_compound(
                    group,
                    code,
                    name.as_ptr(),
                    member.offset,
                    ids.type_code(member.ty),
                    shape.len() as c_int,
                    shape.as_ptr(),
                )
            })?;
        }
    }
    Ok(())
}

fn define_variable(ids: &Ids, header: &Header, var: VarId) -> Result<NcOwner> {
    let variable = &header.variables[var];
    let (group, name, storage) =
        (ids.groups[variable.group], c_name(&variable.name)?, &variable.storage);
    let dims: Vec<c_int> = variable.dims.iter().map(|&dim| ids.dimensions[dim]).collect();
    // SAFETY: the name is terminated, and the dimensions have the stated number.
    let var = ask(|id| unsafe {
        nc_def_var(
            group,
            name.as_ptr(),
            ids.type_code(variable.ty),
            dims.len() as c_int,
            dims.as_ptr(),
            id,
        )
    })?;
    if let Some(chunks) = storage.chunks.as_ref().filter(|chunks| chunks.len() == dims.len()) {
        // SAFETY: there is one length for each axis.
        call(|| unsafe { nc_def_var_chunking(group, var, NC_CHUNKED, chunks.as_ptr()) })?;
    }
    filter::ensure_available(&storage.filters)?;
    let width = variable.ty.nominal_size();
    let chunk_bytes = storage.chunks.iter().flatten().product::<usize>() * width;
    for filter in &storage.filters {
        let (id, parameters) = filter::numbered_filter(filter, width, chunk_bytes)
            .context("netCDF-4 lacks one of its filters")?;
        // SAFETY: the parameters have the stated number.
        call(|| unsafe {
            nc_def_var_filter(group, var, id, parameters.len(), parameters.as_ptr())
        })?;
    }
    if let Some(order) = storage.order {
        // SAFETY: no pointers are passed.
        call(|| unsafe {
            nc_def_var_endian(
                group,
                var,
                if order == ByteOrder::Big { NC_ENDIAN_BIG } else { NC_ENDIAN_LITTLE },
            )
        })?;
    }
    if storage.no_fill && variable.ty.size().is_some() {
        // SAFETY: a null fill value is allowed.
        call(|| unsafe { nc_def_var_fill(group, var, 1, std::ptr::null()) })?;
    }
    Ok(NcOwner { group, var })
}

fn edit_attributes(
    ids: &Ids,
    owner: NcOwner,
    old: &Attributes,
    new: &Attributes,
    has_data: bool,
) -> Result<()> {
    for attribute in old.iter() {
        let same_size = |value: &Values| {
            (value.ty(), value.len()) == (attribute.value.ty(), attribute.value.len())
        };
        let stays = new.get(&attribute.name).is_some_and(|value| {
            *value == attribute.value || same_size(value) && attribute.name != FILL_ATTRIBUTE
        });
        if !stays {
            owner
                .remove_attribute(&attribute.name)
                .with_context(|| format!("attribute {}", attribute.name))?;
        }
    }
    for attribute in
        new.iter().filter(|attribute| old.get(&attribute.name) != Some(&attribute.value))
    {
        let set = || {
            if !has_data || attribute.name != FILL_ATTRIBUTE {
                return owner.set_attribute(ids, &attribute.name, &attribute.value);
            }
            // libnetcdf refuses to set a fill value once a variable exists, but will rename to one.
            const STAND_IN: &str = "_FillValue_being_set";
            owner.set_attribute(ids, STAND_IN, &attribute.value)?;
            owner.rename_attribute(STAND_IN, FILL_ATTRIBUTE)
        };
        set().with_context(|| format!("attribute {}", attribute.name))?;
    }
    Ok(())
}
