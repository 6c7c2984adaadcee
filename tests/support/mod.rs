//! Drives the real binaries, and their peers, in a fresh directory.
#![allow(dead_code)] // Each test binary uses a part.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};

use tempfile::TempDir;

/// The directory of the binaries under test.
pub fn binaries() -> PathBuf {
    let test = std::env::current_exe().unwrap();
    test.ancestors().nth(2).unwrap().to_owned()
}

/// The directory of NCO, CDO, ncgen, ncdump and a Python with numpy, netCDF4 and xarray.
pub fn peers() -> PathBuf {
    let default = || Path::new(env!("CARGO_MANIFEST_DIR")).join(".tools/peers");
    let bin = std::env::var_os("NCOPS_PEERS").map_or_else(default, PathBuf::from).join("bin");
    assert!(bin.join("ncks").exists(), "no NCO in {}: run scripts/test", bin.display());
    bin
}

/// The words that run a command on a file system with one of the faults in `faults.c`.
pub fn faulty(fault: &str) -> String {
    static LIBRARY: LazyLock<PathBuf> = LazyLock::new(|| {
        let name = concat!("faults-", env!("CARGO_CRATE_NAME"), ".so");
        let library = Path::new(env!("CARGO_TARGET_TMPDIR")).join(name);
        let source = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/support/faults.c");
        let flags = ["-shared", "-fPIC", "-Wall", "-Werror", source, "-ldl", "-o"];
        assert!(Command::new("cc").args(flags).arg(&library).status().unwrap().success());
        library
    });
    format!("env LD_PRELOAD='{}' FAULT={fault}", LIBRARY.display())
}

