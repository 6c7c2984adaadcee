//! The shell's variables: scalars, arrays, their attributes and the scopes of functions.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};
use std::rc::Rc;
use std::time::Instant;

use anyhow::{Result, bail, ensure};

use super::limits::{TEXT_BYTES, WORDS};

/// Cheap to clone, because every subshell and command substitution starts from a copy.
#[derive(Clone)]
pub struct Variables {
    table: Rc<HashMap<Rc<str>, Rc<ShellVariable>>>,
    /// For each open scope, what its local variables hide.
    scopes: Vec<Vec<(String, Option<Rc<ShellVariable>>)>>,
    /// When `SECONDS` was last set, and to what.
    started: (Instant, u64),
    changes: u64,
    /// `set -a`.
    pub exports_all: bool,
}

#[derive(Clone, Default)]
pub struct ShellVariable {
    pub value: ShellValue,
    pub exported: bool,
    pub readonly: bool,
    pub integer: bool,
    /// Of `OPTIND`: how far `getopts` has come in a bundle of options. An assignment clears it.
    pub letters_read: usize,
}

#[derive(Clone, Default)]
pub enum ShellValue {
    #[default]
    Unset,
    Scalar(String),
    Indexed(BTreeMap<i64, String>),
    /// Each value with the number of keys that were there before it.
    Associative(HashMap<String, (usize, String)>),
}

/// Which part of a variable is meant.
pub enum VariablePart {
    Whole,
    /// Counted from the end when negative.
    Index(i64),
    Name(String),
}

impl VariablePart {
    fn position(&self, elements: &BTreeMap<i64, String>) -> i64 {
        match self {
            VariablePart::Index(index @ ..0) => index.saturating_add(next_index(elements)),
            VariablePart::Index(index) => *index,
            _ => 0,
        }
    }

    fn text(&self) -> String {
        match self {
            VariablePart::Whole => "0".to_owned(),
            VariablePart::Index(index) => index.to_string(),
            VariablePart::Name(name) => name.clone(),
        }
    }
}

fn next_index(elements: &BTreeMap<i64, String>) -> i64 {
    elements.last_key_value().map_or(0, |(last, _)| last.saturating_add(1))
}

