//! Every operator under faults: the old output is intact or the new one whole, and nothing crashes.

#[path = "../support/mod.rs"]
mod support;

mod edits;
mod inputs;
mod limits;
mod outputs;
mod turns;

use std::sync::LazyLock;

use support::Dir;

/// Commands that read `a.nc`, perhaps `b.nc`, and replace `out.nc`.
const WRITERS: [&str; 11] = [
    "ncks -O -h a.nc out.nc",
    "ncwa -O -h -a lon a.nc out.nc",
    "ncra -O -h a.nc b.nc out.nc",
    "ncrcat -O -h a.nc b.nc out.nc",
    "ncea -O -h a.nc b.nc out.nc",
    "ncecat -O -h a.nc b.nc out.nc",
    "ncbo -O -h a.nc b.nc out.nc",
    "ncflint -O -h -w 0.5,0.5 a.nc b.nc out.nc",
    "ncpdq -O -h -a lon,lat a.nc out.nc",
    "ncap2 -O -h -s 'w=2*v' a.nc out.nc",
    "toe -O -h -v v --index mean a.nc out.nc",
];

/// Commands that change `out.nc`, which starts as a copy of `a.nc`.
const EDITORS: [&str; 6] = [
    "ncatted -h -a note,v,c,c,text out.nc",
    "ncatted -h -a _FillValue,v,o,f,-5 out.nc",
    "ncrename -h -d lat,y -v v,w out.nc",
    "ncks -A -h -v extra c.nc out.nc",
    "ncrcat -h --rec_apn b.nc out.nc",
    "ncap2 -h -s 'w=2*v' out.nc",
];

const FORMATS: [&str; 2] = ["classic", "deflated"];

/// Each format's `a.nc`, `b.nc` and `c.nc`, made once.
static INPUTS: LazyLock<Vec<[Vec<u8>; 3]>> = LazyLock::new(|| {
    let dir = Dir::new();
    dir.python(
        "
import netCDF4, numpy as np
rng = np.random.default_rng(0)
for label, kind, options in [('classic', 'NETCDF3_64BIT_OFFSET', {}), ('deflated', 'NETCDF4', {'zlib': True})]:
    for name, start, variable in [('a', 0, 'v'), ('b', 150, 'v'), ('c', 0, 'extra')]:
        with netCDF4.Dataset(f'{label}_{name}.nc', 'w', format=kind) as nc:
            for dim, size in [('time', None), ('lat', 20), ('lon', 30)]:
                nc.createDimension(dim, size)
                nc.createVariable(dim, 'f8', dim, **options)[:] = np.arange(size) if size else (start + np.arange(150)) * 365
            nc['time'].setncatts({'units': 'days since 1950-01-01', 'calendar': 'noleap'})
            v = nc.createVariable(variable, 'f4', ('time', 'lat', 'lon'), fill_value=-1, **options)
            v.units = 'K'
            v[:] = 270 + 20 * rng.random((150, 20, 30))
",
    );
    let read = |format, name| std::fs::read(dir.path(&format!("{format}_{name}.nc"))).unwrap();
    FORMATS.map(|format| ["a", "b", "c"].map(|name| read(format, name))).into()
});

/// A directory with one format's inputs, and an `out.nc` that is a copy of `a.nc`.
struct Case {
    dir: Dir,
    old: &'static [u8],
    classic: bool,
}

impl Case {
    fn all() -> impl Iterator<Item = Self> {
        INPUTS.iter().zip(FORMATS).map(|([a, b, c], format)| {
            let dir = Dir::new();
            for (name, bytes) in [("a.nc", a), ("b.nc", b), ("c.nc", c), ("out.nc", a)] {
                dir.write(name, bytes);
            }
            Self { dir, old: a, classic: format == "classic" }
        })
    }

    fn reset(&self) {
        self.dir.write("out.nc", self.old);
    }

    #[track_caller]
    fn assert_tidy(&self, command: &str) {
        assert_eq!(self.dir.listing(), ["a.nc", "b.nc", "c.nc", "out.nc"], "{command}");
    }

    #[track_caller]
    fn assert_untouched(&self, command: &str) {
        assert!(
            std::fs::read(self.dir.path("out.nc")).unwrap() == self.old,
            "{command} changed its output"
        );
        self.assert_tidy(command);
    }

    /// The names, attributes and values in `out.nc`, as libnetcdf reads them.
    #[track_caller]
    fn contents(&self) -> Vec<(String, Vec<u8>)> {
        let file = self.dir.open("out.nc");
        let describe = |variable: netcdf::Variable| {
            let attributes: Vec<_> =
                variable.attributes().map(|attribute| attribute.name().to_owned()).collect();
            let dimensions: Vec<_> = variable.dimensions().iter().map(|dim| dim.name()).collect();
            (
                format!("{} {dimensions:?} {attributes:?}", variable.name()),
                variable.get_raw_values(..).unwrap(),
            )
        };
        file.variables().map(describe).collect()
    }
}
