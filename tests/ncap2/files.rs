//! Where scripts come from and where results go.

use crate::support::Dir;
use crate::{compute, sample, statements};

#[test]
fn a_lone_file_is_made_then_edited() {
    let dir = Dir::new();
    dir.ok("ncap2 -s 'a=1' f.nc; ncap -s 'b=a+1' -s 'a@note=\"x\"' f.nc");
    assert_eq!(dir.values("f.nc", "b"), [2.0]);
    let before = std::fs::read(dir.path("f.nc")).unwrap();
    assert_eq!(dir.ok("ncap2 -s 'print(b)' f.nc").stdout, "b = 2 \n\n");
    dir.refuses("ncap2 -O -s 'c=b' f.nc", &["no variable b", "-O"]);
    assert_eq!(std::fs::read(dir.path("f.nc")).unwrap(), before);
    dir.ok("ncap2 -O -h -s 'c=3' f.nc");
    assert_eq!(dir.dump("-h", "f.nc"), "variables:\n\tint c ;\n}\n");
}

#[test]
fn editing_in_place_keeps_everything_else() {
    for kind in ["nc3", "nc4"] {
        let dir = sample(kind);
        let before = dir.dump("-h", "in.nc");
        dir.ok("ncap2 -h -v -s 'T@units=\"degC\"; I@codes.ram_delete(); @title.ram_delete(); q=lon' in.nc");
        let header = dir.dump("-h", "in.nc");
        assert!(header.contains("T:units = \"degC\"") && header.contains("float q(lon)"));
        assert!(!header.contains("codes") && !header.contains("title"));

        let dir = sample(kind);
        dir.ok("ncap2 -h -s 'where(T>7) T=0; h=h*2' in.nc");
        assert_eq!(statements(&dir.dump("-h", "in.nc")), statements(&before));
        assert_eq!(dir.values("in.nc", "T")[6..], [7.0, 0.0, -99.0, 0.0, 0.0, -99.0]);
        assert_eq!(dir.ok("ncap2 -s 'S=S*1.25; P=P/8; B[lon]=B/8.0' in.nc").stderr, "");
        assert_eq!(dir.values("in.nc", "S"), [1.25, 2.5, 3.75]);
        assert_eq!(dir.values("in.nc", "P"), [1.375, -1.0, 1.625]);
        assert_eq!(dir.values("in.nc", "B"), [12.5, -0.375, 0.0]);
    }
}

#[test]
fn appending_sees_both_files() {
    let dir = sample("nc3");
    dir.ok("ncap2 -s 'k=5' f.nc; ncap2 -A -v -s 'z=lon*k' in.nc f.nc; ncap2 -A -v -s 'y=z+S; z=z/k' in.nc f.nc");
    assert_eq!(dir.values("f.nc", "y"), [1.0, 452.0, 903.0]);
    assert_eq!(dir.values("f.nc", "z"), dir.values("f.nc", "lon"));
    dir.refuses("ncap2 -s 'a=1' in.nc f.nc", &["exists", "-O"]);
}

#[test]
fn includes_nest_and_are_searched_for() {
    let dir = sample("nc3");
    dir.write(
        "outer.nco",
        "\u{feff}// constants\r\n#include \"inner.nco\"\r\nb=pi*\\\r\n2; @t=\"x\"  \r\n",
    );
    dir.ok("mkdir lib; echo '*pi=3.5;' > lib/inner.nco; NCO_PATH=:lib ncap2 -s 'a=1' -S outer.nco in.nc out.nc");
    assert_eq!(dir.values("out.nc", "b"), [7.0]);
    dir.refuses("ncap2 -O -S outer.nco in.nc out.nc", &["line 2 of outer.nco", "inner.nco"]);
}

#[test]
fn results_keep_their_ancestors_storage_and_groups_are_copied() {
    let dir = Dir::new();
    let cdl = "dimensions: t = 4; x = 2;
        variables: float a(t, x); a:_ChunkSizes = 2, 1; a:_DeflateLevel = 3; data: a = 1, 2, 3, 4, 5, 6, 7, 8;
        group: g { variables: int n; data: n = 7; }";
    dir.ncgen("in.nc", "nc4", cdl);
    compute(&dir, "b=a*2; c=a.avg($x)");
    let header = dir.dump("-hs", "out.nc");
    for line in ["b:_ChunkSizes = 2, 1", "b:_DeflateLevel = 3", "c:_ChunkSizes = 2 ;"] {
        assert!(header.contains(line), "{line} is not in {header}");
    }
    dir.ok("ncap2 -O -s 'b=a' in.nc out.nc");
    assert_eq!(dir.values("out.nc", "g/n"), [7.0]);
}

#[test]
fn functions_are_listed() {
    let listed = Dir::new().ok("ncap2 -f").stdout;
    assert!(listed.contains("make_bounds()\n") && listed.contains("gsl_sf_gamma()\n"));
}

#[test]
fn scripts_are_read_as_editors_save_them() {
    let dir = sample("nc3");
    let text = "// In °C\na=1; /* ° */\na@note=\"two\nlines\";\n";
    let latin = |text: &str| text.chars().map(|c| c as u8).collect::<Vec<_>>();
    let wide = |bytes: fn(u16) -> [u8; 2]| {
        format!("\u{feff}{text}").encode_utf16().flat_map(bytes).collect()
    };
    let run = |arguments: &str| {
        dir.ok(&format!("ncap2 -O -h -v {arguments} in.nc out.nc"));
        dir.dump("", "out.nc")
    };
    dir.write("s.nco", text);
    let clean = run("-S s.nco");
    assert!(clean.contains("a = 1") && clean.contains("two\\n"), "{clean}");
    for saved in [
        latin(text),
        format!("\u{feff}{text}").into_bytes(),
        wide(u16::to_le_bytes),
        wide(u16::to_be_bytes),
        text.replace('\n', "\r\n").into_bytes(),
        text.replace('\n', "\r").into_bytes(),
    ] {
        dir.write("s.nco", saved);
        assert_eq!(run("-S s.nco"), clean);
        assert_eq!(run("-s '#include \"s.nco\"'"), clean);
    }
    dir.write("s.nco", latin(text));
    assert_eq!(run("-s \"$(cat s.nco)\""), clean);

    for script in ["a=1;\ra@units=\"°C\";", "a=1;\n'té'=2;", "a=1;\nté=2;"] {
        dir.write("s.nco", latin(script));
        dir.refuses(
            "ncap2 -O -S s.nco in.nc out.nc",
            &["line 2 of s.nco", "save the script as UTF-8"],
        );
    }
}
