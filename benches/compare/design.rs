//! How long a search page takes to design, against importing its data.

use std::path::Path;

use crate::binary::Cost;
use crate::books::Shelf;
use crate::table::{Figure, Table};

const TRAFFIC: &str = "\
-- entities: Book 5000000
-- runs: 200000/day
-- @low, @high: 0, 1000, 2000, 3000, 5000, 10000
";

const SIXTEEN_SHAPES: &str = "\
SELECT * FROM Book WHERE status != 'unpublished' [[AND category IN @categories]]
  [[AND price >= @low AND price < @high]] [[AND title LIKE CONCAT('%', @text, '%')]]
ORDER BY [[published DESC | price]] LIMIT 20;";

/// This is as many shapes as one statement may have.
const MOST_SHAPES: &str = "\
SELECT * FROM Book WHERE [[status != 'unpublished']] [[AND category IN @categories]]
  [[AND price >= @low AND price < @high]] [[AND title LIKE CONCAT('%', @text, '%')]]
  [[AND published >= @since]] [[AND language = @language]]
ORDER BY [[published DESC | price | price DESC | title]] LIMIT 20;";

pub fn compare(table: &mut Table, folder: &Path, books: u64) {
    let tenth = books / 10;
    let shelf = Shelf::write(folder, tenth);
    let import = Figure::Time(shelf.import().time);
    let page = Figure::Time(design(&shelf, SIXTEEN_SHAPES).time);
    table.row(&format!("Design a page on {tenth} books"), page, ("importing them", import), 10.0);

    let largest = design(&shelf, MOST_SHAPES);
    let title = format!("Design 256 shapes on {tenth} books");
    table.row(&title, Figure::Time(largest.time), ("importing them", import), 60.0);
    let title = "Peak memory of designing 256 shapes";
    match largest.peak_bytes {
        Some(peak) => {
            table.row(title, Figure::Bytes(peak), ("limit", Figure::Bytes(400_000_000)), 1.0)
        }
        None => table.skip(title, "this system has no /proc"),
    }

    let shelf = Shelf::write(folder, books);
    shelf.import();
    let on_all = Figure::Time(design(&shelf, SIXTEEN_SHAPES).time);
    table.row(&format!("Design a page on {books} books"), on_all, ("on a tenth", page), 2.0);
}

fn design(shelf: &Shelf, statement: &str) -> Cost {
    std::fs::write(shelf.folder.join("page.gql"), [TRAFFIC, statement].concat()).unwrap();
    shelf.run("design", &["page.gql"])
}
