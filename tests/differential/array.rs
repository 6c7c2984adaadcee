//! Naive arithmetic on named dimensions, in which each number carries a bound on its rounding error.

use std::ops::{Add, Div, Mul, Sub};

use crate::dataset::{Type, Values, Variable};

/// NaN is a gap.
#[derive(Clone, Copy, Debug)]
pub struct Cell {
    pub value: f64,
    pub error: f64,
}

impl Cell {
    pub const GAP: Self = Self::exact(f64::NAN);

    pub const fn exact(value: f64) -> Self {
        Self { value, error: 0.0 }
    }

    pub fn is_gap(self) -> bool {
        self.value.is_nan()
    }

    /// Allows for one rounding to `ty`. That to an integer is allowed for when values are compared.
    pub fn rounded(self, ty: Type) -> Self {
        let (epsilon, least) = match ty {
            Type::Float => (f32::EPSILON.into(), 1.5e-45),
            _ => (f64::EPSILON, 0.0),
        };
        let value = match ty {
            Type::Float if (self.value as f32).is_infinite() => self.value * f64::INFINITY,
            _ => self.value,
        };
        Self { value, error: self.error + epsilon / 2.0 * value.abs() + least }
    }

    /// Applies a function that has no turning point within the error.
    pub fn apply(self, function: impl Fn(f64) -> f64) -> Self {
        let value = function(self.value);
        let change = |by: f64| (function(self.value + by) - value).abs();
        Self { value, error: change(self.error).max(change(-self.error)) }.rounded(Type::Double)
    }

    pub fn abs(self) -> Self {
        Self { value: self.value.abs(), ..self }
    }
}

impl Add for Cell {
    type Output = Self;
    fn add(self, other: Self) -> Self {
        Self { value: self.value + other.value, error: self.error + other.error }
            .rounded(Type::Double)
    }
}

impl Sub for Cell {
    type Output = Self;
    fn sub(self, other: Self) -> Self {
        self + Self { value: -other.value, ..other }
    }
}

impl Mul for Cell {
    type Output = Self;
    fn mul(self, other: Self) -> Self {
        let error = self.error * (other.value.abs() + other.error) + other.error * self.value.abs();
        Self { value: self.value * other.value, error }.rounded(Type::Double)
    }
}

impl Div for Cell {
    type Output = Self;
    fn div(self, other: Self) -> Self {
        let value = self.value / other.value;
        let error = (self.error + other.error * value.abs()) / other.value.abs();
        Self { value, error }.rounded(Type::Double)
    }
}

/// A sum, with the error of taking it in any order.
pub fn sum(cells: impl Iterator<Item = Cell> + Clone) -> Cell {
    let size: f64 = cells.clone().map(|cell| cell.value.abs()).sum();
    let count = cells.clone().count() as f64;
    // Errors mostly cancel, but not over a long run of like values.
    let slack = size * f64::EPSILON * count.sqrt().max(count / 8.0);
    let error = cells.clone().map(|cell| cell.error).sum::<f64>() + slack;
    Cell { value: cells.map(|cell| cell.value).sum(), error }
}

/// Which stored values are gaps.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Missing {
    /// `_FillValue` alone, as in NCO.
    Fill,
    /// Also `missing_value` and values never written.
    Declared,
    /// Also values outside `valid_range`.
    Auto,
}

/// An index for each of some dimensions.
pub type Place<'a> = [(&'a str, usize)];

pub fn index(place: &Place, dim: &str) -> usize {
    place.iter().find(|(name, _)| *name == dim).map_or(0, |(_, index)| *index)
}

/// `place` with another index along `dim`.
fn moved<'a>(place: &Place<'a>, dim: &'a str, index: usize) -> Vec<(&'a str, usize)> {
    [&[(dim, index)], place].concat()
}

/// Every place in these dimensions, in row-major order.
pub fn places(dims: &[(String, usize)]) -> impl Iterator<Item = Vec<(&str, usize)>> {
    (0..dims.iter().map(|(_, len)| len).product()).map(|mut rest: usize| {
        let along = dims.iter().rev().map(|(name, len)| {
            let index = rest % len;
            rest /= len;
            (name.as_str(), index)
        });
        along.collect()
    })
}

