//! Writes and reads a `Dataset` through libnetcdf's C interface, which shows types, formats and
//! filters that the `netcdf` crate hides.

use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::path::Path;
use std::ptr::null_mut;

use hdf5_metno_sys::h5e::{H5E_DEFAULT, H5Eset_auto2};
use netcdf_sys::*;

use crate::dataset::{Attributes, Dataset, Dimension, Format, Group, Item, Type, Values, Variable};

/// Far more dimensions, variables and groups than a generated file has.
const MAX_IDS: usize = 256;

type Result<T> = std::result::Result<T, String>;

macro_rules! attempt {
    ($function:ident($($argument:expr),*)) => {
        // SAFETY: `write` and `read` hold the library's lock, every name is terminated, and every
        // buffer has room for `MAX_IDS` ids, the longest name, or the values that were inquired.
        match unsafe { $function($($argument),*) } {
            NC_NOERR => Ok(()),
            status => Err(format!("{} gave {status}", stringify!($function))),
        }
    };
}

macro_rules! call {
    ($($call:tt)*) => {
        attempt!($($call)*)?
    };
}

/// Takes the library's lock. libnetcdf silences HDF5's complaints only in the thread that starts it.
fn enter() -> impl Drop {
    let lock = libnetcdf_lock.lock();
    // SAFETY: the lock is held, and no handler is installed.
    unsafe { H5Eset_auto2(H5E_DEFAULT, None, null_mut()) };
    lock
}

fn c(text: &str) -> CString {
    CString::new(text).unwrap()
}

/// Values as libnetcdf takes them, and the strings that those bytes point to.
fn to_memory(values: &Values) -> (Vec<u8>, Vec<CString>) {
    let (mut bytes, mut strings) = (Vec::new(), Vec::new());
    for item in &values.items {
        match item {
            Item::Int(value) => bytes.extend(&value.to_le_bytes()[..values.ty.size()]),
            Item::Float(value) if values.ty == Type::Float => {
                bytes.extend((*value as f32).to_le_bytes());
            }
            Item::Float(value) => bytes.extend(value.to_le_bytes()),
            Item::Text(text) => {
                strings.push(c(text));
                bytes.extend(strings.last().unwrap().as_ptr().expose_provenance().to_le_bytes());
            }
        }
    }
    (bytes, strings)
}

/// The `count` values that `get` stores. Strings are not freed.
fn fetch(ty: nc_type, count: usize, get: impl FnOnce(*mut c_void) -> Result<()>) -> Result<Values> {
    let ty = Type::ALL[ty as usize - 1];
    let mut words = vec![0_u64; count + 1];
    get(words.as_mut_ptr().cast())?;
    let item = |bytes: &[u8]| {
        let bits = bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte));
        let spare = 64 - 8 * bytes.len();
        match ty {
            Type::Float => Item::Float(f32::from_bits(bits as u32).into()),
            Type::Double => Item::Float(f64::from_bits(bits)),
            Type::Text if bits == 0 => Item::Text(String::new()),
            Type::Text => {
                // SAFETY: libnetcdf stored the address of a terminated string.
                let text = unsafe { CStr::from_ptr(bits as *const c_char) };
                Item::Text(text.to_string_lossy().into_owned())
            }
            _ if ty.is_signed() => Item::Int(((bits << spare) as i64 >> spare).into()),
            _ => Item::Int(bits.into()),
        }
    };
    let items = bytemuck::cast_slice(&words).chunks(ty.size()).take(count).map(item).collect();
    Ok(Values { ty, items })
}

fn name(get: impl FnOnce(*mut c_char) -> Result<()>) -> Result<String> {
    let mut name = [0_u8; NC_MAX_NAME as usize + 1];
    get(name.as_mut_ptr().cast())?;
    Ok(CStr::from_bytes_until_nul(&name).unwrap().to_string_lossy().into_owned())
}

fn ids(get: impl FnOnce(*mut c_int, *mut c_int) -> Result<()>) -> Result<Vec<c_int>> {
    let (mut count, mut ids) = (0, vec![0; MAX_IDS]);
    get(&raw mut count, ids.as_mut_ptr())?;
    ids.truncate(count as usize);
    Ok(ids)
}

pub fn write(dataset: &Dataset, path: &Path) -> Result<()> {
    let _lock = enter();
    let mode = match dataset.format {
        Format::Classic => 0,
        Format::Offset64 => NC_64BIT_OFFSET,
        Format::Cdf5 => NC_64BIT_DATA,
        Format::Netcdf4 => NC_NETCDF4,
        Format::Netcdf4Classic => NC_NETCDF4 | NC_CLASSIC_MODEL,
    };
    // A process that another test starts meanwhile inherits HDF5's lock on the draft.
    let draft = path.with_extension("draft");
    let mut file = 0;
    call!(nc_create(c(draft.to_str().unwrap()).as_ptr(), mode, &mut file));
    let (mut groups, mut defined) = (std::collections::HashMap::new(), Vec::new());
    for Group { path, dimensions, attributes } in &dataset.groups {
        let mut group = file;
        if let Some((parent, name)) = path.rsplit_once('/') {
            call!(nc_def_grp(groups[parent], c(name).as_ptr(), &mut group));
        }
        groups.insert(path.as_str(), group);
        for Dimension { name, len, is_unlimited } in dimensions {
            call!(nc_def_dim(
                group,
                c(name).as_ptr(),
                if *is_unlimited { 0 } else { *len },
                &mut 0
            ));
        }
        write_attributes(group, NC_GLOBAL, attributes)?;
        for variable in dataset.variables.iter().filter(|variable| variable.group == *path) {
            defined.push((group, define(group, variable)?, variable));
        }
    }
    call!(nc_enddef(file));
    for (group, id, Variable { shape, data, .. }) in defined {
        let (bytes, _strings) = to_memory(data);
        call!(nc_put_vara(group, id, [0; MAX_IDS].as_ptr(), shape.as_ptr(), bytes.as_ptr().cast()));
    }
    call!(nc_close(file));
    std::fs::copy(&draft, path).unwrap();
    std::fs::remove_file(&draft).unwrap();
    Ok(())
}

