//! The flags with which ncks makes grids and maps, and checks a map.

use std::path::PathBuf;

use anyhow::{Context as _, Result, bail, ensure};

use crate::cli::flags::regrid;
use crate::cli::{Args, Flag, Section};
use crate::dataset::did_you_mean;
use crate::ops::Operator;
use crate::ops::maps::{GRID_KEYS, GridHints, GridJob, GridSource, GridTool, MapCheck, TITLE_KEYS};
use crate::ops::request::Request;
use crate::regrid::RegridMethod;

const CHECK: Flag =
    Flag::nco("--chk_map", "Report how well the input, a map, keeps integrals and constants");
const BY_AREA: Flag = Flag::nco("--area_wgt", "Weight the means of --chk_map by area");
const SOURCE: Flag =
    Flag::nco("--grd_src --rgr_grd_src --src_grd", "Make the map that --map names, from this grid")
        .value("GRID");
const DESTINATION: Flag =
    Flag::nco("--grd_dst --rgr_grd_dst --dst_grd", "The grid that it leads to").value("GRID");

pub const FLAGS: Section =
    Section { heading: "Grids and maps", flags: &[SOURCE, DESTINATION, CHECK, BY_AREA] };

const SCRIP_KEYS: &[&str] = &["grid", "scrip"];
const SKELETON_KEYS: &[&str] = &["skl"];
const INFER_KEYS: &[&str] = &["infer", "nfr"];
const MASK_KEYS: &[&str] = &["msk_var", "mask_variable"];
const METHOD_KEYS: &[&str] = &["wgt_typ", "alg_typ"];
const IDW_KEYS: [&str; 2] = ["xtr_nsp", "xtr_xpn"];

/// The pairs of `--rgr` that nothing has used yet.
struct UnusedKeys(Vec<(String, String)>);

impl UnusedKeys {
    fn take(&mut self, names: &[&str]) -> Vec<(String, String)> {
        self.0.extract_if(.., |(key, _)| names.contains(&key.as_str())).collect()
    }

    fn value(&mut self, names: &[&str]) -> Result<Option<String>> {
        let Some((key, value)) = self.take(names).pop() else { return Ok(None) };
        ensure!(!value.is_empty(), "--rgr {key} needs a value");
        Ok(Some(value))
    }

    fn refuse(self, purpose: &str) -> Result<()> {
        let Some((key, _)) = self.0.first() else { return Ok(()) };
        let known = [&GRID_KEYS[..], SCRIP_KEYS, SKELETON_KEYS, INFER_KEYS].concat();
        bail!(
            "--rgr {key} is not supported in {purpose}{}",
            did_you_mean(key, known.iter().filter(|it| *it != key))
        )
    }
}

/// What ncks is asked to do instead of copying, with its name and the other flags that it reads.
pub struct GridCommand {
    pub operator: Box<dyn Operator>,
    pub name: &'static str,
    pub reads: &'static [Flag],
    /// Whether it reads the input, so that hyperslabs apply.
    pub selects: bool,
}

pub fn build(args: &Args, request: &Request) -> Result<Option<GridCommand>> {
    let mut keys = UnusedKeys(regrid::keys(args)?);
    ensure!(
        keys.take(&["ugrid"]).is_empty(),
        "--rgr ugrid: ncops reads UGRID meshes, but writes grids only as SCRIP"
    );
    ensure!(args.has(&CHECK) || !args.has(&BY_AREA), "--area_wgt needs --chk_map");
    if args.has(&CHECK) {
        ensure!(request.output.is_none(), "--chk_map prints, so it takes no output");
        let check =
            MapCheck { path: request.first_input()?.to_owned(), by_area: args.has(&BY_AREA) };
        return Ok(Some(GridCommand {
            operator: Box::new(check),
            name: "--chk_map",
            reads: &[CHECK, BY_AREA],
            selects: false,
        }));
    }
    let (job, name, reads): (_, _, &[Flag]) = if args.has(&SOURCE) || args.has(&DESTINATION) {
        (
            map_job(args, &mut keys)?,
            "making a map",
            &[SOURCE, DESTINATION, regrid::MAP, regrid::KEYS],
        )
    } else {
        match grid_job(args, &mut keys)? {
            Some(job @ GridJob::Grid { grid: None, .. }) => {
                (job, "inferring a grid", &[regrid::KEYS, regrid::TEMPLATE])
            }
            Some(job) => (job, "making a grid", &[regrid::KEYS]),
            None => return Ok(None),
        }
    };
    let mut request = request.clone();
    let title = keys.value(&TITLE_KEYS)?;
    request.provenance.added.splice(..0, title.map(|title| ("title".to_owned(), title)));
    keys.refuse(name)?;
    let selects = matches!(job, GridJob::Grid { grid: None, .. });
    Ok(Some(GridCommand { operator: Box::new(GridTool { request, job }), name, reads, selects }))
}

fn map_job(args: &Args, keys: &mut UnusedKeys) -> Result<GridJob> {
    let [Some(source), Some(destination), Some(path)] =
        [SOURCE, DESTINATION, regrid::MAP].map(|it| args.path(&it))
    else {
        bail!("making a map needs --grd_src, --grd_dst and --map")
    };
    let mut method =
        keys.value(METHOD_KEYS)?.map(|name| name.parse()).transpose()?.unwrap_or_default();
    if let RegridMethod::InverseDistance { neighbours, exponent } = &mut method {
        let number = |key: &str| format!("--rgr {key}: expected a number");
        if let Some(text) = keys.value(&IDW_KEYS[..1])? {
            *neighbours = text.parse().with_context(|| number(IDW_KEYS[0]))?;
        }
        if let Some(text) = keys.value(&IDW_KEYS[1..])? {
            *exponent = text.parse().with_context(|| number(IDW_KEYS[1]))?;
        }
    }
    Ok(GridJob::Map { grids: [source, destination].map(GridSource::Named), method, path })
}

/// `None` if no key is about a grid.
fn grid_job(args: &Args, keys: &mut UnusedKeys) -> Result<Option<GridJob>> {
    let infers = !keys.take(INFER_KEYS).is_empty();
    let scrip = keys.value(SCRIP_KEYS)?.map(PathBuf::from);
    let skeleton = keys.value(SKELETON_KEYS)?.map(PathBuf::from);
    let described = if infers { Vec::new() } else { keys.take(&GRID_KEYS) };
    if scrip.is_none() && skeleton.is_none() {
        ensure!(!infers && described.is_empty(), "name the grid's file with --rgr scrip=FILE");
        return Ok(None);
    }
    let mut hints = GridHints::default();
    if infers {
        hints.template = regrid::name(args, &regrid::TEMPLATE)?;
        hints.mask = keys.value(MASK_KEYS)?.filter(|name| name != "none");
    }
    Ok(Some(GridJob::Grid {
        grid: (!infers).then_some(GridSource::Described(described)),
        hints,
        scrip,
        skeleton,
    }))
}
