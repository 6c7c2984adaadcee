//! The shapes of real archives that have a path of their own: many strings, a huge chunk, packed
//! shorts, many files with one header, and a cold cache.

use crate::support::{Dir, assert_close};

const STRINGS: &str = r#"
import h5py, netCDF4, numpy as np
words = np.array([["é" * (n % 9) + str(n) * (n % 3) for n in range(7 * m, 7 * m + 7)] for m in range(1500)], object)
words[700, 3] = "long " * 30000
"#;

#[test]
fn many_strings_are_copied_into_a_file_that_the_libraries_can_read_and_change() {
    let dir = Dir::new();
    dir.python(&format!(
        r#"{STRINGS}
with netCDF4.Dataset("in.nc", "w") as nc:
    for name, size in [("site", 1500), ("time", None), ("x", 7)]:
        nc.createDimension(name, size)
    nc.createVariable("fixed", str, ("site", "x"))[:] = words
    nc.createVariable("chunked", str, ("time", "x"), chunksizes=(64, 4))[:] = words
    nc.createVariable("sparse", str, ("time", "x"), chunksizes=(64, 7), fill_value="none")[:100] = words[:100]
"#
    ));
    dir.ok("ncks in.nc out.nc; ncks -d site,5,,2 -d time,5,,2 -d x,1,5 out.nc cut.nc");
    dir.python(&format!(
        r#"{STRINGS}
sparse = np.where(np.arange(1500)[:, None] < 100, words, "none")
def check(name, expected, index=np.s_[:]):
    with netCDF4.Dataset(name) as nc:
        for variable, wanted in zip(["fixed", "chunked", "sparse"], expected):
            assert (nc[variable][:] == wanted[index]).all(), (name, variable)
check("out.nc", [words, words, sparse])
check("cut.nc", [words, words, sparse], np.s_[5::2, 1:6])
with h5py.File("out.nc") as file:
    assert file["fixed"].chunks is None and (file["fixed"].asstr()[:] == words).all()
with netCDF4.Dataset("out.nc", "a") as nc:
    words[10:900] = words[10:900] + " again"
    nc["fixed"][10:900] = nc["chunked"][10:900] = words[10:900]
    nc.createVariable("added", str, ("site", "x"))[:] = words
check("out.nc", [words, words, sparse])
"#
    ));
}

#[test]
fn a_chunk_larger_than_the_memory_is_streamed() {
    let dir = Dir::new();
    dir.python(
        r#"
import netCDF4, numpy as np
with netCDF4.Dataset("in.nc", "w") as nc:
    nc.createDimension("y", 4000), nc.createDimension("x", 4000)
    v = nc.createVariable("v", "f8", ("y", "x"), zlib=True, complevel=1, chunksizes=(4000, 4000))
    v[:] = np.arange(4000)[:, None] + np.zeros(4000)
"#,
    );
    dir.ok("ncks -3 --memory 90M -d y,1,,1000 -d x,7 in.nc out.nc");
    assert_eq!(dir.values("out.nc", "v"), [1.0, 1001.0, 2001.0, 3001.0]);
    dir.refuses(
        "TMPDIR=absent ncks -O -3 --memory 90M -d y,1 in.nc out.nc",
        &["variable v", "TMPDIR"],
    );
}

#[test]
fn packed_shorts_are_right_in_blocks_with_each_kind_of_gap() {
    let dir = Dir::new();
    dir.ncgen(
        "in.nc",
        "nc3",
        "dimensions: x = 4; variables: short none(x), declared(x), invalid(x);
         none:scale_factor = 0.5; declared:scale_factor = 0.5; invalid:scale_factor = 0.5;
         declared:_FillValue = -5s; invalid:_FillValue = -5s; invalid:valid_max = 6s;
         data: none = -5, 2, 4, 7; declared = -5, 2, 4, 9; invalid = -5, 2, 4, 9;",
    );
    dir.ok("ncwa --missing=valid in.nc out.nc");
    let means = ["none", "declared", "invalid"].map(|name| dir.values("out.nc", name));
    assert_eq!(means, [[1.0], [2.5], [1.5]]);
}

#[test]
fn a_late_file_with_the_usual_header_still_has_its_coordinates_checked() {
    let dir = Dir::new();
    let write = |day: usize, units: &str, lat: &str, values: &str| {
        let cdl = format!(
            r#"dimensions: time = UNLIMITED; lat = 2; variables: double time(time), lat(lat), v(time, lat);
               time:units = "days since 2000-01-01"; lat:units = "degrees_north"; v:units = "{units}";
               :history = "day {day}"; data: time = {day}; lat = {lat}; v = {values};"#
        );
        dir.ncgen(&format!("{day}.nc"), "nc3", &cdl);
    };
    (0..3).for_each(|day| write(day, "m", "10, 20", &format!("{day}, 50")));
    write(3, "m", "20, 10", "50, 3");
    write(4, "km", "10, 20", "0.004, 0.05");
    dir.ok("ncrcat -t 1 ?.nc out.nc");
    assert_close(&dir.values("out.nc", "v"), &[0., 50., 1., 50., 2., 50., 3., 50., 4., 50.], 1e-12);
    assert_eq!(dir.values("out.nc", "time"), [0., 1., 2., 3., 4.]);
    write(5, "m", "10, 30", "5, 50");
    dir.refuses("ncrcat -O -t 1 ?.nc out.nc", &["5.nc", "lat"]);
}

