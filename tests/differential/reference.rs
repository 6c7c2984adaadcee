//! What each variable of the output should hold, worked out naively from the docs.

use crate::array::{Array, Cell, Missing, Place, index, statistic, sum};
use crate::case::{Case, INPUTS, Operation, Weights};
use crate::dataset::{Dataset, Type, Variable};

const ONE: Cell = Cell::exact(1.0);

pub struct Expected<'a> {
    pub array: Array,
    /// The variables that it comes from, the one that gives the attributes first.
    pub sources: Vec<&'a Variable>,
    /// False if values are only moved.
    pub is_computed: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Data,
    Coordinate,
    Bounds,
    Text,
    /// Known by its name to describe the grid.
    Grid,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Plain,
    Category,
    Direction,
}

pub fn role(variable: &Variable) -> Role {
    match variable.name.as_str() {
        "time" | "lev" | "lat" | "lon" | "height" => Role::Coordinate,
        "time_bnds" | "lat_bnds" => Role::Bounds,
        "label" => Role::Text,
        "gw" => Role::Grid,
        _ => Role::Data,
    }
}

/// The type of a result of two types.
pub fn promoted(first: Type, second: Type) -> Type {
    let rank = |ty: Type| (ty.is_float(), ty.size());
    if rank(second) > rank(first) { second } else { first }
}

/// The variable of that name whose group is most like `group`, which `-G` or `ncrename` may change.
pub fn namesake<'a>(dataset: &'a Dataset, group: &str, name: &str) -> Option<&'a Variable> {
    let named = dataset.variables.iter().filter(|variable| variable.name == name);
    named.max_by_key(|it| (it.group == "/west") == group.ends_with("/west"))
}

fn mean_direction(samples: &[(Cell, Cell)]) -> Cell {
    let part = |project: fn(f64) -> f64| {
        sum(samples.iter().map(move |&(x, w)| w * x.apply(f64::to_radians).apply(project)))
    };
    let (east, north) = (part(f64::sin), part(f64::cos));
    let error = (east.error + north.error) / east.value.hypot(north.value);
    let value = east.value.atan2(north.value).to_degrees().rem_euclid(360.0);
    Cell { value, error: error.to_degrees() + 360.0 * f64::EPSILON }
}

fn commonest(samples: &[(Cell, Cell)]) -> Cell {
    let share = |code: f64| -> f64 {
        samples.iter().filter(|(x, _)| x.value == code).map(|(_, w)| w.value).sum()
    };
    let codes = samples.iter().map(|(x, _)| x.value);
    Cell::exact(codes.max_by(|a, b| share(*a).total_cmp(&share(*b)).then(b.total_cmp(a))).unwrap())
}

impl Case {
    pub fn kind(&self, variable: &Variable) -> Kind {
        match &variable.attributes {
            _ if self.as_stored => Kind::Plain,
            attributes if attributes.has("flag_values") && !self.says("--prm_ints") => {
                Kind::Category
            }
            attributes if attributes.has("standard_name") => Kind::Direction,
            _ => Kind::Plain,
        }
    }

    /// The scale and the offset that take a later file's variable to the first file's units.
    pub fn conversion(&self, file: usize, variable: &Variable) -> Option<(f64, f64)> {
        if ["time", "time_bnds"].contains(&variable.name.as_str()) {
            let origin = |file: usize| self.schema.calendar.origin(&self.schema.time_units[file]);
            let ((to, _), (from, days)) = (origin(0)?, origin(file)?);
            return Some((to / from, -days * to)).filter(|it| *it != (1.0, 0.0));
        }
        match variable.attributes.text("units").filter(|_| !self.as_stored)?.as_str() {
            "degC" => Some((1.0, 273.15)),
            "km" => Some((1000.0, 0.0)),
            _ => None,
        }
    }

    /// One file's variable: decoded, cut, and in the first file's units and order.
    fn read(&self, file: usize, variable: &Variable, missing: Missing) -> Array {
        let mut array = Array::decode(variable, missing);
        for (dim, indices) in &self.slabs {
            array = array.take(dim, indices);
        }
        let is_alone = matches!(self.operation, Operation::Append(_) | Operation::Stack(None));
        if file > 0 && self.schema.is_flipped && !self.as_stored && !is_alone {
            array = array.reversed("lat");
        }
        let (scale, offset) = match (self.conversion(file, variable), &self.operation) {
            (None, _) | (_, Operation::Binary("mlt" | "dvd")) => return array,
            _ if is_alone => return array,
            (Some((scale, _)), Operation::Binary("add")) => (scale, 0.0),
            (Some(conversion), _) => conversion,
        };
        let [scale, offset] = [scale, offset].map(|it| Cell::exact(it).rounded(Type::Double));
        let ty = array.ty;
        array.map(|cell| (cell * scale + offset).rounded(ty))
    }

