//! Reductions and scans as fields, several outputs, and tasks cut smaller to fit a budget.

use std::sync::atomic::{AtomicUsize, Ordering};

use ncops::dataset::{Dimension, FileFormat, Header, Mode, Variable};
use ncops::kernel::Statistic;
use ncops::plan::{
    self, Along, Decoded, Factor, Gaps, Output, Reduce, Reduction, Segment, Store, Summary,
    Threshold, Transfer,
};

use super::*;

fn floats(shape: &[usize], values: &[f32]) -> Decoded {
    Decoded { field: InMemory::field(shape, Values::from_slice(values)), gaps: Gaps::NAN }
}

fn nan_marked(field: FieldRef) -> Decoded {
    Decoded { field, gaps: Gaps::NAN }
}

fn reduced(values: Decoded, axis: usize, statistic: Statistic) -> FieldRef {
    plan::reduce("x", Reduction::new(values, vec![axis], statistic), Store::floats(DataType::Float))
}

fn read(field: &FieldRef) -> Vec<f64> {
    Runtime::new(Limits::default()).read(field).unwrap().to_f64()
}

/// Counts the elements that are read of it, and fails on any that is negative.
struct Counted(FieldRef, Arc<AtomicUsize>);

impl Field for Counted {
    fn ty(&self) -> DataType {
        self.0.ty()
    }

    fn shape(&self) -> &[usize] {
        self.0.shape()
    }

    fn read(&self, region: &Region) -> Result<Values> {
        self.1.fetch_add(region.elements(), Ordering::Relaxed);
        let values = self.0.read(region)?;
        anyhow::ensure!(values.to_f64().iter().all(|&value| value >= 0.0), "negative");
        Ok(values)
    }

    fn cost(&self, _: &Region, _: &mut Work) {}
}

#[test]
fn a_reduction_of_a_scan_of_a_quantile_runs_in_order() {
    // Two cells, six steps. Their medians are 3.5 and 35.
    let series = floats(&[6, 2], &[1., 60., 2., 50., 4., 10., 3., 20., 5., 40., 6., 30.]);
    let medians = Along::new("x", &series, 0).quantile(0..6, 0.5, f64::NEG_INFINITY);
    let halves = [0..3, 3..6].map(|steps| Segment { steps, needed: 3 }).into();
    let counts = Along::new("x", &series, 0)
        .summarise(Summary::CountAbove, Threshold::ByCell(medians.clone()), halves, vec![true; 6])
        .unwrap();
    let greatest = reduced(nan_marked(counts.clone()), 0, Statistic::Max);
    // The medians come first here, although the counts need them too.
    let all = [medians, counts, greatest]
        .map(|field| nan_marked(field).remarked(DataType::Double, Gaps::NAN).field);
    let rows = all.map(|field| match field.shape().len() {
        1 => plan::arrange(field, &[1, 2], &[None, Some(0)]),
        _ => field,
    });
    assert_eq!(read(&plan::concat(0, rows.into())), [3.5, 35., 1., 2., 2., 1., 2., 2.]);
}

fn output(path: std::path::PathBuf, field: FieldRef) -> Output {
    let mut header = Header::new(FileFormat::Classic);
    let len = field.shape()[0];
    header.dimensions.push(Dimension { group: 0, name: "x".into(), len, unlimited: false });
    header.variables.push(Variable {
        group: 0,
        name: "v".into(),
        ty: field.ty(),
        dims: vec![0],
        attributes: Default::default(),
        storage: Default::default(),
    });
    let mut output = Output::new(path, Mode::Create, header);
    output.transfer(0, field);
    output
}

