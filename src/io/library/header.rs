//! Reads a header through libnetcdf.

use std::collections::HashMap;
use std::ffi::c_int;
use std::ptr::null_mut;

use anyhow::{Context, Result, bail, ensure};
use netcdf_sys::*;

use super::nc::{Ids, NcFile, NcOwner, ask, ask_list, ask_name, call};
use crate::dataset::{
    Attribute, Attributes, ByteOrder, CompoundMember, DataType, Dimension, FileFormat, Group,
    GroupId, Header, Storage, TypeClass, UserType, Values, Variable,
};
use crate::io::chunk::filter;
use crate::io::limits::MAX_NESTED_GROUPS;

impl NcFile {
    pub fn header(&self) -> Result<(Header, Ids)> {
        // SAFETY: the call fills in one number.
        let classic_model =
            ask(|format| unsafe { nc_inq_format(self.id, format) })? == NC_FORMAT_NETCDF4_CLASSIC;
        let mut header = Header::new(if classic_model {
            FileFormat::Netcdf4Classic
        } else {
            FileFormat::Netcdf4
        });
        let mut ids = Ids { groups: vec![self.id], ..Ids::default() };
        add_subgroups(&mut header, &mut ids, Header::ROOT, 0)?;

        let mut homes = Vec::new();
        for (group, &id) in ids.groups.iter().enumerate() {
            // SAFETY: each list has room for the number that the same call gave.
            let (types, mut dims, unlimited) = unsafe {
                (
                    ask_list(|count, list| nc_inq_typeids(id, count, list))?,
                    ask_list(|count, list| nc_inq_dimids(id, count, list, 0))?,
                    ask_list(|count, list| nc_inq_unlimdims(id, count, list))?,
                )
            };
            homes.extend(types.iter().map(|_| group));
            ids.types.extend(types);
            dims.sort_unstable();
            for dim in dims {
                let mut len = 0;
                // SAFETY: the call fills in a name and one number.
                let name = ask_name(|name| unsafe { nc_inq_dim(id, dim, name, &raw mut len) })?;
                header.dimensions.push(Dimension {
                    group,
                    name,
                    len,
                    unlimited: unlimited.contains(&dim),
                });
                ids.dimensions.push(dim);
            }
        }
        header.types = ids
            .types
            .iter()
            .zip(homes)
            .map(|(&code, group)| user_type(&ids, group, code))
            .collect::<Result<_>>()?;
        ids.user_types = header.types.clone();

        let dimensions: HashMap<c_int, usize> = ids.dimensions.iter().copied().zip(0..).collect();
        for (group, id) in ids.groups.clone().into_iter().enumerate() {
            header.groups[group].attributes =
                attributes(&ids, NcOwner { group: id, var: NC_GLOBAL })?;
            // SAFETY: the list has room for the number that the same call gave.
            for var in ask_list(|count, list| unsafe { nc_inq_varids(id, count, list) })? {
                let owner = NcOwner { group: id, var };
                header.variables.push(variable(&ids, &dimensions, group, owner)?);
                ids.variables.push(owner);
            }
        }
        Ok((header, ids))
    }

    /// The ids of the variables and types of `header`, which the file has in an order of its own.
    pub fn ids_for(&self, header: &Header) -> Result<Ids> {
        let (found, ids) = self.header()?;
        let type_path = |header: &Header, ty: &UserType| header.path_in(ty.group, &ty.name);
        let variables: HashMap<_, _> = (0..found.variables.len())
            .map(|var| found.variable_path(var))
            .zip(ids.variables)
            .collect();
        let types: HashMap<_, _> =
            found.types.iter().map(|ty| type_path(&found, ty)).zip(ids.types).collect();
        let variables = (0..header.variables.len())
            .map(|var| variables.get(&header.variable_path(var)).copied())
            .collect::<Option<_>>();
        let types = header
            .types
            .iter()
            .map(|ty| types.get(&type_path(header, ty)).copied())
            .collect::<Option<_>>();
        let (variables, types) =
            variables.zip(types).context("libnetcdf changed the spelling of a name")?;
        Ok(Ids { variables, types, user_types: header.types.clone(), ..Ids::default() })
    }

