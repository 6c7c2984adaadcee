//! The functions that put elements in another order.

use std::cmp::Ordering;

use anyhow::{Context, Result, ensure};

use super::{ANY, Function, FunctionCall, function};
use crate::dataset::{DataType, Field, Number, Values};
use crate::expression::array::{Array, ArrayAxes, ArrayAxis};
use crate::expression::graph::{NodeRef, Shape};
use crate::expression::interpreter::Interpreter;
use crate::{plan, with_element};

pub const FUNCTIONS: &[Function] = &[
    function("reverse", 1..=ANY, |script, call| {
        let array = call.array(script, 0)?;
        let (axes, reversed) = (array.axes.clone(), call.axes(script, &array)?);
        script.calculator.moved(array, axes, |graph, values| {
            graph.view(values, |field| plan::reverse(field, &reversed))
        })
    }),
    function("permute", 1..=ANY, permute),
    function("sort", 1..=2, |script, call| sort(script, call, false)),
    function("asort", 1..=2, |script, call| sort(script, call, false)),
    function("dsort", 1..=2, |script, call| sort(script, call, true)),
    function("remap", 2..=2, |script, call| apply_map(script, call, true)),
    function("unmap", 2..=2, |script, call| apply_map(script, call, false)),
    function("invert_map", 1..=1, |script, call| {
        let map = call.array(script, 0)?;
        let inverse = inverted(script, &map.values)?;
        script.calculator.convert(map.derived(inverse), map.ty(), call.place)
    }),
];

fn permute(script: &mut Interpreter, call: FunctionCall) -> Result<Array> {
    let array = call.array(script, 0)?;
    let order = call.axes(script, &array)?;
    ensure!(
        order.len() == array.axes.len(),
        "permute needs each of {} once, in the new order",
        script.symbols.describe(&array.axes, array.shape())
    );
    let axes: ArrayAxes = order.iter().map(|&axis| array.axes[axis]).collect();
    let shape: Shape = order.iter().map(|&axis| array.shape()[axis]).collect();
    let sources: Vec<_> = order.into_iter().map(Some).collect();
    script.calculator.moved(array, axes, |graph, values| graph.arrange(values, &shape, &sources))
}

/// Sorts the stored numbers, fill values among them, whatever the dimensions. The map says where
/// each element goes.
fn sort(script: &mut Interpreter, call: FunctionCall, descending: bool) -> Result<Array> {
    let array = call.array(script, 0)?;
    let array = script.calculator.filled(array)?;
    let order = move |inputs: Vec<Values>| {
        let values = &inputs[0];
        let mut order: Vec<u64> = (0..values.len() as u64).collect();
        let directed = |ordering: Ordering| if descending { ordering.reverse() } else { ordering };
        with_element!(values.ty(), T => {
            let all = values.as_slice::<T>();
            let is_nan = |value: T| value.partial_cmp(&value).is_none();
            order.sort_by(|&a, &b| {
                let (a, b) = (all[a as usize], all[b as usize]);
                a.partial_cmp(&b).map_or_else(|| is_nan(a).cmp(&is_nan(b)), directed)
            });
        }, else {
            let item = |at: u64| values.items().get(at as usize).map_or_else(|| &values.bytes()[at as usize..][..1], Vec::as_slice);
            order.sort_by(|&a, &b| directed(item(a).cmp(item(b))));
        });
        Ok(Values::from_slice(&order))
    };
    let order =
        script.calculator.graph.whole(&[&array.values], DataType::UInt64, array.shape(), order)?;
    if call.arguments.len() == 2 {
        let (name, ram) = call.target(script, 1)?;
        let map = Array::new(inverted(script, &order)?, array.axes.clone());
        let map = script.calculator.convert(map, script.index_type(), call.place)?;
        // A hyperslab has no dimensions for a variable of the output.
        let ram = ram || !map.axes.iter().all(|axis| matches!(axis, ArrayAxis::Whole(_)));
        script.assign_whole(&name, ram, None, map, call.place)?;
    }
    gathered(script, array, &order)
}

/// `remap` sends each element where the map says; `unmap` fetches it from there.
fn apply_map(script: &mut Interpreter, call: FunctionCall, sends: bool) -> Result<Array> {
    let (array, map) = (call.array(script, 0)?, call.array(script, 1)?);
    map.ensure_numeric()?;
    ensure!(
        array.elements().is_multiple_of(map.elements()),
        "a map of {} elements does not divide an array of {}",
        map.elements(),
        array.elements()
    );
    let sources = if sends { inverted(script, &map.values)? } else { map.values };
    gathered(script, array, &sources)
}

fn positions(map: &Values) -> Result<Vec<usize>> {
    let position = |number: Number| {
        let at = number.as_type(DataType::UInt64).map(|at| at.to_f64() as usize);
        at.filter(|&at| at < map.len())
            .with_context(|| format!("a map of {} elements cannot hold {number}", map.len()))
    };
    map.numbers().map(position).collect()
}

fn inverted(script: &mut Interpreter, map: &NodeRef) -> Result<NodeRef> {
    ensure!(map.ty().is_numeric(), "a map holds numbers");
    script.calculator.graph.whole(&[map], DataType::UInt64, map.shape(), |inputs| {
        let mut inverse = vec![u64::MAX; inputs[0].len()];
        for (from, to) in positions(&inputs[0])?.into_iter().enumerate() {
            ensure!(inverse[to] == u64::MAX, "a map holds {to} twice, and so cannot be inverted");
            inverse[to] = from as u64;
        }
        Ok(Values::from_slice(&inverse))
    })
}

/// Fetches the elements of each run, as long as `sources`, from those places in it.
fn gathered(script: &mut Interpreter, array: Array, sources: &NodeRef) -> Result<Array> {
    let gather = |inputs: Vec<Values>| {
        let (values, sources) = (&inputs[0], positions(&inputs[1])?);
        let source = |at: usize| at - at % sources.len() + sources[at % sources.len()];
        let Some(size) = values.ty().size() else {
            let items = (0..values.len()).map(|at| values.items()[source(at)].clone());
            return Ok(Values::from_items(values.ty(), items.collect()));
        };
        let mut gathered = Values::unfilled(values.ty(), values.len());
        for (at, element) in gathered.bytes_mut().chunks_mut(size).enumerate() {
            element.copy_from_slice(&values.bytes()[source(at) * size..][..size]);
        }
        Ok(gathered)
    };
    let axes = array.axes.clone();
    script.calculator.moved(array, axes, |graph, values| {
        graph.whole(&[values, sources], values.ty(), values.shape(), gather)
    })
}
