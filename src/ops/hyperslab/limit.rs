//! One `-d` argument: its grammar, and the indices that it selects on an axis.

use anyhow::{Context, Result, bail, ensure};

use super::axis::SlicedAxis;
use crate::cf::time::Season;
use crate::dataset::{DimId, Header, Indices, Span};

/// One end of a range.
#[derive(Clone, Debug, PartialEq)]
pub enum Bound {
    /// From 0, even under `-F`. A negative one counts from the end.
    Index(i64),
    Value(f64),
    /// A date, a value with its unit, or a label.
    Text(String),
    /// What followed `=`, which is a label whatever it looks like.
    Label(String),
    /// An end of `--years`.
    Year(i32),
}

/// `DIM,[MIN][,[MAX][,[STRIDE][,[SUBCYCLE][,INTERLEAVE]]]]`.
#[derive(Clone, Debug, PartialEq)]
pub struct Limit {
    /// As typed, for messages.
    pub text: String,
    pub dimension: String,
    pub min: Option<Bound>,
    /// Equal to `min` where one index or value was given.
    pub max: Option<Bound>,
    pub stride: usize,
    /// The last three are for the record dimension of ncra and ncrcat.
    pub subcycle: Option<usize>,
    pub interleave: Option<usize>,
    /// An `m` in the last field, the old spelling of `--mro`.
    pub multi_record: bool,
    /// Of the records in the range, only those in these months are taken.
    pub months: Option<Season>,
}

/// Indices from which a range along time may have been meant as years.
const YEARS: std::ops::RangeInclusive<i64> = 1700..=2500;

impl Bound {
    fn parse(text: &str, fortran: bool) -> Result<Self> {
        if let Some(label) = text.strip_prefix('=') {
            return Ok(Self::Label(label.trim().to_owned()));
        }
        if let Ok(index) = text.parse::<i64>() {
            ensure!(!(fortran && index == 0), "indices start at 1 under -F");
            return Ok(Self::Index(index - i64::from(fortran && index > 0)));
        }
        ensure!(!text.bytes().all(|byte| byte.is_ascii_digit()), "index {text} is too large");
        match text.parse::<f64>().or_else(|_| text.replace(['d', 'D'], "e").parse()) {
            Ok(value) if value.is_nan() => bail!("{text} is not a coordinate value"),
            Ok(value) => Ok(Self::Value(value)),
            Err(_) => Ok(Self::Text(text.to_owned())),
        }
    }

    fn is_index(&self) -> bool {
        matches!(self, Self::Index(_))
    }
}

impl Limit {
    pub fn parse(text: &str, fortran: bool) -> Result<Self> {
        Self::from_fields(text, fortran).with_context(|| format!("-d {text}"))
    }

    fn from_fields(text: &str, fortran: bool) -> Result<Self> {
        // One label after `=` may hold commas.
        let is_one_label = text
            .split_once(',')
            .is_some_and(|(_, rest)| rest.starts_with('=') && !rest.contains(",="));
        let mut fields: Vec<&str> =
            text.splitn(if is_one_label { 2 } else { usize::MAX }, ',').map(str::trim).collect();
        let multi_record =
            fields.len() > 5 && fields.pop_if(|last| last.eq_ignore_ascii_case("m")).is_some();
        ensure!(
            fields.len() <= 6
                && !fields[0].is_empty()
                && fields[1..].iter().any(|field| !field.is_empty()),
            "expected DIM,MIN[,MAX[,STRIDE]], as in time,0,11 or lat,-30.,30."
        );
        let field = |place: usize| fields.get(place).copied().filter(|field| !field.is_empty());
        let bound = |place| field(place).map(|text| Bound::parse(text, fortran)).transpose();
        let count = |place, what| {
            let parse = |text: &str| text.parse().ok().filter(|&count: &usize| count > 0);
            field(place)
                .map(|text| {
                    parse(text).with_context(|| {
                        format!("the {what} must be a whole number above 0, not {text}")
                    })
                })
                .transpose()
        };
        let min = bound(1)?;
        let max = if fields.len() == 2 { min.clone() } else { bound(2)? };
        if let (Some(min), Some(max)) = (&min, &max) {
            ensure!(
                min.is_index() == max.is_index(),
                "one end is an index and the other a coordinate value; write values with a decimal point and indices without"
            );
        }
        Ok(Self {
            text: text.to_owned(),
            dimension: fields[0].to_owned(),
            min,
            max,
            stride: count(3, "stride")?.unwrap_or(1),
            subcycle: count(4, "subcycle")?,
            interleave: count(5, "interleave")?,
            multi_record,
            months: None,
        })
    }

    /// Whole years along a dimension, or else all of it.
    pub fn of_years(dimension: String, years: Option<[i32; 2]>) -> Self {
        let [min, max] = [0, 1].map(|end| years.map(|years| Bound::Year(years[end])));
        let text = years.map(|[first, last]| format!("{first},{last}")).unwrap_or_default();
        let (subcycle, interleave, months) = (None, None, None);
        Self {
            text,
            dimension,
            min,
            max,
            stride: 1,
            subcycle,
            interleave,
            multi_record: false,
            months,
        }
    }

    /// The flag with its argument, for messages.
    pub fn typed(&self) -> String {
        match (&self.min, self.months) {
            (Some(Bound::Year(_)), _) => format!("--years {}", self.text),
            (_, Some(months)) if self.text.is_empty() => format!("--months {months}"),
            _ => format!("-d {}", self.text),
        }
    }

