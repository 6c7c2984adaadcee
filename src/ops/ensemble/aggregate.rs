//! `ncecat --gag`: each input as a group of one netCDF-4 file.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};

use crate::cf::Source;
use crate::dataset::{
    Attributes, DataType, Dimension, FieldRef, FileFormat, Group, GroupId, Header, Variable,
};
use crate::io::Dataset;
use crate::ops::draft::Draft;
use crate::ops::request::{GroupEdit, Request};
use crate::ops::selection::Selection;
use crate::ops::{Context, Operator};
use crate::plan::Plan;

/// Endings that mark a file's type, and so are no part of its group's name.
const EXTENSIONS: [&str; 11] =
    ["nc", "nc3", "nc4", "cdf", "h4", "h5", "hd4", "hd5", "hdf", "he4", "he5"];

pub struct Aggregate {
    pub request: Request,
    pub names: GroupNames,
    pub global_attributes: bool,
}

pub enum GroupNames {
    OfFiles,
    /// The argument of `-G`, whose path gets each input's number.
    Numbered(String),
}

/// All inputs as one dataset.
struct Union {
    header: Header,
    fields: Vec<FieldRef>,
    groups: HashMap<(GroupId, String), GroupId>,
}

impl Operator for Aggregate {
    fn plan(&self, context: &Context) -> Result<Plan> {
        let request = &Request { group_edit: GroupEdit::default(), ..self.request.clone() };
        request.writable_output(context)?;
        ensure!(
            request.storage.format.is_none_or(|format| format == FileFormat::Netcdf4),
            "--gag and -G write groups, which only -4 holds"
        );
        let open = |path: &PathBuf| {
            Selection::new(
                context.files.open(path)?,
                &request.extraction,
                &request.hyperslabs,
                context,
            )
        };
        let inputs: Vec<Result<Selection>> =
            context.files.open_each(&request.inputs, |index| open(&request.inputs[index]));

        let mut union = Union {
            header: Header::new(FileFormat::Netcdf4),
            fields: Vec::new(),
            groups: HashMap::new(),
        };
        let mut owners = HashMap::new();
        for (number, input) in inputs.into_iter().enumerate() {
            let input = input?;
            let (name, edit) = self.place(&input.dataset.path, number)?;
            if let Some(other) = owners.insert(name.clone(), input.dataset.path.clone()) {
                let (other, path) = (other.display(), input.dataset.path.display());
                bail!(
                    "{other} and {path} would both be the group {name}; number the groups with -G NAME"
                );
            }
            if number == 0 && self.global_attributes {
                union.header.groups[Header::ROOT].attributes =
                    input.header().groups[Header::ROOT].attributes.clone();
            }
            union.add(&input, &edit, self.global_attributes)?;
        }

        let all = (0..union.fields.len()).collect();
        let groups = (0..union.header.groups.len()).collect();
        let dataset = Dataset::in_memory(request.first_input()?, union.header, union.fields);
        let mut whole = Selection::whole(dataset, all);
        whole.groups = groups;
        let mut draft = Draft::new(request, context, &whole);
        draft.appends_global_attributes = true;
        for &var in &whole.variables {
            draft.copy(var)?;
        }
        Ok(draft.finish()?.into())
    }

    fn reads(&self) -> Vec<PathBuf> {
        self.request.reads()
    }

    fn writes(&self) -> Vec<PathBuf> {
        self.request.writes()
    }
}

impl Aggregate {
    /// The name of an input's group, and the edit that takes its groups there.
    fn place(&self, path: &Path, number: usize) -> Result<(String, GroupEdit)> {
        match &self.names {
            GroupNames::Numbered(text) => {
                let (name, levels) = text.split_at(text.find([':', '@']).unwrap_or(text.len()));
                let name = format!("{name}{number:02}");
                Ok((name.clone(), format!("{name}{levels}").parse()?))
            }
            GroupNames::OfFiles => {
                let typed = path.extension().is_some_and(|ending| {
                    EXTENSIONS.iter().any(|known| ending.eq_ignore_ascii_case(known))
                });
                let name = if typed { path.file_stem() } else { path.file_name() };
                let name = name.unwrap_or_default().to_string_lossy().into_owned();
                Ok((name.clone(), GroupEdit::under(name)))
            }
        }
    }
}

impl Union {
    fn add(&mut self, input: &Selection, edit: &GroupEdit, global_attributes: bool) -> Result<()> {
        let header = input.header();
        let holders = input
            .variables
            .iter()
            .map(|&var| header.variables[var].group)
            .chain(input.groups.iter().copied());
        let mut places = vec![None; header.groups.len()];
        let needed = holders.chain([Header::ROOT]).flat_map(|group| header.ancestors(group));
        for group in BTreeSet::from_iter(needed) {
            let place = edit
                .apply(&header.group_path(group))
                .into_iter()
                .fold(Header::ROOT, |parent, name| self.subgroup(parent, name));
            let own = &header.groups[group].attributes;
            let Attributes(attributes) = if group != Header::ROOT || global_attributes {
                own.clone()
            } else {
                Attributes::default()
            };
            attributes
                .into_iter()
                .for_each(|it| self.header.groups[place].attributes.set(&it.name, it.value));
            places[group] = Some(place);
        }
        let place = |group: GroupId| places[group].unwrap_or(Header::ROOT);

        let first_dim = self.header.dimensions.len();
        for (dim, dimension) in header.dimensions.iter().enumerate() {
            self.header.dimensions.push(Dimension {
                group: place(dimension.group),
                len: input.indices(dim).len(),
                ..dimension.clone()
            });
        }
        for &var in &input.variables {
            let variable = input.variable(var);
            let mut types = variable.attributes.iter().map(|it| it.value.ty()).chain([variable.ty]);
            if types.any(|ty| matches!(ty, DataType::User(_))) {
                self.share_types(input)?;
            }
            let dims = variable.dims.iter().map(|dim| first_dim + dim).collect();
            self.header.variables.push(Variable { group: place(variable.group), dims, ..variable });
            self.fields.push(input.field(var)?);
        }
        Ok(())
    }

    fn subgroup(&mut self, parent: GroupId, name: &str) -> GroupId {
        *self.groups.entry((parent, name.to_owned())).or_insert_with(|| {
            self.header.groups.push(Group {
                parent: Some(parent),
                name: name.to_owned(),
                ..Group::default()
            });
            self.header.groups.len() - 1
        })
    }

    /// Values carry the ids of their user-defined types, so all inputs share one set, in the root.
    fn share_types(&mut self, input: &Selection) -> Result<()> {
        let mut types = input.header().types.clone();
        types.iter_mut().for_each(|ty| ty.group = Header::ROOT);
        ensure!(
            self.header.types.is_empty() || self.header.types == types,
            "{} has other user-defined types than an earlier input; leave their variables out with -x -v",
            input.dataset.path.display()
        );
        self.header.types = types;
        Ok(())
    }
}
