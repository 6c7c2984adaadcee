//! Physical units in the UDUNITS spelling, and conversion between them.

mod algebra;
mod grammar;
mod names;

pub(super) use algebra::{product, root};
use anyhow::{Context, Result, anyhow, ensure};

/// Powers of metre, kilogram, second, kelvin, degree of arc and mole.
type Powers = [i32; 6];

/// A unit such as `hPa`, `degC` or `kg m-2 s-1`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Unit {
    powers: Powers,
    scale: f64,
    /// Where the unit's zero lies, in base units. Only a lone temperature has one.
    zero: f64,
}

/// Turns values of one unit into another.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct UnitConversion {
    from: f64,
    to: f64,
    shift: f64,
}

/// A typed value with an optional unit: `25`, `25degC`, `10 mm/day`.
#[derive(Clone, Debug, PartialEq)]
pub struct Amount {
    pub value: f64,
    pub unit: Option<String>,
}

const WATER_DENSITY: Unit = Unit::new(1000.0, [-3, 1, 0, 0, 0, 0]);

impl Unit {
    pub const SECOND: Unit = Unit::new(1.0, [0, 0, 1, 0, 0, 0]);

    const fn new(scale: f64, powers: Powers) -> Self {
        Self { powers, scale, zero: 0.0 }
    }

    pub fn parse(text: &str) -> Result<Self> {
        grammar::parse(text).with_context(|| format!("cannot read the units \"{text}\""))
    }

    pub fn has_temperature(&self) -> bool {
        self.powers[3] != 0
    }

    /// `None` if the units measure different things. A depth of water converts to a mass per area,
    /// and so `mm/day` to `kg m-2 s-1`.
    pub fn conversion_to(&self, target: &Unit) -> Option<UnitConversion> {
        let as_water = [(self, 1), (target, -1)]
            .into_iter()
            .filter(|(depth, _)| matches!(depth.powers, [1, 0, 0 | -1, 0, 0, 0]))
            .map(|(_, power)| self.times(WATER_DENSITY, power));
        let source =
            std::iter::once(*self).chain(as_water).find(|unit| unit.powers == target.powers)?;
        Some(UnitConversion {
            from: source.scale,
            to: target.scale,
            shift: source.zero - target.zero,
        })
    }

    /// The product with a power of another unit. In a product, a temperature is a difference.
    fn times(&self, other: Unit, power: i32) -> Unit {
        let factor = other.scale.powi(power.abs());
        let scale = if power < 0 { self.scale / factor } else { self.scale * factor };
        Unit::new(
            scale,
            std::array::from_fn(|i| {
                self.powers[i].saturating_add(other.powers[i].saturating_mul(power))
            }),
        )
    }
}

impl UnitConversion {
    /// The conversion of a difference.
    pub fn scale_alone(self) -> Self {
        Self { shift: 0.0, ..self }
    }

    pub fn has_offset(&self) -> bool {
        self.shift != 0.0
    }

    pub fn is_identity(&self) -> bool {
        !self.has_offset() && self.apply(1.0) == 1.0
    }

    /// The factor and the offset after it, for arithmetic on many values.
    pub fn linear(&self) -> (f64, f64) {
        (self.scale_alone().apply(1.0), self.apply(0.0))
    }

    pub fn apply_to_all(&self, values: &mut [f64]) {
        let (scale, offset) = self.linear();
        values.iter_mut().for_each(|value| *value = *value * scale + offset);
    }

    /// A result within rounding error of a short decimal is that decimal: 86 degF is exactly 30 degC.
    pub fn apply(&self, value: f64) -> f64 {
        let result = (value * self.from + self.shift) / self.to;
        let noise = 4.0
            * f64::EPSILON
            * (result.abs() + if self.shift == 0.0 { 0.0 } else { 273.15 / self.to });
        let short = if result.abs() < noise {
            0.0
        } else {
            format!("{result:.9e}").parse().unwrap_or(result)
        };
        if (short - result).abs() <= noise { short } else { result }
    }
}

