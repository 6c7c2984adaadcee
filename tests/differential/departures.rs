//! The differences from NCO that are meant, each under its name in docs/departures.md.
//!
//! A rule lets values differ only where there is a reference, against which they are checked.

use std::collections::BTreeSet;

use crate::array::{Array, Cell, Missing};
use crate::case::{Operation, Weights};
use crate::compare::{Aspect, Difference};
use crate::dataset::{Dataset, Format, Item, Type, Values, Variable};
use crate::reference::{Kind, Role};
use crate::scene::Scene;
use crate::trial::Trial;

/// What libnetcdf says to a value or a fill that a type cannot take.
const BAD_TYPE: &[&str] = &["NC_BADTYPE", "code is -60"];

type Rule = (&'static str, fn(&Scene) -> bool);

const RULES: [&[Rule]; 8] =
    [MEANING, GAPS_AND_TYPES, INPUTS, AVERAGES, RECORDS, BLENDS_AND_PACKING, WRITING, SCRIPTS];

/// The name of the first departure that accounts for a difference.
pub fn explain(trial: &Trial, difference: &Difference) -> Option<&'static str> {
    Scene::all(trial, difference).find_map(|scene| {
        RULES.into_iter().flatten().find(|(_, applies)| applies(&scene)).map(|(name, _)| *name)
    })
}

#[test]
fn each_rule_has_one_entry_in_the_docs() {
    let rows =
        include_str!("../../docs/departures.md").lines().filter(|line| line.starts_with("| "));
    let names = rows.map(|row| row.split(' ').nth(1).unwrap()).filter(|name| *name != "Name");
    let names: Vec<_> = names.collect();
    let rules = RULES.into_iter().flatten().map(|(name, _)| format!("`{name}`"));
    for name in rules.chain(names.iter().map(|name| name.to_string())) {
        assert!(name.starts_with('`'), "an entry that begins with {name} has no name");
        assert_eq!(names.iter().filter(|it| **it == name).count(), 1, "entries named {name}");
    }
}

fn holds(variable: &Variable, test: impl Fn(f64) -> bool) -> bool {
    variable.data.items.iter().any(|item| test(item.number()))
}

const MEANING: &[Rule] = &[
    ("units", |it| {
        let differ = !it.case.as_stored && it.sources_differ(|it| it.attributes.text("units"));
        let is_product = matches!(it.case.operation, Operation::Binary("mlt" | "dvd"));
        let first = it.sources().first().and_then(|source| source.attributes.text("units"));
        let is_converted = it.in_values() || it.texts("units", |ours, _| ours == first.as_deref());
        differ
            && it.has_role(Role::Data)
            && if is_product { it.is_attribute("units") } else { is_converted }
    }),
    ("derived-units", |it| {
        let derived = |units: &str| match it.case.operation {
            Operation::Binary("dvd") => Some("1".to_owned()),
            Operation::Binary("mlt") => Some(format!("{units}2")),
            _ => it.gets("sqravg avgsqr").then(|| format!("{units}2")),
        };
        let is_derived = |ours: Option<&str>, theirs: Option<&str>| {
            ours.is_some() && ours == theirs.and_then(derived).as_deref()
        };
        !it.case.as_stored && it.is_computed() && it.texts("units", is_derived)
    }),
    ("difference-mark", |it| {
        matches!(it.case.operation, Operation::Binary("sbt"))
            && !it.case.as_stored
            && it.any_source(|it| it.attributes.text("units").as_deref() == Some("K"))
            && it.texts("units_metadata", |ours, _| ours == Some("temperature: difference"))
    }),
    ("places", |it| {
        let is_aligned =
            it.in_values() && it.sources().len() > 1 && it.any_source(|it| it.has("lat"));
        let is_refused = it.is_appending() && it.we_refuse("lat has its points in another order");
        it.case.schema.is_flipped && !it.case.as_stored && (is_aligned || is_refused)
    }),
    ("valid-range", |it| {
        let marks_bytes = matches!(it.aspect, Aspect::Attribute("_FillValue", Some(fill), None) if fill.ty.size() == 1);
        let is_skipped = (it.in_markers() || (it.is_packing() && it.in_encoding()))
            && it.changes_under(Missing::Declared);
        it.case.missing == Missing::Auto
            && it.had("valid_range")
            && (is_skipped || (marks_bytes && it.is_computed()))
    }),
    ("kinds", |it| {
        let is_kind = |kind| it.any_source(|source| it.case.kind(source) == kind);
        let is_own_mean = it.in_values() && !is_kind(Kind::Plain);
        let is_no_code = it.is_dropped("flag_values flag_meanings") && !it.case.as_stored;
        it.is_computed() && (is_own_mean || is_no_code)
    }),
];

