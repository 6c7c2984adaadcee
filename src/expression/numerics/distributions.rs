//! Continuous distributions, with the parameters that the GNU Scientific Library gives them.

use std::f64::consts::{PI, SQRT_2};

use statrs::function::erf::erfc_inv;

use super::special::{
    UNDEFINED, held, incomplete_beta, incomplete_gamma, ln_beta, normal_density, normal_upper_tail,
    reversed,
};

/// Squares and products of larger values may overflow.
const MAX_VARIATE: f64 = 1e100;

/// The probabilities below and above a value. The lesser has all its digits.
type Tails = [f64; 2];
const BELOW_ALL: Tails = [0.0, 1.0];

pub struct Distribution {
    pub parameters: usize,
    admits: fn(&[f64]) -> bool,
    tails: fn(f64, &[f64]) -> Option<Tails>,
    quantile: fn(Tails, &[f64]) -> Option<f64>,
    density: fn(f64, &[f64]) -> Option<f64>,
}

impl Distribution {
    pub fn admits(&self, parameters: &[f64]) -> bool {
        parameters.iter().all(|it| it.is_finite()) && (self.admits)(parameters)
    }

    pub fn probability(&self, upper: bool, x: f64, parameters: &[f64]) -> Option<f64> {
        match self.admits(parameters) {
            false => UNDEFINED,
            true if x.is_infinite() => Some(f64::from(upper == (x < 0.0))),
            true => Some((self.tails)(x, parameters)?[usize::from(upper)]),
        }
    }

    pub fn quantile(&self, upper: bool, p: f64, parameters: &[f64]) -> Option<f64> {
        if !self.admits(parameters) || !(0.0..=1.0).contains(&p) {
            return UNDEFINED;
        }
        (self.quantile)(if upper { [1.0 - p, p] } else { [p, 1.0 - p] }, parameters)
    }

    pub fn density(&self, x: f64, parameters: &[f64]) -> Option<f64> {
        match self.admits(parameters) {
            false => UNDEFINED,
            true if x.is_infinite() => Some(0.0),
            true => (self.density)(x, parameters),
        }
    }

    /// The quantile of a distribution from 0 to `end`, by bisection among the doubles.
    fn search(&self, [p, q]: Tails, end: f64, parameters: &[f64]) -> Option<f64> {
        if p == 0.0 || q == 0.0 {
            return Some(if p == 0.0 { 0.0 } else { end });
        }
        let is_reached = |bits| {
            let [below, above] = (self.tails)(f64::from_bits(bits), parameters)?;
            Some(if p < q { below >= p } else { above <= q })
        };
        let (mut low, mut high) = (0, end.min(MAX_VARIATE).to_bits());
        is_reached(high).filter(|&reached| reached)?;
        while high - low > 1 {
            let middle = low.midpoint(high);
            *(if is_reached(middle)? { &mut high } else { &mut low }) = middle;
        }
        Some(f64::from_bits(high)).map(|x| if x.is_normal() { x } else { 0.0 })
    }
}

fn positive(parameters: &[f64]) -> bool {
    parameters.iter().all(|&parameter| parameter > 0.0)
}

/// Of a distribution that is symmetric about 0, and has `far` beyond `x`.
fn symmetric(x: f64, far: f64) -> Tails {
    if x < 0.0 { [far, 1.0 - far] } else { [1.0 - far, far] }
}

/// The quantile of such a distribution, from the distance beyond which the lesser tail lies.
fn either_side([p, q]: Tails, distance: impl Fn(f64) -> Option<f64>) -> Option<f64> {
    if p == q { Some(0.0) } else { Some(distance(p.min(q))?.copysign(p - q)) }
}

/// Where the upper tail is `exp(-hazard)`.
fn of_hazard(hazard: f64) -> Tails {
    [-(-hazard).exp_m1(), (-hazard).exp()]
}

fn hazard([p, q]: Tails) -> f64 {
    if p < q { -(-p).ln_1p() } else { -q.ln() }
}

/// `ln(x^power)`, which is 0 for a power of 0 whatever `x` is.
fn ln_power(x: f64, power: f64) -> f64 {
    if power == 0.0 { 0.0 } else { power * x.ln() }
}

/// A density that is 0 outside its support.
fn within(support: bool, density: f64) -> Option<f64> {
    Some(if support { density } else { 0.0 })
}

