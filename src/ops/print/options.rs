//! What to print, and in which style.

use std::path::PathBuf;

use super::format::PrintFormat;

#[derive(Clone, Debug, Default)]
pub struct PrintOptions {
    pub style: Style,
    pub parts: Parts,
    /// `-D`: how much CDL and NcML say in comments.
    pub detail: u16,
    /// Prints the answer to this instead of the selection.
    pub query: Option<Query>,
    /// `--prn_fl`: where the text goes instead of standard output.
    pub file: Option<PathBuf>,
    /// `--hdn`: storage settings, shown as attributes.
    pub hidden: bool,
    /// `--rad`: dimensions that no printed variable uses.
    pub all_dimensions: bool,
    /// `--udt`: variables of user-defined types, in the styles that leave them out by default.
    pub user_types: bool,
    /// `--cal` and `--dt_fmt`.
    pub dates: Option<DateStyle>,
    /// `--fmt_val`, for floating-point data.
    pub float_format: Option<PrintFormat>,

    // The rest concern the traditional style alone.
    /// `-s`: each value in this format, and nothing between them.
    pub value_format: Option<PrintFormat>,
    /// `-F`: indices count from 1, and the fastest dimension comes first.
    pub fortran: bool,
    /// `--no_abc`: variables in the file's order.
    pub file_order: bool,
    /// `--no_blank`: missing values as numbers.
    pub no_blank: bool,
    /// `-Q`: no coordinates beside the values.
    pub no_coordinates: bool,
    /// `--no_nm_prn`: no names or indices beside the values.
    pub no_names: bool,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Style {
    #[default]
    Cdl,
    Traditional,
    CdlThenTraditional,
    Json {
        /// Whether each dimension has its own brackets.
        nested: bool,
    },
    Xml(XmlOptions),
}

#[derive(Clone, Debug, PartialEq)]
pub struct XmlOptions {
    pub location: bool,
    pub text_separator: String,
    pub number_separator: String,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Query {
    /// `--lst_xtr`
    Extracted,
    /// `--lst_rnk_ge2`
    Multidimensional,
    /// `--is_hrz`
    IsHorizontal(String),
    /// `--chk_bnd`
    CheckBounds,
    /// `--chk_chr`
    CheckNames,
    /// `--chk_mss`
    CheckMissingValue,
    /// `--chk_nan`
    CheckNan,
    /// `--chk_xtn`
    CheckExtension,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum DateStyle {
    /// As much of the time of day as is not zero.
    Short,
    Regular,
    Iso,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Parts {
    pub data: bool,
    pub variable_metadata: bool,
    pub group_metadata: bool,
    pub units: bool,
}

/// The switches that choose the [`Parts`].
#[derive(Clone, Copy, Debug, Default)]
pub struct Toggles {
    /// `-H`, `-m`, `-M` and `-u`.
    pub given: Parts,
    /// `-P`
    pub everything: bool,
    /// `-q`
    pub nothing: bool,
    /// Whether there is a `-v`.
    pub variables_named: bool,
}

impl From<Toggles> for Parts {
    /// Everything prints until a switch asks for one part. After `-P`, switches take parts away.
    fn from(Toggles { given, everything, nothing, variables_named }: Toggles) -> Self {
        if nothing {
            return Self::default();
        }
        let all = everything || !(given.data || given.variable_metadata || given.group_metadata);
        Self {
            data: all != given.data,
            variable_metadata: all != given.variable_metadata,
            group_metadata: (all && !variables_named) != given.group_metadata,
            units: all != given.units,
        }
    }
}
