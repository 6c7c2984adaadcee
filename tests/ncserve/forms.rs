//! In Chromium: the forms start from the series, and the average form gives numpy's numbers.

use serde_json::json;

use crate::browser::Browser;
use crate::harness::Server;

/// `ta` by month, 2000 to 2011, on three levels and 6 by 8 cells. `t` is in Celsius and hPa, on cells half as wide.
const DATA: &str = r#"
import json, numpy as np, xarray as xr
def sample(name, side, shift, levels, units):
    lat, lon = np.arange(side / 2, 60, side), np.arange(side / 2 - 40, 40, side)
    values = np.random.default_rng(side).normal(280 + shift, 3, (144, 3, len(lat), len(lon))) + np.arange(144)[:, None, None, None] / 50
    axes = {'time': (np.arange(144) * 30 + 15., 'days since 2000-01-01'), 'plev': levels, 'lat': (lat, 'degrees_north'), 'lon': (lon, 'degrees_east')}
    data = xr.Dataset({name: (list(axes), values, {'units': units})}, {key: (key, it[0], {'units': it[1]}) for key, it in axes.items()})
    data.time.attrs['calendar'] = '360_day'
    return data
ta = sample('ta', 10, 0, ([85000., 50000, 20000], 'Pa'), 'K')
ta.isel(time=slice(72)).to_netcdf('data/ta_2000-2005.nc', unlimited_dims='time')
ta.isel(time=slice(72, None)).to_netcdf('data/ta_2006-2011.nc', unlimited_dims='time')
ta.to_netcdf('data/ta_2000-2011.nc', unlimited_dims='time')
sample('t', 5, -273.15, ([200., 500, 850], 'hPa'), 'degC').to_zarr('data/obs.zarr')
ring = [[-20, 10], [5, 10], [5, 30], [-20, 30], [-20, 10]]
json.dump({'type': 'Feature', 'properties': {}, 'geometry': {'type': 'Polygon', 'coordinates': [ring]}}, open('basin.geojson', 'w'))
"#;

const CHECKS: &str = r#"
import csv, numpy as np, xarray as xr
from scipy.stats import linregress
ta = xr.open_dataset('data/ta_2000-2011.nc', decode_times=False).ta.values.reshape(12, 12, 3, 6, 8)
obs = xr.open_zarr('data/obs.zarr', decode_times=False).t.values.reshape(12, 12, 3, 12, 16) + 273.15
def bands(step): return np.diff(np.sin(np.radians(np.arange(0, 61, step))))[:, None]
def mean(values, weights): return (values * weights).sum((-2, -1)) / weights.sum()
def same(job, name, wanted, variable='ta'):
    found = xr.open_dataset(f'store/jobs/{job}/1/work/{name}', decode_times=False)
    np.testing.assert_allclose(found[variable].values.squeeze(), wanted, rtol=1e-6, atol=1e-6, err_msg=f'job {job}')
same(1, 'mean.nc', mean(ta[3, :, 1].mean(0), bands(10) * np.ones(8)))
region = np.zeros((6, 8)); region[1:3, 2:4] = 1; region[1:3, 4] = .5
line = mean(ta[:, :, 1], bands(10) * region)
anomalies = (line - line[:5].mean(0))[8:].ravel()
same(2, 'mean.nc', anomalies)
np.testing.assert_allclose([float(row['ta']) for row in csv.DictReader(open('store/jobs/2/1/work/mean.csv'))], anomalies, atol=1e-6)
summers = ta[:, 5:8, 0].mean(1)[:, 1:4, 2:6]
fits = [[linregress(np.arange(12), summers[:, y, x]) for x in range(4)] for y in range(3)]
same(3, 'trend.nc', [[it.slope for it in row] for row in fits])
same(3, 'trend.nc', [[it.pvalue for it in row] for row in fits], 'ta_pvalue')
same(4, 'p90.nc', np.percentile(ta[:, :, 0, 2, 1], 90))
weights = bands(5) * np.ones(16)
coarse = (obs[:, :, 2].mean((0, 1)) * weights).reshape(6, 2, 8, 2).sum((1, 3)) / weights.reshape(6, 2, 8, 2).sum((1, 3))
same(5, 'difference.nc', ta[:, :, 0].mean((0, 1)) - coarse)
same(6, 'mean.nc', ta[:, :, 0, 2, 1].mean(1))
same(6, 'trend.nc', linregress(np.arange(12), ta[:, :, 0, 2, 1].mean(1)).slope)
same(7, 'std.nc', (ta - ta[:5].mean(0))[8:].std((0, 1), ddof=1))
same(8, 'difference.nc', mean(ta[:, :, 1].max(1), bands(10) * np.ones(8)) - mean(obs[:2, :, 1].max(1), weights).mean())
same(9, 'difference.nc', ta[:, :, 1, 2, 1].mean() - obs[:, :, 1, 4, 2].mean())
same(10, 'difference.nc', (ta[:, :, 0].mean((0, 1)) - coarse)[1:4, 2:6])
same(11, 'toe.nc', ta[:, :, 1].mean(1), 'index')
"#;

