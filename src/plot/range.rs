//! The values that an axis or a colour scale covers.

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ValueRange {
    pub low: f64,
    pub high: f64,
}

impl ValueRange {
    /// The least and the greatest finite value.
    pub fn of(values: impl IntoIterator<Item = f64>) -> Option<Self> {
        let finite = values.into_iter().filter(|value| value.is_finite());
        let (low, high) = finite
            .fold((f64::MAX, f64::MIN), |(low, high), value| (low.min(value), high.max(value)));
        (low <= high).then_some(Self { low, high })
    }

    /// Like [`ValueRange::of`], but never empty.
    pub fn around(values: impl IntoIterator<Item = f64>) -> Self {
        let span = Self::of(values).unwrap_or(Self { low: 0.0, high: 1.0 });
        if span.length() > 1e-12 * span.high.abs() {
            return span;
        }
        let margin = if span.high == 0.0 {
            1.0
        } else {
            (0.05 * span.high.abs()).min(1.0).max(1e-6 * span.high.abs())
        };
        Self { low: span.low - margin, high: span.high + margin }
    }

    pub fn length(&self) -> f64 {
        self.high - self.low
    }

    pub fn holds(&self, value: f64) -> bool {
        (self.low..=self.high).contains(&value)
    }

    pub fn overlaps(&self, other: Self) -> bool {
        self.low < other.high && other.low < self.high
    }
}
