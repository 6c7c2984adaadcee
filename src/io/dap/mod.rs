//! OPeNDAP's protocol, version 2.

mod attributes;
mod field;
mod structure;
mod tokens;

use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use indexmap::IndexMap;

use self::field::{DapField, DapServer, MAX_REQUEST_BYTES};
use self::structure::DapArray;
use super::Dataset;
use super::fill::unrounded;
use super::netcdf4::check_sizes;
use super::remote::{Address, RemoteObject};
use crate::cf::Marker;
use crate::dataset::{
    Attribute, Attributes, DataType, Dimension, FileFormat, Header, Number, Variable,
};

const MAX_DESCRIPTION_BYTES: usize = 16 << 20;

/// The description that ends in `suffix`, if the server has one.
fn description(address: &Address, suffix: &str) -> Result<Option<String>> {
    let answer = RemoteObject::new(address.extended(suffix, None)).whole(MAX_DESCRIPTION_BYTES)?;
    answer.map(|answer| Ok(String::from_utf8_lossy(&answer.read_all()?).into_owned())).transpose()
}

/// The dataset's DDS, if the server speaks DAP2 for it.
pub fn probe(address: &Address) -> Result<Option<String>> {
    Ok(description(address, ".dds")?.filter(|text| tokens::DapTokens(text).take("Dataset")))
}

pub fn open(
    name: &Path,
    address: Address,
    dds: &str,
    wanted: Option<&HashSet<String>>,
) -> Result<Dataset> {
    ensure!(
        !address.has_query(),
        "ncops makes the constraint itself; give the URL without `?`, and select with -v and -d"
    );
    let mut arrays = structure::parse(dds).context("its DDS")?;
    let das = description(&address, ".das")?.context("the server has no attributes for it")?;
    let attributes = attributes::parse(&das).context("its DAS")?;
    // A grid's maps serve only where the coordinate is not there by itself.
    let mut names: HashSet<String> =
        arrays.iter().filter(|it| !it.is_map).map(|it| it.name.clone()).collect();
    arrays.retain(|array| !array.is_map || names.insert(array.name.clone()));
    let header = header(&arrays, attributes)?;
    check_sizes(&header)?;
    let server = Arc::new(DapServer {
        address,
        answers: Default::default(),
        most_bytes: MAX_REQUEST_BYTES.into(),
    });
    Ok(Dataset::assemble(name, header, wanted, |header, var| {
        Ok(Arc::new(DapField {
            server: server.clone(),
            array: arrays[var].clone(),
            ty: header.variables[var].ty,
            shape: header.shape(var),
            failure: format!("cannot read variable {} of {}", header.label(var), name.display()),
        }))
    }))
}

fn header(arrays: &[DapArray], mut containers: IndexMap<String, Attributes>) -> Result<Header> {
    let (mut header, mut known) = (Header::new(FileFormat::Offset64), HashMap::new());
    let record =
        containers.shift_remove("DODS_EXTRA").and_then(|it| it.text("Unlimited_Dimension"));
    for array in arrays {
        let mut dims = Vec::new();
        for (axis, (name, len)) in array.dimensions.iter().enumerate() {
            let name = name.clone().unwrap_or_else(|| format!("{}_{axis}", array.name));
            let dim = *known.entry(name.clone()).or_insert(header.dimensions.len());
            if dim == header.dimensions.len() {
                let unlimited = record.as_ref() == Some(&name);
                header.dimensions.push(Dimension {
                    group: Header::ROOT,
                    name,
                    len: *len,
                    unlimited,
                });
            }
            let Dimension { name, len: first, .. } = &header.dimensions[dim];
            ensure!(first == len, "its dimension {name} has both {first} and {len} values");
            dims.push(dim);
        }
        let own = [&array.name, &format!("{0}.{0}", array.name)]
            .map(|path| containers.get_mut(path).map(std::mem::take));
        let attributes = Attributes(own.into_iter().flatten().flat_map(|it| it.0).collect());
        header.variables.push(variable(array, dims, attributes));
    }
    let is_global = |path: &str| path.is_empty() || path.to_ascii_lowercase().ends_with("global");
    let global =
        containers.into_iter().filter(|(path, _)| is_global(path)).flat_map(|(_, it)| it.0);
    header.groups[Header::ROOT].attributes = distinct(global);
    if !is_classic(&header) {
        header.format = FileFormat::Netcdf4;
    }
    Ok(header)
}

/// The first of each name.
fn distinct(attributes: impl Iterator<Item = Attribute>) -> Attributes {
    let mut names = HashSet::new();
    Attributes(attributes.filter(|it| names.insert(it.name.clone())).collect())
}