const FIRST: &str = "first=ta_2000-2005.nc";

#[test]
fn the_forms_follow_the_series_and_give_the_right_numbers() {
    let (server, browser) = (Server::start(""), Browser::start());
    server.dir.python(DATA);
    browser.open(&server.url);
    browser.shows("ta_2000-2011.nc");
    assert_eq!(browser.texts("h2"), ["obs.zarr", "small.nc", "ta_*.nc", "ta_2000-2011.nc"]);
    let average = |entries: &[(&str, &str)]| {
        browser.visit(&server, &format!("new/average?{FIRST}"));
        browser.holds("years-last", "2011");
        entries.iter().for_each(|(name, text)| browser.enter(name, text));
    };
    let finish = |file: &str, picture: &str| {
        browser.shows("Predicted time");
        browser.inspect(&format!("{picture}-form"));
        browser.submit();
        browser.shows("Downloads");
        assert_eq!(browser.texts(".state"), ["done"], "{:?}", browser.texts(".error"));
        browser.shows(file);
        browser.inspect(picture);
        // Editing gives the same job again.
        let spec = |id: usize| server.get(&format!("jobs/{id}"))["script"].clone();
        let count = server.get("jobs").as_array().unwrap().len();
        browser.press_button("Edit and run again");
        browser.shows("Predicted time");
        assert_eq!(
            browser.evaluate("document.querySelector('form details pre').textContent"),
            spec(count)
        );
    };

    average(&[
        ("over", "Line"),
        ("level plev", "50000"),
        ("years-first", "2003"),
        ("years-last", "2003"),
    ]);
    browser.until("document.querySelector('[name=time-weights]').checked");
    finish("mean.png", "one-year");
    average(&[
        ("over", "Line"),
        ("level plev", "50000"),
        ("by", "Month"),
        ("years-first", "2008"),
        ("anomaly", ""),
        ("base-first", "2000"),
        ("base-last", "2004"),
        ("place", "Region"),
    ]);
    browser.upload("region", &server.dir.path("basin.geojson"));
    finish("mean.csv", "region");
    average(&[
        ("statistic", "Trend"),
        ("month 6", ""),
        ("month 7", ""),
        ("month 8", ""),
        ("place", "Box"),
        ("west", "20°W"),
        ("east", "20"),
        ("south", "x"),
    ]);
    browser.shows("“South” needs a number");
    [("south", "10,0"), ("north", "40 N")]
        .into_iter()
        .for_each(|(name, text)| browser.enter(name, text));
    finish("trend.png", "trend");
    average(&[
        ("statistic", "Percentile"),
        ("percentile", "90"),
        ("time-weights", ""),
        ("place", "Point"),
        ("lon", "-26"),
        ("lat", "95"),
    ]);
    browser.shows("“Point”");
    browser.enter("lat", "24");
    finish("p90.csv", "point");
    average(&[("minus", "Another")]);
    browser.click(".card:nth-of-type(4) input[value='obs.zarr']");
    finish("conservative regridding", "difference");

    let (inputs, level) = (json!(["ta_2000-2005.nc", "ta_2006-2011.nc"]), json!({"plev": 50000}));
    let obs = |years| json!({"inputs": ["obs.zarr"], "variable": "t", "years": years});
    for mut spec in [
        json!({"over": "area", "statistic": "trend", "levels": {"plev": 85000}, "place": {"point": [-26, 24]}}),
        json!({"over": "time", "statistic": "std", "years": [2008, 2011], "anomaly": {"years": [2000, 2004]}}),
        json!({"over": "area", "statistic": "max", "levels": level, "minus": obs([2000, 2001])}),
        json!({"over": "time", "levels": level, "place": {"point": [-26, 24]}, "minus": obs([2000, 2011])}),
        json!({"over": "time", "levels": {"plev": 85000}, "place": {"box": [-20, 20, 10, 40]}, "minus": obs([2000, 2011])}),
    ] {
        (spec["kind"], spec["inputs"], spec["variable"]) =
            (json!("average"), inputs.clone(), json!("ta"));
        server.succeeds(&spec);
        spec["levels"] = json!({"plev": 70000});
        server.ask("POST", "jobs", &spec).refuses(400, "no level 70000");
    }

    browser.visit(&server, &format!("new/toe?{FIRST}"));
    for (name, text) in [
        ("index", "mean"),
        ("history-first", "2000"),
        ("history-last", "2005"),
        ("trend-last", "2011"),
    ] {
        browser.holds(name, text);
    }
    browser.enter("level plev", "50000");
    finish("toe.png", "monthly-emergence");
    server.dir.python(CHECKS);
}
