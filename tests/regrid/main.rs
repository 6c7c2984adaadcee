//! Regridding, levels and climatologies. Each test is a function of a Python module.

#[path = "../support/mod.rs"]
mod support;

support::python_checks! {
    "regrid";
    stored_maps_give_ncos_values_and_names: "applying" "like_nco",
    gaps_and_cover_follow_the_rule: "applying" "cover",
    any_layout_and_number_of_planes_gives_numpys_product: "applying" "layouts",
    data_are_aligned_with_the_map_or_refused: "applying" "alignment",
    fractions_of_cells_weigh_their_values: "applying" "subgrid",
    codes_directions_and_areas_keep_their_meaning: "applying" "kinds",
    command_lines_of_workflows_run: "applying" "workflows",
    inputs_and_outputs_are_named_as_in_nco: "applying" "files",
    threads_ranks_and_scripts_give_the_same_bits: "applying" "everywhere",
    maps_of_nco_esmf_tempest_and_cdo_are_read: "maps" "foreign_maps",
    every_normalization_and_order_gives_one_map: "maps" "normalization",
    damaged_maps_and_grids_are_refused: "maps" "damage",
    nco_applies_and_checks_maps_alike: "maps" "our_maps",
    keys_and_names_give_the_grids_of_nco_and_cdo: "maps" "generated",
    inferred_cells_tile_the_sphere: "maps" "inferred",
    meshes_and_rotated_grids_have_their_true_cells: "maps" "meshes",
    cached_maps_are_reused_checked_and_bounded: "maps" "cache",
    conservative_maps_agree_with_cdo_and_keep_integrals: "weights" "conservative",
    bilinear_maps_are_as_accurate_as_cdos: "weights" "bilinear",
    maps_by_distance_agree_with_cdo: "weights" "nearest",
    halos_count_once_and_regions_stay_regions: "weights" "halos_and_regions",
}

support::python_checks! {
    "regrid";
    climatologies_have_ncos_names_values_and_attributes: "climo" "like_nco",
    seasons_follow_the_calendar_and_skip_gaps: "climo" "calendars",
    any_layout_of_inputs_gives_the_same_climatology: "climo" "layouts",
    months_are_found_by_the_names_of_files: "climo" "names",
    climatologies_respect_the_kinds_of_variable: "climo" "kinds",
    command_lines_of_mpas_analysis_run: "climo" "mpas_analysis",
    years_are_averaged_by_their_days: "climo" "annual",
    short_records_give_daily_cycles_days_and_series: "climo" "short_records",
    an_extended_climatology_is_that_of_all_its_years: "climo" "extended",
    climatologies_are_regridded: "climo" "regridding",
    climatologies_have_the_same_bits_on_threads_and_ranks: "climo" "everywhere",
    scripts_schedule_ncclimo: "climo" "scripts",
    bad_climatologies_are_refused_and_leave_nothing: "climo" "refusals",
    series_have_ncos_names_and_values: "splitting" "like_nco",
    series_are_cut_into_segments_from_one_read: "splitting" "segments",
    command_lines_that_split_for_workflows_run: "splitting" "workflows",
    series_and_climatologies_are_put_on_new_levels: "splitting" "levels",
    regional_series_are_weighted_by_area: "splitting" "regions",
    new_levels_have_ncos_values_and_names: "vertical" "like_nco",
    listed_levels_have_cdos_values: "vertical" "like_cdo",
    every_form_of_vertical_coordinate_is_read: "vertical" "forms",
    ocean_columns_end_at_the_floor: "vertical" "ocean",
    gaps_codes_and_directions_keep_their_meaning_on_levels: "vertical" "gaps_and_kinds",
    levels_go_with_any_layout_storage_and_grid: "vertical" "layouts",
    workflows_interpolate_to_pressure_levels: "vertical" "workflows",
    unclear_levels_are_refused: "vertical" "bad_input",
}
