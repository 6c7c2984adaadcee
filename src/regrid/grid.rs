//! The cells of a horizontal grid, whether they came from a data file, a grid file or a name.

use crate::cf::grid::LonLat;

/// Cells are numbered in row-major order.
#[derive(Clone, Debug, PartialEq)]
pub struct HorizontalGrid {
    /// Rows and columns, or the cells of a mesh.
    pub shape: Vec<usize>,
    pub cells: GridCells,
    /// False for each cell that takes no part.
    pub mask: Option<Vec<bool>>,
    /// In steradians, where a file states them or a map has found them.
    pub areas: Option<Vec<f64>>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum GridCells {
    /// Between true parallels and meridians. Either axis may fall.
    Rectilinear { latitude: GridAxis, longitude: GridAxis },
    /// With great circles for sides. Each cell has `sides` corners, of which some may repeat, and
    /// none if they are not known. A missing place is NaN.
    Polygons { centres: Vec<LonLat>, corners: Vec<LonLat>, sides: usize },
}

/// In degrees.
#[derive(Clone, Debug, PartialEq)]
pub struct GridAxis {
    pub centres: Vec<f64>,
    /// The lesser and the greater edge of each cell.
    pub edges: Vec<[f64; 2]>,
}

impl HorizontalGrid {
    pub fn count(&self) -> usize {
        self.shape.iter().product()
    }

    pub fn centre(&self, cell: usize) -> LonLat {
        match &self.cells {
            GridCells::Rectilinear { latitude, longitude } => {
                let columns = longitude.centres.len();
                [longitude.centres[cell % columns], latitude.centres[cell / columns]]
            }
            GridCells::Polygons { centres, .. } => centres[cell],
        }
    }

    /// False for a single row or column whose edges are not known.
    pub fn has_extent(&self) -> bool {
        let GridCells::Rectilinear { latitude, longitude } = &self.cells else { return true };
        [latitude, longitude]
            .iter()
            .all(|axis| !matches!(axis.edges[..], [[low, high]] if low == high))
    }

    pub fn is_active(&self, cell: usize) -> bool {
        self.mask.as_ref().is_none_or(|mask| mask[cell])
    }
}
