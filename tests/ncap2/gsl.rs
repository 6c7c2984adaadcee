//! The `gsl_` functions, against NCO's, scipy and worked examples.

use crate::support::{Dir, assert_close, list};

const INPUT: &str = r#"
dimensions: time = UNLIMITED; lat = 2; lon = 4; lon_grd = 5; rgn = 2;
variables:
  double time(time); time:units = "days since 2000-01-01";
  float lon(lon); lon:units = "degrees_east";
  float sst(time, lat, lon); sst:units = "K"; sst:_FillValue = -999.f;
  float snd(time, rgn);
  double D(lat, lon); D:long_name = "depth";
  float F(lon); F:_FillValue = -99.f; F:units = "m";
  short S(lon);
data:
  time = 1, 2, 3, 4, 5, 6, 7, 8, 9, 10; lon = 0, 90, 180, 270; sst = SST;
  snd = 3, 9, 1, 7, 4, 8, 1, 4, 5, 5, 9, 6, 2, 2, 6, 3, 5, 1, 8, 2;
  D = 1, 2, 3, 4, 5, 6, 7, 8.5; F = 0.5, _, -1, 2.5; S = 1, 2, 4, 8;
"#;

/// Types, dimensions and attributes are the same, and values are to ten digits.
const COMPARE: &str = "
import glob, netCDF4, numpy as np
wrong = []
for path in glob.glob('theirs*.nc'):
    theirs, ours = netCDF4.Dataset(path), netCDF4.Dataset(path.replace('theirs', 'ours'))
    assert set(ours.variables) == set(theirs.variables), (path, ours.variables.keys())
    for name, want in theirs.variables.items():
        got, label = ours[name], f'{name} in {path}'
        got.set_auto_mask(False), want.set_auto_mask(False)
        form = lambda v: (v.dtype, v.dimensions, {key: repr(v.getncattr(key)) for key in v.ncattrs()})
        if form(got) != form(want) or not np.allclose(got[:], want[:], rtol=1e-10, atol=1e-14, equal_nan=True):
            differ = ~np.isclose(got[:], want[:], rtol=1e-10, atol=1e-14, equal_nan=True)
            wrong.append(f'{label}: {form(got)} {got[:][differ][:5]}, not {form(want)} {want[:][differ][:5]} at {np.flatnonzero(differ)[:5]}')
assert not wrong, '\\n'.join(wrong)
";

fn input() -> Dir {
    let dir = Dir::new();
    let sst = list((0..80).map(|at| 280 + at * at % 17 + at / 8));
    dir.ncgen("in.nc", "nc3", &INPUT.replace("SST", &sst));
    dir
}

/// Each script comes after the variables of its environment.
fn agree(scripts: &[(&str, &str)]) {
    let dir = input();
    for (index, (environment, script)) in scripts.iter().enumerate() {
        dir.write("s.nco", format!("{script};\n"));
        let command = |side| format!("{environment} ncap2 -h -v -S s.nco in.nc {side}{index}.nc");
        let (theirs, ours) = (dir.peer(&command("theirs")), dir.ok(&command("ours")));
        assert_eq!((ours.stdout, ours.stderr), (theirs.stdout, String::new()), "{script}");
    }
    dir.python(COMPARE);
}

/// A statement for each of the names, which stands for `NAME` in `call`.
fn each(names: &str, call: &str) -> String {
    let statement = |name| format!("{name}_={};", call.replace("NAME", name));
    names.split_whitespace().map(statement).collect()
}

