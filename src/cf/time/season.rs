//! Some months of every year.

use std::fmt;
use std::str::FromStr;

use anyhow::{Context, Result};

/// The months that count, January first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Season([bool; 12]);

impl Season {
    pub const WHOLE_YEAR: Self = Self([true; 12]);

    pub fn has(self, month: u8) -> bool {
        self.0[usize::from(month) - 1]
    }

    /// How many months before January the season's year begins.
    pub fn lead(self) -> u8 {
        let spans_new_year = self != Self::WHOLE_YEAR && (self.has(1) || self.has(2));
        self.0.iter().rev().take_while(|&&kept| kept && spans_new_year).count() as u8
    }

    /// The months in the order in which they come, each with how many calendar years before the
    /// season's own it lies: in a winter, December and the months leading up to it lie one before.
    pub fn months(self) -> impl Iterator<Item = (u8, i32)> {
        let leading = self.lead();
        let months = (13 - leading..=12)
            .map(|month| (month, 1))
            .chain((1..=12 - leading).map(|month| (month, 0)));
        months.filter(move |&(month, _)| self.has(month))
    }
}

impl FromStr for Season {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        let mut months = [false; 12];
        for item in text.split(',').map(str::trim) {
            let number = item
                .parse()
                .ok()
                .filter(|month| (1..=12).contains(month))
                .map(|month: usize| (month - 1, 1));
            let initials =
                "JFMAMJJASONDJFMAMJJASON".find(&item.to_uppercase()).filter(|_| item.len() > 1);
            let (first, count) = number.or(initials.map(|first| (first, item.len()))).context(
                "expected a number from 1 to 12 for each month, or initials such as DJF",
            )?;
            (first..first + count).for_each(|month| months[month % 12] = true);
        }
        Ok(Self(months))
    }
}

impl fmt::Display for Season {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(
            &self.months().map(|(month, _)| month.to_string()).collect::<Vec<_>>().join(","),
        )
    }
}
