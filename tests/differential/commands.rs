//! Random command lines. Each reads `a.nc` and its fellows, and writes `out.nc` or prints.

use fastrand::Rng;

use crate::array::Missing;
use crate::case::{Case, INPUTS, Operation, Weights};
use crate::dataset::{Dataset, Dimension, Format, Group, Type, Values};
use crate::inputs::{Dice, plain_variable};
use crate::scripts::Script;
use crate::support::list;

pub struct Operator {
    pub name: &'static str,
    /// Three stands for two or three.
    pub files: usize,
    pub is_series: bool,
    /// Whether it takes `--missing`.
    pub computes: bool,
    pub write: fn(&mut Line),
}

macro_rules! operators {
    ($($name:ident: $files:literal, $is_series:literal, $computes:literal;)*) => {
        /// A seed's remainder chooses among these.
        pub const OPERATORS: &[Operator] = &[$(Operator {
            name: stringify!($name),
            files: $files,
            is_series: $is_series,
            computes: $computes,
            write: $name,
        }),*];

        mod agrees {$(
            #[test]
            fn $name() {
                crate::check_operator(stringify!($name));
            }
        )*}
    };
}

operators! {
    ncks_copying: 1, false, false;
    ncks_printing: 1, false, false;
    ncks_appending: 2, false, false;
    ncwa: 1, false, true;
    ncwa_weighted: 1, false, true;
    ncra: 3, true, true;
    ncrcat: 3, true, false;
    appending_records: 3, true, false;
    nces: 3, false, true;
    ncecat: 3, false, false;
    ncbo: 2, false, true;
    ncflint: 2, false, true;
    ncpdq: 1, false, true;
    ncatted: 1, false, false;
    ncrename: 1, false, false;
    ncap2: 1, false, true;
}

const STATISTICS: [&str; 13] = [
    "avg", "min", "max", "ttl", "mabs", "mebs", "mibs", "tabs", "rms", "rmssdn", "sqrt", "avgsqr",
    "sqravg",
];

/// A case whose command is being written.
pub struct Line {
    pub case: Case,
    pub random: Rng,
}

impl Line {
    fn add(&mut self, words: &str) {
        for word in words.split_whitespace() {
            self.case.command += if self.case.command.is_empty() { "" } else { " " };
            self.case.command += word;
        }
    }

    fn add_one(&mut self, choices: &[&str]) {
        let words = self.random.pick(choices);
        self.add(words);
    }

    fn start(&mut self, program: &str) {
        self.add(program);
        // The history would show the flag that only ncops gets.
        if self.case.missing == Missing::Fill || !self.random.one_in(10) {
            self.add("-h");
        }
    }