impl Amount {
    /// The unit is checked only by [`Amount::in_units`].
    pub fn parse(text: &str) -> Result<Self> {
        let text = text.trim();
        let (value, unit) = grammar::leading_number(text)
            .with_context(|| format!("\"{text}\" does not start with a number"))?;
        ensure!(value.is_finite(), "\"{text}\" is too large");
        Ok(Self { value, unit: Some(unit.trim().to_owned()).filter(|unit| !unit.is_empty()) })
    }

    /// The value in `units`. A bare number is taken to be in them already.
    pub fn in_units(&self, units: &str) -> Result<f64> {
        self.unit.as_ref().map_or(Ok(self.value), |unit| convert(self.value, unit, units))
    }
}

pub fn convert(value: f64, from: &str, to: &str) -> Result<f64> {
    if from.trim() == to.trim() {
        return Ok(value);
    }
    let conversion = Unit::parse(from)?.conversion_to(&Unit::parse(to)?);
    Ok(conversion
        .ok_or_else(|| anyhow!("\"{from}\" cannot be converted to \"{to}\""))?
        .apply(value))
}

/// Whether numbers mean the same in both: `K` and `kelvin`, `m/s` and `m s**-1`, `mm` and `kg m-2`.
pub fn same_units(a: &str, b: &str) -> bool {
    [0.0, 1.0]
        .into_iter()
        .all(|value| convert(value, a, b).is_ok_and(|converted| converted == value))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn typed_quantities_convert_exactly() {
        for (typed, units, expected) in [
            ("25degC", "K", 298.15),
            ("86 degF", "degree_C", 30.0),
            ("32°F", "Celsius", 0.0),
            ("298.15K", "degrees Celsius", 25.0),
            ("-40 deg_C", "fahrenheit", -40.0),
            ("850 hPa", "Pa", 85000.0),
            ("70000Pa", "millibars", 700.0),
            ("1 atm", "mb", 1013.25),
            ("0.1 micron", "meter", 1e-7),
            ("1e3m", "kilometres", 1.0),
            ("3 ft", "inches", 36.0),
            ("36 km/h", "m s**-1", 10.0),
            ("90 min", "hours", 1.5),
            ("86.4mm/day", "kg m-2 s-1", 0.001),
            ("1 kg/m2/s", "mm d-1", 86400.0),
            ("5 kg/(m^2.s)", "kg m-2 s-1", 5.0),
            ("2 cm", "kg m-2", 20.0),
            ("1 degC/day", "K d-1", 1.0),
            ("180 degrees_east", "rad", std::f64::consts::PI),
            ("50%", "1", 0.5),
            ("3 g/kg", "1e-3", 3.0),
            ("7", "anything", 7.0),
        ] {
            assert_eq!(Amount::parse(typed).unwrap().in_units(units).unwrap(), expected, "{typed}");
        }
    }

    #[test]
    fn unlike_and_unknown_units_are_refused() {
        for (from, to) in [
            ("K", "m"),
            ("mm", "mm/day"),
            ("m3", "kg"),
            ("furlong", "m"),
            ("m/", "m"),
            ("(m", "m"),
            ("0 m", "m"),
        ] {
            assert!(convert(1.0, from, to).is_err(), "{from}");
        }
        assert!(
            same_units("K", "kelvin") && same_units("psu", "psu") && same_units("W/m2", "W m-2")
        );
        assert!(!same_units("K", "degC") && !same_units("Pa", "hPa"));
    }

    #[test]
    fn random_text_is_refused_or_converts_to_itself() {
        let pieces = [
            "m",
            "kg",
            "s",
            "degC",
            "k",
            "2",
            "-1",
            "99999999999",
            "1e300",
            "^",
            "**",
            "/",
            " ",
            ".",
            "(",
            ")",
            "µ",
        ];
        let mut random = fastrand::Rng::with_seed(3);
        for _ in 0..20_000 {
            let text: String =
                (0..random.usize(..9)).map(|_| pieces[random.usize(..pieces.len())]).collect();
            if let Ok(unit) = Unit::parse(&text) {
                assert_eq!(unit.conversion_to(&unit).unwrap().apply(1.0), 1.0, "{text}");
            }
        }
        assert!(Unit::parse(&"(".repeat(100_000)).is_err());
    }
}
