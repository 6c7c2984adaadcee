//! The attributes that describe a variable to people, read and written.

use crate::dataset::{Attributes, Values};

impl Attributes {
    /// Trimmed, and `None` if empty.
    pub(super) fn word(&self, name: &str) -> Option<String> {
        self.text(name).map(|text| text.trim().to_owned()).filter(|text| !text.is_empty())
    }

    pub(super) fn says(&self, name: &str, word: &str) -> bool {
        self.word(name).is_some_and(|text| text.eq_ignore_ascii_case(word))
    }

    pub fn units(&self) -> Option<String> {
        self.word("units")
    }

    /// The attribute as it is stored, for printing.
    pub fn stored_units(&self) -> Option<&Values> {
        self.get("units")
    }

    pub fn long_name(&self) -> Option<String> {
        self.word("long_name")
    }

    pub fn standard_name(&self) -> Option<String> {
        self.word("standard_name")
    }

    /// Empty text sets nothing.
    pub fn set_units(&mut self, units: &str) {
        self.set_word("units", units);
    }

    /// Empty text sets nothing.
    pub fn set_long_name(&mut self, name: &str) {
        self.set_word("long_name", name);
    }

    /// Those of a variable of characters that names the elements of its first dimension.
    pub fn of_names(long_name: &str) -> Self {
        let mut attributes = Self::default();
        attributes.set_long_name(long_name);
        // With this, xarray gives text and not bytes.
        attributes.set_text("_Encoding", "utf-8");
        attributes
    }

    /// For global attributes.
    pub fn declare_conventions(&mut self) {
        self.set_text("Conventions", "CF-1.11");
    }

    fn set_word(&mut self, name: &str, text: &str) {
        if !text.is_empty() {
            self.set_text(name, text);
        }
    }

    pub fn has_flags(&self) -> bool {
        self.get("flag_values").or(self.get("flag_masks")).is_some()
    }

    /// Each of `flag_values` with its meaning.
    pub fn categories(&self) -> Vec<(f64, String)> {
        let meanings = self.text("flag_meanings").unwrap_or_default();
        let codes = self.numbers("flag_values").into_iter().map(|code| code.to_f64());
        codes.zip(meanings.split_whitespace().map(|word| word.replace('_', " "))).collect()
    }

    pub fn set_categories(&mut self, codes: Values, meanings: &str) {
        self.set("flag_values", codes);
        self.set_text("flag_meanings", meanings);
    }

    /// For a result that no longer measures what its input did.
    pub fn drop_standard_name(&mut self) {
        self.remove("standard_name");
    }

    /// For a result whose values are no longer codes.
    pub fn drop_categories(&mut self) {
        for name in ["flag_values", "flag_masks", "flag_meanings"] {
            self.remove(name);
        }
    }

    /// Whether a variable of this name holds precipitation. Units cannot tell, since a rate of rain
    /// and a wind are both lengths over times.
    pub fn is_precipitation(&self, name: &str) -> bool {
        let names = [self.standard_name(), self.long_name()].map(Option::unwrap_or_default);
        let words = format!("{name} {}", names.join(" ")).to_lowercase();
        ["pr", "prcp", "ppt", "prate", "prect", "tp", "rr"].contains(&name.to_lowercase().as_str())
            || words
                .split(|c: char| !c.is_alphabetic())
                .any(|word| ["precip", "precipitation", "rain", "rainfall"].contains(&word))
    }
}