pub const UNIT_GAUSSIAN: Distribution = Distribution {
    parameters: 0,
    admits: positive,
    tails: |x, _| Some(symmetric(x, normal_upper_tail(x.abs()))),
    quantile: |tails, _| either_side(tails, |far| Some(SQRT_2 * erfc_inv(2.0 * far))),
    density: |x, _| Some(normal_density(x)),
};

pub const GAUSSIAN: Distribution = Distribution {
    parameters: 1,
    admits: positive,
    tails: |x, a| (UNIT_GAUSSIAN.tails)(x / a[0], &[]),
    quantile: |tails, a| Some(a[0] * (UNIT_GAUSSIAN.quantile)(tails, &[])?),
    density: |x, a| Some(normal_density(x / a[0]) / a[0]),
};

/// The mean and the deviation of the logarithm.
pub const LOGNORMAL: Distribution = Distribution {
    parameters: 2,
    admits: |a| a[1] > 0.0,
    tails: |x, a| (GAUSSIAN.tails)(x.max(0.0).ln() - a[0], &a[1..]),
    quantile: |tails, a| Some((a[0] + (GAUSSIAN.quantile)(tails, &a[1..])?).exp()),
    density: |x, a| within(x > 0.0, (GAUSSIAN.density)(x.ln() - a[0], &a[1..])? / x),
};

/// The two ends.
pub const FLAT: Distribution = Distribution {
    parameters: 2,
    admits: |a| a[0] < a[1],
    tails: |x, a| Some([x - a[0], a[1] - x].map(|part| (part / (a[1] - a[0])).clamp(0.0, 1.0))),
    quantile: |[p, q], a| Some(q * a[0] + p * a[1]),
    density: |x, a| within((a[0]..a[1]).contains(&x), 1.0 / (a[1] - a[0])),
};

/// The scale and the exponent.
pub const WEIBULL: Distribution = Distribution {
    parameters: 2,
    admits: positive,
    tails: |x, a| Some(of_hazard((x.max(0.0) / a[0]).powf(a[1]))),
    quantile: |tails, a| Some(a[0] * hazard(tails).powf(1.0 / a[1])),
    density: |x, a| {
        let z = x / a[0];
        within(x >= 0.0, a[1] / a[0] * (ln_power(z, a[1] - 1.0) - z.powf(a[1])).exp())
    },
};

/// A distribution that is another with these parameters.
macro_rules! case {
    ($general:ident, |$a:ident| $parameters:expr) => {
        Distribution {
            parameters: 1,
            admits: positive,
            tails: |x, $a| ($general.tails)(x, &$parameters),
            quantile: |tails, $a| ($general.quantile)(tails, &$parameters),
            density: |x, $a| ($general.density)(x, &$parameters),
        }
    };
}

pub const EXPONENTIAL: Distribution = case!(WEIBULL, |a| [a[0], 1.0]);
pub const RAYLEIGH: Distribution = case!(WEIBULL, |a| [a[0] * SQRT_2, 2.0]);
pub const CHI_SQUARED: Distribution = case!(GAMMA, |a| [a[0] / 2.0, 2.0]);

pub const LAPLACE: Distribution = Distribution {
    parameters: 1,
    admits: positive,
    tails: |x, a| Some(symmetric(x, 0.5 * (-x.abs() / a[0]).exp())),
    quantile: |tails, a| either_side(tails, |far| Some(-a[0] * (2.0 * far).ln())),
    density: |x, a| Some(0.5 * (-x.abs() / a[0]).exp() / a[0]),
};

pub const CAUCHY: Distribution = Distribution {
    parameters: 1,
    admits: positive,
    tails: |x, a| Some(symmetric(x, a[0].atan2(x.abs()) / PI)),
    quantile: |tails, a| either_side(tails, |far| Some(a[0] / (PI * far).tan())),
    density: |x, a| Some(1.0 / (PI * a[0] * (1.0 + (x / a[0]).powi(2)))),
};

pub const LOGISTIC: Distribution = Distribution {
    parameters: 1,
    admits: positive,
    tails: |x, a| Some([-x, x].map(|x| 1.0 / (1.0 + (x / a[0]).exp()))),
    quantile: |[p, q], a| Some(a[0] * (p.ln() - q.ln())),
    density: |x, a| (LOGISTIC.tails)(x, a).map(|[p, q]| p * q / a[0]),
};

