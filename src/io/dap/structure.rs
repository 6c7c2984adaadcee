//! A DDS: the variables of a dataset or of an answer, with their types and dimensions.

use anyhow::{Context, Result, bail, ensure};

use super::tokens::{DapTokens, MAX_DEPTH, plain_name};
use crate::dataset::DataType;
use crate::io::limits::MAX_HDF5_AXES;

const MAX_ARRAYS: usize = 50_000;
const MAX_NAME_BYTES: usize = 4096;

#[derive(Clone, Debug)]
pub struct DapArray {
    /// What the variable is called: the member of a structure as `structure.member`.
    pub name: String,
    /// What the server is asked for, as it escapes it.
    pub projection: String,
    pub ty: DataType,
    pub dimensions: Vec<(Option<String>, usize)>,
    /// Whether it is a grid's copy of a coordinate.
    pub is_map: bool,
}

pub fn atomic_type(word: &str) -> Option<DataType> {
    Some(match word.to_ascii_lowercase().as_str() {
        "byte" | "uint8" => DataType::UByte,
        "int8" => DataType::Byte,
        "int16" => DataType::Short,
        "uint16" => DataType::UShort,
        "int32" => DataType::Int,
        "uint32" => DataType::UInt,
        "float32" => DataType::Float,
        "float64" => DataType::Double,
        "string" | "url" => DataType::String,
        _ => return None,
    })
}

/// The arrays and scalars, in the order in which their values are sent.
pub fn parse(text: &str) -> Result<Vec<DapArray>> {
    let mut tokens = DapTokens(text);
    tokens.expect("Dataset")?;
    members(&mut tokens, 0)
}

fn members(tokens: &mut DapTokens, depth: usize) -> Result<Vec<DapArray>> {
    ensure!(depth <= MAX_DEPTH, "it is nested more than {MAX_DEPTH} deep");
    tokens.expect("{")?;
    let mut arrays = Vec::new();
    while !tokens.take("}") {
        if tokens.take("Structure") {
            let mut inner = members(tokens, depth + 1)?;
            let (name, dimensions) = declarator(tokens)?;
            ensure!(dimensions.is_empty(), "{name} is an array of structures, which netCDF lacks");
            for array in &mut inner {
                array.within(name)?;
                array.name = format!("{}.{}", plain_name(name), array.name);
            }
            arrays.append(&mut inner);
        } else if tokens.take("Grid") {
            arrays.append(&mut grid(tokens)?);
        } else if tokens.take("Sequence") {
            bail!(
                "it has a sequence, which is a table and not an array; ask the server for it as netCDF"
            );
        } else {
            arrays.push(array(tokens)?);
        }
        ensure!(arrays.len() <= MAX_ARRAYS, "it has more than {MAX_ARRAYS} variables");
    }
    Ok(arrays)
}

fn grid(tokens: &mut DapTokens) -> Result<Vec<DapArray>> {
    let heading = |tokens: &mut DapTokens, word: &str| match tokens.take(word) {
        true => tokens.expect(":"),
        false => tokens.expect(&format!("{word}:")),
    };
    tokens.expect("{")?;
    heading(tokens, "Array")?;
    let mut arrays = vec![array(tokens)?];
    heading(tokens, "Maps")?;
    while !tokens.take("}") {
        ensure!(arrays.len() <= MAX_HDF5_AXES, "a grid has more than {MAX_HDF5_AXES} maps");
        let mut map = DapArray { is_map: true, ..array(tokens)? };
        let own = map
            .dimensions
            .first_mut()
            .map(|(name, _)| name.get_or_insert(map.name.clone()).clone());
        let axis = arrays.len() - 1;
        if let Some((name @ None, _)) = arrays[0].dimensions.get_mut(axis) {
            *name = own;
        }
        arrays.push(map);
    }
    let (name, _) = declarator(tokens)?;
    arrays[0].name = plain_name(name);
    arrays.iter_mut().try_for_each(|array| array.within(name))?;
    Ok(arrays)
}

impl DapArray {
    fn within(&mut self, parent: &str) -> Result<()> {
        self.projection = format!("{parent}.{}", self.projection);
        ensure!(
            self.projection.len() <= MAX_NAME_BYTES,
            "it has a name of over {MAX_NAME_BYTES} bytes"
        );
        Ok(())
    }
}

fn array(tokens: &mut DapTokens) -> Result<DapArray> {
    let word = tokens.next()?;
    let ty = atomic_type(word).with_context(|| format!("it has the unknown type {word:.30}"))?;
    let (name, dimensions) = declarator(tokens)?;
    Ok(DapArray { name: plain_name(name), projection: name.into(), ty, dimensions, is_map: false })
}

type DapDimensions = Vec<(Option<String>, usize)>;

fn declarator<'a>(tokens: &mut DapTokens<'a>) -> Result<(&'a str, DapDimensions)> {
    let (name, mut dimensions) = (tokens.next()?, Vec::new());
    while tokens.take("[") {
        ensure!(
            dimensions.len() < MAX_HDF5_AXES,
            "{name:.30} has more than {MAX_HDF5_AXES} dimensions"
        );
        let first = tokens.next()?;
        let (own, len) = if tokens.take("=") {
            (Some(plain_name(first)), tokens.next()?)
        } else {
            (None, first)
        };
        // The protocol counts in 32 bits.
        let len: u32 = len
            .parse()
            .ok()
            .with_context(|| format!("{name:.30} has the impossible length {len:.30}"))?;
        dimensions.push((own, len as usize));
        tokens.expect("]")?;
    }
    tokens.expect(";").map(|()| (name, dimensions))
}
