//! Makes a plan of an interpretation that may have to wait for data.
//!
//! A script is first interpreted from the headers alone. If that needed no data, its plan is the
//! whole plan. Otherwise that plan is only the forecast, and the script is interpreted again, on a
//! thread that hands over its steps and sleeps whenever it needs their results.

use std::sync::mpsc::{self, Receiver, Sender};
use std::thread;

use anyhow::{Context, Result};

use super::graph::Pass;
use crate::plan::{Plan, Resume, Step};
use crate::resources::Resources;

/// Enough for the deepest nesting that the parser allows, whatever thread plans.
const STACK_BYTES: usize = 64 << 20;

pub struct Interpretation {
    pub plan: Plan,
    pub is_final: bool,
    /// What the plan leaves out, if it stops short.
    pub uncounted: Option<String>,
}

pub fn plan(
    interpret: impl Fn(Pass) -> Result<Interpretation> + Send + Sync + 'static,
) -> Result<Plan> {
    let resources = Resources::current().on_one_thread();
    let interpret = move |pass| resources.enter(|| interpret(pass));
    let first = thread::scope(|scope| -> Result<_> {
        let planner = interpreter_thread().spawn_scoped(scope, || interpret(Pass::Planning))?;
        planner.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })?;
    if first.is_final {
        return Ok(first.plan);
    }
    let next = Box::new(move || start(interpret));
    Ok(Plan {
        steps: vec![Step::Resume(Resume {
            forecast: first.plan,
            uncounted: first.uncounted,
            next,
        })],
    })
}

fn interpreter_thread() -> thread::Builder {
    thread::Builder::new().name("script".to_owned()).stack_size(STACK_BYTES)
}

enum Handover {
    /// The interpreter waits for these steps.
    Part(Vec<Step>),
    End(Result<Plan>),
}

fn start(interpret: impl Fn(Pass) -> Result<Interpretation> + Send + 'static) -> Result<Plan> {
    let ((hand_over, handed), (wake, woken)) = (mpsc::channel(), mpsc::channel());
    interpreter_thread().spawn(move || {
        let parts = hand_over.clone();
        // If a step fails, the channels close and so end the interpreter too.
        let run = move |steps| {
            parts
                .send(Handover::Part(steps))
                .ok()
                .and_then(|()| woken.recv().ok())
                .context("the run has ended")
        };
        let last = interpret(Pass::Running(Box::new(run))).map(|last| last.plan);
        hand_over.send(Handover::End(last)).ok();
    })?;
    receive(handed, wake)
}

fn receive(handed: Receiver<Handover>, wake: Sender<()>) -> Result<Plan> {
    match handed.recv().context("the script's interpreter has failed")? {
        Handover::End(plan) => plan,
        Handover::Part(mut steps) => {
            let next = Box::new(move || {
                wake.send(())?;
                receive(handed, wake)
            });
            steps.push(Step::Resume(Resume { forecast: Plan::default(), uncounted: None, next }));
            Ok(Plan { steps })
        }
    }
}
