//! A terminal's screen as SVG. Each character is placed at its cell, so any font lines up.

use std::fmt::Write;

const CELL: (f32, f32) = (8.4, 17.0);
const MARGIN: f32 = 12.0;
const PAPER: &str = "#14161b";
const INK: &str = "#d8dee9";

fn colour(colour: vt100::Color) -> String {
    let vt100::Color::Idx(index @ 16..232) = colour else { return INK.to_owned() };
    let level = |step: u8| [0, 95, 135, 175, 215, 255][usize::from((index - 16) / step % 6)];
    format!("#{:02x}{:02x}{:02x}", level(36), level(6), level(1))
}

/// Box-drawing characters as paths from the cell's middle, since fonts leave gaps between them.
fn stroke(symbol: &str) -> Option<(String, f32)> {
    let (x, y) = (CELL.0 / 2.0, CELL.1 / 2.0);
    let corner = |dx: f32, dy: f32| {
        format!("m{dx} 0q{0} 0 {0} {1}v{2}", -dx, dy.signum() * x, dy - dy.signum() * x)
    };
    let square = |dx: f32, dy: f32| format!("m{dx} 0h{}v{dy}", -dx);
    Some(match symbol {
        "─" => (format!("m-{x} 0h{}", CELL.0), 1.0),
        "━" => (format!("m-{x} 0h{}", CELL.0), 2.5),
        "╸" => (format!("h-{x}"), 2.5),
        "│" => (format!("m0 -{y}v{}", CELL.1), 1.0),
        "┃" => (format!("m0 -{y}v{}", CELL.1), 2.5),
        "├" => (format!("h{x}m-{x} -{y}v{}", CELL.1), 1.0),
        "└" => (square(x, -y), 1.0),
        "╭" => (corner(x, y), 1.0),
        "╮" => (corner(-x, y), 1.0),
        "╰" => (corner(x, -y), 1.0),
        "╯" => (corner(-x, -y), 1.0),
        "┏" => (square(x, y), 2.5),
        "┓" => (square(-x, y), 2.5),
        "┗" => (square(x, -y), 2.5),
        "┛" => (square(-x, -y), 2.5),
        _ => return None,
    })
}

/// Some renderers honour only the first of a text's positions, so each word is a text of its own.
fn is_ascii_word(cell: &vt100::Cell) -> bool {
    cell.contents().starts_with(|c: char| c.is_ascii_graphic())
}

pub fn render(screen: &vt100::Screen) -> String {
    let (rows, columns) = (screen.size().0.get(), screen.size().1.get());
    let (width, height) =
        (f32::from(columns) * CELL.0 + 2.0 * MARGIN, f32::from(rows) * CELL.1 + 2.0 * MARGIN);
    let (mut shapes, mut texts) = (String::new(), String::new());
    for row in 0..rows {
        let y = MARGIN + f32::from(row) * CELL.1;
        let cells: Vec<_> = (0..columns)
            .filter_map(|column| {
                Some((MARGIN + f32::from(column) * CELL.0, screen.cell(row, column)?))
            })
            .collect();
        let look = |cell: &vt100::Cell| {
            (cell.fgcolor(), cell.bold(), cell.dim(), cell.underline(), cell.inverse())
        };
        for run in cells.chunk_by(|a, b| {
            look(a.1) == look(b.1)
                && is_ascii_word(a.1) == is_ascii_word(b.1)
                && (is_ascii_word(a.1) || a.1.contents() == b.1.contents())
        }) {
            let (start, cell) = run[0];
            let (ink, span, opacity) = (
                colour(cell.fgcolor()),
                run.len() as f32 * CELL.0,
                if cell.dim() { 0.55 } else { 1.0 },
            );
            let band = match (cell.inverse(), cell.underline()) {
                (true, _) => Some((y, CELL.1)),
                (_, underlined) => underlined.then_some((y + CELL.1 - 2.0, 1.0)),
            };
            if let Some((top, depth)) = band {
                writeln!(shapes, r#"<rect x="{start:.1}" y="{top}" width="{span:.1}" height="{depth}" fill="{ink}"/>"#).unwrap();
            }
            let (mut places, mut text, mut paths) =
                (String::new(), String::new(), [String::new(), String::new()]);
            for (x, cell) in run.iter().filter(|(_, cell)| !cell.contents().trim().is_empty()) {
                match stroke(cell.contents()) {
                    Some((path, weight)) => write!(
                        paths[usize::from(weight > 1.0)],
                        "M{:.1} {}{path}",
                        x + CELL.0 / 2.0,
                        y + CELL.1 / 2.0
                    )
                    .unwrap(),
                    None => {
                        write!(places, "{x:.1} ").unwrap();
                        text += &cell.contents().replace('&', "&amp;").replace('<', "&lt;");
                    }
                }
            }
            for (path, weight) in paths.iter().zip([1.0, 2.5]).filter(|(path, _)| !path.is_empty())
            {
                writeln!(shapes, r#"<path d="{path}" fill="none" stroke="{ink}" stroke-width="{weight}" opacity="{opacity}"/>"#).unwrap();
            }
            if !text.is_empty() {
                let (fill, weight) = (
                    if cell.inverse() { PAPER } else { &ink },
                    if cell.bold() { "bold" } else { "normal" },
                );
                writeln!(texts, r#"<text x="{}" y="{}" fill="{fill}" font-weight="{weight}" opacity="{opacity}">{text}</text>"#, places.trim_end(), y + 13.0).unwrap();
            }
        }
    }
    format!(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" viewBox=\"0 0 {width} {height}\" font-family=\"DejaVu Sans Mono, Menlo, Consolas, monospace\" font-size=\"14\">\n\
         <rect width=\"{width}\" height=\"{height}\" rx=\"8\" fill=\"{PAPER}\"/>\n{shapes}{texts}</svg>\n"
    )
}
