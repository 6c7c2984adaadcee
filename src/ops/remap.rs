//! ncremap: regrids any number of files, and writes maps and grids.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context as _, Result, bail, ensure};

use super::{Context, Operator};
use crate::cf::Source;
use crate::ops::draft::Draft;
use crate::ops::maps::{grid_output, map_output, skeleton_output};
use crate::ops::named_files::is_netcdf_name;
use crate::ops::pieces::MAX_OUTPUTS;
use crate::ops::regrid::{MapRecipe, MapSource, RegridOptions, Regridder};
use crate::ops::request::Request;
use crate::ops::selection::Selection;
use crate::plan::{Output, Plan, Resume, Step};
use crate::resources::budget;

#[derive(Clone)]
pub struct Remap {
    /// Names no file.
    pub request: Request,
    pub options: RegridOptions,
    pub files: Option<RemapFiles>,
    pub maps: Vec<MapJob>,
    /// Gives the grid of the next two.
    pub recipe: Option<MapRecipe>,
    pub grid_file: Option<PathBuf>,
    pub skeleton_file: Option<PathBuf>,
}

#[derive(Clone)]
pub struct MapJob {
    pub path: PathBuf,
    pub recipe: MapRecipe,
}

#[derive(Clone)]
pub struct RemapFiles {
    /// Empty for all the files of `from`.
    pub inputs: Vec<PathBuf>,
    pub output: Option<PathBuf>,
    /// Whether `output` is a second input if there is such a file, as in `-O dir *.nc`.
    pub may_be_input: bool,
    pub from: Option<PathBuf>,
    pub to: Option<PathBuf>,
}

/// An input with its output.
type FilePair = (PathBuf, PathBuf);

impl RemapFiles {
    fn input(&self, name: &Path) -> PathBuf {
        self.from.as_deref().unwrap_or(Path::new("")).join(name)
    }

    fn output(&self, name: &Path) -> PathBuf {
        self.to.as_deref().unwrap_or(Path::new("")).join(name)
    }

    fn named_like(&self, input: &Path) -> PathBuf {
        self.output(input.file_name().map_or(input, Path::new))
    }

    /// Whether only the files that exist tell the outputs' names.
    fn are_unknown(&self) -> bool {
        self.inputs.is_empty() || self.may_be_input
    }

    fn pairs(&self, context: &Context) -> Result<Vec<FilePair>> {
        let (mut inputs, mut output) = (self.inputs.clone(), self.output.clone());
        if let Some(directory) = self.from.as_ref().filter(|_| inputs.is_empty()) {
            inputs = context.files.list(directory)?;
            inputs.retain(|name| is_netcdf_name(name));
            ensure!(!inputs.is_empty(), "-I: {} holds no netCDF file", directory.display());
        }
        inputs.extend(
            output.take_if(|name| self.may_be_input && context.files.exists(&self.input(name))),
        );
        ensure!(
            inputs.len() <= MAX_OUTPUTS,
            "there are {} inputs, and the limit is {MAX_OUTPUTS}; give them in batches",
            inputs.len()
        );
        if let Some(output) = output {
            ensure!(
                inputs.len() == 1,
                "-o names one output, but there are {} inputs; give -O DIR",
                inputs.len()
            );
            return Ok(vec![(self.input(&inputs[0]), self.output(&output))]);
        }
        let pairs =
            Vec::from_iter(inputs.iter().map(|name| (self.input(name), self.named_like(name))));
        let mut sources = HashMap::new();
        for (input, output) in &pairs {
            ensure!(
                !context.files.are_one(input, output),
                "{} would be replaced by its own output; name an output, or another directory with -O",
                input.display()
            );
            if let Some(other) = sources.insert(output, input) {
                bail!(
                    "{} and {} would both become {}; regrid them into two directories",
                    other.display(),
                    input.display(),
                    output.display()
                );
            }
        }
        Ok(pairs)
    }
}

impl Operator for Remap {
    fn plan(&self, context: &Context) -> Result<Plan> {
        let pairs =
            self.files.as_ref().map(|files| files.pairs(context)).transpose()?.unwrap_or_default();
        let reads = [self.reads(), pairs.iter().map(|pair| pair.0.clone()).collect()].concat();
        for path in self.grids_and_maps() {
            ensure!(
                reads.iter().all(|read| !context.files.are_one(read, &path))
                    && pairs.iter().all(|pair| pair.1 != path),
                "{} is also an input or an output; give the new map or grid another name",
                path.display()
            );
        }
        context.files.expect_inputs(pairs.len());
        let mut outputs = self.grid_outputs(context)?;
        if pairs.is_empty() {
            for job in &self.maps {
                let options = RegridOptions {
                    map: Some(MapSource::Made(job.recipe.clone())),
                    ..self.options.clone()
                };
                outputs.push(self.map_output(
                    job,
                    &Regridder::load(&options, context)?,
                    context,
                )?);
            }
        }
        self.clone().rest(pairs, outputs, context)
    }