    fn field(&mut self) -> &'static str {
        self.random.choice(&self.case.schema.fields).unwrap().name
    }

    fn full(&self) -> &'static str {
        self.case.schema.fields[0].name
    }

    fn dimensions(&mut self, most: usize) -> Vec<&'static str> {
        let mut names: Vec<_> = self.case.schema.axes.iter().map(|axis| axis.name).collect();
        self.random.shuffle(&mut names);
        names.truncate(self.random.usize(1..=most));
        names
    }

    /// Always takes the field that has every axis.
    fn extraction(&mut self) {
        let (full, other) = (self.full(), self.field());
        let words = match self.random.u8(..10) {
            0 => format!("-v {full},{other}"),
            1 => format!("-C -v {other},{full}"),
            2 if other != full && other != "height" => format!("-x -v {other}"),
            3 => format!("-v '^[m-r]|{full}'"),
            4 if self.case.schema.groups.len() > 1
                && self.case.says("ncks ncbo ncecat ncflint ncpdq") =>
            {
                format!("--unn -g {} -v {full}", self.random.pick(&["east", "coast", "/west"]))
            }
            5 => format!("-c -v {full}"),
            _ => String::new(),
        };
        self.add(&words);
    }

    fn units_in_a_day(&self) -> f64 {
        self.case.schema.calendar.origin(&self.case.schema.time_units[0]).unwrap().0
    }

    /// Adds a `-d` for an axis of this length, and gives the indices that it takes.
    fn limit(&mut self, axis: usize, len: usize, by_value: bool) -> Vec<usize> {
        let (calendar, axis) = (self.case.schema.calendar, &self.case.schema.axes[axis]);
        let first = self.random.usize(..len);
        let (last, stride) = (self.random.usize(first..len), self.random.usize(1..4));
        let (a, b, margin) = (axis.value(first), axis.value(last), axis.step.abs() / 4.0);
        let (low, high) = (a.min(b) - margin, a.max(b) + margin);
        let is_time = axis.name == "time";
        let scale = if is_time { self.units_in_a_day() } else { 1.0 };
        let by_value = by_value && axis.ty.is_some();
        let base = usize::from(self.case.says("-F"));
        let (from, to) = (first + base, last + base);
        let (range, indices) = match self.random.u8(..9) {
            0 => (format!("{from}"), vec![first]),
            1 => (format!("{from},,{stride}"), (first..len).step_by(stride).collect()),
            2 => (format!(",{to},{stride}"), (0..=last).step_by(stride).collect()),
            3 if base == 0 => (format!("{from},-{}", len - last), (first..=last).collect()),
            4 if by_value => {
                (format!("{:.3},{:.3}", low * scale, high * scale), (first..=last).collect())
            }
            5 if by_value => (format!("{:.3}", (a + margin) * scale), vec![first]),
            6 | 7 if by_value && is_time => (
                format!("'{}','{}'", calendar.date(low), calendar.date(high)),
                (first..=last).collect(),
            ),
            6 if first < last && !is_time => {
                (format!("{to},{from}"), (last..len).chain(0..=first).collect())
            }
            _ => (format!("{from},{to}"), (first..=last).collect()),
        };
        let words = format!("-d {},{range}", axis.name);
        self.add(&words);
        indices
    }

    /// Hyperslabs on the axes from `first` on; some are multi-slabs.
    fn hyperslabs(&mut self, first: usize) {
        for axis in first..4 {
            let (name, len) = (self.case.schema.axes[axis].name, self.case.schema.axes[axis].len);
            if !self.random.one_in(4) || (name == "lat" && self.case.schema.is_flipped) {
                continue;
            }
            let mut indices = self.limit(axis, len, axis > 0 || self.case.inputs.len() == 1);
            if indices.is_sorted() && self.random.one_in(5) {
                let more = self.random.usize(..len);
                self.add(&format!("-d {name},{}", more + usize::from(self.case.says("-F"))));
                indices.push(more);
                if !self.case.says("--msa_usr_rdr") {
                    indices.sort();
                    indices.dedup();
                }
            }
            self.case.slabs.push((name, indices));
        }
    }

    /// What every operator that subsets takes.
    fn shared(&mut self, program: &str, first_axis: usize) {
        self.start(program);
        self.extraction();
        if self.random.one_in(8) {
            self.add_one(&["-F", "--msa_usr_rdr"][..if program == "ncks" { 2 } else { 1 }]);
        }
        self.hyperslabs(first_axis);
        if self.random.one_in(5) {
            // Of NCO's operators, only ncks converts types for an older format.
            let is_classic = !self.case.schema.format.holds(Type::UByte);
            let count =
                if is_classic || program == "ncks" || self.random.one_in(4) { 7 } else { 2 };
            self.add_one(&["-4", "-4 -L 1", "-7", "-7 -L 3", "-3", "-6", "-5"][..count]);
        } else if self.random.one_in(12) {
            self.case.existing = Some(bystander(self.case.schema.format));
            self.add_one(&["-A", "-A", "-O"]);
        }
    }

    fn files(&mut self, first: usize) {
        self.add(&INPUTS[first..self.case.inputs.len()].join(" "));
        self.add("out.nc");
    }

    fn statistic(&mut self) {
        if !self.random.one_in(3) {
            self.case.statistic = self.random.pick(&STATISTICS);
            self.add(&format!("-y {}", self.case.statistic));
        }
    }

    fn weights_of_files(&mut self) {
        let weights: Vec<_> =
            self.case.inputs.iter().map(|_| self.random.pick(&[1.0, 2.0, 0.3, 31.0])).collect();
        self.add(&format!("-w {}", list(&weights).replace(' ', "")));
        self.case.weights = Weights::OfFiles(weights);
    }

    /// The records that are taken of the whole series.
    fn records(&mut self) -> Vec<usize> {
        let count = self.case.schema.records.iter().sum();
        if self.random.bool() { self.limit(0, count, true) } else { (0..count).collect() }
    }

    fn subcycles(&mut self) -> Vec<Vec<usize>> {
        let count: usize = self.case.schema.records.iter().sum();
        let (first, stride) = (self.random.usize(..count.min(3)), self.random.usize(2..5));
        let len = self.random.usize(2..=stride);
        let from = first + usize::from(self.case.says("-F"));
        self.add(&format!("-d time,{from},,{stride},{len}"));
        (first..count)
            .step_by(stride)
            .map(|start| (start..count.min(start + len)).collect())
            .collect()
    }

    /// Edits a copy of the input in place, or writes a new file.
    fn edited_files(&mut self) {
        if self.random.bool() {
            self.case.existing = Some(self.case.inputs[0].clone());
        }
        self.files(self.case.existing.iter().len());
    }
}

