//! The table of all options, for the manual.

use std::collections::BTreeMap;
use std::fmt::Write;

use super::about::NCO;
use super::{Command, FlagOrigin, FlagStatus, commands};

/// A Markdown table of every option of NCO's operators that NCO has, or that ncops adds.
pub fn options_table(origin: FlagOrigin) -> String {
    let operators: Vec<&Command> =
        commands::ALL.iter().copied().filter(|command| NCO.contains(&command.name())).collect();
    let mut rows = BTreeMap::new();
    for command in &operators {
        for flag in command.flags().filter(|flag| flag.origin == origin) {
            let key = (flag.label().trim_start_matches('-').to_lowercase(), flag.names, flag.help);
            rows.entry(key).or_insert((flag, Vec::new())).1.push(command.name());
        }
    }
    let mut table =
        String::from("| Option | Operators | Status | Meaning, or reason |\n|---|---|---|---|\n");
    for (flag, users) in rows.values() {
        let others: Vec<_> = operators
            .iter()
            .map(|command| command.name())
            .filter(|name| !users.contains(name))
            .collect();
        let users = match others.len() {
            0 => "all".to_owned(),
            count if count < users.len() => format!("all but {}", others.join(", ")),
            _ => users.join(", "),
        };
        let status = match flag.status {
            FlagStatus::Supported => "supported",
            FlagStatus::NoEffect => "no effect",
            FlagStatus::Refused => "refused",
        };
        let _ = writeln!(
            table,
            "| `{}` | {users} | {status} | {} |",
            flag.names.replace(' ', "` `"),
            flag.help.replace('|', "\\|")
        );
    }
    table
}