    fn reads(&self) -> Vec<PathBuf> {
        let inputs = self.files.iter().flat_map(|files| {
            let second = files.output.iter().filter(|_| files.may_be_input);
            files.inputs.iter().chain(second).map(|name| files.input(name))
        });
        let grids = self.recipe.iter().flat_map(MapRecipe::reads);
        inputs.chain(grids).chain(self.options.reads()).collect()
    }

    fn writes(&self) -> Vec<PathBuf> {
        let outputs = match &self.files {
            None => Vec::new(),
            Some(files) if files.are_unknown() => vec![files.output(Path::new("{}"))],
            Some(files @ RemapFiles { output: Some(name), .. }) => vec![files.output(name)],
            Some(files) => files.inputs.iter().map(|name| files.named_like(name)).collect(),
        };
        [outputs, self.grids_and_maps()].concat()
    }

    fn directories(&self) -> Vec<PathBuf> {
        self.files.iter().filter_map(|files| files.to.clone()).collect()
    }
}

impl Remap {
    fn grids_and_maps(&self) -> Vec<PathBuf> {
        let maps = self.maps.iter().map(|job| &job.path);
        maps.chain(&self.grid_file).chain(&self.skeleton_file).cloned().collect()
    }

    fn writing(&self, path: &Path) -> Request {
        Request { output: Some(path.to_owned()), ..self.request.clone() }
    }

    fn grid_outputs(&self, context: &Context) -> Result<Vec<Output>> {
        let Some(recipe) = self
            .recipe
            .as_ref()
            .filter(|_| self.grid_file.is_some() || self.skeleton_file.is_some())
        else {
            return Ok(Vec::new());
        };
        let grid = Arc::new(recipe.destination.load(&recipe.destination_hints, context)?);
        let writing = |path| recipe.destination.entitled(self.writing(path));
        let scrip = self.grid_file.iter().map(|path| grid_output(&grid, &writing(path), context));
        scrip
            .chain(
                self.skeleton_file
                    .iter()
                    .map(|path| skeleton_output(&grid, &writing(path), context)),
            )
            .collect()
    }

    fn map_output(&self, job: &MapJob, regridder: &Regridder, context: &Context) -> Result<Output> {
        let [map] = &regridder.maps()[..] else {
            bail!(
                "-m {} would hold one map, but the inputs have several grids; leave -m out, or choose with -v",
                job.path.display()
            );
        };
        map_output(&map.map, job.recipe.method, &self.writing(&job.path), context)
    }

    /// Swaths each have a grid of their own, so they are done in batches whose maps fit in memory.
    fn rest(
        self,
        pairs: Vec<FilePair>,
        mut outputs: Vec<Output>,
        context: &Context,
    ) -> Result<Plan> {
        let (mut pairs, mut plan) = (pairs.into_iter(), Plan::default());
        if pairs.len() > 0 {
            let regridder = Regridder::load(&self.options, context)?;
            for (input, output) in pairs.by_ref() {
                outputs.push(self.regridded(&input, &output, &regridder, context)?);
                let maps = regridder.maps();
                if maps.len() > 1
                    && self.maps.is_empty()
                    && maps.iter().map(|it| it.bytes()).sum::<usize>() > budget().target() / 4
                {
                    break;
                }
            }
            for job in &self.maps {
                outputs.push(self.map_output(job, &regridder, context)?);
            }
        }
        plan.write(outputs);
        if pairs.len() > 0 {
            let (uncounted, context) = (
                Some(format!("the other {} inputs, which need more maps", pairs.len())),
                context.clone(),
            );
            let next = Box::new(move || self.rest(pairs.collect(), Vec::new(), &context));
            plan.steps.push(Step::Resume(Resume { forecast: Plan::default(), uncounted, next }));
        }
        Ok(plan)
    }

    fn regridded(
        &self,
        input: &Path,
        output: &Path,
        regridder: &Regridder,
        context: &Context,
    ) -> Result<Output> {
        let request = Request { inputs: vec![input.to_owned()], ..self.writing(output) };
        let context = &Context { notices: context.notices.about(input), ..context.clone() };
        let regridded = regridder.apply(&Selection::open(&request, context)?, context)?;
        let mut draft = Draft::new(&request, context, &regridded);
        draft.alphabetical = true;
        for &var in &regridded.variables {
            draft.copy(var).with_context(|| regridded.path().display().to_string())?;
        }
        draft.finish()
    }
}