const GAPS_AND_TYPES: &[Rule] = &[
    ("undeclared-gaps", |it| {
        let has_nan = it.any_source(|source| holds(source, f64::is_nan));
        let is_skipped = || {
            it.changes_under(Missing::Fill) || (has_nan && (it.is_computed() || it.is_packing()))
        };
        let has_one_marker = it.is_masked() || (it.says("ncap2") && it.is_computed());
        let is_own_marker = it.in_markers() && has_one_marker && it.had("missing_value");
        is_own_marker
            || ((it.in_markers() || (it.is_packing() && it.in_encoding())) && is_skipped())
    }),
    ("stale-range", |it| {
        let is_within = |it: &Array| !it.cells.iter().any(|it| it.value < 0.0 || it.value > 10.0);
        let still_holds =
            it.gets("avg min max") && !it.says("-N") && !it.was_packed() && it.result(is_within);
        it.is_dropped("valid_range") && (it.is_computed() || it.is_packing()) && !still_holds
    }),
    ("result-equals-fill", |it| {
        let steps = || match &it.case.operation {
            Operation::Script(script) => script.steps(&it.case.inputs[0], it.case.missing),
            &Operation::Interpolate(p, q) => {
                let term = |(source, weight): (&&Variable, f64)| {
                    Array::decode(source, Missing::Fill).map(|cell| cell * Cell::exact(weight))
                };
                it.sources().iter().zip([p, q]).map(term).collect()
            }
            _ => Vec::new(),
        };
        it.in_markers()
            && (it.is_computed() || it.is_packing())
            && (it.result(|array| it.hits_marker(array))
                || steps().iter().any(|step| it.hits_marker(step)))
    }),
    ("overflow", |it| it.in_encoding() && it.is_computed() && it.result(Array::overflows)),
    ("double-sums", |it| it.in_values() && it.gets("mebs") && it.result(|it| it.ty == Type::Float)),
    ("unsigned", |it| {
        it.in_encoding() && (it.is_computed() || it.is_packing()) && it.had("_Unsigned")
    }),
    ("large-unsigned", |it| {
        let is_large = |it: &Array| it.cells.iter().any(|it| it.value >= 2f64.powi(63));
        it.in_values() && it.is_computed() && it.result(|it| it.ty == Type::UInt64 && is_large(it))
    }),
    ("promoted-integers", |it| {
        let is_converted = matches!(it.aspect, Aspect::Attribute("_FillValue", Some(fill), _) if fill.ty == Type::Float);
        it.says("--prm_ints")
            && it.any_source(|source| source.data.ty.is_integer())
            && (is_converted
                || (it.in_values() && !it.record_limit().is_empty())
                || (it.had("_FillValue") && it.nco_says(BAD_TYPE))
                || (it.in_encoding() && !it.has_role(Role::Data)))
    }),
    ("narrowing", |it| {
        let is_wide = |values: &Values| {
            values.ty.is_integer()
                && values.items.iter().any(|it| it.number().abs() > i32::MAX.into())
        };
        let as_doubles =
            |wide: &Values| Values::numbers(Type::Double, wide.items.iter().map(|it| it.number()));
        let is_narrowed = match it.aspect {
            Aspect::Attribute(name, ours @ Some(_), _) => it.any_source(|source| {
                source.attributes.get(name).filter(|it| is_wide(it)).map(as_doubles).as_ref()
                    == ours
            }),
            _ => {
                it.we_refuse("does not fit the output")
                    && it.inputs().any(|input| is_wide(&input.data))
            }
        };
        is_narrowed && it.says("-3 -6 -7")
    }),
    ("undefined-quotient", |it| {
        matches!(it.case.operation, Operation::Binary("dvd"))
            && it.in_values()
            && it.theirs.is_some_and(|theirs| holds(theirs, f64::is_nan))
    }),
    ("division-by-zero", |it| {
        matches!(it.case.operation, Operation::Binary("dvd"))
            && it.nco_crashes()
            && it.is_integer()
            && it.any_source(|source| holds(source, |value| value == 0.0))
    }),
    ("strings-to-classic", |it| {
        let is_string = |variable: &Variable| variable.data.ty == Type::Text;
        let is_spelt =
            matches!(it.aspect, Aspect::Shape | Aspect::Values) && it.any_source(is_string);
        let adds_length = it.in_files(Aspect::Dimensions, |ours, theirs| {
            ours.dimensions().filter(|it| !it.name.starts_with("sng_lng")).eq(theirs.dimensions())
        });
        let strings = it.sources().first().and_then(|source| source.attributes.get("note"));
        let is_joined = strings.is_some_and(|strings| {
            let words = strings
                .items
                .iter()
                .map(|item| if let Item::Text(word) = item { word.as_str() } else { "" });
            it.texts("note", |ours, _| ours.is_some_and(|ours| ours.split(' ').eq(words.clone())))
        });
        let is_refused = it.nco_says(&["Unable to autoconvert"]);
        (is_spelt || adds_length || is_joined || is_refused)
            && it.format().is_some_and(|format| !format.holds(Type::Text))
    }),
    ("classic-types", |it| {
        let is_held = |ty| it.format().is_some_and(|format| format.holds(ty));
        let has_new_type = it.any_source(|source| {
            !is_held(source.data.ty) || source.attributes.0.iter().any(|(_, it)| !is_held(it.ty))
        });
        has_new_type && it.nco_says(&["NC_BADTYPE", "code is -112"])
    }),
    ("groups-in-classic", |it| {
        let is_flattened =
            it.format() == Some(Format::Netcdf4Classic) && it.nco_says(&["nco_def_grp"]);
        let is_refused = it.we_refuse("--gag and -G write groups")
            || it.we_refuse("two variables would both be");
        is_flattened || (it.says("-3 -5 -6 -7") && is_refused)
    }),
    ("flattened-values", |it| {
        (it.says("ncks") && it.says("-3 -5 -6"))
            && it.any_source(|source| !source.group.is_empty())
            && (it.in_values() || it.nco_crashes())
    }),
];

