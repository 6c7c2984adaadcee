//! Special functions, element by element or over a run of orders.

use anyhow::{Result, ensure};
use complex_bessel::{
    airy as ai, airy_scaled, airyprime, airyprime_scaled, besseli, besseli_scaled, besselj,
    besselk, besselk_scaled, bessely, biry, biry_scaled, biryprime, biryprime_scaled,
};

use super::{GslArguments, default_fill, out_of_range, status};
use crate::dataset::{DataType, Field, Values};
use crate::expression::array::Array;
use crate::expression::functions::{Function, FunctionCall, function};
use crate::expression::interpreter::Interpreter;
use crate::expression::numerics::special::{
    airy, bessel, bessel_of_any_order, beta, carlson, digamma, elliptic, factorial,
    incomplete_gamma, legendre, legendre_within_one, ln_beta, modified, normal_density,
    normal_upper_tail, of_whole_order, scaled_airy, spherical_j, spherical_y, with_parity,
};

/// Arguments before a semicolon are orders, and are rounded to whole numbers.
macro_rules! special {
    ($name:literal, |$($order:ident)?; $($real:ident),*| $value:expr) => {{
        const ORDERS: usize = <[&str]>::len(&[$(stringify!($order))?]);
        const COUNT: usize = ORDERS + <[&str]>::len(&[$(stringify!($real)),*]);
        function($name, COUNT..=COUNT, |script, call| {
            elementwise(script, call, ORDERS, |arguments| {
                let &[$($order,)? $($real),*] = arguments else { return None };
                $(let $order = $order.round_ties_even();)?
                $value.into()
            })
        })
    }};
    ($name:literal, |$($real:ident),*| $value:expr) => { special!($name, |; $($real),*| $value) };
}

/// Its first argument is the last order or, if it has four, the first.
macro_rules! run {
    ($name:literal, $count:literal, $function:expr) => {
        function($name, $count..=$count, |script, call| run(script, call, $function))
    };
}

