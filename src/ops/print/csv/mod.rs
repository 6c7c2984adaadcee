//! `ncks --csv`: a selection as a tidy table, with a row for each element.

mod column;
mod layout;
mod rows;

use std::path::PathBuf;

use anyhow::{Context as _, Result};

use self::rows::CsvRows;
use crate::cf::Source;
use crate::dataset::Work;
use crate::io::Finished;
use crate::ops::pieces::{self, InputPiece};
use crate::ops::request::Request;
use crate::ops::selection::Selection;
use crate::ops::{Context, Operator};
use crate::plan::{Plan, Report, Step};

/// Prints the table, unless the request has an output.
pub struct CsvExport {
    pub request: Request,
    /// What `--split` is given.
    pub split: Option<String>,
    /// Variables in the file's order, and not by name.
    pub file_order: bool,
    /// Indices count from 1.
    pub fortran: bool,
}

impl Operator for CsvExport {
    fn plan(&self, context: &Context) -> Result<Plan> {
        let request = &self.request;
        let input = Selection::open(request, context)?;
        request.remarks.iter().for_each(|remark| context.notices.warn(remark));
        let pieces = match &self.split {
            Some(by) => pieces::split(&input, by, request, context)?,
            None => vec![InputPiece::whole(input.clone(), request)],
        };
        let purposes = input.view().purposes();
        let subjects = pieces::subjects(&input, &purposes, request, context)?;
        let (mut plan, mut work, mut tables) = (Plan::default(), Work::default(), Vec::new());
        for piece in pieces {
            if let Some(path) = &piece.path {
                request.ensure_replaceable(path, context)?;
                context.files.check_place(path)?;
            }
            let subjects = piece.subject.as_ref().map_or(&subjects[..], std::slice::from_ref);
            let table = layout::table(self, &piece, subjects, &purposes, context);
            let rows = CsvRows::new(table.with_context(|| input.path().display().to_string())?);
            work.then(&rows.work(), 1);
            tables.push((piece.path, rows));
        }
        plan.compute(tables.iter().flat_map(|(_, rows)| rows.fields()));

        let files = context.files.clone();
        plan.steps.push(Step::Report(Report::new(work, move |stdout| {
            let mut finished = Vec::new();
            for (path, rows) in tables {
                match path {
                    Some(path) => {
                        finished.push(files.stage_streamed(&path, |out| rows.write(out))?)
                    }
                    None => rows.write(stdout)?,
                }
            }
            finished.into_iter().try_for_each(Finished::commit)
        })));
        Ok(plan)
    }

    fn reads(&self) -> Vec<PathBuf> {
        self.request.reads()
    }

    fn writes(&self) -> Vec<PathBuf> {
        self.request.writes()
    }
}
