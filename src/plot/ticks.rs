//! Round positions along an axis, and their labels.

use super::canvas::{SMALL, text_width};
use super::grid::nearest_turn;
use super::range::ValueRange;
use super::wording;
use super::wording::superscript;
use crate::cf::calendar::{Calendar, DateTime, Instant, NANOS_PER_DAY, NANOS_PER_SECOND};

const MONTHS: [&str; 12] =
    ["Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"];
/// A double has no more digits to show.
const MAX_DECIMALS: usize = 20;

pub struct Tick {
    pub value: f64,
    pub label: String,
}

/// The least of 1, 2 and 5 times a power of ten that reaches `least`.
pub fn round_step(least: f64) -> f64 {
    let power = 10_f64.powf(least.log10().floor());
    [1.0, 2.0, 5.0]
        .into_iter()
        .find(|factor| factor * power >= least * (1.0 - 1e-9))
        .unwrap_or(10.0)
        * power
}

pub fn numbers(span: ValueRange, most: usize, least_step: f64) -> Vec<Tick> {
    multiples(span, round_step(span.length() / most as f64).max(least_step))
}

fn multiples(span: ValueRange, step: f64) -> Vec<Tick> {
    let largest = span.low.abs().max(span.high.abs());
    steps(span, step).map(|value| Tick { value, label: number(value, step, largest) }).collect()
}

/// A value with the digits that `step` needs, and the power of ten of `largest` if that is extreme.
fn number(value: f64, step: f64, largest: f64) -> String {
    let label = match value {
        _ if (1e-3..1e6).contains(&largest) => format!("{value:.*}", decimals(step)),
        0.0 => "0".to_owned(),
        _ => {
            let power = largest.log10().floor();
            let scale = 10_f64.powf(power);
            format!(
                "{:.*}×10{}",
                decimals(step / scale),
                value / scale,
                superscript(&power.to_string())
            )
        }
    };
    label.replace('-', "−")
}

/// A tick at 0, 1, 2 and so on for each edge of a colour bar's classes, labelled where there is room.
pub fn class_edges(edges: &[f64], width: f64) -> Vec<Tick> {
    let narrowest = edges.windows(2).map(|pair| pair[1] - pair[0]).fold(f64::MAX, f64::min);
    let label = |&edge: &f64| {
        let mut steps = (0..6).map(|digit| 10_f64.powf(edge.abs().log10().floor() - digit as f64));
        let exact = steps.find(|step| (edge / step - (edge / step).round()).abs() < 1e-7);
        number(edge, exact.unwrap_or(narrowest / 10.0), edge.abs())
    };
    let labels: Vec<String> = edges.iter().map(label).collect();
    let widest = labels.iter().map(|label| text_width(label, SMALL)).fold(0.0, f64::max);
    let every = (((widest + 10.0) * (edges.len() - 1) as f64 / width).ceil() as usize).max(1);
    let first = edges.iter().position(|&edge| edge == 0.0).unwrap_or(0) % every;
    let tick = |(at, label)| Tick {
        value: at as f64,
        label: if at % every == first { label } else { String::new() },
    };
    labels.into_iter().enumerate().map(tick).collect()
}

fn decimals(step: f64) -> usize {
    ((-(step.log10() + 1e-9).floor()) as usize).min(MAX_DECIMALS)
}

fn steps(span: ValueRange, step: f64) -> impl Iterator<Item = f64> {
    let (first, last) =
        ((span.low / step - 1e-9).ceil() as i64, (span.high / step + 1e-9).floor() as i64);
    // The limit matters only for a span too wide for its length to be finite.
    (first..=last)
        .take(100)
        .map(move |multiple| multiple as f64 * step)
        .filter(|value| value.is_finite())
}

pub fn longitudes(span: ValueRange, most: usize) -> Vec<Tick> {
    degrees(span, most, ["W", "E"])
}

pub fn latitudes(span: ValueRange, most: usize) -> Vec<Tick> {
    degrees(span, most, ["S", "N"])
}

