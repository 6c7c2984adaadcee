//! Chains of selections, permutations and joins, read whole and in strided regions.

use fastrand::Rng;
use ncops::dataset::{DataType, Field, FieldRef, InMemory, Indices, Number, Region, Span, Values};
use ncops::plan::{self, Decoded, Gaps, NoticeFlag, Notices, Operation, Rounding, Store, Transfer};
use ndarray::{ArrayD, Axis, Slice};

use crate::{random_shape, run, stored};

fn random_span(random: &mut Rng, len: usize) -> Span {
    let (start, step) = (random.usize(..len), random.usize(1..4));
    Span::strided(start, random.usize(1..=(len - start).div_ceil(step)), step)
}

fn rearranged(random: &mut Rng, array: ArrayD<f64>, field: FieldRef) -> (ArrayD<f64>, FieldRef) {
    let rank = array.ndim();
    let axis = random.usize(..rank.max(1));
    match random.u8(..6) {
        0 => {
            let runs =
                |&len: &usize| (0..random.usize(1..3)).map(|_| random_span(random, len)).collect();
            let indices: Vec<Indices> = array.shape().iter().map(runs).collect();
            let pick = |array: ArrayD<f64>, (axis, indices): (usize, &Indices)| {
                array.select(Axis(axis), &indices.iter().collect::<Vec<_>>())
            };
            (indices.iter().enumerate().fold(array, pick), plan::select(field, indices))
        }
        1 => {
            let mut order: Vec<usize> = (0..rank).collect();
            random.shuffle(&mut order);
            let array = array.permuted_axes(order.clone());
            let field = plan::arrange(
                field,
                array.shape(),
                &order.into_iter().map(Some).collect::<Vec<_>>(),
            );
            (array, field)
        }
        2 if rank > 0 => (
            array.slice_axis(Axis(axis), Slice::new(0, None, -1)).to_owned(),
            plan::reverse(field, &[axis]),
        ),
        3 if rank > 0 => {
            let more = array
                .slice_axis(Axis(axis), Slice::from(..random.usize(..=array.shape()[axis])))
                .mapv(|value| value + 1.0);
            let field =
                plan::concat(axis, vec![field.clone(), stored(random, &more, field.ty()), field]);
            (
                ndarray::concatenate(Axis(axis), &[array.view(), more.view(), array.view()])
                    .unwrap(),
                field,
            )
        }
        4 => {
            let other = &array + 2.0;
            let field = plan::stack(vec![stored(random, &other, field.ty()), field]);
            (ndarray::stack(Axis(0), &[other.view(), array.view()]).unwrap(), field)
        }
        _ => {
            let (mut shape, mut axes) =
                (array.shape().to_vec(), (0..rank).map(Some).collect::<Vec<_>>());
            shape.insert(axis, random.usize(1..3));
            axes.insert(axis, None);
            (
                array.insert_axis(Axis(axis)).broadcast(shape.clone()).unwrap().to_owned(),
                plan::arrange(field, &shape, &axes),
            )
        }
    }
}

#[test]
fn chains_of_rearrangements_match_ndarray() {
    for seed in 0..300 {
        let random = &mut Rng::with_seed(seed);
        let shape = random_shape(random, if seed % 40 == 0 { 60_000 } else { 1500 });
        let mut array = ArrayD::from_shape_simple_fn(shape, || random.u8(..100).into());
        let ty = random
            .choice([DataType::Byte, DataType::Short, DataType::Float, DataType::Double])
            .unwrap();
        let mut field = stored(random, &array, ty);
        for _ in 0..random.usize(1..4) {
            (array, field) = rearranged(random, array, field);
        }
        let region: Region = array.shape().iter().map(|&len| random_span(random, len)).collect();
        let part = array.slice_each_axis(|axis| {
            let span = region[axis.axis.index()];
            Slice::from(span.start..span.end()).step_by(span.step as isize)
        });
        assert!(field.read(&region).unwrap().to_f64().iter().eq(&part), "seed {seed}");
        let (job, copy) = Transfer::to_scratch("v", field);
        run(job, 2, &Notices::default());
        assert!(copy.read_all().unwrap().to_f64().iter().eq(&array), "seed {seed}");
    }
}

