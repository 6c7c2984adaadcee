//! Calendars against cftime.

use ncops::cf::time::TimeUnits;

use crate::support::Dir;

const SAMPLES: &str = r#"
import random, warnings, cftime
warnings.simplefilter("ignore")
random.seed(1)
for calendar in ["standard", "proleptic_gregorian", "julian", "noleap", "all_leap", "360_day"]:
    for units, reach in [("days since 1582-10-01", 40), ("days since 1-1-1", 10**6), ("hours since 1900-02-28 06:30", 10**7),
                         ("seconds since 1970-01-01T00:00:00+05:30", 10**10)]:
        for _ in range(100):
            value = random.randrange(-4 * reach, 4 * reach) / (1 if "seconds" in units else 4)
            d = cftime.num2date(value, units, calendar)
            sign = "-" if d.year < 0 else ""
            print(f"{calendar}|{units}|{value}|{sign}{abs(d.year):04}-{d.month:02}-{d.day:02} {d.hour:02}:{d.minute:02}:{d.second:02}|{d.dayofyr}")
"#;

#[test]
fn dates_are_cftimes() {
    let samples = Dir::new().python(SAMPLES);
    assert_eq!(samples.lines().count(), 2400);
    for line in samples.lines() {
        let [calendar, units, value, date, day] = line.split('|').collect::<Vec<_>>()[..] else {
            panic!("{line}")
        };
        let (units, value) =
            (TimeUnits::parse(units, Some(calendar)).unwrap(), value.parse().unwrap());
        let decoded = units.decode(value).unwrap();
        assert_eq!(decoded.to_string(), date, "{line}");
        assert_eq!(units.encode_text(date).unwrap(), value, "{line}");
        // cftime numbers the ten days that 1582 lacks.
        if decoded.year != 1582 {
            assert_eq!(units.calendar.day_of_year(decoded).to_string(), day, "{line}");
        }
    }
}
