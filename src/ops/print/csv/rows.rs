//! A table's text, made a block of rows at a time on all threads and written in order.

use std::io::Write;

use anyhow::Result;
use csv::{ByteRecord, Writer};

use super::column::{CsvColumn, push_text};
use super::layout::CsvTable;
use crate::dataset::{Cut, Effort, FieldRef, Region, Work};
use crate::ops::print::cells::advance;
use crate::plan::{Tiling, thread_memory};
use crate::resources::{Resources, budget, check_cancelled, parallel_map};

/// What one block may hold, as values and as text.
const MAX_BLOCK_BYTES: usize = 4 << 20;
/// Threads wait for each other once they have made this many blocks each.
const BLOCKS_A_THREAD: usize = 2;

pub struct CsvRows {
    columns: Vec<CsvColumn>,
    blocks: Tiling,
    row_bytes: usize,
}

impl CsvRows {
    pub fn new(CsvTable { shape, mut columns }: CsvTable) -> Self {
        let row_bytes: usize = columns.iter().map(|it| 2 * (it.width() + size_of::<usize>())).sum();
        let rows = MAX_BLOCK_BYTES.min(budget().target() / 32) / row_bytes;
        let blocks = Tiling::blocks(&shape, vec![Cut::ANYWHERE; shape.len()], rows);
        if blocks.count() > 1 {
            let large = columns.iter().filter(|column| column.axes.len() == shape.len()).count();
            columns.iter_mut().for_each(|column| column.expect_blocks(&blocks.region(0), large));
        }
        Self { columns, blocks, row_bytes }
    }

    pub fn fields(&self) -> impl Iterator<Item = &FieldRef> {
        self.columns.iter().flat_map(CsvColumn::fields)
    }

    pub fn work(&self) -> Work {
        let mut work = Work::default();
        work.then(&self.block_work(), self.blocks.count() as u64);
        work
    }

    /// That of the first block, which is as large as any.
    fn block_work(&self) -> Work {
        let mut work = Work::default();
        if self.blocks.count() > 0 {
            let rows = self.blocks.region(0);
            self.columns.iter().for_each(|column| column.cost(&rows, &mut work));
            work.add(Effort::GatherElements, rows.elements() * self.columns.len());
            work.memory += (rows.elements() * self.row_bytes) as u64;
        }
        work
    }

    pub fn write(mut self, out: &mut dyn Write) -> Result<()> {
        self.columns.iter_mut().try_for_each(CsvColumn::survey_dates)?;
        let mut names = Writer::from_writer(Vec::new());
        names.write_record(self.columns.iter().map(|column| {
            let mut name = Vec::new();
            push_text(&mut name, &column.name);
            name
        }))?;
        out.write_all(&names.into_inner()?)?;

        let (count, each) = (self.blocks.count(), thread_memory(self.block_work().memory as usize));
        let wanted = (BLOCKS_A_THREAD * Resources::current().threads()).min(count);
        let further: Vec<_> = (1..wanted).map_while(|_| budget().try_reserve(each)).collect();
        let batch = 1 + further.len();
        for first in (0..count).step_by(batch) {
            check_cancelled()?;
            let blocks = first..count.min(first + batch);
            for text in parallel_map(blocks, |block| self.text(&self.blocks.region(block))) {
                out.write_all(&text?)?;
            }
        }
        Ok(())
    }

    /// Each value is spelt once, however many rows repeat it.
    fn text(&self, rows: &Region) -> Result<Vec<u8>> {
        let spelt = self.columns.iter().map(|it| it.spell(rows)).collect::<Result<Vec<_>>>()?;
        let (shape, mut position) = (rows.shape(), vec![0; rows.len()]);
        let text = Vec::with_capacity(rows.elements() * self.row_bytes / 2);
        let (mut writer, mut record) = (Writer::from_writer(text), ByteRecord::new());
        for _ in 0..rows.elements() {
            record.clear();
            for (column, fields) in self.columns.iter().zip(&spelt) {
                let at = column.axes.iter().fold(0, |at, &axis| at * shape[axis] + position[axis]);
                record.push_field(fields.get(at));
            }
            writer.write_byte_record(&record)?;
            advance(&mut position, &shape);
        }
        Ok(writer.into_inner()?)
    }
}
