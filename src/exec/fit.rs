//! Fits a plan to the memory budget before it runs.

use anyhow::Result;

use super::ranks::{Team, agreed};
use crate::io::writer_memory;
use crate::plan::{Job, Step, thread_memory};
use crate::resources::budget;

/// Makes tasks small enough for one thread to do each within the budget, or refuses and names the
/// least that would do. Returns the bytes that the largest step then needs.
pub fn fit(steps: &mut [Step], team: Option<&Team>) -> Result<usize> {
    let budget = budget();
    budget.recount();
    if !budget.is_strict() {
        return Ok(0);
    }
    // All ranks must cut the same tasks.
    let rooms = team.map_or(Ok(vec![budget.room()]), |team| team.gather(budget.room()))?;
    let (bytes, purpose) = largest_need(steps, rooms.into_iter().min().unwrap_or(0));
    agreed(team, budget.ensure_room(bytes, &purpose))?;
    Ok(bytes)
}

/// The most that any step needs once its tasks are cut for `room`, and what for.
fn largest_need(steps: &mut [Step], room: usize) -> (usize, String) {
    let need = |step: &mut Step| match step {
        Step::Compute(jobs) => largest_task(jobs, room),
        Step::Write(output) => {
            let writer: usize = output.files().map(|(_, header)| writer_memory(header)).sum();
            let (task, purpose) = largest_task(&mut output.jobs, room.saturating_sub(writer));
            let variables = output.header.variables.len();
            let header = format!("an output of {variables} variables");
            (writer + task, if task > writer { purpose } else { header })
        }
        Step::Report(report) => {
            (thread_memory(report.work.memory as usize), "the values to show".to_owned())
        }
        // Counting the forecast lets a refusal come before any work, and name enough for all steps.
        Step::Resume(resume) => largest_need(&mut resume.forecast.steps, room),
    };
    steps.iter_mut().map(need).max_by_key(|need| need.0).unwrap_or((0, "its headers".to_owned()))
}

fn largest_task(jobs: &mut [Box<dyn Job>], room: usize) -> (usize, String) {
    let need = |job: &mut Box<dyn Job>| {
        let mut bytes = thread_memory(job.memory());
        while bytes > room && job.shrink() {
            bytes = thread_memory(job.memory());
        }
        (bytes, format!("variable {}", job.label()))
    };
    jobs.iter_mut().map(need).max_by_key(|need| need.0).unwrap_or_default()
}
