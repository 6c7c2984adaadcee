//! Questions about a file that `ncks` answers in a line or a few: lists and compliance checks.

use anyhow::{Context as _, Result, ensure};

use super::cells::PrintedField;
use super::options::Query;
use crate::cf::{Marker, Reference, Role, Source, View};
use crate::dataset::{Attributes, DataType, Effort, Header, VarId, Work};
use crate::ops::selection::Selection;
use crate::plan::Report;

const EXTENSIONS: [&str; 3] = ["nc", "h5", "he5"];

pub fn report(query: &Query, selection: &Selection) -> Result<Report> {
    let header = selection.view();
    let by_path = |mut variables: Vec<VarId>| {
        variables.sort_by_cached_key(|&var| header.variable_path(var));
        variables
    };
    let chosen = by_path(selection.variables.clone());
    let owners = || owners(selection);
    match query {
        Query::Extracted => names(header, chosen),
        Query::Multidimensional => {
            let variables = header.variables.iter().enumerate();
            let wanted = variables.filter(|(_, var)| {
                var.dims.len() > 1
                    && var.ty.is_numeric()
                    && var.dims.iter().any(|&dim| header.dimensions[dim].unlimited)
            });
            names(header, by_path(wanted.map(|(id, _)| id).collect()))
        }
        Query::IsHorizontal(name) => is_horizontal(header, name),
        Query::CheckBounds => {
            let coordinates = chosen.into_iter().filter(|&var| header.is_coordinate(var));
            let findings = coordinates
                .filter(|&var| Reference::Bounds.text(header.attributes(var)).is_none())
                .map(|var| format!("coordinate {} lacks \"bounds\" attribute", header.label(var)));
            Ok(checked("bnd", "coordinates without \"bounds\" attribute", findings))
        }
        Query::CheckMissingValue => {
            let findings = owners()
                .filter(|owner| Marker::MissingValue.get(owner.attributes).is_some())
                .map(|owner| {
                    format!("{} {} contains \"missing_value\" attribute", owner.kind, owner.label)
                });
            Ok(checked("mss", "variables and/or groups with \"missing_value\" attribute", findings))
        }
        Query::CheckNames => {
            let mut findings = Vec::new();
            for QueriedObject { kind, name, label, attributes } in owners() {
                findings.extend(uncompliant(kind, name));
                let kind = format!("{kind} {label} attribute");
                findings
                    .extend(attributes.iter().filter_map(|item| uncompliant(&kind, &item.name)));
            }
            findings.extend(
                header.dimensions.iter().filter_map(|dim| uncompliant("dimension", &dim.name)),
            );
            Ok(checked("chr", "identifiers with CF non-compliant names", findings))
        }
        Query::CheckExtension => {
            let extension =
                selection.dataset.path.extension().unwrap_or_default().to_string_lossy();
            let finding = (!EXTENSIONS.contains(&&*extension)).then(|| {
                format!(
                    "filename extension \"{extension}\" is non-compliant\n\
                     ncks: HINT rename file with \"nc\" rather than \"{extension}\" extension"
                )
            });
            Ok(checked("xtn", "non-compliant filename extensions", finding))
        }
        Query::CheckNan => check_nan(selection, chosen),
    }
}

fn line(text: String) -> Report {
    Report::new(Work::default(), move |out| Ok(writeln!(out, "{text}")?))
}

/// The variables' names on one line. Bounds are left out.
fn names(header: &View, mut variables: Vec<VarId>) -> Result<Report> {
    variables.retain(|&var| !matches!(header.role(var), Role::Bounds(_)));
    ensure!(!variables.is_empty(), "there is no variable to list");
    let names: Vec<&str> = variables.iter().map(|&var| &*header.variables[var].name).collect();
    Ok(line(names.join(",")))
}

fn is_horizontal(header: &View, name: &str) -> Result<Report> {
    let var = header.find_variable(Header::ROOT, name).with_context(|| {
        format!("--is_hrz: there is no variable {name}{}", header.suggest_variable(name))
    })?;
    let dims = &header.variables[var].dims;
    let horizontal = matches!(dims.len(), 2 | 3)
        && dims.iter().all(|&dim| header.is_named_horizontal_or_time(dim));
    Ok(line(if horizontal { "Yes" } else { "No" }.to_owned()))
}

struct QueriedObject<'a> {
    kind: &'static str,
    name: &'a str,
    label: String,
    attributes: &'a Attributes,
}

/// The groups and the selected variables, in the order of their paths.
fn owners(selection: &Selection) -> impl Iterator<Item = QueriedObject<'_>> {
    let header = selection.header();
    let groups = header.groups.iter().enumerate().map(|(id, group)| {
        let label = header.group_path(id);
        (
            label.clone(),
            QueriedObject {
                kind: "group",
                name: &group.name,
                label,
                attributes: &group.attributes,
            },
        )
    });
    let variables = selection.variables.iter().map(|&var| {
        let (name, attributes) = (&header.variables[var].name, &header.variables[var].attributes);
        (
            header.variable_path(var),
            QueriedObject { kind: "variable", name, label: header.label(var), attributes },
        )
    });
    let mut owners: Vec<_> = groups.chain(variables).collect();
    owners.sort_by(|a, b| a.0.cmp(&b.0));
    owners.into_iter().map(|(_, owner)| owner)
}

/// CF wants a letter, then letters, digits and underscores. The library's own names begin with `_`.
fn uncompliant(kind: &str, name: &str) -> Option<String> {
    let plain = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
    (!plain || name.starts_with(|first: char| first.is_ascii_digit()))
        .then(|| format!("{kind} name \"{name}\" is not CF-compliant"))
}

/// Prints the findings of `--chk_{check}` and their count, and fails if there are any.
fn checked(
    check: &'static str,
    what: &'static str,
    findings: impl IntoIterator<Item = String>,
) -> Report {
    let findings: Vec<String> = findings.into_iter().collect();
    Report::new(Work::default(), move |out| {
        let count = findings.len();
        for finding in findings {
            writeln!(out, "ncks: WARNING nco_chk_{check}() {finding}")?;
        }
        if count > 0 {
            writeln!(out, "ncks: INFO nco_chk_{check}() total number of {what} is {count}")?;
            out.flush()?;
        }
        ensure!(count == 0, "--chk_{check} failed");
        Ok(())
    })
}

fn check_nan(selection: &Selection, chosen: Vec<VarId>) -> Result<Report> {
    let header = selection.header();
    let mut work = Work::default();
    let mut searches = Vec::new();
    for var in chosen.into_iter().filter(|&var| header.variables[var].ty.is_float()) {
        let cells = PrintedField::new(selection.field(var)?);
        cells.cost(Effort::ConvertElements, &mut work);
        let nan = if header.variables[var].ty == DataType::Float { "NaNf" } else { "NaN" };
        searches.push((format!("variable {} has first {nan}", header.label(var)), cells));
    }
    Ok(Report::new(work, move |out| {
        let mut findings = Vec::new();
        for (words, cells) in searches {
            let (mut index, mut first) = (0_usize, None);
            cells.each(|cell| {
                first =
                    first.or(cell.number().is_some_and(|number| number.is_nan()).then_some(index));
                index += 1;
                Ok(())
            })?;
            findings.extend(first.map(|index| format!("{words} at hyperslab element {index}")));
        }
        (checked("nan", "floating-point variables with NaN elements", findings).run)(out)
    }))
}
