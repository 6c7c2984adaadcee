//! The operator that docs/architecture.md works through.

use std::path::PathBuf;

use anyhow::Result;
use ncops::cf::{Role, Source};
use ncops::dataset::DataType::Double;
use ncops::kernel::Statistic;
use ncops::ops::arithmetic::decoded;
use ncops::ops::computed::Computed;
use ncops::ops::draft::Draft;
use ncops::ops::request::Request;
use ncops::ops::selection::Selection;
use ncops::ops::{Context, Operator};
use ncops::plan::{Decoded, Gaps, Operation, Plan, Reduction, Store, arrange, combine, reduce};
use ncops::{Limits, Runtime, Transcript};

/// Subtracts from each data variable its mean along its first dimension.
pub struct Anomaly(pub Request);

impl Operator for Anomaly {
    fn plan(&self, context: &Context) -> Result<Plan> {
        let (request, notices) = (&self.0, &context.notices);
        let input = Selection::open(request, context)?;
        let mut draft = Draft::new(request, context, &input);
        for &var in &input.variables {
            let (mut variable, label) = (input.variable(var), input.header().label(var));
            if input.view().role(var) != Role::Data || variable.dims.is_empty() {
                draft.copy(var)?;
                continue;
            }
            let values = decoded(&input, var, request.missing, notices)?;
            let reduction = Reduction::new(values.clone(), vec![0], Statistic::Mean);
            let mean = reduce(&label, reduction, Store::floats(Double));
            let axes: Vec<_> = (0..variable.dims.len()).map(|i| (i > 0).then_some(i)).collect();
            let field = arrange(mean, values.field.shape(), &axes);
            let mean = Decoded { field, gaps: Gaps::NAN };
            let anomaly = combine(Operation::Subtract, &values, &mean, Double, Default::default());
            let encoding = input.view().encoding(var, request.missing);
            let store = Computed::new(&encoding).describe(&mut variable, &label, notices);
            draft.transfer(variable, store.encode(anomaly));
        }
        Ok(draft.finish()?.into())
    }

    fn reads(&self) -> Vec<PathBuf> {
        self.0.reads()
    }

    fn writes(&self) -> Vec<PathBuf> {
        self.0.writes()
    }
}

#[test]
fn the_example_is_the_one_in_the_manual_and_works() {
    let manual = include_str!("../../docs/architecture.md");
    let shown = manual.split_once("```rust\n").unwrap().1.split_once("```").unwrap().0;
    assert!(include_str!("example.rs").contains(shown));

    let dir = tempfile::tempdir().unwrap();
    let [input, output] = ["in.nc", "out.nc"].map(|name| dir.path().join(name));
    let mut file = netcdf::create(&input).unwrap();
    file.add_dimension("time", 2).unwrap();
    file.add_dimension("x", 2).unwrap();
    let mut tas = file.add_variable::<f32>("tas", &["time", "x"]).unwrap();
    tas.put_values(&[280.0_f32, 290.0, 282.0, 300.0], ..).unwrap();
    file.close().unwrap();

    let request =
        Request { inputs: vec![input], output: Some(output.clone()), ..Request::default() };
    let mut transcript = Transcript::new(std::io::sink());
    Runtime::new(Limits::default()).run("anomaly", &Anomaly(request), &mut transcript).unwrap();
    let file = netcdf::open(output).unwrap();
    assert_eq!(file.variable("tas").unwrap().get_values::<f32, _>(..).unwrap(), [-1., -5., 1., 5.]);
}
