//! How a variable's stored numbers stand for its values: missing data, packing and `_Unsigned`.

use super::Marker;
use super::markers::{PACKING, UNSIGNED};
use crate::dataset::{Attributes, DataType, Number, Values, Variable};

/// Which stored values arithmetic skips (`--missing`).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum MissingRule {
    /// `_FillValue` alone, as in NCO.
    Fill,
    /// Also `missing_value`, NaN, and the default fill where no `_FillValue` is set.
    Markers,
    /// Also the codes that `flag_values` lists beside a measurement.
    Declared,
    /// Also values outside the valid range, unless they show that range to be stale.
    #[default]
    Standard,
    /// Also values outside the valid range, however many.
    Valid,
}

impl MissingRule {
    pub fn heeds_range(self) -> bool {
        matches!(self, Self::Standard | Self::Valid)
    }

    fn heeds_codes(self) -> bool {
        !matches!(self, Self::Fill | Self::Markers)
    }
}

/// `value = stored * scale + offset`, computed in `ty`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Packing {
    pub scale: f64,
    pub offset: f64,
    pub ty: DataType,
}

/// Two variables with equal encodings can exchange stored values unchanged.
#[derive(Clone, Debug, PartialEq)]
pub struct Encoding {
    /// The type in the file.
    pub stored: DataType,
    /// The type whose bits those are: `stored`, or its unsigned twin.
    pub raw: DataType,
    pub packing: Option<Packing>,
    /// The raw values that attributes declare missing, `_FillValue` first. Only those that `raw` holds.
    pub declared: Vec<Number>,
    /// The default fill, where it counts as missing although nothing declares it.
    pub implied: Option<Number>,
    /// The raw values that stand for land, a coast and the like in place of a measurement.
    pub codes: Vec<Number>,
    /// The least and greatest valid raw values, where attributes state either.
    pub valid: Option<(f64, f64)>,
    pub rule: MissingRule,
}

impl Encoding {
    /// That of values that are stored as they are, with NaN in any gaps.
    pub fn plain(ty: DataType) -> Self {
        Self {
            stored: ty,
            raw: ty,
            packing: None,
            declared: Vec::new(),
            implied: None,
            codes: Vec::new(),
            valid: None,
            rule: MissingRule::Standard,
        }
    }

    pub fn of(variable: &Variable, rule: MissingRule) -> Self {
        let (stored, attributes) = (variable.ty, &variable.attributes);
        let unsigned = attributes.says(UNSIGNED, "true")
            || (rule.heeds_codes() && has_unsigned_range(variable));
        let raw = if unsigned { stored.unsigned() } else { stored };
        // Under `_Unsigned`, attributes hold the same bits as the data.
        let as_raw = |number: Number| match (number.as_type(stored), stored.size()) {
            (Some(Number::Int(value)), Some(size)) if raw != stored && value < 0 => {
                Number::Int(value + (1 << (8 * size)))
            }
            _ => number,
        };
        let markers = |marker: Marker| {
            marker.numbers(attributes).into_iter().filter_map(|number| as_raw(number).as_type(raw))
        };

        let packing = stored.is_numeric().then(|| packing(variable)).flatten();
        let mut declared: Vec<Number> = markers(Marker::Fill).take(1).collect();
        let mut implied = None;
        if rule != MissingRule::Fill {
            for marker in markers(Marker::MissingValue) {
                if !declared.contains(&marker) {
                    declared.push(marker);
                }
            }
            // Bytes and packed data use their whole range, the default fill included.
            if Marker::Fill.get(attributes).is_none()
                && packing.is_none()
                && stored.size() > Some(1)
            {
                implied = stored.default_fill().map(as_raw).filter(|fill| !declared.contains(fill));
            }
        }
        let valid = valid_range(variable, raw, packing, as_raw);
        let mut codes: Vec<Number> = (attributes.numbers("flag_values").into_iter())
            .filter_map(|code| match (code, packing) {
                (Number::Float(value), Some(packing)) if raw.is_integer() => {
                    Number::Float(packing.steps(value)).as_type(raw)
                }
                _ => as_raw(code).as_type(raw),
            })
            .collect();
        let is_outside =
            |code: &Number| valid.is_some_and(|(low, high)| !(low..=high).contains(&code.to_f64()));
        if !(rule.heeds_codes()
            && (packing.is_some_and(Packing::scales) || codes.iter().all(is_outside)))
        {
            codes.clear();
        }
        Self { stored, raw, packing, declared, implied, codes, valid, rule }
    }

    /// The type of the values that the variable stands for.
    pub fn decoded(&self) -> DataType {
        self.packing.map_or(self.raw, |packing| packing.ty)
    }

    /// The raw value to write for a missing one. Floats that declare none get NaN, which every
    /// reader takes as missing.
    pub fn fill(&self) -> Option<Number> {
        let undeclared = match self.raw.is_float() {
            true => Some(Number::Float(f64::NAN)),
            false => self.implied.or(self.raw.default_fill()),
        };
        self.declared.first().copied().or(undeclared)
    }

