//! ncpdq: permute, reverse, pack or unpack.

use anyhow::Result;

use super::ncbo::spelled;
use crate::cli::flags::{STANDARD, arithmetic};
use crate::cli::{Args, Command, CommandKind, Flag, Operands, Section};
use crate::ops::Operator;
use crate::ops::permute::{PackingPolicy, Permute, TypeMap};
use crate::ops::request::Request;

const ORDER: Flag = Flag::nco(
    "-a --arrange --permute --reorder --re-order --rdr",
    "Put these dimensions in this order; a minus sign reverses one",
)
.value("[-]DIM,...");
const KEEP_RECORDS: Flag = Flag::nco(
    "--multiple_record_dimension --mrd",
    "Keep a record dimension unlimited when another comes first",
);
const POLICY: Flag = Flag::nco(
    "-P --pack_policy --pck_plc",
    "What to pack: all_new (everything, the default), all_xst (what is not packed), xst_new (what is packed, afresh) or upk (unpack)",
)
.value("POLICY");
const MAP: Flag = Flag::nco(
    "-M --pack_map --pck_map --map",
    "Which types become which: flt_sht (default), flt_byt, hgh_sht, hgh_byt or nxt_lsr; dbl_flt and flt_dbl convert without packing",
)
.value("MAP");
const UNPACK: Flag = Flag::nco("-U --unpack --upk", "Unpack, as -P upk does");

pub(super) const POLICIES: [(PackingPolicy, &str); 4] = [
    (PackingPolicy::All, "all_new pck_all_new_att"),
    (PackingPolicy::OnlyUnpacked, "all_xst pck_all_xst_att"),
    (PackingPolicy::OnlyPacked, "xst_new pck_xst_new_att"),
    (PackingPolicy::Unpack, "upk unpack pck_upk"),
];
const MAPS: [(TypeMap, &str); 7] = [
    (TypeMap::FloatsToShort, "flt_sht pck_map_flt_sht"),
    (TypeMap::FloatsToByte, "flt_byt pck_map_flt_byt"),
    (TypeMap::WiderToShort, "hgh_sht pck_map_hgh_sht"),
    (TypeMap::WiderToByte, "hgh_byt pck_map_hgh_byt"),
    (TypeMap::NextNarrower, "nxt_lsr pck_map_nxt_lsr"),
    (TypeMap::DoubleToFloat, "dbl_flt pck_map_dbl_flt dbl_sgl pck_map_dbl_sgl"),
    (TypeMap::FloatToDouble, "flt_dbl pck_map_flt_dbl sgl_dbl pck_map_sgl_dbl"),
];

pub const COMMAND: Command = Command {
    names: &["ncpdq"],
    about: "Reorder or reverse dimensions, or pack or unpack values",
    description: "With -a, rearranges every variable that has the listed dimensions. One that displaces the record \
        dimension becomes the record dimension. Without -a, packs floating-point data into shorts, which keep \
        about one part in 65,000 of each variable's range. Coordinates and grid variables are never packed.",
    usage: "in.nc out.nc",
    common: "-a -P -U -v -d -O -L -t --dry-run",
    examples: &[
        ("Make time the last dimension", "ncpdq -a lat,lon,time in.nc out.nc"),
        ("Turn the latitudes round", "ncpdq -a -lat in.nc out.nc"),
        ("Pack into shorts", "ncpdq in.nc out.nc"),
        ("Unpack", "ncpdq -U in.nc out.nc"),
    ],
    flags: &[
        &[
            Section { heading: "Permuting", flags: &[ORDER, KEEP_RECORDS] },
            Section {
                heading: "Packing",
                flags: &[POLICY, MAP, UNPACK, arithmetic::HDF_UNPACKING, arithmetic::MISSING],
            },
        ],
        STANDARD,
    ],
    kind: CommandKind::Operator { operands: Operands::ONE, build },
};

fn build(args: &Args, request: Request) -> Result<Box<dyn Operator>> {
    let order = args.list(&ORDER)?;
    let policy = args
        .last_of(&[
            (&POLICY, spelled(args, &POLICY, &POLICIES)?),
            (&UNPACK, Some(PackingPolicy::Unpack)),
        ])
        .flatten();
    let map = spelled(args, &MAP, &MAPS)?;
    let packs = order.is_empty() || policy.is_some() || map.is_some();
    Ok(Box::new(Permute {
        request,
        order,
        keeps_record_dimensions: args.has(&KEEP_RECORDS),
        packing: packs.then(|| (policy.unwrap_or_default(), map.unwrap_or_default())),
    }))
}