/// A file that has nothing in common with the inputs.
fn bystander(format: Format) -> Dataset {
    let dimensions = vec![Dimension { name: "site".to_owned(), len: 2, is_unlimited: false }];
    let mut root = Group { dimensions, ..Group::default() };
    root.attributes.add_text("source", "an earlier command");
    let data = Values::numbers(Type::Float, [1.5, -2.0]);
    let variables = vec![plain_variable("earlier", &["site"], vec![2], data)];
    Dataset { format, groups: vec![root], variables }
}

fn ncks_copying(line: &mut Line) {
    line.shared("ncks", 0);
    if line.random.bool() {
        line.add_one(&[
            "--no_abc",
            "--fix_rec_dmn time",
            "--fix_rec_dmn all",
            "--mk_rec_dmn time",
            "-G top",
            "-G :",
            "-G :-1",
            "--gaa note=x",
            "-M",
            "--rad",
            "--ppc default=3",
            "--ppc default=.1",
            "-4 --cnk_dmn lat,1 --cnk_dmn lon,2",
        ]);
    }
    line.files(0);
}

fn ncks_printing(line: &mut Line) {
    line.case.operation = Operation::Print;
    line.add("ncks");
    line.add_one(&[
        "",
        "--cdl",
        "--trd",
        "--trd -u",
        "--trd -Q",
        "--trd -V",
        "--json",
        "--xml",
        "--no_blank",
        "--trd -P",
        "--json --jsn_fmt=2",
        "--trd --no_abc",
        "--fmt_val=%.3f",
    ]);
    line.add_one(&["", "-H", "-m", "-M", "-H -m"]);
    line.extraction();
    line.hyperslabs(0);
    line.add("a.nc");
}

fn ncks_appending(line: &mut Line) {
    let mut existing = line.case.inputs[0].clone();
    let absent = line.field();
    existing.variables.retain(|variable| variable.name != absent || absent == "height");
    line.case.existing = Some(existing);
    line.start("ncks -A");
    let mut names = Vec::new();
    if !line.random.one_in(4) {
        names = vec![absent, line.field()];
        names.dedup();
        line.add_one(&["", "-C"]);
        line.add(&format!("-v {}", names.join(",")));
    }
    line.case.operation = Operation::Append(names);
    line.files(1);
}

