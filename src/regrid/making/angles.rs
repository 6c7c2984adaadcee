//! Functions of angles that are mostly small, where a short series gives every digit sooner than
//! the library does.

const MAX_SERIES: f64 = 0.03;

#[inline(always)]
fn odd_series(x: f64, [a, b, c, d]: [f64; 4], otherwise: fn(f64) -> f64) -> f64 {
    let square = x * x;
    match x.abs() < MAX_SERIES {
        true => x + x * square * ((a + square * b) + square * square * (c + square * d)),
        false => otherwise(x),
    }
}

#[inline(always)]
pub fn sin(x: f64) -> f64 {
    odd_series(x, [-1.0 / 6.0, 1.0 / 120.0, -1.0 / 5040.0, 1.0 / 362_880.0], f64::sin)
}

#[inline(always)]
pub fn tan(x: f64) -> f64 {
    odd_series(x, [1.0 / 3.0, 2.0 / 15.0, 17.0 / 315.0, 62.0 / 2835.0], f64::tan)
}

#[inline(always)]
pub fn atan(x: f64) -> f64 {
    odd_series(x, [-1.0 / 3.0, 1.0 / 5.0, -1.0 / 7.0, 1.0 / 9.0], f64::atan)
}
