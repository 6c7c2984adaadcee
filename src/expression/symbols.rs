//! What names stand for: the dimensions, variables and attributes of the files and of the script.

use std::collections::{BTreeSet, HashMap};
use std::rc::Rc;

use anyhow::{Error, Result, anyhow};

use super::array::{
    Array, ArrayAxis, Calculator, DeclaredFill, Encoded, InheritedMetadata, Missing,
};
use super::graph::{Node, NodeRef};
use super::syntax::NameReference;
use crate::cf::{Encoding, Marker, View};
use crate::dataset::{
    Attributes, DataType, DimId, Dimension, Field, Header, Number, Values, VarId, did_you_mean,
};
use crate::io::Dataset;
use crate::plan::decode;

#[derive(Clone)]
pub struct ScriptVariable {
    pub description: Rc<InheritedMetadata>,
    /// Its gaps are marked, and it has no ancestor.
    pub array: Array,
    /// For a variable as a file has it, and one that `pack` made.
    pub encoded: Option<Rc<Encoded>>,
    /// Whether it is in the output, or in RAM, so that assignments keep its type and shape.
    pub is_defined: bool,
    /// Whether the script has set its valid range, which is then never dropped.
    pub has_own_range: bool,
    /// How many small hyperslabs of it have been read or written since it was last loaded.
    pub touches: usize,
}

impl ScriptVariable {
    /// The numbers as a file holds them.
    pub fn stored(&self) -> &NodeRef {
        self.encoded.as_ref().map_or(&self.array.values, |encoded| &encoded.stored)
    }

    /// Makes `array` what the stored values mean under this encoding.
    pub fn decode(&mut self, encoded: Rc<Encoded>, calculator: &Calculator) {
        let Encoded { stored, encoding } = &*encoded;
        let (name, attributes) = (&self.description.name, &self.description.attributes);
        self.array = Array::new(stored.clone(), self.array.axes.clone());
        if stored.ty().is_numeric() {
            let decoded = decode(stored.clone(), encoding, name, &calculator.notices);
            self.array.values = Node::view(decoded.field, &[stored]);
            self.array.missing = Missing::Marked(decoded.gaps, None);
            let value = encoding.declared.first().and_then(|fill| fill.as_type(self.array.ty()));
            let formal = Marker::Fill.get(attributes).is_some();
            self.array.fill = value.map(|value| DeclaredFill { value, formal });
        }
        self.array.in_range = encoding.packing.is_none() && encoding.raw == encoding.stored;
        self.encoded = Some(encoded);
    }
}

/// What the script has done to a variable that is not in RAM.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum VariableChange {
    Attributes,
    Values,
}

pub struct Symbols {
    pub input: Dataset,
    /// The output as it is, where that is added to. It may be the input itself.
    pub existing: Option<Dataset>,
    view: View,
    existing_view: Option<View>,
    /// The input's, under their own ids, and then any others.
    pub dimensions: Vec<Dimension>,
    dimension_ids: HashMap<String, DimId>,
    pub defined_dimensions: Vec<DimId>,
    /// Those of the variables read or made, whose coordinates `-v` keeps.
    pub used_dimensions: BTreeSet<DimId>,
    /// The root variables of the files, and whether each is in `existing`.
    in_files: HashMap<String, (VarId, bool)>,
    pub variables: HashMap<String, ScriptVariable>,
    /// They hide the others.
    pub ram: HashMap<String, ScriptVariable>,
    /// In the order of their first change.
    changes: Vec<(String, VariableChange)>,
    change_places: HashMap<String, usize>,
    /// The global attributes, and those of owners that are not variables.
    pub loose: HashMap<String, Attributes>,
    pub removed_globals: Vec<String>,
}

impl Symbols {
    pub fn new(input: Dataset, existing: Option<Dataset>) -> Self {
        let mut global = input.header.groups[Header::ROOT].attributes.clone();
        let dimensions = input.header.dimensions.clone();
        let mut symbols = Self {
            input: input.clone(),
            existing: existing.clone(),
            view: View::new(input.header.clone()),
            existing_view: existing.as_ref().map(|file| View::new(file.header.clone())),
            dimension_ids: (dimensions.iter().enumerate())
                .filter(|(_, dimension)| dimension.group == Header::ROOT)
                .map(|(id, dimension)| (dimension.name.clone(), id))
                .collect(),
            dimensions,
            defined_dimensions: Vec::new(),
            used_dimensions: BTreeSet::new(),
            in_files: HashMap::new(),
            variables: HashMap::new(),
            ram: HashMap::new(),
            changes: Vec::new(),
            change_places: HashMap::new(),
            loose: HashMap::new(),
            removed_globals: Vec::new(),
        };
        symbols.list_variables(&input.header, false);
        if let Some(Dataset { header, .. }) = &existing {
            symbols.list_variables(header, true);
            for dimension in header.dimensions.iter().filter(|dim| dim.group == Header::ROOT) {
                let same = symbols.find_dimension(&dimension.name);
                if same.is_none_or(|dim| symbols.dimensions[dim].len != dimension.len) {
                    symbols.add_dimension(dimension.clone());
                }
            }
            let mut merged = header.groups[Header::ROOT].attributes.clone();
            global.0.retain(|attribute| !attribute.name.eq_ignore_ascii_case("history"));
            global.0.into_iter().for_each(|attribute| merged.set(&attribute.name, attribute.value));
            global = merged;
        }
        symbols.loose.insert(NameReference::GLOBAL.to_owned(), global);
        symbols
    }

