//! Random inputs: a schema of format, groups, axes and fields, and files that follow it.

use fastrand::Rng;

use crate::calendar::Calendar;
use crate::dataset::Type::{self, *};
use crate::dataset::{Attributes, Dataset, Dimension, Format, Group, Item, Values, Variable};

pub trait Dice {
    fn pick<T: Clone>(&mut self, choices: &[T]) -> T;
    fn one_in(&mut self, odds: u32) -> bool;
}

impl Dice for Rng {
    fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        self.choice(choices).unwrap().clone()
    }

    fn one_in(&mut self, odds: u32) -> bool {
        self.u32(..odds) == 0
    }
}

/// What the command that the files are for can take.
#[derive(Clone, Copy)]
pub struct Needs {
    pub files: usize,
    /// Whether the files may have different numbers of records.
    pub is_series: bool,
    pub allows_nan: bool,
}

pub struct Axis {
    pub name: &'static str,
    pub len: usize,
    /// The type of the coordinate variable, if there is one.
    pub ty: Option<Type>,
    first: f64,
    pub step: f64,
    has_bounds: bool,
}

impl Axis {
    /// Time is in days since 2000, and runs on from one file to the next.
    pub fn value(&self, index: usize) -> f64 {
        self.first + index as f64 * self.step
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Gaps {
    None,
    Fill,
    NanFill,
    MissingValue,
    Both,
    Nan,
    Unwritten,
    OutOfRange,
}

/// How a field differs in the files after the first.
#[derive(Clone, Copy, PartialEq)]
enum Drift {
    None,
    Fill,
    Packing,
    Type,
    Units,
    Order,
}

#[derive(Clone, Copy, PartialEq)]
enum Content {
    /// Whole numbers of one digit.
    Digits,
    /// Most of an integer type's range.
    Wide,
    /// Numbers of either sign, up to this size.
    Mixed(f64),
    /// Positive numbers from this to half as much again.
    Near(f64),
    Categories,
    Directions,
}

#[derive(Clone)]
pub struct Field {
    pub group: &'static str,
    pub name: &'static str,
    pub ty: Type,
    pub dims: Vec<&'static str>,
    gaps: Gaps,
    drift: Drift,
    content: Content,
    /// The type of the scale and offset, and those that there are.
    packing: Option<(Type, Option<f64>, Option<f64>)>,
    is_unsigned: bool,
    /// Attributes that do not change from file to file.
    labels: Attributes,
}

pub struct Schema {
    pub format: Format,
    pub calendar: Calendar,
    /// `time`, `lev`, `lat` and `lon`, all in the root group.
    pub axes: [Axis; 4],
    pub has_records: bool,
    /// The number of records in each file.
    pub records: Vec<usize>,
    pub time_units: Vec<String>,
    /// Whether latitude runs the other way in the files after the first.
    pub is_flipped: bool,
    /// The first is in the root group, and has every axis.
    pub fields: Vec<Field>,
    pub groups: Vec<&'static str>,
}

impl Schema {
    pub fn random(random: &mut Rng, needs: Needs) -> Self {
        let format = if random.one_in(4) { Format::Netcdf4 } else { random.pick(&Format::ALL) };
        let time_type = random.pick(&[Double, Double, Double, Float, Int]);
        let steps: &[f64] = if time_type == Int { &[2.0, 30.0] } else { &[0.5, 1.0, 1.5, 30.0] };
        let start = random.pick(&[16.0, 56.0, 362.0]);
        let mut axis = |name, len, types: &[Option<Type>], first, steps: &[f64]| {
            let (ty, step) = (random.pick(types), random.pick(steps));
            let has_bounds = ty.is_some() && ["time", "lat"].contains(&name) && random.one_in(3);
            // A few rows are longer than any vector register.
            let most = if name == "lon" && random.one_in(8) { 70 } else { len };
            Axis { name, len: random.usize(1..=most), ty, first, step, has_bounds }
        };
        let floats = [None, Some(Float), Some(Double)];
        let axes = [
            axis("time", 5, &[Some(time_type)], start, steps),
            axis("lev", 3, &[None, Some(Int), Some(Double)], 500.0, &[100.0, -150.0]),
            axis("lat", 4, &floats, 10.0, &[2.5, 20.0, -7.5]),
            axis("lon", 5, &floats, 100.0, &[1.25, 2.5]),
        ];
        let is_uneven = needs.is_series && random.bool();
        let records = (0..needs.files)
            .map(|file| if is_uneven && file > 0 { random.usize(1..5) } else { axes[0].len })
            .collect();
        let (unit, is_rebased) = (random.pick(&["days", "days", "hours"]), random.one_in(5));
        let time_units = (0..needs.files)
            .map(|file| match is_rebased && file > 0 {
                true => (random.pick(&["days", unit]), random.pick(&[1999, 1996, 1900])),
                false => (unit, 2000),
            })
            .map(|(unit, year)| format!("{unit} since {year}-01-01"))
            .collect();
        let has_groups = format == Format::Netcdf4 && random.bool();
        let mut schema = Self {
            format,
            calendar: Calendar((!random.one_in(4)).then(|| random.pick(&Calendar::NAMES))),
            is_flipped: needs.files > 1 && axes[2].ty.is_some() && random.one_in(15),
            axes,
            has_records: !random.one_in(15),
            records,
            time_units,
            fields: Vec::new(),
            groups: if has_groups { vec!["", "/west", "/east", "/east/coast"] } else { vec![""] },
        };
        let mut names = ["u", "T", "rain", "q2", "Snow", "v"];
        random.shuffle(&mut names);
        for (place, name) in names.into_iter().take(random.usize(2..5)).enumerate() {
            let field = schema.field(random, name, place == 0, needs);
            schema.fields.push(field);
        }
        schema.add_helpers(random);
        schema
    }

    fn field(&self, random: &mut Rng, name: &'static str, is_full: bool, needs: Needs) -> Field {
        let mut dims: Vec<_> =
            self.axes.iter().map(|axis| axis.name).filter(|_| is_full || random.bool()).collect();
        let fixed = usize::from(dims.first() == Some(&"time"));
        if random.one_in(5) {
            random.shuffle(&mut dims[fixed..]);
        }
        let types = Type::ALL.into_iter().filter(|ty| self.format.holds(*ty) && !ty.is_text());
        let ty = match random.bool() {
            true => random.pick(&[Float, Float, Double, Short]),
            false => random.pick(&types.collect::<Vec<_>>()),
        };
        let size = random.pick(&[1e-9, 1e-3, 1.0, 1.0, 280.0, 1e7]);
        let mut field = Field::plain(name, ty, dims);
        field.group = if is_full { "" } else { random.pick(&self.groups) };
        field.content = match ty.is_float() {
            true => random.pick(&[Content::Mixed(size), Content::Near(size), Content::Digits]),
            false => random.pick(&[Content::Digits, Content::Mixed(100.0), Content::Wide]),
        };
        field.gaps = random.pick(&[Gaps::None, Gaps::Fill]);
        if matches!(ty, Byte | Short | Int) && random.one_in(3) {
            let (scale, offset) = (random.pick(&[0.25, 0.01, -3e-4]), random.pick(&[8.0, 273.15]));
            let (scale, offset) = (Some(scale), Some(offset));
            let (scale, offset) =
                random.pick(&[(scale, offset), (scale, offset), (scale, None), (None, offset)]);
            field.packing = Some((random.pick(&[Float, Double]), scale, offset));
        }
        if random.one_in(3) {
            field.add_quirk(random, needs);
        }
        field.add_labels(random, self.format);
        field
    }

    /// Adds `weight`, `mask` and `span` for commands to name, and at times other kinds of variable.
    fn add_helpers(&mut self, random: &mut Rng) {
        let mut weight = Field::plain("weight", random.pick(&[Double, Float]), vec!["lat"]);
        (weight.content, weight.gaps) =
            (Content::Near(0.5), if random.one_in(10) { Gaps::Fill } else { Gaps::None });
        let mask = Field::plain("mask", random.pick(&[Int, Float, Byte]), vec!["lat", "lon"]);
        let span =
            Field { content: Content::Near(20.0), ..Field::plain("span", Double, vec!["time"]) };
        let mut added = vec![weight, mask, span];
        let dim = random.pick(&["time", "lev"]);
        match random.u8(..10) {
            0 => added.push(Field::plain("label", Char, vec![dim, "letter"])),
            1 if self.format.holds(Text) => added.push(Field::plain("label", Text, vec![dim])),
            2 => {
                self.fields[0].labels.add_text("coordinates", "height");
                added.push(Field::plain("height", Double, Vec::new()));
            }
            3 => added.push(Field::plain("gw", Double, vec!["lat"])),
            6 | 7 if self.groups.len() > 1 => {
                added.push(Field {
                    group: "/east",
                    ..Field::plain("flow", Float, vec![dim, "gauge"])
                });
            }
            4 | 5 if self.groups.len() > 1 && self.fields[1].group != "/west" => {
                added.push(Field { group: "/west", ..self.fields[1].clone() });
            }
            _ => {}
        }
        self.fields.extend(added);
    }

    pub fn file(&self, file: usize, random: &mut Rng) -> Dataset {
        let dimension = |name: &str, len| Dimension {
            name: name.to_owned(),
            len: if name == "time" { self.records[file] } else { len },
            is_unlimited: name == "time" && self.has_records,
        };
        let mut dimensions: Vec<_> =
            self.axes.iter().map(|it| dimension(it.name, it.len)).collect();
        dimensions.extend([dimension("nv", 2), dimension("letter", 3), dimension("gauge", 2)]);
        let mut variables: Vec<_> =
            self.axes.iter().flat_map(|axis| self.coordinates(axis, file)).collect();
        for field in &self.fields {
            let mut variable = field.in_file(file).variable(file, &dimensions, random);
            let can_chunk = self.format.is_hdf5() && !variable.dims.is_empty() && field.ty != Text;
            if can_chunk && random.one_in(3) {
                let chunk = |&len: &usize| random.usize(len.div_ceil(3)..=len);
                variable.chunks = Some(variable.shape.iter().map(chunk).collect());
                variable.compression = random.pick(&[(0, false), (1, false), (2, true)]);
            }
            variables.push(variable);
        }
        let group = |path: &&str| {
            let mut attributes = Attributes::default();
            attributes.add_text("title", &format!("file {file}{path}"));
            attributes.add("version", Values::numbers(Int, [file as f64]));
            Group { path: path.to_string(), dimensions: Vec::new(), attributes }
        };
        let mut groups: Vec<_> = self.groups.iter().map(group).collect();
        let gauge = dimensions.pop();
        groups
            .iter_mut()
            .filter(|it| it.path == "/east")
            .for_each(|it| it.dimensions.extend(gauge.clone()));
        groups[0].dimensions = dimensions;
        Dataset { format: self.format, groups, variables }
    }

    /// The coordinate variable of an axis and its bounds, as far as it has them.
    fn coordinates(&self, axis: &Axis, file: usize) -> Vec<Variable> {
        let Some(ty) = axis.ty else { return Vec::new() };
        let mut indices: Vec<_> = (0..axis.len).collect();
        let units = match axis.name {
            "time" => {
                let before: usize = self.records[..file].iter().sum();
                indices = (before..before + self.records[file]).collect();
                &self.time_units[file]
            }
            "lev" => "hPa",
            "lat" => "degrees_north",
            _ => "degrees_east",
        };
        let mut half = axis.step / 2.0;
        if axis.name == "lat" && self.is_flipped && file > 0 {
            indices.reverse();
            half = -half;
        }
        let (scale, shift) = self.calendar.origin(units).unwrap_or((1.0, 0.0));
        let variable = |name: &str, dims: &[&str], offsets: &[f64]| {
            let around = |&index| offsets.iter().map(move |offset| axis.value(index) + offset);
            let values = indices.iter().flat_map(around).map(|value| (value + shift) * scale);
            let shape = [indices.len(), 2][..dims.len()].to_vec();
            plain_variable(name, dims, shape, Values::numbers(ty, values))
        };
        let mut coordinate = variable(axis.name, &[axis.name], &[0.0]);
        coordinate.attributes.add_text("units", units);
        if let ("time", Some(calendar)) = (axis.name, self.calendar.0) {
            coordinate.attributes.add_text("calendar", calendar);
        }
        if !axis.has_bounds {
            return vec![coordinate];
        }
        let bounds = variable(&format!("{}_bnds", axis.name), &[axis.name, "nv"], &[-half, half]);
        coordinate.attributes.add_text("bounds", &bounds.name);
        vec![coordinate, bounds]
    }
}

pub fn plain_variable(name: &str, dims: &[&str], shape: Vec<usize>, data: Values) -> Variable {
    Variable {
        group: String::new(),
        name: name.to_owned(),
        dims: dims.iter().map(|dim| dim.to_string()).collect(),
        shape,
        attributes: Attributes::default(),
        data,
        chunks: None,
        compression: (0, false),
    }
}

impl Field {
    fn plain(name: &'static str, ty: Type, dims: Vec<&'static str>) -> Self {
        Self {
            group: "",
            name,
            ty,
            dims,
            gaps: Gaps::None,
            drift: Drift::None,
            content: Content::Digits,
            packing: None,
            is_unsigned: false,
            labels: Attributes::default(),
        }
    }

    /// Gives the field one of the traits on which ncops departs from NCO.
    fn add_quirk(&mut self, random: &mut Rng, needs: Needs) {
        let (is_float, is_plain) = (self.ty.is_float(), self.packing.is_none());
        match random.u8(..if needs.files > 1 { 15 } else { 9 }) {
            0 => self.gaps = Gaps::MissingValue,
            1 => self.gaps = Gaps::Both,
            2 if is_float && needs.allows_nan => self.gaps = Gaps::NanFill,
            3 if is_float && needs.allows_nan => self.gaps = Gaps::Nan,
            4 if needs.allows_nan => self.gaps = Gaps::Unwritten,
            5 => (self.gaps, self.content) = (Gaps::OutOfRange, Content::Digits),
            6 if matches!(self.ty, Byte | Short) => self.is_unsigned = true,
            7 if !is_float && is_plain => self.content = Content::Categories,
            8 if is_float => self.content = Content::Directions,
            9 | 10 => (self.drift, self.gaps) = (Drift::Fill, Gaps::Fill),
            11 if !is_plain => self.drift = Drift::Packing,
            11 | 12 if is_plain => self.drift = Drift::Type,
            13 if is_float => (self.drift, self.content) = (Drift::Units, Content::Near(250.0)),
            14 => self.drift = Drift::Order,
            _ => {}
        }
    }

    fn add_labels(&mut self, random: &mut Rng, format: Format) {
        let labels = &mut self.labels;
        labels.add_text("long_name", &format!("the {}", self.name));
        if self.content == Content::Categories {
            labels.add("flag_values", Values::numbers(self.ty, [1.0, 2.0, 5.0]));
            labels.add_text("flag_meanings", "sea land ice");
        } else if self.content == Content::Directions {
            labels.add_text("standard_name", "wind_from_direction");
            labels.add_text("units", "degree");
        } else if self.drift == Drift::Units || random.bool() {
            labels.add_text("units", random.pick(&["K", "m"]));
        }
        if self.dims.contains(&"time") && random.one_in(6) {
            labels.add_text("cell_methods", random.pick(&["time: mean", "time: maximum"]));
        }
        let ty = random.pick(&Type::ALL);
        if format.holds(ty) && random.bool() {
            let items = (0..random.usize(1..4)).map(|_| any_item(ty, random)).collect();
            labels.add("note", Values { ty, items });
        }
    }

    /// The field as that file has it.
    fn in_file(&self, file: usize) -> Self {
        let mut field = self.clone();
        match self.drift {
            _ if file == 0 => {}
            Drift::Packing => field.packing = Some((Float, Some(0.5 * file as f64), Some(-20.0))),
            Drift::Type => {
                field.ty = match self.ty {
                    Float => Double,
                    Byte => Short,
                    Short | UByte | UShort => Int,
                    _ => Float,
                };
            }
            Drift::Order => {
                let fixed = usize::from(self.dims.first() == Some(&"time"));
                field.dims[fixed..].reverse();
            }
            Drift::Units => {
                let units = field.labels.0.iter_mut().find(|(name, _)| name == "units").unwrap();
                let is_kelvin = units.1.text().unwrap() == "K";
                units.1 = Values::characters(if is_kelvin { "degC" } else { "km" });
                field.content = Content::Near(if is_kelvin { 15.0 } else { 0.25 });
            }
            Drift::None | Drift::Fill => {}
        }
        field
    }

    fn variable(&self, file: usize, dimensions: &[Dimension], random: &mut Rng) -> Variable {
        let (ty, mut attributes) = (self.ty, self.labels.clone());
        let usual = match ty {
            Float | Double => [-999.0, 1e20],
            _ if ty.is_signed() => [-120.0, -110.0],
            _ => [250.0, 240.0],
        };
        let fill = usual[if self.drift == Drift::Fill { file % 2 } else { 0 }];
        let (declared, markers): (&[_], &[_]) = match self.gaps {
            Gaps::None => (&[], &[]),
            Gaps::Fill => (&["_FillValue"], &[ty.item(fill)]),
            Gaps::NanFill => (&["_FillValue"], &[ty.item(f64::NAN)]),
            Gaps::MissingValue => (&["missing_value"], &[ty.item(fill)]),
            Gaps::Both => (&["_FillValue", "missing_value"], &usual.map(|it| ty.item(it))),
            Gaps::Nan => (&[], &[ty.item(f64::NAN)]),
            Gaps::Unwritten => (&[], &[ty.default_fill()]),
            Gaps::OutOfRange => (&[], &[ty.item(99.0)]),
        };
        for (name, marker) in declared.iter().zip(markers) {
            attributes.add(name, Values { ty, items: vec![marker.clone()] });
        }
        if self.gaps == Gaps::OutOfRange {
            attributes.add("valid_range", Values::numbers(ty, [0.0, 10.0]));
        }
        if let Some((ty, scale, offset)) = self.packing {
            for (name, number) in [("scale_factor", scale), ("add_offset", offset)] {
                number.inspect(|&number| attributes.add(name, Values::numbers(ty, [number])));
            }
        }
        if self.is_unsigned {
            attributes.add_text("_Unsigned", "true");
        }
        let len = |name: &&str| dimensions.iter().find(|it| it.name == *name).unwrap().len;
        let shape: Vec<_> = self.dims.iter().map(len).collect();
        let gap_odds = random.pick(&[2, 6, 6, 20]);
        let item = |_| match !markers.is_empty() && random.one_in(gap_odds) {
            true => random.pick(markers),
            false => self.item(random),
        };
        let items = (0..shape.iter().product()).map(item).collect();
        let variable = plain_variable(self.name, &self.dims, shape, Values { ty, items });
        Variable { group: self.group.to_owned(), attributes, ..variable }
    }

    fn item(&self, random: &mut Rng) -> Item {
        let ty = self.ty;
        let value = match self.content {
            _ if ty.is_text() => return any_item(ty, random),
            _ if self.name == "height" => 2.0,
            Content::Wide if ty.is_integer() => return any_item(ty, random),
            Content::Wide => 1e4 * random.f64(),
            Content::Digits => random.u8(..10).into(),
            Content::Mixed(size) if ty.is_signed() => size * (2.0 * random.f64() - 1.0),
            Content::Mixed(size) => size * random.f64(),
            Content::Near(size) => size * (1.0 + random.f64() / 2.0),
            Content::Categories => random.pick(&[1.0, 2.0, 5.0]),
            Content::Directions => (330.0 + 80.0 * random.f64()) % 360.0,
        };
        ty.item(value)
    }
}

fn any_item(ty: Type, random: &mut Rng) -> Item {
    let (least, greatest) = ty.range();
    match ty {
        Text => Item::Text((0..random.usize(1..6)).map(|_| random.alphabetic()).collect()),
        Char => Item::Int(random.u8(b'a'..=b'z').into()),
        Float | Double => ty.item(200.0 * random.f64() - 100.0),
        _ => Item::Int(random.i128((0.8 * least) as i128..(0.9 * greatest) as i128)),
    }
}
