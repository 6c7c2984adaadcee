//! Lists, conditions, loops and `set -e`.

use super::handover::Rest;
use super::{Shell, ShellResult, Stop, refusal};
use crate::script::limits::{ITERATIONS, WORDS};
use crate::script::schedule::StepStatus;
use crate::script::syntax::{
    Arm, CaseItemPostAction, Chain, List, ListOperator, Pipeline, ShellCommand, ShellCommandKind,
    Word, writing,
};

impl Shell<'_> {
    pub(super) fn list(&mut self, list: &List) -> ShellResult<StepStatus> {
        let mut status = StepStatus::SUCCESS;
        for (index, chain) in list.iter().enumerate() {
            let outcome = if chain.background { self.background(chain) } else { self.chain(chain) };
            let later = || writing::list(&list[index + 1..]);
            status = self.surround(outcome, |_, rest| Ok(rest.text.clone() + &later()))?;
            self.state.status = status;
        }
        Ok(status)
    }

    pub(super) fn chain(&mut self, chain: &Chain) -> ShellResult<StepStatus> {
        let mut status = self.link(&chain.first, &chain.rest)?;
        if let Some(code) = exit_on_failure(chain)
            && self.state.trap.is_none()
            && self.state.vital
            && self.schedule.insist(status, code)
        {
            return Ok(StepStatus::SUCCESS);
        }
        for (index, (link, pipeline)) in chain.rest.iter().enumerate() {
            if self.succeeded(status)? == (*link == ListOperator::And) {
                self.state.status = status;
                status = self.link(pipeline, &chain.rest[index + 1..])?;
            }
        }
        Ok(status)
    }

    /// Runs the pipeline of a chain that comes before `later`.
    fn link(
        &mut self,
        pipeline: &Pipeline,
        later: &[(ListOperator, Pipeline)],
    ) -> ShellResult<StepStatus> {
        if later.is_empty() {
            return self.last_pipeline(pipeline);
        }
        let outcome = self.tested(|shell| shell.pipeline(pipeline));
        self.surround(outcome, |_, rest| Ok(format!("{{ {}}}{}", rest.text, writing::links(later))))
    }

    /// Applies `set -e`. Where a failure would end the whole script, the interpreter goes on as
    /// if there were none, and the schedule discards all later work should there be one.
    pub(super) fn exit_if_failed(&mut self, status: StepStatus) -> ShellResult<StepStatus> {
        if !self.state.options.errexit || self.state.tested {
            return Ok(status);
        }
        if let StepStatus::Of(step) = status
            && self.state.vital
            && self.schedule.insist(status, None)
        {
            if self.state.trap.is_some() {
                let oldest = self.schedule.oldest();
                self.checkpoints.drain(..self.checkpoints.partition_point(|(at, _)| *at < oldest));
                self.checkpoints.push_back((step, self.state.clone()));
            }
            return Ok(StepStatus::SUCCESS);
        }
        if self.passes_on_failure(status)? {
            Err(Stop::Exit(status))
        } else {
            Ok(StepStatus::SUCCESS)
        }
    }

    /// Whether `status` is a failure, which the shell looks at only to hand it on.
    pub(super) fn passes_on_failure(&mut self, status: StepStatus) -> ShellResult<bool> {
        let succeeded = self.succeeded(status)?;
        self.schedule.set_handled(status, false);
        Ok(!succeeded)
    }

    pub(super) fn succeeded(&mut self, status: StepStatus) -> ShellResult<bool> {
        Ok(self.schedule.examine(status)? == 0)
    }

    pub(super) fn tested<T>(
        &mut self,
        body: impl FnOnce(&mut Self) -> ShellResult<T>,
    ) -> ShellResult<T> {
        let outer = std::mem::replace(&mut self.state.tested, true);
        let outcome = body(self);
        self.state.tested = outer;
        outcome
    }

    fn holds(&mut self, condition: &List) -> ShellResult<bool> {
        let status = self.tested(|shell| shell.list(condition))?;
        self.succeeded(status)
    }

    /// Runs a command whose redirections are in force.
    pub(super) fn compound(&mut self, command: &ShellCommand) -> ShellResult<StepStatus> {
        match &command.kind {
            ShellCommandKind::Simple(_) => self.command(command),
            ShellCommandKind::Group(list) => self.list(list),
            ShellCommandKind::Subshell(list) => {
                let vital = self.state.options.errexit && !self.state.tested;
                self.subshell(vital, |shell| shell.list(list))
            }
            ShellCommandKind::If(branches) => {
                for (index, (condition, body)) in branches.iter().enumerate() {
                    let holds = self.holds(condition);
                    let resumed =
                        |rest: &Rest| writing::conditional(&rest.text, &branches[index..]);
                    if self.surround(holds, |_, rest| Ok(resumed(rest)))? {
                        return self.list(body);
                    }
                }
                Ok(StepStatus::SUCCESS)
            }
            ShellCommandKind::For { name, values, body } => {
                let mut values = self.fields(values)?.into_iter();
                let outcome = self.repeat(body, |shell| match values.next() {
                    Some(value) => Ok(shell.state.variables.set(name, value).map(|()| true)?),
                    None => Ok(false),
                });
                self.surround(outcome, |shell, rest| {
                    let current =
                        writing::quoted(&shell.state.variables.get(name).unwrap_or_default());
                    let later = writing::quoted_words(values.as_slice());
                    let (_, body) = rest.resumed(&writing::list(body));
                    Ok(format!("for {name} in {current} {later}\ndo {body}done"))
                })
            }
            ShellCommandKind::CountedFor { start, condition, step, body } => {
                let mut advance = start;
                let outcome = self.repeat(body, |shell| {
                    shell.integer(std::mem::replace(&mut advance, step))?;
                    condition
                        .as_ref()
                        .map_or(Ok(true), |condition| Ok(shell.integer(condition)? != 0))
                });
                self.surround(outcome, |_, rest| {
                    let condition = condition.as_ref().map_or("1", |word| &word.written);
                    let (flag, body) = rest.resumed(&writing::list(body));
                    Ok(format!(
                        "for ((; {flag} || ({condition}); {}))\ndo {body}done",
                        step.written
                    ))
                })
            }
            ShellCommandKind::While { until, condition, body } => {
                let mut in_body = false;
                let outcome = self.repeat(body, |shell| {
                    let holds = shell.holds(condition);
                    in_body = holds.is_ok();
                    Ok(holds? != *until)
                });
                self.surround(outcome, |_, rest| {
                    let (condition, body) = (writing::list(condition), writing::list(body));
                    if !in_body {
                        return Ok(writing::open_loop(*until, &rest.resumed(&condition).1, &body));
                    }
                    let (flag, body) = rest.resumed(&body);
                    let condition =
                        format!("case ${flag} in 1) {};; *) {condition};; esac\n", !until);
                    Ok(writing::open_loop(*until, &condition, &body))
                })
            }
            ShellCommandKind::Case { value, arms } => self.case(value, arms),
            ShellCommandKind::Arithmetic(expression) => {
                let outcome = self.integer(expression).map(|value| StepStatus::from(value != 0));
                self.schedule.begin_command();
                self.recover("((", outcome)
            }
            ShellCommandKind::Test(test) => {
                let holds = self.extended_test(test)?;
                self.schedule.begin_command();
                Ok(holds.into())
            }
            ShellCommandKind::Function { name, body } => {
                Ok(self.define(name, body).map(|()| StepStatus::SUCCESS)?)
            }
        }
    }

    /// Runs `body` for as long as `proceed` says.
    fn repeat(
        &mut self,
        body: &List,
        mut proceed: impl FnMut(&mut Self) -> ShellResult<bool>,
    ) -> ShellResult<StepStatus> {
        let line = self.own_line;
        let mut status = StepStatus::SUCCESS;
        self.state.loops += 1;
        let outcome = loop {
            self.set_line(line);
            let pass = self.count_iteration().and_then(|()| match proceed(self)? {
                true => self.list(body).map(Some),
                false => Ok(None),
            });
            match pass {
                Ok(Some(last)) => status = last,
                Ok(None) => break Ok(status),
                Err(Stop::Continue(1)) => status = StepStatus::SUCCESS,
                Err(Stop::Break(1)) => break Ok(StepStatus::SUCCESS),
                Err(Stop::Continue(levels)) => break Err(Stop::Continue(levels - 1)),
                Err(Stop::Break(levels)) => break Err(Stop::Break(levels - 1)),
                Err(stop) => break Err(stop),
            }
        };
        self.state.loops -= 1;
        outcome
    }

    pub(super) fn count_iteration(&mut self) -> ShellResult<()> {
        self.iterations += 1;
        if self.iterations > ITERATIONS || self.jobs.len() > WORDS {
            let limits =
                format!("{ITERATIONS} passes through loops and functions, or {WORDS} jobs");
            return Err(refusal(format!("the script makes more than {limits}")).into());
        }
        Ok(self.schedule.keep_pace()?)
    }

    fn case(&mut self, value: &Word, arms: &[Arm]) -> ShellResult<StepStatus> {
        let value = self.text(value)?;
        let mut status = StepStatus::SUCCESS;
        let mut chosen = false;
        for (index, arm) in arms.iter().enumerate() {
            for pattern in &arm.patterns {
                chosen = chosen || self.pattern(pattern)?.matches(&value);
            }
            if chosen {
                let outcome = self.list(&arm.body);
                status = self.surround(outcome, |_, rest| {
                    let (value, end) = (writing::quoted(&value), writing::arm_end(arm));
                    let later = writing::arms(&arms[index + 1..]);
                    Ok(format!("case {value} in *) {}{end}\n{later}esac", rest.text))
                })?;
                match arm.then {
                    CaseItemPostAction::ExitCase => break,
                    CaseItemPostAction::ContinueEvaluatingCases => chosen = false,
                    CaseItemPostAction::UnconditionallyExecuteNextCaseItem => {}
                }
            }
        }
        Ok(status)
    }
}

/// Recognises `command || exit` and `command || exit 3`, which are `set -e` for one command, and
/// gives the status if one is named. `exit 0` is left out, since it does not fail the script.
fn exit_on_failure(chain: &Chain) -> Option<Option<i32>> {
    let [(ListOperator::Or, pipeline)] = &chain.rest[..] else { return None };
    let [ShellCommand { kind: ShellCommandKind::Simple(simple), .. }] = &pipeline.stages[..] else {
        return None;
    };
    let words: Vec<String> = simple.words.iter().map(Word::literal).collect::<Option<_>>()?;
    match &words[..] {
        [exit] if exit == "exit" => Some(None),
        [exit, code] if exit == "exit" => {
            code.parse().ok().filter(|code| (1..256).contains(code)).map(Some)
        }
        _ => None,
    }
}