#[derive(Clone, Debug)]
pub struct Array {
    pub ty: Type,
    pub dims: Vec<(String, usize)>,
    pub cells: Vec<Cell>,
}

impl Array {
    pub fn from_fn(ty: Type, dims: Vec<(String, usize)>, cell: impl Fn(&Place) -> Cell) -> Self {
        let cells = places(&dims).map(|place| cell(&place)).collect();
        Self { ty, dims, cells }
    }

    /// The values that a variable stands for.
    pub fn decode(variable: &Variable, missing: Missing) -> Self {
        let (stored, attributes) = (variable.data.ty, &variable.attributes);
        let declared = |name| {
            let Values { ty, items } = attributes.get(name)?;
            Some(if *ty == stored { items[0].clone() } else { stored.item(items[0].number()) })
        };
        let mut markers = vec![declared("_FillValue")];
        if missing != Missing::Fill {
            let has_default = markers[0].is_none() && !variable.is_packed() && stored.size() > 1;
            markers.extend([declared("missing_value"), has_default.then(|| stored.default_fill())]);
        }
        let range = attributes.get("valid_range").filter(|_| missing == Missing::Auto);
        let raw = match (stored, attributes.has("_Unsigned")) {
            (Type::Byte, true) => Type::UByte,
            (Type::Short, true) => Type::UShort,
            _ => stored,
        };
        let packing = attributes.get("scale_factor").or(attributes.get("add_offset"));
        let ty = packing.map_or(raw, |it| if it.ty.is_float() { it.ty } else { Type::Double });
        let [scale, offset] = [("scale_factor", 1.0), ("add_offset", 0.0)]
            .map(|(name, absent)| Cell::exact(attributes.number(name).unwrap_or(absent)));
        let cells = variable.data.items.iter().map(|item| {
            let mut value = item.number();
            if raw != stored && value < 0.0 {
                value += raw.range().1 + 1.0;
            }
            let is_invalid = range
                .is_some_and(|it| value < it.items[0].number() || value > it.items[1].number());
            let cell = Cell::exact(value);
            if is_invalid || markers.iter().flatten().any(|marker| marker == item) {
                Cell::GAP
            } else if packing.is_some() {
                ((cell.rounded(ty) * scale).rounded(ty) + offset).rounded(ty)
            } else if stored.size() == 8 && stored.is_integer() {
                cell.rounded(Type::Double)
            } else {
                cell
            }
        });
        let dims = variable.dims.iter().cloned().zip(variable.shape.iter().copied()).collect();
        Self { ty, dims, cells: cells.collect() }
    }

    pub fn len(&self, dim: &str) -> Option<usize> {
        self.dims.iter().find(|(name, _)| name == dim).map(|(_, len)| *len)
    }

    /// Whether this has every dimension of `other`.
    pub fn covers(&self, other: &Self) -> bool {
        other.dims.iter().all(|(name, _)| self.len(name).is_some())
    }

    pub fn at(&self, place: &Place) -> Cell {
        self.cells[self.dims.iter().fold(0, |at, (name, len)| at * len + index(place, name))]
    }

    pub fn map(mut self, change: impl Fn(Cell) -> Cell) -> Self {
        self.cells.iter_mut().for_each(|cell| *cell = change(*cell));
        self
    }

    pub fn with_type(self, ty: Type) -> Self {
        Self { ty, ..self }.map(|cell| cell.rounded(ty))
    }

    /// The dimensions, with another length for `dim`, which is put in front if it is new.
    pub fn resized(&self, dim: &str, len: usize) -> Vec<(String, usize)> {
        let mut dims = self.dims.clone();
        match dims.iter_mut().find(|(name, _)| name == dim) {
            Some(known) => known.1 = len,
            None => dims.insert(0, (dim.to_owned(), len)),
        }
        dims
    }

    pub fn take(self, dim: &str, indices: &[usize]) -> Self {
        if self.len(dim).is_none() {
            return self;
        }
        Self::from_fn(self.ty, self.resized(dim, indices.len()), |place| {
            self.at(&moved(place, dim, indices[index(place, dim)]))
        })
    }

