//! The flags of ncclimo.

use crate::cli::flags::{arithmetic, regrid, running, selection, vertical, workflow};
use crate::cli::{Flag, Section};

pub const CASE: Flag = Flag::nco(
    "-c --case --caseid --case_id",
    "What the inputs' names begin with, or the name of any one of them",
)
.value("CASE");
pub const INPUTS: Flag =
    Flag::nco("-i --input --drc_in --in_drc --dir_in --in_dir", "The directory of the inputs")
        .value("DIR");
pub const MODEL: Flag = Flag::nco(
    "-m --model --mdl_nm --mdl --model_name",
    "The model in names such as CASE.MODEL.h0.YYYY-MM.nc: that of -P, or else eam or cam",
)
.value("MODEL");
pub const HISTORY: Flag =
    Flag::nco("-h --hst_nm --history_name --history", "The history stream in those names (h0)")
        .value("STREAM");
pub const FIRST_YEAR: Flag = Flag::nco(
    "-s --yr_srt --start_yr --srt_yr --year_start --start_year --start",
    "The first year (1)",
)
.value("YEAR");
pub const LAST_YEAR: Flag =
    Flag::nco("-e --yr_end --end_yr --year_end --end_year --end", "The last year (2)")
        .value("YEAR");
pub const FIRST_MONTH: Flag = Flag::nco(
    "--mth_srt --srt_mth --start_mth --month_start --start_month",
    "The first month of the first year (1)",
)
.value("MONTH");
pub const LAST_MONTH: Flag = Flag::nco(
    "--mth_end --end_mth --month_end --end_month",
    "The last month of the last year (12)",
)
.value("MONTH");
pub const WINTER: Flag = Flag::nco(
    "-a --wnt_md --dcm_md --dec_md --dec_mode --december_mode --winter_mode",
    "Years run from January (sdd or jfd, the default), or from the December before (scd or djf)",
)
.value("sdd|scd");

pub const OUTPUTS: Flag = Flag::nco(
    "-o --output --drc_out --out_drc --dir_out --out_dir",
    "The directory of the outputs, which is made if need be",
)
.value("DIR");
pub const FAMILY: Flag = Flag::nco(
    "-f --fml_nm --fml --family --family_name",
    "What takes the case's place in the outputs' names, or follows the variable in those of series",
)
.value("NAME");
pub const MODE: Flag = Flag::nco(
    "-C --clm_md --climatology_mode --climo_mode --mode",
    "Average by month (mth, the default), over years (ann), by day of the year (dly) or by month and time of day (hfc); or split short records (hfs)",
).value("MODE");
pub const SEASONS: Flag = Flag::nco(
    "--seasons --csn_lst --csn",
    "The seasons, such as jfm,on,ann, or all or none. The default is mam,jja,son,djf, which bring ann",
).value("SEASON,...");
pub const STEPS: Flag = Flag::nco(
    "--tpd --tpd_out --timesteps_per_day",
    "The records of each output: 1 by default in dly, and as many as the inputs have a day in hfc",
)
.value("N");
pub const EXTRA: Flag = Flag::nco(
    "--var_xtr --var_extra --variables_extra --extra_variables",
    "Variables that every output has too",
)
.value("VAR,...");
pub const LINKS: Flag = Flag::nco(
    "-l --lnk_flg --link_flag",
    "Whether each climatology gets a link without its years, as CASE_DJF_climo.nc (No)",
)
.value("Yes|No");
pub const WITH_LINKS: Flag =
    Flag::nco("--amwg_lnk --amwg_link --amwg_links --AMWG_link --AMWG_links", "The same as -l Yes");
pub const NO_LINKS: Flag = Flag::nco(
    "--no_lnk --no_links --no_amwg --no_amwg_link --no_amwg_links --no_AMWG_link --no_AMWG_links",
    "The same as -l No",
);

pub const SPLIT: Flag = Flag::nco(
    "--split --splitter --tms_flg --timeseries",
    "Write each variable's series to VAR_YYYYMM_YYYYMM.nc",
);
pub const YEARS_A_FILE: Flag = Flag::nco(
    "--ypf --ypf_max --years --years_per_file",
    "Split, with so many years in each file (50)",
)
.value("N");
pub const NO_NATIVE: Flag = Flag::nco(
    "--no_ntv_tms --no_ntv --no_native --remove_native",
    "Write each regridded series in the place of that on the inputs' grid",
);
pub const REGIONAL: Flag = Flag::nco(
    "--rgn_avg --glb_avg --hms_avg --regional_average --region_average --global_average",
    "Write each series as its means over the globe and each hemisphere",
);
pub const STATISTIC: Flag = Flag::nco(
    "--rgn_stt --glb_stt --hms_stt --regional_statistic --global_statistic",
    "The same, or the sums of values times areas",
)
.value("avg|sum");
pub const SCALE: Flag =
    Flag::nco("--sum_scl --scl_fct --sum_scale --scale_factor", "A factor for those sums")
        .value("NUMBER");
