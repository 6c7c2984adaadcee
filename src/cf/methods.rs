//! `cell_methods`: what has been done to a variable, along which dimensions.

use crate::dataset::Attributes;

/// Each name with its method, in order. NCO's `lat, lon: mean` is read as CF's `lat: lon: mean`.
fn entries(text: &str) -> Vec<(&str, &str)> {
    let (mut entries, mut names) = (Vec::new(), Vec::new());
    let outside_comments = text.split('(').map(|part| part.rsplit(')').next().unwrap_or(part));
    let words = outside_comments.flat_map(str::split_whitespace);
    for word in words.flat_map(|word| word.split_inclusive([':', ','])) {
        match word.strip_suffix([':', ',']) {
            Some(name) => names.push(name),
            None => entries.extend(names.drain(..).map(|name| (name, word))),
        }
    }
    entries
}

impl Attributes {
    /// The last method along any of these names.
    pub(super) fn last_method(&self, names: &[&str]) -> Option<String> {
        let text = self.text("cell_methods")?;
        let last = entries(&text).into_iter().rfind(|(name, _)| names.contains(name))?;
        Some(last.1.to_owned())
    }

    /// Whether a method has left a spread of the values, in their own units.
    pub(super) fn is_spread(&self) -> bool {
        let text = self.text("cell_methods").unwrap_or_default();
        entries(&text).iter().any(|(_, method)| ["standard_deviation", "range"].contains(method))
    }

    /// Appends `lat: lon: mean`, unless that is the last thing done along those dimensions.
    pub fn add_cell_method(&mut self, dimensions: &[&str], method: &str) {
        let word = method.split(' ').next();
        if dimensions.iter().all(|name| self.last_method(&[name]).as_deref() == word) {
            return;
        }
        let known = self.text("cell_methods").unwrap_or_default();
        let text = format!("{known} {}: {method}", dimensions.join(": "));
        self.set_cell_methods(text.trim_start());
    }

    /// Appends that `method` was taken within each of the `cycles`, years or days, and then over them.
    pub fn add_climatological_method(&mut self, dimension: &str, method: &str, cycles: &str) {
        self.add_cell_method(&[dimension], method);
        let known = self.text("cell_methods").unwrap_or_default();
        let entry = format!("{dimension}: {method}");
        if !known.ends_with(&format!("over {cycles}")) {
            let earlier = known.strip_suffix(&entry).map_or(format!("{known} "), str::to_owned);
            self.set_cell_methods(&format!(
                "{earlier}{entry} within {cycles} {entry} over {cycles}"
            ));
        }
    }

    pub fn set_cell_methods(&mut self, text: &str) {
        self.set_text("cell_methods", text);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn comments_and_qualifiers_are_no_methods() {
        let text = "area: mean where sea time: point (interval: 6 hour comment: x) lat, lon: sum";
        let expected = [("area", "mean"), ("time", "point"), ("lat", "sum"), ("lon", "sum")];
        assert_eq!(entries(text), expected);
    }
}
