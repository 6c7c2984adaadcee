//! Outputs that are written in one step, so that one job can fill variables of them all.

use super::Output;
use super::converting::renumbered;
use crate::dataset::{Header, Mode, Target, Variable};

impl Output {
    /// New files of one format as one output, whose variables are theirs, file after file.
    pub fn together(outputs: Vec<Self>) -> Self {
        let header = Header::new(outputs[0].header.format);
        let mut all = Self::new(&outputs[0].target.path, Mode::Create, header);
        for Self { target, header, jobs, .. } in outputs {
            let (first, first_dim) = (all.header.variables.len(), all.header.dimensions.len());
            all.header.dimensions.extend(header.dimensions.iter().cloned());
            all.header.variables.extend(header.variables.iter().enumerate().map(|(var, own)| {
                Variable {
                    group: Header::ROOT,
                    name: header.label(var),
                    ty: own.ty,
                    dims: own.dims.iter().map(|dim| first_dim + dim).collect(),
                    attributes: Default::default(),
                    storage: own.storage.clone(),
                }
            }));
            all.jobs.extend(jobs.into_iter().map(|job| renumbered(job, first)));
            all.parts.push((target, header));
        }
        all
    }

    /// The files that it becomes.
    pub fn files(&self) -> impl Iterator<Item = (&Target, &Header)> {
        let whole = self.parts.is_empty().then_some((&self.target, &self.header));
        whole.into_iter().chain(self.parts.iter().map(|(target, header)| (target, header)))
    }
}
