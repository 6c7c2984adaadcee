//! The loops of a sum, which each instruction set compiles around its own steps.

/// Expects `Sixteen` doubles with `splat`, `load_sixteen`, `store_sixteen` and `fold`, and a `Tester`.
macro_rules! loops {
    ($features:literal) => {
        #[derive(Clone, Copy)]
        struct Sums {
            values: Sixteen,
            weights: Sixteen,
        }

        #[target_feature(enable = $features)]
        pub fn add<S: Sample>(states: &mut [f64], block: &KernelBlock<S>) -> bool {
            match block.rows.columns {
                Columns { kept: true, weighted: true, .. } => across::<S, true>(states, block),
                Columns { kept: true, weighted: false, .. } => across::<S, false>(states, block),
                Columns { kept: false, weighted: true, .. } => along::<S, true>(states, block),
                Columns { kept: false, weighted: false, .. } => along::<S, false>(states, block),
            }
        }

        #[target_feature(enable = $features)]
        fn across<S: Sample, const WEIGHTED: bool>(
            states: &mut [f64],
            block: &KernelBlock<S>,
        ) -> bool {
            let (mut tester, len) = (Tester::new(block.skip.marker), block.rows.columns.len);
            let (values, weights) = states.split_at_mut(states.len() / 2);
            for outer in &block.rows.kept {
                let (values, weights) =
                    (&mut values[outer.output..][..len], &mut weights[outer.output..][..len]);
                let row = |inner| block.row::<WEIGHTED>(outer, inner);
                for batch in block.rows.reduced.chunks(BATCH) {
                    match batch {
                        [a, b, c, d]
                            if WEIGHTED
                                || !(row(a).1[0] + row(b).1[0] + row(c).1[0] + row(d).1[0])
                                    .is_nan() =>
                        {
                            add_rows::<S, BATCH, WEIGHTED>(
                                &mut tester,
                                values,
                                weights,
                                [row(a), row(b), row(c), row(d)],
                            );
                        }
                        _ => {
                            for row in batch
                                .iter()
                                .map(row)
                                .filter(|(_, weights)| WEIGHTED || !weights[0].is_nan())
                            {
                                add_rows::<S, 1, WEIGHTED>(&mut tester, values, weights, [row]);
                            }
                        }
                    }
                }
            }
            tester.remark(block.skip)
        }

        #[inline]
        #[target_feature(enable = $features)]
        fn add_rows<S: Sample, const N: usize, const WEIGHTED: bool>(
            tester: &mut Tester,
            values: &mut [f64],
            weights: &mut [f64],
            rows: [Row<S>; N],
        ) {
            let runs = values.len() / WIDTH;
            for run in 0..runs {
                add_columns::<S, N, WEIGHTED, true>(tester, values, weights, rows, run * WIDTH);
            }
            if runs * WIDTH < values.len() {
                add_columns::<S, N, WEIGHTED, false>(tester, values, weights, rows, runs * WIDTH);
            }
        }

        #[inline]
        #[target_feature(enable = $features)]
        fn add_columns<S: Sample, const N: usize, const WEIGHTED: bool, const WHOLE: bool>(
            tester: &mut Tester,
            values: &mut [f64],
            weights: &mut [f64],
            rows: [Row<S>; N],
            column: usize,
        ) {
            let mut sums = Sums {
                values: load_sixteen::<WHOLE>(values, column),
                weights: load_sixteen::<WHOLE>(weights, column),
            };
            for row in rows {
                tester.add::<S, WEIGHTED, WHOLE>(&mut sums, row, column);
            }
            store_sixteen::<WHOLE>(values, column, sums.values);
            store_sixteen::<WHOLE>(weights, column, sums.weights);
        }

        #[target_feature(enable = $features)]
        fn along<S: Sample, const WEIGHTED: bool>(
            states: &mut [f64],
            block: &KernelBlock<S>,
        ) -> bool {
            const { assert!(LANES == 2 * WIDTH) };
            let (mut tester, len) = (Tester::new(block.skip.marker), block.rows.columns.len);
            let empty = splat(-0.0);
            for outer in &block.rows.kept {
                let [mut low, mut high] = [Sums { values: empty, weights: empty }; 2];
                for inner in &block.rows.reduced {
                    let row = block.row::<WEIGHTED>(outer, inner);
                    if !WEIGHTED && row.1[0].is_nan() {
                        continue;
                    }
                    let done = match WEIGHTED {
                        true => 0,
                        false => tester.add_present_runs([&mut low, &mut high], row),
                    };
                    for run in done..len / LANES {
                        tester.add::<S, WEIGHTED, true>(&mut low, row, run * LANES);
                        tester.add::<S, WEIGHTED, true>(&mut high, row, run * LANES + WIDTH);
                    }
                    let rest = len % LANES;
                    if rest > 0 {
                        tester.add::<S, WEIGHTED, false>(&mut low, row, len - rest);
                    }
                    if rest > WIDTH {
                        tester.add::<S, WEIGHTED, false>(&mut high, row, len - rest + WIDTH);
                    }
                }
                let total =
                    [fold(low.values, high.values), fold(low.weights, high.weights), 0.0, 0.0];
                merge_one::<Sum>(states, states.len() / 2, outer.output, total);
            }
            tester.remark(block.skip)
        }
    };
}
pub(super) use loops;
