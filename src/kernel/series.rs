//! Statistics of one short series, in which NaN marks a missing value.

/// The values that are not missing.
pub fn present(values: &[f32]) -> impl Iterator<Item = f64> + Clone {
    values.iter().filter(|value| !value.is_nan()).map(|&value| f64::from(value))
}

pub fn mean(values: impl Iterator<Item = f64>) -> f64 {
    let (sum, count) = values.fold((0.0, 0.0), |(sum, count), value| (sum + value, count + 1.0));
    sum / count
}

pub fn extremes(values: &[f32]) -> (f64, f64) {
    let least = values
        .iter()
        .fold(f32::INFINITY, |least, &value| if value < least { value } else { least });
    let most = values
        .iter()
        .fold(f32::NEG_INFINITY, |most, &value| if value > most { value } else { most });
    (least.into(), most.into())
}

/// Where the quantile `q` of `count` sorted values lies: the position below it, and how far it is
/// toward the next.
pub fn quantile_position(count: usize, q: f64) -> (usize, f64) {
    let position = q * (count - 1) as f64;
    // Snap to a whole position, since q is inexact and a tiny error would change a strict comparison.
    let position =
        if (position - position.round()).abs() < 1e-9 { position.round() } else { position };
    (position as usize, position.fract())
}

pub fn interpolate(below: f64, above: f64, fraction: f64) -> f64 {
    if fraction == 0.0 || below == above { below } else { below + fraction * (above - below) }
}

/// The linearly interpolated quantile of values that are sorted and not empty.
pub fn quantile(sorted: &[f64], q: f64) -> f64 {
    let (at, fraction) = quantile_position(sorted.len(), q);
    interpolate(sorted[at], sorted[(at + 1).min(sorted.len() - 1)], fraction)
}

/// A least-squares line.
pub struct LineFit {
    pub slope: f64,
    pub count: usize,
    /// The sum of the squared departures of x from its mean.
    pub x_squares: f64,
    pub residual_squares: f64,
}

/// Fits the pairs in which neither value is missing. A constant y gives a slope of exactly zero.
pub fn fit_line(x: impl Iterator<Item = f64> + Clone, y: &[f32]) -> LineFit {
    let pairs = x.zip(y).map(|(x, &y)| (x, f64::from(y))).filter(|(x, y)| !(x + y).is_nan());
    let (count, x_sum, y_sum) =
        pairs.clone().fold((0, 0.0, 0.0), |(n, xs, ys), (x, y)| (n + 1, xs + x, ys + y));
    let (x_mean, y_mean) = (x_sum / count as f64, y_sum / count as f64);
    let centred = pairs.map(|(x, y)| (x - x_mean, y - y_mean));
    let (x_squares, products) =
        centred.clone().fold((0.0, 0.0), |(xx, xy), (x, y)| (xx + x * x, xy + x * y));
    let slope = products / x_squares;
    let residual_squares = centred.map(|(x, y)| (y - slope * x) * (y - slope * x)).sum();
    LineFit { slope, count, x_squares, residual_squares }
}

const QUARTIC_TERMS: usize = 5;

/// The least-squares quartic in time, from the first step with a value to the last, and NaN
/// outside them. Returns false, leaving all NaN, if too few values leave a residual.
pub fn fit_quartic(series: &[f32], fitted: &mut Vec<f64>) -> bool {
    fitted.clear();
    fitted.resize(series.len(), f64::NAN);
    let is_present = |value: &f32| !value.is_nan();
    let (Some(first), Some(last)) =
        (series.iter().position(is_present), series.iter().rposition(is_present))
    else {
        return false;
    };
    // Time scaled to [-1, 1] keeps the normal equations well conditioned, and departures from the
    // first value make the fit of a constant exact.
    let (scale, origin) = (2.0 / (last - first) as f64, f64::from(series[first]));
    let time = |step: usize| (step - first) as f64 * scale - 1.0;
    let (mut moments, mut terms) = ([0.0; 2 * QUARTIC_TERMS - 1], [0.0; QUARTIC_TERMS]);
    for (step, &value) in series.iter().enumerate().filter(|(_, value)| is_present(value)) {
        let (t, y) = (time(step), f64::from(value) - origin);
        let (t2, t3) = (t * t, t * t * t);
        let t4 = t2 * t2;
        let powers = [1.0, t, t2, t3, t4, t4 * t, t4 * t2, t4 * t3, t4 * t4];
        moments.iter_mut().zip(powers).for_each(|(moment, power)| *moment += power);
        terms.iter_mut().zip(powers).for_each(|(term, power)| *term += power * y);
    }
    if moments[0] <= QUARTIC_TERMS as f64 {
        return false;
    }
    solve(
        std::array::from_fn(|row| std::array::from_fn(|column| moments[row + column])),
        &mut terms,
    );
    for (step, value) in fitted.iter_mut().enumerate().take(last + 1).skip(first) {
        *value = origin + terms.iter().rev().fold(0.0, |sum, term| sum * time(step) + term);
    }
    true
}

/// Gauss-Jordan elimination, which needs no pivoting on a positive definite matrix.
fn solve<const N: usize>(mut matrix: [[f64; N]; N], values: &mut [f64; N]) {
    for pivot in 0..N {
        let pivot_row = matrix[pivot];
        for row in (0..N).filter(|&row| row != pivot) {
            let factor = matrix[row][pivot] / pivot_row[pivot];
            matrix[row]
                .iter_mut()
                .zip(pivot_row)
                .for_each(|(entry, above)| *entry -= factor * above);
            values[row] -= factor * values[pivot];
        }
    }
    values.iter_mut().enumerate().for_each(|(row, value)| *value /= matrix[row][row]);
}