fn define(group: c_int, variable: &Variable) -> Result<c_int> {
    let (mut id, mut dims) = (0, vec![0; variable.dims.len()]);
    for (name, dim) in variable.dims.iter().zip(&mut dims) {
        call!(nc_inq_dimid(group, c(name).as_ptr(), dim));
    }
    let (name, ty) = (c(&variable.name), variable.data.ty as nc_type);
    call!(nc_def_var(group, name.as_ptr(), ty, dims.len() as c_int, dims.as_ptr(), &mut id));
    if let Some(chunks) = &variable.chunks {
        call!(nc_def_var_chunking(group, id, NC_CHUNKED, chunks.as_ptr()));
    }
    if let (level @ 1.., shuffle) = variable.compression {
        call!(nc_def_var_deflate(group, id, shuffle.into(), 1, level));
    }
    write_attributes(group, id, &variable.attributes)?;
    Ok(id)
}

fn write_attributes(group: c_int, id: c_int, attributes: &Attributes) -> Result<()> {
    for (name, values) in &attributes.0 {
        let ((bytes, _strings), ty) = (to_memory(values), values.ty as nc_type);
        call!(nc_put_att(
            group,
            id,
            c(name).as_ptr(),
            ty,
            values.items.len(),
            bytes.as_ptr().cast()
        ));
    }
    Ok(())
}

pub fn read(path: &Path) -> Result<Dataset> {
    let _lock = enter();
    let (mut file, mut format) = (0, 0);
    call!(nc_open(c(path.to_str().unwrap()).as_ptr(), NC_NOWRITE, &mut file));
    call!(nc_inq_format(file, &mut format));
    let format = Format::ALL[format as usize - 1];
    let mut dataset = Dataset { format, groups: Vec::new(), variables: Vec::new() };
    let outcome = read_group(file, String::new(), &mut dataset);
    call!(nc_close(file));
    outcome.map(|()| dataset)
}

fn read_group(group: c_int, path: String, dataset: &mut Dataset) -> Result<()> {
    let unlimited = ids(|count, ids| attempt!(nc_inq_unlimdims(group, count, ids)))?;
    let mut dimensions = Vec::new();
    for id in ids(|count, ids| attempt!(nc_inq_dimids(group, count, ids, 0)))? {
        let (name, len) = read_dimension(group, id)?;
        dimensions.push(Dimension { name, len, is_unlimited: unlimited.contains(&id) });
    }
    let attributes = read_attributes(group, NC_GLOBAL)?;
    dataset.groups.push(Group { path: path.clone(), dimensions, attributes });
    for id in ids(|count, ids| attempt!(nc_inq_varids(group, count, ids)))? {
        dataset.variables.push(read_variable(group, id, &path, dataset.format)?);
    }
    for child in ids(|count, ids| attempt!(nc_inq_grps(group, count, ids)))? {
        let name = name(|name| attempt!(nc_inq_grpname(child, name)))?;
        read_group(child, format!("{path}/{name}"), dataset)?;
    }
    Ok(())
}

fn read_dimension(group: c_int, id: c_int) -> Result<(String, usize)> {
    let mut len = 0;
    Ok((name(|name| attempt!(nc_inq_dim(group, id, name, &mut len)))?, len))
}

fn read_variable(group: c_int, id: c_int, path: &str, format: Format) -> Result<Variable> {
    let mut ty = 0;
    let name = name(|name| attempt!(nc_inq_varname(group, id, name)))?;
    let dims = ids(|count, ids| {
        attempt!(nc_inq_var(group, id, null_mut(), &mut ty, count, ids, null_mut()))
    })?;
    let (dims, shape): (Vec<_>, Vec<_>) =
        dims.iter().map(|&dim| read_dimension(group, dim)).collect::<Result<_>>()?;
    let data = fetch(ty, shape.iter().product(), |data| attempt!(nc_get_var(group, id, data)))?;
    let (mut layout, mut chunks) = (NC_CONTIGUOUS, vec![0; dims.len()]);
    let (mut shuffle, mut level) = (0, 0);
    if format.is_hdf5() {
        call!(nc_inq_var_chunking(group, id, &mut layout, chunks.as_mut_ptr()));
        call!(nc_inq_var_deflate(group, id, &mut shuffle, &mut 0, &mut level));
    }
    Ok(Variable {
        group: path.to_owned(),
        name,
        dims,
        shape,
        attributes: read_attributes(group, id)?,
        data,
        chunks: (layout == NC_CHUNKED).then_some(chunks),
        compression: (level, shuffle != 0),
    })
}

fn read_attributes(group: c_int, id: c_int) -> Result<Attributes> {
    let (mut count, mut attributes) = (0, Attributes::default());
    call!(nc_inq_varnatts(group, id, &mut count));
    for index in 0..count {
        let name = name(|name| attempt!(nc_inq_attname(group, id, index, name)))?;
        let (key, mut ty, mut len) = (c(&name), 0, 0);
        call!(nc_inq_att(group, id, key.as_ptr(), &mut ty, &mut len));
        let values = fetch(ty, len, |data| attempt!(nc_get_att(group, id, key.as_ptr(), data)))?;
        attributes.add(&name, values);
    }
    Ok(attributes)
}
