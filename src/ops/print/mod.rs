//! The text that `ncks` prints: CDL, the traditional table, JSON, NcML and CSV.
//!
//! Scripts cut and grep this text, so its oddities are NCO's, kept on purpose. The few places where
//! NCO's own text loses values or cannot be parsed are listed in `docs/metadata.md`.

mod cdl;
mod cells;
mod comments;
mod csv;
mod dates;
mod decimal;
mod escape;
pub mod format;
mod hidden;
mod json;
mod listing;
mod options;
mod queries;
mod spelling;
mod table;
mod traditional;
mod xml;

use std::io::Write;
use std::path::PathBuf;

pub use self::csv::CsvExport;
use anyhow::Result;
use listing::Listing;
pub use options::{DateStyle, Parts, PrintOptions, Query, Style, Toggles, XmlOptions};
pub(super) use traditional::counted;

use super::{Context, Operator};
use crate::ops::request::Request;
use crate::ops::selection::Selection;
use crate::plan::{Plan, Report};

/// The printing half of ncks.
pub struct Print {
    pub request: Request,
    pub options: PrintOptions,
}

impl Operator for Print {
    /// Whatever the header shows to be wrong is refused here, before anything is printed.
    fn plan(&self, context: &Context) -> Result<Plan> {
        let selection = Selection::open(&self.request, context)?;
        let report = match &self.options.query {
            Some(query) => queries::report(query, &selection)?,
            None => listed(Listing::new(&selection, self.options.clone(), context)?)?,
        };
        let Some(path) = self.options.file.clone() else { return Ok(report.into()) };
        let (files, run) = (context.files.clone(), report.run);
        Ok(Report::new(report.work, move |_| files.write_streamed(&path, run)).into())
    }

    fn reads(&self) -> Vec<PathBuf> {
        self.request.reads()
    }

    fn writes(&self) -> Vec<PathBuf> {
        self.options.file.iter().cloned().collect()
    }
}

fn listed(listing: Listing) -> Result<Report> {
    table::check(&listing)?;
    Ok(Report::new(listing.work(), move |out| {
        let mut page = TextBuffer { text: Vec::with_capacity(2 * TextBuffer::BYTES), out };
        match &listing.options.style {
            Style::Cdl => cdl::print(&listing, &mut page),
            Style::Traditional => traditional::print(&listing, &mut page),
            Style::CdlThenTraditional => cdl::print(&listing, &mut page)
                .and_then(|()| traditional::print(&listing, &mut page)),
            Style::Json { nested } => json::print(&listing, *nested, &mut page),
            Style::Xml(xml) => xml::print(&listing, xml, &mut page),
        }?;
        Ok(page.out.write_all(&page.text)?)
    }))
}

/// Text on its way out. Numbers are written straight into `text`.
struct TextBuffer<'a> {
    text: Vec<u8>,
    out: &'a mut dyn Write,
}

impl TextBuffer<'_> {
    const BYTES: usize = 64 << 10;

    fn put(&mut self, text: impl AsRef<[u8]>) {
        self.text.extend_from_slice(text.as_ref());
    }

    /// Starts a line that is nested `depth` deep.
    fn line(&mut self, depth: usize, text: impl AsRef<[u8]>) {
        self.text.resize(self.text.len() + 2 * depth, b' ');
        self.put(text);
    }

    /// Hands the text on once there is a page of it.
    fn turn(&mut self) -> Result<()> {
        if self.text.len() >= Self::BYTES {
            self.out.write_all(&self.text)?;
            self.text.clear();
        }
        Ok(())
    }
}
