//! Splits and the generator.

use std::collections::HashMap;

use approx::assert_abs_diff_eq;
use ndarray::{Array1, Array2, Axis, array};
use rand::Rng;
use risk_data::{Dataset, Generator, Part, Splitting};

use crate::support::{plain_ridge, random};

/// Each row's only feature is its own position.
fn numbered(y: Array1<f64>) -> Dataset<'static> {
    Dataset::new(Array2::from_shape_fn((y.len(), 1), |(row, _)| row as f64), y).unwrap()
}

#[test]
fn splits_are_disjoint_complete_and_even() {
    for seed in 0..40 {
        let mut random = random(seed);
        let (rows, folds) = (
            random.random_range(30..if seed < 4 { 30_000 } else { 400 }),
            random.random_range(2..9),
        );
        let dataset = numbered((0..rows).map(|_| random.random_range(0..4).into()).collect());
        let dataset = if seed % 2 == 0 { dataset } else { dataset.with_classes().unwrap() };
        let (split, test) = dataset.split(Splitting::Folds { folds, test: 0.2 }, seed).unwrap();
        let members = |rows: &risk_data::Subset| rows.to_arrays().unwrap().x.column(0).to_vec();
        let test = test.unwrap().score(members);
        for fold in 0..folds {
            let (training, held_out) =
                (members(&split.training(fold)), members(&split.validation(fold)));
            let mut all = [&training[..], &held_out, &test].concat();
            all.sort_by(f64::total_cmp);
            assert!(all.into_iter().eq((0..rows).map(|row| row as f64)), "seed {seed}");
            let dealt = (rows - split.rows_in(Part::Train)) as f64;
            assert!(
                (held_out.len() as f64 - 0.8 * dealt / folds as f64).abs() < 1.5,
                "seed {seed}"
            );
        }
    }
}

#[test]
fn sixty_twenty_twenty_is_stratified_by_quantile() {
    let dataset = numbered((0..300).map(|row| f64::from(row).exp()).collect());
    let parts = dataset.split(Splitting::SIXTY_TWENTY_TWENTY, 3).unwrap().0.parts().unwrap();
    for stratum in parts.chunks(10) {
        let count = |part| stratum.iter().filter(|&&own| own == part).count();
        assert_eq!([Part::Train, Part::Fold(0), Part::Test].map(count), [6, 2, 2]);
    }
}

#[test]
fn no_group_straddles_two_parts() {
    for seed in 0..20 {
        let mut random = random(seed);
        let groups: Vec<u32> = (0..300).map(|_| random.random_range(0..25)).collect();
        let dataset = numbered((0..300).map(|row| f64::from(row % 2)).collect())
            .with_groups(&groups)
            .unwrap();
        let dataset = if seed % 2 == 0 { dataset } else { dataset.with_classes().unwrap() };
        let parts = dataset
            .split(Splitting::Folds { folds: 4, test: 0.2 }, seed)
            .unwrap()
            .0
            .parts()
            .unwrap();
        let mut homes = HashMap::new();
        assert!(
            groups
                .iter()
                .zip(parts)
                .all(|(group, part)| *homes.entry(group).or_insert(part) == part)
        );
    }
}

/// A record of what seed 0 gives, not a claim about what it should: a seed must keep its meaning.
#[test]
fn a_seed_keeps_its_split() {
    let parts = numbered(Array1::linspace(0.0, 1.0, 20))
        .split(Splitting::SIXTY_TWENTY_TWENTY, 0)
        .unwrap()
        .0
        .parts()
        .unwrap();
    let letters = parts.iter().map(|part| match part {
        Part::Train => '.',
        Part::Fold(_) => 'v',
        Part::Test => 't',
    });
    assert_eq!(letters.collect::<String>(), "..v..tt.v..vt....vt.");
}

#[test]
fn the_generator_follows_its_recipe() {
    let made =
        Generator { rows: 40_000, correlation: 0.5, ..Generator::default() }.generate().unwrap();
    let (weights, bias) = plain_ridge(made.x.view(), made.y.column(0), 0.0);
    assert_abs_diff_eq!(weights, array![2.0, -1.0, 0.3, 0.0, 0.0], epsilon = 0.015);
    assert_abs_diff_eq!(
        (made.x.dot(&weights) + bias - made.y.column(0)).std(0.0),
        0.5,
        epsilon = 0.01
    );
    let with_first = (&made.x * &made.x.column(0).insert_axis(Axis(1))).mean_axis(Axis(0)).unwrap();
    assert_abs_diff_eq!(with_first, array![1.0, 0.5, 0.25, 0.125, 0.0625], epsilon = 0.03);
}