const INPUTS: &[Rule] = &[
    ("own-encodings", |it| {
        let form = |it: &Variable| {
            (it.data.ty, it.attributes.number("scale_factor"), it.attributes.number("add_offset"))
        };
        let may_widen = it.sources_differ(form) || it.result(|array| it.hits_marker(array));
        let is_held = |array: &Array| {
            let (least, greatest) = array.ty.range();
            let fits = |value| {
                array.ty.item(value).number() == value && (least..=greatest).contains(&value)
            };
            !it.hits_marker(array) && array.cells.iter().all(|it| it.is_gap() || fits(it.value))
        };
        let is_needless = !it.is_computed() && !it.was_packed() && it.result(is_held);
        let may_widen = may_widen && !is_needless;
        let is_decoded = if may_widen { it.in_encoding() } else { it.in_markers() };
        (is_decoded || it.nco_says(BAD_TYPE)) && it.sources_differ(Variable::encoding)
    }),
    ("time-units", |it| {
        let is_rebased = |source: &Variable| {
            source.name.starts_with("time")
                && (1..it.case.inputs.len()).any(|file| it.case.conversion(file, source).is_some())
        };
        let is_searched = it.record_limit().iter().any(|end| end.contains(['.', '\'']));
        let is_misdated = is_searched
            && it.case.schema.calendar.0 == Some("julian")
            && it.inputs().any(is_rebased);
        (it.in_values() && it.any_source(is_rebased)) || (is_misdated && it.in_records())
    }),
    ("dimension-order", |it| {
        let shared = |source: &Variable| {
            let is_shared = |dim: &&String| it.sources().iter().all(|other| other.has(dim));
            source.dims.iter().filter(is_shared).cloned().collect::<Vec<_>>()
        };
        let is_misread = it.in_values()
            || it.nco_crashes()
            || it.nco_says(&["do not conform", "code is -40", "code is -57"]);

        let is_refused = it.is_appending()
            && it.we_refuse("its shape is")
            && it.inputs_differ(|it| it.dims.clone());
        is_refused || (is_misread && it.sources_differ(shared))
    }),
    ("repeated-coordinates", |it| {
        let is_repeated = |dim: &str| {
            let has_dim = |input: &Variable| input.has(dim);
            it.inputs_differ(has_dim)
        };
        let adds_only = |ours: &Dataset, theirs: &Dataset| {
            let (kept, added): (Vec<_>, Vec<_>) =
                ours.variables.iter().partition(|it| theirs.variable(&it.path()).is_some());
            let locates = |it: &&Variable| {
                it.dims.first().is_some_and(|dim| it.name.starts_with(dim) && is_repeated(dim))
            };
            !added.is_empty()
                && added.iter().all(locates)
                && kept
                    .into_iter()
                    .map(Variable::path)
                    .eq(theirs.variables.iter().map(Variable::path))
        };
        it.says("ncbo")
            && !it.says("-C")
            && (it.in_files(Aspect::Variables, adds_only)
                || it.in_files(Aspect::Dimensions, adds_only))
    }),
    ("dates", |it| {
        let is_dated = it.record_limit().iter().any(|end| end.starts_with('\''));
        is_dated
            && it.case.schema.calendar.0 == Some("360_day")
            && it.nco_says(&["brackets no coordinate"])
    }),
    ("fixed-time", |it| {
        it.aspect == Aspect::NcoFails && it.says("ncra ncrcat") && !it.case.schema.has_records
    }),
];

