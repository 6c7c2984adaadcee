//! Brings groups and dimensions of the second file into an output that starts from the first.

use std::collections::HashMap;

use crate::dataset::{DimId, Dimension, Group, GroupId, Header, Variable};
use crate::ops::draft::Draft;
use crate::ops::selection::Selection;

pub struct Import {
    /// The draft's groups by parent and name, and its dimensions by group, name and length.
    groups: HashMap<(Option<GroupId>, String), GroupId>,
    dimensions: HashMap<(GroupId, String, usize), DimId>,
}

impl Import {
    pub fn new(draft: &Draft) -> Self {
        let groups = draft.groups.iter().enumerate();
        let dimensions = draft.dimensions.iter().enumerate();
        Self {
            groups: groups.map(|(id, group)| ((group.parent, group.name.clone()), id)).collect(),
            dimensions: dimensions
                .map(|(id, dim)| ((dim.group, dim.name.clone(), dim.len), id))
                .collect(),
        }
    }

    /// The draft's group at the path of the second file's `group`.
    pub fn group(&mut self, draft: &mut Draft, second: &Selection, group: GroupId) -> GroupId {
        let theirs = &second.header().groups[group];
        let Some(parent) = theirs.parent else { return Header::ROOT };
        let parent = Some(self.group(draft, second, parent));
        *self.groups.entry((parent, theirs.name.clone())).or_insert_with(|| {
            draft.groups.push(Group { parent, ..theirs.clone() });
            draft.groups.len() - 1
        })
    }

    /// The draft's dimensions for those of a variable of the second file, already in its group.
    pub fn dimensions(&mut self, draft: &mut Draft, second: &Selection, variable: &mut Variable) {
        for (axis, dim) in variable.dims.iter_mut().enumerate() {
            *dim = self.dimension(draft, second, *dim, variable.group, axis == 0);
        }
    }

    fn dimension(
        &mut self,
        draft: &mut Draft,
        second: &Selection,
        dim: DimId,
        user: GroupId,
        comes_first: bool,
    ) -> DimId {
        let theirs = &second.header().dimensions[dim];
        let len = second.indices(dim).len();
        let mut around = std::iter::successors(Some(user), |&group| draft.groups[group].parent);
        if let Some(&known) =
            around.find_map(|group| self.dimensions.get(&(group, theirs.name.clone(), len)))
        {
            // If it is fixed in the second file, it may not be first there, as a record dimension must be.
            draft.dimensions[known].unlimited &= theirs.unlimited || comes_first;
            return known;
        }
        let group = self.group(draft, second, theirs.group);
        let key = (group, theirs.name.clone(), len);
        *self
            .dimensions
            .entry(key)
            .or_insert_with(|| draft.add_dimension(Dimension { group, len, ..theirs.clone() }))
    }
}
