//! Zarr, HTTP, S3, Kerchunk and OPeNDAP. Each test is a function of a Python module.

#[path = "../support/mod.rs"]
mod support;

support::python_checks! {
    "stores";
    filters_of_other_writers_are_read_and_written: "filters" "plugins",
    szip_of_every_type_and_setting_is_read: "filters" "szip",
    stores_of_zarr_python_give_their_values: "local" "layouts",
    xarrays_stores_give_what_their_netcdf_does: "local" "operators",
    xarray_opens_the_stores_that_are_written: "local" "outputs",
    a_store_is_replaced_whole_or_not_at_all: "local" "replacing",
    hostile_stores_are_refused_at_once: "local" "hostile",
    references_lead_to_ranges_within_the_confinement: "local" "references",
    files_and_stores_over_http_give_local_values: "served" "http",
    faults_change_no_bit_or_name_their_cause: "served" "faults",
    logins_stay_with_their_hosts_and_out_of_outputs: "served" "logins",
    buckets_are_read_signed_or_anonymously: "served" "s3",
    opendap_servers_make_the_subset: "served" "dap",
}
