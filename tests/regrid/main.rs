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
}
