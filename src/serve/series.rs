//! Which of a set of like files follow each other in time.

use std::cmp::Reverse;
use std::collections::BTreeMap;

/// Sorts `files` into series, by the first and last date of each. A file that joins others, or is cut
/// from one, stands apart from them. Files of the same times, as an ensemble's members, form none.
pub fn into_series<F, D: Copy + Ord>(
    files: Vec<F>,
    span: &impl Fn(&F) -> Option<(D, D)>,
) -> Vec<Vec<F>> {
    let (mut dated, undated): (Vec<_>, Vec<_>) =
        files.into_iter().partition(|it| span(it).is_some());
    let mut series: Vec<_> = undated.into_iter().map(|file| vec![file]).collect();
    let span = |file: &F| span(file).expect("it is dated");
    while !dated.is_empty() {
        let (mut earliest_end, mut latest_start) = (BTreeMap::new(), BTreeMap::new());
        for (start, end) in dated.iter().map(span) {
            earliest_end.entry(start).and_modify(|it: &mut D| *it = end.min(*it)).or_insert(end);
            latest_start.entry(end).and_modify(|it: &mut D| *it = start.max(*it)).or_insert(start);
        }
        let joins_others = |(start, end)| earliest_end[&start] < end && start < latest_start[&end];
        let mut parts;
        (dated, parts) = dated.into_iter().partition(|file| joins_others(span(file)));
        parts.sort_by_key(|file: &F| (span(file).0, Reverse(span(file).1)));
        let has_members = parts.windows(2).any(|pair| span(&pair[0]) == span(&pair[1]));
        let mut run: Vec<F> = Vec::new();
        for file in parts {
            match has_members || run.last().is_some_and(|last| span(&file).1 <= span(last).1) {
                true => series.push(vec![file]),
                false => run.push(file),
            }
        }
        series.extend(Some(run).filter(|run| !run.is_empty()));
    }
    series
}

#[cfg(test)]
mod tests {
    #[test]
    fn joined_files_and_excerpts_stand_apart() {
        let grouped = |spans: &[(u8, u8)]| {
            let mut series = super::into_series(spans.to_vec(), &|span| Some(*span));
            series.sort();
            series
        };
        let (a, b, c, d) = ((1, 2), (3, 6), (6, 7), (8, 9));
        assert_eq!(grouped(&[d, a, (1, 9), c, b]), [vec![a, b, c, d], vec![(1, 9)]]);
        assert_eq!(
            grouped(&[a, b, c, d, (1, 6), (6, 9)]),
            [vec![a, b, c, d], vec![(1, 6), (6, 9)]]
        );
        assert_eq!(grouped(&[a, b, (3, 4), d]), [vec![a, b, d], vec![(3, 4)]]);
        assert_eq!(grouped(&[a, a, b]), [[a], [a], [b]]);
    }
}
