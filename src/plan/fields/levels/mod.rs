//! A field on other levels: each column is interpolated between the two levels about each new one.

mod columns;
mod kept;

use std::sync::Arc;

use anyhow::{Context, Result, ensure};

use self::kept::KeptColumns;
use super::{Decoded, Gaps};
use crate::cf::ValueKind;
use crate::dataset::{Cut, DataType, Effort, Field, FieldRef, Region, Span, Values, Work};
use crate::kernel::levels::{LevelFormula, LevelScale, known_range};
use crate::plan::transfer::rechunked;
use crate::plan::{NoticeFlag, Tiling};
use crate::resources::{budget, check_cancelled};

/// The input of a piece of columns, which gives each level's read a fair length.
const PIECE_BYTES: usize = 4 << 20;
/// The most that whole chunks may make that.
const MAX_PIECE_BYTES: usize = 128 << 20;

/// Where levels lie, in units that grow downward. The fields are doubles with NaN in the gaps, and
/// have the shape of the values but for the levels.
#[derive(Clone)]
pub enum LevelPositions {
    Fixed(Vec<f64>),
    /// At `a + b * surface`. Surfaces are `usually` in that range, which serves to price a read.
    Following {
        a: Vec<f64>,
        b: Vec<f64>,
        surface: FieldRef,
        usually: [f64; 2],
    },
    Cells(FieldRef),
}

/// What a position beyond one end of a column gets.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Extrapolation {
    Nearest,
    Missing,
    Linear,
    Zero,
    /// The end's value, and this much more for each unit of position.
    Gradient(f64),
    /// The same for each unit of the position's logarithm.
    LogGradient(f64),
}

pub struct LevelChange {
    pub axis: usize,
    pub from: LevelPositions,
    pub to: LevelPositions,
    pub scale: LevelScale,
    pub above: Extrapolation,
    pub below: Extrapolation,
    /// The position of the ground or the sea floor, beneath which all is missing.
    pub floor: Option<FieldRef>,
    /// How many of the first levels each column has, where they are stored from the top down.
    pub lengths: Option<FieldRef>,
    pub kind: ValueKind,
    /// Raised by a column whose levels are out of order, and which is therefore missing.
    pub disorder: NoticeFlag,
}

struct OnLevels {
    values: Decoded,
    change: LevelChange,
    /// Of the old levels, unless each cell has its own.
    formula: Option<LevelFormula>,
    shape: Vec<usize>,
    /// The most columns to read at once.
    max_columns: usize,
    kept: KeptColumns,
}

impl LevelPositions {
    fn len(&self, axis: usize) -> usize {
        match self {
            Self::Fixed(a) | Self::Following { a, .. } => a.len(),
            Self::Cells(field) => field.shape()[axis],
        }
    }

    fn field(&self) -> Option<&FieldRef> {
        match self {
            Self::Fixed(_) => None,
            Self::Following { surface: field, .. } | Self::Cells(field) => Some(field),
        }
    }

    /// The range of these `levels` over `surfaces` in a range.
    fn range(&self, levels: Span, surfaces: [f64; 2]) -> [f64; 2] {
        known_range(&match self {
            Self::Fixed(positions) => Vec::from_iter(levels.indices().map(|at| positions[at])),
            Self::Following { a, b, .. } => {
                levels.indices().flat_map(|at| surfaces.map(|it| a[at] + b[at] * it)).collect()
            }
            Self::Cells(_) => vec![f64::NEG_INFINITY, f64::INFINITY],
        })
    }

    fn usual_surfaces(&self) -> [f64; 2] {
        if let Self::Following { usually, .. } = self { *usually } else { [0.0; 2] }
    }
}

