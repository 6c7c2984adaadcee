//! What becomes of each variable of an input.

use anyhow::{Result, ensure};

use super::destination::{NewGrid, areas};
use super::options::{EmptyCells, RegridOptions};
use super::sheets::Sheet;
use super::subgrid::Subgrid;
use crate::cf::grid::GridPart;
use crate::cf::{Encoding, Marker, Role, Source, ValueKind};
use crate::dataset::{DataType, DimId, FieldRef, Number, VarId, Variable};
use crate::ops::arithmetic::transposed;
use crate::ops::computed::Computed;
use crate::ops::selection::Selection;
use crate::plan::{self, Comparison, Decoded, Notices, Operation, Regridding};
use crate::regrid::CoverRule;

pub struct Remaker<'a> {
    pub input: &'a Selection,
    pub options: &'a RegridOptions,
    pub subgrid: &'a Subgrid,
    pub grid: &'a NewGrid,
    pub notices: &'a Notices,
}

impl Remaker<'_> {
    /// The variable with the fill value that its model leaves undeclared, and how to read it.
    fn declared(&self, var: VarId) -> (Variable, Encoding) {
        let (view, mut variable) = (self.input.view(), self.input.variable(var));
        let mut encoding = view.encoding(var, self.options.missing);
        let gap = self
            .options
            .procedure
            .gap_in(view)
            .filter(|_| variable.ty.is_float() && !view.role(var).is_coordinate());
        if let Some(gap) = gap
            .and_then(|gap| Number::Float(gap).as_type(variable.ty))
            .filter(|gap| !encoding.declared.contains(gap))
        {
            if encoding.declared.is_empty() {
                Marker::Fill.declare(&mut variable, gap);
                encoding.implied = None;
            }
            encoding.declared.push(gap);
        }
        (variable, encoding)
    }

    fn computed(&self, var: VarId, encoding: &Encoding) -> Computed {
        let narrows = self.options.to_float
            && encoding.decoded() == DataType::Double
            && !self.input.view().role(var).is_coordinate();
        Computed {
            ty: if narrows { DataType::Float } else { encoding.decoded() },
            ..Computed::new(encoding)
        }
    }

    /// Those of the `axes` whose dimensions are listed change places among themselves.
    fn ordered(&self, dims: &[DimId], mut axes: Vec<usize>) -> Vec<usize> {
        let (view, options) = (self.input.view(), self.options);
        let place = |axis: usize| match &view.dimensions[dims[axis]].name {
            _ if axis == 0 && view.dimensions[dims[0]].unlimited => None,
            name if options.order.is_empty() => {
                options.procedure.order.split_whitespace().position(|it| it == name)
            }
            name => options.order.iter().position(|it| it == name),
        };
        let mut listed = Vec::from_iter(axes.iter().copied().filter(|&axis| place(axis).is_some()));
        listed.sort_by_key(|&axis| place(axis));
        axes.iter_mut()
            .filter(|axis| place(**axis).is_some())
            .zip(listed)
            .for_each(|(axis, next)| *axis = next);
        axes
    }

    /// A variable that does not lie on the grid.
    pub fn carried(&self, var: VarId) -> Result<(Variable, FieldRef)> {
        let ((mut variable, encoding), mut field) = (self.declared(var), self.input.field(var)?);
        let (label, computed) = (self.input.view().label(var), self.computed(var, &encoding));
        if computed.ty != encoding.decoded() && self.input.view().role(var) == Role::Data {
            let values = plan::decode(field, &encoding, &label, self.notices);
            field = computed.describe(&mut variable, &label, self.notices).encode(values);
        }
        let axes = self.ordered(&variable.dims, (0..variable.dims.len()).collect());
        if !axes.is_sorted() {
            (variable.dims, variable.storage.chunks) =
                (axes.iter().map(|&axis| variable.dims[axis]).collect(), None);
        }
        Ok((variable, transposed(field, &axes)))
    }

    pub fn regridded(&self, var: VarId, sheet: &Sheet) -> Result<(Variable, FieldRef)> {
        let (view, options, (mut variable, encoding)) =
            (self.input.view(), self.options, self.declared(var));
        let label = view.label(var);
        let horizontal = sheet.placement.axes(&variable.dims).unwrap_or_default();
        let outer = self.ordered(
            &variable.dims,
            (0..variable.dims.len()).filter(|axis| !horizontal.contains(axis)).collect(),
        );
        ensure!(
            outer.iter().all(|&axis| !sheet.placement.dims.contains(&variable.dims[axis])),
            "{label} has a horizontal dimension twice, so it cannot be regridded; leave it out"
        );
        let values = plan::decode(self.input.field(var)?, &encoding, &label, self.notices);
        variable.dims = outer
            .iter()
            .map(|&axis| variable.dims[axis])
            .chain(self.grid.dims.iter().copied())
            .collect();
        variable.storage.chunks = None;
        let mut how = Regridding {
            map: sheet.map.clone(),
            horizontal,
            outer,
            rule: options.rule,
            kind: ValueKind::Plain,
            fractions: None,
        };
        let align = |values: &Decoded, how: &Regridding| {
            values.moved(|field| sheet.placement.align(field, &how.horizontal))
        };
        let is_listed =
            options.extensive.iter().any(|name| [&label, &variable.name].contains(&name));
        let part = match view.grid_part(var) {
            _ if is_listed => GridPart::Extent,
            _ if self.input.is_as_stored() => GridPart::Values(ValueKind::Plain),
            part => part,
        };
        let mut computed = self.computed(var, &encoding);
        let mut leaves_gaps =
            !options.rule.admits(sheet.map.whole.covers[0]) || sheet.map.whole.covers[0] <= 0.0;
        let mut results = if Some(var) == self.subgrid.mask_var {
            let inside = align(&Decoded::complete(values.compare(Comparison::NotEqual, 0.0)), &how);
            let shares =
                plan::regridded(&label, &inside, Regridding { rule: CoverRule::Integral, ..how });
            leaves_gaps = false;
            Decoded::complete(shares.compare(Comparison::Greater, 1e-10))
        } else if Some(var) == self.subgrid.fraction_var {
            let fraction = plan::regridded(
                &label,
                &align(&values, &how),
                Regridding { rule: CoverRule::Integral, ..how },
            );
            leaves_gaps |= options.subgrid.hides_zeros;
            computed.keeps_range = false;
            if options.subgrid.hides_zeros {
                fraction.passing(Comparison::Greater, 0.0)
            } else {
                fraction
            }
        } else if let GridPart::Values(kind) = part {
            let (values, fractions) = self.subgrid.weigh(self.input, var, values);
            (how.kind, how.fractions) = (kind, fractions.map(|fractions| align(&fractions, &how)));
            leaves_gaps |= self.subgrid.is_used() || matches!(kind, ValueKind::Direction { .. });
            plan::regridded(&label, &align(&values, &how), how)
        } else {
            computed.keeps_range = false;
            summed(&label, &align(&values, &how), how)
        };
        let destination = sheet.map.map.destination.clone();
        if options.applies_mask && destination.mask.is_some() {
            let (shape, rank) = (results.field.shape(), destination.shape.len());
            let mask =
                Decoded::complete(plan::tabulated(&shape[shape.len() - rank..], move |cell| {
                    f64::from(destination.is_active(cell))
                }));
            let keep = plan::repeated(
                mask.compare(Comparison::Greater, 0.0),
                shape,
                &Vec::from_iter(shape.len() - rank..shape.len()),
            );
            (results, leaves_gaps) = (results.only_where(keep), true);
        }
        match options.empty_cells {
            EmptyCells::Zero if encoding.declared.is_empty() => {
                results = Decoded::complete(results.filled(0.0))
            }
            rule if leaves_gaps || rule == EmptyCells::Declared => {
                computed.fill = computed.ty.default_fill()
            }
            _ => {}
        }
        variable.attributes.drop_actual_range();
        let store = computed.describe(&mut variable, &label, self.notices);
        Ok((variable, store.encode(results)))
    }
}

/// Each new cell gets its share of every old one that it overlaps.
fn summed(label: &str, values: &Decoded, how: Regridding) -> Decoded {
    let map = how.map.map.clone();
    let scaled = |operation, values: &Decoded, grid, axes: &[usize]| {
        let shape = values.field.shape();
        let areas =
            plan::tabulated(&Vec::from_iter(axes.iter().map(|&axis| shape[axis])), areas(grid));
        let areas = Decoded { field: plan::repeated(areas, shape, axes), gaps: plan::Gaps::NAN };
        plan::combine(
            operation,
            values,
            &areas.passing(Comparison::Greater, 0.0),
            DataType::Double,
            Default::default(),
        )
    };
    let densities = scaled(Operation::Divide, values, &map.source, &how.horizontal);
    let axes = Vec::from_iter(how.outer.len()..how.outer.len() + map.destination.shape.len());
    let densities =
        plan::regridded(label, &densities, Regridding { rule: CoverRule::Integral, ..how });
    scaled(Operation::Multiply, &densities, &map.destination, &axes)
}
