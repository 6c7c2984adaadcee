//! The flags of ncra, ncrcat and nces, which each accept those of the others.

use crate::cli::{Flag, Section};

pub const WEIGHT: Flag = Flag::nco(
    "-w --weight --wgt --wgt_var",
    "Weight by a list of one number for each file, by a variable in the files, or by FILE:VAR",
)
.value("WEIGHTS");

pub const NO_NORMALISATION: Flag = Flag::nco(
    "-N --no_nrm_by_wgt --no-normalize-by-weight",
    "Do not divide sums by the sum of the weights",
);

pub const CLIMATOLOGY: Flag = Flag::nco(
    "--cb --clm_bnd --clm_nfo --climatology_information",
    "Write the time and CF bounds of a climatology: first and last year, first and last month, steps a day (0 for monthly data)",
)
.value("Y1,Y2,M1,M2,TPD");

pub const MULTI_RECORD: Flag = Flag::nco(
    "--mro --multi_record_output",
    "Write one record for each subcycle of -d DIM,MIN,MAX,STRIDE,SUBCYCLE",
);

pub const INTERLEAVE: Flag =
    Flag::nco("--ilv_srd --interleave_srd", "give the interleave as the sixth field of -d")
        .value("N")
        .refused();

pub const PER_RECORD: Flag = Flag::nco(
    "--prw --per_record_weights",
    "Give the numbers of -w to one record after another, round and round",
);

pub const TIME_WEIGHTS: Flag =
    Flag::ours("--time-weights", "Weight each record by its length in time");

pub const BY: Flag = Flag::ours(
    "--by",
    "Write one record for each `year`, `season`, `month` or `day`, or a climatology by `month-of-year`, `season-of-year`, `day-of-year` or `hour-of-day`",
)
.value("PERIOD");

pub const EQUAL_WEIGHTS: Flag = Flag::ours(
    "--equal-weights",
    "With --by or --anomaly, count every record alike instead of by its length",
);

pub const KEEP_PARTIAL: Flag =
    Flag::ours("--keep-partial", "With --by, compute periods that the inputs cover only in part");

pub const SORT_TIME: Flag =
    Flag::ours("--sort-time", "Put the records of all inputs in time order");
pub const ANOMALY: Flag = Flag::ours("--anomaly", "Subtract from each record the mean of its `month-of-year`, `season-of-year`, `day-of-year` or `hour-of-day`, or of `all`").value("PERIOD");
pub const BASE: Flag =
    Flag::ours("--base", "With --anomaly, the years of the means (default: all)")
        .value("FIRST,LAST");
pub const STANDARDIZE: Flag =
    Flag::ours("--standardize", "With --anomaly, divide by the standard deviation");
pub const DETREND: Flag = Flag::ours("--detrend", "Subtract each cell's least-squares line");
pub const RUNNING: Flag = Flag::ours(
    "--running",
    "Write the statistic of each N consecutive records, or periods of --by, dated at their middle",
)
.value("N");
pub(super) const ALONG_TIME: Section =
    Section { heading: "Records", flags: &[ANOMALY, BASE, STANDARDIZE, DETREND, RUNNING] };
pub const OF_FILES: Flag =
    Flag::nco("--nsm_fl --ensemble_file", "nces: the members are the files (default)");

pub const OF_GROUPS: Flag = Flag::nco(
    "--nsm_grp --ensemble_group",
    "nces: the members are sibling groups, and results go to their parent",
);

pub const SUFFIX: Flag = Flag::nco(
    "--nsm_sfx --ensemble_suffix",
    "nces: put the results of --nsm_grp in a new group, named as the parent with this suffix",
)
.value("SUFFIX");

pub(super) const GROUPS: Section =
    Section { heading: "Ensembles", flags: &[OF_FILES, OF_GROUPS, SUFFIX] };

pub(super) const DIGESTS: Flag = Flag::nco(
    "--md5_dgs --md5_digest --md5_wrt_att --md5_write_attribute",
    "ncops neither reads its output back nor computes digests of it",
)
.refused();
