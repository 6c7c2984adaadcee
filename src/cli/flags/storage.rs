//! The flags for an output's format, compression, quantization and chunks.

use std::num::NonZeroUsize;

use anyhow::{Context, Result, ensure};

use super::metadata::pairs;
use crate::cli::{Args, Flag, Section};
use crate::dataset::FileFormat;
use crate::ops::storage::{Chunking, Compression, Quantization, StorageOptions};

const MAX_PADDING: usize = 1 << 30;

pub const CLASSIC: Flag = Flag::nco("-3 --classic --3", "Write the classic format (CDF-1)");
pub const NETCDF4: Flag = Flag::nco("-4 --netcdf4 --4", "Write netCDF-4");
pub const DATA64: Flag =
    Flag::nco("-5 --64bit_data --5 --cdf5 --pnetcdf", "Write the 64-bit data format (CDF-5)");
pub const OFFSET64: Flag =
    Flag::nco("-6 --64bit_offset --6 --64", "Write the 64-bit offset format (CDF-2)");
pub const NETCDF4_CLASSIC: Flag =
    Flag::nco("-7 --netcdf4_classic --7", "Write netCDF-4 with the classic data model");
pub const NAMED_FORMAT: Flag = Flag::nco(
    "--file_format --fl_fmt",
    "classic, 64bit_offset, 64bit_data, netcdf4 or netcdf4_classic; the default is the input's",
)
.value("FORMAT");
const PADDING: Flag =
    Flag::nco("--header_pad --hdr_pad", "Leave room after a classic header for later edits")
        .value("BYTES");

const KEPT_FORMAT: Flag =
    Flag::nco("--fl_fmt --file_format", "an edited file keeps its format; convert it with ncks")
        .value("FORMAT")
        .refused();

pub const DEFLATE: Flag = Flag::nco(
    "-L --deflate --dfl_lvl",
    "Shuffle and deflate at this level, 1 to 9; 0 removes compression",
)
.value("LEVEL");
pub const CODECS: Flag = Flag::nco(
    "--compression --cmp_sng --cmp --codec --cdc --ccr",
    "Filters and their levels, such as 'shf|zstd,3', 'gbr,3|dfl' or 'none'",
)
.value("CODECS");
const PRECISION: Flag = Flag::nco(
    "--quantize --qnt --ppc --precision_preserving_compression",
    "Keep N significant digits, or .N decimal places, of these variables or of `default`",
)
.value("VAR,...=N");
const ALGORITHM: Flag = Flag::nco(
    "--quantize_algorithm --qnt_alg --baa --bit_alg",
    "gbr (default), btr, btg, bgr, shv or set; dgr, sh2 and brt are refused",
)
.value("NAME");
const CHUNK_POLICY: Flag = Flag::nco(
    "--chunk_policy --cnk_plc",
    "Which variables to chunk: all, g2d, g3d, r1d, xpl, xst, nco or uck",
)
.value("POLICY");
const CHUNK_MAP: Flag = Flag::nco(
    "--chunk_map --cnk_map",
    "How to shape chunks: dmn, rd1, scl, prd, lfp, xst, rew, nc4 or nco",
)
.value("MAP");
const CHUNK_DIMENSION: Flag =
    Flag::nco("--chunk_dimension --cnk_dmn", "The chunk size along one dimension. May be repeated")
        .value("DIM,SIZE");
const CHUNK_SCALAR: Flag =
    Flag::nco("--chunk_scalar --cnk_scl", "The size for the maps scl and prd, in elements")
        .value("SIZE");
const CHUNK_BYTES: Flag =
    Flag::nco("--chunk_byte --cnk_byt", "The size that chunks aim for (4 MiB)").value("BYTES");
const CHUNK_MINIMUM: Flag =
    Flag::nco("--chunk_min --cnk_min", "The size of the smallest variable worth chunking (8 KiB)")
        .value("BYTES");
const CHUNK_CACHE: Flag =
    Flag::nco("--chunk_cache --cnk_csh", "ncops reads whole chunks and needs no cache setting")
        .value("BYTES")
        .no_effect();

