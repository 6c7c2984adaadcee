//! Random numbers of distributions that are not drawn through their quantiles.

use super::Generator;
use super::special::UNDEFINED;

/// Trials of a binomial draw, whose test takes differences of the logarithms of factorials.
const MAX_TRIALS: f64 = 1e8;
/// Successes of a Pascal draw, which cost a step each.
const MAX_SUCCESSES: f64 = 1e6;

/// Two independent unit Gaussians, by Marsaglia's polar method.
pub fn gaussians(generator: &mut Generator) -> [f64; 2] {
    loop {
        let [x, y] = [(); 2].map(|()| 2.0 * generator.positive() - 1.0);
        let square = x * x + y * y;
        if square > 0.0 && square <= 1.0 {
            return [x, y].map(|it| it * (-2.0 * square.ln() / square).sqrt());
        }
    }
}

/// The trials up to and including the first success.
pub fn geometric(generator: &mut Generator, p: f64) -> f64 {
    if p <= 0.0 || p > 1.0 {
        return f64::NAN;
    }
    (generator.positive().ln() / (-p).ln_1p()).floor() + 1.0
}

/// The failures before `n` successes.
pub fn pascal(generator: &mut Generator, p: f64, n: f64) -> Option<f64> {
    if n < 1.0 {
        return UNDEFINED;
    }
    (n <= MAX_SUCCESSES).then(|| (0..n as u32).map(|_| geometric(generator, p) - 1.0).sum())
}

/// The successes in `n` trials.
pub fn binomial(generator: &mut Generator, p: f64, n: f64) -> Option<f64> {
    /// From this mean on, rejection is quicker than a search.
    const MIN_MEAN_TO_REJECT: f64 = 14.0;
    match () {
        () if !(0.0..=1.0).contains(&p) || n < 0.0 => UNDEFINED,
        () if n > MAX_TRIALS => None,
        () if n == 0.0 => Some(0.0),
        () if p > 0.5 => Some(n - binomial(generator, 1.0 - p, n)?),
        () if n * p < MIN_MEAN_TO_REJECT => Some(binomial_by_search(generator.uniform(), p, n)),
        () => Some(binomial_by_rejection(generator, p, n)),
    }
}

fn binomial_by_search(mut rest: f64, p: f64, n: f64) -> f64 {
    let (mut k, mut chance) = (0.0, (n * (-p).ln_1p()).exp());
    while rest >= chance && chance > 0.0 && k < n {
        rest -= chance;
        chance *= p / (1.0 - p) * (n - k) / (k + 1.0);
        k += 1.0;
    }
    k
}

/// Kachitvichyanukul and Schmeiser's BTPE (Communications of the ACM 31, 1988), without its
/// squeezes. The hat is a triangle, two parallelograms and two exponential tails.
fn binomial_by_rejection(generator: &mut Generator, p: f64, n: f64) -> f64 {
    let (q, peak) = (1.0 - p, n * p + p);
    let mode = peak.floor();
    let triangle = (2.195 * (n * p * q).sqrt() - 4.6 * q).floor() + 0.5;
    let (middle, height) = (mode + 0.5, 0.134 + 20.5 / (15.3 + mode));
    let (left, right) = (middle - triangle, middle + triangle);
    let [left_rate, right_rate] = [(peak - left) / (peak - left * p), (right - peak) / (right * q)]
        .map(|rate| rate * (1.0 + rate / 2.0));
    // The area of each part with those before it.
    let body = triangle * (1.0 + 2.0 * height);
    let left_tail = body + height / left_rate;
    let whole = left_tail + height / right_rate;
    let ln_chance = |k: f64| k * (p / q).ln() - libm::lgamma(k + 1.0) - libm::lgamma(n - k + 1.0);
    loop {
        let (u, v) = (generator.uniform() * whole, generator.uniform());
        let (x, level) = if u <= triangle {
            return (middle - triangle * v + u).floor();
        } else if u <= body {
            let x = left + (u - triangle) / height;
            (x, v * height + 1.0 - (x - middle).abs() / triangle)
        } else if u <= left_tail {
            (left + v.ln() / left_rate, v * (u - body) * left_rate)
        } else {
            (right - v.ln() / right_rate, v * (u - left_tail) * right_rate)
        };
        let k = x.floor();
        if (0.0..=n).contains(&k) && level.ln() <= ln_chance(k) - ln_chance(mode) {
            return k;
        }
    }
}
