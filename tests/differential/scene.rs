//! A difference from NCO in its setting: the questions that the rules of departure ask about it.

use crate::array::{Array, Missing};
use crate::case::{Case, Operation, Weights};
use crate::compare::{Aspect, Difference};
use crate::dataset::{Dataset, Format, Type, Values, Variable};
use crate::reference::{Expected, Role, namesake, role};
use crate::trial::Trial;

pub struct Scene<'a> {
    trial: &'a Trial,
    pub case: &'a Case,
    pub aspect: Aspect<'a>,
    /// The path of the variable or the group that differs.
    pub owner: &'a str,
    /// The variable that differs or, where NCO fails, each in turn.
    pub ours: Option<&'a Variable>,
    pub theirs: Option<&'a Variable>,
    expected: Option<Expected<'a>>,
    sources: Vec<&'a Variable>,
}

impl<'a> Scene<'a> {
    pub fn all(trial: &'a Trial, difference: &'a Difference) -> impl Iterator<Item = Self> {
        let (Difference { aspect, owner, variables, .. }, case) = (difference, &trial.case);
        let (ours, theirs) = variables.unzip();
        let output = trial.ours.dataset().filter(|_| *aspect == Aspect::NcoFails);
        let others = output.into_iter().flat_map(|it| &it.variables).map(Some);
        [ours].into_iter().chain(others).map(move |ours| {
            let expected = ours.and_then(|it| case.expected(&it.group, &it.name, case.missing));
            let namesake = ours.and_then(|it| namesake(&case.inputs[0], &it.group, &it.name));
            let sources =
                expected.as_ref().map_or(Vec::from_iter(namesake), |it| it.sources.clone());
            Self { trial, case, aspect: *aspect, owner, ours, theirs, expected, sources }
        })
    }

    // The command.

    pub fn says(&self, words: &str) -> bool {
        self.case.says(words)
    }

    /// The fields of the limit on the records of a series.
    pub fn record_limit(&self) -> Vec<&str> {
        let limit = self.case.command.split(' ').find_map(|word| word.strip_prefix("time,"));
        limit.filter(|_| self.says("ncra ncrcat")).map_or(Vec::new(), |it| it.split(',').collect())
    }

    pub fn is_weighted(&self) -> bool {
        !matches!(self.case.weights, Weights::None)
    }

    pub fn is_masked(&self) -> bool {
        matches!(self.case.operation, Operation::Average { mask: Some(_), .. })
    }

    pub fn is_packing(&self) -> bool {
        matches!(self.case.operation, Operation::Pack)
    }

    pub fn is_appending(&self) -> bool {
        matches!(self.case.operation, Operation::Append(_))
    }

    pub fn format(&self) -> Option<Format> {
        self.trial.ours.dataset().map(|it| it.format)
    }

    pub fn is_hdf5(&self) -> bool {
        self.format().is_some_and(Format::is_hdf5)
    }

    pub fn inputs(&self) -> impl Iterator<Item = &Variable> {
        self.case.inputs.iter().flat_map(|input| &input.variables)
    }

    /// Whether two of the inputs differ in something about a variable.
    pub fn inputs_differ<T: PartialEq>(&self, key: impl Fn(&Variable) -> T) -> bool {
        self.inputs().any(|a| self.inputs().any(|b| a.path() == b.path() && key(a) != key(b)))
    }

    // The variable.

    pub fn sources(&self) -> &[&Variable] {
        &self.sources
    }

    pub fn any_source(&self, test: impl Fn(&Variable) -> bool) -> bool {
        self.sources().iter().any(|source| test(source))
    }

    pub fn sources_differ<T: PartialEq>(&self, key: impl Fn(&Variable) -> T) -> bool {
        self.any_source(|source| key(source) != key(self.sources()[0]))
    }

    pub fn had(&self, attribute: &str) -> bool {
        self.any_source(|source| source.attributes.has(attribute))
    }

    pub fn was_packed(&self) -> bool {
        self.any_source(Variable::is_packed)
    }

    pub fn has_role(&self, wanted: Role) -> bool {
        self.any_source(|source| role(source) == wanted)
    }

    /// The variable that the output had beforehand.
    pub fn old(&self) -> Option<&Variable> {
        self.case.existing.as_ref()?.variable(&self.ours?.path())
    }

    pub fn is_computed(&self) -> bool {
        self.expected.as_ref().is_some_and(|it| it.is_computed)
    }

    /// Whether the variable gets the command's statistic, and that is one of these.
    pub fn gets(&self, statistics: &str) -> bool {
        self.says("ncwa ncra nces")
            && self.is_computed()
            && (self.has_role(Role::Data) || self.has_role(Role::Grid))
            && statistics.split(' ').any(|name| name == self.case.statistic)
    }