/// Floats stay floats, and all else becomes doubles. Fails if the old levels are out of order.
pub fn on_levels(label: &str, values: &Decoded, change: LevelChange) -> Result<Decoded> {
    let formula = match &change.from {
        LevelPositions::Fixed(a) => Some(LevelFormula::new(a, &vec![0.0; a.len()], 0.0)),
        LevelPositions::Following { a, b, usually, .. } => {
            Some(LevelFormula::new(a, b, usually[1]))
        }
        LevelPositions::Cells(_) => None,
    };
    let formula = formula
        .map(|formula| formula.context("its levels neither rise nor fall throughout"))
        .transpose()?;
    ensure!(change.from.len(change.axis) > 0, "it has no levels");
    let values = values.to_real();
    let mut shape = values.field.shape().to_vec();
    shape[change.axis] = change.to.len(change.axis);
    let mut field =
        OnLevels { values, change, formula, shape, max_columns: 0, kept: KeptColumns::default() };
    field.max_columns = (MAX_PIECE_BYTES.min(budget().target() / 8) / field.column_bytes()).max(1);
    field.rechunk(label);
    Ok(Decoded { field: Arc::new(field), gaps: Gaps::NAN })
}

impl OnLevels {
    fn old_levels(&self) -> usize {
        self.values.field.shape()[self.change.axis]
    }

    /// What is held for each column while it is worked on.
    fn column_bytes(&self) -> usize {
        let (axis, size) = (self.change.axis, self.ty().nominal_size());
        let positions: usize = self.inputs()[1..].iter().map(|field| field.shape()[axis]).sum();
        (self.old_levels() + self.shape[axis]) * size + positions * size_of::<f64>()
    }

    /// Where the columns of one chunk are too many to hold, each piece would inflate it again. It is
    /// then inflated once, into a temporary file.
    fn rechunk(&mut self, label: &str) {
        let (axis, columns) = (self.change.axis, self.columns(&Region::whole(&self.shape)));
        let grain = Tiling::new(&columns.shape(), self.column_grain());
        if columns.elements() == 0 || grain.box_elements() <= self.max_columns {
            return;
        }
        let pieces = self.pieces(&columns);
        let cells = match &mut self.change.from {
            LevelPositions::Cells(field) => Some(field),
            _ => None,
        };
        for field in cells.into_iter().chain([&mut self.values.field]) {
            let piece = pieces.region(0).with(axis, Span::new(0, field.shape()[axis]));
            let (sides, mut work) = (piece.iter().map(|span| Some(span.len)), Work::default());
            field.cost(&piece, &mut work);
            *field =
                rechunked(label, field.clone(), &Vec::from_iter(sides), &work, piece.elements());
        }
    }

    /// The region with one level, whose elements are its columns.
    fn columns(&self, region: &Region) -> Region {
        region.with(self.change.axis, Span::new(0, 1))
    }

    fn column_grain(&self) -> Vec<Cut> {
        let mut grain = self.values.field.grain();
        if let LevelPositions::Cells(field) = &self.change.from {
            grain = Cut::coarser(&grain, &field.grain());
        }
        grain[self.change.axis] = Cut::ANYWHERE;
        grain
    }

    /// A grid over `columns`, of whole chunks where memory allows.
    fn pieces(&self, columns: &Region) -> Tiling {
        let all = self.columns(&Region::whole(&self.shape)).shape();
        let grain = Tiling::new(&all, self.column_grain()).inside(columns);
        let usual = (PIECE_BYTES / self.column_bytes()).min(self.max_columns);
        let mut pieces = Tiling::blocks(&columns.shape(), grain.cuts().to_vec(), usual);
        pieces.shrink(0..columns.len(), self.max_columns);
        pieces
    }

    /// The old levels that the new `levels` need, over old and new surfaces in these ranges.
    fn band(&self, levels: Span, surfaces: [[f64; 2]; 2]) -> Span {
        match &self.formula {
            Some(formula) if self.change.lengths.is_none() => {
                formula.band(surfaces[0], self.change.to.range(levels, surfaces[1])).into()
            }
            _ => Span::new(0, self.old_levels()),
        }
    }

    fn all_levels(&self) -> Span {
        Span::new(0, self.shape[self.change.axis])
    }
}

fn picked(columns: &Region, place: &Region) -> Region {
    columns.iter().zip(place.iter()).map(|(outer, inner)| outer.pick(*inner)).collect()
}

