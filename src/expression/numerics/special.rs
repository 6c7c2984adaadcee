//! Special functions: the libraries', held to their domains and to where they are accurate.

use std::f64::consts::{FRAC_2_SQRT_PI, PI, SQRT_2};

use complex_bessel::{Error, besselj, bessely};
use num_complex::Complex64;
use statrs::function::{beta, gamma};

pub const UNDEFINED: Option<f64> = Some(f64::NAN);

/// The order of a Bessel function or a polynomial, which costs a step each.
const MAX_ORDER: f64 = 1e4;
/// Bessel and Airy functions lose a digit for each of their phase's.
const MAX_PHASE: f64 = 1e6;
/// Beyond these, differences of the logarithms of gamma functions lose too many digits.
const MIN_SHAPE: f64 = 1e-4;
const MAX_SHAPE: f64 = 1e6;
/// The continued fraction of the incomplete beta function is cut short beyond this.
const MAX_LESSER_SHAPE: f64 = 1e4;
/// A small shape magnifies the error that a large one brings.
const MAX_SHAPE_RATIO: f64 = 2e6;
/// Carlson's integrals converge for arguments between this and its reciprocal.
const MAX_CARLSON: f64 = 1e20;

type Bessel = fn(f64, Complex64) -> Result<Complex64, Error>;
type Airy = fn(Complex64) -> Result<Complex64, Error>;

/// Refuses parameters of the gamma and beta functions that would cost too many digits.
pub fn held(shapes: &[f64]) -> Option<()> {
    shapes.iter().all(|shape| (MIN_SHAPE..=MAX_SHAPE).contains(shape)).then_some(())
}

pub fn factorial(n: f64) -> f64 {
    if n < 0.0 { f64::NAN } else { libm::tgamma(n + 1.0) }
}

pub fn digamma(x: f64) -> f64 {
    // The library's own reflection loses digits near the poles.
    let reflection = if x < 0.0 { PI / (PI * (x - x.round())).tan() } else { 0.0 };
    gamma::digamma(if x < 0.0 { 1.0 - x } else { x }) - reflection
}

/// The logarithm of the beta function's magnitude, and its sign.
fn signed_ln_beta(a: f64, b: f64) -> Option<(f64, f64)> {
    if [a, b].iter().any(|&it| it <= 0.0 && it.fract() == 0.0) {
        return Some((f64::NAN, 1.0));
    }
    held(&[a.abs(), b.abs()])?;
    let [a, b, sum] = [a, b, a + b].map(libm::lgamma_r);
    Some((a.0 + b.0 - sum.0, (a.1 * b.1 * sum.1).into()))
}

pub fn beta(a: f64, b: f64) -> Option<f64> {
    signed_ln_beta(a, b).map(|(logarithm, sign)| sign * logarithm.exp())
}

pub fn ln_beta(a: f64, b: f64) -> Option<f64> {
    signed_ln_beta(a, b).map(|(logarithm, sign)| logarithm + sign.ln())
}

/// The regularised incomplete gamma function, and 1 less it.
pub fn incomplete_gamma(a: f64, x: f64) -> Option<[f64; 2]> {
    if a <= 0.0 || x < 0.0 {
        return Some([f64::NAN; 2]);
    }
    held(&[a])?;
    Some(match x {
        0.0 => [0.0, 1.0],
        f64::INFINITY => [1.0, 0.0],
        _ if x < a.max(1.0) => with_complement(gamma::gamma_lr(a, x)),
        // The library's continued fraction overflows where the result has underflowed to 0.
        _ if x > 1e3 * MAX_SHAPE => [1.0, 0.0],
        _ => reversed(with_complement(gamma::gamma_ur(a, x))),
    })
}

/// The regularised incomplete beta function at `x / (x + y)`, and 1 less it. `a` and `b` are
/// positive, and `x` and `y` not negative.
pub fn incomplete_beta(a: f64, b: f64, x: f64, y: f64) -> Option<[f64; 2]> {
    let (lesser, greater) = (a.min(b), a.max(b));
    held(&[a, b]).filter(|()| lesser <= MAX_LESSER_SHAPE && greater <= lesser * MAX_SHAPE_RATIO)?;
    let lower = |a, b, x| beta::checked_beta_reg(a, b, x).ok().map(with_complement);
    // Each tail is computed from the end that it is near, where no digit of the place is lost.
    match x * (b + 1.0) < y * (a + 1.0) {
        true => lower(a, b, x / (x + y)),
        false => lower(b, a, y / (x + y)).map(reversed),
    }
}