    /// Whether the reference's values pass a test.
    pub fn result(&self, test: impl Fn(&Array) -> bool) -> bool {
        self.expected.as_ref().is_some_and(|it| test(&it.array))
    }

    pub fn is_integer(&self) -> bool {
        self.result(|array| array.ty.is_integer())
    }

    /// Whether the reference has other values where `missing` says what gaps are.
    pub fn changes_under(&self, missing: Missing) -> bool {
        let other = self.ours.and_then(|it| self.case.expected(&it.group, &it.name, missing));
        let bits = |array: &Array| array.cells.iter().map(|it| it.value.to_bits()).collect();
        let other: Option<Vec<u64>> = other.map(|it| bits(&it.array));
        self.result(|array| Some(bits(array)) != other)
    }

    /// Whether one of these values is a number that a source declares missing.
    pub fn hits_marker(&self, array: &Array) -> bool {
        let markers =
            |it: &&Variable| ["_FillValue", "missing_value"].map(|name| it.attributes.number(name));
        let mut markers = self.sources().iter().flat_map(markers).flatten();
        markers.any(|marker| {
            array.cells.iter().any(|it| !it.is_gap() && array.ty.item(it.value).number() == marker)
        })
    }

    // The difference.

    pub fn is_attribute(&self, names: &str) -> bool {
        matches!(self.aspect, Aspect::Attribute(name, ..) if names.split(' ').any(|it| it == name))
    }

    /// Whether the difference is in this attribute, and ncops's and NCO's texts pass a test.
    pub fn texts(&self, name: &str, test: impl Fn(Option<&str>, Option<&str>) -> bool) -> bool {
        let Aspect::Attribute(_, ours, theirs) = self.aspect else { return false };
        let [ours, theirs] = [ours, theirs].map(|it| it.and_then(Values::text));
        self.is_attribute(name) && test(ours.as_deref(), theirs.as_deref())
    }

    pub fn is_dropped(&self, names: &str) -> bool {
        self.is_attribute(names) && matches!(self.aspect, Aspect::Attribute(_, None, _))
    }

    /// Whether the difference is in values that the reference vouches for.
    pub fn in_values(&self) -> bool {
        self.aspect == Aspect::Values && self.expected.is_some()
    }

    /// Whether it is in those, or in how their gaps are marked.
    pub fn in_markers(&self) -> bool {
        self.in_values()
            || (self.is_attribute("_FillValue missing_value") && self.expected.is_some())
    }

    /// Whether it is in those, or in anything else about how they are stored.
    pub fn in_encoding(&self) -> bool {
        let is_form = self.aspect == Aspect::Type
            || self.is_attribute("scale_factor add_offset _Unsigned")
            || self.is_dropped("valid_range");
        self.in_markers() || (is_form && self.expected.is_some())
    }

    /// Whether it is one that taking other records of a series would make.
    pub fn in_records(&self) -> bool {
        let others = |file: &Dataset| {
            file.dimensions().filter(|it| it.name != "time").cloned().collect::<Vec<_>>()
        };
        match self.aspect {
            Aspect::NcoFails => true,
            Aspect::Shape | Aspect::Values => self.any_source(|source| source.has("time")),
            _ => self.in_files(Aspect::Dimensions, |ours, theirs| others(ours) == others(theirs)),
        }
    }

    /// Whether it is in this aspect, and ncops's and NCO's outputs pass a test.
    pub fn in_files(&self, aspect: Aspect, test: impl Fn(&Dataset, &Dataset) -> bool) -> bool {
        let outputs = self.trial.ours.dataset().zip(self.trial.theirs.dataset());
        self.aspect == aspect && outputs.is_some_and(|(ours, theirs)| test(ours, theirs))
    }

    /// Whether ncops's text, once changed, is NCO's.
    pub fn prints_alike(&self, change: impl Fn(&str) -> String) -> bool {
        change(&self.trial.ours.outcome.stdout) == self.trial.theirs.outcome.stdout
    }

    /// Whether NCO failed, with one of these in its message.
    pub fn nco_says(&self, phrases: &[&str]) -> bool {
        let outcome = &self.trial.theirs.outcome;
        let says =
            |phrase: &&str| outcome.stdout.contains(phrase) || outcome.stderr.contains(phrase);
        self.aspect == Aspect::NcoFails && phrases.iter().any(says)
    }

    pub fn nco_crashes(&self) -> bool {
        self.aspect == Aspect::NcoFails
            && self.trial.theirs.outcome.status.is_none_or(|it| it > 128)
    }

    pub fn nco_crashes_on_strings(&self) -> bool {
        self.nco_crashes() && self.any_source(|source| source.data.ty == Type::Text)
    }

    pub fn we_refuse(&self, phrase: &str) -> bool {
        matches!(self.aspect, Aspect::Refusal(message) if message.contains(phrase))
    }
}
