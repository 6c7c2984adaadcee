//! Changes that an operator's values undergo on their way into the output: a type that the format
//! can hold, and quantization. Operators plan as if there were none.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::{Result, anyhow, bail};

use super::quantize::Quantizer;
use crate::cf::Marker;
use crate::dataset::{
    Attributes, ChunkFormat, DataType, Effort, Element, FieldRef, Format, InMemory, Number, Region,
    Values, VarId, Variable, Work,
};
use crate::plan::{Destination, Job, Published, Sink};
use crate::with_element;

/// The nearest type to `ty` that `format` holds, as NCO chooses it.
pub(super) fn held_type(format: Format, ty: DataType) -> Result<DataType> {
    Ok(match ty {
        _ if format.holds(ty) => ty,
        DataType::UByte => DataType::Short,
        DataType::String => DataType::Char,
        DataType::User(_) => bail!("only netCDF-4 holds user-defined types; give -4"),
        _ => DataType::Int,
    })
}

/// Gives the attributes types that `format` holds. Integers too large for theirs become doubles.
pub(super) fn hold_attributes(format: Format, attributes: &mut Attributes) -> Result<()> {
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
pub(super) struct Conversion {
    pub quantizer: Option<Quantizer>,
    pub retyping: Option<Retyping>,
    pub shape: Vec<usize>,
}

pub(super) type Conversions = Arc<BTreeMap<VarId, Conversion>>;

/// `job`, with the conversions of the variables that it writes.
pub(super) fn converting(job: Box<dyn Job>, conversions: &Conversions) -> Box<dyn Job> {
    match job.destinations().iter().any(|to| conversion(conversions, to).is_some()) {
        true => Box::new(ConvertingJob { job, conversions: conversions.clone() }),
        false => job,
    }
}

fn conversion<'a>(conversions: &'a Conversions, to: &Destination) -> Option<&'a Conversion> {
    match to {
        Destination::Variable(var) => conversions.get(var),
        Destination::Scratch(_) => None,
    }
}

struct ConvertingJob {
    job: Box<dyn Job>,
    conversions: Conversions,
}

impl Job for ConvertingJob {
    fn label(&self) -> &str {
        self.job.label()
    }

    fn destinations(&self) -> Vec<Destination> {
        self.job.destinations()
    }

    fn tiles(&self) -> usize {
        self.job.tiles()
    }

    fn parts(&self) -> usize {
        self.job.parts()
    }

    fn run(&self, tile: usize, part: usize, sink: &dyn Sink) -> Result<Option<Values>> {
        self.job.run(tile, part, &ConvertingSink { sink, conversions: &self.conversions })
    }

    fn merge(&self, earlier: &mut Values, later: &Values) {
        self.job.merge(earlier, later);
    }

    fn finish(&self, tile: usize, merged: Values, sink: &dyn Sink) -> Result<()> {
        self.job.finish(tile, merged, &ConvertingSink { sink, conversions: &self.conversions })
    }

    fn cost(&self, tile: usize, part: usize, work: &mut Work) {
        self.job.cost(tile, part, work);
        for conversion in
            self.destinations().iter().filter_map(|to| conversion(&self.conversions, to))
        {
            let share =
                conversion.shape.iter().product::<usize>() / (self.tiles() * self.parts()).max(1);
            work.add(
                if conversion.quantizer.is_some() {
                    Effort::ScalarSteps
                } else {
                    Effort::ConvertElements
                },
                share,
            );
        }
    }

    fn published(&self) -> Option<Published> {
        self.job.published()
    }
}

struct ConvertingSink<'a> {
    sink: &'a dyn Sink,
    conversions: &'a Conversions,
}

impl Sink for ConvertingSink<'_> {
    fn write(&self, to: &Destination, region: &Region, mut values: Values) -> Result<()> {
        if let Some(Conversion { quantizer, retyping, shape }) = conversion(self.conversions, to) {
            if let Some(quantizer) = quantizer {
                values = quantizer.apply(values, region, shape);
            }
            if let Some(retyping) = retyping {
                values = retyping.apply(values)?;
            }
        }
        self.sink.write(to, region, values)
    }

    fn chunk_format(&self, var: VarId) -> Option<&ChunkFormat> {
        self.sink.chunk_format(var).filter(|_| !self.conversions.contains_key(&var))
    }

    fn write_chunk(&self, var: VarId, region: &Region, chunk: Vec<u8>) -> Result<()> {
        self.sink.write_chunk(var, region, chunk)
    }
}
