//! Inputs in other units, and the units of results.

use crate::support::Dir;
use crate::{assert_labelled, gives, refuses, series};

const DIFFERENCE: &str = r#"v:units_metadata = "temperature: difference";"#;

/// One record for each input, a day apart.
fn inputs(files: &[(&str, &str, &str, &str)]) -> Dir {
    let dir = Dir::new();
    for (day, (name, units, more, value)) in files.iter().enumerate() {
        let units =
            if units.is_empty() { String::new() } else { format!("v:units = \"{units}\";") };
        series(&dir, name, &format!("double v(time); {units} {more}"), &day.to_string(), value, "");
    }
    dir
}

#[test]
fn every_operator_converts_to_the_first_input() {
    let dir = inputs(&[("k.nc", "K", "", "280"), ("c.nc", "degC", "", "16.85")]);
    for (command, expected) in [
        ("ncra", &[285.][..]),
        ("nces", &[285.]),
        ("ncrcat", &[280., 290.]),
        ("ncecat", &[280., 290.]),
        ("ncdiff", &[-10.]),
        ("ncflint -w 0.25", &[287.5]),
    ] {
        gives(&dir, &format!("{command} k.nc c.nc"), expected, &["c.nc", "degC"]);
        assert_labelled(&dir, r#"v:units = "K""#, true);
    }
    gives(&dir, "ncra c.nc k.nc", &[11.85], &["k.nc", "degC"]);
    gives(&dir, "ncra --as-stored k.nc c.nc", &[148.425], &[]);
    gives(&dir, "NCOPS_AS_STORED=1 ncra k.nc c.nc", &[148.425], &[]);
    refuses(&dir, "NCOPS_AS_STORED=yes ncra k.nc c.nc", &["NCOPS_AS_STORED", "1 or 0"]);

    dir.ok("cp c.nc all.nc; ncap2 -s 'time+=5' k.nc later.nc; ncrcat --rec_apn later.nc all.nc");
    crate::support::assert_close(&dir.values("all.nc", "v"), &[16.85, 6.85], 1e-9);
}

#[test]
fn a_script_passes_the_setting_to_its_operators() {
    let dir = inputs(&[("k.nc", "K", "", "280"), ("c.nc", "degC", "", "20")]);
    dir.write(
        "run.sh",
        "ncdiff -O k.nc c.nc a.nc\nNCOPS_AS_STORED=1 ncdiff -O k.nc c.nc b.nc\n\
         export NCOPS_AS_STORED=1\nncdiff -O k.nc c.nc d.nc\nunset NCOPS_AS_STORED\nncdiff -O k.nc c.nc e.nc\n",
    );
    let results = || ["a.nc", "b.nc", "d.nc", "e.nc"].map(|file| dir.values(file, "v")[0].round());
    for launcher in ["", "mpirun --oversubscribe -n 2"] {
        dir.ok(&format!("rm -f [abde].nc; {launcher} ncrun run.sh"));
        assert_eq!(results(), [-13., 260., 260., -13.], "{launcher}");
    }
    dir.ok("NCOPS_AS_STORED=1 ncrun --resume run.sh");
    assert_eq!(results(), [260., 260., 260., -13.]);
}

#[test]
fn rain_converts_between_a_depth_and_a_mass() {
    let dir = inputs(&[("a.nc", "mm/day", "", "4.32"), ("b.nc", "kg m-2 s-1", "", "1e-4")]);
    gives(&dir, "nces a.nc b.nc", &[6.48], &["kg m-2 s-1"]);
}

#[test]
fn differences_of_temperature_convert_by_scale_alone() {
    let dir = inputs(&[
        ("k.nc", "K", "", "280"),
        ("c.nc", "degC", "", "10"),
        ("dk.nc", "K", DIFFERENCE, "2"),
        ("df.nc", "degF", DIFFERENCE, "9"),
    ]);
    for (command, expected, units, is_difference) in [
        ("nces dk.nc df.nc", 3.5, "K", true),
        ("ncbo -y add c.nc df.nc", 15., "degC", false),
        ("ncbo -y add df.nc c.nc", 15., "degC", false),
        ("ncdiff k.nc df.nc", 275., "K", false),
        ("ncdiff dk.nc df.nc", -3., "K", true),
    ] {
        gives(&dir, command, &[expected], &["degF"]);
        assert_labelled(&dir, &format!("v:units = \"{units}\""), true);
        assert_labelled(&dir, "temperature: difference", is_difference);
    }
    gives(&dir, "ncbo -y add k.nc c.nc", &[290.], &[]);
    for command in ["ncdiff k.nc k.nc", "nces -y std k.nc k.nc"] {
        gives(&dir, command, &[0.], &[]);
        assert_labelled(&dir, "temperature: difference", true);
    }
    gives(&dir, "ncap2 -s 'v=udunits(v,\"degF\")' dk.nc", &[3.6], &[]);
}

#[test]
fn units_that_cannot_be_compared() {
    let dir = inputs(&[
        ("k.nc", "K", "", "2"),
        ("m.nc", "m", "", "4"),
        ("psu.nc", "psu", "", "6"),
        ("none.nc", "", "", "8"),
    ]);
    for command in ["ncra", "nces", "ncrcat", "ncdiff", "ncflint"] {
        refuses(&dir, &format!("{command} k.nc m.nc"), &["v", "\"K\"", "\"m\"", "--as-stored"]);
    }
    gives(&dir, "nces k.nc psu.nc", &[4.], &["psu"]);
    gives(&dir, "nces k.nc none.nc", &[5.], &[]);
}

#[test]
fn a_label_that_the_data_contradict_is_refused() {
    let dir = inputs(&[
        ("stale.nc", "K", "", "12"),
        ("c.nc", "degC", "", "11"),
        ("flux.nc", "kg m-2 s-1", "", "3"),
        ("rain.nc", "mm/day", "", "2"),
    ]);
    for files in ["stale.nc c.nc", "flux.nc rain.nc"] {
        for command in ["ncdiff", "nces", "ncra"] {
            refuses(&dir, &format!("{command} {files}"), &["ncatted", "--as-stored"]);
        }
        gives(&dir, &format!("ncdiff --as-stored {files}"), &[1.], &[]);
    }
}

#[test]
fn results_get_the_units_that_they_have() {
    let dir =
        inputs(&[("a.nc", "m s-1", "", "6"), ("b.nc", "m s-1", "", "2"), ("s.nc", "s", "", "3")]);
    for (command, expected, units) in [
        ("ncbo -y mlt a.nc s.nc", 18., "m"),
        ("ncbo -y dvd a.nc b.nc", 3., "1"),
        ("ncra -y var a.nc b.nc", 8., "m2 s-2"),
        ("nces -y avgsqr a.nc b.nc", 20., "m2 s-2"),
        ("ncra -y rms a.nc a.nc", 6., "m s-1"),
    ] {
        gives(&dir, command, &[expected], &[]);
        assert_labelled(&dir, &format!("v:units = \"{units}\""), true);
    }
}
