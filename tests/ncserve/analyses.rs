//! The catalog, the forms and the redrawn maps give the right numbers.

use serde_json::{Value, json};

use crate::harness::{SERIES, Server, mean, result_names, temperature};
use crate::support::assert_close;

#[test]
fn files_are_grouped_into_series() {
    let server = Server::with_series();
    server.dir.ok("cd data; mkdir runs; echo text > notes.txt; cp small.nc runs/m_0001.nc; cp small.nc runs/m_0002.nc");
    let listing = server.get("data");
    let series = &listing["series"][1];
    assert_eq!(listing["directories"], json!(["runs"]));
    assert_eq!((&series["name"], &series["years"]), (&json!("tasmax_*.nc"), &json!([1950, 2099])));
    assert_eq!([0, 1].map(|file| &series["files"][file]["path"]), SERIES);
    assert_eq!(
        series["variables"],
        json!([{
            "name": "tasmax", "long_name": "Daily maximum temperature", "units": "K",
            "dimensions": [["time", null], ["lat", 3], ["lon", 4]],
        }])
    );
    assert_eq!([0, 1].map(|file| &listing["others"][file]["name"]), ["gate", "notes.txt"]);
    // Members of an ensemble cover the same years.
    assert_eq!(server.get("data?path=runs")["series"][1]["files"][0]["path"], "runs/m_0002.nc");
    server.dir.ok("cp data/tasmax_2006-2099.nc data/small.nc");
    assert_eq!(server.get("data")["series"][0]["years"], json!([2006, 2099]));
}

