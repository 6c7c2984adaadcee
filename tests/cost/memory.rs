//! `--memory` refuses what cannot fit, names an amount that does, and changes no result.
//! `benches/memory.py` measures the peaks.

use crate::support::Dir;

fn inputs() -> Dir {
    let dir = Dir::new();
    dir.python(
        "import netCDF4, numpy as np
values = np.random.default_rng(1).random((3, 1000, 2000), 'f4')
with netCDF4.Dataset('a.nc', 'w') as file:
    for name, size in dict(time=None, y=1000, x=2000).items(): file.createDimension(name, size)
    file.createVariable('v', 'f4', ('time', 'y', 'x'), zlib=True, complevel=1, chunksizes=(1, 1000, 2000))[:] = values
with netCDF4.Dataset('groups.nc', 'w') as file:
    for number in range(600): file.createGroup(f'g{number}').createVariable('v', 'i4')[...] = number",
    );
    dir
}

#[test]
fn a_refusal_names_an_amount_that_gives_the_same_result() {
    let dir = inputs();
    for (command, input, purpose) in [
        ("ncra -v v", "a.nc", "for variable v"),
        ("ncpdq -a x,y -d time,0", "a.nc", "for variable v"),
        ("ncks -L 0", "groups.nc", "for an output of 600 variables"),
    ] {
        let refused = dir.run(&format!("{command} --memory 32M {input} least.nc"));
        assert!(refused.stderr.contains(purpose), "{}", refused.stderr);
        assert!(refused.status == Some(1) && !dir.path("least.nc").exists());
        let least = refused.stderr.split_once("at least --memory ").unwrap().1;
        let least = least.split_once(',').unwrap().0;
        dir.ok(&format!("{command} -h -t 64 --memory {least} {input} least.nc"));
        dir.ok(&format!("{command} -h -O {input} roomy.nc"));
        dir.python(
            "import netCDF4, os
a, b = (netCDF4.Dataset(name) for name in ('least.nc', 'roomy.nc'))
for path in [f'{group}/v' for group in b.groups] or ['v']:
    assert a[path][...].tobytes() == b[path][...].tobytes()
os.remove('least.nc')",
        );
    }
}

#[test]
fn a_long_loop_over_a_variable_too_large_to_load_runs_within_a_small_budget() {
    let dir = inputs();
    let script = "*s=0.0; for(*i=0;i<5000;i++) s+=v(1,i/100,i%100); t=s";
    dir.ok(&format!("ncap2 -3 -v --memory 64M -s '{script}' a.nc t.nc"));
    dir.python(
        "import netCDF4
total = netCDF4.Dataset('a.nc')['v'][1, :50, :100].sum(dtype='f8')
assert abs(netCDF4.Dataset('t.nc')['t'][...] - total) < 1e-9",
    );
}
