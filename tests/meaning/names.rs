//! What a file means is decided in `cf` alone, so no other module may spell CF's attributes.

use std::path::Path;

const ATTRIBUTES: &str = "_FillValue _Unsigned Conventions actual_range add_offset ancillary_variables \
    axis bounds calendar calendar_type cell_measures cell_methods cf_role climatology coordinates \
    flag_masks flag_meanings flag_values formula_terms grid_mapping grid_mapping_name leap_month \
    leap_year long_name missing_value month_lengths positive scale_factor standard_name units \
    units_metadata valid_max valid_min valid_range";

/// `io` stores attributes, and the editors change them as the user says.
const EXEMPT: [&str; 3] = ["cf/", "io/", "ops/edit/"];

/// The same words as names of other things: a period of toe's, and keys of the server's JSON.
const HOMONYMS: [(&str, &str); 4] = [
    ("ops/emergence/maps.rs", "climatology"),
    ("ops/emergence/parameters.rs", "climatology"),
    ("serve/catalog.rs", "calendar"),
    ("serve/explorer.rs", "units"),
];

fn spelt_in(source: &str) -> Vec<&'static str> {
    ATTRIBUTES.split_whitespace().filter(|name| source.contains(&format!("\"{name}\""))).collect()
}

fn sources(root: &Path, directory: &Path, found: &mut Vec<(String, String)>) {
    for path in std::fs::read_dir(directory).unwrap().map(|entry| entry.unwrap().path()) {
        if path.is_dir() {
            sources(root, &path, found);
        } else if path.extension().is_some_and(|extension| extension == "rs") {
            let name = path.strip_prefix(root).unwrap().display().to_string();
            found.push((name, std::fs::read_to_string(&path).unwrap()));
        }
    }
}

#[test]
fn only_cf_names_the_attributes_of_cf() {
    let (root, mut files) = (Path::new(env!("CARGO_MANIFEST_DIR")).join("src"), Vec::new());
    sources(&root, &root, &mut files);
    files.sort();
    let (exempt, others): (Vec<_>, Vec<_>) =
        files.iter().partition(|(name, _)| EXEMPT.iter().any(|part| name.starts_with(part)));
    assert!(exempt.iter().any(|(_, source)| spelt_in(source).contains(&"cell_methods")));
    let spelt: Vec<(&str, &str)> = (others.iter())
        .flat_map(|(name, source)| spelt_in(source).into_iter().map(|word| (name.as_str(), word)))
        .collect();
    assert_eq!(spelt, HOMONYMS, "ask cf for these attributes");
}
