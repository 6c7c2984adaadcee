//! `--dpt`: MPAS-Ocean's layers become a dimension `depth`, with their depths at rest.

use anyhow::{Context as _, Result, ensure};

use super::positions::{interface_depths, middles};
use super::revision::LevelRevision;
use super::terms::TermFile;
use super::{VerticalOptions, is_used};
use crate::cf::levels::LevelMeasure;
use crate::cf::models::mpas;
use crate::cf::{Reference, Source};
use crate::dataset::Attributes;
use crate::ops::Context;
use crate::ops::selection::Selection;

impl VerticalOptions {
    /// A selection without layers stays as it is.
    pub(super) fn add_depth(&self, input: &Selection, context: &Context) -> Result<Selection> {
        let view = input.view();
        let Some(layers) = mpas::layers(view).filter(|&dim| is_used(input, dim)) else {
            return Ok(input.clone());
        };
        let own = TermFile::of_input(input, context);
        let file =
            self.depth_file.as_ref().map_or(Ok(own.clone()), |path| own.open(path, false))?;
        let bottoms = mpas::layer_bottoms(file.whole.view()).with_context(|| {
            let path = file.whole.path().display();
            format!("--dpt: {path} has no refBottomDepth; give a mesh or restart file as --dpt_fl")
        })?;
        let (interfaces, count) = (interface_depths(&file, bottoms)?, view.dimensions[layers].len);
        let (label, found) = (file.label(bottoms), interfaces.len() - 1);
        ensure!(found == count, "--dpt: {label} has {found} layers, and the input has {count}");

        let (mut revision, taken) = (LevelRevision::new(input), input.indices(layers));
        let (name, mut attributes) = Attributes::of_levels(LevelMeasure::Length, Some(true));
        let (dim, ends) =
            (revision.add_dimension(name, taken.len()), revision.dimension_like("nbnd", 2));
        for variable in &mut revision.header.variables {
            variable.dims.iter_mut().filter(|it| **it == layers).for_each(|it| *it = dim);
        }
        let (bounds, middles) = (format!("{name}_bnds"), middles(&interfaces));
        for replaced in [name, &bounds].into_iter().filter_map(|name| own.find(name)) {
            if view.variables[replaced].dims.first() == Some(&layers) {
                revision.selected.remove(&replaced);
            }
        }
        Reference::Bounds.set(&mut attributes, &bounds);
        revision.add_doubles(
            name,
            vec![dim],
            attributes,
            &Vec::from_iter(taken.iter().map(|at| middles[at])),
        );
        let cells =
            Vec::from_iter(taken.iter().flat_map(|at| [interfaces[at], interfaces[at + 1]]));
        revision.add_doubles(&bounds, vec![dim, ends], Attributes::default(), &cells);
        revision.finish()
    }
}
