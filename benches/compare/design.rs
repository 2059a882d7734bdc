//! How long a search page takes to design, against importing its data.

use std::path::Path;

use crate::books::Shelf;
use crate::table::{Figure, Table};

const PAGE: &str = "\
-- entities: Book 5000000
-- runs: 200000/day
-- @low, @high: 0, 1000, 2000, 3000, 5000, 10000
SELECT * FROM Book WHERE status != 'unpublished' [[AND category IN @categories]]
  [[AND price >= @low AND price < @high]] [[AND title LIKE CONCAT('%', @text, '%')]]
ORDER BY [[published DESC | price]] LIMIT 20;";

pub fn compare(table: &mut Table, folder: &Path, books: u64) {
    let [(import, small), (_, large)] = [books / 10, books].map(|count| {
        let shelf = Shelf::write(folder, count);
        std::fs::write(shelf.folder.join("page.gql"), PAGE).unwrap();
        (Figure::Time(shelf.import().time), Figure::Time(shelf.run("design", &["page.gql"]).time))
    });
    table.row(
        &format!("Design a page on {} books", books / 10),
        small,
        ("importing them", import),
        60.0,
    );
    table.row(&format!("Design a page on {books} books"), large, ("on a tenth", small), 2.0);
}