pub const FUNCTIONS: &[Function] = &[
    special!("gamma_inc_P", |a, x| Some(incomplete_gamma(a, x)?[0])),
    special!("gsl_sf_gamma_inc_P", |a, x| Some(incomplete_gamma(a, x)?[0])),
    special!("gsl_sf_gamma_inc_Q", |a, x| Some(incomplete_gamma(a, x)?[1])),
    special!("gsl_sf_gamma", |x| libm::tgamma(x)),
    special!("gsl_sf_lngamma", |x| libm::lgamma(x)),
    special!("gsl_sf_fact", |n;| factorial(n)),
    special!("gsl_sf_lnfact", |n;| libm::lgamma(n + 1.0)),
    special!("gsl_sf_beta", |a, b| beta(a, b)),
    special!("gsl_sf_lnbeta", |a, b| ln_beta(a, b)),
    special!("gsl_sf_psi", |x| digamma(x)),
    special!("gsl_sf_psi_int", |n;| digamma(n)),
    special!("gsl_sf_erf", |x| libm::erf(x)),
    special!("gsl_sf_erfc", |x| libm::erfc(x)),
    special!("gsl_sf_erf_Q", |x| normal_upper_tail(x)),
    special!("gsl_sf_erf_Z", |x| normal_density(x)),
    special!("gsl_sf_exp", |x| x.exp()),
    special!("gsl_sf_expm1", |x| x.exp_m1()),
    special!("gsl_sf_exprel", |x| if x == 0.0 { 1.0 } else { x.exp_m1() / x }),
    special!("gsl_sf_log", |x| x.ln()),
    special!("gsl_sf_log_abs", |x| x.abs().ln()),
    special!("gsl_sf_log_1plusx", |x| x.ln_1p()),
    special!("gsl_sf_airy_Ai", |x| airy(ai, x)),
    special!("gsl_sf_airy_Bi", |x| airy(biry, x)),
    special!("gsl_sf_airy_Ai_deriv", |x| airy(airyprime, x)),
    special!("gsl_sf_airy_Bi_deriv", |x| airy(biryprime, x)),
    special!("gsl_sf_airy_Ai_scaled", |x| scaled_airy(ai, airy_scaled, x)),
    special!("gsl_sf_airy_Bi_scaled", |x| scaled_airy(biry, biry_scaled, x)),
    special!("gsl_sf_airy_Ai_deriv_scaled", |x| scaled_airy(airyprime, airyprime_scaled, x)),
    special!("gsl_sf_airy_Bi_deriv_scaled", |x| scaled_airy(biryprime, biryprime_scaled, x)),
    special!("gsl_sf_bessel_J0", |x| libm::j0(x)),
    special!("gsl_sf_bessel_J1", |x| libm::j1(x)),
    special!("gsl_sf_bessel_Jn", |n; x| of_whole_order(libm::jn, n, x)),
    special!("gsl_sf_bessel_Jnu", |order, x| bessel_of_any_order(besselj, order, x)),
    special!("gsl_sf_bessel_Y0", |x| libm::y0(x)),
    special!("gsl_sf_bessel_Y1", |x| libm::y1(x)),
    special!("gsl_sf_bessel_Yn", |n; x| of_whole_order(libm::yn, n, x)),
    special!("gsl_sf_bessel_Ynu", |order, x| bessel_of_any_order(bessely, order, x)),
    special!("gsl_sf_bessel_I0", |x| modified(besseli, 0.0, x)),
    special!("gsl_sf_bessel_I1", |x| modified(besseli, 1.0, x)),
    special!("gsl_sf_bessel_In", |n; x| modified(besseli, n, x)),
    special!("gsl_sf_bessel_Inu", |order, x| bessel(besseli, order, x)),
    special!("gsl_sf_bessel_I0_scaled", |x| modified(besseli_scaled, 0.0, x)),
    special!("gsl_sf_bessel_I1_scaled", |x| modified(besseli_scaled, 1.0, x)),
    special!("gsl_sf_bessel_In_scaled", |n; x| modified(besseli_scaled, n, x)),
    special!("gsl_sf_bessel_Inu_scaled", |order, x| bessel(besseli_scaled, order, x)),
    special!("gsl_sf_bessel_K0", |x| bessel(besselk, 0.0, x)),
    special!("gsl_sf_bessel_K1", |x| bessel(besselk, 1.0, x)),
    special!("gsl_sf_bessel_Kn", |n; x| bessel(besselk, n.abs(), x)),
    special!("gsl_sf_bessel_Knu", |order, x| bessel(besselk, order, x)),
    special!("gsl_sf_bessel_K0_scaled", |x| bessel(besselk_scaled, 0.0, x)),
    special!("gsl_sf_bessel_K1_scaled", |x| bessel(besselk_scaled, 1.0, x)),
    special!("gsl_sf_bessel_Kn_scaled", |n; x| bessel(besselk_scaled, n.abs(), x)),
    special!("gsl_sf_bessel_Knu_scaled", |order, x| bessel(besselk_scaled, order, x)),
    special!("gsl_sf_bessel_j0", |x| spherical_j(0.0, x.abs())),
    special!("gsl_sf_bessel_j1", |x| with_parity(1.0, x, spherical_j(1.0, x.abs()))),
    special!("gsl_sf_bessel_j2", |x| spherical_j(2.0, x.abs())),
    special!("gsl_sf_bessel_jl", |l; x| spherical_j(l, x)),
    special!("gsl_sf_bessel_y0", |x| spherical_y(0.0, x)),
    special!("gsl_sf_bessel_y1", |x| spherical_y(1.0, x)),
    special!("gsl_sf_bessel_y2", |x| spherical_y(2.0, x)),
    special!("gsl_sf_bessel_yl", |l; x| spherical_y(l, x)),
    run!("gsl_sf_bessel_Jn_array", 4, |n, x| of_whole_order(libm::jn, n, x)),
    run!("gsl_sf_bessel_Yn_array", 4, |n, x| of_whole_order(libm::yn, n, x)),
    run!("gsl_sf_bessel_In_array", 4, |n, x| modified(besseli, n, x)),
    run!("gsl_sf_bessel_In_scaled_array", 4, |n, x| modified(besseli_scaled, n, x)),
    run!("gsl_sf_bessel_Kn_array", 4, |n, x| bessel(besselk, n, x)),
    run!("gsl_sf_bessel_Kn_scaled_array", 4, |n, x| bessel(besselk_scaled, n, x)),
    run!("gsl_sf_bessel_jl_array", 3, spherical_j),
    run!("gsl_sf_bessel_yl_array", 3, spherical_y),
    special!("gsl_sf_legendre_P1", |x| x),
    special!("gsl_sf_legendre_P2", |x| legendre(2.0, x)),
    special!("gsl_sf_legendre_P3", |x| legendre(3.0, x)),
    special!("gsl_sf_legendre_Pl", |l; x| legendre_within_one(l, x)),
    run!("gsl_sf_legendre_Pl_array", 3, legendre_within_one),
    // The library takes the square of the modulus.
    special!("gsl_sf_ellint_Kcomp", |k| elliptic(ellip::ellipk(k * k))),
    special!("gsl_sf_ellint_Ecomp", |k| elliptic(ellip::ellipe(k * k))),
    special!("gsl_sf_ellint_F", |phi, k| elliptic(ellip::ellipf(phi, k * k))),
    special!("gsl_sf_ellint_E", |phi, k| elliptic(ellip::ellipeinc(phi, k * k))),
    special!("gsl_sf_ellint_RC", |x, y| carlson(&[x, y], || ellip::elliprc(x, y))),
    special!("gsl_sf_ellint_RD", |x, y, z| carlson(&[x, y, z], || ellip::elliprd(x, y, z))),
    special!("gsl_sf_ellint_RF", |x, y, z| carlson(&[x, y, z], || ellip::elliprf(x, y, z))),
    special!("gsl_sf_ellint_RJ", |x, y, z, p| carlson(&[x, y, z, p], || ellip::elliprj(
        x, y, z, p
    ))),
];

