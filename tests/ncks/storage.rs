//! Formats, types, chunks, compression and quantization.

use crate::inputs::model;
use crate::support::Dir;

/// The lines of `ncdump -hs` that tell how variables are stored.
fn layout(dir: &Dir, file: &str) -> Vec<String> {
    let names = ["_ChunkSizes", "_DeflateLevel", "_Shuffle", "_Filter", "_Fletcher32"];
    let header = dir.dump("-hs", file);
    let mut lines: Vec<_> = header
        .lines()
        .filter(|line| names.iter().any(|name| line.contains(name)))
        .map(|line| line.trim().to_owned())
        .collect();
    lines.sort();
    lines
}

fn gridded(kind: &str, attributes: &str) -> Dir {
    let dir = Dir::new();
    let variables = "float a(time,lat,lon); float b(lat,lon); float c(lev,lat,lon); int small(lev); int scalar;";
    let cdl = format!(
        "dimensions: time=UNLIMITED; lat=40; lon=64; lev=5; variables: int time(time); {variables} {attributes} data: time=1,2,3,4;"
    );
    dir.ncgen("in.nc", kind, &cdl);
    dir
}

#[test]
fn every_format_is_written() {
    let dir = model();
    let formats = [
        ("-3", "classic"),
        ("-6", "64-bit offset"),
        ("--64", "64-bit offset"),
        ("-5", "cdf5"),
        ("-7", "netCDF-4 classic model"),
        ("-3 -4", "netCDF-4"),
        ("-4 --fl_fmt=64bit_data", "cdf5"),
    ];
    for (flags, kind) in formats {
        assert_eq!(dir.after(&format!("{flags} in.nc"), "tas"), dir.values("in.nc", "tas"));
        assert_eq!(dir.peer("ncdump -k out.nc").stdout.trim(), kind);
    }
}

#[test]
fn types_that_a_format_lacks_are_converted() {
    let dir = Dir::new();
    dir.ncgen(
        "in.nc",
        "nc4",
        r#"dimensions: x=2; r=UNLIMITED; s=UNLIMITED;
        variables: ubyte ub(x); ub:_FillValue=255UB; ub:a=1US; ushort us(x); uint ui(x); int64 il(x); string il:t="a";
          int64 gappy(x); gappy:_FillValue=-9223372036854775806LL; gappy:far=5000000000LL; int64 big(x); string text(x); int f(r); int g(s);
        data: ub=200,_; us=1,60000; ui=1,2; il=-1,3; gappy=1,_; big=1,5000000000; text="a","bcd"; f=1; g=1;"#,
    );
    dir.agrees_with_nco("-v ub,us,ui,il in.nc", &["-3", "-5", "-7"]);

    dir.ok("ncks -3 -v gappy,text in.nc out.nc");
    let dump = dir.dump("", "out.nc");
    for line in [
        "gappy = 1, _ ;",
        "gappy:far = 5000000000. ;",
        "char text(x, sng_lng_3) ;",
        "\"a\",\n  \"bcd\" ;",
    ] {
        assert!(dump.contains(line), "{line} is not in {dump}");
    }
    dir.refuses("ncks -3 -v big in.nc big.nc", &["big", "5000000000"]);
    dir.refuses("ncks -3 -v f,g in.nc two.nc", &["r and s", "--fix_rec_dmn"]);
    assert!(!dir.path("big.nc").exists());
}

#[test]
fn chunks_and_compression_are_kept() {
    let dir = gridded(
        "nc4",
        "a:_ChunkSizes=2,8,16; a:_DeflateLevel=2; b:_ChunkSizes=4,4; c:_Fletcher32=\"true\";",
    );
    dir.ok("ncks in.nc out.nc; ncks -v a -d lat,0,2 in.nc cut.nc");
    assert_eq!(layout(&dir, "out.nc"), layout(&dir, "in.nc"));
    assert!(layout(&dir, "cut.nc").contains(&"a:_ChunkSizes = 2, 3, 16 ;".to_owned()));
}

#[test]
fn policies_maps_and_codecs_give_nco_s_layout() {
    let dir = gridded("nc3", "");
    for flags in [
        "--cnk_plc=all",
        "--cnk_plc=g3d -L 3",
        "--cnk_plc=uck",
        "--cnk_plc=xpl --cnk_dmn lev,2",
        "--cnk_plc=r1d --cnk_dmn time,100",
        "--cnk_plc=g3d --cnk_dmn time,3 --cnk_dmn lat,8",
        "--cnk_plc=g2d --cnk_map=scl --cnk_scl=20",
        "--cnk_map=prd --cnk_scl=20",
        "--cnk_map=dmn --fix_rec_dmn time",
        "--cnk_map=rew --cnk_byt=5000 --fix_rec_dmn time",
        "--cnk_plc=all --cnk_min=1",
        "--cnk_map=rd1 --cmp='shf|zst,2'",
        "--cnk_map=rd1 --cmp='f32|dfl'",
    ] {
        dir.ok(&format!("ncks -O -4 {flags} in.nc ours.nc"));
        dir.peer(&format!("ncks -O -4 {flags} in.nc theirs.nc"));
        assert_eq!(layout(&dir, "ours.nc"), layout(&dir, "theirs.nc"), "{flags}");
    }
    dir.ok("ncks -L 0 ours.nc zero.nc; ncks --cmp=none ours.nc none.nc");
    for file in ["zero.nc", "none.nc"] {
        assert!(layout(&dir, file).iter().all(|line| line.contains("_ChunkSizes")));
    }
}

