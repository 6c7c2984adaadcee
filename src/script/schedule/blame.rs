//! Which failures the script dealt with, and which one ended it.

use super::scheduler::Ending;
use super::{Schedule, StepId, StepStatus};
use crate::script::record::{LineMessage, RunEnding};

const MAX_COMPLAINTS: usize = 10_000;

/// A failure in the interpreter itself, as of `cd` or of a redirection, which is no step.
pub struct Complaint {
    message: LineMessage,
    is_handled: bool,
    /// Whether it comes from the latest command, whose status the script can still look at.
    is_fresh: bool,
    /// The step that follows it.
    before: StepId,
}

impl Schedule {
    pub fn begin_command(&mut self) {
        self.fresh_complaints().for_each(|complaint| complaint.is_fresh = false);
    }

    fn fresh_complaints(&mut self) -> impl Iterator<Item = &mut Complaint> {
        self.complaints.iter_mut().rev().take_while(|complaint| complaint.is_fresh)
    }

    pub fn note_complaint(&mut self, line: usize, message: &str, is_handled: bool) {
        self.complaints.pop_if(|last| last.is_handled && !last.is_fresh);
        self.complaints.truncate(MAX_COMPLAINTS - 1);
        let message = LineMessage::new(line, message);
        self.complaints.push(Complaint { message, is_handled, is_fresh: true, before: self.next });
    }

    /// Says whether the script has dealt with the failure behind `status`, if there is one.
    pub fn set_handled(&mut self, status: StepStatus, is_handled: bool) {
        match status {
            StepStatus::Known(0) => {}
            StepStatus::Known(_) => {
                self.fresh_complaints().for_each(|it| it.is_handled = is_handled)
            }
            StepStatus::Of(step) => {
                if let Some(failure) = self.scheduler.lock().failures.get_mut(&step) {
                    failure.is_handled = is_handled;
                }
            }
        }
    }

    /// Why a script has come to `ending`, if its `last` command was on `line`.
    pub(super) fn blame(
        &mut self,
        ending: &Ending,
        last: StepStatus,
        line: usize,
    ) -> Option<String> {
        if let Some(step) = ending.failed_step {
            // The interpreter ran on past that step.
            self.complaints.retain(|complaint| complaint.before <= step);
        }
        let mut queue = self.scheduler.lock();
        let last_step = if let StepStatus::Of(step) = last { Some(step) } else { None };
        let of_step = || Some(&queue.failures.get(&ending.failed_step.or(last_step)?)?.message);
        let of_shell = || {
            let latest = self.complaints.last()?;
            (latest.is_fresh || latest.message.line == line).then_some(&latest.message)
        };
        // As in `command || { echo failed; exit 1; }`.
        let of_line = || {
            let on_line = queue.failures.iter().filter(|(_, it)| it.message.line == line);
            Some(&on_line.max_by_key(|(step, _)| **step)?.1.message)
        };
        let exit =
            || LineMessage::new(line, &format!("the script ends with status {}", ending.status));
        let cause = of_step().or_else(of_shell).or_else(of_line).cloned().unwrap_or_else(exit);
        (ending.status != 0).then(|| queue.breakdown.take().unwrap_or_else(|| cause.to_string()))
    }

    /// For the record of a script that has ended with `status`.
    pub fn account(&mut self, status: i32) -> RunEnding {
        let queue = self.scheduler.lock();
        let steps = queue.failures.iter().filter(|(_, failure)| !failure.is_handled);
        let complaints = self.complaints.iter().filter(|complaint| !complaint.is_handled);
        let mut errors: Vec<_> = complaints.map(|it| (it.before, &it.message)).collect();
        errors.extend(steps.map(|(&step, failure)| (step, &failure.message)));
        errors.sort_by_key(|(step, _)| *step);
        RunEnding {
            cause: self.cause.take().filter(|_| status != 0).map(|(_, cause)| cause),
            failed_commands: errors.len(),
            errors: errors.into_iter().map(|(_, message)| message.clone()).collect(),
        }
    }
}
