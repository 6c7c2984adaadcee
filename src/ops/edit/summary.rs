//! The line with which `ncrename -D 1` ends.

use std::path::PathBuf;

use anyhow::Result;

use super::owner::AttributeOwner;
use super::{Edit, MetadataEdit};
use crate::dataset::{Header, Work};
use crate::ops::print::counted;
use crate::ops::{Context, Operator};
use crate::plan::{Plan, Report, Step};

/// An edit that then prints how many names it changed.
pub struct Summarised(pub Edit);

impl Operator for Summarised {
    fn plan(&self, context: &Context) -> Result<Plan> {
        let mut plan = self.0.plan(context)?;
        if let MetadataEdit::Names(renames) = &self.0.change {
            let before = context.files.open(self.0.request.first_input()?)?.header;
            let mut after = Header::clone(&before);
            renames.apply(&before, &mut after)?;
            let line = summary(&before, &after);
            let report = Report::new(Work::default(), move |out| Ok(writeln!(out, "{line}")?));
            plan.steps.push(Step::Report(report));
        }
        Ok(plan)
    }

    fn reads(&self) -> Vec<PathBuf> {
        self.0.reads()
    }

    fn writes(&self) -> Vec<PathBuf> {
        self.0.writes()
    }
}

fn summary(before: &Header, after: &Header) -> String {
    let changed = |noun, names: fn(&Header) -> Vec<&String>| {
        counted(names(before).into_iter().zip(names(after)).filter(|(a, b)| a != b).count(), noun)
    };
    format!(
        "ncrename: In total renamed {}, {}, {}, and {}",
        changed("attribute", |header| {
            let all = AttributeOwner::all(header).flat_map(|owner| owner.attributes(header).iter());
            all.map(|it| &it.name).collect()
        }),
        changed("dimension", |header| header.dimensions.iter().map(|it| &it.name).collect()),
        changed("group", |header| header.groups.iter().map(|it| &it.name).collect()),
        changed("variable", |header| header.variables.iter().map(|it| &it.name).collect()),
    )
}