#[test]
fn a_scratch_array_too_large_for_memory_reads_back() {
    let row: Vec<f64> = (0..2100).map(f64::from).collect();
    let rows = plan::arrange(
        InMemory::field(&[2100], Values::from_slice(&row)),
        &[2100, 2100],
        &[Some(0), None],
    );
    let (job, copy) = Transfer::to_scratch("v", rows);
    assert!(copy.spills());
    run(job, 2, &Notices::default());
    for step in [1, 3, 500] {
        let region = [Span::strided(7, 2, 2000), Span::strided(1, 2, step)].into_iter().collect();
        assert_eq!(copy.read(&region).unwrap().to_f64(), [7.0, 7.0, 2007.0, 2007.0]);
    }
}

fn integers(ty: DataType, values: &[i128]) -> Decoded {
    let numbers: Vec<Number> = values.iter().map(|&value| Number::Int(value)).collect();
    let field = InMemory::field(&[values.len()], Values::from_numbers(ty, &numbers).unwrap());
    Decoded { field, gaps: Gaps::marked(Number::Int(99)) }
}

#[test]
fn storing_rounds_as_asked_and_never_wraps() {
    let store = |ty, rounding, values: &[f64]| {
        let store = Store { rounding, ..Store::floats(ty) };
        let stored = store.encode_block(Values::from_slice(values), &Gaps::NAN).to_f64();
        (!store.overflow.is_raised()).then_some(stored)
    };
    let halves = [-2.5, 2.5, 3.5, f64::NAN];
    assert_eq!(
        store(DataType::Short, Rounding::HalfToEven, &halves).unwrap(),
        [-2.0, 2.0, 4.0, -32767.0]
    );
    assert_eq!(
        store(DataType::Int, Rounding::HalfAwayFromZero, &halves[..3]).unwrap(),
        [-3.0, 3.0, 4.0]
    );
    assert_eq!(
        store(DataType::Int64, Rounding::TowardZero, &halves[..3]).unwrap(),
        [-2.0, 2.0, 3.0]
    );
    assert_eq!(store(DataType::UInt, Rounding::Exact, &[4294967295.0]).unwrap(), [4294967295.0]);
    for (ty, value) in [
        (DataType::Short, 32767.5),
        (DataType::UByte, -0.6),
        (DataType::Int64, 2f64.powi(63)),
        (DataType::Float, 1e39),
        (DataType::Int, f64::INFINITY),
    ] {
        assert_eq!(store(ty, Rounding::HalfToEven, &[value]), None, "{value} in {ty}");
    }
    assert_eq!(store(DataType::Float, Rounding::Exact, &[0.1]), None);
}

#[test]
fn wide_integers_combine_exactly() {
    let big = (1 << 62) + 1;
    let combined = |operation, left: &[i128], right: &[i128]| {
        let (overflow, ty) = (NoticeFlag::default(), DataType::Int64);
        let result = plan::combine(
            operation,
            &integers(ty, left),
            &integers(ty, right),
            ty,
            overflow.clone(),
        );
        let present = |number| Some(number).filter(|&number| Some(number) != result.gaps.marker);
        let numbers: Vec<_> = result.field.read_all().unwrap().numbers().map(present).collect();
        (numbers, overflow.is_raised())
    };
    assert_eq!(
        combined(Operation::Subtract, &[big, 99], &[2, 1]),
        (vec![Some(Number::Int(big - 2)), None], false)
    );
    assert_eq!(
        combined(Operation::Divide, &[-7, 1], &[2, 0]),
        (vec![Some(Number::Int(-3)), None], false)
    );
    assert!(combined(Operation::Add, &[big], &[big]).1);
}

#[test]
fn integers_compare_with_any_threshold() {
    use plan::Comparison::*;
    let values = [-128, 0, 1, 99, 127];
    for threshold in [-300.0, -128.0, -0.5, 0.0, 0.5, 127.0, 127.5] {
        let comparisons = [
            (Equal, f64::eq as fn(&f64, &f64) -> bool),
            (NotEqual, f64::ne),
            (Less, f64::lt),
            (LessOrEqual, f64::le),
            (Greater, f64::gt),
            (GreaterOrEqual, f64::ge),
        ];
        for (comparison, holds) in comparisons {
            let passed = integers(DataType::Byte, &values)
                .compare(comparison, threshold)
                .read_all()
                .unwrap();
            assert_eq!(
                passed.bytes(),
                values.map(|value| u8::from(value != 99 && holds(&(value as f64), &threshold))),
                "{comparison:?} {threshold}"
            );
        }
    }
}
