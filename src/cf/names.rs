//! Lists of names, as models and conventions spell them.

pub(super) fn is_among(names: &str, name: &str) -> bool {
    // Nearly every name fails the first test, which is much the quicker.
    names.contains(name) && names.split(' ').any(|known| known == name)
}
