//! Operators whose outputs are named by what their input holds, as those of `ncks --split` are.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::execute::Routes;
use super::step::OperatorCall;
use super::{Access, Schedule, Sight, StepStatus, TextSink};
use crate::io::{FileContent, Route};
use crate::plan::Step;

impl Schedule {
    /// The operator runs alone and writes straight to the disk, as another program would.
    pub(super) fn submit_unlisted(
        &mut self,
        call: OperatorCall,
        output: &TextSink,
        error: &TextSink,
    ) -> Result<StepStatus> {
        self.barrier()?;
        // A dry run leaves nothing on the disk for later commands to find.
        let writes = if self.dry { self.planned_outputs(&call)? } else { Vec::new() };
        let (line, is_unknown) = (call.line, writes.is_empty());
        let status = self.submit_writing(call, writes, true, output, error)?;
        self.barrier()?;
        if is_unknown {
            self.note_gap(line, "the names of its outputs are not known")?;
        }
        Ok(status)
    }

    /// The datasets in the call's plan. If there can be no plan, the step itself will say why.
    fn planned_outputs(&mut self, call: &OperatorCall) -> Result<Vec<PathBuf>> {
        let operator = &*call.command.operator;
        let route = |source| Route { source, staging: None, memory: 0 };
        let mut routes = Routes::new();
        // Earlier pieces may be on the disk still, although the script has removed them.
        for template in operator.writes() {
            let named = template.parent().unwrap_or(Path::new(""));
            let Ok(real) = self.resolve(&call.directory, &named.join("."), Access::Read) else {
                continue;
            };
            for name in self.view.names(&real, &|_| true).unwrap_or_default() {
                if self.look(&real.join(&name), Sight::Expected)?.is_none() {
                    routes.insert(named.join(name), route(FileContent::Absent));
                }
            }
        }
        for name in operator.reads() {
            let Ok(path) = self.resolve(&call.directory, &name, Access::Read) else { continue };
            let content = self.read(call.line, &path)?.content();
            routes.insert(name, route(content.map_or(FileContent::Absent, |it| it.source())));
        }
        let plan = self.scheduler.runner.routed(&call.directory, routes).plan(operator);
        let steps = plan.into_iter().flat_map(|(plan, _)| plan.steps);
        let paths = |step| match step {
            Step::Write(output) => output.files().map(|(target, _)| target.path.clone()).collect(),
            _ => Vec::new(),
        };
        Ok(steps.flat_map(paths).collect())
    }
}