fn average(line: &mut Line, mask: Option<(&'static str, f64)>) {
    let mut dims = vec!["time", "lev", "lat", "lon", "nv", "letter", "gauge"];
    if !line.random.one_in(10) {
        dims = line.dimensions(4);
        line.add(&format!("-a {}", dims.join(",")));
    }
    line.statistic();
    line.add_one(&["", "", "", "-b", "--no_cll_mth"]);
    if line.case.statistic == "avg" && line.random.one_in(5) {
        line.add("-N");
    }
    line.case.operation = Operation::Average { dims, mask };
    line.files(0);
}

fn ncwa(line: &mut Line) {
    line.shared("ncwa", 0);
    average(line, None);
}

fn ncwa_weighted(line: &mut Line) {
    line.shared("ncwa", 0);
    let tests = [("ge", ">="), ("le", "<="), ("ne", "!="), ("gt", ">"), ("lt", "<"), ("eq", "==")];
    let ((test, sign), value) = (line.random.pick(&tests), line.random.u8(2..8));
    let mask = line.random.bool().then_some((test, f64::from(value)));
    if mask.is_some() {
        line.add_one(&[
            &format!("-m mask -M {value} -T {test}"),
            &format!("-B 'mask {sign} {value}'"),
        ]);
    }
    if mask.is_none() || line.random.bool() {
        let name = line.random.pick(&["weight", "weight", "span"]);
        line.add(&format!("-w {name}"));
        line.case.weights = Weights::Variable(name);
    }
    line.add_one(&["", "", "-I"]);
    average(line, mask);
}

fn ncra(line: &mut Line) {
    line.shared("ncra", 1);
    let groups = match line.random.u8(..8) {
        0 => {
            line.add("--mro");
            line.subcycles()
        }
        1 => vec![line.subcycles().concat()],
        _ => vec![line.records()],
    };
    match line.random.u8(..8) {
        0 => line.weights_of_files(),
        1 => {
            line.add("-w span");
            line.case.weights = Weights::Variable("span");
        }
        _ => {}
    }
    line.statistic();
    if line.random.one_in(8) {
        line.add("--prm_ints");
    }
    line.case.operation = Operation::Records(groups);
    line.files(0);
}

fn ncrcat(line: &mut Line) {
    line.shared("ncrcat", 1);
    let records = if line.random.one_in(8) { line.subcycles().concat() } else { line.records() };
    line.case.operation = Operation::Join(records);
    line.files(0);
}

/// Adds the later files' records, or their statistic, to the first.
fn appending_records(line: &mut Line) {
    line.case.existing = Some(line.case.inputs[0].clone());
    let counts = &line.case.schema.records;
    let records = (counts[0]..counts.iter().sum()).collect();
    if line.random.one_in(3) {
        line.start("ncra --rec_apn");
        line.case.operation = Operation::Records(vec![records]);
    } else {
        line.start("ncrcat --rec_apn");
        line.case.operation = Operation::Join(records);
    }
    if line.random.one_in(6) {
        line.add(&format!("-v {}", line.full()));
    }
    line.files(1);
}

fn nces(line: &mut Line) {
    line.shared("nces", 0);
    if line.random.one_in(5) {
        line.weights_of_files();
    }
    line.statistic();
    line.case.operation = Operation::Ensemble;
    line.files(0);
}

fn ncecat(line: &mut Line) {
    line.shared("ncecat", 0);
    let (words, dim) = line.random.pick(&[
        ("", Some("record")),
        ("", Some("record")),
        ("-u member", Some("member")),
        ("-M", Some("record")),
        ("--gag", None),
    ]);
    line.add(words);
    line.case.operation = Operation::Stack(dim);
    line.files(0);
}

fn ncbo(line: &mut Line) {
    // A field of one file is at times a mean, to be repeated along the axis that it lacks.
    let (full, dim) = (line.full(), line.dimensions(1)[0]);
    let input = &mut line.case.inputs[line.random.pick(&[0, 1, 1])];
    let mean = input.variables.iter_mut().find(|it| it.name == full).unwrap();
    if line.random.one_in(4) {
        let axis = mean.dims.iter().position(|name| name == dim).unwrap();
        mean.dims.remove(axis);
        mean.shape.remove(axis);
        mean.data.items.truncate(mean.shape.iter().product());
        (mean.chunks, mean.compression) = (None, (0, false));
    }
    line.shared("ncbo", 0);
    let operation = line.random.pick(&["add", "sbt", "sbt", "mlt", "dvd"]);
    line.add(&format!("-y {operation}"));
    line.case.operation = Operation::Binary(operation);
    line.files(0);
}

fn ncflint(line: &mut Line) {
    line.shared("ncflint", 0);
    let (words, first, second) = line.random.pick(&[
        ("", 0.5, 0.5),
        ("-w 0.25", 0.25, 0.75),
        ("-w 0.3,0.7", 0.3, 0.7),
        ("-w 1,2", 1.0, 2.0),
        ("-w 1.5,-0.5", 1.5, -0.5),
        ("-N -w 1,3", 0.25, 0.75),
        ("--fix_rec_crd -w 0.75", 0.75, 0.25),
    ]);
    line.case.operation = Operation::Interpolate(first, second);
    if line.case.schema.records[0] == 1 && line.random.bool() {
        let time = &line.case.schema.axes[0];
        let value = (time.value(0) + time.step / 4.0) * line.units_in_a_day();
        line.add(&format!("-i time,{value}"));
        line.case.operation = Operation::Interpolate(0.75, 0.25);
    } else {
        line.add(words);
    }
    line.files(0);
}

fn ncpdq(line: &mut Line) {
    line.shared("ncpdq", 0);
    line.case.operation = Operation::Pack;
    match line.random.u8(..6) {
        0 => line.add("-U"),
        1 | 2 => {
            line.add_one(&["-P all_new", "-P all_xst", "-P xst_new"]);
            line.add_one(&["", "", "-M flt_byt", "-M hgh_sht", "-M hgh_byt", "-M nxt_lsr"]);
        }
        _ => {
            let dims = line.dimensions(4);
            let reversed: Vec<_> = dims.iter().copied().filter(|_| line.random.one_in(3)).collect();
            let signed = |dim| format!("{}{dim}", if reversed.contains(dim) { "-" } else { "" });
            line.add(&format!("-a {}", dims.iter().map(signed).collect::<Vec<_>>().join(",")));
            line.case.operation = Operation::Permute(reversed);
        }
    }
    line.files(0);
}

fn ncatted(line: &mut Line) {
    line.start("ncatted");
    for _ in 0..line.random.usize(1..4) {
        let field = line.random.choice(&line.case.schema.fields[..2]).unwrap();
        let (name, ty) = (field.name, field.ty);
        let target = line.random.pick(&[name, name, "", "global", "^[m-v]"]);
        let attribute = line.random.pick(&["long_name", "note", "title", "fresh"]);
        let change = line.random.pick(&[
            "o,c,some text",
            "c,f,1.5,2",
            "o,s,3",
            "o,b,-3,4",
            "c,i,70000",
            "m,d,0.1",
            "d,,",
            "o,c,two\\nlines",
        ]);
        let code = ["b", "c", "s", "i", "f", "d", "ub", "us", "u", "ll", "ull"][ty as usize - 1];
        let edit = match line.random.u8(..8) {
            0 => format!("remark,{target},{},c, more", line.random.pick(&["a", "p", "n"])),
            1 => format!("_FillValue,{name},{},{code},111", line.random.pick(&["o", "m", "c"])),
            2 => format!("^l.*e$,{name},d,,"),
            3 => format!("units,lat|time,{},c, more", line.random.pick(&["a", "p", "n"])),
            _ => format!("{attribute},{target},{change}"),
        };
        line.add(&format!("-a '{edit}'"));
    }
    line.case.operation = Operation::EditAttributes;
    line.edited_files();
}

fn ncrename(line: &mut Line) {
    line.start("ncrename");
    let (field, axis, full) = (line.field(), line.dimensions(1)[0], line.full());
    let (variable, dim) = match line.random.u8(..6) {
        0 | 1 => (Some(field), None),
        2 => (None, Some(axis)),
        3 => (Some(axis), Some(axis)),
        4 => (Some(axis), None),
        _ => (None, None),
    };
    dim.inspect(|dim| line.add(&format!("-d {dim},renamed")));
    variable.inspect(|name| line.add(&format!("-v .{name},renamed")));
    if variable.is_none() || line.random.one_in(3) {
        line.add_one(&[
            "-v .absent,other",
            "-a .long_name,label",
            &format!("-a {full}@long_name,remark"),
            "-a global@title,name",
            "-g .coast,shore",
        ]);
    }
    line.case.operation = Operation::Rename { variable, dim };
    line.edited_files();
}

fn ncap2(line: &mut Line) {
    line.start("ncap2");
    line.add_one(&["-v", "-v", "-v -C", ""]);
    let script = Script::random(&line.case.schema, &mut line.random);
    line.add(&format!("-s '{script}'"));
    line.case.operation = Operation::Script(script);
    line.files(0);
}
