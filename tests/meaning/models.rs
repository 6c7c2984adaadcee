//! The ways in which models and tools write time.

use crate::gives;
use crate::support::Dir;

/// Records that hold 1 and 3 in January 2000, and 8 in February.
fn check(variables: &str, data: &str) -> Dir {
    let dir = Dir::new();
    let cdl = format!(
        "dimensions: Time = UNLIMITED; n = 19; nv = 2; variables: float v(Time); {variables} data: v = 1, 3, 8; {data}"
    );
    dir.ncgen("a.nc", "nc3", &cdl);
    gives(&dir, "ncra --by month --keep-partial a.nc", &[2., 8.], &[]);
    let stderr = dir.ok("ncks -O -d Time,2000-02,2000-02 a.nc out.nc").stderr;
    assert_eq!(dir.values("out.nc", "v"), [8.], "{variables}: {stderr}");
    dir
}

#[test]
fn wrf() {
    check(
        "char Times(Time, n);",
        r#"Times = "2000-01-30_00:00:00", "2000-01-31_00:00:00", "2000-02-01_00:00:00";"#,
    );
    check(
        r#"float XTIME(Time); :SIMULATION_START_DATE = "2000-01-30_00:00:00";"#,
        "XTIME = 0, 1440, 2880;",
    );
}

#[test]
fn mpas() {
    let dates = |days: [&str; 3]| days.map(|day| format!("\"2000-{day}_00:00:00\"")).join(", ");
    let (starts, ends) = (dates(["01-30", "01-31", "02-01"]), dates(["01-31", "02-01", "02-02"]));
    check("char xtime(Time, n);", &format!("xtime = {starts};"));
    check(
        "char xtime_startMonthly(Time, n); char xtime_endMonthly(Time, n);",
        &format!("xtime_startMonthly = {starts}; xtime_endMonthly = {ends};"),
    );
}

#[test]
fn fms() {
    let dir = check(
        r#"double Time(Time); Time:units = "days since 2000-01-01"; Time:calendar_type = "THIRTY_DAY_MONTHS";
           double average_T1(Time); average_T1:units = "days since 2000-01-01";
           double average_T2(Time); average_T2:units = "days since 2000-01-01";
           double average_DT(Time); average_DT:units = "days";"#,
        "Time = 28.5, 29.5, 30.5; average_T1 = 28, 29, 30; average_T2 = 29, 30, 31; average_DT = 1, 1, 1;",
    );
    for command in ["ncra", "ncwa"] {
        gives(&dir, &format!("{command} a.nc"), &[4.], &[]);
        let period =
            ["T1", "T2", "DT"].map(|end| dir.values("out.nc", &format!("average_{end}"))[0]);
        assert_eq!(period, [28., 31., 3.], "{command}");
    }
}

#[test]
fn cdo_and_multipliers() {
    check(
        r#"double Time(Time); Time:units = "day as %Y%m%d.%f";"#,
        "Time = 20000130.5, 20000131.5, 20000201.5;",
    );
    check(r#"double Time(Time); Time:units = "3 hours since 2000-01-30";"#, "Time = 0, 8, 16;");
}

#[test]
fn cam_marks_only_its_means() {
    let file = r#"double Time(Time); Time:units = "days since 2000-01-01"; Time:bounds = "tb"; double tb(Time, nv); :source = "CAM";"#;
    check(file, "Time = 29, 30, 31; tb = 28, 29, 29, 30, 30, 31;");
    check(
        &format!(r#"{file} v:cell_methods = "Time: mean";"#),
        "Time = 30, 31, 32; tb = 29, 30, 30, 31, 31, 32;",
    );
}
