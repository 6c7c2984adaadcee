//! A whole netCDF file in memory, with nothing decoded. It shares no code with ncops.

use std::fmt;

/// Numbered as in libnetcdf.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Type {
    Byte = 1,
    Char,
    Short,
    Int,
    Float,
    Double,
    UByte,
    UShort,
    UInt,
    Int64,
    UInt64,
    Text,
}

use Type::*;

impl Type {
    pub const ALL: [Self; 12] =
        [Byte, Char, Short, Int, Float, Double, UByte, UShort, UInt, Int64, UInt64, Text];

    pub fn size(self) -> usize {
        match self {
            Byte | Char | UByte => 1,
            Short | UShort => 2,
            Int | UInt | Float => 4,
            Double | Int64 | UInt64 | Text => 8,
        }
    }

    pub fn is_float(self) -> bool {
        matches!(self, Float | Double)
    }

    pub fn is_text(self) -> bool {
        matches!(self, Char | Text)
    }

    pub fn is_integer(self) -> bool {
        !self.is_float() && !self.is_text()
    }

    pub fn is_signed(self) -> bool {
        matches!(self, Byte | Short | Int | Int64 | Float | Double)
    }

    /// The least and the greatest value.
    pub fn range(self) -> (f64, f64) {
        let count = 256f64.powi(self.size() as i32);
        match self {
            Float => (f32::MIN.into(), f32::MAX.into()),
            Double => (f64::MIN, f64::MAX),
            _ if self.is_signed() => (-count / 2.0, count / 2.0 - 1.0),
            _ => (0.0, count - 1.0),
        }
    }

    pub fn default_fill(self) -> Item {
        match self {
            Float | Double => Item::Float(9.969209968386869e36),
            Byte | Short | Int => Item::Int(self.range().0 as i128 + 1),
            UByte | UShort | UInt => Item::Int(self.range().1 as i128),
            Int64 => Item::Int(i128::from(i64::MIN) + 2),
            UInt64 => Item::Int(i128::from(u64::MAX) - 1),
            Char => Item::Int(0),
            Text => Item::Text(String::new()),
        }
    }

    /// The nearest value of this type.
    pub fn item(self, value: f64) -> Item {
        match self {
            Float => Item::Float((value as f32).into()),
            Double => Item::Float(value),
            _ => Item::Int(value.round_ties_even() as i128),
        }
    }
}

/// Numbered as `nc_inq_format` does.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Format {
    Classic = 1,
    Offset64,
    Netcdf4,
    Netcdf4Classic,
    Cdf5,
}

impl Format {
    pub const ALL: [Self; 5] =
        [Self::Classic, Self::Offset64, Self::Netcdf4, Self::Netcdf4Classic, Self::Cdf5];

    pub fn is_hdf5(self) -> bool {
        matches!(self, Self::Netcdf4 | Self::Netcdf4Classic)
    }

    pub fn holds(self, ty: Type) -> bool {
        self == Self::Netcdf4 || ty as u8 <= Double as u8 || (self == Self::Cdf5 && ty != Text)
    }
}

/// One stored value. A character is its code.
#[derive(Clone, Debug)]
pub enum Item {
    Int(i128),
    Float(f64),
    Text(String),
}

impl Item {
    /// A string counts as the sum of its codes, each times its place.
    pub fn number(&self) -> f64 {
        match self {
            Self::Int(value) => *value as f64,
            Self::Float(value) => *value,
            Self::Text(text) => {
                text.bytes().zip(1..).map(|(a, b)| f64::from(a) * f64::from(b)).sum()
            }
        }
    }
}

impl PartialEq for Item {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Int(a), Self::Int(b)) => a == b,
            (Self::Text(a), Self::Text(b)) => a == b,
            (Self::Float(a), Self::Float(b)) => a == b || (a.is_nan() && b.is_nan()),
            _ => false,
        }
    }
}

#[derive(Clone, PartialEq)]
pub struct Values {
    pub ty: Type,
    pub items: Vec<Item>,
}