impl Variables {
    pub fn from_environment() -> Self {
        let table = std::env::vars_os()
            .filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()))
            .filter(|(name, _)| name != "IFS")
            .map(|(name, value)| {
                let variable = ShellVariable {
                    value: ShellValue::Scalar(value),
                    exported: true,
                    ..ShellVariable::default()
                };
                (name.into(), Rc::new(variable))
            })
            .collect();
        Self {
            table: Rc::new(table),
            scopes: Vec::new(),
            started: (Instant::now(), 0),
            changes: 0,
            exports_all: false,
        }
    }

    pub fn find(&self, name: &str) -> Option<&ShellVariable> {
        self.table.get(name).map(Rc::as_ref)
    }

    pub fn get(&self, name: &str) -> Option<Cow<'_, str>> {
        self.element(name, &VariablePart::Whole)
    }

    pub fn element(&self, name: &str, key: &VariablePart) -> Option<Cow<'_, str>> {
        let text = match (self.find(name).map(|variable| &variable.value), name) {
            (Some(ShellValue::Scalar(text)), _) => {
                matches!(key, VariablePart::Whole | VariablePart::Index(0 | -1)).then_some(text)
            }
            (Some(ShellValue::Indexed(elements)), _) => elements.get(&key.position(elements)),
            (Some(ShellValue::Associative(entries)), _) => {
                entries.get(&key.text()).map(|(_, text)| text)
            }
            (None, "RANDOM") => return Some(fastrand::u16(..1 << 15).to_string().into()),
            (None, "SECONDS") => {
                let (when, seconds) = self.started;
                return Some(seconds.saturating_add(when.elapsed().as_secs()).to_string().into());
            }
            _ => None,
        };
        text.map(|text| text.as_str().into())
    }

    /// The keys and values of a variable, in the order in which bash lists them.
    pub fn entries(&self, name: &str) -> Vec<(String, String)> {
        match self.find(name).map(|variable| &variable.value) {
            Some(ShellValue::Scalar(text)) => vec![("0".to_owned(), text.clone())],
            Some(ShellValue::Indexed(elements)) => {
                elements.iter().map(|(index, text)| (index.to_string(), text.clone())).collect()
            }
            Some(ShellValue::Associative(entries)) => {
                let mut listed: Vec<_> = entries.iter().collect();
                listed.sort_by_key(|(key, (age, _))| (bucket(key), Reverse(*age)));
                listed.into_iter().map(|(key, (_, text))| (key.clone(), text.clone())).collect()
            }
            _ => Vec::new(),
        }
    }

    pub fn count(&self, name: &str) -> usize {
        match self.find(name).map(|variable| &variable.value) {
            Some(ShellValue::Scalar(_)) => 1,
            Some(ShellValue::Indexed(elements)) => elements.len(),
            Some(ShellValue::Associative(entries)) => entries.len(),
            _ => 0,
        }
    }

    pub fn is_associative(&self, name: &str) -> bool {
        matches!(self.find(name), Some(ShellVariable { value: ShellValue::Associative(_), .. }))
    }

    /// The index at which `name+=(...)` goes on.
    pub fn end(&self, name: &str) -> i64 {
        match self.find(name).map(|variable| &variable.value) {
            Some(ShellValue::Scalar(_)) => 1,
            Some(ShellValue::Indexed(elements)) => next_index(elements),
            _ => 0,
        }
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.table.keys().map(|name| &**name)
    }

    /// The names in the innermost scope.
    pub fn locals(&self) -> impl Iterator<Item = &str> {
        self.scopes.last().into_iter().flatten().map(|(name, _)| name.as_str())
    }

    /// Grows with every change to a variable.
    pub fn changes(&self) -> u64 {
        self.changes
    }

    pub fn exported_value(&self, name: &str) -> Option<&str> {
        match self.find(name)? {
            ShellVariable { value: ShellValue::Scalar(text), exported: true, .. } => Some(text),
            _ => None,
        }
    }

    pub fn exported(&self) -> impl Iterator<Item = (&str, &str)> {
        self.names().filter_map(|name| Some((name, self.exported_value(name)?)))
    }

    /// The variable, made if need be, for a change of attributes.
    pub fn entry(&mut self, name: &str) -> &mut ShellVariable {
        self.changes += 1;
        Rc::make_mut(Rc::make_mut(&mut self.table).entry(name.into()).or_default())
    }

    fn value_mut(&mut self, name: &str) -> Result<&mut ShellValue> {
        let exports = self.exports_all;
        let variable = self.entry(name);
        ensure!(!variable.readonly, "{name} is read-only");
        variable.exported |= exports;
        variable.letters_read = 0;
        Ok(&mut variable.value)
    }

    pub fn set(&mut self, name: &str, text: String) -> Result<()> {
        self.set_element(name, VariablePart::Whole, text)
    }

    pub fn set_element(&mut self, name: &str, key: VariablePart, text: String) -> Result<()> {
        ensure!(text.len() <= TEXT_BYTES, "{name} would hold more than {} MiB", TEXT_BYTES >> 20);
        ensure!(self.count(name) <= WORDS, "{name} would hold more than {WORDS} elements");
        if name == "SECONDS" && self.find(name).is_none() {
            self.started = (Instant::now(), text.parse().unwrap_or(0));
            return Ok(());
        }
        let value = self.value_mut(name)?;
        if !matches!(key, VariablePart::Whole) {
            value.make_array();
        }
        match value {
            ShellValue::Unset | ShellValue::Scalar(_) => *value = ShellValue::Scalar(text),
            ShellValue::Indexed(elements) => match key.position(elements) {
                ..0 => bail!("{name}[{}] lies before the array's start", key.text()),
                position => drop(elements.insert(position, text)),
            },
            ShellValue::Associative(entries) => {
                let age = entries.len();
                entries.entry(key.text()).or_insert((age, String::new())).1 = text;
            }
        }
        Ok(())
    }

    /// Makes `name` an array without elements.
    pub fn clear(&mut self, name: &str) -> Result<()> {
        match self.value_mut(name)? {
            ShellValue::Associative(entries) => entries.clear(),
            value => *value = ShellValue::Indexed(BTreeMap::new()),
        }
        Ok(())
    }

    pub fn set_array(
        &mut self,
        name: &str,
        elements: impl IntoIterator<Item = String>,
    ) -> Result<()> {
        *self.value_mut(name)? = ShellValue::Indexed((0..).zip(elements).collect());
        Ok(())
    }

    pub fn unset(&mut self, name: &str, key: &VariablePart) -> Result<()> {
        match (self.value_mut(name)?, key) {
            (ShellValue::Indexed(elements), VariablePart::Index(_)) => {
                drop(elements.remove(&key.position(elements)))
            }
            (ShellValue::Associative(entries), VariablePart::Name(name)) => {
                drop(entries.remove(name))
            }
            _ => drop(Rc::make_mut(&mut self.table).remove(name)),
        }
        Ok(())
    }

    pub fn open_scope(&mut self) {
        self.scopes.push(Vec::new());
    }

    /// Hides `name` until the innermost scope closes.
    pub fn make_local(&mut self, name: &str) {
        if let Some(scope) = self.scopes.last_mut()
            && scope.iter().all(|(hidden, _)| hidden != name)
        {
            let outer = Rc::make_mut(&mut self.table).remove(name);
            let exported = outer.as_ref().is_some_and(|outer| outer.exported);
            scope.push((name.to_owned(), outer));
            self.entry(name).exported = exported;
        }
    }

    pub fn close_scope(&mut self) {
        for (name, outer) in self.scopes.pop().unwrap_or_default() {
            let table = Rc::make_mut(&mut self.table);
            match outer {
                Some(outer) => table.insert(name.into(), outer),
                None => table.remove(name.as_str()),
            };
        }
    }
}

impl ShellValue {
    /// Turns a scalar into the first element of an array.
    pub fn make_array(&mut self) {
        match self {
            ShellValue::Unset => *self = ShellValue::Indexed(BTreeMap::new()),
            ShellValue::Scalar(text) => {
                *self = ShellValue::Indexed(BTreeMap::from([(0, std::mem::take(text))]))
            }
            _ => {}
        }
    }
}

/// Bash 5 lists an associative array by the low bits of each key's FNV-1 hash. Following it
/// keeps the output of `for key in "${!table[@]}"` in the same order.
fn bucket(key: &str) -> u32 {
    key.bytes()
        .fold(2_166_136_261_u32, |hash, byte| hash.wrapping_mul(16_777_619) ^ (byte as i8 as u32))
        % 1024
}