#[test]
fn the_catalogue_dates_records_as_the_operators_do() {
    let server = Server::with_series();
    for (variables, data) in [
        ("char Times(Time, n);", r#"Times = "1998-06-01_00:00:00", "1999-06-01_00:00:00";"#),
        (
            r#"double Time(Time); Time:units = "days since 1998-01-01"; Time:bounds = "b"; double b(Time, nv);"#,
            "Time = 365, 730; b = 0, 365, 365, 730;",
        ),
    ] {
        let cdl = format!(
            "dimensions: Time = 2; n = 19; nv = 2; variables: float v(Time); {variables} data: {data}"
        );
        server.dir.ok("rm -rf data/model; mkdir data/model");
        server.dir.ncgen("data/model/out.nc", "nc3", &cdl);
        assert_eq!(server.get("data?path=model")["series"][0]["years"], json!([1998, 1999]));
    }
}

#[test]
fn averages_and_differences() {
    let server = Server::with_series();
    let form = |over| {
        json!({
            "kind": "average", "inputs": SERIES, "variable": "tasmax", "over": over,
            "years": [2000, 2009], "minus": {"years": [1950, 1959]},
        })
    };
    let prediction = server.ask("POST", "estimate", &form("time")).json();
    assert!(prediction["seconds"].as_f64() > Some(0.0), "{prediction}");
    let mut beyond = form("time");
    beyond["years"] = json!([2090, 2110]);
    server.ask("POST", "jobs", &beyond).refuses(400, "no data for 2100");
    let job = server.succeeds(&form("time"));
    assert_eq!(prediction["script"], job["script"]);
    assert_eq!(result_names(&job), ["baseline.nc", "difference.nc", "difference.png", "mean.nc"]);
    let change: Vec<_> =
        (0..12).map(|cell| mean(2000..=2009, cell) - mean(1950..=1959, cell)).collect();
    assert_close(&server.values(&job, "difference.nc", "tasmax"), &change, 1e-4);

    let weight = |cell: usize| (40.0 + 5.0 * (cell / 4) as f64).to_radians().cos();
    let anomaly = |year| {
        let weighted =
            (0..12).map(|cell| weight(cell) * (mean(year..=year, cell) - mean(1950..=1959, cell)));
        weighted.sum::<f64>() / (0..12).map(weight).sum::<f64>()
    };
    let anomalies: Vec<_> = (2000..=2009).map(anomaly).collect();
    assert_close(
        &server.values(&server.succeeds(&form("area")), "difference.nc", "tasmax"),
        &anomalies,
        1e-4,
    );
}

#[test]
fn each_station_keeps_its_line() {
    let server = Server::with_series();
    server.dir.ok(&format!(
        "cd data; ncks --years 1950,1951 --point 0,40 --point 30,50 {} two.nc",
        SERIES[0]
    ));
    let job = server.succeeds(
        &json!({"kind": "average", "inputs": ["two.nc"], "variable": "tasmax", "over": "area"}),
    );
    assert_eq!(job["title"], "Yearly mean of tasmax");
    let wanted = [1950, 1951].map(|year| [0, 11].map(|cell| mean(year..=year, cell)));
    assert_close(&server.values(&job, "mean.nc", "tasmax"), wanted.as_flattened(), 1e-4);
}

#[test]
fn cells_with_areas_but_no_coordinates_are_averaged() {
    let server = Server::start("");
    let cdl = r#"
        dimensions: time = unlimited; y = 1; x = 2;
        variables:
            double time(time); time:units = "days since 2000-01-01"; time:calendar = "360_day";
            double size(y, x); size:units = "m2";
            double depth(time, y, x); depth:cell_measures = "area: size";
        data: time = 180, 540; size = 1, 3; depth = 4, 8, 12, 20;"#;
    server.dir.ncgen("data/cells.nc", "nc3", cdl);
    let job = server.succeeds(
        &json!({"kind": "average", "inputs": ["cells.nc"], "variable": "depth", "over": "area"}),
    );
    assert_eq!(server.values(&job, "mean.nc", "depth"), [7.0, 18.0]);
}

#[test]
fn a_name_is_never_a_flag_or_a_command() {
    let server = Server::start("");
    let name = "-O it's $(echo x > made); *.nc";
    std::fs::rename(server.dir.path("data/small.nc"), server.dir.path("data").join(name)).unwrap();
    let job = server.succeeds(
        &json!({"kind": "average", "inputs": [name], "variable": "tasmax", "over": "time"}),
    );
    assert_eq!(result_names(&job), ["mean.nc", "mean.png"]);
}

#[test]
fn maps_are_redrawn_as_toe_would_without_the_daily_data() {
    let server = Server::with_series();
    let settings = json!({"threshold": "25degC"});
    let job = server.succeeds(&json!({"kind": "toe", "inputs": SERIES, "settings": settings}));
    assert_eq!(result_names(&job), ["provenance.json", "toe.nc", "toe.png"]);
    server.dir.ok(&job["script"].as_str().unwrap().replace("--plot toe.png", ""));
    assert_eq!(server.values(&job, "toe.nc", "toe"), server.dir.values("toe.nc", "toe"));
    server.dir.ok("rm data/tasmax_*");

    let saved = server.get("jobs/1/maps/toe.nc");
    for choices in ["tolerance=0.3&history=1960,1989", "method=departure"] {
        let maps = server.get(&format!("jobs/1/maps/toe.nc?{choices}"));
        assert_ne!(maps["maps"][0], saved["maps"][0]);
        server.dir.ok(&format!(
            "rm -f again.*; {}",
            maps["command"].as_str().unwrap().replace("--plot again.png", "")
        ));
        for (cell, year) in server.dir.values("again.nc", "toe").into_iter().enumerate() {
            let report = server.get(&format!("jobs/1/cell/toe.nc?cell={cell}&{choices}"));
            assert_eq!(
                report["outcome"]["toe"].as_f64(),
                (1900.0..2300.0).contains(&year).then_some(year)
            );
        }
    }

    // North is up, so the top right is the last cell.
    let corner = server.get("jobs/1/cell/toe.nc?x=1&y=0");
    let hot_days =
        |year| (0..360).filter(|&day| temperature(year, day, 11) > 298.15).count() as f64;
    assert_eq!(corner["series"], Value::from_iter((1950..=2099).map(hot_days)));
    assert_eq!(corner["position"]["name"], "50.0°N, 30.0°E");
    assert_eq!(corner["projections"].as_array().unwrap().len(), 3);
    for (step, cell) in [("left", 10), ("down", 7), ("up", 11)] {
        assert_eq!(server.get(&format!("jobs/1/cell/toe.nc?x=1&y=0&step={step}"))["cell"], cell);
    }
    server.fetch("jobs/1/maps/toe.nc?tolerance=2").refuses(400, "from 0 to 1");
    server.fetch("jobs/1/maps/toe.nc?threshold=1").refuses(400, "no such parameter");
    server.fetch("jobs/1/cell/toe.nc?cell=12").refuses(400, "no cell 12");
}
