//! Changes that an operator's values undergo on their way into the output: a type that the format
//! can hold, and quantization. Operators plan as if there were none.

use anyhow::{Result, anyhow, bail};

use crate::cf::Marker;
use crate::dataset::{
    Attributes, DataType, Effort, Element, FieldRef, FileFormat, InMemory, Number, Region, Values,
    Variable, Work,
};
use crate::ops::storage::Quantizer;
use crate::plan::Convert;
use crate::with_element;

/// The nearest type to `ty` that `format` holds, as NCO chooses it.
pub(super) fn held_type(format: FileFormat, ty: DataType) -> Result<DataType> {
    Ok(match ty {
        _ if format.holds(ty) => ty,
        DataType::UByte => DataType::Short,
        DataType::String => DataType::Char,
        DataType::User(_) => bail!("only netCDF-4 holds user-defined types; give -4"),
        _ => DataType::Int,
    })
}

/// Gives the attributes types that `format` holds. Integers too large for theirs become doubles.
pub(super) fn hold_attributes(format: FileFormat, attributes: &mut Attributes) -> Result<()> {
    for attribute in attributes.0.iter_mut().filter(|attribute| !format.holds(attribute.value.ty()))
    {
        let value = &attribute.value;
        attribute.value = match held_type(format, value.ty())
            .map_err(|cause| cause.context(format!("attribute {}", attribute.name)))?
        {
            DataType::Char => {
                Values::from_bytes(DataType::Char, value.order(), &value.items().join(&b' '))
            }
            ty => Values::from_numbers(ty, &value.numbers().collect::<Vec<_>>())
                .unwrap_or_else(|| Values::from_slice(&value.to_f64())),
        };
    }
    Ok(())
}

/// Strings as characters, along one more axis that is as long as the longest.
pub(super) fn characters(strings: &FieldRef) -> Result<FieldRef> {
    let values = strings.read_all()?;
    let width = values.items().iter().map(Vec::len).max().unwrap_or(0).max(1);
    let padded = values
        .items()
        .iter()
        .flat_map(|item| item.iter().copied().chain(std::iter::repeat(0)).take(width));
    let characters =
        Values::from_bytes(DataType::Char, values.order(), &padded.collect::<Vec<u8>>());
    Ok(InMemory::field(&[strings.shape(), &[width]].concat(), characters))
}

/// Changes the blocks of one variable to another numeric type, and refuses a value that is lost.
pub(super) struct Retyping {
    name: String,
    to: DataType,
    /// Markers of missing data that the new type cannot hold, and the one that replaces them.
    markers: Vec<Number>,
    fill: Option<Number>,
}

impl Retyping {
    /// Gives the variable and its markers of missing data the new type.
    pub(super) fn new(variable: &mut Variable, to: DataType) -> Self {
        let attributes = &mut variable.attributes;
        let declared = Marker::Fill.numbers(attributes).first().and_then(|fill| fill.as_type(to));
        let fill = declared.or(to.default_fill());
        let mut markers: Vec<Number> = variable.ty.default_fill().into_iter().collect();
        for marker in Marker::ALL {
            let numbers = marker.numbers(attributes);
            let held: Vec<Number> =
                numbers.iter().filter_map(|number| number.as_type(to).or(fill)).collect();
            if let Some(value) = Values::from_numbers(to, &held).filter(|_| !numbers.is_empty()) {
                marker.set(attributes, value);
            }
            markers.extend(numbers);
        }
        variable.ty = to;
        Self { name: variable.name.clone(), to, markers, fill }
    }

    pub(super) fn apply(&self, values: Values) -> Result<Values> {
        let values = values.into_native();
        let mut converted = Values::unfilled(self.to, values.len());
        with_element!(values.ty(), S => with_element!(self.to, T => {
            self.convert::<S, T>(values.as_slice(), converted.as_mut_slice())?
        }, else ()), else ());
        Ok(converted)
    }

    fn convert<S: Element, T: Element>(&self, from: &[S], to: &mut [T]) -> Result<()> {
        for (source, target) in from.iter().zip(to) {
            let number = source.to_number();
            let as_marker =
                || self.fill.filter(|_| self.markers.contains(&number)).and_then(T::from_number);
            *target =
                T::from_number(number).or_else(as_marker).ok_or_else(|| self.refusal(number))?;
        }
        Ok(())
    }

    fn refusal(&self, number: Number) -> anyhow::Error {
        anyhow!(
            "{} holds {number}, which does not fit the output's type, {}; write a format that has wider types (-4 or -5)",
            self.name,
            self.to
        )
    }
}

/// All that happens to the blocks of one variable.
#[derive(Default)]
pub(super) struct OutputConversion {
    pub quantizer: Option<Quantizer>,
    pub retyping: Option<Retyping>,
    pub shape: Vec<usize>,
}

impl Convert for OutputConversion {
    fn apply(&self, mut values: Values, region: &Region) -> Result<Values> {
        if let Some(quantizer) = &self.quantizer {
            values = quantizer.apply(values, region, &self.shape);
        }
        match &self.retyping {
            Some(retyping) => retyping.apply(values),
            None => Ok(values),
        }
    }

    fn cost(&self, tasks: usize, work: &mut Work) {
        let effort =
            if self.quantizer.is_some() { Effort::ScalarSteps } else { Effort::ConvertElements };
        work.add(effort, self.shape.iter().product::<usize>() / tasks);
    }
}