    fn read_all(&self, sources: &[&Variable], missing: Missing) -> Vec<Array> {
        sources.iter().enumerate().map(|(file, it)| self.read(file, it, missing)).collect()
    }

    fn named(&self, name: &str, missing: Missing) -> Array {
        let sources: Vec<_> = self.inputs.iter().flat_map(|it| namesake(it, "", name)).collect();
        let parts = self.read_all(&sources, missing);
        if parts.len() == 1 { parts[0].clone() } else { Array::join(&parts, "time") }
    }

    /// Drops `dims` by the command's statistic, or by what stands for it in this variable.
    fn reduce(
        &self,
        variable: &Variable,
        array: &Array,
        dims: &[&str],
        weight: impl Fn(&Place) -> Cell,
    ) -> Array {
        let [name, plain] = if self.says("-N") { ["ttl"; 2] } else { [self.statistic, "avg"] };
        match role(variable) {
            Role::Text => array.reduce(dims, |_| ONE, |samples| samples[0].0),
            Role::Bounds if !dims.contains(&"nv") => {
                let end = |name| {
                    array.reduce(&[dims, &["nv"]].concat(), |_| ONE, |it| statistic(name, it))
                };
                let mut ends = [end("min"), end("max")];
                if array.cells[0].value > array.cells[1].value {
                    ends.reverse();
                }
                Array::join(&ends, "nv")
            }
            Role::Coordinate | Role::Bounds => {
                array.reduce(dims, weight, |it| statistic(plain, it))
            }
            Role::Data | Role::Grid => array.reduce(dims, weight, |samples| {
                let is_weighted = samples.iter().any(|(_, w)| w.value != 1.0 || w.error > 0.0);
                match (self.kind(variable), name, &self.operation) {
                    (Kind::Category, "avg", _) => commonest(samples),
                    (Kind::Direction, "avg", _) => mean_direction(samples),
                    (_, "rmssdn", Operation::Average { .. }) if is_weighted => {
                        statistic("rms", samples)
                    }
                    (_, "rmssdn", _) if is_weighted => statistic("unbiased", samples),
                    _ => statistic(name, samples),
                }
            }),
        }
    }

