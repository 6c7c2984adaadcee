//! Runs a script in a directory that holds two small inputs, and compares what it leaves.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use crate::support::{Dir, Outcome};

/// `a.nc` and `b.nc`: `v(time, x)` and `w(x)`, where `v` counts up from 1 and from 101.
static INPUTS: LazyLock<[Vec<u8>; 2]> = LazyLock::new(|| {
    [0, 100].map(|offset| {
        let values: Vec<_> = (1..=6).map(|n| (n + offset).to_string()).collect();
        let cdl = format!(
            "dimensions: time = UNLIMITED; x = 3; variables: double v(time, x); double w(x);
             data: v = {}; w = 1, 2, 3;",
            values.join(", ")
        );
        let dir = Dir::new();
        dir.ncgen("in.nc", "nc3", &cdl);
        fs::read(dir.path("in.nc")).unwrap()
    })
});

/// `s.sh`, and beside it the directory `job` in which it runs.
pub struct Job(pub Dir);

impl Job {
    pub fn new(script: &str) -> Self {
        let job = Self(Dir::new());
        job.script(script);
        job.reset();
        job
    }

    pub fn script(&self, script: &str) {
        self.0.write("s.sh", script);
    }

    pub fn reset(&self) {
        let _ = fs::remove_dir_all(self.path(""));
        fs::create_dir(self.path("")).unwrap();
        self.0.write("job/a.nc", &INPUTS[0]);
        self.0.write("job/b.nc", &INPUTS[1]);
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path("job").join(name)
    }

    pub fn run(&self, command: &str) -> Outcome {
        self.0.run(&format!("export XDG_CACHE_HOME=$PWD/cache; cd job; {command}"))
    }

    #[track_caller]
    pub fn ok(&self, command: &str) -> Outcome {
        let outcome = self.run(command);
        assert_eq!(outcome.status, Some(0), "{command}\n{}{}", outcome.stdout, outcome.stderr);
        outcome
    }

    pub fn values(&self, name: &str) -> Vec<f64> {
        self.0.values(&format!("job/{name}"), "v")
    }

    /// Every file, link and directory, hidden ones too, with its bytes or its target.
    pub fn tree(&self) -> BTreeMap<String, Vec<u8>> {
        let mut tree = BTreeMap::new();
        gather(&self.path(""), "", &mut tree);
        tree
    }

    pub fn names(&self) -> String {
        self.tree().into_keys().collect::<Vec<_>>().join(" ")
    }

    /// Runs the script under bash and then, afresh, under `ncrun`, which is a command's start.
    #[track_caller]
    pub fn agrees_with_bash(&self, ncrun: &str) -> Outcome {
        let script = fs::read_to_string(self.0.path("s.sh")).unwrap();
        self.reset();
        let (expected, expected_tree) = (self.run("bash ../s.sh one 'two words' -3"), self.tree());
        self.reset();
        let (got, tree) = (self.run(&format!("{ncrun} ../s.sh one 'two words' -3")), self.tree());
        let context =
            format!("{ncrun}\n{script}\nbash: {}\nncrun: {}", expected.stderr, got.stderr);
        for (got, expected) in got.stdout.lines().zip(expected.stdout.lines()) {
            assert_eq!(got, expected, "{context}");
        }
        assert_eq!(got.stdout, expected.stdout, "{context}");
        assert_eq!(got.status, expected.status, "{context}");
        assert_eq!(
            tree.keys().collect::<Vec<_>>(),
            expected_tree.keys().collect::<Vec<_>>(),
            "{context}"
        );
        for (name, bytes) in &tree {
            assert!(*bytes == expected_tree[name], "{name} differs\n{context}");
        }
        got
    }
}

fn gather(directory: &Path, prefix: &str, tree: &mut BTreeMap<String, Vec<u8>>) {
    for entry in fs::read_dir(directory).unwrap().map(Result::unwrap) {
        let (path, name) = (entry.path(), format!("{prefix}{}", entry.file_name().display()));
        if let Ok(target) = fs::read_link(&path) {
            tree.insert(format!("{name}@"), target.into_os_string().into_encoded_bytes());
        } else if path.is_dir() {
            gather(&path, &format!("{name}/"), tree);
            tree.insert(format!("{name}/"), Vec::new());
        } else {
            tree.insert(name, fs::read(path).unwrap());
        }
    }
}

/// The script succeeds without a message, and does what it does under bash.
#[track_caller]
pub fn as_bash(script: &str) -> Outcome {
    let outcome = Job::new(script).agrees_with_bash("ncrun -t 3");
    assert_eq!((outcome.status, outcome.stderr.as_str()), (Some(0), ""), "{script}");
    outcome
}

/// As [`as_bash`], but with one line that has these words and says what bash runs.
#[track_caller]
pub fn left_to_bash(script: &str, words: &[&str]) -> Outcome {
    let outcome = Job::new(script).agrees_with_bash("ncrun");
    assert_eq!(outcome.stderr.matches("bash runs").count(), 1, "{script}\n{}", outcome.stderr);
    assert_says(&outcome, words);
    outcome
}

/// The script meets with errors, and does what it does under bash.
#[track_caller]
pub fn fails_as_bash(script: &str, words: &[&str]) -> Outcome {
    let outcome = Job::new(script).agrees_with_bash("ncrun -t 3");
    assert_says(&outcome, words);
    outcome
}

#[track_caller]
pub fn assert_says(outcome: &Outcome, words: &[&str]) {
    for word in words {
        assert!(outcome.stderr.contains(word), "lacks {word:?}:\n{}", outcome.stderr);
    }
}