    fn list_variables(&mut self, header: &Header, is_existing: bool) {
        let roots = header.variables.iter().enumerate().filter(|(_, v)| v.group == Header::ROOT);
        self.in_files
            .extend(roots.map(|(id, variable)| (variable.name.clone(), (id, is_existing))));
    }

    pub fn add_dimension(&mut self, dimension: Dimension) -> DimId {
        self.dimension_ids.insert(dimension.name.clone(), self.dimensions.len());
        self.dimensions.push(dimension);
        self.dimensions.len() - 1
    }

    pub fn find_dimension(&self, name: &str) -> Option<DimId> {
        self.dimension_ids.get(name).copied()
    }

    pub fn dimension(&self, name: &str) -> Result<DimId> {
        self.find_dimension(name).ok_or_else(|| {
            let near = did_you_mean(name, self.dimension_ids.keys());
            let advice = format!("; make it with defdim(\"{name}\", SIZE)");
            anyhow!("there is no dimension {name}{}", if near.is_empty() { advice } else { near })
        })
    }

    /// `(time=2, lat=3)`
    pub fn describe(&self, axes: &[ArrayAxis], shape: &[usize]) -> String {
        let describe = |(axis, len): (&ArrayAxis, &usize)| match *axis {
            ArrayAxis::Whole(dim) => format!("{}={len}", self.dimensions[dim].name),
            ArrayAxis::Cut(dim) => format!("{len} of {}", self.dimensions[dim].name),
            ArrayAxis::Plain => format!("{len} values"),
        };
        format!("({})", axes.iter().zip(shape).map(describe).collect::<Vec<_>>().join(", "))
    }

    pub fn exists(&self, name: &str) -> bool {
        self.ram.contains_key(name) || self.is_on_disk(name)
    }

    pub fn is_on_disk(&self, name: &str) -> bool {
        self.variables.contains_key(name) || self.in_files.contains_key(name)
    }

    pub fn is_existing(&self, name: &str) -> bool {
        self.in_files.get(name).is_some_and(|&(_, is_existing)| is_existing)
    }

    pub fn is_in_place(&self) -> bool {
        self.existing.as_ref().is_some_and(|existing| existing.path == self.input.path)
    }

    /// Whether the script has changed anything of the input's that is written.
    pub fn has_changes(&self) -> bool {
        !self.changes.is_empty()
            || !self.defined_dimensions.is_empty()
            || self.loose[NameReference::GLOBAL]
                != self.input.header.groups[Header::ROOT].attributes
    }

    /// Whether a valid range applies to any variable that has been read.
    pub fn heeds_a_range(&self) -> bool {
        self.variables.values().any(|variable| {
            variable.encoded.as_ref().is_some_and(|it| it.encoding.heeded_range().is_some())
        })
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.ram.keys().chain(self.variables.keys()).chain(self.in_files.keys()).map(String::as_str)
    }

    pub fn unknown(&self, name: &str) -> Error {
        let advice = match did_you_mean(name, self.names()) {
            _ if self.dimension_ids.contains_key(name) => {
                format!("; the dimension is ${name}, in single quotes on a command line")
            }
            _ if self.input.path.as_os_str().is_empty() && self.existing.is_none() => {
                "; there is no input: a lone file is made anew if it is absent or -O is given"
                    .into()
            }
            near => near,
        };
        anyhow!("there is no variable {name}{advice}")
    }

    pub fn variable(&mut self, name: &str, calculator: &Calculator) -> Result<&mut ScriptVariable> {
        if !self.ram.contains_key(name) && !self.variables.contains_key(name) {
            let &(var, is_existing) = self.in_files.get(name).ok_or_else(|| self.unknown(name))?;
            let variable = self.load(var, is_existing, calculator)?;
            self.variables.insert(name.to_owned(), variable);
        }
        let variable = self.ram.get_mut(name).or_else(|| self.variables.get_mut(name));
        variable.ok_or_else(|| anyhow!("there is no variable {name}"))
    }

