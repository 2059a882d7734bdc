//! Designs as points: dollars a month against entries scanned, both on logarithmic scales.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::Stylize;
use ratatui::text::{Line as Spans, Span};

use crate::tui::paint::{self, DIM};

const LABEL_WIDTH: usize = 6;

pub struct Point {
    pub entries: f64,
    pub usd: f64,
    pub marker: Span<'static>,
}

/// From one power of ten to a higher one.
struct Scale(f64, f64);

impl Scale {
    fn of(values: impl Iterator<Item = f64> + Clone) -> Self {
        let powers = values.map(power);
        let low = powers.clone().fold(f64::MAX, f64::min).floor();
        Self(low, powers.fold(low + 1.0, f64::max).ceil())
    }

    fn cell(&self, value: f64, cells: u16) -> u16 {
        ((power(value) - self.0) / (self.1 - self.0) * f64::from(cells - 1)).round() as u16
    }
}

fn power(value: f64) -> f64 {
    value.max(0.01).log10()
}

fn label(power: f64) -> String {
    match [(9.0, "G"), (6.0, "M"), (3.0, "k")].into_iter().find(|(least, _)| power >= *least) {
        Some((least, unit)) => format!("{}{unit}", 10f64.powf(power - least).round()),
        None => format!("{:.*}", (-power).max(0.0) as usize, 10f64.powf(power)),
    }
}

pub fn draw(buffer: &mut Buffer, area: Rect, points: Vec<Point>) {
    let (width, height) =
        (area.width.saturating_sub(LABEL_WIDTH as u16 + 1), area.height.saturating_sub(2));
    if width < 14 || height < 2 || points.is_empty() {
        return;
    }
    let (across, up) =
        (Scale::of(points.iter().map(|it| it.entries)), Scale::of(points.iter().map(|it| it.usd)));
    let mut lines = vec![format!("{:LABEL_WIDTH$}│", ""); height.into()];
    lines[0] = format!("{:>LABEL_WIDTH$}┤", format!("${}", label(up.1)));
    lines[usize::from(height) - 1] = format!("{:>LABEL_WIDTH$}┤", format!("${}", label(up.0)));
    lines.push(format!("{:LABEL_WIDTH$}└{}", "", "─".repeat(width.into())));
    let (least, most) = (label(across.0), label(across.1));
    let between = usize::from(width).saturating_sub(least.len() + most.len());
    lines.push(format!("{:LABEL_WIDTH$} {least}{:^between$}{most}", "", "entries"));
    paint::put(buffer, area, lines.into_iter().map(|line| Spans::styled(line, DIM)));

    let mut taken = Vec::new();
    for Point { entries, usd, marker } in points {
        let (wanted, y) = (across.cell(entries, width), height - 1 - up.cell(usd, height));
        // One that would hide another takes the nearest free cell.
        let x = (0..width)
            .filter(|x| !taken.contains(&(*x, y)))
            .min_by_key(|x| x.abs_diff(wanted))
            .unwrap_or(wanted);
        taken.push((x, y));
        buffer.set_span(area.x + LABEL_WIDTH as u16 + 1 + x, area.y + y, &marker.not_dim(), 1);
    }
}
