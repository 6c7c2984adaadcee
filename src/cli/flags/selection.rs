//! The flags that choose variables, groups and hyperslabs.

use anyhow::{Result, bail, ensure};

use crate::cli::{AS_STORED_VARIABLE, Args, Command, Console, Flag, Section};
use crate::ops::extraction::Extraction;
use crate::ops::hyperslab::{Hyperslabs, Limit};
use crate::ops::pattern::NamePattern;

pub const VARIABLE: Flag = Flag::nco(
    "-v --variable --variables --var_lst",
    "Take these variables, by name, path or regular expression",
)
.value("VAR,...");
pub const GROUP: Flag =
    Flag::nco("-g --group --grp", "Take these groups, by name, path or regular expression")
        .value("GROUP,...");
pub const EXCLUDE: Flag =
    Flag::nco("-x --exclude --xcl", "Take everything but what -v and -g name");
pub const ALL_COORDINATES: Flag =
    Flag::nco("-c --coords --crd --xtr_ass_var", "Take every coordinate variable too");
pub const NO_ASSOCIATED: Flag = Flag::nco(
    "-C --no_coords --no_crd --xcl_ass_var",
    "Do not bring coordinates, bounds and other associated variables along",
);
const UNION: Flag = Flag::nco("--union --unn", "Take what either -v or -g names");
const INTERSECTION: Flag =
    Flag::nco("--intersection --nsx", "Take what both -v and -g name (default)");
const CELL_MEASURES: Flag =
    Flag::nco("--cell_measures --cll_msr", "Bring cell_measures variables along (default)");
pub const NO_CELL_MEASURES: Flag =
    Flag::nco("--no_cell_measures --no_cll_msr", "Leave cell_measures variables behind");
const FORMULA_TERMS: Flag =
    Flag::nco("--formula_terms --frm_trm", "Bring formula_terms variables along (default)");
pub const NO_FORMULA_TERMS: Flag =
    Flag::nco("--no_formula_terms --no_frm_trm", "Leave formula_terms variables behind");
pub const GROUP_EDIT: Flag = Flag::nco(
    "-G --gpe",
    "Move groups: PATH prepends, :N drops N levels from the head, :-N from the tail, : flattens",
)
.value("PATH[:N]");
/// ncks alone has this one.
pub const GROUPS_WITHOUT_VARIABLES: Flag =
    Flag::nco("--grp_xtr_var_xcl --gxvx", "Take the groups of -g without the variables of -v");

pub const DIMENSION: Flag = Flag::nco(
    "-d --dimension --dmn",
    "Take a range of a dimension: indices (-1 is the last), values with a decimal point or a unit, dates or labels. May be repeated",
)
.value("DIM,MIN[,MAX[,STRIDE]]");
pub const FORTRAN: Flag = Flag::nco("-F --fortran --ftn", "Count indices from 1");
const USER_ORDER: Flag = Flag::nco(
    "--msa_usr_rdr --msa_user_order",
    "Keep several ranges of one dimension in the order typed",
);
const BOX: Flag = Flag::nco(
    "-X --auxiliary",
    "Take the cells of an unstructured or curvilinear grid within a box, in degrees. May be repeated",
)
.value("WEST,EAST,SOUTH,NORTH");

/// toe has a flag of this name with another meaning.
pub const YEARS: Flag =
    Flag::ours("--years", "Take these years, by the middle of each record").value("FIRST,LAST");
/// toe declares its own, which is a setting of its index.
const MONTHS: Flag = Flag::ours(
    "--months",
    "Take these months, as 12,1,2 or DJF. A winter's December joins the following year",
)
.value("MONTH,...");
pub const AS_STORED: Flag = Flag::ours(
    "--as-stored",
    "Let values meet by position and as they are stored, as in NCO: heed no units, places, repeated times, \
     valid ranges or kinds of variable. NCOPS_AS_STORED=1 does the same",
);

pub const VARIABLES: Section = Section {
    heading: "Variables and groups",
    flags: &[
        VARIABLE,
        GROUP,
        EXCLUDE,
        ALL_COORDINATES,
        NO_ASSOCIATED,
        UNION,
        INTERSECTION,
        CELL_MEASURES,
        NO_CELL_MEASURES,
        FORMULA_TERMS,
        NO_FORMULA_TERMS,
        GROUP_EDIT,
    ],
};
pub const HYPERSLABS: Section =
    Section { heading: "Hyperslabs", flags: &[DIMENSION, FORTRAN, USER_ORDER, BOX, AS_STORED] };
pub const CALENDAR: Section = Section { heading: "Hyperslabs", flags: &[YEARS, MONTHS] };

pub(in crate::cli) fn extraction(args: &Args) -> Result<Extraction> {
    let is_last = |flag, rival| args.last_of(&[(flag, true), (rival, false)]).unwrap_or(false);
    let exclude_variables_only = args.has(&GROUPS_WITHOUT_VARIABLES);
    ensure!(
        !(exclude_variables_only && args.has(&EXCLUDE)),
        "-x and --grp_xtr_var_xcl exclude each other"
    );
    Ok(Extraction {
        variables: NamePattern::rejoin(args.list(&VARIABLE)?),
        groups: NamePattern::rejoin(args.list(&GROUP)?),
        exclude: args.has(&EXCLUDE),
        exclude_variables_only,
        union: is_last(&UNION, &INTERSECTION),
        all_coordinates: args.has(&ALL_COORDINATES),
        no_associated: args.has(&NO_ASSOCIATED),
        no_cell_measures: is_last(&NO_CELL_MEASURES, &CELL_MEASURES),
        no_formula_terms: is_last(&NO_FORMULA_TERMS, &FORMULA_TERMS),
    })
}

pub(in crate::cli) fn hyperslabs(
    command: &Command,
    args: &Args,
    console: &dyn Console,
) -> Result<Hyperslabs> {
    let limits =
        args.texts(&DIMENSION)?.into_iter().map(|text| Limit::parse(text, args.has(&FORTRAN)));
    let has = |wanted| command.flags().any(|flag| *flag == wanted || flag.embeds);
    Ok(Hyperslabs {
        limits: limits.collect::<Result<_>>()?,
        boxes: args.all_parsed(&BOX)?,
        user_order: args.has(&USER_ORDER),
        years: has(YEARS).then(|| years(args, &YEARS)).transpose()?.flatten(),
        months: has(MONTHS).then(|| args.parsed(&MONTHS)).transpose()?.flatten(),
        as_stored: args.has(&AS_STORED) || is_set(console.as_stored().as_deref())?,
    })
}

pub(in crate::cli) fn years(args: &Args, flag: &Flag) -> Result<Option<[i32; 2]>> {
    let Some(text) = args.text(flag)? else { return Ok(None) };
    let (first, last) = text.split_once(',').unwrap_or((text, text));
    match [first, last].map(|year| year.trim().parse()) {
        [Ok(first), Ok(last)] if first <= last => Ok(Some([first, last])),
        _ => {
            bail!("{} {text}: expected the first year and the last, as in 1981,2010", flag.label())
        }
    }
}

fn is_set(value: Option<&str>) -> Result<bool> {
    match value.map(str::trim) {
        None | Some("" | "0") => Ok(false),
        Some("1") => Ok(true),
        Some(other) => bail!("{AS_STORED_VARIABLE}={other}: expected 1 or 0"),
    }
}