const HEADING: &str = "Storage";
pub const FORMAT: Section = Section {
    heading: HEADING,
    flags: &[CLASSIC, NETCDF4, DATA64, OFFSET64, NETCDF4_CLASSIC, NAMED_FORMAT, PADDING],
};
/// For the operators that keep the file's format.
pub const HEADER_PADDING: Section = Section { heading: HEADING, flags: &[PADDING, KEPT_FORMAT] };
pub const LAYOUT: Section = Section {
    heading: HEADING,
    flags: &[
        DEFLATE,
        CODECS,
        PRECISION,
        ALGORITHM,
        CHUNK_POLICY,
        CHUNK_MAP,
        CHUNK_DIMENSION,
        CHUNK_SCALAR,
        CHUNK_BYTES,
        CHUNK_MINIMUM,
        CHUNK_CACHE,
    ],
};

pub(in crate::cli) fn options(args: &Args) -> Result<StorageOptions> {
    let mut compression: Option<Compression> = args.parsed(&CODECS)?;
    if let Some(level) = args.parsed(&DEFLATE)? {
        compression = Some(compression.unwrap_or_default().or_deflate(level)?);
    }
    let header_padding = args.parsed(&PADDING)?;
    ensure!(header_padding <= Some(MAX_PADDING), "--hdr_pad: at most {MAX_PADDING} bytes");
    Ok(StorageOptions {
        format: format(args)?,
        header_padding,
        chunking: chunking(args)?,
        quantization: quantization(args, compression.as_ref())?,
        compression,
    })
}

fn format(args: &Args) -> Result<Option<FileFormat>> {
    let names = [
        ("classic", FileFormat::Classic),
        ("netcdf3", FileFormat::Classic),
        ("64bit_offset", FileFormat::Offset64),
        ("64bit", FileFormat::Offset64),
        ("64bit_data", FileFormat::Data64),
        ("cdf5", FileFormat::Data64),
        ("pnetcdf", FileFormat::Data64),
        ("netcdf4", FileFormat::Netcdf4),
        ("netcdf4_classic", FileFormat::Netcdf4Classic),
    ];
    let flags = [
        (&CLASSIC, Some(FileFormat::Classic)),
        (&OFFSET64, Some(FileFormat::Offset64)),
        (&DATA64, Some(FileFormat::Data64)),
        (&NETCDF4, Some(FileFormat::Netcdf4)),
        (&NETCDF4_CLASSIC, Some(FileFormat::Netcdf4Classic)),
        (&NAMED_FORMAT, args.choice(&NAMED_FORMAT, &names)?),
    ];
    Ok(args.last_of(&flags).flatten())
}

fn chunking(args: &Args) -> Result<Chunking> {
    let size = |text: &str| {
        let parsed = text.split_once(',').and_then(|(name, size)| {
            Some((name.to_owned(), size.trim_end_matches('.').parse::<NonZeroUsize>().ok()?.get()))
        });
        parsed.with_context(|| format!("--cnk_dmn {text}: expected DIM,SIZE with a size above 0"))
    };
    Ok(Chunking {
        policy: args.parsed(&CHUNK_POLICY)?,
        map: args.parsed(&CHUNK_MAP)?,
        sizes: args.texts(&CHUNK_DIMENSION)?.into_iter().map(size).collect::<Result<_>>()?,
        scalar: args.parsed(&CHUNK_SCALAR)?.filter(|&size| size > 0),
        target_bytes: args.parsed(&CHUNK_BYTES)?.filter(|&size| size > 0),
        smallest_variable_bytes: args.parsed(&CHUNK_MINIMUM)?,
    })
}

fn quantization(args: &Args, compression: Option<&Compression>) -> Result<Quantization> {
    let (algorithm, default) = compression.and_then(|compression| compression.quantizer).unzip();
    let mut quantization = Quantization {
        algorithm: args.parsed(&ALGORITHM)?.or(algorithm).unwrap_or_default(),
        default,
        named: Vec::new(),
    };
    for (name, precision) in pairs(args, &PRECISION)? {
        let precision = precision.parse().with_context(|| format!("--ppc {name}"))?;
        match name.as_str() {
            "default" => quantization.default = Some(precision),
            _ => quantization.named.push((name, precision)),
        }
    }
    Ok(quantization)
}
