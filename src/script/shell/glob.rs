//! Globs, over the files as the commands so far will leave them.

use anyhow::Result;

use super::expand::check_size;
use super::pattern::ShellPattern;
use super::{Shell, collation};
use crate::script::schedule::{Access, FileKind, Sight};

impl Shell<'_> {
    /// The names that match, in the locale's order. What the script may not read has none.
    pub(super) fn glob(&mut self, pattern: &str, sight: Sight) -> Result<Vec<String>> {
        let mut found = vec![String::new()];
        let components: Vec<&str> = pattern.split('/').collect();
        for (index, component) in components.iter().enumerate() {
            let last = index + 1 == components.len();
            let slash = if last { "" } else { "/" };
            let pattern = self.patterns.compile(component)?;
            let hidden_too = self.state.options.dotglob || component.starts_with('.');
            let mut longer = Vec::new();
            for parent in found {
                match &pattern {
                    ShellPattern::Stars(pieces) if pieces.len() == 1 => {
                        let name = format!("{parent}{}{slash}", pieces[0]);
                        if !last || self.nature(&name, sight)?.is_some() {
                            longer.push(name);
                        }
                    }
                    _ => {
                        let Ok(directory) = self.path(&format!("{parent}."), Access::Read) else {
                            continue;
                        };
                        let wanted = |name: &str| {
                            (hidden_too || !name.starts_with('.')) && pattern.matches(name)
                        };
                        let names = self.schedule.list(&directory, &wanted, sight)?;
                        longer.extend(names.iter().map(|name| format!("{parent}{name}{slash}")));
                    }
                }
                check_size(longer.len(), 0)?;
            }
            found = longer;
        }
        let variables = &self.state.variables;
        let locale = ["LC_ALL", "LC_COLLATE", "LANG"]
            .iter()
            .find_map(|name| variables.get(name).filter(|value| !value.is_empty()));
        collation::sort(&mut found, &locale.unwrap_or_default());
        Ok(found)
    }

    /// What `name` is, if anything that the script may see.
    pub(super) fn nature(&mut self, name: &str, sight: Sight) -> Result<Option<FileKind>> {
        match self.path(name, Access::Read) {
            Ok(path) => self.schedule.look(&path, sight),
            Err(_) => Ok(None),
        }
    }
}
