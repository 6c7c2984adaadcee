//! The lines of a form's script.

use std::path::Path;

use anyhow::{Result, ensure};

/// A command, whose words stay words whatever they hold.
#[derive(Clone)]
pub struct CommandLine(Vec<String>);

impl CommandLine {
    pub fn new(operator: &str, variable: Option<&str>) -> Self {
        Self(vec![operator.to_owned()]).flag("-v", variable.map(listed))
    }

    pub fn with(mut self, words: impl IntoIterator<Item: AsRef<str>>) -> Self {
        self.0.extend(words.into_iter().map(|word| word.as_ref().to_owned()));
        self
    }

    /// With the flag, if it has a value.
    pub fn flag(self, name: &str, value: Option<impl AsRef<str>>) -> Self {
        self.with(value.iter().flat_map(|value| [name, value.as_ref()]))
    }

    pub fn inputs(self, data: &Path, names: &[String]) -> Result<Self> {
        ensure!(!names.is_empty(), "choose at least one input file");
        let not_a_flag = |name: &String| match name.starts_with('-') {
            true => format!("./{name}"),
            false => name.clone(),
        };
        Ok(self.flag("-p", data.to_str()).with(names.iter().map(not_a_flag)))
    }

    pub fn text(&self) -> Result<String> {
        Ok(shlex::try_join(self.0.iter().map(String::as_str))? + "\n")
    }
}

/// A name as one item of a flag's list.
pub fn listed(name: &str) -> String {
    name.replace(',', "\\,")
}

pub fn joined(items: impl IntoIterator<Item: ToString>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(",")
}
