//! NEMO: coordinates known by name, with a stand-in wherever a block of the domain is all land.

pub fn is_angle_name(name: &str, angle: &str) -> bool {
    name.strip_prefix("nav_").is_some_and(|rest| rest.starts_with(angle))
}

/// Whether a cell's latitude and longitude only mark a block that no processor computed.
pub fn is_land_block(latitude: f64, longitude: f64) -> bool {
    latitude == longitude && (latitude == 0.0 || latitude == -1.0)
}
