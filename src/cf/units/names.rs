//! The named units and the SI prefixes.

use super::{Powers, Unit};

const NUMBER: Powers = [0; 6];
const LENGTH: Powers = [1, 0, 0, 0, 0, 0];
const MASS: Powers = [0, 1, 0, 0, 0, 0];
const TIME: Powers = [0, 0, 1, 0, 0, 0];
const TEMPERATURE: Powers = [0, 0, 0, 1, 0, 0];
const ANGLE: Powers = [0, 0, 0, 0, 1, 0];
const PRESSURE: Powers = [-1, 1, -2, 0, 0, 0];

const KELVIN: Unit = Unit::new(1.0, TEMPERATURE);
const CELSIUS: Unit = Unit { zero: 273.15, ..KELVIN };
const FAHRENHEIT: Unit = Unit { scale: 5.0 / 9.0, zero: 459.67 * 5.0 / 9.0, ..KELVIN };
const DEGREE: Unit = Unit::new(1.0, ANGLE);
const DAY: f64 = 86_400.0;
/// The tropical year, as in UDUNITS.
const YEAR: f64 = 31_556_925.974_7;

/// Symbols, which match exactly, and names, which match in any case and in the plural.
const UNITS: &[(&[&str], &[&str], Unit)] = &[
    (&["m", "gpm"], &["meter", "metre"], Unit::new(1.0, LENGTH)),
    (&[], &["micron"], Unit::new(1e-6, LENGTH)),
    (&["Å"], &["angstrom"], Unit::new(1e-10, LENGTH)),
    (&["in"], &["inch", "inches"], Unit::new(0.0254, LENGTH)),
    (&["ft"], &["foot", "feet"], Unit::new(0.3048, LENGTH)),
    (&["yd"], &["yard"], Unit::new(0.9144, LENGTH)),
    (&["mi"], &["mile"], Unit::new(1609.344, LENGTH)),
    (&["nmi"], &["nautical_mile"], Unit::new(1852.0, LENGTH)),
    (&["ha"], &["hectare"], Unit::new(1e4, [2, 0, 0, 0, 0, 0])),
    (&["L", "l"], &["liter", "litre"], Unit::new(1e-3, [3, 0, 0, 0, 0, 0])),
    (&["kt", "kts"], &["knot"], Unit::new(1852.0 / 3600.0, [1, 0, -1, 0, 0, 0])),
    (&["mph"], &[], Unit::new(0.44704, [1, 0, -1, 0, 0, 0])),
    (&["g"], &["gram"], Unit::new(1e-3, MASS)),
    (&["t"], &["tonne"], Unit::new(1e3, MASS)),
    (&["s", "sec"], &["second", "sec"], Unit::SECOND),
    (&[], &["minute", "min"], Unit::new(60.0, TIME)),
    (&["h"], &["hour", "hr"], Unit::new(3600.0, TIME)),
    (&["d"], &["day"], Unit::new(DAY, TIME)),
    (&[], &["week"], Unit::new(7.0 * DAY, TIME)),
    (&[], &["month"], Unit::new(YEAR / 12.0, TIME)),
    (&["yr"], &["year", "yr"], Unit::new(YEAR, TIME)),
    (&[], &["common_year"], Unit::new(365.0 * DAY, TIME)),
    (&["Hz"], &["hertz"], Unit::new(1.0, [0, 0, -1, 0, 0, 0])),
    (&["K"], &["kelvin"], KELVIN),
    // C and F are temperatures: people type 25C and 86F, and coulombs and farads do not occur.
    (&["C"], &["celsius", "centigrade"], CELSIUS),
    (&["F"], &["fahrenheit"], FAHRENHEIT),
    (&["rad"], &["radian"], Unit::new(180.0 / std::f64::consts::PI, ANGLE)),
    (&[], &["arc_degree", "angular_degree"], DEGREE),
    (&[], &["arcminute", "arcmin"], Unit::new(1.0 / 60.0, ANGLE)),
    (&[], &["arcsecond", "arcsec"], Unit::new(1.0 / 3600.0, ANGLE)),
    (&["Pa"], &["pascal"], Unit::new(1.0, PRESSURE)),
    (&["bar"], &["bar"], Unit::new(1e5, PRESSURE)),
    (&[], &["mb", "hpa"], Unit::new(100.0, PRESSURE)),
    (&["atm"], &["atmosphere"], Unit::new(101_325.0, PRESSURE)),
    (&[], &["torr"], Unit::new(101_325.0 / 760.0, PRESSURE)),
    (&["N"], &["newton"], Unit::new(1.0, [1, 1, -2, 0, 0, 0])),
    (&["J"], &["joule"], Unit::new(1.0, [2, 1, -2, 0, 0, 0])),
    (&["W"], &["watt"], Unit::new(1.0, [2, 1, -3, 0, 0, 0])),
    (&["mol"], &["mole"], Unit::new(1.0, [0, 0, 0, 0, 0, 1])),
    (&[], &["fraction"], Unit::new(1.0, NUMBER)),
    (&["%"], &["percent"], Unit::new(1e-2, NUMBER)),
    (&["ppm", "ppmv"], &[], Unit::new(1e-6, NUMBER)),
    (&["ppb", "ppbv"], &[], Unit::new(1e-9, NUMBER)),
];