#[test]
fn special_functions_and_distributions_are_nco_s() {
    let of_one = each(
        "gamma lngamma psi erf erfc erf_Q erf_Z exp expm1 exprel log log_abs log_1plusx fact
         airy_Ai airy_Bi airy_Ai_deriv airy_Bi_deriv airy_Ai_scaled airy_Bi_scaled airy_Ai_deriv_scaled airy_Bi_deriv_scaled
         bessel_J0 bessel_J1 bessel_Y0 bessel_Y1 bessel_I0 bessel_I1 bessel_K0 bessel_K1 bessel_I0_scaled bessel_I1_scaled
         bessel_K0_scaled bessel_K1_scaled bessel_j0 bessel_j1 bessel_j2 bessel_y0 bessel_y1 bessel_y2
         legendre_P1 legendre_P2 legendre_P3 ellint_Kcomp",
        "gsl_sf_NAME(x)",
    );
    let of_two = each(
        "bessel_Jn bessel_Yn bessel_In bessel_Kn bessel_In_scaled bessel_Kn_scaled bessel_jl bessel_yl legendre_Pl
         bessel_Ynu bessel_Inu bessel_Knu bessel_Inu_scaled bessel_Knu_scaled gamma_inc_P gamma_inc_Q",
        "gsl_sf_NAME(3,x)",
    ) + &each("beta lnbeta ellint_RC ellint_F ellint_E", "gsl_sf_NAME(x,0.7)") + "a=gsl_sf_lnfact(S); b=gsl_sf_ellint_Ecomp(D/9); c=gsl_sf_bessel_Jnu(x,2.5)";
    let members = |names: &str, parameters: &str| -> String {
        let family = |name| {
            each(&format!("{name}_P {name}_Q"), &format!("gsl_cdf_NAME(D/9{parameters})"))
                + &each(
                    &format!("{name}_Pinv {name}_Qinv"),
                    &format!("float(gsl_cdf_NAME(D/9{parameters}))"),
                )
                + &each(name, &format!("gsl_ran_NAME_pdf(D/9{parameters})"))
        };
        names.split_whitespace().map(family).collect()
    };
    let families = members("ugaussian", "")
        + &members("cauchy chisq exponential gaussian laplace logistic rayleigh tdist", ",2.5")
        + &members("beta flat gamma gumbel1 gumbel2 lognormal pareto weibull", ",0.4,3")
        + &members("fdist", ",1.4,3");
    agree(&[
        ("", "lon_in[lon]={-1.,0.1,0,2}; a=gsl_sf_gamma(lon_in); b=gsl_sf_bessel_Jn(2,lon_in);
              n_in[lon]={0,1,2,3}; c=gsl_sf_bessel_Jn(n_in,0.5); d=gsl_sf_bessel_Jn(n_in,sst);
              e=gsl_sf_ellint_RD(0.5,time,snd); f=gsl_sf_gamma(F); g=gsl_sf_gamma(lon);
              h=gsl_sf_ellint_RJ(S,D,1,2); i=gsl_sf_ellint_RF(D,1,2); j=gsl_cdf_tdist_P(F,3); k=gsl_sf_bessel_Jn(1.6,1.f)"),
        ("", "b1=lon.double(); x=0.5; status=gsl_sf_bessel_Jn_array(1,4,x,&b1); print(status);
              a1=time.double(); s=gsl_sf_legendre_Pl_array(a1.size()-1,0.3,&a1); c=D; t=gsl_sf_legendre_Pl_array(3,1.5,&c);
              d=D; gsl_sf_bessel_Yn_array(1,3,x,&d); e=D; gsl_sf_bessel_In_array(0,5,x,&e); f=D; gsl_sf_bessel_Kn_array(2,3,x,&f);
              g=D; gsl_sf_bessel_In_scaled_array(0,2,x,&g); h=D; gsl_sf_bessel_Kn_scaled_array(0,2,x,&h);
              i=D; gsl_sf_bessel_jl_array(4,x,&i); j=D; gsl_sf_bessel_yl_array(4,x,&j)"),
        ("", &format!("x[time]={{-7.3,-2,-1,-0.4,0,0.3,1,2,6.7,25}}; {of_one}{of_two}")),
        ("", &families),
    ]);
}

#[test]
fn curves_and_fits_are_nco_s() {
    let curves: String =
        ["linear", "polynomial", "cspline", "cspline_periodic", "akima", "akima_periodic"]
            .map(|kind| {
                format!(
                    "gsl_interp_{kind}(&c,time^1.5,snd(:,0)); {kind}=gsl_spline_eval(c,x);
             gsl_interp_{kind}(&c,time,y); {kind}_corner=gsl_spline_eval(c,x/3);"
                )
            })
            .concat();
    agree(&[
        ("", "x_in[$lon]={1.0,2.0,3.0,4.0}; y_in[$lon]={1.1,1.2,1.5,1.8}; gsl_interp_cspline(&ram_sp,x_in,y_in);
              x_out[$lon_grd]={1.1,2.0,3.0,3.1,3.99}; y_out=gsl_spline_eval(ram_sp,x_out); y2=gsl_spline_eval(ram_sp,1.3);
              y3=gsl_spline_eval(ram_sp,0.0); a=gsl_spline_eval(ram_sp,F); b=gsl_spline_eval(ram_sp,D); ram_delete(ram_sp); print(y_out);
              gsl_interp_linear(&gappy,S,F); c=gsl_spline_eval(gappy,S*1.2)"),
        ("", &format!("defdim(\"n\",70); x=array(0.,0.47,$n); y[time]={{1.,1,1,1,2,3,4,7,2,1}}; {curves}")),
        ("", "defdim(\"d1\",10); xin[d1]={1,2,3,4,5,6,7,8,9,10.0}; yin[d1]={3.1,6.2,9.1,12.2,15.1,18.2,21.3,24.0,27.0,30.0};
              gsl_fit_linear(xin,1,yin,1,$d1.size,&c0,&c1,&cov00,&cov01,&cov11,&sumsq); print(c0); print(c1);
              defdim(\"e1\",4); xout[e1]={1.0,3.0,4.0,11}; yout[e1]=0.0; yout=gsl_fit_linear_est(xout,c0,c1,cov00,cov01,cov11,sumsq);
              s=gsl_fit_wlinear(time,2,snd-1.5,1,snd*time,3,5,&w0,&w1,&w2,&w3,&w4,&w5); gsl_fit_mul(lon,1,S,1,4,&m0,&m1,&m2);
              gsl_fit_wmul(lon,1,D,2,S,1,4,&n0,&n1,&n2); e=gsl_fit_mul_est(F,m0,m1)"),
        ("", "c0[$lat,$lon]=0.; c1=c0; sdv=c0; covxy=c0;
              for(i=0;i<$lat.size;i++) for(j=0;j<$lon.size;j++) {
                gsl_fit_linear(time,1,sst(:,i,j),1,$time.size,&tc0,&tc1,&cov00,&cov01,&cov11,&sumsq); c0(i,j)=tc0; c1(i,j)=tc1;
                covxy(i,j)=gsl_stats_covariance(time,1,$time.size,double(sst(:,i,j)),1,$time.size);
                sdv(i,j)=gsl_stats_sd(sst(:,i,j),1,$time.size);
              }
              *r=covxy/(gsl_stats_sd(time,1,$time.size)*sdv); *t=r/sqrt((1-r^2)/($time.size-2));
              pval=abs(gsl_cdf_tdist_P(t,$time.size-2)-gsl_cdf_tdist_P(-t,$time.size-2))"),
    ]);
}

#[test]
fn statistics_are_nco_s() {
    let plain = "mean variance sd absdev skew kurtosis min max min_index max_index lag1_autocorrelation median_from_sorted_data";
    let others = each(
        "variance_m variance_with_fixed_mean sd_m sd_with_fixed_mean absdev_m lag1_autocorrelation_m quantile_from_sorted_data",
        "gsl_stats_NAME(D,1,7,0.3)",
    ) + &each(
        "wmean wvariance wsd wabsdev wskew wkurtosis",
        "gsl_stats_NAME(S-2.,1,D^2,1,8)",
    ) + &each(
        "wvariance_m wvariance_with_fixed_mean wsd_m wsd_with_fixed_mean wabsdev_m",
        "gsl_stats_NAME(D,2,1/D,1,4,2.5)",
    ) + &each("wskew_m_sd wkurtosis_m_sd", "gsl_stats_NAME(D,2,1/D,1,4,2.5,1.5)")
        + &each("covariance correlation", "gsl_stats_NAME(double(lon),1,8,D.permute($1,$0),1,8)")
        + &each("pvariance ttest", "gsl_stats_NAME(time,1,10,time^2,1,6)");
    agree(&[
        ("", &each(plain, "gsl_stats_NAME(sst)")),
        ("", &each(plain, "gsl_stats_NAME(int(snd),3)")),
        ("", &others),
        ("", "a1[time]={1,2,3,4,5,6,7,8,9,10}; a=gsl_stats_mean(a1,1,10); print(a); b=gsl_stats_variance(a1,4,3); c=gsl_stats_kurtosis(a1,3,2);
              defdim(\"r1\",2000); data[r1]=1.0; data=10.0*gsl_rng_uniform(data); weight=(data>4.0);
              wmean=gsl_stats_wmean(weight,1,data,1,$r1.size); wsd=gsl_stats_wsd(weight,1,data,1,$r1.size); dmin=data.gsl_stats_min();
              foo=gsl_stats_median_from_sorted_data(sst.sort()); print(foo)"),
    ]);
}

#[test]
fn random_numbers_are_nco_s() {
    let draws = "defdim(\"n\",5000); p=array(0.001,0.000199,$n); a=gsl_rng_uniform_int(int(p*1e4)); top=gsl_rng_max(); low=gsl_rng_min();
        b=gsl_ran_binomial(p,30); c=gsl_ran_binomial(p,1000); d=gsl_rng_uniform(F); e=gsl_ran_exponential(F); time=10.0*gsl_rng_uniform(time);"
        .to_owned()
        + &each("rng_uniform rng_uniform_pos ran_ugaussian ran_gaussian ran_exponential ran_logistic ran_rayleigh ran_bernoulli ran_geometric", "gsl_NAME(p)")
        + &each("flat lognormal gumbel1 gumbel2 pareto weibull", "gsl_ran_NAME(p+1,3)");
    agree(&[
        ("NCOPS_AS_STORED=1", &draws),
        ("NCOPS_AS_STORED=1 GSL_RNG_SEED=0x2a GSL_RNG_TYPE=mt19937", &draws),
        ("NCOPS_AS_STORED=1 GSL_RNG_SEED=10 GSL_RNG_TYPE=ranlux", &format!("{draws} whole=gsl_rng_get(p)")),
        ("NCOPS_AS_STORED=1", "defdim(\"b1\",1000); b1[$b1]=0.8; b2_avg=gsl_ran_exponential(b1).avg(); b3=gsl_ran_gaussian(b1); b3_rms=b3.rms();
              b4[$b1]=10.0; b5[$b1]=20.0; b6=gsl_ran_flat(b4,b5); defdim(\"out\",15); a1[$out]=0.5; a2=gsl_ran_binomial(a1,30).sort()"),
        ("GSL_RNG_TYPE=ranlux", "a=gsl_rng_get(sst)"),
    ]);
}

#[test]
fn two_fields_of_noise_are_independent() {
    let dir = input();
    let script = "defdim(\"n\",10000); s[$n]=1.0; u=gsl_ran_gaussian(s); v=gsl_ran_gaussian(s); r=(u*v).avg()";
    for generator in ["mt19937", "ranlux"] {
        dir.ok(&format!("GSL_RNG_TYPE={generator} ncap2 -O -v -s '{script}' in.nc out.nc"));
        // Four standard errors of a correlation of 10,000 pairs.
        assert!(dir.values("out.nc", "r")[0].abs() < 0.04);
    }
}

#[test]
fn values_are_scipy_s_over_every_range_that_is_accepted() {
    let dir = Dir::new();
    dir.write("ranges.py", include_str!("ranges.py"));
    dir.python(&format!(
        "import ranges, subprocess
ranges.write()
subprocess.run([{:?}, '-v', '-S', 's.nco', 'in.nc', 'out.nc'], check=True)
ranges.check()",
        env!("CARGO_BIN_EXE_ncap2")
    ));
}

#[test]
fn what_cannot_be_computed_is_refused() {
    let dir = input();
    for (script, advice) in [
        ("gsl_sf_zeta(2)", "gsl_sf_zeta is not supported"),
        ("gsl_sf_bessel_Jn(20000,lon)", "accurately for (20000.0, 0.0)"),
        ("gsl_sf_bessel_Jnu(0.5,2e6)", "accurately"),
        ("gsl_sf_airy_Ai(-2e4)", "accurately"),
        ("gsl_sf_gamma_inc_P(1e7,1e7)", "accurately"),
        ("gsl_sf_beta(1e9,1)", "accurately"),
        ("gsl_sf_ellint_RJ(1e-40,1e-40,1,1e40)", "accurately"),
        ("gsl_cdf_beta_P(0.5,1e5,1e5)", "accurately"),
        ("gsl_cdf_tdist_Qinv(1e-90,1)", "accurately"),
        ("gsl_sf_bessel_Jn(S,time)", "do not conform"),
        ("gsl_sf_gamma(\"text\")", "needs numbers"),
        ("gsl_sf_bessel_Jn_array(0,3,0.5,&lon)", "lon must be a double"),
        ("gsl_sf_legendre_Pl_array(8,0.5,&D)", "too few for 9"),
        ("gsl_stats_sd(time,5,3)", "reach beyond the 10 of time"),
        ("gsl_stats_sd(time,0)", "at least 1"),
        ("gsl_stats_covariance(time,1,10,time,1,9)", "10 and 9 elements"),
        ("gsl_stats_quantile_from_sorted_data(S,1,4,50)", "from 0 to 1"),
        ("gsl_interp_akima(&c,lon,S)", "at least 5 points"),
        ("gsl_interp_linear(&c,snd,snd)", "rise or fall"),
        ("gsl_interp_linear(&c,lon,D)", "4 values of x, but 8 of y"),
        ("gsl_interp_linear(&c,lon,S); ram_delete(c); b=gsl_spline_eval(c,1)", "no curve c"),
        ("gsl_rng_get(S)", "beyond an int"),
    ] {
        dir.write("s.nco", format!("a={script}"));
        dir.refuses("ncap2 -S s.nco in.nc out.nc", &[advice]);
    }
    for variable in ["GSL_RNG_TYPE=taus", "GSL_RNG_SEED=seven"] {
        dir.refuses(
            &format!("{variable} ncap2 -s 'a=gsl_rng_uniform(S)' in.nc out.nc"),
            &[variable],
        );
        dir.ok(&format!("{variable} ncap2 -O -s 'a=S' in.nc other.nc"));
    }
}

#[test]
fn gaps_and_edges_give_the_number_that_is_meant() {
    let dir = input();
    dir.write(
        "s.nco",
        "*none=F(1); gsl_interp_linear(&falling,-S,lon); gsl_interp_cspline(&land,S,F*none);
         gsl_fit_linear(lon,1,F,1,4,&c0,&c1,&v0,&v1,&v2,&squares); *tenth[time]=0.1;
         defdim(\"n\",9); a[n]={gsl_stats_mean(F), gsl_stats_min(F), gsl_stats_min_index(F),
           gsl_stats_median_from_sorted_data(F.sort()), c1, gsl_stats_sd(tenth), gsl_sf_exp(-800),
           gsl_spline_eval(falling,-3), gamma_inc_P(1,1)};
         gaps=gsl_stats_mean(none).missing()+gsl_spline_eval(land,2).missing()+gsl_ran_geometric(10).missing()
           +gsl_stats_correlation(tenth,1,10,time,1,10).missing()+gsl_sf_beta(S,abs(F)).number_miss()",
    );
    dir.ok("ncap2 -v -S s.nco in.nc out.nc");
    // The points are (0, 0.5), (180, -1) and (270, 2.5).
    let want =
        [2.0 / 3.0, -1.0, 2.0, 0.5, 195.0 / 37_800.0, 0.0, 0.0, 135.0, 1.0 - (-1.0_f64).exp()];
    assert_close(&dir.values("out.nc", "a"), &want, 1e-13);
    assert_eq!(dir.values("out.nc", "gaps"), [5.0]);
    dir.ok("ncap2 -O --as-stored -s 'a=gsl_stats_mean(F)' in.nc out.nc");
    assert_eq!(dir.values("out.nc", "a"), [-24.25]);
}

#[test]
fn draws_that_differ_from_nco_s_have_their_distributions() {
    let dir = Dir::new();
    let script = "defdim(\"n\",2000); *x[n]=3.; pascal=gsl_ran_pascal(x/10,50);".to_owned()
        + &each("cauchy chisq laplace tdist", "gsl_ran_NAME(x)")
        + &each("beta fdist gamma", "gsl_ran_NAME(x,5)");
    dir.ok(&format!("ncap2 -s '{script}' out.nc"));
    dir.python(
        "
import netCDF4
from scipy import stats
for name, law in dict(pascal=stats.nbinom(50, 0.3), cauchy_=stats.cauchy(0, 3), chisq_=stats.chi2(3), laplace_=stats.laplace(0, 3),
                      tdist_=stats.t(3), beta_=stats.beta(3, 5), fdist_=stats.f(3, 5), gamma_=stats.gamma(3, 0, 5)).items():
    assert stats.ks_1samp(netCDF4.Dataset('out.nc')[name][:], law.cdf).statistic < 0.05, name
",
    );
}
