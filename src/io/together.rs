//! Several outputs behind one writer, whose variables are theirs, file after file.

use anyhow::Result;

use super::encoder::{Delivery, Encoder};
use super::writer::{Commit, OutputStore};
use super::{Files, Finished, Writer};
use crate::dataset::{Header, Region, Target, Values, VarId};

/// Each file's writer, after the number of its first variable.
struct SeveralWriters(Vec<(VarId, Writer)>);

impl Files {
    /// As [`Files::create`], for each of `files`. `all` has the variables of them all.
    pub fn create_together(
        &self,
        files: &[(Target, Header)],
        all: &Header,
        written: &[VarId],
    ) -> Result<Writer> {
        let (mut writers, mut first) = (Vec::new(), 0);
        for (target, header) in files {
            let count = header.variables.len();
            let own = written.iter().filter_map(|var| var.checked_sub(first));
            let own: Vec<VarId> = own.filter(|&var| var < count).collect();
            writers.push((first, self.create(target, header, &own)?));
            first += count;
        }
        let encoder = Encoder::new(all, vec![Delivery::Blocks; first]);
        Ok(Writer::new(encoder, None, Box::new(SeveralWriters(writers))))
    }
}

impl SeveralWriters {
    fn holder(&self, var: VarId) -> (&Writer, VarId) {
        let (first, writer) = &self.0[self.0.partition_point(|&(first, _)| first <= var) - 1];
        (writer, var - first)
    }
}

impl OutputStore for SeveralWriters {
    fn block(&self, var: VarId, region: &Region, values: Values) -> Result<()> {
        let (writer, var) = self.holder(var);
        writer.write(var, region, values)
    }

    fn chunk(&self, var: VarId, region: &Region, bytes: &[u8]) -> Result<()> {
        let (writer, var) = self.holder(var);
        writer.write_chunk(var, region, bytes.to_vec())
    }

    fn finish(self: Box<Self>) -> Result<Commit> {
        let finished = self.0.into_iter().map(|(_, writer)| writer.finish());
        let finished: Vec<Finished> = finished.collect::<Result<_>>()?;
        Ok(Box::new(move || finished.into_iter().try_for_each(Finished::commit)))
    }
}