/// As in NCO, a pole, an overflow or a value outside the domain gives the fill value.
fn elementwise(
    script: &mut Interpreter,
    call: FunctionCall,
    orders: usize,
    function: fn(&[f64]) -> Option<f64>,
) -> Result<Array> {
    let fill = default_fill();
    GslArguments::of(script, call, orders)?.apply(script, call.place, move |arguments| {
        function(arguments).map(|value| if value.is_finite() { value } else { fill })
    })
}

/// Replaces the first elements of the last argument, unless any of them would be undefined.
fn run(
    script: &mut Interpreter,
    call: FunctionCall,
    function: fn(f64, f64) -> Option<f64>,
) -> Result<Array> {
    let target = call.arguments.len() - 1;
    let first = if target == 3 { script.integer(&call.arguments[0])? } else { 0 };
    let last = script.integer(&call.arguments[target - 2])?;
    let x = call.array(script, target - 1)?;
    x.ensure_numeric()?;
    let x = script.calculator.number(&x)?;
    let (name, ram) = call.target(script, target)?;
    let old = script.whole_variable(&name)?;
    ensure!(old.ty() == DataType::Double, "{name} must be a double, not {}", old.ty());
    let Some(x) = x.map(|x| x.to_f64()).filter(|_| (0..=last).contains(&first)) else {
        return status(false);
    };
    let count = (last - first + 1) as usize;
    ensure!(count <= old.elements(), "{name} has {} elements, too few for {count}", old.elements());
    let value = |order: i64| {
        function(order as f64, x).ok_or_else(|| out_of_range(call.place, &[order as f64, x]))
    };
    let new: Vec<f64> = (first..=last).map(value).collect::<Result<_>>()?;
    if !new.iter().all(|value| value.is_finite()) {
        return status(false);
    }
    let replace = move |mut inputs: Vec<Values>| {
        let mut values = inputs.swap_remove(0).into_native();
        values.as_mut_slice()[..count].copy_from_slice(&new);
        Ok(values)
    };
    let axes = old.axes.clone();
    let result = script.calculator.moved(old, axes, |graph, values| {
        graph.whole(&[values], DataType::Double, values.shape(), replace)
    })?;
    script.assign_whole(&name, ram, None, Array { in_range: false, ..result }, call.place)?;
    status(true)
}
