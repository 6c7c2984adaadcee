//! Damaged and random scripts either run or are refused at a place. None panics.

use fastrand::Rng;
use ncops::exec::preview;
use ncops::expression::{Script, function_list};
use ncops::io::Files;
use ncops::ops::request::Request;
use ncops::ops::{Context, Operator};
use ncops::plan::Step;

use crate::sample;
use crate::support::Dir;

const SCRIPTS: [&str; 4] = [
    "a [ lat , lon ] = lat * 2.5f + lon ; a ( 0 , : : 2 ) += { 1 , 2 } ; a@top = a . max ( $lon ) ;",
    "where ( T > 2 && ! I ) { T = - T ^ 2 ; } elsewhere T = T@_FillValue ; b = S > 1 ? 1ub : 'h' ;",
    "* s = 0ll ; if ( one ) s ++ ; else { s = \"x\"s ; } @p = \"S\" ; * @p %= 2 ; print ( s , \"%d\" ) ; // é",
    "defdim ( \"n\" , $len . size ) ; c = array ( 1 , 2 , / $n , $nv / ) ; d = sort ( C , & m ) ; /* x */",
];
const ARGUMENTS: [&str; 24] = [
    "T",
    "D",
    "Z",
    "I",
    "B",
    "P",
    "C",
    "h",
    "time",
    "lon",
    "none",
    "T(:,0,1:2)",
    "I@codes",
    "@title",
    "$lon",
    "$0",
    "$nv",
    "&m",
    "0",
    "-2.5",
    "nan",
    "18446744073709551615ull",
    "\"%g\"",
    "{\"a\"s,\"\"s}",
];

/// Plans the script, and computes whatever needs no earlier stage.
fn attempt(dir: &Dir, text: &str) {
    let request = Request {
        inputs: vec![dir.path("in.nc")],
        output: Some(dir.path("out.nc")),
        ..Request::default()
    };
    let script =
        Script { request, inline: vec![text.into()], only_defined: true, ..Script::default() };
    let files = Files::default();
    println!("{text}");
    match script.plan(&Context::new(files.clone())) {
        Ok(plan) if matches!(plan.steps[..], [Step::Write(_)]) => {
            for output in preview(plan, &files).unwrap() {
                for var in 0..output.header.variables.len() {
                    let read = output.field(var).unwrap().read_all();
                    let elements: usize = output.header.shape(var).iter().product();
                    assert!(read.is_err() || read.is_ok_and(|values| values.len() == elements));
                }
            }
        }
        Ok(_) => {}
        Err(error) => {
            let message = format!("{error:#}");
            assert!(message.contains("of the script: ") || message.contains("out.nc"), "{message}");
        }
    }
}

#[test]
fn damaged_scripts() {
    let (dir, mut random) = (sample("nc5"), Rng::with_seed(1));
    let all: Vec<&str> = SCRIPTS.iter().flat_map(|script| script.split(' ')).collect();
    for _ in 0..2500 {
        let mut words: Vec<&str> = random.choice(SCRIPTS).unwrap().split(' ').collect();
        for _ in 0..random.usize(1..3) {
            let (at, other) = (random.usize(..words.len()), *random.choice(&all).unwrap());
            match random.usize(..3) {
                0 => drop(words.remove(at)),
                1 => words.insert(at, other),
                _ => words[at] = other,
            }
        }
        let mut text: Vec<char> =
            words.join(random.choice(["", " ", "\n"]).unwrap()).chars().collect();
        if random.usize(..4) == 0 {
            let at = random.usize(..text.len());
            text[at] = random.choice("\"'\\#@$.e\0\r“é9".chars().collect::<Vec<_>>()).unwrap();
            text.truncate(random.usize(at..=text.len()));
        }
        attempt(&dir, &text.into_iter().collect::<String>());
    }
}

#[test]
fn any_function_of_any_arguments() {
    let (dir, mut random) = (sample("nc5"), Rng::with_seed(2));
    for name in function_list().lines().map(|line| line.trim_end_matches("()")) {
        for _ in 0..25 {
            let count = random.choice([1, 1, 2, 2, 3]).unwrap();
            let arguments: Vec<_> = (0..count).map(|_| random.choice(ARGUMENTS).unwrap()).collect();
            let target = random.choice(["r", "@r", "r[lat,lon]", "*r", "T(0,0,:)"]).unwrap();
            attempt(
                &dir,
                &format!("defdim(\"e\",0); *none[e]=0; {target}={name}({})", arguments.join(",")),
            );
        }
    }
}