#[test]
fn several_outputs_share_one_read_and_appear_together_or_not_at_all() {
    let (dir, reads) = (tempfile::tempdir().unwrap(), Arc::new(AtomicUsize::new(0)));
    let counted = |shape: &[usize], values: &[f32]| -> FieldRef {
        Arc::new(Counted(floats(shape, values).field, reads.clone()))
    };
    let write = |fields: Vec<FieldRef>| {
        let named = |(field, name)| output(dir.path().join(name), field);
        let mut plan = Plan::default();
        plan.write(fields.into_iter().zip(["a.nc", "b.nc"]).map(named).collect());
        Runtime::new(Limits::default()).execute_once(plan)
    };
    assert!(write(vec![counted(&[1], &[1.]), counted(&[1], &[-1.])]).is_err());
    assert_eq!(dir.path().read_dir().unwrap().count(), 0);

    reads.store(0, Ordering::Relaxed);
    let input = plan::stored("x", counted(&[2, 2], &[1., 2., 3., 6.]));
    let flat = |field| plan::arrange(field, &[2], &[Some(1)]);
    let statistic = |statistic| flat(reduced(nan_marked(input.clone()), 0, statistic));
    write(vec![statistic(Statistic::Mean), statistic(Statistic::Max)]).unwrap();
    assert_eq!(reads.load(Ordering::Relaxed), 4);
    for (name, expected) in [("a.nc", [2., 4.]), ("b.nc", [3., 6.])] {
        let file = netcdf::open(dir.path().join(name)).unwrap();
        assert_eq!(file.variable("v").unwrap().get_values::<f32, _>(..).unwrap(), expected);
    }
}

#[test]
fn a_cancelled_run_leaves_no_file() {
    let (dir, runtime) = (tempfile::tempdir().unwrap(), Runtime::new(Limits::default()));
    let cancellation = runtime.cancellation();
    // The last task cancels, when all that is left is to put the file in place.
    let field = floats(&[1], &[1.]).map(move |value| {
        cancellation.cancel();
        value
    });
    let error = runtime.execute_once(output(dir.path().join("a.nc"), field.field).into());
    assert!(error.unwrap_err().is::<ncops::Cancelled>());
    assert_eq!(dir.path().read_dir().unwrap().count(), 0);
}

#[test]
fn smaller_tasks_give_the_same_bits() {
    let random = &mut Rng::with_seed(1);
    let cases: [(&[usize], &[usize], &[usize]); 5] = [
        (&[9, 260, 270], &[1, 260, 270], &[0]),
        (&[5, 3, 70_001], &[2, 3, 40_000], &[0]),
        (&[3, 150, 2, 250], &[3, 150, 2, 250], &[0, 2]),
        (&[14, 3000, 25], &[14, 3000, 23], &[0]),
        (&[13, 14_000, 5], &[13, 14_000, 5], &[0]),
    ];
    for (shape, chunks, axes) in cases {
        let values: Vec<f32> = (0..shape.iter().product()).map(|_| random.f32().powi(9)).collect();
        let grain = chunks.iter().map(|&side| Cut::every(side)).collect();
        let input = nan_marked(Arc::new(Chunked(floats(shape, &values).field, grain)));
        let weight = Factor::weight(&floats(&shape[..1], &values[..shape[0]])).along(&[0]);
        let reduction = Reduction {
            weight: Some(weight),
            ..Reduction::new(input.clone(), axes.to_vec(), Statistic::Mean)
        };
        let [whole, cut] = [0, 2].map(|halvings| {
            let store = Store::floats(DataType::Double);
            let (mut job, result) =
                Reduce::to_scratch("x", &reduction.shape(), reduction.clone(), store);
            assert_eq!((0..halvings).any(|_| job.shrink()), halvings > 0, "{shape:?}");
            run(job, 2, &Notices::default());
            result.read_all().unwrap()
        });
        assert!(whole.bytes() == cut.bytes(), "{shape:?}");

        let (mut copy, result) = Transfer::to_scratch("x", input.field);
        while copy.shrink() {}
        assert!(copy.memory() <= 64 << 10);
        run(copy, 2, &Notices::default());
        assert!(result.read_all().unwrap().as_slice::<f32>() == values);
    }
}