#[test]
fn a_cold_cache_changes_no_bit() {
    // The temporary directory may be in memory, where nothing is ever cold.
    let disk = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let (dir, input) = (Dir::new(), disk.path().join("in.nc").display().to_string());
    dir.python(&format!(
        r#"
import netCDF4, numpy as np
with netCDF4.Dataset("{input}", "w", format="NETCDF3_64BIT_OFFSET") as nc:
    nc.createDimension("time", None), nc.createDimension("x", 40000)
    nc.createVariable("v", "f4", ("time", "x"))[:] = np.random.default_rng(0).random((150, 40000))
"#
    ));
    for command in ["ncra -t 3", "ncks -t 1 -d x,5,,9000"] {
        dir.ok(&format!(
            "{command} -O -h {input} warm.nc; sync {input}; dd if={input} iflag=nocache count=0
             {command} -O -h {input} cold.nc; cmp warm.nc cold.nc"
        ));
    }
}

#[test]
fn a_variance_loses_no_digits_to_a_large_mean_or_to_gaps() {
    let dir = Dir::new();
    let expected = dir.python(
        r#"
import netCDF4, numpy as np
random = np.random.default_rng(0)
values = np.ma.masked_where(random.random((23, 300)) < 0.2, 1e9 + random.random((23, 300)))
with netCDF4.Dataset("in.nc", "w", format="NETCDF3_CLASSIC") as nc:
    nc.createDimension("y", 23), nc.createDimension("x", 300)
    nc.createVariable("v", "f8", ("y", "x"), fill_value=-1)[:] = values
for axis in [0, 1, None]:
    print(*np.ravel((values - 1e9).var(axis, ddof=1)))
"#,
    );
    for (axes, line) in ["y", "x", "y,x"].into_iter().zip(expected.lines()) {
        dir.ok(&format!("ncwa -O -y var -a {axes} in.nc out.nc"));
        let expected: Vec<f64> = line.split(' ').map(|word| word.parse().unwrap()).collect();
        assert_close(&dir.values("out.nc", "v"), &expected, 1e-6);
    }
}

#[test]
fn files_of_shorts_with_their_own_packings_sum_as_numpy_unpacks_them() {
    let dir = Dir::new();
    let expected = dir.python(
        r#"
import netCDF4, numpy as np
random, series = np.random.default_rng(0), []
for number, (records, scale) in enumerate([(16, 3e-7), (11, 7e-7)]):
    raw = random.integers(-32766, 32768, (records, 9, 2500)).astype("i2")
    raw[:, 0, 0], raw[:, 0, 1], raw[::3, 5, ::7] = -32766, -32767, -32767
    with netCDF4.Dataset(f"{number}.nc", "w", format="NETCDF3_64BIT_OFFSET") as nc:
        for dim, size in [("time", None), ("y", 9), ("x", 2500)]:
            nc.createDimension(dim, size)
        v = nc.createVariable("v", "i2", ("time", "y", "x"), fill_value=-32767)
        v.set_auto_maskandscale(False)
        v.scale_factor, v.add_offset, v[:] = scale, 32766 * scale, raw
    series.append(np.ma.masked_equal(raw, -32767) * scale + 32766 * scale)
first, joined = series[0], np.ma.concatenate(series)
for result in [joined.mean(0), joined[3:, 2:, ::2].sum(0), first.mean((0, 2)), first.mean((0, 1))]:
    print(*np.ravel(result.filled(np.nan)))
"#,
    );
    let commands = [
        "ncra ?.nc",
        "ncra -y ttl -d time,3, -d y,2, -d x,,,2 ?.nc",
        "ncwa -a time,x 0.nc",
        "ncwa -a time,y 0.nc",
    ];
    for (command, line) in commands.into_iter().zip(expected.lines()) {
        dir.ok(&format!("{command} -O out.nc"));
        let expected: Vec<f64> = line.split(' ').map(|word| word.parse().unwrap()).collect();
        assert_close(&dir.decoded("out.nc", "v"), &expected, 1e-12);
    }
    dir.ok("ncra -O 0.nc out.nc");
    assert_eq!(dir.values("out.nc", "v")[0], 0.0);
}
