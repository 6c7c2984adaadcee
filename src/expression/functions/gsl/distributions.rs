//! Probabilities, quantiles and densities.

use super::GslArguments;
use crate::expression::functions::{Function, function};
use crate::expression::numerics::distributions as of;

macro_rules! member {
    ($name:expr, $distribution:ident.$method:ident($($upper:literal)?)) => {{
        const COUNT: usize = 1 + of::$distribution.parameters;
        function($name, COUNT..=COUNT, |script, call| {
            GslArguments::of(script, call, 0)?.apply(script, call.place, |arguments| {
                of::$distribution.$method($($upper,)? arguments[0], &arguments[1..])
            })
        })
    }};
}

macro_rules! families {
    ($($name:literal => $distribution:ident,)*) => {
        &[$(
            member!(concat!("gsl_cdf_", $name, "_P"), $distribution.probability(false)),
            member!(concat!("gsl_cdf_", $name, "_Q"), $distribution.probability(true)),
            member!(concat!("gsl_cdf_", $name, "_Pinv"), $distribution.quantile(false)),
            member!(concat!("gsl_cdf_", $name, "_Qinv"), $distribution.quantile(true)),
            member!(concat!("gsl_ran_", $name, "_pdf"), $distribution.density()),
        )*]
    };
}

pub const FUNCTIONS: &[Function] = families! {
    "beta" => BETA,
    "cauchy" => CAUCHY,
    "chisq" => CHI_SQUARED,
    "exponential" => EXPONENTIAL,
    "fdist" => FISHER,
    "flat" => FLAT,
    "gamma" => GAMMA,
    "gaussian" => GAUSSIAN,
    "gumbel1" => GUMBEL_1,
    "gumbel2" => GUMBEL_2,
    "laplace" => LAPLACE,
    "logistic" => LOGISTIC,
    "lognormal" => LOGNORMAL,
    "pareto" => PARETO,
    "rayleigh" => RAYLEIGH,
    "tdist" => STUDENT,
    "ugaussian" => UNIT_GAUSSIAN,
    "weibull" => WEIBULL,
};
