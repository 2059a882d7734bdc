//! Makes weights meet stated shares, by iterative proportional fitting.
//!
//! Each share in turn is made to hold, by scaling up the cells that meet its condition and scaling
//! down the others, or the other way round. That disturbs the shares before it, but less in each
//! round. Say that `a` and `b` each hold for half of the entities, and both together for 10%:
//!
//! | Cell | At first | After `a AND b` | After `a` | After `b` | In the end |
//! |---|--:|--:|--:|--:|--:|
//! | `a` and `b` | 0.25 | 0.10 | 0.13 | 0.17 | 0.10 |
//! | `a` alone | 0.25 | 0.30 | 0.38 | 0.30 | 0.40 |
//! | `b` alone | 0.25 | 0.30 | 0.25 | 0.33 | 0.40 |
//! | neither | 0.25 | 0.30 | 0.25 | 0.20 | 0.10 |
//!
//! If any weights meet all the shares, this finds those that assume least besides. If it does not
//! settle, the shares contradict each other.

/// A share holds once it is within this fraction of itself.
const TOLERANCE: f64 = 0.002;
/// Fitting gives up after it has scaled about this many cells, or after this many rounds.
const MAX_SCALINGS: usize = 50_000_000;
const MAX_ROUNDS: usize = 20_000;

/// A share, and the cells that count towards it.
pub struct ShareTarget {
    pub share: f64,
    /// For each cell, whether it meets the condition.
    pub is_met: Vec<bool>,
}

impl ShareTarget {
    /// The weight of the cells that meet the condition, and that of the others.
    fn split(&self, weights: &[f64]) -> (f64, f64) {
        let mut inside = 0.0;
        let mut outside = 0.0;
        for (weight, is_met) in weights.iter().zip(&self.is_met) {
            if *is_met {
                inside += weight;
            } else {
                outside += weight;
            }
        }
        (inside, outside)
    }

    fn holds_in(&self, weights: &[f64]) -> bool {
        let (inside, outside) = self.split(weights);
        let share_now = inside / (inside + outside);
        (share_now - self.share).abs() <= TOLERANCE * self.share
    }

    /// Scales the weights so that this share holds exactly, unless one side has no weight to scale.
    fn impose(&self, weights: &mut [f64]) {
        let (inside, outside) = self.split(weights);
        for (weight, is_met) in weights.iter_mut().zip(&self.is_met) {
            if *weight == 0.0 {
                continue;
            }
            *weight *= if *is_met { self.share / inside } else { (1.0 - self.share) / outside };
        }
    }
}

/// The weights nearest to `start` that meet every target, or `None` if there are none.
pub fn fit(start: &[f64], targets: &[&ShareTarget]) -> Option<Vec<f64>> {
    let scalings_in_a_round = (start.len() * targets.len()).max(1);
    let rounds = (MAX_SCALINGS / scalings_in_a_round).clamp(1, MAX_ROUNDS);

    let mut weights = start.to_vec();
    for _ in 0..rounds {
        for target in targets {
            target.impose(&mut weights);
        }
        if targets.iter().all(|target| target.holds_in(&weights)) {
            return Some(weights);
        }
    }
    None
}

/// Given targets that cannot all hold, finds the positions of some that are to blame together.
/// Each target is left out in turn, and stays out if the rest still cannot hold.
pub fn contradiction(start: &[f64], targets: &[ShareTarget]) -> Vec<usize> {
    let mut blamed: Vec<usize> = (0..targets.len()).collect();
    for candidate in 0..targets.len() {
        let others: Vec<usize> = blamed.iter().copied().filter(|it| *it != candidate).collect();
        let their_targets: Vec<_> = others.iter().map(|position| &targets[*position]).collect();
        if fit(start, &their_targets).is_none() {
            blamed = others;
        }
    }
    blamed
}