const AVERAGES: &[Rule] = &[
    ("spanning-bounds", |it| {
        it.in_values() && it.is_computed() && it.has_role(Role::Bounds) && it.says("ncwa ncra")
    }),
    ("first-text", |it| {
        let has_no_fill = it.is_masked() && it.is_dropped("_FillValue");
        (it.in_values() || has_no_fill || it.nco_crashes_on_strings())
            && it.is_computed()
            && it.has_role(Role::Text)
    }),
    ("missing-weight", |it| {
        let weight = it.case.inputs[0].variable("/weight").unwrap();
        matches!(it.case.weights, Weights::Variable("weight"))
            && (it.in_values() && it.is_computed() && it.any_source(|source| source.has("lat")))
            && Array::decode(weight, Missing::Fill).has_gaps()
    }),
    ("weighted-extremes", |it| {
        it.in_values() && it.says("ncwa") && it.is_weighted() && it.gets("min max mibs mabs")
    }),
    ("cell-methods-grammar", |it| {
        it.texts("cell_methods", |ours, theirs| {
            ours == theirs.map(|it| it.replace(", ", ": ")).as_deref()
        })
    }),
    ("masked-integers", |it| {
        it.in_values() && it.is_masked() && it.is_computed() && it.is_integer()
    }),
    ("masked-packing", |it| {
        it.is_masked() && it.was_packed() && !it.had("_FillValue") && it.nco_says(BAD_TYPE)
    }),
    ("outer-weight", |it| {
        it.any_source(|it| !it.group.is_empty())
            && it.nco_says(&["unable to find specified weight or mask"])
    }),
    ("total-of-absolutes", |it| it.in_values() && it.says("ncwa") && it.gets("tabs")),
    ("rounded-mebs", |it| it.in_values() && it.gets("mebs") && it.is_integer()),
    ("root-of-negative", |it| it.in_markers() && it.gets("sqrt") && it.result(Array::has_gaps)),
    ("single-rmssdn", |it| it.in_markers() && it.gets("rmssdn") && it.result(Array::has_gaps)),
];

