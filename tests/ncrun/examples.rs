//! The scripts in `examples`.

use crate::support::Dir;

const EXAMPLES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/examples");

/// The intercomparison's numbers, from the inputs alone.
const REFERENCE: &str = r#"
import glob, netCDF4, numpy as np, scipy.stats
def read(path, name): return np.array(netCDF4.Dataset(path)[name][:], dtype=float)
def shares(centres, edges, measure, shifts):
    half = abs(centres[1] - centres[0]) / 2
    ends = [[(centres + side * half + shift).clip(edges[:-1, None], edges[1:, None]) for side in (-1, 1)] for shift in shifts]
    return sum(measure(high) - measure(low) for low, high in ends) / np.diff(measure(edges))[:, None]
def regridded(path):
    rows = shares(read(path, "lat"), np.linspace(-90, 90, 31), lambda it: np.sin(np.radians(it)), [0])
    columns = shares(read(path, "lon"), np.linspace(0, 360, 61), lambda it: it, [0, 360])
    return rows @ read(path, "tas")[12:-12].reshape(100, 12, *rows.shape[1:], -1).mean(1) @ columns.T
models, lat, lon = [regridded(path) for path in sorted(glob.glob("in/*.nc"))], np.arange(-87, 90, 6), np.arange(3, 360, 6)
warming = np.mean([tas[-20:].mean(0) - tas[:20].mean(0) for tas in models], 0)
# NCO takes the cells' sides for great circles.
TOLERANCES = {"ours": 2e-4, "nco": 5e-3}
for out, tolerance in TOLERANCES.items():
    np.testing.assert_allclose(read(f"{out}/warming.nc", "tas"), warming, atol=tolerance)
for region in ("global", "california"):
    members = []
    for tas in models:
        weight = np.cos(np.radians(lat))[:, None] * np.ones(lon.size)
        if region == "california":
            weight *= ((lat >= 32) & (lat <= 42))[:, None] * ((lon >= 235) & (lon <= 246))
        annual = (tas * weight).sum((1, 2)) / weight.sum()
        members.append(annual - annual[:20].mean())
    mean = np.mean(members, 0)
    t = scipy.stats.ttest_ind(mean[-20:], mean[:20], equal_var=False).statistic
    for out, tolerance in TOLERANCES.items():
        assert (read(f"{out}/{region}_mean.nc", "year") == np.arange(2000, 2100)).all()
        np.testing.assert_allclose(read(f"{out}/{region}_mean.nc", "tas"), mean, atol=tolerance)
        np.testing.assert_allclose(read(f"{out}/{region}_spread.nc", "tas"), np.std(members, 0, ddof=1), atol=tolerance)
        np.testing.assert_allclose(read(f"{out}/{region}_ttest.nc", "t"), t, rtol=1e-3)
"#;

#[test]
fn the_intercomparison_agrees_with_numpy_and_with_nco() {
    let dir = Dir::new();
    let ncrun = "XDG_CACHE_HOME=$PWD/cache ncrun";
    dir.ok(&format!("MODELS=3 {ncrun} {EXAMPLES}/synthetic.sh in 4"));
    let ours = dir.ok(&format!("ROWS=30 {ncrun} {EXAMPLES}/intercomparison.sh ours in"));
    // On two threads, NCO now and then makes a map of zeros.
    let theirs =
        dir.peer(&format!("OMP_THREAD_LIMIT=1 ROWS=30 bash {EXAMPLES}/intercomparison.sh nco in"));
    assert_eq!((ours.stdout, ours.stderr), (theirs.stdout, String::new()));
    dir.python(REFERENCE);
    for name in ["global", "california", "warming"] {
        assert!(dir.path(&format!("ours/{name}.png")).exists(), "{name}");
    }
}
