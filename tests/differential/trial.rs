//! Runs a case with both programs, and judges what they left.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use crate::case::{Case, INPUTS, Operation};
use crate::compare::{self, Aspect, Difference};
use crate::dataset::Dataset;
use crate::support::{Dir, Outcome};
use crate::{departures, library};

/// NCO loops for ever on some lines.
const MAX_CPU_SECONDS: u32 = 10;

pub struct Run {
    pub outcome: Outcome,
    /// What libnetcdf reads of the output, if the program claimed to have written one.
    pub output: Option<Result<Dataset, String>>,
}

pub struct Trial {
    pub case: Case,
    dir: Dir,
    pub ours: Run,
    pub theirs: Run,
}

#[derive(Debug, PartialEq)]
pub enum Ending {
    Compared,
    OnlyNcoFailed,
    OnlyNcopsRefused,
    BothRefused,
}

pub struct Verdict {
    pub ending: Ending,
    pub departures: BTreeSet<&'static str>,
    pub faults: Vec<String>,
}

impl Run {
    fn has_failed(&self) -> bool {
        self.outcome.status != Some(0) || matches!(self.output, Some(Err(_)))
    }

    pub fn dataset(&self) -> Option<&Dataset> {
        self.output.as_ref()?.as_ref().ok()
    }
}

impl Trial {
    pub fn run(seed: u64) -> Self {
        let (case, dir) = (Case::new(seed), Dir::new());
        let files = INPUTS.into_iter().zip(&case.inputs);
        for (name, dataset) in files.chain(case.existing.iter().map(|it| ("before.nc", it))) {
            library::write(dataset, &dir.path(name)).unwrap();
        }
        let run = |runner: fn(&Dir, &str) -> Outcome, command: &str, name: &str| {
            if case.existing.is_some() {
                std::fs::copy(dir.path("before.nc"), dir.path("out.nc")).unwrap();
            }
            let limits = format!("ulimit -c 0 -t {MAX_CPU_SECONDS}; OMP_NUM_THREADS=1");
            let outcome = runner(&dir, &format!("{limits} {command}"));
            if dir.path("out.nc").exists() {
                std::fs::rename(dir.path("out.nc"), dir.path(name)).unwrap();
            }
            let writes = outcome.status == Some(0) && !matches!(case.operation, Operation::Print);
            Run { outcome, output: writes.then(|| library::read(&dir.path(name))) }
        };
        let ours = run(Dir::run, &case.our_command(), "ncops.nc");
        let theirs = run(Dir::run_peer, &case.command, "nco.nc");
        Self { case, dir, ours, theirs }
    }

    pub fn judge(&self) -> Verdict {
        let Self { case, ours, theirs, .. } = self;
        let Outcome { status, stdout, stderr } = &ours.outcome;
        let mut faults = match &ours.output {
            Some(Ok(output)) => compare::with_reference(case, output),
            Some(Err(cause)) => vec![format!("the output cannot be read: {cause}")],
            None if matches!(status, Some(0..100)) => Vec::new(),
            None => vec![format!("ncops crashed with {status:?}: {stderr}")],
        };
        if let (Operation::Script(script), Some(0)) = (&case.operation, status)
            && script.is_unamended()
            && script.evaluate(&case.inputs[0], case.missing).is_none()
        {
            faults.push("an integer operation overflows, and is not refused".to_owned());
        }
        let (ending, differences) = match (ours.has_failed(), theirs.has_failed()) {
            (true, true) => (Ending::BothRefused, Vec::new()),
            (true, false) => {
                let text = format!("ncops refused: {}", stderr.trim());
                (Ending::OnlyNcopsRefused, vec![Difference::new(Aspect::Refusal(stderr), text)])
            }
            (false, true) => {
                let Outcome { status, stdout, stderr } = &theirs.outcome;
                let text = format!("NCO failed with {status:?}: {:?}", format!("{stdout}{stderr}"));
                (Ending::OnlyNcoFailed, vec![Difference::new(Aspect::NcoFails, text)])
            }
            (false, false) => match ours.dataset().zip(theirs.dataset()) {
                Some((ours, theirs)) => (Ending::Compared, compare::with_nco(case, ours, theirs)),
                None => {
                    let difference = compare::printed(stdout, &theirs.outcome.stdout);
                    (Ending::Compared, Vec::from_iter(difference))
                }
            },
        };
        let mut departures = BTreeSet::new();
        for difference in differences {
            match departures::explain(self, &difference) {
                Some(name) => drop(departures.insert(name)),
                None => faults.push(difference.text),
            }
        }
        Verdict { ending, departures, faults }
    }

    /// Saves the inputs and both outputs, and says where.
    pub fn keep(&self, seed: u64) -> PathBuf {
        let place = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("differential/{seed}"));
        std::fs::create_dir_all(&place).unwrap();
        for name in self.dir.listing().iter().filter(|name| name.ends_with(".nc")) {
            std::fs::copy(self.dir.path(name), place.join(name)).unwrap();
        }
        place
    }
}