    pub fn reversed(self, dim: &str) -> Self {
        let indices: Vec<_> = (0..self.len(dim).unwrap_or(0)).rev().collect();
        self.take(dim, &indices)
    }

    /// The parts one after another along `dim`, which they need not have.
    pub fn join(parts: &[Self], dim: &str) -> Self {
        let rows = |part| (0..Self::len(part, dim).unwrap_or(1)).map(move |row| (part, row));
        let rows: Vec<_> = parts.iter().flat_map(rows).collect();
        Self::from_fn(parts[0].ty, parts[0].resized(dim, rows.len()), |place| {
            let (part, row) = rows[index(place, dim)];
            part.at(&moved(place, dim, row))
        })
    }

    /// Element by element, in the shape of the one with more dimensions.
    pub fn combine(&self, other: &Self, ty: Type, operation: impl Fn(Cell, Cell) -> Cell) -> Self {
        let dims = if self.covers(other) { &self.dims } else { &other.dims };
        Self::from_fn(ty, dims.clone(), |place| operation(self.at(place), other.at(place)))
    }

    /// Drops `dims`. `fold` gets the values along them that are present and have a weight.
    pub fn reduce(
        &self,
        dims: &[&str],
        weight: impl Fn(&Place) -> Cell,
        fold: impl Fn(&[(Cell, Cell)]) -> Cell,
    ) -> Self {
        let (inner, outer): (Vec<_>, Vec<_>) =
            self.dims.iter().cloned().partition(|(name, _)| dims.contains(&name.as_str()));
        Self::from_fn(self.ty, outer, |place| {
            let sample = |within: Vec<_>| {
                let place = [place, &within].concat();
                Some((self.at(&place), weight(&place))).filter(|(x, w)| !x.is_gap() && !w.is_gap())
            };
            let samples: Vec<_> = places(&inner).filter_map(sample).collect();
            if samples.is_empty() { Cell::GAP } else { fold(&samples) }
        })
    }

    pub fn has_gaps(&self) -> bool {
        self.cells.iter().any(|cell| cell.is_gap())
    }

    /// Whether a value lies outside the range of an integer type.
    pub fn overflows(&self) -> bool {
        let (least, greatest) = self.ty.range();
        let is_outside = |value: f64| value < least || value > greatest;
        self.ty.is_integer() && self.cells.iter().any(|it| is_outside(it.value.round_ties_even()))
    }
}

/// A statistic of values with their weights, straight from its definition.
pub fn statistic(name: &str, samples: &[(Cell, Cell)]) -> Cell {
    let total = |term: fn(Cell) -> Cell| sum(samples.iter().map(move |&(x, w)| w * term(x)));
    let weight = total(|_| Cell::exact(1.0));
    let mean = |term| total(term) / weight;
    let extreme = |term: fn(Cell) -> Cell, sign: f64| {
        let counted = samples.iter().filter(|(_, w)| w.value != 0.0).map(|&(x, _)| term(x));
        counted.max_by(|a, b| (sign * a.value).total_cmp(&(sign * b.value))).unwrap_or(Cell::GAP)
    };
    match name {
        "avg" => mean(|x| x),
        "mebs" => mean(Cell::abs),
        "avgsqr" => mean(|x| x * x),
        "sqravg" => mean(|x| x) * mean(|x| x),
        "sqrt" => mean(|x| x).apply(f64::sqrt),
        "rms" => mean(|x| x * x).apply(f64::sqrt),
        "rmssdn" | "unbiased" if samples.len() == 1 => Cell::GAP,
        "unbiased" => {
            let squares = sum(samples.iter().map(|&(_, w)| w * w));
            (total(|x| x * x) / (weight - squares / weight)).apply(f64::sqrt)
        }
        "rmssdn" => (total(|x| x * x) / (weight - Cell::exact(1.0))).apply(f64::sqrt),
        "ttl" => total(|x| x),
        "tabs" => total(Cell::abs),
        "min" => extreme(|x| x, -1.0),
        "max" => extreme(|x| x, 1.0),
        "mibs" => extreme(Cell::abs, -1.0),
        "mabs" => extreme(Cell::abs, 1.0),
        _ => panic!("no statistic {name}"),
    }
}