fn with_complement(p: f64) -> [f64; 2] {
    [p, 1.0 - p]
}

pub fn reversed([p, q]: [f64; 2]) -> [f64; 2] {
    [q, p]
}

pub fn normal_density(x: f64) -> f64 {
    (-0.5 * x * x).exp() * FRAC_2_SQRT_PI / (2.0 * SQRT_2)
}

pub fn normal_upper_tail(x: f64) -> f64 {
    0.5 * libm::erfc(x / SQRT_2)
}

/// `jn` or `yn` of the C library.
pub fn of_whole_order(function: fn(i32, f64) -> f64, n: f64, x: f64) -> Option<f64> {
    (n.abs() <= MAX_ORDER).then(|| function(n as i32, x))
}

/// J or Y.
pub fn bessel_of_any_order(function: Bessel, order: f64, x: f64) -> Option<f64> {
    if x < 0.0 {
        return UNDEFINED;
    }
    (order.abs() <= MAX_ORDER && x <= MAX_PHASE).then(|| real_part(function(order, x.into())))?
}

/// A Bessel function whose order may not be negative.
pub fn bessel(function: Bessel, order: f64, x: f64) -> Option<f64> {
    if order < 0.0 { UNDEFINED } else { bessel_of_any_order(function, order, x) }
}

/// I of whole order, for either sign of the order and of the argument.
pub fn modified(function: Bessel, n: f64, x: f64) -> Option<f64> {
    with_parity(n, x, bessel(function, n.abs(), x.abs()))
}

/// A function of whole order that is even or odd as its order is.
pub fn with_parity(n: f64, x: f64, of_magnitude: Option<f64>) -> Option<f64> {
    of_magnitude.map(|value| if x < 0.0 && n % 2.0 != 0.0 { -value } else { value })
}

pub fn spherical_j(l: f64, x: f64) -> Option<f64> {
    if x == 0.0 && l >= 0.0 { Some(f64::from(l == 0.0)) } else { spherical(besselj, l, x) }
}

pub fn spherical_y(l: f64, x: f64) -> Option<f64> {
    spherical(bessely, l, x)
}

fn spherical(cylindrical: Bessel, l: f64, x: f64) -> Option<f64> {
    Some(bessel(cylindrical, l + 0.5, x)? * (PI / 2.0).sqrt() / x.sqrt())
}

/// Only the side that grows or decays is scaled.
pub fn scaled_airy(plain: Airy, scaled: Airy, x: f64) -> Option<f64> {
    airy(if x > 0.0 { scaled } else { plain }, x)
}

pub fn airy(function: Airy, x: f64) -> Option<f64> {
    (x.abs().powf(1.5) <= MAX_PHASE).then(|| real_part(function(x.into())))?
}

fn real_part(result: Result<Complex64, Error>) -> Option<f64> {
    match result {
        Ok(value) => Some(value.re),
        Err(Error::InvalidInput | Error::Overflow) => UNDEFINED,
        Err(Error::TotalPrecisionLoss | Error::ConvergenceFailure) => None,
    }
}

/// By Bonnet's recursion.
pub fn legendre(l: f64, x: f64) -> Option<f64> {
    let step = |(before, last): (f64, f64), n: u32| {
        let n = f64::from(n);
        (last, ((2.0 * n + 1.0) * x * last - n * before) / (n + 1.0))
    };
    (l <= MAX_ORDER).then(|| (0..l as u32).fold((0.0, 1.0), step).1)
}

pub fn legendre_within_one(l: f64, x: f64) -> Option<f64> {
    if l < 0.0 || x.abs() > 1.0 { UNDEFINED } else { legendre(l, x) }
}

/// The library fails only outside an integral's domain.
pub fn elliptic(integral: Result<f64, &str>) -> f64 {
    integral.unwrap_or(f64::NAN)
}

pub fn carlson(arguments: &[f64], integral: impl Fn() -> Result<f64, &'static str>) -> Option<f64> {
    if arguments.iter().any(|&argument| argument < 0.0) {
        return UNDEFINED;
    }
    let is_held = |&it: &f64| it == 0.0 || (1.0 / MAX_CARLSON..=MAX_CARLSON).contains(&it);
    arguments.iter().all(is_held).then(|| elliptic(integral()))
}