const RECORDS: &[Rule] = &[
    ("weights-of-files", |it| {
        let records = &it.case.schema.records;
        let is_uneven =
            records.iter().any(|&count| count != records[0]) || !it.record_limit().is_empty();
        matches!(it.case.weights, Weights::OfFiles(_))
            && (it.says("ncra") && is_uneven)
            && (it.in_values() && it.gets("avg mebs"))
    }),
    ("weights-of-records", |it| {
        matches!(it.case.weights, Weights::Variable(_))
            && it.says("ncra")
            && (it.had("_FillValue") || it.says("--mro") || it.nco_says(&["nco_malloc"]))
            && (it.in_values() || it.aspect == Aspect::NcoFails)
    }),
    ("weighted-statistics", |it| {
        (it.in_values() && it.is_weighted() && it.says("ncra nces"))
            && it.gets("min max ttl mabs mibs tabs rms rmssdn sqrt avgsqr sqravg")
    }),
    ("packed-extremes", |it| {
        it.in_values()
            && it.says("ncra nces")
            && it.gets("min max mibs mabs mebs")
            && it.was_packed()
    }),
    ("negative-record", |it| {
        it.record_limit().iter().any(|end| end.starts_with('-')) && it.in_records()
    }),
    ("grouped-records", |it| {
        it.says("ncra")
            && it.any_source(|source| !source.group.is_empty() && source.has("time"))
            && it.nco_says(&["variable \"time\" is not defined", "nco_inq_varid()"])
    }),
    ("subcycles", |it| it.record_limit().len() > 3 && it.in_records()),
    ("nearest-record", |it| {
        matches!(it.record_limit()[..], [value] if value.contains('.')) && it.in_records()
    }),
    ("appended-records", |it| {
        if (it.says("-v") && it.we_refuse("has to be rewritten"))
            || it.we_refuse("as it is stored in out.nc")
        {
            return it.inputs_differ(|it| (it.encoding(), it.attributes.text("units")))
                || !it.case.schema.has_records;
        }
        if it.says("--rec_apn") && it.nco_says(&["code is -57", "code is -60"]) {
            return it.inputs_differ(|it| (!it.has("time")).then(|| (it.dims.clone(), it.data.ty)));
        }
        let Some((ours, old)) = it.ours.zip(it.old()).filter(|_| it.says("--rec_apn")) else {
            return false;
        };
        let is_left = (!old.has("time") || it.case.is_padded(old))
            && ours.encoding() == old.encoding()
            && ours.data.items.starts_with(&old.data.items);
        let methods = old.attributes.text("cell_methods");
        (is_left && (it.in_encoding() || it.aspect == Aspect::Values))
            || it.texts("cell_methods", |ours, _| ours == methods.as_deref())
    }),
    ("appended-packing", |it| {
        it.says("--rec_apn")
            && (it.in_values() || it.nco_says(BAD_TYPE))
            && it.is_computed()
            && it.was_packed()
    }),
    ("stack-global-attributes", |it| {
        it.says("ncecat") && it.says("-M") && it.owner == "/" && it.is_dropped("title version")
    }),
    ("stacked-history", |it| {
        it.says("--gag") && it.texts("history_of_appended_files", |_, theirs| theirs.is_none())
    }),
    ("grouped-slabs", |it| {
        it.says("--gag -G") && it.says("-d") && it.nco_says(&["wrapped dimension", "Bad chunk"])
    }),
];

const BLENDS_AND_PACKING: &[Rule] = &[
    ("normalised-interpolation", |it| {
        it.in_values() && it.says("ncflint") && it.says("-N") && it.is_computed()
    }),
    ("interpolation-value", |it| {
        it.says("ncflint")
            && it.says("-i")
            && (it.nco_crashes() || (it.in_values() && it.any_source(|it| it.dims.len() > 1)))
    }),
    ("interpolated-fractions", |it| it.in_values() && it.says("ncflint") && it.was_packed()),
    ("interpolated-text", |it| {
        (it.in_values() || it.nco_crashes_on_strings())
            && it.says("ncflint")
            && it.has_role(Role::Text)
    }),
    ("permuted-records", |it| {
        let Operation::Permute(reversed) = &it.case.operation else { return false };
        let is_led_anew = it.ours.is_some_and(|ours| {
            it.any_source(|source| !source.has("time") && source.dims.first() != ours.dims.first())
        });
        it.in_values() && !reversed.is_empty() && it.case.schema.has_records && is_led_anew
    }),
    ("packed-fill", |it| {
        let is_constant = |array: &Array| {
            let values: Vec<_> = array.cells.iter().filter(|it| !it.is_gap()).collect();
            values.iter().all(|it| it.value == values[0].value)
        };
        (it.is_packing()
            && it.ours.is_some_and(Variable::is_packed)
            && (it.had("_FillValue") || it.had("missing_value")))
            && (it.in_markers()
                || (it.in_encoding() && it.result(is_constant))
                || it.nco_says(BAD_TYPE))
    }),
    ("packing-precision", |it| {
        let Some((ours, theirs)) = it.ours.zip(it.theirs) else { return false };
        let numbers = |name| [ours, theirs].map(|it| it.attributes.number(name).unwrap_or(1.0));
        let ([scale, their_scale], [offset, their_offset]) =
            (numbers("scale_factor"), numbers("add_offset"));
        // The two ranges may differ by the rounding of their ends to floats.
        let steps = ours.data.ty.range().1;
        let slack = 2.0 * f64::from(f32::EPSILON) * (offset.abs() + scale.abs() * steps);
        (it.says("-P") && ours.is_packed())
            && ((scale - their_scale).abs() * steps <= slack
                && (offset - their_offset).abs() <= slack)
            && (it.in_values() || it.is_attribute("scale_factor add_offset"))
    }),
    ("packed-integers", |it| {
        let has_doubles =
            |it: &Variable| it.attributes.get("add_offset").is_some_and(|it| it.ty == Type::Double);
        let is_exact = |ours: &Variable| ours.is_packed() && !ours.attributes.has("scale_factor");
        let is_scaled = it.theirs.is_some_and(|theirs| theirs.attributes.has("scale_factor"));
        (it.says("-P")
            && it.is_integer()
            && it.ours.is_some_and(|ours| has_doubles(ours) || (is_exact(ours) && is_scaled)))
            && (it.in_values() || it.is_attribute("scale_factor add_offset"))
    }),
    ("packed-flags", |it| it.in_encoding() && it.says("-P") && it.had("flag_values")),
];