    /// The hidden attributes that tell what wrote the file.
    pub fn provenance(&self) -> Attributes {
        let root = NcOwner { group: self.id, var: NC_GLOBAL };
        let read = |name: &str| {
            Some(Attribute {
                name: name.to_owned(),
                value: root.attribute(&Ids::default(), name).ok()?,
            })
        };
        Attributes(
            ["_NCProperties", "_IsNetcdf4", "_SuperblockVersion"]
                .into_iter()
                .filter_map(read)
                .collect(),
        )
    }
}

fn add_subgroups(header: &mut Header, ids: &mut Ids, parent: GroupId, depth: usize) -> Result<()> {
    ensure!(depth <= MAX_NESTED_GROUPS, "its groups are nested more than {MAX_NESTED_GROUPS} deep");
    // SAFETY: the list has room for the number that the same call gave.
    for id in ask_list(|count, list| unsafe { nc_inq_grps(ids.groups[parent], count, list) })? {
        // SAFETY: the call fills in a name.
        let name = ask_name(|name| unsafe { nc_inq_grpname(id, name) })?;
        header.groups.push(Group { parent: Some(parent), name, attributes: Attributes::default() });
        ids.groups.push(id);
        add_subgroups(header, ids, header.groups.len() - 1, depth + 1)?;
    }
    Ok(())
}

fn user_type(ids: &Ids, group: GroupId, code: nc_type) -> Result<UserType> {
    let id = ids.groups[group];
    let (mut size, mut base, mut count, mut class) = (0, 0, 0, 0);
    // SAFETY: the call fills in a name and four numbers.
    let name = ask_name(|name| unsafe {
        nc_inq_user_type(
            id,
            code,
            name,
            &raw mut size,
            &raw mut base,
            &raw mut count,
            &raw mut class,
        )
    })?;
    let enum_member = |index: usize| {
        let (base, mut value) = (ids.type_of(base)?, 0_u64);
        // SAFETY: the call fills in a name and an integer of at most eight bytes.
        let name = ask_name(|name| unsafe {
            nc_inq_enum_member(id, code, index as c_int, name, (&raw mut value).cast())
        })?;
        Ok((
            name,
            Values::from_bytes(
                base,
                ByteOrder::NATIVE,
                &value.to_ne_bytes()[..base.size().context("an enum is not of integers")?],
            ),
        ))
    };
    let compound_member = |index: usize| {
        let (mut offset, mut ty, mut rank, mut shape) = (0, 0, 0, [0; NC_MAX_VAR_DIMS as usize]);
        // SAFETY: the call fills in a name, three numbers and a shape of at most the greatest rank.
        let name = ask_name(|name| unsafe {
            nc_inq_compound_field(
                id,
                code,
                index as c_int,
                name,
                &raw mut offset,
                &raw mut ty,
                &raw mut rank,
                shape.as_mut_ptr(),
            )
        })?;
        let shape = shape[..rank as usize].iter().map(|&len| len as usize).collect();
        Ok(CompoundMember { name, ty: ids.type_of(ty)?, offset, shape })
    };
    let class = match class {
        NC_OPAQUE => TypeClass::Opaque { size },
        NC_VLEN => TypeClass::Vlen { base: ids.type_of(base)? },
        NC_ENUM => TypeClass::Enum {
            base: ids.type_of(base)?,
            members: (0..count).map(enum_member).collect::<Result<_>>()?,
        },
        NC_COMPOUND => TypeClass::Compound {
            size,
            members: (0..count).map(compound_member).collect::<Result<_>>()?,
        },
        _ => bail!("its type {name} is of no class that netCDF has"),
    };
    Ok(UserType { group, name, class })
}