    pub fn is_on(&self, header: &Header, dim: DimId) -> bool {
        header.is_dimension_named(dim, &self.dimension)
    }

    /// Whether the axis's coordinate or its dates are needed to resolve the limit.
    pub fn is_by_value(&self) -> bool {
        self.min.iter().chain(&self.max).any(|bound| !bound.is_index())
    }

    /// The positions from `min` to `max`, wrapping round if `min` is the greater.
    pub fn range(&self, axis: &SlicedAxis) -> Result<Indices> {
        let range = match (self.is_by_date(), self.is_by_value()) {
            (true, _) => self.by_date(axis),
            (false, true) => self.by_value(axis),
            (false, false) => self.by_index(axis),
        };
        range.with_context(|| self.typed())
    }

    /// Those of them that are `stride` apart. The subcycle plays no part.
    pub fn indices(&self, axis: &SlicedAxis) -> Result<Indices> {
        let range = axis.once_each(self.range(axis)?);
        let positions = Span::strided(0, range.len().div_ceil(self.stride), self.stride);
        self.in_months(range.pick(positions).map(|(_, run)| run).collect(), axis)
    }

    /// Whether the first value or date comes after the last.
    pub fn runs_backwards(&self, axis: &SlicedAxis) -> bool {
        match self.is_by_date() {
            true => self.dates(axis).is_ok_and(|(range, _)| range.ends().nanos() < 0),
            false => self.is_by_value() && self.values(axis).is_ok_and(|(min, max)| min > max),
        }
    }

    /// Whether indices along time are so like years that they were probably meant as such.
    pub fn looks_like_years(&self, axis: &SlicedAxis) -> bool {
        let is_year = |bound: &Bound| matches!(bound, Bound::Index(index) if YEARS.contains(index));
        axis.is_time && self.min.is_some() && self.min.iter().chain(&self.max).all(is_year)
    }

    /// Both ends in the coordinate's units; an open end is infinite.
    pub fn values(&self, axis: &SlicedAxis) -> Result<(f64, f64)> {
        let coordinate = axis.coordinate()?;
        let value = |bound: &Option<Bound>, open| match bound {
            Some(Bound::Value(value)) => Ok(*value),
            Some(Bound::Text(text)) => coordinate.value_of(text),
            Some(Bound::Label(_)) => bail!("{} has no labels", axis.name),
            _ => Ok(open),
        };
        Ok((value(&self.min, f64::NEG_INFINITY)?, value(&self.max, f64::INFINITY)?))
    }

    fn by_index(&self, axis: &SlicedAxis) -> Result<Indices> {
        let (name, len) = (axis.name, axis.len());
        let position = |bound: &Option<Bound>| {
            let Some(Bound::Index(index)) = *bound else { return Ok(None) };
            let position = if index < 0 {
                len.checked_add_signed(index as isize)
            } else {
                Some(index as usize)
            };
            let hint = match len {
                0 => "",
                _ if self.looks_like_years(axis) => {
                    "; to take years, give --years FIRST,LAST or dates"
                }
                _ => "; a coordinate value needs a decimal point",
            };
            position.filter(|&position| position < len).map(Some).with_context(|| {
                format!("the index is out of range: {name} has {len} elements{hint}")
            })
        };
        let start = position(&self.min)?.unwrap_or(0);
        let end = position(&self.max)?.map_or(len, |last| last + 1);
        Ok(match start < end || len == 0 {
            true => Span::from(start..end).into(),
            false => [Span::from(start..len), Span::from(0..end)].into_iter().collect(),
        })
    }

    fn by_value(&self, axis: &SlicedAxis) -> Result<Indices> {
        let (min, max) = self.values(axis)?;
        let coordinate = axis.coordinate()?;
        let indices = if min == max {
            // The nearest element is taken however far that is, which is often a slip of units.
            let (low, high) = coordinate.extent();
            let spacing = (high - low) / (axis.len() as f64 - 1.0);
            let is_far = min < low - spacing || min > high + spacing;
            ensure!(!is_far || axis.as_stored, "{}", far_outside(axis, &coordinate.describe()));
            coordinate.nearest(|value| value - min).into_iter().collect()
        } else {
            in_range(&coordinate.values, min, max, |value| !value.is_nan())
        };
        ensure!(
            !indices.is_empty(),
            "no value of {} is in that range; {}",
            axis.name,
            coordinate.describe()
        );
        Ok(indices)
    }
}

/// The positions of the values from `min` to `max` or, if `min` is the greater, of those outside.
pub fn in_range<T: PartialOrd>(
    values: &[T],
    min: T,
    max: T,
    is_present: impl Fn(&T) -> bool,
) -> Indices {
    let those = |wanted: &dyn Fn(&T) -> bool| -> Indices {
        (0..values.len()).filter(|&at| is_present(&values[at]) && wanted(&values[at])).collect()
    };
    if min <= max {
        return those(&|value| min <= *value && *value <= max);
    }
    let mut parts = [those(&|value| *value >= min), those(&|value| *value <= max)];
    parts.sort_by_key(|part| std::cmp::Reverse(part.iter().next()));
    parts.iter().flat_map(Indices::runs).copied().collect()
}

/// The refusal of one value that no element is near. `extent` tells where the elements are.
pub fn far_outside(axis: &SlicedAxis, extent: &str) -> String {
    format!("that is far outside {}; {extent}. --as-stored takes the nearest end", axis.name)
}
