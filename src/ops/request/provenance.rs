//! The global attributes that say where an output came from, and those that the user adds.

use std::path::{Path, PathBuf};

use crate::dataset::{Attributes, DataType, Values};
use crate::io::without_secrets;

/// The release of NCO whose behaviour ncops follows.
pub const NCO_VERSION: &str = "5.3.6";

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Provenance {
    /// The command line for `history`; `None` under `-h`.
    pub command: Option<String>,
    /// The inputs, where they came from standard input and so are not on the command line.
    pub listed_inputs: Vec<PathBuf>,
    pub added: Vec<(String, String)>,
    pub deleted: Vec<String>,
}

impl Provenance {
    /// Edits an output's global attributes.
    pub fn record(&self, global: &mut Attributes) {
        if let Some(command) = &self.command {
            prepend(global, "history", &format!("{}: {command}", timestamp()), "\n");
        }
        for (name, value) in &self.added {
            global.set_text(name, value);
        }
        for name in &self.deleted {
            global.remove(name);
        }
        if self.command.is_none() {
            return;
        }
        if !self.deleted.iter().any(|name| name == "NCO") {
            // Tools look here for the NCO release.
            let own = env!("CARGO_PKG_VERSION");
            let software = format!(
                "ncops {own}, with the command line of netCDF Operators version {NCO_VERSION}"
            );
            global.set_text("NCO", &software);
        }
        if !self.listed_inputs.is_empty() {
            let names: Vec<_> =
                self.listed_inputs.iter().map(|path| path.to_string_lossy()).collect();
            global.set("nco_input_file_number", Values::from_slice(&[names.len() as i32]));
            global.set_text("nco_input_file_list", &without_secrets(&names.join(" ")));
        }
    }

    /// Keeps the history of `source`, whose variables are appended to a file with attributes `global`.
    pub fn record_appended(&self, global: &mut Attributes, source: &Path, attributes: &Attributes) {
        if self.command.is_none() {
            return;
        }
        let history = match spelling(attributes, "history").and_then(|name| attributes.text(name)) {
            Some(history) => format!("following \"history\" attribute:\n{history}"),
            None => "no \"history\" attribute".to_owned(),
        };
        let entry = format!("{}: Appended file {} had {history}\n", timestamp(), source.display());
        prepend(global, "history_of_appended_files", &entry, "");
    }
}

/// The attribute's name as the file has it, in whatever case.
fn spelling<'a>(attributes: &'a Attributes, name: &str) -> Option<&'a str> {
    attributes
        .iter()
        .map(|attribute| attribute.name.as_str())
        .find(|known| known.eq_ignore_ascii_case(name))
}

/// The older text keeps its bytes, which need not be UTF-8, and its type.
fn prepend(attributes: &mut Attributes, name: &str, entry: &str, separator: &str) {
    let name = spelling(attributes, name).unwrap_or(name).to_owned();
    let joined = |older: &[u8]| [entry.as_bytes(), separator.as_bytes(), older].concat();
    let value = match attributes.get(&name) {
        Some(older) if older.ty() == DataType::String => {
            Values::from_items(older.ty(), vec![joined(&older.items().join(&b'\n'))])
        }
        Some(older) if older.ty() == DataType::Char => {
            Values::from_bytes(older.ty(), older.order(), &joined(older.bytes()))
        }
        _ => Values::text(entry),
    };
    attributes.set(&name, value);
}

/// The local time as C's `ctime` spells it, which is the convention for `history`.
fn timestamp() -> String {
    chrono::Local::now().format("%a %b %e %H:%M:%S %Y").to_string()
}