#[test]
fn header_padding_is_left_free() {
    let dir = model();
    dir.ok("ncks -h in.nc tight.nc; ncks -h --hdr_pad=4000 in.nc padded.nc");
    let size = |name| dir.path(name).metadata().unwrap().len();
    assert!(size("padded.nc") >= size("tight.nc") + 4000);
    assert_eq!(dir.dump("", "padded.nc"), dir.dump("", "tight.nc"));
}

#[test]
fn quantization_gives_nco_s_values_and_attributes() {
    let mut random = fastrand::Rng::with_seed(5);
    let mut numbers = |count| {
        let number = |_| format!("{:e}", (random.f64() - 0.5) * 10_f64.powi(random.i32(-6..7)));
        (0..count).map(number).collect::<Vec<_>>().join(",")
    };
    let dir = Dir::new();
    let cdl = format!(
        "dimensions: y=5; x=7; variables: float x(x); float a(y,x); a:_FillValue=-999.9f; double b(y,x); int i(y);
        data: x={}; a=_,0,{}; b={}; i=1234,5678,-150,250,49;",
        numbers(7), numbers(33), numbers(35)
    );
    dir.ncgen("in.nc", "nc4", &cdl);
    let algorithms = ["gbr", "btr", "btg", "shv", "set", "bgr"]
        .map(|name| format!("--qnt_alg={name} --ppc default=3"));
    let others = ["--ppc a,i=.1", "--ppc i,b=.-2", "--ppc x=2#b=9", "--ppc default=2 --ppc a=8"];
    for flags in algorithms.iter().map(String::as_str).chain(others) {
        dir.ok(&format!("ncks -O -h {flags} in.nc ours.nc"));
        dir.peer(&format!("ncks -O -h {flags} in.nc theirs.nc"));
        let dump = |file| {
            dir.dump("-p 9,17", file)
                .replace(concat!("ncops version ", env!("CARGO_PKG_VERSION")), "NCO version 5.3.6")
        };
        assert_eq!(dump("ours.nc"), dump("theirs.nc"), "{flags}");
    }
    assert_eq!(dir.after("--cmp='gbr,3|dfl' in.nc", "a"), dir.after("--ppc default=3 in.nc", "a"));
}

#[test]
fn mistakes_are_named() {
    let dir = model();
    dir.refuses("ncks -4 -L 10 in.nc out.nc", &["0 to 9"]);
    dir.refuses("ncks -4 --cmp=zfp in.nc out.nc", &["zfp", "zstd"]);
    dir.refuses("ncks -4 --cnk_dmn lat in.nc out.nc", &["DIM,SIZE"]);
    dir.refuses("ncks --ppc tsa=3 in.nc out.nc", &["did you mean tas"]);
    dir.refuses("ncks --ppc tas=0 in.nc out.nc", &["significant digits"]);
    assert!(dir.ok("ncks -L 1 in.nc out.nc").stderr.contains("-4"));
}

#[track_caller]
fn assert_nco_s_layout(dir: &Dir, command: &str) {
    assert_eq!(dir.ok(&format!("{command} -O ours.nc")).stderr, "", "{command}");
    dir.peer(&format!("{command} -O theirs.nc"));
    assert_eq!(layout(dir, "ours.nc"), layout(dir, "theirs.nc"), "{command}");
}

#[test]
fn fixing_and_stacking_records_give_nco_s_chunks() {
    let series = "double ends(time,lev); float series(time); float d(time,lev,lat,lon);
        float place(lat,lon); a:coordinates=\"place\";";
    let chunked = format!("{series} a:_ChunkSizes=2,8,16; b:_ChunkSizes=4,4; small:_ChunkSizes=2;");
    for dir in [gridded("nc3", series), gridded("nc4", series), gridded("nc4", &chunked)] {
        for command in [
            "ncks -4 --fix_rec_dmn time in.nc",
            "ncks -7 -L 1 --fix_rec_dmn all in.nc",
            "ncks -4 --fix_rec_dmn time -d lat,0,4 in.nc",
            "ncecat -4 in.nc in.nc",
            "ncecat -4 -L 1 in.nc in.nc in.nc",
        ] {
            assert_nco_s_layout(&dir, command);
        }
    }
}

#[test]
fn a_chunk_size_may_be_for_the_dimension_at_one_path() {
    let dir = Dir::new();
    dir.ncgen(
        "in.nc",
        "nc4",
        "dimensions: y=40; x=64; variables: float a(y,x); a:_ChunkSizes=20,32;
         group: g { dimensions: y=50; z=60; variables: float b(y,x); b:_ChunkSizes=25,16; float c(z,x); }",
    );
    for flags in ["/y,7", "/g/y,7", "/g/y,7 -G top", "y,9 --cnk_dmn /g/y,7", "y,9 --cnk_dmn y,7"] {
        assert_nco_s_layout(&dir, &format!("ncks --cnk_dmn {flags} in.nc"));
    }
    let stderr = dir.ok("ncks --cnk_dmn /g/z,6 --cnk_dmn /g/x,7 in.nc out.nc").stderr;
    assert!(stderr.contains("no dimension /g/x"), "{stderr}");
    assert!(layout(&dir, "out.nc").contains(&"c:_ChunkSizes = 6, 64 ;".to_owned()));
}
