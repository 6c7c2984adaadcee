//! Arrays of many blocks: fused passes, stages, long loops and predictions.

use crate::support::{Dir, assert_close};

const INPUT: &str = "
import netCDF4, numpy as np
random = np.random.default_rng(2)
with netCDF4.Dataset('in.nc', 'w', format='FORMAT') as f:
    for name, size in dict(t=24, y=70, x=90).items():
        f.createDimension(name, size)
    for name in 'uv':
        v = f.createVariable(name, 'f4', tuple('tyx'), fill_value=1e20, zlib=True, chunksizes=(5, 32, 90))
        v[:] = np.ma.masked_greater(random.uniform(-9, 10, (24, 70, 90)), 9.9)
    f.createVariable('w', 'f8', tuple('yx'))[:] = random.random((70, 90))
";

fn input(format: &str) -> Dir {
    let dir = Dir::new();
    dir.python(&INPUT.replace("FORMAT", format));
    dir
}

/// `reference` is numpy code that makes the script's variables from masked arrays.
fn check(dir: &Dir, script: &str, reference: &str) {
    dir.write("s.nco", script);
    let warnings = dir
        .ok("ncap2 -h -v -t 1 -S s.nco in.nc one.nc; ncap2 -h -v -t 3 -S s.nco in.nc out.nc")
        .stderr;
    assert_eq!(warnings, "");
    dir.python(&format!(
        "
import netCDF4, numpy as np
u, v, w = (netCDF4.Dataset('in.nc')[name][:] for name in 'uvw')
{reference}
for name, variable in netCDF4.Dataset('out.nc').variables.items():
    got, want = np.ma.array(variable[:]), np.ma.array(globals()[name])
    assert (np.ma.getmaskarray(got) == np.ma.getmaskarray(want)).all(), name
    np.testing.assert_allclose(got.filled(0), want.filled(0), rtol=1e-5, atol=1e-5, err_msg=name)
    assert variable[:].tobytes() == netCDF4.Dataset('one.nc')[name][:].tobytes(), name
"
    ));
}

#[test]
fn fused_statements_and_reductions() {
    let script = "s=sqrt(u^2+v^2); r=u/s*cos(w); n=int(s); where(s>8) r=0; a=u-u.avg($t); m=(a*a*w).total()/w.total();
        p=u.permute($x,$t,$y).reverse($y)+1; if(s.max()>12) k=s.min($x,$t); defdim(\"h\",45); e[t,y,h]=s(:,:,1::2)";
    let reference = "
s = np.ma.sqrt(u**2 + v**2); r = u / s * np.cos(w); n = s.round(); r[(s > 8).filled(False)] = 0
a = u - u.mean(0); m = (a * a * w).sum() / w.sum(); p = u.transpose(2, 0, 1)[:, :, ::-1] + 1
k = s.min((0, 2)); e = s[:, :, 1::2]";
    for format in ["NETCDF3_CLASSIC", "NETCDF4"] {
        check(&input(format), script, reference);
    }
}

#[test]
fn loops_over_slabs_and_elements() {
    let script = "c=u; for(*i=1;i<$t.size;i++) c(i,:,:)=c(i-1,:,:)*0.5f+u(i,:,:);
        d=w; for(i=0;i<12;i++) d(1:-2,:)=(d(:-3,:)+d(2:,:))/2;
        g=w; for(i=0;i<250;i++) g=g*0.99+w;
        b=w; for(i=0;i<70;i++) for(*j=0;j<90;j+=9) if(b(i,j)>0.5) b(i,j)=i+j;
        z[t]=0.0; for(i=0;i<24;i++) z(i)=v(i,:,:).max();";
    let reference = "
c, d, g, b = u.copy(), w.copy(), w.copy(), w.copy()
for i in range(1, 24): c[i] = c[i - 1] * 0.5 + u[i]
for i in range(12): d[1:-1] = (d[:-2] + d[2:]) / 2
for i in range(250): g = g * 0.99 + w
for i in range(70):
    for j in range(0, 90, 9):
        if b[i, j] > 0.5: b[i, j] = i + j
z = v.max((1, 2))";
    check(&input("NETCDF3_CLASSIC"), script, reference);
}

#[test]
fn special_functions_statistics_and_random_numbers() {
    let script = "j=gsl_sf_bessel_Jn(2,u); c=gsl_cdf_gaussian_P(v,w+1); e=gsl_ran_exponential(w.avg()+v*0);
        s=gsl_stats_sd(u); m=gsl_stats_wmean(w,1,u,1,u.size()); k=gsl_stats_correlation(u,1,u.size(),u+v,1,u.size());
        gsl_interp_linear(&line,{0.,0.5,1},{0.,2,1}); i=gsl_spline_eval(line,w)";
    let reference = "
from scipy import special
j = np.ma.array(special.jv(2, u.astype('f8').filled(0)), mask=u.mask); c = special.ndtr(v / (w + 1))
uniform = np.random.RandomState(4357).randint(2**32, size=v.count()) / 2**32
e = v * 0.0; e[~v.mask] = -w.mean() * np.log1p(-uniform)
s = u.astype('f8').std(ddof=1); m = (u * w).sum() / (w * ~u.mask).sum(); i = np.interp(w, [0, 0.5, 1], [0, 2, 1])
both = ~(u + v).mask; k = np.corrcoef(u[both], (u + v)[both])[0, 1]";
    check(&input("NETCDF4"), script, reference);
}

#[test]
fn ranks_give_the_same_bits() {
    let dir = input("NETCDF3_CLASSIC");
    dir.write("s.nco", "a=u-u.avg($t); b=a*v; r=gsl_ran_gaussian(a); b@top=b.max(); if(b.min()<0) print(\"once\\n\");");
    dir.ok("ncap2 -h -S s.nco in.nc one.nc");
    let printed = dir
        .ok("mpirun --oversubscribe -n 3 ncap2 -h -S s.nco in.nc out.nc; cmp one.nc out.nc")
        .stdout;
    assert_eq!(printed, "once\n");
}

#[test]
fn a_prediction_counts_shared_inputs_once_and_says_what_it_cannot() {
    let dir = input("NETCDF3_CLASSIC");
    let report = |script: &str| {
        dir.ok(&format!("ncap2 --dry-run=json -v -s '{script}' in.nc out.nc")).stdout
    };
    let total = |script: &str| {
        let report: serde_json::Value = serde_json::from_str(&report(script)).unwrap();
        report["read_bytes"].as_f64().unwrap()
    };
    let starting_and_planning = total("a=1");
    let read = |script: &str| total(script) - starting_and_planning;
    let variable = (24 * 70 * 90 * 4) as f64;
    assert_close(&[read("s=sqrt(u^2+v^2); a=u/s; b=v/s")], &[2.0 * variable], 0.02);
    assert_close(&[read("a=u*2; a@top=a.max(); b=v+1")], &[3.0 * variable], 0.02);
    assert!(!report("a=u*2; a@top=a.max()").contains("depends on the data"));
    assert!(report("a=u; if(v.max()>1) b=v").contains("`v.max()>1` depends on the data"));
    dir.refuses("ncap2 --dry-run -s 'a=u; a@top=a.max(); b=vv' in.nc out.nc", &["no variable vv"]);
    assert_eq!(dir.listing(), ["in.nc"]);
}
