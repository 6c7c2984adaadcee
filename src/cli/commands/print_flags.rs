//! The flags of `ncks` that shape what it prints.

use std::os::unix::ffi::OsStrExt;

use anyhow::{Context, Result, bail, ensure};

use crate::cli::flags::inert::DEBUG;
use crate::cli::flags::selection::FORTRAN;
use crate::cli::{Args, Flag, Section};
use crate::ops::Operator;
use crate::ops::print::format::{PrintFormat, SpecifierKind, unescape};
use crate::ops::print::{DateStyle, Parts, Print, PrintOptions, Query, Style, Toggles, XmlOptions};
use crate::ops::request::Request;

pub const DATA: Flag =
    Flag::nco("-H --data --hieronymus", "Print data; with an output file, do not copy it");
pub const VARIABLE_METADATA: Flag = Flag::nco(
    "-m --metadata --mtd --mtd_lcl --metadata_local",
    "Print variables' attributes; with an output file, do not copy them",
);
pub const GLOBAL_METADATA: Flag = Flag::nco(
    "-M --Metadata --Mtd --mtd_glb --metadata_global",
    "Print global and group attributes; with an output file, reverse whether they are copied",
);
pub const EVERYTHING: Flag =
    Flag::nco("-P --print --prn", "Print data, attributes and units; reverses -C");
const NOTHING: Flag = Flag::nco("-q --quench", "Print no data and no attributes");
const HIDDEN: Flag =
    Flag::nco("--hdn --hidden", "Print storage settings as attributes, as ncdump -s does");
const USER_TYPES: Flag = Flag::nco(
    "--udt --user_defined_types",
    "Print variables of user-defined types in CDL and --trd too",
);
const CALENDAR: Flag = Flag::nco(
    "--calendar --cal --cln --prn_lgb --prn_cln_lgb",
    "Print times as dates; in --trd, only beside their units",
);
const DATE_FORMAT: Flag =
    Flag::nco("--dt_fmt --date_format", "Print times as dates: 1 short, 2 in full, 3 ISO 8601")
        .value("N");
const FLOAT_FORMAT: Flag = Flag::nco(
    "--fmt_val --val_fmt --value_format",
    "printf format of floating-point data in CDL, JSON and XML",
)
.value("FORMAT");
const FILE: Flag =
    Flag::nco("--prn_fl --fl_prn --print_file --file_print", "Print to this file").value("FILE");

const CDL: Flag = Flag::nco("--cdl", "Print CDL (the default)");
const TRADITIONAL: Flag =
    Flag::nco("--trd --traditional", "Print one value a line, with its coordinates");
const VALUE_FORMAT: Flag =
    Flag::nco("-s --sng_fmt --string", "Print each value in this printf format; implies --trd")
        .value("FORMAT");
const UNITS: Flag = Flag::nco("-u --units", "In --trd, reverse whether units follow each value");
const NO_COORDINATES: Flag =
    Flag::nco("-Q --quiet", "In --trd, print no coordinates beside values");
const NO_NAMES: Flag =
    Flag::nco("--no_nm_prn --no_dmn_var_nm", "In --trd, print no names or indices beside values");
const VALUES_ONLY: Flag = Flag::nco("-V --val_var", "In --trd, print values alone");
const NO_BLANK: Flag = Flag::nco(
    "--no_blank --no-blank --noblank",
    "In --trd, print missing values as numbers instead of _",
);
const JSON: Flag = Flag::nco("--json --jsn --w10 --w10n", "Print JSON");
const JSON_LEVEL: Flag = Flag::nco(
    "--jsn_fmt --jsn_format --json_fmt --json_format",
    "Print JSON; from level 4 on, arrays are flat",
)
.value("LEVEL");
const XML: Flag = Flag::nco("--xml --ncml", "Print NcML");
const XML_NO_LOCATION: Flag =
    Flag::nco("--xml_no_location --ncml_no_location", "Print NcML without the file's name");
const XML_TEXT_SEPARATOR: Flag =
    Flag::nco("--xml_spr_chr", "Print NcML with this between strings, instead of *").value("TEXT");
