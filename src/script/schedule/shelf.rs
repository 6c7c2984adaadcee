//! Results that stay in the memory of the rank that made them. Other ranks see such a dataset
//! through fields that ask that rank for each block.

use std::collections::HashMap;
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{self, Sender};
use std::sync::{Arc, Mutex};

use anyhow::{Context, Result, anyhow};
use serde::{Deserialize, Serialize};

use super::messages::{Outgoing, ScriptMessage};
use super::version::HeldDataset;
use crate::dataset::{
    DataType, Effort, Field, FieldRef, Header, Region, Span, Values, VarId, Work,
};
use crate::io::{Dataset, Loan};
use crate::resources::locked;

/// Where a dataset is.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct ShelfPlace {
    pub rank: usize,
    pub number: usize,
}

#[derive(Serialize, Deserialize)]
pub struct BlockRequest {
    number: usize,
    var: VarId,
    spans: Vec<Span>,
    pub ticket: usize,
}

/// One rank's datasets, and the blocks that it awaits from others.
pub struct Shelf {
    pub rank: usize,
    outbox: Sender<Outgoing>,
    datasets: Mutex<HashMap<usize, Arc<HeldDataset>>>,
    awaited: Mutex<HashMap<usize, Sender<Result<Values>>>>,
    next_number: AtomicUsize,
}

impl Shelf {
    pub fn new(rank: usize, outbox: Sender<Outgoing>) -> Arc<Self> {
        let (datasets, awaited, next_number) = Default::default();
        Arc::new(Self { rank, outbox, datasets, awaited, next_number })
    }

    pub fn put(&self, held: Arc<HeldDataset>) -> ShelfPlace {
        let number = self.next_number.fetch_add(1, Ordering::Relaxed);
        locked(&self.datasets).insert(number, held);
        ShelfPlace { rank: self.rank, number }
    }

    pub fn forget(&self, number: usize) {
        locked(&self.datasets).remove(&number);
    }

    pub fn dataset(&self, number: usize) -> Result<Dataset> {
        let datasets = locked(&self.datasets);
        Ok(datasets.get(&number).context("a result has left its rank's memory")?.dataset.clone())
    }

    pub fn post(&self, rank: usize, message: ScriptMessage) {
        // The receiver has gone only once the script has ended.
        let _ = self.outbox.send(Outgoing::Message(rank, message));
    }

    /// Another rank's dataset. If this rank `owns` it, that one forgets it after the last use here.
    pub fn borrow(
        self: &Arc<Self>,
        name: &Path,
        place: ShelfPlace,
        header: Header,
        owns: bool,
    ) -> Dataset {
        let field = |var: VarId| -> FieldRef {
            let (ty, shape) = (header.variables[var].ty, header.shape(var));
            Arc::new(BorrowedField { shelf: self.clone(), place, var, ty, shape })
        };
        let fields = (0..header.variables.len()).map(field).collect();
        let (ShelfPlace { rank, number }, shelf) = (place, self.clone());
        let on_end = Box::new(move || {
            if owns {
                shelf.post(rank, ScriptMessage::Forget(number));
            }
        });
        let mut dataset = Dataset::in_memory(name, header, fields);
        dataset.loan = Some(Arc::new(Loan { rank, number, on_end }));
        dataset
    }

    pub fn read(&self, request: &BlockRequest) -> Result<Values> {
        let region: Region = request.spans.iter().copied().collect();
        self.dataset(request.number)?.field(request.var)?.read(&region)
    }

    pub fn deliver(&self, ticket: usize, block: Result<Values>) {
        if let Some(waiting) = locked(&self.awaited).remove(&ticket) {
            let _ = waiting.send(block);
        }
    }
}

struct BorrowedField {
    shelf: Arc<Shelf>,
    place: ShelfPlace,
    var: VarId,
    ty: DataType,
    shape: Vec<usize>,
}

impl Field for BorrowedField {
    fn ty(&self) -> DataType {
        self.ty
    }

    fn shape(&self) -> &[usize] {
        &self.shape
    }

    fn read(&self, region: &Region) -> Result<Values> {
        let (ShelfPlace { rank, number }, (sender, block)) = (self.place, mpsc::channel());
        let ticket = self.shelf.next_number.fetch_add(1, Ordering::Relaxed);
        locked(&self.shelf.awaited).insert(ticket, sender);
        let request = BlockRequest { number, var: self.var, spans: region.to_vec(), ticket };
        self.shelf.post(rank, ScriptMessage::Read(request));
        block.recv().map_err(|_| anyhow!("rank {rank} has ended"))?
    }

    fn cost(&self, region: &Region, work: &mut Work) {
        work.add(Effort::PassBytes, 4 * region.elements() * self.ty.nominal_size());
    }
}
