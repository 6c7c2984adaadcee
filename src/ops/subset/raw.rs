//! The selected values as bare bytes: written to a file for `-b`, or digested for `--md5_wrt_att`.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use md5::{Digest, Md5};

use crate::cf::Source;
use crate::dataset::{ByteOrder, Cut, FieldRef, Region, VarId, Work};
use crate::io::Files;
use crate::ops::selection::Selection;
use crate::plan::{Report, Tiling};
use crate::resources::budget;

/// Large enough that a chunk of the input is seldom inflated twice.
const PIECE_BYTES: usize = 16 << 20;

#[derive(Clone)]
pub struct RawDump {
    pub path: PathBuf,
    pub swaps_bytes: bool,
}

impl RawDump {
    pub(super) fn report(
        &self,
        input: &Selection,
        alphabetical: bool,
        files: &Files,
    ) -> Result<Report> {
        let mut variables = input.variables.clone();
        if alphabetical {
            variables.sort_by_cached_key(|&var| input.header().variable_path(var));
        }
        let mut work = Work::default();
        let mut fields = Vec::new();
        for var in variables {
            let field = input.field(var)?;
            ensure!(
                field.ty().size().is_some(),
                "-b cannot write {}, whose type is {}",
                input.header().label(var),
                field.ty()
            );
            pieces(&field).for_each(|piece| field.cost(&piece, &mut work));
            fields.push(field);
        }
        let other =
            if ByteOrder::NATIVE == ByteOrder::Big { ByteOrder::Little } else { ByteOrder::Big };
        let order = if self.swaps_bytes { other } else { ByteOrder::NATIVE };
        let (path, files) = (self.path.clone(), files.clone());
        Ok(Report::new(work, move |_| {
            files.write_streamed(&path, |out| {
                for field in &fields {
                    for piece in pieces(field) {
                        out.write_all(field.read(&piece)?.into_order(order).bytes())?;
                    }
                }
                Ok(())
            })
        }))
    }
}

/// The MD5 digest of each selected variable of a fixed-size type, in this machine's byte order.
pub(super) fn digests(input: &Selection) -> Result<BTreeMap<VarId, String>> {
    let digest = |&var: &VarId| {
        let (field, mut hasher) = (input.field(var)?, Md5::new());
        for piece in pieces(&field) {
            hasher.update(field.read(&piece)?.into_native().bytes());
        }
        Ok((var, format!("{:032x}", u128::from_be_bytes(hasher.finalize().into()))))
    };
    input
        .variables
        .iter()
        .filter(|&&var| input.header().variables[var].ty.size().is_some())
        .map(digest)
        .collect()
}

/// Regions that follow each other in row-major order.
fn pieces(field: &FieldRef) -> impl Iterator<Item = Region> + use<> {
    let bytes = PIECE_BYTES.min(budget().target() / 16);
    let anywhere = vec![Cut::ANYWHERE; field.shape().len()];
    let grid = Tiling::blocks(field.shape(), anywhere, bytes / field.ty().nominal_size());
    (0..grid.count()).map(move |index| grid.region(index))
}
