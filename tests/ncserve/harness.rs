//! A server of the test's own, on a free port of the loopback, with a small data directory.

use std::fs::File;
use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Stdio};
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use ureq::http::{HeaderMap, Request};

use crate::support::{Dir, faulty};

pub const SERIES: [&str; 2] = ["tasmax_1950-2005.nc", "tasmax_2006-2099.nc"];
/// A script that runs until [`Server::open_gate`]. Removing a directory makes it print first.
pub const GATED: &str = "echo begun; mkdir d; rm -r d; read word < gate; echo $word > word.txt";

/// Kelvin on a grid of 3 by 4. The first cell does not warm, and each later one warms faster.
pub fn temperature(year: usize, day: usize, cell: usize) -> f32 {
    let weather = (year * 7 % 5) as f32 / 4.0;
    290.0 + day as f32 / 32.0 + weather + (cell * (year - 1950)) as f32 / 256.0
}

pub fn mean(years: std::ops::RangeInclusive<usize>, cell: usize) -> f64 {
    let values: Vec<_> = years
        .flat_map(|year| (0..360).map(move |day| f64::from(temperature(year, day, cell))))
        .collect();
    values.iter().sum::<f64>() / values.len() as f64
}

fn write_daily(dir: &Dir, name: &str, years: std::ops::RangeInclusive<usize>) {
    let path = dir.path(&format!("data/{name}"));
    // HDF5 complains aloud when libnetcdf probes a file that is not there.
    File::create(&path).unwrap();
    let mut file = netcdf::create_with(path, netcdf::Options::_64BIT_OFFSET).unwrap();
    let days = || years.clone().flat_map(|year| (0..360).map(move |day| (year, day)));
    let times: Vec<_> =
        days().map(|(year, day)| ((year - 1950) * 360 + day) as f64 + 0.5).collect();
    let axes = [
        ("time", "days since 1950-01-01", times),
        ("lat", "degrees_north", vec![40.0, 45.0, 50.0]),
        ("lon", "degrees_east", vec![0.0, 10.0, 20.0, 30.0]),
    ];
    file.add_unlimited_dimension("time").unwrap();
    file.add_dimension("lat", 3).unwrap();
    file.add_dimension("lon", 4).unwrap();
    for (name, units, _) in &axes {
        file.add_variable::<f64>(name, &[name]).unwrap().put_attribute("units", *units).unwrap();
    }
    file.variable_mut("time").unwrap().put_attribute("calendar", "360_day").unwrap();
    let mut tasmax = file.add_variable::<f32>("tasmax", &["time", "lat", "lon"]).unwrap();
    tasmax.put_attribute("units", "K").unwrap();
    tasmax.put_attribute("long_name", "Daily maximum temperature").unwrap();
    file.enddef().unwrap();
    for (name, _, values) in &axes {
        file.variable_mut(name).unwrap().put_values(values, 0..values.len()).unwrap();
    }
    let values: Vec<_> = days()
        .flat_map(|(year, day)| (0..12).map(move |cell| temperature(year, day, cell)))
        .collect();
    let all = (0..values.len() / 12, .., ..);
    file.variable_mut("tasmax").unwrap().put_values(&values, all).unwrap();
}

pub fn agent() -> ureq::Agent {
    let config = ureq::Agent::config_builder().proxy(None).http_status_as_error(false);
    config.timeout_global(Some(Duration::from_secs(120))).build().into()
}

#[track_caller]
pub fn eventually<T>(what: &str, mut look: impl FnMut() -> Option<T>) -> T {
    let start = Instant::now();
    loop {
        if let Some(found) = look() {
            return found;
        }
        assert!(start.elapsed() < Duration::from_secs(90), "waited in vain for {what}");
        std::thread::sleep(Duration::from_millis(40));
    }
}

#[track_caller]
pub fn assert_has(text: &Value, words: &str) {
    assert!(text.as_str().is_some_and(|text| text.contains(words)), "{text} lacks {words:?}");
}

pub fn script(text: &str) -> Value {
    json!({"kind": "script", "script": text, "errexit": true})
}

pub struct Reply {
    pub status: u16,
    pub headers: HeaderMap,
    pub body: Vec<u8>,
}

impl Reply {
    pub fn json(&self) -> Value {
        serde_json::from_slice(&self.body).unwrap_or_default()
    }

    #[track_caller]
    pub fn refuses(&self, status: u16, words: &str) {
        assert_eq!(self.status, status, "{}", self.json());
        assert_has(&self.json()["error"], words);
    }
}

pub struct Server {
    pub dir: Dir,
    flags: String,
    process: Child,
    /// As printed, with the token.
    pub url: String,
}

impl Server {
    /// With `data/small.nc`, the pipe `data/gate`, and `private/secret.nc` outside the data.
    pub fn start(flags: &str) -> Self {
        let dir = Dir::new();
        dir.ok("mkdir data private; mkfifo data/gate");
        write_daily(&dir, "small.nc", 2000..=2000);
        std::fs::copy(dir.path("data/small.nc"), dir.path("private/secret.nc")).unwrap();
        let (process, url) = launch(&dir, "", flags);
        Self { dir, flags: flags.to_owned(), process, url }
    }

    /// With the [`SERIES`] too.
    pub fn with_series() -> Self {
        let server = Self::start("");
        write_daily(&server.dir, SERIES[0], 1950..=2005);
        write_daily(&server.dir, SERIES[1], 2006..=2099);
        server
    }

    /// As `kill -9` does.
    pub fn kill(&mut self) {
        self.process.kill().unwrap();
        self.process.wait().unwrap();
    }

