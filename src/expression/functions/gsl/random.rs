//! Random numbers. Each call draws its own, where in NCO every call repeats the first one's.

use anyhow::{Result, ensure};

use super::{GslArguments, out_of_range};
use crate::dataset::DataType;
use crate::expression::array::Array;
use crate::expression::functions::{Function, FunctionCall, function};
use crate::expression::interpreter::Interpreter;
use crate::expression::numerics::special::UNDEFINED;
use crate::expression::numerics::{Generator, distributions as of, draws};

type Draw = fn(&mut Generator, &[f64]) -> Option<f64>;

/// Without parameters, the one argument gives only the shape.
macro_rules! draw {
    ($name:literal, $parameters:expr, $ty:ident, $draw:expr) => {{
        const COUNT: usize = if $parameters == 0 { 1 } else { $parameters };
        function($name, COUNT..=COUNT, |script, call| {
            draw(script, call, $parameters, DataType::$ty, $draw)
        })
    }};
}

/// The quantile of a uniform number, in the upper tail or the lower, as gives NCO's numbers.
macro_rules! inverted {
    ($name:literal, $distribution:ident, upper: $upper:literal) => {
        draw!($name, of::$distribution.parameters, Double, |generator, parameters| {
            of::$distribution.quantile($upper, generator.positive(), parameters)
        })
    };
}

pub const FUNCTIONS: &[Function] = &[
    function("gsl_rng_min", 0..=0, |script, _| {
        script.generator.start(0).map(|_| Array::scalar(0.0))
    }),
    function("gsl_rng_max", 0..=0, |script, _| {
        Ok(Array::scalar(f64::from(script.generator.start(0)?.greatest())))
    }),
    function("gsl_rng_get", 1..=1, |script, call| {
        let greatest = script.generator.start(0)?.greatest();
        ensure!(
            i32::try_from(greatest).is_ok(),
            "this generator's numbers reach {greatest}, beyond an int; use gsl_rng_uniform_int, or set GSL_RNG_TYPE=ranlux"
        );
        draw(script, call, 0, DataType::Int, |generator, _| Some(generator.whole().into()))
    }),
    draw!("gsl_rng_uniform", 0, Double, |generator, _| Some(generator.uniform())),
    draw!("gsl_rng_uniform_pos", 0, Double, |generator, _| Some(generator.positive())),
    draw!("gsl_rng_uniform_int", 1, Int, |generator, a| match a[0].round_ties_even() {
        ..1.0 => UNDEFINED,
        n => (n <= generator.greatest().into()).then(|| generator.below(n as u32).into()),
    }),
    draw!("gsl_ran_bernoulli", 1, Int, |generator, a| Some((generator.uniform() < a[0]).into())),
    draw!("gsl_ran_geometric", 1, Int, |generator, a| Some(draws::geometric(generator, a[0]))),
    draw!("gsl_ran_binomial", 2, Int, |generator, a| {
        draws::binomial(generator, a[0], a[1].round_ties_even())
    }),
    draw!("gsl_ran_pascal", 2, Int, |generator, a| {
        draws::pascal(generator, a[0], a[1].round_ties_even())
    }),
    // Scripts scale noise by a field, so these scales may be 0 or negative.
    draw!("gsl_ran_ugaussian", 0, Double, |generator, _| Some(draws::gaussians(generator)[1])),
    draw!("gsl_ran_gaussian", 1, Double, |generator, a| Some(
        a[0] * draws::gaussians(generator)[1]
    )),
    draw!("gsl_ran_lognormal", 2, Double, |generator, a| {
        Some((a[0] + a[1] * draws::gaussians(generator)[0]).exp())
    }),
    draw!("gsl_ran_exponential", 1, Double, |generator, a| {
        Some(-a[0] * (-generator.uniform()).ln_1p())
    }),
    draw!("gsl_ran_flat", 2, Double, |generator, a| {
        let share = generator.uniform();
        Some(a[0] * (1.0 - share) + a[1] * share)
    }),
    inverted!("gsl_ran_gumbel1", GUMBEL_1, upper: false),
    inverted!("gsl_ran_gumbel2", GUMBEL_2, upper: false),
    inverted!("gsl_ran_logistic", LOGISTIC, upper: false),
    inverted!("gsl_ran_pareto", PARETO, upper: true),
    inverted!("gsl_ran_rayleigh", RAYLEIGH, upper: true),
    inverted!("gsl_ran_weibull", WEIBULL, upper: true),
    // NCO draws other numbers from these.
    inverted!("gsl_ran_beta", BETA, upper: false),
    inverted!("gsl_ran_cauchy", CAUCHY, upper: false),
    inverted!("gsl_ran_chisq", CHI_SQUARED, upper: false),
    inverted!("gsl_ran_fdist", FISHER, upper: false),
    inverted!("gsl_ran_gamma", GAMMA, upper: false),
    inverted!("gsl_ran_laplace", LAPLACE, upper: false),
    inverted!("gsl_ran_tdist", STUDENT, upper: false),
];

fn draw(
    script: &mut Interpreter,
    call: FunctionCall,
    parameters: usize,
    ty: DataType,
    draw: Draw,
) -> Result<Array> {
    let (seeded, place) = (script.generator.start(script.streams)?, call.place.clone());
    script.streams += u32::from(!script.calculator.as_stored);
    let operands = GslArguments::of(script, call, 0)?;
    let inputs = operands.values[..parameters].to_vec();
    let values = script.calculator.graph.sequence(
        inputs,
        operands.like.shape(),
        Box::new(move || {
            let (mut generator, place) = (seeded.clone(), place.clone());
            Box::new(move |parameters| {
                draw(&mut generator, parameters).ok_or_else(|| out_of_range(&place, parameters))
            })
        }),
    )?;
    let drawn = operands.result(script, values)?;
    script.calculator.convert(drawn, ty, call.place)
}
