//! Timing, and the table of figures, printed as Markdown while the run goes on.

use std::time::{Duration, Instant};

#[derive(Clone, Copy)]
pub enum Figure {
    Time(Duration),
    Bytes(u64),
    /// It is compared by the time for each call, so that less is better, as for the others.
    CallsPerSecond(f64),
}

impl Figure {
    pub fn amount(self) -> f64 {
        match self {
            Self::Time(time) => time.as_secs_f64(),
            Self::Bytes(bytes) => bytes as f64,
            Self::CallsPerSecond(rate) => 1.0 / rate,
        }
    }

    fn show(self) -> String {
        match (self, self.amount()) {
            (Self::Bytes(_), bytes) => format!("{:.0} MB", bytes / 1e6),
            (Self::CallsPerSecond(rate), _) => format!("{rate:.0} calls/s"),
            (_, seconds @ 1.0..) => format!("{seconds:.2} s"),
            (_, seconds @ 0.001..) => format!("{:.1} ms", seconds * 1e3),
            (_, seconds) => format!("{:.0} µs", seconds * 1e6),
        }
    }
}

#[derive(Default)]
pub struct Table {
    met: usize,
    missed: usize,
    skipped: usize,
}

impl Table {
    pub fn start() -> Self {
        println!("| Work | dslens | Against | Ratio | Target | Result |");
        println!("|---|--:|---|--:|--:|---|");
        Self::default()
    }

    /// The target is that `ours` is at most `most` times the other figure.
    pub fn row(&mut self, work: &str, ours: Figure, (name, other): (&str, Figure), most: f64) {
        let ratio = ours.amount() / other.amount();
        let result = if ratio <= most {
            self.met += 1;
            "met"
        } else {
            self.missed += 1;
            "MISSED"
        };

        // A very small ratio is easier to read as a fraction.
        let ratio =
            if ratio < 0.01 { format!("1/{:.0}", 1.0 / ratio) } else { format!("{ratio:.2}") };
        let most = if most < 0.06 { format!("1/{:.0}", 1.0 / most) } else { most.to_string() };
        let [ours, other] = [ours, other].map(Figure::show);
        println!("| {work} | {ours} | {name} {other} | {ratio} | ≤ {most} | {result} |");
    }

    pub fn skip(&mut self, work: &str, why: &str) {
        self.skipped += 1;
        println!("| {work} | | | | | skipped: {why} |");
    }

    pub fn finish(self) {
        println!("\n{} met, {} missed, {} skipped", self.met, self.missed, self.skipped);
    }
}

pub fn timed<T>(work: impl FnOnce() -> T) -> (Duration, T) {
    let started = Instant::now();
    let outcome = work();
    (started.elapsed(), outcome)
}

pub fn median(mut times: Vec<Duration>) -> Figure {
    times.sort();
    Figure::Time(times[times.len() / 2])
}

/// The median time of each contender. They take turns, so that a busy moment slows all alike.
pub fn race<const N: usize>(mut contenders: [&mut dyn FnMut(); N]) -> [Figure; N] {
    const TURNS: usize = 9;
    const TURN: Duration = Duration::from_millis(30);
    let mut times = [const { Vec::new() }; N];
    for _ in 0..TURNS {
        for (contender, times) in contenders.iter_mut().zip(&mut times) {
            let started = Instant::now();
            while started.elapsed() < TURN {
                times.push(timed(&mut *contender).0);
            }
        }
    }
    times.map(median)
}
