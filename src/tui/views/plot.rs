//! Designs as points: dollars a month against entries scanned, both on logarithmic scales.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::Stylize;
use ratatui::text::{Line as Spans, Span};

use crate::tui::paint::{self, DIM};

const LABEL_WIDTH: usize = 6;
/// The labels and the upright axis.
const LEFT_MARGIN: u16 = LABEL_WIDTH as u16 + 1;
/// The level axis and its labels.
const BOTTOM_MARGIN: u16 = 2;
/// A narrower plot has no room for the labels under it.
const LEAST_WIDTH: u16 = 14;
/// Zero has no logarithm, so anything smaller is drawn as this.
const LEAST_VALUE: f64 = 0.01;

pub struct Point {
    pub entries: f64,
    pub usd: f64,
    pub marker: Span<'static>,
}

/// An axis that runs from one power of ten to a higher one.
struct LogAxis {
    lowest_power: f64,
    highest_power: f64,
    cells: u16,
}

impl LogAxis {
    fn holding(values: impl Iterator<Item = f64>, cells: u16) -> Self {
        let powers: Vec<f64> = values.map(power_of).collect();
        let lowest_power = powers.iter().copied().fold(f64::MAX, f64::min).floor();
        let highest_power = powers.iter().copied().fold(lowest_power + 1.0, f64::max).ceil();
        Self { lowest_power, highest_power, cells }
    }

    /// The cell for a value, counted from the low end.
    fn cell(&self, value: f64) -> u16 {
        let share =
            (power_of(value) - self.lowest_power) / (self.highest_power - self.lowest_power);
        (share * f64::from(self.cells - 1)).round() as u16
    }
}

fn power_of(value: f64) -> f64 {
    value.max(LEAST_VALUE).log10()
}

/// A power of ten as `0.01`, `100` or `10k`.
fn label(power: f64) -> String {
    for (least, unit) in [(9.0, "G"), (6.0, "M"), (3.0, "k")] {
        if power >= least {
            return format!("{}{unit}", 10f64.powf(power - least).round());
        }
    }
    let decimals = (-power).max(0.0) as usize;
    format!("{:.decimals$}", 10f64.powf(power))
}

/// Draws nothing in an area that is too small.
pub fn draw(buffer: &mut Buffer, area: Rect, points: Vec<Point>) {
    let width = area.width.saturating_sub(LEFT_MARGIN);
    let height = area.height.saturating_sub(BOTTOM_MARGIN);
    if width < LEAST_WIDTH || height < 2 || points.is_empty() {
        return;
    }

    let across = LogAxis::holding(points.iter().map(|point| point.entries), width);
    let up = LogAxis::holding(points.iter().map(|point| point.usd), height);
    paint::put(buffer, area, axes(&across, &up).into_iter().map(|line| Spans::styled(line, DIM)));

    let mut taken = Vec::new();
    for Point { entries, usd, marker } in points {
        // The axis counts from the bottom, and the screen's lines count from the top.
        let y = height - 1 - up.cell(usd);
        let wanted_x = across.cell(entries);
        // A point that would hide another takes the nearest free cell on its line.
        let free = (0..width).filter(|x| !taken.contains(&(*x, y)));
        let x = free.min_by_key(|x| x.abs_diff(wanted_x)).unwrap_or(wanted_x);

        taken.push((x, y));
        buffer.set_span(area.x + LEFT_MARGIN + x, area.y + y, &marker.not_dim(), 1);
    }
}

/// The lines of an empty plot, with the ends of each axis labelled.
fn axes(across: &LogAxis, up: &LogAxis) -> Vec<String> {
    let margin = " ".repeat(LABEL_WIDTH);
    let mut lines = vec![dollar_tick(up.highest_power)];
    lines.resize(usize::from(up.cells) - 1, format!("{margin}│"));
    lines.push(dollar_tick(up.lowest_power));
    lines.push(format!("{margin}└{}", "─".repeat(across.cells.into())));

    let least = label(across.lowest_power);
    let most = label(across.highest_power);
    let between = usize::from(across.cells).saturating_sub(least.len() + most.len());
    lines.push(format!("{margin} {least}{:^between$}{most}", "entries"));
    lines
}

fn dollar_tick(power: f64) -> String {
    let dollars = format!("${}", label(power));
    format!("{dollars:>LABEL_WIDTH$}┤")
}