fn variable(array: &DapArray, dims: Vec<usize>, attributes: Attributes) -> Variable {
    let mut variable =
        Variable::new(&array.name, array.ty, dims, distinct(attributes.0.into_iter()));
    // THREDDS says so of signed bytes, and describes the file's chunks, which are not those of a copy.
    if array.ty == DataType::UByte
        && variable.attributes.text("_Unsigned").is_some_and(|it| it == "false")
    {
        variable.ty = DataType::Byte;
    }
    variable.attributes.remove("_ChunkSizes");
    for marker in Marker::ALL {
        // A server may send a marker in another type, and a byte with either sign.
        if let [number] = marker.numbers(&variable.attributes)[..]
            && variable.ty.is_numeric()
        {
            let wrapped = number.as_type(DataType::Byte).filter(|_| variable.ty == DataType::UByte);
            let wrapped = wrapped.map(|it| Number::Int((it.to_f64() as i8 as u8).into()));
            let number = wrapped.unwrap_or(unrounded(variable.ty, number));
            marker.declare(&mut variable, number);
        }
    }
    variable
}

/// Whether the classic data model holds it, as it does what libnetcdf makes of a dataset.
fn is_classic(header: &Header) -> bool {
    let holds = |list: &Attributes| list.iter().all(|it| header.format.holds(it.value.ty()));
    let fits = |variable: &Variable| {
        let has_inner_record =
            variable.dims.iter().skip(1).any(|&dim| header.dimensions[dim].unlimited);
        header.format.holds(variable.ty) && holds(&variable.attributes) && !has_inner_record
    };
    header.variables.iter().all(fits)
        && holds(&header.groups[Header::ROOT].attributes)
        && header.dimensions.iter().all(|dim| dim.len > 0 || dim.unlimited)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::dataset::Region;

    const DDS: &str = "Dataset { Grid { ARRAY: Int16 v[t = 2]; MAPS: Float32 t[t = 2]; } v; \
        Structure { Byte b; String s[2]; } é%20; } name;";
    const DAS: &str = "Attributes { v { Int16 _FillValue -1, 2; String a \"é\\\"\\101\\\"\"; x { Url u \"\"; } } \
        # remark\n NC_GLOBAL { Float64 n nan; } DODS_EXTRA { String Unlimited_Dimension \"t\"; } }";

    fn damaged(text: &[u8], random: &mut fastrand::Rng) -> Vec<u8> {
        let (mut bytes, at) = (text.to_vec(), random.usize(..text.len()));
        let piece = &text[random.usize(..text.len())..];
        let end = (at + random.usize(..4)).min(text.len());
        bytes.splice(at..end, piece.iter().take(random.usize(..6)).copied());
        bytes
    }

    #[test]
    fn damaged_descriptions_and_answers_are_read_or_refused() {
        let open = |dds: &[u8], das: &[u8]| {
            let arrays = structure::parse(&String::from_utf8_lossy(dds))?;
            header(&arrays, attributes::parse(&String::from_utf8_lossy(das))?)
        };
        assert_eq!(open(DDS.as_bytes(), DAS.as_bytes()).unwrap().variables.len(), 4);
        let address = Address::parse("http://host/name").unwrap();
        let server =
            Arc::new(DapServer { address, answers: Default::default(), most_bytes: 0.into() });
        let answers = [
            &b"Dataset { Int16 v[2]; } d;\nData:\n\0\0\0\x02\0\0\0\x02\xff\xff\xff\xfe\0\0\0\x03"[..],
            b"Dataset { String v[2]; } d;\nData:\n\0\0\0\x02\0\0\0\x01a\0\0\0\0\0\0\0",
        ];
        let decode = |number: usize, answer: &[u8]| {
            let array = structure::parse(DDS).unwrap().swap_remove(3 * number);
            let (server, ty, failure) = (server.clone(), array.ty, String::new());
            DapField { server, array, ty, shape: vec![2], failure }
                .decode(answer, &Region::whole(&[2]))
        };
        assert_eq!(decode(0, answers[0]).unwrap().to_f64(), [-2.0, 3.0]);
        assert_eq!(decode(1, answers[1]).unwrap().items(), [b"a".to_vec(), Vec::new()]);
        let (random, mut refused) = (&mut fastrand::Rng::with_seed(1), 0);
        for round in 0..3000 {
            refused += usize::from(open(&damaged(DDS.as_bytes(), random), DAS.as_bytes()).is_err());
            refused += usize::from(open(DDS.as_bytes(), &damaged(DAS.as_bytes(), random)).is_err());
            let decoded = decode(round % 2, &damaged(answers[round % 2], random));
            assert!(decoded.map_or(true, |values| values.len() == 2));
            let url = damaged("https://mé:pw@[::1]:80/a b?c#mode=bytes".as_bytes(), random);
            let shown =
                Address::parse(&String::from_utf8_lossy(&url)).map(|it| it.child("é").to_string());
            assert!(shown.map_or(true, |shown| shown.is_ascii()));
        }
        assert!((1000..6000).contains(&refused), "{refused}");
    }
}
