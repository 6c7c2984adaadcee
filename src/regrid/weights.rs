//! The weight of each source cell in each destination cell.

/// A matrix that keeps only the entries of each row that are not zero.
#[derive(Clone, Debug, PartialEq)]
pub struct SparseRows {
    /// Where each row's entries begin, and then their number.
    pub starts: Vec<u32>,
    pub columns: Vec<u32>,
    pub values: Vec<f64>,
}

/// A row sums to the share of its destination cell that the source covers.
#[derive(Clone, Debug, PartialEq)]
pub enum MapWeights {
    Sparse(SparseRows),
    /// Between two rectilinear grids without masks, a weight is the product of one along each axis.
    Separable {
        latitude: SparseRows,
        longitude: SparseRows,
    },
}

impl SparseRows {
    pub fn rows(&self) -> usize {
        self.starts.len() - 1
    }

    pub fn row(&self, row: usize) -> (&[u32], &[f64]) {
        let range = self.starts[row] as usize..self.starts[row + 1] as usize;
        (&self.columns[range.clone()], &self.values[range])
    }
}