const WRITING: &[Rule] = &[
    ("renamed-netcdf4", |it| {
        let Operation::Rename { variable, dim } = it.case.operation else { return false };
        let is_axis = |name| it.case.schema.axes.iter().any(|axis| Some(axis.name) == name);
        let is_lost = it.in_values() && it.has_role(Role::Coordinate);
        let is_reordered = it.in_files(Aspect::Variables, |ours, theirs| {
            let paths = |it: &Dataset| BTreeSet::from_iter(it.variables.iter().map(Variable::path));
            paths(ours) == paths(theirs)
        });
        let is_spoilt = (is_axis(variable) || is_axis(dim)) && (is_lost || is_reordered);
        it.is_hdf5() && (is_spoilt || it.nco_says(&["NC_EHDFERR"]))
    }),
    ("renamed-together", |it| {
        it.says("ncrename")
            && it.says("-v")
            && it.says("-a")
            && it.nco_says(&["is not defined in file"])
    }),
    ("appended-type", |it| {
        let is_new = |old: &Variable| it.any_source(|new| new.encoding() != old.encoding());
        it.is_appending()
            && (it.in_encoding() || it.nco_says(BAD_TYPE))
            && it.old().is_some_and(is_new)
    }),
    ("garbled-fill", |it| {
        let is_garbled = it.theirs.is_some_and(|theirs| theirs.attributes.has("eulaVlliF_"));
        let is_unfilled = it.says("ncatted") && it.aspect == Aspect::Values;
        let is_refused =
            it.is_appending() && it.had("_FillValue") && it.nco_says(&["NC_ELATEFILL"]);
        is_refused || (is_garbled && (it.is_attribute("_FillValue eulaVlliF_") || is_unfilled))
    }),
    ("own-compression", |it| {
        let widest = it.sources().iter().copied().rev().max_by_key(|source| source.dims.len());
        let kept = it.old().filter(|_| it.is_appending()).or(widest);
        // What NCO compresses it has to chunk.
        let needs_chunks = it.aspect == Aspect::Chunks
            && it.ours.is_some_and(|ours| ours.chunks.is_none())
            && it.theirs.is_some_and(|theirs| theirs.compression != (0, false));
        ((it.aspect == Aspect::Compression || needs_chunks) && !it.says("-L"))
            && it.inputs().any(|input| input.compression.0 > 0)
            && it.ours.map(|ours| ours.compression) == kept.map(|kept| kept.compression)
    }),
    ("default-chunks", |it| {
        it.aspect == Aspect::Chunks && it.any_source(|source| source.chunks.is_none())
    }),
    ("own-chunks", |it| {
        let Some((ours, theirs)) = it.ours.zip(it.theirs) else { return false };
        let is_kept = |source: &Variable| {
            ours.dims.iter().zip(&ours.shape).all(|(dim, &len)| {
                match (ours.chunk(dim), source.chunk(dim)) {
                    (Some(size), Some(old)) => size == old || size == len.min(old),
                    _ => true,
                }
            })
        };
        it.aspect == Aspect::Chunks
            && (theirs.chunks.is_none() || it.says("ncap2"))
            && it.any_source(is_kept)
    }),
    ("attribute-order", |it| {
        let has_history = it.owner == "/" && !it.says("-h");
        it.aspect == Aspect::AttributeOrder
            && it.says("ncatted ncrename ncap2 -A --rec_apn")
            && (has_history || it.is_hdf5())
    }),
    ("group-attributes", |it| {
        let adds_empty_groups = it.in_files(Aspect::Groups, |ours, theirs| {
            let is_used = |path: &&str| {
                path.is_empty() || ours.variables.iter().any(|it| it.group.starts_with(path))
            };
            ours.group_paths().filter(is_used).eq(theirs.group_paths().filter(is_used))
        });
        let is_sorted = it.says("--rad")
            && it.in_files(Aspect::Groups, |ours, theirs| {
                BTreeSet::from_iter(ours.group_paths()) == theirs.group_paths().collect()
            });
        let is_lost = matches!(it.aspect, Aspect::Attribute("title" | "version", Some(_), None));
        is_sorted
            || (adds_empty_groups && (it.says("-A") || (it.says("ncks") && it.says("-M"))))
            || (is_lost && it.owner != "/" && it.says("ncbo -A --rad"))
    }),
    ("history-terminator", |it| {
        let after_date = |text: &str| text.split_once(": ").map(|(_, command)| command.to_owned());
        it.texts("history", |ours, theirs| {
            ours.is_some_and(|ours| after_date(&format!("{ours}\0")) == theirs.and_then(after_date))
        })
    }),
    ("quantization-container", |it| {
        it.in_files(Aspect::Variables, |ours, theirs| {
            let others = |file: &Dataset| {
                let paths = file.variables.iter().map(Variable::path);
                paths.filter(|path| !path.ends_with("/quantization_info")).collect::<Vec<_>>()
            };
            let is_in_group =
                |it: &Variable| it.name == "quantization_info" && !it.group.is_empty();
            theirs.variables.iter().any(is_in_group)
                && ours.variable("/quantization_info").is_some()
                && others(ours) == others(theirs)
        })
    }),
    ("edit-then-delete", |it| {
        let Aspect::Attribute(name, None, Some(_)) = it.aspect else { return false };
        let after_edit = it
            .case
            .command
            .split_once(&format!("-a '{name},"))
            .and_then(|(_, rest)| rest.split_once("-a "));
        it.is_hdf5() && after_edit.is_some_and(|(_, later)| later.contains(",d,,"))
    }),
    ("long-numbers", |it| {
        it.aspect == Aspect::Printed
            && it.says("--fmt_val=%.3f")
            && it.prints_alike(|text| {
                text.replace("9969209968386869046778552952102584320.", "996920996838686904677855")
            })
    }),
    ("version", |it| {
        it.texts("NCO implementation", |ours, theirs| ours.is_some() && theirs.is_some())
    }),
];

