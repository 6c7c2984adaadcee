//! The generated data and the small plans that calibration times.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;

use crate::cost::PublishedAlgorithm;
use crate::dataset::{
    DataType, Dimension, FieldRef, FileFormat, Filter, Header, InMemory, Indices, Mode, Span,
    Storage, Values, Variable, Work,
};
use crate::io::Files;
use crate::kernel::Statistic;
use crate::plan::{
    self, BLOCK_BYTES, Decoded, Destination, Gaps, Job, NoticeFlag, Operation, Output, Plan,
    Reduce, Reduction, Sink, Step, Store, Tiling,
};
use crate::{Limits, Runtime};

/// 400 MB of floats, well beyond most processors' caches. An unoptimised build would take minutes
/// over that, and its speeds serve only to test this code.
const SHAPE: [usize; 3] = if cfg!(debug_assertions) { [64, 60, 120] } else { [384, 360, 720] };

pub struct Probes {
    input: PathBuf,
    output: PathBuf,
    kept: PathBuf,
    field: FieldRef,
}

impl Probes {
    pub fn new(directory: &Path) -> Result<Self> {
        let [input, output, kept] =
            ["input.nc", "output.nc", "kept.nc"].map(|name| directory.join(name));
        // Smooth with noise in the low digits, which is how model output compresses.
        let mut random = fastrand::Rng::with_seed(0);
        let wave = |at: usize| {
            280.0
                + 20.0 * ((at / SHAPE[2]) as f32 / 60.0).sin()
                + 5.0 * ((at % SHAPE[2]) as f32 / 40.0).cos()
        };
        let plane: Vec<f32> = (0..SHAPE[1] * SHAPE[2]).map(|at| wave(at) + random.f32()).collect();
        let planes = plan::arrange(
            InMemory::field(&SHAPE[1..], Values::from_slice(&plane)),
            &SHAPE,
            &[None, Some(0), Some(1)],
        );
        let plan = write(&input, FileFormat::Offset64, Storage::default(), planes, 1);
        Runtime::new(Limits { threads: Some(1), ..Limits::default() }).execute_once(plan)?;
        let field = Files::default().open(&input)?.field(0)?;
        Ok(Self { input, output, kept, field })
    }

    pub fn input_path(&self) -> &Path {
        &self.input
    }

    pub fn output_path(&self) -> &Path {
        &self.output
    }

    pub fn clear(&self) -> Result<()> {
        if self.output.exists() {
            std::fs::remove_file(&self.output)?;
        }
        Ok(())
    }

    /// Saves the output for `read_back`.
    pub fn keep_output(&self) -> Result<()> {
        Ok(std::fs::rename(&self.output, &self.kept)?)
    }

    pub fn read_back(&self) -> Result<Plan> {
        Ok(drain(Files::default().open(&self.kept)?.field(0)?))
    }

    pub fn plain_read(&self) -> Result<Plan> {
        Ok(drain(self.field.clone()))
    }

    pub fn scattered_reads(&self) -> Result<Plan> {
        let rows = Span::strided(0, SHAPE[1] / 20, 20);
        Ok(drain(plan::select(
            self.field.clone(),
            vec![Indices::all(SHAPE[0]), rows.into(), Indices::all(1)],
        )))
    }

    pub fn difference(&self) -> Result<Plan> {
        let [a, b] = [0, 1].map(|half| self.share(half, 2));
        Ok(drain(
            plan::combine(Operation::Subtract, &a, &b, DataType::Float, NoticeFlag::default())
                .field,
        ))
    }

    pub fn conversion(&self) -> Result<Plan> {
        Ok(drain(self.share(0, 1).to_float(DataType::Double).field))
    }

    pub fn transposition(&self) -> Result<Plan> {
        let shape = [SHAPE[0] / 2, SHAPE[2], SHAPE[1]];
        Ok(drain(plan::arrange(self.share(0, 2).field, &shape, &[Some(0), Some(2), Some(1)])))
    }

    /// Over the last axes and over the first, each on `1 / fraction` of the data.
    pub fn reductions(
        &self,
        statistic: Statistic,
        published: Option<PublishedAlgorithm>,
        fraction: usize,
    ) -> Result<Plan> {
        let job = |axes: &[usize]| -> Box<dyn Job> {
            let reduction = Reduction {
                preparation: published.map(|algorithm| Arc::new(algorithm) as _),
                ..Reduction::new(self.share(0, fraction), axes.to_vec(), statistic)
            };
            Box::new(
                Reduce::to_scratch(
                    "probe",
                    &reduction.shape(),
                    reduction,
                    Store::floats(DataType::Float),
                )
                .0,
            )
        };
        Ok(Plan { steps: vec![Step::Compute(vec![job(&[1, 2]), job(&[0])])] })
    }

