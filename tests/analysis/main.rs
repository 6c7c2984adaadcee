//! Statistics, selections and conversions beyond NCO's. Each test is a function of a Python module.

#[path = "../support/mod.rs"]
mod support;

support::python_checks! {
    "analysis";
    statistics_of_any_layout_equal_numpys: "reductions" "statistics",
    weights_members_and_scripts_take_the_statistics: "reductions" "weights_and_members",
    anomalies_trends_and_windows_with_leap_years: "reductions" "along_time standard",
    anomalies_trends_and_windows_with_equal_months: "reductions" "along_time 360_day",
    days_go_by_date_and_windows_stop_at_gaps: "reductions" "days_and_gaps",
    percentiles_are_exact_beyond_memory: "reductions" "beyond_memory",
    ranks_scripts_and_dry_runs_take_the_flags: "reductions" "everywhere",
    boxes_cut_any_grid: "places" "boxes",
    points_take_the_nearest_cells: "places" "points",
    labels_name_elements: "places" "labels",
    regions_take_cells_by_centre_or_by_share: "places" "regions",
    recipes_run_and_agree_with_cdo: "recipes" "recipes",
    units_convert: "conversions" "units",
    time_is_repaired: "conversions" "times",
}
