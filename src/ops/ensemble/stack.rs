//! ncecat: each input as one record of a new dimension.

use std::path::PathBuf;

use anyhow::{Result, ensure};

use crate::cf::models::cesm;
use crate::cf::{Reference, Role, Source};
use crate::dataset::{Attributes, Dimension, Header, VarId};
use crate::ops::draft::Draft;
use crate::ops::request::Request;
use crate::ops::selection::Selection;
use crate::ops::series::{Joining, Series};
use crate::ops::storage::ChunkMap;
use crate::ops::{Context, Operator};
use crate::plan::Plan;

pub struct Stack {
    pub request: Request,
    /// The name of the new record dimension.
    pub dimension: String,
    /// The inputs' record dimensions stay unlimited (`--mrd`).
    pub keep_unlimited: bool,
    pub global_attributes: bool,
}

impl Operator for Stack {
    fn plan(&self, context: &Context) -> Result<Plan> {
        let Self { request, dimension: name, .. } = self;
        request.writable_output(context)?;
        let first = Selection::open(request, context)?;
        let (header, path) = (first.view(), first.dataset.path.display());
        let taken = header.find_dimension(Header::ROOT, name);
        ensure!(
            taken.is_none_or(|dim| first
                .variables
                .iter()
                .all(|&var| !header.variables[var].dims.contains(&dim))),
            "{path} has a dimension {name} already; name the new one with -u, or join along the old with ncrcat"
        );
        let locates = header.locators();
        let is_stacked = |var: VarId| {
            let variable = &header.variables[var];
            // A scalar coordinate of the new dimension's name becomes its coordinate.
            let is_new_coordinate = variable.name == *name && variable.dims.is_empty();
            is_new_coordinate || !(locates[var] || cesm::is_scalar(&variable.name))
        };
        let mut variables: Vec<VarId> =
            first.variables.iter().copied().filter(|&var| is_stacked(var)).collect();
        ensure!(
            !variables.is_empty(),
            "{path}: only coordinates are selected, and ncecat joins none of those"
        );
        let with_bounds = |variables: &mut Vec<VarId>, coordinate: VarId| {
            let bounds = header.referenced(coordinate, Reference::Bounds);
            variables.extend(
                bounds.into_iter().filter(|it| first.variables.contains(it)).chain([coordinate]),
            );
            variables.sort();
            variables.dedup();
        };
        if let Some(coordinate) =
            header.find(Header::ROOT, name).filter(|var| variables.contains(var))
        {
            with_bounds(&mut variables, coordinate);
        }
        let is_auxiliary = |&var: &VarId| {
            let is_time_axis = header.time_of(var).is_some_and(|(_, axis)| axis.var == var);
            matches!(header.role(var), Role::Coordinate | Role::Text)
                && !(request.as_stored() || is_time_axis || header.names_dimension(var))
                && variables.binary_search(&var).is_err()
        };
        let auxiliary: Vec<VarId> = first.variables.iter().copied().filter(is_auxiliary).collect();
        let open = |variables: &[VarId], stackable: &[VarId]| {
            let plain =
                Joining::new(&first, variables, &request.hyperslabs, request.missing, context);
            Series::open(&Joining { stacks: true, stackable, ..plain }, &request.inputs)
        };
        let mut series = open(&variables, &auxiliary)?;
        if !series.differing.is_empty() {
            series.differing.iter().for_each(|&var| with_bounds(&mut variables, var));
            let names: Vec<String> =
                series.differing.iter().map(|&var| header.label(var)).collect();
            context.notices.warn(format!(
                "coordinates that differ between the inputs get the dimension {name} too: {}",
                names.join(", ")
            ));
            series = open(&variables, &[])?;
        }

        let mut draft = Draft::new(request, context, &first);
        if !self.global_attributes {
            draft.groups[Header::ROOT].attributes = Attributes::default();
        }
        draft
            .dimensions
            .iter_mut()
            .for_each(|dimension| dimension.unlimited &= self.keep_unlimited);
        let len = request.inputs.len();
        let record = draft.add_dimension(Dimension {
            group: Header::ROOT,
            name: name.clone(),
            len,
            unlimited: true,
        });
        draft.leading_dimensions.push(record);
        for &var in &first.variables {
            let is_joined = variables.binary_search(&var).is_ok();
            let (mut variable, field) = match is_joined {
                true => series.stored(var),
                false => (first.variable(var), first.field(var)?),
            };
            if is_joined {
                variable.dims.insert(0, record);
                variable.storage.chunks.iter_mut().for_each(|chunks| chunks.insert(0, 1));
            }
            if is_joined || (variable.dims.len() > 1 && !header.format.is_hdf5()) {
                request.storage.chunking.propose(
                    ChunkMap::OneRecord,
                    &mut variable,
                    &draft.dimensions,
                );
            }
            draft.transfer(variable, field);
        }
        Ok(draft.finish()?.into())
    }

    fn reads(&self) -> Vec<PathBuf> {
        self.request.reads()
    }

    fn writes(&self) -> Vec<PathBuf> {
        self.request.writes()
    }
}
