//! Every statistic over any axes, with weights, masks and groups.

use std::sync::Arc;

use fastrand::Rng;
use ncops::cf::Encoding;
use ncops::cost::PublishedAlgorithm;
use ncops::dataset::{DataType, Field, InMemory, Number, Values};
use ncops::kernel::Statistic::{self, *};
use ncops::plan::{
    self, Comparison, Decoded, Factor, Gaps, Groups, Notices, Reduce, Reduction, Store,
};
use ndarray::{ArrayD, Dimension};

use crate::{random_shape, run, stored};

const FILL: f64 = -99.0;
const STATISTICS: [Statistic; 16] = [
    Mean,
    Total,
    Min,
    Max,
    MinAbs,
    MaxAbs,
    MeanAbs,
    TotalAbs,
    SquareOfMean,
    MeanSquare,
    RootOfMean,
    Rms,
    RmsLessOne,
    UnbiasedRms,
    Variance,
    Deviation,
];

/// By the textbook formulas, from pairs of value and weight.
fn naive(statistic: Statistic, pairs: &[(f64, f64)]) -> f64 {
    let sum = |term: &dyn Fn(f64) -> f64| pairs.iter().map(|&(x, w)| w * term(x)).sum::<f64>();
    let weight = sum(&|_| 1.0);
    let values = pairs.iter().filter(|(_, w)| *w != 0.0).map(|&(x, _)| x);
    let freedom = weight - pairs.iter().map(|(_, w)| w * w).sum::<f64>() / weight;
    let mean = sum(&|x| x) / weight;
    match statistic {
        _ if pairs.is_empty() => f64::NAN,
        Mean => mean,
        Total => sum(&|x| x),
        Min => values.fold(f64::NAN, f64::min),
        Max => values.fold(f64::NAN, f64::max),
        MinAbs => values.map(f64::abs).fold(f64::NAN, f64::min),
        MaxAbs => values.map(f64::abs).fold(f64::NAN, f64::max),
        MeanAbs => sum(&f64::abs) / weight,
        TotalAbs => sum(&f64::abs),
        SquareOfMean => mean * mean,
        MeanSquare => sum(&|x| x * x) / weight,
        RootOfMean => mean.sqrt(),
        Rms => (sum(&|x| x * x) / weight).sqrt(),
        RmsLessOne if weight == 1.0 => f64::NAN,
        RmsLessOne => (sum(&|x| x * x) / (weight - 1.0)).sqrt(),
        UnbiasedRms | Variance if pairs.len() == 1 => f64::NAN,
        UnbiasedRms => (sum(&|x| x * x) / freedom).sqrt(),
        Variance => sum(&|x| (x - mean).powi(2)) / freedom,
        Deviation => naive(Variance, pairs).sqrt(),
        Count => pairs.len() as f64,
        Range => naive(Max, pairs) - naive(Min, pairs),
        Quantiles | Slope | Line | TestedSlope | Covariance | Correlation => unreachable!(),
    }
}

/// Small whole numbers, some missing, on a random subset of the axes in a random order.
fn random_factor(random: &mut Rng, shape: &[usize]) -> Option<(ArrayD<f64>, Vec<usize>, Decoded)> {
    let mut axes: Vec<usize> = (0..shape.len()).filter(|_| random.bool()).collect();
    random.shuffle(&mut axes);
    let own: Vec<usize> = axes.iter().map(|&axis| shape[axis]).collect();
    let array = ArrayD::from_shape_simple_fn(own, || {
        if random.u8(..12) == 0 { FILL } else { random.u8(1..5).into() }
    });
    let decoded = Decoded {
        field: stored(random, &array, DataType::Float),
        gaps: Gaps::marked(Number::Float(FILL)),
    };
    random.bool().then_some((array, axes, decoded))
}

fn reduce(
    reduction: &Reduction,
    ty: DataType,
    threads: usize,
    notices: &Notices,
) -> (Values, Vec<String>) {
    let (job, result) =
        Reduce::to_scratch("v", &reduction.shape(), reduction.clone(), Store::floats(ty));
    let warnings = run(job, threads, notices);
    (result.read_all().unwrap(), warnings)
}