    pub fn copy(&self, format: FileFormat, filters: &[Filter], fraction: usize) -> Result<Plan> {
        // Chunks of a few megabytes, as libnetcdf makes by default, do not fit a core's cache.
        let storage = chunked([(SHAPE[0] / fraction).min(4), SHAPE[1], SHAPE[2]], filters);
        Ok(write(&self.output, format, storage, self.share(0, fraction).field, 1))
    }

    pub fn small_chunks(&self, filters: &[Filter]) -> Result<Plan> {
        let storage = chunked([1, 12, 24], filters);
        Ok(write(&self.output, FileFormat::Netcdf4, storage, self.share(0, 32).field, 1))
    }

    /// Two variables whose records of a few kilobytes alternate.
    pub fn short_records(&self) -> Result<Plan> {
        let rows = plan::select(
            self.field.clone(),
            vec![Indices::all(SHAPE[0]), Indices::all(3), Indices::all(SHAPE[2])],
        );
        let mut header = header(FileFormat::Offset64, Storage::default(), &rows, 2);
        let records = plan::concat(0, vec![rows; 8]);
        (header.dimensions[0].len, header.dimensions[0].unlimited) = (records.shape()[0], true);
        Ok(output(&self.output, header, &records))
    }

    pub fn small_variables(&self, format: FileFormat, count: usize) -> Result<Plan> {
        Ok(write(
            &self.output,
            format,
            chunked([1, 2, 2], &[]),
            plan::select(self.field.clone(), vec![Indices::all(2); 3]),
            count,
        ))
    }

    /// One of `count` equal runs of planes.
    fn share(&self, index: usize, count: usize) -> Decoded {
        let planes = Span::new(index * SHAPE[0] / count, SHAPE[0] / count);
        let field = plan::select(
            self.field.clone(),
            vec![planes.into(), Indices::all(SHAPE[1]), Indices::all(SHAPE[2])],
        );
        Decoded { field, gaps: Gaps::NAN }
    }
}

fn chunked(chunks: [usize; 3], filters: &[Filter]) -> Storage {
    Storage { chunks: Some(chunks.to_vec()), filters: filters.to_vec(), ..Storage::default() }
}

/// The plan that writes `count` copies of a field of three axes.
fn write(path: &Path, format: FileFormat, storage: Storage, field: FieldRef, count: usize) -> Plan {
    output(path, header(format, storage, &field, count), &field)
}

fn header(format: FileFormat, storage: Storage, field: &FieldRef, count: usize) -> Header {
    let (mut header, shape) = (Header::new(format), field.shape());
    for (name, &len) in ["z", "y", "x"].into_iter().zip(shape) {
        header.dimensions.push(Dimension {
            group: Header::ROOT,
            name: name.to_owned(),
            len,
            unlimited: false,
        });
    }
    header.variables.extend((0..count).map(|index| Variable {
        group: Header::ROOT,
        name: format!("v{index}"),
        ty: field.ty(),
        dims: vec![0, 1, 2],
        attributes: Default::default(),
        storage: storage.clone(),
    }));
    header
}

fn output(path: &Path, header: Header, field: &FieldRef) -> Plan {
    let (count, mut output) = (header.variables.len(), Output::new(path, Mode::Create, header));
    (0..count).for_each(|var| output.transfer(var, field.clone()));
    output.into()
}

/// The plan that reads a field and keeps nothing.
fn drain(field: FieldRef) -> Plan {
    let blocks =
        Tiling::blocks(field.shape(), field.grain(), BLOCK_BYTES / field.ty().nominal_size());
    Plan { steps: vec![Step::Compute(vec![Box::new(Drain { field, blocks })])] }
}

struct Drain {
    field: FieldRef,
    blocks: Tiling,
}

impl Job for Drain {
    fn label(&self) -> &str {
        "probe"
    }

    fn destinations(&self) -> Vec<Destination> {
        Vec::new()
    }

    fn tiles(&self) -> usize {
        self.blocks.count()
    }

    fn run(&self, tile: usize, _part: usize, _sink: &dyn Sink) -> Result<Option<Values>> {
        self.field.read(&self.blocks.region(tile)).map(|_| None)
    }

    fn cost(&self, tile: usize, _part: usize, work: &mut Work) {
        self.field.cost(&self.blocks.region(tile), work);
    }
}