impl Values {
    pub fn numbers(ty: Type, numbers: impl IntoIterator<Item = f64>) -> Self {
        Self { ty, items: numbers.into_iter().map(|number| ty.item(number)).collect() }
    }

    pub fn characters(text: &str) -> Self {
        Self::numbers(Char, text.bytes().map(f64::from))
    }

    pub fn text(&self) -> Option<String> {
        let characters = self.items.iter().map(|item| char::from(item.number() as u8));
        (self.ty == Char).then(|| characters.collect())
    }
}

impl fmt::Debug for Values {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self.text() {
            Some(text) => write!(out, "{text:?}"),
            None => write!(out, "{:?} {:?}", self.ty, self.items),
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Attributes(pub Vec<(String, Values)>);

impl Attributes {
    pub fn get(&self, name: &str) -> Option<&Values> {
        self.0.iter().find(|(known, _)| known == name).map(|(_, values)| values)
    }

    pub fn has(&self, name: &str) -> bool {
        self.get(name).is_some()
    }

    pub fn text(&self, name: &str) -> Option<String> {
        self.get(name)?.text()
    }

    pub fn number(&self, name: &str) -> Option<f64> {
        Some(self.get(name)?.items.first()?.number())
    }

    pub fn add(&mut self, name: &str, values: Values) {
        self.0.push((name.to_owned(), values));
    }

    pub fn add_text(&mut self, name: &str, text: &str) {
        self.add(name, Values::characters(text));
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Dimension {
    pub name: String,
    pub len: usize,
    pub is_unlimited: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Group {
    /// Empty for the root, and otherwise like `/east/coast`.
    pub path: String,
    pub dimensions: Vec<Dimension>,
    pub attributes: Attributes,
}

#[derive(Clone, Debug)]
pub struct Variable {
    pub group: String,
    pub name: String,
    pub dims: Vec<String>,
    pub shape: Vec<usize>,
    pub attributes: Attributes,
    pub data: Values,
    pub chunks: Option<Vec<usize>>,
    /// The level of deflation, and whether bytes are shuffled.
    pub compression: (i32, bool),
}

impl Variable {
    pub fn path(&self) -> String {
        format!("{}/{}", self.group, self.name)
    }

    pub fn has(&self, dim: &str) -> bool {
        self.dims.iter().any(|name| name == dim)
    }

    pub fn chunk(&self, dim: &str) -> Option<usize> {
        Some(self.chunks.as_ref()?[self.dims.iter().position(|name| name == dim)?])
    }

    pub fn is_packed(&self) -> bool {
        self.attributes.has("scale_factor") || self.attributes.has("add_offset")
    }

    /// The type, and the attributes that say what the stored numbers stand for.
    pub fn encoding(&self) -> (Type, [Option<Values>; 5]) {
        let names = ["_FillValue", "missing_value", "scale_factor", "add_offset", "_Unsigned"];
        (self.data.ty, names.map(|name| self.attributes.get(name).cloned()))
    }

    /// Characters as strings, one for each row along the last dimension.
    pub fn rows_as_strings(&self) -> Self {
        let mut strings = self.clone();
        strings.dims.pop();
        let rows = self.data.items.chunks(strings.shape.pop().unwrap_or(1));
        let row = |items: &[Item]| Values { ty: Char, items: items.to_vec() }.text().unwrap();
        let items = rows.map(|items| Item::Text(row(items).replace('\0', ""))).collect();
        Self { data: Values { ty: Text, items }, ..strings }
    }
}

#[derive(Clone, Debug)]
pub struct Dataset {
    pub format: Format,
    /// Each comes before those within it.
    pub groups: Vec<Group>,
    pub variables: Vec<Variable>,
}

impl Dataset {
    pub fn variable(&self, path: &str) -> Option<&Variable> {
        self.variables.iter().find(|variable| variable.path() == path)
    }

    pub fn group_paths(&self) -> impl Iterator<Item = &str> {
        self.groups.iter().map(|group| group.path.as_str())
    }

    pub fn dimensions(&self) -> impl Iterator<Item = &Dimension> {
        self.groups.iter().flat_map(|group| &group.dimensions)
    }
}
