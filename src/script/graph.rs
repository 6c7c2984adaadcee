//! `--graph`: a script's commands and what each waits for, with the critical path marked.

use std::collections::HashSet;
use std::fmt::Write;
use std::path::Path;

use anyhow::{Context, Result, ensure};

use super::DryRunReport;
use crate::cost::format_seconds;
use crate::plot::{Anchor, Canvas, ImageFormat, Rgb};

/// The most commands in a picture.
const MAX_DRAWN: usize = 1000;
const LABEL_WIDTH: f64 = 250.0;
const GRAPH_WIDTH: f64 = 640.0;
const ROW_HEIGHT: f64 = 26.0;
const CRITICAL: Rgb = Rgb([0xd6, 0x27, 0x28]);
const KEPT: Rgb = Rgb([0x22, 0x22, 0x22]);
const INTERMEDIATE: Rgb = Rgb([0xa0, 0xa0, 0xa0]);
const LINK: Rgb = Rgb([0xc8, 0xc8, 0xc8]);

#[derive(Clone, Copy)]
pub enum Drawing {
    Graphviz,
    Picture(ImageFormat),
}

impl Drawing {
    /// The kind that a file's name asks for. The empty name is standard output.
    pub fn for_file(path: &Path) -> Result<Self> {
        if path.as_os_str().is_empty()
            || path.extension().is_some_and(|extension| extension == "dot")
        {
            return Ok(Self::Graphviz);
        }
        ImageFormat::of(path)
            .ok()
            .map(Self::Picture)
            .context("--graph=FILE takes a name that ends in .png, .svg or .dot")
    }

    pub fn render(self, report: &DryRunReport) -> Result<Vec<u8>> {
        match self {
            Self::Graphviz => Ok(graphviz(report)?.into_bytes()),
            Self::Picture(format) => picture(report)?.encode(format),
        }
    }
}

/// A row for each line of the script, with a dot for each time that it runs.
fn picture(report: &DryRunReport) -> Result<Canvas> {
    let nodes = &report.forecast.nodes;
    ensure!(
        nodes.len() <= MAX_DRAWN,
        "{} commands are more than a picture can show ({MAX_DRAWN}); write a .dot file",
        nodes.len()
    );
    let rows = report.lines();
    let legend = "A dot for each command: red on the critical path, grey if the script later deletes its result";
    let top = Canvas::heading_height(&report.script, legend) + ROW_HEIGHT / 2.0;
    let mut canvas =
        Canvas::new(LABEL_WIDTH + GRAPH_WIDTH + 16.0, top + ROW_HEIGHT * rows.len() as f64);
    canvas.heading(16.0, &report.script, legend);
    let mut places = vec![(0.0, 0.0); nodes.len()];
    for (row, ((line, name), members)) in rows.iter().enumerate() {
        let y = top + ROW_HEIGHT * row as f64;
        let seconds = format_seconds(members.iter().map(|&index| nodes[index].price.seconds).sum());
        canvas.text((72.0, y), Anchor::End, 12.0, KEPT, &format!("line {line}"));
        canvas.text((84.0, y), Anchor::Start, 12.0, KEPT, name);
        canvas.text((LABEL_WIDTH - 24.0, y), Anchor::End, 12.0, KEPT, &seconds);
        for (column, &index) in members.iter().enumerate() {
            places[index] =
                (LABEL_WIDTH + GRAPH_WIDTH * (column as f64 + 0.5) / members.len() as f64, y);
        }
    }
    for (node, &place) in nodes.iter().zip(&places) {
        node.after.iter().for_each(|&earlier| canvas.rule(places[earlier], place, LINK));
    }
    for (node, &place) in nodes.iter().zip(&places) {
        canvas.dot(place, 3.5, if node.intermediate { INTERMEDIATE } else { KEPT });
    }
    let path: Vec<_> = report.path.iter().map(|&index| places[index]).collect();
    canvas.line(&path, CRITICAL, 1.5, "none");
    path.into_iter().for_each(|place| canvas.dot(place, 4.0, CRITICAL));
    Ok(canvas)
}

fn graphviz(report: &DryRunReport) -> Result<String> {
    let quote = |text: &str| text.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n");
    let critical: HashSet<usize> = report.path.iter().copied().collect();
    let links: HashSet<&[usize]> = report.path.windows(2).collect();
    let mut text =
        format!("digraph \"{}\" {{\n  rankdir=LR;\n  node [shape=box];\n", quote(&report.script));
    for (index, node) in report.forecast.nodes.iter().enumerate() {
        let (seconds, writes) = (format_seconds(node.price.seconds), node.writes.join(" "));
        let label = format!("{}, line {}, {seconds}\n{writes}", node.operator(), node.line);
        let style = if node.intermediate { ", style=dashed" } else { "" };
        let colour = if critical.contains(&index) { ", color=red" } else { "" };
        writeln!(text, "  {index} [label=\"{}\"{style}{colour}];", quote(&label))?;
        for &earlier in &node.after {
            let colour = if links.contains(&[earlier, index][..]) { " [color=red]" } else { "" };
            writeln!(text, "  {earlier} -> {index}{colour};")?;
        }
    }
    Ok(text + "}\n")
}