    fn load(
        &self,
        var: VarId,
        is_existing: bool,
        calculator: &Calculator,
    ) -> Result<ScriptVariable> {
        let file = self.existing.as_ref().filter(|_| is_existing).unwrap_or(&self.input);
        let view = self.existing_view.as_ref().filter(|_| is_existing).unwrap_or(&self.view);
        let stored = &file.header.variables[var];
        let id = |&dim: &DimId| match is_existing {
            true => self.dimension(&file.header.dimensions[dim].name),
            false => Ok(dim),
        };
        let dims: Vec<DimId> = stored.dims.iter().map(id).collect::<Result<_>>()?;
        let values = Node::stored(file.field(var)?);
        let encoding = view.encoding(var, calculator.rule);
        let mut variable = ScriptVariable {
            array: Array::new(values.clone(), dims.iter().copied().map(ArrayAxis::Whole).collect()),
            description: Rc::new(InheritedMetadata {
                name: stored.name.clone(),
                dims,
                attributes: stored.attributes.clone(),
                storage: stored.storage.clone(),
                had_codes: !encoding.codes.is_empty(),
            }),
            encoded: None,
            is_defined: false,
            has_own_range: false,
            touches: 0,
        };
        variable.decode(Rc::new(Encoded { stored: values, encoding }), calculator);
        // New values need not fit the old packing.
        variable.is_defined = is_existing && variable.array.in_range;
        variable.array.in_range &= !calculator.notices.has_stale_range(&stored.name);
        Ok(variable)
    }

    /// The variable has been loaded or made.
    pub fn note_change(&mut self, name: &str, change: VariableChange) {
        if self.ram.contains_key(name) {
            return;
        }
        if let Some(variable) = self.variables.get(name) {
            self.used_dimensions.extend(&variable.description.dims);
        }
        match self.change_places.get(name) {
            Some(&at) => self.changes[at].1 = self.changes[at].1.max(change),
            None => {
                self.change_places.insert(name.to_owned(), self.changes.len());
                self.changes.push((name.to_owned(), change));
            }
        }
    }

    /// The variables that have had this change and no greater one.
    pub fn changed(&self, change: VariableChange) -> impl Iterator<Item = &str> {
        self.changes.iter().filter(move |(_, had)| *had == change).map(|(name, _)| name.as_str())
    }

    pub fn change(&self, name: &str) -> Option<VariableChange> {
        self.change_places.get(name).map(|&at| self.changes[at].1)
    }

    /// As the file has them.
    fn attributes_in_file(&self, owner: &str) -> Option<&Attributes> {
        let &(var, is_existing) = self.in_files.get(owner)?;
        let file = self.existing.as_ref().filter(|_| is_existing).unwrap_or(&self.input);
        Some(&file.header.variables[var].attributes)
    }

    fn attributes(&self, owner: &str) -> Option<&Attributes> {
        let variable = self.ram.get(owner).or_else(|| self.variables.get(owner));
        (variable.map(|variable| &variable.description.attributes))
            .or_else(|| self.attributes_in_file(owner))
            .or_else(|| self.loose.get(owner))
    }

    pub fn find_attribute(&self, owner: &str, name: &str) -> Option<&Values> {
        // Scripts repack a result with the factors of the variable that it has replaced.
        let unpacked = Encoding::is_packing_attribute(name);
        let original = || self.attributes_in_file(owner).filter(|_| unpacked)?.get(name);
        self.attributes(owner)?.get(name).or_else(original)
    }

    pub fn attribute(&self, owner: &str, name: &str) -> Result<&Values> {
        self.find_attribute(owner, name).ok_or_else(|| match self.attributes(owner) {
            None => self.unknown(owner),
            Some(all) => {
                let near = did_you_mean(name, all.iter().map(|attribute| &attribute.name));
                anyhow!("{owner} has no attribute {name}{near}")
            }
        })
    }
}

/// netCDF's code and name for each type.
pub const TYPE_CODES: [(DataType, &str); 12] = [
    (DataType::Byte, "NC_BYTE"),
    (DataType::Char, "NC_CHAR"),
    (DataType::Short, "NC_SHORT"),
    (DataType::Int, "NC_INT"),
    (DataType::Float, "NC_FLOAT"),
    (DataType::Double, "NC_DOUBLE"),
    (DataType::UByte, "NC_UBYTE"),
    (DataType::UShort, "NC_USHORT"),
    (DataType::UInt, "NC_UINT"),
    (DataType::Int64, "NC_INT64"),
    (DataType::UInt64, "NC_UINT64"),
    (DataType::String, "NC_STRING"),
];

/// What a name means where no variable has it.
pub fn constant(name: &str) -> Option<Array> {
    let scalar = |ty, value| Some(Array::list(Node::scalar(ty, Number::Float(value))));
    match name {
        "nan" => scalar(DataType::Double, f64::NAN),
        "nanf" => scalar(DataType::Float, f64::NAN),
        "inf" => scalar(DataType::Double, f64::INFINITY),
        "inff" => scalar(DataType::Float, f64::INFINITY),
        "NC_UNLIMITED" => Some(Array::count(0)),
        _ => Some(Array::count(1 + TYPE_CODES.iter().position(|(_, known)| *known == name)?)),
    }
}
