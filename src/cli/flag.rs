//! The declaration of one flag. The parser, `--help`, the man pages, the shell completions and the
//! table of options in the manual are all made from these.

/// What follows a flag on the command line.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FlagValue {
    None,
    /// The next word, or the rest of this one, even if it starts with a hyphen.
    Required(&'static str),
    /// Only what follows `=`, as in `--dry-run=json`.
    Optional(&'static str),
}

/// What ncops does with a flag.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FlagStatus {
    Supported,
    /// Accepted, because it cannot change a result.
    NoEffect,
    /// Fails by name before any work. The flag's help is the reason given.
    Refused,
}

/// Who defined a flag. A prefix that is unique among NCO's flags keeps its meaning beside ours.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FlagOrigin {
    Nco,
    Ncops,
}

/// One flag with all its spellings, such as `Flag::nco("-w --weight --wgt", "…").value("VAR")`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Flag {
    /// The spellings, separated by blanks: at most one short, then the long ones, clearest first.
    pub names: &'static str,
    /// What it is read by: its `names`, or those of the flag that it stands for.
    pub id: &'static str,
    pub help: &'static str,
    pub value: FlagValue,
    pub status: FlagStatus,
    pub origin: FlagOrigin,
    /// Whether its value holds options of ncks.
    pub embeds: bool,
}

impl Flag {
    /// A flag that NCO has.
    pub const fn nco(names: &'static str, help: &'static str) -> Self {
        Self {
            names,
            id: names,
            embeds: false,
            help,
            value: FlagValue::None,
            status: FlagStatus::Supported,
            origin: FlagOrigin::Nco,
        }
    }

    /// A flag that ncops adds.
    pub const fn ours(names: &'static str, help: &'static str) -> Self {
        Self { origin: FlagOrigin::Ncops, ..Self::nco(names, help) }
    }

    /// Takes a value, which the help calls `name`.
    pub const fn value(self, name: &'static str) -> Self {
        Self { value: FlagValue::Required(name), ..self }
    }

    /// May take a value after `=`. Alone, its value is the empty string.
    pub const fn optional_value(self, name: &'static str) -> Self {
        Self { value: FlagValue::Optional(name), ..self }
    }

    /// The same flag as another command spells it.
    pub const fn spelt(self, names: &'static str) -> Self {
        Self { names, ..self }
    }

    /// Takes options of ncks, which count as if they had been given to the command itself.
    pub const fn embedding(self) -> Self {
        Self { embeds: true, ..self.value("OPTIONS") }
    }

    pub const fn no_effect(self) -> Self {
        Self { status: FlagStatus::NoEffect, ..self }
    }

    pub const fn refused(self) -> Self {
        Self { status: FlagStatus::Refused, ..self }
    }

    pub fn short(&self) -> Option<char> {
        let first = self.names.strip_prefix('-')?;
        first.chars().next().filter(|&letter| letter != '-')
    }

    /// The long spellings without their hyphens.
    pub fn longs(&self) -> impl Iterator<Item = &'static str> + use<> {
        self.names.split(' ').filter_map(|name| name.strip_prefix("--"))
    }

    /// How messages name the flag: its first spelling.
    pub fn label(&self) -> &'static str {
        self.names.split(' ').next().unwrap_or(self.names)
    }
}

/// Flags that the help lists under one heading.
#[derive(Clone, Copy, Debug)]
pub struct Section {
    pub heading: &'static str,
    pub flags: &'static [Flag],
}
