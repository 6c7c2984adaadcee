//! ncra, ncrcat and nces are one program in NCO, and `-Y` makes any of them act as another.

use std::path::Path;

use anyhow::{Context, Result, ensure};

use super::ncbo::spelled;
use super::nces::{self, OF_FILES, OF_GROUPS, SUFFIX};
use super::ncpdq::POLICIES;
use super::ncra::{
    self, BY, EQUAL_WEIGHTS, INTERLEAVE, KEEP_PARTIAL, PER_RECORD, TIME_WEIGHTS, WEIGHT,
};
use crate::cli::flags::arithmetic::{DROP_OVERLAP, OPERATION, PROMOTE};
use crate::cli::flags::files::RECORD_APPEND;
use crate::cli::{Args, Flag, Section};
use crate::ops::Operator;
use crate::ops::common::Request;

const PROGRAM: Flag = Flag::nco(
    "-Y --prg_nm --pseudonym --program",
    "Act as ncra, ncrcat, nces (also ncfe) or ncge, which is nces --nsm_grp",
)
.value("NAME");
const PACK: Flag = Flag::nco("-P --pack", "As in NCO, no policy packs the result; ncpdq does")
    .value("POLICY")
    .no_effect();

pub(super) const HEADING: &str = "Acting as another operator";
pub(super) const SHARED: Section =
    Section { heading: HEADING, flags: &[PROGRAM, INTERLEAVE, PACK, super::ncrcat::DIGESTS] };

#[derive(Clone, Copy)]
enum Program {
    Average,
    Join,
    FileEnsemble,
    GroupEnsemble,
}

const NAMES: [(&str, Program); 6] = [
    ("ncra", Program::Average),
    ("ncrcat", Program::Join),
    ("nces", Program::FileEnsemble),
    ("ncea", Program::FileEnsemble),
    ("ncfe", Program::FileEnsemble),
    ("ncge", Program::GroupEnsemble),
];

pub(super) fn build(args: &Args, request: Request) -> Result<Box<dyn Operator>> {
    spelled(args, &PACK, &POLICIES)?;
    let named = args.text(&PROGRAM)?.unwrap_or(args.name);
    let choices = [(&PROGRAM, named), (&OF_FILES, "nces"), (&OF_GROUPS, "ncge")];
    let typed = args.last_of(&choices).unwrap_or(named);
    let (name, program) = (NAMES.into_iter())
        .find(|(name, _)| Path::new(typed).ends_with(name))
        .with_context(|| format!("-Y {typed}: expected ncra, ncrcat, nces, ncfe or ncge"))?;

    let only_average = [BY, EQUAL_WEIGHTS, KEEP_PARTIAL, PER_RECORD, TIME_WEIGHTS];
    let foreign = match program {
        Program::Average => vec![SUFFIX],
        Program::Join => [&only_average[..], &[SUFFIX, WEIGHT, PROMOTE, OPERATION]].concat(),
        _ => [&only_average[..], &[DROP_OVERLAP, RECORD_APPEND]].concat(),
    };
    for flag in foreign {
        ensure!(!args.has(&flag), "{} does not apply to {name}", flag.label());
    }
    match program {
        Program::Average => ncra::records(args, Some(ncra::average(args, &request)?), request),
        Program::Join => ncra::records(args, None, request),
        Program::FileEnsemble => nces::statistics(args, false, request),
        Program::GroupEnsemble => nces::statistics(args, true, request),
    }
}
