//! The one way in for the command line, the script runner, the server and other programs.

use std::io::Write;
use std::sync::Arc;

use anyhow::{Context as _, Result};

use crate::cost::Setting;
use crate::dataset::{FieldRef, Values};
use crate::exec::{Listener, Progress, Runner, Team, agreed, fit};
use crate::io::Files;
use crate::ops::{Context, Operator};
use crate::plan::{Notices, Plan};
use crate::resources::{Cancellation, Limits, Resources};

/// Runs operators and computes fields, within one set of threads and one budget of memory. Clones
/// share both. It sets no signal handler and no resource limit.
///
/// The mean of each column, with the rows weighted 1 and 3:
///
/// ```
/// use ncops::dataset::{DataType, InMemory, Values};
/// use ncops::kernel::Statistic;
/// use ncops::plan::{Decoded, Factor, Reduction, Store, reduce};
/// use ncops::{Limits, Runtime};
///
/// let field = |shape: &[usize], values: &[f64]| {
///     Decoded::complete(InMemory::field(shape, Values::from_slice(values)))
/// };
/// let reduction = Reduction {
///     weight: Some(Factor::weight(&field(&[2], &[1.0, 3.0])).along(&[0])),
///     ..Reduction::new(field(&[2, 2], &[280.0, 290.0, 300.0, 310.0]), vec![0], Statistic::Mean)
/// };
/// let mean = reduce("tas", reduction, Store::floats(DataType::Double));
///
/// let runtime = Runtime::new(Limits { memory: Some(32 << 20), ..Limits::default() });
/// assert_eq!(runtime.read(&mean)?.to_f64(), [295.0, 305.0]);
/// # anyhow::Ok(())
/// ```
///
/// Another thread can cancel. This mean of a million million values would take minutes:
///
/// ```
/// # use ncops::dataset::{DataType, InMemory, Values};
/// # use ncops::kernel::Statistic;
/// # use ncops::plan::{Decoded, Reduction, Store, arrange, reduce};
/// use ncops::{Cancelled, Limits, Runtime};
///
/// let one = InMemory::field(&[], Values::from_slice(&[1.0]));
/// let ones = Decoded::complete(arrange(one, &[1_000_000, 1_000_000], &[None, None]));
/// let reduction = Reduction::new(ones, vec![0, 1], Statistic::Mean);
/// let mean = reduce("ones", reduction, Store::floats(DataType::Double));
///
/// let runtime = Runtime::new(Limits::default());
/// let cancellation = runtime.cancellation();
/// std::thread::spawn(move || {
///     std::thread::sleep(std::time::Duration::from_millis(50));
///     cancellation.cancel();
/// });
/// assert!(runtime.read(&mean).unwrap_err().is::<Cancelled>());
/// ```
#[derive(Clone)]
pub struct Runtime {
    pub resources: Resources,
    /// What paths mean, and which may be used.
    pub files: Files,
    pub progress: Progress,
    /// The MPI ranks that share each run, which must all make the same calls.
    pub team: Option<Arc<Team>>,
}

impl Runtime {
    pub fn new(limits: Limits) -> Self {
        Self {
            resources: Resources::new(limits),
            files: Files::default(),
            progress: Progress::Hidden,
            team: None,
        }
    }

    /// Cancels all runs of this runtime and its clones, from then on.
    pub fn cancellation(&self) -> Cancellation {
        self.resources.cancellation.clone()
    }

    /// Plans and runs an operator, such as one from [`cli::parse`](crate::cli::parse). `name` is
    /// what another command that waits for the same file calls this one.
    pub fn run(
        &self,
        name: &str,
        operator: &dyn Operator,
        listener: &mut dyn Listener,
    ) -> Result<()> {
        let team = self.team.as_deref();
        let context = Context {
            fills_caches: team.is_none_or(Team::leads),
            ..Context::new(self.files.clone())
        };
        let take_turns = || {
            operator.directories().iter().try_for_each(|name| self.files.make_directory(name))?;
            self.files.take_turns(name, &operator.reads(), &operator.writes())
        };
        let turns = self.resources.enter(|| team.is_none_or(Team::leads).then(take_turns));
        let _turns = agreed(team, turns.transpose())?;
        self.execute(&mut || operator.plan(&context), &context.notices, listener)
    }

    /// The plan that [`Runtime::run`] would begin with, and its warnings. Nothing is written.
    pub fn plan(&self, operator: &dyn Operator) -> Result<(Plan, Vec<String>)> {
        let (team, context) = (self.team.as_deref(), Context::new(self.files.clone()));
        self.resources.enter(|| {
            self.files.imagine_directories(operator.directories());
            let mut plan = agreed(team, operator.plan(&context))?;
            fit(&mut plan.steps, team)?;
            Ok((plan, context.notices.take_warnings()))
        })
    }

    /// Runs the plan that `plan` makes, whose fields report to `notices`. It is called again
    /// whenever a result does not fit its variable.
    pub fn execute(
        &self,
        plan: &mut dyn FnMut() -> Result<Plan>,
        notices: &Notices,
        listener: &mut dyn Listener,
    ) -> Result<()> {
        let Self { files, progress, team, .. } = self;
        let mut runner =
            Runner { files, notices, team: team.as_deref(), progress: *progress, listener };
        self.resources.enter(|| runner.run(plan))
    }

    /// Runs a plan that raises no notices, and drops what it prints.
    pub fn execute_once(&self, plan: Plan) -> Result<()> {
        let mut plan = Some(plan);
        let mut once = || plan.take().context("the plan cannot be made again");
        self.execute(&mut once, &Notices::default(), &mut Transcript::new(std::io::sink()))
    }

    /// All of a field, once the reductions and scans that it is made of have run.
    pub fn read(&self, field: &FieldRef) -> Result<Values> {
        let mut plan = Plan::default();
        plan.compute([field]);
        self.execute_once(plan)?;
        self.resources.enter(|| field.read_all())
    }

    /// How [`cost::predict`](crate::cost::predict) should take a plan to run.
    pub fn setting(&self) -> Setting {
        Setting {
            ranks: self.team.as_deref().map_or(1, Team::size),
            memory: self.resources.budget.room(),
            ..Setting::new(self.resources.threads())
        }
    }
}

/// A [`Listener`] that keeps the warnings, and prints to `stdout`.
pub struct Transcript<W> {
    pub stdout: W,
    pub warnings: Vec<String>,
}

impl<W> Transcript<W> {
    pub fn new(stdout: W) -> Self {
        Self { stdout, warnings: Vec::new() }
    }
}

impl<W: Write> Listener for Transcript<W> {
    fn stdout(&mut self) -> &mut dyn Write {
        &mut self.stdout
    }

    fn warn(&mut self, warning: &str) {
        self.warnings.push(warning.to_owned());
    }
}