const SCRIPTS: &[Rule] = &[
    ("script-overflow", |it| {
        let Operation::Script(script) = &it.case.operation else { return false };
        it.we_refuse("does not fit")
            && script.evaluate(&it.case.inputs[0], it.case.missing).is_none()
    }),
    ("script-sums", |it| {
        let Operation::Script(script) = &it.case.operation else { return false };
        let is_large = |sum: Array| {
            sum.overflows()
                || (sum.ty.is_integer()
                    && sum.cells.iter().any(|it| it.value.abs() >= 2f64.powi(53)))
        };
        it.in_encoding()
            && it.is_computed()
            && script.sum(&it.case.inputs[0], it.case.missing).is_some_and(is_large)
    }),
    ("script-groups", |it| {
        let has_all_groups =
            it.in_files(Aspect::Groups, |ours, _| ours.groups.len() == it.case.schema.groups.len());
        let has_same_root = it.in_files(Aspect::Variables, |ours, theirs| {
            let in_root = ours.variables.iter().filter(|it| it.group.is_empty());
            in_root.map(Variable::path).eq(theirs.variables.iter().map(Variable::path))
        });
        it.says("ncap2") && !it.says("-v") && (has_all_groups || has_same_root)
    }),
    ("script-dimensions", |it| {
        it.says("ncap2")
            && it.in_files(Aspect::Dimensions, |ours, theirs| {
                ours.groups[0]
                    .dimensions
                    .iter()
                    .all(|dim| theirs.groups[0].dimensions.contains(dim))
            })
    }),
];