fn attributes(ids: &Ids, owner: NcOwner) -> Result<Attributes> {
    let attribute = |index| {
        // SAFETY: the call fills in a name.
        let name = ask_name(|name| unsafe { nc_inq_attname(owner.group, owner.var, index, name) })?;
        Ok(Attribute {
            value: owner.attribute(ids, &name).with_context(|| format!("attribute {name}"))?,
            name,
        })
    };
    // SAFETY: the call fills in one number.
    let count = ask(|count| unsafe { nc_inq_varnatts(owner.group, owner.var, count) })?;
    (0..count).map(attribute).collect::<Result<_>>().map(Attributes)
}

fn variable(
    ids: &Ids,
    dimensions: &HashMap<c_int, usize>,
    group: GroupId,
    owner: NcOwner,
) -> Result<Variable> {
    let (mut code, mut rank, mut dims) = (0, 0, [0; NC_MAX_VAR_DIMS as usize]);
    // SAFETY: the call fills in a name, two numbers and at most the greatest number of dimensions.
    let name = ask_name(|name| unsafe {
        nc_inq_var(
            owner.group,
            owner.var,
            name,
            &raw mut code,
            &raw mut rank,
            dims.as_mut_ptr(),
            null_mut(),
        )
    })?;
    let describe = || {
        let ty = ids.type_of(code)?;
        let dims: Option<Vec<usize>> =
            dims[..rank as usize].iter().map(|dim| dimensions.get(dim).copied()).collect();
        let dims = dims.context("it lacks a dimension")?;
        let storage = storage(owner, ty, dims.len())?;
        anyhow::Ok(Variable {
            group,
            name: name.clone(),
            ty,
            dims,
            attributes: attributes(ids, owner)?,
            storage,
        })
    };
    describe().with_context(|| format!("variable {name}"))
}

fn storage(NcOwner { group, var }: NcOwner, ty: DataType, rank: usize) -> Result<Storage> {
    let mut sides = vec![0; rank + 1];
    // SAFETY: each call fills in one number, and the first also one length for each axis.
    let (layout, endian, no_fill) = unsafe {
        (
            ask(|layout| nc_inq_var_chunking(group, var, layout, sides.as_mut_ptr()))?,
            ask(|endian| nc_inq_var_endian(group, var, endian))?,
            ask(|no_fill| nc_inq_var_fill(group, var, no_fill, null_mut()))?,
        )
    };
    let order = [(NC_ENDIAN_BIG, ByteOrder::Big), (NC_ENDIAN_LITTLE, ByteOrder::Little)]
        .into_iter()
        .find(|(code, _)| *code == endian);
    let order = order
        .map(|(_, order)| order)
        .filter(|&order| order != ByteOrder::NATIVE && ty.size() > Some(1));
    let list = |function: &dyn Fn(*mut usize, *mut u32) -> c_int| {
        let mut list = vec![0; ask(|count| function(count, null_mut()))?];
        call(|| function(&mut 0, list.as_mut_ptr())).map(|()| list)
    };
    let filter = |id| {
        // SAFETY: the list has room for the number that the same call gave.
        let parameters =
            list(&|count, list| unsafe { nc_inq_var_filter_info(group, var, id, count, list) })?;
        // libnetcdf does not report the width that a shuffle uses.
        Ok(filter::filter_of(id, &parameters, None))
    };
    // SAFETY: as above.
    let filters = list(&|count, list| unsafe { nc_inq_var_filter_ids(group, var, count, list) })?
        .into_iter()
        .map(filter)
        .collect::<Result<_>>()?;
    Ok(Storage {
        chunks: (layout == NC_CHUNKED && rank > 0).then(|| sides[..rank].to_vec()),
        filters,
        order,
        no_fill: no_fill != 0,
        hdf_packing: false,
    })
}