/// The exponent and the least value.
pub const PARETO: Distribution = Distribution {
    parameters: 2,
    admits: positive,
    tails: |x, a| Some(of_hazard(a[0] * ((x - a[1]).max(0.0) / a[1]).ln_1p())),
    quantile: |tails, a| Some(a[1] * (hazard(tails) / a[0]).exp()),
    density: |x, a| within(x >= a[1], a[0] / x * (a[1] / x).powf(a[0])),
};

/// The lower tail is `exp(-b exp(-a x))`.
pub const GUMBEL_1: Distribution = Distribution {
    parameters: 2,
    admits: positive,
    tails: |x, a| Some(reversed(of_hazard(a[1] * (-a[0] * x).exp()))),
    quantile: |tails, a| Some((a[1].ln() - hazard(reversed(tails)).ln()) / a[0]),
    density: |x, a| Some(a[0] * a[1] * (-a[1] * (-a[0] * x).exp() - a[0] * x).exp()),
};

/// The lower tail is `exp(-b x^-a)`.
pub const GUMBEL_2: Distribution = Distribution {
    parameters: 2,
    admits: positive,
    tails: |x, a| if x > 0.0 { (GUMBEL_1.tails)(x.ln(), a) } else { Some(BELOW_ALL) },
    quantile: |tails, a| (GUMBEL_1.quantile)(tails, a).map(f64::exp),
    density: |x, a| within(x > 0.0, (GUMBEL_1.density)(x.ln(), a)? / x),
};

/// The shape and the scale.
pub const GAMMA: Distribution = Distribution {
    parameters: 2,
    admits: positive,
    tails: |x, a| incomplete_gamma(a[0], x.max(0.0) / a[1]),
    quantile: |tails, a| Some(a[1] * GAMMA.search(tails, f64::INFINITY, &[a[0], 1.0])?),
    density: |x, a| {
        held(&a[..1])?;
        let z = x / a[1];
        within(x >= 0.0, (ln_power(z, a[0] - 1.0) - z - libm::lgamma(a[0])).exp() / a[1])
    },
};

pub const BETA: Distribution = Distribution {
    parameters: 2,
    admits: positive,
    tails: |x, a| incomplete_beta(a[0], a[1], x.clamp(0.0, 1.0), (1.0 - x).clamp(0.0, 1.0)),
    quantile: |tails, a| BETA.search(tails, 1.0, a),
    density: |x, a| {
        let powers = ln_power(x, a[0] - 1.0) + ln_power(1.0 - x, a[1] - 1.0);
        within((0.0..=1.0).contains(&x), (powers - ln_beta(a[0], a[1])?).exp())
    },
};

/// The degrees of freedom of the numerator and of the denominator.
pub const FISHER: Distribution = Distribution {
    parameters: 2,
    admits: positive,
    tails: |x, a| {
        (x <= MAX_VARIATE)
            .then(|| incomplete_beta(a[0] / 2.0, a[1] / 2.0, a[0] * x.max(0.0), a[1]))?
    },
    quantile: |tails, a| FISHER.search(tails, f64::INFINITY, a),
    density: |x, a| {
        let (m, n, z) = (a[0] / 2.0, a[1] / 2.0, x * a[0] / a[1]);
        let logarithm = ln_power(z, m - 1.0) - (m + n) * z.ln_1p() - ln_beta(m, n)?;
        within(x >= 0.0, logarithm.exp() * m / n)
    },
};

/// Its square has Fisher's distribution.
pub const STUDENT: Distribution = Distribution {
    parameters: 1,
    admits: positive,
    tails: |x, a| Some(symmetric(x, (FISHER.tails)(x * x, &[1.0, a[0]])?[1] / 2.0)),
    quantile: |tails, a| {
        let square = |far: f64| (FISHER.quantile)([1.0 - 2.0 * far, 2.0 * far], &[1.0, a[0]]);
        either_side(tails, |far| square(far).map(f64::sqrt))
    },
    density: |x, a| {
        let logarithm = -(a[0] + 1.0) / 2.0 * (x * x / a[0]).ln_1p() - ln_beta(0.5, a[0] / 2.0)?;
        Some(logarithm.exp() / a[0].sqrt())
    },
};
