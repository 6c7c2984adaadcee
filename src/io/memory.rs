//! Outputs that stay in memory, for a later command of the same script to read.

use std::sync::{Mutex, PoisonError};

use anyhow::{Result, bail};

use super::Dataset;
use super::buffer::block;
use super::encoder::{Delivery, Encoder};
use super::fill::fill_value;
use super::writer::{Amendment, Commit, OutputStore, Writer};
use crate::dataset::{FieldRef, Header, InMemory, Region, Values, VarId};
use crate::resources::locked;

/// Takes the finished header and fields.
pub type Receiver = Box<dyn FnOnce(Header, Vec<FieldRef>) + Send + Sync>;

enum MemoryVariable {
    /// A variable that an amendment does not touch.
    Shared(FieldRef),
    Own(Mutex<Values>),
}

struct MemoryStore {
    header: Header,
    slots: Vec<MemoryVariable>,
    receiver: Receiver,
}

/// Starts a dataset in memory, from nothing or from `old`, whose untouched fields it may `share`.
pub fn create(
    header: Header,
    written: &[bool],
    old: Option<&Dataset>,
    share: bool,
    receiver: Receiver,
) -> Result<Writer> {
    let amendment = old.map(|old| Amendment::new(&old.header, &header, written)).transpose()?;
    let mut slots = Vec::new();
    for (var, variable) in header.variables.iter().enumerate() {
        let shape = header.shape(var);
        let kept = old.filter(|_| amendment.as_ref().is_some_and(|amendment| amendment.keeps(var)));
        let kept = kept.map(|old| old.field(var)).transpose()?;
        if let Some(field) =
            kept.as_ref().filter(|field| share && !written[var] && field.shape() == shape)
        {
            slots.push(MemoryVariable::Shared(field.clone()));
            continue;
        }
        let mut values = block(variable.ty, shape.iter().product())?;
        if !written[var] {
            values = fill_value(variable).repeated(values.len());
        }
        if let Some(field) = kept {
            values.paste(&shape, &Region::whole(field.shape()), field.read_all()?);
        }
        slots.push(MemoryVariable::Own(Mutex::new(values)));
    }
    let encoder = Encoder::new(&header, vec![Delivery::Blocks; slots.len()]);
    Ok(Writer::new(encoder, None, Box::new(MemoryStore { header, slots, receiver })))
}

impl OutputStore for MemoryStore {
    fn block(&self, var: VarId, region: &Region, values: Values) -> Result<()> {
        let MemoryVariable::Own(array) = &self.slots[var] else {
            bail!("it was not announced as written")
        };
        let values = values.into_native();
        locked(array).paste(&self.header.shape(var), region, values);
        Ok(())
    }

    fn chunk(&self, _: VarId, _: &Region, _: &[u8]) -> Result<()> {
        bail!("a dataset in memory has no chunks")
    }

    fn finish(self: Box<Self>) -> Result<Commit> {
        let Self { header, slots, receiver } = *self;
        let field = |(var, slot)| match slot {
            MemoryVariable::Shared(field) => field,
            MemoryVariable::Own(array) => InMemory::field(
                &header.shape(var),
                array.into_inner().unwrap_or_else(PoisonError::into_inner),
            ),
        };
        let fields = slots.into_iter().enumerate().map(field).collect();
        Ok(Box::new(move || {
            receiver(header, fields);
            Ok(())
        }))
    }
}
