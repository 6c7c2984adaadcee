//! The scale, the offset and the fill with which a variable is packed.

use anyhow::{Context, Result, ensure};

use super::extent::PackingRange;
use crate::cf::{Encoding, Marker, MissingRule};
use crate::dataset::{DataType, Number, Values, Variable};

/// Turns a variable whose values have type `plain` and span `extent` into one packed in `packed`.
pub fn describe(
    variable: &mut Variable,
    plain: DataType,
    packed: DataType,
    extent: PackingRange,
) -> Result<()> {
    let (limit, spare) = match packed {
        DataType::Byte => (127, -128),
        DataType::Short => (32_766, -32_767),
        _ => (2_147_483_646, -2_147_483_647),
    };
    let (least, greatest) =
        if extent.least > extent.greatest { (0.0, 0.0) } else { (extent.least, extent.greatest) };
    ensure!(
        least.is_finite() && greatest.is_finite(),
        "an infinite value cannot be packed; leave the variable out with -x -v"
    );
    let (ty, offset, scale) = scaling(plain, least, greatest, f64::from(limit));

    // NCO keeps the old fill even among the packed numbers, and so loses the values that land on it.
    let declared = Encoding::of(variable, MissingRule::Standard).declared;
    let is_spare =
        |fill: &Number| fill.as_type(packed).is_some() && fill.to_f64().abs() > f64::from(limit);
    let fill = declared.first().copied().filter(is_spare).unwrap_or(Number::Int(spare));
    (variable.ty, variable.storage.hdf_packing) = (packed, false);
    variable.attributes.drop_unsigned();
    variable.attributes.drop_ranges();
    let attribute =
        |ty, number| Values::from_numbers(ty, &[number]).context("its range is too wide to pack");
    variable.replace_markers(fill);
    if extent.has_gaps {
        Marker::Fill.set(&mut variable.attributes, attribute(packed, fill)?);
    }
    variable.attributes.set_offset(attribute(ty, Number::Float(offset))?);
    variable
        .attributes
        .set_scale(scale.map(|scale| attribute(ty, Number::Float(scale))).transpose()?);
    Ok(())
}

/// The type and values of the offset and the scale that put a range within `limit` of zero.
/// The scale is negative, as NCO's is, and absent where an offset alone loses nothing.
fn scaling(plain: DataType, least: f64, greatest: f64, limit: f64) -> (DataType, f64, Option<f64>) {
    let middle = least / 2.0 + greatest / 2.0;
    let reach = |offset: f64| (greatest - offset).max(offset - least);
    let whole = middle.round_ties_even();
    if plain.is_integer() && reach(whole) <= limit && Number::Float(whole).as_type(plain).is_some()
    {
        return (plain, whole, None);
    }
    if least == greatest && plain.is_float() {
        return (plain, least, None);
    }
    let single = plain == DataType::Float;
    let held = |value: f64| if single { f64::from(value as f32) } else { value };
    let offset = held(middle);
    let mut step = held((greatest / 2.0 - least / 2.0) / limit);
    // Rounding the offset, or a step near zero, may push an end of the range out.
    if step == 0.0 || reach(offset) / step > limit + 0.49 {
        let needed = reach(offset) / limit;
        step = if single { f64::from((needed as f32).next_up()) } else { needed.next_up() };
    }
    (if single { plain } else { DataType::Double }, offset, Some(-step))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_ends_of_any_range_of_floats_fit() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..20_000 {
            let least = (random.f32() - 0.5) * 10f32.powi(random.i32(-42..38));
            let greatest = least + least.abs() * 10f32.powi(random.i32(-8..1));
            let ends = [least, greatest].map(f64::from);
            let (_, offset, scale) = scaling(DataType::Float, ends[0], ends[1], 32_766.0);
            for end in ends {
                assert!(
                    ((end - offset) / scale.unwrap_or(1.0)).round().abs() <= 32_766.0,
                    "{ends:?}"
                );
            }
        }
    }
}
