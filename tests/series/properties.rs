//! Seeded random series against a naive reference.

use fastrand::Rng;

use crate::support::{Dir, assert_close, list, timed};

type Record = Vec<Option<f64>>;

/// Writes records in a random format and encoding, with times from a random origin.
fn write(dir: &Dir, name: &str, random: &mut Rng, first: usize, records: &[Record]) {
    let width = records[0].len();
    let (declaration, scale, offset) = match random.u8(..4) {
        0 => ("double v(time, x); v:_FillValue = -999.;", 1.0, 0.0),
        1 => ("float v(time, x); v:_FillValue = NaNf;", 1.0, 0.0),
        2 => (
            "short v(time, x); v:_FillValue = -32000s; v:scale_factor = 0.25; v:add_offset = 3.;",
            0.25,
            3.0,
        ),
        _ => ("int v(time, x); v:_FillValue = 77777; v:scale_factor = 0.5;", 0.5, 0.0),
    };
    let stored = |value: &Option<f64>| {
        value.map_or("_".to_owned(), |value| ((value - offset) / scale).to_string())
    };
    let day = random.usize(1..28);
    let times = list(
        (first..first + records.len()).map(|record| (record as f64 + 1.0 - day as f64) * 24.0),
    );
    let cdl = format!(
        "dimensions: time = UNLIMITED; x = {width};
        variables: double time(time); time:units = \"hours since 2000-01-{day}\"; {declaration}
        data: time = {times}; v = {};",
        list(records.iter().flatten().map(stored))
    );
    dir.ncgen(name, ["nc3", "nc4", "nc5"][random.usize(..3)], &cdl);
}

/// The output's `v`, unpacked, with NaN where missing.
fn read(dir: &Dir) -> Vec<f64> {
    let file = dir.open("out.nc");
    let variable = file.variable("v").unwrap();
    let number = |name, absent| {
        variable
            .attribute_value(name)
            .map_or(absent, |value| f64::try_from(value.unwrap()).unwrap())
    };
    let (fill, scale, offset) =
        (number("_FillValue", f64::NAN), number("scale_factor", 1.0), number("add_offset", 0.0));
    let values: Vec<f64> = variable.get_values(..).unwrap();
    values
        .into_iter()
        .map(|value| if value == fill { f64::NAN } else { value * scale + offset })
        .collect()
}

fn statistic(name: &str, values: &[f64]) -> f64 {
    let (count, sum) = (values.len() as f64, values.iter().sum::<f64>());
    match name {
        _ if values.is_empty() => f64::NAN,
        "avg" => sum / count,
        "ttl" => sum,
        "min" => values.iter().copied().fold(f64::INFINITY, f64::min),
        _ => values.iter().map(|value| (value - sum / count).powi(2)).sum::<f64>() / (count - 1.0),
    }
}

#[test]
fn any_files_and_subcycles_match_the_reference() {
    for seed in 0..30 {
        let (dir, mut random) = (Dir::new(), Rng::with_seed(seed));
        let (width, mut all, mut files) = (random.usize(1..5), Vec::<Record>::new(), String::new());
        for file in 0..random.usize(1..4) {
            let len = random.usize(1..9);
            let mut value = || (random.u8(..6) > 0).then(|| f64::from(random.i32(-200..200)) / 2.0);
            let records: Vec<Record> =
                (0..len).map(|_| (0..width).map(|_| value()).collect()).collect();
            write(&dir, &format!("{file}.nc"), &mut random, all.len(), &records);
            all.extend(records);
            files += &format!(" {file}.nc");
        }
        let first = random.usize(..all.len());
        let (last, stride, interleave) =
            (random.usize(first..all.len()), random.usize(1..7), random.usize(1..3));
        let subcycle = interleave * random.usize(1..4);
        let arguments =
            format!("-O -d time,{first},{last},{stride},{subcycle},{interleave}{files} out.nc");
        let mut sequences: Vec<Vec<usize>> = Vec::new();
        for start in (first..=last).step_by(stride) {
            let end = (start + subcycle).min(if interleave > 1 { all.len() } else { last + 1 });
            for head in (start..end).take(interleave) {
                sequences.push((head..end).step_by(interleave).collect());
                if head + subcycle - interleave >= end {
                    break;
                }
            }
            if start + subcycle > last - (last - first) % stride {
                break;
            }
        }

        // The reference takes the records that NCO takes of one file.
        timed(&dir, "one.nc", &list(0..all.len()), "", "");
        let limit = format!("time,{first},{last},{stride},{subcycle},{interleave}");
        let taken: Vec<f64> = sequences.iter().flatten().map(|&record| record as f64).collect();
        if dir.run_peer(&format!("ncrcat -d {limit} one.nc taken.nc")).status == Some(0) {
            assert_eq!(dir.values("taken.nc", "time"), taken, "{limit} of {}", all.len());
        } else {
            assert!(interleave > 1, "NCO crashes only on some interleaves, but did on {limit}");
        }

        dir.ok(&format!("ncrcat {arguments}"));
        let joined: Vec<f64> = sequences
            .iter()
            .flatten()
            .flat_map(|&record| &all[record])
            .map(|value| value.unwrap_or(f64::NAN))
            .collect();
        assert_close(&read(&dir), &joined, 0.0);
        let times = dir.values("out.nc", "time");
        let elapsed: Vec<f64> = sequences
            .iter()
            .flatten()
            .map(|&record| (record - first) as f64 * 24.0 + times[0])
            .collect();
        assert_eq!(times, elapsed, "seed {seed}");

        let name = ["avg", "ttl", "min", "var"][random.usize(..4)];
        dir.ok(&format!("ncra --mro -y {name} {arguments}"));
        let column = |records: &[usize], x: usize| {
            records.iter().filter_map(|&record| all[record][x]).collect::<Vec<_>>()
        };
        let results = sequences
            .iter()
            .flat_map(|records| (0..width).map(|x| statistic(name, &column(records, x))));
        assert_close(&read(&dir), &results.collect::<Vec<_>>(), 1e-6);
    }
}

#[test]
fn outputs_are_the_same_bits_on_any_number_of_threads() {
    let dir = Dir::new();
    dir.python(
        "
import netCDF4, numpy as np
random = np.random.default_rng(2)
for n in range(3):
    with netCDF4.Dataset(f'in{n}.nc', 'w', format='NETCDF3_64BIT_OFFSET') as file:
        file.createDimension('time', None), file.createDimension('x', 700)
        time = file.createVariable('time', 'f8', 'time')
        time.units, time[:] = 'days since 2000-01-01', np.arange(200) + 200 * n
        file.createVariable('v', 'f8', ('time', 'x'))[:] = random.normal(size=(200, 700))
",
    );
    for command in [
        "ncra",
        "ncra -y std --by month-of-year",
        "ncra -w 1,2,3 --mro -d time,,,,7",
        "nces -y var",
        "ncrcat",
        "ncecat",
    ] {
        dir.ok(&format!("for t in 1 3 8; do {command} -O -h -t $t in?.nc t$t.nc; done; cmp t1.nc t3.nc; cmp t1.nc t8.nc"));
    }
}