impl Field for OnLevels {
    fn ty(&self) -> DataType {
        self.values.field.ty()
    }

    fn shape(&self) -> &[usize] {
        &self.shape
    }

    fn inputs(&self) -> Vec<&FieldRef> {
        let LevelChange { from, to, floor, lengths, .. } = &self.change;
        let others = [from.field(), to.field(), floor.as_ref(), lengths.as_ref()];
        [&self.values.field].into_iter().chain(others.into_iter().flatten()).collect()
    }

    fn read(&self, region: &Region) -> Result<Values> {
        if region.elements() == 0 {
            return Ok(Values::unfilled(self.ty(), 0));
        }
        let (axis, columns, all) = (self.change.axis, self.columns(region), self.all_levels());
        let (levels, pieces) = (region[axis], self.pieces(&columns));
        let compute = |piece: usize, levels: Span| {
            check_cancelled()?;
            self.compute(&picked(&columns, &pieces.region(piece)), levels)
        };
        let bytes = columns.elements() * all.len * self.ty().nominal_size();
        let kept = self.kept.take(&columns, [levels.len, all.len], pieces.count(), bytes);
        if kept.is_none() && pieces.count() == 1 {
            return compute(0, levels);
        }
        let mut values = Values::unfilled(self.ty(), region.elements());
        let mut paste = |piece: usize, block: Values| {
            let place = pieces.region(piece).with(axis, Span::new(0, levels.len));
            values.paste(&region.shape(), &place, block);
        };
        match kept {
            Some(kept) => kept.each(
                |piece| compute(piece, all),
                |piece, block| {
                    let shape = pieces.region(piece).with(axis, all).shape();
                    paste(piece, block.slice(&shape, &Region::whole(&shape).with(axis, levels)));
                },
            )?,
            None => {
                for piece in 0..pieces.count() {
                    paste(piece, compute(piece, levels)?);
                }
            }
        }
        Ok(values)
    }

    /// Some of the levels cost their share of all, which are computed together and kept.
    fn cost(&self, region: &Region, work: &mut Work) {
        if region.elements() == 0 {
            return;
        }
        let LevelChange { axis, from, to, .. } = &self.change;
        let (axis, columns, size) = (*axis, self.columns(region), self.ty().nominal_size());
        let is_kept = KeptColumns::may_hold(columns.elements() * self.shape[axis] * size);
        let levels = if is_kept { self.all_levels() } else { region[axis] };
        let band = self.band(levels, [from.usual_surfaces(), to.usual_surfaces()]);
        let (pieces, mut reading) = (self.pieces(&columns), Work::default());
        for piece in (0..pieces.count()).map(|piece| picked(&columns, &pieces.region(piece))) {
            self.values.field.cost(&piece.with(axis, band), &mut reading);
            for field in &self.inputs()[1..] {
                field.cost(&piece.with(axis, Span::new(0, field.shape()[axis])), &mut reading);
            }
        }
        for effort in Effort::ALL {
            let share = reading.count(effort) as usize * region[axis].len;
            work.add(effort, share.div_ceil(levels.len));
        }
        let elements = region.elements();
        work.add(Effort::GatherElements, 3 * elements);
        if from.field().or(to.field()).is_some() {
            work.add(Effort::DivideElements, 3 * elements);
        }
        if self.formula.is_none() || self.change.kind != ValueKind::Plain {
            work.add(Effort::ScalarSteps, elements);
        }
        work.flops += 3 * elements as u64;
        let piece = pieces.box_elements() * self.column_bytes();
        // What the input holds beside the values that it hands over.
        let decoding =
            (reading.memory as usize).saturating_sub(pieces.box_elements() * band.len * size);
        work.hold(elements * size + piece + decoding);
    }

    fn grain(&self) -> Vec<Cut> {
        let mut grain = self.column_grain();
        grain[self.change.axis] = Cut::every(self.all_levels().len.max(1));
        grain
    }
}