    /// What the output's variable of this group and name holds, where `missing` says what gaps are.
    /// `None` if there is no such value.
    pub fn expected(&self, group: &str, name: &str, missing: Missing) -> Option<Expected<'_>> {
        let name = match self.operation {
            Operation::Rename { variable: Some(old), .. } if name == "renamed" => old,
            _ => name,
        };
        let copy = |file, variable| {
            let array = self.read(file, variable, missing);
            Some(Expected { array, sources: vec![variable], is_computed: false })
        };
        if name == "earlier" {
            return copy(0, &self.existing.as_ref()?.variables[0]);
        }
        if let Operation::Script(script) = &self.operation
            && (group, name) == ("", script.target)
        {
            let names = script.variables();
            let sources = names.flat_map(|name| self.inputs[0].variable(&format!("/{name}")));
            let array = script.evaluate(&self.inputs[0], missing)?;
            return Some(Expected { array, sources: sources.collect(), is_computed: true });
        }
        let sources: Vec<_> =
            self.inputs.iter().map(|it| namesake(it, group, name)).collect::<Option<_>>()?;
        let (first, role) = (sources[0], role(sources[0]));
        let parts = self.read_all(&sources, missing);
        let (array, is_computed) = match &self.operation {
            Operation::Append(names) => {
                let file = usize::from(self.is_appended(names, first));
                // The output keeps its own precision.
                let old = self.existing.as_ref()?.variable(&first.path());
                let mut expected = copy(file, sources[file])?;
                if old.is_some_and(|old| {
                    (old.data.ty, sources[file].data.ty) == (Type::Float, Type::Double)
                }) {
                    expected.array = expected.array.with_type(Type::Float);
                }
                return Some(expected);
            }
            _ if self.is_padded(first) => {
                let count = match &self.operation {
                    Operation::Join(records) => records.len(),
                    _ => 1,
                };
                let gaps =
                    Array::from_fn(parts[0].ty, parts[0].resized("time", count), |_| Cell::GAP);
                // Bytes and text have no value that reads as a gap unless it is declared.
                let is_marked = first.attributes.has("_FillValue")
                    || !(role == Role::Text || first.data.ty.size() == 1 || first.is_packed());
                (is_marked.then(|| self.after_old_records(&parts[0], vec![gaps]))?, false)
            }
            Operation::Stack(None) => {
                let file = INPUTS.iter().position(|it| group.get(1..2) == it.get(..1))?;
                return copy(file, sources[file]);
            }
            Operation::Average { dims, mask } if dims.iter().any(|dim| first.has(dim)) => {
                let weight = self.weight_and_mask(first, &parts[0], *mask, missing);
                (self.reduce(first, &parts[0], dims, weight), true)
            }
            Operation::Records(groups) if first.has("time") => {
                let (series, weights) = (Array::join(&parts, "time"), self.record_weights(missing));
                let result = |records: &Vec<usize>| {
                    let weight = |place: &Place| match role {
                        Role::Coordinate => ONE,
                        _ => weights[records[index(place, "time")]],
                    };
                    self.reduce(first, &series.clone().take("time", records), &["time"], weight)
                };
                let mut array =
                    self.after_old_records(&parts[0], groups.iter().map(result).collect());
                if self.says("--prm_ints") && role == Role::Data && array.ty.is_integer() {
                    array.ty = Type::Float;
                }
                (array, true)
            }
            Operation::Join(records) if first.has("time") => {
                let taken = Array::join(&parts, "time").take("time", records);
                (self.after_old_records(&parts[0], vec![taken]), false)
            }
            Operation::Ensemble if role == Role::Data => {
                let weight = |place: &Place| self.file_weight(index(place, "file"));
                (self.reduce(first, &Array::join(&parts, "file"), &["file"], weight), true)
            }
            Operation::Stack(Some(dim)) if !matches!(role, Role::Coordinate | Role::Bounds) => {
                (Array::join(&parts, dim), false)
            }
            // Where the first file's field has no times, the selection decides whose are written.
            Operation::Binary(_)
                if name.starts_with("time")
                    && !self.inputs[0]
                        .variables
                        .iter()
                        .any(|it| it.name == self.schema.fields[0].name && it.has("time")) =>
            {
                return None;
            }
            Operation::Binary(operation) if role == Role::Data => {
                (self.binary(operation, first, &parts), true)
            }
            &Operation::Interpolate(p, q) if self.is_interpolated(first) => {
                (self.interpolate([p, q], first, &parts), true)
            }
            Operation::Permute(reversed) => {
                (reversed.iter().fold(parts[0].clone(), |array, dim| array.reversed(dim)), false)
            }
            Operation::Rename { dim: Some(old), .. } => {
                let mut array = parts[0].clone();
                array
                    .dims
                    .iter_mut()
                    .filter(|it| it.0 == *old)
                    .for_each(|it| it.0 = "renamed".into());
                (array, false)
            }
            // Which digits go is NCO's to say.
            Operation::Copy if self.says("--ppc") && first.data.ty.is_float() => return None,
            // A new fill value changes what the stored numbers mean.
            Operation::EditAttributes if self.command.contains(&format!("_FillValue,{name},")) => {
                return None;
            }
            _ => return copy(0, first),
        };
        let ty = array.ty;
        let array = if is_computed { array.with_type(ty) } else { array };
        Some(Expected { array, sources, is_computed })
    }

    /// Whether `--rec_apn -v` leaves out a variable that has records.
    pub fn is_padded(&self, variable: &Variable) -> bool {
        let is_left_out = role(variable) == Role::Text
            || (role(variable) == Role::Data && variable.name != self.schema.fields[0].name);
        self.says("--rec_apn") && self.says("-v") && variable.has("time") && is_left_out
    }

    /// Whether `ncks -A -v NAMES` takes the variable.
    fn is_appended(&self, names: &[&str], variable: &Variable) -> bool {
        let brings = |named: &Variable| {
            let own = named.attributes.text("coordinates");
            let mut coordinates = named.dims.iter().chain(&own);
            coordinates.any(|name| variable.name.trim_end_matches("_bnds") == name)
        };
        let mut named = self.inputs[1].variables.iter().filter(|it| names.contains(&&*it.name));
        names.is_empty()
            || names.contains(&&*variable.name)
            || (!self.says("-C") && named.any(brings))
    }

    fn weight_and_mask(
        &self,
        variable: &Variable,
        array: &Array,
        mask: Option<(&'static str, f64)>,
        missing: Missing,
    ) -> impl Fn(&Place) -> Cell {
        let applies =
            !(self.says("-I") && matches!(role(variable), Role::Coordinate | Role::Bounds));
        let fitting =
            |name| Some(self.named(name, missing)).filter(|it| applies && array.covers(it));
        let weight = if let Weights::Variable(name) = self.weights { fitting(name) } else { None };
        let mask = mask.zip(fitting("mask"));
        move |place| {
            let passes = mask.as_ref().is_none_or(|((test, limit), mask)| {
                let value = mask.at(place).value;
                match *test {
                    "ge" => value >= *limit,
                    "le" => value <= *limit,
                    "gt" => value > *limit,
                    "lt" => value < *limit,
                    "eq" => value == *limit,
                    _ => value != *limit,
                }
            });
            if passes { weight.as_ref().map_or(ONE, |it| it.at(place)) } else { Cell::GAP }
        }
    }

    fn file_weight(&self, file: usize) -> Cell {
        match &self.weights {
            Weights::OfFiles(weights) => Cell::exact(weights[file]).rounded(Type::Double),
            _ => ONE,
        }
    }

    fn record_weights(&self, missing: Missing) -> Vec<Cell> {
        if let Weights::Variable(name) = self.weights {
            return self.named(name, missing).cells;
        }
        let files = self.schema.records.iter().enumerate();
        files.flat_map(|(file, &count)| vec![self.file_weight(file); count]).collect()
    }

    fn after_old_records(&self, old: &Array, mut new: Vec<Array>) -> Array {
        if self.says("--rec_apn") {
            new.insert(0, old.clone());
        }
        Array::join(&new, "time")
    }

    fn binary(&self, operation: &str, variable: &Variable, parts: &[Array]) -> Array {
        let ty = promoted(parts[0].ty, parts[1].ty);
        let converted = |cell: Cell, from| if from == ty { cell } else { cell.rounded(ty) };
        parts[0].combine(&parts[1], ty, |a, b| {
            let (a, b) = (converted(a, parts[0].ty), converted(b, parts[1].ty));
            match operation {
                "add" => a + b,
                "sbt" if self.kind(variable) == Kind::Direction => {
                    let turn = (a - b).rounded(ty);
                    turn - Cell::exact(360.0 * (turn.value / 360.0).round())
                }
                "sbt" => a - b,
                "mlt" => a * b,
                _ if ty.is_float() => a / b,
                _ if b.value == 0.0 => Cell::GAP,
                _ => Cell { value: (a / b).value.trunc(), ..a / b },
            }
        })
    }

    fn is_interpolated(&self, variable: &Variable) -> bool {
        let is_on_records = variable.has("time") && self.schema.has_records;
        match role(variable) {
            Role::Data => true,
            Role::Coordinate | Role::Bounds => is_on_records && !self.says("--fix_rec_crd"),
            Role::Text | Role::Grid => false,
        }
    }

    fn interpolate(&self, weights: [f64; 2], variable: &Variable, parts: &[Array]) -> Array {
        let ty = match parts[0].ty {
            Type::Float => Type::Float,
            first => promoted(first, parts[1].ty),
        };
        let is_mean = weights[0] + weights[1] == 1.0;
        let [p, q] = weights.map(|weight| Cell::exact(weight).rounded(Type::Double));
        parts[0].combine(&parts[1], ty, |a, b| match self.kind(variable) {
            _ if a.is_gap() || b.is_gap() => Cell::GAP,
            Kind::Category if is_mean => commonest(&[(a, p), (b, q)]),
            Kind::Direction if is_mean => mean_direction(&[(a, p), (b, q)]),
            // Whole numbers become floats before they meet one.
            _ if parts[0].ty != parts[1].ty => a.rounded(ty) * p + b.rounded(ty) * q,
            _ => a * p + b * q,
        })
    }
}