const XML_NUMBER_SEPARATOR: Flag =
    Flag::nco("--xml_spr_nmr", "Print NcML with this between numbers, instead of a blank")
        .value("TEXT");

const LIST: Flag = Flag::nco("--lst_xtr", "List the selected variables, bounds aside");
const LIST_ARRAYS: Flag = Flag::nco(
    "--lst_rnk_ge2",
    "List the numeric record variables of two or more dimensions, bounds aside",
);
const IS_HORIZONTAL: Flag = Flag::nco(
    "--is_hrz --var_is_hrz",
    "Say whether a variable has only horizontal and time dimensions",
)
.value("VAR");
const CHECK_BOUNDS: Flag =
    Flag::nco("--chk_bnd --check_bounds", "Report coordinates without bounds");
const CHECK_NAMES: Flag = Flag::nco("--chk_chr", "Report names that CF does not allow");
const CHECK_MISSING: Flag =
    Flag::nco("--chk_mss --check_missing_value", "Report missing_value attributes");
const CHECK_NAN: Flag = Flag::nco("--chk_nan --check_nan", "Report each variable's first NaN");
const CHECK_EXTENSION: Flag = Flag::nco(
    "--chk_xtn --check_extension",
    "Report a file name that does not end in .nc, .h5 or .he5",
);

pub const FLAGS: Section = Section {
    heading: "Printing",
    flags: &[
        DATA,
        VARIABLE_METADATA,
        GLOBAL_METADATA,
        EVERYTHING,
        NOTHING,
        HIDDEN,
        USER_TYPES,
        CALENDAR,
        DATE_FORMAT,
        FLOAT_FORMAT,
        FILE,
        CDL,
        TRADITIONAL,
        VALUE_FORMAT,
        UNITS,
        NO_COORDINATES,
        NO_NAMES,
        VALUES_ONLY,
        NO_BLANK,
        JSON,
        JSON_LEVEL,
        XML,
        XML_NO_LOCATION,
        XML_TEXT_SEPARATOR,
        XML_NUMBER_SEPARATOR,
        LIST,
        LIST_ARRAYS,
        IS_HORIZONTAL,
        CHECK_BOUNDS,
        CHECK_NAMES,
        CHECK_MISSING,
        CHECK_NAN,
        CHECK_EXTENSION,
    ],
};

pub const FILE_ORDER: Flag = Flag::nco(
    "-a --no_alphabetize --no_abc --no-abc --no-alphabetize --abc --alphabetize",
    "Keep the variables in the file's order instead of sorting them",
);

pub const ALL_DIMENSIONS: Flag = Flag::nco(
    "--retain_all_dimensions --rad --orphan_dimensions --rph_dmn",
    "Keep the dimensions that no variable uses",
);

/// ncks without an output file.
pub fn build(args: &Args, request: Request) -> Result<Box<dyn Operator>> {
    Ok(Box::new(Print { options: options(args, &request)?, request }))
}

