//! The flags for NCO's internals, which every operator takes. Nearly all have no effect or are refused.

use crate::cli::{Flag, Section};

pub const DEBUG: Flag = Flag::nco(
    "-D --dbg_lvl --debug --debug-level --nco_dbg_lvl",
    "At 1 and 2, ncks summarises what it prints and ncrename what it renamed. There is no other debugging output",
)
.value("LEVEL");

pub const UNBUFFERED: Flag = Flag::nco(
    "--uio --unbuffered_io --share_all --create_share --open_share",
    "ncops streams files in blocks",
)
.no_effect();

pub const SHARED: Section = Section {
    heading: "NCO's internals",
    flags: &[
        DEBUG,
        Flag::nco("--log_lvl --log_level", "ncops prints no log of the netCDF library")
            .value("LEVEL")
            .no_effect(),
        Flag::nco("--bfr_sz_hnt --buffer_size_hint", "ncops sizes its own buffers")
            .value("BYTES")
            .no_effect(),
        Flag::nco(
            "--ram_all --diskless_all --create_ram --open_ram",
            "ncops streams files in blocks",
        )
        .no_effect(),
        UNBUFFERED,
        Flag::nco("--no_tmp_fl", "An output always appears whole or not at all, at no extra cost")
            .no_effect(),
        Flag::nco(
            "--wrt_tmp_fl --write_tmp_fl",
            "An output is always written under a temporary name first",
        )
        .no_effect(),
        Flag::nco("--mmr_cln --clean", "ncops frees memory as it goes").no_effect(),
        Flag::nco("--mmr_drt --drt --dirty", "ncops frees memory as it goes").no_effect(),
        Flag::nco(
            "--no_clb --noclobber --no-clobber --no_clobber",
            "An output is never replaced without -O",
        )
        .no_effect(),
        Flag::nco("--hdf4", "ncops does not read HDF4 files").refused(),
        Flag::nco("--hpss_try", "ncops does not read from tape archives; stage the file first")
            .refused(),
    ],
};
