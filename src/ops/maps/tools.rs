//! What ncks does with grids: writes one that it makes or infers, or the map between two.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context as _, Result, ensure};

use super::data_grid::{GridHints, main_grid};
use super::outputs::{empty_output, grid_output, map_output, skeleton_output};
use super::source::GridSource;
use crate::cf::Source;
use crate::ops::request::{Existing, Request};
use crate::ops::selection::Selection;
use crate::ops::{Context, Operator};
use crate::plan::{Output, Plan};
use crate::regrid::{RegridMethod, make_map};

/// NCO's ncks wants an input and an output beside these files. The output holds nothing.
pub struct GridTool {
    pub request: Request,
    pub job: GridJob,
}

pub enum GridJob {
    Grid {
        /// `None` is that of the input.
        grid: Option<GridSource>,
        hints: GridHints,
        scrip: Option<PathBuf>,
        skeleton: Option<PathBuf>,
    },
    Map {
        grids: [GridSource; 2],
        method: RegridMethod,
        path: PathBuf,
    },
}

impl GridTool {
    /// NCO replaces grids and maps without asking.
    fn writing(&self, path: &Path) -> Request {
        Request {
            output: Some(path.to_owned()),
            existing: Existing::Overwrite,
            ..self.request.clone()
        }
    }

    fn outputs(&self, context: &Context) -> Result<Vec<Output>> {
        match &self.job {
            GridJob::Grid { grid: source, hints, scrip, skeleton } => {
                let grid = Arc::new(match source {
                    Some(source) => source.load(hints, context)?,
                    None => {
                        let input = Selection::open(&self.request, context)?;
                        main_grid(&input, hints, context).with_context(|| {
                            format!("cannot infer the grid of {}", input.path().display())
                        })?
                    }
                });
                let request =
                    |path| source.iter().fold(self.writing(path), |it, source| source.entitled(it));
                let scrip = scrip.iter().map(|path| grid_output(&grid, &request(path), context));
                scrip
                    .chain(
                        skeleton.iter().map(|path| skeleton_output(&grid, &request(path), context)),
                    )
                    .collect()
            }
            GridJob::Map { grids, method, path } => {
                let load = |at: usize| grids[at].load(&GridHints::default(), context).map(Arc::new);
                let map = Arc::new(make_map(load(0)?, load(1)?, *method)?);
                Ok(vec![map_output(&map, *method, &self.writing(path), context)?])
            }
        }
    }
}

impl Operator for GridTool {
    fn plan(&self, context: &Context) -> Result<Plan> {
        let mut others = [self.reads(), self.request.inputs.clone()].concat();
        for path in self.writes() {
            let is_apart = others.iter().all(|other| !context.files.are_one(other, &path));
            ensure!(is_apart, "{} is named twice; give the new file another name", path.display());
            others.push(path);
        }
        let (mut plan, mut outputs) = (Plan::default(), self.outputs(context)?);
        if self.request.output.is_some() {
            outputs.push(empty_output(&self.request, context)?);
        }
        plan.write(outputs);
        Ok(plan)
    }

    fn reads(&self) -> Vec<PathBuf> {
        match &self.job {
            GridJob::Grid { grid: Some(grid), .. } => grid.reads(),
            GridJob::Grid { grid: None, .. } => self.request.inputs.clone(),
            GridJob::Map { grids, .. } => grids.iter().flat_map(GridSource::reads).collect(),
        }
    }

    fn writes(&self) -> Vec<PathBuf> {
        let own = match &self.job {
            GridJob::Grid { scrip, skeleton, .. } => {
                scrip.iter().chain(skeleton).cloned().collect()
            }
            GridJob::Map { path, .. } => vec![path.clone()],
        };
        [own, self.request.writes()].concat()
    }
}
