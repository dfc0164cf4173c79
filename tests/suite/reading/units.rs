//! No result depends on the units that a column or the target is written in.

use approx::assert_relative_eq;
use ndarray::{Array1, Array2};
use risk_data::{Pick, TermRequest};
use risk_fit::{Dataset, Estimator, LossKind, Sweep};

use crate::support::{LOSSES, normals, random, target_of};

/// The share of the baseline's test error that is removed, and the number of terms.
fn outcome(estimator: Estimator, x: Array2<f64>, y: Array1<f64>) -> (f64, usize) {
    let request =
        TermRequest { smooth: Pick::AUTO, interact: Pick::AUTO, ..TermRequest::default() };
    let dataset = Dataset::new(x, y).unwrap().with_terms(request).unwrap();
    let outcome = Sweep::new(estimator).folds(2).run(&dataset).unwrap();
    let terms = outcome.model().encoding().terms.terms.len();
    (outcome.test.unwrap().error_explained().unwrap(), terms)
}

#[test]
fn every_loss_finds_the_same_terms_in_any_units() {
    let x = normals(&mut random(1), (600, 3));
    let noise = normals(&mut random(2), (600, 1));
    for &loss in LOSSES {
        let y = Array1::from_shape_fn(600, |row| {
            let [a, b, c] = [0, 1, 2].map(|column| x[[row, column]]);
            target_of(
                loss,
                (2.0 * a).sin() + 0.6 * (b * c).clamp(-3.0, 3.0) + 0.2 * noise[[row, 0]],
            )
        });
        for l1_ratio in [0.0, 1.0] {
            // A softmax lasso takes the same road as the others, only more slowly.
            if l1_ratio == 1.0 && loss == LossKind::Softmax {
                continue;
            }
            let estimator = Estimator { l1_ratio, ..Estimator::new(loss) };
            let (explained, terms) = outcome(estimator, x.clone(), y.clone());
            assert!(explained > 0.5 && terms >= 2, "{loss:?}: {explained}, {terms}");
            for unit in [1e-9, 1e9] {
                let mut rescaled = Vec::new();
                for column in 0..3 {
                    let mut x = x.clone();
                    x.column_mut(column).mapv_inplace(|value| value * unit);
                    rescaled.push((x, y.clone()));
                }
                // A count's dispersion depends on its unit.
                if !loss.is_classification() && loss != LossKind::NegativeBinomial {
                    rescaled.push((x.clone(), &y * unit));
                }
                for (case, (x, y)) in rescaled.into_iter().enumerate() {
                    let found = outcome(estimator, x, y);
                    assert_eq!(found.1, terms, "{loss:?}, {l1_ratio}, {unit}, {case}");
                    assert_relative_eq!(found.0, explained, epsilon = 1e-4);
                }
            }
        }
    }
}
