//! Abbreviations that are unique in NCO, and that what ncops adds would make ambiguous.

use super::{Command, Flag, FlagOrigin};

/// ncops takes each spelling of a shared flag in every operator, and NCO does not. These are the
/// ones that bear on a prefix, each with the operators of NCO that lack it. No name means all.
const LACKING: [(&str, &str); 10] = [
    ("netcdf4_classic quantize_algorithm", ""),
    ("baa bit_alg", "ncap2 ncbo ncecat nces ncflint ncpdq ncra ncrcat ncwa"),
    ("ensemble_file ensemble_group intersection no-clobber", "nces ncra ncrcat"),
    ("union unn", "nces ncra ncrcat ncwa"),
    ("no_clb no_clobber", "ncap2 ncatted ncbo ncecat ncflint ncpdq ncrename"),
    ("noclobber no-clobber no_tmp_fl", "ncatted ncrename"),
    ("classic precision_preserving_compression", "ncap2"),
    (
        "extrapolation_method extrapolation_type interpolation_method interpolation_type mpas_depth mpas_fl \
         preserve preserve_statistic preserved_statistic retain_surface_pressure rtn_sfc_prs \
         vertical_coordinate_name xtr_mth",
        "ncks",
    ),
    ("revision", "ncatted"),
    ("retain", "ncrename"),
];

/// Each such prefix with NCO's flag, of which it becomes an exact alias.
pub(super) fn kept_prefixes(command: &Command) -> Vec<(&'static str, &'static Flag)> {
    let applies =
        |names: &str| names.is_empty() || names.split(' ').any(|name| name == command.name());
    let lacking = LACKING.iter().filter(|(_, operators)| applies(operators));
    let lacking: Vec<&str> = lacking.flat_map(|(longs, _)| longs.split(' ')).collect();
    let spellings = command.flags().flat_map(|flag| flag.longs().map(move |long| (long, flag)));
    let (theirs, ours): (Vec<_>, Vec<_>) = spellings
        .partition(|(long, flag)| flag.origin == FlagOrigin::Nco && !lacking.contains(long));
    let mut kept = Vec::new();
    for (long, _) in &ours {
        for prefix in (1..long.len()).map(|length| &long[..length]) {
            let mut rivals = theirs.iter().filter(|(long, _)| long.starts_with(prefix));
            let Some(&(_, first)) = rivals.next() else { break };
            let is_unique = rivals.all(|(_, other)| other.names == first.names);
            let is_new = || theirs.iter().chain(&ours).chain(&kept).all(|it| it.0 != prefix);
            if is_unique && is_new() {
                kept.push((prefix, first));
            }
        }
    }
    kept
}
