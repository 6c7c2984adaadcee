//! An analysis in full, from typed flags over the defaults or over what a saved output records.

use anyhow::{Context, Result, bail, ensure};

use super::index::Definition;
use super::parameters::Parameters;
use crate::dataset::{Attributes, Header};
use crate::plan::Notices;

/// Global attributes with this prefix are ours.
pub(super) const PREFIX: &str = "toe_";

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Settings {
    pub definition: Definition,
    pub parameters: Parameters,
}

/// Whether a file is an output of `toe`, for one model or for an ensemble.
pub fn is_output(header: &Header) -> bool {
    global(header).get(&attribute("version")).is_some()
        && header.find_variable(Header::ROOT, "toe").is_some()
}

pub(super) fn global(header: &Header) -> &Attributes {
    &header.groups[Header::ROOT].attributes
}

/// The global attribute that records the flag `--name`.
pub(super) fn attribute(name: &str) -> String {
    PREFIX.to_owned() + &name.replace('-', "_")
}

/// A recorded setting as it is typed.
pub(super) fn as_flag((name, text): &(&str, String)) -> String {
    if text == "true" { format!("--{name}") } else { format!("--{name} {text}") }
}

impl Settings {
    /// Sets what the flag `--name` sets.
    pub fn set(&mut self, name: &str, text: &str) -> Result<()> {
        match Definition::NAMES.contains(&name) {
            true => self.definition.set(name, text),
            false => self.parameters.set(name, text),
        }
    }

    pub fn entries(&self) -> Vec<(&'static str, String)> {
        [self.definition.entries(), self.parameters.entries()].concat()
    }

    /// Those entries that shape the yearly index.
    pub(super) fn index_entries(&self) -> Vec<(&'static str, String)> {
        let history = ("history", self.parameters.history.to_string());
        let history = self.definition.has_percentile().then_some(history);
        self.definition.entries().into_iter().chain(history).collect()
    }

    /// What an output records, if the file is one that holds a yearly index.
    pub fn saved(header: &Header) -> Result<Option<Self>> {
        header.find_variable(Header::ROOT, "index").map_or(Ok(None), |_| Self::recorded(header))
    }

    /// What a file's attributes record, if they do.
    pub(super) fn recorded(header: &Header) -> Result<Option<Self>> {
        let recorded = |name| global(header).text(&attribute(name));
        if recorded("index").is_none() {
            return Ok(None);
        }
        let mut settings = Self::default();
        for name in Definition::NAMES
            .into_iter()
            .chain(settings.parameters.entries().into_iter().map(|entry| entry.0))
        {
            if let Some(text) = recorded(name) {
                settings
                    .set(name, &text)
                    .with_context(|| format!("the attribute {}", attribute(name)))?;
            }
        }
        Ok(Some(settings))
    }

    /// Applies flags, each a name and its text, to the saved settings or else the defaults.
    pub(super) fn resolve(
        saved: Option<&Self>,
        typed: &[(String, String)],
        as_stored: bool,
        notices: &Notices,
    ) -> Result<Self> {
        let mut settings = saved.cloned().unwrap_or_default();
        typed.iter().try_for_each(|(name, text)| settings.set(name, text))?;
        let Self { definition, parameters } = &settings;
        if let Some(saved) = saved {
            let flags = |it: &Definition| it.entries().into_iter().map(|entry| as_flag(&entry));
            if let Some(changed) =
                flags(definition).find(|flag| flags(&saved.definition).all(|old| old != *flag))
            {
                let made = flags(&saved.definition).collect::<Vec<_>>().join(" ");
                bail!("{changed} needs the original data; this saved index was made with {made}");
            }
            let is_percentile = definition.has_percentile();
            ensure!(
                as_stored || !is_percentile || parameters.history == saved.parameters.history,
                "--history needs the original data, as the saved index counts days beyond percentiles of {}; give --as-stored to keep those thresholds",
                saved.parameters.history
            );
        }
        definition.check()?;
        let (index, method) = (definition.kind.name(), parameters.method);
        for (name, _) in typed {
            if Definition::NAMES.contains(&name.as_str()) {
                ensure!(
                    definition.entries().iter().any(|entry| entry.0 == name),
                    "--index {index} takes no --{name}"
                );
            } else if !method.parameters().contains(&name.as_str()) {
                notices.warn(format!("--{name} has no effect on --method {}", method.name()));
            }
        }
        Ok(settings)
    }
}