pub struct Outcome {
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

/// A temporary directory in which scripts run.
pub struct Dir(TempDir);

impl Dir {
    pub fn new() -> Self {
        if matches!(env!("CARGO_CRATE_NAME"), "io" | "engine") {
            take_turn();
        }
        Self(tempfile::tempdir().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        std::fs::write(self.path(name), contents).unwrap();
    }

    /// The names in the directory, hidden ones too, in order.
    pub fn listing(&self) -> Vec<String> {
        let entries = std::fs::read_dir(self.0.path()).unwrap();
        let mut names: Vec<_> =
            entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    /// Makes a file of ncgen's `kind` (nc3, nc6, nc5, nc4, nc7) from CDL without its outer braces.
    pub fn ncgen(&self, name: &str, kind: &str, cdl: &str) {
        let mut command = Command::new(peers().join("ncgen"));
        command.args(["-k", kind, "-o", name]);
        succeeded(cdl, self.finish(command, &format!("netcdf a {{\n{cdl}\n}}")));
    }

    /// `bash -e` with ncops first on the path.
    pub fn command(&self, script: &str) -> Command {
        self.shell(&binaries(), script)
    }

    /// Runs a script with ncops, whatever comes of it.
    pub fn run(&self, script: &str) -> Outcome {
        self.finish(self.command(script), "")
    }

    /// Runs a script with ncops, which must succeed.
    #[track_caller]
    pub fn ok(&self, script: &str) -> Outcome {
        succeeded(script, self.run(script))
    }

    /// Runs a script with ncops, which must refuse, without a panic, in all of these words.
    #[track_caller]
    pub fn refuses(&self, script: &str, words: &[&str]) {
        let Outcome { status, stderr, .. } = self.run(script);
        assert!(matches!(status, Some(1..100)), "{script}\nstatus {status:?}\n{stderr}");
        for word in words {
            assert!(stderr.contains(word), "{script}\nlacks {word:?}:\n{stderr}");
        }
    }

    /// Runs a script with the peers, whatever comes of it.
    pub fn run_peer(&self, script: &str) -> Outcome {
        let run = || self.finish(self.shell(&peers(), script), "");
        let first = run();
        // In about one run of a hundred NCO gives NcML text its longer, spare separator for no
        // cause in the file.
        let repeats = if first.stdout.contains(r#"separator="*|*""#) { 3 } else { 0 };
        let runs = std::iter::once(first).chain(std::iter::repeat_with(run).take(repeats));
        runs.min_by_key(|outcome| outcome.stdout.len()).unwrap()
    }

    /// Runs a script with the peers, which must succeed.
    #[track_caller]
    pub fn peer(&self, script: &str) -> Outcome {
        succeeded(script, self.run_peer(script))
    }

    /// Runs a Python program, which must succeed, and returns what it printed.
    #[track_caller]
    pub fn python(&self, program: &str) -> String {
        succeeded(program, self.finish(self.shell(&peers(), "python -"), program)).stdout
    }

    /// Opens a copy through libnetcdf, which leaves the file itself unlocked (see `take_turn`).
    #[track_caller]
    pub fn open(&self, file: &str) -> netcdf::File {
        let copy = tempfile::NamedTempFile::new().unwrap();
        std::fs::copy(self.path(file), &copy).unwrap();
        netcdf::open(&copy).unwrap()
    }

    /// A variable's stored numbers, read through libnetcdf. `variable` may be `group/name`.
    #[track_caller]
    pub fn values(&self, file: &str, variable: &str) -> Vec<f64> {
        let file = self.open(file);
        let found = file.variable(variable).unwrap_or_else(|| panic!("no variable {variable}"));
        found.get_values(..).unwrap()
    }

    /// A variable's values as a reader sees them: unpacked, and NaN where `_FillValue` or
    /// `missing_value` says so.
    #[track_caller]
    pub fn decoded(&self, file: &str, variable: &str) -> Vec<f64> {
        let opened = self.open(file);
        let found = opened.variable(variable).unwrap();
        let number =
            |name| found.attribute_value(name).map(|value| f64::try_from(value.unwrap()).unwrap());
        let markers = [number("_FillValue"), number("missing_value")];
        let (scale, offset) =
            (number("scale_factor").unwrap_or(1.0), number("add_offset").unwrap_or(0.0));
        let decode = |stored: f64| {
            if markers.contains(&Some(stored)) { f64::NAN } else { stored * scale + offset }
        };
        self.values(file, variable).into_iter().map(decode).collect()
    }

    /// What ncdump prints with these flags, less the first line, which names the file.
    #[track_caller]
    pub fn dump(&self, flags: &str, file: &str) -> String {
        let text = self.peer(&format!("ncdump {flags} '{file}'")).stdout;
        text.split_once('\n').unwrap().1.to_owned()
    }

    fn shell(&self, first_on_path: &Path, script: &str) -> Command {
        let mut command = Command::new("bash");
        command.args(["-ec", script]).current_dir(self.0.path());
        command.env("PATH", format!("{}:/usr/bin:/bin", first_on_path.display()));
        // Keeps the user's own machine profile out of the tests.
        command.env("XDG_CONFIG_HOME", self.path(".config"));
        command.env("XDG_CACHE_HOME", self.path(".cache"));
        // Containers run tests as root, which Open MPI refuses unless told twice.
        command.envs([("OMPI_ALLOW_RUN_AS_ROOT", "1"), ("OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "1")]);
        command
    }

    fn finish(&self, mut command: Command, input: &str) -> Outcome {
        command.current_dir(self.0.path()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command.stdin(if input.is_empty() { Stdio::null() } else { Stdio::piped() });
        let mut child = command.spawn().unwrap();
        if let Some(mut stdin) = child.stdin.take() {
            stdin.write_all(input.as_bytes()).unwrap();
        }
        let output = child.wait_with_output().unwrap();
        let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
        Outcome {
            status: output.status.code(),
            stdout: text(&output.stdout),
            stderr: text(&output.stderr),
        }
    }
}

/// Keeps other tests waiting until this one ends. A program that one test started would inherit the
/// descriptors, and so the locks, of the files that another has open through HDF5 in this process.
fn take_turn() {
    static TURN: Mutex<()> = Mutex::new(());
    thread_local! {
        static HELD: MutexGuard<'static, ()> = TURN.lock().unwrap_or_else(PoisonError::into_inner);
    }
    HELD.with(|_| ());
}

#[track_caller]
fn succeeded(what: &str, outcome: Outcome) -> Outcome {
    assert_eq!(outcome.status, Some(0), "{what}\n{}{}", outcome.stdout, outcome.stderr);
    outcome
}

/// Equal lengths, and each pair within a relative `tolerance` or both NaN.
#[track_caller]
pub fn assert_close(got: &[f64], want: &[f64], tolerance: f64) {
    assert_eq!(got.len(), want.len(), "{got:?} is not {want:?}");
    for (index, (a, b)) in got.iter().zip(want).enumerate() {
        let close =
            a == b || (a - b).abs() <= tolerance * b.abs().max(1.0) || (a.is_nan() && b.is_nan());
        assert!(close, "element {index} is {a}, not {b}");
    }
}

/// A dump of what `command` wrote, less the labels that are meant to differ from NCO's: the grammar
/// of `cell_methods`, the mark of a difference, and the units of products, squares and totals.
pub fn comparable(command: &str, dump: &str) -> String {
    let changes_units =
        ["sqr", "mlt", "dvd", "'*'", "ttl", "-N"].iter().any(|it| command.contains(it));
    let is_kept = |line: &&str| {
        !(line.contains(":units_metadata") || (changes_units && line.contains(":units")))
    };
    let in_one_grammar = |line: &str| match line.contains(":cell_methods") {
        true => line.replace(", ", ": ") + "\n",
        false => line.to_owned() + "\n",
    };
    dump.lines().filter(is_kept).map(in_one_grammar).collect()
}

pub fn list(values: impl IntoIterator<Item = impl ToString>) -> String {
    values.into_iter().map(|value| value.to_string()).collect::<Vec<_>>().join(", ")
}

/// A file with the coordinate `time` in days since 2000, and whatever else is declared.
pub fn timed(dir: &Dir, name: &str, times: &str, variables: &str, data: &str) {
    let time = "double time(time); time:units = \"days since 2000-01-01\";";
    let cdl = format!(
        "dimensions: time = UNLIMITED; x = 2; nv = 2; variables: {time} {variables} data: time = {times}; {data}"
    );
    dir.ncgen(name, "nc3", &cdl);
}

/// A test for each function of a Python module in one folder of `tests`. All may import `common`.
#[allow(unused_macros)]
macro_rules! python_checks {
    ($folder:literal; $($name:ident: $module:literal $check:literal,)*) => {$(
        #[test]
        fn $name() {
            let (tests, binaries) = (concat!(env!("CARGO_MANIFEST_DIR"), "/tests"), support::binaries());
            let python = format!("PYTHONPATH='{tests}/analysis' python -B '{tests}/{}/{}.py'", $folder, $module);
            support::Dir::new().peer(&format!("{python} '{}' {}", binaries.display(), $check));
        }
    )*};
}
#[allow(unused_imports)]
pub(crate) use python_checks;
