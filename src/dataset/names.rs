//! Suggestions for a mistyped name.

/// `"; did you mean a or b?"` for the known names nearest to `typed`, or `""` if none is near.
pub fn did_you_mean<S: AsRef<str>>(typed: &str, known: impl IntoIterator<Item = S>) -> String {
    let typed = typed.to_lowercase();
    let mut near: Vec<(usize, String)> = known
        .into_iter()
        .filter_map(|name| {
            let lower = name.as_ref().to_lowercase();
            let distance = strsim::osa_distance(&typed, &lower);
            let shortest = typed.len().min(lower.len());
            let abbreviates =
                shortest > 1 && (lower.starts_with(&typed) || typed.starts_with(&lower));
            (abbreviates || distance <= shortest.div_ceil(3))
                .then(|| (distance, name.as_ref().to_owned()))
        })
        .collect();
    near.sort();
    near.dedup();
    let names: Vec<String> = near.into_iter().take(3).map(|(_, name)| name).collect();
    if names.is_empty() { String::new() } else { format!("; did you mean {}?", names.join(" or ")) }
}

/// For each name in `part`, its axis in `whole`; `None` if one is absent. Repeats pair off in order.
pub fn match_axes<T: PartialEq>(part: &[T], whole: &[T]) -> Option<Vec<usize>> {
    let mut axes = Vec::new();
    for name in part {
        axes.push((0..whole.len()).find(|axis| whole[*axis] == *name && !axes.contains(axis))?);
    }
    Some(axes)
}