fn options(args: &Args, request: &Request) -> Result<PrintOptions> {
    let variables_named = !request.extraction.variables.is_empty();
    let given = Parts {
        data: args.has(&DATA),
        variable_metadata: args.has(&VARIABLE_METADATA),
        group_metadata: args.has(&GLOBAL_METADATA),
        units: args.has(&UNITS),
    };
    let toggles = Toggles {
        given,
        everything: args.has(&EVERYTHING),
        nothing: args.has(&NOTHING),
        variables_named,
    };
    let float_format = format(args, &FLOAT_FORMAT)?;
    ensure!(
        float_format.as_ref().is_none_or(|format| format.kinds().eq([SpecifierKind::Float])),
        "--fmt_val needs one of %f, %e and %g"
    );
    ensure!(
        !args.has(&VALUE_FORMAT) || !(args.has(&CALENDAR) || args.has(&DATE_FORMAT)),
        "-s prints numbers, not dates; for dates alone use --trd --cal -H -u -V"
    );
    Ok(PrintOptions {
        style: style(args)?,
        detail: args.parsed(&DEBUG)?.unwrap_or(0),
        parts: toggles.into(),
        query: query(args)?,
        file: args.path(&FILE),
        hidden: args.has(&HIDDEN),
        all_dimensions: args.has(&ALL_DIMENSIONS),
        user_types: args.has(&USER_TYPES) || (variables_named && !request.extraction.exclude),
        dates: match args.parsed::<u8>(&DATE_FORMAT)? {
            None => args.has(&CALENDAR).then_some(DateStyle::Short),
            Some(0 | 1) => Some(DateStyle::Short),
            Some(2) => Some(DateStyle::Regular),
            Some(3) => Some(DateStyle::Iso),
            Some(other) => bail!("--dt_fmt {other}: use 1 (short), 2 (in full) or 3 (ISO 8601)"),
        },
        float_format,
        value_format: format(args, &VALUE_FORMAT)?,
        fortran: args.has(&FORTRAN),
        file_order: args.has(&FILE_ORDER),
        no_blank: args.has(&NO_BLANK),
        no_coordinates: args.has(&NO_COORDINATES) || args.has(&VALUES_ONLY),
        no_names: args.has(&NO_NAMES) || args.has(&VALUES_ONLY),
    })
}

fn format(args: &Args, flag: &Flag) -> Result<Option<PrintFormat>> {
    let Some(typed) = args.raw(flag).last() else { return Ok(None) };
    Ok(Some(PrintFormat::parse(&unescape(typed.as_bytes())).context(flag.label())?))
}

fn style(args: &Args) -> Result<Style> {
    let json =
        Style::Json { nested: args.parsed::<u8>(&JSON_LEVEL)?.is_none_or(|level| level < 4) };
    let xml = Style::Xml(XmlOptions {
        location: !args.has(&XML_NO_LOCATION),
        text_separator: args.text(&XML_TEXT_SEPARATOR)?.unwrap_or("*").to_owned(),
        number_separator: args.text(&XML_NUMBER_SEPARATOR)?.unwrap_or(" ").to_owned(),
    });
    let plain = match (args.has(&CDL), args.has(&TRADITIONAL) || args.has(&VALUE_FORMAT)) {
        (true, true) => Style::CdlThenTraditional,
        (false, true) => Style::Traditional,
        (_, false) => Style::Cdl,
    };
    let choices: [(&[Flag], Style); 3] = [
        (&[CDL, TRADITIONAL, VALUE_FORMAT], plain),
        (&[JSON, JSON_LEVEL], json),
        (&[XML, XML_NO_LOCATION, XML_TEXT_SEPARATOR, XML_NUMBER_SEPARATOR], xml),
    ];
    Ok(only_one(args, choices)?.unwrap_or_default())
}

fn query(args: &Args) -> Result<Option<Query>> {
    let variable = args.text(&IS_HORIZONTAL)?.unwrap_or_default().to_owned();
    let choices: [(&[Flag], Query); 8] = [
        (&[LIST], Query::Extracted),
        (&[LIST_ARRAYS], Query::Multidimensional),
        (&[IS_HORIZONTAL], Query::IsHorizontal(variable)),
        (&[CHECK_BOUNDS], Query::CheckBounds),
        (&[CHECK_NAMES], Query::CheckNames),
        (&[CHECK_MISSING], Query::CheckMissingValue),
        (&[CHECK_NAN], Query::CheckNan),
        (&[CHECK_EXTENSION], Query::CheckExtension),
    ];
    only_one(args, choices)
}

/// The choice that the given flags make, where each has some flags and two exclude each other.
fn only_one<'a, T>(
    args: &Args,
    choices: impl IntoIterator<Item = (&'a [Flag], T)>,
) -> Result<Option<T>> {
    let mut given = (choices.into_iter()).filter_map(|(flags, choice)| {
        Some((flags.iter().find(|flag| args.has(flag))?.label(), choice))
    });
    match (given.next(), given.next()) {
        (Some((first, _)), Some((second, _))) => {
            bail!("{first} and {second} print different things; give one of them")
        }
        (choice, _) => Ok(choice.map(|(_, choice)| choice)),
    }
}
