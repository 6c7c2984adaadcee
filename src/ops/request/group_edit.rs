//! `-G`: where a group of the input goes in the output.

use std::str::FromStr;

use anyhow::{Context, Error, Result};

/// `PATH`, `PATH:LEVELS` or `PATH@LEVELS`. The default leaves every path as it is.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct GroupEdit {
    added: Vec<String>,
    removal: LevelRemoval,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum LevelRemoval {
    #[default]
    Nothing,
    Head(usize),
    Tail(usize),
    All,
}

impl FromStr for GroupEdit {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let (path, levels) = text.split_at(text.find([':', '@']).unwrap_or(text.len()));
        let count = |digits: &str| {
            digits.parse().with_context(|| format!("`{}` is not a number of levels", &levels[1..]))
        };
        let removal = match levels {
            "" => LevelRemoval::Nothing,
            ":" | "@" | ":0" | "@0" => LevelRemoval::All,
            _ => match levels.strip_prefix(":-").or(levels.strip_prefix('@')) {
                Some(digits) => LevelRemoval::Tail(count(digits)?),
                None => LevelRemoval::Head(count(&levels[1..])?),
            },
        };
        Ok(Self { added: components(path).map(String::from).collect(), removal })
    }
}

impl GroupEdit {
    /// Puts everything in a group of this name, whatever characters that holds.
    pub fn under(name: String) -> Self {
        Self { added: vec![name], removal: LevelRemoval::Nothing }
    }

    /// The names from the root down to where the group at `path` goes.
    pub fn apply<'a>(&'a self, path: &'a str) -> Vec<&'a str> {
        let names: Vec<&str> = components(path).collect();
        let added: Vec<&str> = self.added.iter().map(String::as_str).collect();
        match self.removal {
            LevelRemoval::Nothing => [added, names].concat(),
            LevelRemoval::Head(levels) => [&added, &names[levels.min(names.len())..]].concat(),
            LevelRemoval::Tail(levels) => {
                [&names[..names.len().saturating_sub(levels)], &added].concat()
            }
            LevelRemoval::All => added,
        }
    }
}

fn components(path: &str) -> impl Iterator<Item = &str> {
    path.split('/').filter(|name| !name.is_empty())
}