#[rustfmt::skip]
const PREFIXES: &[(&str, &str, f64)] = &[
    ("P", "peta", 1e15), ("T", "tera", 1e12), ("G", "giga", 1e9), ("M", "mega", 1e6), ("k", "kilo", 1e3),
    ("h", "hecto", 1e2), ("da", "deca", 1e1), ("da", "deka", 1e1), ("d", "deci", 1e-1), ("c", "centi", 1e-2),
    ("m", "milli", 1e-3), ("u", "micro", 1e-6), ("µ", "micro", 1e-6), ("μ", "micro", 1e-6), ("n", "nano", 1e-9),
    ("p", "pico", 1e-12), ("f", "femto", 1e-15),
];

pub(super) fn find(word: &str) -> Option<Unit> {
    let lower = word.to_lowercase();
    by_symbol(word).or_else(|| by_name(&lower)).or_else(|| in_degrees(word)).or_else(|| {
        PREFIXES.iter().find_map(|&(symbol, name, factor)| {
            let unit = word
                .strip_prefix(symbol)
                .and_then(by_symbol)
                .or_else(|| by_name(lower.strip_prefix(name)?))?;
            (unit.zero == 0.0).then_some(Unit::new(factor * unit.scale, unit.powers))
        })
    })
}

/// The many spellings that start with "degree": `degC`, `°F`, `degrees Celsius`, `degrees_north`, `deg`.
pub(super) fn in_degrees(text: &str) -> Option<Unit> {
    let lower = text.to_lowercase();
    let kind =
        ["degrees", "degree", "deg", "°"].iter().find_map(|head| lower.strip_prefix(head))?;
    match kind.trim_start_matches(['_', ' ']) {
        "k" | "kelvin" => Some(KELVIN),
        "c" | "celsius" | "centigrade" => Some(CELSIUS),
        "f" | "fahrenheit" => Some(FAHRENHEIT),
        "" | "n" | "north" | "e" | "east" | "t" | "true" => Some(DEGREE),
        "s" | "south" | "w" | "west" => Some(Unit::new(-1.0, ANGLE)),
        _ => None,
    }
}

fn by_symbol(word: &str) -> Option<Unit> {
    UNITS.iter().find(|(symbols, ..)| symbols.contains(&word)).map(|&(.., unit)| unit)
}

fn by_name(lower: &str) -> Option<Unit> {
    let singular = lower.strip_suffix('s').unwrap_or(lower);
    UNITS
        .iter()
        .find(|(_, names, _)| names.contains(&lower) || names.contains(&singular))
        .map(|&(.., unit)| unit)
}