pub const AREAS: Flag =
    Flag::nco("--area_nm --area_name --area", "The variable with the cells' areas (area)")
        .value("VAR");

pub const REGRIDDED: Flag = Flag::nco(
    "-O --regrid --drc_rgr --rgr_drc --dir_rgr --dir_regrid",
    "The directory of the regridded outputs. Without it their names end in that of the new grid",
)
.value("DIR");

pub const PREVIOUS_FIRST: Flag = Flag::nco(
    "-S --yr_srt_prv --prv_yr_srt --previous_start",
    "Extend the climatology that runs from this year to that before -s",
)
.value("YEAR");
pub const PREVIOUS_LAST: Flag = Flag::nco(
    "-E --yr_end_prv --prv_yr_end --previous_end",
    "Its last year. The climatology of -s and -e is then read from -i, and not computed",
)
.value("YEAR");
pub const PREVIOUS: Flag = Flag::nco(
    "-x --drc_prv --prv_drc --previous_dir --previous_climo --previous",
    "Its directory (that of -o)",
)
.value("DIR");
pub const PREVIOUS_REGRIDDED: Flag = Flag::nco(
    "-y --drc_rgr_prv --drc_prv_rgr --regridded_previous --previous_regridded",
    "That of its regridded files",
)
.value("DIR");
pub const EXTENDED: Flag = Flag::nco(
    "-X --drc_xtn --xtn_drc --extended_dir --extended_climo --extended",
    "The directory of the extended climatology (that of -x)",
)
.value("DIR");
pub const EXTENDED_REGRIDDED: Flag = Flag::nco(
    "-Y --drc_rgr_xtn --drc_xtn_rgr --regridded_extended --extended_regridded",
    "That of its regridded files",
)
.value("DIR");

pub const SECTIONS: &[Section] = &[
    Section {
        heading: "Inputs",
        flags: &[
            CASE,
            INPUTS,
            regrid::PROCEDURE,
            MODEL,
            HISTORY,
            workflow::LIST,
            workflow::NO_LIST,
            FIRST_YEAR,
            LAST_YEAR,
            FIRST_MONTH,
            LAST_MONTH,
            WINTER,
            selection::AS_STORED,
            arithmetic::MISSING,
        ],
    },
    Section {
        heading: "Outputs",
        flags: &[OUTPUTS, FAMILY, MODE, SEASONS, STEPS, EXTRA, LINKS, WITH_LINKS, NO_LINKS],
    },
    Section {
        heading: "Series",
        flags: &[SPLIT, YEARS_A_FILE, NO_NATIVE, REGIONAL, STATISTIC, SCALE, AREAS],
    },
    Section {
        heading: "Regridding",
        flags: &[
            regrid::MAP.spelt("-r --map --rgr_map --regrid_map --map_file --map_fl"),
            REGRIDDED,
            regrid::SUBGRID_FRACTION,
            Flag {
                help: "Store doubles other than coordinates as floats in regridded outputs",
                ..regrid::TO_FLOAT
            },
            regrid::STAGGER,
            regrid::NO_STAGGER,
            vertical::LIST,
            vertical::NEW_LEVELS.spelt("--vrt_out --vrt_fl --vrt --vrt_crd --vrt_grd_out"),
            vertical::EXTRAPOLATION,
            vertical::DEPTH_FILE,
        ],
    },
    Section {
        heading: "Extending a climatology",
        flags: &[
            PREVIOUS_FIRST,
            PREVIOUS_LAST,
            PREVIOUS,
            PREVIOUS_REGRIDDED,
            EXTENDED,
            EXTENDED_REGRIDDED,
        ],
    },
];

pub const RUNNING: Section = Section {
    heading: "Running",
    flags: &[
        running::THREADS.spelt("--omp_num_threads"),
        Flag::nco(
            "-t --thr_nbr --thr --thread_number --thread --threads",
            "It limits only NCO's regridder; --omp_num_threads limits the whole command",
        )
        .value("N")
        .no_effect(),
        Flag::nco("--dpf --days_per_file", "Records are placed by their own dates")
            .value("N")
            .no_effect(),
        workflow::DEBUG.spelt("-d --dbg_lvl --dbg --debug --debug_level"),
    ],
};