    /// The valid range, if values outside it are skipped.
    pub fn heeded_range(&self) -> Option<(f64, f64)> {
        self.valid.filter(|_| self.rule.heeds_range())
    }

    /// A range of raw values in words, unpacked.
    pub fn describe_range(&self, (low, high): (f64, f64)) -> String {
        let value = |raw: f64| self.packing.map_or(raw, |it| it.value(raw)) as f32;
        format!("{} to {}", value(low).min(value(high)), value(low).max(value(high)))
    }

    /// Whether values may be missing that no marker declares so.
    pub fn excludes_values(&self) -> bool {
        self.heeded_range().is_some() || !self.codes.is_empty()
    }

    /// Stored coordinates unpacked, with NaN for each marker.
    pub fn numbers(&self, stored: Values) -> Vec<f64> {
        let mut numbers = stored.assume_type(self.raw).to_f64();
        for marker in self.declared.iter().chain(&self.implied).map(|marker| marker.to_f64()) {
            numbers.iter_mut().for_each(|it| *it = if *it == marker { f64::NAN } else { *it });
        }
        if let Some(packing) = self.packing {
            numbers.iter_mut().for_each(|number| *number = packing.value(*number));
        }
        numbers
    }

    /// Whether stored numbers stand for the same values, and the same markers, in both.
    pub fn stores_like(&self, other: &Self) -> bool {
        let within = |a: &[Number], b: &[Number]| a.iter().all(|a| b.contains(a));
        let form = |it: &Self| (it.stored, it.raw, it.packing, it.implied);
        form(self) == form(other)
            && within(&self.declared, &other.declared)
            && within(&other.declared, &self.declared)
    }
}

impl Packing {
    /// The value that a raw number stands for, in double precision.
    pub fn value(self, raw: f64) -> f64 {
        raw * self.scale + self.offset
    }

    /// False for a scale of 1 with no offset, which some writers give to every variable.
    pub(super) fn scales(self) -> bool {
        (self.scale, self.offset) != (1.0, 0.0)
    }

    /// The raw number nearest to a value.
    fn steps(self, value: f64) -> f64 {
        ((value - self.offset) / self.scale).round()
    }
}

/// The HDF convention takes the offset away before it scales.
fn packing(Variable { attributes, storage, .. }: &Variable) -> Option<Packing> {
    let [scale, offset] =
        PACKING.map(|name| attributes.numbers(name).first().map(|number| number.to_f64()));
    scale.or(offset)?;
    let single = attributes.packing_values().all(|value| value.ty() == DataType::Float);
    let (scale, offset) = (scale.unwrap_or(1.0), offset.unwrap_or(0.0));
    Some(Packing {
        scale,
        offset: if storage.hdf_packing { -scale * offset } else { offset },
        ty: if single { DataType::Float } else { DataType::Double },
    })
}

pub(super) fn stated_range(attributes: &Attributes) -> [Option<Number>; 2] {
    let range = attributes.numbers("valid_range");
    [(0, "valid_min"), (1, "valid_max")]
        .map(|(at, name)| range.get(at).or(attributes.numbers(name).first()).copied())
}

/// Before `_Unsigned`, netCDF marked unsigned bytes by a range that signed ones cannot have.
fn has_unsigned_range(variable: &Variable) -> bool {
    if variable.ty != DataType::Byte || variable.attributes.get(UNSIGNED).is_some() {
        return false;
    }
    let [low, high] = stated_range(&variable.attributes).map(|end| end.map(Number::to_f64));
    let is_unpacked = packing(variable).is_some() && variable.has_unpacked_range();
    let is_high = |high: f64| (128.0..256.0).contains(&high) || (high < 0.0 && low.is_some());
    !is_unpacked && low.is_none_or(|low| low >= 0.0) && high.is_some_and(is_high)
}

fn valid_range(
    variable: &Variable,
    raw: DataType,
    packing: Option<Packing>,
    as_raw: impl Fn(Number) -> Number,
) -> Option<(f64, f64)> {
    let [low, high] = stated_range(&variable.attributes);
    low.or(high)?;
    let packing = packing.filter(|_| variable.has_unpacked_range());
    let limit = |end: Option<Number>, open: f64| match (end, packing) {
        (end, Some(packing)) => packing.steps(end.map_or(open, Number::to_f64)),
        (Some(end), None) => as_raw(end).as_type(raw).unwrap_or(as_raw(end)).to_f64(),
        (None, None) => open,
    };
    let (low, high) = (limit(low, f64::NEG_INFINITY), limit(high, f64::INFINITY));
    Some(if packing.is_some_and(|packing| packing.scale < 0.0) { (high, low) } else { (low, high) })
}