fn check(seed: u64, shape: &[usize]) {
    let random = &mut Rng::with_seed(seed);
    let ty =
        random.choice([DataType::Short, DataType::Int, DataType::Float, DataType::Double]).unwrap();
    let fraction = if ty.is_float() { 1.0 } else { 0.0 };
    let array = ArrayD::from_shape_simple_fn(shape, || match random.u8(..8) {
        0 => FILL,
        _ => (f32::from(random.i8(-20..100)) + fraction * random.f32()).into(),
    });
    let encoding = Encoding {
        declared: vec![Number::Float(FILL).as_type(ty).unwrap()],
        ..Store::floats(ty).encoding
    };
    let notices = Notices::default();
    let input = plan::decode(stored(random, &array, ty), &encoding, "v", &notices);
    let axes: Vec<usize> = (0..shape.len()).filter(|_| random.bool()).collect();
    let (weight, mask) = (random_factor(random, shape), random_factor(random, shape));
    let grouped =
        (0..shape.len()).find(|axis| !axes.contains(axis) && random.u8(..3) == 0).map(|axis| {
            let (run, count) = (random.usize(1..6), random.usize(1..=shape[axis].min(20)));
            let code = |index: usize| (random.u8(..20) > 0).then_some((index / run % count) as u32);
            (axis, (0..shape[axis]).map(code).collect::<Vec<_>>(), count)
        });
    let statistic = if random.bool() { Mean } else { random.choice(STATISTICS).unwrap() };
    let reduction = Reduction {
        weight: weight.as_ref().map(|(_, axes, decoded)| Factor::weight(decoded).along(axes)),
        mask: mask.as_ref().map(|(_, axes, decoded)| {
            Factor::mask(decoded.compare(Comparison::Greater, 1.0)).along(axes)
        }),
        groups: grouped.clone().map(|(axis, codes, count)| (axis, Groups::new(codes, count))),
        preparation: (random.u8(..5) == 0)
            .then(|| Arc::new(PublishedAlgorithm { wru: random.bool(), mrv: random.bool() }) as _),
        ..Reduction::new(input, axes.clone(), statistic)
    };

    let mut inputs = ArrayD::from_elem(reduction.shape(), Vec::new());
    for (index, &value) in array.indexed_iter() {
        let factor = |factor: &Option<(ArrayD<f64>, Vec<usize>, Decoded)>| {
            factor.as_ref().map(|(array, axes, _)| {
                array[&axes.iter().map(|&axis| index[axis]).collect::<Vec<_>>()[..]]
            })
        };
        let mut output = index.slice().to_vec();
        axes.iter().for_each(|&axis| output[axis] = 0);
        if let Some((axis, codes, _)) = &grouped {
            let Some(code) = codes[index[*axis]] else { continue };
            output[*axis] = code as usize;
        }
        if value != FILL
            && factor(&weight) != Some(FILL)
            && factor(&mask).is_none_or(|mask| mask > 1.0)
        {
            inputs[&output[..]].push((value, factor(&weight).unwrap_or(1.0)));
        }
    }
    let (result, warnings) = reduce(&reduction, DataType::Double, 1, &notices);
    for (at, (got, pairs)) in result.to_f64().into_iter().zip(&inputs).enumerate() {
        let want = naive(statistic, pairs);
        let close =
            (got - want).abs() <= 1e-9 * want.abs().max(1.0) || (got.is_nan() && want.is_nan());
        assert!(
            close,
            "seed {seed}: {statistic:?} of {shape:?} over {axes:?}: output {at} is {got}, not {want}"
        );
    }
    assert_eq!(warnings, [""; 0], "seed {seed}");
    assert_eq!(reduce(&reduction, DataType::Double, 3, &notices).0, result, "seed {seed}");
}

#[test]
fn small_reductions_match_the_textbook() {
    for seed in 0..600 {
        check(seed, &random_shape(&mut Rng::with_seed(!seed), 3000));
    }
}

#[test]
fn reductions_of_many_blocks_and_parts_match_the_textbook() {
    let shapes: [&[usize]; 5] =
        [&[1_100_000], &[30, 150, 250], &[12, 40_000], &[150_000, 3], &[20, 2, 9000]];
    for seed in 0..10 {
        check(seed, shapes[seed as usize % shapes.len()]);
    }
}

#[test]
fn only_gaps_that_nothing_declares_give_a_warning() {
    let default_fill = DataType::Float.default_fill().unwrap().to_f64() as f32;
    let warns = |values: &[f32], declared: Option<f64>, masked: bool| {
        let (notices, implied) =
            (Notices::default(), DataType::Float.default_fill().filter(|_| declared.is_none()));
        let encoding = Encoding {
            declared: declared.map(Number::Float).into_iter().collect(),
            implied,
            ..Store::floats(DataType::Float).encoding
        };
        let input = plan::decode(
            InMemory::field(&[3], Values::from_slice(values)),
            &encoding,
            "v",
            &notices,
        );
        let mask =
            masked.then(|| Factor::mask(InMemory::field(&[3], Values::from_slice(&[1u8, 1, 0]))));
        let (mean, warnings) = reduce(
            &Reduction { mask, ..Reduction::new(input, vec![0], Mean) },
            DataType::Float,
            1,
            &notices,
        );
        assert_eq!(mean.to_f64(), [2.0]);
        !warnings.is_empty()
    };
    for masked in [false, true] {
        assert!(!warns(&[2.0, 2.0, 2.0], None, masked));
        assert!(!warns(&[2.0, -99.0, 2.0], Some(FILL), masked));
        assert!(!warns(&[2.0, f32::NAN, 2.0], Some(f64::NAN), masked));
        assert!(warns(&[2.0, f32::NAN, 2.0], Some(FILL), masked));
        assert!(warns(&[2.0, default_fill, 2.0], None, masked));
    }
}

#[test]
fn extremes_of_wide_integers_are_exact() {
    let (big, marker) = ((1i64 << 60) + 1, 7);
    let values = [big, -big - 2, marker, 9, i64::MAX, 8, marker, marker, marker];
    let input = Decoded {
        field: InMemory::field(&[3, 3], Values::from_slice(&values)),
        gaps: Gaps::marked(Number::Int(marker.into())),
    };
    let gap = -9223372036854775806;
    for (statistic, want) in [
        (Min, [-big - 2, 8, gap]),
        (Max, [big, i64::MAX, gap]),
        (MinAbs, [big, 8, gap]),
        (MaxAbs, [big + 2, i64::MAX, gap]),
    ] {
        let reduction = Reduction::new(input.clone(), vec![1], statistic);
        assert_eq!(
            reduce(&reduction, DataType::Int64, 1, &Notices::default()).0.as_slice::<i64>(),
            want
        );
    }
}