fn degrees(span: ValueRange, most: usize, sides: [&str; 2]) -> Vec<Tick> {
    let least = span.length() / most as f64;
    let wide = [15.0, 20.0, 30.0, 60.0, 90.0, 180.0]
        .into_iter()
        .find(|&step| least > 10.0 && step >= least);
    let step = wide.unwrap_or_else(|| round_step(least).max(0.001));
    let tick = |value| Tick { value, label: wording::degrees(nearest_turn(value, 0.0), sides) };
    steps(span, step).map(tick).collect()
}

/// A date as its year and the fraction of that year gone by.
pub fn fractional_year(date: DateTime, calendar: Calendar) -> f64 {
    let seconds =
        (f64::from(date.hour) * 60.0 + f64::from(date.minute)) * 60.0 + f64::from(date.second);
    let days = f64::from(calendar.day_of_year(date) - 1)
        + (seconds + f64::from(date.nanosecond) * 1e-9) / 86_400.0;
    f64::from(date.year) + days / f64::from(calendar.days_in_year(date.year))
}

/// Years, months, days or times of day, as the span of fractional years calls for.
pub fn dates(span: ValueRange, most: usize, calendar: Calendar) -> Vec<Tick> {
    let days = span.length() * 365.0 / most as f64;
    if days > 183.0 {
        return numbers(span, most, 1.0);
    }
    let (first, last) = (span.low.floor() as i32, span.high.floor() as i32);
    let month_starts = (first..=last)
        .flat_map(|year| (1..=12).map(move |month| DateTime::midnight(year, month, 1)));
    let least_of = |choices: &[u32], least: f64| {
        choices.iter().copied().find(|&choice| f64::from(choice) >= least)
    };
    let name = |date: DateTime| MONTHS[usize::from(date.month) - 1];
    let day_label = |date: DateTime| format!("{} {} {}", date.day, name(date), date.year);

    let labelled: Vec<(DateTime, String)> = if let Some(step) =
        least_of(&[1, 5, 10, 30, 60, 180, 360, 720], days * 1440.0)
    {
        let label = |date: DateTime| match (date.hour, date.minute) {
            (0, 0) => day_label(date),
            (hour, minute) => format!("{hour:02}:{minute:02}"),
        };
        clock_times(span, step, most, calendar)
            .into_iter()
            .map(|date| (date, label(date)))
            .collect()
    } else if let Some(step) = least_of(&[1, 2, 5, 10, 15], days) {
        let in_month = |start: DateTime| {
            let last = calendar.days_in_month(start.year, start.month) + 1 - step.min(8);
            (1..=last).step_by(step as usize).map(move |day| DateTime { day: day as u8, ..start })
        };
        month_starts.flat_map(in_month).map(|date| (date, day_label(date))).collect()
    } else {
        let step = least_of(&[1, 2, 3], days / 30.5).unwrap_or(6);
        month_starts
            .step_by(step as usize)
            .map(|date| (date, format!("{} {}", name(date), date.year)))
            .collect()
    };
    let ticks = labelled
        .into_iter()
        .map(|(date, label)| Tick { value: fractional_year(date, calendar), label });
    ticks.filter(|tick| span.holds(tick.value)).collect()
}

/// Multiples of `minutes` from just before the span's start, enough of them to pass its end.
fn clock_times(span: ValueRange, minutes: u32, most: usize, calendar: Calendar) -> Vec<DateTime> {
    let year = span.low.floor() as i32;
    let Ok(new_year) = calendar.instant(DateTime::midnight(year, 1, 1)) else { return Vec::new() };
    let gone = (span.low - f64::from(year))
        * f64::from(calendar.days_in_year(year))
        * NANOS_PER_DAY as f64;
    let step = i128::from(minutes) * 60 * NANOS_PER_SECOND;
    let instants =
        (gone as i128 / step..).take(most + 3).map(|count| Instant(new_year.0 + count * step));
    instants.filter_map(|instant| calendar.date_time(instant).ok()).collect()
}