    pub fn start_again(&mut self) {
        (self.process, self.url) = launch(&self.dir, "", &self.flags);
    }

    /// Starts again on the same port.
    pub fn change_token(&mut self, token: &str) {
        self.kill();
        let port = format!("--port {}", self.address().rsplit_once(':').unwrap().1);
        (self.process, self.url) = launch(&self.dir, &format!("env NCSERVE_TOKEN={token}"), &port);
    }

    /// On a file system with one of the faults of [`faulty`].
    pub fn start_again_with(&mut self, fault: &str) {
        (self.process, self.url) = launch(&self.dir, &faulty(fault), &self.flags);
    }

    pub fn address(&self) -> &str {
        self.url.split_once("/?token=").unwrap().0
    }

    pub fn token(&self) -> &str {
        self.url.split_once("/?token=").unwrap().1
    }

    /// The processes that the server has started.
    pub fn children(&self) -> Vec<u32> {
        let parent = format!("\nPPid:\t{}\n", self.process.id());
        let pids = std::fs::read_dir("/proc").unwrap().flatten();
        let pids = pids.filter_map(|entry| entry.file_name().to_str()?.parse().ok());
        pids.filter(|&pid| process_status(pid).contains(&parent)).collect()
    }

    pub fn open_gate(&self) {
        let mut gate = File::options().write(true).open(self.dir.path("data/gate")).unwrap();
        gate.write_all(b"open\n").unwrap();
    }

    /// A request with no headers but these.
    pub fn send(&self, method: &str, path: &str, headers: &[(&str, &str)], body: &str) -> Reply {
        let request = Request::builder().method(method).uri(format!("{}{path}", self.address()));
        let request =
            headers.iter().fold(request, |request, &(name, text)| request.header(name, text));
        let response = match method {
            "POST" => agent().run(request.body(body).unwrap()),
            _ => agent().run(request.body(()).unwrap()),
        };
        let (head, mut body) = response.unwrap().into_parts();
        Reply {
            status: head.status.as_u16(),
            headers: head.headers,
            body: body.read_to_vec().unwrap(),
        }
    }

    pub fn ask(&self, method: &str, path: &str, body: &Value) -> Reply {
        let bearer = format!("Bearer {}", self.token());
        let headers = [("authorization", bearer.as_str()), ("content-type", "application/json")];
        let body = if body.is_null() { String::new() } else { body.to_string() };
        self.send(method, &format!("/api/{path}"), &headers, &body)
    }

    pub fn fetch(&self, path: &str) -> Reply {
        self.ask("GET", path, &Value::Null)
    }

    #[track_caller]
    pub fn get(&self, path: &str) -> Value {
        let reply = self.fetch(path);
        assert_eq!(reply.status, 200, "{path}: {}", reply.json());
        reply.json()
    }

    #[track_caller]
    pub fn submit(&self, spec: &Value) -> u64 {
        let reply = self.ask("POST", "jobs", spec);
        assert_eq!(reply.status, 201, "{}", reply.json());
        reply.json()["id"].as_u64().unwrap()
    }

    /// Submits the gated script, and waits until it is under way.
    pub fn occupy(&self) -> u64 {
        let id = self.submit(&script(GATED));
        self.begun(id);
        id
    }

    pub fn begun(&self, id: u64) {
        let is_under_way = |job: Value| job["state"] == "running" && job["stdout"] == "begun\n";
        eventually("the job to begin", || {
            is_under_way(self.get(&format!("jobs/{id}"))).then_some(())
        });
    }

    #[track_caller]
    pub fn ended(&self, id: u64) -> Value {
        let has_ended = |job: &Value| job["state"] != "queued" && job["state"] != "running";
        eventually("the job to end", || Some(self.get(&format!("jobs/{id}"))).filter(has_ended))
    }

    #[track_caller]
    pub fn run(&self, spec: &Value) -> Value {
        self.ended(self.submit(spec))
    }

    #[track_caller]
    pub fn succeeds(&self, spec: &Value) -> Value {
        let job = self.run(spec);
        assert_eq!(job["state"], "done", "{job:#}");
        job
    }

    /// Saves a result as `downloaded.nc`, and reads a variable of it.
    pub fn values(&self, job: &Value, name: &str, variable: &str) -> Vec<f64> {
        self.dir
            .write("downloaded.nc", self.fetch(&format!("jobs/{}/files/{name}", job["id"])).body);
        self.dir.values("downloaded.nc", variable)
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

/// Empty once the process is gone.
pub fn process_status(pid: u32) -> String {
    let status = std::fs::read_to_string(format!("/proc/{pid}/status")).unwrap_or_default();
    if status.contains("\nState:\tZ") { String::new() } else { status }
}

pub fn result_names(job: &Value) -> Vec<&str> {
    job["results"].as_array().unwrap().iter().map(|file| file["name"].as_str().unwrap()).collect()
}

fn launch(dir: &Dir, before: &str, flags: &str) -> (Child, String) {
    let port = if flags.contains("--port") { "" } else { "--port 0" };
    let mut command =
        dir.command(&format!("exec {before} ncserve --data data --store store {port} {flags}"));
    command.env_remove("NCSERVE_TOKEN").env("PRIVATE_SETTING", "private");
    command.stdout(Stdio::piped()).stderr(File::create(dir.path("server.log")).unwrap());
    let (mut process, mut url) = (command.spawn().unwrap(), String::new());
    BufReader::new(process.stdout.take().unwrap()).read_line(&mut url).unwrap();
    assert!(!url.is_empty(), "{}", std::fs::read_to_string(dir.path("server.log")).unwrap());
    (process, url.trim().to_owned())
}
